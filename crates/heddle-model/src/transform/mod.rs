//! Rewritings of a model.

mod fuse;
mod hidden;
mod unread;

pub use fuse::fuse_atomic_steps;
pub use hidden::{erase_hidden, kept_hidden};
pub use unread::{drop_notes, drop_unread};

use crate::{Model, Storage};

/// Makes a model cheaper to search, and keeps exactly its states.
pub fn prepare(model: &mut Model) {
    drop_notes(model);
    drop_unread(model, |variable| {
        matches!(variable.storage, Storage::Derived | Storage::Hidden(_) | Storage::Scratch)
    });
    fuse_atomic_steps(model);
    erase_hidden(model);
}
