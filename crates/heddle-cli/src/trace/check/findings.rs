//! One finding, in words and in JSON.

use heddle_monitor::{Breach, Finding, Rule, Standing};
use heddle_trace::{EventId, Trace};
use serde_json::{Value, json};

use crate::trace::show;
use crate::view::words::{count, list};
use crate::view::{BAD, FAINT, plain, styled};

pub struct Shown {
    pub standing: Standing,
    /// One line.
    pub sentence: String,
    /// The events that show it, as whole lines.
    pub evidence: String,
    pub json: Value,
}

pub fn standing_name(standing: Standing) -> &'static str {
    match standing {
        Standing::Happened => "happened",
        Standing::CouldHappen => "could-happen",
        Standing::AtLeastCouldHappen => "at-least-could-happen",
        Standing::Undecided => "undecided",
        Standing::Open => "open",
    }
}

impl Shown {
    pub fn new(trace: &Trace, run: Option<&str>, rule: &Rule, finding: &Finding, most: usize) -> Self {
        let key = rule.key_names.iter().zip(&finding.key).map(|(name, value)| format!("{name} = {value}"));
        let subject =
            run.map(plain).into_iter().chain(key.map(|part| show::short(&part))).collect::<Vec<_>>();
        let subject = if subject.is_empty() { String::new() } else { subject.join(", ") + ": " };
        let (kind, what) = describe(trace, rule, finding);
        let values = finding.values.iter().map(|(term, value)| show::short(&format!("{term} = {value}")));
        let values =
            if finding.values.is_empty() { String::new() } else { format!(" ({})", list(values, 8)) };
        let events = |events: &[EventId]| {
            events.iter().map(|event| show::event_json(trace, *event)).collect::<Value>()
        };
        let order = &finding.order[finding.order.len().saturating_sub(most)..];
        let json = json!({
            "standing": standing_name(finding.standing),
            "kind": kind,
            "run": run,
            "key": rule.key_names.iter().zip(&finding.key).map(|(name, value)| (name, value_json(value))).collect::<Value>(),
            "events": events(&finding.events[..finding.events.len().min(most.max(2))]),
            "values": finding.values.iter().map(|(term, value)| (term, value_json(value))).collect::<Value>(),
            "order": order.iter().map(|event| trace.address(*event)).collect::<Value>(),
            "order_length": finding.order.len(),
        });
        let sentence = format!("{subject}{what}{values}");
        Self { standing: finding.standing, sentence, evidence: evidence(trace, finding, most), json }
    }
}

/// Its name in JSON, and its words.
fn describe(trace: &Trace, rule: &Rule, finding: &Finding) -> (&'static str, String) {
    let addresses: Vec<String> =
        finding.events.iter().take(2).map(|event| show::address(trace, *event)).collect();
    let (first, last) =
        (addresses.first().map_or("", String::as_str), addresses.last().map_or("", String::as_str));
    let is_chance = matches!(finding.standing, Standing::CouldHappen | Standing::AtLeastCouldHappen);
    let comes = if is_chance { "can come" } else { "comes" };
    let needed =
        rule.needed.as_ref().map_or(String::new(), |place| format!("`{}`", show::short(&place.written())));
    match finding.breach {
        Breach::Succession => ("succession", format!("{last} {comes} directly after {first}")),
        Breach::First => ("first", format!("{last} {comes} first")),
        Breach::Last if addresses.is_empty() => ("last", "the run has none of these events".to_owned()),
        Breach::Last => ("last", format!("{last} {comes} last")),
        Breach::Refusal if addresses.len() == 1 => {
            ("refusal", format!("{last} refuses what is valid at the start"))
        }
        Breach::Refusal => ("refusal", format!("{last} refuses what is valid after {first}")),
        Breach::NotPreceded => ("not-preceded", format!("{last} has no {needed} in its causal past")),
        Breach::NotFollowed => ("not-followed", format!("{last} has no {needed} in its causal future")),
        Breach::Occurrence if addresses.len() == 1 => ("occurrence", format!("{first} matches")),
        Breach::Occurrence => ("occurrence", format!("{} match", count(finding.events.len(), "event"))),
        Breach::Concurrency => ("concurrency", format!("nothing orders {first} and {last}")),
        Breach::Invariant if addresses.is_empty() => ("invariant", "violated at the start".to_owned()),
        Breach::Invariant => ("invariant", format!("violated after {last}")),
        Breach::Formula => ("formula", format!("the formula cannot hold after {last}")),
        Breach::Unfulfilled => ("unfulfilled", "the run ends while the formula asks for more".to_owned()),
        Breach::Unknown => ("budget", "the search ran out of its budget".to_owned()),
    }
}

fn evidence(trace: &Trace, finding: &Finding, most: usize) -> String {
    let row = |event: &EventId| {
        let is_at_fault = !finding.order.is_empty() && finding.events.contains(event);
        let mark = if is_at_fault { styled(BAD, "   >") } else { "    ".to_owned() };
        [vec![mark], show::cells(trace, *event)].concat()
    };
    if finding.order.is_empty() {
        let shown = &finding.events[..finding.events.len().min(most.max(2))];
        return show::table(&[], shown.iter().map(row)) + &show::more(finding.events.len(), shown.len());
    }
    let (hidden, shown) = finding.order.split_at(finding.order.len().saturating_sub(most));
    let orders = match finding.standing {
        Standing::Happened => "Every order that the run allows has a violation. One of them",
        Standing::CouldHappen => "Not in every order that the run allows, but in this one",
        Standing::AtLeastCouldHappen => "In this order that the run allows, and perhaps in all",
        Standing::Undecided | Standing::Open => "As far as the trace goes",
    };
    let skipped = if hidden.is_empty() {
        String::new()
    } else {
        format!(", after {}", count(hidden.len(), "earlier event"))
    };
    format!(
        "    {}\n{}",
        styled(FAINT, format!("{orders}{skipped}:")),
        show::table(&[], shown.iter().map(row))
    )
}

fn value_json(value: &heddle_monitor::Value) -> Value {
    match value {
        heddle_monitor::Value::Text(text) => text.as_ref().into(),
        // JSON readers round what does not fit 64 bits.
        heddle_monitor::Value::Integer(number) if serde_json::Number::from_i128(*number).is_none() => {
            number.to_string().into()
        }
        other => serde_json::from_str(&other.to_string()).unwrap_or_default(),
    }
}
