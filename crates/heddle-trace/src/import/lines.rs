//! Text and its lines.

use std::borrow::Cow;
use std::io::Read;
use std::sync::LazyLock;

use regex::Regex;

use crate::{Error, Place};

/// For a file that has to be in memory all at once.
const WHOLE_FILE_GIGABYTES: u64 = 4;

/// All of a file. A byte that is not UTF-8 becomes U+FFFD, since logs hold whatever programs print.
pub fn read_all(name: &str, input: impl Read) -> Result<String, Error> {
    let mut bytes = Vec::new();
    let length = input.take(WHOLE_FILE_GIGABYTES << 30).read_to_end(&mut bytes);
    if length.map_err(|error| Place::file(name).error(error))? as u64 == WHOLE_FILE_GIGABYTES << 30 {
        let message =
            format!("the file is over the limit of {WHOLE_FILE_GIGABYTES} GB; split it, and give the folder");
        return Err(Place::file(name).malformed(message));
    }
    Ok(String::from_utf8(bytes)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()))
}

/// A log that was captured from a terminal has its colours in it.
pub fn without_colours(text: &str) -> Cow<'_, str> {
    static COLOUR: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\x1b\[[0-9;]*m").expect("it is valid"));
    COLOUR.replace_all(text, "")
}

/// Without a last line that is still being written.
pub fn whole_lines(text: &str) -> &str {
    &text[..text.rfind('\n').map_or(0, |end| end + 1)]
}

pub fn place_at(file: &str, text: &str, offset: usize) -> Place {
    let before = &text[..text.floor_char_boundary(offset)];
    let column = before[whole_lines(before).len()..].chars().count() + 1;
    Place { column: Some(column), ..Place::line(file, LineCounter::new(text).line_at(before.len())) }
}

/// Gives the lines of places in a text, in time that is linear if they come in order.
pub struct LineCounter<'a> {
    text: &'a str,
    offset: usize,
    line: u64,
}

impl<'a> LineCounter<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, offset: 0, line: 1 }
    }

    pub fn line_at(&mut self, offset: usize) -> u64 {
        let between = &self.text.as_bytes()[offset.min(self.offset)..offset.max(self.offset)];
        let ends = memchr::memchr_iter(b'\n', between).count() as u64;
        self.line = if offset < self.offset { self.line - ends } else { self.line + ends };
        self.offset = offset;
        self.line
    }

    /// `part` is a slice of the text.
    pub fn line_of(&mut self, part: &str) -> u64 {
        self.line_at(part.as_ptr().addr() - self.text.as_ptr().addr())
    }
}
