//! Follows atomic sequences that branch and meet again, or loop, by searching their inner states.

use hashbrown::HashTable;
use heddle_model::machine::{Header, Records};

use super::context::Context;
use super::expander::Runner;
use super::findings::Event;
use crate::Limit;
use crate::store::{Lease, hash};

/// A graph of pending records.
pub struct Tangle<'a> {
    stride: usize,
    /// Each node's record.
    records: Vec<u64>,
    numbers: HashTable<u32>,
    /// Whether each node has a move that ends the sequence.
    exits: Vec<bool>,
    /// As target and source.
    edges: Vec<(u32, u32)>,
    /// The labels of the nodes from which the sequence can go on for ever.
    looping: Vec<u32>,
    lease: Lease<'a>,
}

/// For a graph given as pairs of target and source: which nodes can reach one that `exits`, and
/// which can reach a cycle.
pub fn fates(edges: &mut [(u32, u32)], mut exits: Vec<bool>) -> (Vec<bool>, Vec<bool>) {
    edges.sort_unstable();
    let sources = |node: usize| {
        let into = &edges[edges.partition_point(|edge| (edge.0 as usize) < node)..];
        into.iter().take_while(move |edge| edge.0 as usize == node).map(|edge| edge.1 as usize)
    };
    let mut waiting: Vec<usize> = (0..exits.len()).filter(|&node| exits[node]).collect();
    while let Some(node) = waiting.pop() {
        waiting.extend(sources(node).filter(|&source| !std::mem::replace(&mut exits[source], true)));
    }
    // Nodes with no edges left are peeled off until only those that lead to cycles remain.
    let mut degrees = vec![0u32; exits.len()];
    edges.iter().for_each(|edge| degrees[edge.1 as usize] += 1);
    waiting.extend((0..exits.len()).filter(|&node| degrees[node] == 0));
    while let Some(node) = waiting.pop() {
        waiting.extend(sources(node).filter(|&source| {
            degrees[source] -= 1;
            degrees[source] == 0
        }));
    }
    (exits, degrees.into_iter().map(|degree| degree > 0).collect())
}

impl<'a> Tangle<'a> {
    pub fn new(context: &'a Context) -> Self {
        Self {
            stride: context.code().state_words + 1,
            records: Vec::new(),
            numbers: HashTable::new(),
            exits: Vec::new(),
            edges: Vec::new(),
            looping: Vec::new(),
            lease: context.budget.lease(),
        }
    }

    pub fn looping(&self) -> impl Iterator<Item = u32> {
        self.looping.iter().copied()
    }

    /// Replaces the unfinished records from word `start` on by the finished ones that they lead to.
    #[cold]
    pub fn unravel(&mut self, runner: &mut Runner, records: &mut Records, start: usize) -> Result<(), Limit> {
        self.records.clear();
        self.numbers.clear();
        self.exits.clear();
        self.edges.clear();
        self.looping.clear();
        self.absorb(runner, records, start, None);
        while let Some(record) = self.records.chunks_exact(self.stride).nth(self.exits.len()) {
            let (node, start) = (self.exits.len() as u32, records.used);
            runner.resume(record, records);
            let exits = self.absorb(runner, records, start, Some(node));
            self.exits.push(exits);
            if node % 64 == 63 {
                runner.poll()?;
                self.account(records)?;
            }
        }
        // With every edge leading to a later node, there is no cycle.
        if self.edges.iter().any(|(target, source)| target <= source) {
            let (leaves, loops) = fates(&mut self.edges, self.exits.clone());
            if leaves.contains(&false) {
                runner.events.push(Event::EndlessAtomic);
            }
            let nodes = self.records.chunks_exact(self.stride).zip(loops);
            self.looping
                .extend(nodes.filter(|(_, loops)| *loops).map(|(record, _)| Header::label(record[0])));
            self.looping.sort_unstable();
            self.looping.dedup();
        }
        Ok(())
    }

    /// Allows for each buffer to double, and for the analysis at the end.
    fn account(&mut self, records: &Records) -> Result<(), Limit> {
        let nodes = self.records.len() / self.stride;
        if nodes > u32::MAX as usize / 2 {
            return Err(Limit::States);
        }
        let bytes = (self.records.len() + self.edges.len()) * 16 + records.used * 24 + nodes * 32;
        self.lease.resize(bytes.max(self.lease.bytes() as usize))
    }

    /// Moves the pending records from word `start` on into the graph. Says if there were others.
    fn absorb(
        &mut self,
        runner: &mut Runner,
        records: &mut Records,
        start: usize,
        source: Option<u32>,
    ) -> bool {
        let (stride, mut at, mut exits) = (self.stride, start, false);
        while at < records.used {
            let record = &records.words[at..at + stride];
            match Header::decode(record[0]) {
                Header::Finished(_) => {
                    (at, exits) = (at + stride, true);
                    continue;
                }
                Header::Aborted { fault, .. } => {
                    runner.note(fault);
                    exits = true;
                }
                Header::Pending { .. } => {
                    let target = self.number(record);
                    self.edges.extend(source.map(|source| (target, source)));
                }
            }
            records.swap_remove(at);
        }
        exits
    }

    fn number(&mut self, record: &[u64]) -> u32 {
        let stored = |&node: &u32| &self.records[node as usize * self.stride..][..self.stride];
        let next = self.numbers.len() as u32;
        let entry =
            self.numbers.entry(hash(record), |node| stored(node) == record, |node| hash(stored(node)));
        let node = *entry.or_insert(next).get();
        if node == next {
            self.records.extend_from_slice(record);
        }
        node
    }
}
