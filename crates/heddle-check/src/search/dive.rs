//! A depth-first search that remembers states only in a sieve. It proves nothing, but it reaches
//! deep violations long before a breadth-first search does.

use std::sync::Mutex;

use heddle_model::machine::{Header, Records};
use heddle_model::{LocationId, ProcessId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::context::Context;
use super::expander::Expander;
use super::findings::{Event, Findings, Place};
use super::lens::Lens;
use super::sieve::Sieve;
use super::{End, Shape};
use crate::store::lock;
use crate::store::{Lease, hash};

/// Which successor is tried first.
#[derive(Clone, Copy)]
pub enum Order {
    /// That of the newest process, as in Spin.
    Newest,
    /// The same, but no process is removed while anything else can move, so that they pile up.
    Crowding,
    Random,
    /// That of the process that this salt favours, so that some run far ahead of the others.
    Ranked(u64),
    /// That of this process, and otherwise any.
    Favouring(ProcessId),
}

pub struct Dive<'a> {
    pub expander: Expander<'a>,
    pub random: fastrand::Rng,
    pub states: u64,
    pub transitions: u64,
    /// New states that were left because the path could grow no longer.
    pub cut_off: u64,
    /// The most bytes that the path may take.
    pub allowance: usize,
    order: Order,
    width: usize,
    path: Vec<u64>,
    /// Whether the last state of the path has yet to be expanded for the first time.
    arrived: bool,
    cycles: Option<Cycles<'a>>,
    successors: Records,
    ranking: Vec<(u64, usize)>,
    reported: FxHashSet<Event>,
    lease: Lease<'a>,
}

/// Finds the wanted cycles that one edge back to the path closes.
struct Cycles<'a> {
    lens: &'a Lens,
    depths: FxHashMap<u64, usize>,
    /// For each state of the path: the depths, from and before, to which such an edge may lead.
    windows: Vec<(usize, usize)>,
}

impl Order {
    pub fn random(random: &mut fastrand::Rng) -> Self {
        if random.bool() { Self::Random } else { Self::Ranked(random.u64(..)) }
    }
}

impl<'a> Dive<'a> {
    pub fn new(context: &'a Context<'a>, seed: u64) -> Self {
        let seeks_cycles = !context.is_fair() && !matches!(context.job.shape, Some(Shape::Trap(_)));
        let lens = context.lens.as_ref().filter(|_| seeks_cycles);
        Self {
            expander: Expander::new(context),
            random: fastrand::Rng::with_seed(seed),
            states: 0,
            transitions: 0,
            cut_off: 0,
            allowance: 0,
            order: Order::Newest,
            width: context.code().state_words,
            path: Vec::new(),
            arrived: false,
            cycles: lens.map(|lens| Cycles { lens, depths: FxHashMap::default(), windows: Vec::new() }),
            successors: Records::new(context.code()),
            ranking: Vec::new(),
            reported: FxHashSet::default(),
            lease: context.budget.lease(),
        }
    }

    pub fn start(&mut self, initial: &[u64], order: Order, sieve: &Sieve) {
        while !self.is_over() {
            self.retreat();
        }
        (self.order, self.states, self.cut_off) = (order, u64::from(sieve.insert(hash(initial))), 0);
        self.reported.clear();
        self.path.extend_from_slice(initial);
        self.arrive();
    }

    fn depth(&self) -> usize {
        self.path.len() / self.width
    }

    pub fn is_over(&self) -> bool {
        self.path.is_empty()
    }

    /// Takes up to this many steps, forwards or back.
    pub fn advance(&mut self, steps: usize, sieve: &Sieve, findings: &Mutex<Findings>) -> Result<(), End> {
        self.expander.runner.poll()?;
        let step_bytes = self.width * 8 + if self.cycles.is_some() { 64 } else { 0 };
        let bytes = (self.depth() + steps) * step_bytes;
        let may_descend = bytes <= self.allowance.max(steps * step_bytes * 2)
            && self.lease.resize(bytes.max(self.lease.bytes() as usize)).is_ok();
        for _ in 0..steps {
            let Some(top) = self.path.len().checked_sub(self.width) else { break };
            self.successors.clear();
            self.expander.expand(&self.path[top..], &mut self.successors)?;
            if std::mem::take(&mut self.arrived) {
                self.transitions += self.successors.len() as u64;
                self.report(findings)?;
            }
            self.expander.runner.events.clear();
            match self.choose(sieve) {
                Some(word) if may_descend => {
                    self.states += 1;
                    self.path.extend_from_slice(&self.successors.words[word..][..self.width]);
                    self.arrive();
                }
                Some(_) => self.cut_off += 1,
                None => self.retreat(),
            }
        }
        Ok(())
    }

