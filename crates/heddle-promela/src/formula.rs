//! Finds the temporal structure of an expression.

use heddle_logic::Formula;

use crate::syntax::Diagnostic;
use crate::syntax::ast::{BinaryOperator, Expression, ExpressionKind, UnaryOperator};
use crate::{Fallible, fail};

type Atoms<'a> = &'a mut dyn FnMut(&Expression) -> Result<Formula, Diagnostic>;

/// `atom` is given each largest part that is a plain condition. Taking those whole keeps automata
/// small and `&&` lazy.
pub fn formula(expression: &Expression, atom: Atoms) -> Result<Formula, Diagnostic> {
    let temporal = temporal(expression, atom)?;
    or_atom(temporal, expression, atom)
}

/// Gives nothing for a plain condition.
pub(crate) fn temporal(expression: &Expression, atom: Atoms) -> Fallible<Option<Formula>> {
    Ok(Some(match &*expression.kind {
        ExpressionKind::Unary(operator, operand) => {
            let inner = temporal(operand, atom)?;
            let build = match operator {
                UnaryOperator::Always => Formula::Always,
                UnaryOperator::Eventually => Formula::Eventually,
                UnaryOperator::Next => Formula::Next,
                _ if inner.is_none() => return Ok(None),
                UnaryOperator::Not => Formula::Not,
                _ => return fail(expression.span, "a temporal formula is not a number"),
            };
            build(Box::new(or_atom(inner, operand, atom)?))
        }
        ExpressionKind::Binary(operator, left, right) => {
            let (first, second) = (temporal(left, atom)?, temporal(right, atom)?);
            let build = match operator {
                BinaryOperator::Until => Formula::Until,
                BinaryOperator::WeakUntil => Formula::WeakUntil,
                BinaryOperator::Release => Formula::Release,
                _ if first.is_none() && second.is_none() => return Ok(None),
                BinaryOperator::And => Formula::And,
                BinaryOperator::Or => Formula::Or,
                BinaryOperator::Implies => Formula::Implies,
                BinaryOperator::Equivalent => Formula::Equivalent,
                _ => return fail(expression.span, "a temporal formula is not a number"),
            };
            build(Box::new(or_atom(first, left, atom)?), Box::new(or_atom(second, right, atom)?))
        }
        _ => return Ok(None),
    }))
}

fn or_atom(formula: Option<Formula>, expression: &Expression, atom: Atoms) -> Fallible<Formula> {
    match (formula, &*expression.kind) {
        (Some(formula), _) => Ok(formula),
        (None, ExpressionKind::Unary(UnaryOperator::Not, operand)) => {
            Ok(Formula::Not(Box::new(or_atom(None, operand, atom)?)))
        }
        (None, _) => atom(expression),
    }
}
