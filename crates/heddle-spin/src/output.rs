//! Standard output, and the problems that go to standard error.

use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, StdoutLock, Write};

use heddle_promela::syntax::{Diagnostic, Sources};

/// After a write has failed, the rest is dropped.
pub struct Output {
    writer: BufWriter<StdoutLock<'static>>,
    failure: Option<io::Error>,
}

/// Why a command gives no answer, as standard error shows it.
#[derive(Debug)]
pub struct Problem(String);

impl Output {
    pub fn new() -> Self {
        Self { writer: BufWriter::new(io::stdout().lock()), failure: None }
    }

    pub fn write(&mut self, text: impl Display) {
        self.attempt(|writer| write!(writer, "{text}"));
    }

    pub fn line(&mut self, text: impl Display) {
        self.write(format_args!("{text}\n"));
    }

    pub fn flush(&mut self) {
        self.attempt(Write::flush);
    }

    pub fn is_closed(&self) -> bool {
        self.failure.is_some()
    }

    /// A reader that has left, such as `head`, is no error.
    pub fn finish(mut self) -> Result<(), Problem> {
        self.flush();
        let failure = self.failure.filter(|error| error.kind() != ErrorKind::BrokenPipe);
        failure.map_or(Ok(()), |error| Err(Problem::file("write to", "standard output", error)))
    }

    fn attempt(&mut self, write: impl FnOnce(&mut BufWriter<StdoutLock<'static>>) -> io::Result<()>) {
        if !self.is_closed() {
            self.failure = write(&mut self.writer).err();
        }
    }
}

impl Problem {
    pub fn new(message: impl Into<String>) -> Self {
        Self::in_sources(&Sources::default(), &[Diagnostic::error(None, message)])
    }

    pub fn file(verb: &str, name: impl Display, error: impl Display) -> Self {
        Self::new(format!("cannot {verb} {name}: {error}"))
    }

    pub fn in_sources(sources: &Sources, diagnostics: &[Diagnostic]) -> Self {
        Self(diagnostics.iter().map(|each| sources.render(each, false) + "\n").collect())
    }

    /// If that fails, there is nowhere left to say so.
    pub fn report(&self) {
        let _ = io::stderr().write_all(self.0.as_bytes());
    }
}

pub fn warn(message: impl Into<String>) {
    Problem::in_sources(&Sources::default(), &[Diagnostic::warning(None, message)]).report();
}
