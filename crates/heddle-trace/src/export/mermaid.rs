//! A Mermaid sequence diagram: a lifeline for each process, or for each service of spans.
//!
//! Mermaid's arrows take no time, so each is drawn where it arrives. Its start gets a note too if
//! the sender does something else before then.

use std::fmt::Write;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{ExportError, is_span, is_unprintable};
use crate::{Cause, EventId, Kind, Reason, Symbol, Trace};

/// Mermaid's `maxTextSize`, which a diagram cannot raise by itself.
pub const MOST_MERMAID_CHARACTERS: usize = 50_000;
const LABEL_CHARACTERS: usize = 80;

struct Diagram<'a> {
    trace: &'a Trace,
    lifelines: FxHashMap<Symbol, usize>,
    heading: String,
    /// A line is emptied when an arrow takes its place.
    lines: Vec<String>,
    /// Each lifeline's latest note, if nothing has happened on it since.
    fresh_notes: FxHashMap<usize, (EventId, usize)>,
    characters: usize,
}

pub fn diagram(trace: &Trace) -> Result<String, ExportError> {
    let (lifelines, lines, fresh_notes) = Default::default();
    let heading = "sequenceDiagram\n".to_owned();
    let mut diagram = Diagram { trace, lifelines, characters: heading.len(), heading, lines, fresh_notes };
    let lost = trace.messages().iter().filter(|message| message.receive.is_none());
    let lost: FxHashSet<EventId> = lost.filter_map(|message| message.send).collect();
    for (fit, &event) in trace.order().iter().enumerate() {
        diagram.add(event, lost.contains(&event));
        if diagram.characters > MOST_MERMAID_CHARACTERS {
            return Err(ExportError::TooLargeForMermaid { fit, events: trace.order().len() });
        }
    }
    Ok(diagram.heading + &diagram.lines.concat())
}

impl Diagram<'_> {
    fn add(&mut self, event: EventId, is_lost: bool) {
        let (trace, row) = (self.trace, self.trace.row(event));
        let here = self.lifeline(event);
        let mut is_drawn = false;
        for &Cause { event: cause, reason } in trace.causes(event) {
            let there = self.lifeline(cause);
            if reason == Reason::Capacity || (reason == Reason::After && there == here) {
                continue;
            }
            let is_reply =
                matches!(trace.row(cause).kind(), Kind::Return | Kind::Reject | Kind::Exit | Kind::End);
            let arrow = match reason {
                _ if is_reply => "-->>",
                Reason::Message | Reason::Spawn => "-)",
                _ => "->>",
            };
            let shown = if reason == Reason::After { event } else { cause };
            let label = self.label(shown);
            let note = self.fresh_notes.remove(&there);
            if let Some((_, line)) = note.filter(|(noted, _)| *noted == cause && self.label(cause) == label) {
                self.characters -= width(&std::mem::take(&mut self.lines[line]));
            }
            self.push(format!("p{there}{arrow}p{here}"), &label);
            is_drawn |= shown == event || matches!(row.kind(), Kind::Receive | Kind::Result);
        }
        self.fresh_notes.remove(&here);
        if is_drawn || matches!(row.kind(), Kind::End | Kind::Channel) {
            return;
        }
        let addressee = row.peer.filter(|_| is_lost).map(|peer| self.named_lifeline(peer));
        match addressee {
            Some(there) => self.push(format!("p{here}-xp{there}"), &self.label(event)),
            None => {
                self.fresh_notes.insert(here, (event, self.lines.len()));
                self.push(format!("Note over p{here}"), &self.label(event));
            }
        }
    }

    fn push(&mut self, statement: String, label: &str) {
        let line = format!("    {statement}: {}\n", escaped(label));
        self.characters += width(&line);
        self.lines.push(line);
    }

    fn label(&self, event: EventId) -> String {
        let (trace, row) = (self.trace, self.trace.row(event));
        let mut label = String::new();
        match trace.row(trace.events_of(row.process)[0]).message_type {
            Some(name) if matches!(row.kind(), Kind::Begin | Kind::End) => label.push_str(trace.name(name)),
            _ => trace.action(event, |before, part| label.extend([before, part])),
        }
        label
    }

    fn lifeline(&mut self, event: EventId) -> usize {
        let (trace, process) = (self.trace, self.trace.row(event).process);
        self.named_lifeline(
            trace
                .site_of(process)
                .filter(|_| is_span(trace, process))
                .unwrap_or(trace.process_symbol(process)),
        )
    }

    fn named_lifeline(&mut self, name: Symbol) -> usize {
        let next = self.lifelines.len() + 1;
        *self.lifelines.entry(name).or_insert_with(|| {
            let line = format!("    participant p{next} as {}\n", escaped(self.trace.name(name)));
            self.characters += width(&line);
            self.heading += &line;
            next
        })
    }
}

/// As JavaScript counts.
fn width(text: &str) -> usize {
    text.encode_utf16().count()
}

/// Cuts the text short, and writes as `#CODE;` whatever could end a statement or start a comment, a
/// directive, HTML, Markdown or a formula. Mermaid uses `ﬂ` and `¶` in its own marks for such codes.
fn escaped(text: &str) -> String {
    let mut safe = String::new();
    let mut characters =
        text.trim().chars().map(|character| if is_unprintable(character) { ' ' } else { character });
    for character in characters.by_ref().take(LABEL_CHARACTERS) {
        if "#;:%<>&\"`$@\\*{}ﬂ¶".contains(character) {
            let _ = write!(safe, "#{};", u32::from(character));
        } else {
            safe.push(character);
        }
    }
    safe.extend(characters.next().map(|_| '…'));
    if safe.trim().is_empty() { "#32;".to_owned() } else { safe }
}
