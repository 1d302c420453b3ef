//! The recursive-descent parser: its state, and its view of the tokens.

mod captures;
mod declarations;
mod errors;
mod expressions;
mod inlines;
mod items;
mod messages;
mod statements;
mod text;

use std::borrow::Cow;

use rustc_hash::{FxHashMap, FxHashSet};

use super::ast::{Expression, Item, Name};
use super::diagnostic::Report;
use super::preprocess::{Preprocessed, Replacement};
use super::token::{Kind, Symbol, Symbols, Token};
use super::{Parsed, Sources, Span, limits};
use errors::{Fallible, Stop};
use inlines::{Call, Inline};

struct Parser<'a> {
    /// The preprocessor's tokens.
    model: &'a [Token],
    replacements: &'a [Replacement],
    written: &'a [Token],
    symbols: &'a Symbols,
    sources: &'a mut Sources,
    report: &'a mut Report,

    /// The model's tokens, or those of the inline call being read. The last is [`Kind::End`].
    tokens: Cow<'a, [Token]>,
    next: usize,
    /// The next token's kind, or [`Kind::LineEnd`] if a separating line end comes before it.
    kind: Kind,
    call: Option<Call>,

    /// By symbol.
    meanings: Vec<Meaning>,
    inlines: FxHashMap<Symbol, Inline>,
    /// Where among the model's tokens each mtype name is declared.
    mtype_places: FxHashMap<Symbol, usize>,
    /// The field names of all typedefs so far.
    fields: FxHashSet<String>,
    items: Vec<Item>,

    /// True in a body or a typedef, outside any brackets.
    lines_separate: bool,
    in_formula: bool,
    in_claim: bool,
    /// The present item has had an error, which may be the cause of any later fault in its shape.
    item_is_damaged: bool,
    nesting: usize,
    /// The depth of the deepest tree read so far in the present expression.
    expression_depth: usize,
    /// Tokens so far, against [`limits::TOKENS`].
    weight: usize,
}

/// As much of a name's meaning as parsing depends on.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Meaning {
    Plain,
    Typedef,
    Inline,
    Proctype,
    /// A proctype further on in the file.
    LaterProctype,
}

pub fn parse(preprocessed: Preprocessed) -> Parsed {
    let Preprocessed { tokens, weight, replacements, written, symbols, mut sources, mut report } =
        preprocessed;
    let (mut items, mut formulas) = (Vec::new(), Vec::new());
    if !report.has_errors() {
        let mut parser = Parser {
            model: &tokens,
            replacements: &replacements,
            written: &written,
            symbols: &symbols,
            sources: &mut sources,
            report: &mut report,
            tokens: Cow::Borrowed(&tokens),
            next: 0,
            kind: tokens[0].kind,
            call: None,
            meanings: vec![Meaning::Plain; symbols.count()],
            inlines: FxHashMap::default(),
            mtype_places: FxHashMap::default(),
            fields: FxHashSet::default(),
            items: Vec::new(),
            lines_separate: false,
            in_formula: false,
            in_claim: false,
            item_is_damaged: false,
            nesting: 0,
            expression_depth: 0,
            weight,
        };
        formulas = parser.model_and_formulas().unwrap_or_default();
        items = parser.items;
    } else if let Some(keyword) = tokens.iter().find(|token| token.kind == Kind::EmbeddedC) {
        // The preprocessor most likely tripped over the C, as on `#include <stdio.h>`.
        report = Report::default();
        report.add(errors::embedded_c(keyword.span, symbols.spelling(keyword)));
    }
    Parsed { sources, items, formulas, diagnostics: report.into_diagnostics() }
}

impl<'a> Parser<'a> {
    fn model_and_formulas(&mut self) -> Fallible<Vec<Expression>> {
        self.items()?;
        let mut formulas = Vec::new();
        while self.next + 1 < self.tokens.len() {
            self.seek(self.next + 1);
            self.in_formula = true;
            let formula =
                self.formula().and_then(|formula| self.expect(Kind::End, "an operator").and(Ok(formula)));
            match formula {
                Ok(formula) => formulas.push(formula),
                Err(Stop::Everything) => return Err(Stop::Everything),
                Err(_) => self.skip_until(|_| false),
            }
        }
        Ok(formulas)
    }

    fn token(&self) -> &Token {
        &self.tokens[self.next]
    }

    /// The token `distance` after the next one, whatever line ends lie between.
    fn ahead(&self, distance: usize) -> &Token {
        &self.tokens[(self.next + distance).min(self.tokens.len() - 1)]
    }

    fn previous(&self) -> &Token {
        &self.tokens[self.next.saturating_sub(1)]
    }

