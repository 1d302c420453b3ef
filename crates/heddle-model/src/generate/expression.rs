//! Generates code for expressions and statements.

use super::builder::{Builder, OnFault};
use super::{Purpose, Style};
use crate::code::{Area, Field, FrameLayout, Label, Operand, Register, Sight};
use crate::{Expr, FaultId, Node, Operator, Place, Process, ProcessId, Statement, Storage};

/// A conjunction or disjunction this small is computed without branches, which a search mispredicts.
const MOST_EAGER_NODES: usize = 12;

impl Builder<'_, '_> {
    pub fn evaluate(&mut self, expression: &Expr) -> Operand {
        match expression {
            Expr::Constant(value) => Operand::Constant(*value),
            Expr::Load(place) => {
                let (area, field, index) = self.locate(place);
                self.load_element(area, field, index)
            }
            Expr::Temporary(temporary) => Operand::Register(self.temporary(*temporary)),
            Expr::Binary(operator, left, right) => {
                let (left, right) = (self.evaluate(left), self.evaluate(right));
                self.binary(*operator, left, right)
            }
            Expr::Choose(parts) => match eager(parts) {
                Some((operator, left, right)) => {
                    let (left, right) = (self.evaluate(&left.clone().truth()), self.evaluate(right));
                    self.binary(operator, left, right)
                }
                None => {
                    let result = self.variable();
                    self.either(&parts[0], |builder, holds| {
                        let value = builder.evaluate(&parts[if holds { 1 } else { 2 }]);
                        builder.set(result, value);
                    });
                    Operand::Register(result)
                }
            },
            Expr::Checked { value, bound, fault } => {
                let value = self.evaluate(value);
                self.abort_unless(Operator::Below, value, *bound as i32, *fault);
                // A constant that is out of range is never used, but it must not be an address.
                if matches!(value, Operand::Constant(value) if value as u32 >= *bound) {
                    return Operand::Constant(0);
                }
                value
            }
            Expr::After(statements, value) => {
                self.execute(statements);
                self.evaluate(value)
            }
            Expr::At(process, location) => self.is_at(*process, &[*location]),
            Expr::Among(process, locations) => self.is_at(*process, locations),
            Expr::Enabled(process, fault) => self.ask_enabled(*process, *fault),
            Expr::Timeout => {
                self.timeout.unwrap_or_else(|| self.load(Area::Frame, Field::word(FrameLayout::TIMEOUT)))
            }
        }
    }

    fn abort_unless(&mut self, operator: Operator, value: Operand, right: i32, fault: FaultId) {
        let (good, bad) = (self.label(), self.label());
        self.compare(operator, value, Operand::Constant(right), good, bad);
        self.place_label(bad, true);
        self.abort(fault, value);
        self.place(good);
    }

    /// A process whose being enabled depends on itself is at fault.
    fn ask_enabled(&mut self, process: ProcessId, fault: FaultId) -> Operand {
        let (asking, index) = (self.generator.slots.asking, Operand::Constant(process.0 as i32));
        let already = self.load_element(Area::Frame, asking, index);
        self.abort_unless(Operator::Equal, already, 0, fault);
        self.store_element(Area::Frame, asking, index, Operand::Constant(1));
        self.call_with_timeout(Purpose::Enabled(process));
        self.store_element(Area::Frame, asking, index, Operand::Constant(0));
        self.load(Area::Frame, self.generator.slots.answer)
    }

    /// Calls a function on the current state, and lets it see the same `Timeout`.
    fn call_with_timeout(&mut self, purpose: Purpose) -> Operand {
        let timeout = Field::word(FrameLayout::TIMEOUT);
        let saved = self.timeout.map(|own| {
            let saved = self.load(Area::Frame, timeout);
            self.store(Area::Frame, timeout, own);
            saved
        });
        let emitted = self.call(purpose, self.state);
        if let Some(saved) = saved {
            self.store(Area::Frame, timeout, saved);
        }
        emitted
    }

    fn temporary(&mut self, temporary: u32) -> Register {
        if let Some(register) = self.temporaries.get(&temporary) {
            return *register;
        }
        let register = self.variable();
        self.temporaries.insert(temporary, register);
        register
    }

    fn locate(&mut self, place: &Place) -> (Area, Field, Operand) {
        let (generator, variable) = (&*self.generator, place.variable);
        let (area, field) = match (&generator.model.variables[variable].storage, place.index.constant()) {
            (Storage::Scratch, _) => (Area::Frame, generator.outside[&variable]),
            (Storage::Constant(_), _) => (Area::Tables, generator.outside[&variable]),
            (_, Some(index)) => {
                return (self.state, generator.layout.element(variable, index as u32), Operand::Constant(0));
            }
            (_, None) => (self.state, generator.layout.array(variable)),
        };
        (area, field, self.evaluate(&place.index))
    }

