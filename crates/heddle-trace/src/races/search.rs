//! Searches the schedules that go on from a wait's past, where order alone cannot tell whether the
//! sends on the way would find room. It moves only what the goal is waiting for, and branches only
//! at a send that could take another's room.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::reach::{Goal, Past};
use crate::{ChannelId, EventId, ProcessId, Reason, Trace};

/// The bounded channels.
pub struct Buffers {
    /// By event, for the sends on them. Empty if there are none.
    of_send: Vec<Option<ChannelId>>,
    /// By channel: the positions at which each process sent, and those at which each received.
    ends: FxHashMap<ChannelId, [BTreeMap<ProcessId, Vec<u32>>; 2]>,
}

pub struct Search<'a> {
    pub buffers: &'a Buffers,
    pub past: &'a Past<'a>,
    pub goal: &'a Goal,
    pub budget: usize,
}

/// The past of the wait and of `start`, and how far some processes have gone since.
#[derive(Clone)]
struct Cut<'a> {
    start: &'a [EventId],
    moved: BTreeMap<ProcessId, u32>,
}

impl Buffers {
    pub fn new(trace: &Trace) -> Self {
        let (mut of_send, mut ends) = (Vec::new(), FxHashMap::<_, [BTreeMap<_, Vec<u32>>; 2]>::default());
        for message in
            trace.messages().iter().filter(|message| trace.channel(message.channel).capacity > Some(0))
        {
            // A receive whose send is unknown frees no room that was counted.
            let Some(send) = message.send else { continue };
            of_send.resize(trace.len(), None);
            of_send[send.index()] = Some(message.channel);
            for (end, event) in
                ends.entry(message.channel).or_default().iter_mut().zip([Some(send), message.receive])
            {
                event
                    .map(|event| trace.row(event))
                    .inspect(|row| end.entry(row.process).or_default().push(row.position));
            }
        }
        ends.values_mut()
            .flatten()
            .flat_map(BTreeMap::values_mut)
            .for_each(|positions| positions.sort_unstable());
        Self { of_send, ends }
    }

    pub fn channel_of(&self, send: EventId) -> Option<ChannelId> {
        self.of_send.get(send.index()).copied().flatten()
    }
}

impl Search<'_> {
    /// Whether the goal can be reached after `start`. None if the budget ends first.
    pub fn run(&mut self, start: &[EventId]) -> Option<bool> {
        let mut pending = vec![(Cut { start, moved: BTreeMap::new() }, false)];
        let mut branched = FxHashSet::default();
        while let Some((mut cut, is_second_try)) = pending.pop() {
            if is_second_try {
                for process in self.trace().processes() {
                    if self.obstacles(&cut, process)?.is_none() {
                        let mut next = cut.clone();
                        self.advance(&mut next, process);
                        pending.push((next, false));
                    }
                }
                continue;
            }
            let wanted = match self.goal.needs.iter().find(|need| !self.is_done(&cut, **need)) {
                Some(need) => Some(vec![self.trace().row(*need).process]),
                None => self.goal.room.map_or(Some(None), |channel| self.drainers(&cut, channel))?,
            };
            let Some(wanted) = wanted else { return Some(true) };
            let Some(process) = self.mover(&cut, wanted)? else { continue };
            if self.may_harm(&cut, process) {
                if !branched.insert(cut.moved.clone()) {
                    continue;
                }
                pending.push((cut.clone(), true));
            }
            self.advance(&mut cut, process);
            pending.push((cut, false));
        }
        Some(false)
    }

    fn trace(&self) -> &Trace {
        self.past.orders.trace
    }

    fn position(&self, cut: &Cut, process: ProcessId) -> u32 {
        let seen = |root: &EventId| self.past.orders.recorded().seen(*root, process);
        cut.moved
            .get(&process)
            .copied()
            .unwrap_or_else(|| cut.start.iter().map(seen).fold(self.past.position(process), u32::max))
    }

    fn is_done(&self, cut: &Cut, event: EventId) -> bool {
        let row = self.trace().row(event);
        row.position < self.position(cut, row.process)
    }

    fn head(&self, cut: &Cut, process: ProcessId) -> Option<EventId> {
        self.trace().events_of(process).get(self.position(cut, process) as usize).copied()
    }

    fn advance(&self, cut: &mut Cut, process: ProcessId) {
        let event = self.head(cut, process).expect("it can move");
        for row in
            [event].into_iter().chain(self.trace().simultaneous(event)).map(|event| self.trace().row(event))
        {
            cut.moved.insert(row.process, row.position + 1);
        }
    }

    fn may_harm(&self, cut: &Cut, process: ProcessId) -> bool {
        let channel = self.head(cut, process).and_then(|event| self.buffers.channel_of(event));
        channel.is_some_and(|channel| {
            Some(channel) == self.goal.room || self.buffers.ends[&channel][0].len() > 1
        })
    }

    /// A process that can move, among the `wanted` and those that they wait for.
    fn mover(&mut self, cut: &Cut, mut wanted: Vec<ProcessId>) -> Option<Option<ProcessId>> {
        let mut seen = FxHashSet::default();
        while let Some(process) = wanted.pop() {
            if seen.insert(process) {
                let Some(obstacles) = self.obstacles(cut, process)? else { return Some(Some(process)) };
                wanted.extend(obstacles);
            }
        }
        Some(None)
    }

    /// If the process cannot move, those of which one must move first.
    fn obstacles(&mut self, cut: &Cut, process: ProcessId) -> Option<Option<Vec<ProcessId>>> {
        self.budget = self.budget.checked_sub(1)?;
        let (orders, trace) = (self.past.orders, self.past.orders.trace);
        let Some(event) = self.head(cut, process) else { return Some(Some(Vec::new())) };
        for half in [event].into_iter().chain(trace.simultaneous(event)) {
            if half == self.past.wait || Some(half) == self.goal.forbidden {
                return Some(Some(Vec::new()));
            }
            let causes = orders
                .causes(half)
                .iter()
                .filter(|cause| !matches!(cause.reason, Reason::Rendezvous | Reason::Capacity));
            if let Some(cause) = causes
                .map(|cause| cause.event)
                .chain(trace.previous(half))
                .find(|cause| !self.is_done(cut, *cause))
            {
                return Some(Some(vec![trace.row(cause).process]));
            }
        }
        self.buffers.channel_of(event).map_or(Some(None), |channel| self.drainers(cut, channel))
    }

    /// If the channel is full, its receivers.
    fn drainers(&mut self, cut: &Cut, channel: ChannelId) -> Option<Option<Vec<ProcessId>>> {
        let Some([sends, receives]) = self.buffers.ends.get(&channel) else { return Some(None) };
        self.budget = self.budget.checked_sub((sends.len() + receives.len()) / 8)?;
        let count = |end: &BTreeMap<ProcessId, Vec<u32>>| -> usize {
            let done = |(process, positions): (&ProcessId, &Vec<u32>)| {
                let reached = self.position(cut, *process);
                positions.partition_point(|position| *position < reached)
            };
            end.iter().map(done).sum()
        };
        let capacity = self.trace().channel(channel).capacity.unwrap_or(u32::MAX) as usize;
        Some((count(sends) >= count(receives) + capacity).then(|| receives.keys().copied().collect()))
    }
}
