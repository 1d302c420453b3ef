//! `heddle trace check` and `heddle trace query`.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::{Folder, Run};

const ASK: &str = "{\"process\":\"a\",\"kind\":\"mark\",\"type\":\"ask\",\"data\":{\"tx\":1}}\n";
const ANSWER: &str = "{\"process\":\"a\",\"kind\":\"mark\",\"type\":\"answer\",\"data\":{\"tx\":1}}\n";

fn with_examples() -> Folder {
    let folder = Folder::new("");
    folder.write("good.jsonl", include_str!("../../../../examples/traces/buffer.jsonl"));
    folder.write("bad.jsonl", include_str!("../../../../examples/traces/buffer_bug.jsonl"));
    folder.write("buffer.rules", include_str!("../../../../examples/traces/buffer.rules"));
    folder.write("printers.jsonl", include_str!("../../../../examples/traces/print_server_bug.jsonl"));
    folder
}

fn each(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

#[test]
fn the_buffers_bounds_are_caught_although_the_lines_keep_them() {
    let folder = with_examples();
    folder.run("trace check good.jsonl --rules buffer.rules").exits(0).says("No violation of 4 rules");
    let run = folder.run("trace check bad.jsonl --rules buffer.rules").exits(1);
    run.says("could happen: violated after producer:6 (count(put) = 3, count(get) = 0)")
        .says("> producer:6 mark put")
        .says("item = 4: producer:10 has no `get` in its causal future");
    let report = folder.run("trace check bad.jsonl --rules buffer.rules --json --limit 2").exits(1).json();
    assert_eq!(each(&report["rules"], "outcome"), Value::from(vec!["could-happen"; 4]));
    let underflow = &report["rules"][1]["findings"][0];
    assert_eq!(underflow["values"], json!({"count(get)": 4, "count(put)": 3}));
    assert_eq!(
        (&underflow["order"], &underflow["order_length"]),
        (&json!(["consumer:8", "consumer:11"]), &json!(7))
    );
}

#[test]
fn rules_speak_of_calls_and_of_a_models_run() {
    let folder = with_examples();
    let run =
        folder.run("trace check printers.jsonl --rule 'invariant count(dispatch(print)) <= 1 per file'");
    run.exits(1).says("happened: file = report.pdf");
    folder.write("m.pml", crate::PING);
    folder.run("check m.pml --out .").exits(1);
    let check = |rule: &str| folder.run(&format!("trace check m.safety.jsonl --rule '{rule}'"));
    check("every send(pong) preceded by receive(ping, process == server[1])").exits(0);
    check("p[ping; -> pong] when data[1] == last(ping, data[1])").exits(1).says("comes directly after");
}

#[test]
fn what_proves_nothing_is_inconclusive() {
    let folder = with_examples();
    let check = |flags: &str| folder.run(&format!("trace check good.jsonl {flags}"));
    check("--rule 'every gte preceded by put'").exits(3).says("vacuous: `gte` occurs nowhere");
    check("--rule 'every gte preceded by put' --allow-vacuous").exits(0).says("vacuous");
    check("--rule 'every get preceded by put per itme'")
        .exits(3)
        .says("8 matching events without the key `itme`");
    check("--rule '~[get; -> put] per item' --require-coverage").exits(3).says("never refused");
    folder.write("cut.jsonl", ASK);
    let rule = "trace check cut.jsonl --rule 'rare answer every ask followed by answer per tx'";
    folder.run(rule).exits(3).says("open: tx = 1").says("--complete");
    folder.run(&format!("{rule} --complete")).exits(1).says("happened: tx = 1");
}

#[test]
fn each_argument_is_a_run_and_a_folder_is_one_too() {
    let folder = Folder::new("");
    folder.write("runs/1.jsonl", ASK);
    folder.write("runs/2.jsonl", ANSWER);
    let rule = "--rule '~[ask; -> answer]'";
    folder.run(&format!("trace check runs {rule}")).exits(1);
    folder.run(&format!("trace check runs/1.jsonl {rule}")).exits(3);
    for runs in ["runs/1.jsonl runs/2.jsonl", "--each runs"] {
        assert_eq!(folder.run(&format!("trace check {runs} {rule} --json")).exits(0).json()["runs"], 2);
    }
    folder.run("trace check --each runs --rule 'never answer'").exits(1).says("2.jsonl: a:1 matches");
}

#[test]
fn faults_in_rules_are_shown_in_place() {
    let folder = Folder::new("");
    folder.write("f.rules", "\u{FEFF}a[x; -> y]\r\nnever tx == 4\r\n");
    folder.run("trace check --rules f.rules").exits(2).complains("f.rules:2:7").complains("^^^^^^^");
    folder.write("f.rules", "\n\na[x; -> y]\n");
    folder.run("trace check --rules f.rules").exits(0).says("no contradiction");
    let report = folder.run("trace check absent --rules f.rules --rule '~[x; -> y]' --json").exits(2).json();
    assert_eq!(each(&report["diagnostics"], "at"), json!(["rule 1:1:1", "f.rules:3:1"]));
    folder.run("trace check --rule '# nothing'").exits(2).complains("no rule");
    folder.run("trace check --rules absent").exits(2).complains("cannot read absent");
}

#[test]
fn text_from_a_trace_or_a_rule_stays_text() {
    let folder = Folder::new("");
    folder.write("t.jsonl", r#"{"process":"\u0007p","kind":"x","data":{"k":"\u0007"}}"#);
    for command in ["check t.jsonl --rule '\"\x07\": never x || \"\x07\" per k'", "query t.jsonl"] {
        let run = folder.run(&format!("trace {command}"));
        assert!(run.output.contains("\u{FFFD}p:1") && !run.output.contains('\x07'), "{}", run.output);
    }
}

#[test]
fn following_waits_for_an_obligation_and_stops_at_a_violation() {
    let folder = Folder::new("");
    let command = "trace check - --follow --rule 'every ask followed by answer' --rule '~[answer; -> ask]'";
    folder.answering(command, &[ASK, ANSWER].concat()).exits(0);
    let mut child = folder.command(command).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut still_open = child.stdin.take().unwrap();
    still_open.write_all([ASK, ANSWER, ASK].concat().as_bytes()).unwrap();
    Run::from(child.wait_with_output().unwrap()).exits(1).says("a:3 comes directly after a:2");
}

#[test]
fn a_query_finds_events_by_pattern_and_by_order() {
    let folder = with_examples();
    let found = |arguments: &str| {
        each(
            &folder.run(&format!("trace query bad.jsonl {arguments} --json")).exits(0).json()["events"],
            "address",
        )
    };
    assert_eq!(found("'get(data.item > 2)'"), json!(["consumer:8", "consumer:11"]));
    assert_eq!(
        found("'put || get' --rules buffer.rules --past consumer:3"),
        json!(["producer:1", "consumer:3"])
    );
    assert_eq!(found("put --future consumer:2"), json!(["producer:6", "producer:10"]));
    assert_eq!(found("mark --concurrent producer:6"), json!(["consumer:3", "consumer:5"]));
    assert_eq!(folder.run("trace query bad.jsonl 'receive(filled)' --count").exits(0).output, "4\n");
    folder.run("trace query bad.jsonl --limit 1").exits(0).says("and 23 more").says("24 of 24 events");
    folder.run("trace query bad.jsonl 'put get'").exits(2).complains("the pattern:1:5");
    folder.run("trace query bad.jsonl --past nobody:1").exits(2).complains("names no event");
}

#[test]
fn a_slip_in_a_forbidden_pattern_is_no_pass() {
    let folder = Folder::new("");
    folder.write("t.jsonl", format!("{}{ANSWER}", ASK.replace("tx", "n")));
    let check = |rule: &str| folder.run(&format!("trace check t.jsonl --rule '{rule}'"));
    check("never ask(data.n > limit)").exits(2).complains("names no field");
    check("never count(ask) > limit").exits(2).complains("names no field");
    check("never ask(data.tx > 0)").exits(3).says("`data.tx` occurs nowhere");
    check("never answer(data.tx > 1)").exits(0);
    check("ltl always !(data.tx > 1)").exits(0);
    check("ltl always !(data.txx > 1)").exits(3);
}

#[test]
fn callers_may_count_their_ids_apart() {
    let folder = Folder::new("");
    let lines = r#"{"process":"a","kind":"call","id":1,"peer":"s","type":"read"}
        {"process":"s","kind":"accept","id":1}
        {"process":"s","kind":"return","id":1}
        {"process":"b","kind":"call","id":1,"peer":"t","type":"write"}
        {"process":"t","kind":"accept","id":1}
        {"process":"t","kind":"exit"}"#;
    folder.write("t.jsonl", lines);
    folder.run("trace check t.jsonl --rule 'never accept(write)'").exits(1).says("t:1");
    assert_eq!(folder.run("trace deadlocks t.jsonl --json").exits(1).json()["deadlocked"], json!(["b"]));
}
