//! The events' times, corrected so that no effect is earlier than its cause.

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::offsets::Leads;
use crate::spans::Span;
use crate::{EventId, Reason, Symbol, Trace};

/// First each site's clock gets a constant offset. An event that is still earlier than one of its
/// causes is then moved up to it (Lamport 1978).
pub struct Clocks {
    /// The sites whose clocks are corrected, those with the greatest correction first.
    pub corrections: Vec<Correction>,
    /// No constant offsets agree with every cause, so the corrections are a compromise.
    pub drifts: bool,
    /// How many events the offsets left earlier than a cause.
    pub moved: usize,
    /// The event that was moved furthest, and by how many nanoseconds.
    pub furthest_moved: Option<(EventId, u64)>,
    /// The corrected time of the earliest event.
    start: i128,
    /// Since `start`. An event with no time has that of its latest cause.
    elapsed: Vec<u64>,
    has_time: FixedBitSet,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Correction {
    /// The name of the site, or that of a process that has none.
    pub site: Symbol,
    /// The nanoseconds that are added to its times: as few as will do.
    pub offset: i128,
    /// The offset could be as far from zero as this, if any cause bounds it.
    pub limit: Option<i128>,
    /// A cause and an effect, one of them at this site, whose times disagree. None if it only follows other sites.
    pub evidence: Option<[EventId; 2]>,
}

/// The clocks, numbered as their first events come in causal order.
struct Sites {
    of_process: Vec<u32>,
    names: Vec<Symbol>,
}

impl Clocks {
    pub fn estimate(trace: &Trace) -> Self {
        let mut has_time = FixedBitSet::with_capacity(trace.len());
        has_time.extend(
            trace
                .order()
                .iter()
                .filter(|event| trace.row(**event).time().is_some())
                .map(|event| event.index()),
        );
        let (corrections, elapsed) = Default::default();
        let mut clocks =
            Self { corrections, drifts: false, moved: 0, furthest_moved: None, start: 0, elapsed, has_time };
        if !clocks.has_times() {
            return clocks;
        }
        let sites = Sites::new(trace);
        let leads = disagreements(trace, &sites, &clocks.has_time);
        let solution = leads.solve(sites.names.len());
        let evidence = leads.evidence(&solution.offsets);
        let corrections = solution.offsets.iter().enumerate().filter(|(_, offset)| **offset != 0);
        clocks.corrections.extend(corrections.map(|(site, &offset)| Correction {
            site: sites.names[site],
            offset,
            limit: solution.limits[site],
            evidence: evidence[site],
        }));
        clocks.corrections.sort_by_key(|correction| -correction.offset.abs());
        clocks.drifts = solution.drifts;
        clocks.apply(trace, |event| {
            Some(i128::from(trace.row(event).time()?) + solution.offsets[sites.of(trace, event) as usize])
        });
        clocks
    }

    pub fn has_times(&self) -> bool {
        !self.has_time.is_clear()
    }

    /// In nanoseconds. If one event is at or before another, then so is its corrected time.
    #[inline]
    pub fn corrected(&self, event: EventId) -> Option<i128> {
        self.elapsed(event).map(|elapsed| self.start + i128::from(elapsed))
    }

    /// The corrected time, counted from the earliest event.
    #[inline]
    pub fn elapsed(&self, event: EventId) -> Option<u64> {
        self.has_time.contains(event.index()).then(|| self.elapsed[event.index()])
    }

    /// As [`Self::elapsed`], or for an event with no time, the earliest that it can have been.
    #[inline]
    pub fn earliest(&self, event: EventId) -> u64 {
        self.elapsed.get(event.index()).copied().unwrap_or(0)
    }

    /// None if either has no time, and 0 if `to` is the earlier.
    #[inline]
    pub fn between(&self, from: EventId, to: EventId) -> Option<u64> {
        Some(self.elapsed(to)?.saturating_sub(self.elapsed(from)?))
    }

    /// When a span began and ended, counted from the earliest event.
    #[inline]
    pub fn interval(&self, span: &Span) -> Option<(u64, u64)> {
        Some((self.elapsed(span.begin)?, self.elapsed(span.end?)?))
    }

    /// From the earliest event to the latest.
    pub fn duration(&self) -> u64 {
        self.elapsed.iter().copied().max().unwrap_or(0)
    }

