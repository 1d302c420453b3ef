//! The plainer statements that `for` and `select` stand for.

use crate::syntax::Span;
use crate::syntax::ast::{BinaryOperator, Expression, ExpressionKind, Reference, Statement, StatementKind};

/// The widest range of literals from which `select` chooses in one step.
const WIDEST_DIRECT_SELECT: i64 = 32;

pub fn number(value: i32, span: Span) -> Expression {
    Expression { kind: Box::new(ExpressionKind::Number(value)), span }
}

pub fn value(reference: &Reference) -> Expression {
    Expression { kind: Box::new(ExpressionKind::Reference(reference.clone())), span: reference.span }
}

pub fn skip(span: Span) -> StatementKind {
    StatementKind::Condition(number(1, span))
}

/// The header of a `for` or `select`, as which all its steps are shown.
pub struct Header {
    pub span: Span,
    pub text: String,
}

/// `start; do :: test; body; counter++ :: leave od`.
pub struct Loop {
    pub start: Statement,
    pub options: Vec<Vec<Statement>>,
}

impl Header {
    /// `part` tells this step from the header's others, for whoever reads a run or picks a step.
    pub fn statement(&self, part: &str, kind: StatementKind) -> Statement {
        Statement { labels: Vec::new(), kind, span: self.span, text: format!("{} [{part}]", self.text) }
    }

    /// `test` compares the counter with the bound. With `to_the_end` the loop is left only when
    /// the test fails; otherwise at any time.
    pub fn count(
        &self,
        counter: Reference,
        from: Expression,
        test: (BinaryOperator, Expression),
        body: Vec<Statement>,
        to_the_end: bool,
    ) -> Loop {
        let binary = |operator, right| Expression {
            kind: Box::new(ExpressionKind::Binary(operator, value(&counter), right)),
            span: self.span,
        };
        let mut pass = vec![self.statement("go on", StatementKind::Condition(binary(test.0, test.1)))];
        pass.extend(body);
        pass.push(self.statement(
            "next",
            StatementKind::Assign(counter.clone(), binary(BinaryOperator::Add, number(1, self.span))),
        ));
        let mut leave = Vec::from_iter(to_the_end.then(|| self.statement("done", StatementKind::Else)));
        leave.push(self.statement("leave", StatementKind::Break));
        Loop {
            start: self.statement("start", StatementKind::Assign(counter, from)),
            options: vec![pass, leave],
        }
    }

    /// An option for each value, if the range is narrow.
    pub fn direct_select(&self, target: &Reference, from: i32, to: i32) -> Option<Vec<Vec<Statement>>> {
        let option = |value| {
            vec![self.statement(
                &format!("pick {value}"),
                StatementKind::Assign(target.clone(), number(value, self.span)),
            )]
        };
        (0..=WIDEST_DIRECT_SELECT)
            .contains(&(i64::from(to) - i64::from(from)))
            .then(|| (from..=to).map(option).collect())
    }
}
