//! Which values a process may still read.

use fixedbitset::FixedBitSet;

use super::Cells;
use crate::{LocationId, Process};

/// For each location, the cells of `wanted` (a sorted list) that the process may read before it
/// overwrites them, as positions in `wanted`. An absent process counts as about to start.
pub fn live_cells(cells: &Cells, process: &Process, wanted: &[usize]) -> Vec<FixedBitSet> {
    let positions = |list: Vec<usize>| -> Vec<usize> {
        list.iter().filter_map(|cell| wanted.binary_search(cell).ok()).collect()
    };
    let mut gate = FixedBitSet::with_capacity(wanted.len());
    for condition in [&process.provided, &process.preempted] {
        gate.extend(positions(cells.footprint(condition, &[]).reads));
    }
    let mut live = vec![gate; process.locations.len()];
    let mut incoming = vec![Vec::new(); process.locations.len()];
    if let Some(start) = incoming.get_mut(Process::START.index()) {
        start.push((LocationId::ABSENT.index(), Vec::new()));
    }
    for (id, location) in LocationId::each(&process.locations) {
        for transition in &location.transitions {
            let footprint = cells.transition(transition);
            live[id.index()].extend(positions(footprint.reads));
            if transition.target != LocationId::ABSENT {
                incoming[transition.target.index()].push((id.index(), positions(footprint.kills)));
            }
        }
    }
    let mut changed: Vec<usize> = (0..live.len()).collect();
    while let Some(target) = changed.pop() {
        for (source, kills) in &incoming[target] {
            let mut through = live[target].clone();
            kills.iter().for_each(|&cell| through.remove(cell));
            if !through.is_subset(&live[*source]) {
                live[*source].union_with(&through);
                changed.push(*source);
            }
        }
    }
    live
}
