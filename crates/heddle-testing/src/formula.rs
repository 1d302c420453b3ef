//! Random LTL formulas in Promela's syntax.

use fastrand::Rng;

/// `P`, `Q` and `R` stand for propositions.
const PATTERNS: &[&str] = &[
    "([] P)",
    "([] (P || Q))",
    "([] (! (P && (Q && R))))",
    "(<> P)",
    "([] (<> P))",
    "([] (<> (P || Q)))",
    "(<> ([] P))",
    "(P U Q)",
    "(P W Q)",
    "(P V Q)",
    "([] (P -> (<> Q)))",
    "([] (P -> ([] Q)))",
    "([] (P -> (Q U R)))",
    "([] (P -> (P W Q)))",
    "((<> P) -> ((! P) U Q))",
    "(([] (<> P)) -> ([] (<> Q)))",
    "(([] (<> P)) -> ([] (Q -> (<> R))))",
    "((<> ([] P)) || ([] (<> Q)))",
];
const PATTERNS_WITH_NEXT: &[&str] =
    &["([] (P -> (X Q)))", "(<> (P && (X (! P))))", "([] (P -> (X (Q U R))))"];

/// A fully parenthesised formula: half the time a usual pattern, otherwise any shape of up to five
/// operators. `X` can occur only `with_next`.
///
/// # Panics
/// If there are no propositions.
pub fn random_formula(seed: u64, propositions: &[String], with_next: bool) -> String {
    let random = &mut Rng::with_seed(seed);
    let shape = if random.bool() {
        let patterns = [PATTERNS, if with_next { PATTERNS_WITH_NEXT } else { &[] }].concat();
        patterns[random.usize(..patterns.len())].to_string()
    } else {
        let operators = random.usize(2..=5);
        any_shape(random, operators, with_next)
    };
    let mut order = Vec::from_iter(propositions);
    random.shuffle(&mut order);
    let fill = |symbol: char| match "PQR".find(symbol) {
        Some(index) => format!("({})", order[index % order.len()]),
        None => symbol.to_string(),
    };
    shape.chars().map(fill).collect()
}

fn any_shape(random: &mut Rng, operators: usize, with_next: bool) -> String {
    if operators == 0 {
        return ["P", "Q", "R"][random.usize(..3)].into();
    }
    if random.bool() {
        let operator = ["[]", "<>", "[]", "<>", "!", "X"][random.usize(..if with_next { 6 } else { 5 })];
        return format!("({operator} {})", any_shape(random, operators - 1, with_next));
    }
    let operator = ["&&", "||", "->", "<->", "U", "W", "V"][random.usize(..7)];
    let on_left = random.usize(..operators);
    let [left, right] = [on_left, operators - 1 - on_left].map(|count| any_shape(random, count, with_next));
    format!("({left} {operator} {right})")
}
