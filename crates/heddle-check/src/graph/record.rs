//! Records nodes and edges as one thread of a search meets them.

use std::mem;

use fixedbitset::FixedBitSet;

/// A chunk takes no further node once it has this many edges, or this many nodes. So every node
/// starts at an offset that fits 16 bits, and a node that ends beyond this one is the chunk's last.
pub(super) const CHUNK_FULL: usize = CHUNK_CAPACITY - 256;
const CHUNK_CAPACITY: usize = 1 << 16;
pub(super) const NO_MOVER: u16 = u16::MAX;

#[derive(Clone, Copy)]
pub(super) struct Record {
    pub id: u32,
    pub first_edge: u16,
    pub accepting: bool,
}

/// Some nodes with all their edges. A node's edges end where those of the next begin.
#[derive(Default)]
pub(super) struct Chunk {
    pub records: Vec<Record>,
    pub targets: Vec<u32>,
    /// One for each target, or none at all.
    pub movers: Vec<u16>,
    /// The edges whose mover does not initiate them. It ends with the last of them.
    pub passive: FixedBitSet,
}

impl Chunk {
    fn bytes(&self) -> usize {
        size_of::<Self>()
            + self.records.capacity() * size_of::<Record>()
            + self.targets.capacity() * size_of::<u32>()
            + self.movers.capacity() * size_of::<u16>()
            + self.passive.len().div_ceil(8)
    }
}

/// One thread's share of a graph: 8 bytes a node, and 4 an edge, or 6 with movers.
///
/// A node is recorded at most once among all the parts. A target need not be recorded at all.
pub struct GraphPart {
    closed: Vec<Chunk>,
    closed_bytes: usize,
    open: Chunk,
    keeps_movers: bool,
}

impl GraphPart {
    /// An empty part. Only fairness needs `keeps_movers`.
    pub fn new(keeps_movers: bool) -> Self {
        Self { closed: Vec::new(), closed_bytes: 0, open: Chunk::default(), keeps_movers }
    }

    /// Starts the node `id`, which is below `u32::MAX - 1`.
    #[inline]
    pub fn node(&mut self, id: u32, accepting: bool) {
        debug_assert!(id < u32::MAX - 1);
        if self.open.targets.len() >= CHUNK_FULL || self.open.records.len() >= CHUNK_FULL {
            self.close_chunk();
        }
        let first_edge = self.open.targets.len() as u16;
        self.open.records.push(Record { id, first_edge, accepting });
    }

    /// Adds an edge to the latest node. A step of several processes is one edge for each of them,
    /// and a mover `initiates` the step if that shows it to be enabled. Movers are below `u16::MAX`.
    #[inline]
    pub fn edge(&mut self, target: u32, mover: Option<u16>, initiates: bool) {
        debug_assert!(!self.open.records.is_empty() && mover != Some(NO_MOVER));
        if self.keeps_movers {
            if mover.is_some() && !initiates {
                self.open.passive.grow_and_insert(self.open.movers.len());
            }
            self.open.movers.push(mover.unwrap_or(NO_MOVER));
        }
        self.open.targets.push(target);
    }

    /// Adds edges to the first `count` of `targets`, in a part that keeps no movers.
    #[inline]
    pub fn plain_edges(&mut self, targets: &[u32], count: usize) {
        debug_assert!(!self.open.records.is_empty() && !self.keeps_movers);
        let length = self.open.targets.len() + count;
        // A copy of a fixed length takes no branch that depends on the count.
        match targets.first_chunk::<16>() {
            Some(chunk) if count <= chunk.len() => self.open.targets.extend_from_slice(chunk),
            _ => self.open.targets.extend_from_slice(&targets[..count]),
        }
        self.open.targets.truncate(length);
    }

    /// The memory that the part holds.
    pub fn bytes(&self) -> usize {
        self.closed_bytes + self.open.bytes()
    }

    pub(super) fn keeps_movers(&self) -> bool {
        self.keeps_movers
    }

    pub(super) fn chunks(&self) -> impl Iterator<Item = &Chunk> {
        self.closed.iter().chain([&self.open])
    }

    #[cold]
    fn close_chunk(&mut self) {
        let next = Chunk {
            records: Vec::with_capacity(self.open.records.len() + 256),
            targets: Vec::with_capacity(CHUNK_CAPACITY),
            movers: Vec::with_capacity(if self.keeps_movers { CHUNK_CAPACITY } else { 0 }),
            passive: FixedBitSet::new(),
        };
        let mut full = mem::replace(&mut self.open, next);
        full.records.shrink_to_fit();
        full.targets.shrink_to_fit();
        full.movers.shrink_to_fit();
        self.closed_bytes += full.bytes();
        self.closed.push(full);
    }
}
