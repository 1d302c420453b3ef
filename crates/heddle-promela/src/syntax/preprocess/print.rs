//! Writes the preprocessed model as text that reads back to the same tokens and lines.

use super::Preprocessed;
use super::define::{BUILT_INS, PREDEFINED};
use crate::syntax::token::{Kind, Token, string_literal};

/// A longer run of empty lines gives way to a line marker.
const EMPTY_LINES: u32 = 8;

impl Preprocessed {
    pub fn to_text(&self) -> String {
        let model = self.tokens.split(|token| token.kind == Kind::End).next().unwrap_or_default();
        let mut text = String::new();
        // A name that is still here was undefined, and must not be replaced on the next reading.
        for name in PREDEFINED.into_iter().chain(BUILT_INS.map(|(name, _)| name)) {
            if model.iter().any(|token| self.symbols.spelling(token) == name) {
                text += &format!("#undef {name}\n");
            }
        }
        let mut place = None;
        let mut previous: Option<&Token> = None;
        for token in model {
            let Some(line) = self.sources.line(self.sources.outside_macros(token.span).start) else {
                continue;
            };
            let distance = place
                .filter(|&(file, _)| file == line.file)
                .and_then(|(_, number)| line.number.checked_sub(number));
            if token.starts_line() {
                match distance {
                    Some(lines @ 1..=EMPTY_LINES) => text += &"\n".repeat(lines as usize),
                    _ => {
                        text += if previous.is_some() { "\n" } else { "" };
                        text += &format!("# {} {}\n", line.number, string_literal(line.file));
                    }
                }
                text.extend(line.text.chars().take(80).take_while(|indent| matches!(indent, ' ' | '\t')));
                place = Some((line.file, line.number));
            } else if token.spaced
                || previous.is_some_and(|previous| self.symbols.would_merge(previous, token))
            {
                text.push(' ');
            } else if let Some(lines @ 1..=EMPTY_LINES) = distance {
                // A plain line end here could separate statements.
                text += &"\\\n".repeat(lines as usize);
                place = Some((line.file, line.number));
            }
            text += self.symbols.spelling(token);
            previous = Some(token);
        }
        text + "\n"
    }
}
