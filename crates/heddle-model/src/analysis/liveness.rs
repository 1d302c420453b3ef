//! Which values a process may still read.

use fixedbitset::FixedBitSet;

use super::{Footprint, spread};
use crate::{LocationId, Process};

pub struct Liveness {
    /// The cells that the process reads and that are of interest, sorted.
    pub cells: Vec<usize>,
    /// For each location, the positions of those that it may read before it overwrites them.
    pub live: Vec<FixedBitSet>,
}

impl Liveness {
    /// What is live at the start and outlasts the process is live while it is absent too, if
    /// `awaits_start` says so of the cell.
    pub fn new(
        process: &Process,
        footprints: &[Vec<Footprint>],
        wanted: impl Fn(usize) -> bool,
        awaits_start: impl Fn(usize) -> bool,
    ) -> Self {
        let reads = footprints.iter().flatten().flat_map(|footprint| &footprint.reads);
        let mut cells: Vec<usize> = reads.copied().filter(|&cell| wanted(cell)).collect();
        cells.sort_unstable();
        cells.dedup();
        let mut this = Self { live: Vec::new(), cells };
        let mut live = vec![FixedBitSet::with_capacity(this.cells.len()); process.locations.len()];
        if this.cells.is_empty() {
            return Self { live, ..this };
        }
        let forgotten = (0..this.cells.len()).filter(|&position| !awaits_start(this.cells[position]));
        let mut edges = vec![(Process::START.index(), LocationId::ABSENT.index(), forgotten.collect())];
        for (source, (location, footprints)) in process.locations.iter().zip(footprints).enumerate() {
            for (transition, footprint) in location.transitions.iter().zip(footprints) {
                live[source].extend(this.positions(&footprint.reads));
                edges.push((
                    transition.target.index(),
                    source,
                    Vec::from_iter(this.positions(&footprint.kills)),
                ));
            }
        }
        spread(&mut live, edges, |after, before, kills| {
            let mut through = after.clone();
            kills.iter().for_each(|&position| through.remove(position));
            let grows = !through.is_subset(before);
            before.union_with(&through);
            grows
        });
        this.live = live;
        this
    }

    pub fn positions(&self, cells: &[usize]) -> impl Iterator<Item = usize> {
        cells.iter().filter_map(|cell| self.cells.binary_search(cell).ok())
    }

    pub fn is_live(&self, cell: usize, location: LocationId) -> bool {
        self.positions(&[cell]).any(|position| self.live[location.index()].contains(position))
    }

    pub fn at(&self, location: LocationId) -> impl Iterator<Item = usize> {
        self.live[location.index()].ones().map(|position| self.cells[position])
    }
}
