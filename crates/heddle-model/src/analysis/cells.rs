//! The units in which analyses see memory, and which of them a piece of code touches.

use std::ops::Range;

use crate::{Expr, Model, Node, Place, ProcessId, Statement, Transition, VariableId};

/// Longer arrays are one cell, so that an analysis costs no more than the text of the model.
const LONGEST_SPLIT: u32 = 256;

/// A cell is one element of a variable, a whole long array, or a process's location.
#[derive(Clone, Debug)]
pub struct Cells {
    /// The first cell of each variable, and then that of the locations.
    first: Vec<usize>,
    whole: Vec<bool>,
    count: usize,
}

/// The cells that some code may touch. Each list is sorted.
#[derive(Clone, Debug, Default)]
pub struct Footprint {
    /// May be read while they still have the value from before the code ran.
    pub reads: Vec<usize>,
    pub writes: Vec<usize>,
    /// Are overwritten whenever the code runs to its end.
    pub kills: Vec<usize>,
    /// Whether it asks if something else can move, which may depend on anything.
    pub asks_enabled: bool,
}

impl Cells {
    pub fn new(model: &Model) -> Self {
        let whole: Vec<bool> =
            model.variables.iter().map(|variable| variable.length > LONGEST_SPLIT).collect();
        let mut first = vec![0];
        for (variable, &whole) in model.variables.iter().zip(&whole) {
            first.push(first[first.len() - 1] + if whole { 1 } else { variable.length as usize });
        }
        let count = first[first.len() - 1] + model.processes.len();
        Self { first, whole, count }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    pub fn of_variable(&self, variable: VariableId) -> Range<usize> {
        self.first[variable.index()]..self.first[variable.index() + 1]
    }

    pub fn of_elements(&self, variable: VariableId, elements: Range<u32>) -> Range<usize> {
        let all = self.of_variable(variable);
        if self.whole[variable.index()] {
            return all;
        }
        all.start + elements.start as usize..all.start + elements.end as usize
    }

    pub fn of_place(&self, place: &Place) -> Range<usize> {
        self.of_elements(place.variable, place.within.clone())
    }

    /// The cell that is this place and nothing more.
    pub fn exactly(&self, place: &Place) -> Option<usize> {
        (place.within.len() == 1 && !self.whole[place.variable.index()]).then(|| self.of_place(place).start)
    }

    pub fn of_location(&self, process: ProcessId) -> usize {
        self.first[self.first.len() - 1] + process.index()
    }

    pub fn transition(&self, transition: &Transition) -> Footprint {
        self.footprint(&transition.guard, &transition.effect)
    }

    pub fn footprint(&self, guard: &Expr, effect: &[Statement]) -> Footprint {
        let mut footprint = Footprint::default();
        let mut killed = rustc_hash::FxHashSet::default();
        guard.visit(&mut |node| self.record(node, &killed, &mut footprint));
        for statement in effect {
            Statement::visit_all(std::slice::from_ref(statement), &mut |node| {
                self.record(node, &killed, &mut footprint)
            });
            match statement {
                Statement::Store(place, _) => killed.extend(self.exactly(place)),
                Statement::Clear(variable) => killed.extend(self.of_variable(*variable)),
                _ => {}
            }
        }
        footprint.kills.extend(killed);
        for list in [&mut footprint.reads, &mut footprint.writes, &mut footprint.kills] {
            list.sort_unstable();
            list.dedup();
        }
        footprint
    }

    fn record(&self, node: Node, killed: &rustc_hash::FxHashSet<usize>, footprint: &mut Footprint) {
        match node {
            Node::Expr(Expr::Load(place)) => {
                footprint.reads.extend(self.of_place(place).filter(|cell| !killed.contains(cell)));
            }
            Node::Expr(Expr::At(process, _)) => footprint.reads.push(self.of_location(*process)),
            Node::Expr(Expr::Enabled(..)) => footprint.asks_enabled = true,
            Node::Statement(Statement::Store(place, _)) => footprint.writes.extend(self.of_place(place)),
            Node::Statement(Statement::Clear(variable)) => {
                footprint.writes.extend(self.of_variable(*variable))
            }
            Node::Statement(Statement::Start(process)) => footprint.writes.push(self.of_location(*process)),
            _ => {}
        }
    }
}
