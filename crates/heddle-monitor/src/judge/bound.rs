//! Whether the weights of the nodes in some consistent cut add up to more than a bound.
//!
//! The heaviest cut is a closure of maximum weight (Picard, 1976). Each gain is paid for by losses that
//! precede it, as a flow, and what a maximum flow leaves unpaid is the weight of that cut. Gains are
//! taken in order, and paid first by the latest free loss, so that few need an augmenting path.

use std::collections::{BinaryHeap, VecDeque};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::search::{Budget, Sought};
use crate::slice::{Node, Slice};

/// How many chains with free losses a gain asks before it looks for a path.
const CHAINS_ASKED: usize = 16;

/// Among how many chains, those with the latest losses, it looks first.
const NEARBY_CHAINS: usize = 32;

/// Finds the start of an order whose nodes weigh more than `bound`.
pub fn exceed(slice: &Slice, weights: &[i128], bound: i128, budget: &mut Budget) -> Sought {
    let mut sum = 0;
    let sums = [0].into_iter().chain(weights.iter().map(|weight| (sum += weight, sum).1));
    if let Some(length) = sums.into_iter().position(|sum| sum > bound) {
        return Sought::Found((0..length as Node).collect());
    }
    if slice.is_total() {
        return Sought::Nowhere;
    }
    let chains = slice.chains().len();
    let mut flow = Flow {
        slice,
        losses: vec![Vec::new(); chains],
        free: vec![VecDeque::new(); chains],
        active: Vec::new(),
        nearby: VecDeque::new(),
        spent_below: vec![0; chains],
        last_payment: vec![NO_PAYMENT; weights.len()],
        payments: Vec::new(),
    };
    let allowance = 64 * weights.len() + 4096;
    budget.lend(allowance, |budget| flow.run(weights, bound, budget)).unwrap_or(Sought::OverBudget)
}

const NO_PAYMENT: u32 = u32::MAX;

/// In a list, for each loss, of the gains that it pays for.
struct Payment {
    gain: Node,
    amount: i128,
    previous: u32,
}

/// How a search reached a gain: it takes `loss` over from it, for the gain `towards`.
#[derive(Clone, Copy)]
struct Handover {
    loss: Node,
    payment: u32,
    towards: Node,
}

/// How far a search got that found no free loss.
struct Reach {
    gains: Vec<Node>,
    /// For each of its chains, how many losses.
    claimed: Vec<usize>,
}

struct Flow<'a> {
    slice: &'a Slice<'a>,
    /// By chain: all losses so far, and those that have something left.
    losses: Vec<Vec<Node>>,
    free: Vec<VecDeque<(Node, i128)>>,
    /// The chains that have a free loss.
    active: Vec<usize>,
    /// Those that had a loss last, the latest first.
    nearby: VecDeque<usize>,
    /// By chain: the losses that a failed search reached. No path will ever lead through them.
    spent_below: Vec<usize>,
    last_payment: Vec<u32>,
    payments: Vec<Payment>,
}

