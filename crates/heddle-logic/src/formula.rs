//! Formulas and their direct semantics.

/// A formula of linear temporal logic, read over infinite words.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Formula {
    True,
    False,
    Atom(u32),
    Not(Box<Formula>),
    And(Box<Formula>, Box<Formula>),
    Or(Box<Formula>, Box<Formula>),
    Implies(Box<Formula>, Box<Formula>),
    Equivalent(Box<Formula>, Box<Formula>),
    Next(Box<Formula>),
    Always(Box<Formula>),
    Eventually(Box<Formula>),
    /// The right side holds some time, and the left side at all times before.
    Until(Box<Formula>, Box<Formula>),
    /// As `Until`, or the left side holds for ever.
    WeakUntil(Box<Formula>, Box<Formula>),
    /// The right side holds up to and including the first time that the left side does, if ever.
    Release(Box<Formula>, Box<Formula>),
}

impl Formula {
    /// Takes the operands out, and joins them in a balanced tree. None give `True`.
    pub fn joined(operands: &mut [Self], join: fn(Box<Self>, Box<Self>) -> Self) -> Self {
        match operands {
            [] => Self::True,
            [only] => std::mem::replace(only, Self::True),
            _ => {
                let (left, right) = operands.split_at_mut(operands.len() / 2);
                join(Box::new(Self::joined(left, join)), Box::new(Self::joined(right, join)))
            }
        }
    }

    /// With `numbers[n]` in place of the atom `n`.
    #[must_use]
    pub fn renumbered(mut self, numbers: &[u32]) -> Self {
        let mut waiting = vec![&mut self];
        while let Some(formula) = waiting.pop() {
            match formula {
                Self::True | Self::False => {}
                Self::Atom(atom) => *atom = numbers[*atom as usize],
                Self::Not(inner) | Self::Next(inner) | Self::Always(inner) | Self::Eventually(inner) => {
                    waiting.push(inner);
                }
                Self::And(left, right)
                | Self::Or(left, right)
                | Self::Implies(left, right)
                | Self::Equivalent(left, right)
                | Self::Until(left, right)
                | Self::WeakUntil(left, right)
                | Self::Release(left, right) => waiting.extend([&mut **left, right]),
            }
        }
        self
    }

    /// Whether `Next` occurs. A formula without it cannot tell a letter from its repetition.
    pub fn uses_next(&self) -> bool {
        match self {
            Self::True | Self::False | Self::Atom(_) => false,
            Self::Next(_) => true,
            Self::Not(inner) | Self::Always(inner) | Self::Eventually(inner) => inner.uses_next(),
            Self::And(left, right)
            | Self::Or(left, right)
            | Self::Implies(left, right)
            | Self::Equivalent(left, right)
            | Self::Until(left, right)
            | Self::WeakUntil(left, right)
            | Self::Release(left, right) => left.uses_next() || right.uses_next(),
        }
    }

    /// Whether the formula holds on the word that runs through positions `0..length` and then repeats
    /// `loop_start..length` for ever. `atom(position, number)` gives the letters.
    ///
    /// # Panics
    /// If the loop is empty, that is, unless `loop_start < length`.
    pub fn holds_on_lasso(
        &self,
        length: usize,
        loop_start: usize,
        atom: impl Fn(usize, u32) -> bool,
    ) -> bool {
        assert!(loop_start < length, "a lasso's loop needs at least one position");
        Lasso { length, loop_start, atom: &atom }.truth(self)[0]
    }
}

struct Lasso<'a> {
    length: usize,
    loop_start: usize,
    atom: &'a dyn Fn(usize, u32) -> bool,
}

impl Lasso<'_> {
    /// The formula's value at each position.
    fn truth(&self, formula: &Formula) -> Vec<bool> {
        let weak_or_strong_until = |left, right, later| right || (left && later);
        match formula {
            Formula::True => vec![true; self.length],
            Formula::False => vec![false; self.length],
            Formula::Atom(atom) => (0..self.length).map(|position| (self.atom)(position, *atom)).collect(),
            Formula::Not(inner) => self.truth(inner).into_iter().map(|value| !value).collect(),
            Formula::Next(inner) => {
                let values = self.truth(inner);
                [&values[1..], &[values[self.loop_start]]].concat()
            }
            Formula::And(left, right) => self.sweep(left, right, false, |left, right, _| left && right),
            Formula::Or(left, right) => self.sweep(left, right, false, |left, right, _| left || right),
            Formula::Implies(left, right) => self.sweep(left, right, false, |left, right, _| !left || right),
            Formula::Equivalent(left, right) => {
                self.sweep(left, right, false, |left, right, _| left == right)
            }
            Formula::Always(inner) => self.sweep(inner, &Formula::False, true, weak_or_strong_until),
            Formula::Eventually(inner) => self.sweep(&Formula::True, inner, false, weak_or_strong_until),
            Formula::Until(left, right) => self.sweep(left, right, false, weak_or_strong_until),
            Formula::WeakUntil(left, right) => self.sweep(left, right, true, weak_or_strong_until),
            Formula::Release(left, right) => {
                self.sweep(left, right, true, |left, right, later| right && (left || later))
            }
        }
    }

    /// Solves `value = step(left, right, next value)` backwards. One lap from `unsettled`, the value of
    /// a question that stays open for ever, gives the loop's first position; a second pass gives the rest.
    fn sweep(
        &self,
        left: &Formula,
        right: &Formula,
        unsettled: bool,
        step: fn(bool, bool, bool) -> bool,
    ) -> Vec<bool> {
        let (left, right) = (self.truth(left), self.truth(right));
        let mut values = vec![false; self.length];
        let mut later = unsettled;
        for position in (self.loop_start..self.length).rev().chain((0..self.length).rev()) {
            later = step(left[position], right[position], later);
            values[position] = later;
        }
        values
    }
}
