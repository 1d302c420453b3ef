//! Formulas, claims and questions of reachability.

use heddle_logic::Formula;
use heddle_model::{Expr, Property, PropertyKind, SiteId, Statement};

use super::Lowerer;
use crate::Fallible;
use crate::formula::{formula, temporal};
use crate::outline::StatedKind;
use crate::syntax::ast::{BinaryOperator, Expression, ExpressionKind, UnaryOperator};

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
                let formula = formula(expression, &mut |part| self.atom(part, &mut atoms))?;
                self.premises(expression, &mut atoms, &mut premises)?;
                PropertyKind::Formula { formula, atoms, premises }
            }
        })
    }

    fn atom(&mut self, expression: &Expression, atoms: &mut Vec<Expr>) -> Fallible<Formula> {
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
                if temporal(premise, &mut |part| self.atom(part, atoms))?.is_none() {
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
