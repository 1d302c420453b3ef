//! What has become of each process, and who could answer each offer of those that wait.

use std::borrow::Cow;

use rustc_hash::{FxHashMap, FxHashSet};

use super::calls::{OpenCalls, Progress, is_blocking_call};
use super::{Deadlocks, Doubt, Fate, Need, Party, Readiness, Verdict, Waiter, readiness};
use crate::channels::channel_of;
use crate::{ChannelName, EventId, Finding, Kind, Offer, ProcessId, Symbol, Trace};

/// A channel, and who answers an offer on it.
type End = (ChannelName, Side);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Side {
    Senders,
    Receivers,
    /// Another receiver can help too, by taking a message that is in the way.
    Both,
}

const NOBODY: Party = Party(0);

struct Collector<'a> {
    trace: &'a Trace,
    calls: OpenCalls,
    found: Deadlocks<'a>,
    declared: FxHashMap<End, Option<Party>>,
    seen: FxHashMap<End, Party>,
}

/// Leaves the verdicts and the knots to be found.
pub(super) fn collect(trace: &Trace, is_complete: bool) -> Deadlocks<'_> {
    let (knots, waiters, declared, seen) = Default::default();
    let (fates, parties) = (vec![None; trace.symbol_count()], vec![Vec::new()]);
    let found = Deadlocks { knots, records_waits: false, is_stated: false, waiters, fates, parties };
    let mut collector = Collector { trace, calls: OpenCalls::new(trace), found, declared, seen };
    collector.find_fates(is_complete);
    for index in 0..collector.found.waiters.len() {
        let Waiter { process, event, .. } = collector.found.waiters[index];
        let offers: Vec<Cow<Offer>> = match trace.row(event) {
            row if row.kind() == Kind::Wait => trace.offers(event).iter().map(Cow::Borrowed).collect(),
            row => {
                let id = trace.id(event).map(str::to_owned);
                vec![Cow::Owned(Offer { id, message_type: row.message_type, ..Offer::new(Kind::Result) })]
            }
        };
        collector.found.waiters[index].needs =
            offers.into_iter().map(|offer| collector.need(process, offer)).collect();
    }
    collector.find_seen();
    let Collector { calls, mut found, .. } = collector;
    // A model's run says how many are blocked at its end. With all those here, any other process can move.
    let has_all_waits = trace.origin.get("waits").is_some_and(|count| *count == found.waiters.len());
    found.records_waits |= has_all_waits;
    let eventless = if has_all_waits && !is_complete { Fate::Running } else { Fate::Silent };
    for name in found.parties.iter().flatten() {
        found.fates[name.index()].get_or_insert(eventless);
    }
    // The model knows better than the offers show, as of the order in a sorted channel.
    if !has_all_waits {
        readiness::find(trace, &calls, &mut found.waiters);
    }
    // A doubt is that something may still happen.
    for need in found.waiters.iter_mut().flat_map(|waiter| &mut waiter.needs).filter(|_| is_complete) {
        if matches!(need.readiness, Readiness::Doubtful(_)) {
            need.readiness = Readiness::Blocked;
        }
    }
    found
}

impl<'a> Collector<'a> {
    fn find_fates(&mut self, is_complete: bool) {
        let trace = self.trace;
        let running = if is_complete { Fate::Stopped } else { Fate::Running };
        // These include the events that a growing trace holds back.
        let mut lengths = vec![0; trace.processes().len()];
        for (_, row) in trace.rows() {
            lengths[row.process.index()] += 1;
            self.found.records_waits |= row.kind() == Kind::Wait;
            if let (Kind::Spawn, Some(child)) = (row.kind(), row.peer) {
                self.found.fates[child.index()] = Some(running);
            }
        }
        self.found.records_waits |= self.calls.shows_returns;
        for process in trace.processes() {
            let events = trace.events_of(process);
            let last = events.last().copied().filter(|_| events.len() == lengths[process.index()]);
            let fate = match last.map(|last| (last, trace.row(last).kind())) {
                Some((_, Kind::Exit)) => Fate::Ended,
                Some((_, Kind::End)) if trace.row(events[0]).kind() == Kind::Begin => Fate::Ended,
                Some((_, Kind::Crash)) => Fate::Crashed,
                Some((event, kind)) if kind == Kind::Wait || self.awaits_result(process, event) => {
                    let is_idle = trace.field(event, "valid_end") == Some(true);
                    let verdict = if is_idle { Verdict::Idle } else { Verdict::Live };
                    self.found.records_waits = true;
                    self.found.waiters.push(Waiter { process, event, needs: Vec::new(), verdict });
                    Fate::Waiting(self.found.waiters.len() as u32 - 1)
                }
                _ => running,
            };
            self.found.fates[trace.process_symbol(process).index()] = Some(fate);
        }
        for finding in trace.findings() {
            if let Finding::NeverReceived { by: Some(addressee), .. } = finding {
                self.found.fates[addressee.index()].get_or_insert(Fate::Silent);
            }
        }
    }

