//! Replays a run on the model as it was written, and tells it in the user's own terms.
//!
//! A [`Story`] holds names and numbers only, so it outlives the model that it came from.

mod conclusion;
mod cursor;
mod cycle;
mod follow;
mod narrator;
mod peek;
mod print;
mod prospects;
pub mod recording;
mod step;
mod traffic;
mod trim;
mod waits;
pub(crate) mod walk;

pub use follow::{Candidate, Course, Fit, follow};
pub(crate) use follow::{Detour, widen};
use heddle_model::{FaultKind, Model, Site};
pub use narrator::Narrator;
pub use step::{Action, Actor, Binding, Event, Message, Step, Value};

use crate::Run;

#[derive(Clone, Debug)]
pub struct Story {
    pub start: Snapshot,
    /// Those of a claim are left out.
    pub steps: Vec<Step>,
    pub conclusion: Conclusion,
    pub end: Snapshot,
    traffic: traffic::Traffic,
}

/// A state, without the processes that do not exist in it.
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    /// In order of pid, each with the place where it stands.
    pub processes: Vec<(Actor, Option<Site>)>,
    /// The globals, then the locals of each process.
    pub variables: Vec<Binding>,
    pub channels: Vec<Queue>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Queue {
    pub name: String,
    pub capacity: u32,
    pub messages: Vec<Message>,
}

#[derive(Clone, Debug)]
pub enum Conclusion {
    Fault(Box<Failure>),
    Deadlock(Vec<Waiting>),
    /// The steps from `start` on repeat for ever.
    Cycle {
        start: usize,
        starving: Vec<Starving>,
    },
    /// Nothing can move, and a claim accepts a run that stays here for ever.
    Standstill(Vec<Waiting>),
    /// The steps from `start` on repeat for ever inside one atomic sequence.
    EndlessAtomic {
        start: usize,
    },
    /// From here, the condition that should stay reachable is not.
    Trap,
    /// Nothing can move, and every process is at a valid end.
    Finished,
    /// The run could go on.
    Unfinished,
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub kind: FaultKind,
    pub message: String,
    pub site: Site,
    /// Missing if it struck in the set-up or in a property.
    pub process: Option<Actor>,
    /// Whether it struck in a claim or a watched condition, which no step shows.
    pub in_property: bool,
    /// The statement with which a claim made its last move, if the user wrote one.
    pub claim: Option<Site>,
    /// What the failing statement or condition read.
    pub values: Vec<Binding>,
}

/// A process that cannot move.
#[derive(Clone, Debug)]
pub struct Waiting {
    pub process: Actor,
    pub site: Option<Site>,
    pub at_valid_end: bool,
    /// What its `provided` clause read, if that is what holds it back.
    pub gate: Option<Vec<Binding>>,
    pub offers: Vec<Offer>,
}

/// A statement that is not executable, and why.
#[derive(Clone, Debug)]
pub struct Offer {
    pub site: Site,
    pub values: Vec<Binding>,
    pub channel: Option<Queue>,
}

/// A process that never moves in a cycle.
#[derive(Clone, Debug)]
pub struct Starving {
    pub waiting: Waiting,
    pub readiness: Readiness,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Readiness {
    /// The cycle is not weakly fair to it.
    Throughout,
    AtTimes,
    Blocked,
}

/// The run is not one of this model. For a run that a search found, that is a bug in the search.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReplayError {
    #[error("choice {position} of the run, `{}` at {}:{}, is not executable", site.text, site.file, site.line)]
    NotExecutable { position: usize, site: Site },
    #[error("the run does not end in the fault that it should: {0}")]
    NoFault(String),
    #[error("the run does not end in a deadlock")]
    NoDeadlock,
    #[error("the run's cycle does not close")]
    OpenCycle,
}

/// To replay several runs of one model, keep a [`Narrator`].
pub fn replay(model: &Model, run: &Run) -> Result<Story, ReplayError> {
    Narrator::new(model).replay(run)
}

impl Conclusion {
    /// The first of the steps that repeat for ever.
    pub fn cycle_start(&self) -> Option<usize> {
        match self {
            Self::Cycle { start, .. } | Self::EndlessAtomic { start } => Some(*start),
            _ => None,
        }
    }
}
