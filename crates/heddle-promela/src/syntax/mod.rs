//! From text to the syntax tree: lexing, C preprocessing, parsing and the expansion of inlines.
//!
//! Parsing recurses, and so does dropping a tree. Input as deep as [`limits`] allows needs a thread
//! with a stack of 64 MB.

pub mod ast;
mod diagnostic;
mod lexer;
pub mod limits;
mod parse;
mod preprocess;
mod render;
mod sources;
mod token;

use std::path::{Path, PathBuf};

pub use diagnostic::{Diagnostic, Severity};
pub(crate) use diagnostic::{Report, quoted};
use preprocess::{Root, preprocess};
pub use render::{harmless, steers};
pub use sources::{Position, Sources, Span};

/// What the command line adds to a model.
#[derive(Clone, Debug, Default)]
pub struct Input {
    /// Each is `NAME`, `NAME=VALUE` or `NAME(PARAMETERS)=VALUE`.
    pub defines: Vec<String>,
    pub include_folders: Vec<PathBuf>,
    /// Formulas or plain conditions. They see the macros in force at the end of the file.
    pub formulas: Vec<String>,
}

/// If any diagnostic is an error, `items` and `formulas` are incomplete.
#[derive(Debug)]
pub struct Parsed {
    pub sources: Sources,
    pub items: Vec<ast::Item>,
    /// One for each of [`Input::formulas`].
    pub formulas: Vec<ast::Expression>,
    pub diagnostics: Vec<Diagnostic>,
}

pub fn parse_file(path: &Path, input: &Input) -> Parsed {
    parse::parse(preprocess(Root::File(path), input))
}

/// Parses `text` as if it were the file at the path `name`.
pub fn parse_text(name: &str, text: &[u8], input: &Input) -> Parsed {
    parse::parse(preprocess(Root::Text { name, text }, input))
}

/// The model as one text that needs no other file and no defines. Its line markers keep the
/// original file names and lines.
pub fn preprocess_file(path: &Path, input: &Input) -> (Sources, Result<String, Vec<Diagnostic>>) {
    flatten(Root::File(path), input)
}

/// The same for `text`, as if it were the file at the path `name`.
pub fn preprocess_text(name: &str, text: &[u8], input: &Input) -> (Sources, Result<String, Vec<Diagnostic>>) {
    flatten(Root::Text { name, text }, input)
}

fn flatten(root: Root, input: &Input) -> (Sources, Result<String, Vec<Diagnostic>>) {
    let preprocessed = preprocess(root, input);
    let text = if preprocessed.report.has_errors() {
        Err(preprocessed.report.into_diagnostics())
    } else {
        Ok(preprocessed.to_text())
    };
    (preprocessed.sources, text)
}
