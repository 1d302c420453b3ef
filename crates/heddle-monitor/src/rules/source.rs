//! The texts that rules come from, and places in them.

use std::fmt;
use std::io::{self, Read};
use std::sync::Arc;

use heddle_logic::condition::{Error, Span};

/// The most bytes that all the texts of one set of rules may have.
pub const MOST_BYTES: usize = 1 << 20;

/// A text of rules, with `\n` for each line end and no byte order mark.
#[derive(Debug, PartialEq, Eq)]
pub struct Source {
    name: String,
    text: String,
}

impl Source {
    pub fn new(name: impl Into<String>, text: &str) -> Self {
        let text = text.trim_start_matches('\u{FEFF}').replace("\r\n", "\n").replace('\r', "\n");
        Self { name: name.into(), text }
    }

    /// Reads UTF-8, or UTF-16 with a byte order mark.
    pub fn read(name: impl Into<String>, input: impl Read) -> io::Result<Self> {
        let mut bytes = Vec::new();
        if input.take(MOST_BYTES as u64 + 1).read_to_end(&mut bytes)? > MOST_BYTES {
            return Err(io::Error::other("a file of rules may have up to 1 MB"));
        }
        Ok(Self::new(name, &encoding_rs::UTF_8.decode(&bytes).0))
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn text(&self) -> &str {
        &self.text
    }
}

/// A stretch of a source. It prints as `FILE:LINE:COLUMN`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub source: Arc<Source>,
    pub span: Span,
}

impl Place {
    /// What is written there, on one line and without comment lines.
    pub fn written(&self) -> String {
        let lines = self.source.text[self.span.clone()].lines().map(str::trim).enumerate();
        let kept =
            lines.filter(|(index, line)| *index == 0 || !(line.starts_with('#') || line.starts_with("//")));
        Vec::from_iter(kept.map(|(_, line)| line).filter(|line| !line.is_empty())).join(" ")
    }
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let before = &self.source.text[..self.span.start];
        let line = before.matches('\n').count() + 1;
        let column = before.rsplit('\n').next().unwrap_or_default().chars().count() + 1;
        write!(formatter, "{}:{line}:{column}", self.source.name)
    }
}

/// Rules that cannot be read, or that contradict each other.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{place}: {message}")]
pub struct RulesError {
    pub place: Place,
    pub message: String,
    pub help: Option<String>,
    /// The other rules of a contradiction.
    pub others: Vec<Place>,
}

impl RulesError {
    pub(super) fn new(source: &Arc<Source>, Error { span, message, help }: Error) -> Self {
        Self { place: Place { source: source.clone(), span }, message, help, others: Vec::new() }
    }
}
