//! What a check finds in one trace.

use heddle_logic::condition::Value;
use heddle_trace::EventId;

use crate::Coverage;

/// In order of weight.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Verdict {
    Pass,
    Inconclusive,
    Fail,
}

#[derive(Clone, Debug)]
pub struct Report {
    /// One for each rule, in their order.
    pub rules: Vec<RuleReport>,
    pub coverage: Coverage,
    /// Whether what had not happened by the end of the trace was taken never to happen.
    pub is_complete: bool,
}

#[derive(Clone, Debug, Default)]
pub struct RuleReport {
    /// How many values of the key were judged. A rule with no key has one.
    pub keys: u64,
    pub(crate) counts: [u64; Standing::ALL.len()],
    /// One for each of the first keys that did not hold, the gravest first.
    pub findings: Vec<Finding>,
    pub lacks: Vec<Lack>,
}

/// How a key stands that is not known to hold, the gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Standing {
    /// Violated in every order that the run allows.
    Happened,
    /// Violated in some order, and not in another.
    CouldHappen,
    /// Violated in some order. The budget ran out before an order was found in which it is not.
    AtLeastCouldHappen,
    /// The budget ran out before a violation was found.
    Undecided,
    /// Violated unless events that the trace does not have put it right.
    Open,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub standing: Standing,
    pub key: Vec<Value<'static>>,
    pub breach: Breach,
    /// The events at fault, as `breach` describes them.
    pub events: Vec<EventId>,
    /// The events that the rule sees, in an order that the run allows, up to the violation.
    pub order: Vec<EventId>,
    /// The counts and other values that the rule reads, as they then were.
    pub values: Vec<(String, Value<'static>)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Breach {
    /// The second event directly follows the first, where it is not valid.
    Succession,
    /// The event comes first.
    First,
    /// The event comes last, or there is none.
    Last,
    /// The last of the events refuses what is valid after the other, or at the start.
    Refusal,
    NotPreceded,
    NotFollowed,
    /// The events are those that match.
    Occurrence,
    Concurrency,
    /// The condition is false after the event, or at the start.
    Invariant,
    /// No way to go on after the event satisfies the formula.
    Formula,
    /// The run ends while the formula still asks for something.
    Unfulfilled,
    /// Nothing was found.
    Unknown,
}

/// Events that a rule names, but that lack something it needs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lack {
    /// The term that cannot be read, as it is written, or `None` for the key.
    pub term: Option<String>,
    pub events: u64,
    pub first: EventId,
}

impl Standing {
    pub const ALL: [Self; 5] =
        [Self::Happened, Self::CouldHappen, Self::AtLeastCouldHappen, Self::Undecided, Self::Open];

    pub fn is_violation(self) -> bool {
        self < Self::Undecided
    }
}

impl Report {
    /// A rule that is [vacuous](Coverage::is_vacuous) makes it inconclusive. For several runs, take
    /// the verdicts of the rules and merge the coverage instead.
    pub fn verdict(&self) -> Verdict {
        let verdicts = self.rules.iter().enumerate().map(|(number, rule)| {
            rule.verdict().max(if self.coverage.is_vacuous(number) {
                Verdict::Inconclusive
            } else {
                Verdict::Pass
            })
        });
        verdicts.max().unwrap_or(Verdict::Pass)
    }
}

impl RuleReport {
    /// How many keys stand so.
    pub fn count(&self, standing: Standing) -> u64 {
        self.counts[standing as usize]
    }

    pub fn verdict(&self) -> Verdict {
        match Standing::ALL.into_iter().find(|standing| self.count(*standing) > 0) {
            Some(standing) if standing.is_violation() => Verdict::Fail,
            None if self.lacks.is_empty() => Verdict::Pass,
            _ => Verdict::Inconclusive,
        }
    }

    /// Adds the keys of `later`, keeping the `most` gravest findings.
    pub(crate) fn add(&mut self, later: Self, most: usize) {
        self.keys += later.keys;
        self.counts = std::array::from_fn(|index| self.counts[index] + later.counts[index]);
        self.findings.extend(later.findings);
        self.findings.sort_by_key(|finding| finding.standing);
        self.findings.truncate(most);
        later.lacks.into_iter().for_each(|lack| self.add_lack(lack));
    }

    pub(crate) fn add_lack(&mut self, lack: Lack) {
        match self.lacks.iter_mut().find(|known| known.term == lack.term) {
            Some(known) => known.events += lack.events,
            None => self.lacks.push(lack),
        }
    }
}
