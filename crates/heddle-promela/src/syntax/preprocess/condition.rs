//! The integer expressions of `#if`.

use super::{Fallible, Preprocessor, too_deep};
use crate::syntax::diagnostic::quoted;
use crate::syntax::token::{Kind, Symbols, Token, unescape};
use crate::syntax::{Diagnostic, Span, limits};

impl Preprocessor {
    pub(super) fn condition(&mut self, span: Span, operands: &[Token]) -> Fallible<bool> {
        self.in_condition = true;
        let mut tokens = self.expand_apart(operands, span)?;
        self.in_condition = false;
        self.charge(tokens.iter().map(|token| self.output.symbols.weight(token)).sum(), span)?;
        tokens.push(Token::end(Span::new(span.end, span.end)));
        let mut evaluator = Evaluator { tokens: &tokens, symbols: &self.output.symbols, depth: 0 };
        let value = evaluator.sequence(true)?;
        evaluator.expect(Kind::End, "an operator")?;
        Ok(value.is_true())
    }

    /// Reads the operand of `defined`, and gives the answer as a number.
    pub(super) fn defined(&mut self, operator: Token) -> Fallible<Token> {
        let mut name = self.next_unexpanded(true)?;
        let parenthesised = name.kind == Kind::OpenParenthesis;
        if parenthesised {
            name = self.next_unexpanded(true)?;
        }
        if !name.kind.is_word()
            || (parenthesised && self.next_unexpanded(true)?.kind != Kind::CloseParenthesis)
        {
            return Err(Diagnostic::error(operator.span, "expected `defined NAME` or `defined(NAME)`"));
        }
        let answer = if self.definition(name.symbol).is_some() { "1" } else { "0" };
        Ok(self.make(Kind::Number, answer, operator.span))
    }
}

/// An `intmax_t` or a `uintmax_t`.
#[derive(Clone, Copy)]
struct Value {
    bits: i64,
    unsigned: bool,
}

impl Value {
    fn signed(bits: impl Into<i64>) -> Self {
        Self { bits: bits.into(), unsigned: false }
    }

    fn is_true(self) -> bool {
        self.bits != 0
    }

    fn widen(self, unsigned: bool) -> i128 {
        if unsigned { i128::from(self.bits as u64) } else { i128::from(self.bits) }
    }
}

/// In each method, `live` is false inside an operand that `&&`, `||` or `?:` passes over.
struct Evaluator<'a> {
    /// Closed by [`Kind::End`], which is never passed.
    tokens: &'a [Token],
    symbols: &'a Symbols,
    depth: usize,
}

