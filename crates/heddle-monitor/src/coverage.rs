//! How much of each rule some runs have put to the test.

use heddle_logic::Formula;
use heddle_logic::condition::{Condition, Operator, Step, Value};
use heddle_trace::{EventId, Kind};
use rayon::prelude::*;

use crate::events::View;
use crate::events::classes::{Classes, EVENTS_IN_A_TASK};
use crate::rules::{Atom, Claim, Field, Pattern, Rule, Rules};

/// Each method takes the number of a rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Coverage {
    mentions: Vec<Vec<Mention>>,
    goals: Vec<Vec<(Goal, bool)>>,
}

/// Something that a rule names: a pattern or, in a `never` rule, also a name or field in its pattern.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mention {
    pub text: String,
    pub occurs: bool,
    /// Whether its absence suggests a slip of the pen.
    pub is_expected: bool,
}

/// What covers a rule of succession, in some order that a run allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    /// The pair, where it is valid.
    Seen,
    /// A refusal of the second event, where it is not valid.
    Refused,
}

impl Coverage {
    /// That of no run at all.
    pub fn new(rules: &Rules) -> Self {
        let mentions = rules.rules.iter().map(|rule| {
            let mention = |(text, _, is_expected)| Mention { text, occurs: false, is_expected };
            subjects(rules, rule).into_iter().map(mention).collect()
        });
        let goals =
            rules.rules.iter().map(|rule| goals(rule).into_iter().map(|goal| (goal, false)).collect());
        Self { mentions: mentions.collect(), goals: goals.collect() }
    }

    pub(crate) fn of_names(rules: &Rules, view: &View, classes: &Classes) -> Self {
        let mut coverage = Self::new(rules);
        for (rule, mentions) in rules.rules.iter().zip(&mut coverage.mentions) {
            for ((_, subject, _), mention) in subjects(rules, rule).into_iter().zip(mentions) {
                let events =
                    (0..view.trace.len()).into_par_iter().with_min_len(EVENTS_IN_A_TASK).map(EventId::new);
                mention.occurs = match subject {
                    Subject::Pattern(pattern) => classes.bits.iter().any(|bits| bits.contains(pattern)),
                    Subject::Name(name) => view.trace.symbol(&name.to_text()).is_some(),
                    Subject::Field(field) => {
                        let has_it = |event: EventId| view.field(event, field) != Value::Null;
                        // That other events have the field says nothing for those that the rule is about.
                        let is_meant = |event: EventId| {
                            let mut names = |field| Some(view.name(view.symbol(event, field)?));
                            forbidden(rules, rule)
                                .is_none_or(|pattern| pattern.decide(&mut names) != Some(false))
                        };
                        events.clone().any(|event| has_it(event) && is_meant(event))
                            || (!events.clone().any(is_meant) && events.any(has_it))
                    }
                };
            }
        }
        coverage
    }

    /// Both must be of the same rules.
    pub fn merge(&mut self, other: &Self) {
        for (own, other) in self.mentions.iter_mut().flatten().zip(other.mentions.iter().flatten()) {
            own.occurs |= other.occurs;
        }
        for (own, other) in self.goals.iter_mut().flatten().zip(other.goals.iter().flatten()) {
            own.1 |= other.1;
        }
    }

    pub fn mentions(&self, rule: usize) -> &[Mention] {
        &self.mentions[rule]
    }

    /// Each with whether it was met.
    pub fn goals(&self, rule: usize) -> &[(Goal, bool)] {
        &self.goals[rule]
    }

    /// Whether it names something that never occurred, so that its holding may mean nothing.
    pub fn is_vacuous(&self, rule: usize) -> bool {
        self.mentions[rule].iter().any(|mention| mention.is_expected && !mention.occurs)
    }

    pub fn is_covered(&self, rule: usize) -> bool {
        !self.is_vacuous(rule) && self.goals[rule].iter().all(|(_, is_met)| *is_met)
    }

    pub(crate) fn meet(&mut self, rule: usize, met: impl Fn(Goal) -> bool) {
        self.goals[rule].iter_mut().for_each(|(goal, is_met)| *is_met |= met(*goal));
    }
}

