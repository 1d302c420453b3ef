//! Sets the slow requests of a group against the fast ones.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::attributes::{self, Attribute};
use super::{Group, Label, Names, Requests};
use crate::calls::has_failed;

/// With fewer requests, slow and fast mean nothing.
pub const FEWEST_TO_CONTRAST: usize = 4;
const EXAMPLES: usize = 3;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Contrast {
    pub slow: Side,
    /// The faster half.
    pub fast: Side,
    /// By how much more time they have on the slow requests' critical paths. Those differences add
    /// up to that of the two means.
    pub operations: Vec<Difference>,
    /// The most telling first.
    pub attributes: Vec<Attribute>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Side {
    pub requests: usize,
    pub min: u64,
    pub max: u64,
    pub mean: u64,
    pub with_errors: usize,
    /// The ids and durations of the slowest of the slow, or of some from the middle of the fast.
    pub examples: Vec<Example>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Example {
    pub request: String,
    pub duration: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Difference {
    #[serde(flatten)]
    pub label: Label,
    pub slow: Usage,
    pub fast: Usage,
}

/// What a request has of one operation, on average.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Usage {
    /// Its own nanoseconds on the critical path.
    pub critical: f64,
    /// Its spans, on that path or not.
    pub calls: f64,
    pub errors: f64,
}

impl Requests<'_> {
    /// The slow ones are the slowest `slow_share` of the group, but at least one and at most half.
    pub fn contrast(&self, group: &Group, slow_share: f64) -> Option<Contrast> {
        let (roots, count) = (&group.roots, group.roots.len());
        if count < FEWEST_TO_CONTRAST {
            return None;
        }
        let slow = &roots[count - ((count as f64 * slow_share).round() as usize).clamp(1, count / 2)..];
        let fast = &roots[..count / 2];
        let mut usages: FxHashMap<Names, [Usage; 2]> = FxHashMap::default();
        let sides = [self.side(slow, 0, &mut usages), self.side(fast, 1, &mut usages)];
        let operations = usages.into_iter().map(|(names, [of_slow, of_fast])| Difference {
            label: Label::new(self.trace, names),
            slow: of_slow.divided(slow.len()),
            fast: of_fast.divided(fast.len()),
        });
        let mut operations: Vec<Difference> = operations.collect();
        operations.sort_by_cached_key(|each| (Reverse(each.extra() as i64), each.label.clone()));
        let attributes = attributes::telling(self, [slow, fast]);
        let [slow, fast] = sides;
        Some(Contrast { slow, fast, operations, attributes })
    }

    /// Adds the sums for these requests to one side of `usages`: 0 for the slow, 1 for the fast.
    fn side(&self, roots: &[(u64, usize)], side: usize, usages: &mut FxHashMap<Names, [Usage; 2]>) -> Side {
        let mut with_errors = 0;
        for &(_, root) in roots {
            let mut has_error = false;
            for &span in self.members.get(root) {
                let (usage, failed) = (
                    &mut usages.entry(self.names(span)).or_default()[side],
                    has_failed(self.trace, &self.spans.all[span]),
                );
                usage.calls += 1.0;
                usage.errors += f64::from(failed);
                has_error |= failed;
            }
            with_errors += usize::from(has_error);
            for visit in self.critical_path(root) {
                usages.entry(self.names(visit.span)).or_default()[side].critical += visit.own as f64;
            }
        }
        let examples =
            roots[..if side == 0 { roots.len() } else { roots.len() / 2 + 1 }].iter().rev().take(EXAMPLES);
        let example =
            |&(duration, root): &(u64, usize)| Example { request: self.id(root).to_owned(), duration };
        let sum: u128 = roots.iter().map(|(duration, _)| u128::from(*duration)).sum();
        Side {
            requests: roots.len(),
            min: roots[0].0,
            max: roots[roots.len() - 1].0,
            mean: (sum / roots.len() as u128) as u64,
            with_errors,
            examples: examples.map(example).collect(),
        }
    }

    /// The request's `trace`, or else the process of its root.
    fn id(&self, root: usize) -> &str {
        let span = &self.spans.all[root];
        Some(&*self.spans.requests[span.request])
            .filter(|id| !id.is_empty())
            .unwrap_or(self.trace.process_name(span.process))
    }
}

impl Difference {
    /// In nanoseconds.
    pub fn extra(&self) -> f64 {
        self.slow.critical - self.fast.critical
    }
}

impl Usage {
    fn divided(self, requests: usize) -> Self {
        let [critical, calls, errors] =
            [self.critical, self.calls, self.errors].map(|sum| sum / requests as f64);
        Self { critical, calls, errors }
    }
}
