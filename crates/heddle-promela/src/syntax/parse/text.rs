//! A stretch of tokens on one line, as the user wrote it.

use std::cmp::Reverse;
use std::ops::Range;

use super::Parser;
use crate::syntax::diagnostic::shorten;
use crate::syntax::limits;
use crate::syntax::preprocess::Replacement;
use crate::syntax::token::Token;

impl Parser<'_> {
    /// From the token at `start` to the last one read.
    pub(super) fn text_from(&self, start: usize) -> String {
        self.text(start..self.next, limits::STATEMENT_TEXT)
    }

    /// Macro uses that lie wholly inside `tokens` stay unexpanded, and an inline's parameters give
    /// way to its arguments. The text is cut at `limit` bytes.
    pub(super) fn text(&self, tokens: Range<usize>, limit: usize) -> String {
        let Range { start: mut next, end } = match &self.call {
            Some(call) => call.origins[tokens.start]..call.origins[tokens.end - 1] + 1,
            None => tokens,
        };
        let mut text = String::with_capacity(((end - next) * 6).min(limit));
        let mut previous: Option<&Token> = None;
        while next < end {
            let (written, after) = match self.widest_replacement(next..end) {
                Some(replacement) => (&self.written[replacement.written.clone()], replacement.tokens.end),
                None => (&self.model[next..=next], next + 1),
            };
            for token in written {
                if previous.is_some_and(|previous| token.spaced || self.symbols.would_merge(previous, token))
                {
                    text.push(' ');
                }
                let argument = self.call.as_ref().and_then(|call| call.argument_text(token));
                let piece = argument.unwrap_or_else(|| self.symbols.spelling(token));
                text.push_str(&piece[..piece.ceil_char_boundary(limit + 1)]);
                if text.len() > limit {
                    return shorten(&text, limit);
                }
                previous = Some(token);
            }
            next = after;
        }
        text
    }

    /// The outermost macro use that gave the first of the model's `tokens` and none past them.
    fn widest_replacement(&self, tokens: Range<usize>) -> Option<&Replacement> {
        if self.model[tokens.start].span.macro_use == 0 {
            return None;
        }
        let order = |range: &Range<usize>| (range.start, Reverse(range.end));
        let index =
            self.replacements.partition_point(|replacement| order(&replacement.tokens) < order(&tokens));
        self.replacements.get(index).filter(|replacement| replacement.tokens.start == tokens.start)
    }
}
