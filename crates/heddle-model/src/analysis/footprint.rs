//! Which cells a piece of code touches.

use rustc_hash::FxHashSet;

use super::Cells;
use crate::{Expr, LocationId, Model, Process, ProcessId, Statement};

/// Each list is sorted.
#[derive(Clone, Debug, Default)]
pub struct Footprint {
    /// May be read while they still have the value from before the code ran.
    pub reads: Vec<usize>,
    pub writes: Vec<usize>,
    /// Are overwritten whenever the code runs to its end.
    pub kills: Vec<usize>,
    pub starts: Vec<ProcessId>,
    pub reads_timeout: bool,
}

/// The footprints of a whole model.
pub struct Footprints {
    pub cells: Cells,
    /// By process, location and position. A process's gates count as part of each guard.
    pub transitions: Vec<Vec<Vec<Footprint>>>,
    pub setup: Footprint,
    /// What the watch and the claim in force read, and what carries marks.
    pub observed: FxHashSet<usize>,
}

impl Footprint {
    pub fn of_guard(cells: &Cells, guard: &Expr) -> Self {
        Walker::new(cells).walk([guard], &[])
    }
}

impl Footprints {
    pub fn new(model: &Model) -> Self {
        let cells = Cells::new(model);
        let mut walker = Walker::new(&cells);
        walker.routines = model.routines.iter().map(|routine| walker.walk([], routine)).collect();
        let of_process = |process: &Process| {
            let locations = process.locations.iter().map(|location| {
                let transitions = location.transitions.iter();
                let (provided, preempted) = (&process.provided, &process.preempted);
                transitions
                    .map(|each| walker.walk([provided, preempted, &each.guard], &each.effect))
                    .collect()
            });
            locations.collect()
        };
        let transitions: Vec<Vec<Vec<Footprint>>> = model.processes.iter().map(of_process).collect();
        let (setup, watch) = (walker.walk([], &model.setup), walker.walk([], &model.watch));
        let claim = model.claim.into_iter().flat_map(|claim| transitions[claim.index()].iter().flatten());
        let marked = model.marked.iter().flat_map(|(variable, _)| cells.of_variable(*variable));
        let observed =
            claim.chain([&watch]).flat_map(|footprint| &footprint.reads).copied().chain(marked).collect();
        Self { cells, transitions, setup, observed }
    }

    /// For each process, whether a transition may start it.
    pub fn restartable(&self) -> Vec<bool> {
        let mut restartable = vec![false; self.transitions.len()];
        for child in self.transitions.iter().flatten().flatten().flat_map(|footprint| &footprint.starts) {
            restartable[child.index()] = true;
        }
        restartable
    }
}

struct Walker<'a> {
    cells: &'a Cells,
    routines: Vec<Footprint>,
    /// Its `kills` are those that are certain at this point, in the order in which they were made.
    footprint: Footprint,
    killed: FxHashSet<usize>,
}

impl<'a> Walker<'a> {
    fn new(cells: &'a Cells) -> Self {
        Self { cells, routines: Vec::new(), footprint: Footprint::default(), killed: FxHashSet::default() }
    }

    fn walk<const N: usize>(&mut self, conditions: [&Expr; N], effect: &[Statement]) -> Footprint {
        conditions.into_iter().for_each(|condition| self.expression(condition));
        self.statements(effect);
        let mut footprint = std::mem::take(&mut self.footprint);
        footprint.kills.iter().for_each(|cell| _ = self.killed.remove(cell));
        for list in [&mut footprint.reads, &mut footprint.writes, &mut footprint.kills] {
            list.sort_unstable();
            list.dedup();
        }
        footprint.starts.sort_unstable();
        footprint.starts.dedup();
        footprint
    }

    /// Walks code that may be skipped, so that what it kills stays killed only inside it.
    fn perhaps(&mut self, walk: impl FnOnce(&mut Self)) {
        let certain = self.footprint.kills.len();
        walk(self);
        self.footprint.kills.drain(certain..).for_each(|cell| _ = self.killed.remove(&cell));
    }

    fn kill(&mut self, cells: impl IntoIterator<Item = usize>) {
        self.footprint.kills.extend(cells.into_iter().filter(|cell| self.killed.insert(*cell)));
    }

    fn expression(&mut self, expression: &Expr) {
        match expression {
            Expr::Constant(_) | Expr::Temporary(_) | Expr::Enabled(..) => {}
            Expr::Timeout => self.footprint.reads_timeout = true,
            Expr::Load(place) => {
                self.expression(&place.index);
                self.footprint
                    .reads
                    .extend(self.cells.of_place(place).filter(|cell| !self.killed.contains(cell)));
            }
            Expr::Binary(_, left, right) => {
                self.expression(left);
                self.expression(right);
            }
            Expr::Choose(parts) => {
                self.expression(&parts[0]);
                parts[1..].iter().for_each(|part| self.perhaps(|walker| walker.expression(part)));
            }
            Expr::Checked { value, .. } => self.expression(value),
            Expr::After(statements, value) => {
                self.statements(statements);
                self.expression(value);
            }
            Expr::At(process, location) => {
                self.footprint.reads.push(self.cells.of_location(*process, *location))
            }
            Expr::Among(process, locations) => {
                self.footprint.reads.extend(locations.iter().map(|at| self.cells.of_location(*process, *at)));
            }
        }
    }

    fn statements(&mut self, statements: &[Statement]) {
        for statement in statements {
            match statement {
                Statement::Store(place, value) => {
                    self.expression(&place.index);
                    self.expression(value);
                    self.footprint.writes.extend(self.cells.of_place(place));
                    self.kill(self.cells.exactly(place));
                }
                Statement::Let(_, value) | Statement::Abort(_, value) => self.expression(value),
                Statement::If(condition, then, otherwise) => {
                    self.expression(condition);
                    self.perhaps(|walker| walker.statements(then));
                    self.perhaps(|walker| walker.statements(otherwise));
                }
                Statement::While(condition, body) => {
                    self.expression(condition);
                    self.perhaps(|walker| walker.statements(body));
                }
                Statement::Report(_) => {}
                Statement::Start(process) => {
                    let places = [LocationId::ABSENT, Process::START];
                    self.footprint.writes.extend(places.map(|at| self.cells.of_location(*process, at)));
                    self.footprint.starts.push(*process);
                }
                Statement::Call(routine) => {
                    let (called, footprint) = (&self.routines[routine.index()], &mut self.footprint);
                    footprint.reads.extend(called.reads.iter().filter(|cell| !self.killed.contains(cell)));
                    footprint.writes.extend(&called.writes);
                    footprint.starts.extend(&called.starts);
                    footprint.reads_timeout |= called.reads_timeout;
                }
                Statement::Clear(variable) => {
                    self.footprint.writes.extend(self.cells.of_variable(*variable));
                    self.kill(self.cells.of_variable(*variable));
                }
                Statement::Note(_, values) => values.iter().for_each(|value| self.expression(value)),
            }
        }
    }
}
