//! Adds to a model the claim or the watched conditions that decide some goals.

use heddle_logic::{Automaton, Formula, TooLarge};
use heddle_model::transform::Observer;
use heddle_model::{
    Expr, Fault, FaultId, FaultKind, Location, LocationId, Marks, Model, Process, ProcessId, PropertyKind,
    Site, SiteId, Statement, Step, StepId, Transition,
};

use crate::Goal;
use crate::search::Shape;
use crate::stutter::ignores_repetition;

/// A model that is ready to be reduced and searched.
pub struct Observed {
    pub model: Model,
    pub shape: Option<Shape>,
    pub observer: Observer,
}

/// The condition that a goal looks for in single states, if that is all that it needs.
pub fn sought(model: &Model, goal: Goal) -> Option<Expr> {
    let Goal::Stated(index) = goal else { return None };
    match &model.properties[index].kind {
        PropertyKind::Reachable(condition) => Some(condition.clone()),
        PropertyKind::Formula { formula, atoms, .. } => Some(!invariant(formula, atoms)?),
        PropertyKind::Claim { .. } | PropertyKind::AlwaysReachable(_) => None,
    }
}

/// The `p` of a formula that says `[] p`.
fn invariant(formula: &Formula, atoms: &[Expr]) -> Option<Expr> {
    match formula {
        Formula::Always(inner) => condition(inner, atoms),
        Formula::Not(inner) => match &**inner {
            Formula::Eventually(inner) => Some(!condition(inner, atoms)?),
            _ => None,
        },
        Formula::And(left, right) => Some(invariant(left, atoms)?.and(invariant(right, atoms)?)),
        _ => None,
    }
}

fn condition(formula: &Formula, atoms: &[Expr]) -> Option<Expr> {
    match formula {
        Formula::Atom(atom) => Some(atoms[*atom as usize].clone()),
        Formula::Not(inner) => Some(!condition(inner, atoms)?),
        _ => None,
    }
}

/// `goals` is one goal, or several that each need only single states.
pub fn observe(model: &Model, goals: &[Goal], fair: bool) -> Result<Observed, TooLarge> {
    let mut observed = Observed { model: model.clone(), shape: None, observer: Observer::default() };
    for &goal in goals {
        match (goal, sought(model, goal)) {
            (Goal::Safety, _) => {}
            (Goal::Acceptance, _) => observed.look_for(Shape::AcceptingCycle, fair),
            (Goal::Progress, _) => observed.look_for(Shape::NonProgressCycle, fair),
            (Goal::Stated(index), Some(condition)) => _ = observed.watch(index, condition),
            (Goal::Stated(index), None) => observed.state(model, index, fair)?,
        }
    }
    let Observed { model, shape, .. } = &mut observed;
    for (id, process) in (0..).map(ProcessId).zip(&mut model.processes) {
        if process.is_claim && model.claim != Some(id) {
            process.locations.truncate(1);
        }
    }
    for marks in model.marks_mut() {
        marks.accepting &= *shape == Some(Shape::AcceptingCycle);
        marks.progress &= *shape == Some(Shape::NonProgressCycle);
    }
    model.marked.take_if(|(_, marks)| !marks.iter().any(|marks| marks.accepting || marks.progress));
    Ok(observed)
}

impl Observed {
    fn look_for(&mut self, shape: Shape, fair: bool) {
        (self.shape, self.observer.cycles, self.observer.fairness) = (Some(shape), true, fair);
    }

    fn fault(&mut self, kind: FaultKind, property: usize, message: &str) -> FaultId {
        let site = self.model.properties[property].site;
        FaultId::push(&mut self.model.faults, Fault { kind, site, message: message.to_owned() })
    }

    fn watch(&mut self, property: usize, condition: Expr) -> FaultId {
        let message = match self.model.properties[property].kind {
            PropertyKind::Formula { .. } => "the formula is violated",
            _ => "the condition holds",
        };
        let fault = self.fault(FaultKind::Watch(property), property, message);
        self.model.watch.extend(Statement::when(condition, vec![Statement::Report(fault)]));
        fault
    }

    fn state(&mut self, model: &Model, property: usize, fair: bool) -> Result<(), TooLarge> {
        match &model.properties[property].kind {
            PropertyKind::Reachable(condition) | PropertyKind::AlwaysReachable(condition) => {
                self.shape = Some(Shape::Trap(self.watch(property, condition.clone())));
                self.observer.branching = true;
                return Ok(());
            }
            PropertyKind::Claim { process, start } => {
                self.model.claim = Some(*process);
                self.model.setup.extend(start.iter().cloned());
                self.observer.counts_steps =
                    model.marks().accepting || !ignores_repetition(&model.processes[*process]);
            }
            PropertyKind::Formula { formula, atoms, .. } => {
                let automaton = heddle_logic::translate(&Formula::Not(Box::new(formula.clone())))?;
                self.model.marks_mut().for_each(|marks| marks.accepting = false);
                self.add_claim(property, &automaton, atoms);
                self.observer.counts_steps = formula.uses_next();
            }
        }
        let mut own = self.model.claim.iter().flat_map(|&claim| &self.model.processes[claim].locations);
        if self.model.marks().accepting || own.any(|location| location.marks.accepting) {
            self.look_for(Shape::AcceptingCycle, fair);
        }
        // A claim can count the repetitions of a last state, or of a state inside a loop.
        self.observer.cycles = true;
        Ok(())
    }

    /// A state that accepts everything becomes the claim's end, so that a formula that can fail
    /// only in finite time needs no search for cycles.
    fn add_claim(&mut self, property: usize, automaton: &Automaton, atoms: &[Expr]) {
        let violated = self.fault(FaultKind::Claim, property, "the formula is violated");
        let model = &mut self.model;
        let (process, stated) = (ProcessId(model.processes.len() as u32), &model.properties[property]);
        let unwritten = Site { text: String::new(), ..model.sites[stated.site].clone() };
        let site = SiteId::push(&mut model.sites, unwritten);
        let mut locations = vec![Location::default()];
        for (index, state) in (0..).zip(&automaton.states) {
            let transitions = state.edges.iter().map(|edge| {
                let literal = |literal: &heddle_logic::Literal| {
                    let atom = atoms[literal.atom as usize].clone();
                    if literal.positive { atom } else { !atom }
                };
                let guard = Expr::any(edge.condition.iter().map(|cube| Expr::all(cube.iter().map(literal))));
                let step = StepId::push(&mut model.steps, Step { process, site, names_global: true });
                match automaton.accepts_everything_from(edge.target) {
                    true => {
                        Transition::new(step, guard, vec![Statement::Report(violated)], LocationId::ABSENT)
                    }
                    false => Transition::new(step, guard, Vec::new(), LocationId(edge.target + 1)),
                }
            });
            let marks = Marks {
                accepting: state.accepting && !automaton.accepts_everything_from(index),
                ..Marks::default()
            };
            locations.push(Location {
                transitions: transitions.collect(),
                site: Some(site),
                marks,
                ..Location::default()
            });
        }
        let name = stated.name.clone();
        model.processes.push(Process {
            name,
            is_claim: true,
            pid: Expr::FALSE,
            provided: Expr::TRUE,
            preempted: Expr::FALSE,
            locations,
        });
        model.setup.push(Statement::Start(process));
        model.claim = Some(process);
    }
}
