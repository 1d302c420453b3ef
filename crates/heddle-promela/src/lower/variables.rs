//! Gives each declared variable its place in the model, and its first value.

use heddle_model::{Expr, Place, ProcessId, Statement, Storage, Variable, VariableId};

use super::Lowerer;
use crate::Fallible;
use crate::census::Birth;
use crate::outline::scope::{Declared, Origin, Scope};
use crate::outline::types::{Leaf, Shape};

/// Longer arrays are filled by a loop.
const LONGEST_UNROLLED: u32 = 16;

/// What the elements of a leaf start as.
enum Start {
    /// These for each innermost array, with the last repeated to its end.
    Values(Vec<Expr>),
    /// The ids of consecutive channels.
    Channels { first: Expr },
}

impl Lowerer<'_> {
    pub(super) fn bind_globals(&mut self) {
        let (scope, mut channels) = (&self.outline.globals, self.channels.of_owner(None));
        for declared in &scope.variables {
            let mut statements = Vec::new();
            let leaves = self.bind(None, scope, declared, &mut channels, &mut 0, &mut statements);
            self.globals.push(leaves);
            self.model().setup.extend(statements);
        }
    }

    pub(super) fn bind_locals(&mut self, process: ProcessId) {
        let (scope, mut channels) =
            (&self.instance(process).template.locals, self.channels.of_owner(Some(process)));
        let (mut statements, mut position) = (Vec::new(), Birth::ARGUMENTS);
        for declared in &scope.variables {
            let leaves =
                self.bind(Some(process), scope, declared, &mut channels, &mut position, &mut statements);
            self.instances[process.index()].locals.push(leaves);
        }
        self.instances[process.index()].initialise = statements;
    }

    /// A leaf that is never assigned and starts as a constant takes no room in the state.
    /// `position` is that of the next argument in the owner's birth.
    fn bind(
        &mut self,
        owner: Option<ProcessId>,
        scope: &Scope,
        declared: &Declared,
        channels: &mut impl Iterator<Item = u32>,
        position: &mut usize,
        statements: &mut Vec<Statement>,
    ) -> Vec<VariableId> {
        let (symbol, origin) = (&declared.symbol, declared.origin);
        self.move_to(owner, declared.visible.start - 1, symbol.name.span, &symbol.name.text);
        let given_by_step = origin == Origin::Later && matches!(symbol.shape, Shape::Scalar(_));
        let mut variables = Vec::new();
        for leaf in symbol.leaves() {
            let fixed = !given_by_step && !scope.is_assigned(&leaf);
            let handle = leaf
                .symbol
                .channel
                .as_ref()
                .filter(|_| origin != Origin::Parameter)
                .and_then(|_| channels.next());
            let start = match handle {
                Some(handle) => Some(Start::Channels { first: self.channel_id(handle) }),
                None if origin == Origin::Parameter => {
                    let guess = owner.and_then(|owner| self.instance(owner).birth?.get(*position));
                    *position += leaf.length as usize;
                    guess.filter(|_| fixed && leaf.length == 1).map(|value| Start::Values(vec![value.into()]))
                }
                None if given_by_step => Some(Start::Values(Vec::new())),
                None => {
                    let values = self.expressions(&leaf.symbol.values);
                    Some(Start::Values(self.recover(values)))
                }
            };
            let storage = match start.as_ref().filter(|_| fixed).and_then(|start| constants(&leaf, start)) {
                Some(values) => Storage::Constant(values.into()),
                None if symbol.hidden && owner.is_none() => Storage::Hidden(self.here.site),
                None => Storage::State,
            };
            let is_constant = matches!(storage, Storage::Constant(_));
            let (width, format) = (leaf.scalar.width, leaf.scalar.format.clone());
            // A name that always means the same channel has no value worth showing.
            let declared = origin != Origin::Counter && !(fixed && leaf.scalar.is_channel);
            let variable = Variable {
                path: leaf.path.clone(),
                owner,
                length: leaf.length,
                width,
                storage,
                format,
                declared,
            };
            let variable = VariableId::push(&mut self.model().variables, variable);
            self.channels.named_by.extend(handle.filter(|_| fixed).map(|handle| (variable, handle)));
            match start.filter(|_| !is_constant) {
                Some(Start::Channels { first }) => {
                    statements.extend(
                        self.fill(variable, 0..leaf.length, |index| {
                            (index.clone(), first.clone().plus(index))
                        }),
                    );
                }
                Some(Start::Values(values)) if values.iter().any(|value| *value != Expr::FALSE) => {
                    statements.extend(self.assign_values(variable, leaf.symbol.length.unwrap_or(1), values));
                }
                _ => {}
            }
            variables.push(variable);
        }
        variables
    }

    /// The step of a declaration that does not open its body.
    pub(super) fn declare(&mut self, process: ProcessId, local: usize) -> Fallible<Vec<Statement>> {
        let declared = &self.instance(process).template.locals.variables[local];
        let (symbol, variable) = (&declared.symbol, self.instance(process).locals[local][0]);
        if matches!(symbol.shape, Shape::Struct(_)) {
            return Ok(Vec::new());
        }
        if symbol.values.is_empty() {
            return Ok(vec![Place::element(variable, 0).store(0)]);
        }
        let values = self.expressions(&symbol.values)?;
        Ok(self.assign_values(variable, symbol.length.unwrap_or(1), values))
    }

    /// Sets each run of `inner` elements to the values, with the last repeated.
    fn assign_values(&mut self, variable: VariableId, inner: u32, values: Vec<Expr>) -> Vec<Statement> {
        let (length, mut statements) = (self.model().variables[variable].length, Vec::new());
        if length == 1 {
            return values.into_iter().map(|value| Place::scalar(variable).store(value)).collect();
        }
        let mut values: Vec<Expr> =
            values.into_iter().map(|value| self.hold(value, &mut statements)).collect();
        let last = values.pop().unwrap_or(Expr::FALSE);
        statements.extend(self.fill(variable, 0..length, |index| (index, last.clone())));
        for (offset, value) in (0u32..).zip(values) {
            let element =
                |run: Expr| (run.apply(heddle_model::Operator::Multiply, inner).plus(offset), value.clone());
            statements.extend(self.fill(variable, 0..length / inner, element));
        }
        statements
    }

    /// For each number in the range, `element` gives an index and the value to store there.
    fn fill(
        &mut self,
        variable: VariableId,
        range: std::ops::Range<u32>,
        element: impl Fn(Expr) -> (Expr, Expr),
    ) -> Vec<Statement> {
        let length = self.model().variables[variable].length;
        let store = |number: Expr| {
            let (index, value) = element(number);
            Place::new(variable, index, 0..length).store(value)
        };
        if range.len() as u32 <= LONGEST_UNROLLED {
            return range.map(|number| store(number.into())).collect();
        }
        let counter = self.model().temporary();
        Statement::count(counter, range.start.into(), range.end.into(), vec![store(Expr::Temporary(counter))])
            .into()
    }
}

fn constants(leaf: &Leaf, start: &Start) -> Option<Vec<i32>> {
    let values = match start {
        Start::Channels { first } => {
            return first.constant().map(|first| (first..).take(leaf.length as usize).collect());
        }
        Start::Values(values) => values.iter().map(Expr::constant).collect::<Option<Vec<_>>>()?,
    };
    let inner = leaf.symbol.length.unwrap_or(1);
    let value = |index: u32| values.get((index % inner) as usize).or(values.last()).copied().unwrap_or(0);
    Some((0..leaf.length).map(|index| leaf.scalar.width.truncate(value(index))).collect())
}
