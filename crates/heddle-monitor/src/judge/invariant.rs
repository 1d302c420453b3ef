//! Conditions that must hold at every consistent cut. Each way to violate one is a bound on a sum, a
//! conjunction of local conditions, or a matter for the search.

use heddle_logic::condition::{Condition, Operator, Value};

use super::conjunction::{self, Interval};
use super::history::History;
use super::watch::{Find, States, after};
use super::{Case, bound, standing_by_search};
use crate::report::{Finding, Standing};
use crate::rules::{Reading, Test};
use crate::search::{Budget, Sought, search};
use crate::slice::Slice;

/// Leaves room to add up the weights of all events.
const HEAVIEST: i128 = 1 << 90;

enum Violation {
    /// The weights of a cut's nodes add up to more than the bound.
    Excess(Vec<i128>, i128),
    Overlap(Vec<Vec<Interval>>),
}

pub(super) fn judge(case: &Case, invariant: &Test, budget: &mut Budget) -> Option<Finding> {
    let (slice, history) = (&case.slice(|_| true), &case.history);
    let mut watch = States { history, slice, invariant, find: Find::default() };
    let needs_shortcuts = !slice.is_total() && !case.plan.run.options.search_only;
    let Some(violations) = needs_shortcuts.then(|| violations(history, slice, invariant)).flatten() else {
        let sought = search(slice, &mut watch, budget);
        return case
            .conclude(slice, &mut watch, sought, |watch| standing_by_search(slice, watch, None, budget));
    };
    let (mut possible, mut first) = (Vec::new(), Sought::Nowhere);
    for violation in violations {
        let sought = match &violation {
            Violation::Excess(weights, bound) => bound::exceed(slice, weights, *bound, budget),
            Violation::Overlap(conditions) => {
                conjunction::possibly(slice, conditions).map_or(Sought::Nowhere, Sought::Found)
            }
        };
        if sought != Sought::Nowhere {
            possible.push(violation);
            first = if matches!(first, Sought::Found(_)) { first } else { sought };
        }
    }
    case.conclude(slice, &mut watch, first, |watch| match &possible[..] {
        _ if possible.iter().any(|violation| is_inevitable(slice, violation)) => Standing::Happened,
        [Violation::Overlap(_)] => Standing::CouldHappen,
        _ => standing_by_search(slice, watch, harmless(slice, &possible).as_deref(), budget),
    })
}

/// Exact for an overlap. Whether every order exceeds a bound is NP-hard.
fn is_inevitable(slice: &Slice, violation: &Violation) -> bool {
    match violation {
        Violation::Excess(weights, bound) => weights.iter().sum::<i128>().max(0) > *bound,
        Violation::Overlap(conditions) => conjunction::definitely(slice, conditions),
    }
}

/// The nodes that raise none of the sums.
fn harmless(slice: &Slice, violations: &[Violation]) -> Option<Vec<bool>> {
    let mut harmless = vec![true; slice.nodes().len()];
    for violation in violations {
        let Violation::Excess(weights, _) = violation else { return None };
        harmless.iter_mut().zip(weights).for_each(|(harmless, weight)| *harmless &= *weight <= 0);
    }
    Some(harmless)
}

/// All the ways to violate it, if each has a shortcut.
fn violations(history: &History, slice: &Slice, invariant: &Test) -> Option<Vec<Violation>> {
    let mut violations = Vec::new();
    for (part, sign) in invariant.conjuncts(true) {
        let conditions = part.conjuncts(!sign);
        let intervals = conditions.iter().map(|&(test, sign)| intervals(history, slice, test, sign));
        match (intervals.collect(), &conditions[..]) {
            (Some(intervals), _) => violations.push(Violation::Overlap(intervals)),
            (None, [(Condition::Binary(operator, operands), sign)]) => {
                let [left, right] = &**operands;
                // Each gives the side that is too large, the other side, and by how much it may be larger.
                let excesses: &[_] = match (operator, sign) {
                    (Operator::Less, true) => &[(right, left, 0)],
                    (Operator::Less, false) => &[(left, right, -1)],
                    (Operator::LessOrEqual, true) => &[(right, left, -1)],
                    (Operator::LessOrEqual, false) => &[(left, right, 0)],
                    (Operator::Equal, false) => &[(left, right, 0), (right, left, 0)],
                    _ => return None,
                };
                for &(larger, smaller, slack) in excesses {
                    violations.push(excess(history, slice, larger, smaller, slack)?);
                }
            }
            _ => return None,
        }
    }
    Some(violations)
}

