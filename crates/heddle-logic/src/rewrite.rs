//! Formulas in negation normal form, shared and simplified as they are built.
//!
//! The rules follow Somenzi and Bloem (CAV 2000) and Etessami and Holzmann (CONCUR 2000). Each is
//! written once, for `Sense::Any`, and comments show that form; `Sense::All` gives its dual. No rule
//! brings a release into a term that had none, so co-safe formulas stay syntactically co-safe.

use rustc_hash::FxHashMap;

use crate::letters::{Alphabet, ENTRY_COST, Letters};
use crate::numbering::Numbering;
use crate::{Formula, TooLarge};

const DEEPEST_NESTING: usize = 1_000;

/// A term's parts always have lower numbers than the term.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Term(usize);

impl Term {
    pub fn number(self) -> usize {
        self.0
    }
}

const FALSE: Term = Term(0);
const TRUE: Term = Term(1);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Sense {
    /// Or, until, eventually.
    Any,
    /// And, release, always.
    All,
}

use Sense::{All, Any};

impl Sense {
    fn dual(self) -> Self {
        if self == Any { All } else { Any }
    }

    /// The constant that settles a junction. As a left operand it makes "eventually" or "always".
    fn decisive(self) -> Term {
        if self == Any { TRUE } else { FALSE }
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Shape {
    Now(Letters),
    Next(Term),
    /// Two or more parts, sorted, none a junction of the same sense.
    Junction(Sense, Vec<Term>),
    /// Until or release.
    Temporal(Sense, Term, Term),
}

pub(crate) struct Terms {
    pub alphabet: Alphabet,
    shapes: Numbering<Shape>,
    /// By term and sense: whether the term is known to equal "eventually" or "always" of itself.
    absorbs: Vec<[bool; 2]>,
    implications: FxHashMap<(Term, Term), bool>,
}

impl Terms {
    pub fn new() -> Self {
        Self {
            alphabet: Alphabet::new(),
            shapes: Numbering::starting_with([Shape::Now(Letters::NONE), Shape::Now(Letters::ALL)]),
            absorbs: vec![[true; 2]; 2],
            implications: FxHashMap::default(),
        }
    }

    pub fn add(&mut self, formula: &Formula) -> Result<Term, TooLarge> {
        self.convert(formula, true, 0, &mut FxHashMap::default())
    }

    pub fn shape(&self, term: Term) -> &Shape {
        &self.shapes.values()[term.0]
    }

    /// The operands of `term`, seen as a junction of this sense.
    pub fn parts(&self, sense: Sense, term: Term) -> Vec<Term> {
        match self.shape(term) {
            Shape::Junction(own, parts) if *own == sense => parts.clone(),
            _ if term == sense.dual().decisive() => Vec::new(),
            _ => vec![term],
        }
    }

    /// `done` is keyed by address: an equivalence needs its operands in both polarities, and nested
    /// ones would otherwise take exponential time.
    fn convert(
        &mut self,
        formula: &Formula,
        positive: bool,
        depth: usize,
        done: &mut FxHashMap<(*const Formula, bool), Term>,
    ) -> Result<Term, TooLarge> {
        if depth > DEEPEST_NESTING {
            return Err(TooLarge);
        }
        if let Some(&term) = done.get(&(formula as _, positive)) {
            return Ok(term);
        }
        let operands: &[(&Formula, bool)] = match formula {
            Formula::True | Formula::False | Formula::Atom(_) => &[],
            Formula::Not(inner) => &[(inner, false)],
            Formula::Next(inner) | Formula::Always(inner) | Formula::Eventually(inner) => &[(inner, true)],
            Formula::Implies(left, right) => &[(left, false), (right, true)],
            Formula::Equivalent(left, right) => &[(left, true), (right, true), (left, false), (right, false)],
            Formula::And(left, right)
            | Formula::Or(left, right)
            | Formula::Until(left, right)
            | Formula::WeakUntil(left, right)
            | Formula::Release(left, right) => &[(left, true), (right, true)],
        };
        let mut converted = [FALSE; 4];
        for (slot, &(operand, same_polarity)) in converted.iter_mut().zip(operands) {
            *slot = self.convert(operand, positive == same_polarity, depth + 1, done)?;
        }
        let term = self.apply(formula, positive, converted)?;
        done.insert((formula, positive), term);
        Ok(term)
    }

    /// The top operator of `formula`, or its dual, on operands that are converted already.
    fn apply(&mut self, formula: &Formula, positive: bool, operands: [Term; 4]) -> Result<Term, TooLarge> {
        let [first, second, first_negated, second_negated] = operands;
        let (any, all) = if positive { (Any, All) } else { (All, Any) };
        match formula {
            Formula::True => Ok(any.decisive()),
            Formula::False => Ok(all.decisive()),
            Formula::Atom(atom) => {
                let letters = self.alphabet.atom(*atom)?;
                let letters =
                    if positive { letters } else { self.alphabet.without(Letters::ALL, letters)? };
                self.intern(Shape::Now(letters))
            }
            Formula::Not(_) => Ok(first),
            Formula::And(..) => self.join(all, &[first, second]),
            Formula::Or(..) | Formula::Implies(..) => self.join(any, &[first, second]),
            Formula::Equivalent(..) => {
                // Disjoint cases in either polarity, which gives a more deterministic automaton.
                let (same, other) =
                    if positive { (second, second_negated) } else { (second_negated, second) };
                let cases = [self.join(All, &[first, same])?, self.join(All, &[first_negated, other])?];
                self.join(Any, &cases)
            }
            Formula::Next(_) => self.next(first),
            Formula::Always(_) => self.unbounded(all, first),
            Formula::Eventually(_) => self.unbounded(any, first),
            Formula::Until(..) => self.temporal(any, first, second),
            Formula::Release(..) => self.temporal(all, first, second),
            Formula::WeakUntil(..) => {
                let either = self.join(any, &[first, second])?;
                self.temporal(all, second, either)
            }
        }
    }

    fn next(&mut self, term: Term) -> Result<Term, TooLarge> {
        if self.ignores_prefixes(term) { Ok(term) } else { self.intern(Shape::Next(term)) }
    }

    /// Eventually or always.
    fn unbounded(&mut self, sense: Sense, term: Term) -> Result<Term, TooLarge> {
        self.temporal(sense, sense.decisive(), term)
    }

    fn temporal(&mut self, sense: Sense, left: Term, right: Term) -> Result<Term, TooLarge> {
        if self.absorbs(sense, right) || self.is_covered(sense, left, right)? {
            return Ok(right);
        }
        let is_unbounded = left == sense.decisive();
        match (self.shape(left).clone(), self.shape(right).clone()) {
            // X a U X b = X (a U b), and F X b = X F b.
            (Shape::Next(left), Shape::Next(right)) => {
                let inner = self.temporal(sense, left, right)?;
                return self.next(inner);
            }
            (_, Shape::Next(right)) if is_unbounded => {
                let inner = self.unbounded(sense, right)?;
                return self.next(inner);
            }
            // a U (b U c) is b U c if a implies b, and a U c if b implies a.
            (_, Shape::Temporal(inner, middle, last)) if inner == sense => {
                if self.is_covered(sense, left, middle)? {
                    return Ok(right);
                }
                if self.is_covered(sense, middle, left)? {
                    return self.temporal(sense, left, last);
                }
            }
            // F (a && GF b) = F a && GF b.
            (_, Shape::Junction(inner, parts)) if is_unbounded && inner != sense => {
                let (mut outside, inside): (Vec<_>, Vec<_>) =
                    parts.iter().partition(|&&part| self.ignores_prefixes(part));
                if !outside.is_empty() {
                    let inside = self.join(inner, &inside)?;
                    outside.push(self.unbounded(sense, inside)?);
                    return self.join(inner, &outside);
                }
            }
            // !b U b = F b.
            (Shape::Now(_), Shape::Now(_))
                if !is_unbounded && self.join(sense, &[left, right])? == sense.decisive() =>
            {
                return self.unbounded(sense, right);
            }
            // (a U b) U b = a U b.
            (Shape::Temporal(inner, _, last), _) if inner == sense && last == right => return Ok(left),
            _ => {}
        }
        self.intern(Shape::Temporal(sense, left, right))
    }

    fn join(&mut self, sense: Sense, operands: &[Term]) -> Result<Term, TooLarge> {
        let Some((&first, others)) = operands.split_first() else { return Ok(sense.dual().decisive()) };
        let mut kept = self.parts(sense, first);
        let mut waiting: Vec<Term> = others.iter().flat_map(|&other| self.parts(sense, other)).collect();
        'waiting: while let Some(term) = waiting.pop() {
            for index in 0..kept.len() {
                if let Some(fused) = self.fuse(sense, kept[index], term)? {
                    kept.swap_remove(index);
                    waiting.extend(self.parts(sense, fused));
                    continue 'waiting;
                }
            }
            kept.push(term);
        }
        kept.sort_unstable();
        match kept[..] {
            [] => Ok(sense.dual().decisive()),
            [only] => Ok(only),
            _ => self.intern(Shape::Junction(sense, kept)),
        }
    }

    /// One term for the junction of two, if a rule gives it.
    fn fuse(&mut self, sense: Sense, one: Term, other: Term) -> Result<Option<Term>, TooLarge> {
        if self.is_covered(sense, one, other)? {
            return Ok(Some(other));
        }
        if self.is_covered(sense, other, one)? {
            return Ok(Some(one));
        }
        let fused = match (self.shape(one), self.shape(other)) {
            (&Shape::Now(one), &Shape::Now(other)) => {
                let combine = if sense == Any { Alphabet::or } else { Alphabet::and };
                let letters = combine(&mut self.alphabet, one, other)?;
                self.intern(Shape::Now(letters))?
            }
            (&Shape::Next(one), &Shape::Next(other)) => {
                let inner = self.join(sense, &[one, other])?;
                self.next(inner)?
            }
            (&Shape::Temporal(kind, left, right), &Shape::Temporal(other_kind, other_left, other_right))
                if kind == other_kind =>
            {
                let both_recur =
                    left == kind.decisive() && self.absorbs(sense, right) && self.absorbs(sense, other_right);
                if left == other_left && (kind == sense || both_recur) {
                    // (a U b) || (a U c) = a U (b || c), and GF b || GF c = G (F b || F c).
                    let right = self.join(sense, &[right, other_right])?;
                    self.temporal(kind, left, right)?
                } else if kind != sense && right == other_right {
                    // (a R c) || (b R c) = (a || b) R c.
                    let left = self.join(sense, &[left, other_left])?;
                    self.temporal(kind, left, right)?
                } else {
                    return Ok(None);
                }
            }
            _ => return Ok(None),
        };
        Ok(Some(fused))
    }

    /// Whether `term` adds nothing to a junction that has `other`.
    fn is_covered(&mut self, sense: Sense, term: Term, other: Term) -> Result<bool, TooLarge> {
        if sense == Any { self.implies(term, other) } else { self.implies(other, term) }
    }

    /// Implication as far as the syntax shows it: `false` means "not known".
    fn implies(&mut self, premise: Term, conclusion: Term) -> Result<bool, TooLarge> {
        if premise == conclusion || premise == FALSE || conclusion == TRUE {
            return Ok(true);
        }
        self.alphabet.spend(ENTRY_COST)?;
        if let Some(&known) = self.implications.get(&(premise, conclusion)) {
            return Ok(known);
        }
        let answer = match (self.shape(premise), self.shape(conclusion)) {
            (&Shape::Now(part), &Shape::Now(whole)) => self.alphabet.is_subset(part, whole)?,
            (&Shape::Next(one), &Shape::Next(other)) => self.implies(one, other)?,
            (&Shape::Temporal(kind, left, right), &Shape::Temporal(other_kind, other_left, other_right)) => {
                kind == other_kind && self.implies(left, other_left)? && self.implies(right, other_right)?
            }
            _ => false,
        };
        let answer = answer
            || self.parts_are_covered(Any, premise, conclusion)?
            || self.parts_are_covered(All, conclusion, premise)?;
        self.implications.insert((premise, conclusion), answer);
        Ok(answer)
    }

    /// Shows `is_covered` by taking `term` apart.
    fn parts_are_covered(&mut self, sense: Sense, term: Term, other: Term) -> Result<bool, TooLarge> {
        let (parts, needs_all) = match *self.shape(term) {
            Shape::Now(_) => return Ok(false),
            Shape::Next(_) if !self.absorbs(sense, other) => return Ok(false),
            Shape::Next(inner) => (vec![inner], true),
            Shape::Junction(kind, ref parts) => (parts.clone(), kind == sense),
            Shape::Temporal(kind, left, right) if kind == sense && !self.absorbs(sense, other) => {
                (vec![left, right], true)
            }
            Shape::Temporal(_, _, right) => (vec![right], true),
        };
        for part in parts {
            if self.is_covered(sense, part, other)? != needs_all {
                return Ok(!needs_all);
            }
        }
        Ok(needs_all)
    }

    fn absorbs(&self, sense: Sense, term: Term) -> bool {
        self.absorbs[term.0][sense as usize]
    }

    fn ignores_prefixes(&self, term: Term) -> bool {
        self.absorbs(Any, term) && self.absorbs(All, term)
    }

    fn intern(&mut self, shape: Shape) -> Result<Term, TooLarge> {
        self.alphabet.spend(ENTRY_COST)?;
        let absorbs = [Any, All].map(|sense| match shape {
            Shape::Now(_) => false,
            Shape::Next(inner) => self.absorbs(sense, inner),
            Shape::Junction(_, ref parts) => parts.iter().all(|&part| self.absorbs(sense, part)),
            Shape::Temporal(kind, left, _) if kind == sense => left == sense.decisive(),
            Shape::Temporal(kind, left, right) => left == kind.decisive() && self.absorbs(sense, right),
        });
        let number = self.shapes.number(shape);
        if number == self.absorbs.len() {
            self.absorbs.push(absorbs);
        }
        Ok(Term(number))
    }
}
