//! An application's own log, JSON or text, read through a mapping.

mod fields;
mod line;
mod mapping;
mod settings;
mod skew;
mod template;
mod timeline;

use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use line::Reading;
pub use mapping::{Mapping, parse};
use rustc_hash::FxHashMap;
use timeline::Timeline;

use super::json::Object;
use super::{Extras, Skipped, counted};
use crate::read::LINE_BYTES;
use crate::{Detail, Error, EventId, Events, Fault, Kind, Place, Record};

const BUFFER_BYTES: usize = 256 << 10;

impl Mapping {
    /// Whether `files` names this file, by its name alone or by its path.
    pub fn names(&self, path: &Path) -> bool {
        let tails = path.ancestors().filter_map(|folder| path.strip_prefix(folder).ok());
        tails.into_iter().any(|tail| self.files.iter().any(|glob| glob.is_match(tail)))
    }

    /// None if no line of `head` is an event. Else the time of the first, if it has one.
    pub fn first_time(&self, head: &str) -> Option<Option<u64>> {
        head.lines().find_map(|text| match self.read(text.trim_end(), "log", &mut []) {
            Ok(Reading::Event(line)) => Some(line.time().ok().flatten()),
            _ => None,
        })
    }
}

#[derive(Default)]
pub struct Collector {
    skipped: Skipped,
    timeline: Timeline,
    /// For each mapping in use, by field: whether some line had it.
    seen: Vec<(usize, Vec<bool>)>,
    /// Under `duplicates`, the first send of each id.
    first_sends: FxHashMap<usize, EventId>,
    extras: Extras,
    data: (Object, String),
}

impl Collector {
    /// Reads a file through the mapping of this `number`. False if it gave no event.
    pub fn read(
        &mut self,
        name: &str,
        input: impl Read,
        (number, mapping): (usize, &Mapping),
        is_growing: bool,
        events: &mut Events,
    ) -> Result<bool, Error> {
        events.begin_file(name);
        if !self.seen.iter().any(|(known, _)| *known == number) {
            self.seen.push((number, vec![false; mapping.fields.len()]));
        }
        let seen = self.seen.iter().position(|(known, _)| *known == number).expect("it was just added");
        let stem = Path::new(name).file_name().unwrap_or_default().to_string_lossy();
        // A rotated file, such as `api.log.1`, is of the same process as `api.log`.
        let stem = stem
            .split_once(".log")
            .map(|(stem, _)| stem)
            .or(stem.rsplit_once('.').map(|(stem, _)| stem))
            .unwrap_or(&stem);
        let (mut input, mut bytes) = (BufReader::with_capacity(BUFFER_BYTES, input), Vec::new());
        let (events_before, mut broken) = (events.len(), None);
        for line in 1.. {
            let place = || Place::line(name, line);
            bytes.clear();
            let length = (&mut input).take(LINE_BYTES as u64).read_until(b'\n', &mut bytes);
            let is_ended = bytes.ends_with(b"\n");
            match length.map_err(|error| place().error(error))? {
                LINE_BYTES => return Err(place().error(Fault::LongLine)),
                0 => break,
                _ if is_growing && !is_ended => break,
                _ => {}
            }
            let text =
                std::str::from_utf8(&bytes).map_or_else(|_| String::from_utf8_lossy(&bytes), Into::into);
            let text = text.trim_start_matches('\u{feff}').trim_end();
            if text.is_empty() {
                continue;
            } else if let Some(error) = broken {
                return Err(error);
            }
            let may_be_torn = !is_ended && events.len() > events_before;
            match mapping.read(text, stem, &mut self.seen[seen].1) {
                Ok(Reading::Event(read)) => match self.add(&read, mapping, line, events) {
                    Err(error) if may_be_torn => broken = Some(error),
                    added => added?,
                },
                Ok(Reading::Skipped) => self.skipped.by_rule += 1,
                Ok(Reading::Unknown) => self.skipped.add(name, line),
                Err(error) if error.is_eof() || may_be_torn => broken = Some(place().bad_json(&error)),
                Err(error) => return Err(place().bad_json(&error)),
            }
        }
        events.torn.extend(broken.map(|error| Place { column: None, ..error.place }));
        Ok(events.len() > events_before)
    }

