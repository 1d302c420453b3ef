//! Finds a node that can reach no goal.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::Stopped;
use super::index::Graph;
use super::lowest::{label_of, lower_labels};
use super::memory::zeroed;
use super::set::NodeSet;
use super::tarjan::Tarjan;
use super::workers::Workers;
use crate::store::Region;

/// The label of a node that is known to reach a goal.
const SAFE: u32 = 0;

pub(super) fn find_trap(graph: &Graph, workers: &Workers) -> Result<Option<u32>, Stopped> {
    let ids = graph.ids();
    let labels: Region<AtomicU32> = zeroed(ids)?;
    let doubtful = NodeSet::new(ids)?;
    workers.blocks(ids, |block| {
        doubtful.fill(block, |node| {
            let place = graph.place(node);
            let doubtful = place.recorded() && !place.accepting();
            labels[node as usize].store(if doubtful { label_of(node) } else { SAFE }, Relaxed);
            doubtful
        });
    })?;
    let settled = lower_labels(graph, workers, &doubtful, &labels, SAFE, SAFE)?;
    let is_safe = |node: u32| labels.get(node as usize).is_none_or(|label| label.load(Relaxed) == SAFE);
    let mut suspects = (0..ids as u32).filter(|&node| !is_safe(node));
    if settled {
        return Ok(suspects.next());
    }

    let ranks: Region<AtomicU32> = zeroed(ids)?;
    let mut tarjan = Tarjan::new(graph, workers, &ranks);
    for suspect in suspects {
        tarjan.search(
            suspect,
            |node| !is_safe(node),
            |members| {
                if members.iter().flat_map(|&member| graph.targets(member)).any(|&target| is_safe(target)) {
                    members.iter().for_each(|&member| labels[member as usize].store(SAFE, Relaxed));
                }
            },
        )?;
        if !is_safe(suspect) {
            return Ok(Some(suspect));
        }
    }
    Ok(None)
}
