//! The breakdown and the critical path of processes, against a simulation that knows both.

use fastrand::Rng;
use heddle_testing::programs::{Features, Program, State, Style};
use heddle_trace::spans::Spans;
use heddle_trace::timing::{Between, Breakdown, Clocks, CriticalPath, Profile};
use heddle_trace::{Order, Relation, Trace};
use serde_json::json;

use crate::{SEEDS, event, read, trace, written};

fn profile(trace: &Trace) -> Profile {
    Profile::new(trace, &Clocks::estimate(trace), &Spans::new(trace))
}

/// What holds for every trace with times: no time is lost or counted twice, and the legs join up.
pub fn assert_sums(trace: &Trace, clocks: &Clocks) {
    for each in profile(trace).breakdowns {
        let process = trace.process_named(trace.symbol(&each.name).unwrap()).unwrap();
        let times =
            Vec::from_iter(trace.events_of(process).iter().filter_map(|event| clocks.elapsed(*event)));
        assert_eq!(
            each.executing + each.communicating + each.waiting() + each.down,
            times[times.len() - 1] - times[0]
        );
    }
    let (path, order) = (CriticalPath::new(trace, clocks, None, None), Order::new(trace));
    assert!(path.legs.windows(2).all(|legs| legs[0].to == legs[1].from));
    assert!(path.legs.iter().all(|leg| order.precedes(leg.from, leg.to)));
    assert_eq!(path.shares.iter().map(|share| share.length).sum::<u64>(), path.length);
}

/// A process of the simulation.
#[derive(Clone, Default)]
struct Worker {
    now: u64,
    spent: Breakdown,
    /// The time that the chain which ends here spent in each process, and last in messages.
    chain: Vec<u64>,
}

#[test]
fn a_simulation_s_own_accounts_are_found_again() {
    for seed in SEEDS {
        let random = &mut Rng::with_seed(seed);
        let count = random.usize(2..6);
        let mut workers = vec![Worker { chain: vec![0; count + 1], ..Worker::default() }; count];
        let (mut lines, mut in_flight) = (Vec::new(), Vec::new());
        // The first wait shows that the process writes its waits.
        for process in 0..count {
            lines.extend(["wait", "timer"].map(|kind| json!({"process": process, "kind": kind, "time": 0})));
        }
        for id in 0..random.usize(1..60) {
            let process = random.usize(..count);
            let (worker, work) = (&mut workers[process], random.u64(1..1 << 30));
            worker.now += work;
            worker.spent.executing += work;
            worker.chain[process] += work;
            if in_flight.is_empty() || random.bool() {
                lines.push(json!({"process": process, "kind": "send", "id": id, "time": worker.now}));
                in_flight.push((id, worker.clone()));
                continue;
            }
            let (id, mut sender) = in_flight.swap_remove(random.usize(..in_flight.len()));
            let arrival = sender.now + random.u64(1..1 << 31);
            if arrival > worker.now {
                lines.push(json!({"process": process, "kind": "wait", "time": worker.now}));
                worker.spent.in_wait += sender.now.saturating_sub(worker.now);
                worker.spent.communicating += arrival - sender.now.max(worker.now);
                sender.chain[count] += arrival - sender.now;
                (worker.now, worker.chain) = (arrival, sender.chain);
            }
            lines.push(json!({"process": process, "kind": "receive", "id": id, "time": worker.now}));
        }
        let trace = trace(&lines);
        let breakdowns = profile(&trace).breakdowns;
        assert_eq!(breakdowns.len(), count);
        for found in breakdowns {
            let spent = workers[found.name.parse::<usize>().unwrap()].spent.clone();
            assert_eq!(found, Breakdown { name: found.name.clone(), ..spent }, "seed {seed}");
        }
        let mut chain = vec![0; count + 1];
        for share in CriticalPath::new(&trace, &Clocks::estimate(&trace), None, None).shares {
            chain[share.label.owner.map_or(count, |process| process.parse().unwrap())] += share.length;
        }
        assert_eq!(chain, workers.iter().max_by_key(|worker| worker.now).unwrap().chain, "seed {seed}");
    }
}

