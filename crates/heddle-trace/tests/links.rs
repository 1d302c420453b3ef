//! The links and candidates that random programs do not reach: calls, repeated ids, timers, data
//! filters, and networks that reorder.

use heddle_trace::races::{Choice, Races};
use heddle_trace::{Delivery, Detail, Error, Events, Order, Relation, Trace};

/// Each line is `PROCESS KIND ID`, and then any further fields as JSON.
fn linked(lines: &str, link: fn(Events) -> Result<Trace, Error>) -> Result<Trace, Error> {
    let line = |line: &str| {
        let mut words = line.trim().splitn(4, ' ');
        let [process, kind, id] = [(); 3].map(|()| words.next().unwrap());
        let id = if id == "-" { String::new() } else { format!(r#","id":"{id}""#) };
        let rest = words.next().map_or(String::new(), |rest| format!(",{rest}"));
        format!("{{\"process\":\"{process}\",\"kind\":\"{kind}\"{id}{rest}}}\n")
    };
    let mut events = Events::new(Detail::All);
    events.read("t", lines.lines().map(line).collect::<String>().as_bytes())?;
    link(events)
}

fn trace(lines: &str) -> Trace {
    linked(lines, Trace::new).unwrap()
}

fn relation(trace: &Trace, one: &str, other: &str) -> Relation {
    Order::new(trace).relation(trace.resolve(one).unwrap()[0].first, trace.resolve(other).unwrap()[0].first)
}

/// The partners, and `own` for an offer that needs none. Both methods must agree.
fn candidates(trace: &Trace, wait: &str, delivery: Delivery) -> Vec<String> {
    let wait = trace.resolve(wait).unwrap()[0].first;
    let found = Races::new(trace, delivery).candidates(wait, usize::MAX).unwrap();
    assert_eq!(Races::without_shortcuts(trace, delivery).candidates(wait, usize::MAX).unwrap(), found);
    let name = |choice| match choice {
        Choice::From { send: partner, .. } | Choice::To { receive: partner, .. } => trace.address(partner),
        Choice::Alone { .. } => "own".to_owned(),
    };
    found.into_iter().map(|candidate| name(candidate.choice)).collect()
}

#[test]
fn two_senders_on_a_channel_of_one_are_both_candidates() {
    let trace = trace(
        r#"r receive 1
        r receive 2
        b send 2 "channel":"c"
        a send 1 "channel":"c","capacity":1"#,
    );
    assert_eq!(relation(&trace, "r:1", "b:1"), Relation::Before);
    assert_eq!(candidates(&trace, "r:1", Delivery::Causal), ["a:1", "b:1"]);
    assert_eq!(candidates(&trace, "r:2", Delivery::Causal), ["b:1"]);
}

#[test]
fn delivery_says_which_messages_keep_their_order() {
    let lines = r#"a send 1
        a send 2
        a send x
        b receive x
        b send 3
        r receive 1
        r receive 2
        r receive 3"#;
    assert_eq!(candidates(&trace(lines), "r:1", Delivery::Causal), ["a:1"]);
    assert_eq!(candidates(&trace(lines), "r:1", Delivery::Sender), ["a:1", "b:2"]);
    assert_eq!(candidates(&trace(lines), "r:1", Delivery::Any), ["a:1", "a:2", "b:2"]);
}

#[test]
fn a_lost_message_hides_no_later_race() {
    let trace = trace(
        r#"a send lost "peer":"r"
        a send 1
        a send 2
        b send 3
        r receive 1
        r receive 3
        r receive 2"#,
    );
    assert_eq!(candidates(&trace, "r:2", Delivery::Causal), ["b:1", "a:1", "a:3"]);
    assert_eq!(Races::new(&trace, Delivery::Causal).reordering()[0].delivery, Delivery::Any);
}

#[test]
fn an_addressed_message_is_no_candidate_of_another_process() {
    let lines = r#"a send 1 "channel":"rpc","peer":"x"
        b send 2 "channel":"rpc","peer":"y"
        x receive 1
        y receive 2"#;
    assert_eq!(candidates(&trace(lines), "x:1", Delivery::Causal), ["a:1"]);
    let shared = trace(&format!("{lines}\nmain channel - \"channel\":\"rpc\""));
    assert_eq!(candidates(&shared, "x:1", Delivery::Causal), ["a:1", "b:1"]);
}

#[test]
fn offers_match_on_data_and_timers_always_race() {
    let trace = trace(
        r#"a send 1 "peer":"r","data":{"ref":1}
        b send 2 "peer":"r","data":{"ref":2,"value":5}
        c send 3 "peer":"r","data":{"ref":2.0}
        r receive 2 "offers":[{"kind":"receive","data":{"ref":2}}]
        r wait - "offers":[{"kind":"receive","data":{"ref":1}},{"kind":"timer"}]
        r timer -
        r receive 1 "offers":[{"kind":"receive","data":{"ref":1}},{"kind":"timer"}]"#,
    );
    assert_eq!(candidates(&trace, "r:1", Delivery::Causal), ["b:1", "c:1"]);
    assert_eq!(candidates(&trace, "r:2", Delivery::Causal), ["own", "a:1"]);
    assert_eq!(candidates(&trace, "r:4", Delivery::Causal), ["a:1", "own"]);
}

#[test]
fn a_call_orders_its_steps_and_races_where_it_arrives() {
    let trace = trace(
        r#"a call 1 "peer":"group"
        a result 1
        b call 2 "peer":"group","async":true
        b step -
        group queue 1
        group dispatch 1 "peer":"x"
        group queue 2
        group dispatch 2 "peer":"x"
        group dispatch 2 "peer":"y"
        x accept 1
        x return 1
        x accept 2
        y accept 2"#,
    );
    assert_eq!(relation(&trace, "x:2", "a:2"), Relation::Before);
    assert_eq!(relation(&trace, "x:3", "b:2"), Relation::Concurrent);
    assert_eq!(relation(&trace, "group:5", "y:1"), Relation::Before);
    assert_eq!(relation(&trace, "group:5", "x:3"), Relation::Concurrent);
    assert_eq!(candidates(&trace, "group:1", Delivery::Causal), ["a:1", "b:1"]);
}

#[test]
fn a_repeated_step_is_no_second_message() {
    assert_eq!(trace("a call 1\ngroup dispatch 1\ngroup dispatch 1").messages().len(), 1);
}

#[test]
fn a_repeated_id_is_told_apart_by_peer_and_order() {
    let lines = r#"a send m "peer":"x"
        a send m "peer":"y"
        a send m "peer":"x"
        y receive m
        x receive m
        x receive m"#;
    let trace = trace(lines);
    let source =
        |receive: &str| trace.address(trace.send_of(trace.resolve(receive).unwrap()[0].first).unwrap());
    assert_eq!(["x:1", "y:1", "x:2"].map(source), ["a:1", "a:2", "a:3"]);
    assert!(trace.findings().is_empty());
    let error = linked(&format!("{lines}\nb send m \"peer\":\"y\""), Trace::new).err().unwrap().to_string();
    assert!(error.starts_with("t: line 4: the id `m` is sent by both a:2 (t: line 2) and b:1"), "{error}");
}

#[test]
fn a_growing_trace_holds_back_what_lacks_a_cause() {
    let lines = r#"a step -
        a receive 1
        a send 2
        b receive 2
        c step - "after":["d:1"]"#;
    let trace = linked(lines, Trace::growing).unwrap();
    assert_eq!(trace.order().iter().map(|event| trace.address(*event)).collect::<Vec<_>>(), ["a:1"]);
    assert!(trace.messages().is_empty() && trace.findings().is_empty());
    assert!(
        linked(lines, Trace::new).err().unwrap().to_string().starts_with("t: line 5: `after` names an event")
    );
}

#[test]
fn a_growing_trace_holds_back_sends_that_cannot_all_have_had_room() {
    let trace = linked(
        "a step -\na send 1 \"channel\":\"c\",\"capacity\":1\nb send 2 \"channel\":\"c\"",
        Trace::growing,
    );
    assert_eq!(trace.unwrap().order().len(), 1);
}

#[test]
fn lines_keep_their_numbers_across_chunks() {
    let mut lines: String =
        (0..30_000).map(|id| format!("p{} send {id}\nq receive {id}\n", id % 7)).collect();
    let trace = trace(&lines);
    assert_eq!((trace.messages().len(), trace.findings().len()), (30_000, 0));
    assert!(trace.rows().all(|(event, _)| trace.place(event).line == Some(event.index() as u64 + 1)));
    lines.insert_str(lines.find("q receive 20000").unwrap(), "q step - \"time\":\"noon\"\n");
    assert_eq!(linked(&lines, Trace::new).err().unwrap().place.line, Some(40_002));
}