    pub fn branch(&mut self, condition: &Expr, then: Label, otherwise: Label) {
        match condition {
            Expr::Choose(parts) if eager(parts).is_none() => {
                let arms = [&parts[1], &parts[2]].map(|arm| match arm {
                    Expr::Constant(0) => (otherwise, None),
                    Expr::Constant(_) => (then, None),
                    _ => (self.label(), Some(arm)),
                });
                self.branch(&parts[0], arms[0].0, arms[1].0);
                for (label, arm) in arms {
                    if let Some(arm) = arm {
                        self.place(label);
                        self.branch(arm, then, otherwise);
                    }
                }
            }
            Expr::After(statements, value) => {
                self.execute(statements);
                self.branch(value, then, otherwise);
            }
            Expr::Binary(Operator::Equal, value, zero) if **zero == Expr::FALSE => {
                self.branch(value, otherwise, then)
            }
            Expr::Binary(operator, left, right) if operator.is_comparison() => {
                let (left, right) = (self.evaluate(left), self.evaluate(right));
                self.compare(*operator, left, right, then, otherwise);
            }
            _ => {
                let value = self.evaluate(condition);
                self.compare(Operator::NotEqual, value, Operand::Constant(0), then, otherwise);
            }
        }
    }

    pub fn jump_if_holds(&mut self, condition: &Expr, label: Label) {
        let otherwise = self.label();
        self.branch(condition, label, otherwise);
        self.place(otherwise);
    }

    pub fn jump_unless_holds(&mut self, condition: &Expr, label: Label) {
        if *condition != Expr::TRUE {
            let then = self.label();
            self.branch(condition, then, label);
            self.place(then);
        }
    }

    fn either(&mut self, condition: &Expr, mut arm: impl FnMut(&mut Self, bool)) {
        let (otherwise, done) = (self.label(), self.label());
        self.jump_unless_holds(condition, otherwise);
        arm(self, true);
        self.jump(done);
        self.place(otherwise);
        arm(self, false);
        self.place(done);
    }

    pub fn execute(&mut self, statements: &[Statement]) {
        for statement in statements {
            match statement {
                Statement::Store(place, value) => self.assign(place, value),
                Statement::Let(temporary, value) => {
                    let (value, register) = (self.evaluate(value), self.temporary(*temporary));
                    self.set(register, value);
                }
                Statement::If(Expr::TRUE, then, _) => self.execute(then),
                Statement::If(condition, then, otherwise) if otherwise.is_empty() => {
                    let (taken, done) = (self.label(), self.label());
                    self.branch(condition, taken, done);
                    self.place_label(
                        taken,
                        matches!(then[..], [Statement::Report(_) | Statement::Abort(..)]),
                    );
                    self.execute(then);
                    self.place(done);
                }
                Statement::If(condition, then, otherwise) => {
                    self.either(condition, |builder, holds| {
                        builder.execute(if holds { then } else { otherwise })
                    });
                }
                Statement::While(condition, body) => {
                    let (again, done) = (self.label(), self.label());
                    self.place(again);
                    self.jump_unless_holds(condition, done);
                    self.execute(body);
                    self.jump(again);
                    self.place(done);
                }
                Statement::Report(fault) => self.report(*fault),
                Statement::Abort(fault, value) => {
                    let value = self.evaluate(value);
                    self.abort(*fault, value);
                }
                Statement::Start(process) => self.arrive(*process, Process::START),
                Statement::Call(routine) => {
                    let aborted = self.call_with_timeout(Purpose::Routine(*routine));
                    let (OnFault::Abort(label) | OnFault::Report(label) | OnFault::Retry(label)) =
                        self.on_fault;
                    self.jump_if(aborted, label);
                }
                Statement::Clear(variable) => {
                    self.clear(&[(*variable, 0..self.generator.model.variables[*variable].length)])
                }
                Statement::Note(note, values) => {
                    let shown = self.generator.style == Style::Stepwise;
                    let wanted = values.iter().filter(|value| shown || value.has_effects());
                    let values: Vec<Operand> = wanted.map(|value| self.evaluate(value)).collect();
                    self.observe(Sight::Note(*note), &values);
                }
            }
        }
    }

    fn assign(&mut self, place: &Place, value: &Expr) {
        let (area, field, index) = self.locate(place);
        let declared = self.generator.model.variables[place.variable].width;
        let value = match field.width.bits > declared.bits {
            true => self.evaluate(&value.clone().truncated(declared)),
            false => self.evaluate(value),
        };
        self.store_element(area, field, index, value);
    }
}

/// The bitwise operator and operands that compute a small, harmless `&&` or `||`.
fn eager(parts: &[Expr; 3]) -> Option<(Operator, &Expr, &Expr)> {
    let (operator, right) = match (&parts[1], &parts[2]) {
        (right, &Expr::FALSE) => (Operator::BitAnd, right),
        (&Expr::TRUE, right) => (Operator::BitOr, right),
        _ => return None,
    };
    if !right.is_boolean() || right.has_effects() || !is_small(&parts[0], &mut (4 * MOST_EAGER_NODES)) {
        return None;
    }
    // A computed index is in range only under the conditions that guard it.
    let mut indexed = false;
    right.visit(&mut |node| {
        indexed |= matches!(node, Node::Expr(Expr::Load(place)) if place.index.constant().is_none())
    });
    (!indexed && is_small(right, &mut { MOST_EAGER_NODES })).then_some((operator, &parts[0], right))
}

fn is_small(expression: &Expr, budget: &mut usize) -> bool {
    *budget = budget.saturating_sub(1);
    *budget > 0
        && match expression {
            Expr::Binary(_, left, right) => is_small(left, budget) && is_small(right, budget),
            Expr::Choose(parts) => parts.iter().all(|part| is_small(part, budget)),
            Expr::After(..) => false,
            _ => true,
        }
}
