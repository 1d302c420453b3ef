use heddle_testing::programs::State;
use heddle_trace::{Cause, Order, Reason, Relation, Trace, chain, clock};

use crate::cuts::{Room, Schedules, precedes};
use crate::{event, program, read, recorded, seeds};

#[test]
fn order_is_what_every_schedule_has() {
    let mut seen = std::collections::HashSet::new();
    for seed in seeds(1500) {
        let program = program(seed);
        let run = State::new(&program).run(seed, usize::MAX);
        let (written, trace) = recorded(&run, seed);
        let cuts = Schedules { run: &run, room: Room::SameSlots, queue_order: None }.all();
        let order = Order::new(&trace);
        for (&one, first) in &written.addresses {
            for (&other, second) in &written.addresses {
                let expected = match (precedes(&cuts, one, other), precedes(&cuts, other, one)) {
                    (true, true) => Relation::Simultaneous,
                    (true, false) => Relation::Before,
                    (false, true) => Relation::After,
                    (false, false) => Relation::Concurrent,
                };
                let relation = order.relation(event(&trace, first), event(&trace, second));
                assert_eq!(relation, expected, "seed {seed}: {first}, {second}\n{}", written.text);
                seen.insert(relation);
            }
        }
        chains_and_counts_agree(&trace, 1);
    }
    assert_eq!(seen.len(), 4);
}

/// More processes than one leaf or one branch of a clock holds, and counts beyond a byte.
#[test]
fn large_clocks_agree_with_paths() {
    for (seed, processes, messages) in
        [(1, 3, 1500), (2, 64, 900), (3, 65, 900), (4, 300, 900), (5, 1500, 1200)]
    {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut text, mut flying) = (String::new(), Vec::new());
        for id in 0..messages {
            // Half of the traffic is with a few servers.
            let mut process = || if random.bool() { random.usize(..3) } else { random.usize(..processes) };
            text += &format!("{{\"process\":{},\"kind\":\"send\",\"id\":{id}}}\n", process());
            flying.push((id, process()));
            while !flying.is_empty() && random.bool() {
                let (id, to) = flying.swap_remove(random.usize(..flying.len()));
                text += &format!("{{\"process\":{to},\"kind\":\"receive\",\"id\":{id}}}\n");
            }
        }
        text.extend((0..processes).map(|process| format!("{{\"process\":{process},\"kind\":\"exit\"}}\n")));
        chains_and_counts_agree(&read(&text), 997);
    }
}

/// Tests the clocks against the transitive closure, and every `stride`-th pair's chain against both.
fn chains_and_counts_agree(trace: &Trace, stride: usize) {
    let mut pasts = vec![fixedbitset::FixedBitSet::with_capacity(trace.len()); trace.len()];
    for &event in trace.order() {
        let mut past = pasts[event.index()].clone();
        for half in [event].into_iter().chain(trace.simultaneous(event)) {
            past.insert(half.index());
            let causes = trace.causes(half).iter().map(|cause| cause.event).chain(trace.previous(half));
            causes.for_each(|cause| past.union_with(&pasts[cause.index()]));
        }
        pasts[event.index()] = past;
    }
    let (order, mut concurrent) = (Order::new(trace), 0);
    let pairs = trace.order().iter().flat_map(|one| trace.order().iter().map(move |other| (*one, *other)));
    for (number, (one, other)) in pairs.enumerate() {
        let is_before = pasts[other.index()][one.index()];
        assert_eq!(order.precedes(one, other), is_before);
        concurrent += u64::from(!is_before && !pasts[one.index()][other.index()]);
        if number % stride != 0 {
            continue;
        }
        let Some(hops) = chain(trace, one, other) else {
            assert!(!is_before);
            continue;
        };
        assert_eq!((hops[0].event, hops[hops.len() - 1].event), (one, other));
        for pair in hops.windows(2) {
            let (from, to) = (trace.row(pair[0].event), trace.row(pair[1].event));
            assert!(match pair[1].reason {
                None => from.process == to.process && from.position < to.position,
                Some(Reason::Rendezvous) => trace.simultaneous(pair[0].event) == Some(pair[1].event),
                Some(reason) => trace.causes(pair[1].event).contains(&Cause { event: pair[0].event, reason }),
            });
        }
    }
    assert_eq!(clock::concurrent_pairs(trace), concurrent / 2);
}
