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

/// A `never` claim of up to three locations. Some count repeated states, and some do not.
pub fn random_claim(seed: u64, propositions: &[String]) -> String {
    let random = &mut Rng::with_seed(seed);
    let atoms = [(); 2].map(|()| &propositions[random.usize(..propositions.len())]);
    let count = random.usize(1..=3);
    let mut text = String::from("never {\n");
    for place in 0..count {
        let condition = |random: &mut Rng| {
            ["true", "(P)", "!(P)", "(Q)", "!(Q)", "(P) && !(Q)"][random.usize(..6)]
                .replace('P', "\0")
                .replace('Q', atoms[1])
                .replace('\0', atoms[0])
        };
        let accepts = if place > 0 && random.bool() { format!("accept{place}: ") } else { String::new() };
        text += &format!("{accepts}S{place}: do\n");
        text += &format!(
            ":: {} -> goto S{place}\n",
            if place == 0 && random.bool() { "true".into() } else { condition(random) }
        );
        for _ in 0..random.usize(usize::from(place + 1 < count)..=2) {
            let guard = condition(random);
            text += &match random.u8(..8) {
                0 => format!(":: atomic {{ {guard} -> assert(!({guard})) }}\n"),
                1 => format!(":: {guard} -> goto done\n"),
                2 => format!(":: {guard} -> goto S{}\n", random.usize(..count)),
                _ => format!(":: {guard} -> goto S{}\n", (place + 1) % count),
            };
        }
        text += if random.u8(..6) == 0 { ":: else -> goto S0\nod;\n" } else { "od;\n" };
    }
    text + "done: skip\n}\n"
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
