//! The dives that go with a breadth-first search, on a share of the effort that shrinks as it grows.

use std::sync::atomic::Ordering::Relaxed;

use super::End;
use super::context::Context;
use super::dive::{Dive, Order};
use super::sieve::{Mesh, Sieve};
use super::worker::Commons;
use crate::Limit;
use crate::store::lock;

const STRIDE: usize = 128;

pub struct Scouts<'a> {
    context: &'a Context<'a>,
    initial: Vec<u64>,
    /// One dive that goes on for as long as it finds new states, and one that keeps starting anew.
    dives: [(Dive<'a>, Sieve<'a>); 2],
    strides: u64,
    /// How many strides there should have been by now.
    due: u64,
    restarts: u64,
}

impl<'a> Scouts<'a> {
    pub fn new(context: &'a Context<'a>, initial: Vec<u64>) -> Result<Self, Limit> {
        let mut seeds = fastrand::Rng::with_seed(context.job.settings.seed);
        let mut dive = |order, bytes: u64| {
            let bytes = bytes.min(context.budget.limit() / 64) as usize;
            let sieve = Sieve::new(Mesh::Bits, bytes, seeds.u64(..), &context.budget)?;
            let mut dive = Dive::new(context, seeds.u64(..));
            dive.start(&initial, order, &sieve);
            Ok((dive, sieve))
        };
        let dives = [dive(Order::Newest, 1 << 19)?, dive(Order::Random, 1 << 16)?];
        Ok(Self { context, initial, dives, strides: 0, due: 0, restarts: 0 })
    }

    /// Sets the effort for a search that has this many states: 6% at a million, 1.3% at 100 million.
    pub fn keep_up_with(&mut self, states: u32) {
        self.due = (6.0 * f64::from(states).powf(2.0 / 3.0)) as u64 / STRIDE as u64;
    }

    /// Spends the effort that is due, unless the round ends first.
    pub fn run(&mut self, commons: &Commons) -> Result<(), End> {
        while self.strides < self.due
            && !commons.round_over.load(Relaxed)
            && !lock(commons.findings).is_covered()
        {
            let restless = self.strides % 2 == 1;
            let (dive, sieve) = &mut self.dives[usize::from(restless)];
            // Every doubling of a dive's length gets the same share of the effort.
            if dive.is_over() || restless && dive.states >= 512 << (self.restarts + 1).trailing_zeros() {
                self.restarts += u64::from(restless);
                sieve.clear();
                let order = Order::random(&mut dive.random);
                dive.start(&self.initial, order, sieve);
            }
            let budget = &self.context.budget;
            dive.allowance = (budget.used() / 32 + (4 << 20)).min(budget.limit() / 64) as usize;
            dive.advance(STRIDE, sieve, commons.findings)?;
            self.strides += 1;
        }
        Ok(())
    }
}
