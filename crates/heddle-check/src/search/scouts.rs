//! The dives that go with a breadth-first search, on a small share of the effort.

use std::sync::atomic::Ordering::Relaxed;

use super::End;
use super::context::Context;
use super::dive::{Dive, Order};
use super::sieve::{Mesh, Sieve};
use super::worker::Commons;
use crate::Limit;
use crate::store::lock;

const STRIDE: usize = 128;
/// Each dive takes a step for every so many states of the search.
const STATES_PER_STEP: u64 = 24;
/// The fewest states after which the restless dive starts anew.
const SHORTEST: u64 = 1024;
/// Once dives have settled everything, up to so many times the length of their longest run is spent
/// on finding shorter ones, within a bound.
const POLISH: u64 = 64;
const MOST_POLISH: u64 = 1 << 19;

pub struct Scouts<'a> {
    context: &'a Context<'a>,
    initial: Vec<u64>,
    /// Goes on for as long as it finds new states.
    steady: Scout<'a>,
    /// Keeps starting anew.
    restless: Scout<'a>,
    restarts: u64,
    /// How many of them there have been of each length.
    turns: [usize; 64],
    polishing: bool,
}

struct Scout<'a> {
    dive: Dive<'a>,
    sieve: Sieve<'a>,
    /// The steps that it has yet to take, of all that it has been granted.
    due: u64,
    granted: u64,
}

impl Scout<'_> {
    fn grant(&mut self, total: u64) {
        self.due += total.saturating_sub(self.granted);
        self.granted = total;
    }

    fn restart(&mut self, initial: &[u64], order: Option<Order>) {
        self.sieve.clear();
        let order = order.unwrap_or_else(|| Order::random(&mut self.dive.random));
        self.dive.start(initial, order, &self.sieve);
    }
}

impl<'a> Scouts<'a> {
    pub fn new(context: &'a Context<'a>, initial: Vec<u64>) -> Result<Self, Limit> {
        let mut seeds = fastrand::Rng::with_seed(context.job.settings.seed);
        let mut scout = |order, bytes: u64| {
            let bytes = bytes.min(context.budget.limit() / 64) as usize;
            let sieve = Sieve::new(Mesh::Bits, bytes, seeds.u64(..), &context.budget)?;
            let mut dive = Dive::new(context, seeds.u64(..));
            dive.allowance = usize::try_from(context.budget.limit() / 32).unwrap_or(usize::MAX);
            dive.start(&initial, order, &sieve);
            Ok(Scout { dive, sieve, due: 0, granted: 0 })
        };
        let (steady, restless) = (scout(Order::Newest, 3 << 19)?, scout(Order::Random, 1 << 18)?);
        Ok(Self { context, initial, steady, restless, restarts: 0, turns: [0; _], polishing: false })
    }

    /// Sets the effort for a search that has this many states: beside each dive's constant share,
    /// one that shrinks from 3% at a million to 0.6% at 100 million.
    pub fn keep_up_with(&mut self, states: u32) {
        let steps = (3.0 * f64::from(states).powf(2.0 / 3.0)) as u64 + u64::from(states) / STATES_PER_STEP;
        if !self.polishing {
            self.restless.grant(steps);
            self.steady.grant(steps);
        }
    }

    /// Spends the effort that is due, unless the round ends first.
    pub fn run(&mut self, commons: &Commons) -> Result<(), End> {
        while self.steady.due.max(self.restless.due) >= STRIDE as u64
            && (self.polishing || !commons.round_over.load(Relaxed))
        {
            let findings = lock(commons.findings);
            findings.go_on()?;
            let to_beat = findings.deepest_dive().filter(|_| findings.is_covered());
            drop(findings);
            if let Some(depth) = to_beat.filter(|_| !self.polishing) {
                (self.polishing, self.steady.due) = (true, 0);
                self.restless.due = (depth as u64 * POLISH).min(MOST_POLISH);
            }
            // Every doubling of a dive's length gets the same share of the effort.
            let length =
                to_beat.map_or(SHORTEST << (self.restarts + 1).trailing_zeros(), |depth| depth as u64);
            if self.restless.dive.states >= length || self.restless.dive.is_over() {
                self.restarts += 1;
                let order = self.next_favourite();
                self.restless.restart(&self.initial, order);
            }
            if self.steady.dive.is_over() {
                self.steady.restart(&self.initial, None);
            }
            for scout in [&mut self.steady, &mut self.restless] {
                let Some(due) = scout.due.checked_sub(STRIDE as u64) else { continue };
                scout.dive.advance(STRIDE, &scout.sieve, commons.findings)?;
                scout.due = due;
            }
        }
        Ok(())
    }

    /// Many a deep bug needs only one process to keep going. So of the dives of each length, two in
    /// three favour a process, each in its turn. If processes can be started, the first is for
    /// starting too many.
    fn next_favourite(&mut self) -> Option<Order> {
        let length = if self.polishing { 0 } else { (self.restarts + 1).trailing_zeros() as usize };
        let turn = self.turns[length];
        self.turns[length] += 1;
        if turn == 0 && !self.context.job.model.routines.is_empty() {
            return Some(Order::Crowding);
        }
        let processes: Vec<_> = self.context.job.model.system().map(|(id, _)| id).collect();
        let favourite = processes.get((turn - turn / 3) % processes.len().max(1))?;
        (turn % 3 != 2).then_some(Order::Favouring(*favourite))
    }
}
