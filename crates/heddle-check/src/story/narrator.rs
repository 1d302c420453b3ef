//! What all the stories of one model share.

use std::ops::Range;
use std::sync::Arc;

use heddle_model::analysis::Ranges;
use heddle_model::code::Code;
use heddle_model::generate::{Style, generate};
use heddle_model::{
    Layout, Location, LocationId, Model, Node, ProcessId, Site, Statement, StepId, Storage, VariableId,
};

use super::peek::Peek;
use super::traffic::Traffic;
use super::walk::Walk;
use super::{Actor, Binding, Conclusion, ReplayError, Step, Story, Value};
use crate::{Choice, Ending, Run};

pub struct Narrator<'a> {
    pub(crate) model: &'a Model,
    pub(super) layout: Layout,
    pub(super) code: Code,
    /// For each step, the elements of declared variables that it may write.
    pub(super) writes: Vec<Vec<(VariableId, Range<u32>)>>,
    sites: Vec<Arc<Site>>,
    process_names: Vec<Arc<str>>,
}

impl<'a> Narrator<'a> {
    /// `model` must not have been transformed.
    pub fn new(model: &'a Model) -> Self {
        let layout = Layout::new(model, &Ranges::declared(model));
        Self {
            model,
            code: generate(model, &layout, Style::Stepwise),
            layout,
            writes: writes(model),
            sites: model.sites.iter().cloned().map(Arc::new).collect(),
            process_names: model.processes.iter().map(|process| process.name.as_str().into()).collect(),
        }
    }

    /// Fails unless every choice is executable and the run ends as it says.
    pub fn replay(&self, run: &Run) -> Result<Story, ReplayError> {
        self.tell(&run.choices, |walk| match run.ending {
            Ending::Fault(wanted) => walk
                .failure(|fault| fault == wanted)
                .ok_or_else(|| ReplayError::NoFault(self.model.faults[wanted].message.clone())),
            Ending::Deadlock => walk.deadlock(),
            Ending::Cycle(start) => walk.cycle(start),
            Ending::EndlessAtomic(start) => walk.endless_atomic(start),
            Ending::Trap => Ok(Conclusion::Trap),
        })
    }

    pub(crate) fn tell(
        &self,
        choices: &[Choice],
        conclude: impl FnOnce(&mut Walk) -> Result<Conclusion, ReplayError>,
    ) -> Result<Story, ReplayError> {
        let mut walk = Walk::new(self);
        let start = walk.snapshot();
        let mut steps: Vec<Step> = Vec::with_capacity(choices.len());
        let mut traffic = Traffic::default();
        for (position, choice) in choices.iter().enumerate() {
            let (moves, index) = walk.cursor.find(*choice, position)?;
            if let Some(step) = walk.take(moves, index) {
                traffic.note(&walk, *choice, &step);
                steps.push(step);
            }
        }
        let conclusion = conclude(&mut walk)?;
        traffic.waits = walk.waits();
        Ok(Story { start, steps, conclusion, end: walk.snapshot(), traffic })
    }

    pub(crate) fn site(&self, step: StepId) -> &Arc<Site> {
        &self.sites[self.model.steps[step].site.index()]
    }

    pub(super) fn peek<'s>(&'s self, state: &'s [u64]) -> Peek<'s> {
        Peek::new(self.model, &self.layout, state)
    }

    pub(crate) fn actor(&self, state: &[u64], process: ProcessId) -> Actor {
        let pid = self.peek(state).value(&self.model.processes[process].pid);
        Actor { name: self.process_names[process.index()].clone(), pid }
    }

    pub(super) fn exists(&self, state: &[u64], process: ProcessId) -> bool {
        self.layout.location(state, process) != LocationId::ABSENT
    }

    pub(super) fn location(&self, state: &[u64], process: ProcessId) -> &'a Location {
        &self.model.processes[process].locations[self.layout.location(state, process)]
    }

    /// Where a process stands in the source.
    pub(super) fn whereabouts(&self, state: &[u64], process: ProcessId) -> Option<Site> {
        let location = self.location(state, process);
        let first =
            || location.transitions.first().map(|transition| self.model.steps[transition.steps[0]].site);
        location.site.or_else(first).map(|site| self.model.sites[site].clone())
    }

    /// The processes that exist, claims aside, in order of pid.
    pub(super) fn living(&self, state: &[u64]) -> Vec<ProcessId> {
        let mut living: Vec<_> =
            self.model.system().map(|(id, _)| id).filter(|id| self.exists(state, *id)).collect();
        living.sort_by_cached_key(|id| self.actor(state, *id).pid);
        living
    }

    /// Every element that `owner`, or else the model, declares.
    pub(super) fn bindings(&self, state: &[u64], owner: Option<ProcessId>) -> impl Iterator<Item = Binding> {
        let own = VariableId::each(&self.model.variables)
            .filter(move |(_, each)| each.owner == owner && each.declared);
        own.flat_map(move |(id, variable)| {
            (0..variable.length).map(move |index| self.binding(state, (id, index)))
        })
    }

    pub(super) fn binding(&self, state: &[u64], (id, index): (VariableId, u32)) -> Binding {
        let variable = &self.model.variables[id];
        let name = match &variable.path[..] {
            [(name, None)] => name.as_str().into(),
            _ => variable.element_name(index).into(),
        };
        let value = match &variable.storage {
            Storage::Constant(values) => values[index as usize],
            _ => self.layout.value(state, id, index),
        };
        Binding {
            owner: variable.owner.map(|owner| self.actor(state, owner)),
            name,
            value: Value::new(&variable.format, value),
        }
    }
}

fn writes(model: &Model) -> Vec<Vec<(VariableId, Range<u32>)>> {
    let mut writes = vec![Vec::<(VariableId, Range<u32>)>::new(); model.steps.len()];
    for transition in model.processes.iter().flat_map(|process| process.transitions()) {
        let written = &mut writes[transition.steps[0].index()];
        model.visit_with_routines(transition, &mut |node| {
            let (id, elements) = match node {
                Node::Statement(Statement::Store(place, _)) => (place.variable, place.within.clone()),
                Node::Statement(Statement::Clear(id)) => (*id, 0..model.variables[*id].length),
                _ => return,
            };
            if !(model.variables[id].declared && model.variables[id].in_state()) {
                return;
            }
            match written.iter_mut().find(|(known, _)| *known == id) {
                Some((_, known)) => *known = known.start.min(elements.start)..known.end.max(elements.end),
                None => written.push((id, elements)),
            }
        });
    }
    writes
}
