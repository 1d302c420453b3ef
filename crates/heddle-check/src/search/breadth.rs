//! The exact search. It goes breadth first, in rounds: workers expand states until one of them
//! calls a halt, and then this thread, with everything to itself, does what needs quiet.

use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;

use heddle_model::machine::Records;

use super::context::Context;
use super::expander::Expander;
use super::findings::{Event, Findings, Place};
use super::queue::Queue;
use super::recorder::look;
use super::scouts::Scouts;
use super::worker::{Commons, Worker};
use super::{End, Outcome};
use crate::Limit;
use crate::graph::GraphPart;
use crate::store::{Crew, Keys, Store, Writer, in_parallel, lock};

pub struct Breadth<'a> {
    context: &'a Context<'a>,
    commons: Commons<'a>,
    workers: Vec<Worker<'a>>,
    scouts: Option<Scouts<'a>>,
    initial: u32,
    /// The numbers of states at which to dive, to look for the shape, and to be content with what
    /// the dives have found; each is `u32::MAX` for never.
    next_dive: u32,
    next_look: u32,
    content_at: u32,
}

impl<'a> Breadth<'a> {
    pub fn new(
        context: &'a Context<'a>,
        initial: &[u64],
        findings: &'a Mutex<Findings<'a>>,
    ) -> Result<Self, Limit> {
        let mut store = Store::new(initial.len(), context.threads, &context.budget)?;
        let (writer, mut id) = (Writer { lane: 0, shared: false }, [0]);
        while store.intern(writer, Keys::one(initial), &mut id, &mut |_| {}).is_err() {
            store.make_room(Crew { threads: 1, poll: &|| Ok(()) })?;
        }
        let commons = Commons {
            store,
            queue: Mutex::new(Queue::new(id[0], &context.budget)).into(),
            findings,
            crew: 1,
            milestone: 0,
            round_over: Default::default(),
            waiting: Default::default(),
        };
        Ok(Self {
            context,
            commons,
            workers: vec![Worker::new(context, 0)],
            scouts: None,
            initial: id[0],
            next_dive: if context.job.settings.keep_going { u32::MAX } else { context.thresholds.first_dive },
            next_look: if context.job.shape.is_some() { context.thresholds.first_look } else { u32::MAX },
            content_at: u32::MAX,
        })
    }

    /// Succeeds if the search is complete.
    pub fn run(&mut self, outcome: &mut Outcome) -> Result<(), End> {
        let mut result = Ok(false);
        while result == Ok(false) {
            result = self.round().and_then(|()| self.attend());
        }
        outcome.states = self.commons.store.count() as u64;
        outcome.depth = lock(&self.commons.queue).depth();
        for worker in self.workers.drain(..) {
            outcome.transitions += worker.transitions;
            worker.expander.runner.note_taken(&mut outcome.taken);
        }
        self.scouts = None;
        let mut findings = lock(self.commons.findings);
        for find in &mut findings.finds {
            if let Place::Path(path) = &mut find.place {
                // If this fails, the path stays as it is.
                _ = self.straighten(path);
            }
        }
        match result {
            Err(End::Limit(_)) if findings.is_covered() => Err(End::Settled),
            _ => result.map(|_| ()),
        }
    }

    fn round(&mut self) -> Result<(), End> {
        self.commons.crew = self.workers.len();
        self.commons.milestone = self.next_dive.min(self.next_look).min(self.content_at);
        self.commons.round_over.store(false, Relaxed);
        let mut scouts = self.scouts.as_mut();
        let crew = self.workers.iter_mut().map(|worker| (worker, scouts.take()));
        in_parallel(crew, |(worker, scouts)| worker.run(&self.commons, scouts));
        lock(self.commons.findings).go_on()?;
        self.workers.iter().find_map(|worker| worker.end).map_or(Ok(()), Err)
    }

