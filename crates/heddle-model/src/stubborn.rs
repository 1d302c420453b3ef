//! Picks, in a state, sets of processes that may move before all the others without hiding anything.
//!
//! A set qualifies if nothing that the other processes may ever do from here conflicts with what
//! its members may do next. Its moves then form a persistent set (Godefroid, LNCS 1032, section
//! 4.4). It is for the search to see that no process is put off for ever.

use std::collections::BTreeMap;

use crate::code::Field;
use crate::{Layout, ProcessId, Transition, VariableId};

/// Sets of several processes are sought only among this many.
const MOST_MEMBERS: usize = 64;

/// A set of accesses. Several may share a bit, which can only add conflicts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Mask([u64; 4]);

/// What it means to the others that a process is at some location.
#[derive(Clone, Debug, Default)]
pub struct Outlook {
    /// All that the process, and those that it starts, may do from here on.
    pub(crate) future: Mask,
    /// What conflicts with its next step.
    pub(crate) fears: Mask,
    pub(crate) waits: Vec<Wait>,
    /// Whether the observer may see its next step, which then must not be brought forward.
    pub(crate) visible: bool,
    /// Whether it can do more than accept an offer.
    pub(crate) begins: bool,
}

/// Further fears, for as long as a queue has the length at which an operation blocks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Wait<Length = (VariableId, u32)> {
    length: Length,
    blocks_at: i32,
    fears: Mask,
}

/// The outlooks of a model, for one layout.
pub struct Chooser {
    members: Vec<Member>,
    /// The members that can ever be a set by themselves.
    loners: Vec<usize>,
    /// The words of a state, and the bits in each, on which the sets depend.
    relevant: Vec<(usize, u64)>,
}

struct Member {
    id: ProcessId,
    location: Field,
    entries: Vec<Entry>,
}

struct Entry {
    future: Mask,
    fears: Mask,
    waits: Box<[Wait<Field>]>,
    /// The other members whose future, somewhere, meets what this one may fear.
    threats: Box<[u32]>,
    visible: bool,
    /// Whether it begins an invisible step.
    leads: bool,
    /// Whether, moreover, the others can all be where it does not fear them.
    may_be_alone: bool,
}

impl Mask {
    pub(crate) fn of(bits: impl Iterator<Item = usize>) -> Self {
        let mut mask = Self::default();
        bits.for_each(|bit| mask.0[bit / 64 % 4] |= 1 << (bit % 64));
        mask
    }

    #[inline]
    fn combine(self, other: Self, with: impl Fn(u64, u64) -> u64) -> Self {
        let (left, right) = (self.0, other.0);
        Self([
            with(left[0], right[0]),
            with(left[1], right[1]),
            with(left[2], right[2]),
            with(left[3], right[3]),
        ])
    }

    #[inline]
    fn meets(self, other: Self) -> bool {
        let both = (self & other).0;
        both[0] | both[1] | both[2] | both[3] != 0
    }
}

impl std::ops::BitOr for Mask {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        self.combine(other, |left, right| left | right)
    }
}

impl std::ops::BitAnd for Mask {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        self.combine(other, |left, right| left & right)
    }
}

/// The union of some masks, from which any one of them can be left out again.
#[derive(Clone, Copy, Default)]
struct Tally {
    once: Mask,
    twice: Mask,
}

impl Tally {
    #[inline]
    fn add(self, mask: Mask) -> Self {
        Self { once: self.once | mask, twice: self.twice | self.once & mask }
    }

    #[inline]
    fn without(self, mask: Mask) -> Mask {
        self.twice | self.once.combine(mask, |all, own| all & !own)
    }
}

impl Wait {
    /// Missing unless the transition always uses the same queue.
    pub(crate) fn new(transition: &Transition, fears: Mask) -> Option<Self> {
        let queue = transition.queueing.as_ref()?;
        let length = (queue.length.variable, queue.length.index.constant()? as u32);
        Some(Self { length, blocks_at: if queue.appends { queue.capacity as i32 } else { 0 }, fears })
    }
}

impl Member {
    #[inline]
    fn entry(&self, state: &[u64]) -> &Entry {
        &self.entries[self.location.read(state, 0) as usize]
    }
}

impl Entry {
    #[inline]
    fn fears(&self, state: &[u64]) -> Mask {
        let blocked = self.waits.iter().filter(|wait| wait.length.read(state, 0) == wait.blocks_at);
        blocked.fold(self.fears, |fears, wait| fears | wait.fears)
    }
}

