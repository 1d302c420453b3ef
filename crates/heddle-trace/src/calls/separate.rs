//! Tells apart the calls that share an id, as when each caller counts its own.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{EventId, Kind, Reason, Symbol, Trace};

pub(super) struct Separated {
    /// The steps of each, by their kinds and then as they were read.
    pub calls: Vec<Vec<EventId>>,
    /// If some step fits several calls, each call has only its caller's steps, and the rest are here.
    pub unclear: Vec<EventId>,
}

/// The calls of one id are numbered from 0.
struct Separator<'a> {
    trace: &'a Trace,
    owners: FxHashMap<EventId, usize>,
    /// By call.
    callers: Vec<Symbol>,
    /// Each caller's call, or None if it made several.
    only_calls: FxHashMap<Symbol, Option<usize>>,
    go_betweens: FxHashSet<Symbol>,
    /// How many more calls name this process than it queued.
    unqueued: FxHashMap<Symbol, isize>,
    /// A process, the step that it has taken and not yet followed up, the caller and the call.
    open: BTreeSet<(Symbol, Kind, usize, usize)>,
    /// The call for which a process last took a step of this kind.
    latest: FxHashMap<(Symbol, Kind), usize>,
}

/// `ranks` has each event's place in the causal order. None if the steps are those of one call.
pub(super) fn separate(trace: &Trace, steps: &[EventId], ranks: &[u32]) -> Option<Separated> {
    let (owners, callers, only_calls, go_betweens, unqueued, open, latest) = Default::default();
    let mut separator = Separator { trace, owners, callers, only_calls, go_betweens, unqueued, open, latest };
    let mut ordered = steps.to_vec();
    ordered.sort_unstable_by_key(|step| ranks[step.index()]);
    separator.find_calls(&ordered);
    if separator.callers.len() < 2 {
        return None;
    }
    let of_callers = separator.owners.clone();
    let is_clear = ordered.iter().all(|step| separator.assign(*step).is_some());
    let owners = if is_clear { separator.owners } else { of_callers };
    let mut separated = Separated { calls: vec![Vec::new(); separator.callers.len()], unclear: Vec::new() };
    for step in steps {
        owners.get(step).map_or(&mut separated.unclear, |call| &mut separated.calls[*call]).push(*step);
    }
    separated.calls.sort_unstable_by_key(|steps| steps[0]);
    Some(separated)
}

impl Separator<'_> {
    /// Assigns the callers' own steps. A caller's id is free again once it has had its result.
    fn find_calls(&mut self, ordered: &[EventId]) {
        // Each caller's latest call, and whether that is over.
        let mut current: FxHashMap<Symbol, (usize, bool)> = FxHashMap::default();
        for &step in ordered {
            let row = self.trace.row(step);
            let process = self.trace.process_symbol(row.process);
            match row.kind() {
                Kind::Call => {
                    if current.get(&process).is_none_or(|(_, is_over)| *is_over) {
                        let call = self.callers.len();
                        self.callers.push(process);
                        self.only_calls.entry(process).and_modify(|only| *only = None).or_insert(Some(call));
                        current.insert(process, (call, false));
                    }
                    self.owners.insert(step, current[&process].0);
                    if let Some(target) = row.peer {
                        *self.unqueued.entry(target).or_default() += 1;
                    }
                }
                Kind::Result => {
                    if let Some((call, is_over)) = current.get_mut(&process) {
                        self.owners.insert(step, *call);
                        *is_over = true;
                    }
                }
                Kind::Queue => *self.unqueued.entry(process).or_default() -= 1,
                Kind::Relay | Kind::Dispatch => drop(self.go_betweens.insert(process)),
                _ => {}
            }
        }
    }

    /// The steps must come in causal order. None if this one fits several calls.
    fn assign(&mut self, step: EventId) -> Option<()> {
        let row = self.trace.row(step);
        let (process, kind) = (self.trace.process_symbol(row.process), row.kind());
        let call = self.owners.get(&step).copied().or_else(|| self.owner(step, process))?;
        let caller = self.callers[call].index();
        self.owners.insert(step, call);
        for earlier in continued(kind) {
            self.open.remove(&(process, *earlier, caller, call));
        }
        if matches!(kind, Kind::Call | Kind::Queue | Kind::Accept) {
            self.open.insert((process, kind, caller, call));
            self.latest.insert((process, kind), call);
        }
        Some(())
    }

    /// The step's `peer` comes first, then what its process has in hand, and then the message that it got.
    fn owner(&self, step: EventId, process: Symbol) -> Option<usize> {
        let kind = self.trace.row(step).kind();
        let names_caller = |peer: &Symbol| {
            !matches!(kind, Kind::Relay | Kind::Dispatch | Kind::Result) && self.only_calls.contains_key(peer)
        };
        let caller = self.trace.row(step).peer.filter(names_caller);
        match caller {
            // It could mean that process's own call, or one that it passed on.
            Some(caller) if self.go_betweens.contains(&caller) => return None,
            Some(caller) if self.only_calls[&caller].is_some() => return self.only_calls[&caller],
            _ => {}
        }
        let (least, most) = caller.map_or((0, usize::MAX), |caller| (caller.index(), caller.index()));
        let mut open = continued(kind).iter().flat_map(|&earlier| {
            self.open.range((process, earlier, least, 0)..=(process, earlier, most, usize::MAX))
        });
        if let Some(&(.., call)) = open.next() {
            return open.next().is_none().then_some(call);
        }
        // With nothing in hand, a step that cannot be the arrival of a call is a repeat.
        let repeated = match kind {
            Kind::Return => self.latest.get(&(process, Kind::Accept)),
            Kind::Dispatch | Kind::Accept if self.unqueued.get(&process) == Some(&0) => {
                self.latest.get(&(process, Kind::Queue))
            }
            _ => None,
        };
        let linked = || {
            let cause = self.trace.causes(step).iter().find(|cause| cause.reason == Reason::Call)?.event;
            // The id's only step of a kind is the cause of all later ones, whichever call it is of.
            let source = self.trace.row(cause);
            let is_for_this = source.kind() == Kind::Call || source.peer == Some(process);
            self.owners.get(&cause).filter(|_| is_for_this)
        };
        let call = *repeated.or_else(linked)?;
        caller.is_none_or(|caller| caller == self.callers[call]).then_some(call)
    }
}

/// The earlier steps of its own process that a step follows up.
fn continued(kind: Kind) -> &'static [Kind] {
    match kind {
        Kind::Relay | Kind::Dispatch | Kind::Accept => &[Kind::Queue],
        Kind::Return => &[Kind::Accept],
        Kind::Reject => &[Kind::Call, Kind::Queue, Kind::Accept],
        Kind::Result => &[Kind::Call],
        _ => &[],
    }
}