pub(crate) fn goals(rule: &Rule) -> Vec<Goal> {
    let Claim::Succession(succession) = &rule.claim else { return Vec::new() };
    let always = succession.valid.decide(&mut |_| None);
    let seen = (always != Some(false)).then_some(Goal::Seen);
    // No run shows a refusal of its own end.
    let can_be_refused = !succession.is_causal && succession.second.is_some();
    seen.into_iter().chain((always != Some(true) && can_be_refused).then_some(Goal::Refused)).collect()
}

#[derive(PartialEq)]
enum Subject<'a> {
    Pattern(usize),
    Name(&'a Value<'static>),
    Field(&'a Field),
}

/// The pattern, if all that the rule says is that no event matches it.
fn forbidden<'a>(rules: &'a Rules, rule: &Rule) -> Option<&'a Pattern> {
    let never = || Formula::Always(Formula::Not(Formula::Atom(0).into()).into());
    match &rule.claim {
        Claim::Never(pattern) => Some(&rules.patterns[*pattern]),
        Claim::Temporal(temporal) if temporal.formula == never() => match temporal.atoms[0] {
            Atom::Event(pattern) => Some(&rules.patterns[pattern]),
            Atom::History(_) => None,
        },
        _ => None,
    }
}

/// Each with its text, and whether it is expected.
fn subjects<'a>(rules: &'a Rules, rule: &Rule) -> Vec<(String, Subject<'a>, bool)> {
    let forbidden = forbidden(rules, rule);
    let patterns = rule.mentions.iter().map(|(pattern, place)| {
        (
            place.written(),
            Subject::Pattern(*pattern),
            forbidden.is_none() && !is_rare(rules, &rules.patterns[*pattern]),
        )
    });
    // What a `never` rule forbids should not occur, so only its words can show a slip.
    let words_of_rare =
        rules.rare.iter().filter(|_| forbidden.is_some()).flat_map(|rare| words(&rules.patterns[*rare]));
    let mut known: indexmap::IndexSet<String> = words_of_rare.map(|(text, _)| text).collect();
    let words = forbidden.into_iter().flat_map(words).filter(|(text, _)| known.insert(text.clone()));
    patterns.chain(words.map(|(text, subject)| (text, subject, true))).collect()
}

/// If `abort` is rare, so is `send(abort)`.
fn is_rare(rules: &Rules, pattern: &Pattern) -> bool {
    rules.rare.iter().any(|rare| rules.patterns[*rare] == *pattern)
        || matches!(pattern, Condition::All(parts) if parts.iter().any(|part| is_rare(rules, part)))
}

fn words(pattern: &Pattern) -> impl Iterator<Item = (String, Subject<'_>)> {
    let is_name = |part: &Pattern| {
        use Field::{Channel, Kind, Peer, Process, Site, Type};
        matches!(part, Condition::Variable(Kind | Type | Process | Peer | Channel | Site))
    };
    pattern.parts().flat_map(move |part| match part {
        Condition::Variable(field @ Field::Data(path)) => {
            vec![(path_text("data", path), Subject::Field(field))]
        }
        Condition::Variable(field @ Field::Other(name, path)) => {
            vec![(path_text(name, path), Subject::Field(field))]
        }
        Condition::Binary(Operator::Equal, _) | Condition::OneOf(..) if part.operands().any(is_name) => {
            let names = part.operands().filter_map(|operand| match operand {
                Condition::Constant(Value::Null) => None,
                Condition::Constant(name) if Kind::named(&name.to_text()) == Kind::Other => Some(name),
                _ => None,
            });
            names.map(|name| (name.to_string(), Subject::Name(name))).collect()
        }
        _ => Vec::new(),
    })
}

fn path_text(start: &str, path: &[Step]) -> String {
    path.iter().fold(start.to_owned(), |text, step| match step {
        Step::Field(name) => format!("{text}.{name}"),
        Step::Index(index) => format!("{text}[{index}]"),
    })
}
