//! Finds rules that cannot all be right, before any trace is read.

use heddle_logic::condition::{Condition, Domain, Example, Operator, Value};
use heddle_logic::{FiniteAutomaton, Formula};
use indexmap::IndexSet;

use super::{Atom, Claim, PatternId, Place, Reading, Rule, Rules, RulesError, Succession, Term, Test};

/// More formulas than this are tested in groups that share atoms, since an automaton for all may be huge.
const MOST_TESTED_AT_ONCE: usize = 6;

/// Gives the rules that were too large to test.
pub(super) fn find(rules: &Rules) -> Result<Vec<Place>, RulesError> {
    for (index, rule) in rules.rules.iter().enumerate() {
        for earlier in rules.rules[..index].iter().filter(|earlier| has_same_key(rule, earlier)) {
            if let Some(help) = disagreement(rules, earlier, rule) {
                return Err(contradiction(
                    "these two rules contradict each other",
                    &[earlier, rule],
                    Some(help),
                ));
            }
        }
    }
    let mut untested = Vec::new();
    for mut group in temporal_groups(rules) {
        match is_satisfiable(rules, &group) {
            Some(true) => continue,
            Some(false) => {}
            None => {
                untested.extend(group.iter().map(|rule| rule.place.clone()));
                continue;
            }
        }
        for index in (0..group.len()).rev() {
            let left_out = group.remove(index);
            if group.is_empty() || is_satisfiable(rules, &group) != Some(false) {
                group.insert(index, left_out);
            }
        }
        let subject = if group.len() == 1 { "this rule" } else { "these rules together" };
        return Err(contradiction(&format!("no run with an event can satisfy {subject}"), &group, None));
    }
    Ok(untested)
}

fn contradiction(message: &str, rules: &[&Rule], help: Option<String>) -> RulesError {
    let mut others: Vec<Place> = rules.iter().map(|rule| rule.place.clone()).collect();
    RulesError { place: others.remove(rules.len() - 1), message: message.to_owned(), help, others }
}

fn has_same_key(one: &Rule, other: &Rule) -> bool {
    one.key.iter().all(|part| other.key.contains(part)) && other.key.iter().all(|part| one.key.contains(part))
}

fn implies(rules: &Rules, one: PatternId, other: PatternId) -> bool {
    one == other || rules.patterns[one].implies(&rules.patterns[other], |_| Domain::Anything)
}

/// How one rule calls a pair valid where the other calls it invalid.
fn disagreement(rules: &Rules, one_rule: &Rule, other_rule: &Rule) -> Option<String> {
    let (Claim::Succession(one), Claim::Succession(other)) = (&one_rule.claim, &other_rule.claim) else {
        return None;
    };
    let overlap = |ends: [Option<PatternId>; 2]| match ends {
        [Some(one), Some(other)] => implies(rules, one, other) || implies(rules, other, one),
        _ => ends == [None, None],
    };
    if one.valid == other.valid || !overlap([one.first, other.first]) || !overlap([one.second, other.second])
    {
        return None;
    }
    let values = allows_and_forbids(rules, one, other).or_else(|| allows_and_forbids(rules, other, one))?;
    let named = one_rule.terms.iter().chain(&other_rule.terms);
    let values = values.iter().filter_map(|(reading, value)| {
        let (_, place) = named.clone().find(|(term, _)| *reading == Reading::Term(*term))?;
        Some(format!("{} is {value}", place.written()))
    });
    let values = Vec::from_iter(values).join(" and ");
    let when = if values.is_empty() { values } else { format!(" when {values}") };
    Some(format!("one calls a pair of events valid, and the other calls it invalid{when}"))
}

fn allows_and_forbids(
    rules: &Rules,
    allowing: &Succession,
    forbidding: &Succession,
) -> Option<Vec<(Reading, Value<'static>)>> {
    // An event that only the forbidding rule sees may come between the two, which satisfies both rules.
    let is_seen = |event: &PatternId| {
        [forbidding.first, forbidding.second].contains(&Some(*event))
            || allowing.set.iter().any(|member| implies(rules, *event, *member))
    };
    if !forbidding.set.iter().all(is_seen) {
        return None;
    }
    let mut parts = vec![allowing.valid.clone(), !forbidding.valid.clone()];
    for (number, term) in rules.terms.iter().enumerate() {
        let Term::Count(counted) = *term else { continue };
        let count = Condition::Variable(Reading::Term(number));
        let none: Test = Condition::binary(Operator::Equal, count, Condition::Constant(Value::Integer(0)));
        match allowing.first {
            None if allowing.set.contains(&counted) => parts.push(none),
            Some(first) if first == counted => parts.push(!none),
            _ => {}
        }
    }
    let domain = |reading: &Reading| match reading {
        Reading::Term(term) if matches!(rules.terms[*term], Term::Count(_) | Term::Processes(_)) => {
            Domain::Count
        }
        _ => Domain::Anything,
    };
    match Condition::All(parts).example(domain) {
        Example::Found(values) => {
            Some(values.into_iter().map(|(reading, value)| (reading.clone(), value)).collect())
        }
        Example::Impossible | Example::Unknown => None,
    }
}

