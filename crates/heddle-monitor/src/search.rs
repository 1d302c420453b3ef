//! The one search over the orders that a run allows: depth first, over pairs of a consistent cut and
//! a monitor's state (Cooper and Marzullo, 1991), remembering those that led nowhere.

use std::collections::BTreeSet;
use std::hash::Hash;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::slice::{Node, Slice};

/// How many chains count as one step, where each of them must be looked at.
const CHAINS_IN_A_STEP: usize = 16;

/// Reads an order node by node, and says whether it is one that is sought.
pub trait Monitor {
    type State: Eq + Hash;

    fn start(&mut self) -> Next<Self::State>;

    fn step(&mut self, state: &Self::State, node: Node) -> Next<Self::State>;

    /// Whether an order that ends in `state` is sought.
    fn accepts(&mut self, state: &Self::State) -> bool;

    /// For each node, whether a sought order stays one when the node moves as early as it can go.
    /// Such a node is taken at once, and no other is tried in its place.
    fn harmless(&self) -> Option<&[bool]> {
        None
    }
}

pub enum Next<State> {
    Go(State),
    /// Every order that starts like this is sought.
    Accept,
    /// None is.
    Reject,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Sought {
    /// As far as the monitor had to read it.
    Found(Vec<Node>),
    Nowhere,
    OverBudget,
}

/// Work is counted, not timed, so that an answer is the same on every machine.
#[derive(Clone, Copy, Debug)]
pub struct Budget(pub u64);

impl Budget {
    /// Runs `work` with what is left and `allowance` more, so that easy cases cost nothing and are
    /// decided even after a hard one.
    pub(crate) fn lend<T>(&mut self, allowance: usize, work: impl FnOnce(&mut Self) -> T) -> T {
        let mut lent = Self(self.0.saturating_add(allowance as u64));
        let result = work(&mut lent);
        self.0 = self.0.min(lent.0);
        result
    }

    /// `None` if nothing is left.
    pub(crate) fn spend(&mut self, steps: usize) -> Option<()> {
        self.0 = self.0.saturating_sub(steps as u64);
        (self.0 > 0).then_some(())
    }
}

/// Looks for an order of the slice that the monitor accepts. The order of the nodes' numbers is tried first.
pub fn search<M: Monitor>(slice: &Slice, monitor: &mut M, budget: &mut Budget) -> Sought {
    if slice.is_total() {
        return follow(monitor, slice.nodes())
            .map_or(Sought::Nowhere, |read| Sought::Found((0..read as Node).collect()));
    }
    let state = match monitor.start() {
        Next::Go(state) => state,
        Next::Accept => return Sought::Found(Vec::new()),
        Next::Reject => return Sought::Nowhere,
    };
    let allowance = 4 * slice.nodes().len() + 4096;
    budget.lend(allowance, |budget| explore(slice, monitor, state, budget)).unwrap_or(Sought::OverBudget)
}

/// How many nodes of this one order the monitor reads before it accepts, if it does.
pub fn follow<M: Monitor>(monitor: &mut M, order: impl IntoIterator<Item = Node>) -> Option<usize> {
    let (mut next, mut order) = (monitor.start(), order.into_iter());
    for read in 0.. {
        next = match next {
            Next::Accept => return Some(read),
            Next::Reject => break,
            Next::Go(state) => match order.next() {
                Some(node) => monitor.step(&state, node),
                None => return monitor.accepts(&state).then_some(read),
            },
        };
    }
    None
}

/// Seeks the orders that another monitor does not.
pub struct Opposite<'a, M> {
    pub monitor: &'a mut M,
    /// As in [`Monitor::harmless`].
    pub harmless: Option<&'a [bool]>,
}

impl<M: Monitor> Monitor for Opposite<'_, M> {
    type State = M::State;

    fn start(&mut self) -> Next<M::State> {
        self.monitor.start().opposite()
    }

    fn step(&mut self, state: &M::State, node: Node) -> Next<M::State> {
        self.monitor.step(state, node).opposite()
    }

    fn accepts(&mut self, state: &M::State) -> bool {
        !self.monitor.accepts(state)
    }

    fn harmless(&self) -> Option<&[bool]> {
        self.harmless
    }
}

impl<State> Next<State> {
    fn opposite(self) -> Self {
        match self {
            Self::Go(state) => Self::Go(state),
            Self::Accept => Self::Reject,
            Self::Reject => Self::Accept,
        }
    }
}

