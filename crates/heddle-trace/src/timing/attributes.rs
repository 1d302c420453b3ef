//! The attributes of spans that tell slow requests from fast ones.
//!
//! A value is judged among the requests that have its operation, so an operation that only slow
//! requests call does not make all its attributes look guilty. A value that the spans of a request
//! share counts in full, and any other in proportion, so more calls alone do not either.

use std::borrow::Cow;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::{Label, Names, Requests};
use crate::record::RawFields;

/// The two shares must differ by this much,
const LEAST_DIFFERENCE: f64 = 0.1;
/// and by this many standard errors, which chance gives about one value in 150,000.
const LEAST_SCORE: f64 = 4.5;
/// A number with more values than this is judged against a threshold.
const FEW_VALUES: usize = 8;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Attribute {
    /// The operation whose spans have it.
    #[serde(flatten)]
    pub label: Label,
    pub key: String,
    /// `=` or `>=`.
    pub relation: &'static str,
    /// As JSON text.
    pub value: String,
    /// The share of that operation's spans that have it, in the average slow request.
    pub slow: f64,
    pub fast: f64,
}

/// For the slow requests and for the fast ones.
type Weights = [f64; 2];

#[derive(Default)]
struct Operation<'a> {
    requests: Weights,
    keys: FxHashMap<Cow<'a, str>, FxHashMap<&'a str, Weights>>,
}

pub(super) fn telling(requests: &Requests, sides: [&[(u64, usize)]; 2]) -> Vec<Attribute> {
    let trace = requests.trace;
    let mut operations: FxHashMap<Names, Operation> = FxHashMap::default();
    let mut spans = Vec::new();
    for (side, roots) in sides.into_iter().enumerate() {
        for &(_, root) in roots {
            spans.clear();
            spans.extend(
                requests
                    .members
                    .get(root)
                    .iter()
                    .map(|span| (requests.names(*span), requests.spans.all[*span].begin)),
            );
            spans.sort_unstable();
            for spans in spans.chunk_by(|one, other| one.0 == other.0) {
                let operation = operations.entry(spans[0].0).or_default();
                operation.requests[side] += 1.0;
                for &(_, begin) in spans {
                    let data =
                        trace.data(begin).and_then(|data| serde_json::from_str::<RawFields>(data).ok());
                    let instance = trace.more(begin).into_iter().filter(|(key, _)| key == "instance");
                    for (key, value) in data.into_iter().flat_map(|fields| fields.0).chain(instance) {
                        operation.keys.entry(key).or_default().entry(value.get()).or_default()[side] +=
                            1.0 / spans.len() as f64;
                    }
                }
            }
        }
    }
    let mut found = Vec::new();
    for (names, operation) in &operations {
        for (key, values) in &operation.keys {
            let Some((relation, value, [slow, fast])) = best_test(values, operation.requests) else {
                continue;
            };
            found.push(Attribute {
                label: Label::new(trace, *names),
                key: key.to_string(),
                relation,
                value: value.into(),
                slow,
                fast,
            });
        }
    }
    let strength = |each: &Attribute| (each.slow - each.fast).abs();
    found.sort_by(|one, other| {
        strength(other)
            .total_cmp(&strength(one))
            .then_with(|| (&one.label, &one.key).cmp(&(&other.label, &other.key)))
    });
    // Spans pass many attributes on to each other, and once is enough.
    let mut seen = FxHashSet::default();
    found.retain(|each| seen.insert((each.key.clone(), each.value.clone())));
    found
}

/// The test of one key that tells the most, with the two shares that pass it. A value that is
/// typical of slow requests is preferred to one that is typical of fast ones.
fn best_test<'a>(
    values: &FxHashMap<&'a str, Weights>,
    requests: Weights,
) -> Option<(&'static str, &'a str, Weights)> {
    let numbers = values.iter().map(|(value, weights)| Some((value.parse::<f64>().ok()?, *value, *weights)));
    let tests: Vec<_> = match numbers.collect::<Option<Vec<_>>>().filter(|numbers| numbers.len() > FEW_VALUES)
    {
        Some(mut numbers) => {
            numbers.sort_unstable_by(|one, other| other.0.total_cmp(&one.0).then(one.1.cmp(other.1)));
            let at_least = numbers.into_iter().scan([0.0; 2], |sums, (_, value, weights)| {
                *sums = [sums[0] + weights[0], sums[1] + weights[1]];
                Some((">=", value, *sums))
            });
            at_least.collect()
        }
        None => values.iter().map(|(value, weights)| ("=", *value, *weights)).collect(),
    };
    let telling = tests.into_iter().filter_map(|(relation, value, weights)| {
        let [slow, fast] = [0, 1].map(|side| weights[side] / requests[side]);
        // The test of two proportions. It is not a number if either side lacks the operation.
        let pooled = (weights[0] + weights[1]) / (requests[0] + requests[1]);
        let error = (pooled * (1.0 - pooled) * (1.0 / requests[0] + 1.0 / requests[1])).sqrt();
        let difference = (slow - fast).abs();
        (difference >= LEAST_DIFFERENCE && difference >= LEAST_SCORE * error).then_some((
            relation,
            value,
            [slow, fast],
        ))
    });
    let rank = |&(_, value, [slow, fast]): &(&str, &'a str, Weights)| {
        (slow > fast, ((slow - fast).abs() * 1e9) as u64, value)
    };
    telling.max_by_key(rank)
}
