//! What can be wrong with a trace, and where.

use std::fmt;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Place {
    pub file: String,
    /// From 1.
    pub line: Option<u64>,
    pub column: Option<usize>,
}

#[derive(Debug, thiserror::Error)]
#[error("{place}: {fault}")]
pub struct Error {
    pub place: Place,
    pub fault: Fault,
}

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("the file is empty")]
    Empty,
    #[error("not a Heddle trace, which starts with a line such as {{\"heddle\": 1}}")]
    NoHeader,
    #[error("this release reads traces of version {}, not {}", crate::VERSION, .0)]
    Version(String),
    #[error("the line is longer than the limit of {} MB", crate::read::LINE_BYTES >> 20)]
    LongLine,
    #[error("the trace has more than the limit of {} events", crate::events::MOST_EVENTS)]
    TooManyEvents,
    #[error("{0}")]
    Malformed(String),
    /// The events, each of which would have to happen before the next, as addresses with places.
    #[error("causal cycle: {}", .0.join(", which is before "))]
    Cycle(Vec<String>),
}

impl Place {
    pub fn file(file: impl Into<String>) -> Self {
        Self { file: file.into(), line: None, column: None }
    }

    pub fn line(file: impl Into<String>, line: u64) -> Self {
        Self { line: Some(line), ..Self::file(file) }
    }

    pub fn error(self, fault: impl Into<Fault>) -> Error {
        Error { place: self, fault: fault.into() }
    }

    pub fn malformed(self, message: impl Into<String>) -> Error {
        self.error(Fault::Malformed(message.into()))
    }

    /// For JSON whose text starts on this place's line, or else on the first line of its file.
    pub fn bad_json(self, error: &serde_json::Error) -> Error {
        let line = self.line.unwrap_or(1) + (error.line() as u64).saturating_sub(1);
        Self { line: Some(line), column: Some(error.column()), ..self }.malformed(json_cause(error))
    }
}

/// The parser's message, without the position that it adds.
pub fn json_cause(error: &serde_json::Error) -> String {
    let message = error.to_string();
    message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause).to_owned()
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.file)?;
        self.line.map_or(Ok(()), |line| write!(formatter, ": line {line}"))?;
        self.column.map_or(Ok(()), |column| write!(formatter, ", column {column}"))
    }
}
