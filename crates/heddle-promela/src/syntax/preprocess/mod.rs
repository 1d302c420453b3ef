//! The C preprocessor. It gives the tokens that Spin reads from `gcc -E`, with the same line breaks.

mod condition;
mod define;
mod directives;
mod expand;
mod files;
mod print;

use std::ops::Range;
use std::path::Path;
use std::rc::Rc;

use super::diagnostic::{Report, quoted};
use super::lexer::first_piece_of_number;
use super::token::{Kind, LineBreak, Symbol, Symbols, Token};
use super::{Diagnostic, Input, Sources, Span, limits};
use define::Macro;
use directives::Conditional;
use files::Files;

/// An error here ends preprocessing.
type Fallible<T = ()> = Result<T, Diagnostic>;

pub enum Root<'a> {
    File(&'a Path),
    Text { name: &'a str, text: &'a [u8] },
}

#[derive(Default)]
pub struct Preprocessed {
    /// The model and then each formula, every one closed by [`Kind::End`]. A token has a hard line
    /// break if it starts a line in the output of `gcc -E`, and otherwise none.
    pub tokens: Vec<Token>,
    /// What the tokens count for against [`limits::TOKENS`].
    pub weight: usize,
    /// In order of their first token, outer ones first.
    pub replacements: Vec<Replacement>,
    /// The macro uses as the user wrote them, one after another.
    pub written: Vec<Token>,
    pub symbols: Symbols,
    pub sources: Sources,
    pub report: Report,
}

/// A run of [`Preprocessed::tokens`] that came from one macro use.
pub struct Replacement {
    pub tokens: Range<usize>,
    /// In [`Preprocessed::written`].
    pub written: Range<usize>,
}

#[derive(Default)]
struct Preprocessor {
    output: Preprocessed,
    files: Files,
    conditionals: Vec<Conditional>,
    /// By symbol.
    macros: Vec<MacroSlot>,
    /// Tokens to read before the file's next one, last first.
    pending: Vec<Token>,
    /// For each [`Kind::MacroEnd`] in `pending`, its index among the replacements, if it has one.
    open_replacements: Vec<Option<usize>>,
    /// How many macro arguments and directives are being expanded apart from the model's text.
    depth: usize,
    in_condition: bool,
    /// The next token follows a macro use that was spaced and left nothing.
    space_owed: bool,
    /// The next token to go out starts a line.
    line_owed: bool,
    /// A line ended where `gcc -E` writes no line end. It catches up at the next gap.
    line_behind: bool,
    counter: u32,
    steps: usize,
}

#[derive(Clone, Default)]
struct MacroSlot {
    definition: Option<Rc<Macro>>,
    /// Its replacement is being read.
    active: bool,
}

pub fn preprocess(root: Root, input: &Input) -> Preprocessed {
    let mut preprocessor = Preprocessor { files: Files::new(&input.include_folders), ..Default::default() };
    if let Err(error) = preprocessor.run(root, input) {
        preprocessor.output.report.add(error);
    }
    let mut output = preprocessor.output;
    output.replacements.retain(|replacement| !replacement.tokens.is_empty());
    output
}

impl Preprocessor {
    fn run(&mut self, root: Root, input: &Input) -> Fallible {
        self.define_built_ins()?;
        for define in &input.defines {
            self.define_from_command_line("<command line>", define)?;
        }
        self.open_root(root)?;
        self.copy_to_end()?;
        for formula in &input.formulas {
            self.open_formula(formula)?;
            self.copy_to_end()?;
        }
        Ok(())
    }

    fn copy_to_end(&mut self) -> Fallible {
        loop {
            let mut token = self.next_expanded()?;
            token.line = if std::mem::take(&mut self.line_owed) { LineBreak::Hard } else { LineBreak::None };
            token.spaced |= token.starts_line();
            if token.kind == Kind::Number && !self.spelling(&token).bytes().all(|byte| byte.is_ascii_digit())
            {
                self.emit_pieces(token)?;
            } else if !self.drop_stray_comment_end(&token) {
                self.emit(token)?;
            }
            if token.kind == Kind::End {
                return Ok(());
            }
        }
    }

    /// Spin passes over a `*/` that closes no comment.
    fn drop_stray_comment_end(&mut self, token: &Token) -> bool {
        if token.kind != Kind::Slash || token.span.macro_use != 0 {
            return false;
        }
        let is_its_star = |star: &mut Token| star.kind == Kind::Star && star.span.end == token.span.start;
        let Some(star) = self.output.tokens.pop_if(is_its_star) else { return false };
        self.line_owed = star.starts_line();
        let span = Span::new(star.span.start, token.span.end);
        self.output.report.add(Diagnostic::warning(span, "this `*/` closes no comment, and is ignored"));
        true
    }

    fn emit(&mut self, token: Token) -> Fallible {
        self.output.weight += self.output.symbols.weight(&token);
        if self.output.weight > limits::TOKENS {
            let message = format!(
                "the model is too large with its macros expanded: the limit is {} tokens",
                limits::TOKENS
            );
            return Err(Diagnostic::error(token.span, message));
        }
        self.output.tokens.push(token);
        Ok(())
    }

    /// Emits what C takes for one number as the several tokens that it is in Promela.
    fn emit_pieces(&mut self, mut token: Token) -> Fallible {
        let whole = self.spelling(&token).to_owned();
        let spelled_in_place = self.output.sources.text(token.span) == whole;
        let mut rest = whole.as_str();
        while !rest.is_empty() {
            let (kind, length) = first_piece_of_number(rest);
            let (piece, tail) = rest.split_at(length);
            token = Token { kind, symbol: self.output.symbols.intern(kind, piece), ..token };
            if spelled_in_place {
                token.span.end = token.span.start + length as u32;
            }
            if self.definition(token.symbol).is_some() {
                let message =
                    format!("the macro {} is not expanded inside {}", quoted(piece), quoted(&whole));
                let help = "to the preprocessor this is one number; put spaces around the `..`";
                self.output.report.add(Diagnostic::warning(token.span, message).with_help(help));
            }
            self.emit(token)?;
            if spelled_in_place {
                token.span.start = token.span.end;
            }
            token = Token { spaced: false, line: LineBreak::None, ..token };
            rest = tail;
        }
        Ok(())
    }

    fn spelling(&self, token: &Token) -> &str {
        self.output.symbols.spelling(token)
    }

    fn definition(&self, name: Symbol) -> Option<&Rc<Macro>> {
        self.macros.get(name.index())?.definition.as_ref()
    }

    /// Counts work against [`limits::PREPROCESSOR_STEPS`].
    fn charge(&mut self, steps: usize, span: Span) -> Fallible {
        self.steps += steps;
        if self.steps > limits::PREPROCESSOR_STEPS {
            let limit = limits::PREPROCESSOR_STEPS;
            let message = format!(
                "macros and includes expand to too much text: the limit is {limit} tokens read or copied"
            );
            return Err(Diagnostic::error(span, message));
        }
        Ok(())
    }
}

fn too_deep(span: Span, what: &str) -> Diagnostic {
    Diagnostic::error(span, format!("{what} nested too deeply: the limit is {} levels", limits::NESTING))
}
