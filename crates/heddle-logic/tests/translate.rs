#[path = "support/lbt.rs"]
mod lbt;

use std::collections::HashSet;

use fastrand::Rng;
use heddle_logic::{Automaton, FiniteAutomaton, Formula, Progress, TooLarge, translate};

const ATOMS: u32 = 3;

fn formula(text: &str) -> Formula {
    lbt::parse(text).unwrap()
}

fn automaton(text: &str) -> Automaton {
    translate(&formula(text)).unwrap()
}

/// `operator` over `count` operands.
fn chain(operator: &str, count: u32, operand: impl Fn(u32) -> String) -> String {
    format!("{operator} ").repeat(count as usize - 1) + &Vec::from_iter((0..count).map(operand)).join(" ")
}

fn random_text(random: &mut Rng, size: usize, unary: &[&str], binary: &[&str]) -> String {
    if size <= 1 {
        return match random.u32(..20) {
            0 => "t".into(),
            1 => "f".into(),
            2..8 => format!("! p{}", random.u32(..ATOMS)),
            _ => format!("p{}", random.u32(..ATOMS)),
        };
    }
    if size == 2 || random.u32(..5) < 2 {
        return format!("{} {}", random.choice(unary).unwrap(), random_text(random, size - 1, unary, binary));
    }
    let left_size = random.usize(1..size - 1);
    let [left, right] =
        [left_size, size - 1 - left_size].map(|size| random_text(random, size, unary, binary));
    format!("{} {left} {right}", random.choice(binary).unwrap())
}

/// Letters are bit sets of atoms.
#[derive(Debug)]
struct Lasso {
    letters: Vec<u128>,
    loop_start: usize,
}

impl Lasso {
    fn random(random: &mut Rng) -> Self {
        let letters: Vec<_> = (0..random.usize(1..7)).map(|_| random.u128(..)).collect();
        Self { loop_start: random.usize(..letters.len()), letters }
    }

    fn atom(&self, position: usize, atom: u32) -> bool {
        self.letters[position] >> atom & 1 == 1
    }

    fn satisfies(&self, formula: &Formula) -> bool {
        formula
            .holds_on_lasso(self.letters.len(), self.loop_start, |position, atom| self.atom(position, atom))
    }

    fn is_accepted_by(&self, automaton: &Automaton) -> bool {
        let successors = |(state, position): (u32, usize)| {
            let next = if position + 1 == self.letters.len() { self.loop_start } else { position + 1 };
            let edges = automaton.states[state as usize].edges.iter();
            let enabled = edges.filter(|edge| edge.is_enabled(|atom| self.atom(position, atom)));
            enabled.map(|edge| (edge.target, next)).collect()
        };
        let recurs = |node| reached_from(node, successors).contains(&node);
        reached_from((0, 0), successors)
            .into_iter()
            .any(|node| automaton.states[node.0 as usize].accepting && recurs(node))
    }
}

/// The nodes one or more steps away.
fn reached_from<T: Copy + Eq + std::hash::Hash>(start: T, successors: impl Fn(T) -> Vec<T>) -> HashSet<T> {
    let mut seen = HashSet::new();
    let mut waiting = vec![start];
    while let Some(node) = waiting.pop() {
        waiting.extend(successors(node).into_iter().filter(|&next| seen.insert(next)));
    }
    seen
}

fn assert_right(text: &str, random: &mut Rng) -> Automaton {
    let formula = formula(text);
    let automaton = translate(&formula).expect(text);
    for _ in 0..30 {
        let lasso = Lasso::random(random);
        assert_eq!(lasso.is_accepted_by(&automaton), lasso.satisfies(&formula), "{text} on {lasso:?}");
    }
    let targets =
        |state: usize| automaton.states[state].edges.iter().map(|edge| edge.target as usize).collect();
    for (number, state) in automaton.states.iter().enumerate() {
        let ahead = reached_from(number, targets);
        let is_empty_automaton = automaton.states.len() == 1 && state.edges.is_empty();
        assert!(!state.accepting || ahead.contains(&number), "{text}: {number} accepts off any cycle");
        assert!(is_empty_automaton || ahead.iter().any(|&next| automaton.states[next].accepting), "{text}");
        assert!(state.edges.is_sorted_by(|one, next| one.target < next.target), "{text}");
    }
    automaton
}

