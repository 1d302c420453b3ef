//! A run of a model, as the choices that make it. It names no state, so a run found in a reduced
//! model can be replayed on the model as it was written.

use heddle_model::{FaultId, StepId};

/// One statement, or the two of a handshake.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Choice {
    pub step: StepId,
    /// The receive that accepts `step`.
    pub partner: Option<StepId>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Run {
    /// Every step in order: those inside atomic sequences and those of the claim too.
    pub choices: Vec<Choice>,
    pub ending: Ending,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The fault strikes in the last choice (or the set-up, if there is none), or else in the
    /// state after it: in the watch, or in a guard that is tried there.
    Fault(FaultId),
    Deadlock,
    /// The choices from this one on repeat for ever. If the claim alone makes them, the others
    /// have stopped.
    Cycle(usize),
    /// The choices from this one on repeat for ever inside one atomic sequence, with no way out.
    EndlessAtomic(usize),
    /// From the last state, the condition that should stay reachable is not.
    Trap,
}