impl Evaluator<'_> {
    fn sequence(&mut self, live: bool) -> Fallible<Value> {
        loop {
            let value = self.choice(live)?;
            if !self.eat(Kind::Comma) {
                return Ok(value);
            }
        }
    }

    fn choice(&mut self, live: bool) -> Fallible<Value> {
        let test = self.binary(1, live)?;
        if !self.eat(Kind::Question) {
            return Ok(test);
        }
        let yes = self.nested(|this| this.sequence(live && test.is_true()))?;
        self.expect(Kind::Colon, "`:`")?;
        let no = self.nested(|this| this.choice(live && !test.is_true()))?;
        Ok(Value { unsigned: yes.unsigned || no.unsigned, ..if test.is_true() { yes } else { no } })
    }

    fn binary(&mut self, lowest: u8, live: bool) -> Fallible<Value> {
        let mut left = self.operand(live)?;
        loop {
            let operator = self.tokens[0];
            let Some((_, level)) = operator.kind.binary_operator().filter(|&(_, level)| level >= lowest)
            else {
                return Ok(left);
            };
            self.eat(operator.kind);
            let settled = matches!((operator.kind, left.is_true()), (Kind::And, false) | (Kind::Or, true));
            let right = self.binary(level + 1, live && !settled)?;
            if live && matches!(operator.kind, Kind::Slash | Kind::Percent) && !right.is_true() {
                return Err(Diagnostic::error(operator.span, "division by zero in `#if`"));
            }
            left = apply(operator.kind, left, right);
        }
    }

    fn operand(&mut self, live: bool) -> Fallible<Value> {
        let token = self.tokens[0];
        let spelling = self.symbols.spelling(&token);
        if self.eat(Kind::OpenParenthesis) {
            let value = self.nested(|this| this.sequence(live))?;
            self.expect(Kind::CloseParenthesis, "`)`")?;
            return Ok(value);
        }
        if matches!(token.kind, Kind::Plus | Kind::Minus | Kind::Tilde | Kind::Bang) {
            self.eat(token.kind);
            let value = self.nested(|this| this.operand(live))?;
            return Ok(match token.kind {
                Kind::Minus => Value { bits: value.bits.wrapping_neg(), ..value },
                Kind::Tilde => Value { bits: !value.bits, ..value },
                Kind::Bang => Value::signed(!value.is_true()),
                _ => value,
            });
        }
        let value = match token.kind {
            Kind::Number => integer(spelling),
            Kind::Character => {
                unescape(spelling).parse::<char>().ok().map(|code| Value::signed(u32::from(code)))
            }
            kind => kind.is_word().then(|| Value::signed(0)),
        };
        let value = value.ok_or_else(|| self.unexpected("an integer"))?;
        self.eat(token.kind);
        Ok(value)
    }

    fn nested(&mut self, read: impl FnOnce(&mut Self) -> Fallible<Value>) -> Fallible<Value> {
        if self.depth == limits::NESTING {
            return Err(too_deep(self.tokens[0].span, "this condition is"));
        }
        self.depth += 1;
        let value = read(self);
        self.depth -= 1;
        value
    }

    fn eat(&mut self, kind: Kind) -> bool {
        let found = self.tokens[0].kind == kind;
        if found && kind != Kind::End {
            self.tokens = &self.tokens[1..];
        }
        found
    }

    fn expect(&mut self, kind: Kind, expected: &str) -> Fallible {
        if self.eat(kind) { Ok(()) } else { Err(self.unexpected(expected)) }
    }

    fn unexpected(&self, expected: &str) -> Diagnostic {
        let token = &self.tokens[0];
        let found = match token.kind {
            Kind::End => "the end of the line".to_owned(),
            _ => quoted(self.symbols.spelling(token)),
        };
        Diagnostic::error(token.span, format!("expected {expected} in this condition, found {found}"))
    }
}

fn integer(spelling: &str) -> Option<Value> {
    let spelling = spelling.to_ascii_lowercase();
    let number = spelling.trim_end_matches(['u', 'l']);
    let (digits, radix) = match number.as_bytes() {
        [b'0', b'x', ..] => (&number[2..], 16),
        [b'0', b'b', ..] => (&number[2..], 2),
        [b'0', ..] => (number, 8),
        _ => (number, 10),
    };
    let bits = u64::from_str_radix(digits, radix).ok()? as i64;
    Some(Value { bits, unsigned: bits < 0 || spelling.contains('u') })
}

fn apply(operator: Kind, left: Value, right: Value) -> Value {
    if matches!(operator, Kind::ShiftLeft | Kind::ShiftRight) {
        let (value, count) = (left.widen(left.unsigned), right.widen(right.unsigned));
        let distance = count.abs().min(64);
        let leftwards = (operator == Kind::ShiftLeft) == (count >= 0);
        return Value {
            bits: (if leftwards { value << distance } else { value >> distance }) as i64,
            ..left
        };
    }
    let unsigned = left.unsigned || right.unsigned;
    let (left, right) = (left.widen(unsigned), right.widen(unsigned));
    let number = |value: i128| Value { bits: value as i64, unsigned };
    match operator {
        Kind::Plus => number(left + right),
        Kind::Minus => number(left - right),
        Kind::Star => number(left.wrapping_mul(right)),
        Kind::Slash => number(left.checked_div(right).unwrap_or(0)),
        Kind::Percent => number(left.checked_rem(right).unwrap_or(0)),
        Kind::Ampersand => number(left & right),
        Kind::Bar => number(left | right),
        Kind::Caret => number(left ^ right),
        Kind::Equal => Value::signed(left == right),
        Kind::NotEqual => Value::signed(left != right),
        Kind::Less => Value::signed(left < right),
        Kind::LessOrEqual => Value::signed(left <= right),
        Kind::Greater => Value::signed(left > right),
        Kind::GreaterOrEqual => Value::signed(left >= right),
        Kind::And => Value::signed(left != 0 && right != 0),
        _ => Value::signed(left != 0 || right != 0),
    }
}
