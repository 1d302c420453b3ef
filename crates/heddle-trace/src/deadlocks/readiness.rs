//! Which offers a message on its way, free room or another offer can satisfy.

use rustc_hash::{FxHashMap, FxHashSet};

use super::calls::OpenCalls;
use super::{Doubt, Readiness, Waiter};
use crate::channels::matching::{self, Parcel, Want};
use crate::channels::{capacity, channel_of, queued, sort_by_sequence};
use crate::{ChannelName, EventId, Finding, Kind, Symbol, Trace};

/// Each channel's sends, with their addressees.
type Queues = FxHashMap<ChannelName, Vec<(EventId, Option<Symbol>)>>;

pub(super) fn find(trace: &Trace, calls: &OpenCalls, waiters: &mut [Waiter]) {
    if waiters.is_empty() {
        return;
    }
    let unreceived = trace.findings().iter().filter_map(|finding| match *finding {
        Finding::NeverReceived { send, by } => Some((send, by)),
        _ => None,
    });
    let mut queues = by_channel(trace, unreceived);
    let mut parcels: Vec<Parcel> = calls.parcels(trace).collect();
    let is_first_offered = waiters.iter().flat_map(|waiter| &waiter.needs).any(|need| need.offer.first);
    for (channel, sends) in &mut queues {
        let is_numbered = is_first_offered && sort_by_sequence(trace, sends, |(send, _)| *send);
        parcels.extend(queued(trace, *channel, sends.iter().copied(), is_numbered));
    }
    // A receive with no send may have been the answer to an offer to send.
    let unsent = trace.messages().iter().filter(|message| message.send.is_none());
    let unsent: FxHashSet<_> = unsent.map(|message| trace.channel(message.channel).name).collect();
    let sole_senders = queues.iter().filter_map(|(channel, sends)| {
        let mut senders = sends.iter().map(|(send, _)| trace.row(*send).process);
        let first = senders.next()?;
        senders.all(|sender| sender == first).then_some((*channel, first))
    });
    let sole_senders: FxHashMap<_, _> = sole_senders.collect();
    let sole_sender = |channel: Option<ChannelName>| sole_senders.get(&channel?).copied();

    // Each finding is a waiter's position, that of its need, and what is now known of that.
    let mut findings = Vec::new();
    let (mut wants, mut wanting, mut offering) = (Vec::new(), Vec::new(), Vec::new());
    for (position, waiter) in waiters.iter().enumerate() {
        let process = trace.process_symbol(waiter.process);
        for (index, offer) in waiter.needs.iter().map(|need| &*need.offer).enumerate() {
            let (need, channel) = ((position, index), channel_of(process, offer));
            if offer.kind == Kind::Send {
                let held = channel.and_then(|channel| queues.get(&channel)).map_or(0, Vec::len);
                let capacity = channel.and_then(|channel| capacity(trace, channel));
                let readiness = match capacity {
                    None => Readiness::Doubtful(Doubt::NoCapacity),
                    Some(capacity) if held < capacity as usize => Readiness::Ready,
                    Some(_) if channel.is_some_and(|channel| unsent.contains(&channel)) => {
                        Readiness::Doubtful(Doubt::StrayMessage)
                    }
                    // Its send may have got in, and been received, before the others' that now fill the channel.
                    Some(1..) if trace.is_growing() && sole_sender(channel) != Some(waiter.process) => {
                        Readiness::Doubtful(Doubt::MayBeOver)
                    }
                    Some(_) => Readiness::Blocked,
                };
                findings.push((need, readiness));
                if let (Some(channel), None | Some(0)) = (channel, capacity) {
                    offering.push((parcels.len(), need));
                    parcels.push(Parcel::offered(process, channel, offer));
                }
            } else if matches!(offer.kind, Kind::Receive | Kind::Accept) {
                // A server's `wait` that asks for nothing in particular takes a call too.
                let takes_calls =
                    offer.kind == Kind::Accept || offer.channel.is_none() && !offer.is_selective();
                let calls = takes_calls.then_some(ChannelName::Calls(process));
                for channel in channel.into_iter().chain(calls).chain([ChannelName::Unknown]) {
                    wants.push(Want { receiver: process, channel, offer });
                    wanting.push(need);
                }
            }
        }
    }
    let stray = Readiness::Doubtful(Doubt::StrayMessage);
    let unpaired = matching::find(trace, &wants, &without_ids(trace));
    findings.extend(unpaired.wants.ones().map(|want| (wanting[want], stray)));
    let matches = matching::find(trace, &wants, &parcels);
    let met =
        |want: usize| if wants[want].channel == ChannelName::Unknown { stray } else { Readiness::Ready };
    findings.extend(matches.wants.ones().map(|want| (wanting[want], met(want))));
    let taken = offering.into_iter().filter(|(parcel, _)| matches.parcels[*parcel]);
    findings.extend(taken.map(|(_, need)| (need, Readiness::Ready)));
    for ((waiter, need), readiness) in findings {
        let known = &mut waiters[waiter].needs[need].readiness;
        if *known != Readiness::Ready {
            *known = readiness;
        }
    }
}

fn by_channel(trace: &Trace, sends: impl Iterator<Item = (EventId, Option<Symbol>)>) -> Queues {
    let mut queues = Queues::default();
    for (send, to) in sends {
        let channel = trace.row(send).channel.map(ChannelName::Named).or(to.map(ChannelName::Mailbox));
        queues.entry(channel.unwrap_or(ChannelName::Unknown)).or_default().push((send, to));
    }
    queues
}

/// The sends of which the trace cannot tell whether they were received.
fn without_ids(trace: &Trace) -> Vec<Parcel<'static>> {
    let rows = trace.rows().take(if trace.unpaired() > 0 { usize::MAX } else { 0 });
    let sends = rows.filter(|(_, row)| row.kind() == Kind::Send && row.id.is_none());
    let queues = by_channel(trace, sends.map(|(send, row)| (send, row.peer)));
    queues.into_iter().flat_map(|(channel, sends)| queued(trace, channel, sends.into_iter(), false)).collect()
}
