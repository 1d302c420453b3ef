//! Plain graphs, random ones, and the definitions of the answers with no thought for speed.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use crate::graph::index::Edge;
use crate::graph::{CycleStep, Fairness, GraphPart};

#[derive(Clone)]
pub struct Node {
    pub accepting: bool,
    pub edges: Vec<Edge>,
}

pub struct Plain(pub BTreeMap<u32, Node>);

impl Plain {
    /// Most edges stay near their source, so that there are components of every size.
    pub fn random(rng: &mut Rng, processes: u16) -> Self {
        let most = [4, 12, 60, 300][rng.usize(..4)];
        let (ids, stride) = (rng.u32(1..most), [1, 1, 7][rng.usize(..3)]);
        let reach = [2, 5, 20, ids][rng.usize(..4)];
        let mut share = |choices: &[f32]| choices[rng.usize(..choices.len())];
        let (recorded, accepting) = (share(&[1.0, 1.0, 0.9, 0.6]), share(&[0.01, 0.05, 0.3, 1.0]));
        let (busy, backward) = (share(&[1.0, 0.95, 0.2, 0.0]), share(&[0.0, 0.1, 0.4, 0.9, 1.0]));
        let (open, mostly_stuck) = (share(&[0.0, 1.0]) > 0.5, share(&[0.0, 0.9, 1.0]));
        let degree = rng.u32(1..5);
        // Of many processes only the first and the last two ever move, so that they can be enabled throughout.
        let mover = |rng: &mut Rng| [0, processes.saturating_sub(2), processes - 1][rng.usize(..3)];
        let mut nodes = BTreeMap::new();
        for id in 0..ids {
            let mut edges = Vec::new();
            for _ in 0..rng.u32(degree / 2..=degree) {
                let distance = rng.u32(0..=reach).max(rng.u32(0..2));
                let target = if rng.f32() < backward { id.saturating_sub(distance) } else { id + distance };
                let target = if open { target } else { target.min(ids - 1) } * stride;
                for _ in 0..[1, 1, 1, 2][rng.usize(..4)] {
                    let mover = (rng.u8(..8) > 0).then(|| mover(rng));
                    edges.push(Edge { target, mover, initiates: rng.u8(..5) > 0 });
                }
            }
            if open && rng.f32() < mostly_stuck {
                edges.push(Edge { target: u32::MAX, mover: Some(processes - 1), initiates: true });
            }
            if processes > 1 && rng.f32() < busy {
                let enabled = [0, processes - 2, processes - 1];
                edges.extend(enabled.map(|mover| Edge {
                    target: u32::MAX,
                    mover: Some(mover),
                    initiates: true,
                }));
            }
            if rng.f32() < recorded {
                nodes.insert(id * stride, Node { accepting: rng.f32() < accepting, edges });
            }
        }
        Self(nodes)
    }

    /// Deals the nodes out at random.
    pub fn record(&self, rng: &mut Rng, parts: &mut [GraphPart]) {
        for (&id, node) in &self.0 {
            let part = &mut parts[rng.usize(..parts.len())];
            part.node(id, node.accepting);
            node.edges.iter().for_each(|edge| part.edge(edge.target, edge.mover, edge.initiates));
        }
    }

    /// What lies one or more edges from `start`.
    fn successors(&self, start: u32) -> BTreeSet<u32> {
        let (mut seen, mut stack) = (BTreeSet::new(), vec![start]);
        while let Some(id) = stack.pop() {
            let targets = self.0.get(&id).into_iter().flat_map(|node| &node.edges).map(|edge| edge.target);
            stack.extend(targets.filter(|&target| seen.insert(target)));
        }
        seen
    }

    pub fn trap(&self) -> Option<u32> {
        let is_no_goal = |id: &u32| self.0.get(id).is_some_and(|node| !node.accepting);
        self.0.keys().copied().find(|id| is_no_goal(id) && self.successors(*id).iter().all(is_no_goal))
    }

    pub fn has_cycle(&self, fairness: Fairness) -> bool {
        let successors: BTreeMap<_, _> = self.0.keys().map(|&id| (id, self.successors(id))).collect();
        let reaches = |from: u32, to: u32| successors.get(&from).is_some_and(|found| found.contains(&to));
        self.0.iter().filter(|&(&id, node)| node.accepting && reaches(id, id)).any(|(&id, _)| {
            let component: Vec<u32> = successors[&id].iter().copied().filter(|&to| reaches(to, id)).collect();
            let edges = component.iter().flat_map(|member| &self.0[member].edges);
            let movers = edges.filter(|edge| reaches(edge.target, id)).filter_map(|edge| edge.mover);
            self.is_fair(fairness, &component, &movers.collect())
        })
    }

    fn is_fair(&self, fairness: Fairness, nodes: &[u32], movers: &BTreeSet<u16>) -> bool {
        let Fairness::Weak { processes } = fairness else { return true };
        let disables = |node: &Node, process| {
            !node.edges.iter().any(|edge| edge.initiates && edge.mover == Some(process))
        };
        (0..processes)
            .all(|process| movers.contains(&process) || nodes.iter().any(|id| disables(&self.0[id], process)))
    }

    pub fn check_cycle(&self, cycle: &[CycleStep], fairness: Fairness, keeps_movers: bool) {
        for (step, next) in cycle.iter().zip(cycle.iter().cycle().skip(1)) {
            let is_taken =
                |edge: &Edge| edge.target == next.node && edge.mover.filter(|_| keeps_movers) == step.mover;
            assert!(self.0[&step.node].edges.iter().any(is_taken), "no edge for {step:?}");
        }
        let nodes: Vec<u32> = cycle.iter().map(|step| step.node).collect();
        assert!(nodes.iter().any(|id| self.0[id].accepting), "the cycle is not accepting");
        assert_eq!(nodes.first(), nodes.iter().min());
        let movers = cycle.iter().filter_map(|step| step.mover).collect();
        assert!(self.is_fair(fairness, &nodes, &movers), "the cycle is not fair");
    }
}
