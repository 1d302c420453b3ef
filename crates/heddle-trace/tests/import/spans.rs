use heddle_trace::Relation::{Before, Concurrent};
use heddle_trace::spans::{Figures, Spans};
use serde_json::{Value, json};

use super::*;

const INTERNAL: u8 = 1;
const SERVER: u8 = 2;
const CLIENT: u8 = 3;
const PRODUCER: u8 = 4;
const CONSUMER: u8 = 5;

/// A line of OTLP with one span, whose times are in milliseconds unless `more` says otherwise.
fn span(service: &str, id: &str, parent: &str, kind: u8, times: [u64; 2], more: Value) -> String {
    let [start, end] = times.map(|time| (time * 1_000_000).to_string());
    let mut span = json!({"traceId": "f1", "spanId": id, "parentSpanId": parent, "name": "work", "kind": kind,
        "startTimeUnixNano": start, "endTimeUnixNano": end});
    span.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
    let resource = json!({"attributes": [text("service.name", service)]});
    json!({"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": [span]}]}]}).to_string() + "\n"
}

fn text(key: &str, value: &str) -> Value {
    json!({"key": key, "value": {"stringValue": value}})
}

fn link(id: &str) -> Value {
    json!({"links": [{"traceId": "f1", "spanId": id}]})
}

fn figures(trace: &Trace) -> Figures {
    Spans::new(trace).figures(trace)
}

#[test]
fn a_parent_follows_only_a_child_that_it_waited_for() {
    let none = || Value::Null;
    let failed = |message| json!({"status": {"code": 2, "message": message}});
    let deadline = json!({"attributes": [{"key": "rpc.grpc.status_code", "value": {"intValue": "4"}}]});
    let rounded = json!({"endTimeUnixNano": "199900001"});
    let follows =
        json!({"links": [{"spanId": "a", "attributes": [text("opentracing.ref_type", "follows_from")]}]});
    // The parent, of the service `here`, runs from 100 to 200.
    for (why, kind, more, service, child_kind, times, child_more, waited) in [
        ("nested", INTERNAL, none(), "here", INTERNAL, [110, 200], none(), true),
        ("outlives it", INTERNAL, none(), "here", INTERNAL, [190, 201], none(), false),
        ("clock behind", CLIENT, none(), "there", SERVER, [10, 90], none(), true),
        ("clock ahead", CLIENT, none(), "there", SERVER, [510, 590], none(), true),
        ("one clock has no skew", CLIENT, none(), "here", SERVER, [150, 230], none(), false),
        ("no call", INTERNAL, none(), "there", INTERNAL, [150, 230], none(), false),
        ("longer", CLIENT, none(), "there", SERVER, [50, 190], none(), false),
        ("failed first", CLIENT, failed("reset"), "there", SERVER, [150, 230], none(), false),
        ("got an error", CLIENT, failed("not found"), "there", SERVER, [110, 190], none(), true),
        ("timed out", CLIENT, failed("Timed out"), "there", SERVER, [110, 190], none(), false),
        ("deadline", CLIENT, deadline, "there", SERVER, [110, 190], none(), false),
        ("timed out later", SERVER, failed("timeout"), "here", CLIENT, [110, 120], none(), true),
        ("consumed", PRODUCER, none(), "here", CONSUMER, [110, 120], none(), false),
        ("produced", PRODUCER, none(), "there", INTERNAL, [110, 120], none(), false),
        ("follows", INTERNAL, none(), "here", INTERNAL, [110, 120], follows, false),
        ("rounded start", INTERNAL, rounded, "here", INTERNAL, [110, 200], none(), true),
        ("unfinished", INTERNAL, none(), "here", INTERNAL, [110, 0], none(), false),
    ] {
        let parent = span("here", "a", "", kind, [100, 200], more);
        let trace = plain(span(service, "b", "a", child_kind, times, child_more) + &parent);
        assert_eq!(relation(&trace, "a:begin", "b:begin"), Before, "{why}");
        let last = trace.resolve("b").unwrap()[0].last;
        assert_eq!(Order::new(&trace).precedes(last, event(&trace, "a:end")), waited, "{why}");
        assert_eq!(figures(&trace).not_waited_for, usize::from(!waited), "{why}");
    }
}

#[test]
fn times_never_order_siblings() {
    let spans = [("a", "", [1, 90]), ("c", "a", [50, 60]), ("b", "a", [10, 20])];
    let trace =
        plain(spans.map(|(id, parent, times)| span("web: shop", id, parent, 0, times, Value::Null)).concat());
    assert_eq!(relation(&trace, "b:end", "c:begin"), Concurrent);
    assert_eq!(
        ["a", "b", "c"].map(|id| trace.address(event(&trace, id))),
        [1, 2, 3].map(|n| format!("web__shop.{n}:1"))
    );
}

