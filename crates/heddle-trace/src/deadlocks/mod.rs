//! The processes that wait for what nobody can do.
//!
//! A process is live if it runs, if one of its offers can be taken now, or if a live process could answer one. Those
//! that wait and are not live are the greatest deadlocked set. Where the trace leaves a question open, that is worked
//! out twice: who is stuck whatever the answer is deadlocked, and who is stuck on what the trace shows is suspected.

mod calls;
mod graph;
mod needs;
mod readiness;

use std::borrow::Cow;

use crate::{EventId, Kind, Offer, ProcessId, Symbol, Trace};

/// The waits at the end of a trace.
pub struct Deadlocks<'a> {
    /// Those that are certain come first.
    pub knots: Vec<Knot>,
    /// Whether any event is a `wait`, or a call that waits for its result. If not, no deadlock could show.
    pub records_waits: bool,
    /// Whether the first line says that the run ends in a deadlock.
    pub is_stated: bool,
    /// Every process that waits, stuck or not.
    pub waiters: Vec<Waiter<'a>>,
    /// By the symbol of the process's name.
    fates: Vec<Option<Fate>>,
    parties: Vec<Vec<Symbol>>,
}

/// A smallest set of stuck processes that wait for no other stuck process, and those that are held up by it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Knot {
    /// Positions in [`Deadlocks::waiters`], as below. With no cycle it is one process, which nobody is left to answer.
    pub core: Vec<usize>,
    /// A shortest one through the first of the core. Each waits for the next, and the last for the first.
    pub cycle: Vec<usize>,
    /// Nearest first. One that waits for several knots is listed with one of them.
    pub behind: Vec<usize>,
}

pub struct Waiter<'a> {
    pub process: ProcessId,
    /// Its `wait`, or its `call`.
    pub event: EventId,
    /// Any one of them would let it go on.
    pub needs: Vec<Need<'a>>,
    pub verdict: Verdict,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It can go on, or somebody who can may answer it.
    Live,
    /// It is at a valid end.
    Idle,
    Suspected,
    Deadlocked,
}

pub struct Need<'a> {
    pub offer: Cow<'a, Offer>,
    pub readiness: Readiness,
    /// Everybody who could answer it, if the trace says.
    pub answerers: Option<Party>,
    /// Those who have used the other end of its channel.
    pub seen: Party,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Readiness {
    /// A message, room, a partner or a timer lets it go on.
    Ready,
    Blocked,
    Doubtful(Doubt),
}

/// Why an offer that seems blocked may not be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt {
    /// It sends on a channel with no stated capacity, which should never block.
    NoCapacity,
    /// A message or call that the trace cannot place may be the one that it waits for, or may have been its own.
    StrayMessage,
    /// It is of the user's own kind and names nobody, so the answer may come from outside.
    Outside,
    /// The trace is growing, and no line of another process need show that the wait has ended. That is so
    /// for a kind of the user's own, and for a send to a channel that others have filled.
    MayBeOver,
    /// It joins a process that crashed.
    Crash,
}

/// A set of processes, which many needs may share. See [`Deadlocks::members`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Party(u32);

/// What has become of a process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Running,
    /// Its position in [`Deadlocks::waiters`].
    Waiting(u32),
    Ended,
    Crashed,
    /// The run is over, and it neither ended nor waits.
    Stopped,
    /// Others name it, but it has no event, and nobody spawned it.
    Silent,
}

impl<'a> Deadlocks<'a> {
    pub fn new(trace: &'a Trace) -> Self {
        let is_complete = trace.is_complete();
        let ending = trace.ending();
        let mut deadlocks = needs::collect(trace, is_complete);
        deadlocks.is_stated = ending == Some("deadlock");
        // A model's run that stands still does so for reasons that its offers need not show, such as a sorted channel.
        if is_complete && matches!(ending, Some("deadlock" | "standstill" | "finished")) {
            let needs = deadlocks.waiters.iter_mut().flat_map(|waiter| &mut waiter.needs);
            needs.for_each(|need| need.readiness = Readiness::Blocked);
        }
        graph::judge(trace, &mut deadlocks, is_complete);
        deadlocks.knots = graph::knots(&deadlocks);
        deadlocks
    }

    pub fn members(&self, party: Party) -> &[Symbol] {
        &self.parties[party.0 as usize]
    }

    /// That of a process with an event, or of a member of a party.
    pub fn fate(&self, process: Symbol) -> Fate {
        self.fates[process.index()].unwrap_or(Fate::Silent)
    }

    /// Whom the graph shows that waiter to wait for: all who could answer, or else the others who have used the
    /// channel. None means anybody.
    pub fn waited_for(&self, waiter: usize, need: &Need) -> Option<Party> {
        let is_other = |name: &Symbol| self.fate(*name) != Fate::Waiting(waiter as u32);
        need.answerers.or(self.members(need.seen).iter().any(is_other).then_some(need.seen))
    }

    /// Those with this verdict.
    pub fn those(&self, verdict: Verdict) -> impl Iterator<Item = &Waiter<'a>> {
        self.waiters.iter().filter(move |waiter| waiter.verdict == verdict)
    }

    /// Whether every process has ended or crashed.
    pub fn have_all_ended(&self) -> bool {
        let mut fates = self.fates.iter().flatten().peekable();
        fates.peek().is_some() && fates.all(|fate| matches!(fate, Fate::Ended | Fate::Crashed))
    }
}

impl Need<'_> {
    /// Whether it is a kind of the user's own, such as a lock.
    pub fn is_own_kind(&self) -> bool {
        !matches!(
            self.offer.kind,
            Kind::Send | Kind::Receive | Kind::Accept | Kind::Result | Kind::Join | Kind::Timer
        )
    }
}
