//! One run of a log with vector clocks: its lines, and the events that they become.

use std::fmt;

use jiff::tz::TimeZone;
use regex::Regex;
use serde::Deserializer;
use serde::de::{MapAccess, Visitor};

use super::clocks::{Clocks, Entry, Inconsistency, Missing, Stamp};
use super::layout::resembles_clock_line;
use crate::error::json_cause;
use crate::import::json::{Object, Text, push_scalar};
use crate::import::lines::{LineCounter, whole_lines};
use crate::import::time::TimeFormat;
use crate::import::{Extras, Skipped};
use crate::names::{Names, Texts};
use crate::{Error, Events, Kind, Lists, Place, Record};

/// The groups that may hold an event's time, the likeliest first.
const TIME_GROUPS: [&str; 3] = ["timestamp", "date", "time"];

/// The lists are by event, in the order of reading.
#[derive(Default)]
pub struct Run {
    pub name: String,
    pub(super) warnings: Vec<String>,
    hosts: Names,
    clocks: Clocks,
    files: Vec<String>,
    /// The number of the file, and the line of the clock.
    places: Vec<(usize, u64)>,
    texts: Texts,
    data: Texts,
    times: Texts,
    skipped: Skipped,
    torn: Vec<Place>,
    /// The first line that resembles a clock's and gave no event. It is no error until some line fits.
    broken: Option<Place>,
}

impl Run {
    pub(super) fn named(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    pub(super) fn has_events(&self) -> bool {
        !self.places.is_empty()
    }

    pub(super) fn absorb(&mut self, empty: Self) {
        self.skipped.absorb(empty.skipped, 0);
        self.torn.extend(empty.torn);
        self.broken = self.broken.take().or(empty.broken);
    }

    /// Gives whether the text had an event.
    pub(super) fn read(
        &mut self,
        file: &str,
        text: &str,
        pattern: &Regex,
        ends_file: bool,
        lines: &mut LineCounter,
    ) -> Result<bool, Error> {
        let number_of = |name| pattern.capture_names().position(|group| group == Some(name));
        let [host, clock, event] = ["host", "clock", "event"].map(number_of);
        let time = TIME_GROUPS.into_iter().find_map(number_of);
        let others = pattern.capture_names().enumerate().filter_map(|(number, name)| Some((number, name?)));
        let others =
            Vec::from_iter(others.filter(|(number, _)| ![host, clock, event].contains(&Some(*number))));
        // Only the file's last line can be torn.
        let last_line = if ends_file { whole_lines(text.trim_end()).len() } else { text.len() };
        let (mut groups, mut data, mut done) = (pattern.capture_locations(), Object::default(), 0);
        let events_before = self.places.len();
        self.files.push(file.to_owned());
        while let Some(found) =
            pattern.captures_read_at(&mut groups, text, done).filter(|found| !found.is_empty())
        {
            let group = |number: Option<usize>| groups.get(number?).map(|(start, end)| &text[start..end]);
            let written = group(clock).unwrap_or(&found.as_str()[..0]);
            self.skip(file, text, done..found.start(), lines);
            let line = lines.line_of(written);
            done = found.end();
            match self.stamp(group(host).unwrap_or_default(), written) {
                Ok(stamp) => self.clocks.stamps.push(stamp),
                Err(BadClock::BreaksOff) if line == lines.line_at(last_line) && ends_file => {
                    self.torn.push(Place::line(file, line));
                    return Ok(self.places.len() > events_before);
                }
                Err(bad) => return Err(Place::line(file, line).malformed(bad.to_string())),
            }
            data.reset("");
            for (value, name) in
                others.iter().filter_map(|&(number, name)| Some((group(Some(number))?, name)))
            {
                data.add(name, |json| push_scalar(json, value));
            }
            self.places.push((self.files.len() - 1, line));
            self.texts.push(group(event).unwrap_or_default().trim_end());
            self.data.push(data.json().unwrap_or_default());
            self.times.push(group(time).unwrap_or_default());
        }
        let last = &text[last_line..];
        let is_torn = done <= last_line
            && !last.trim().is_empty()
            && (!last.contains('\n') || self.resembles_clock_line(last));
        self.skip(file, text, done..if is_torn { last_line } else { text.len() }, lines);
        if is_torn {
            self.torn.push(Place::line(file, lines.line_of(last)));
        }
        Ok(self.places.len() > events_before)
    }

    /// Counts the lines that lie wholly in a gap between matches.
    fn skip(&mut self, file: &str, text: &str, gap: std::ops::Range<usize>, lines: &mut LineCounter) {
        let starts_line = gap.start == 0 || text.as_bytes()[gap.start - 1] == b'\n';
        let ends_text = gap.end == text.len();
        for line in text[gap].split_inclusive('\n').skip(usize::from(!starts_line)) {
            if (line.ends_with('\n') || ends_text) && !line.trim().is_empty() {
                self.skipped.add(file, lines.line_of(line));
                if self.broken.is_none() && self.resembles_clock_line(line) {
                    self.broken = Some(Place::line(file, lines.line_of(line)));
                }
            }
        }
    }

    fn resembles_clock_line(&self, line: &str) -> bool {
        resembles_clock_line(line, |name| self.hosts.find(name).is_some())
    }

    fn stamp(&mut self, host_name: &str, written: &str) -> Result<Stamp, BadClock> {
        let host = self.hosts.add(host_name) as u32;
        // A clock that was logged inside a JSON string has its quotes escaped.
        let unescaped = written.starts_with("{\\\"").then(|| written.replace("\\\"", "\""));
        let mut input = serde_json::Deserializer::from_str(unescaped.as_deref().unwrap_or(written));
        let start = self.clocks.entries.len();
        let parsed =
            input.deserialize_map(Entries { hosts: &mut self.hosts, entries: &mut self.clocks.entries });
        if let Err(error) = parsed.and_then(|()| input.end()) {
            self.clocks.entries.truncate(start);
            return Err(if error.is_eof() {
                BadClock::BreaksOff
            } else {
                BadClock::Json(json_cause(&error))
            });
        }
        let clock = &mut self.clocks.entries[start..];
        clock.sort_unstable();
        if let Some(pair) = clock.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            return Err(BadClock::Twice(self.hosts.get(pair[0].0 as usize).to_owned()));
        }
        let own = clock
            .iter()
            .find(|entry| entry.0 == host)
            .ok_or_else(|| BadClock::NoOwn(host_name.to_owned()))?;
        Ok(Stamp { host, number: own.1, clock: start..self.clocks.entries.len() })
    }