#[test]
fn a_link_orders_the_start_only_if_it_was_there_from_the_start() {
    let mut polling = link("a");
    polling["attributes"] = json!([text("messaging.operation.type", "receive")]);
    for (times, more, to_begin) in
        [([30, 40], link("a"), Before), ([5, 40], link("a"), Concurrent), ([30, 40], polling, Concurrent)]
    {
        let trace = plain(
            span("p", "a", "", PRODUCER, [10, 20], Value::Null) + &span("c", "b", "", CONSUMER, times, more),
        );
        assert_eq!(relation(&trace, "a:begin", "b:begin"), to_begin);
        assert_eq!(relation(&trace, "a:begin", "b:end"), Before);
        assert_eq!(relation(&trace, "a:end", "b:end"), Concurrent);
    }
}

#[test]
fn the_halves_of_a_call_may_share_an_id() {
    let spans = [
        ("front", "a", "", SERVER),
        ("front", "b", "a", CLIENT),
        ("back", "b", "a", SERVER),
        ("back", "c", "b", CLIENT),
    ];
    let lines = (1..)
        .zip(spans)
        .map(|(n, (service, id, parent, kind))| span(service, id, parent, kind, [n, 20 - n], Value::Null));
    let trace = plain(String::from_iter(lines));
    for pair in
        ["front.1:1", "front.2:1", "back.1:1", "back.2:1", "back.2:2", "back.1:2", "front.2:2"].windows(2)
    {
        assert_eq!(relation(&trace, pair[0], pair[1]), Before);
    }
    assert_eq!(figures(&trace).duplicate_ids, 1);
}

#[test]
fn copies_and_cycles_are_warnings() {
    let one = |id, parent| span("s", id, parent, 0, [1, 2], Value::Null);
    let trace = plain([one("a", "b"), one("b", "a"), one("c", "c"), one("a", "b"), one("d", "e")].concat());
    warns(&trace, "input: line 4: this span was read before; 1 repeated span left out");
    warns(
        &trace,
        "input: line 1: the span a is its own ancestor, so its parent counts as missing; 2 such cycles",
    );
    let Figures { spans, missing_parent, duplicate_ids, .. } = figures(&trace);
    assert_eq!((spans, missing_parent, duplicate_ids), (4, 3, 0));
}

#[test]
fn any_tangle_of_spans_imports_alike_in_any_order() {
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut spans = Vec::from_iter((0..random.u64(1..9)).map(|number| {
            let [id, parent, target] = [1, 0, 0].map(|least| random.u8(least..7).to_string());
            let times = [random.u64(1..4), 4 + number];
            span(["x", "y"][random.usize(..2)], &id, &parent, random.u8(..6), times, link(&target))
        }));
        let expected = plain(spans.concat());
        assert_eq!(figures(&expected).spans, spans.len(), "seed {seed}");
        random.shuffle(&mut spans);
        assert_eq!(lines(&plain(spans.concat())), lines(&expected), "seed {seed}");
    }
}

#[test]
fn both_formats_and_all_spellings_give_the_same_events() {
    let expected = [
        r#"{"process":"db.1","kind":"begin","id":"00000000000000ab","type":"query","data":{"rows":7,"otel.status_code":"ERROR"},"time":2000,"site":"db","trace":"000000000000000000000000000000cd","parent":"00000000000000ef","role":"internal"}"#,
        r#"{"process":"db.1","kind":"mark","type":"retry","data":{"event":"retry"},"time":3000}"#,
        r#"{"process":"db.1","kind":"end","id":"00000000000000ab","type":"query","data":{"rows":7,"otel.status_code":"ERROR"},"time":5000,"trace":"000000000000000000000000000000cd"}"#,
    ];
    let otlp = |span: Value| {
        let resource = json!({"attributes": [text("service.name", "db")]});
        json!([{"resource": resource, "scopeSpans": [{"spans": [span]}]}])
    };
    let events = json!([{"timeUnixNano": "3000", "name": "retry", "attributes": [text("event", "retry")]}]);
    let proper = otlp(json!({"traceId": format!("{:032X}", 0xcd), "spanId": "00000000000000AB", "kind": 1,
        "parentSpanId": "00000000000000ef", "name": "query", "startTimeUnixNano": "2000", "endTimeUnixNano": "5000",
        "attributes": [{"key": "rows", "value": {"intValue": "7"}}], "status": {"code": 2}, "events": events}));
    let protobuf =
        otlp(json!({"trace_id": "AAAAAAAAAAAAAAAAAAAAzQ==", "span_id": "AAAAAAAAAKs=", "links": null,
        "parent_span_id": "AAAAAAAAAO8=", "name": "query", "kind": "SPAN_KIND_UNSPECIFIED", "events": events,
        "start_time_unix_nano": 2000, "end_time_unix_nano": 5e3, "status": {"code": "STATUS_CODE_ERROR"},
        "attributes": [{"key": "rows", "value": {"int_value": 7}}]}));
    let jaeger = json!({"spans": [{"traceID": format!("{:032x}", 0xcd), "spanID": "00000000000000ab",
        "operationName": "query", "startTime": 2, "duration": 3, "processID": "p1",
        "references": [{"refType": "CHILD_OF", "traceID": "cd", "spanID": "00000000000000ef"}],
        "tags": [{"key": "rows", "value": 7}, {"key": "otel.status_code", "value": "ERROR"}],
        "logs": [{"timestamp": 3, "fields": [{"key": "event", "value": "retry"}]}]}],
        "processes": {"p1": {"serviceName": "db", "tags": null}}});
    for document in [
        json!({"resourceSpans": proper}),
        json!({"result": {"resourceSpans": proper}}),
        json!({"batches": protobuf}),
        json!({"data": [jaeger], "errors": null}),
        json!([jaeger]),
        jaeger,
    ] {
        assert_eq!(lines(&plain(format!("{document:#}"))), expected, "{document}");
    }
}

