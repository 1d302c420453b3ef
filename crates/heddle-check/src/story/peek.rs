//! Finds out which values and which channel a statement looks at. It only explains: what is
//! executable, and what a step does, is for the interpreter to say.

use heddle_model::{Expr, Layout, Model, Note, Statement, Storage, VariableId};
use rustc_hash::FxHashMap;

pub(super) struct Peek<'a> {
    model: &'a Model,
    layout: &'a Layout,
    state: &'a [u64],
    temporaries: FxHashMap<u32, Option<i32>>,
    /// The elements of the state that were read, in order.
    pub read: Vec<(VariableId, u32)>,
    /// The first channel that would be sent to or received from.
    pub channel: Option<usize>,
}

impl<'a> Peek<'a> {
    pub fn new(model: &'a Model, layout: &'a Layout, state: &'a [u64]) -> Self {
        Self { model, layout, state, temporaries: FxHashMap::default(), read: Vec::new(), channel: None }
    }

    /// Those of `read` that the user declared.
    pub fn declared(&self) -> impl Iterator<Item = (VariableId, u32)> {
        self.read.iter().copied().filter(|(variable, _)| self.model.variables[*variable].declared)
    }

    /// Missing where the state alone does not tell.
    pub fn value(&mut self, expression: &Expr) -> Option<i32> {
        match expression {
            Expr::Constant(value) => Some(*value),
            Expr::Load(place) => {
                let variable = &self.model.variables[place.variable];
                let index =
                    Some(self.value(&place.index)? as u32).filter(|index| *index < variable.length)?;
                if variable.in_state() && !self.read.contains(&(place.variable, index)) {
                    self.read.push((place.variable, index));
                }
                match &variable.storage {
                    Storage::Scratch => None,
                    Storage::Constant(values) => values.get(index as usize).copied(),
                    _ => Some(self.layout.value(self.state, place.variable, index)),
                }
            }
            Expr::Temporary(temporary) => *self.temporaries.get(temporary)?,
            Expr::Binary(operator, left, right) => {
                let (left, right) = (self.value(left), self.value(right));
                Some(operator.apply(left?, right?))
            }
            Expr::Choose(parts) => match self.value(&parts[0]) {
                Some(condition) => self.value(&parts[if condition != 0 { 1 } else { 2 }]),
                None => {
                    let (then, otherwise) = (self.value(&parts[1]), self.value(&parts[2]));
                    then.filter(|_| then == otherwise)
                }
            },
            Expr::Checked { value, bound, .. } => self.value(value).filter(|value| (*value as u32) < *bound),
            Expr::After(statements, value) => {
                self.skim(statements);
                self.value(value)
            }
            Expr::At(process, location) => {
                Some(i32::from(self.layout.location(self.state, *process) == *location))
            }
            Expr::Among(..) | Expr::Enabled(..) | Expr::Timeout => None,
        }
    }

    /// Evaluates what the statements evaluate, but stores nothing and enters no loop.
    pub fn skim(&mut self, statements: &[Statement]) {
        for statement in statements {
            match statement {
                Statement::Store(place, value) => {
                    self.value(&place.index);
                    self.value(value);
                }
                Statement::Let(temporary, value) => {
                    let value = self.value(value);
                    self.temporaries.insert(*temporary, value);
                }
                Statement::If(condition, then, otherwise) => {
                    if let Some(condition) = self.value(condition) {
                        self.skim(if condition != 0 { then } else { otherwise });
                    }
                }
                Statement::Note(note, values) => {
                    let values: Vec<Option<i32>> = values.iter().map(|value| self.value(value)).collect();
                    if let (Note::Send | Note::Receive { .. }, [Some(channel), ..]) =
                        (&self.model.notes[*note], &values[..])
                    {
                        self.channel.get_or_insert(*channel as usize);
                    }
                }
                _ => {}
            }
        }
    }
}
