//! Deadlocks and the state of channels: on random programs against their executor, and on written cases.

mod cases;
mod channels;
mod deadlocks;

use heddle_trace::{Detail, Events, Trace};

fn events(text: &str) -> Events {
    let mut events = Events::new(Detail::All);
    events.read("run.jsonl", text.as_bytes()).unwrap();
    events
}

fn trace(text: &str) -> Trace {
    Trace::new(events(text)).unwrap_or_else(|error| panic!("{error} in\n{text}"))
}

/// The number of the process or channel `p3` or `c3`.
fn number(name: &str) -> usize {
    name[1..].parse().unwrap()
}