#[test]
fn nested_attributes_keep_their_shape() {
    let list = json!({"arrayValue": {"values": [{"boolValue": true}, {"doubleValue": "NaN"}, {"doubleValue": 0.5}, {}]}});
    let more = json!({"attributes": [{"key": "a\"", "value": {"kvlistValue": {"values": [{"key": "b", "value": list}]}}}]});
    let trace = plain(span("s", "a", "", 0, [1, 2], more));
    assert_eq!(trace.data(event(&trace, "a")), Some(r#"{"a\"":{"b":[true,"NaN",0.5,null]}}"#));
}

#[test]
fn only_the_last_line_may_break_off() {
    let [parent, child] =
        [("a", ""), ("b", "a")].map(|(id, parent)| span("s", id, parent, 0, [1, 2], Value::Null));
    let trace = plain(format!("{parent}{{\"resourceLogs\":[]}}\n{}", &child[..90]));
    assert_eq!((trace.len(), trace.torn[0].line, &trace.origin["skipped_lines"]), (2, Some(3), &json!(1)));
    refuses(
        read(format!("{parent}{}\n{child}", &child[..18]), &Options::default()),
        "line 2, column 18: EOF",
    );
    refuses(read(parent.replace("\"1000000\"", "\"soon\""), &Options::default()), "a time must be a number");
    assert_eq!(read(&child, &growing()).unwrap().order().len(), 0);
    assert_eq!(read(format!("{child}{parent}{{\"res"), &growing()).unwrap().order().len(), 4);
}

#[test]
fn a_request_may_be_spread_over_files() {
    let [parent, child] =
        [("a", ""), ("b", "a")].map(|(id, parent)| span("s", id, parent, 0, [1, 2], Value::Null));
    let trace =
        load(&[("1.json", &child), ("2.json", &format!("\n{parent}"))], ".", &Options::default()).unwrap();
    assert_eq!(relation(&trace, "a:begin", "b:begin"), Before);
    assert!(trace.place(event(&trace, "a")).to_string().ends_with("2.json: line 2"));
}

#[test]
fn a_file_that_is_read_in_pieces_keeps_its_lines() {
    let padded = |id: usize| {
        let more = json!({"name": format!("n{id}"), "padding": "x".repeat(100_000)});
        span(&format!("s{}", id % 3), &format!("a{id}"), &format!("a{}", id + 1), 0, [1, 2], more)
    };
    let mut rows = Vec::from_iter((1..=35).map(padded));
    let trace = plain(rows.concat() + "{\"resourceSpans\":[");
    assert_eq!(
        (figures(&trace).missing_parent, figures(&trace).traces, trace.torn[0].line),
        (1, 1, Some(36))
    );
    for id in 1..=35 {
        let begin = event(&trace, &format!("n{id}"));
        assert_eq!((trace.place(begin).line, trace.id(begin)), (Some(id), Some(&*format!("a{id}"))));
        assert!(trace.address(begin).starts_with(&format!("s{}.", id % 3)));
    }
    // This line is the last of a piece.
    rows[10] = rows[10][..100_100].to_owned() + "\n";
    refuses(read(rows.concat(), &Options::default()), "line 11, column 100100");
}
