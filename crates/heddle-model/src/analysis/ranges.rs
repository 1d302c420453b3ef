//! The values that each cell can ever hold, so that states can be packed tighter than declared.
//!
//! This is interval analysis (Cousot and Cousot, POPL 1977). Between transitions it knows only
//! one interval per cell, which is right for any interleaving; within one it follows the guard
//! and the stores.

use super::Cells;
use crate::{Expr, Model, Operator, Place, Statement, Storage, VariableId, Width};

/// Past this many passes over the model, the declared widths are used.
const MOST_ROUNDS: u32 = 40;
/// After this many passes, a cell that still grows takes a whole number of bytes.
const PATIENT_ROUNDS: u32 = 6;
const MOST_FACTS: usize = 48;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    pub low: i64,
    pub high: i64,
}

/// An interval for each cell, which always includes zero.
pub struct Ranges {
    pub cells: Cells,
    intervals: Vec<Interval>,
}

impl Interval {
    const BOOLEAN: Self = Self { low: 0, high: 1 };
    const ANY: Self = Self { low: i32::MIN as i64, high: i32::MAX as i64 };

    pub fn point(value: i32) -> Self {
        Self { low: value.into(), high: value.into() }
    }

    fn of(width: Width) -> Self {
        match width.signed {
            true => Self { low: -1 << (width.bits - 1), high: (1 << (width.bits - 1)) - 1 },
            false => Self { low: 0, high: (1 << width.bits) - 1 },
        }
    }

    /// The narrowest width that holds every value, and zero.
    pub fn width(self) -> Width {
        if self.low >= 0 {
            return Width::holding(self.high as u32);
        }
        Width { bits: Width::holding(self.high.max(!self.low) as u32).bits + 1, signed: true }
    }

    pub fn join(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    /// An empty intersection means dead code, of which any answer is true.
    fn meet(self, low: i64, high: i64) -> Self {
        let low = self.low.max(low).min(self.high);
        Self { low, high: self.high.min(high).max(low) }
    }

    fn or_all_of(self, limit: Self) -> Self {
        if limit.join(self) == limit { self } else { limit }
    }

    fn apply(self, operator: Operator, right: Self) -> Self {
        let corners = |combine: fn(i64, i64) -> i64| {
            let values =
                [self.low, self.high].map(|left| [combine(left, right.low), combine(left, right.high)]);
            let values = values.as_flattened().iter().map(|&value| Self { low: value, high: value });
            values.reduce(Self::join).unwrap_or(Self::ANY)
        };
        let natural = self.low >= 0 && right.low >= 0;
        let shifts = right.low >= 0 && right.high < 32;
        let exact = match operator {
            Operator::Add => corners(|left, right| left + right),
            Operator::Subtract => corners(|left, right| left - right),
            Operator::Multiply => corners(|left, right| left * right),
            Operator::Divide if right.low > 0 => corners(|left, right| left / right),
            Operator::Divide if natural => Self { low: 0, high: self.high },
            Operator::Remainder => {
                let largest = (right.high.max(-right.low) - 1).max(0);
                Self { low: self.low.clamp(-largest, 0), high: self.high.clamp(0, largest) }
            }
            Operator::BitAnd if natural => Self { low: 0, high: self.high.min(right.high) },
            Operator::BitAnd if right.low >= 0 => Self { low: 0, high: right.high },
            Operator::BitAnd if self.low >= 0 => Self { low: 0, high: self.high },
            Operator::BitAnd | Operator::BitOr | Operator::BitXor => Self::of(self.join(right).width()),
            Operator::ShiftLeft if shifts => corners(|left, right| left << right),
            Operator::ShiftRight if shifts => corners(|left, right| left >> right),
            _ if operator.is_comparison() => Self::BOOLEAN,
            _ => Self::ANY,
        };
        exact.or_all_of(Self::ANY)
    }
}

impl Ranges {
    /// Every value that the declared widths allow.
    pub fn declared(model: &Model) -> Self {
        Self::starting_from(model, Interval::of)
    }

