//! Rewritings of a model.

mod forget;
mod fuse;
mod merge;
mod unread;

pub use forget::kept_hidden;
pub use unread::drop_unread;

use crate::analysis::{Conflicts, uses_enabled, uses_timeout};
use crate::stubborn::Outlook;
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
///
/// If the search may also leave out orders of steps, gives the outlooks, by process and location.
pub fn reduce(
    model: &mut Model,
    observer: Observer,
    wanted: impl Fn(FaultId) -> bool,
) -> Option<Vec<Vec<Outlook>>> {
    unread::drop_notes(model);
    unread::keep_reports(model, wanted);
    unread::drop_unread(model, |_| true);
    // A step that is put off keeps `timeout` false, and so keeps others from being enabled.
    let commutes =
        !(observer.counts_steps || uses_enabled(model) || observer.fairness && uses_timeout(model));
    if commutes {
        merge::merge_private_steps(model, observer);
    }
    // The order of two steps decides whether a third process is disabled in between.
    let mut outlooks = (commutes && !observer.fairness).then(|| Conflicts::new(model, observer).outlooks());
    let remaining = fuse::fuse_atomic_steps(model);
    for (outlooks, remaining) in outlooks.iter_mut().flatten().zip(remaining) {
        let mut remains = remaining.into_iter();
        outlooks.retain(|_| remains.next() == Some(true));
    }
    forget::forget_dead(model);
    outlooks
}

/// Makes a model cheaper to search, and keeps exactly its states.
pub fn prepare(model: &mut Model) {
    unread::drop_notes(model);
    unread::drop_unread(model, |variable| {
        matches!(variable.storage, Storage::Derived | Storage::Hidden(_) | Storage::Scratch)
    });
    fuse::fuse_atomic_steps(model);
    forget::forget_hidden(model);
}
