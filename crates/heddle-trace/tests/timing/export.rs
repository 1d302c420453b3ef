//! What is written, read again.

use std::collections::{BTreeMap, BTreeSet};

use heddle_testing::programs::{Features, Program, State, Style, Waits};
use heddle_trace::export::{self, ExportError, Format, MOST_MERMAID_CHARACTERS, MOST_SHIVIZ_HOSTS};
use heddle_trace::{EventId, Kind, Order, Relation, Trace};
use serde_json::{Value, json};

use crate::{SEEDS, read, trace, written};

const AWKWARD: &[&str] = &[
    "a b",
    "a_b",
    "a\nb",
    "",
    "constructor",
    "x {\"x\":1}",
    "end",
    "x;y",
    "%%{init:{}}%%",
    "<b>",
    "$$x$$",
    "style x:#f;",
    "\u{1b}[31m\u{7f}\u{9b}",
    "a\u{2028}b",
    "\"\\",
    "=== run ===",
    "ﬂ°amp¶ß",
];

fn exported(trace: &Trace, format: Format) -> String {
    let mut bytes = Vec::new();
    export::write(trace, format, &mut bytes).unwrap();
    let text = String::from_utf8(bytes).unwrap();
    assert!(!text.contains(|character: char| character.is_control() && character != '\n'), "{text:?}");
    text
}

fn random_runs() -> impl Iterator<Item = Trace> {
    SEEDS.map(|seed| {
        let style = Style { waits: Waits::Everywhere, declarations: true, shuffle: Some(seed) };
        read(&State::new(&Program::random(seed, Features::ALL)).run(seed, 100).write(style).text)
    })
}

/// Each name sends to the next, with itself as the type and the text.
fn awkward_run() -> Trace {
    let hop = |(id, name): (usize, &&str)| {
        [
            json!({"process": name, "kind": "send", "id": id, "type": name}),
            json!({"process": AWKWARD[(id + 1) % AWKWARD.len()], "kind": "receive", "id": id, "text": name}),
        ]
    };
    trace(&Vec::from_iter(AWKWARD.iter().enumerate().flat_map(hop)))
}

/// Between all pairs of these events.
fn relations(trace: &Trace, events: &[EventId]) -> Vec<Relation> {
    let order = &Order::new(trace);
    events.iter().flat_map(|one| events.iter().map(move |other| order.relation(*one, *other))).collect()
}

fn as_read(trace: &Trace) -> Vec<EventId> {
    trace.rows().map(|(event, _)| event).collect()
}

#[test]
fn our_format_reads_back_the_same_and_in_causal_order() {
    for trace in random_runs().chain([awkward_run()]) {
        let text = exported(&trace, Format::Heddle);
        let copy = read(&text);
        let events = |trace: &Trace, ids: &[EventId]| Vec::from_iter(ids.iter().map(|id| trace.event(*id)));
        assert_eq!(events(&copy, &as_read(&copy)), events(&trace, trace.order()));
        assert_eq!(relations(&copy, &as_read(&copy)), relations(&trace, trace.order()));
        assert_eq!(
            (copy.is_complete(), copy.findings().len()),
            (trace.is_complete(), trace.findings().len())
        );
    }
}

#[test]
fn our_format_keeps_unknown_fields_and_numbers_as_written() {
    let text = concat!(
        r#"{"heddle":1,"run":340282366920938463463374607431768211455,"rate":1.10,"by":{"a":[1e2]}}"#,
        "\n",
        r#"{"process":"a","kind":"mine","data":[0.1000000000000000055,1E400],"time":18446744073709551615,"x":-0.0,"y":null}"#,
        "\n"
    );
    assert_eq!(exported(&read(text), Format::Heddle), text);
    let torn = read(
        "{\"heddle\":1,\"complete\":true}\n{\"process\":\"a\",\"kind\":\"step\"}\n{\"process\":\"a\",\"ki",
    );
    assert!(!read(&exported(&torn, Format::Heddle)).is_complete());
}

