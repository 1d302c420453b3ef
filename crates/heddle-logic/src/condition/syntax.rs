//! A condition or formula as it is written, before anybody says what its names mean.

use super::{Error, Operator, Span, Value};
use crate::Formula;

/// Bounds every recursion over a condition.
pub const DEEPEST_NESTING: usize = 64;

#[derive(Clone, Debug)]
pub struct Syntax {
    pub form: Form,
    pub operands: Vec<Syntax>,
    pub span: Span,
    depth: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Form {
    Constant(Value<'static>),
    /// `name`, `name.field[3]`
    Path(String, Vec<Step>),
    /// `name(operands)`
    Call(String),
    Not,
    All,
    Any,
    Implies,
    Equivalent,
    Binary(Operator),
    /// The second operand is a regular expression.
    Matches,
    /// The first operand equals one of the others.
    OneOf,
    Next,
    Always,
    Eventually,
    Until,
    WeakUntil,
    Release,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    Field(String),
    Index(usize),
}

impl Syntax {
    pub(super) fn new(form: Form, operands: Vec<Self>, span: Span) -> Result<Self, Error> {
        let depth = 1 + operands.iter().map(|operand| operand.depth).max().unwrap_or(0);
        if depth > DEEPEST_NESTING {
            return Err(Error::too_deep(span));
        }
        Ok(Self { form, operands, span, depth })
    }

    /// The formula whose atoms are the outermost parts to which `atom` gives a number. It is asked
    /// about each part, and is told whether that part has to be an atom.
    pub fn to_formula(
        &self,
        atom: &mut impl FnMut(&Self, bool) -> Result<Option<u32>, Error>,
    ) -> Result<Formula, Error> {
        if let Form::Constant(Value::Truth(truth)) = self.form {
            return Ok(if truth { Formula::True } else { Formula::False });
        }
        let is_leaf = matches!(
            self.form,
            Form::Constant(_)
                | Form::Path(..)
                | Form::Call(_)
                | Form::Binary(_)
                | Form::Matches
                | Form::OneOf
        );
        if let Some(number) = atom(self, is_leaf)? {
            return Ok(Formula::Atom(number));
        }
        let operands: Result<Vec<_>, _> = self.operands.iter().map(|each| each.to_formula(atom)).collect();
        let mut operands = operands?;
        let unary = |mut operands: Vec<Formula>| Box::new(operands.remove(0));
        let binary = match self.form {
            Form::Not => return Ok(Formula::Not(unary(operands))),
            Form::Next => return Ok(Formula::Next(unary(operands))),
            Form::Always => return Ok(Formula::Always(unary(operands))),
            Form::Eventually => return Ok(Formula::Eventually(unary(operands))),
            Form::All => Formula::And,
            Form::Any => Formula::Or,
            Form::Implies => Formula::Implies,
            Form::Equivalent => Formula::Equivalent,
            Form::Until => Formula::Until,
            Form::WeakUntil => Formula::WeakUntil,
            Form::Release => Formula::Release,
            _ => return Err(Error::new(self.span.clone(), "this cannot stand in a formula")),
        };
        Ok(Formula::joined(&mut operands, binary))
    }
}
