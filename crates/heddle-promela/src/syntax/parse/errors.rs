//! Syntax errors, and where reading takes up again after one.

use super::{Parser, is_separator, opens_item};
use crate::syntax::diagnostic::quoted;
use crate::syntax::token::Kind;
use crate::syntax::{Diagnostic, Span, limits};

/// How much is given up after an error, which has been reported already.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stop {
    Statement,
    Item,
    Everything,
}

pub type Fallible<T = ()> = Result<T, Stop>;

pub fn embedded_c(span: Span, keyword: &str) -> Diagnostic {
    Diagnostic::error(span, format!("embedded C (`{keyword}`) is not supported"))
        .with_help("write this part of the model in Promela")
}

impl Parser<'_> {
    pub(super) fn fail(&mut self, error: Diagnostic) -> Stop {
        self.report.add(error);
        self.item_is_damaged = true;
        if self.report.is_full() { Stop::Everything } else { Stop::Statement }
    }

    pub(super) fn past_limit(&mut self, cause: &str, limit: usize, unit: &str) -> Stop {
        self.fail(Diagnostic::error(self.token().span, format!("{cause}: the limit is {limit} {unit}")));
        Stop::Everything
    }

    /// Counts tokens that inlines add to the model.
    pub(super) fn charge(&mut self, weight: usize) -> Fallible {
        self.weight += weight;
        if self.weight > limits::TOKENS {
            return Err(self.past_limit(
                "the model is too large with its inlines expanded",
                limits::TOKENS,
                "tokens",
            ));
        }
        Ok(())
    }

    #[cold]
    pub(super) fn unexpected(&mut self, expected: &str) -> Stop {
        if self.token().kind == Kind::EmbeddedC {
            self.fail(embedded_c(self.token().span, self.spelling()));
            return Stop::Everything;
        }
        self.fail(self.describe_unexpected(expected))
    }

    /// The bracket or keyword at `opener` lacks its partner, so the item's shape is lost.
    pub(super) fn unclosed(&mut self, opener: usize, expected: &str) -> Stop {
        if !self.item_is_damaged {
            let opener = &self.tokens[opener];
            let line = self.sources.position(opener.span).line;
            let help = format!("the `{}` on line {line} is still open", self.symbols.spelling(opener));
            self.fail(self.describe_unexpected(expected).with_help(help));
        }
        if self.report.is_full() { Stop::Everything } else { Stop::Item }
    }

    fn describe_unexpected(&self, expected: &str) -> Diagnostic {
        let (token, previous, spelling) = (self.token(), self.previous(), self.spelling());
        let foreign =
            spelling.chars().find(|&character| !character.is_ascii_alphanumeric() && character != '_');
        let (span, found) = match (self.kind, foreign) {
            (Kind::OpenQuote, _) => {
                return Diagnostic::error(token.span, "this quote is not closed on its line");
            }
            (Kind::Other | Kind::ForeignName, Some(character)) => {
                let message = format!(
                    "the character {character:?} (U+{:04X}) cannot appear here",
                    u32::from(character)
                );
                return Diagnostic::error(token.span, message);
            }
            (Kind::End, _) => (token.span, "the end of the input".to_owned()),
            (Kind::LineEnd, _) => (previous.span, "the end of the line".to_owned()),
            (kind, _) if kind.is_word() && kind != Kind::Name => {
                (token.span, format!("the keyword `{spelling}`"))
            }
            _ => (token.span, quoted(spelling)),
        };
        let help = match self.kind {
            Kind::Name | Kind::Dot if previous.kind == Kind::Number && !token.spaced => {
                Some("numbers in Promela are whole and decimal")
            }
            Kind::Assign if previous.kind.binary_operator().is_some() && !token.spaced => {
                Some("Promela has no compound assignment; write `x = x + 1` for `x += 1`")
            }
            Kind::Assign if expected == "`)`" => Some("`==` compares"),
            kind if kind.binary_operator().is_some() && token.starts_line() && self.lines_separate => {
                Some("the line end closed the statement; move the operator up, or use parentheses")
            }
            _ => None,
        };
        let error = Diagnostic::error(span, format!("expected {expected}, found {found}"));
        Diagnostic { help: help.map(str::to_owned), ..error }
    }

    /// Skips the rest of the faulty statement that began at `start`.
    pub(super) fn recover_from_statement(&mut self, start: usize) -> Fallible {
        let failure = self.next;
        let (mut blocks, mut brackets) = (0_usize, 0_usize);
        self.seek(start);
        self.eat(Kind::LineEnd);
        loop {
            let is_past = self.next >= failure;
            match self.kind {
                Kind::End => return Err(Stop::Item),
                Kind::EmbeddedC => return Err(self.unexpected("a statement")),
                Kind::OpenParenthesis | Kind::OpenBracket => brackets += 1,
                Kind::CloseParenthesis | Kind::CloseBracket => brackets = brackets.saturating_sub(1),
                Kind::OpenBrace | Kind::If | Kind::Do => blocks += 1,
                Kind::CloseBrace | Kind::Fi | Kind::Od if blocks > 0 => blocks -= 1,
                _ if blocks > 0 || !is_past => {}
                Kind::CloseBrace | Kind::Fi | Kind::Od | Kind::DoubleColon => return Ok(()),
                // An open bracket may never close, so a semicolon that ends a line is enough.
                Kind::Semicolon if self.ahead(1).starts_line() => return Ok(()),
                Kind::LineEnd if self.continues_expression() => {}
                kind if is_separator(kind) && brackets == 0 => return Ok(()),
                kind if opens_item(kind) && self.token().starts_line() => return Err(Stop::Item),
                _ => {}
            }
            self.advance();
        }
    }

    /// Whether the next token can only carry on what an earlier line began.
    fn continues_expression(&self) -> bool {
        let kind = self.token().kind;
        kind.binary_operator().is_some()
            || matches!(kind, Kind::Comma | Kind::Assign | Kind::Of | Kind::Unless)
    }

    /// Skips the rest of the faulty item that began at `start`.
    pub(super) fn recover_from_item(&mut self, start: usize) {
        (self.lines_separate, self.in_formula, self.in_claim) = (false, false, false);
        let failure = self.next.max(start + 1);
        let is_declaration = !opens_item(self.tokens[start].kind);
        let mut has_braces = false;
        self.seek(start);
        while self.kind != Kind::End {
            has_braces |= self.kind == Kind::OpenBrace;
            let opens = opens_item(self.kind) || matches!(self.kind, Kind::Ltl | Kind::EmbeddedC);
            let follows_gap = self.token().starts_line() || self.previous().kind == Kind::CloseBrace;
            // Braces may be unbalanced, so after any of them a declaration could be a local one.
            let declares = is_declaration && !has_braces && self.at_declaration();
            if self.next >= failure && follows_gap && (opens || declares) {
                return;
            }
            self.advance();
        }
    }
}
