//! Formulas over finite words, by the reduction of De Giacomo and Vardi (IJCAI 2013): one more atom
//! is true while the word lasts, and the usual translation does the rest.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::numbering::Numbering;
use crate::{Automaton, Formula, TooLarge, translate};

const ALIVE: u32 = u32::MAX;
/// The most steps that a question about all letters may take.
const EXPLORATION_BUDGET: usize = 200_000;

/// Accepts the finite words on which a formula holds. `Next` needs a next letter. On the empty
/// word no atom holds, `Always` does and `Eventually` does not.
#[derive(Clone, Debug)]
pub struct FiniteAutomaton {
    automaton: Automaton,
    may_end: Vec<bool>,
}

impl FiniteAutomaton {
    pub fn new(formula: &Formula) -> Result<Self, TooLarge> {
        let ends = Formula::Until(alive(), Box::new(Formula::Always(dead())));
        let automaton = translate(&Formula::And(while_alive(formula), Box::new(ends)))?;
        let may_end = may_end(&automaton);
        Ok(Self { automaton, may_end })
    }

    pub fn accepts_some_letters(&self) -> bool {
        let cubes = self.automaton.states[0].edges.iter().flat_map(|edge| &edge.condition);
        cubes.into_iter().any(|cube| cube.iter().all(|literal| literal.atom != ALIVE || literal.positive))
    }

    pub fn reader(&self) -> Reader<'_> {
        let start = if self.automaton.states[0].edges.is_empty() { Vec::new() } else { vec![0] };
        let mut subsets = Numbering::starting_with([Vec::new()]);
        let start = Progress(subsets.number(start) as u32);
        Reader { automaton: self, subsets, start, steps: FxHashMap::default() }
    }
}

/// What a formula still asks for, after some letters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Progress(u32);

impl Progress {
    /// No further letters can make the formula hold.
    pub const HOPELESS: Self = Self(0);
}

/// The deterministic form of an automaton, built as far as it is used. In a letter, bit `n` is
/// the atom `n`, so atoms must be below 64.
pub struct Reader<'a> {
    automaton: &'a FiniteAutomaton,
    subsets: Numbering<Vec<u32>>,
    start: Progress,
    steps: FxHashMap<(Progress, u64), Progress>,
}

impl Reader<'_> {
    pub fn start(&self) -> Progress {
        self.start
    }

    pub fn step(&mut self, from: Progress, letter: u64) -> Progress {
        *self.steps.entry((from, letter)).or_insert_with(|| {
            let states = self.subsets.values()[from.0 as usize].iter();
            let edges = states.flat_map(|&state| &self.automaton.automaton.states[state as usize].edges);
            let open = edges.filter(|edge| edge.is_enabled(|atom| atom == ALIVE || letter >> atom & 1 == 1));
            let mut targets: Vec<u32> = open.map(|edge| edge.target).collect();
            targets.sort_unstable();
            targets.dedup();
            Progress(self.subsets.number(targets) as u32)
        })
    }

    /// Whether the formula holds if the word ends here.
    pub fn may_end(&self, progress: Progress) -> bool {
        let states = &self.subsets.values()[progress.0 as usize];
        states.iter().any(|&state| self.automaton.may_end[state as usize])
    }

    /// Whether idle letters never matter, among words over `atoms` atoms. An idle letter keeps the
    /// `lasting` atoms of the letter before it, or else of `initial`, and has no others. `false`
    /// also where finding out takes too long.
    pub fn ignores_idle_letters(&mut self, atoms: usize, lasting: u64, initial: u64) -> bool {
        if atoms >= EXPLORATION_BUDGET.ilog2() as usize {
            return false;
        }
        // Pairs of states that must agree on every word. A state that is paired with itself was reached.
        let mut waiting = vec![(self.start, self.start), (self.start, self.step(self.start, initial))];
        let mut seen: FxHashSet<_> = waiting.iter().copied().collect();
        while let Some((one, other)) = waiting.pop() {
            if self.may_end(one) != self.may_end(other) || seen.len() << atoms > EXPLORATION_BUDGET {
                return false;
            }
            for letter in 0..1 << atoms {
                let next = self.step(one, letter);
                let pairs = [(next, self.step(other, letter)), (next, self.step(next, letter & lasting))];
                waiting.extend(pairs.into_iter().filter(|pair| seen.insert(*pair)));
            }
        }
        true
    }
}

fn alive() -> Box<Formula> {
    Box::new(Formula::Atom(ALIVE))
}

fn dead() -> Box<Formula> {
    Box::new(Formula::Not(alive()))
}

fn while_alive(formula: &Formula) -> Box<Formula> {
    let strong = |inner: &Formula| Box::new(Formula::And(alive(), while_alive(inner)));
    let weak = |inner: &Formula| Box::new(Formula::Or(dead(), while_alive(inner)));
    Box::new(match formula {
        Formula::True | Formula::False => formula.clone(),
        Formula::Atom(_) => Formula::And(alive(), Box::new(formula.clone())),
        Formula::Not(inner) => Formula::Not(while_alive(inner)),
        Formula::And(left, right) => Formula::And(while_alive(left), while_alive(right)),
        Formula::Or(left, right) => Formula::Or(while_alive(left), while_alive(right)),
        Formula::Implies(left, right) => Formula::Implies(while_alive(left), while_alive(right)),
        Formula::Equivalent(left, right) => Formula::Equivalent(while_alive(left), while_alive(right)),
        Formula::Next(inner) => Formula::Next(strong(inner)),
        Formula::Always(inner) => Formula::Always(weak(inner)),
        Formula::Eventually(inner) => Formula::Eventually(strong(inner)),
        Formula::Until(left, right) => Formula::Until(while_alive(left), strong(right)),
        Formula::WeakUntil(left, right) => Formula::WeakUntil(weak(left), strong(right)),
        Formula::Release(left, right) => Formula::Release(while_alive(left), weak(right)),
    })
}

/// Every state can reach an accepting cycle, and every accepted word stays dead once it is dead. So a
/// state accepts the dead letters for ever just when it can read one.
fn may_end(automaton: &Automaton) -> Vec<bool> {
    automaton.states.iter().map(|state| state.edges.iter().any(|edge| edge.is_enabled(|_| false))).collect()
}
