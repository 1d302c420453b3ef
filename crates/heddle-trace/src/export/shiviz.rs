//! The file that ShiViz uploads: a line with the pattern, one with the delimiter of runs, and the log.

use std::io::Write;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{ExportError, is_unprintable};
use crate::clock::{self, Clock};
use crate::{EventId, Kind, Trace};

const HEADING: &str = "(?<host>\\S*) (?<clock>{.*})\\n(?<event>.*)\n\n";
/// Every line has a whole clock, so without a limit the log could be as long as the square of the trace.
pub const MOST_SHIVIZ_HOSTS: usize = 1000;
const BUFFER_BYTES: usize = 256 << 10;
/// ShiViz keeps its hosts in plain JavaScript objects, which have these properties from the start.
const INHERITED: &[&str] = &[
    "__defineGetter__",
    "__defineSetter__",
    "__lookupGetter__",
    "__lookupSetter__",
    "__proto__",
    "constructor",
    "hasOwnProperty",
    "isPrototypeOf",
    "propertyIsEnumerable",
    "toLocaleString",
    "toString",
    "valueOf",
];

struct Log<'a> {
    trace: &'a Trace,
    hosts: Vec<String>,
    /// The rest of each process's latest clock, as text. Only an event with a cause changes it.
    others: Vec<Option<String>>,
    text: String,
}

pub fn write(trace: &Trace, output: &mut impl Write) -> Result<(), ExportError> {
    if let Some(event) = too_wide(trace) {
        return Err(ExportError::TooWideForShiViz(trace.address(event)));
    }
    let mut log =
        Log { trace, hosts: hosts(trace), others: vec![None; trace.processes().len()], text: HEADING.into() };
    let mut written = Ok(());
    clock::sweep(trace, |event, clock| {
        if written.is_ok() {
            log.add(event, clock);
        }
        if log.text.len() >= BUFFER_BYTES {
            written = output.write_all(log.text.as_bytes());
            log.text.clear();
        }
    });
    Ok(written.and_then(|()| output.write_all(log.text.as_bytes()))?)
}

/// An event whose clock has too many hosts. The last of each process has the most.
fn too_wide(trace: &Trace) -> Option<EventId> {
    let mut found = None;
    if trace.processes().len() > MOST_SHIVIZ_HOSTS {
        clock::sweep(trace, |event, clock| {
            if found.is_none() && trace.next(event).is_none() {
                let mut hosts = 1;
                clock.others(|_, _| hosts += 1);
                found = (hosts > MOST_SHIVIZ_HOSTS).then_some(event);
            }
        });
    }
    found
}

impl Log<'_> {
    fn add(&mut self, event: EventId, clock: Clock) {
        let Self { trace, hosts, text, .. } = self;
        let (row, mut digits) = (trace.row(event), itoa::Buffer::new());
        // ShiViz has no simultaneous events, so the send of a rendezvous goes before its receive.
        let receive =
            trace.simultaneous(event).filter(|_| row.kind() == Kind::Send).map(|receive| trace.row(receive));
        let known = self.others[row.process.index()].take();
        let is_current = known.is_some() && receive.is_none() && trace.causes(event).is_empty();
        let mut others = known.unwrap_or_default();
        if !is_current {
            others.clear();
            clock.others(|process, count| {
                let count = count - u32::from(receive.is_some_and(|receive| receive.process == process));
                if count > 0 {
                    others.extend([",\"", &hosts[process.index()], "\":", digits.format(count)]);
                }
            });
        }
        let host = &hosts[row.process.index()];
        text.extend([host, " {\"", host, "\":", digits.format(row.position + 1), &others, "}\n"]);
        if receive.is_none() && trace.next(event).is_some() {
            self.others[row.process.index()] = Some(others);
        }
        let start = text.len();
        trace.action(event, |before, part| {
            text.push_str(before);
            match part.bytes().all(|byte| (b' '..=b'~').contains(&byte)) {
                true => text.push_str(part),
                false => text.push_str(&part.replace(is_unprintable, " ")),
            }
        });
        // This is how the usual delimiter of runs starts.
        if text[start..].starts_with("===") {
            text.insert(start, ' ');
        }
        // ShiViz trims the log, which would take a blank last line away.
        if text[start..].trim().is_empty() {
            text.push('-');
        }
        text.push('\n');
    }
}

/// Distinct names that match `\S*` and need no escape in JSON. A name that is safe stays as it is.
fn hosts(trace: &Trace) -> Vec<String> {
    let is_unsafe = |character: char| {
        character.is_whitespace() || is_unprintable(character) || "\"\\".contains(character)
    };
    let is_safe = |name: &str| !name.is_empty() && !name.contains(is_unsafe) && !INHERITED.contains(&name);
    let names = trace.processes().map(|process| trace.process_name(process));
    let mut taken: FxHashSet<String> = names.clone().filter(|name| is_safe(name)).map(String::from).collect();
    let mut copies: FxHashMap<String, u32> = FxHashMap::default();
    let mut renamed = |name: &str| {
        let stem = name.replace(is_unsafe, "_");
        let (mut host, copy) = (stem.clone(), copies.entry(stem.clone()).or_insert(1));
        while !is_safe(&host) || !taken.insert(host.clone()) {
            *copy += 1;
            host = format!("{stem}_{copy}");
        }
        host
    };
    names.map(|name| if is_safe(name) { name.to_owned() } else { renamed(name) }).collect()
}