#[test]
fn a_long_run_keeps_its_order_across_threads() {
    let lines =
        Vec::from_iter((0..70_000).map(|number| json!({"process": "a", "kind": "step", "data": number})));
    let text = exported(&trace(&lines), Format::Heddle);
    assert!(text.lines().skip(1).eq(lines.iter().map(Value::to_string)));
}

#[test]
fn shiviz_reads_back_to_the_same_order_but_for_rendezvous() {
    let ring = |number: usize| {
        [
            json!({"process": number, "kind": "send", "id": number}),
            json!({"process": number + 1, "kind": "receive", "id": number}),
        ]
    };
    let wide = trace(&Vec::from_iter((0..150).flat_map(ring)));
    for trace in random_runs().chain([awkward_run(), wide]).filter(|trace| !trace.is_empty()) {
        let copy = read(&exported(&trace, Format::ShiViz));
        let events = trace.order();
        let expected = relations(&trace, events).into_iter().enumerate().map(|(pair, relation)| {
            let (one, other) = (events[pair / events.len()], events[pair % events.len()]);
            match (trace.simultaneous(one) == Some(other), trace.row(one).kind()) {
                (true, Kind::Send) => Relation::Before,
                (true, _) => Relation::After,
                (false, _) => relation,
            }
        });
        assert_eq!(relations(&copy, &as_read(&copy)), Vec::from_iter(expected));
        assert_eq!(copy.processes().len(), trace.processes().len());
    }
    let names = read(&exported(&awkward_run(), Format::ShiViz));
    let hosts = Vec::from_iter(names.processes().take(5).map(|process| names.process_name(process)));
    assert_eq!(hosts, ["a_b_2", "a_b", "a_b_3", "_2", "constructor_2"]);
}

#[test]
fn shiviz_refuses_only_a_clock_that_is_too_wide() {
    let run = |is_joined: bool| {
        let lines = (0..=MOST_SHIVIZ_HOSTS).flat_map(|number| {
            let receiver = if is_joined { 0 } else { number };
            [
                json!({"process": number, "kind": "send", "id": number}),
                json!({"process": receiver, "kind": "receive", "id": number}),
            ]
        });
        let mut bytes = Vec::new();
        (export::write(&trace(&Vec::from_iter(lines)), Format::ShiViz, &mut bytes), bytes.is_empty())
    };
    assert!(matches!(run(true), (Err(ExportError::TooWideForShiViz(_)), true)));
    assert!(matches!(run(false), (Ok(()), false)));
}

/// The events of one phase, each with its track and its time in nanoseconds.
fn phase(trace: &Trace, wanted: &str) -> Vec<(u64, u64, Value)> {
    let mut document: Value = serde_json::from_str(&exported(trace, Format::Perfetto)).unwrap();
    let Value::Array(events) = document["traceEvents"].take() else { panic!() };
    let events = events.into_iter().filter(|event| event["ph"] == wanted);
    events.map(|event| (event["tid"].as_u64().unwrap(), nanoseconds(&event["ts"]), event)).collect()
}

fn nanoseconds(microseconds: &Value) -> u64 {
    (microseconds.as_f64().unwrap_or(0.0) * 1000.0).round() as u64
}

#[test]
fn perfetto_has_a_slice_for_each_event_and_a_forward_arrow_for_each_cause() {
    for trace in random_runs().chain([awkward_run(), read("{\"heddle\":1}")]) {
        let slices = phase(&trace, "X").into_iter().zip(trace.order());
        let slices = BTreeMap::from_iter(slices.map(|((track, time, _), event)| ((track, time), *event)));
        assert_eq!(slices.len(), trace.len());
        let arrows = phase(&trace, "s").into_iter().zip(phase(&trace, "f")).map(|(start, finish)| {
            assert!(start.1 < finish.1 && start.2["id"] == finish.2["id"]);
            (start.2["id"].as_u64().unwrap(), (slices[&(start.0, start.1)], slices[&(finish.0, finish.1)]))
        });
        let causes = trace
            .order()
            .iter()
            .flat_map(|event| trace.causes(*event).iter().map(|cause| (cause.event, *event)));
        assert_eq!(
            BTreeSet::from_iter(BTreeMap::from_iter(arrows).into_values()),
            BTreeSet::from_iter(causes)
        );
    }
}

