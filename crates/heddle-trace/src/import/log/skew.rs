//! Orders two events whose times differ by more than the clocks can.
//!
//! Direct edges do that with nothing added to the trace, but P events at one time and P at a later
//! one need P² of them. Past a linear budget, the order goes through the ticks of one more process.

use rustc_hash::FxHashMap;

/// A log's events in the order of reading. Within a process, no time is more than the skew below an
/// earlier one, which keeps the edges from closing a cycle.
#[derive(Clone, Copy)]
pub struct Timed {
    pub process: u32,
    pub time: u64,
}

/// Events are named by their place in the list.
#[derive(Default)]
pub struct Edges {
    /// An event, and an earlier one of another process.
    pub direct: Vec<(u32, u32)>,
    /// Each tick's time, and the events that it follows.
    pub ticks: Vec<(u64, Vec<u32>)>,
    /// An event, and the tick that it follows.
    pub from_ticks: Vec<(u32, u32)>,
}

/// How many events may be looked at for direct edges. It is always enough for 16 processes.
pub fn budget(events: usize) -> usize {
    16 * events + (1 << 20)
}

pub fn edges(events: &[Timed], skew: u64, budget: usize) -> Edges {
    let mut by_time = Vec::from_iter((0..).zip(events).map(|(number, event)| (event.time, number)));
    by_time.sort();
    direct(events, &by_time, skew, budget).unwrap_or_else(|| through_ticks(events, &by_time, skew))
}

/// How many events come certainly before `time`.
fn passed(by_time: &[(u64, u32)], time: u64, skew: u64) -> usize {
    by_time.partition_point(|&(earlier, _)| earlier < time.saturating_sub(skew))
}

fn direct(events: &[Timed], by_time: &[(u64, u32)], skew: u64, mut budget: usize) -> Option<Edges> {
    let mut edges = Edges::default();
    // For each process, how many of `by_time` its earlier events already follow.
    let mut covered = FxHashMap::default();
    let mut latest = Vec::new();
    for (number, event) in (0..).zip(events) {
        let end = passed(by_time, event.time, skew);
        let covered = covered.entry(event.process).or_insert(0);
        if end <= *covered {
            continue;
        }
        // What comes certainly before the last of them follows by way of that one.
        let start = passed(by_time, by_time[end - 1].0, skew).max(*covered);
        *covered = end;
        budget = budget.checked_sub(end - start)?;
        latest.extend(by_time[start..end].iter().map(|&(_, cause)| (events[cause as usize].process, !cause)));
        latest.sort_unstable();
        latest.dedup_by_key(|&mut (process, _)| process);
        let others = latest.drain(..).filter(|&(process, _)| process != event.process);
        edges.direct.extend(others.map(|(_, cause)| (number, !cause)));
    }
    Some(edges)
}

fn through_ticks(events: &[Timed], by_time: &[(u64, u32)], skew: u64) -> Edges {
    let mut edges = Edges::default();
    let mut ticked = 0;
    let mut last_tick = FxHashMap::default();
    for &(time, number) in by_time {
        let end = passed(by_time, time, skew);
        if end > ticked {
            let causes = by_time[ticked..end].iter().map(|&(_, cause)| cause).collect();
            edges.ticks.push((by_time[end - 1].0, causes));
            ticked = end;
        }
        let Some(tick) = edges.ticks.len().checked_sub(1) else { continue };
        let earlier = last_tick.insert(events[number as usize].process, (tick, number));
        if !earlier.is_some_and(|(followed, by)| followed == tick && by < number) {
            edges.from_ticks.push((number, tick as u32));
        }
    }
    edges.from_ticks.sort_unstable();
    edges
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Which of `size` nodes reach which.
    fn closure(size: usize, edges: impl Iterator<Item = (usize, usize)>) -> Vec<u128> {
        let mut reach = vec![0; size];
        edges.for_each(|(from, to)| reach[from] |= 1 << to);
        for via in 0..size {
            for from in 0..size {
                if reach[from] >> via & 1 == 1 {
                    reach[from] |= reach[via];
                }
            }
        }
        reach
    }

    #[test]
    fn both_ways_give_the_order_of_comparing_every_pair() {
        for seed in 0..600 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (skew, mut clocks) = (random.u64(0..6), vec![10; random.usize(1..6)]);
            let events = Vec::from_iter((0..random.usize(1..40)).map(|_| {
                let process = random.usize(..clocks.len());
                clocks[process] += random.u64(0..5);
                Timed { process: process as u32, time: clocks[process] - random.u64(0..=skew) }
            }));
            let size = events.len();
            let pairs = || (0..size).flat_map(|a| (0..size).map(move |b| (a, b)));
            let own = || pairs().filter(|&(a, b)| a < b && events[a].process == events[b].process);
            let timed = pairs().filter(|&(a, b)| events[a].time + skew < events[b].time);
            let expected = closure(size, own().chain(timed));
            assert!((0..size).all(|event| expected[event] >> event & 1 == 0), "seed {seed}");
            for budget in [0, budget(size)] {
                let Edges { direct, ticks, from_ticks } = edges(&events, skew, budget);
                assert!(if budget == 0 { direct.is_empty() } else { ticks.is_empty() });
                let mut all =
                    Vec::from_iter(own().chain((1..ticks.len()).map(|tick| (size + tick - 1, size + tick))));
                all.extend(direct.iter().map(|&(event, cause)| (cause as usize, event as usize)));
                all.extend(from_ticks.iter().map(|&(event, tick)| (size + tick as usize, event as usize)));
                for (tick, (_, causes)) in ticks.iter().enumerate() {
                    all.extend(causes.iter().map(|&cause| (cause as usize, size + tick)));
                }
                let reach = closure(size + ticks.len(), all.into_iter());
                let found = Vec::from_iter(reach[..size].iter().map(|set| set & ((1 << size) - 1)));
                assert_eq!(found, expected, "seed {seed}, budget {budget}");
            }
        }
    }

    #[test]
    fn many_processes_at_two_times_need_only_linearly_many_edges() {
        let events =
            Vec::from_iter((0..20_000).map(|process| Timed { process, time: u64::from(process % 2) }));
        let Edges { direct, ticks, from_ticks } = edges(&events, 0, budget(events.len()));
        assert_eq!((direct.len(), ticks.len(), ticks[0].1.len(), from_ticks.len()), (0, 1, 10_000, 10_000));
    }
}