    /// Where no call shows its return, one is taken to be over once its callee has ended or is ready for the next.
    fn awaits_result(&self, caller: ProcessId, call: EventId) -> bool {
        let trace = self.trace;
        let is_done = |callee: &Symbol| {
            let last = trace.process_named(*callee).and_then(|callee| trace.events_of(callee).last());
            last.is_some_and(|&last| match trace.row(last).kind() {
                Kind::Wait => {
                    trace.field(last, "valid_end") == Some(true)
                        || trace.offers(last).iter().any(|offer| offer.kind == Kind::Accept)
                }
                kind => kind == Kind::Exit,
            })
        };
        let progress = || self.calls.progress(trace, caller, Some(trace.id(call)?));
        is_blocking_call(trace, call)
            && progress().is_some_and(|progress| match progress {
                Progress::Executing(callees) => self.calls.shows_returns || !callees.iter().any(is_done),
                Progress::Answered | Progress::Pending(_) => true,
            })
    }

    fn party(&mut self, mut members: Vec<Symbol>) -> Party {
        members.sort_unstable();
        members.dedup();
        self.found.parties.push(members);
        Party(self.found.parties.len() as u32 - 1)
    }

    /// Whether a message, room or a partner makes it ready is for [`readiness`] to say.
    fn need(&mut self, process: ProcessId, offer: Cow<'a, Offer>) -> Need<'a> {
        let trace = self.trace;
        let mut named = offer.peer.map(|peer| vec![peer]).or_else(|| offer.peers.clone());
        let mut need = Need { offer, readiness: Readiness::Blocked, answerers: None, seen: NOBODY };
        match need.offer.kind {
            Kind::Timer => need.readiness = Readiness::Ready,
            Kind::Join => match need.offer.peer.map(|peer| self.found.fate(peer)) {
                Some(Fate::Ended) => need.readiness = Readiness::Ready,
                Some(Fate::Crashed) => need.readiness = Readiness::Doubtful(Doubt::Crash),
                Some(_) => {}
                None => need.readiness = Readiness::Doubtful(Doubt::Outside),
            },
            Kind::Result => match self.calls.progress(trace, process, need.offer.id.as_deref()) {
                Some(Progress::Answered) => need.readiness = Readiness::Ready,
                Some(Progress::Executing(callees)) => named = Some(callees),
                Some(Progress::Pending(callee)) => named = callee.map(|callee| vec![callee]).or(named),
                None => need.readiness = Readiness::Doubtful(Doubt::StrayMessage),
            },
            _ if !need.is_own_kind() => {}
            _ if named.is_none() => need.readiness = Readiness::Doubtful(Doubt::Outside),
            _ if trace.is_growing() => need.readiness = Readiness::Doubtful(Doubt::MayBeOver),
            _ => {}
        }
        need.answerers = named.map(|members| self.party(members));
        if let Some(end) = answering_end(trace.process_symbol(process), &need.offer) {
            need.answerers = need.answerers.or_else(|| self.declared(end));
            need.seen = self.seen.get(&end).copied().unwrap_or_else(|| self.party(Vec::new()));
            self.seen.insert(end, need.seen);
        }
        need
    }

    fn declared(&mut self, end: End) -> Option<Party> {
        if let Some(party) = self.declared.get(&end) {
            return *party;
        }
        let channel = self.trace.channel(self.trace.find_channel(end.0)?);
        let members = match end.1 {
            Side::Senders => channel.senders.clone(),
            Side::Receivers => channel.receivers.clone(),
            Side::Both => {
                channel.senders.as_deref().zip(channel.receivers.as_deref()).map(|(a, b)| [a, b].concat())
            }
        };
        let party = members.map(|members| self.party(members));
        self.declared.insert(end, party);
        party
    }

    /// Fills the parties of those who have used an end, or who offer to.
    fn find_seen(&mut self) {
        let trace = self.trace;
        let mut users = FxHashSet::default();
        for message in trace.messages().iter().filter(|_| !self.seen.is_empty()) {
            for (event, side) in [(message.send, Side::Senders), (message.receive, Side::Receivers)] {
                users.extend(
                    event.map(|event| (trace.channel(message.channel).name, side, trace.row(event).process)),
                );
            }
        }
        for waiter in &self.found.waiters {
            for Need { offer, .. } in &waiter.needs {
                let side = if offer.kind == Kind::Send { Side::Senders } else { Side::Receivers };
                let channel = channel_of(trace.process_symbol(waiter.process), offer);
                users.extend(channel.map(|channel| (channel, side, waiter.process)));
            }
        }
        for (channel, side, process) in users {
            for party in [side, Side::Both].into_iter().filter_map(|side| self.seen.get(&(channel, side))) {
                self.found.parties[party.0 as usize].push(trace.process_symbol(process));
            }
        }
        for party in self.seen.values() {
            self.found.parties[party.0 as usize].sort_unstable();
            self.found.parties[party.0 as usize].dedup();
        }
    }
}

fn answering_end(process: Symbol, offer: &Offer) -> Option<End> {
    let side = match offer.kind {
        Kind::Accept => return Some((ChannelName::Calls(process), Side::Senders)),
        Kind::Send => Side::Receivers,
        _ if offer.first => Side::Both,
        _ => Side::Senders,
    };
    Some((channel_of(process, offer)?, side))
}
