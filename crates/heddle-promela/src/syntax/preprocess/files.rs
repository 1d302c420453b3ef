//! Reading files, and the stack of those open through `#include`.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Fallible, Preprocessor, Root};
use crate::syntax::diagnostic::quoted;
use crate::syntax::lexer::lex;
use crate::syntax::token::{Kind, LineBreak, Token};
use crate::syntax::{Diagnostic, Span, limits};

const SOURCE_BYTES: usize = limits::SOURCE_MEGABYTES << 20;

#[derive(Default)]
pub struct Files {
    pub current: OpenFile,
    includers: Vec<OpenFile>,
    folders: Vec<PathBuf>,
    /// By canonical path, so that a file is read once however often it is included.
    lexed: FxHashMap<PathBuf, Rc<Vec<Token>>>,
    /// The files with `#pragma once`.
    once: FxHashSet<PathBuf>,
    includes: usize,
}

#[derive(Default)]
pub struct OpenFile {
    pub tokens: Rc<Vec<Token>>,
    pub next: usize,
    /// How many conditionals were open before this file was.
    pub outer_conditionals: usize,
    path: PathBuf,
    canonical: PathBuf,
}

impl Files {
    pub fn new(folders: &[PathBuf]) -> Self {
        Self { folders: folders.to_vec(), ..Self::default() }
    }

    pub fn peek(&self) -> &Token {
        &self.current.tokens[self.current.next]
    }

    /// Goes back to the file that included this one, if any did.
    pub fn close(&mut self) -> bool {
        self.includers.pop().map(|includer| self.current = includer).is_some()
    }

    pub fn never_include_again(&mut self) {
        self.once.insert(self.current.canonical.clone());
    }
}

impl Preprocessor {
    pub(super) fn open_root(&mut self, root: Root) -> Fallible {
        self.files.current = match root {
            Root::File(path) => self.open(path, None)?,
            Root::Text { name, text } => {
                let tokens = Rc::new(self.load(name, text, None)?);
                OpenFile { tokens, path: name.into(), ..OpenFile::default() }
            }
        };
        self.output.tokens.reserve(self.files.current.tokens.len());
        Ok(())
    }

    pub(super) fn open_formula(&mut self, formula: &str) -> Fallible {
        let mut tokens = self.load("<formula>", formula.as_bytes(), None)?;
        // With no line to start, nothing in a formula is a directive.
        tokens.iter_mut().for_each(|token| token.line = LineBreak::None);
        self.files.current = OpenFile { tokens: Rc::new(tokens), ..OpenFile::default() };
        Ok(())
    }

    pub(super) fn include(&mut self, span: Span, operands: &[Token]) -> Fallible {
        let (name, is_local) = self.included_name(span, operands)?;
        self.files.includes += 1;
        if self.files.includes > limits::INCLUDES {
            return Err(Diagnostic::error(
                span,
                format!("too many includes: the limit is {}", limits::INCLUDES),
            ));
        }
        let beside = self.files.current.path.parent().filter(|_| is_local || Path::new(&name).is_absolute());
        let folders = beside.into_iter().chain(self.files.folders.iter().map(PathBuf::as_path));
        let candidates: Vec<PathBuf> = folders.map(|folder| folder.join(&name)).collect();
        let found = candidates.iter().find(|path| path.is_file());
        let Some(path) = found.or_else(|| candidates.iter().find(|path| path.exists())) else {
            let help = match is_local {
                true => "it is looked for beside this file, then in the include folders",
                false => "a name in `<>` is looked for in the include folders only",
            };
            return Err(Diagnostic::error(span, format!("cannot find {}", quoted(&name))).with_help(help));
        };
        let file = self.open(path, Some(span))?;
        if self.files.once.contains(&file.canonical) {
            return Ok(());
        }
        if self.files.includers.len() == limits::INCLUDE_DEPTH {
            let is_cycle = self.files.includers.iter().any(|open| open.canonical == file.canonical);
            let cause = match is_cycle {
                true => format!("{} includes itself in a cycle", quoted(&name)),
                false => "includes are nested too deeply".to_owned(),
            };
            return Err(Diagnostic::error(
                span,
                format!("{cause}: the limit is {} levels", limits::INCLUDE_DEPTH),
            ));
        }
        self.charge(file.tokens.len(), span)?;
        let includer = std::mem::replace(&mut self.files.current, file);
        self.files.includers.push(includer);
        Ok(())
    }

    /// The file's name, and whether it was in quotes.
    fn included_name(&mut self, span: Span, operands: &[Token]) -> Fallible<(String, bool)> {
        let operands = match operands.first() {
            Some(first) if first.kind.is_word() => &self.expand_apart(operands, span)?,
            _ => operands,
        };
        match operands {
            [name, ..] if name.kind == Kind::String => {
                let literal = self.spelling(name);
                Ok((literal[1..literal.len() - 1].to_owned(), true))
            }
            [open, name @ .., close] if open.kind == Kind::Less && close.kind == Kind::Greater => {
                Ok((self.spell_out(name, span)?, false))
            }
            _ => Err(Diagnostic::error(span, "expected a file name in quotes after `#include`")),
        }
    }

    fn open(&mut self, path: &Path, span: Option<Span>) -> Fallible<OpenFile> {
        let name = path.to_string_lossy();
        let unreadable = |error: io::Error| Diagnostic::error(span, format!("cannot read `{name}`: {error}"));
        // Checked before opening, which would wait for ever on a pipe with no writer.
        let metadata = fs::metadata(path).map_err(unreadable)?;
        if !metadata.is_file() {
            let what = if metadata.is_dir() { "a folder" } else { "a device or a pipe" };
            return Err(Diagnostic::error(span, format!("cannot read `{name}`: it is {what}, not a file")));
        }
        let canonical = fs::canonicalize(path).map_err(unreadable)?;
        let tokens = match self.files.lexed.get(&canonical) {
            Some(tokens) => tokens.clone(),
            None => {
                self.check_size(&name, metadata.len(), span)?;
                let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
                let file = fs::File::open(path).map_err(unreadable)?;
                file.take(SOURCE_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(unreadable)?;
                let tokens = Rc::new(self.load(&name, &bytes, span)?);
                self.files.lexed.insert(canonical.clone(), tokens.clone());
                tokens
            }
        };
        let outer_conditionals = self.conditionals.len();
        Ok(OpenFile { tokens, next: 0, outer_conditionals, path: path.to_owned(), canonical })
    }

    pub(super) fn load(&mut self, name: &str, bytes: &[u8], span: Option<Span>) -> Fallible<Vec<Token>> {
        self.check_size(name, bytes.len() as u64, span)?;
        let (text, base) = self.output.sources.add_file(name, bytes);
        lex(text, base, &mut self.output.symbols)
    }

    fn check_size(&self, name: &str, size: u64, span: Option<Span>) -> Fallible {
        if size > SOURCE_BYTES.saturating_sub(self.output.sources.size()) as u64 {
            let limit = limits::SOURCE_MEGABYTES;
            let message =
                format!("`{name}` is too large: the limit is {limit} MB for a model and its includes");
            return Err(Diagnostic::error(span, message));
        }
        Ok(())
    }
}
