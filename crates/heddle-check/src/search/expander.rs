//! Computes the successors of a stored state: the claim's move, then the system's, each carried
//! to the end of its atomic sequence.

use heddle_model::code::{Field, FunctionId};
use heddle_model::machine::{Compiled, Frame, Header, Records};
use heddle_model::{Expr, FaultId, Interpreter, LocationId, Machine, Node, ProcessId, StepId};

use super::Job;
use super::ample::Reducer;
use super::atomic::Tangle;
use super::context::Context;
use super::findings::Event;
use super::parties::Parties;
use crate::Limit;

/// After this many resumptions beyond one for each move, a state's atomic sequences may be going
/// round in circles or meeting again and again, so they are followed with more care.
const HASTY_STEPS: usize = 96;
/// So they are as soon as the record of this resumption comes up again. One resumption may be
/// thousands of passes of a loop.
const MARKED_STEP: usize = 4;

pub struct Expander<'a> {
    pub runner: Runner<'a>,
    /// Whether a deadlock is still worth an event.
    pub seeks_deadlock: bool,
    pub reducer: Option<Box<Reducer<'a>>>,
    expand: FunctionId,
    claim: Option<Box<Claim>>,
    tangle: Tangle<'a>,
    /// The pending record that is being resumed.
    current: Vec<u64>,
    marked: Vec<u64>,
}

struct Claim {
    function: FunctionId,
    location: Field,
    /// Whether anything asks where the claim is.
    is_observed: bool,
    moves: Records,
}

impl Claim {
    fn new(context: &Context) -> Option<Box<Self>> {
        let (Job { model, layout, .. }, code) = (context.job, context.code());
        let (id, function) = model.claim.zip(code.entries.claim)?;
        let mut is_observed = false;
        model.visit(&mut |node| {
            if let Node::Expr(Expr::At(process, _) | Expr::Among(process, _) | Expr::Enabled(process, _)) =
                node
            {
                is_observed |= *process == id;
            }
        });
        Some(Box::new(Self {
            function,
            location: layout.location_field(id),
            is_observed,
            moves: Records::new(code),
        }))
    }

    /// Whether the system has the same moves in both states, because only the claim's place differs.
    #[inline]
    fn is_all_that_differs(&self, one: &[u64], other: &[u64]) -> bool {
        let Field { offset, .. } = self.location;
        let own = |word| if word == offset as usize / 64 { self.location.mask() << (offset % 64) } else { 0 };
        !self.is_observed
            && one.iter().zip(other).enumerate().all(|(word, (one, other))| (one ^ other) & !own(word) == 0)
    }
}

/// Calls the generated code, on the fastest machine that there is so far.
pub struct Runner<'a> {
    pub context: &'a Context<'a>,
    /// What has happened since this was last emptied.
    pub events: Vec<Event>,
    /// Present if each successor is to be labelled with those who moved.
    pub parties: Option<Parties>,
    /// Whether the deadline and interruptions count. They do not while a find is being explained.
    hurried: bool,
    native: Option<&'a dyn Compiled>,
    interpreter: Interpreter<'a>,
    frame: Frame,
}

impl Runner<'_> {
    pub fn poll(&mut self) -> Result<(), Limit> {
        self.native = self.context.native();
        if self.hurried { self.context.poll() } else { Ok(()) }
    }

    #[inline(always)]
    fn call(&mut self, function: FunctionId, source: &[u64], records: &mut Records) {
        records.make_room();
        match self.native {
            Some(native) => native.call(function, source, &mut self.frame, records),
            None => self.interpreter.call(function, source, &mut self.frame, records),
        }
    }

    #[inline]
    fn label(&mut self, records: &mut Records, start: usize, party: u32) {
        if let Some(parties) = &mut self.parties {
            parties.label(records, start, party);
        }
    }

    /// Appends what follows from a record that is not finished.
    #[inline]
    pub fn resume(&mut self, record: &[u64], records: &mut Records) {
        match Header::decode(record[0]) {
            Header::Pending { movers, timeout } => {
                let start = records.used;
                self.frame.set_timeout(timeout);
                self.call(self.context.code().entries.resume[movers.process.index()], &record[1..], records);
                self.label(records, start, Header::label(record[0]));
            }
            Header::Aborted { fault, .. } => self.note(fault),
            Header::Finished(_) => unreachable!("a finished record is never resumed"),
        }
    }

    pub fn note(&mut self, fault: FaultId) {
        if !self.events.contains(&Event::Fault(fault)) {
            self.events.push(Event::Fault(fault));
        }
    }

    pub fn note_taken(&self, taken: &mut [bool]) {
        (0..).zip(taken).for_each(|(step, taken)| *taken |= self.frame.has_taken(StepId(step)));
    }
}

