mod reference;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use fastrand::Rng;

use super::*;
use reference::Plain;

const NEVER: &(dyn Fn() -> bool + Sync) = &|| false;

/// Settings under which a tiny graph meets threads, and sweeps that run out.
fn crews() -> [Workers<'static>; 4] {
    let crew = |threads, sweeps| Workers { threads, cancel: NEVER, block: 64, ids_per_thread: 40, sweeps };
    [Workers::new(1, NEVER), crew(3, 16), crew(1, 0), crew(2, 2)]
}

fn random_parts(seed: u64, processes: u16, keeps_movers: bool) -> (Plain, Vec<GraphPart>) {
    let mut rng = Rng::with_seed(seed);
    let plain = Plain::random(&mut rng, processes);
    let mut parts: Vec<_> = (0..rng.usize(1..4)).map(|_| GraphPart::new(keeps_movers)).collect();
    plain.record(&mut rng, &mut parts);
    (plain, parts)
}

#[test]
fn cycles_agree_with_the_definition() {
    let (mut fair, mut only_unfair, mut none) = (0, 0, 0);
    for seed in 0..1200 {
        let (processes, keeps_movers) = ([1, 2, 3, 32, 33, 70][seed as usize % 6], seed % 5 > 0);
        let (plain, parts) = random_parts(seed, processes, keeps_movers);
        let modes = [Fairness::None, Fairness::Weak { processes }];
        let expected = modes.map(|fairness| plain.has_cycle(fairness));
        for (fairness, expected) in modes.into_iter().zip(expected).take(1 + usize::from(keeps_movers)) {
            for workers in crews() {
                let graph = Graph::new(&parts, &workers).unwrap();
                let cycle = components::find_cycle(&graph, &workers, fairness).unwrap();
                assert_eq!(cycle.is_some(), expected, "seed {seed}, {fairness:?}");
                cycle.inspect(|cycle| plain.check_cycle(cycle, fairness, keeps_movers));
            }
        }
        match expected {
            [_, true] => fair += 1,
            [true, _] => only_unfair += 1,
            _ => none += 1,
        }
    }
    assert!(fair.min(only_unfair).min(none) > 150, "{fair} fair, {only_unfair} unfair, {none} none");
}

#[test]
fn traps_agree_with_the_definition() {
    let mut traps = 0;
    for seed in 0..1500 {
        let (plain, parts) = random_parts(seed, 1, false);
        let expected = plain.trap();
        for workers in crews() {
            let graph = Graph::new(&parts, &workers).unwrap();
            assert_eq!(trap::find_trap(&graph, &workers), Ok(expected), "seed {seed}");
        }
        traps += usize::from(expected.is_some());
    }
    assert!((300..1200).contains(&traps), "{traps} traps");
}

/// Adds nodes that each lead to the next, of which only node 0 is accepting.
fn record_chain(part: &mut GraphPart, ids: std::ops::Range<u32>) {
    for id in ids {
        part.node(id, id == 0);
        part.edge(id + 1, Some(0), true);
    }
}

#[test]
fn a_part_grows_between_analyses() {
    let mut parts = [GraphPart::new(false)];
    assert_eq!(find_cycle(&parts, 2, NEVER, Fairness::None), Ok(None));
    assert_eq!(find_trap(&parts, 2, NEVER), Ok(None));
    record_chain(&mut parts[0], 0..200_000);
    assert_eq!(find_cycle(&parts, 2, NEVER, Fairness::None), Ok(None));
    assert_eq!(find_trap(&parts, 2, NEVER), Ok(None));
    parts[0].node(200_000, false);
    assert_eq!(find_trap(&parts, 2, NEVER), Ok(Some(1)));
    parts[0].edge(0, None, true);
    assert_eq!(find_trap(&parts, 2, NEVER), Ok(None));
    let cycle = find_cycle(&parts, 2, NEVER, Fairness::None).unwrap().unwrap();
    assert!(cycle.iter().map(|step| step.node).eq(0..=200_000));
    assert!((200_000 * 12..200_000 * 12 + (1 << 20)).contains(&parts[0].bytes()));
}

#[test]
fn the_last_of_the_most_processes_can_starve() {
    for last_target in [1, 0] {
        let mut part = GraphPart::new(true);
        part.node(0, true);
        (0..u16::MAX - 1).for_each(|mover| part.edge(0, Some(mover), false));
        (0..1000).for_each(|_| part.edge(1, None, true));
        part.edge(last_target, Some(u16::MAX - 1), true);
        part.node(1, false);
        let cycle = find_cycle(&[part], 1, NEVER, Fairness::Weak { processes: u16::MAX });
        assert_eq!(
            cycle,
            Ok((last_target == 0).then(|| vec![CycleStep { node: 0, mover: Some(u16::MAX - 1) }]))
        );
    }
}

#[test]
fn a_stop_at_any_moment_is_reported() {
    let mut parts = [GraphPart::new(true)];
    record_chain(&mut parts[0], 0..1100);
    parts[0].edge(0, Some(1), true);
    for sweeps in [0, 16] {
        for allowed in 0.. {
            let calls = AtomicUsize::new(0);
            let cancel = || calls.fetch_add(1, Relaxed) == allowed;
            let workers = Workers { threads: 2, cancel: &cancel, block: 256, ids_per_thread: 1, sweeps };
            let answers = Graph::new(&parts, &workers).and_then(|graph| {
                let cycle = components::find_cycle(&graph, &workers, Fairness::Weak { processes: 2 })?;
                Ok((cycle.map(|cycle| cycle.len()), trap::find_trap(&graph, &workers)?))
            });
            if calls.into_inner() <= allowed {
                assert_eq!(answers, Ok((Some(1100), None)));
                break;
            }
            assert_eq!(answers, Err(Stopped::Cancelled));
        }
    }
}
