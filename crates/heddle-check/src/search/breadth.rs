//! The exact search. It goes breadth first, in rounds: workers expand states until one of them
//! calls a halt, and then this thread, with everything to itself, does what needs quiet.

use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;

use heddle_model::machine::Records;

use super::context::Context;
use super::expander::Expander;
use super::findings::{Findings, Place};
use super::queue::Queue;
use super::tracer::conclude;
use super::worker::{Commons, WORTH_HELPING, Worker, lock};
use super::{End, Outcome};
use crate::Limit;
use crate::store::{Keys, Store, Writer, in_parallel};

struct Search<'a> {
    context: &'a Context<'a>,
    commons: Commons<'a>,
    workers: Vec<Worker<'a>>,
}

pub fn search<'a>(context: &'a Context<'a>, outcome: &mut Outcome) -> Result<(), End> {
    context.job.control.transitions.store(0, Relaxed);
    let (mut findings, mut first) = (Findings::new(context.job), Worker::new(context, 0));
    let initial = first.expander.initial()?;
    first.expander.runner.events.drain(..).for_each(|event| findings.report(event, || Place::Setup));
    let (Some(initial), Ok(())) = (initial, findings.go_on()) else {
        let end = findings.go_on();
        return conclude(context, findings.finds, end, outcome, |_| Ok(Vec::new()));
    };

    let mut store = Store::new(initial.len(), context.threads, &context.budget)?;
    let mut id = [0];
    let writer = Writer { lane: 0, shared: false };
    while store.intern(writer, Keys::one(&initial), &mut id, &mut |_| {}).is_err() {
        store.make_room(1)?;
    }
    let commons = Commons {
        store,
        queue: Mutex::new(Queue::new(id[0], &context.budget)).into(),
        findings: Mutex::new(findings),
        crew: 1,
        milestone: u32::MAX,
        round_over: Default::default(),
        waiting: Default::default(),
    };
    let mut search = Search { context, commons, workers: vec![first] };
    let end = search.run();

    outcome.states = search.commons.store.count() as u64;
    outcome.depth = lock(&search.commons.queue).depth();
    for worker in &search.workers {
        outcome.transitions += worker.transitions;
        worker.expander.runner.note_taken(&mut outcome.taken);
    }
    let finds = std::mem::take(&mut lock(&search.commons.findings).finds);
    search.workers.clear();
    conclude(context, finds, end, outcome, |id| search.path_to(id))
}

impl Search<'_> {
    fn run(&mut self) -> Result<(), End> {
        loop {
            self.round()?;
            if lock(&self.commons.queue).is_exhausted() {
                // No graph is recorded, so a search for a shape proves nothing.
                return self.context.job.shape.map_or(Ok(()), |_| Err(Limit::States.into()));
            }
            if lock(&self.commons.queue).tail() >= WORTH_HELPING && !self.context.awaits_compiler() {
                let lanes = self.workers.len()..self.context.threads;
                self.workers.extend(lanes.map(|lane| Worker::new(self.context, lane)));
            }
            self.commons.store.make_room(self.workers.len())?;
        }
    }

    fn round(&mut self) -> Result<(), End> {
        self.commons.crew = self.workers.len();
        self.commons.round_over.store(false, Relaxed);
        in_parallel(&mut self.workers, |worker| worker.run(&self.commons));
        lock(&self.commons.findings).go_on()?;
        self.workers.iter().find_map(|worker| worker.end).map_or(Ok(()), Err)
    }

    /// The states from the initial one to this one.
    fn path_to(&self, id: u32) -> Result<Vec<Vec<u64>>, Limit> {
        let (queue, store) = (lock(&self.commons.queue), &self.commons.store);
        let mut position = queue.position_of(id).expect("a state that was expanded was queued");
        let (mut expander, mut successors) = (Expander::new(self.context), Records::new(self.context.code()));
        let (mut path, mut candidate) = (vec![store.state(id)], Vec::new());
        'path: while position > 0 {
            for (parent, id) in queue.candidate_parents(position) {
                candidate.clear();
                store.read(id..id + 1, &mut candidate);
                expander.expand_again(&candidate, &mut successors)?;
                if successors.iter().any(|(_, state)| *state == *path[path.len() - 1]) {
                    path.push(candidate.clone());
                    position = parent;
                    continue 'path;
                }
            }
            unreachable!("one of the candidates is the parent");
        }
        path.reverse();
        Ok(path)
    }
}
