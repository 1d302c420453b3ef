//! `heddle replay`, and the traces that it reads.

use heddle_testing::{random_faulty_model, random_model};
use serde_json::json;

use crate::{Folder, LOCKS, PING, STARVING};

const REPLAY: &str = "replay heddle-out/m.safety.jsonl";

/// Stored traces must open in every later release, so this text must never be brought up to date.
const STORED: &str = r#"{"heddle":1,"command":"check","model":"m.pml","defines":[],"property":"safety","steps":4,"ending":{"kind":"assertion","message":"the assertion failed","at":"m.pml:8:5","text":"assert(answer == 7)"}}
{"process":"client[0]","kind":"send","id":"m1","peer":"server[1]","channel":"request","type":"ping","data":["ping",7],"at":"m.pml:6:5","step":1,"text":"request ! ping, 7"}
{"process":"server[1]","kind":"receive","id":"m1","peer":"client[0]","channel":"request","type":"ping","data":["ping",7],"at":"m.pml:12:5","step":2,"text":"request ? ping, number","changes":{"server[1]:number":7}}
{"process":"server[1]","kind":"send","id":"m2","peer":"client[0]","channel":"reply","type":"pong","data":["pong",8],"at":"m.pml:13:5","step":3,"text":"reply ! pong, number + 1"}
{"process":"client[0]","kind":"receive","id":"m2","peer":"server[1]","channel":"reply","type":"pong","data":["pong",8],"at":"m.pml:7:5","step":3,"text":"reply ? pong, answer","changes":{"client[0]:answer":8}}
{"process":"client[0]","kind":"step","at":"m.pml:8:5","step":4,"text":"assert(answer == 7)"}
"#;

fn checked(model: &str) -> Folder {
    let folder = Folder::new(model);
    folder.run("check m.pml").exits(1);
    folder
}

#[test]
fn a_stored_trace_replays_with_a_chart() {
    let folder = Folder::new(PING);
    folder.write("old.jsonl", STORED);
    let run = folder.run("replay old.jsonl").exits(1).says("with answer = 8");
    let chart = "
  step  client[0]  server[1]  message
     1  ●          │          send (ping,7) on request
     2  ├─────────▶│          receive (ping,7) on request (from step 1)
     3  │◀─────────┤          (pong,8) on reply
";
    assert!(run.output.contains(chart), "{}", run.output);
    // A new trace only adds fields.
    let new = checked(PING);
    for (line, stored) in new.read("heddle-out/m.safety.jsonl").lines().zip(STORED.lines()) {
        assert!(line.starts_with(stored.strip_suffix('}').unwrap()), "{line}");
    }
    new.write("old.jsonl", new.read("heddle-out/m.safety.jsonl"));
    assert_eq!(new.run("replay old.jsonl").output, run.output);
}

#[test]
fn the_lines_of_different_processes_may_come_in_any_order() {
    let (folder, mut lines) = (Folder::new(PING), Vec::from_iter(STORED.lines()));
    folder.write("old.jsonl", STORED);
    lines[1..].sort_by_key(|line| line.starts_with("{\"process\":\"client"));
    folder.write("sorted.jsonl", format!("\u{feff}{}\r\n\r\n", lines.join("\r\n")));
    assert_eq!(folder.run("replay sorted.jsonl").exits(1).output, folder.run("replay old.jsonl").output);
}

#[test]
fn saved_runs_of_random_models_replay_as_they_were_made() {
    let mut violations = 0;
    for seed in 0..40 {
        let folder =
            Folder::new(if seed % 2 == 0 { random_model(seed) } else { random_faulty_model(seed) }.text);
        let made = folder.run(&format!("simulate m.pml --seed {seed} --steps 200 --out . --json"));
        let again = folder.run("replay m.simulate.jsonl --json").exits(made.code).json();
        for field in ["events", "state", "ending"] {
            assert_eq!(again[field], made.json()[field], "{field} for seed {seed}");
        }
        let report = folder.run("check m.pml --keep-going --memory 32M --json").json();
        let properties = report["properties"].as_array().unwrap();
        for found in properties.iter().flat_map(|each| each["violations"].as_array().unwrap()) {
            let again = folder.run(&format!("replay {} --json", found["trace"])).exits(1).json();
            assert_eq!(again["steps"], found["steps"], "seed {seed}");
            violations += 1;
        }
    }
    assert!(violations > 10, "only {violations} violations");
}