#[test]
fn perfetto_has_corrected_times_and_slices_that_nest() {
    let slices = |trace| {
        Vec::from_iter(
            phase(&trace, "X")
                .into_iter()
                .map(|(track, time, slice)| (track, time, nanoseconds(&slice["dur"]))),
        )
    };
    let overlapping = written(
        "c call id=1 peer=s time=5000; c call id=2 peer=s time=6000; s accept id=1 time=100; s return id=1 time=1600;
         c result id=1 time=7000; c result id=2 time=8001",
    );
    assert_eq!(
        slices(overlapping),
        [(2, 0, 2000), (2, 1000, 0), (3, 1, 1499), (3, 1500, 0), (2, 2000, 0), (2, 3001, 0)]
    );
    let spans = written(
        "a begin site=s time=0; a end time=10; b begin site=s time=5; b end time=30; c begin site=s time=20; c end time=25",
    );
    assert_eq!(slices(spans), [(2, 0, 10), (3, 5, 25), (2, 20, 5)]);
}

#[test]
fn mermaid_draws_an_arrow_where_it_arrives() {
    let trace = written(
        "a send id=1 type=ping; b receive id=1; b send id=2; b mark type=idle; a receive id=2; a send id=3 peer=c;
         a call id=4 peer=b; b accept id=4; b return id=4; a result id=4",
    );
    let expected = "sequenceDiagram; participant p1 as a; participant p2 as b; participant p3 as c; p1-)p2: send ping 1; \
        Note over p2: send 2; Note over p2: mark idle; p2-)p1: send 2; p1-xp3: send 3 to c; p1->>p2: call 4 to b; \
        Note over p2: accept 4; p2-->>p1: return 4";
    assert_eq!(exported(&trace, Format::Mermaid), expected.replace("; ", "\n    ") + "\n");
}

#[test]
fn mermaid_s_text_stays_text() {
    let diagram = exported(&awkward_run(), Format::Mermaid);
    assert_eq!(diagram.lines().count(), 1 + 2 * AWKWARD.len());
    for (line, name) in diagram.lines().skip(1).zip(AWKWARD) {
        let mut pieces = line.split_once(" as ").unwrap().1.split('#');
        let mut decoded = pieces.next().unwrap().to_owned();
        let mut bare = decoded.clone();
        for (code, rest) in pieces.map(|piece| piece.split_once(';').unwrap()) {
            decoded += &format!("{}{rest}", char::from_u32(code.parse().unwrap()).unwrap());
            bare += rest;
        }
        assert!(!bare.contains([';', ':', '%', '<', '$', '"', '{', 'ﬂ', '¶']), "{line}");
        assert_eq!(decoded.trim(), name.replace(|it: char| it.is_control() || it == '\u{2028}', " ").trim());
    }
}

#[test]
fn mermaid_s_limit_is_kept_to_the_last_event() {
    let steps = |count: usize| trace(&vec![json!({"process": "a", "kind": "step"}); count]);
    let mut bytes = Vec::new();
    let Err(ExportError::TooLargeForMermaid { fit, events: 5000 }) =
        export::write(&steps(5000), Format::Mermaid, &mut bytes)
    else {
        panic!()
    };
    assert!(bytes.is_empty());
    assert!(
        (MOST_MERMAID_CHARACTERS - 25..=MOST_MERMAID_CHARACTERS)
            .contains(&exported(&steps(fit), Format::Mermaid).len())
    );
}
