//! `heddle trace summary`, `order` and `races`.

use serde_json::json;

use crate::{Folder, PING};

const SEATS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/traces/seats");

fn with(lines: &str) -> Folder {
    let folder = Folder::new(PING);
    folder.write("t.jsonl", format!("{{\"heddle\":1}}\n{lines}\n"));
    folder
}

fn seats(command: &str, rest: &str) -> crate::Run {
    Folder::new("").run(&format!("trace {command} {} {rest}", shlex::try_quote(SEATS).unwrap()))
}

#[test]
fn a_folder_of_sites_and_their_joined_lines_are_one_run() {
    let figures = |run: crate::Run| {
        let summary = run.exits(0).json();
        ["processes", "events", "messages", "concurrent_pairs"].map(|field| summary[field].as_u64().unwrap())
    };
    assert_eq!(figures(seats("summary", "--json")), [4, 11, 5, 19]);
    let joined = ["servers", "bob", "alice"]
        .map(|site| std::fs::read_to_string(format!("{SEATS}/{site}.jsonl")).unwrap());
    assert_eq!(
        figures(Folder::new("").answering("trace summary - --json", &joined.concat())),
        [4, 11, 5, 19]
    );
}

#[test]
fn order_shows_the_chain_or_where_it_is_missing() {
    seats("order", "alice:1 charged --expect before")
        .exits(0)
        .says("alice:1 is before bank:2")
        .says("message bank:1");
    seats("order", "charged a1:send --expect after").exits(0);
    seats("order", "alice:1 bank:last --expect independent").exits(1).says("message bank:1");
    seats("order", "bob:reserve charged --expect ordered").exits(1).says("bank:2 follows no event of bob");
    let answer = seats("order", "a2 --json").exits(0).json();
    assert_eq!(
        (&answer["relation"], &answer["pairs"][0]["chain"][1]["link"]),
        (&json!("before"), &json!("message"))
    );
    assert_eq!(seats("order", "alice office --json").json()["relation"], "partly-ordered");
    assert_eq!(seats("order", "'*:1' --json").json()["relations"], json!({"before": 3, "concurrent": 3}));
    seats("order", "alice:9 bob:1").exits(2).complains("`alice` has events 1 to 3");
    seats("order", "carol:1 bob:1").exits(2).complains("the processes are alice, bob, office, bank");
    seats("order", "bob:1").exits(2).complains("give a second");
}

#[test]
fn clocks_suggest_and_never_decide() {
    let folder = with(
        r#"{"process":"a","kind":"mark","time":1000}
{"process":"b","kind":"mark","time":5001000}"#,
    );
    folder
        .run("trace order t.jsonl @2 @3 --expect before")
        .exits(1)
        .says("a:1 is 5.00 ms before b:1, but nothing");
}

#[test]
fn a_models_rendezvous_is_simultaneous() {
    let folder = Folder::new(PING);
    folder.run("check m.pml").exits(1);
    folder.run("trace order heddle-out/m.safety.jsonl m2:send m2:receive --expect simultaneous").exits(0);
}

#[test]
fn races_list_every_candidate() {
    let answer = seats("races", "--json").exits(0).json();
    assert_eq!((&answer["waits"], &answer["race_count"]), (&json!(5), &json!(1)));
    let candidates = answer["races"][0]["candidates"].as_array().unwrap().iter();
    let candidates: Vec<_> =
        candidates.map(|each| json!([each["partner"]["address"], each["taken"]])).collect();
    assert_eq!(candidates, [json!(["alice:1", true]), json!(["bob:1", false])]);
    seats("races", "--deny").exits(1).says("could have taken bob:1");
    seats("races", "office:3 --deny").exits(0).says("No race in 1 wait").says("took bob:1");
    seats("races", "office:2").exits(2).complains("is no wait");
}

#[test]
fn odd_messages_are_findings() {
    let folder = with(
        r#"{"process":"a","kind":"receive","id":"ghost"}
{"process":"a","kind":"send","id":"m","receivers":["b","c"]}
{"process":"b","kind":"receive","id":"m"}
{"process":"b","kind":"receive","id":"m"}
{"process":"b","kind":"send"}"#,
    );
    let run =
        folder.run("trace summary t.jsonl").exits(0).says("never sent: a:1").says("never received by c: a:2");
    run.says("received twice, by b:1 and b:2").says("1 of the sends and receives have no `id`");
}

#[test]
fn bad_traces_are_refused_with_their_lines() {
    let cycle = r#"{"process":"a","kind":"receive","id":1}
{"process":"a","kind":"send","id":2}
{"process":"b","kind":"receive","id":2}
{"process":"b","kind":"send","id":1}"#;
    with(cycle)
        .run("trace races t.jsonl")
        .exits(2)
        .complains("line 2: causal cycle")
        .complains("the send b:2 (t.jsonl: line 5)");
    let broken = with(&cycle.replace(r#""id":2}"#, r#""id":"#)).run("trace summary t.jsonl --json").exits(2);
    assert_eq!(broken.json()["diagnostics"][0]["at"], "t.jsonl:3:34");
    let torn = with("{\"process\":\"a\",\"kind\":\"step\"}\n{\"process\":\"a\",\"ki");
    torn.run("trace summary t.jsonl").exits(0).complains("line 3 breaks off").says("1 event");
}

#[test]
fn control_characters_never_reach_the_terminal() {
    let evil = r"\u001b]0;x\u0007\u009b2J\r\u202e";
    let folder = with(&format!(
        r#"{{"process":"a{evil}","kind":"send","id":"1{evil}","type":"{evil}","at":"{evil}","site":"{evil}","channel":"{evil}","time":9}}
{{"process":"b","kind":"send","id":2,"channel":"{evil}","text":"{evil}","data":"\u009b{}","time":1}}
{{"process":"c","kind":"receive","id":"1{evil}","time":2}}
{{"process":"c","kind":"call","id":"{evil}","type":"{evil}","peer":"{evil}","time":3}}
{{"process":"c","kind":"wait","offers":[{{"kind":"{evil}","peer":"b"}}],"time":4}}
{{"process":"b","kind":"{evil}","time":5}}"#,
        '\u{9b}'
    ));
    for command in
        ["summary", "races", "order", "order --expect after", "deadlocks", "channels", "calls", "timing"]
    {
        for rest in ["", "--json"] {
            let events = if command.starts_with("order") { "'a*' c:1" } else { "" };
            let run = folder.run(&format!("trace {command} t.jsonl {events} {rest}"));
            let steers =
                |character: char| (character.is_control() && character != '\n') || character == '\u{202e}';
            assert!(
                run.code != 2 && !(run.output.clone() + &run.errors).contains(steers),
                "{command} {rest}: {:?}",
                run.output
            );
        }
    }
}

#[test]
fn the_copy_of_a_torn_trace_names_no_lost_event() {
    let folder = with(
        r#"{"process":"a","kind":"step"}
{"process":"b","kind":"step","after":["a:1","a:2"]}
{"process":"a","ki"#,
    );
    let copy = folder.run("trace convert t.jsonl --to heddle").exits(0).output;
    folder.answering("trace order - a:1 b:1 --expect before", &copy).exits(0);
}

#[test]
fn missing_links_prove_no_independence() {
    for id in ["", r#","id":"m""#] {
        let folder = with(&format!(
            "{{\"process\":\"a\",\"kind\":\"step\"}}\n{{\"process\":\"b\",\"kind\":\"receive\"{id}}}"
        ));
        folder.run("trace order t.jsonl a:1 b:1 --expect concurrent").exits(3).says("lack their links");
        folder.run("trace races t.jsonl --deny").exits(3);
    }
}
