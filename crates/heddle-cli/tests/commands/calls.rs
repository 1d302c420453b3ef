//! `heddle trace calls`.

use serde_json::json;

use crate::Folder;

pub const PRINT_SERVER: &str = include_str!("../../../../examples/traces/print_server.jsonl");
pub const PRINT_SERVER_BUG: &str = include_str!("../../../../examples/traces/print_server_bug.jsonl");

pub fn with_trace(text: &str) -> Folder {
    let folder = Folder::new("");
    folder.write("run.jsonl", text);
    folder
}

#[test]
fn the_print_server_dispatches_a_job_twice_and_its_twin_does_not() {
    let folder = with_trace(PRINT_SERVER_BUG);
    folder
        .run("trace calls run.jsonl")
        .exits(1)
        .says("call job1 (print from alice to printers) was dispatched twice")
        .says("> printers:2 dispatch job1 to printer1 server.rs:41")
        .says("> printers:6 dispatch job1 to printer2 server.rs:53");
    let report = folder.run("trace calls run.jsonl --json").exits(1).json();
    let problem = &report["problems"][0];
    assert_eq!(
        json!([
            report["verdict"],
            report["problem_count"],
            problem["kind"],
            problem["step"],
            problem["events"][1]["at"]
        ]),
        json!(["fail", 1, "repeated-step", "dispatch", "server.rs:53"])
    );
    with_trace(PRINT_SERVER)
        .run("trace calls run.jsonl")
        .exits(0)
        .says("printers printer2 2 2 printers printer1 1 1")
        .says("job1 alice printers print printer1 completed 300 µs 40.0 ms 41.2 ms");
}

#[test]
fn a_call_that_the_log_cuts_off_is_a_violation_only_if_the_run_is_over() {
    let lines = Vec::from_iter(PRINT_SERVER.lines().skip(1).take(6));
    let folder = with_trace(&format!("{{\"heddle\":1}}\n{}\n", lines.join("\n")));
    folder.run("trace calls run.jsonl").exits(3).says("has no `return` by printer1").says("add --complete");
    folder.run("trace calls run.jsonl --complete").exits(1).says("has no `return` by printer1");
}

#[test]
fn a_step_with_no_id_is_no_pass_and_a_reason_is_harmless() {
    with_trace(r#"{"process":"a","kind":"call","peer":"b"}"#)
        .run("trace calls run.jsonl --complete")
        .exits(3)
        .says("no `id`");
    let rejected = r#"{"process":"a","kind":"call","id":1,"peer":"b\u001b[2J"}
{"process":"a","kind":"reject","id":1,"reason":"no-such-destination\u0007"}"#;
    let run =
        with_trace(rejected).run("trace calls run.jsonl").exits(1).says("was rejected: no such destination");
    assert!(!run.output.contains(['\u{1b}', '\u{7}']));
}
