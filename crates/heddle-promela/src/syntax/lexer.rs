//! Cuts a file's text into tokens.

use std::borrow::Cow;

use logos::Logos;

use super::token::{Kind, LineBreak, Symbols, Token};
use super::{Diagnostic, Span, limits};

/// The tokens of `text`, closed by [`Kind::End`]. Their spans count from `base`.
pub fn lex(text: &str, base: u32, symbols: &mut Symbols) -> Result<Vec<Token>, Diagnostic> {
    let (joined, joints) = join_lines(text);
    let mut joints = joints.iter().peekable();
    let mut shift = 0;
    let mut tokens = Vec::with_capacity((joined.len() / 3).min(limits::TOKENS) + 1);
    let mut line = LineBreak::Hard;
    let mut previous = Span::new(base, base);
    let mut previous_end = 0;
    for (kind, range) in Kind::lexer(joined.as_bytes()).spanned() {
        let kind = kind.unwrap_or(Kind::Other);
        if kind == Kind::Newline {
            line = LineBreak::Hard;
            continue;
        }
        if kind == Kind::Comment {
            if line == LineBreak::None && joined[range].contains('\n') {
                line = LineBreak::Soft;
            }
            continue;
        }
        while let Some(joint) = joints.next_if(|joint| joint.offset <= range.start) {
            shift = joint.shift;
            line = line.max(LineBreak::Soft);
        }
        let end_shift = joints.clone().take_while(|joint| joint.offset < range.end).last();
        let end = range.end + end_shift.map_or(shift, |joint| joint.shift);
        let span = Span::new(base + (range.start + shift) as u32, base + end as u32);
        if kind == Kind::Nul {
            return Err(Diagnostic::error(span, "this file holds NUL bytes, so it is binary or UTF-16")
                .with_help("a model is a text file; save it as UTF-8"));
        }
        if kind == Kind::OpenComment {
            return Err(Diagnostic::error(span, "this comment is never closed").with_help("end it with `*/`"));
        }
        if tokens.len() == limits::TOKENS {
            let message = format!("this file is too large: the limit is {} tokens", limits::TOKENS);
            return Err(Diagnostic::error(span, message));
        }
        let spaced = range.start > previous_end;
        previous_end = range.end;
        tokens.push(Token { spaced, line, ..Token::new(kind, symbols.intern(kind, &joined[range]), span) });
        previous = span;
        line = LineBreak::None;
    }
    tokens.push(Token::end(Span::new(previous.end, previous.end)));
    Ok(tokens)
}

/// A place where two lines were joined.
struct Joint {
    /// In the joined text.
    offset: usize,
    /// The bytes taken out up to and at this place.
    shift: usize,
}

/// Takes out each backslash that ends a line, with that line end.
fn join_lines(text: &str) -> (Cow<'_, str>, Vec<Joint>) {
    let mut joined = String::new();
    let mut joints = Vec::new();
    let mut copied = 0;
    for (backslash, _) in text.match_indices('\\') {
        let Some(rest) = text[backslash + 1..].trim_start_matches([' ', '\t']).strip_prefix('\n') else {
            continue;
        };
        let before = &text[copied..backslash];
        if !ends_in_half_a_character(before) {
            joined.push_str(before);
            copied = text.len() - rest.len();
            joints.push(Joint { offset: joined.len(), shift: copied - joined.len() });
        }
    }
    if joints.is_empty() {
        (Cow::Borrowed(text), joints)
    } else {
        (Cow::Owned(joined + &text[copied..]), joints)
    }
}

/// In Shift-JIS and GBK, the second byte of a character may look like a backslash. At the end of a
/// `//` comment it must not swallow the next line.
fn ends_in_half_a_character(text: &str) -> bool {
    text.ends_with(|last: char| !last.is_ascii())
        && text.rsplit('\n').next().is_some_and(|line| line.contains(char::REPLACEMENT_CHARACTER))
}

/// The first Promela token of `text`, and its length. To C, `1..N` is a single number.
pub fn first_piece_of_number(text: &str) -> (Kind, usize) {
    let digits = text.bytes().take_while(u8::is_ascii_digit).count();
    if digits > 0 {
        return (Kind::Number, digits);
    }
    if text.starts_with('.') && !text.starts_with("..") {
        return (Kind::Dot, 1);
    }
    let mut lexer = Kind::lexer(text.as_bytes());
    (lexer.next().and_then(Result::ok).unwrap_or(Kind::Other), lexer.span().end)
}
