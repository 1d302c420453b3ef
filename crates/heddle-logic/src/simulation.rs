//! Reduction by direct simulation (Somenzi and Bloem, CAV 2000): states that simulate each other merge,
//! and an edge gives way to one whose target simulates its own.

use crate::TooLarge;
use crate::graph::Graph;
use crate::letters::{Alphabet, Letters};

/// Keeps a state-based graph state-based. A graph too large for the quadratic work is left as it is.
pub(crate) fn reduce(graph: &mut Graph, alphabet: &mut Alphabet) -> Result<(), TooLarge> {
    let Some(simulates) = simulation(graph, alphabet)? else { return Ok(()) };
    let first_equivalent = |state: usize| {
        (0..state).find(|&other| simulates[other][state] && simulates[state][other]).unwrap_or(state)
    };
    let stand_ins: Vec<_> = (0..graph.states.len()).map(first_equivalent).collect();
    graph.redirect(
        |state| stand_ins[state],
        |moves, alphabet| moves.prune(|&better, &worse| simulates[better][worse], alphabet),
        alphabet,
    )?;
    graph.trim(alphabet)
}

/// `[leader][follower]` is true if the leader can match whatever the follower does, for ever.
fn simulation(graph: &Graph, alphabet: &mut Alphabet) -> Result<Option<Vec<Vec<bool>>>, TooLarge> {
    let (states, edges) = graph.size();
    if !alphabet.can_spare(edges.saturating_mul(edges)) {
        return Ok(None);
    }
    let mut simulates = vec![vec![true; states]; states];
    let mut changed = true;
    while changed {
        changed = false;
        // Late states first: differences travel backwards along edges.
        for follower in (0..states).rev() {
            alphabet.spend(states)?;
            for leader in (0..states).rev() {
                if leader == follower || !simulates[leader][follower] {
                    continue;
                }
                if !alphabet.can_spare(0) {
                    return Ok(None);
                }
                if !matches_one_step(graph, leader, follower, &simulates, alphabet)? {
                    simulates[leader][follower] = false;
                    changed = true;
                }
            }
        }
    }
    Ok(Some(simulates))
}

fn matches_one_step(
    graph: &Graph,
    leader: usize,
    follower: usize,
    simulates: &[Vec<bool>],
    alphabet: &mut Alphabet,
) -> Result<bool, TooLarge> {
    let answers = &graph.states[leader].0;
    for (&target, label) in &graph.states[follower].0 {
        alphabet.spend(2 * answers.len())?;
        let mut unmatched = label.letters;
        for (&answer_target, answer) in answers {
            if unmatched != Letters::NONE && simulates[answer_target][target] {
                let matched = answer.as_good_as(label, alphabet)?;
                unmatched = alphabet.without(unmatched, matched)?;
            }
        }
        if unmatched != Letters::NONE {
            return Ok(false);
        }
    }
    Ok(true)
}
