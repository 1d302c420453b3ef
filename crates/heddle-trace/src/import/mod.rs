//! Turns what other tools wrote into events.

mod detect;
mod importer;
mod json;
mod lines;
mod log;
mod mappings;
mod pattern;
mod shiviz;
mod spans;
mod time;

pub use importer::Importer;
pub use mappings::SETTINGS_FILE;
use serde::Serialize;
use serde_json::value::RawValue;
pub use shiviz::list_runs;

use crate::error::json_cause;
use crate::{Detail, Error, Events, Place, Record};

impl Place {
    fn below(self, lines: u64) -> Self {
        Self { line: self.line.map(|line| line + lines), ..self }
    }
}

/// The lines that gave no event.
#[derive(Default)]
pub struct Skipped {
    by_rule: usize,
    unknown: usize,
    /// The first of the unknown.
    first: Option<Place>,
}

impl Skipped {
    fn add(&mut self, file: &str, line: u64) {
        self.unknown += 1;
        self.first.get_or_insert_with(|| Place::line(file, line));
    }

    /// Takes in those of a later part, whose line numbers leave out `lines_before`.
    fn absorb(&mut self, later: Self, lines_before: u64) {
        self.by_rule += later.by_rule;
        self.unknown += later.unknown;
        self.first = self.first.take().or(later.first.map(|place| place.below(lines_before)));
    }

    /// The count goes into the first line of the trace, so that it outlasts a conversion.
    fn report(&self, reason: &str, events: &mut Events) {
        let earlier = events.origin.get("skipped_lines").and_then(|count| count.as_u64()).unwrap_or(0);
        let total = earlier.saturating_add((self.by_rule + self.unknown) as u64);
        events.origin.insert("skipped_lines".into(), total.into());
        if let Some(place) = &self.first {
            events.warnings.push(format!("{place} {reason}; {} skipped", counted(self.unknown, "such line")));
        }
    }
}

/// The fields of an event that a [`Record`] holds as JSON, in one buffer that is used again.
#[derive(Default)]
struct Extras {
    json: Vec<u8>,
    ends: Vec<(&'static str, usize)>,
}

impl Extras {
    fn add(&mut self, key: &'static str, value: &(impl Serialize + ?Sized)) {
        serde_json::to_writer(&mut self.json, value).expect("strings and lists of them are JSON");
        self.ends.push((key, self.json.len()));
    }

    fn add_list(&mut self, key: &'static str, list: &[impl Serialize]) {
        if !list.is_empty() {
            self.add(key, list);
        }
    }

    /// Hands over the record with `data` and these fields, and starts afresh.
    fn complete<T>(
        &mut self,
        record: Record,
        data: Option<&str>,
        take: impl FnOnce(&Record) -> T,
    ) -> Result<T, String> {
        let data = data.map(serde_json::from_str).transpose().map_err(|error| json_cause(&error))?;
        let mut record = Record { data, ..record };
        let mut start = 0;
        for &(key, end) in &self.ends {
            let value: &RawValue =
                serde_json::from_slice(&self.json[start..end]).expect("it was just written");
            record.more.push((key.into(), value));
            start = end;
        }
        let taken = take(&record);
        self.json.clear();
        self.ends.clear();
        Ok(taken)
    }

    fn push(
        &mut self,
        record: Record,
        data: Option<&str>,
        line: u64,
        events: &mut Events,
    ) -> Result<(), Error> {
        let data = data.filter(|_| events.detail() == Detail::All);
        let pushed = self.complete(record, data, |record| events.push(record, line));
        pushed.map_err(|message| events.line_place(line).malformed(message))?.map(drop)
    }
}

/// Such as `1 span` or `3 spans`.
fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
