//! One thread's part in the breadth-first search: take states, expand them, store what is new.
//!
//! A worker can stop between any two batches and go on later, which is how the store gets the
//! quiet that it needs to grow.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::time::Duration;

use crossbeam_utils::{Backoff, CachePadded};
use heddle_model::machine::Records;
use rustc_hash::FxHashSet;

use super::End;
use super::context::Context;
use super::expander::Expander;
use super::findings::{Event, Findings, Place};
use super::parties::Parties;
use super::queue::{Queue, Segment};
use super::recorder::Recorder;
use super::scouts::Scouts;
use crate::store::{BATCH, Full, Keys, Store, Writer, lock};

/// The most states, and words, that a worker takes at once.
const SHARE: usize = 2048;
const SHARE_WORDS: usize = 8192;
/// A batch is stored once it has this many successors, or words.
const FULL_BATCH: usize = 768;
const FULL_BATCH_WORDS: usize = 8192;
/// Fewer waiting states than this are left to the thread that found them.
const WORTH_WAKING: u32 = 64;

/// What the workers share.
pub struct Commons<'a> {
    pub store: Store<'a>,
    pub queue: CachePadded<Mutex<Queue<'a>>>,
    pub findings: &'a Mutex<Findings<'a>>,
    /// How many workers run in this round.
    pub crew: usize,
    /// The round ends when this many states are queued.
    pub milestone: u32,
    pub round_over: CachePadded<AtomicBool>,
    /// The queue's own count, for idle workers to watch without its lock.
    pub waiting: CachePadded<AtomicU32>,
}

pub struct Worker<'a> {
    pub expander: Expander<'a>,
    pub recorder: Option<Recorder<'a>>,
    pub transitions: u64,
    /// Why this worker has ended the search.
    pub end: Option<End>,
    context: &'a Context<'a>,
    lane: usize,
    /// The positions that were taken from the queue, with their ids and states.
    share: Range<u32>,
    ids: Vec<u32>,
    states: Vec<u64>,
    /// The positions that have been expanded into `successors`.
    batch: Range<u32>,
    successors: Records,
    /// The ids of as many successors as have been stored.
    successor_ids: Vec<u32>,
    found: Vec<Segment>,
    taken_ids: Vec<Range<u32>>,
    /// The transitions that the caller's counter knows of.
    announced: u64,
    reported: FxHashSet<Event>,
}

enum Halt {
    Pause,
    End(End),
}

impl<T: Into<End>> From<T> for Halt {
    fn from(end: T) -> Self {
        Self::End(end.into())
    }
}

impl<'a> Worker<'a> {
    pub fn new(context: &'a Context<'a>, lane: usize) -> Self {
        let mut expander = Expander::new(context);
        expander.runner.parties = context.is_fair().then(|| Parties::new(context.job.model.processes.len()));
        Self {
            expander,
            recorder: Recorder::new(context),
            transitions: 0,
            end: None,
            context,
            lane,
            share: 0..0,
            ids: Vec::new(),
            states: Vec::new(),
            batch: 0..0,
            successors: Records::new(context.code()),
            successor_ids: Vec::new(),
            found: Vec::new(),
            taken_ids: Vec::new(),
            announced: 0,
            reported: FxHashSet::default(),
        }
    }

    /// Runs the scouts, if it is given them, then works until some worker ends the round.
    pub fn run(&mut self, commons: &Commons<'a>, scouts: Option<&mut Scouts>) {
        let mut result = scouts.map_or(Ok(()), |scouts| scouts.run(commons)).map_err(Halt::End);
        while result.is_ok() {
            result = self.work_through_share(commons).and_then(|()| self.exchange(commons));
        }
        commons.round_over.store(true, Relaxed);
        if let Err(Halt::End(end)) = result {
            self.end = Some(end);
        }
    }

    fn work_through_share(&mut self, commons: &Commons<'a>) -> Result<(), Halt> {
        while self.batch.start < self.share.end {
            if self.batch.is_empty() {
                if commons.round_over.load(Relaxed) {
                    return Err(Halt::Pause);
                }
                self.expander.runner.poll()?;
                self.expand_batch(commons)?;
            }
            self.store_batch(commons)?;
        }
        Ok(())
    }

