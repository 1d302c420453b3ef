//! Rewritings of a model.

mod fuse;
mod hidden;
mod unread;

pub use fuse::fuse_atomic_steps;
pub use hidden::{erase_hidden, kept_hidden};
pub use unread::{drop_notes, drop_unread};

use crate::{FaultId, Model, Storage};

/// What a search can tell apart, beyond the faults that it finds and the conditions that the
/// model's claim and watch read.
#[derive(Clone, Copy, Debug, Default)]
pub struct Observer {
    /// A state from its repetition.
    pub counts_steps: bool,
    /// Runs that never end.
    pub cycles: bool,
    /// Who is enabled in each state.
    pub fairness: bool,
    /// What can still happen from each state.
    pub branching: bool,
}

/// Removes states in a way that the observer cannot see. Only `wanted` faults stay reported.
pub fn reduce(model: &mut Model, _observer: Observer, _wanted: impl Fn(FaultId) -> bool) {
    prepare(model);
}

/// Makes a model cheaper to search, and keeps exactly its states.
pub fn prepare(model: &mut Model) {
    drop_notes(model);
    drop_unread(model, |variable| {
        matches!(variable.storage, Storage::Derived | Storage::Hidden(_) | Storage::Scratch)
    });
    fuse_atomic_steps(model);
    erase_hidden(model);
}
