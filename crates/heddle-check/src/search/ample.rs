//! Partial-order reduction: from most states, only some of the processes need to move.
//!
//! No process may be put off for ever. The usual provisos ask what has been visited, which
//! differs from thread to thread. These ask only about the state itself:
//!
//! - While the ample set is one move, the search takes it without storing anything. Where such a
//!   chain runs in a circle, the least state of the circle is expanded in full. This is close to
//!   Nalumasu and Gopalakrishnan's two phases (FMSD 2002).
//! - A set of several moves is used only if, by first moves, it soon leads to a state that is
//!   expanded in full or has a greater hash. No circle can consist of such states alone.
//!
//! The second rule keeps only what can be reached, so searches for cycles and traps do without it.
//! The reduced system is thus fixed before any claim is put beside it, which is what avoids the
//! unsoundness that Siegel found (CAV 2019).

use std::sync::atomic::Ordering::Relaxed;

use heddle_model::machine::Records;
use heddle_model::stubborn::Chooser;
use rustc_hash::FxHashMap;

use super::context::Context;
use super::expander::Expander;
use super::set_cache::SetCache;
use crate::Limit;
use crate::store::hash;

/// A chain this long may never end, so the search starts again without this reduction.
const LONGEST_CHAIN: u32 = 1 << 20;
/// How many sets of several moves are followed before a state is expanded in full after all.
const LONGEST_PROBE: usize = 24;
const PILOT_STEPS: usize = 400;
const PILOT_WALK: usize = 200;
/// Sets of several processes are sought if they leave out at least one move in this many.
const WORTHWHILE: usize = 8;

#[derive(Clone, Copy)]
pub struct Reduction<'a> {
    pub chooser: &'a Chooser,
    /// Whether only what can be reached matters, and not how.
    pub may_branch: bool,
}

pub struct Reducer<'a> {
    sets: Sets<'a>,
    ahead: Records,
    /// The state that a chain has come to, and one that it has passed.
    current: Vec<u64>,
    passed: Vec<u64>,
}

/// Finds the moves of an ample set.
struct Sets<'a> {
    reduction: Reduction<'a>,
    seeks_groups: bool,
    cache: SetCache,
}

impl Sets<'_> {
    /// Appends the successors by the first set that will do, and says how many there are.
    #[inline]
    fn take(
        &mut self,
        expander: &mut Expander,
        state: &[u64],
        records: &mut Records,
    ) -> Result<usize, Limit> {
        let (chooser, most) =
            (self.reduction.chooser, if self.reduction.may_branch { usize::MAX } else { 1 });
        if self.seeks_groups {
            for &set in self.cache.of(chooser, state) {
                let bits = std::iter::successors(Some(set), |rest| {
                    Some(rest & (rest - 1)).filter(|rest| *rest != 0)
                });
                let members = bits.map(|rest| chooser.member(rest.trailing_zeros()));
                let count = expander.move_quietly(members, state, records, most)?;
                if count > 0 {
                    return Ok(count);
                }
            }
        } else {
            for loner in chooser.loners(state) {
                let count = expander.move_quietly([chooser.member(loner)], state, records, most)?;
                if count > 0 {
                    return Ok(count);
                }
            }
        }
        Ok(0)
    }
}

impl<'a> Reducer<'a> {
    pub fn new(context: &'a Context<'a>) -> Option<Box<Self>> {
        let (reduction, seeks_groups) = (context.job.reduction?, context.seeks_groups.load(Relaxed));
        let seeks_groups = seeks_groups && reduction.chooser.may_have_groups();
        (seeks_groups || reduction.chooser.has_loners()).then(|| Self::with(context, reduction, seeks_groups))
    }

    fn with(context: &Context, reduction: Reduction<'a>, seeks_groups: bool) -> Box<Self> {
        let (sets, words) =
            (Sets { reduction, seeks_groups, cache: SetCache::default() }, context.code().state_words);
        Box::new(Self {
            sets,
            ahead: Records::new(context.code()),
            current: vec![0; words],
            passed: vec![0; words],
        })
    }

    /// Appends the state's successors in the reduced system, unless it is to be expanded in full.
    #[inline]
    pub fn expand(
        &mut self,
        expander: &mut Expander,
        state: &[u64],
        records: &mut Records,
    ) -> Result<bool, Limit> {
        let start = records.used;
        let count = self.sets.take(expander, state, records)?;
        if count == 0 {
            return Ok(false);
        }
        let first = &mut records.words[start + 1..][..state.len()];
        self.current.copy_from_slice(first);
        let reduced = if count == 1 {
            self.follow(expander)?;
            first.copy_from_slice(&self.current);
            self.current != state
        } else {
            self.probe(expander, hash(state))?
        };
        if !reduced {
            records.used = start;
        }
        Ok(reduced)
    }

