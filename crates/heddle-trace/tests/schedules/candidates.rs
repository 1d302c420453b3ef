use std::collections::BTreeSet;

use heddle_testing::programs::{Move, Offer, OperationId, State, Written};
use heddle_trace::races::{Choice, Races};
use heddle_trace::{Delivery, EventId, Trace};

use crate::cuts::{Cut, Room, Schedules, has, precedes};
use crate::{event, program, recorded, seeds};

/// How a wait ends: by a send and its offer, by an offer of its own and a receive, or by its own alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Ending {
    From(OperationId, usize),
    To(usize, OperationId),
    Alone(usize),
}

#[test]
fn candidates_are_what_some_schedule_can_take() {
    let (mut races, mut left_out) = (0, 0);
    for seed in seeds(1500) {
        let program = program(seed);
        let run = State::new(&program).run(seed, usize::MAX);
        let (written, trace) = recorded(&run, seed);
        let (fast, general) =
            (Races::new(&trace, Delivery::Causal), Races::without_shortcuts(&trace, Delivery::Causal));
        let sends = Schedules { run: &run, room: Room::PrivateSlots, queue_order: None }.all();
        let same = Schedules { run: &run, room: Room::SameSlots, queue_order: Some(&sends) }.all();
        // The executor lets a message overtake one that only a full channel put before it.
        let is_possible = same.iter().any(|cut| cut.iter().sum::<usize>() == run.history().len());
        if !is_possible || takes_by_unrelated_offers(&run) {
            left_out += 1;
            continue;
        }
        assert_eq!(
            (fast.reordering(), general.reordering()),
            (&[][..], &[][..]),
            "seed {seed}\n{}",
            written.text
        );
        let racing = fast.racing();
        for wait in communications(&run) {
            let expected = by_every_schedule(&run, &sends, &same, wait);
            let at = event(&trace, written.addresses.get(&wait).or(written.waits.get(&wait)).unwrap());
            let context = format!("seed {seed}, {}\n{}", trace.address(at), written.text);
            if program.capacities.iter().all(|capacity| capacity.is_none_or(|capacity| capacity == 0)) {
                assert_eq!(by_the_executor(&run, wait), expected, "{context}");
            }
            let Some(found) = endings(&run, &written, &trace, &fast, wait, at) else {
                // A plain send is no wait, unless several processes could take it in a rendezvous.
                let receivers: BTreeSet<usize> = expected
                    .iter()
                    .filter_map(
                        |each| if let Ending::To(_, receive) = each { Some(receive.process) } else { None },
                    )
                    .collect();
                assert!(
                    matches!(program.operation(wait).offers(), [Offer::Send { .. }]) && receivers.len() <= 1,
                    "{context}"
                );
                continue;
            };
            assert_eq!(found, expected, "{context}");
            assert_eq!(endings(&run, &written, &trace, &general, wait, at), Some(found), "{context}");
            assert_eq!(racing.contains(&at), expected.len() > 1, "{context}");
        }
        races += racing.len();
    }
    assert!(races > 1500 && left_out * 50 < seeds(1500).end, "{races} races, {left_out} runs left out");
}

/// Those that ran, and those at which a process is blocked.
fn communications(run: &State) -> Vec<OperationId> {
    let last = run.blocked().into_iter().filter_map(|process| run.next(process));
    let all = run.history().iter().map(|executed| executed.operation).chain(last);
    all.filter(|operation| !run.program().operation(*operation).offers().is_empty()).collect()
}

/// A trace does not say which of two offers took a message, if one is by type and the other by peer.
/// So it does not say either which messages the other receivers must have taken before.
fn takes_by_unrelated_offers(run: &State) -> bool {
    run.history().iter().any(|send| {
        let (Some(sent), Some(receive)) = (run.chosen(send), send.partner) else { return false };
        let is_taken = |by_type: bool| {
            run.program().operation(receive).offers().iter().any(|offer| {
                offer.accepts(send.operation.process, sent)
                    && matches!(offer, Offer::Receive { message_type, peer, .. }
                        if message_type.is_some() == by_type && peer.is_some() != by_type)
            })
        };
        let receivers = run.program().users(|offer| !offer.is_send() && offer.place() == sent.place());
        is_taken(true) && is_taken(false) && receivers.len() > 1
    })
}

