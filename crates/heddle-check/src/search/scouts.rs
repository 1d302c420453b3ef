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
/// The steady dive takes a step for every so many states of the search.
const STATES_PER_STEP: u64 = 12;

pub struct Scouts<'a> {
    context: &'a Context<'a>,
    initial: Vec<u64>,
    /// Goes on for as long as it finds new states.
    steady: Scout<'a>,
    /// Keeps starting anew.
    restless: Scout<'a>,
    restarts: u64,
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

    fn restart(&mut self, initial: &[u64]) {
        self.sieve.clear();
        let order = Order::random(&mut self.dive.random);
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
            dive.start(&initial, order, &sieve);
            Ok(Scout { dive, sieve, due: 0, granted: 0 })
        };
        let (steady, restless) = (scout(Order::Newest, 3 << 19)?, scout(Order::Random, 1 << 16)?);
        Ok(Self { context, initial, steady, restless, restarts: 0 })
    }

    /// Sets the effort for a search that has this many states. Each dive gets a share that shrinks,
    /// from 3% at a million to 0.6% at 100 million, and the steady one a constant share as well.
    pub fn keep_up_with(&mut self, states: u32) {
        let early = (3.0 * f64::from(states).powf(2.0 / 3.0)) as u64;
        self.restless.grant(early);
        self.steady.grant(early + u64::from(states) / STATES_PER_STEP);
    }

    /// Spends the effort that is due, unless the round ends first.
    pub fn run(&mut self, commons: &Commons) -> Result<(), End> {
        while self.steady.due.max(self.restless.due) >= STRIDE as u64
            && !commons.round_over.load(Relaxed)
            && !lock(commons.findings).is_covered()
        {
            // Every doubling of a dive's length gets the same share of the effort.
            if self.restless.dive.states >= 512 << (self.restarts + 1).trailing_zeros() {
                self.restarts += 1;
                self.restless.restart(&self.initial);
            }
            for scout in [&mut self.steady, &mut self.restless] {
                let Some(due) = scout.due.checked_sub(STRIDE as u64) else { continue };
                if scout.dive.is_over() {
                    scout.restart(&self.initial);
                }
                let budget = &self.context.budget;
                scout.dive.allowance = (budget.used() / 32 + (4 << 20)).min(budget.limit() / 64) as usize;
                scout.dive.advance(STRIDE, &scout.sieve, commons.findings)?;
                scout.due = due;
            }
        }
        Ok(())
    }
}