#[test]
fn the_direct_semantics_on_one_lasso() {
    // p0, then p0 again, p1 and neither, these three for ever.
    let lasso = Lasso { letters: vec![1, 1, 2, 0], loop_start: 1 };
    for text in ["U p0 p1", "G F p1", "X X X X p0", "W t f", "V p1 | p0 p1", "G i p0 F p1", "e p1 f"] {
        assert!(lasso.satisfies(&formula(text)), "{text}");
    }
    for text in ["U t f", "F G p0", "X X X p0", "V p1 p0", "G U p0 p1", "W p0 & p0 p1", "F & p1 X p0"] {
        assert!(!lasso.satisfies(&formula(text)), "{text}");
    }
}

#[test]
fn next_is_found_at_any_depth() {
    assert!(formula("G U p0 ! X p1").uses_next());
    assert!(!formula("G U p0 ! F p1").uses_next());
}

#[test]
fn random_formulas_agree_with_the_direct_semantics() {
    for seed in 0..4_000 {
        let random = &mut Rng::with_seed(seed);
        let unary = ["!", "X", "G", "F", "G F", "F G"];
        let text = random_text(
            random,
            2 + seed as usize % 14,
            &unary,
            &["&", "|", "&", "|", "i", "e", "U", "W", "V"],
        );
        assert_right(&text, random);
    }
}

#[test]
fn negated_safety_formulas_accept_only_in_one_sink() {
    for seed in 0..2_000 {
        let random = &mut Rng::with_seed(seed);
        let safety = random_text(random, 2 + seed as usize % 16, &["X", "G"], &["&", "|", "W", "V"]);
        let automaton = assert_right(&format!("! {safety}"), random);
        let accepting = Vec::from_iter((0..).zip(&automaton.states).filter(|(_, state)| state.accepting));
        assert!(accepting.len() <= 1, "{safety}");
        assert!(accepting.iter().all(|&(number, _)| automaton.accepts_everything_from(number)), "{safety}");
    }
}

#[test]
fn usual_patterns_keep_their_sizes() {
    let pinned = [
        ("t", 1, 1),
        ("f", 1, 0),
        ("& G p0 F ! p0", 1, 0),
        ("! G p0", 2, 3),
        ("! F p0", 1, 1),
        ("! G F p0", 2, 3),
        ("! F G p0", 2, 4),
        ("! U p0 p1", 2, 3),
        ("! W p0 p1", 2, 3),
        ("! G i p0 F p1", 2, 3),
        ("G i p0 F p1", 2, 4),
        ("! G i p0 X p1", 3, 4),
        ("! G i p0 W p1 p2", 3, 6),
        ("! i G F p0 G F p1", 3, 6),
        ("& G F p0 G F p1", 3, 8),
    ];
    let measured = pinned.map(|(text, ..)| {
        let states = automaton(text).states;
        (text, states.len(), states.iter().map(|state| state.edges.len()).sum::<usize>())
    });
    assert_eq!(measured, pinned);
}

#[test]
fn fairness_assumptions_cost_one_state_each() {
    for count in [8, 30] {
        let assumptions = chain("&", count, |atom| format!("G F p{atom}"));
        let text = format!("! i {assumptions} G i p100 F p101");
        assert_eq!(assert_right(&text, &mut Rng::with_seed(0)).states.len(), count as usize + 2);
    }
}

#[test]
fn atoms_beyond_the_sixty_fourth_count() {
    let automaton = automaton(&format!("G {}", chain("|", 100, |atom| format!("p{atom}"))));
    assert!(
        (0..100).all(|atom| Lasso { letters: vec![1 << atom], loop_start: 0 }.is_accepted_by(&automaton))
    );
    assert!(!Lasso { letters: vec![1 << 100], loop_start: 0 }.is_accepted_by(&automaton));
}

#[test]
fn deep_formulas_within_the_limit_translate() {
    assert_eq!(automaton(&format!("{}p0", "X ".repeat(990))).states.len(), 992);
    assert_eq!(automaton(&chain("&", 990, |atom| format!("p{atom}"))).states.len(), 2);
}

