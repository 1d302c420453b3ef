//! Calls, timing and export: on seeded runs whose true answers are known, and on written cases.

mod calls;
mod clocks;
mod export;
mod processes;
mod requests;

use heddle_trace::source::{self, Options};
use heddle_trace::{EventId, Trace};
use serde_json::Value;

const SEEDS: std::ops::Range<u64> = 0..300;

fn read(text: &str) -> Trace {
    let events = source::read("run", text.as_bytes(), &Options::default());
    events.and_then(Trace::new).unwrap_or_else(|error| panic!("{error} in\n{text}"))
}

fn trace(lines: &[Value]) -> Trace {
    read(&lines.iter().fold("{\"heddle\":1}\n".to_owned(), |text, line| format!("{text}{line}\n")))
}

/// Each event is `PROCESS KIND`, then any of `KEY=VALUE`. A value that is not JSON is a string.
fn written(events: &str) -> Trace {
    let line = |text: &str| {
        let mut words = text.split_whitespace();
        let names = ["process", "kind"].map(|key| (key, words.next().unwrap().into()));
        let fields = words.map(|word| word.split_once('=').unwrap());
        let fields =
            fields.map(|(key, value)| (key, serde_json::from_str(value).unwrap_or(Value::from(value))));
        names.into_iter().chain(fields).collect()
    };
    trace(&Vec::from_iter(events.split(';').map(line)))
}

fn event(trace: &Trace, address: &str) -> EventId {
    trace.resolve(address).unwrap()[0].first
}
