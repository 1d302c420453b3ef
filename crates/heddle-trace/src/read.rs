//! Reads a trace, one event at a time.

use std::io::{self, BufRead, BufReader, Read};

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};

use crate::{Event, Fields, VERSION};

/// A file with no line ends is no trace, and must not fill the memory.
const LINE_MEGABYTES: u64 = 64;

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("the file is empty")]
    Empty,
    #[error("line {0}: not a Heddle trace, which starts with a line such as {{\"heddle\": 1}}")]
    NoHeader(u64),
    #[error("line {line}: this release reads traces of version {VERSION}, not {version}")]
    Version { line: u64, version: String },
    #[error("line {0} is longer than the limit of {LINE_MEGABYTES} MB")]
    LongLine(u64),
    #[error("line {line}, column {column}: {message}")]
    Malformed { line: u64, column: usize, message: String },
}

/// Yields the events. A byte order mark, CRLF line ends and empty rows change nothing.
pub struct Reader<R> {
    input: BufReader<DecodeReaderBytes<R, Vec<u8>>>,
    text: Vec<u8>,
    line: u64,
    origin: Fields,
    torn: Option<u64>,
}

impl<R: Read> Reader<R> {
    /// Reads the first line.
    pub fn new(input: R) -> Result<Self, ReadError> {
        let input =
            BufReader::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input));
        let mut reader = Self { input, text: Vec::new(), line: 0, origin: Fields::new(), torn: None };
        if !reader.next_line()? {
            return Err(ReadError::Empty);
        }
        reader.origin =
            reader.header()?.ok_or_else(|| match serde_json::from_slice::<Fields>(&reader.text) {
                Err(error) if reader.text.starts_with(b"{\"heddle\"") => malformed(reader.line, &error),
                _ => ReadError::NoHeader(reader.line),
            })?;
        Ok(reader)
    }

    /// The fields of the first line, other than `heddle`.
    pub fn origin(&self) -> &Fields {
        &self.origin
    }

    /// The number of the line that was read last.
    pub fn line(&self) -> u64 {
        self.line
    }

    /// Once the events are read: the last line, if it broke off and was left out.
    pub fn torn_line(&self) -> Option<u64> {
        self.torn
    }

    /// Moves to the next line that is not blank, if there is one.
    fn next_line(&mut self) -> Result<bool, ReadError> {
        loop {
            self.text.clear();
            let length = (&mut self.input).take(LINE_MEGABYTES << 20).read_until(b'\n', &mut self.text)?;
            if length == 0 {
                return Ok(false);
            }
            self.line += 1;
            if length as u64 == LINE_MEGABYTES << 20 {
                return Err(ReadError::LongLine(self.line));
            }
            self.text.truncate(self.text.trim_ascii_end().len());
            if !self.text.is_empty() {
                return Ok(true);
            }
        }
    }

    fn header(&self) -> Result<Option<Fields>, ReadError> {
        let mut fields: Fields = serde_json::from_slice(&self.text).unwrap_or_default();
        match fields.shift_remove("heddle") {
            None => Ok(None),
            Some(version) if version.as_f64() == Some(VERSION as f64) => Ok(Some(fields)),
            Some(version) => Err(ReadError::Version { line: self.line, version: version.to_string() }),
        }
    }

    fn event(&mut self) -> Result<Option<Event>, ReadError> {
        while self.next_line()? {
            let error = match serde_json::from_slice(&self.text) {
                Ok(event) => return Ok(Some(event)),
                Err(error) => error,
            };
            // Files that were joined end to end each bring their first line.
            if self.header()?.is_some() {
                continue;
            }
            let line = self.line;
            if error.is_eof() && !self.next_line()? {
                self.torn = Some(line);
                break;
            }
            return Err(malformed(line, &error));
        }
        Ok(None)
    }
}

fn malformed(line: u64, error: &serde_json::Error) -> ReadError {
    // The parser saw one line only, so the position that it adds would mislead.
    let message = error.to_string();
    let message = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause).to_owned();
    ReadError::Malformed { line, column: error.column(), message }
}

impl<R: Read> Iterator for Reader<R> {
    type Item = Result<Event, ReadError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.event().transpose()
    }
}