    fn add(
        &mut self,
        read: &line::Line,
        mapping: &Mapping,
        line: u64,
        events: &mut Events,
    ) -> Result<(), Error> {
        let record = read.record(&mut self.extras).inspect_err(|_| self.extras = Extras::default());
        let mut record = record.map_err(|message| events.line_place(line).malformed(message))?;
        let is_send = mapping.duplicates && record.kind == Kind::Send.name();
        if is_send && self.is_sent_again(&record, events) {
            // No key gives this id, in which a backslash escapes nothing.
            record.id = record.id.map(|id| format!("{id}\\again").into());
        }
        let data = (events.detail() == Detail::All).then(|| read.data(&mut self.data.0, &mut self.data.1));
        self.extras.push(record, data.flatten(), line, events)?;
        let event = EventId::new(events.len() - 1);
        if let Some(id) = events.id_number(event).filter(|_| is_send) {
            self.first_sends.entry(id).or_insert(event);
        }
        self.timeline.add(event, mapping.skew, events);
        Ok(())
    }

    /// Where the network repeats messages, a receive proves no more than the first send of its key.
    fn is_sent_again(&self, send: &Record, events: &Events) -> bool {
        let first = send.id.as_ref().and_then(|id| self.first_sends.get(&events.find_id(id)?));
        first.is_some_and(|&first| {
            let row = events.row(first);
            events.process_name(row.process) == send.process
                && row.peer.map(|peer| events.name(peer)) == send.peer.as_deref()
        })
    }

    pub fn finish(self, mappings: &[Mapping], events: &mut Events, is_growing: bool) -> Result<(), Error> {
        if self.seen.is_empty() {
            return Ok(());
        }
        self.skipped.report("does not fit the mapping", events);
        if !is_growing {
            for (number, seen) in &self.seen {
                let mapping = &mappings[*number];
                events.warnings.extend(doubtful_fields(mapping, seen));
            }
            let doubts = doubtful_pairs(events);
            events.warnings.extend(doubts);
        }
        self.timeline.order(events)
    }
}

/// A misspelt path would otherwise just be empty everywhere, and one without braces the same everywhere.
fn doubtful_fields(mapping: &Mapping, seen: &[bool]) -> Vec<String> {
    let groups = Vec::from_iter(mapping.groups());
    let doubts = mapping.fields.wanted().filter_map(|field| {
        let path = mapping.fields.path(field);
        match (mapping.unbraced.contains(&field), seen[field]) {
            (true, true) => {
                Some(format!("the mapping has \"{path}\" as plain text; the field is \"{{{path}}}\""))
            }
            (false, false) if !groups.contains(&field) => {
                Some(format!("the mapping names `{path}`, which no line has"))
            }
            _ => None,
        }
    });
    doubts.collect()
}

/// Repeats of a key pair in order. With some lost, the order holds but the pairs may be off. With
/// some doubled, not even the order is sure.
fn doubtful_pairs(events: &Events) -> Vec<String> {
    let mut counts = vec![(0_u32, 0_u32); events.id_count()];
    for (event, row) in events.rows() {
        match (row.kind(), events.id_number(event)) {
            (Kind::Send, Some(id)) => counts[id].0 += 1,
            (Kind::Receive, Some(id)) => counts[id].1 += 1,
            _ => {}
        }
    }
    let keys = |is_counted: fn(u32, u32) -> bool, consequence: &str| {
        let count =
            counts.iter().filter(|&&(sends, receives)| sends > 1 && is_counted(sends, receives)).count();
        (count > 0).then(|| format!("{} {consequence}", counted(count, "repeated key")))
    };
    let lost = keys(
        |sends, receives| 0 < receives && receives < sends,
        "had fewer receives than sends; the order holds, but such a receive may be paired with too early a send",
    );
    let doubled = keys(
        |sends, receives| receives > sends,
        "had more receives than sends; if the network repeats messages, set `duplicates = true` in the mapping",
    );
    lost.into_iter().chain(doubled).collect()
}
