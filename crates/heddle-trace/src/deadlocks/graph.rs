//! The wait-for graph. An edge leads from a waiter to a party, and from a party to each of its members, so that a
//! thousand who wait for the same thousand make two thousand edges and not a million.

use std::collections::VecDeque;

use fixedbitset::FixedBitSet;
use petgraph::Direction;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Deadlocks, Fate, Knot, Need, Party, Readiness, Verdict, Waiter};
use crate::{Lists, Symbol, Trace};

/// Gives each waiter that is not idle its verdict.
pub(super) fn judge(trace: &Trace, found: &mut Deadlocks, is_complete: bool) {
    let is_growing = trace.is_growing();
    let may_run = |fate| match fate {
        Fate::Running => true,
        Fate::Silent => !is_complete,
        Fate::Crashed => is_growing,
        Fate::Waiting(_) | Fate::Ended | Fate::Stopped => false,
    };
    let is_blocked = |need: &Need| need.readiness == Readiness::Blocked;
    // Whatever the trace leaves open goes well. In a growing trace, a process may yet turn up.
    let mut could_go_on = live(trace, found, may_run, |need| !is_blocked(need), |need| need.answerers);
    let somebody_runs =
        is_growing || !could_go_on.is_clear() || found.fates.iter().flatten().copied().any(may_run);
    if somebody_runs {
        could_go_on = live(
            trace,
            found,
            may_run,
            |need| !is_blocked(need) || need.answerers.is_none(),
            |need| need.answerers,
        );
    }
    let is_ready = |need: &Need| need.readiness == Readiness::Ready;
    let shown = |need: &Need| need.answerers.or(Some(need.seen));
    let can_go_on = live(trace, found, |fate| fate == Fate::Running, is_ready, shown);
    for (index, waiter) in found.waiters.iter_mut().enumerate() {
        waiter.verdict = match waiter.verdict {
            Verdict::Idle => Verdict::Idle,
            _ if !could_go_on[index] => Verdict::Deadlocked,
            _ if !can_go_on[index] => Verdict::Suspected,
            _ => Verdict::Live,
        };
    }
}

/// The waiters with a need that `is_met`, or whose `party` for some need has a member that `runs` or is one of them.
fn live(
    trace: &Trace,
    found: &Deadlocks,
    runs: impl Fn(Fate) -> bool,
    is_met: impl Fn(&Need) -> bool,
    party: impl Fn(&Need) -> Option<Party>,
) -> FixedBitSet {
    let needs = found
        .waiters
        .iter()
        .enumerate()
        .flat_map(|(index, waiter)| waiter.needs.iter().map(move |need| (index, need)));
    let waiting_for = Lists::new(
        found.parties.len(),
        needs.clone().filter_map(|(index, need)| Some((party(need)?.0 as usize, index))),
    );
    let members = found
        .parties
        .iter()
        .enumerate()
        .flat_map(|(party, names)| names.iter().map(move |name| (party, *name)));
    let parties_of =
        Lists::new(trace.symbol_count(), members.clone().map(|(party, name)| (name.index(), party)));

    let mut live = FixedBitSet::with_capacity(found.waiters.len());
    let mut answered = FixedBitSet::with_capacity(found.parties.len());
    let mut parties: Vec<usize> =
        members.filter(|(_, name)| runs(found.fate(*name))).map(|(party, _)| party).collect();
    let mut waiters: Vec<usize> = needs.filter(|(_, need)| is_met(need)).map(|(index, _)| index).collect();
    while !(parties.is_empty() && waiters.is_empty()) {
        waiters.extend(
            parties.drain(..).filter(|party| !answered.put(*party)).flat_map(|party| waiting_for.get(party)),
        );
        let woken = waiters.drain(..).filter(|waiter| !live.put(*waiter));
        parties.extend(
            woken.flat_map(|waiter| {
                parties_of.get(trace.process_symbol(found.waiters[waiter].process).index())
            }),
        );
    }
    live
}

/// A node's weight is the position of its waiter, or none for a party.
type Graph = DiGraph<Option<usize>, ()>;