/// The atoms and the formula of a rule that is one.
fn as_formula(rule: &Rule) -> Option<(Vec<Atom>, Formula)> {
    match &rule.claim {
        Claim::Temporal(temporal) => Some((temporal.atoms.clone(), temporal.formula.clone())),
        Claim::Never(event) => Some((vec![Atom::Event(*event)], always_not(Formula::Atom(0)))),
        Claim::Invariant(test) => {
            Some((vec![Atom::History(test.clone())], Formula::Always(Box::new(Formula::Atom(0)))))
        }
        _ => None,
    }
}

fn always_not(formula: Formula) -> Formula {
    Formula::Always(Box::new(Formula::Not(Box::new(formula))))
}

/// Sets of rules that speak of the same sequence of events. Each has an `ltl` rule.
fn temporal_groups(rules: &Rules) -> Vec<Vec<&Rule>> {
    // With `among`, a formula's own atoms also choose the events that it sees.
    let view = |rule: &Rule| match &rule.claim {
        Claim::Temporal(temporal) if temporal.among.is_empty() => Some(Vec::new()),
        Claim::Temporal(_) => {
            let mut seen: Vec<PatternId> = rule.mentions.iter().map(|(pattern, _)| *pattern).collect();
            seen.sort_unstable();
            Some(seen)
        }
        _ => None,
    };
    let mut groups: Vec<Vec<&Rule>> = Vec::new();
    for rule in rules.rules.iter().filter(|rule| view(rule).is_some()) {
        if groups.iter().any(|group| group.iter().any(|each| std::ptr::eq(*each, rule))) {
            continue;
        }
        let fits = |other: &&Rule| {
            has_same_key(rule, other)
                && as_formula(other).is_some()
                && view(other).is_none_or(|_| view(other) == view(rule))
        };
        let mut others: Vec<&Rule> = rules.rules.iter().filter(fits).collect();
        if others.len() <= MOST_TESTED_AT_ONCE {
            groups.push(others);
            continue;
        }
        let mut group = Vec::new();
        let mut atoms: IndexSet<Atom> = as_formula(rule).into_iter().flat_map(|(atoms, _)| atoms).collect();
        let own = |other: &Rule| as_formula(other).map(|(atoms, _)| atoms).unwrap_or_default();
        while let Some(index) = others.iter().position(|other| {
            std::ptr::eq(*other, rule) || own(other).iter().any(|atom| atoms.contains(atom))
        }) {
            atoms.extend(own(others[index]));
            group.push(others.remove(index));
        }
        groups.push(group);
    }
    groups
}

/// `None` if the conjunction is too large.
fn is_satisfiable(rules: &Rules, group: &[&Rule]) -> Option<bool> {
    // Most rules hold on a run of one event that they do not name.
    let holds_when_idle = |rule: &&Rule| match &rule.claim {
        Claim::Temporal(temporal) => {
            let mut reader = temporal.automaton.reader();
            let after = reader.step(reader.start(), temporal.idle_letter(rules));
            reader.may_end(after)
        }
        Claim::Invariant(test) => rules.holds_at_start(test),
        _ => true,
    };
    if group.iter().all(holds_when_idle) {
        return Some(true);
    }
    let mut atoms = IndexSet::new();
    let mut parts = Vec::new();
    for (own_atoms, formula) in group.iter().filter_map(|rule| as_formula(rule)) {
        let numbers: Vec<u32> = own_atoms.into_iter().map(|atom| atoms.insert_full(atom).0 as u32).collect();
        parts.push(formula.renumbered(&numbers));
    }
    if atoms.len() > 64 {
        return None;
    }
    for (one, one_atom) in atoms.iter().enumerate() {
        for (other, other_atom) in atoms.iter().enumerate().take(one) {
            for signs in [[true, true], [true, false], [false, true], [false, false]] {
                if excludes(rules, [one_atom, other_atom], signs) {
                    let [one, other] = [(one, signs[0]), (other, signs[1])].map(|(number, sign)| {
                        let atom = Box::new(Formula::Atom(number as u32));
                        if sign { atom } else { Box::new(Formula::Not(atom)) }
                    });
                    parts.push(always_not(Formula::And(one, other)));
                }
            }
        }
    }
    Some(FiniteAutomaton::new(&Formula::joined(&mut parts, Formula::And)).ok()?.accepts_some_letters())
}

/// Whether the two atoms never have these two truth values at once.
fn excludes(rules: &Rules, atoms: [&Atom; 2], signs: [bool; 2]) -> bool {
    fn is_impossible<V: Clone + PartialEq>(conditions: [&Condition<V>; 2], signs: [bool; 2]) -> bool {
        let signed = conditions
            .into_iter()
            .zip(signs)
            .map(|(each, sign)| if sign { each.clone() } else { !each.clone() });
        Condition::All(signed.collect()).example(|_| Domain::Anything) == Example::Impossible
    }
    match atoms {
        [Atom::Event(one), Atom::Event(other)] => {
            is_impossible([&rules.patterns[*one], &rules.patterns[*other]], signs)
        }
        [Atom::History(one), Atom::History(other)] => is_impossible([one, other], signs),
        _ => false,
    }
}