struct Frame<State> {
    state: State,
    /// No node below this one is left to try.
    untried: Node,
}

fn explore<M: Monitor>(
    slice: &Slice,
    monitor: &mut M,
    state: M::State,
    budget: &mut Budget,
) -> Option<Sought> {
    let mut cut = Cut::new(slice);
    let mut stack = vec![Frame { state, untried: 0 }];
    // No path comes back to a cut, so it is enough to record a pair when the search leaves it.
    let mut cuts: FxHashMap<Box<[Node]>, u32> = FxHashMap::default();
    let mut failed: FxHashSet<(u32, M::State)> = FxHashSet::default();
    let mut heads = Vec::new();
    while let Some(frame) = stack.last_mut() {
        budget.spend(1)?;
        if cut.heads.is_empty() && monitor.accepts(&frame.state) {
            return Some(Sought::Found(cut.path));
        }
        let harmless = match monitor.harmless() {
            Some(harmless) if frame.untried == 0 => cut.enabled(0, |node| harmless[node as usize], budget)?,
            _ => None,
        };
        let node = if harmless.is_some() { harmless } else { cut.enabled(frame.untried, |_| true, budget)? };
        let Some(node) = node else {
            budget.spend(cut.heads.len() / CHAINS_IN_A_STEP)?;
            let fresh = cuts.len() as u32;
            let number = *cuts.entry(cut.heads.iter().copied().collect()).or_insert(fresh);
            failed.extend(stack.pop().map(|frame| (number, frame.state)));
            cut.retreat();
            continue;
        };
        frame.untried = if harmless.is_some() { Node::MAX } else { node + 1 };
        let mut state = match monitor.step(&frame.state, node) {
            Next::Go(state) => state,
            Next::Reject => continue,
            Next::Accept => {
                cut.path.push(node);
                return Some(Sought::Found(cut.path));
            }
        };
        cut.advance(node);
        if !cuts.is_empty() {
            budget.spend(cut.heads.len() / CHAINS_IN_A_STEP)?;
            heads.clear();
            heads.extend(&cut.heads);
            if let Some(&number) = cuts.get(&heads[..]) {
                let pair = (number, state);
                if failed.contains(&pair) {
                    cut.retreat();
                    continue;
                }
                state = pair.1;
            }
        }
        stack.push(Frame { state, untried: 0 });
    }
    Some(Sought::Nowhere)
}

struct Cut<'a> {
    slice: &'a Slice<'a>,
    path: Vec<Node>,
    /// How many nodes of each chain are in the cut.
    taken: Vec<usize>,
    /// The first node of each chain that is not. They identify the cut.
    heads: BTreeSet<Node>,
}

impl<'a> Cut<'a> {
    fn new(slice: &'a Slice<'a>) -> Self {
        let heads = slice.chains().iter().filter_map(|chain| chain.first().copied()).collect();
        Self { slice, path: Vec::new(), taken: vec![0; slice.chains().len()], heads }
    }

    /// The first wanted node, from `lowest` on, that can come next. `None` if the budget runs out.
    fn enabled(
        &self,
        lowest: Node,
        is_wanted: impl Fn(Node) -> bool,
        budget: &mut Budget,
    ) -> Option<Option<Node>> {
        let mut looks = 0;
        for &head in self.heads.range(lowest..) {
            looks += 1;
            let mut earlier = self.heads.range(..head).rev().inspect(|_| looks += 1);
            let is_enabled = is_wanted(head) && !earlier.any(|&other| self.slice.precedes(other, head));
            budget.spend(looks / CHAINS_IN_A_STEP)?;
            looks %= CHAINS_IN_A_STEP;
            if is_enabled {
                return Some(Some(head));
            }
        }
        Some(None)
    }

    fn advance(&mut self, node: Node) {
        let chain = self.slice.chain_of(node);
        self.taken[chain] += 1;
        self.heads.remove(&node);
        self.heads.extend(self.slice.chains()[chain].get(self.taken[chain]));
        self.path.push(node);
    }

    fn retreat(&mut self) {
        let Some(node) = self.path.pop() else { return };
        let chain = self.slice.chain_of(node);
        if let Some(next) = self.slice.chains()[chain].get(self.taken[chain]) {
            self.heads.remove(next);
        }
        self.taken[chain] -= 1;
        self.heads.insert(node);
    }
}