/// Where `test` has the truth value `sign`, if the nodes that bear on it are totally ordered.
fn intervals(history: &History, slice: &Slice, test: &Test, sign: bool) -> Option<Vec<Interval>> {
    let terms = test
        .variables()
        .filter_map(|reading| if let Reading::Term(term) = reading { Some(*term) } else { None });
    let read: Vec<usize> = terms.map(|term| history.register(term)).collect();
    let bears = |&node: &u32| {
        slice
            .events(node)
            .iter()
            .any(|&event| read.iter().any(|&register| history.effect(register, event).is_some()))
    };
    let (mut registers, mut previous, mut intervals) = (history.start(), None, Vec::new());
    let mut held = history.holds(test, &registers, None) == sign;
    intervals.extend(held.then_some(Interval { opened_by: None, closed_by: None }));
    for node in slice.nodes().filter(bears) {
        if previous.replace(node).is_some_and(|previous| !slice.precedes(previous, node)) {
            return None;
        }
        registers = after(history, &registers, slice.events(node));
        let holds = history.holds(test, &registers, None) == sign;
        match (std::mem::replace(&mut held, holds), holds) {
            (false, true) => intervals.push(Interval { opened_by: Some(node), closed_by: None }),
            (true, false) => intervals.last_mut()?.closed_by = Some(node),
            _ => {}
        }
    }
    Some(intervals)
}

fn excess(history: &History, slice: &Slice, larger: &Test, smaller: &Test, slack: i128) -> Option<Violation> {
    let mut sum = Linear::default();
    sum.add(history, larger, 1)?;
    sum.add(history, smaller, -1)?;
    let weight = |node| {
        let mut weight = 0;
        for &event in slice.events(node) {
            for &(register, factor) in &sum.factors {
                match history.effect(register, event) {
                    None | Some(Value::Null) => {}
                    Some(Value::Integer(amount)) => {
                        weight = bounded(weight + bounded(amount.checked_mul(factor)?)?)?
                    }
                    Some(_) => return None,
                }
            }
        }
        Some(weight)
    };
    Some(Violation::Excess(slice.nodes().map(weight).collect::<Option<_>>()?, slack - sum.constant))
}

fn bounded(number: i128) -> Option<i128> {
    (-HEAVIEST..HEAVIEST).contains(&number).then_some(number)
}

/// A constant, plus multiples of registers.
#[derive(Default)]
struct Linear {
    factors: Vec<(usize, i128)>,
    constant: i128,
}

impl Linear {
    fn add(&mut self, history: &History, expression: &Test, factor: i128) -> Option<()> {
        match expression {
            Condition::Constant(Value::Integer(number)) => {
                self.constant += bounded(number.checked_mul(factor)?)?
            }
            Condition::Variable(Reading::Term(term)) if history.is_additive(history.register(*term)) => {
                self.factors.push((history.register(*term), factor));
            }
            Condition::Binary(operator, operands) => match (operator, &**operands) {
                (Operator::Add | Operator::Subtract, [left, right]) => {
                    self.add(history, left, factor)?;
                    self.add(history, right, if *operator == Operator::Add { factor } else { -factor })?;
                }
                (
                    Operator::Multiply,
                    [Condition::Constant(Value::Integer(times)), other]
                    | [other, Condition::Constant(Value::Integer(times))],
                ) => self.add(history, other, bounded(times.checked_mul(factor)?)?)?,
                _ => return None,
            },
            _ => return None,
        }
        Some(())
    }
}
