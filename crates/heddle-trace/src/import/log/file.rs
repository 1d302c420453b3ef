//! Reads one log. All cores map its chunks, which then join the table in order.

use std::io::Read;
use std::path::Path;

use rayon::prelude::*;

use super::line::{Line, Reading};
use super::mapping::Mapping;
use crate::error::json_cause;
use crate::events::Batch;
use crate::import::json::Object;
use crate::import::lines::{whole_lines, without_colours};
use crate::import::{Extras, Skipped};
use crate::read::Chunks;
use crate::{Detail, Error, Events, Place};

const CHUNKS_PER_THREAD: usize = 8;

pub struct LogFile<'a> {
    pub name: &'a str,
    /// Where it is below the folder that is being read, if it is not in that folder itself.
    pub subfolder: Option<&'a Path>,
    pub mapping: &'a Mapping,
    pub is_growing: bool,
    pub skipped: &'a mut Skipped,
    /// By field: whether some line had it.
    pub seen: &'a mut [bool],
}

/// What a chunk gave. Lines count from its start.
struct Mapped {
    batch: Batch,
    lines: u64,
    has_content: bool,
    skipped: Skipped,
    seen: Vec<bool>,
    stop: Option<Stop>,
}

struct Stop {
    line: u64,
    column: Option<usize>,
    message: String,
    /// It looks cut off, and nothing but blank lines is after it.
    may_be_torn: bool,
}

impl LogFile<'_> {
    pub fn read(self, input: impl Read, events: &mut Events) -> Result<(), Error> {
        events.begin_file(self.name);
        let (events_before, detail) = (events.len(), events.detail());
        let mut chunks = Chunks::new(input);
        let (mut lines, mut broken) = (0, None);
        loop {
            let next = || {
                let mut bytes = Vec::new();
                chunks.next(&mut bytes).map(|(_, filled)| filled.map(|()| bytes))
            };
            let round = Vec::from_iter(
                std::iter::from_fn(next).take(CHUNKS_PER_THREAD * rayon::current_num_threads()),
            );
            if round.is_empty() {
                break;
            }
            let mapped: Vec<_> =
                round.into_par_iter().map(|bytes| bytes.map(|bytes| self.map(&bytes, detail))).collect();
            for chunk in mapped {
                let mut chunk = chunk.map_err(|fault| Place::line(self.name, lines + 1).error(fault))?;
                if let Some(error) = broken.take_if(|_| chunk.has_content) {
                    return Err(error);
                }
                events.append(&mut chunk.batch, lines)?;
                self.seen.iter_mut().zip(chunk.seen).for_each(|(seen, here)| *seen |= here);
                self.skipped.absorb(chunk.skipped, lines);
                if let Some(Stop { line, column, message, may_be_torn }) = chunk.stop {
                    let error = Place { column, ..Place::line(self.name, lines + line) }.malformed(message);
                    if !may_be_torn || events.len() == events_before {
                        return Err(error);
                    }
                    broken = Some(error);
                }
                lines += chunk.lines;
            }
        }
        events.torn.extend(broken.map(|error| Place { column: None, ..error.place }));
        Ok(())
    }

    /// The value of `$file`. A rotated file, such as `api.log.1`, has the same as `api.log`.
    /// The subfolder keeps `n1/app.log` apart from `n2/app.log`.
    fn stem(&self) -> String {
        let name = Path::new(self.name).file_name().and_then(|name| name.to_str()).unwrap_or(self.name);
        let stem = name.split_once(".log").or(name.rsplit_once('.')).map_or(name, |(stem, _)| stem);
        let folders = self.subfolder.into_iter().flatten().map(|folder| format!("{}/", folder.display()));
        String::from_iter(folders) + stem
    }

    fn map(&self, bytes: &[u8], detail: Detail) -> Mapped {
        let text = std::str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Into::into);
        let text = without_colours(&text);
        let mut rest = if self.is_growing { whole_lines(&text) } else { &text };
        let (batch, skipped, seen) = (Batch::new(detail), Skipped::default(), vec![false; self.seen.len()]);
        let mut mapped = Mapped { batch, lines: 0, has_content: false, skipped, seen, stop: None };
        let (stem, mut buffers) = (self.stem(), Buffers::default());
        while !rest.is_empty() && mapped.stop.is_none() {
            let end = memchr::memchr(b'\n', rest.as_bytes());
            let line;
            (line, rest) = rest.split_at(end.map_or(rest.len(), |end| end + 1));
            mapped.lines += 1;
            let line = line.trim_start_matches('\u{feff}').trim_end();
            if line.is_empty() {
                continue;
            }
            mapped.has_content = true;
            let stop = |column, message, is_cut: bool| {
                let may_be_torn = end.is_none() || is_cut && rest.trim_start().is_empty();
                Stop { line: mapped.lines, column, message, may_be_torn }
            };
            match self.mapping.read(line, &stem, &mut mapped.seen) {
                Ok(Reading::Event(read)) => {
                    let added = buffers.add(&read, mapped.lines as u32, detail, &mut mapped.batch);
                    mapped.stop = added.err().map(|message| stop(None, message, false));
                }
                Ok(Reading::Skipped) => mapped.skipped.by_rule += 1,
                Ok(Reading::Unknown) => mapped.skipped.add(self.name, mapped.lines),
                Err(error) => {
                    mapped.stop = Some(stop(Some(error.column()), json_cause(&error), error.is_eof()))
                }
            }
        }
        mapped
    }
}

#[derive(Default)]
struct Buffers {
    extras: Extras,
    object: Object,
    whole: String,
}

impl Buffers {
    fn add(&mut self, read: &Line, line: u32, detail: Detail, batch: &mut Batch) -> Result<(), String> {
        let record = read.record(&mut self.extras)?;
        let data = (detail == Detail::All).then(|| read.data(&mut self.object, &mut self.whole));
        self.extras.complete(record, data.flatten(), |record| batch.push(record, line))
    }
}