    /// Does whatever the round was ended for. Says whether the search is complete.
    fn attend(&mut self) -> Result<bool, End> {
        let queue = self.commons.queue.get_mut().expect("no worker panics");
        let (states, complete) = (queue.tail(), queue.is_exhausted());
        if self.workers[0].recorder.is_some() && (complete || states >= self.next_look) {
            // The looks grow so fast that together they cost less than the last.
            self.next_look = states.saturating_mul(if states < 1 << 16 { 4 } else { 8 });
            // A search that goes on regardless can only save the recording, which is not worth a long look.
            if self.context.job.settings.keep_going && states >= 1 << 18 {
                self.next_look = u32::MAX;
            }
            match self.look() {
                Err(End::Limit(Limit::Memory)) if !complete => {}
                result => result?,
            }
        }
        if complete {
            return Ok(true);
        }
        if states >= self.content_at {
            return Err(End::Settled);
        }
        if self.content_at == u32::MAX && lock(self.commons.findings).is_covered() {
            let grace = self.context.thresholds.grace / self.context.code().state_words.div_ceil(4) as u32;
            self.content_at = states.saturating_add(grace + states / 4);
        }
        if states >= self.next_dive {
            self.next_dive = states.saturating_add(states / 3 + 1);
            if self.scouts.is_none() {
                self.scouts = Scouts::new(self.context, self.commons.store.state(self.initial)).ok();
            }
            self.scouts.iter_mut().for_each(|scouts| scouts.keep_up_with(states));
        }
        if states >= self.context.thresholds.helpers && !self.context.awaits_compiler() {
            let records = self.workers[0].recorder.is_some();
            let lanes = self.workers.len()..self.context.threads;
            self.workers.extend(lanes.map(|lane| Worker::new(self.context, lane)));
            self.workers.iter_mut().filter(|_| !records).for_each(|worker| worker.recorder = None);
        }
        self.commons.store.make_room(Crew { threads: self.workers.len(), poll: &|| self.context.poll() })?;
        Ok(false)
    }

    fn look(&mut self) -> Result<(), End> {
        let mut recorders: Vec<_> = self.workers.iter_mut().flat_map(|worker| &mut worker.recorder).collect();
        let borrow = |part| std::mem::replace(part, GraphPart::new(false));
        let parts: Vec<_> = recorders.iter_mut().map(|recorder| borrow(&mut recorder.part)).collect();
        let found = look(self.context, &self.commons.store, &parts, parts.len());
        recorders.into_iter().zip(parts).for_each(|(recorder, part)| recorder.part = part);
        let Some((start, cycle)) = found? else { return Ok(()) };
        self.next_look = u32::MAX;
        self.workers.iter_mut().for_each(|worker| worker.recorder = None);
        let mut findings = lock(self.commons.findings);
        if let Some(find) = findings.report(Event::Shape, None, || Place::Stored(start)) {
            find.cycle = cycle;
        }
        findings.go_on()
    }

    /// Replaces as much of a dive's path as has been searched by a shortest one.
    fn straighten(&self, path: &mut Vec<Vec<u64>>) -> Result<(), Limit> {
        let queued = |&id: &u32| lock(&self.commons.queue).position_of(id).is_some();
        let mut states = path.iter().enumerate().rev();
        let known = states.find_map(|(at, state)| Some((at, self.commons.store.find(state).filter(queued)?)));
        if let Some((at, id)) = known {
            path.splice(..=at, self.path_to(id)?);
        }
        Ok(())
    }

    /// The states from the initial one to this one.
    pub fn path_to(&self, id: u32) -> Result<Vec<Vec<u64>>, Limit> {
        let (queue, store) = (lock(&self.commons.queue), &self.commons.store);
        let mut position = queue.position_of(id).expect("a state that was expanded was queued");
        let (mut expander, mut successors) = (Expander::new(self.context), Records::new(self.context.code()));
        let (mut path, mut candidates) = (vec![store.state(id)], Vec::new());
        'path: while position > 0 {
            let (parents, ids): (Vec<_>, Vec<_>) = queue.candidate_parents(position).unzip();
            store.read(&ids, &mut candidates);
            for (parent, candidate) in parents.into_iter().zip(candidates.chunks_exact(path[0].len())) {
                expander.expand_again(candidate, &mut successors)?;
                if successors.iter().any(|(_, state)| *state == *path[path.len() - 1]) {
                    path.push(candidate.to_vec());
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
