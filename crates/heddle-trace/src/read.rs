//! Reads Heddle's own format. The file is cut into chunks of whole lines, which all cores parse,
//! and which join the table in order.

use std::io::Read;
use std::sync::{Condvar, Mutex};

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::events::Batch;
use crate::scan::scan;
use crate::{Error, Events, Fault, Fields, Place, Record, VERSION};

/// A file with no line ends is no trace, and must not fill the memory.
pub(crate) const LINE_BYTES: usize = 64 << 20;
/// A chunk and what is made of it stay in a core's own cache.
const CHUNK_BYTES: usize = 256 << 10;
/// Chunks join the table one at a time, so more threads would only queue.
const MOST_THREADS: usize = 8;

/// Takes off a byte order mark, and turns UTF-16 that has one into UTF-8.
pub fn decoded(input: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input)
}

/// How far one file has been read.
#[derive(Default)]
struct Progress {
    lines: u64,
    has_content: bool,
    /// A line that broke off: torn if it proves to be the last, and else this error.
    broken: Option<Error>,
}

/// What a chunk gave besides its events. Lines count from its start.
#[derive(Default)]
struct Parsed {
    lines: u64,
    has_content: bool,
    headers: Vec<(Fields, String)>,
    stop: Option<Stop>,
}

struct Stop {
    line: u64,
    fault: Result<serde_json::Error, Fault>,
    /// Nothing but blank lines is before it in the chunk.
    is_first: bool,
    /// It looks cut off, and nothing but blank lines is after it.
    may_be_torn: bool,
}

pub(crate) struct Chunks<R> {
    input: R,
    /// The start of a line whose end has not been read.
    rest: Vec<u8>,
    taken: usize,
    is_over: bool,
}

struct Table<'a> {
    events: &'a mut Events,
    progress: &'a mut Progress,
    joined: usize,
    error: Option<Error>,
}

impl Events {
    /// Adds the events of one file. A last line that breaks off is left out, and noted in `torn`.
    pub fn read(&mut self, name: &str, input: impl Read + Send) -> Result<(), Error> {
        let mut progress = Progress::default();
        self.read_chunks(name, decoded(input), &mut progress)?;
        match progress.broken {
            Some(error) if !progress.has_content => return Err(error),
            Some(error) => self.torn.push(Place { column: None, ..error.place }),
            None if !progress.has_content => return Err(Place::file(name).error(Fault::Empty)),
            None => {}
        }
        Ok(())
    }

    fn read_chunks(
        &mut self,
        name: &str,
        input: impl Read + Send,
        progress: &mut Progress,
    ) -> Result<(), Error> {
        self.begin_file(name);
        let detail = self.detail();
        let chunks = Mutex::new(Chunks::new(input));
        let table = Mutex::new(Table { events: self, progress, joined: 0, error: None });
        let turn = Condvar::new();
        // Gives whether there may be more to do.
        let take_one = |bytes: &mut Vec<u8>, batch: &mut Batch| {
            let Some((number, filled)) = chunks.lock().unwrap().next(bytes) else { return false };
            let parsed = filled.map_or_else(Parsed::failed, |()| parse(bytes, batch));
            let mut table = turn.wait_while(table.lock().unwrap(), |table| table.joined != number).unwrap();
            if table.error.is_none() {
                table.error = table.join(parsed, batch).err();
            }
            table.joined += 1;
            turn.notify_all();
            table.error.is_none()
        };
        let work = || {
            let (mut bytes, mut batch) = (Vec::new(), Batch::new(detail));
            while take_one(&mut bytes, &mut batch) {}
        };
        if take_one(&mut Vec::new(), &mut Batch::new(detail)) && !chunks.lock().unwrap().is_over {
            std::thread::scope(|scope| {
                for _ in 1..std::thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS) {
                    scope.spawn(work);
                }
                work();
            });
        }
        table.into_inner().unwrap().error.map_or(Ok(()), Err)
    }
}

impl<R: Read> Chunks<R> {
    pub fn new(input: R) -> Self {
        Self { input, rest: Vec::new(), taken: 0, is_over: false }
    }

