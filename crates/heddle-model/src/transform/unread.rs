//! Removes what no transition depends on: notes, and stores whose values are never used.

use crate::expression::Rewriter;
use crate::{Expr, FaultId, Model, Statement, Variable};

/// A search shows notes to nobody, so only their run-time checks remain.
pub fn drop_notes(model: &mut Model) {
    struct Silence;

    impl Rewriter for Silence {
        fn statement(&mut self, statement: &mut Statement) -> bool {
            let Statement::Note(_, values) = statement else { return true };
            values.retain(Expr::has_effects);
            !values.is_empty()
        }
    }

    model.rewrite(&mut Silence);
}

/// Removes the reports of the other faults, and with them the tests that lead only to those.
pub fn keep_reports(model: &mut Model, wanted: impl Fn(FaultId) -> bool) {
    struct Keep<F>(F);

    impl<F: Fn(FaultId) -> bool> Rewriter for Keep<F> {
        fn statement(&mut self, statement: &mut Statement) -> bool {
            !matches!(statement, Statement::Report(fault) if !self.0(*fault)) && !is_idle(statement)
        }
    }

    model.rewrite(&mut Keep(wanted));
}

fn is_idle(statement: &Statement) -> bool {
    matches!(statement, Statement::If(condition, then, otherwise)
        if then.is_empty() && otherwise.is_empty() && !condition.has_effects())
}

/// Leaves at zero each `eligible` variable that influences no guard, fault or other variable that
/// stays. This is the cone of influence (Clarke, Grumberg and Peled, Model Checking, chapter 13).
pub fn drop_unread(model: &mut Model, eligible: impl Fn(&Variable) -> bool) {
    let mut influence = Influence::new(model);
    for (index, variable) in model.variables.iter().enumerate() {
        if !eligible(variable) {
            influence.waiting.push(index);
        }
    }
    influence.waiting.extend(model.marked.iter().map(|(variable, _)| variable.index()));
    influence.statements(&model.setup);
    influence.statements(&model.watch);
    model.routines.iter().for_each(|routine| influence.statements(routine));
    for process in &model.processes {
        influence.expression(&process.provided, None);
        influence.expression(&process.preempted, None);
        for transition in process.transitions() {
            influence.expression(&transition.guard, None);
            influence.statements(&transition.effect);
        }
    }
    let mut needed = vec![false; influence.sources.len()];
    while let Some(item) = influence.waiting.pop() {
        if !std::mem::replace(&mut needed[item], true) {
            influence.waiting.append(&mut influence.sources[item]);
        }
    }
    let spare = model.temporary();
    model.rewrite(&mut Prune { needed, variables: influence.variables, spare });
}

/// A graph over variables, followed by temporaries.
struct Influence {
    variables: usize,
    /// What flows into each item.
    sources: Vec<Vec<usize>>,
    /// Items known to be needed.
    waiting: Vec<usize>,
}

impl Influence {
    fn new(model: &Model) -> Self {
        let variables = model.variables.len();
        Self {
            variables,
            sources: vec![Vec::new(); variables + model.temporaries as usize],
            waiting: Vec::new(),
        }
    }

    /// Records that the value flows into an item or, with none, that it is needed.
    fn expression(&mut self, expression: &Expr, into: Option<usize>) {
        let item = match expression {
            Expr::Load(place) => {
                // An index made of dropped values might not stay within its array.
                self.expression(&place.index, None);
                place.variable.index()
            }
            Expr::Temporary(temporary) => self.variables + *temporary as usize,
            Expr::Binary(_, left, right) => {
                return [left, right].into_iter().for_each(|part| self.expression(part, into));
            }
            Expr::Choose(parts) => {
                let decides_effects = parts[1].has_effects() || parts[2].has_effects();
                self.expression(&parts[0], into.filter(|_| !decides_effects));
                return parts[1..].iter().for_each(|part| self.expression(part, into));
            }
            Expr::Checked { value, .. } => return self.expression(value, None),
            Expr::After(statements, value) => {
                self.statements(statements);
                return self.expression(value, into);
            }
            Expr::Constant(_) | Expr::At(..) | Expr::Among(..) | Expr::Enabled(..) | Expr::Timeout => return,
        };
        into.map_or(&mut self.waiting, |into| &mut self.sources[into]).push(item);
    }

    fn statements(&mut self, statements: &[Statement]) {
        for statement in statements {
            match statement {
                Statement::Store(place, value) => {
                    self.expression(&place.index, None);
                    self.expression(value, Some(place.variable.index()));
                }
                Statement::Let(temporary, value) => {
                    self.expression(value, Some(self.variables + *temporary as usize))
                }
                Statement::If(condition, then, otherwise) => {
                    self.expression(condition, None);
                    self.statements(then);
                    self.statements(otherwise);
                }
                Statement::While(condition, body) => {
                    self.expression(condition, None);
                    self.statements(body);
                }
                Statement::Note(_, values) => values.iter().for_each(|value| self.effects_of(value)),
                Statement::Abort(..)
                | Statement::Report(_)
                | Statement::Start(_)
                | Statement::Call(_)
                | Statement::Clear(_) => {}
            }
        }
    }

    /// Records what the effects of an expression need, when its value goes nowhere.
    fn effects_of(&mut self, expression: &Expr) {
        self.sources.push(Vec::new());
        self.expression(expression, Some(self.sources.len() - 1));
    }
}

struct Prune {
    needed: Vec<bool>,
    variables: usize,
    /// A temporary that nothing reads.
    spare: u32,
}

impl Rewriter for Prune {
    /// A dropped item is read only where the value goes nowhere, so any value will do.
    fn expression(&mut self, expression: &mut Expr) {
        match expression {
            Expr::Load(place) if !self.needed[place.variable.index()] => {
                *expression = std::mem::replace(&mut place.index, Expr::FALSE);
            }
            Expr::Temporary(temporary) if !self.needed[self.variables + *temporary as usize] => {
                *expression = Expr::FALSE;
            }
            _ => {}
        }
    }

    fn statement(&mut self, statement: &mut Statement) -> bool {
        let parts = match statement {
            Statement::Store(place, value) if !self.needed[place.variable.index()] => {
                vec![&mut place.index, value]
            }
            Statement::Let(temporary, value) if !self.needed[self.variables + *temporary as usize] => {
                vec![value]
            }
            _ => return true,
        };
        let effects = parts.into_iter().filter(|part| part.has_effects());
        let effects = effects.map(|part| Statement::Let(self.spare, std::mem::replace(part, Expr::FALSE)));
        let effects: Vec<Statement> = effects.collect();
        let keep = !effects.is_empty();
        *statement = Statement::If(Expr::TRUE, effects, Vec::new());
        keep
    }
}