    /// Takes the current state's ample move if it has just one. Says how many it has.
    #[inline]
    fn advance(&mut self, expander: &mut Expander) -> Result<usize, Limit> {
        self.ahead.clear();
        let count = self.sets.take(expander, &self.current, &mut self.ahead)?;
        if count == 1 {
            self.take_first();
        }
        Ok(count)
    }

    #[inline]
    fn take_first(&mut self) {
        let words = self.current.len();
        self.current.copy_from_slice(&self.ahead.words[1..][..words]);
    }

    /// Goes to the end of the chain, and says if it ends in a set of several moves. Circles are
    /// found as by Brent (BIT 1980).
    fn follow(&mut self, expander: &mut Expander) -> Result<bool, Limit> {
        for length in 1..LONGEST_CHAIN {
            match self.advance(expander)? {
                1 => {}
                count => return Ok(count > 1),
            }
            if length > 1 && self.current == self.passed {
                let mut least = self.current.clone();
                while self.advance(expander)? == 1 && self.current != self.passed {
                    if self.current < least {
                        least.copy_from_slice(&self.current);
                    }
                }
                self.current = least;
                return Ok(false);
            }
            if length.is_power_of_two() {
                self.passed.copy_from_slice(&self.current);
            }
            if length % 256 == 0 {
                expander.runner.poll()?;
            }
        }
        expander.runner.context.rambled.store(true, Relaxed);
        Err(Limit::States)
    }

    /// Whether first moves lead on from the current state to a full expansion or a greater hash.
    fn probe(&mut self, expander: &mut Expander, own: u64) -> Result<bool, Limit> {
        for _ in 0..LONGEST_PROBE {
            if !self.follow(expander)? {
                return Ok(true);
            }
            match hash(&self.current).cmp(&own) {
                std::cmp::Ordering::Less => self.take_first(),
                other => return Ok(other.is_gt()),
            }
        }
        Ok(false)
    }

    /// The states of the chain that leads from `state` to `end`, without those two.
    pub fn chain(
        &mut self,
        expander: &mut Expander,
        state: &[u64],
        end: &[u64],
    ) -> Result<Option<Vec<Vec<u64>>>, Limit> {
        let mut records = Records::new(expander.runner.context.code());
        if !self.expand(expander, state, &mut records)? || records.iter().all(|(_, next)| next != end) {
            return Ok(None);
        }
        let mut between = Vec::new();
        self.current.copy_from_slice(state);
        while self.advance(expander)? == 1 && self.current != end {
            between.push(self.current.clone());
        }
        Ok(Some(between))
    }
}

/// Whether, on some random walks, sets of several processes save enough to pay for finding them.
pub fn groups_pay(context: &Context, initial: &[u64]) -> Result<bool, Limit> {
    let Some(reduction) = context.job.reduction.filter(|each| each.chooser.may_have_groups()) else {
        return Ok(false);
    };
    let (mut expander, mut random) = (Expander::new(context), fastrand::Rng::with_seed(0));
    expander.reducer = None;
    let [mut plain, mut keen] =
        [false, true].map(|seeks_groups| Reducer::with(context, reduction, seeks_groups));
    let (mut state, mut records) = (initial.to_vec(), Records::new(context.code()));
    // No state is expanded twice, so that a small model is as quick to sample as to search.
    let mut successors = FxHashMap::<Vec<u64>, Vec<Vec<u64>>>::default();
    let (mut moves, mut saved) = (0, 0);
    for step in 1..=PILOT_STEPS {
        if !successors.contains_key(&state) {
            expander.runner.poll()?;
            records.clear();
            if plain.sets.take(&mut expander, &state, &mut records)? == 0 {
                expander.move_system(&state, &mut records)?;
                expander.runner.events.clear();
                keen.ahead.clear();
                let kept = keen.sets.take(&mut expander, &state, &mut keen.ahead)?;
                moves += records.len();
                saved += if kept > 0 { records.len().saturating_sub(kept) } else { 0 };
            }
            successors.insert(state.clone(), records.iter().map(|(_, next)| next.to_vec()).collect());
        }
        let next = random.choice(&successors[&state]).filter(|_| step % PILOT_WALK != 0);
        state = next.map_or(initial, Vec::as_slice).to_vec();
    }
    Ok(saved > 0 && saved * WORTHWHILE >= moves)
}
