//! The library, through its public interface.

mod language;
mod oracle;
mod runs;
mod semantics;

use heddle_monitor::{Options, Report, Rules, check};
use heddle_trace::{Detail, Events, Trace};

fn trace(lines: &str, is_complete: bool) -> Trace {
    let mut events = Events::new(Detail::All);
    events.read("test", lines.as_bytes()).unwrap();
    let mut trace = Trace::new(events).unwrap();
    if is_complete {
        trace.declare_complete();
    }
    trace
}

fn report(rules: &str, trace: &Trace) -> Report {
    check(&Rules::parse(rules).unwrap_or_else(|error| panic!("{rules}: {error}")), trace, &Options::default())
}
