//! Events, findings, times and tables, shown the same way by every subcommand. Whatever these
//! functions give is safe to print.

use std::fmt::Write;

use anstream::adapter::strip_str;
use heddle_trace::{EventId, Finding, Kind, Offer, Symbol, Trace};
use indicatif::HumanCount;
use serde_json::{Value, json};
use unicode_width::UnicodeWidthStr;

use crate::view::{FAINT, STRONG, UNSURE, plain, styled};

/// A longer text or `data` is cut here.
const TEXT_BYTES: usize = 100;

/// How long a list may be.
#[derive(clap::Args, Clone, Copy)]
#[group(skip)]
pub struct Limit {
    /// List at most this many of each thing; 0 lists all [default: 20, or 1000 with --json]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
}

impl Limit {
    pub fn most(self, json: bool) -> usize {
        match self.limit {
            Some(0) => usize::MAX,
            Some(limit) => limit,
            None if json => 1000,
            None => 20,
        }
    }
}

/// The line that ends a list which was cut, or nothing.
pub fn more(total: usize, shown: usize) -> String {
    match total.saturating_sub(shown) {
        0 => String::new(),
        more => format!("  {}\n", styled(FAINT, format!("and {} more (--limit 0 lists all)", number(more)))),
    }
}

pub fn name(trace: &Trace, symbol: Symbol) -> String {
    short(trace.name(symbol))
}

pub fn address(trace: &Trace, event: EventId) -> String {
    plain(trace.address(event))
}

pub fn short(text: &str) -> String {
    let kept = &text[..text.floor_char_boundary(TEXT_BYTES)];
    plain(kept) + if kept.len() < text.len() { "…" } else { "" }
}

/// What the event did, such as `send prepare m7 to n2`. A receive is described by its send too.
pub fn action(trace: &Trace, event: EventId) -> String {
    let mut text = String::new();
    trace.action(event, |before, part| text.extend([before, &short(part)]));
    text
}

/// Its position in the program's source, or nothing.
pub fn source(trace: &Trace, event: EventId) -> String {
    trace.row(event).at.map_or(String::new(), |at| styled(FAINT, name(trace, at)))
}

/// The address, the action and the source position, for a row of a [`table`].
pub fn cells(trace: &Trace, event: EventId) -> Vec<String> {
    vec![styled(STRONG, address(trace, event)), action(trace, event), source(trace, event)]
}

/// The same on one line.
pub fn event(trace: &Trace, event: EventId) -> String {
    cells(trace, event).join("  ").trim_end().to_owned()
}

/// The event's own fields, with its `address` and its place in the trace's files.
pub fn event_json(trace: &Trace, event: EventId) -> Value {
    let place = trace.place(event);
    let (address, mut object) = (trace.address(event), json!(trace.event(event)));
    object["address"] = address.into();
    object["trace_line"] = format!("{}:{}", place.file, place.line.unwrap_or(0)).into();
    object
}

/// Such as `send ack on replies`.
pub fn offer(trace: &Trace, offer: &Offer) -> String {
    let towards = match offer.kind {
        Kind::Send => " to ",
        Kind::Join => " ",
        _ => " from ",
    };
    let parts = [
        (" ", offer.message_type.map(|symbol| name(trace, symbol))),
        (" ", offer.data.as_ref().map(|data| short(&data.to_string()))),
        (" of ", offer.id.as_deref().map(short)),
        (towards, offer.peer.map(|symbol| name(trace, symbol))),
        (" on ", offer.channel.map(|symbol| name(trace, symbol))),
    ];
    let parts = parts.into_iter().filter_map(|(before, part)| Some(format!("{before}{}", part?)));
    name(trace, offer.kind_name) + &parts.collect::<String>()
}

pub fn offer_json(trace: &Trace, offer: &Offer) -> Value {
    let name = |symbol: Option<Symbol>| symbol.map(|symbol| trace.name(symbol));
    json!({
        "kind": trace.name(offer.kind_name),
        "channel": name(offer.channel),
        "peer": name(offer.peer),
        "type": name(offer.message_type),
        "data": offer.data,
        "id": offer.id,
    })
}

