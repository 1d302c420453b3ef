//! Whether conditions can hold at once, where the nodes that change each one are totally ordered
//! (Garg and Waldecker, 1994 and 1996).

use crate::slice::{Node, Slice};

/// A stretch in which one condition holds. `None` is the start, or the end, of the run.
#[derive(Clone, Copy)]
pub struct Interval {
    pub opened_by: Option<Node>,
    pub closed_by: Option<Node>,
}

/// The start of an order, at whose end all the conditions hold.
pub fn possibly(slice: &Slice, conditions: &[Vec<Interval>]) -> Option<Vec<Node>> {
    let chosen = survivors(conditions, |own, other| {
        own.closed_by.zip(other.opened_by).is_some_and(|(closed, opened)| slice.precedes(closed, opened))
    })?;
    Some(slice.past(&Vec::from_iter(chosen.iter().filter_map(|interval| interval.opened_by))))
}

/// Whether every order has a moment at which all the conditions hold.
pub fn definitely(slice: &Slice, conditions: &[Vec<Interval>]) -> bool {
    let can_close_first = |own: Interval, other: Interval| {
        let ends = own.closed_by.zip(other.opened_by);
        ends.is_some_and(|(closed, opened)| closed == opened || !slice.precedes(opened, closed))
    };
    survivors(conditions, can_close_first).is_some()
}

/// An interval of each condition, none of which is too early for another. One that is too early for
/// an interval is too early for all later ones, so each is dropped at most once.
fn survivors(
    conditions: &[Vec<Interval>],
    is_too_early: impl Fn(Interval, Interval) -> bool,
) -> Option<Vec<Interval>> {
    let mut rest: Vec<&[Interval]> = conditions.iter().map(Vec::as_slice).collect();
    let mut moved: Vec<usize> = (0..rest.len()).collect();
    while let Some(one) = moved.pop() {
        let other = *rest[one].first()?;
        for own in (0..rest.len()).filter(|&own| own != one) {
            while is_too_early(*rest[own].first()?, other) {
                rest[own] = &rest[own][1..];
                moved.push(own);
            }
        }
    }
    Some(rest.iter().map(|rest| rest[0]).collect())
}
