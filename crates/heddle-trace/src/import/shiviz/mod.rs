//! Logs with vector clocks, as GoVector writes them and ShiViz reads them.

mod clocks;
mod layout;
mod run;

pub use layout::is_recognised;
use regex::Regex;
use run::Run;
use rustc_hash::FxHashMap;

use super::lines::{LineCounter, whole_lines, without_colours};
use crate::source::Options;
use crate::{Error, Place};

/// The runs of all files so far. Those of one name are parts of one run, as when each host has a file.
pub struct Collector {
    pattern: Option<Regex>,
    delimiter: Option<Option<Regex>>,
    is_growing: bool,
    runs: Vec<Run>,
    /// By its name, and how many runs of that name came before it in its file.
    numbers: FxHashMap<(String, usize), usize>,
}

impl Collector {
    pub fn new(options: &Options) -> Result<Self, Error> {
        let refuse = |option| move |message| Place::file(option).malformed(message);
        let pattern =
            options.pattern.as_deref().map(layout::event_pattern).transpose().map_err(refuse("--pattern"))?;
        let delimiter =
            options.delimiter.as_deref().map(layout::delimiter).transpose().map_err(refuse("--delimiter"))?;
        Ok(Self {
            pattern,
            delimiter,
            is_growing: options.is_growing,
            runs: Vec::new(),
            numbers: FxHashMap::default(),
        })
    }

    /// False if no line of the file is an event.
    pub fn read(&mut self, file: &str, text: String) -> Result<bool, Error> {
        let text = if text.contains('\r') { text.replace("\r\n", "\n") } else { text };
        let text = without_colours(&text);
        let mut log = if self.is_growing { whole_lines(&text) } else { &text };
        let mut lines = LineCounter::new(&text);
        let (mut pattern, mut delimiter) = (self.pattern.clone(), self.delimiter.clone());
        if let Some((own_pattern, own_delimiter, rest)) = layout::upload_header(log) {
            let line = lines.line_of(own_pattern);
            let refuse = |line| move |message| Place::line(file, line).malformed(message);
            if pattern.is_none() {
                pattern = Some(layout::event_pattern(own_pattern).map_err(refuse(line))?);
            }
            if delimiter.is_none() {
                delimiter = layout::delimiter(own_delimiter).map_err(refuse(line + 1))?.map(Some);
            }
            log = rest;
        }
        let delimiter = delimiter.as_ref().map_or(Some(layout::usual_delimiter()), Option::as_ref);
        let parts = layout::runs(log, delimiter);
        let mut namesakes = FxHashMap::default();
        let mut has_events = false;
        for (place, &(name, part)) in parts.iter().enumerate() {
            let earlier: &mut usize = namesakes.entry(name).or_default();
            let number = *self.numbers.entry((name.to_owned(), *earlier)).or_insert_with(|| {
                self.runs.push(Run::named(name));
                self.runs.len() - 1
            });
            *earlier += 1;
            let run = &mut self.runs[number];
            let (pattern, is_certain) =
                pattern.as_ref().map_or_else(|| layout::usual_pattern(part), |own| (own, true));
            if !is_certain && !self.is_growing {
                run.warnings.push(format!(
                    "{file}: it is unclear whether an event's text is above its clock or below; say which with --pattern"
                ));
            }
            has_events |= run.read(file, part, pattern, place + 1 == parts.len(), &mut lines)?;
        }
        Ok(has_events)
    }

    /// The runs that have events, or the `chosen` one. The lines of the others count as skipped in the first.
    pub fn finish(self, chosen: Option<&str>) -> Result<Vec<Run>, String> {
        let (mut runs, empty): (Vec<Run>, Vec<Run>) = self.runs.into_iter().partition(Run::has_events);
        if let Some(first) = runs.first_mut() {
            empty.into_iter().for_each(|run| first.absorb(run));
        }
        let is_divided = runs.len() > 1;
        for (number, run) in (1_usize..).zip(&mut runs).filter(|(_, run)| is_divided && run.name.is_empty()) {
            run.name = number.to_string();
        }
        let Some(chosen) = chosen else { return Ok(runs) };
        let named = Vec::from_iter((0..runs.len()).filter(|&run| runs[run].name == chosen));
        let numbered = chosen.parse::<usize>().ok().and_then(|number| number.checked_sub(1));
        let names = || list_runs(runs.iter().map(|run| &*run.name));
        match (&named[..], numbered.filter(|&run| run < runs.len())) {
            (&[run], _) | (_, Some(run)) => Ok(vec![runs.swap_remove(run)]),
            ([], None) if self.is_growing || !is_divided && chosen == "1" => Ok(Vec::new()),
            ([], None) if !is_divided => Err(format!("there is only one run, and it is not `{chosen}`")),
            ([], None) => Err(format!("no run is `{chosen}`; the runs are {}", names())),
            _ => Err(format!("several runs are named `{chosen}`; give the number: {}", names())),
        }
    }
}

/// Such as `1 (base), 2 (retry)`.
pub fn list_runs<'a>(names: impl ExactSizeIterator<Item = &'a str>) -> String {
    const MOST: usize = 12;
    let rest = if names.len() > MOST { ", …" } else { "" };
    let items = (1..).zip(names.take(MOST)).map(|(number, name)| format!("{number} ({name})"));
    Vec::from_iter(items).join(", ") + rest
}
