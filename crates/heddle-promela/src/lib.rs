//! Reads Promela and lowers it to a [`heddle_model::Model`].
//!
//! [`syntax`] turns text into a tree. `outline` resolves types and control flow, once for each
//! proctype. `lower` then writes each process instance's transitions, on the guesses of `census`.

mod census;
mod formula;
mod lower;
mod outline;
mod program;
pub mod syntax;

pub use formula::formula;
pub use program::{Options, Program, Question, Refusal};

type Fallible<T = ()> = Result<T, syntax::Diagnostic>;

fn fail<T>(span: syntax::Span, message: impl Into<String>) -> Fallible<T> {
    Err(syntax::Diagnostic::error(span, message))
}