    fn apply(&mut self, trace: &Trace, shifted: impl Fn(EventId) -> Option<i128>) {
        let start = trace.order().iter().filter_map(|event| shifted(*event)).min().unwrap_or(0);
        let own = |event| shifted(event).map(|time| u64::try_from(time - start).unwrap_or(u64::MAX));
        self.start = start;
        self.elapsed = vec![0; trace.len()];
        let mut latest = vec![0; trace.processes().len()];
        for node in nodes(trace) {
            let processes = node.iter().map(|event| trace.row(*event).process.index());
            let causes = causes(trace, node).map(|cause| self.elapsed[cause.index()]);
            let least = causes.chain(processes.clone().map(|process| latest[process])).max().unwrap_or(0);
            // Each half of a rendezvous is written after it, so the earlier time is the truer.
            let stated = node.iter().filter_map(|event| own(*event)).min().unwrap_or(least);
            if stated < least {
                self.moved += 1;
                if self.furthest_moved.is_none_or(|(_, furthest)| least - stated > furthest) {
                    self.furthest_moved = Some((node[0], least - stated));
                }
            }
            node.iter().for_each(|event| self.elapsed[event.index()] = stated.max(least));
            processes.for_each(|process| latest[process] = stated.max(least));
        }
        // The event that was the earliest may have been moved.
        let first = self.has_time.ones().map(|event| self.elapsed[event]).min().unwrap_or(0);
        if first > 0 {
            self.start += i128::from(first);
            self.elapsed.iter_mut().for_each(|elapsed| *elapsed = elapsed.saturating_sub(first));
        }
    }
}

impl Sites {
    fn new(trace: &Trace) -> Self {
        let mut sites = Self { of_process: vec![0; trace.processes().len()], names: Vec::new() };
        let mut numbers = FxHashMap::default();
        for row in trace.order().iter().map(|event| trace.row(*event)).filter(|row| row.position == 0) {
            let name = trace.site_of(row.process).unwrap_or(trace.process_symbol(row.process));
            sites.of_process[row.process.index()] = *numbers.entry(name).or_insert_with(|| {
                sites.names.push(name);
                sites.names.len() as u32 - 1
            });
        }
        sites
    }

    #[inline]
    fn of(&self, trace: &Trace, event: EventId) -> u32 {
        self.of_process[trace.row(event).process.index()]
    }
}

/// The events in causal order, with the two halves of a rendezvous together.
pub(super) fn nodes(trace: &Trace) -> impl Iterator<Item = &[EventId]> {
    trace.order().chunk_by(|one, next| trace.simultaneous(*one) == Some(*next))
}

/// The direct causes of a node that are neither in it nor the previous events of its processes.
fn causes(trace: &Trace, node: &[EventId]) -> impl Iterator<Item = EventId> {
    let causes = node.iter().flat_map(|event| trace.causes(*event));
    causes.filter(|cause| cause.reason != Reason::Rendezvous).map(|cause| cause.event)
}

/// Compares the times at the two ends of every edge between sites.
fn disagreements(trace: &Trace, sites: &Sites, has_time: &FixedBitSet) -> Leads {
    let mut leads = Leads::default();
    if sites.names.len() == 1 {
        return leads;
    }
    // An event with no time passes on the latest timed event before it, so that it hides no skew.
    let all_timed = has_time.count_ones(..) == trace.order().len();
    let mut stand_ins: Vec<Option<EventId>> = vec![None; if all_timed { 0 } else { trace.len() }];
    let mut previous: Vec<Option<EventId>> = vec![None; trace.processes().len()];
    let mut before = Vec::new();
    for node in nodes(trace) {
        let timed =
            |event: EventId| if has_time[event.index()] { Some(event) } else { stand_ins[event.index()] };
        let own = node.iter().filter_map(|event| previous[trace.row(*event).process.index()].replace(*event));
        before.clear();
        before.extend(own.chain(causes(trace, node)).filter_map(timed));
        for &effect in node {
            let Some(time) = trace.row(effect).time() else {
                stand_ins[effect.index()] =
                    before.iter().copied().max_by_key(|cause| trace.row(*cause).time());
                continue;
            };
            let to = sites.of(trace, effect);
            for &cause in &before {
                let from = sites.of(trace, cause);
                if from == to {
                    continue;
                }
                let lead = i128::from(trace.row(cause).time().unwrap_or(0)) - i128::from(time);
                leads.note(from, to, lead, [cause, effect]);
            }
        }
    }
    leads
}