#[test]
fn a_step_shows_the_state_there() {
    let folder = checked(PING);
    let state = &folder.run(&format!("{REPLAY} --step 1 --json")).exits(0).json()["state"];
    assert_eq!(state["channels"]["request"], json!([["ping", 7]]));
    assert_eq!(state["variables"], json!({"client[0]:answer": 0, "server[1]:number": 0}));
    folder.run(&format!("{REPLAY} --step 5")).exits(2).complains("the run has 4 steps");
    let run = folder.answering(&format!("{REPLAY} -i"), "\n\nb\nv\nq\n").exits(1);
    assert!(!run.says("number = 7").says("request = [(ping,7)]").output.contains("Assertion"));
    folder.answering(&format!("{REPLAY} -i"), "4\n").says("Assertion failed");
}

#[test]
fn a_trace_follows_edits_to_its_model() {
    let folder = checked(PING);
    folder.write("m.pml", format!("/* New\n lines. */ byte unused;\n{PING}"));
    folder.run(REPLAY).exits(1).says("at m.pml:10");
    folder.write("m.pml", PING.replace("number + 1", "number"));
    folder.run(REPLAY).exits(0).says("no longer ends as it was recorded");
    folder.write("m.pml", LOCKS);
    folder
        .run(REPLAY)
        .exits(2)
        .complains("in step 1, client[0] cannot run `request ! ping, 7`")
        .complains("left[0], line 3: !a");
}

#[test]
fn a_recorded_verdict_is_not_repeated_for_a_changed_model() {
    let (folder, replay) = (checked(STARVING), "replay heddle-out/m.finishes.jsonl");
    folder.run(replay).exits(1).says("repeat for ever");
    folder.write("m.pml", STARVING.replace("<> done", "<> tick"));
    folder.run(replay).exits(3).says("no longer states this formula");
    folder.write("m.pml", STARVING.replace("bit tick,", "bit tick = 1,"));
    folder.run(replay).exits(3).says("step 1 is not what it was");
}

#[test]
fn the_model_is_found_from_another_folder_or_done_without() {
    let folder = checked(PING);
    std::fs::create_dir(folder.path("moved")).unwrap();
    for name in ["m.pml", "heddle-out"] {
        std::fs::rename(folder.path(name), folder.path("moved").join(name)).unwrap();
    }
    let replay = "replay moved/heddle-out/m.safety.jsonl";
    folder.run(replay).exits(1).says("with answer = 8");
    std::fs::rename(folder.path("moved/m.pml"), folder.path("other.pml")).unwrap();
    folder.run(replay).exits(1).complains("m.pml is missing").says("As recorded, after 4 steps");
    folder.run(&format!("{replay} --model other.pml")).exits(1).says("at other.pml:8");
}

#[test]
fn a_trace_that_no_model_made_is_shown() {
    let folder = Folder::new("");
    let lines = [
        json!({"heddle": 1}),
        json!({"process": "n1", "kind": "send", "id": "m7", "peer": "n2", "type": "prepare"}),
        json!({"process": "n2", "kind": "receive", "id": "m7", "at": "node.rs:88"}),
    ];
    folder.write("log.jsonl", lines.map(|line| format!("{line}\n")).concat());
    folder.run("replay log.jsonl").exits(0).says("node.rs:88").says("receive prepare (from step 1)");
}

#[test]
fn damaged_traces() {
    let folder = Folder::new(PING);
    folder.write("torn.jsonl", &STORED[..STORED.len() - 20]);
    folder.run("replay torn.jsonl").exits(3).complains("has lost its end");
    folder.write("broken.jsonl", STORED.replace("\"kind\":\"send\",", ""));
    folder.run("replay broken.jsonl").exits(2).complains("broken.jsonl: line 2");
    folder.run("replay m.pml").exits(2).complains("not a Heddle trace");
    assert!(folder.run("replay missing --json").exits(2).json()["error"].is_string());
}
