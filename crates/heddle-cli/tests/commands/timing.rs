//! `heddle trace timing`.

use serde_json::json;

use crate::calls::{PRINT_SERVER, PRINT_SERVER_BUG, with_trace};
use crate::{Folder, PING};

#[test]
fn a_run_is_broken_down_and_measured_between_events() {
    let folder = with_trace(PRINT_SERVER);
    folder
        .run("trace timing run.jsonl")
        .exits(0)
        .says("The clocks agree with causality")
        .says("alice - 900 µs 2% 300 µs 1% 40.0 ms 97% -")
        .says("Critical path: 41.2 ms, from alice:1 to alice:2")
        .says("in printer1 40.0 ms 97% 1");
    let report =
        folder.run("trace timing run.jsonl --from job2:call --to job2:result --json").exits(0).json();
    assert_eq!(
        json!([report["between"]["time"], report["critical_path"]["length"]]),
        json!([11_300_000, 11_300_000])
    );
    folder.run("trace timing run.jsonl --to nothing").exits(2).complains("`nothing` names no event");
    folder.run("trace timing run.jsonl --operation print").exits(2).complains("no request");
}

#[test]
fn a_correction_is_shown_with_its_reason() {
    let early = PRINT_SERVER.replace(r#""time":13300000"#, r#""time":12000000"#);
    with_trace(&early)
        .run("trace timing run.jsonl")
        .exits(0)
        .says("no constant offsets fit all the messages")
        .says("bob:2 is 800 µs before its cause printer2:3");
}

#[test]
fn two_runs_are_set_side_by_side() {
    let folder = with_trace(PRINT_SERVER_BUG);
    folder.write("good.jsonl", PRINT_SERVER);
    folder
        .run("trace timing run.jsonl --against good.jsonl")
        .exits(0)
        .says("duration 42.2 ms 63.0 ms +20.8 ms +49.3%");
    let report = folder.run("trace timing run.jsonl --against good.jsonl --json").json();
    let expected = json!({"owner": "printers", "name": "print", "measure": "p50", "before": 21_300_000, "after": 41_200_000});
    assert_eq!(report["changes"]["calls"][0], expected);
}

#[test]
fn a_model_s_run_is_counted_in_steps() {
    let folder = Folder::new(PING);
    folder.write("timed.jsonl", PRINT_SERVER);
    folder.run("check m.pml").exits(1);
    folder
        .run("trace timing heddle-out/m.safety.jsonl")
        .exits(0)
        .says("This trace has no times")
        .says("Critical path: 4 steps");
    folder
        .run("trace timing heddle-out/m.safety.jsonl --from send --to receive")
        .exits(2)
        .complains("no `time`");
    folder
        .run("trace timing heddle-out/m.safety.jsonl --against timed.jsonl")
        .exits(2)
        .complains("cannot be compared");
}

#[test]
fn a_folder_of_requests_is_grouped_and_the_slow_are_explained() {
    let folder = Folder::new("");
    for request in 0..100 {
        let (cache, query) = if request % 10 == 0 { ("miss", 9000 + request) } else { ("hit", 1000) };
        let span = |id: &str, name: &str, start: u64, duration: u64, parents: &[&str]| {
            let references = parents.iter().map(
                |parent| json!({"refType": "CHILD_OF", "traceID": format!("a{request}"), "spanID": parent}),
            );
            json!({
                "traceID": format!("a{request}"), "spanID": id, "operationName": name, "startTime": start, "duration": duration,
                "references": Vec::from_iter(references), "processID": "p", "tags": [{"key": "cache", "type": "string", "value": cache}],
            })
        };
        let spans = [span("1", "page", 1000, query + 200, &[]), span("2", "query", 1100, query, &["1"])];
        folder.write(
            &format!("spans/{request}.json"),
            json!({"spans": spans, "processes": {"p": {"serviceName": "web"}}}).to_string(),
        );
    }
    folder
        .run("trace timing spans")
        .exits(0)
        .says("web: page 100 1.20 ms 1.20 ms 9.28 ms 9.29 ms 0")
        .says("a90 (9.29 ms)")
        .says("web: query +8.04 ms 100%")
        .says("cache = \"miss\" 0% 100%");
    folder.run("trace timing spans --request a90").exits(0).says("Critical path of web: page: 9.29 ms");
    folder.run("trace timing spans --slow 80").exits(2).complains("at most 50");
}
