//! Formulas, claims and questions of reachability.

use heddle_logic::Formula;
use heddle_model::{Expr, Property, PropertyKind, SiteId, Statement};

use super::Lowerer;
use crate::outline::StatedKind;
use crate::syntax::ast::{BinaryOperator, Expression, ExpressionKind, UnaryOperator};
use crate::{Fallible, fail};

impl Lowerer<'_> {
    pub(super) fn properties(&mut self) {
        for stated in &self.outline.properties {
            self.move_to(None, 0, stated.name.span, &stated.text);
            let site = self.here.site;
            let kind = self.property(&stated.kind).map(Some);
            let property =
                self.recover(kind).map(|kind| Property { name: stated.name.text.clone(), site, kind });
            self.model().properties.extend(property);
        }
    }

    fn property(&mut self, kind: &StatedKind) -> Fallible<PropertyKind> {
        Ok(match kind {
            StatedKind::Claim(template) => {
                let process = self.oldest(*template);
                let start =
                    self.instance(process).initialise.iter().cloned().chain([Statement::Start(process)]);
                PropertyKind::Claim { process, start: start.collect() }
            }
            StatedKind::Reachable(condition) => PropertyKind::Reachable(self.expression(condition)?),
            StatedKind::AlwaysReachable(condition) => {
                PropertyKind::AlwaysReachable(self.expression(condition)?)
            }
            StatedKind::Formula(expression) => {
                let (mut atoms, mut premises) = (Vec::new(), Vec::new());
                let formula = self.formula(expression, &mut atoms)?;
                let formula = self.or_atom(formula, expression, &mut atoms)?;
                self.premises(expression, &mut atoms, &mut premises)?;
                PropertyKind::Formula { formula, atoms, premises }
            }
        })
    }

    /// Gives nothing for a plain condition. Each largest such part becomes one atom, which keeps
    /// automata small and `&&` lazy.
    fn formula(&mut self, expression: &Expression, atoms: &mut Vec<Expr>) -> Fallible<Option<Formula>> {
        Ok(Some(match &*expression.kind {
            ExpressionKind::Unary(operator, operand) => {
                let inner = self.formula(operand, atoms)?;
                let build = match operator {
                    UnaryOperator::Always => Formula::Always,
                    UnaryOperator::Eventually => Formula::Eventually,
                    UnaryOperator::Next => Formula::Next,
                    _ if inner.is_none() => return Ok(None),
                    UnaryOperator::Not => Formula::Not,
                    _ => return fail(expression.span, "a temporal formula is not a number"),
                };
                build(Box::new(self.or_atom(inner, operand, atoms)?))
            }
            ExpressionKind::Binary(operator, left, right) => {
                let (first, second) = (self.formula(left, atoms)?, self.formula(right, atoms)?);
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
                build(
                    Box::new(self.or_atom(first, left, atoms)?),
                    Box::new(self.or_atom(second, right, atoms)?),
                )
            }
            _ => return Ok(None),
        }))
    }

    fn or_atom(
        &mut self,
        formula: Option<Formula>,
        expression: &Expression,
        atoms: &mut Vec<Expr>,
    ) -> Fallible<Formula> {
        if let Some(formula) = formula {
            return Ok(formula);
        }
        if let ExpressionKind::Unary(UnaryOperator::Not, operand) = &*expression.kind {
            return Ok(Formula::Not(Box::new(self.or_atom(None, operand, atoms)?)));
        }
        let atom = self.expression(expression)?;
        if let Some(value) = atom.constant() {
            return Ok(if value == 0 { Formula::False } else { Formula::True });
        }
        let index = atoms.iter().position(|known| *known == atom).unwrap_or(atoms.len());
        atoms.extend((index == atoms.len()).then_some(atom));
        Ok(Formula::Atom(index as u32))
    }

    /// The plain conditions on the left of the implications that the formula asserts.
    fn premises(
        &mut self,
        expression: &Expression,
        atoms: &mut Vec<Expr>,
        premises: &mut Vec<(Expr, SiteId)>,
    ) -> Fallible {
        match &*expression.kind {
            ExpressionKind::Unary(UnaryOperator::Always, operand) => self.premises(operand, atoms, premises),
            ExpressionKind::Binary(BinaryOperator::And, left, right) => {
                self.premises(left, atoms, premises)?;
                self.premises(right, atoms, premises)
            }
            ExpressionKind::Binary(BinaryOperator::Implies, premise, conclusion) => {
                if self.formula(premise, atoms)?.is_none() {
                    premises.push((
                        self.expression(premise)?,
                        self.site(premise.span, &self.sources.written(premise.span)),
                    ));
                }
                self.premises(conclusion, atoms, premises)
            }
            _ => Ok(()),
        }
    }
}
