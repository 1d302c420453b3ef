//! The state of channels against the executor's own.

use std::collections::BTreeMap;

use heddle_testing::programs::{self, Features, Place, Program, Style, Waits};
use heddle_trace::channels::{Snapshot, State, snapshots, transitions};
use heddle_trace::{ChannelName, Cut, EventId, Order, Trace};

use crate::{number, trace};

fn place(trace: &Trace, channel: ChannelName) -> Place {
    match channel {
        ChannelName::Named(name) => Place::Channel(number(trace.name(name))),
        ChannelName::Mailbox(name) => Place::Mailbox(number(trace.name(name))),
        _ => panic!("{channel:?} is listed"),
    }
}

fn event(trace: &Trace, address: &str) -> EventId {
    trace.resolve(address).unwrap()[0].first
}

/// A random run, and the trace of all of it, in which every operation that was reached shows its offers.
fn for_each_run(mut check: impl FnMut(u64, &programs::State, &programs::Written, &Trace)) {
    for seed in 0..2000 {
        let program = Program::random(seed, Features::ALL);
        let end = programs::State::new(&program).run(seed, usize::MAX);
        let waits = if seed % 2 == 0 { Waits::Everywhere } else { Waits::Blocked };
        let written = end.write(Style { waits, declarations: seed % 3 == 0, shuffle: Some(seed) });
        check(seed, &end, &written, &trace(&written.text));
    }
}

#[test]
fn each_cut_of_a_run_shows_what_the_executor_had() {
    let mut seen = BTreeMap::new();
    for_each_run(|seed, end, written, trace| {
        let (program, mut state) = (end.program(), programs::State::new(end.program()));
        for step in end.moves().iter().map(Some).chain([None]) {
            let done = state.history().iter().map(|done| event(trace, &written.addresses[&done.operation]));
            let snapshots = snapshots(trace, &Cut::start(trace).with(trace, done));
            let places = (0..program.processes.len()).map(Place::Mailbox);
            for wanted in places.chain((0..program.capacities.len()).map(Place::Channel)) {
                let context = format!("seed {seed}, {wanted:?}, after {} moves", state.moves().len());
                let mut contents: Vec<EventId> = state
                    .contents(wanted)
                    .iter()
                    .map(|send| event(trace, &written.addresses[&send.operation]))
                    .collect();
                let offering = |sends: bool| {
                    let next = (0..program.processes.len()).filter_map(|process| state.next(process));
                    let uses = |offer: &programs::Offer| offer.place() == wanted && offer.is_send() == sends;
                    Vec::from_iter(
                        next.filter(|next| program.operation(*next).offers().iter().any(uses))
                            .map(|next| next.process),
                    )
                };
                let is_full = program.capacity(wanted).is_some_and(|capacity| contents.len() >= capacity);
                let (senders, receivers) =
                    (if is_full { offering(true) } else { Vec::new() }, offering(false));
                let Some(snapshot) = snapshots.iter().find(|snapshot| place(trace, snapshot.name) == wanted)
                else {
                    assert!(contents.is_empty() && senders.is_empty() && receivers.is_empty(), "{context}");
                    continue;
                };
                let processes = |events: &[EventId]| {
                    let mut processes = Vec::from_iter(
                        events.iter().map(|event| number(trace.process_name(trace.row(*event).process))),
                    );
                    processes.sort_unstable();
                    processes
                };
                // Only a bounded channel's lines say in which order concurrent messages came.
                let mut held = snapshot.contents.clone();
                if snapshot.capacity.is_none() {
                    [&mut held, &mut contents].into_iter().for_each(|sends| sends.sort_unstable());
                }
                assert_eq!(held, contents, "{context}");
                assert_eq!(
                    snapshot.capacity.map(|capacity| capacity as usize),
                    program.capacity(wanted),
                    "{context}"
                );
                assert_eq!(
                    (processes(&snapshot.senders), processes(&snapshot.receivers)),
                    (senders, receivers),
                    "{context}"
                );
                let receives = |step: &programs::Move| {
                    step.partner.is_some()
                        && program.operation(step.operation).offers()[step.offer].place() == wanted
                };
                assert_eq!(snapshot.has_match, state.enabled().iter().any(receives), "{context}");
                *seen.entry(snapshot.state().name()).or_insert(0) += 1;
            }
            step.inspect(|step| state.apply(**step));
        }
    });
    assert!(seen.len() == 4 && seen.values().all(|count| *count > 1000), "{seen:?}");
}

#[test]
fn the_least_cut_of_an_event_is_its_past() {
    for_each_run(|seed, _, _, trace| {
        let order = Order::new(trace);
        for &last in trace.order() {
            let cut = Cut::start(trace).with(trace, [last]);
            let agrees = |event: &EventId| cut.holds(trace, *event) == order.precedes(*event, last);
            assert!(trace.order().iter().all(agrees), "seed {seed}");
        }
    });
}

#[test]
fn the_transitions_lead_from_one_cut_to_the_other() {
    for_each_run(|seed, _, _, trace| {
        let states = |cut: &Cut| -> BTreeMap<ChannelName, (State, usize)> {
            let busy = snapshots(trace, cut).into_iter().filter(|snapshot| snapshot.state() != State::Empty);
            busy.map(|snapshot: Snapshot| (snapshot.name, (snapshot.state(), snapshot.contents.len())))
                .collect()
        };
        let pick = |salt: u64| trace.order().get((seed * salt) as usize % (trace.len() + 1)).copied();
        let from = Cut::start(trace).with(trace, pick(7));
        for to in [from.clone().with(trace, pick(13)), Cut::end(trace)] {
            let mut known = states(&from);
            transitions(trace, &from, &to, |each| {
                let before = known.insert(each.channel, (each.after, each.messages));
                assert_eq!(before.map_or(State::Empty, |(state, _)| state), each.before, "seed {seed}");
            });
            known.retain(|_, (state, _)| *state != State::Empty);
            assert_eq!(known, states(&to), "seed {seed}");
        }
    });
}
