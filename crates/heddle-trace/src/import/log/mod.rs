//! An application's own log, JSON or text, read through a mapping.

mod fields;
mod file;
mod line;
mod mapping;
mod revise;
mod settings;
mod skew;
mod template;

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

use file::LogFile;
use line::Reading;
pub use mapping::{Mapping, parse};
use revise::Revision;

use super::{Skipped, counted};
use crate::{Error, Events, Kind};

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
    revision: Revision,
    /// By the number of each mapping in use, and then by field: whether some line had it.
    seen: BTreeMap<usize, Vec<bool>>,
}

impl Collector {
    /// Reads a file through the mapping of this `number`. False if it gave no event.
    pub fn read(
        &mut self,
        name: &str,
        subfolder: Option<&Path>,
        input: impl Read,
        (number, mapping): (usize, &Mapping),
        is_growing: bool,
        events: &mut Events,
    ) -> Result<bool, Error> {
        let first = events.len();
        let seen = self.seen.entry(number).or_insert_with(|| vec![false; mapping.fields.len()]);
        LogFile { name, subfolder, mapping, is_growing, skipped: &mut self.skipped, seen }
            .read(input, events)?;
        self.revision.note(first, mapping, events);
        Ok(events.len() > first)
    }

    pub fn finish(self, mappings: &[Mapping], events: &mut Events, is_growing: bool) -> Result<(), Error> {
        if self.seen.is_empty() {
            return Ok(());
        }
        self.skipped.report("does not fit the mapping", events);
        self.revision.apply(events)?;
        if !is_growing {
            for (number, seen) in &self.seen {
                let mapping = &mappings[*number];
                events.warnings.extend(doubtful_fields(mapping, seen));
            }
            let doubts = doubtful_pairs(events);
            events.warnings.extend(doubts);
        }
        Ok(())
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