    pub fn finish(mut self, events: &mut Events, is_growing: bool) -> Result<(), Error> {
        if let Some(place) = self.broken {
            return Err(place.malformed("malformed vector clock, or an event that does not fit the pattern"));
        }
        let missing = match (is_growing, self.torn.is_empty()) {
            (true, _) => Missing::IsToCome,
            (false, false) => Missing::OneMayBeLost,
            (false, true) => Missing::IsError,
        };
        let history = self.clocks.history(self.hosts.len(), missing);
        let history = history.map_err(|(event, fault)| self.explain(event, fault))?;
        let sources = Lists::new(self.places.len(), history.messages.iter().copied());
        let mut is_sent = vec![false; self.places.len()];
        history.messages.iter().for_each(|&(_, source)| is_sent[source] = true);
        let times = self.evident_times();
        let mut extras = Extras::default();
        let mut next = vec![0; self.hosts.len()];
        // The hosts take turns as in the file, each with its events in its own order.
        for &Stamp { host, .. } in &self.clocks.stamps {
            let Some(&event) = history.by_host[host as usize].get(next[host as usize]) else { continue };
            next[host as usize] += 1;
            let after = Vec::from_iter(sources.get(event).iter().map(|&source| self.address(source)));
            let kind = match (after.is_empty(), is_sent[event]) {
                (false, _) => Kind::Receive,
                (true, true) => Kind::Send,
                (true, false) => Kind::Step,
            };
            extras.add("text", self.texts.get(event));
            extras.add_list("after", &after);
            let record = Record {
                process: self.hosts.get(host as usize).into(),
                kind: kind.name().into(),
                time: times.as_ref().map(|times| times[event]),
                ..Record::default()
            };
            let (file, line) = self.places[event];
            events.begin_file(&self.files[file]);
            extras.push(record, Some(self.data.get(event)).filter(|data| !data.is_empty()), line, events)?;
        }
        if !self.name.is_empty() {
            events.origin.insert("run".into(), self.name.into());
        }
        self.skipped.report("does not fit the pattern", events);
        events.warnings.append(&mut self.warnings);
        events.torn.append(&mut self.torn);
        Ok(())
    }

