//! Whether a condition can hold, found by trying values at and around the constants in it.

use super::{Condition, Operator, Value};

/// In parts of the condition that are evaluated.
const BUDGET: usize = 200_000;

/// The values that a variable can take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Domain {
    Anything,
    /// Whole numbers, from 0.
    Count,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Example<'a, V> {
    /// It holds with these values, whatever any other variable is.
    Found(Vec<(&'a V, Value<'static>)>),
    Impossible,
    Unknown,
}

impl<V: PartialEq> Condition<V> {
    pub fn example(&self, domain: impl Fn(&V) -> Domain) -> Example<'_, V> {
        let mut search = Search { condition: self, size: self.parts().count(), chosen: Vec::new(), spent: 0 };
        match search.extend(&self.candidates(), &domain) {
            Some(true) => Example::Found(search.chosen),
            Some(false) if self.tests_only_constants() => Example::Impossible,
            _ => Example::Unknown,
        }
    }

    /// `false` also where that is not known.
    pub fn implies(&self, other: &Self, domain: impl Fn(&V) -> Domain) -> bool
    where
        V: Clone,
    {
        let own = self.conjuncts(true);
        other.conjuncts(true).iter().all(|part| own.contains(part))
            || Self::All(vec![self.clone(), !other.clone()]).example(domain) == Example::Impossible
    }

    /// One value from each range that comparisons with the constants can tell apart.
    fn candidates(&self) -> Vec<Value<'static>> {
        let constants = self.parts().filter_map(|part| match part {
            Self::Constant(value) => Some(value.clone()),
            _ => None,
        });
        let mut values: Vec<Value> = (0..4).map(Value::Integer).chain(constants).collect();
        let mut numbers: Vec<f64> = values.iter().filter_map(Value::to_float).collect();
        numbers.sort_by(f64::total_cmp);
        let around = numbers.iter().flat_map(|number| [number.ceil() - 1.0, number.floor() + 1.0]);
        let between = numbers.windows(2).map(|pair| pair[0].midpoint(pair[1]));
        values.extend(around.chain(between).map(Value::fraction));
        values.extend([Value::Truth(true), Value::Null, Value::text("\u{FFFD}")]);
        let mut seen = rustc_hash::FxHashSet::default();
        values.retain(|value| seen.insert(value.clone()));
        values
    }

    /// Whether the candidates stand for all values.
    fn tests_only_constants(&self) -> bool {
        let is_constant = |part: &Self| matches!(part, Self::Constant(_));
        let is_number = |part: &Self| match part {
            Self::Constant(value @ (Value::Integer(_) | Value::Fraction(_))) => {
                value.to_float().is_some_and(|number| number.abs() < 1e15)
            }
            _ => false,
        };
        self.parts().all(|part| match part {
            Self::Binary(Operator::Equal, operands) => {
                operands.iter().any(is_constant) || operands.iter().all(|each| matches!(each, Self::Not(_)))
            }
            Self::Binary(Operator::Less | Operator::LessOrEqual, operands) => operands.iter().any(is_number),
            Self::OneOf(_, choices) => choices.iter().all(is_constant),
            Self::Binary(..) | Self::Matches(..) => false,
            _ => true,
        })
    }
}

struct Search<'a, V> {
    condition: &'a Condition<V>,
    size: usize,
    chosen: Vec<(&'a V, Value<'static>)>,
    spent: usize,
}

impl<V: PartialEq> Search<'_, V> {
    /// `None` when the budget is spent.
    fn extend(&mut self, candidates: &[Value<'static>], domain: &impl Fn(&V) -> Domain) -> Option<bool> {
        self.spent += self.size + self.chosen.len();
        if self.spent > BUDGET {
            return None;
        }
        let mut open = None;
        let decided = self.condition.decide(&mut |variable| {
            let known = self.chosen.iter().find(|(each, _)| *each == variable);
            if known.is_none() {
                open.get_or_insert(variable);
            }
            known.map(|(_, value)| value.clone())
        });
        let (None, Some(variable)) = (decided, open) else { return decided };
        for value in candidates {
            if domain(variable) == Domain::Anything || matches!(value, Value::Integer(0..)) {
                self.chosen.push((variable, value.clone()));
                if self.extend(candidates, domain)? {
                    return Some(true);
                }
                self.chosen.pop();
            }
        }
        Some(false)
    }
}
