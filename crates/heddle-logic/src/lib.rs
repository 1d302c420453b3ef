//! The [condition language](condition), and linear temporal logic with its translation to automata, for
//! infinite and for finite words. What a name or an atom stands for is the caller's business.

mod automaton;
pub mod condition;
mod degeneralize;
mod finite;
mod formula;
mod graph;
mod letters;
mod numbering;
mod rewrite;
mod simulation;
mod tableau;

pub use automaton::{Automaton, Edge, Literal, State};
pub use finite::{FiniteAutomaton, Progress, Reader};
pub use formula::Formula;

/// The formula nests more than 1,000 deep, has more than 2,000 atoms, or needs more work than a
/// translation is allowed. Work is counted, not timed, so the answer is the same on every machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the formula is too large to translate into an automaton")]
pub struct TooLarge;

/// A small automaton that accepts exactly the words on which `formula` holds.
///
/// Every state is reachable and can reach an accepting cycle, except that an unsatisfiable formula
/// gives one state with no edges. If the formula is syntactically co-safe (with negations pushed
/// inward, it has no `Always`, `WeakUntil` or `Release`), at most one state is accepting, and
/// [`Automaton::accepts_everything_from`] holds there.
pub fn translate(formula: &Formula) -> Result<Automaton, TooLarge> {
    let mut terms = rewrite::Terms::new();
    let root = terms.add(formula)?;
    let mut graph = tableau::build(&mut terms, root)?;
    let alphabet = &mut terms.alphabet;

    graph.trim(alphabet)?;
    simulation::reduce(&mut graph, alphabet)?;
    let mut graph = degeneralize::degeneralize(&graph, alphabet)?;

    // Acceptance is a free choice in some states, and each choice lets other states merge.
    loop {
        let before = graph.size();
        for choose_acceptance in [graph::Graph::accept_generously, graph::Graph::accept_sparingly] {
            graph.merge_transient_twins(alphabet)?;
            choose_acceptance(&mut graph);
            simulation::reduce(&mut graph, alphabet)?;
        }
        if graph.size() >= before {
            break;
        }
    }
    graph.accept_sparingly();
    Automaton::from_graph(&graph, alphabet)
}
