//! The edges of a batch of nodes, as one list.
//!
//! A loop over each node's own edges ends at a point that the processor cannot predict, which costs
//! more than the edges do and keeps their cache misses from overlapping. A flat list has no such
//! branch, and is filled with copies of a fixed width.

use super::index::Graph;

const WIDTH: usize = 8;

#[derive(Default)]
pub(super) struct FlatEdges {
    /// Both are equally long, and valid up to `length`.
    sources: Vec<u32>,
    targets: Vec<u32>,
    length: usize,
}

impl FlatEdges {
    /// Takes the edges of `nodes`, in their order.
    pub fn gather(&mut self, graph: &Graph, nodes: &[u32]) {
        let mut length = 0;
        for (position, &node) in nodes.iter().enumerate() {
            graph.prefetch_ahead(&nodes[position..]);
            let (onward, count) = graph.targets_onward(node);
            if self.targets.len() < length + count + WIDTH {
                self.grow(length + count + WIDTH);
            }
            match onward.first_chunk::<WIDTH>() {
                Some(targets) if count <= WIDTH => {
                    self.targets[length..][..WIDTH].copy_from_slice(targets);
                    self.sources[length..][..WIDTH].copy_from_slice(&[node; WIDTH]);
                }
                _ => {
                    self.targets[length..][..count].copy_from_slice(&onward[..count]);
                    self.sources[length..][..count].fill(node);
                }
            }
            length += count;
        }
        self.length = length;
    }

    #[cold]
    fn grow(&mut self, least: usize) {
        self.sources.resize(2 * least, 0);
        self.targets.resize(2 * least, 0);
    }

    pub fn sources(&self) -> &[u32] {
        &self.sources[..self.length]
    }

    pub fn targets(&self) -> &[u32] {
        &self.targets[..self.length]
    }

    /// Keeps the edges whose source and target `keep` accepts, without a branch on its answer.
    #[inline]
    pub fn retain(&mut self, mut keep: impl FnMut(u32, u32) -> bool) {
        let (sources, targets) = (&mut self.sources[..self.length], &mut self.targets[..self.length]);
        let mut kept = 0;
        for edge in 0..targets.len() {
            let (source, target) = (sources[edge], targets[edge]);
            (sources[kept], targets[kept]) = (source, target);
            kept += usize::from(keep(source, target));
        }
        self.length = kept;
    }
}
