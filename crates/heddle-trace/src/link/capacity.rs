//! On a channel that holds C messages, receive number k is before send number k + C.

use rustc_hash::FxHashMap;

use super::Linker;
use crate::index::Lists;
use crate::{EventId, Kind, Message, Reason};

impl Linker<'_> {
    pub(super) fn link_capacities(&mut self) {
        let capacities: Vec<usize> =
            self.channels.all.iter().map(|channel| channel.capacity.unwrap_or(0) as usize).collect();
        if capacities.iter().all(|capacity| *capacity == 0) {
            return;
        }
        let bounded = self.messages.iter().filter(|message| capacities[message.channel.index()] > 0);
        let queues = Lists::new(capacities.len(), bounded.map(|message| (message.channel.index(), *message)));
        for (messages, capacity) in queues.iter().zip(capacities).filter(|(messages, _)| !messages.is_empty())
        {
            self.link_capacity(messages, capacity);
        }
    }

    /// Lines come in any order, so a number is known only from `sequence`, from the order of one
    /// process, or from that of the other end, since a queue gives out what it took in order.
    fn link_capacity(&mut self, messages: &[Message], capacity: usize) {
        // More messages than fit show that receives are missing, and any of those sends may follow one.
        let waiting =
            || messages.iter().filter(|message| message.receive.is_none()).filter_map(|message| message.send);
        if waiting().count() > capacity {
            self.early.extend(waiting());
        }
        let sends = self.chains(messages.iter().filter_map(|message| message.send));
        let receives = self.chains(messages.iter().filter_map(|message| message.receive));
        if let ([sends], [receives]) = (&sends[..], &receives[..]) {
            return self.link_numbered(receives.iter().copied().map(Some), sends, capacity);
        }
        let pairs = || messages.iter().filter_map(|message| message.send.zip(message.receive));
        let other_end: FxHashMap<EventId, EventId> =
            pairs().flat_map(|(send, receive)| [(send, receive), (receive, send)]).collect();
        // A receiver that passes over messages does not take them in the order in which they came.
        let is_queue = !pairs().any(|(_, receive)| self.picks(receive));
        if let [receives] = &receives[..] {
            let is_in_order = sends.iter().all(|chain| {
                chain
                    .iter()
                    .map(|send| other_end.get(send).map_or(u64::MAX, |receive| self.rank(*receive)))
                    .is_sorted()
            });
            if !is_queue || !is_in_order {
                // A sender's own send number k + C has at least that number among all.
                for chain in &sends {
                    self.link_numbered(receives.iter().copied().map(Some), chain, capacity);
                }
                return;
            }
            // What was never received came in after everything that was.
            for chain in &sends {
                let left: Vec<EventId> =
                    chain.iter().copied().filter(|send| !other_end.contains_key(send)).collect();
                for (index, send) in left.into_iter().enumerate() {
                    let freed = (receives.len() + index)
                        .checked_sub(capacity)
                        .and_then(|number| receives.get(number));
                    freed.inspect(|receive| self.add_edge(**receive, send, Reason::Capacity));
                }
            }
        }
        if !is_queue {
            return;
        }
        for chain in receives.iter().filter(|_| sends.len() > 1) {
            for (receive, later) in chain.iter().zip(chain.iter().skip(capacity)) {
                other_end.get(later).inspect(|send| self.add_edge(*receive, **send, Reason::Capacity));
            }
        }
        for chain in sends.iter().filter(|_| receives.len() > 1) {
            self.link_numbered(chain.iter().map(|send| other_end.get(send).copied()), chain, capacity);
        }
    }

    fn link_numbered(
        &mut self,
        mut receives: impl Iterator<Item = Option<EventId>>,
        sends: &[EventId],
        capacity: usize,
    ) {
        for &send in sends.iter().skip(capacity) {
            match receives.next().flatten() {
                Some(receive) => self.add_edge(receive, send, Reason::Capacity),
                None => self.early.push(send),
            }
        }
    }

    /// Whether the receive's offers, or those of the wait before it, pass over some messages.
    fn picks(&self, receive: EventId) -> bool {
        let offers = self.offers.at(self.events, self.by_process, receive).unwrap_or_default();
        offers.iter().any(|offer| offer.kind == Kind::Receive && offer.is_selective())
    }

    /// Splits one end's events into as few sequences as are known to be in order.
    fn chains(&self, events: impl Iterator<Item = EventId>) -> Vec<Vec<EventId>> {
        let mut events: Vec<EventId> = events.collect();
        let is_numbered = events.iter().all(|event| self.stated.sequence(*event).is_some());
        let chain = |event: EventId| (!is_numbered).then(|| self.events.row(event).process);
        events.sort_by_cached_key(|event| {
            (chain(*event), self.stated.sequence(*event).filter(|_| is_numbered), *event)
        });
        events.dedup();
        events.chunk_by(|one, other| chain(*one) == chain(*other)).map(Vec::from).collect()
    }

    /// Grows along any of the [`Self::chains`] whose events are all numbered, or all not.
    fn rank(&self, event: EventId) -> u64 {
        self.stated.sequence(event).unwrap_or(event.index() as u64)
    }
}
