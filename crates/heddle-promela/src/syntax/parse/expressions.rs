//! Expressions and temporal formulas, by precedence climbing.

use std::mem::take;

use super::{Fallible, Meaning, Parser};
use crate::syntax::ast::{
    BinaryOperator, ChannelQuery, Expression, ExpressionKind, Reference, Selector, UnaryOperator,
};
use crate::syntax::diagnostic::quoted;
use crate::syntax::token::{IMPLICATION_LEVEL, Kind, UNTIL_LEVEL};
use crate::syntax::{Diagnostic, Span, limits};

impl Expression {
    pub(super) fn new(kind: ExpressionKind, span: Span) -> Self {
        Self { kind: Box::new(kind), span }
    }
}

pub fn opens_expression(kind: Kind) -> bool {
    use Kind::*;
    matches!(kind, Name | Number | Character | True | False | Skip | OpenParenthesis | Bang | Minus | Tilde)
        || matches!(kind, Run | Timeout | NonProgress | Enabled | PcValue | GetPriority)
        || channel_query(kind).is_some()
}

fn channel_query(kind: Kind) -> Option<ChannelQuery> {
    Some(match kind {
        Kind::Len => ChannelQuery::Length,
        Kind::Empty => ChannelQuery::Empty,
        Kind::NotEmpty => ChannelQuery::NotEmpty,
        Kind::Full => ChannelQuery::Full,
        Kind::NotFull => ChannelQuery::NotFull,
        _ => return None,
    })
}

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> Fallible<Expression> {
        self.binary(IMPLICATION_LEVEL)
    }

    /// An expression with no operator that binds less tightly than `lowest`.
    fn binary(&mut self, lowest: u8) -> Fallible<Expression> {
        let start = self.next;
        let siblings_depth = take(&mut self.expression_depth);
        let mut left = self.operand()?;
        loop {
            self.expression_depth += 1;
            if self.expression_depth > limits::EXPRESSION_DEPTH {
                return Err(self.past_limit(
                    "this expression is too long",
                    limits::EXPRESSION_DEPTH,
                    "operators in a chain",
                ));
            }
            let Some((operator, level, length)) =
                self.binary_operator().filter(|&(_, level, _)| level >= lowest)
            else {
                self.expression_depth = self.expression_depth.max(siblings_depth);
                return Ok(left);
            };
            self.seek(self.next + length);
            let right = self.binary(level + 1)?;
            left = Expression::new(ExpressionKind::Binary(operator, left, right), self.span_from(start));
        }
    }

    /// The operator that comes next, its level, and its length in tokens.
    fn binary_operator(&self) -> Option<(BinaryOperator, u8, usize)> {
        if self.in_formula {
            match (self.kind, self.spelling()) {
                (Kind::Arrow, _) | (_, "implies") => {
                    return Some((BinaryOperator::Implies, IMPLICATION_LEVEL, 1));
                }
                (_, "equivalent") => return Some((BinaryOperator::Equivalent, IMPLICATION_LEVEL, 1)),
                (Kind::Less, _) if self.ahead(1).kind == Kind::Arrow => {
                    return Some((BinaryOperator::Equivalent, IMPLICATION_LEVEL, 2));
                }
                (_, "U" | "until" | "stronguntil") => return Some((BinaryOperator::Until, UNTIL_LEVEL, 1)),
                (_, "W" | "weakuntil") => return Some((BinaryOperator::WeakUntil, UNTIL_LEVEL, 1)),
                (_, "V" | "release") => return Some((BinaryOperator::Release, UNTIL_LEVEL, 1)),
                _ => {}
            }
        }
        self.kind.binary_operator().map(|(operator, level)| (operator, level, 1))
    }

    /// The temporal prefix operator that comes next, and its length in tokens.
    fn temporal_operator(&self) -> Option<(UnaryOperator, usize)> {
        let pair = |distance| match (self.ahead(distance).kind, self.ahead(distance + 1).kind) {
            (Kind::OpenBracket, Kind::CloseBracket) => Some((UnaryOperator::Always, 2)),
            (Kind::Less, Kind::Greater) => Some((UnaryOperator::Eventually, 2)),
            _ => None,
        };
        let operator = match self.spelling() {
            "always" => UnaryOperator::Always,
            "eventually" => UnaryOperator::Eventually,
            "X" | "next" => UnaryOperator::Next,
            _ => return pair(0),
        };
        // With no operand after it, as in `next[0] > 1`, the word is a variable.
        (opens_expression(self.ahead(1).kind) || pair(1).is_some()).then_some((operator, 1))
    }

    /// An expression with no binary operator outside brackets, unless under a temporal operator.
    pub(super) fn operand(&mut self) -> Fallible<Expression> {
        let start = self.next;
        let kind =
            if let Some((operator, length)) = self.in_formula.then(|| self.temporal_operator()).flatten() {
                self.seek(start + length);
                ExpressionKind::Unary(operator, self.nested(|this| this.binary(UNTIL_LEVEL + 1))?)
            } else {
                match self.kind {
                    Kind::OpenParenthesis => return self.parenthesised(Self::conditional),
                    Kind::Name => self.named()?,
                    Kind::Number => ExpressionKind::Number(self.number()),
                    Kind::Character => ExpressionKind::Number(self.character()?),
                    Kind::Bang => self.prefixed(UnaryOperator::Not)?,
                    Kind::Minus => self.prefixed(UnaryOperator::Negate)?,
                    Kind::Tilde => self.prefixed(UnaryOperator::Complement)?,
                    _ => self.keyword_expression()?,
                }
            };
        Ok(Expression::new(kind, self.span_from(start)))
    }

    fn prefixed(&mut self, operator: UnaryOperator) -> Fallible<ExpressionKind> {
        self.advance();
        let operand = self.nested(Self::operand)?;
        self.expression_depth += 1;
        Ok(ExpressionKind::Unary(operator, operand))
    }

    /// What parentheses hold: an expression, or `test -> yes : no`.
    fn conditional(&mut self) -> Fallible<Expression> {
        let start = self.next;
        let first = self.expression()?;
        let (test, yes) = match *first.kind {
            // In a formula the arrow has been read as an implication.
            ExpressionKind::Binary(BinaryOperator::Implies, test, yes) if self.kind == Kind::Colon => {
                (test, yes)
            }
            _ if self.eat(Kind::Arrow) => (first, self.expression()?),
            _ => return Ok(first),
        };
        self.expect(Kind::Colon, "the `:` of `(test -> yes : no)`")?;
        let no = self.expression()?;
        Ok(Expression::new(ExpressionKind::Conditional(test, yes, no), self.span_from(start)))
    }

    fn keyword_expression(&mut self) -> Fallible<ExpressionKind> {
        let keyword = self.kind;
        if !opens_expression(keyword) {
            return Err(self.unexpected("an expression"));
        }
        self.advance();
        if let Some(query) = channel_query(keyword) {
            return Ok(ExpressionKind::Query(query, self.parenthesised(Self::reference)?));
        }
        Ok(match keyword {
            Kind::True | Kind::Skip => ExpressionKind::Number(1),
            Kind::False => ExpressionKind::Number(0),
            Kind::Timeout => ExpressionKind::Timeout,
            Kind::NonProgress => ExpressionKind::NonProgress,
            Kind::Enabled => ExpressionKind::Enabled(self.parenthesised(Self::expression)?),
            Kind::PcValue => ExpressionKind::PcValue(self.parenthesised(Self::expression)?),
            Kind::GetPriority => ExpressionKind::GetPriority(self.parenthesised(Self::expression)?),
            _ => {
                let proctype = self.name("the name of a proctype")?;
                self.eat(Kind::LineEnd);
                let arguments = self.arguments(Self::expression)?;
                ExpressionKind::Run { proctype, arguments, priority: self.priority()? }
            }
        })
    }

    pub(super) fn priority(&mut self) -> Fallible<Option<Expression>> {
        self.after(Kind::Priority, |this| this.nested(Self::operand))
    }

    /// As in Spin, a number past 32 bits keeps its low ones.
    fn number(&mut self) -> i32 {
        let digits = self.spelling();
        let exact = digits.parse::<i64>().unwrap_or(i64::MAX);
        let value = exact as i32;
        let is_lowest_int = exact == 1 << 31 && self.previous().kind == Kind::Minus;
        let span = self.advance();
        if i64::from(value) != exact && !is_lowest_int {
            let message = format!("{} does not fit in an `int`, and is read as {value}", quoted(digits));
            self.report.add(Diagnostic::warning(span, message));
        }
        value
    }

    fn character(&mut self) -> Fallible<i32> {
        let code = match *self.spelling().as_bytes() {
            [_, b'\\', b'n', _] => b'\n',
            [_, b'\\', b'r', _] => b'\r',
            [_, b'\\', b't', _] => b'\t',
            [_, b'\\', b'f', _] => b'\x0C',
            [_, b'\\', code, _] | [_, code, _] => code,
            _ => {
                return Err(
                    self.fail(Diagnostic::error(self.token().span, "single quotes hold one ASCII character"))
                );
            }
        };
        self.advance();
        Ok(code.into())
    }

    pub(super) fn at_proctype_name(&self) -> bool {
        self.at_name_of(Meaning::Proctype) || self.at_name_of(Meaning::LaterProctype)
    }

    /// A variable, a poll or a remote reference.
    fn named(&mut self) -> Fallible<ExpressionKind> {
        let start = self.next;
        let is_proctype = self.at_proctype_name();
        let first = self.selector()?;
        if self.eat(Kind::At) {
            return Ok(ExpressionKind::RemoteLabel {
                proctype: first.name,
                pid: first.index,
                label: self.name("a label")?,
            });
        }
        if is_proctype && self.eat(Kind::Colon) {
            return Ok(ExpressionKind::RemoteVariable {
                proctype: first.name,
                pid: first.index,
                variable: self.reference()?,
            });
        }
        let reference = self.rest_of_reference(start, first)?;
        if self.at_poll() {
            self.poll(reference).map(ExpressionKind::Poll)
        } else {
            Ok(ExpressionKind::Reference(reference))
        }
    }

    pub(super) fn reference(&mut self) -> Fallible<Reference> {
        let start = self.next;
        let first = self.selector()?;
        self.rest_of_reference(start, first)
    }

    fn rest_of_reference(&mut self, start: usize, first: Selector) -> Fallible<Reference> {
        let mut path = vec![first];
        while self.eat(Kind::Dot) {
            path.push(self.selector()?);
        }
        Ok(Reference { path, span: self.span_from(start) })
    }

    fn selector(&mut self) -> Fallible<Selector> {
        Ok(Selector { name: self.name("a name")?, index: self.index()? })
    }

    /// An expression in square brackets, if one comes next.
    pub(super) fn index(&mut self) -> Fallible<Option<Expression>> {
        (self.kind == Kind::OpenBracket)
            .then(|| self.enclosed(Kind::OpenBracket, Self::expression))
            .transpose()
    }
}