    fn expand_batch(&mut self, commons: &Commons<'a>) -> Result<(), Halt> {
        let width = self.successors.stride() - 1;
        let full = (FULL_BATCH * (width + 1)).min(FULL_BATCH_WORDS);
        let (mut index, count) = ((self.batch.end - self.share.start) as usize, self.ids.len());
        while index < count && self.successors.used < full {
            let (state, start) = (&self.states[index * width..][..width], self.successors.used);
            self.expander.expand(state, &mut self.successors)?;
            if let Some(recorder) = &mut self.recorder {
                recorder.expanded(self.ids[index], state, &self.expander, start..self.successors.used);
            }
            if !self.expander.runner.events.is_empty() {
                self.report_events(commons, self.ids[index])?;
            }
            index += 1;
        }
        self.batch.end = self.share.start + index as u32;
        self.transitions += self.successors.len() as u64;
        Ok(())
    }

    fn report_events(&mut self, commons: &Commons<'a>, id: u32) -> Result<(), End> {
        let mut result = Ok(());
        for event in self.expander.runner.events.drain(..).filter(|&event| self.reported.insert(event)) {
            self.expander.seeks_deadlock &= event != Event::Deadlock;
            let mut findings = lock(commons.findings);
            findings.report(event, None, || Place::Stored(id));
            result = findings.go_on();
        }
        result
    }

    fn store_batch(&mut self, commons: &Commons) -> Result<(), Halt> {
        let (stride, count) = (self.successors.stride(), self.successors.len());
        let writer = Writer { lane: self.lane, shared: commons.crew > 1 };
        let mut note = |ids: Range<u32>| {
            if !ids.is_empty() {
                self.found.push(Segment { ids, parents: self.batch.clone() });
            }
        };
        for start in (self.successor_ids.len()..count).step_by(BATCH) {
            self.successor_ids.resize(count.min(start + BATCH), 0);
            let keys = Keys { words: &self.successors.words[start * stride + 1..], stride };
            let stored = commons.store.intern(writer, keys, &mut self.successor_ids[start..], &mut note);
            if let Err(Full) = stored {
                self.successor_ids.truncate(start);
                return Err(Halt::Pause);
            }
        }
        if let Some(recorder) = &mut self.recorder {
            recorder.stored(&self.successors, &self.successor_ids, self.expander.runner.parties.as_ref())?;
        }
        self.successors.clear();
        self.successor_ids.clear();
        self.batch.start = self.batch.end;
        Ok(())
    }

    /// Hands in the finished share, and gets another.
    fn exchange(&mut self, commons: &Commons<'a>) -> Result<(), Halt> {
        let most = SHARE.min(SHARE_WORDS.div_ceil(self.successors.stride() - 1)) as u32;
        loop {
            let mut queue = lock(&commons.queue);
            let finished = std::mem::take(&mut self.share);
            self.batch = 0..0;
            if !finished.is_empty() {
                queue.finish(finished.start, self.found.drain(..))?;
                self.announce(&queue);
            }
            let needs_help = commons.crew < self.context.threads
                && queue.tail() >= self.context.thresholds.helpers
                && !self.context.awaits_compiler();
            if queue.is_exhausted() || queue.tail() >= commons.milestone || needs_help {
                return Err(Halt::Pause);
            }
            let fair_share = (queue.waiting() / commons.crew as u32).clamp(WORTH_WAKING.min(most), most);
            self.share = queue.take(fair_share, &mut self.taken_ids);
            self.batch = self.share.start..self.share.start;
            commons.waiting.store(queue.waiting(), Relaxed);
            drop(queue);
            if !self.share.is_empty() {
                break;
            }
            Self::idle(commons)?;
        }
        self.ids.clear();
        self.taken_ids.drain(..).for_each(|ids| self.ids.extend(ids));
        commons.store.read(&self.ids, &mut self.states);
        Ok(())
    }

    fn announce(&mut self, queue: &Queue) {
        let control = self.context.job.control;
        control.states.store(queue.tail().into(), Relaxed);
        control.waiting.store(queue.waiting().into(), Relaxed);
        control.bytes.store(self.context.budget.used(), Relaxed);
        control.transitions.fetch_add(self.transitions - self.announced, Relaxed);
        self.announced = self.transitions;
    }

    /// Some other worker is busy, and will either queue states or end the round.
    fn idle(commons: &Commons) -> Result<(), Halt> {
        let (backoff, mut patience) = (Backoff::new(), 200u32);
        while !commons.round_over.load(Relaxed) {
            if commons.waiting.load(Relaxed) >= WORTH_WAKING.min(patience.max(1)) {
                return Ok(());
            }
            patience = patience.saturating_sub(1);
            if patience == 0 { std::thread::sleep(Duration::from_micros(100)) } else { backoff.snooze() }
        }
        Err(Halt::Pause)
    }
}
