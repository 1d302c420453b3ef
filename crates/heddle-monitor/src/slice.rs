//! The order of a run, among some of its events.

use std::cell::OnceCell;

use heddle_trace::{EventId, Trace};
use rustc_hash::FxHashMap;

/// How many chains of finished processes a new process tries to continue.
const CHAINS_TRIED: usize = 64;

/// A place in a [`Slice`]. A node that precedes another has a lower number.
pub type Node = u32;

/// Whether one event is at or before another, as [`heddle_trace::Order::precedes`] tells.
pub type Precedes<'a> = &'a (dyn Fn(EventId, EventId) -> bool + Sync);

/// Some events as a partial order of nodes. A node is one event, or both ends of a rendezvous. The
/// orders that a slice allows are exactly what the run's orders leave when the other events are dropped.
pub struct Slice<'a> {
    trace: &'a Trace,
    precedes: Precedes<'a>,
    events: Vec<EventId>,
    /// Where each node starts in `events`, and then where the last one ends.
    starts: Vec<u32>,
    /// Totally ordered sets that hold each node once. They are few unless much is concurrent.
    chains: Vec<Vec<Node>>,
    chain_of: Vec<u32>,
    sorted_events: OnceCell<Vec<EventId>>,
}

impl<'a> Slice<'a> {
    /// `events` must come as in `trace.order()`.
    pub fn new(trace: &'a Trace, precedes: Precedes<'a>, events: Vec<EventId>) -> Self {
        let starts_node =
            |&index: &usize| index == 0 || trace.simultaneous(events[index]) != Some(events[index - 1]);
        let starts =
            (0..events.len()).filter(starts_node).chain([events.len()]).map(|index| index as u32).collect();
        let (chains, chain_of, sorted_events) = Default::default();
        let mut slice = Self { trace, precedes, events, starts, chains, chain_of, sorted_events };
        if slice.nodes().skip(1).all(|node| slice.precedes(node - 1, node)) {
            slice.chains.push(slice.nodes().collect());
            slice.chain_of = vec![0; slice.nodes().len()];
        } else {
            slice.split_into_chains();
        }
        slice
    }

    pub fn nodes(&self) -> std::ops::Range<Node> {
        0..self.starts.len() as Node - 1
    }

    /// One event, or a send and its receive.
    pub fn events(&self, node: Node) -> &[EventId] {
        &self.events[self.starts[node as usize] as usize..self.starts[node as usize + 1] as usize]
    }

    /// At or before.
    pub fn precedes(&self, earlier: Node, later: Node) -> bool {
        earlier == later || (earlier < later && (self.precedes)(self.first(earlier), self.first(later)))
    }

    /// Whether it allows only one order.
    pub fn is_total(&self) -> bool {
        self.chains.len() == 1
    }

    pub(crate) fn first(&self, node: Node) -> EventId {
        self.events[self.starts[node as usize] as usize]
    }

    pub(crate) fn chains(&self) -> &[Vec<Node>] {
        &self.chains
    }

    pub(crate) fn chain_of(&self, node: Node) -> usize {
        self.chain_of[node as usize] as usize
    }

    /// An event of the trace that is at or before `node`, and at or after every other node that precedes
    /// it: a barrier, say. What is true of the node's past then carries over to all that passed the gate.
    pub(crate) fn gate(&self, node: Node, most_steps: usize) -> EventId {
        let own = self.sorted_events.get_or_init(|| {
            let mut sorted = self.events.clone();
            sorted.sort_unstable();
            sorted
        });
        let mut gate = self.first(node);
        for _ in 0..most_steps {
            gate = match (self.trace.previous(gate), self.trace.causes(gate)) {
                _ if self.trace.simultaneous(gate).is_some() => break,
                (Some(previous), []) => previous,
                (None, [cause]) => cause.event,
                _ => break,
            };
            if own.binary_search(&gate).is_ok() {
                break;
            }
        }
        gate
    }

    pub(crate) fn has_passed(&self, node: Node, gate: EventId) -> bool {
        (self.precedes)(gate, self.first(node))
    }

    /// The nodes at or before any of `tops`, in an order that the slice allows.
    pub(crate) fn past(&self, tops: &[Node]) -> Vec<Node> {
        let reached = |chain: &Vec<Node>| {
            tops.iter().fold(0, |known, &top| match chain.get(known) {
                Some(&next) if self.precedes(next, top) => {
                    chain.partition_point(|&node| self.precedes(node, top))
                }
                _ => known,
            })
        };
        let mut past: Vec<Node> =
            self.chains.iter().flat_map(|chain| &chain[..reached(chain)]).copied().collect();
        past.sort_unstable();
        past
    }

    /// A chain for each process, which a later process continues if it can, so that many short-lived
    /// processes need few chains.
    fn split_into_chains(&mut self) {
        let processes: Vec<_> = self.nodes().map(|node| self.trace.row(self.first(node)).process).collect();
        let mut owners: FxHashMap<_, (Node, Option<usize>)> = FxHashMap::default();
        for (node, process) in self.nodes().zip(&processes) {
            owners.insert(process, (node, None));
        }
        let mut free: Vec<usize> = Vec::new();
        for (node, process) in self.nodes().zip(&processes) {
            let Some((last, chain)) = owners.get_mut(process) else { continue };
            let chain = *chain.get_or_insert_with(|| {
                let leads_here = |&index: &usize| {
                    self.chains[free[index]].last().is_some_and(|&end| self.precedes(end, node))
                };
                match (0..free.len()).rev().take(CHAINS_TRIED).find(leads_here) {
                    Some(index) => free.remove(index),
                    None => self.chains.len(),
                }
            });
            if chain == self.chains.len() {
                self.chains.push(Vec::new());
            }
            self.chains[chain].push(node);
            self.chain_of.push(chain as u32);
            free.extend((node == *last).then_some(chain));
        }
    }
}
