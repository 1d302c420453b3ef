//! The executor of small programs, against counts known from combinatorics.

use heddle_testing::programs::{Features, Offer, Operation, Place, Program, State};

const CHANNEL: Place = Place::Channel(0);

fn send(message_type: &'static str) -> Operation {
    Operation::Communicate(vec![Offer::Send { place: CHANNEL, message_type }])
}

fn receive(message_type: Option<&'static str>) -> Operation {
    Operation::Communicate(vec![Offer::Receive { place: CHANNEL, message_type, peer: None }])
}

/// For each way in which the program can end, who is blocked.
fn endings(processes: Vec<Vec<Operation>>, capacity: Option<usize>) -> Vec<Vec<usize>> {
    let mut endings = Vec::new();
    State::new(&Program { processes, capacities: vec![capacity] }).explore(|state| {
        if state.enabled().is_empty() {
            endings.push(state.blocked());
        }
    });
    endings
}

#[test]
fn four_senders_are_received_in_every_order() {
    for capacity in [None, Some(0), Some(1), Some(2)] {
        let mut processes = vec![vec![send("a")]; 4];
        processes.push(vec![receive(None); 4]);
        assert_eq!(endings(processes, capacity), vec![Vec::<usize>::new(); 24]);
    }
}

#[test]
fn causally_ordered_sends_keep_their_order() {
    let processes = vec![vec![send("a"), Operation::Spawn(1)], vec![send("b")], vec![receive(None); 2]];
    assert_eq!(endings(processes, None).len(), 1);
}

#[test]
fn a_selective_receive_passes_a_message_only_if_there_is_room_for_both() {
    let processes = vec![vec![send("a"), send("b")], vec![receive(Some("b"))]];
    assert_eq!(endings(processes.clone(), Some(2)), [[]; 1].map(Vec::<usize>::from));
    assert_eq!(endings(processes, Some(1)), [[0, 1]]);
}

#[test]
fn random_runs_both_finish_and_block() {
    let blocks = |&seed: &u64| {
        let program = Program::random(seed, Features::ALL);
        !State::new(&program).run(seed, usize::MAX).blocked().is_empty()
    };
    let blocked = (0..1000).filter(blocks).count();
    assert!((200..800).contains(&blocked), "{blocked}");
}
