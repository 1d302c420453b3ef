//! Times the graph analyses on synthetic state spaces, in nanoseconds an edge.
//!
//!     cargo run --release -p heddle-check --example graph_speed [SHAPE]

use std::time::Instant;

use heddle_check::graph::{Fairness, GraphPart, find_cycle, find_trap};

/// A process is a counter. It steps by one, and at some values by two, which gives edges that lead
/// back to earlier levels of the search.
#[derive(Clone, Copy)]
enum Process {
    Stops(u32),
    Wraps(u32),
}
use Process::{Stops, Wraps};

const SHAPES: [(&str, &[Process]); 5] = [
    ("acyclic", &[Stops(15); 6]),
    ("giant", &[Wraps(15); 6]),
    ("large", &[Stops(15), Wraps(15), Wraps(15), Wraps(15), Wraps(15), Wraps(15)]),
    ("many", &[Stops(30), Stops(30), Stops(30), Stops(30), Wraps(4), Wraps(3)]),
    ("narrow", &[Stops(20_000), Wraps(5), Wraps(5), Wraps(5), Wraps(4)]),
];

/// The edges of each state, as target and mover, numbered breadth first.
fn explore(processes: &[Process]) -> Vec<Vec<(u32, u16)>> {
    let size = |&(Stops(size) | Wraps(size)): &Process| size;
    let mut ids = vec![u32::MAX; processes.iter().map(size).product::<u32>() as usize];
    let (mut states, mut graph) = (vec![0], Vec::new());
    ids[0] = 0;
    while let Some(&state) = states.get(graph.len()) {
        let mut rng = fastrand::Rng::with_seed(state.into());
        let (mut edges, mut weight) = (Vec::new(), 1);
        for (mover, process) in (0..).zip(processes) {
            let (size, value) = (size(process), state / weight % size(process));
            let is_blocked = state > 0 && rng.u8(..10) < 4;
            for next in value + 1..=value + 1 + u32::from(value % 4 == 1) {
                if !is_blocked && (next < size || matches!(process, Wraps(_))) {
                    let target = state - value * weight + next % size * weight;
                    if ids[target as usize] == u32::MAX {
                        ids[target as usize] = states.len() as u32;
                        states.push(target);
                    }
                    edges.push((ids[target as usize], mover));
                }
            }
            weight *= size;
        }
        graph.push(edges);
    }
    graph
}

/// Every thousandth node is accepting, and none is complete.
fn record(graph: &[Vec<(u32, u16)>], keeps_movers: bool) -> [GraphPart; 2] {
    let mut parts = [(); 2].map(|()| GraphPart::new(keeps_movers));
    for (id, edges) in (0..).zip(graph) {
        let part = &mut parts[id as usize / 256 % 2];
        part.node(id, id % 1000 == 999, false);
        edges.iter().for_each(|&(target, mover)| part.edge(target, Some(mover), true));
    }
    parts
}

fn timed<T>(edges: usize, work: impl FnOnce() -> T) -> (f64, T) {
    let start = Instant::now();
    let answer = work();
    (start.elapsed().as_nanos() as f64 / edges as f64, answer)
}

fn main() {
    let only = std::env::args().nth(1);
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    for (name, processes) in
        SHAPES.into_iter().filter(|shape| only.as_ref().is_none_or(|only| only == shape.0))
    {
        let graph = explore(processes);
        let edges = graph.iter().map(Vec::len).sum();
        let (plain_time, plain) = timed(edges, || record(&graph, false));
        let (fair_time, fair) = timed(edges, || record(&graph, true));
        let bytes =
            |parts: &[GraphPart]| parts.iter().map(GraphPart::bytes).sum::<usize>() as f64 / edges as f64;
        println!("{name}: {} nodes, {edges} edges", graph.len());
        println!(
            "  record {plain_time:.1} ({:.1} bytes), with movers {fair_time:.1} ({:.1} bytes)",
            bytes(&plain),
            bytes(&fair)
        );
        // One process more than there are never moves, so no cycle is fair and all the graph is judged.
        let starved = Fairness::Weak { processes: processes.len() as u16 + 1 };
        for threads in [1, cores] {
            let (any, cycle) = timed(edges, || find_cycle(&plain, threads, &|| false, Fairness::None));
            let (unfair, none) = timed(edges, || find_cycle(&fair, threads, &|| false, starved));
            let (trap, _) = timed(edges, || find_trap(&plain, threads, &|| false));
            assert_eq!(none, Ok(None));
            let length = cycle.ok().flatten().map_or(0, |cycle| cycle.len());
            println!(
                "  {threads} threads: cycle {any:.1} (length {length}), no fair cycle {unfair:.1}, trap {trap:.1}"
            );
        }
    }
}