#[test]
fn with_no_times_the_path_is_the_longest_chain() {
    for seed in SEEDS {
        let trace = read(
            &State::new(&Program::random(seed, Features::ALL)).run(seed, 100).write(Style::default()).text,
        );
        let (order, mut depths) = (Order::new(&trace), Vec::<u64>::new());
        for &event in trace.order() {
            let before = trace
                .order()
                .iter()
                .zip(&depths)
                .filter(|(other, _)| order.relation(**other, event) == Relation::Before);
            depths.push(before.map(|(_, depth)| *depth).max().unwrap_or(0) + 1);
        }
        let clocks = Clocks::estimate(&trace);
        assert_eq!(
            CriticalPath::new(&trace, &clocks, None, None).length,
            depths.into_iter().max().unwrap_or(0),
            "seed {seed}"
        );
        assert_sums(&trace, &clocks);
    }
}

#[test]
fn a_caller_s_time_goes_by_where_its_call_is() {
    let trace = written(
        "c step time=0; c call id=1 peer=s type=get time=1; s queue id=1 time=3; s accept id=1 time=13;
         s return id=1 time=113; c result id=1 time=117; c crash time=120; c recover time=1120",
    );
    let Profile { breakdowns, latencies } = profile(&trace);
    let expected = Breakdown {
        name: "c".into(),
        executing: 4,
        communicating: 6,
        in_queue: 10,
        for_result: 100,
        in_wait: 0,
        down: 1000,
    };
    assert_eq!(breakdowns[1], expected);
    assert_eq!(
        Vec::from_iter(latencies.iter().map(|each| (each.label.name.as_deref(), each.times.max))),
        [(Some("get"), 116)]
    );
}

#[test]
fn a_process_that_writes_no_waits_waited_for_a_message_sent_after_its_last_event() {
    let trace = written("a step time=0; b step time=0; a send id=1 time=70; b receive id=1 time=100");
    let found = &profile(&trace).breakdowns[1];
    assert_eq!((found.executing, found.in_wait, found.communicating), (0, 70, 30));
}

#[test]
fn the_path_crosses_a_rendezvous_to_whoever_came_last() {
    let trace = written(
        "a step time=0; a send id=1 channel=c capacity=0 time=90; b wait time=5; b receive id=1 time=90; b step time=100",
    );
    let path = CriticalPath::new(&trace, &Clocks::estimate(&trace), None, None);
    let legs = path.legs.iter().map(|leg| (trace.address(leg.from), leg.length));
    assert_eq!(Vec::from_iter(legs), [("a:1".into(), 90), ("a:2".into(), 0), ("b:2".into(), 10)]);
}

#[test]
fn marks_are_paired_in_each_process_and_barriers_by_round() {
    let trace = written(
        "a mark type=go time=0; a mark type=done time=10; a mark type=go time=40; a mark type=done time=45;
         b mark type=go time=2; b mark type=done time=32; b mark type=go time=41; b mark type=done time=48",
    );
    let (clocks, spans) = (Clocks::estimate(&trace), Spans::new(&trace));
    let marks = |name| Vec::from_iter(trace.resolve(name).unwrap().iter().map(|stretch| stretch.first));
    let between = |from, to| Between::new(&trace, &clocks, &spans, &marks(from), &marks(to)).unwrap();
    let found = between("go", "done");
    let (pairs, barrier) = (found.pairs.unwrap(), found.barrier.unwrap());
    assert_eq!((found.whole, pairs.count, pairs.min, pairs.p50, pairs.max), (48, 4, 5, 7, 30));
    assert_eq!((barrier.processes, barrier.spread.min, barrier.spread.max), (2, 3, 22));
    assert_eq!(barrier.latecomers, [(trace.row(event(&trace, "b:1")).process, 2)]);
    assert_eq!(between("done", "done").pairs.map(|pairs| (pairs.min, pairs.max)), Some((16, 35)));
    assert_eq!(between("a:go", "b:done").pairs.map(|pairs| (pairs.min, pairs.max)), Some((8, 32)));
    assert_eq!(between("b:2", "a:2").whole, -22);
    let path = CriticalPath::new(&trace, &clocks, Some(event(&trace, "a:2")), Some(event(&trace, "b:3")));
    assert_eq!(path.length, 31);
}
