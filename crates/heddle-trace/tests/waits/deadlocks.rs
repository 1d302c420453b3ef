//! `Deadlocks` against every schedule of random programs.

use std::collections::BTreeSet;

use heddle_testing::programs::{Features, Offer, Operation, Place, Program, State, Style, Waits};
use heddle_trace::Trace;
use heddle_trace::deadlocks::{Deadlocks, Fate, Verdict};

use crate::{events, number, trace};

const SEEDS: u64 = 3000;

type Processes = BTreeSet<usize>;

fn those(trace: &Trace, verdict: Verdict) -> Processes {
    Deadlocks::new(trace).those(verdict).map(|waiter| number(trace.process_name(waiter.process))).collect()
}

/// Each state of a random run of each random program.
fn for_each_prefix(mut check: impl FnMut(u64, &State)) {
    for seed in 0..SEEDS {
        let program = Program::random(seed, Features { exits: seed % 4 != 0, ..Features::ALL });
        let mut state = State::new(&program);
        for step in state.clone().run(seed, usize::MAX).moves() {
            check(seed, &state);
            state.apply(*step);
        }
        check(seed, &state);
    }
}

fn style(seed: u64, declarations: bool) -> Style {
    let waits = if seed.is_multiple_of(3) { Waits::Blocked } else { Waits::Everywhere };
    Style { waits, declarations, shuffle: Some(seed) }
}

/// The processes that make no move in any continuation.
fn stuck_for_good(state: &State) -> Processes {
    let mut stuck: Processes = state.blocked().into_iter().collect();
    state.explore(|later| stuck.retain(|process| later.next(*process) == state.next(*process)));
    stuck
}

