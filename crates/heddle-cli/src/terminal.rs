//! All output goes through here. Styles are dropped where they would not show as colours.

use std::io::{ErrorKind, Write};

pub use heddle_promela::syntax::harmless;
use heddle_promela::syntax::{Diagnostic, Sources};
use serde_json::Value;

use crate::status::Problem;

/// A reader that has left, such as `head`, is no error: the exit status still gives the answer.
pub fn print(text: &str) -> Result<(), Problem> {
    let mut output = anstream::stdout().lock();
    match output.write_all(text.as_bytes()).and_then(|()| output.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Problem::new(format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

pub fn print_json(object: &Value) -> Result<(), Problem> {
    print(&format!("{object}\n"))
}

/// To standard error. If that fails, there is nowhere left to say so.
pub fn print_aside(text: &str) {
    let _ = anstream::stderr().write_all(text.as_bytes());
}

pub fn warn(message: impl Into<String>) {
    print_aside(&(Sources::default().render(&Diagnostic::warning(None, message), true) + "\n"));
}