impl<'a> Expander<'a> {
    pub fn new(context: &'a Context<'a>) -> Self {
        let code = context.code();
        let runner = Runner {
            context,
            events: Vec::new(),
            parties: None,
            hurried: true,
            native: context.native(),
            interpreter: Interpreter::new(code),
            frame: Frame::new(code),
        };
        Self {
            runner,
            seeks_deadlock: context.job.deadlocks,
            reducer: Reducer::new(context),
            expand: code.entries.expand,
            claim: Claim::new(context),
            tangle: Tangle::new(context),
            current: vec![0; code.state_words + 1],
            marked: vec![0; code.state_words + 1],
        }
    }

    /// Missing if the set-up ends in a fault.
    pub fn initial(&mut self) -> Result<Option<Vec<u64>>, Limit> {
        let code = self.runner.context.code();
        let (zeros, mut records) = (vec![0; code.state_words], Records::new(code));
        self.runner.call(code.entries.setup, &zeros, &mut records);
        self.settle(&mut records, 0)?;
        Ok(records.iter().next().map(|(_, state)| state.to_vec()))
    }

    /// Appends a finished record for each successor.
    #[inline(always)]
    pub fn expand(&mut self, state: &[u64], records: &mut Records) -> Result<(), Limit> {
        if self.claim.is_none() {
            if !self.move_system(state, records)? && self.runner.context.repeats_last_state() {
                records.push(Header::with_label(0, Parties::NOBODY), state);
            }
            Ok(())
        } else {
            self.move_both(state, records)
        }
    }

    /// Appends one process's successors, in the order of its text as far as `steps` resumptions
    /// go. A process that cannot move leads to the state itself.
    pub fn expand_process(
        &mut self,
        state: &[u64],
        process: ProcessId,
        steps: usize,
        records: &mut Records,
    ) -> Result<(), Limit> {
        let (stride, mut at) = (records.stride(), records.used);
        self.runner.frame.set_timeout(false);
        self.runner.call(self.runner.context.code().entries.resume[process.index()], state, records);
        for step in 1..=steps {
            // One resumption may be thousands of passes of a loop.
            if step % 64 == 0 {
                self.runner.poll()?;
            }
            while at < records.used && Header::is_finished(records.words[at]) {
                at += stride;
            }
            if at == records.used {
                break;
            }
            self.current.copy_from_slice(&records.words[at..at + stride]);
            records.words.copy_within(at + stride..records.used, at);
            records.used -= stride;
            let before = records.used;
            self.runner.resume(&self.current, records);
            let end = records.used;
            records.words[at..end].rotate_right(end - before);
        }
        self.settle(records, at).map(|_| ())
    }

    /// Gives just the successors of a state that has been expanded before.
    pub fn expand_again(&mut self, state: &[u64], records: &mut Records) -> Result<(), Limit> {
        records.clear();
        self.runner.events.clear();
        self.runner.hurried = false;
        self.expand(state, records)
    }

    fn move_both(&mut self, state: &[u64], records: &mut Records) -> Result<(), Limit> {
        let mut claim = self.claim.take().expect("there is a claim");
        let result = self.move_after(&mut claim, state, records);
        self.claim = Some(claim);
        result
    }

    #[inline(always)]
    fn move_after(&mut self, claim: &mut Claim, state: &[u64], records: &mut Records) -> Result<(), Limit> {
        claim.moves.clear();
        self.runner.frame.set_timeout(false);
        self.runner.call(claim.function, state, &mut claim.moves);
        if self.runner.frame.needs_attention() {
            self.runner.label(&mut claim.moves, 0, Parties::NOBODY);
            self.settle(&mut claim.moves, 0)?;
        }
        // The latest state from which the system moved, and the words of its successors.
        let mut known: Option<(&[u64], std::ops::Range<usize>)> = None;
        let (stride, mut rest) = (records.stride(), &claim.moves.words[..claim.moves.used]);
        while let Some((record, later)) = rest.split_at_checked(stride) {
            let (state, start) = (&record[1..], records.used);
            let location = claim.location.read(state, 0);
            rest = later;
            match &known {
                _ if location == LocationId::ABSENT.0 as i32 => {}
                Some((earlier, words)) if claim.is_all_that_differs(earlier, state) => {
                    records.repeat(words.clone(), claim.location, location);
                }
                _ => {
                    if !self.move_system(state, records)? {
                        records.push(Header::with_label(0, Parties::NOBODY), state);
                    }
                    known = Some((state, start..records.used));
                }
            }
        }
        Ok(())
    }

