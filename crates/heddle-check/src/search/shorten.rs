//! Shortens the rambling paths that dives find.

use heddle_model::machine::Records;
use rustc_hash::{FxHashMap, FxHashSet};

use super::context::Context;
use super::expander::Expander;
use crate::Limit;

/// About how many words' worth of states one pass may expand.
const PASS_WORDS: usize = 1 << 18;
const MOST_PASSES: usize = 4;

/// Keeps the first and last states, and at least one hop if there is one. New states are `allowed`.
pub fn shorten(
    context: &Context,
    mut path: Vec<Vec<u64>>,
    allowed: impl Fn(&[u64]) -> bool,
) -> Result<Vec<Vec<u64>>, Limit> {
    let (mut expander, mut successors) = (Expander::new(context), Records::new(context.code()));
    for _ in 0..MOST_PASSES {
        if expander.runner.poll().is_err() {
            break;
        }
        let reach = (PASS_WORDS / (path[0].len() + 4) / path.len()).clamp(1, 4096);
        let places: FxHashMap<&[u64], usize> = path.iter().map(Vec::as_slice).zip(0..).collect();
        let (mut shorter, mut at) = (vec![path[0].clone()], 0);
        while at + 1 < path.len() {
            // Breadth first from here: each state with its parent and distance.
            let (mut nodes, mut seen) = (vec![(path[at].clone(), 0, 0)], FxHashSet::default());
            // The steps saved, the place reached, and the node from which.
            let mut best = (0, at + 1, 0);
            for node in 0..reach {
                let Some((state, _, distance)) = nodes.get(node) else { break };
                let distance = distance + 1;
                expander.expand_again(state, &mut successors)?;
                for (_, next) in successors.iter().filter(|(_, next)| allowed(next)) {
                    if let Some(&place) = places.get(next).filter(|&&place| place > at + distance + best.0) {
                        best = (place - at - distance, place, node);
                    }
                    if nodes.len() < reach && seen.insert(next.to_vec()) {
                        nodes.push((next.to_vec(), node, distance));
                    }
                }
            }
            let (start, (_, place, mut node)) = (shorter.len(), best);
            shorter.push(path[place].clone());
            while node != 0 {
                shorter.push(std::mem::take(&mut nodes[node].0));
                node = nodes[node].1;
            }
            shorter[start..].reverse();
            at = place;
        }
        if std::mem::replace(&mut path, shorter).len() == path.len() {
            break;
        }
    }
    Ok(path)
}