#[test]
fn a_deadlocked_process_never_moves_again() {
    let mut partial = 0;
    for_each_prefix(|seed, state| {
        let text = state.write(style(seed, seed % 2 == 0)).text;
        // At rest, a trace is taken to show that each process exists.
        let shows = |process: usize| text.contains(&format!(r#""process":"p{process}""#));
        if (0..state.program().processes.len()).all(|process| shows(process) || state.next(process).is_none())
        {
            let deadlocked = those(&trace(&text), Verdict::Deadlocked);
            assert!(
                deadlocked.is_empty() || deadlocked.is_subset(&stuck_for_good(state)),
                "seed {seed}:\n{text}"
            );
            partial += usize::from(!deadlocked.is_empty() && !state.enabled().is_empty());
        }
    });
    assert!(partial > 200, "{partial}");
}

#[test]
fn no_later_line_takes_back_a_deadlock_of_a_growing_trace() {
    let mut found = 0;
    for seed in 0..SEEDS {
        let program = Program::random(seed, Features::ALL);
        let end = State::new(&program).run(seed, usize::MAX);
        let written = end.write(style(seed, seed % 2 == 0));
        let last_wait = |process| &written.waits[&end.next(process).unwrap()];
        let endless: Vec<&String> = end.blocked().into_iter().map(last_wait).collect();
        for (newline, _) in written.text.match_indices('\n') {
            let lines = &written.text[..=newline];
            let trace = Trace::growing(events(lines)).unwrap();
            for waiter in Deadlocks::new(&trace).those(Verdict::Deadlocked) {
                assert!(endless.contains(&&trace.address(waiter.event)), "seed {seed}:\n{lines}");
                found += 1;
            }
        }
    }
    assert!(found > 500, "{found}");
}

#[test]
fn at_the_end_of_a_run_exactly_the_blocked_are_deadlocked() {
    for_each_prefix(|seed, state| {
        if state.enabled().is_empty() {
            let text = state.write(style(seed, seed % 2 == 0)).text;
            let trace = trace(&text);
            assert_eq!(
                Vec::from_iter(those(&trace, Verdict::Deadlocked)),
                state.blocked(),
                "seed {seed}:\n{text}"
            );
            assert_eq!(those(&trace, Verdict::Suspected), Processes::new(), "seed {seed}:\n{text}");
        }
    });
}

/// The definition: the greatest set of blocked processes whose every answerer is in the set or has ended. Any other
/// process, whether it has started or not, counts as one that may answer.
fn by_definition(state: &State) -> Processes {
    let program = state.program();
    let has_ended = |process| {
        let exits = |operation| operation == &Operation::Exit;
        state
            .history()
            .iter()
            .any(|done| done.operation.process == process && exits(program.operation(done.operation)))
    };
    let answerers = |process: usize| match program.operation(state.next(process).unwrap()) {
        Operation::Join(other) => vec![*other],
        operation => Vec::from_iter(operation.offers().iter().flat_map(|offer| match offer {
            Offer::Receive { peer: Some(peer), .. } => vec![*peer],
            _ => program.users(|other| other.place() == offer.place() && other.is_send() != offer.is_send()),
        })),
    };
    let mut set: Processes = state.blocked().into_iter().collect();
    let is_free = |set: &Processes, process| {
        answerers(process).iter().any(|other| !set.contains(other) && !has_ended(*other))
    };
    while let Some(free) = set.iter().copied().find(|process| is_free(&set, *process)) {
        set.remove(&free);
    }
    set
}

#[test]
fn with_declarations_it_is_the_definition_and_without_them_it_misses_none() {
    let mut compared = 0;
    for_each_prefix(|seed, state| {
        if state.enabled().is_empty() {
            return;
        }
        let defined = by_definition(state);
        // Nothing declares who sends to a mailbox.
        let is_open =
            |offer: &Offer| matches!(offer, Offer::Receive { place: Place::Mailbox(_), peer: None, .. });
        if state.program().users(is_open).is_empty() {
            let text = state.write(style(seed, true)).text;
            assert_eq!(those(&trace(&text), Verdict::Deadlocked), defined, "seed {seed}:\n{text}");
            compared += defined.len();
        }
        let text = state.write(style(seed, false)).text;
        let trace = trace(&text);
        let reported = &those(&trace, Verdict::Deadlocked) | &those(&trace, Verdict::Suspected);
        assert!(defined.is_subset(&reported), "seed {seed}:\n{text}");
    });
    assert!(compared > 300, "{compared}");
}

#[test]
fn the_knots_hold_each_stuck_process_once_and_their_cycles_are_cycles() {
    let mut cycles = 0;
    for_each_prefix(|seed, state| {
        let trace = trace(&state.write(style(seed, seed % 2 == 0)).text);
        let found = Deadlocks::new(&trace);
        let is_stuck = |waiter: &usize| {
            matches!(found.waiters[*waiter].verdict, Verdict::Deadlocked | Verdict::Suspected)
        };
        let stuck: Vec<usize> = (0..found.waiters.len()).filter(is_stuck).collect();
        let mut listed: Vec<usize> =
            found.knots.iter().flat_map(|knot| [&knot.core[..], &knot.behind].concat()).collect();
        listed.sort_unstable();
        assert_eq!(listed, stuck, "seed {seed}");
        let waits_for = |waiter: usize, other: usize| {
            found.waiters[waiter].needs.iter().any(|need| match found.waited_for(waiter, need) {
                Some(party) => {
                    found.members(party).iter().any(|name| found.fate(*name) == Fate::Waiting(other as u32))
                }
                None => found.waiters[waiter].verdict == Verdict::Deadlocked,
            })
        };
        for knot in &found.knots {
            let next = knot.cycle.iter().cycle().skip(1);
            assert!(
                knot.cycle.iter().zip(next).all(|(waiter, next)| waits_for(*waiter, *next)),
                "seed {seed}"
            );
            assert_eq!(knot.cycle.len() > 1, knot.core.len() > 1, "seed {seed}");
            let mut outside = stuck.iter().filter(|other| !knot.core.contains(other));
            assert!(
                outside.all(|other| !knot.core.iter().any(|waiter| waits_for(*waiter, *other))),
                "seed {seed}"
            );
            cycles += usize::from(knot.cycle.len() > 1);
        }
    });
    assert!(cycles > 100, "{cycles}");
}
