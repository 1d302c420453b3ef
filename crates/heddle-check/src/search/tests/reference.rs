//! The plainest search that there is, one transition at a time, to judge the real one by.

use std::collections::{BTreeSet, HashMap, HashSet};

use heddle_model::generate::{Style, generate};
use heddle_model::stepper::{Move, Position, Stepper};
use heddle_model::{FaultId, Layout, LocationId, Marks, Model, ProcessId};

/// Those who moved: the one that began, then all of them.
type Party = (Option<ProcessId>, BTreeSet<ProcessId>);

#[derive(Default)]
pub struct Space {
    pub states: Vec<Vec<u64>>,
    pub edges: Vec<Vec<(usize, Party)>>,
    pub distances: Vec<u64>,
    /// Those of the set-up, then those of each state.
    pub faults: Vec<BTreeSet<FaultId>>,
    pub deadlocks: Vec<usize>,
    pub endless: bool,
    /// Whether any atomic sequence can go round a loop.
    pub loops: bool,
}

struct Explorer<'a> {
    stepper: Stepper<'a>,
    space: Space,
    /// How many more positions may be looked at.
    effort: usize,
}

/// The nodes that are one or more edges from `start`.
fn reachable(edges: &[Vec<usize>], start: usize) -> HashSet<usize> {
    let (mut reached, mut waiting) = (HashSet::new(), vec![start]);
    while let Some(node) = waiting.pop() {
        waiting.extend(edges[node].iter().filter(|&&next| reached.insert(next)));
    }
    reached
}

impl Explorer<'_> {
    /// Follows moves to the ends of their atomic sequences.
    fn follow(&mut self, first: Vec<Move>) -> Option<Vec<(Vec<u64>, Party)>> {
        let mut nodes: Vec<Option<(Position, Party)>> = vec![None];
        let (mut numbers, mut edges, mut exits, mut ends) =
            (HashMap::new(), Vec::new(), Vec::new(), Vec::new());
        while let Some(node) = nodes.get(edges.len()).cloned() {
            self.effort = self.effort.checked_sub(1)?;
            let moves = node.as_ref().map_or_else(|| first.clone(), |(at, _)| self.stepper.moves(at));
            let faults = self.space.faults.last_mut().unwrap();
            faults.extend(&self.stepper.stray_faults);
            let (mut targets, mut exit) = (Vec::new(), node.is_none());
            for step in moves {
                faults.extend(step.faults.iter().map(|(fault, _)| fault));
                let mut party: Party = node.clone().map(|(_, party)| party).unwrap_or_default();
                for process in step.steps().map(|step| self.stepper.model.steps[step].process) {
                    party.0.get_or_insert(process);
                    party.1.insert(process);
                }
                match step.next {
                    Some(next) if next.exclusive.is_some() => {
                        targets.push(*numbers.entry((next, party)).or_insert_with_key(|node| {
                            nodes.push(Some(node.clone()));
                            nodes.len() - 1
                        }));
                    }
                    next => {
                        exit = true;
                        ends.extend(next.map(|next| (next.state, party)));
                    }
                }
            }
            edges.push(targets);
            exits.push(exit);
        }
        for node in 0..edges.len() {
            let reached = reachable(&edges, node);
            self.effort = self.effort.checked_sub(reached.len() / 16)?;
            self.space.loops |= reached.contains(&node);
            self.space.endless |= !exits[node] && !reached.iter().any(|&other| exits[other]);
        }
        Some(ends)
    }
}

/// Gives up on a space that is large.
pub fn explore(model: &Model, layout: &Layout) -> Option<Space> {
    let code = generate(model, layout, Style::Stepwise);
    let mut explorer =
        Explorer { stepper: Stepper::new(model, &code), space: Space::default(), effort: 6000 };
    explorer.space.faults.push(BTreeSet::new());
    let setup = explorer.stepper.setup();
    let mut numbers = HashMap::new();
    for (state, _) in explorer.follow(vec![setup])? {
        numbers.insert(state.clone(), 0);
        explorer.space.states.push(state);
        explorer.space.distances.push(0);
    }
    while let Some(state) = explorer.space.states.get(explorer.space.edges.len()).cloned() {
        let source = explorer.space.edges.len();
        explorer.space.faults.push(BTreeSet::new());
        let mut turns = vec![(state.clone(), Party::default())];
        if let Some(claim) = model.claim {
            let moves = explorer.stepper.claim_moves(&state);
            turns = explorer.follow(moves)?;
            turns.retain(|(state, _)| layout.location(state, claim) != LocationId::ABSENT);
        }
        let mut ends = Vec::new();
        for (state, _) in turns {
            let moves = explorer.stepper.moves(&Position { state: state.clone(), exclusive: None });
            if moves.is_empty() {
                if !marks(model, layout, &state, false).all(|marks| marks.valid_end) {
                    explorer.space.deadlocks.push(source);
                }
                ends.extend(model.claim.map(|_| (state, Party::default())));
            }
            ends.extend(explorer.follow(moves)?);
        }
        let space = &mut explorer.space;
        let edges = ends.into_iter().map(|(state, party)| {
            let target = *numbers.entry(state).or_insert_with_key(|state| {
                space.states.push(state.clone());
                space.distances.push(space.distances[source] + 1);
                space.states.len() - 1
            });
            (target, party)
        });
        let edges = edges.collect();
        space.edges.push(edges);
    }
    Some(explorer.space)
}

pub fn marks(model: &Model, layout: &Layout, state: &[u64], with_claim: bool) -> impl Iterator<Item = Marks> {
    let ids = model.system().map(|(id, _)| id).chain(model.claim.filter(|_| with_claim));
    ids.map(|id| model.processes[id].locations[layout.location(state, id)].marks)
}

impl Space {
    fn edges_among(&self, allowed: impl Fn(usize) -> bool) -> Vec<Vec<usize>> {
        let targets =
            |edges: &Vec<(usize, Party)>| edges.iter().map(|edge| edge.0).filter(|&to| allowed(to)).collect();
        self.edges.iter().map(targets).collect()
    }

    /// Whether a cycle of `allowed` states passes an `accepting` one, and is fair to `processes`.
    pub fn has_cycle(&self, allowed: &[bool], accepting: &[bool], processes: &[ProcessId]) -> bool {
        let edges = self.edges_among(|node| allowed[node]);
        let reached: Vec<_> = (0..edges.len()).map(|node| reachable(&edges, node)).collect();
        (0..edges.len()).filter(|&root| accepting[root] && reached[root].contains(&root)).any(|root| {
            let inside = |node: usize| reached[root].contains(&node) && reached[node].contains(&root);
            processes.iter().all(|process| {
                (0..edges.len()).filter(|&node| inside(node)).any(|node| {
                    let moves =
                        |(target, party): &(usize, Party)| inside(*target) && party.1.contains(process);
                    let disabled = self.edges[node].iter().all(|(_, party)| party.0 != Some(*process));
                    disabled || self.edges[node].iter().any(moves)
                })
            })
        })
    }

    /// Whether some state cannot reach one that reports the fault.
    pub fn has_trap(&self, fault: FaultId) -> bool {
        let (edges, reports) =
            (self.edges_among(|_| true), |node: usize| self.faults[node + 1].contains(&fault));
        (0..edges.len()).any(|node| !reports(node) && !reachable(&edges, node).into_iter().any(reports))
    }
}
