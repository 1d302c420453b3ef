//! The answers of all the runs, added up. What is to be shown is rendered while its trace is at hand.

use heddle_monitor::{Coverage, Goal, Rule, Rules, Standing, Verdict};
use heddle_trace::Trace;
use serde_json::{Value, json};

use super::findings::{Shown, standing_name};
use super::{Arguments, text};
use crate::status::Status;
use crate::trace::{Report, show};

pub struct Tally<'a> {
    pub rules: Vec<RuleTally<'a>>,
    pub coverage: Coverage,
    pub runs: usize,
    pub events: usize,
    pub most: usize,
    skipped_lines: u64,
    is_complete: bool,
    arguments: &'a Arguments,
}

pub struct RuleTally<'a> {
    pub rule: &'a Rule,
    verdict: Verdict,
    pub keys: u64,
    /// In the order of [`Standing::ALL`].
    pub counts: [u64; Standing::ALL.len()],
    pub findings: Vec<Shown>,
    pub lacks: Vec<Lack>,
}

pub struct Lack {
    /// `None` for the key.
    pub term: Option<String>,
    pub events: u64,
    pub first: String,
    first_json: Value,
}

impl<'a> Tally<'a> {
    pub fn new(rules: &'a Rules, arguments: &'a Arguments, json: bool) -> Self {
        let tally = |rule| {
            let (counts, findings, lacks) = Default::default();
            RuleTally { rule, verdict: Verdict::Pass, keys: 0, counts, findings, lacks }
        };
        let (coverage, rules) = (Coverage::new(rules), rules.rules().iter().map(tally).collect());
        Self {
            rules,
            coverage,
            runs: 0,
            events: 0,
            skipped_lines: 0,
            most: arguments.limit.most(json),
            is_complete: true,
            arguments,
        }
    }

    /// `run` names the trace, where there are several.
    pub fn add(&mut self, run: Option<&str>, trace: &Trace, report: heddle_monitor::Report) {
        self.runs += 1;
        self.events += trace.order().len();
        self.skipped_lines += trace.origin.get("skipped_lines").and_then(Value::as_u64).unwrap_or(0);
        self.is_complete &= report.is_complete;
        self.coverage.merge(&report.coverage);
        for (tally, report) in self.rules.iter_mut().zip(report.rules) {
            tally.verdict = tally.verdict.max(report.verdict());
            tally.keys += report.keys;
            tally
                .counts
                .iter_mut()
                .zip(Standing::ALL)
                .for_each(|(count, standing)| *count += report.count(standing));
            for finding in &report.findings {
                let place = tally.findings.partition_point(|shown| shown.standing <= finding.standing);
                if place < self.most {
                    tally.findings.insert(place, Shown::new(trace, run, tally.rule, finding, self.most));
                    tally.findings.truncate(self.most);
                }
            }
            for heddle_monitor::Lack { term, events, first } in report.lacks {
                match tally.lacks.iter_mut().find(|known| known.term == term) {
                    Some(known) => known.events += events,
                    None => {
                        let (first, first_json) = (show::event(trace, first), show::event_json(trace, first));
                        tally.lacks.push(Lack { term, events, first, first_json });
                    }
                }
            }
        }
    }

    /// One word for the gravest thing about a rule, and its status.
    pub fn outcome(&self, rule: usize) -> (&'static str, Status) {
        let tally = &self.rules[rule];
        let status = if tally.verdict == Verdict::Fail { Status::Fail } else { Status::Inconclusive };
        match tally.findings.first() {
            Some(shown) => (standing_name(shown.standing), status),
            None if tally.verdict != Verdict::Pass => ("unreadable", status),
            None if self.coverage.is_vacuous(rule) => {
                ("vacuous", if self.arguments.allow_vacuous { Status::Pass } else { status })
            }
            None if self.arguments.require_coverage && !self.coverage.is_covered(rule) => {
                ("uncovered", status)
            }
            None => ("holds", Status::Pass),
        }
    }

    pub fn report(&self) -> Report {
        let status = (0..self.rules.len()).map(|rule| self.outcome(rule).1).fold(Status::Pass, Ord::max);
        let json = json!({
            "verdict": status.name(),
            "runs": self.runs,
            "events": self.events,
            "skipped_lines": self.skipped_lines,
            "complete": self.is_complete,
            "covered": self.covered(),
            "rules": (0..self.rules.len()).map(|rule| self.json(rule)).collect::<Value>(),
        });
        Report { status, text: text::report(self, status), json }
    }

    pub fn covered(&self) -> usize {
        (0..self.rules.len()).filter(|rule| self.coverage.is_covered(*rule)).count()
    }

    fn json(&self, rule: usize) -> Value {
        let (tally, (outcome, status)) = (&self.rules[rule], self.outcome(rule));
        let mut object = rule_json(tally.rule);
        object["verdict"] = status.name().into();
        object["outcome"] = outcome.into();
        object["keys"] = tally.keys.into();
        object["counts"] = Standing::ALL.map(standing_name).into_iter().zip(tally.counts).collect();
        object["findings"] = tally.findings.iter().map(|shown| shown.json.clone()).collect();
        let lack = |lack: &Lack| json!({"lacks": lack.term.as_deref().unwrap_or("key"), "events": lack.events, "first": lack.first_json});
        object["unreadable"] = tally.lacks.iter().map(lack).collect();
        let absent = self.coverage.mentions(rule).iter().filter(|mention| !mention.occurs);
        object["coverage"] = json!({
            "covered": self.coverage.is_covered(rule),
            "vacuous": self.coverage.is_vacuous(rule),
            "unmatched": absent.map(|mention| mention.text.as_str()).collect::<Value>(),
        });
        for (goal, is_met) in self.coverage.goals(rule) {
            object["coverage"][if *goal == Goal::Seen { "seen" } else { "refused" }] = (*is_met).into();
        }
        object
    }
}

pub fn rule_json(rule: &Rule) -> Value {
    json!({"name": rule.name, "rule": rule.place.written(), "at": rule.place.to_string()})
}
