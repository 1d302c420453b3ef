//! How the channels change from one cut to a later one.

use rustc_hash::FxHashMap;

use super::{State, capacity, channel_of, deliveries, stand};
use crate::{ChannelName, Cut, EventId, Kind, Lists, ProcessId, Trace};

/// An event passed a message into or out of a channel, or changed who waits at it so as to change its state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transition {
    /// Of a rendezvous, the receive.
    pub event: EventId,
    pub channel: ChannelName,
    pub before: State,
    pub after: State,
    /// How many messages it then holds.
    pub messages: usize,
}

#[derive(Clone, Copy, Default)]
struct Counts {
    messages: isize,
    /// The offers to send on a rendezvous. Elsewhere a sender waits only where there is a message too.
    senders: isize,
    receivers: isize,
}

impl Counts {
    fn state(self) -> State {
        State::new(self.messages > 0 || self.senders > 0, self.receivers > 0)
    }
}

struct Sweep<'a> {
    trace: &'a Trace,
    cut: Cut,
    counts: FxHashMap<ChannelName, Counts>,
    /// For each process, the channels whose counts include it, and whether as a sender.
    offered: Vec<Vec<(ChannelName, bool)>>,
    /// The channels that the current event has touched, each with its state before, and whether a message passed.
    touched: Vec<(ChannelName, State, bool)>,
}

/// Goes through the events that `to` adds to `from`, in one order that causality allows.
pub fn transitions(trace: &Trace, from: &Cut, to: &Cut, mut visit: impl FnMut(Transition)) {
    let ends = deliveries(trace).flat_map(|(send, message)| {
        let receive = message.receive.map(|receive| (receive.index(), (message.channel, -1i8)));
        [(send.index(), (message.channel, 1))].into_iter().chain(receive)
    });
    let passes = Lists::new(trace.len(), ends);
    let (counts, touched) = Default::default();
    let offered = vec![Vec::new(); trace.processes().len()];
    let mut sweep = Sweep { trace, cut: from.clone(), counts, offered, touched };
    let pass = |sweep: &mut Sweep, event: EventId| {
        for &(channel, change) in passes.get(event.index()) {
            sweep.touch(trace.channel(channel).name, true).messages += isize::from(change);
        }
    };
    for &event in trace.order().iter().filter(|event| from.holds(trace, **event)) {
        pass(&mut sweep, event);
        sweep.touched.clear();
    }
    trace.processes().for_each(|process| sweep.look_again(process));
    sweep.touched.clear();

    for &event in trace.order().iter().filter(|event| to.holds(trace, **event) && !from.holds(trace, **event))
    {
        let row = trace.row(event);
        sweep.cut.advance(row.process);
        pass(&mut sweep, event);
        // A process stands at the same event all through a series of `channel` lines.
        let ends_wait =
            trace.previous(event).is_some_and(|previous| trace.row(previous).kind() == Kind::Wait);
        if row.kind() != Kind::Channel || ends_wait {
            sweep.look_again(row.process);
        }
        if let Some(child) =
            row.peer.filter(|_| row.kind() == Kind::Spawn).and_then(|name| trace.process_named(name))
        {
            sweep.look_again(child);
        }
        if row.kind() != Kind::Send || trace.simultaneous(event).is_none() {
            sweep.report(event, &mut visit);
        }
    }
}

impl Sweep<'_> {
    fn touch(&mut self, channel: ChannelName, passes: bool) -> &mut Counts {
        let counts = self.counts.entry(channel).or_default();
        self.touched.push((channel, counts.state(), passes));
        counts
    }

    fn look_again(&mut self, process: ProcessId) {
        let trace = self.trace;
        let mut offered = std::mem::take(&mut self.offered[process.index()]);
        offered.drain(..).for_each(|end| self.count(end, -1));
        for offer in stand(trace, &self.cut, process).iter().flat_map(|(_, offers)| offers.iter()) {
            let end = channel_of(trace.process_symbol(process), offer)
                .map(|channel| (channel, offer.kind == Kind::Send));
            offered.extend(end.filter(|(channel, sends)| !sends || capacity(trace, *channel) == Some(0)));
        }
        offered.iter().for_each(|end| self.count(*end, 1));
        self.offered[process.index()] = offered;
    }

    fn count(&mut self, (channel, sends): (ChannelName, bool), change: isize) {
        let counts = self.touch(channel, false);
        *if sends { &mut counts.senders } else { &mut counts.receivers } += change;
    }

    fn report(&mut self, event: EventId, visit: &mut impl FnMut(Transition)) {
        // The sort is stable, so each channel's first entry has its state before the event.
        self.touched.sort_by_key(|(channel, ..)| *channel);
        for touches in self.touched.chunk_by(|one, other| one.0 == other.0) {
            let (channel, before, _) = touches[0];
            let counts = self.counts[&channel];
            if counts.state() != before || touches.iter().any(|(.., passes)| *passes) {
                visit(Transition {
                    event,
                    channel,
                    before,
                    after: counts.state(),
                    messages: counts.messages as usize,
                });
            }
        }
        self.touched.clear();
    }
}
