//! From promises on transitions to accepting states, one component at a time (Babiak and others,
//! SPIN 2013).
//!
//! A state is paired with a level: how many of its component's promises have been kept, in order. The
//! top level is accepting. Components that accept nothing have a single level.

use crate::TooLarge;
use crate::graph::{Graph, Label, Moves};
use crate::letters::{Alphabet, Letters};

pub(crate) fn degeneralize(graph: &Graph, alphabet: &mut Alphabet) -> Result<Graph, TooLarge> {
    let components = graph.components();
    let promises = graph.promises_to_keep(&components, alphabet)?;
    let promises_at = |state: usize| promises[components.of_state[state]].as_deref();
    let entry = |state: usize| (state, promises_at(state).map_or(0, <[_]>::len));

    Graph::explore(entry(0), |&(state, level)| {
        let accepting = promises_at(state).is_some_and(|promises| level == promises.len());
        let promises = promises_at(state).unwrap_or_default();
        let mut moves = Moves::none();
        for (&target, label) in &graph.states[state].0 {
            if components.of_state[target] != components.of_state[state] {
                moves.add(entry(target), Label::leaving(accepting, label.letters), alphabet)?;
                continue;
            }
            // Each letter climbs as far as it can, so that levels add no nondeterminism.
            let mut level = if accepting { 0 } else { level };
            let mut climbing = label.letters;
            while climbing != Letters::NONE {
                let barrier = promises.get(level).map_or(Letters::ALL, |&promise| label.postpones(promise));
                let stopped = alphabet.and(climbing, barrier)?;
                moves.add((target, level), Label::leaving(accepting, stopped), alphabet)?;
                climbing = alphabet.without(climbing, barrier)?;
                level += 1;
            }
        }
        Ok(moves)
    })
}
