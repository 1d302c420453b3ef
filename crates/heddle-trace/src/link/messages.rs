//! Pairs sends with receives.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Linker;
use super::sources::Sources;
use crate::{ChannelName, Error, EventId, Finding, Kind, Reason, Symbol};

const WARMED_SENDS: usize = 64;

/// Who has taken each send.
struct Taken {
    /// By the send's number.
    first: Vec<Option<EventId>>,
    multicast: FxHashMap<(EventId, Symbol), Option<EventId>>,
}

impl Linker<'_> {
    pub(super) fn link_after(&mut self) -> Result<(), Error> {
        let events = self.events;
        for &(event, name, position) in &self.stated.after {
            let process = name.and_then(|name| events.process_named(name));
            let cause =
                process.and_then(|process| self.by_process.get(process.index()).get(position as usize));
            let Some(&cause) = cause else {
                // A torn line loses only itself.
                if !self.is_growing && events.torn.is_empty() {
                    let address = name.map(|name| format!(", {}:{},", events.name(name), position + 1));
                    let message = format!(
                        "`after` names an event{} that is not in the trace",
                        address.unwrap_or_default()
                    );
                    return Err(events.place(event).malformed(message));
                }
                self.early.push(event);
                continue;
            };
            let (row, source) = (events.row(event), events.row(cause));
            if row.kind() == Kind::Receive && row.id.is_none() {
                self.check_address(cause, event);
                self.add_edge(cause, event, Reason::Message);
                self.add_message(Some(cause), Some(event), self.channel_of(Some(cause), Some(event), None));
                continue;
            }
            self.add_edge(cause, event, Reason::After);
            let is_span = |kind| matches!(kind, Kind::Begin | Kind::End);
            if is_span(row.kind())
                && is_span(source.kind())
                && events.site_of(row.process) != events.site_of(source.process)
            {
                self.add_message(Some(cause), Some(event), ChannelName::Unknown);
            }
        }
        Ok(())
    }

    pub(super) fn link_messages(&mut self) -> Result<(), Error> {
        let events = self.events;
        let paired: FxHashSet<EventId> =
            self.edges.iter().flat_map(|(event, cause)| [*event, cause.event]).collect();
        let mut sends: Vec<Option<EventId>> = vec![None; events.id_count()];
        let mut repeated: FxHashMap<usize, Vec<EventId>> = FxHashMap::default();
        let (mut all_sends, mut receives) = (Vec::new(), Vec::new());
        for (event, row) in events.rows() {
            match (row.kind(), row.id.map(Symbol::index)) {
                (Kind::Send, Some(id)) => {
                    all_sends.push(event);
                    let first = *sends[id].get_or_insert(event);
                    if first != event {
                        repeated.entry(id).or_insert_with(|| vec![first]).push(event);
                    }
                }
                (Kind::Receive, Some(id)) => receives.push((event, id as u32)),
                (Kind::Send | Kind::Receive, None) => self.unpaired += usize::from(!paired.contains(&event)),
                _ => {}
            }
        }
        let multicast =
            self.stated.multicasts.iter().flat_map(|(send, to)| to.iter().map(|to| ((*send, *to), None)));
        let mut taken = Taken { first: vec![None; events.len()], multicast: multicast.collect() };
        self.edges.reserve(receives.len());
        self.messages.reserve(receives.len().max(all_sends.len()));
        let mut unclear = Vec::new();
        for (index, &(receive, id)) in receives.iter().enumerate() {
            // Where each process's lines stand together, sends are far apart. These loads overlap.
            if index % WARMED_SENDS == 0 {
                let next =
                    receives[index..].iter().take(WARMED_SENDS).filter_map(|(_, id)| sends[*id as usize]);
                let touch = |send: EventId| {
                    (events.row(send).peer, events.row(send).time(), taken.first[send.index()])
                };
                next.for_each(|send| _ = std::hint::black_box(touch(send)));
            }
            match sends[id as usize] {
                Some(_) if !repeated.is_empty() && repeated.contains_key(&(id as usize)) => {
                    unclear.push((id, receive))
                }
                Some(send) => self.deliver(send, receive, &mut taken),
                None => {
                    self.early.push(receive);
                    self.findings.push(Finding::NeverSent { receive });
                    self.add_message(None, Some(receive), self.channel_of(None, Some(receive), None));
                }
            }
        }
        unclear.sort_unstable();
        for receives in unclear.chunk_by(|one, other| one.0 == other.0) {
            let mut sources = Sources::new(events, &repeated[&(receives[0].0 as usize)]);
            for &(_, receive) in receives {
                let send = sources.take(receive).map_err(|sends| self.ambiguous(receive, sends))?;
                self.deliver(send, receive, &mut taken);
            }
        }
        all_sends.into_iter().for_each(|send| self.note_undelivered(send, &taken));
        Ok(())
    }

    #[inline]
    fn deliver(&mut self, send: EventId, receive: EventId, taken: &mut Taken) {
        self.check_address(send, receive);
        if self.stated.keeps.contains(&receive) {
            return self.add_edge(send, receive, Reason::Message);
        }
        self.add_message(Some(send), Some(receive), self.channel_of(Some(send), Some(receive), None));
        let channel = &self.channels.all[self.messages[self.messages.len() - 1].channel.index()];
        let is_multicast = self.stated.multicasts.contains_key(&send);
        let slot = if is_multicast {
            let by = self.events.process_symbol(self.events.row(receive).process);
            taken.multicast.entry((send, by)).or_insert_with(|| {
                self.findings.push(Finding::NotAddressed { send, receive });
                None
            })
        } else {
            &mut taken.first[send.index()]
        };
        let first = *slot.get_or_insert(receive);
        if first != receive {
            self.findings.push(Finding::ReceivedTwice { send, first, again: receive });
        }
        let is_one_step = self.stated.has_steps
            && self.stated.sequence(send).is_some_and(|step| Some(step) == self.stated.sequence(receive))
            && self.events.row(send).process != self.events.row(receive).process;
        if first == receive && !is_multicast && (channel.capacity == Some(0) || is_one_step) {
            let channel = self.messages[self.messages.len() - 1].channel;
            self.channels.all[channel.index()].capacity = Some(0);
            self.simultaneous.resize(self.events.len(), None);
            self.simultaneous[send.index()] = Some(receive);
            self.simultaneous[receive.index()] = Some(send);
            self.add_edge(send, receive, Reason::Rendezvous);
        } else {
            self.add_edge(send, receive, Reason::Message);
        }
    }

    /// A `peer` that names no process may be an alias or a group. On a shared channel, and in a
    /// model's run, it is no address.
    #[inline]
    fn check_address(&mut self, send: EventId, receive: EventId) {
        let events = self.events;
        let (row, receiver) = (events.row(send), events.row(receive).process);
        let Some(peer) = row.peer.filter(|peer| *peer != events.process_symbol(receiver)) else { return };
        let channel = self.channels.find(self.channel_of(Some(send), Some(receive), None));
        let is_address = row.kind() == Kind::Send
            && !self.stated.has_steps
            && !self.stated.multicasts.contains_key(&send)
            && channel.is_none_or(|channel| !self.channels.all[channel.index()].is_shared);
        if is_address && events.process_named(peer).is_some() && events.site_of(receiver) != Some(peer) {
            self.findings.push(Finding::NotAddressed { send, receive });
        }
    }

    #[inline]
    fn note_undelivered(&mut self, send: EventId, taken: &Taken) {
        let missing = match self.stated.multicasts.get(&send) {
            Some(to) => {
                to.iter().filter(|to| taken.multicast[&(send, **to)].is_none()).copied().map(Some).collect()
            }
            None if taken.first[send.index()].is_none() => vec![self.events.row(send).peer],
            None => return,
        };
        for by in missing {
            self.findings.push(Finding::NeverReceived { send, by });
            self.add_message(Some(send), None, self.channel_of(Some(send), None, by));
            let channel = self.messages[self.messages.len() - 1].channel;
            if self.channels.all[channel.index()].capacity == Some(0) {
                self.early.push(send);
            }
        }
    }

    #[inline]
    fn channel_of(
        &self,
        send: Option<EventId>,
        receive: Option<EventId>,
        addressee: Option<Symbol>,
    ) -> ChannelName {
        let (send, receive) =
            (send.map(|send| self.events.row(send)), receive.map(|receive| self.events.row(receive)));
        let named = receive.and_then(|row| row.channel).or_else(|| send?.channel);
        let owner = receive.map(|row| self.events.process_symbol(row.process)).or(addressee);
        named.map(ChannelName::Named).or(owner.map(ChannelName::Mailbox)).unwrap_or(ChannelName::Unknown)
    }

    fn ambiguous(&self, receive: EventId, sends: [EventId; 2]) -> Error {
        let [one, other] =
            sends.map(|send| format!("{} ({})", self.events.address(send), self.events.place(send)));
        let id = self.events.id(receive).unwrap_or_default();
        self.events.place(receive).malformed(format!(
            "the id `{id}` is sent by both {one} and {other}: make ids unique, or give this receive a `peer`"
        ))
    }
}