/// A note on the sends and receives that have no `id`, or nothing.
pub fn unpaired(trace: &Trace) -> String {
    match trace.unpaired() {
        0 => String::new(),
        count => format!(
            "\n{} {} of the sends and receives have no `id`, so they order nothing.\n",
            styled(UNSURE, "Note:"),
            number(count)
        ),
    }
}

pub fn finding(trace: &Trace, finding: Finding) -> String {
    match finding {
        Finding::NeverReceived { send, by } => {
            let by = by.map_or(String::new(), |by| format!(" by {}", name(trace, by)));
            format!("never received{by}: {}", event(trace, send))
        }
        Finding::NeverSent { receive } => format!("never sent: {}", event(trace, receive)),
        Finding::ReceivedTwice { send, first, again } => {
            format!(
                "received twice, by {} and {}: {}",
                address(trace, first),
                address(trace, again),
                event(trace, send)
            )
        }
        Finding::NotAddressed { send, receive } => {
            format!(
                "received by {}, to which it was not addressed: {}",
                address(trace, receive),
                event(trace, send)
            )
        }
    }
}

pub fn finding_kind(finding: Finding) -> &'static str {
    match finding {
        Finding::NeverReceived { .. } => "never-received",
        Finding::NeverSent { .. } => "never-sent",
        Finding::ReceivedTwice { .. } => "received-twice",
        Finding::NotAddressed { .. } => "not-addressed",
    }
}

pub fn finding_json(trace: &Trace, finding: Finding) -> Value {
    let (events, by) = match finding {
        Finding::NeverReceived { send, by } => (vec![send], by),
        Finding::NeverSent { receive } => (vec![receive], None),
        Finding::ReceivedTwice { send, first, again } => (vec![send, first, again], None),
        Finding::NotAddressed { send, receive } => (vec![send, receive], None),
    };
    let events: Vec<Value> = events.into_iter().map(|event| event_json(trace, event)).collect();
    json!({"kind": finding_kind(finding), "by": by.map(|by| trace.name(by)), "events": events})
}

/// `1,042`.
pub fn number(number: impl TryInto<u64>) -> String {
    HumanCount(number.try_into().unwrap_or(u64::MAX)).to_string()
}

/// Nanoseconds, to three figures: `186 µs`, `-1.50 s`.
pub fn duration(nanoseconds: impl Into<i128>) -> String {
    let nanoseconds = nanoseconds.into() as f64;
    let units = [(1e9, "s"), (1e6, "ms"), (1e3, "µs")];
    let Some((size, unit)) = units.into_iter().find(|(size, _)| nanoseconds.abs() >= *size * 0.9995) else {
        return format!("{nanoseconds} ns");
    };
    let value = nanoseconds / size;
    let decimals = usize::from(value.abs() < 99.95) + usize::from(value.abs() < 9.995);
    format!("{value:.decimals$} {unit}")
}

/// Rows in columns, indented by two. A heading that starts with `>` is set right, as for numbers.
/// With no headings there is no heading row. The cells must be safe to print, and may have styles.
pub fn table(headings: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let heading = headings.iter().map(|heading| heading.trim_start_matches('>'));
    let heading =
        heading.map(|text| if text.is_empty() { String::new() } else { styled(FAINT, text) }).collect();
    let rows: Vec<Vec<String>> = (!headings.is_empty()).then_some(heading).into_iter().chain(rows).collect();
    let width = |cell: &str| strip_str(cell).map(UnicodeWidthStr::width).sum::<usize>();
    let mut widths = vec![0; rows.iter().map(Vec::len).max().unwrap_or(0)];
    for (column, cell) in rows.iter().flat_map(|row| row.iter().enumerate()) {
        widths[column] = widths[column].max(width(cell));
    }
    let mut text = String::new();
    for row in rows {
        for (column, cell) in row.iter().enumerate().filter(|(column, _)| widths[*column] > 0) {
            let gap = " ".repeat(widths[column] - width(cell));
            let is_right = headings.get(column).is_some_and(|heading| heading.starts_with('>'));
            let _ = if is_right { write!(text, "  {gap}{cell}") } else { write!(text, "  {cell}{gap}") };
        }
        text.truncate(text.trim_end_matches(' ').len());
        text.push('\n');
    }
    text
}
