//! The finished automaton.

use crate::TooLarge;
use crate::graph::Graph;
use crate::letters::Alphabet;

/// A Büchi automaton: it accepts a word if some run from state 0 is in accepting states infinitely often.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Automaton {
    pub states: Vec<State>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct State {
    /// Only a state on a cycle is accepting.
    pub accepting: bool,
    /// One for each target, in order of target.
    pub edges: Vec<Edge>,
}

/// Reads the current letter: a run's first edge reads the word's first letter.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    /// A disjunction of conjunctions, never false. True is one empty conjunction.
    pub condition: Vec<Vec<Literal>>,
    pub target: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Literal {
    pub atom: u32,
    pub positive: bool,
}

impl Automaton {
    /// Whether `state` is accepting and has a `true` self-loop, so that reaching it settles the matter.
    pub fn accepts_everything_from(&self, state: u32) -> bool {
        let State { accepting, edges } = &self.states[state as usize];
        *accepting
            && edges.iter().any(|edge| edge.target == state && edge.condition.iter().any(Vec::is_empty))
    }

    pub(crate) fn from_graph(graph: &Graph, alphabet: &mut Alphabet) -> Result<Self, TooLarge> {
        let mut states = Vec::new();
        for (state, moves) in graph.states.iter().enumerate() {
            let mut edges = Vec::new();
            for (&target, label) in &moves.0 {
                edges.push(Edge { condition: alphabet.cubes(label.letters)?, target: target as u32 });
            }
            states.push(State { accepting: graph.is_accepting(state), edges });
        }
        Ok(Self { states })
    }
}

impl Edge {
    /// Whether the edge can read the letter in which `atom` gives each atom's value.
    pub fn is_enabled(&self, atom: impl Fn(u32) -> bool) -> bool {
        self.condition.iter().any(|cube| cube.iter().all(|literal| atom(literal.atom) == literal.positive))
    }
}