    pub fn inferred(model: &Model) -> Self {
        let ranges = Self::starting_from(model, |_| Interval::point(0));
        let temporaries = vec![Interval::ANY; model.temporaries as usize];
        let mut walker = Walker { model, ranges, temporaries, facts: Vec::new(), round: 0, grown: true };
        while std::mem::take(&mut walker.grown) {
            walker.round += 1;
            if walker.round > MOST_ROUNDS {
                return Self::declared(model);
            }
            walker.transition(&Expr::TRUE, &model.setup);
            for transition in model.processes.iter().flat_map(|process| process.transitions()) {
                walker.transition(&transition.guard, &transition.effect);
            }
            model.routines.iter().for_each(|routine| walker.transition(&Expr::TRUE, routine));
        }
        walker.ranges
    }

    fn starting_from(model: &Model, initial: impl Fn(Width) -> Interval) -> Self {
        let cells = Cells::new(model);
        let mut intervals = vec![Interval::point(0); cells.count()];
        for (id, variable) in VariableId::each(&model.variables) {
            intervals[cells.of_variable(id)].fill(match &variable.storage {
                Storage::Constant(values) => {
                    values.iter().fold(Interval::point(0), |all, &value| all.join(Interval::point(value)))
                }
                _ => initial(variable.width),
            });
        }
        Self { cells, intervals }
    }

    pub fn of_cells(&self, cells: std::ops::Range<usize>) -> Interval {
        self.intervals[cells].iter().fold(Interval::point(0), |all, &interval| all.join(interval))
    }
}

struct Walker<'a> {
    model: &'a Model,
    ranges: Ranges,
    /// Covers every value that each temporary has been given in this transition.
    temporaries: Vec<Interval>,
    /// What is known of single cells at this point of the transition.
    facts: Vec<(usize, Interval)>,
    round: u32,
    grown: bool,
}

