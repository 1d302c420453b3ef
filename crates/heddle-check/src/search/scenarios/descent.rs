//! An exact depth-first search: the newest process first, and its options in the order of the text.
//! A process whose steps are all eager goes before the others, and they are left out if it leads
//! anywhere but back to the path (Holzmann and Peled, FORTE 1994).

use fixedbitset::FixedBitSet;
use heddle_model::machine::Records;
use heddle_model::{Expr, LocationId, Process, ProcessId};

use crate::Limit;
use crate::search::context::Context;
use crate::search::expander::Expander;
use crate::search::findings::Event;
use crate::store::{Crew, Keys, Lease, Store, Writer};

/// The order of the options is kept within this many branchings of one atomic sequence.
const ORDERLY_STEPS: usize = 512;
const TURNS_BETWEEN_POLLS: u64 = 256;

pub struct Descent<'a> {
    pub expander: Expander<'a>,
    pub states: u64,
    pub transitions: u64,
    pub deepest: usize,
    context: &'a Context<'a>,
    /// For each process and location, whether all the steps from there are eager.
    eager: Vec<Vec<bool>>,
    store: Store<'a>,
    on_path: FixedBitSet,
    width: usize,
    /// The states of the frames. The next two are stacks too, with a part for each frame.
    path: Vec<u64>,
    /// The processes that are still to move, the next one last, and whether each is eager.
    agenda: Vec<(bool, i32, ProcessId)>,
    successors: Records,
    frames: Vec<Frame>,
    turns: u64,
    lease: Lease<'a>,
}

#[derive(Default)]
struct Frame {
    id: u32,
    agenda_start: usize,
    successors_start: usize,
    next_successor: usize,
    /// Whether the present successors are those of an eager process.
    eager: bool,
    moved: bool,
    /// Whether a successor was off the path.
    escaped: bool,
}

/// What went wrong in the moves of one process, or of any, from the last state of the path.
pub struct Incident {
    pub mover: Option<ProcessId>,
    pub events: Vec<Event>,
}

impl<'a> Descent<'a> {
    pub fn new(context: &'a Context<'a>, eager_steps: &[bool], initial: &[u64]) -> Result<Self, Limit> {
        let eager = |process: &Process| {
            let locations = process.locations.iter();
            locations.map(|at| at.transitions.iter().all(|each| eager_steps[each.steps[0].index()])).collect()
        };
        let mut descent = Self {
            expander: Expander::new(context),
            states: 0,
            transitions: 0,
            deepest: 0,
            context,
            eager: context.job.model.processes.iter().map(eager).collect(),
            store: Store::new(initial.len(), context.threads, &context.budget)?,
            on_path: FixedBitSet::new(),
            width: initial.len(),
            path: Vec::new(),
            agenda: Vec::new(),
            successors: Records::new(context.code()),
            frames: Vec::new(),
            turns: 0,
            lease: context.budget.lease(),
        };
        descent.path.extend(initial);
        descent.arrive()?;
        Ok(descent)
    }

    pub fn path(&self) -> impl DoubleEndedIterator<Item = &[u64]> {
        self.path.chunks(self.width)
    }

    /// Searches on until something goes wrong, or nothing is left.
    pub fn next_incident(&mut self) -> Result<Option<Incident>, Limit> {
        while let Some(frame) = self.frames.last_mut() {
            let (state, stride) = (self.path.len() - self.width, self.successors.stride());
            if frame.next_successor < self.successors.used {
                self.path.extend(&self.successors.words[frame.next_successor + 1..][..self.width]);
                frame.next_successor += stride;
                self.transitions += 1;
                self.arrive()?;
                continue;
            }
            (self.successors.used, frame.next_successor) = (frame.successors_start, frame.successors_start);
            if frame.eager && frame.escaped {
                self.agenda.truncate(frame.agenda_start);
            }
            let state = &self.path[state..];
            let turn = if self.agenda.len() > frame.agenda_start { self.agenda.pop() } else { None };
            if let Some((eager, _, process)) = turn {
                self.expander.expand_process(state, process, ORDERLY_STEPS, &mut self.successors)?;
                if self.successors.words[frame.successors_start..self.successors.used].get(1..) == Some(state)
                {
                    self.successors.used = frame.successors_start;
                }
                frame.eager = eager;
                frame.moved |= self.successors.used > frame.successors_start;
                frame.moved |= !self.expander.runner.events.is_empty();
            } else if !std::mem::replace(&mut frame.moved, true) {
                // Only the whole system can tell a time-out, a deadlock and a step on the spot apart.
                self.expander.expand(state, &mut self.successors)?;
            } else {
                self.on_path.remove(frame.id as usize);
                self.path.truncate(self.path.len() - self.width);
                self.frames.pop();
                continue;
            }
            if !self.expander.runner.events.is_empty() {
                let events = std::mem::take(&mut self.expander.runner.events);
                return Ok(Some(Incident { mover: turn.map(|(_, _, process)| process), events }));
            }
        }
        Ok(None)
    }

    /// Gives the last state of the path a frame, or takes it off again if it is not new.
    fn arrive(&mut self) -> Result<(), Limit> {
        self.turns += 1;
        if self.turns.is_multiple_of(TURNS_BETWEEN_POLLS) {
            self.poll()?;
        }
        let start = self.path.len() - self.width;
        let (state, mut id, mut is_new) = (&self.path[start..], [0], false);
        let writer = Writer { lane: 0, shared: false };
        while self
            .store
            .intern(writer, Keys::one(state), &mut id, &mut |ids| is_new |= !ids.is_empty())
            .is_err()
        {
            self.store.make_room(Crew { threads: self.context.threads, poll: &|| self.context.poll() })?;
        }
        if let Some(parent) = self.frames.last_mut() {
            parent.escaped |= !self.on_path.contains(id[0] as usize);
        }
        if !is_new {
            self.path.truncate(start);
            return Ok(());
        }
        self.on_path.grow_and_insert(id[0] as usize);
        (self.states, self.deepest) = (self.states + 1, self.deepest.max(self.frames.len()));
        let (agenda_start, successors_start) = (self.agenda.len(), self.successors.used);
        let next_successor = successors_start;
        self.frames.push(Frame {
            id: id[0],
            agenda_start,
            successors_start,
            next_successor,
            ..Frame::default()
        });
        let layout = self.context.job.layout;
        for (id, process) in self.context.job.model.system() {
            let pid = match &process.pid {
                Expr::Load(place) => layout.value(state, place.variable, 0),
                pid => pid.constant().unwrap_or_default(),
            };
            let location = layout.location(state, id);
            if location != LocationId::ABSENT {
                self.agenda.push((self.eager[id.index()][location.index()], pid, id));
            }
        }
        self.agenda[agenda_start..].sort_unstable();
        Ok(())
    }

    /// Allows for each buffer to double.
    fn poll(&mut self) -> Result<(), Limit> {
        let stacks =
            size_of_val(&self.path[..]) + size_of_val(&self.agenda[..]) + size_of_val(&self.frames[..]);
        let bytes = 2 * (stacks + size_of_val(&self.successors.words[..]) + self.on_path.len() / 8);
        self.lease.resize(bytes.max(self.lease.bytes() as usize))?;
        self.expander.runner.poll()
    }
}
