//! `--follow`.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};

use crate::{Folder, Run};

fn start(folder: &Folder, line: &str) -> Child {
    folder.command(line).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

/// Reads on until a line has this text. `--idle` ends the output if it never comes.
#[track_caller]
fn await_line(child: &mut Child, wanted: &str) {
    let mut lines = BufReader::with_capacity(1, child.stdout.as_mut().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains(wanted)), "no `{wanted}`");
}

#[test]
fn a_violation_is_reported_once_its_causes_have_arrived() {
    let folder = Folder::new("");
    folder.write(
        "run/a.jsonl",
        "{\"heddle\":1}\n{\"process\":\"a\",\"kind\":\"send\",\"id\":1,\"peer\":\"c\"}\n",
    );
    folder.write("run/c.jsonl", "{\"heddle\":1}\n{\"process\":\"c\",\"kind\":\"receive\",\"id\":2}\n{\"proc");
    let mut child = start(&folder, "trace races run --follow --deny --idle 60s");
    await_line(&mut child, "after 1 event; 1 other still waiting for a cause");
    folder.write("run/b.jsonl", "{\"heddle\":1}\n{\"process\":\"b\",\"kind\":\"send\",\"id\":2}\n");
    let run = Run::from(child.wait_with_output().unwrap()).exits(1).says("could have taken a:1");
    assert!(!run.output.contains("at the end") && run.errors.is_empty(), "{}{}", run.output, run.errors);
}

#[test]
fn a_stream_is_judged_whole_when_it_ends() {
    let folder = Folder::new("");
    let mut child = start(&folder, "trace summary - --follow --idle 60s");
    let mut input = child.stdin.take().unwrap();
    input.write_all(b"{\"heddle\":1}\n{\"process\":\"a\",\"kind\":\"step\"}\n{\"process\":\"b\",").unwrap();
    await_line(&mut child, "1 process, 1 event");
    input.write_all(b"\"kind\":\"receive\",\"id\":1}\n").unwrap();
    drop(input);
    Run::from(child.wait_with_output().unwrap()).exits(0).says("at the end").says("never sent: b:1");
}

#[test]
fn json_is_one_object_at_the_end() {
    let folder = Folder::new("");
    folder.write("t.jsonl", "{\"heddle\":1}\n{\"process\":\"a\",\"kind\":\"step\"}\n");
    assert_eq!(folder.run("trace summary t.jsonl --follow --idle 200ms --json").exits(0).json()["events"], 1);
    folder.run("trace summary missing.jsonl --follow").exits(2).complains("missing.jsonl");
}
