//! Calls that are written step by step.

use std::borrow::Cow;
use std::cell::LazyCell;

use rustc_hash::FxHashSet;

use super::separate::{Separated, separate};
use super::{Call, Calls, Fault, Future, Outcome, Problem};
use crate::{EventId, Kind, Symbol, Trace};

/// The steps of one call, in the order of their kinds.
#[derive(Clone, Copy)]
struct Steps<'a> {
    trace: &'a Trace,
    all: &'a [EventId],
}

/// Which of the steps that a log may leave out this one writes.
struct Habits {
    writes_returns: bool,
    /// The targets of the calls that are dispatched.
    groups: FxHashSet<Symbol>,
}

/// A step that is not there.
struct Gap {
    step: Kind,
    by: Option<Symbol>,
    /// The step next to it.
    beside: EventId,
}

/// The calls, and for each ambiguous id the steps that are in none of them.
pub(super) fn fold(trace: &Trace) -> (Vec<Call<'_>>, Vec<Vec<EventId>>) {
    let ranks = LazyCell::new(|| {
        let mut ranks = vec![0; trace.len()];
        (0..).zip(trace.order()).for_each(|(rank, event)| ranks[event.index()] = rank);
        ranks
    });
    let (mut all, mut ambiguous) = (Vec::new(), Vec::new());
    for steps in trace.calls() {
        let is_shared = steps.get(1).is_some_and(|second| trace.row(*second).kind() == Kind::Call);
        match is_shared.then(|| separate(trace, steps, &ranks)).flatten() {
            None => all.push(Call::of_steps(trace, steps.into(), false)),
            Some(Separated { calls, unclear }) => {
                let is_partial = !unclear.is_empty();
                all.extend(calls.into_iter().map(|steps| Call::of_steps(trace, steps.into(), is_partial)));
                ambiguous.extend(is_partial.then_some(unclear));
            }
        }
    }
    (all, ambiguous)
}

impl<'a> Calls<'a> {
    /// Comes before the spans.
    pub(super) fn fold_steps(&mut self, future: &Future<'a>) {
        let trace = future.trace;
        let ambiguous;
        (self.all, ambiguous) = fold(trace);
        let mut habits = Habits { writes_returns: false, groups: FxHashSet::default() };
        for steps in trace.calls().map(|all| Steps { trace, all }) {
            habits.writes_returns |= steps.first(Kind::Return).is_some();
        }
        for call in &self.all {
            habits.groups.extend(Steps { trace, all: &call.steps }.first(Kind::Dispatch).and(call.target));
        }
        let mut report =
            |call, fault, events, is_certain| self.problems.push(Problem { fault, call, events, is_certain });
        for (number, call) in self.all.iter().enumerate() {
            let (number, steps) = (Some(number), Steps { trace, all: &call.steps });
            let mut is_astray = false;
            if let Some(repeated) = steps.repeated() {
                report(number, Fault::Repeated(trace.row(repeated[0]).kind()), repeated, true);
            } else if let Some(pair) = steps.out_of_order() {
                report(number, Fault::OutOfOrder, pair.to_vec(), true);
            } else if let Some((stray, by)) = steps.stray() {
                report(number, Fault::WrongProcess { step: trace.row(stray).kind(), by }, vec![stray], true);
                is_astray = true;
            }
            let rejections = steps.of(Kind::Reject);
            if !rejections.is_empty() {
                report(number, Fault::Rejected, rejections.to_vec(), true);
            }
            if !is_astray
                && !call.is_partial
                && let Some(Gap { step, by, beside }) = steps.gap(call, &habits)
            {
                // A process that has gone on to a later step has skipped this one for good.
                let is_skipped = by == Some(steps.process(beside)) && trace.row(beside).kind() > step;
                report(
                    number,
                    Fault::Missing { step, by },
                    vec![beside],
                    is_skipped || future.is_over_for(by),
                );
            }
        }
        for unclear in ambiguous {
            for rejection in (Steps { trace, all: &unclear }).of(Kind::Reject) {
                report(None, Fault::Rejected, vec![*rejection], true);
            }
            report(None, Fault::AmbiguousId, unclear, false);
        }
    }
}

impl<'a> Call<'a> {
    fn of_steps(trace: &Trace, all: Cow<'a, [EventId]>, is_partial: bool) -> Self {
        let steps = Steps { trace, all: &all };
        let call = steps.first(Kind::Call);
        let caller = call.or(steps.first(Kind::Result)).map(|step| steps.process(step));
        let result = steps.by(Kind::Result, caller);
        let chosen = steps.first(Kind::Dispatch).and_then(|dispatch| trace.row(dispatch).peer);
        let accept = steps.by(Kind::Accept, chosen).or(steps.first(Kind::Accept));
        let member = accept.or(steps.first(Kind::Return)).map(|step| steps.process(step));
        let rejection = steps.first(Kind::Reject);
        let response = steps.by(Kind::Return, member).or(steps.first(Kind::Return));
        let is_async = call.is_some_and(|call| trace.field(call, "async") == Some(true));
        Self {
            caller,
            target: steps.target(),
            entry: all.iter().find_map(|step| trace.row(*step).message_type),
            member,
            outcome: match if is_async { accept } else { result } {
                _ if rejection.is_some() => Outcome::Failed,
                Some(_) => Outcome::Completed,
                None => Outcome::Unfinished,
            },
            is_async,
            call,
            queue: steps.first(Kind::Queue),
            accept,
            reply: response.or(rejection),
            result,
            steps: all,
            is_partial,
        }
    }
}

