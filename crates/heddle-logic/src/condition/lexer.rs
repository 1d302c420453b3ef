//! From text to tokens.

use logos::Logos;

use super::{Error, Span};

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t\r\n\u{A0}\u{FEFF}]+|//[^\n]*")]
pub enum Class {
    #[regex(r"[\p{L}_][\p{L}\p{N}_]*")]
    Word,
    #[regex(r"[0-9][0-9_]*(\.[0-9]+)?([eE][+-]?[0-9]+)?")]
    Number,
    #[regex(r#""([^"\\\n]|\\[^\n])*"|'([^'\\\n]|\\[^\n])*'"#)]
    Quoted,
    #[regex(r"<->|->|<>|\[\]|&&|\|\||[<>=!]=?|[-+*/%()\[\]{},;:.~#$]")]
    Sign,
    End,
}

#[derive(Clone, Debug)]
pub struct Token<'a> {
    pub class: Class,
    pub text: &'a str,
    pub span: Span,
}

/// The last token is `End`.
pub fn tokens(text: &str) -> Result<Vec<Token<'_>>, Error> {
    let mut lexer = Class::lexer(text);
    let mut tokens: Vec<Token> = Vec::new();
    while let Some(class) = lexer.next() {
        let (start, end) = (lexer.span().start, lexer.span().end);
        let Ok(class) = class else { return Err(stray(&text[start..], start)) };
        // Directly inside a bracket `#` is a sign. Anywhere else it starts a comment.
        if lexer.slice() == "#" && tokens.last().is_none_or(|token| token.text != "[") {
            let rest = lexer.remainder();
            if tokens.last().is_none_or(|token| token.text != "->") || !rest.trim_start().starts_with(']') {
                lexer.bump(rest.find('\n').unwrap_or(rest.len()));
                continue;
            }
        }
        tokens.push(Token { class, text: lexer.slice(), span: start..end });
    }
    let end = tokens.last().map_or(0, |token| token.span.end);
    tokens.push(Token { class: Class::End, text: "", span: end..end });
    Ok(tokens)
}

fn stray(rest: &str, start: usize) -> Error {
    let character = rest.chars().next().unwrap_or_default();
    let span = start..start + character.len_utf8();
    match character {
        '"' | '\'' => Error::new(span, "this quote is not closed on its line"),
        '&' | '|' => Error::new(span, format!("write `{character}{character}`")),
        '‘' | '’' | '“' | '”' => Error::new(span, "write a straight quote, \" or '"),
        _ => Error::new(span, format!("unexpected character `{}`", character.escape_debug())),
    }
}

/// A backslash before any other character stays, so that a regular expression needs no more of them.
pub fn unquote(quoted: &str) -> String {
    let mut characters = quoted[1..quoted.len() - 1].chars();
    let mut text = String::new();
    while let Some(character) = characters.next() {
        match (character == '\\').then(|| characters.next()).flatten() {
            None => text.push(character),
            Some('n') => text.push('\n'),
            Some('t') => text.push('\t'),
            Some(escaped @ ('"' | '\'' | '\\')) => text.push(escaped),
            Some(other) => text.extend(['\\', other]),
        }
    }
    text
}
