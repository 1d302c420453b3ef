//! Order and candidate sets against brute force over every schedule of seeded random programs.

mod candidates;
mod cuts;
mod order;

use heddle_testing::programs::{Features, Program, State, Style, Waits, Written};
use heddle_trace::{Detail, EventId, Events, Trace};

/// `HEDDLE_SEEDS` asks for a longer run.
fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("HEDDLE_SEEDS").map_or(usual, |count| count.parse().unwrap())
}

/// Each kind of channel alone, where its hard cases are frequent, and then all together.
fn program(seed: u64) -> Program {
    let few =
        Features { mailboxes: false, unbounded: false, bounded: false, rendezvous: false, ..Features::ALL };
    let features = match seed % 7 {
        0 => Features::NONE,
        1 => Features { unbounded: true, ..few },
        2 => Features { bounded: true, ..few },
        3 => Features { bounded: true, selects: false, selective: false, messages: 9, ..few },
        4 => Features { rendezvous: true, ..few },
        5 => Features { messages: 10, ..Features::ALL },
        _ => Features::ALL,
    };
    Program::random(seed, features)
}

fn recorded(run: &State, seed: u64) -> (Written, Trace) {
    let waits = if seed.is_multiple_of(3) { Waits::Everywhere } else { Waits::Blocked };
    let written = run.write(Style {
        waits,
        declarations: seed.is_multiple_of(5),
        shuffle: seed.is_multiple_of(2).then_some(seed),
    });
    let trace = read(&written.text);
    (written, trace)
}

fn read(text: &str) -> Trace {
    let mut events = Events::new(Detail::All);
    events.read("run", text.as_bytes()).unwrap();
    Trace::new(events).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

fn event(trace: &Trace, address: &str) -> EventId {
    trace.resolve(address).unwrap()[0].first
}
