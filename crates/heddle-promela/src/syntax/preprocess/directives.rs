//! The lines that start with `#`, and the groups that conditionals skip.

use super::{Fallible, Preprocessor, too_deep};
use crate::syntax::diagnostic::quoted;
use crate::syntax::token::{Kind, Token, unescape};
use crate::syntax::{Diagnostic, Span, limits};

/// An `#if` whose `#endif` is still to come.
pub struct Conditional {
    span: Span,
    /// The present group is read.
    live: bool,
    /// No later group may be read.
    settled: bool,
    seen_else: bool,
}

#[derive(Clone, Copy)]
enum Test {
    Expression,
    Defined,
    Undefined,
    Else,
}

impl Preprocessor {
    /// The next token of the model's text, after carrying out the directives before it.
    pub(super) fn next_from_file(&mut self) -> Fallible<Token> {
        loop {
            let token = *self.files.peek();
            if token.kind == Kind::End {
                if let Some(open) = self.conditionals.get(self.files.current.outer_conditionals) {
                    return Err(Diagnostic::error(open.span, "this conditional has no `#endif`"));
                }
                if self.files.close() {
                    continue;
                }
                return Ok(token);
            }
            self.files.current.next += 1;
            if token.kind == Kind::Hash && token.starts_line() {
                self.directive(token.span)?;
            } else if self.is_live() {
                return Ok(token);
            }
        }
    }

    fn is_live(&self) -> bool {
        self.conditionals.last().is_none_or(|conditional| conditional.live)
    }

    fn directive(&mut self, hash: Span) -> Fallible {
        let tokens = self.files.current.tokens.clone();
        let rest = &tokens[self.files.current.next..];
        let line = &rest[..rest.iter().take_while(|token| !token.starts_line()).count()];
        self.files.current.next += line.len();
        let (Some((name, operands)), Some(last)) = (line.split_first(), line.last()) else { return Ok(()) };
        let span = Span::new(hash.start, last.span.end);
        match self.spelling(name) {
            "if" => self.open_conditional(Test::Expression, span, operands),
            "ifdef" => self.open_conditional(Test::Defined, span, operands),
            "ifndef" => self.open_conditional(Test::Undefined, span, operands),
            "elif" => self.next_group(Test::Expression, span, operands),
            "elifdef" => self.next_group(Test::Defined, span, operands),
            "elifndef" => self.next_group(Test::Undefined, span, operands),
            "else" => self.next_group(Test::Else, span, operands),
            "endif" => {
                self.innermost_conditional(span)?;
                self.conditionals.pop();
                Ok(())
            }
            _ if !self.is_live() => Ok(()),
            "define" => self.define(span, operands),
            "undef" => self.undefine(span, operands),
            "include" => self.include(span, operands),
            "error" => Err(Diagnostic::error(span, format!("#error {}", self.spell_out(operands, span)?))),
            "warning" => {
                let message = format!("#warning {}", self.spell_out(operands, span)?);
                self.output.report.add(Diagnostic::warning(span, message));
                Ok(())
            }
            "pragma" => {
                if operands.first().is_some_and(|word| self.spelling(word) == "once") {
                    self.files.never_include_again();
                }
                Ok(())
            }
            "ident" | "sccs" => Ok(()),
            "line" => self.line_marker(span, operands),
            _ if name.kind == Kind::Number => self.line_marker(span, line),
            other => Err(Diagnostic::error(
                name.span,
                format!("{} is not a preprocessor directive", quoted(other)),
            )
            .with_help("a comment starts with `//` or `/*`")),
        }
    }

    fn open_conditional(&mut self, test: Test, span: Span, operands: &[Token]) -> Fallible {
        if self.conditionals.len() == limits::NESTING {
            return Err(too_deep(span, "`#if` is"));
        }
        self.conditionals.push(Conditional { span, live: false, settled: !self.is_live(), seen_else: false });
        self.next_group(test, span, operands)
    }

    fn next_group(&mut self, test: Test, span: Span, operands: &[Token]) -> Fallible {
        let conditional = self.innermost_conditional(span)?;
        if conditional.seen_else {
            return Err(Diagnostic::error(span, "this conditional already has its `#else`"));
        }
        let live = !conditional.settled
            && match test {
                Test::Expression => self.condition(span, operands)?,
                Test::Defined => self.definition(macro_name(span, operands)?.symbol).is_some(),
                Test::Undefined => self.definition(macro_name(span, operands)?.symbol).is_none(),
                Test::Else => true,
            };
        let conditional = self.innermost_conditional(span)?;
        conditional.live = live;
        conditional.settled |= live;
        conditional.seen_else = matches!(test, Test::Else);
        Ok(())
    }

    fn innermost_conditional(&mut self, span: Span) -> Fallible<&mut Conditional> {
        self.conditionals[self.files.current.outer_conditionals..]
            .last_mut()
            .ok_or_else(|| Diagnostic::error(span, "no `#if` is open here"))
    }

    fn line_marker(&mut self, span: Span, operands: &[Token]) -> Fallible {
        let operands = self.expand_apart(operands, span)?;
        let Some(line) = operands.first().and_then(|number| self.spelling(number).parse().ok()) else {
            return Err(Diagnostic::error(span, "expected a line number"));
        };
        let file = operands
            .get(1)
            .filter(|name| name.kind == Kind::String)
            .map(|name| unescape(self.spelling(name)));
        let length = file.as_ref().map_or(0, String::len);
        if length > limits::FILE_NAME_BYTES {
            let message =
                format!("this file name is too long: the limit is {} bytes", limits::FILE_NAME_BYTES);
            return Err(Diagnostic::error(span, message));
        }
        self.charge(length / limits::BYTES_PER_TOKEN, span)?;
        self.output.sources.add_marker(span.end, line, file.as_deref());
        Ok(())
    }
}

/// The name that `operands` open with.
pub fn macro_name(span: Span, operands: &[Token]) -> Fallible<&Token> {
    operands
        .first()
        .filter(|name| name.kind.is_word())
        .ok_or_else(|| Diagnostic::error(span, "expected a macro name"))
}