impl<'a> Steps<'a> {
    fn of(self, kind: Kind) -> &'a [EventId] {
        let rest = &self.all[self.all.partition_point(|step| self.trace.row(*step).kind() < kind)..];
        &rest[..rest.iter().take_while(|step| self.trace.row(**step).kind() == kind).count()]
    }

    fn first(self, kind: Kind) -> Option<EventId> {
        self.all.iter().copied().find(|step| self.trace.row(*step).kind() == kind)
    }

    fn by(self, kind: Kind, name: Option<Symbol>) -> Option<EventId> {
        self.of(kind).iter().copied().find(|step| Some(self.process(*step)) == name)
    }

    fn process(self, step: EventId) -> Symbol {
        self.trace.process_symbol(self.trace.row(step).process)
    }

    fn target(self) -> Option<Symbol> {
        let named = self.first(Kind::Call).and_then(|call| self.trace.row(call).peer);
        let handler = || {
            self.all.iter().find(|step| (Kind::Queue..Kind::Result).contains(&self.trace.row(**step).kind()))
        };
        named.or_else(|| Some(self.process(*handler()?)))
    }

    fn stages(self) -> impl Iterator<Item = &'a [EventId]> {
        self.all.chunk_by(move |one, other| self.trace.row(*one).kind() == self.trace.row(*other).kind())
    }

    /// The earliest step that is repeated, since the later repeats follow from it. Several processes
    /// may each relay, queue, dispatch or reject a call once.
    fn repeated(self) -> Option<Vec<EventId>> {
        self.stages().filter(|stage| stage.len() > 1).find_map(|stage| {
            let mut stage = stage.to_vec();
            if matches!(
                self.trace.row(stage[0]).kind(),
                Kind::Call | Kind::Accept | Kind::Return | Kind::Result
            ) {
                return Some(stage);
            }
            stage.sort_by_key(|step| self.process(*step));
            let mut of_process = stage.chunk_by(|one, other| self.process(*one) == self.process(*other));
            of_process.find(|steps| steps.len() > 1).map(<[EventId]>::to_vec)
        })
    }

    /// Gives the two steps as they happened. A rejection may come at any point.
    fn out_of_order(self) -> Option<[EventId; 2]> {
        let firsts = || {
            self.stages().map(|stage| stage[0]).filter(|step| self.trace.row(*step).kind() != Kind::Reject)
        };
        firsts().enumerate().find_map(|(index, due)| {
            let row = self.trace.row(due);
            let is_early = |later: &EventId| {
                self.trace.row(*later).process == row.process
                    && self.trace.row(*later).position < row.position
            };
            Some([firsts().skip(index + 1).find(is_early)?, due])
        })
    }

    /// The earliest step that the wrong process took, and who should have. No step may be repeated.
    fn stray(self) -> Option<(EventId, Symbol)> {
        [(Kind::Accept, Kind::Return), (Kind::Call, Kind::Result)].into_iter().find_map(|(start, end)| {
            let (due, end) = (self.process(self.first(start)?), self.first(end)?);
            (self.process(end) != due).then_some((end, due))
        })
    }

    /// The earliest step that is missing.
    fn gap(self, call: &Call, habits: &Habits) -> Option<Gap> {
        let gap = |step, by, beside| Some(Gap { step, by, beside });
        if call.call.is_none() {
            return gap(Kind::Call, call.caller, call.result.unwrap_or(self.all[0]));
        }
        if call.outcome == Outcome::Failed {
            return None;
        }
        let dispatches = self.of(Kind::Dispatch);
        let is_for =
            |dispatch: &EventId| self.trace.row(*dispatch).peer.is_none_or(|peer| Some(peer) == call.member);
        let Some(accept) = call.accept else {
            let to_group = call.target.is_some_and(|target| habits.groups.contains(&target));
            let last = *self.all.iter().rfind(|step| self.trace.row(**step).kind() < Kind::Accept)?;
            let (row, holder) = (self.trace.row(last), self.process(last));
            let by = if row.kind() == Kind::Queue { Some(holder) } else { row.peer };
            return match call.reply {
                Some(reply) => gap(Kind::Accept, call.member, reply),
                None if to_group && dispatches.is_empty() => gap(Kind::Dispatch, by, last),
                None => gap(Kind::Accept, by, last),
            };
        };
        let is_to_member =
            call.target.is_some_and(|target| habits.groups.contains(&target) && Some(target) != call.member);
        if is_to_member && !dispatches.iter().any(is_for) {
            return gap(
                Kind::Dispatch,
                dispatches.first().or(call.queue.as_ref()).map(|step| self.process(*step)),
                accept,
            );
        }
        match (call.reply, call.result) {
            _ if call.is_async => None,
            (None, result) if result.is_none() || habits.writes_returns => {
                gap(Kind::Return, call.member, accept)
            }
            (Some(reply), None) => gap(Kind::Result, call.caller, reply),
            _ => None,
        }
    }
}
