//! Searches that may miss states, and so never pass: dives that go on until their sieves stop them.

use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use super::context::Context;
use super::dive::{Dive, Order};
use super::findings::Findings;
use super::sieve::{Mesh, Sieve};
use super::{End, Outcome};
use crate::store::in_parallel;
use crate::store::lock;
use crate::{Limit, Lossy};

const FIRST_BYTES: u64 = 1 << 20;
const SWARM_BYTES: u64 = 4 << 20;
const STRIDE: usize = 1024;

struct Hunt<'a, 'b> {
    context: &'a Context<'a>,
    initial: &'b [u64],
    findings: &'b Mutex<Findings<'a>>,
    end: Mutex<Option<End>>,
}

/// The states that went into one sieve, and an estimate of how many it turned away wrongly.
#[derive(Default)]
struct Tally {
    states: AtomicU64,
    missed: Mutex<f64>,
}

impl Tally {
    /// An upper estimate, because it leaves out the states that only a missed one leads to.
    fn coverage(&self) -> f64 {
        let states = self.states.load(Relaxed).max(1) as f64;
        states / (states + *lock(&self.missed))
    }
}

/// Returns why the search ended, which is never that it is complete.
pub fn search<'a>(
    context: &'a Context<'a>,
    lossy: Lossy,
    initial: &[u64],
    findings: &Mutex<Findings<'a>>,
    outcome: &mut Outcome,
) -> End {
    let hunt = Hunt { context, initial, findings, end: Mutex::new(None) };
    let mut seeds = fastrand::Rng::with_seed(context.job.settings.seed);
    let mut dives: Vec<Dive> = (0..context.threads).map(|_| Dive::new(context, seeds.u64(..))).collect();
    dives.iter_mut().for_each(|dive| dive.allowance = share(context.budget.limit() / 4, context.threads));
    let tally = match lossy {
        Lossy::Bitstate => hunt.together(&mut dives, Mesh::Bits, seeds.u64(..)),
        Lossy::HashCompaction => hunt.together(&mut dives, Mesh::Hashes, seeds.u64(..)),
        Lossy::Swarm(runs) => hunt.swarm(&mut dives, runs.max(1), seeds.u64(..)),
    };
    outcome.states = tally.states.load(Relaxed);
    outcome.transitions = dives.iter().map(|dive| dive.transitions).sum();
    let coverage = ((tally.coverage() * 1e6) as u32).min(999_999);
    lock(&hunt.end).unwrap_or(Limit::Lossy { coverage }.into())
}

fn share(bytes: u64, threads: usize) -> usize {
    (bytes / threads as u64).min(usize::MAX as u64 / 4) as usize
}

impl Hunt<'_, '_> {
    /// All the dives share one sieve. As long as memory allows, they start again with a larger one
    /// when it gets crowded, so that a small model takes little.
    fn together(&self, dives: &mut [Dive], mesh: Mesh, salt: u64) -> Tally {
        let largest = self.context.budget.limit() / 8 * 5;
        let (mut bytes, mut tally) = (FIRST_BYTES.min(largest), Tally::default());
        while let Some(sieve) = self.sieve(mesh, bytes, salt) {
            let most = if bytes < largest { sieve.comfortable() } else { u64::MAX };
            tally = Tally::default();
            dives.iter_mut().for_each(|dive| dive.transitions = 0);
            in_parallel(dives.iter_mut().enumerate(), |(lane, dive)| {
                let order = if lane == 0 { Order::Newest } else { Order::random(&mut dive.random) };
                self.dive(dive, order, &sieve, &tally, most);
            });
            if lock(&self.end).is_some() || dives.iter().all(Dive::is_over) {
                break;
            }
            bytes = if bytes > largest / 16 { largest } else { bytes * 8 };
        }
        tally
    }

    /// Each dive has a small sieve and an order of its own (Holzmann, Joshi and Groce, ASE 2008).
    /// How far they overlap is not known, so the result is that of the one that saw most.
    fn swarm(&self, dives: &mut [Dive], runs: u32, seed: u64) -> Tally {
        let bytes = SWARM_BYTES.min(share(self.context.budget.limit() / 2, dives.len()) as u64);
        let (begun, best) = (AtomicU32::new(0), Mutex::new(Tally::default()));
        in_parallel(dives, |dive| {
            while let Ok(run) = begun.fetch_update(Relaxed, Relaxed, |run| (run < runs).then(|| run + 1)) {
                dive.random.seed(seed.wrapping_add(run.into()));
                let Some(sieve) = self.sieve(Mesh::Bits, bytes, dive.random.u64(..)) else { break };
                let (order, tally) = (Order::random(&mut dive.random), Tally::default());
                self.dive(dive, order, &sieve, &tally, u64::MAX);
                let mut best = lock(&best);
                if tally.states.load(Relaxed) > best.states.load(Relaxed) {
                    *best = tally;
                }
            }
        });
        std::mem::take(&mut lock(&best))
    }

    /// Missing if the search has ended.
    fn sieve(&self, mesh: Mesh, bytes: u64, salt: u64) -> Option<Sieve<'_>> {
        let (sieve, mut end) =
            (Sieve::new(mesh, share(bytes, 1), salt, &self.context.budget), lock(&self.end));
        sieve.inspect_err(|&limit| _ = end.get_or_insert(limit.into())).ok().filter(|_| end.is_none())
    }

    /// Goes on until the dive is over, the sieve has taken `most` states, or the search ends.
    fn dive(&self, dive: &mut Dive, order: Order, sieve: &Sieve, tally: &Tally, most: u64) {
        dive.start(self.initial, order, sieve);
        let (control, mut counted, mut odds) = (self.context.job.control, 0, 0.0);
        for stride in 1.. {
            let advanced = dive.advance(STRIDE, sieve, self.findings);
            let covered = lock(self.findings).is_covered().then_some(End::Settled);
            if stride % 32 == 0 {
                odds = sieve.miss_rate().min(0.999);
                odds /= 1.0 - odds;
            }
            let fresh = dive.states - std::mem::replace(&mut counted, dive.states);
            *lock(&tally.missed) += fresh as f64 * odds + std::mem::take(&mut dive.cut_off) as f64;
            let states = tally.states.fetch_add(fresh, Relaxed) + fresh;
            control.states.store(states, Relaxed);
            control.bytes.store(self.context.budget.used(), Relaxed);
            let mut end = lock(&self.end);
            *end = end.or(advanced.err()).or(covered);
            if end.is_some() || dive.is_over() || states >= most {
                break;
            }
        }
    }
}
