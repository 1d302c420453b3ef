//! Spin's `-f` gives `&&`, `||`, `->` and `<->` one precedence and groups them from the left, which
//! an `ltl` block does not. Parentheses that hold only a condition of Promela keep its rules.

use heddle_promela::syntax::Sources;
use heddle_promela::syntax::ast::BinaryOperator::{
    self, And, Equivalent, Implies, Or, Release, Until, WeakUntil,
};
use heddle_promela::syntax::ast::Expression;
use heddle_promela::syntax::ast::ExpressionKind::{Binary, Unary};
use heddle_promela::syntax::ast::UnaryOperator::{Always, Eventually, Next};

pub fn regroup(sources: &Sources, formula: &Expression) -> Expression {
    let kind = match &*formula.kind {
        Binary(And | Or | Implies | Equivalent, ..) => return append(sources, None, formula),
        Binary(operator, left, right) => Binary(*operator, operand(sources, left), operand(sources, right)),
        Unary(operator, inner) => Unary(*operator, operand(sources, inner)),
        other => other.clone(),
    };
    Expression { kind: Box::new(kind), span: formula.span }
}

fn operand(sources: &Sources, expression: &Expression) -> Expression {
    if is_condition(expression) { expression.clone() } else { regroup(sources, expression) }
}

/// What has been read of a chain, and the operator after that.
type Before = Option<(Expression, BinaryOperator)>;

/// Adds the links of `chain`, which no parentheses hold together.
fn append(sources: &Sources, before: Before, chain: &Expression) -> Expression {
    let Binary(operator @ (And | Or | Implies | Equivalent), left, right) = &*chain.kind else {
        return join(before, operand(sources, chain));
    };
    // A span leaves out the parentheses around it, but not those of its parts.
    let (whole, text) = (sources.written(chain.span), |part: &Expression| sources.written(part.span));
    let add = |before, part, is_bare| match is_bare {
        true => append(sources, before, part),
        false => join(before, operand(sources, part)),
    };
    let so_far = add(before, left, whole.starts_with(&text(left)));
    add(Some((so_far, *operator)), right, whole.ends_with(&text(right)))
}

fn join(before: Before, link: Expression) -> Expression {
    match before {
        Some((left, operator)) => {
            Expression { span: link.span, kind: Box::new(Binary(operator, left, link)) }
        }
        None => link,
    }
}

fn is_condition(expression: &Expression) -> bool {
    match &*expression.kind {
        Unary(Always | Eventually | Next, _)
        | Binary(Implies | Equivalent | Until | WeakUntil | Release, ..) => false,
        Unary(_, inner) => is_condition(inner),
        Binary(_, left, right) => is_condition(left) && is_condition(right),
        _ => true,
    }
}