    fn spelling(&self) -> &'a str {
        self.symbols.spelling(self.token())
    }

    fn meaning(&self, token: &Token) -> Meaning {
        self.meanings[token.symbol.index()]
    }

    fn at_name_of(&self, meaning: Meaning) -> bool {
        self.kind == Kind::Name && self.meaning(self.token()) == meaning
    }

    /// Steps over the next token or line end, but never over [`Kind::End`], and gives its span.
    fn advance(&mut self) -> Span {
        let span = self.token().span;
        match self.kind {
            Kind::End => {}
            Kind::LineEnd => self.kind = self.token().kind,
            _ => self.seek(self.next + 1),
        }
        span
    }

    fn seek(&mut self, next: usize) {
        self.next = next;
        let token = self.token();
        let separates = token.starts_line() && self.lines_separate && self.may_end_statement(self.previous());
        self.kind = if separates && token.kind != Kind::End { Kind::LineEnd } else { token.kind };
    }

    /// Spin's rule for the tokens after which a line end stands for a semicolon.
    fn may_end_statement(&self, token: &Token) -> bool {
        match token.kind {
            Kind::Name => {
                !matches!(self.meaning(token), Meaning::Typedef | Meaning::Inline | Meaning::Proctype)
            }
            // Outside inlines, Spin reads it as `(timeout)`.
            Kind::Timeout => self.call.is_none(),
            Kind::CloseParenthesis | Kind::CloseBracket | Kind::CloseBrace => true,
            Kind::Number | Kind::Character | Kind::True | Kind::False | Kind::Skip => true,
            Kind::Fi | Kind::Od | Kind::Else | Kind::Break | Kind::Increment | Kind::Decrement => true,
            _ => false,
        }
    }

    fn skip_until(&mut self, stops: impl Fn(Kind) -> bool) {
        while self.kind != Kind::End && !stops(self.kind) {
            self.advance();
        }
    }

    fn eat(&mut self, kind: Kind) -> bool {
        let found = self.kind == kind;
        if found {
            self.advance();
        }
        found
    }

    /// Steps over any separators, and tells whether there were some.
    fn eat_separators(&mut self) -> bool {
        let found = is_separator(self.kind);
        self.skip_until(|kind| !is_separator(kind));
        found
    }

    fn expect(&mut self, kind: Kind, expected: &str) -> Fallible<Span> {
        if self.kind == kind { Ok(self.advance()) } else { Err(self.unexpected(expected)) }
    }

    fn name(&mut self, expected: &str) -> Fallible<Name> {
        let text = self.spelling();
        Ok(Name { span: self.expect(Kind::Name, expected)?, text: text.to_owned() })
    }

    /// Reads a name and gives it a meaning from here on.
    fn declare(&mut self, meaning: Meaning, expected: &str) -> Fallible<Name> {
        if self.kind == Kind::Name {
            let index = self.token().symbol.index();
            self.meanings[index] = meaning;
        }
        self.name(expected)
    }

    /// From the token at `start` to the last one read.
    fn span_from(&self, start: usize) -> Span {
        let first = self.tokens[start].span;
        if self.next <= start + 1 { first } else { self.sources.join(first, self.previous().span) }
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Fallible<T>) -> Fallible<T> {
        if self.nesting == limits::NESTING {
            return Err(self.past_limit("this is nested too deeply", limits::NESTING, "levels"));
        }
        self.nesting += 1;
        let result = read(self);
        self.nesting -= 1;
        result
    }

    /// Reads `open`, the contents and the matching bracket. Line ends inside mean nothing.
    fn enclosed<T>(&mut self, open: Kind, read: impl FnOnce(&mut Self) -> Fallible<T>) -> Fallible<T> {
        let (opening, close, closing) = match open {
            Kind::OpenParenthesis => ("`(`", Kind::CloseParenthesis, "`)`"),
            Kind::OpenBracket => ("`[`", Kind::CloseBracket, "`]`"),
            _ => ("`{`", Kind::CloseBrace, "`}`"),
        };
        let lines_separate = std::mem::replace(&mut self.lines_separate, false);
        let contents = self.expect(open, opening).and_then(|_| self.nested(read));
        self.lines_separate = lines_separate;
        let contents = contents?;
        self.expect(close, closing)?;
        Ok(contents)
    }

    fn parenthesised<T>(&mut self, read: impl FnOnce(&mut Self) -> Fallible<T>) -> Fallible<T> {
        self.enclosed(Kind::OpenParenthesis, read)
    }

    /// One or more, with commas between them.
    fn list<T>(&mut self, mut read: impl FnMut(&mut Self) -> Fallible<T>) -> Fallible<Vec<T>> {
        let mut list = vec![read(self)?];
        while self.eat(Kind::Comma) {
            list.push(read(self)?);
        }
        Ok(list)
    }

    /// A list in parentheses, which may be empty.
    fn arguments<T>(&mut self, read: impl FnMut(&mut Self) -> Fallible<T>) -> Fallible<Vec<T>> {
        self.parenthesised(
            |this| if this.kind == Kind::CloseParenthesis { Ok(Vec::new()) } else { this.list(read) },
        )
    }

    /// Reads on only if the next token is `keyword`.
    fn after<T>(
        &mut self,
        keyword: Kind,
        read: impl FnOnce(&mut Self) -> Fallible<T>,
    ) -> Fallible<Option<T>> {
        self.eat(keyword).then(|| read(self)).transpose()
    }
}

fn is_separator(kind: Kind) -> bool {
    matches!(kind, Kind::Semicolon | Kind::Arrow | Kind::LineEnd)
}

/// Whether `kind` opens a top-level item, and can be nothing inside one.
fn opens_item(kind: Kind) -> bool {
    matches!(
        kind,
        Kind::Active
            | Kind::Proctype
            | Kind::DProctype
            | Kind::Init
            | Kind::Never
            | Kind::Trace
            | Kind::NoTrace
            | Kind::Typedef
            | Kind::Inline
    )
}
