//! How a command ends: with an answer, or with a problem in its input.

use std::process::ExitCode;

use heddle_promela::syntax::{Diagnostic, Severity, Sources};
use serde_json::{Value, json};

use crate::terminal;

pub const HELP: &str =
    "Exit status: 0 everything holds, 1 a violation, 2 bad input or usage, 3 inconclusive.";
const BAD_INPUT: u8 = 2;

/// In order of weight: the status of several answers is the greatest of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Pass,
    Inconclusive,
    Fail,
}

/// Why a command gives no answer.
pub struct Problem {
    /// As standard error shows it.
    text: String,
    diagnostics: Vec<Value>,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Inconclusive => "inconclusive",
            Self::Fail => "fail",
        }
    }

    pub fn code(self) -> u8 {
        match self {
            Self::Pass => 0,
            Self::Fail => 1,
            Self::Inconclusive => 3,
        }
    }
}

impl From<Status> for ExitCode {
    fn from(status: Status) -> Self {
        status.code().into()
    }
}

impl Problem {
    pub fn new(message: impl Into<String>) -> Self {
        Diagnostic::error(None, message).into()
    }

    pub fn in_sources(sources: &Sources, diagnostics: &[Diagnostic]) -> Self {
        let texts: Vec<String> = diagnostics.iter().map(|each| sources.render(each, true)).collect();
        let diagnostics = diagnostics.iter().map(|each| diagnostic_json(sources, each)).collect();
        Self { text: texts.join("\n\n") + "\n", diagnostics }
    }

    pub fn report(self, json: bool) -> ExitCode {
        terminal::print_aside(&self.text);
        if json {
            let first = self.diagnostics.iter().find(|each| each["severity"] == "error");
            let object =
                json!({"error": first.map(|each| &each["message"]), "diagnostics": self.diagnostics});
            // The problem may be that standard output cannot be written.
            let _ = terminal::print_json(&object);
        }
        BAD_INPUT.into()
    }
}

impl From<Diagnostic> for Problem {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::in_sources(&Sources::default(), &[diagnostic])
    }
}

impl From<heddle_trace::Error> for Problem {
    fn from(error: heddle_trace::Error) -> Self {
        let mut problem = Self::new(error.to_string());
        let heddle_trace::Place { file, line, column } = error.place;
        if let Some(line) = line {
            problem.diagnostics[0]["at"] = format!("{file}:{line}:{}", column.unwrap_or(1)).into();
        }
        problem
    }
}

/// Shows the help, the version, or what is wrong with the arguments.
pub fn usage(error: &clap::Error, json: bool) -> ExitCode {
    if !error.use_stderr() {
        let printed = terminal::print(&error.render().ansi().to_string());
        return printed.map_or_else(|problem| problem.report(json), |()| ExitCode::SUCCESS);
    }
    let plain = error.to_string();
    let cause = plain.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
    let text = plain.lines().map(|line| terminal::harmless(line) + "\n").collect();
    Problem { text, ..Problem::new(cause.split_whitespace().collect::<Vec<_>>().join(" ")) }.report(json)
}

pub fn diagnostic_json(sources: &Sources, diagnostic: &Diagnostic) -> Value {
    let severity = match diagnostic.severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
    };
    let mut object = json!({"severity": severity, "message": diagnostic.message});
    if let Some(place) = diagnostic.span.map(|span| sources.position(span)) {
        object["at"] = format!("{}:{}:{}", place.file, place.line, place.column).into();
    }
    if let Some(help) = &diagnostic.help {
        object["help"] = help.as_str().into();
    }
    object
}