    /// Where among the successors' words the first new one is.
    fn choose(&mut self, sieve: &Sieve) -> Option<usize> {
        self.ranking.clear();
        let layout = self.expander.runner.context.job.layout;
        for (index, (header, state)) in self.successors.iter().enumerate() {
            let Header::Finished(movers) = Header::decode(header) else { continue };
            let process = u64::from(movers.sender.unwrap_or(movers.process).0);
            let rank = match self.order {
                Order::Newest => !process,
                Order::Crowding => {
                    !process >> u32::from(layout.location(state, movers.process) != LocationId::ABSENT)
                }
                Order::Favouring(favourite) => {
                    u64::from(process != u64::from(favourite.0)) << 32 | u64::from(self.random.u32(..))
                }
                Order::Random => self.random.u64(..),
                Order::Ranked(salt) => hash(&[process ^ salt]) << 16 | u64::from(self.random.u16(..)),
            };
            self.ranking.push((rank, index * (self.width + 1) + 1));
        }
        self.ranking.sort_unstable();
        let mut words = self.ranking.iter().map(|&(_, word)| word);
        words.find(|&word| sieve.insert(hash(&self.successors.words[word..][..self.width])))
    }

    fn arrive(&mut self) {
        self.arrived = true;
        if let Some(Cycles { lens, depths, windows }) = &mut self.cycles {
            let (state, depth) = (&self.path[self.path.len() - self.width..], windows.len());
            let (from, before) = windows.last().copied().unwrap_or_default();
            let after = |holds: bool, otherwise| if holds { depth + 1 } else { otherwise };
            windows.push((after(lens.bars(state), from), after(lens.accepts(state), before)));
            depths.insert(hash(state), depth);
        }
    }

    fn retreat(&mut self) {
        let top = self.path.len() - self.width;
        if let Some(cycles) = &mut self.cycles {
            cycles.windows.pop();
            cycles.depths.remove(&hash(&self.path[top..]));
        }
        self.path.truncate(top);
    }

    fn states_of(&self, depths: std::ops::Range<usize>) -> impl Iterator<Item = Vec<u64>> {
        self.path[depths.start * self.width..depths.end * self.width].chunks(self.width).map(<[u64]>::to_vec)
    }

    /// The depth at which a successor closes a wanted cycle, and the one after its accepting state.
    fn closed_cycle(&self) -> Option<(usize, usize)> {
        let cycles = self.cycles.as_ref()?;
        let &(from, before) = cycles.windows.last().filter(|(from, before)| from < before)?;
        self.successors.iter().find_map(|(_, state)| {
            let &depth = cycles.depths.get(&hash(state)).filter(|depth| (from..before).contains(depth))?;
            (self.path[depth * self.width..][..self.width] == *state).then_some((depth, before))
        })
    }

    fn report(&mut self, findings: &Mutex<Findings>) -> Result<(), End> {
        let length = self.depth();
        if let Some((depth, turn)) = self.closed_cycle() {
            let path = || Place::Path(self.states_of(0..turn).collect());
            if let Some(find) = lock(findings).report(Event::Shape, Some(turn), path) {
                let cycle = self.states_of(turn..length).chain(self.states_of(depth..turn));
                find.cycle = cycle.map(|state| (state, None)).collect();
            }
            self.cycles = None;
        }
        while let Some(event) = self.expander.runner.events.pop() {
            if self.reported.insert(event) {
                let mut findings = lock(findings);
                findings.report(event, Some(length), || Place::Path(self.states_of(0..length).collect()));
                findings.go_on()?;
            }
        }
        Ok(())
    }
}
