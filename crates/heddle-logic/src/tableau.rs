//! From a term to a generalized automaton, after Couvreur (FM 1999), with the pruning of Gastin and
//! Oddoux (CAV 2001). A state is a set of terms that must hold; each until that is put off is a promise.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::TooLarge;
use crate::graph::{Graph, Label, Moves};
use crate::letters::Letters;
use crate::rewrite::{Sense, Shape, Term, Terms};

/// Sorted, free of conjunctions, and closed: with a release it has the release's right side. So
/// `GF a` is the same state whether or not `F a` was just put off.
type Obligations = Vec<Term>;

pub(crate) fn build(terms: &mut Terms, root: Term) -> Result<Graph, TooLarge> {
    let mut tableau = Tableau { terms, expansions: FxHashMap::default() };
    Graph::explore(tableau.obligations(root), |state| tableau.meet(free_move(Vec::new()), state))
}

struct Tableau<'a> {
    terms: &'a mut Terms,
    expansions: FxHashMap<Term, Rc<Moves<Obligations>>>,
}

impl Tableau<'_> {
    fn obligations(&self, term: Term) -> Obligations {
        let mut found = std::collections::BTreeSet::new();
        let mut waiting = self.terms.parts(Sense::All, term);
        while let Some(term) = waiting.pop() {
            if found.insert(term)
                && let Shape::Temporal(Sense::All, _, right) = *self.terms.shape(term)
            {
                waiting.extend(self.terms.parts(Sense::All, right));
            }
        }
        found.into_iter().collect()
    }

    /// The ways to make one of `moves` and also meet all of `obligations`.
    fn meet(
        &mut self,
        mut moves: Moves<Obligations>,
        obligations: &[Term],
    ) -> Result<Moves<Obligations>, TooLarge> {
        // A release comes before its right side in this order, and its expansion includes that side's.
        let mut met = Vec::new();
        for &term in obligations.iter().rev() {
            if met.binary_search(&term).is_err() {
                let expansion = self.expand(term)?;
                moves = self.product(&moves, &expansion)?;
                met = union(&met, &self.obligations(term));
                self.terms.alphabet.spend(met.len())?;
            }
        }
        Ok(moves)
    }

    /// The ways to satisfy `term`: what the letter must be, and what must hold afterwards.
    fn expand(&mut self, term: Term) -> Result<Rc<Moves<Obligations>>, TooLarge> {
        if let Some(known) = self.expansions.get(&term) {
            return Ok(known.clone());
        }
        let moves = Rc::new(match *self.terms.shape(term) {
            Shape::Now(letters) => Moves::only(Vec::new(), Label::new(letters, None)),
            Shape::Next(inner) => free_move(self.obligations(inner)),
            Shape::Junction(Sense::All, _) => self.meet(free_move(Vec::new()), &self.obligations(term))?,
            Shape::Junction(Sense::Any, _) => self.or_any(Moves::none(), term)?,
            Shape::Temporal(Sense::Any, left, right) => {
                let put_off = Moves::only(vec![term], Label::new(Letters::ALL, Some(term.number())));
                let wait = self.meet(put_off, &self.obligations(left))?;
                self.or_any(wait, right)?
            }
            // Starting from the release itself lets moves merge at once; its right side alone may have
            // exponentially many.
            Shape::Temporal(Sense::All, left, right) => {
                let go_on_or_end = self.or_any(free_move(self.obligations(term)), left)?;
                self.meet(go_on_or_end, &self.obligations(right))?
            }
        });
        self.expansions.insert(term, moves.clone());
        Ok(moves)
    }

    /// Adds to `moves` the ways to satisfy `term`.
    fn or_any(&mut self, mut moves: Moves<Obligations>, term: Term) -> Result<Moves<Obligations>, TooLarge> {
        for part in self.terms.parts(Sense::Any, term) {
            for (target, label) in &self.expand(part)?.0 {
                moves.add(target.clone(), label.clone(), &mut self.terms.alphabet)?;
            }
        }
        self.pruned(moves)
    }

    fn product(
        &mut self,
        left: &Moves<Obligations>,
        right: &Moves<Obligations>,
    ) -> Result<Moves<Obligations>, TooLarge> {
        let alphabet = &mut self.terms.alphabet;
        let mut moves = Moves::none();
        for (left_target, left_label) in &left.0 {
            for (right_target, right_label) in &right.0 {
                alphabet.spend(1 + left_target.len() + right_target.len())?;
                if let Some(label) = left_label.both(right_label, alphabet)? {
                    moves.add(union(left_target, right_target), label, alphabet)?;
                }
            }
        }
        self.pruned(moves)
    }

    fn pruned(&mut self, mut moves: Moves<Obligations>) -> Result<Moves<Obligations>, TooLarge> {
        let alphabet = &mut self.terms.alphabet;
        alphabet.spend(moves.0.len() * moves.0.keys().map(Vec::len).sum::<usize>() / 8)?;
        let asks_less = |fewer: &Obligations, more: &Obligations| {
            fewer.len() < more.len() && fewer.iter().all(|term| more.binary_search(term).is_ok())
        };
        moves.prune(asks_less, alphabet)?;
        Ok(moves)
    }
}

fn free_move(target: Obligations) -> Moves<Obligations> {
    Moves::only(target, Label::new(Letters::ALL, None))
}

fn union(left: &[Term], right: &[Term]) -> Obligations {
    let mut all = [left, right].concat();
    all.sort();
    all.dedup();
    all
}
