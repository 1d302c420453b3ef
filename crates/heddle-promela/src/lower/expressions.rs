//! Expressions.

use heddle_model::{Expr, Format, Operator, Statement};

use super::Lowerer;
use crate::outline::types::operator;
use crate::syntax::ast::{BinaryOperator, Expression, ExpressionKind, UnaryOperator};
use crate::{Fallible, fail};

impl Lowerer<'_> {
    pub(super) fn expressions(&mut self, expressions: &[Expression]) -> Fallible<Vec<Expr>> {
        expressions.iter().map(|expression| self.expression(expression)).collect()
    }

    pub(super) fn expression(&mut self, expression: &Expression) -> Fallible<Expr> {
        let temporal =
            || fail(expression.span, "a temporal operator cannot be part of a value or a plain condition");
        Ok(match &*expression.kind {
            ExpressionKind::Number(value) => (*value).into(),
            ExpressionKind::Reference(reference) => self.read(reference)?,
            ExpressionKind::Unary(UnaryOperator::Not, value) => !self.expression(value)?,
            ExpressionKind::Unary(UnaryOperator::Negate, value) => {
                Expr::FALSE.apply(Operator::Subtract, self.expression(value)?)
            }
            ExpressionKind::Unary(UnaryOperator::Complement, value) => {
                self.expression(value)?.apply(Operator::BitXor, -1)
            }
            ExpressionKind::Unary(..) => return temporal(),
            ExpressionKind::Binary(binary, left, right) => {
                let (left, right) = (self.expression(left)?, self.expression(right)?);
                match (binary, operator(*binary)) {
                    (_, Some(operator @ (Operator::Divide | Operator::Remainder))) => {
                        self.divide(operator, left, right)
                    }
                    (_, Some(operator)) => left.apply(operator, right),
                    (BinaryOperator::And, _) => left.and(right),
                    (BinaryOperator::Or, _) => left.or(right),
                    (BinaryOperator::Implies, _) => (!left).or(right),
                    (BinaryOperator::Equivalent, _) => left.truth().equals(right.truth()),
                    _ => return temporal(),
                }
            }
            ExpressionKind::Conditional(condition, then, otherwise) => {
                self.expression(condition)?.choose(self.expression(then)?, self.expression(otherwise)?)
            }
            ExpressionKind::Run { .. } if !self.here.may_spawn => {
                return fail(
                    expression.span,
                    "`run` stands alone in a process, or on the right of an assignment",
                );
            }
            ExpressionKind::Run { proctype, arguments, priority } => {
                self.run(proctype, arguments, priority.as_ref())?
            }
            ExpressionKind::Query(query, channel) => self.query(*query, channel)?,
            ExpressionKind::Poll(receive) => self.poll(receive)?,
            ExpressionKind::Timeout => self.timeout(),
            ExpressionKind::NonProgress => self.makes_no_progress(),
            ExpressionKind::Enabled(pid) => self
                .expression(pid)
                .and_then(|pid| self.by_pid(pid, |this, process| Ok(Some(this.is_enabled(process)))))?,
            ExpressionKind::PcValue(pid) => self
                .expression(pid)
                .and_then(|pid| self.by_pid(pid, |this, process| this.location_number(process).map(Some)))?,
            ExpressionKind::GetPriority(pid) => {
                self.use_priorities();
                self.expression(pid)
                    .and_then(|pid| self.by_pid(pid, |this, process| Ok(Some(this.priority(process)))))?
            }
            ExpressionKind::RemoteLabel { proctype, pid, label } => {
                self.remote_label(proctype, pid.as_ref(), label)?
            }
            ExpressionKind::RemoteVariable { proctype, pid, variable } => {
                self.remote_variable(proctype, pid.as_ref(), variable)?
            }
        })
    }

    fn divide(&mut self, operator: Operator, dividend: Expr, divisor: Expr) -> Expr {
        if divisor.constant().is_some_and(|divisor| divisor > 0) {
            return dividend.apply(operator, divisor);
        }
        let mut checks = Vec::new();
        let (dividend, divisor) = (self.hold(dividend, &mut checks), self.hold(divisor, &mut checks));
        checks
            .extend(Statement::when(divisor.clone().equals(0), self.abort("division by zero", Expr::FALSE)));
        let overflows = divisor.clone().equals(-1).and(dividend.clone().equals(i32::MIN));
        checks.extend(Statement::when(overflows, self.abort("dividing {} by -1 overflows", i32::MIN.into())));
        dividend.apply(operator, divisor).after(checks)
    }

    /// The names by which `%e` shows a value.
    pub(super) fn mtype_names(&mut self, expression: &Expression) -> Format {
        let own = match &*expression.kind {
            ExpressionKind::Reference(reference) => match self.mtype(reference) {
                Some((_, format)) => Some(format),
                None => self
                    .access(reference)
                    .and_then(|access| access.scalar(reference.span))
                    .ok()
                    .map(|(_, scalar)| scalar.format.clone()),
            },
            _ => None,
        };
        own.filter(|format| matches!(format, Format::Symbols(_)))
            .unwrap_or_else(|| self.outline.types.set(""))
    }
}