impl Flow<'_> {
    fn run(&mut self, weights: &[i128], bound: i128, budget: &mut Budget) -> Option<Sought> {
        // The past of these gains has no free loss and pays for no other gain, so it weighs what is unpaid.
        let (mut stuck, mut unpaid) = (Vec::new(), 0);
        for (node, &weight) in self.slice.nodes().zip(weights) {
            if weight < 0 {
                let chain = self.slice.chain_of(node);
                self.active.extend(self.free[chain].is_empty().then_some(chain));
                if self.nearby.front() != Some(&chain) {
                    self.nearby.retain(|&other| other != chain);
                    self.nearby.truncate(NEARBY_CHAINS - 1);
                    self.nearby.push_front(chain);
                }
                self.losses[chain].push(node);
                self.free[chain].push_back((node, -weight));
            }
            let mut owed = weight;
            while owed > 0 {
                match self.free_loss(node, CHAINS_ASKED) {
                    Some(place) => owed -= self.pay(place, node, owed),
                    None => match self.augment(node, owed, &mut stuck, budget)? {
                        0 => unpaid += std::mem::take(&mut owed),
                        paid => owed -= paid,
                    },
                }
            }
            if unpaid > bound {
                stuck.sort_unstable_by(|one, other| other.cmp(one));
                let mut seen = FxHashSet::default();
                stuck.retain(|&gain| seen.insert(self.slice.chain_of(gain)));
                return Some(Sought::Found(self.slice.past(&stuck)));
            }
        }
        Some(Sought::Nowhere)
    }

    /// The chain, and the place in its free list, of a late free loss that precedes `gain`.
    fn free_loss(&self, gain: Node, chains_asked: usize) -> Option<(usize, usize)> {
        let chains = self.active.iter().rev().take(chains_asked).copied().chain([self.slice.chain_of(gain)]);
        let places = chains.filter_map(|chain| {
            let free = &self.free[chain];
            free.front().filter(|(loss, _)| self.slice.precedes(*loss, gain))?;
            Some((chain, free.partition_point(|(loss, _)| self.slice.precedes(*loss, gain)) - 1))
        });
        places.max_by_key(|&(chain, index)| self.free[chain][index].0)
    }

    /// Gives how much was paid, which is at most `owed`.
    fn pay(&mut self, (chain, index): (usize, usize), gain: Node, owed: i128) -> i128 {
        let (loss, left) = self.free[chain][index];
        let amount = owed.min(left);
        self.free[chain][index].1 -= amount;
        if amount == left {
            self.free[chain].remove(index);
        }
        if self.free[chain].is_empty()
            && let Some(index) = self.active.iter().rposition(|&active| active == chain)
        {
            self.active.remove(index);
        }
        self.record(loss, gain, amount);
        amount
    }

    fn record(&mut self, loss: Node, gain: Node, amount: i128) {
        let previous = std::mem::replace(&mut self.last_payment[loss as usize], self.payments.len() as u32);
        self.payments.push(Payment { gain, amount, previous });
    }

    /// Gives how much of what `start` owes it paid. If that is nothing, the gains in its way join `stuck`.
    fn augment(
        &mut self,
        start: Node,
        owed: i128,
        stuck: &mut Vec<Node>,
        budget: &mut Budget,
    ) -> Option<i128> {
        let nearby = Vec::from_iter(self.nearby.iter().copied());
        if let Ok(paid) = self.reroute(start, owed, &nearby, budget)? {
            return Some(paid);
        }
        let all = Vec::from_iter(0..self.losses.len());
        Some(self.reroute(start, owed, &all, budget)?.unwrap_or_else(|Reach { gains, claimed }| {
            self.spent_below = claimed;
            stuck.extend(gains);
            0
        }))
    }

    /// Pays `start` by passing the losses of these chains along from gain to gain.
    fn reroute(
        &mut self,
        start: Node,
        owed: i128,
        chains: &[usize],
        budget: &mut Budget,
    ) -> Option<Result<i128, Reach>> {
        let mut reached: FxHashMap<Node, Option<Handover>> = FxHashMap::from_iter([(start, None)]);
        let mut fresh = vec![start];
        // Stretches of a chain's losses that precede a reached gain. The latest loss is opened first.
        let mut waiting = BinaryHeap::new();
        let mut claimed: Vec<usize> = chains.iter().map(|&chain| self.spent_below[chain]).collect();
        loop {
            while let Some(gain) = fresh.pop() {
                budget.spend(1 + claimed.len() / 16)?;
                if let Some(place) = self.free_loss(gain, chains.len()) {
                    return Some(Ok(self.shift(&reached, place, gain, owed)));
                }
                for (&chain, low) in chains.iter().zip(&mut claimed) {
                    let losses = &self.losses[chain];
                    if losses.get(*low).is_some_and(|&loss| self.slice.precedes(loss, gain)) {
                        let high =
                            *low + losses[*low..].partition_point(|&loss| self.slice.precedes(loss, gain));
                        waiting.push((losses[high - 1], chain, std::mem::replace(low, high), high - 1, gain));
                    }
                }
            }
            let Some((loss, chain, low, index, towards)) = waiting.pop() else { break };
            budget.spend(1)?;
            waiting.extend(
                (index > low).then(|| (self.losses[chain][index - 1], chain, low, index - 1, towards)),
            );
            let mut payment = self.last_payment[loss as usize];
            while let Some(&Payment { gain, amount, previous }) = self.payments.get(payment as usize) {
                if amount > 0 && !reached.contains_key(&gain) {
                    reached.insert(gain, Some(Handover { loss, payment, towards }));
                    fresh.push(gain);
                }
                payment = previous;
            }
        }
        Some(Err(Reach { gains: reached.into_keys().collect(), claimed }))
    }

    /// Moves as much as it can along the path from a free loss, through `end`, back to the start.
    fn shift(
        &mut self,
        reached: &FxHashMap<Node, Option<Handover>>,
        free: (usize, usize),
        end: Node,
        owed: i128,
    ) -> i128 {
        let path = || std::iter::successors(reached[&end], |handover| reached[&handover.towards]);
        let most =
            path().fold(owed, |most, handover| most.min(self.payments[handover.payment as usize].amount));
        let amount = self.pay(free, end, most);
        for Handover { loss, payment, towards } in path() {
            self.payments[payment as usize].amount -= amount;
            self.record(loss, towards, amount);
        }
        amount
    }
}