/// The components that no edge leaves are the cores. Any other stuck process could go on if one of those did.
pub(super) fn knots(found: &Deadlocks) -> Vec<Knot> {
    let graph = stuck_graph(found);
    let components = petgraph::algo::kosaraju_scc(&graph);
    let mut numbers = vec![0; graph.node_count()];
    for (number, component) in components.iter().enumerate() {
        component.iter().for_each(|node| numbers[node.index()] = number);
    }
    let stays =
        |node: &NodeIndex| graph.neighbors(*node).all(|next| numbers[next.index()] == numbers[node.index()]);
    let mut cores: Vec<Vec<NodeIndex>> =
        components.into_iter().filter(|nodes| nodes.iter().all(stays)).collect();
    // Waiters come before parties, in the order of their processes.
    cores.iter_mut().for_each(|nodes| nodes.sort_unstable());
    let verdict = |node: NodeIndex| graph[node].map(|waiter| found.waiters[waiter].verdict);
    let is_alone = |nodes: &[NodeIndex]| nodes.get(1).is_none_or(|node| graph[*node].is_none());
    cores.sort_by_key(|nodes| (verdict(nodes[0]) != Some(Verdict::Deadlocked), is_alone(nodes), nodes[0]));

    let mut placed = FixedBitSet::with_capacity(graph.node_count());
    placed.extend(cores.iter().flatten().map(|node| node.index()));
    let knots = cores.into_iter().map(|nodes| {
        let core: Vec<usize> = nodes.iter().filter_map(|node| graph[*node]).collect();
        let cycle = match core[..] {
            [only] => Vec::from_iter(waits_for_itself(found, only).then_some(only)),
            _ => shortest_cycle(&graph, nodes[0]),
        };
        let (mut behind, mut pending) = (Vec::new(), VecDeque::from(nodes));
        while let Some(node) = pending.pop_front() {
            let mut earlier: Vec<_> = graph
                .neighbors_directed(node, Direction::Incoming)
                .filter(|node| !placed.put(node.index()))
                .collect();
            earlier.sort_unstable();
            behind.extend(earlier.iter().filter_map(|node| graph[*node]));
            pending.extend(earlier);
        }
        Knot { core, cycle, behind }
    });
    knots.collect()
}

fn position(found: &Deadlocks, name: Symbol) -> Option<usize> {
    let Fate::Waiting(position) = found.fate(name) else { return None };
    Some(position as usize)
}

fn waits_for_itself(found: &Deadlocks, waiter: usize) -> bool {
    let is_itself = |party| matches!(found.members(party), [only] if position(found, *only) == Some(waiter));
    found.waiters[waiter].needs.iter().filter_map(|need| need.answerers).any(is_itself)
}

/// Of the deadlocked and the suspected, and the parties that have any of them.
fn stuck_graph(found: &Deadlocks) -> Graph {
    let mut graph = Graph::new();
    let is_stuck = |waiter: &Waiter| matches!(waiter.verdict, Verdict::Deadlocked | Verdict::Suspected);
    let waiters = found.waiters.iter().enumerate();
    let nodes: Vec<_> =
        waiters.map(|(index, waiter)| is_stuck(waiter).then(|| graph.add_node(Some(index)))).collect();
    let mut parties: FxHashMap<Option<Party>, Option<NodeIndex>> = FxHashMap::default();
    for (index, node) in nodes.iter().enumerate().filter_map(|(index, node)| Some((index, (*node)?))) {
        for need in &found.waiters[index].needs {
            let party = found.waited_for(index, need);
            if party.is_none() && found.waiters[index].verdict == Verdict::Suspected {
                continue;
            }
            let target = *parties.entry(party).or_insert_with(|| {
                let members: Vec<NodeIndex> = match party {
                    Some(party) => found
                        .members(party)
                        .iter()
                        .filter_map(|name| nodes[position(found, *name)?])
                        .collect(),
                    None => nodes.iter().flatten().copied().collect(),
                };
                let target = (!members.is_empty()).then(|| graph.add_node(None))?;
                graph.extend_with_edges(members.into_iter().rev().map(|member| (target, member)));
                Some(target)
            });
            graph.extend_with_edges(target.map(|target| (node, target)));
        }
    }
    graph
}

/// `start` is a waiter in a core of several. A way through a party straight back to it is no cycle.
fn shortest_cycle(graph: &Graph, start: NodeIndex) -> Vec<usize> {
    let closes: FxHashSet<NodeIndex> = graph.neighbors_directed(start, Direction::Incoming).collect();
    let mut reached_from = FxHashMap::from_iter([(start, start)]);
    let mut pending = VecDeque::from([start]);
    while let Some(node) = pending.pop_front() {
        if node != start && graph.neighbors(node).any(|party| closes.contains(&party)) {
            let back = std::iter::successors(Some(node), |node| (*node != start).then(|| reached_from[node]));
            let mut cycle: Vec<usize> = back.filter_map(|node| graph[node]).collect();
            cycle.reverse();
            return cycle;
        }
        for next in graph.neighbors(node) {
            reached_from.entry(next).or_insert_with(|| {
                pending.push_back(next);
                node
            });
        }
    }
    unreachable!("another waiter of the component leads back to the start")
}