#[test]
fn blow_ups_are_refused() {
    let texts = [
        chain("&", 40, |atom| format!("F p{atom}")),
        chain("&", 30, |atom| format!("G i p{atom} F p{}", atom + 100)),
        chain("e", 60, |atom| format!("p{atom}")),
        chain("U", 900, |atom| format!("p{atom}")),
        chain("V", 900, |atom| format!("p{atom}")),
        format!("G i p0 {}p1", "X ".repeat(40)),
        format!("{}p0", "! ".repeat(1_500)),
    ];
    for text in texts {
        assert_eq!(translate(&formula(&text)).err(), Some(TooLarge), "{text}");
    }
}

/// The textbook meaning of a formula on a finite word.
fn holds_on(formula: &Formula, word: &[u64]) -> bool {
    let until = |left: &dyn Fn(&[u64]) -> bool, right: &dyn Fn(&[u64]) -> bool| {
        (0..word.len()).any(|end| right(&word[end..]) && (0..end).all(|start| left(&word[start..])))
    };
    let always = |inner: &Formula| (0..word.len()).all(|start| holds_on(inner, &word[start..]));
    match formula {
        Formula::True => true,
        Formula::False => false,
        Formula::Atom(atom) => word.first().is_some_and(|letter| letter >> atom & 1 == 1),
        Formula::Not(inner) => !holds_on(inner, word),
        Formula::And(left, right) => holds_on(left, word) && holds_on(right, word),
        Formula::Or(left, right) => holds_on(left, word) || holds_on(right, word),
        Formula::Implies(left, right) => !holds_on(left, word) || holds_on(right, word),
        Formula::Equivalent(left, right) => holds_on(left, word) == holds_on(right, word),
        Formula::Next(inner) => word.len() > 1 && holds_on(inner, &word[1..]),
        Formula::Always(inner) => always(inner),
        Formula::Eventually(inner) => until(&|_| true, &|rest| holds_on(inner, rest)),
        Formula::Until(left, right) => until(&|rest| holds_on(left, rest), &|rest| holds_on(right, rest)),
        Formula::WeakUntil(left, right) => {
            always(left) || until(&|rest| holds_on(left, rest), &|rest| holds_on(right, rest))
        }
        Formula::Release(left, right) => {
            !until(&|rest| !holds_on(left, rest), &|rest| !holds_on(right, rest))
        }
    }
}

#[test]
fn finite_words_are_accepted_just_when_the_formula_holds() {
    let (mut hopeless, mut ignoring) = (0, 0);
    for seed in 0..1_500 {
        let random = &mut Rng::with_seed(seed);
        let size = random.usize(1..10);
        let text = random_text(random, size, &["!", "X", "F", "G"], &["&", "|", "i", "e", "U", "V", "W"]);
        let (formula, automaton) = (formula(&text), FiniteAutomaton::new(&formula(&text)).unwrap());
        let mut reader = automaton.reader();
        let ignores_idle = reader.ignores_idle_letters(ATOMS as usize, 0, 0);
        ignoring += usize::from(ignores_idle);
        for _ in 0..30 {
            let word: Vec<u64> = (0..random.usize(..7)).map(|_| random.u64(..1 << ATOMS)).collect();
            let end = word.iter().fold(reader.start(), |progress, letter| reader.step(progress, *letter));
            let holds = holds_on(&formula, &word);
            assert_eq!(reader.may_end(end), holds, "{text} on {word:?}");
            assert!(!holds || word.is_empty() || automaton.accepts_some_letters(), "{text}");
            let busy: Vec<u64> = word.iter().copied().filter(|letter| *letter != 0).collect();
            assert!(!ignores_idle || holds_on(&formula, &busy) == holds, "{text} on {word:?}");
            hopeless += usize::from(end == Progress::HOPELESS);
        }
    }
    assert!(hopeless > 1_000 && ignoring > 100, "{hopeless} {ignoring}");
    for text in ["G X p0", "& F p0 G ! p0", "& G F p0 G F ! p0"] {
        assert!(!FiniteAutomaton::new(&formula(text)).unwrap().accepts_some_letters(), "{text}");
    }
}