    pub fn next(&mut self, bytes: &mut Vec<u8>) -> Option<(usize, Result<(), Fault>)> {
        if self.is_over {
            return None;
        }
        let filled = self.fill(bytes);
        self.is_over |= filled.is_err();
        self.taken += 1;
        Some((self.taken - 1, filled))
    }

    fn fill(&mut self, bytes: &mut Vec<u8>) -> Result<(), Fault> {
        bytes.clear();
        bytes.append(&mut self.rest);
        loop {
            let start = bytes.len();
            bytes.reserve(CHUNK_BYTES);
            if (&mut self.input).take(CHUNK_BYTES as u64).read_to_end(bytes)? < CHUNK_BYTES {
                self.is_over = true;
                return Ok(());
            }
            if let Some(end) = memchr::memrchr(b'\n', &bytes[start..]) {
                self.rest.extend(bytes.drain(start + end + 1..));
                return Ok(());
            }
            if bytes.len() > LINE_BYTES {
                return Err(Fault::LongLine);
            }
        }
    }
}

impl Parsed {
    fn failed(fault: Fault) -> Self {
        Self {
            stop: Some(Stop { line: 1, fault: Err(fault), is_first: true, may_be_torn: false }),
            ..Self::default()
        }
    }
}

fn parse(bytes: &[u8], batch: &mut Batch) -> Parsed {
    let (mut parsed, mut start) = (Parsed::default(), 0);
    let (text, mut record) = (std::str::from_utf8(bytes).ok(), Record::default());
    while start < bytes.len() {
        let end = memchr::memchr(b'\n', &bytes[start..]).map_or(bytes.len(), |length| start + length);
        let line = bytes[start..end].trim_ascii_end();
        parsed.lines += 1;
        if !line.is_empty() {
            let is_scanned =
                text.and_then(|text| scan(&text[start..start + line.len()], &mut record)).is_some();
            match if is_scanned { Ok(()) } else { serde_json::from_slice(line).map(|parsed| record = parsed) }
            {
                Ok(()) => batch.push(&record, parsed.lines as u32),
                Err(error) => match header(line) {
                    Some(Ok(fields)) => parsed.headers.push((fields, String::from_utf8_lossy(line).into())),
                    other => {
                        // After a crash, a file may end in zeros or in half a character.
                        let is_cut = error.is_eof() || (error.is_syntax() && end == bytes.len());
                        parsed.stop = Some(Stop {
                            line: parsed.lines,
                            fault: other.and_then(Result::err).map_or(Ok(error), Err),
                            is_first: !parsed.has_content,
                            may_be_torn: is_cut && bytes[end..].trim_ascii().is_empty(),
                        });
                        return parsed;
                    }
                },
            }
            parsed.has_content = true;
        }
        start = end + 1;
    }
    parsed
}

/// Files that were joined end to end each bring their first line, so one may stand anywhere.
fn header(line: &[u8]) -> Option<Result<Fields, Fault>> {
    let mut fields: Fields =
        serde_json::from_slice(line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line)).ok()?;
    let version = fields.shift_remove("heddle")?;
    Some(if version.as_f64() == Some(VERSION as f64) {
        Ok(fields)
    } else {
        Err(Fault::Version(version.to_string()))
    })
}

impl Table<'_> {
    fn join(&mut self, parsed: Parsed, batch: &mut Batch) -> Result<(), Error> {
        let Self { events, progress, .. } = self;
        if let Some(error) = progress.broken.take_if(|_| parsed.has_content || parsed.stop.is_some()) {
            return Err(error);
        }
        events.append(batch, progress.lines)?;
        for (fields, line) in parsed.headers {
            events.first_lines.push(line);
            for (key, value) in fields {
                events.origin.entry(key).or_insert(value);
            }
        }
        if let Some(stop) = parsed.stop {
            let place = events.line_place(progress.lines + stop.line);
            let error = match stop.fault {
                Ok(error) if stop.is_first && !progress.has_content && error.column() <= 1 => {
                    place.error(Fault::NoHeader)
                }
                Ok(error) => place.bad_json(&error),
                Err(fault) => place.error(fault),
            };
            if !stop.may_be_torn {
                return Err(error);
            }
            progress.broken = Some(error);
        }
        progress.lines += parsed.lines;
        progress.has_content |= parsed.has_content;
        Ok(())
    }
}