fn endings(
    run: &State,
    written: &Written,
    trace: &Trace,
    races: &Races,
    wait: OperationId,
    at: EventId,
) -> Option<BTreeSet<Ending>> {
    let operation = |event: EventId| {
        let mut addresses = written.addresses.iter().chain(&written.waits);
        *addresses.find(|(_, address)| **address == trace.address(event)).unwrap().0
    };
    let chosen = |operation: OperationId, offer: Option<usize>| {
        offer.unwrap_or_else(|| {
            run.history().iter().find(|executed| executed.operation == operation).unwrap().offer
        })
    };
    let candidates = races.candidates(at, usize::MAX)?;
    let ending = |choice| match choice {
        Choice::From { send, offer } => Ending::From(operation(send), chosen(operation(send), offer)),
        Choice::To { receive, offer } => Ending::To(chosen(wait, offer), operation(receive)),
        Choice::Alone { offer } => Ending::Alone(chosen(wait, offer)),
    };
    let found: BTreeSet<Ending> = candidates.iter().map(|candidate| ending(candidate.choice)).collect();
    assert!(found.len() == candidates.len() && candidates.iter().all(|candidate| candidate.is_certain));
    Some(found)
}

/// Runs on from the wait's own past in every way, and notes whatever is open to it.
fn by_every_schedule(
    run: &State,
    sends: &BTreeSet<Cut>,
    same: &BTreeSet<Cut>,
    wait: OperationId,
) -> BTreeSet<Ending> {
    let (program, schedules) =
        (run.program(), Schedules { run, room: Room::AnySlot, queue_order: Some(sends) });
    let past =
        same.iter().filter(|cut| schedules.stands_at(cut, wait)).min_by_key(|cut| cut.iter().sum::<usize>());
    let (mut endings, communications) = (BTreeSet::new(), communications(run));
    for cut in schedules.from(past.unwrap().clone()).iter().filter(|cut| !has(cut, wait)) {
        let standing: Vec<OperationId> = communications
            .iter()
            .copied()
            .filter(|other| *other != wait && schedules.stands_at(cut, *other))
            .collect();
        let offers = standing.iter().flat_map(|other| {
            program
                .operation(*other)
                .offers()
                .iter()
                .enumerate()
                .map(move |(index, offer)| (*other, index, offer))
        });
        for (index, own) in program.operation(wait).offers().iter().enumerate() {
            let is_rendezvous = program.capacity(own.place()) == Some(0);
            let has_room = schedules.has_room(cut, own.place());
            endings.extend((own.is_send() && has_room).then_some(Ending::Alone(index)));
            for (other, number, offer) in offers.clone() {
                let is_needed =
                    |send| sends.iter().all(|cut| !schedules.stands_at(cut, other) || has(cut, send));
                if own.accepts(other.process, offer)
                    && (is_rendezvous || (has_room && schedules.is_first(cut, own, is_needed)))
                {
                    endings.insert(Ending::From(other, number));
                }
                endings.extend(
                    (is_rendezvous && offer.accepts(wait.process, own)).then_some(Ending::To(index, other)),
                );
            }
            for send in schedules.contents(cut, own.place()) {
                let follows = |other| other != send.operation && precedes(sends, other, send.operation);
                if own.accepts(send.operation.process, run.chosen(send).unwrap())
                    && schedules.is_first(cut, own, follows)
                {
                    endings.insert(Ending::From(send.operation, send.offer));
                }
            }
        }
    }
    endings
}

/// The same by the executor itself, which knows nothing of cuts. One partner may choose anew.
fn by_the_executor(run: &State, wait: OperationId) -> BTreeSet<Ending> {
    let is_recorded = |step: &Move| {
        let made = |operation, offer| {
            run.history().iter().find(|each| (each.operation, each.offer) == (operation, offer))
        };
        let own = run.history().iter().find(|each| each.operation == step.operation);
        match step.partner {
            Some((send, offer)) => {
                made(send, offer).is_some()
                    && own.is_some_and(|own| own.partner == Some(send))
                    && send != wait
            }
            None => made(step.operation, step.offer).is_some(),
        }
    };
    let (mut endings, mut seen, mut pending) =
        (BTreeSet::new(), BTreeSet::new(), vec![State::new(run.program())]);
    while let Some(state) = pending.pop() {
        for step in state.enabled() {
            let mut next = state.clone();
            next.apply(step);
            match step.partner {
                Some((send, offer)) if step.operation == wait => {
                    _ = endings.insert(Ending::From(send, offer))
                }
                Some((send, offer)) if send == wait => _ = endings.insert(Ending::To(offer, step.operation)),
                None if step.operation == wait => _ = endings.insert(Ending::Alone(step.offer)),
                _ if is_recorded(&step) => {
                    let done: BTreeSet<OperationId> =
                        next.history().iter().map(|executed| executed.operation).collect();
                    pending.extend(seen.insert(done).then_some(next));
                }
                None if step.operation.process != wait.process => {
                    let sent = Some((step.operation, step.offer));
                    let is_taken =
                        next.enabled().iter().any(|then| then.operation == wait && then.partner == sent);
                    endings.extend(is_taken.then_some(Ending::From(step.operation, step.offer)));
                }
                _ => {}
            }
        }
    }
    endings
}
