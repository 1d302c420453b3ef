//! The time between two marked events, and the spread of the arrivals at a barrier.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::{Clocks, Percentiles};
use crate::spans::Spans;
use crate::{EventId, ProcessId, Trace};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Between {
    /// The earliest of the starts. None stands for the start of the run.
    pub first: Option<EventId>,
    /// The latest of the ends.
    pub last: EventId,
    /// From `first` to `last`, in nanoseconds. It is negative if `last` is the earlier.
    pub whole: i128,
    /// From each start to its end, if there are several.
    pub pairs: Option<Percentiles>,
    pub barrier: Option<Barrier>,
}

/// Several processes reach the end. The first time that each does is round one, and so on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Barrier {
    pub processes: usize,
    /// From the first arrival to the last, over the rounds that all reached.
    pub spread: Percentiles,
    /// In how many rounds each process came last, the most first.
    pub latecomers: Vec<(ProcessId, usize)>,
}

impl Between {
    /// With no starts, it measures from the start of the run. It passes over events with no time, and
    /// gives nothing if that leaves no end, or none of the starts.
    pub fn new(
        trace: &Trace,
        clocks: &Clocks,
        spans: &Spans,
        starts: &[EventId],
        ends: &[EventId],
    ) -> Option<Self> {
        let timed = |events: &[EventId]| {
            let timed = events
                .iter()
                .filter_map(|&event| Some((clocks.elapsed(event)?, trace.row(event).position, event)));
            let mut timed: Vec<_> = timed.collect();
            timed.sort_unstable();
            timed.into_iter().map(|(.., event)| event).collect::<Vec<_>>()
        };
        let (has_starts, starts, ends) = (!starts.is_empty(), timed(starts), timed(ends));
        let (first, last) = (if has_starts { Some(*starts.first()?) } else { None }, *ends.last()?);
        let whole =
            i128::from(clocks.earliest(last)) - i128::from(first.map_or(0, |first| clocks.earliest(first)));
        let pairs =
            Percentiles::of(&mut pairs(trace, clocks, spans, &starts, &ends)).filter(|pairs| pairs.count > 1);
        let is_span = spans.of_process(trace.row(last).process).is_some();
        Some(Self {
            first,
            last,
            whole,
            pairs,
            barrier: Barrier::new(trace, clocks, &ends).filter(|_| !is_span),
        })
    }
}

/// Pairs each end with the latest unpaired start before it in its process, or in its request if it
/// is a span's. If that pairs none, the first start goes with the first end, and so on.
fn pairs(trace: &Trace, clocks: &Clocks, spans: &Spans, starts: &[EventId], ends: &[EventId]) -> Vec<u64> {
    let owner = |event: EventId| {
        let process = trace.row(event).process;
        spans.of_process(process).map_or(Err(process), |span| Ok(spans.all[span].request))
    };
    let when = |event: EventId| (clocks.earliest(event), trace.row(event).position);
    let mut open: FxHashMap<_, Vec<EventId>> = FxHashMap::default();
    let mut unseen = starts.iter().copied().peekable();
    let mut durations = Vec::new();
    for &end in ends {
        while let Some(start) = unseen.next_if(|start| when(*start) < when(end)) {
            open.entry(owner(start)).or_default().push(start);
        }
        durations.extend(open.get_mut(&owner(end)).and_then(|open| clocks.between(open.pop()?, end)));
    }
    if durations.is_empty() && starts.len() == ends.len() && starts != ends {
        let in_turn = starts
            .iter()
            .zip(ends)
            .map(|(start, end)| clocks.earliest(*end).checked_sub(clocks.earliest(*start)));
        return in_turn.collect::<Option<_>>().unwrap_or_default();
    }
    durations
}

impl Barrier {
    /// `arrivals` are in order of time.
    fn new(trace: &Trace, clocks: &Clocks, arrivals: &[EventId]) -> Option<Self> {
        let mut reached: FxHashMap<ProcessId, usize> = FxHashMap::default();
        // The first and the last arrival of each round.
        let mut rounds: Vec<(EventId, EventId)> = Vec::new();
        for &arrival in arrivals {
            let round = reached.entry(trace.row(arrival).process).or_default();
            match rounds.get_mut(*round) {
                Some((_, last)) => *last = arrival,
                None => rounds.push((arrival, arrival)),
            }
            *round += 1;
        }
        rounds.truncate(*reached.values().min().filter(|_| reached.len() > 1)?);
        let mut spreads: Vec<u64> =
            rounds.iter().filter_map(|(first, last)| clocks.between(*first, *last)).collect();
        let mut latecomers: FxHashMap<ProcessId, usize> = FxHashMap::default();
        rounds.iter().for_each(|(_, last)| *latecomers.entry(trace.row(*last).process).or_default() += 1);
        let mut latecomers = Vec::from_iter(latecomers);
        latecomers.sort_unstable_by_key(|&(process, rounds)| (Reverse(rounds), process));
        Some(Self { processes: reached.len(), spread: Percentiles::of(&mut spreads)?, latecomers })
    }
}