    /// The times, if every format that reads them all gives the same ones. So 1/2/2024 has none.
    fn evident_times(&self) -> Option<Vec<u64>> {
        let dates = ["%m/%d/%Y", "%d/%m/%Y", "%Y/%m/%d"];
        let formats = dates
            .iter()
            .flat_map(|date| ["%H:%M:%S%.f", "%I:%M:%S%.f %p"].map(|time| format!("{date} {time}")));
        let mut readings =
            formats.map(TimeFormat::Strftime).chain([TimeFormat::Evident]).filter_map(|format| {
                let read = |event| format.parse(self.times.get(event), &TimeZone::UTC).ok();
                (0..self.times.len()).map(read).collect::<Option<Vec<u64>>>()
            });
        readings.next().filter(|first| readings.all(|other| other == *first))
    }

    fn address(&self, event: usize) -> String {
        let Stamp { host, number, .. } = self.clocks.stamps[event];
        format!("{}:{number}", self.hosts.get(host as usize))
    }

    fn explain(&self, event: usize, fault: Inconsistency) -> Error {
        let place = |event: usize| Place::line(&self.files[self.places[event].0], self.places[event].1);
        let named = |event| format!("{} ({})", self.address(event), place(event));
        let host = |host: u32| self.hosts.get(host as usize);
        let Stamp { host: own, number, .. } = self.clocks.stamps[event];
        let own = host(own);
        let what = match fault {
            Inconsistency::Repeats { other } => format!(
                "the event {} is there already; if the log holds several runs, give --delimiter",
                named(other)
            ),
            Inconsistency::Skips { expected } => {
                let hint = self
                    .skipped
                    .first
                    .as_ref()
                    .map(|first| format!("; {first} is the first that fits no pattern"));
                format!(
                    "this is event {number} of {own}, but there is no event {expected}{}",
                    hint.unwrap_or_default()
                )
            }
            Inconsistency::GoesDown { host: other, from, to } => {
                format!(
                    "the entry for {} goes down from {from} to {to} since the last event of {own}",
                    host(other)
                )
            }
            Inconsistency::NoSuchEvent { entry: (other, number), last } => {
                format!("it names event {number} of {}, which has {last} in the log", host(other))
            }
            Inconsistency::Forgets { cause, entry: (other, number) } => {
                format!(
                    "it follows {}, so its entry for {} must be at least {number}",
                    named(cause),
                    host(other)
                )
            }
            Inconsistency::Circular { cause } => format!("it follows {}, which follows it", named(cause)),
        };
        place(event).malformed(format!("inconsistent vector clock: {what}"))
    }
}

#[derive(Debug, thiserror::Error)]
enum BadClock {
    #[error("the vector clock breaks off")]
    BreaksOff,
    #[error("malformed vector clock: {0}")]
    Json(String),
    #[error("the vector clock has two entries for {0}")]
    Twice(String),
    #[error("inconsistent vector clock: it does not count its own host, {0}, from 1")]
    NoOwn(String),
}

struct Entries<'a> {
    hosts: &'a mut Names,
    entries: &'a mut Vec<Entry>,
}

impl<'de> Visitor<'de> for Entries<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object such as {\"a\": 2, \"b\": 1}")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut clock: M) -> Result<(), M::Error> {
        while let Some((host, number)) = clock.next_entry::<Text, u32>()? {
            if number > 0 {
                self.entries.push((self.hosts.add(&host) as u32, number));
            }
        }
        Ok(())
    }
}