impl Walker<'_> {
    fn transition(&mut self, guard: &Expr, effect: &[Statement]) {
        self.facts.clear();
        self.evaluate(guard);
        self.assume(guard, true);
        self.execute(effect, true);
    }

    fn learn(&mut self, cell: usize, interval: Interval) {
        self.facts.retain(|(known, _)| *known != cell);
        if self.facts.len() < MOST_FACTS {
            self.facts.push((cell, interval));
        }
    }

    /// Walks both alternatives, and keeps what holds after either.
    fn either<T>(&mut self, condition: &Expr, mut walk: impl FnMut(&mut Self, bool) -> T) -> [T; 2] {
        self.evaluate(condition);
        let before = self.facts.clone();
        self.assume(condition, true);
        let then = walk(self, true);
        let after_then = std::mem::replace(&mut self.facts, before);
        self.assume(condition, false);
        let otherwise = walk(self, false);
        self.facts.retain_mut(|(cell, interval)| {
            let other = after_then.iter().find(|(known, _)| known == cell);
            other.inspect(|(_, other)| *interval = interval.join(*other)).is_some()
        });
        [then, otherwise]
    }

    /// `certain` says that the statements are not under a condition.
    fn execute(&mut self, statements: &[Statement], certain: bool) {
        for statement in statements {
            match statement {
                Statement::Store(place, value) => {
                    self.evaluate(&place.index);
                    let value = self.evaluate(value);
                    self.store(place, value);
                }
                Statement::Let(temporary, value) => {
                    let value = self.evaluate(value);
                    self.temporaries[*temporary as usize] = if certain { value } else { Interval::ANY };
                }
                Statement::If(condition, then, otherwise) => {
                    self.either(condition, |walker, holds| {
                        walker.execute(if holds { then } else { otherwise }, false)
                    });
                }
                Statement::While(condition, body) => {
                    // The first walk forgets the temporaries that the loop changes.
                    for _ in 0..2 {
                        self.facts.clear();
                        self.evaluate(condition);
                        self.execute(body, false);
                    }
                    self.facts.clear();
                }
                Statement::Note(_, values) => values.iter().for_each(|value| _ = self.evaluate(value)),
                Statement::Clear(_) | Statement::Start(_) | Statement::Call(_) => self.facts.clear(),
                Statement::Report(_) | Statement::Abort(..) => {}
            }
        }
    }

    fn store(&mut self, place: &Place, value: Interval) {
        let declared = Interval::of(self.model.variables[place.variable].width);
        let value = value.or_all_of(declared);
        let cells = self.ranges.cells.of_place(place);
        for known in &mut self.ranges.intervals[cells.clone()] {
            if known.join(value) != *known {
                let mut width = known.join(value).width();
                if self.round > PATIENT_ROUNDS {
                    width.bits = width.bits.max(8).next_power_of_two();
                }
                // The first pass is exact, so that an index variable stays within its array.
                let grown = if self.round == 1 { known.join(value) } else { Interval::of(width) };
                *known = grown.meet(declared.low, declared.high);
                self.grown = true;
            }
        }
        match self.ranges.cells.exactly(place) {
            Some(cell) => self.learn(cell, value),
            None => self.facts.retain(|(cell, _)| !cells.contains(cell)),
        }
    }

    fn load(&self, place: &Place) -> Interval {
        let cell = self.ranges.cells.exactly(place);
        match self.facts.iter().find(|(known, _)| Some(*known) == cell) {
            Some((_, interval)) => *interval,
            None => self.ranges.of_cells(self.ranges.cells.of_place(place)),
        }
    }

    fn evaluate(&mut self, expression: &Expr) -> Interval {
        match expression {
            Expr::Constant(value) => Interval::point(*value),
            Expr::Load(place) => {
                self.evaluate(&place.index);
                self.load(place)
            }
            Expr::Temporary(temporary) => self.temporaries[*temporary as usize],
            Expr::Binary(operator, left, right) => self.evaluate(left).apply(*operator, self.evaluate(right)),
            Expr::Choose(parts) => {
                let [then, otherwise] = self
                    .either(&parts[0], |walker, holds| walker.evaluate(&parts[if holds { 1 } else { 2 }]));
                then.join(otherwise)
            }
            Expr::Checked { value, bound, .. } => self.evaluate(value).meet(0, i64::from(*bound) - 1),
            Expr::After(statements, value) => {
                self.execute(statements, true);
                self.evaluate(value)
            }
            Expr::At(..) | Expr::Among(..) | Expr::Enabled(..) | Expr::Timeout => Interval::BOOLEAN,
        }
    }

    /// Narrows the facts by the outcome of a condition that has just been evaluated.
    fn assume(&mut self, condition: &Expr, holds: bool) {
        self.assume_within(condition, holds, 8);
    }

    fn assume_within(&mut self, condition: &Expr, holds: bool, depth: u32) {
        match condition {
            Expr::Choose(parts) if depth > 0 => {
                let taken = match (&parts[1], &parts[2]) {
                    (_, &Expr::FALSE) if holds => 1,
                    (&Expr::TRUE, _) if !holds => 2,
                    _ => return,
                };
                // What the first part showed is stale if the second may have stored something.
                if !stores(&parts[taken]) {
                    self.assume_within(&parts[0], taken == 1, depth - 1);
                }
                self.assume_within(&parts[taken], holds, depth - 1);
            }
            Expr::After(_, value) => self.assume_within(value, holds, depth),
            Expr::Binary(operator, left, right) => {
                let operator = if holds { Some(*operator) } else { operator.negated() };
                let bound = match &**right {
                    Expr::Constant(value) => Interval::point(*value),
                    Expr::Load(place) if place.index.constant().is_some() => self.load(place),
                    _ => return,
                };
                if let (Some(operator), Expr::Load(place)) = (operator, &**left) {
                    self.constrain(place, operator, bound);
                }
            }
            _ => {}
        }
    }

    fn constrain(&mut self, place: &Place, operator: Operator, bound: Interval) {
        let Some(cell) = self.ranges.cells.exactly(place) else { return };
        let known = self.load(place);
        let (low, high) = match operator {
            Operator::Equal => (bound.low, bound.high),
            Operator::Less => (known.low, bound.high - 1),
            Operator::LessOrEqual => (known.low, bound.high),
            Operator::Greater => (bound.low + 1, known.high),
            Operator::GreaterOrEqual => (bound.low, known.high),
            Operator::NotEqual if bound.low == bound.high => (
                known.low + i64::from(known.low == bound.low),
                known.high - i64::from(known.high == bound.low),
            ),
            _ => return,
        };
        self.learn(cell, known.meet(low, high));
    }
}

fn stores(expression: &Expr) -> bool {
    let mut found = false;
    expression.visit(&mut |node| found |= matches!(node, crate::Node::Statement(Statement::Store(..))));
    found
}
