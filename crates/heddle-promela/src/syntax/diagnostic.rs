//! Errors and warnings, as values.

use super::{Span, limits};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub severity: Severity,
    pub message: String,
    pub span: Option<Span>,
    pub help: Option<String>,
}

impl Diagnostic {
    pub fn error(span: impl Into<Option<Span>>, message: impl Into<String>) -> Self {
        Self { severity: Severity::Error, message: message.into(), span: span.into(), help: None }
    }

    pub fn warning(span: impl Into<Option<Span>>, message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(span, message) }
    }

    #[must_use]
    pub fn with_help(self, text: impl Into<String>) -> Self {
        Self { help: Some(text.into()), ..self }
    }

    pub(crate) fn wrong_count(span: Span, callee: &str, expected: usize, given: usize) -> Self {
        let plural = if expected == 1 { "" } else { "s" };
        Self::error(span, format!("{callee} takes {expected} argument{plural}, but is given {given}"))
    }
}

/// The diagnostics of one reading: a bounded number, and each fault once.
#[derive(Default)]
pub(crate) struct Report {
    diagnostics: Vec<Diagnostic>,
    errors: usize,
}

impl Report {
    pub fn add(&mut self, diagnostic: Diagnostic) {
        let is_error = diagnostic.severity == Severity::Error;
        let kept = if is_error { self.errors } else { self.diagnostics.len() - self.errors };
        // A fault in a macro or an inline comes up again with each use.
        let place = |diagnostic: &Diagnostic| diagnostic.span.map(|span| span.start);
        let repeats =
            |old: &Diagnostic| place(old) == place(&diagnostic) && old.message == diagnostic.message;
        if kept < limits::ERRORS && !self.diagnostics.iter().any(repeats) {
            self.errors += usize::from(is_error);
            self.diagnostics.push(diagnostic);
        }
    }

    pub fn has_errors(&self) -> bool {
        self.errors > 0
    }

    pub fn is_full(&self) -> bool {
        self.errors == limits::ERRORS
    }

    pub fn into_diagnostics(self) -> Vec<Diagnostic> {
        self.diagnostics
    }
}

/// Cuts `text` to `limit` bytes and an ellipsis, if it is longer.
pub(super) fn shorten(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        text.to_owned()
    } else {
        format!("{}…", &text[..text.floor_char_boundary(limit)])
    }
}

/// The user's text, as a message cites it.
pub(crate) fn quoted(text: &str) -> String {
    format!("`{}`", shorten(text, 80))
}