impl Chooser {
    /// `outlooks` are by process and location.
    pub fn new(model: &crate::Model, outlooks: &[Vec<Outlook>], layout: &Layout) -> Self {
        let system: Vec<_> = model.system().filter(|(_, process)| process.locations.len() > 1).collect();
        // What a process that exists may do wherever it is. This only saves tests that would fail.
        let lasting = system.iter().map(|(id, _)| {
            let futures = outlooks[id.index()][1..].iter().map(|outlook| outlook.future);
            futures.reduce(|all, future| all & future).unwrap_or_default()
        });
        let lasting: Vec<Mask> = lasting.collect();
        let tally = lasting.iter().fold(Tally::default(), |tally, mask| tally.add(*mask));
        let whole_future =
            |id: &ProcessId| outlooks[id.index()].iter().fold(Mask::default(), |all, each| all | each.future);
        let futures: Vec<Mask> = system.iter().map(|(id, _)| whole_future(id)).collect();
        let mut relevant = BTreeMap::<usize, u64>::new();
        let mut note = |field: Field| {
            *relevant.entry(field.offset as usize / 64).or_default() |= field.mask() << (field.offset % 64);
            field
        };
        let members = (0..).zip(&system).zip(lasting).map(|((own, &(id, process)), lasting)| {
            let entries =
                outlooks[id.index()].iter().zip(process.resting_places()).map(|(outlook, rests)| {
                    let &Outlook { future, fears, visible, .. } = outlook;
                    let waits = outlook.waits.iter().map(|&Wait { length, blocks_at, fears }| Wait {
                        length: note(layout.element(length.0, length.1)),
                        blocks_at,
                        fears,
                    });
                    let leads = rests && outlook.begins && !visible;
                    let may_be_alone = leads && !fears.meets(tally.without(lasting));
                    let most = outlook.waits.iter().fold(fears, |all, wait| all | wait.fears);
                    let threats =
                        (0..).zip(&futures).filter(|&(other, future)| other != own && most.meets(*future));
                    let threats = threats.map(|(other, _)| other).collect();
                    Entry { future, fears, waits: waits.collect(), threats, visible, leads, may_be_alone }
                });
            let entries = entries.collect();
            Member { id, location: note(layout.location_field(id)), entries }
        });
        let members: Vec<Member> = members.collect();
        let loners =
            (0..members.len()).filter(|&at| members[at].entries.iter().any(|entry| entry.may_be_alone));
        Self { loners: loners.collect(), members, relevant: relevant.into_iter().collect() }
    }

    pub fn has_loners(&self) -> bool {
        !self.loners.is_empty()
    }

    /// A set of several that leaves one out takes three.
    pub fn may_have_groups(&self) -> bool {
        (3..=MOST_MEMBERS).contains(&self.members.len())
    }

    /// Each process that is a set by itself, as a number for [`Self::member`].
    #[inline]
    pub fn loners(&self, state: &[u64]) -> impl Iterator<Item = u32> {
        let is_alone = |&&at: &&usize| {
            let entry = self.members[at].entry(state);
            entry.may_be_alone && {
                let fears = entry.fears(state);
                !entry
                    .threats
                    .iter()
                    .any(|&other| fears.meets(self.members[other as usize].entry(state).future))
            }
        };
        self.loners.iter().filter(is_alone).map(|&at| at as u32)
    }

    /// Appends the larger sets that leave out some process that might move, smallest first. Each
    /// is given by those of its members that may begin a step, as bits for [`Self::member`].
    pub fn groups(&self, state: &[u64], found: &mut Vec<u64>) {
        let count = self.members.len();
        if !self.may_have_groups() {
            return;
        }
        let (mut entries, mut needs) = ([&self.members[0].entries[0]; MOST_MEMBERS], [0u64; MOST_MEMBERS]);
        let (mut leaders, mut visible) = (0u64, 0u64);
        for (at, member) in self.members.iter().enumerate() {
            entries[at] = member.entry(state);
            leaders |= u64::from(entries[at].leads) << at;
            visible |= u64::from(entries[at].visible) << at;
        }
        for (at, entry) in entries[..count].iter().enumerate() {
            let fears = entry.fears(state);
            let threat = |&other: &u32| u64::from(fears.meets(entries[other as usize].future)) << other;
            needs[at] = entry.threats.iter().map(threat).fold(1 << at, |all, threat| all | threat);
        }
        // Warshall's transitive closure.
        for through in 0..count {
            let further = needs[through];
            needs[..count].iter_mut().for_each(|set| *set |= further & (*set >> through & 1).wrapping_neg());
        }
        for (at, &set) in needs[..count].iter().enumerate() {
            let is_proper = set & visible == 0 && (leaders | visible) & !set != 0;
            if leaders >> at & 1 == 1 && is_proper && set != 1 << at && !found.contains(&(set & leaders)) {
                found.push(set & leaders);
            }
        }
        found.sort_by_key(|set| set.count_ones());
    }

    /// The words of a state, and the bits in each, that decide its sets.
    pub fn relevant(&self) -> &[(usize, u64)] {
        &self.relevant
    }

    #[inline]
    pub fn member(&self, bit: u32) -> ProcessId {
        self.members[bit as usize].id
    }
}
