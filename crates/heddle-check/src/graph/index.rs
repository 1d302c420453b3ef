//! Finds the edges of a node by its id.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

use super::Stopped;
use super::memory::{prefetch, zeroed};
use super::record::{CHUNK_FULL, Chunk, GraphPart, NO_MOVER};
use super::workers::Workers;
use crate::store::Region;

/// Where a node is: from the top, 30 bits of chunk, 2 of flags, 16 of first edge and 16 of end.
/// An end of `CHUNK_FULL` stands for the end of the chunk. Zero is an id that was not recorded.
#[derive(Clone, Copy)]
pub(super) struct Place(u64);

impl Place {
    const RECORDED: u64 = 1 << 32;
    const ACCEPTING: u64 = 1 << 33;
    const CHUNK_SHIFT: u32 = 34;

    pub fn recorded(self) -> bool {
        self.0 & Self::RECORDED != 0
    }

    pub fn accepting(self) -> bool {
        self.0 & Self::ACCEPTING != 0
    }
}

#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub target: u32,
    pub mover: Option<u16>,
    pub initiates: bool,
}

pub(super) struct Graph<'a> {
    chunks: Vec<&'a Chunk>,
    places: Region<AtomicU64>,
}

impl<'a> Graph<'a> {
    pub fn new(parts: &'a [GraphPart], workers: &Workers) -> Result<Self, Stopped> {
        let chunks: Vec<&Chunk> = parts.iter().flat_map(GraphPart::chunks).collect();
        let nodes = chunks.iter().map(|chunk| chunk.records.len()).sum();
        let ids = AtomicU32::new(0);
        workers.tasks(nodes, chunks.len(), |number, ()| {
            ids.fetch_max(chunks[number].records.iter().fold(0, |ids, node| ids.max(node.id + 1)), Relaxed);
        })?;
        let places: Region<AtomicU64> = zeroed(ids.into_inner() as usize)?;
        workers.tasks(nodes, chunks.len(), |number, ()| {
            let chunk = chunks[number];
            let mut end = chunk.targets.len().min(CHUNK_FULL) as u64;
            for record in chunk.records.iter().rev() {
                let first = u64::from(record.first_edge);
                let flags = Place::RECORDED | if record.accepting { Place::ACCEPTING } else { 0 };
                let place = &places[record.id as usize];
                debug_assert_eq!(place.load(Relaxed), 0, "node {} is recorded twice", record.id);
                place.store((number as u64) << Place::CHUNK_SHIFT | flags | first << 16 | end, Relaxed);
                end = first;
            }
        })?;
        Ok(Self { chunks, places })
    }

    /// One more than the highest recorded id. Targets may be higher.
    pub fn ids(&self) -> usize {
        self.places.len()
    }

    #[inline]
    pub fn place(&self, node: u32) -> Place {
        Place(self.places[node as usize].load(Relaxed))
    }

    #[inline]
    pub fn targets(&self, node: u32) -> &'a [u32] {
        let (chunk, edges) = self.locate(node);
        &chunk.targets[edges]
    }

    #[inline]
    pub fn edges(&self, node: u32) -> impl Iterator<Item = Edge> + use<'a> {
        let (chunk, edges) = self.locate(node);
        edges.map(|edge| Edge {
            target: chunk.targets[edge],
            mover: chunk.movers.get(edge).copied().filter(|&mover| mover != NO_MOVER),
            initiates: !chunk.passive.contains(edge),
        })
    }

    /// The node's targets with all that follow them in its chunk, and how many are its own.
    #[inline]
    pub fn targets_onward(&self, node: u32) -> (&'a [u32], usize) {
        let (chunk, edges) = self.locate(node);
        (&chunk.targets[edges.start..], edges.len())
    }

    /// To be called for each node of a queue, with the rest of it. One stage runs ahead to prefetch
    /// places and a second to prefetch targets, so that the misses overlap.
    #[inline(always)]
    pub fn prefetch_ahead(&self, queue: &[u32]) {
        if let Some(&[near, .., far]) = queue.get(16..32) {
            self.prefetch_place(far);
            self.prefetch_targets(near);
        }
    }

    #[inline]
    pub fn prefetch_place(&self, node: u32) {
        prefetch(&self.places, node as usize);
    }

    #[inline]
    pub fn prefetch_targets(&self, node: u32) {
        let (chunk, edges) = self.locate(node);
        prefetch(&chunk.targets, edges.start);
    }

    #[inline]
    fn locate(&self, node: u32) -> (&'a Chunk, Range<usize>) {
        let Place(place) = self.place(node);
        let chunk = self.chunks[(place >> Place::CHUNK_SHIFT) as usize];
        let (first, end) = (usize::from((place >> 16) as u16), usize::from(place as u16));
        (chunk, first..if end == CHUNK_FULL { chunk.targets.len() } else { end })
    }
}
