//! All output goes through here. Styles are dropped where they would not show as colours.

use std::io::{self, ErrorKind, IsTerminal, Write};

use anstream::adapter::strip_str;
use anstream::{AutoStream, ColorChoice};
pub use heddle_promela::syntax::harmless;
use heddle_promela::syntax::{Diagnostic, Sources, steers};
use serde_json::Value;

use crate::status::Problem;

const BUFFER_BYTES: usize = 16 << 10;

/// Standard output, in large writes. After a write has failed, the rest is dropped.
#[derive(Default)]
pub struct Stream {
    buffer: String,
    failure: Option<io::Error>,
}

impl Stream {
    pub fn write(&mut self, text: &str) {
        self.buffer += text;
        if self.buffer.len() >= BUFFER_BYTES {
            self.flush();
        }
    }

    pub fn flush(&mut self) {
        if !self.is_closed() {
            // Styles are stripped here, because the stream would write each stretch between them apart.
            let mut output = io::stdout().lock();
            let written = match AutoStream::choice(&output) {
                ColorChoice::Never => output.write_all(strip_str(&self.buffer).to_string().as_bytes()),
                _ => anstream::stdout().write_all(self.buffer.as_bytes()),
            };
            self.failure = written.and_then(|()| output.flush()).err();
        }
        self.buffer.clear();
    }

    pub fn is_closed(&self) -> bool {
        self.failure.is_some()
    }

    /// A reader that has left, such as `head`, is no error: the exit status still gives the answer.
    pub fn finish(mut self) -> Result<(), Problem> {
        self.flush();
        match self.failure.filter(|error| error.kind() != ErrorKind::BrokenPipe) {
            Some(error) => Err(Problem::new(format!("cannot write to standard output: {error}"))),
            None => Ok(()),
        }
    }
}

pub fn print(text: &str) -> Result<(), Problem> {
    Stream { buffer: text.to_owned(), failure: None }.finish()
}

/// Asks on standard error, so that the answers do not mix with the report. Gives nothing at the
/// end of the input.
pub fn ask(prompt: &str) -> Option<String> {
    print_aside(prompt);
    let answer = io::stdin().lines().next().and_then(Result::ok);
    if answer.is_none() || !io::stdin().is_terminal() {
        print_aside("\n");
    }
    Some(answer?.trim().to_lowercase())
}

/// JSON allows DEL, the C1 controls and the marks that reorder text as they are, but a terminal
/// would act on them. They can only stand in a string, where an escape means the same.
pub fn json_text(value: &Value) -> String {
    let text = value.to_string();
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        if steers(character) { safe += &format!("\\u{:04x}", character as u32) } else { safe.push(character) }
    }
    safe
}

pub fn print_json(object: &Value) -> Result<(), Problem> {
    print(&(json_text(object) + "\n"))
}

/// To standard error. If that fails, there is nowhere left to say so.
pub fn print_aside(text: &str) {
    let _ = anstream::stderr().write_all(text.as_bytes());
}

pub fn warn(message: impl Into<String>) {
    print_aside(&(Sources::default().render(&Diagnostic::warning(None, message), true) + "\n"));
}