    /// Says whether any process moved.
    #[inline(always)]
    pub fn move_system(&mut self, state: &[u64], records: &mut Records) -> Result<bool, Limit> {
        if self.reducer.is_some()
            && self.with_reducer(|reducer, this| reducer.expand(this, state, records))?
        {
            return Ok(true);
        }
        let start = records.used;
        self.runner.call(self.expand, state, records);
        self.runner.label(records, start, Parties::NOBODY);
        let moved = records.used != start;
        if self.runner.frame.needs_attention()
            && self.settle(records, start)?
            && self.runner.context.job.shape.is_some()
        {
            // A sequence that may loop for ever is a run in which the state stays as it is.
            self.tangle.looping().for_each(|party| records.push(Header::with_label(0, party), state));
        }
        if self.seeks_deadlock && !moved && !self.runner.context.is_valid_end(state) {
            self.runner.events.push(Event::Deadlock);
        }
        Ok(moved)
    }

    #[inline]
    fn with_reducer<T>(&mut self, work: impl FnOnce(&mut Reducer<'a>, &mut Self) -> T) -> T {
        let mut reducer = self.reducer.take().expect("there is a reducer");
        let result = work(&mut reducer, self);
        self.reducer = Some(reducer);
        result
    }

    /// Appends the successors that these processes begin, and says how many there are. Appends
    /// none if there are more than `most`, or if anything happens that a full expansion must tell.
    #[inline]
    pub fn move_quietly(
        &mut self,
        processes: impl IntoIterator<Item = ProcessId>,
        state: &[u64],
        records: &mut Records,
        most: usize,
    ) -> Result<usize, Limit> {
        let (start, steps) = (records.used, &self.runner.context.code().entries.step);
        self.runner.frame.set_timeout(false);
        processes.into_iter().for_each(|process| self.runner.call(steps[process.index()], state, records));
        if self.runner.frame.needs_attention() {
            let earlier = std::mem::take(&mut self.runner.events);
            let loops = self.settle(records, start)? && self.tangle.looping().next().is_some();
            if !std::mem::replace(&mut self.runner.events, earlier).is_empty() || loops {
                records.used = start;
            }
        }
        let count = match records.used - start {
            0 => 0,
            words if words == records.stride() => 1,
            words => words / records.stride(),
        };
        if count > most {
            records.used = start;
            return Ok(0);
        }
        Ok(count)
    }

    /// The states that the reduction passes over between a stored state and this successor.
    pub fn passed_over(&mut self, state: &[u64], next: &[u64]) -> Result<Vec<Vec<u64>>, Limit> {
        if self.reducer.is_none() {
            return Ok(Vec::new());
        }
        self.runner.hurried = false;
        let mut start = state.to_vec();
        // Reductions never meet a claim that changes anything but its own location.
        if let Some(claim) = self.runner.context.job.model.claim {
            let field = self.runner.context.job.layout.location_field(claim);
            field.write(&mut start, 0, field.read(next, 0));
        }
        Ok(self.with_reducer(|reducer, this| reducer.chain(this, &start, next))?.unwrap_or_default())
    }

    /// Replaces the unfinished records from word `start` on by the finished ones that they lead
    /// to, and turns faults into events. Says whether that took the tangle.
    fn settle(&mut self, records: &mut Records, start: usize) -> Result<bool, Limit> {
        let stride = records.stride();
        let (mut at, mut steps, mut tangled) = (start, 0, false);
        let most = HASTY_STEPS + self.runner.context.code().most_records;
        while at < records.used {
            if Header::is_finished(records.words[at]) {
                at += stride;
            } else if steps == most || steps >= MARKED_STEP && records.words[at..at + stride] == self.marked {
                self.tangle.unravel(&mut self.runner, records, at)?;
                tangled = true;
                break;
            } else {
                steps += 1;
                self.current.copy_from_slice(&records.words[at..at + stride]);
                records.swap_remove(at);
                self.runner.resume(&self.current, records);
                if steps == MARKED_STEP {
                    std::mem::swap(&mut self.current, &mut self.marked);
                }
            }
        }
        let Runner { frame, events, .. } = &mut self.runner;
        frame.clear_attention();
        frame.drain_reports(|fault| events.push(Event::Fault(fault)));
        Ok(tangled)
    }
}
