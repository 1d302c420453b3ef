//! `heddle trace deadlocks` and `channels`, on a log and on the runs of models.

use heddle_testing::{random_model, random_network};
use serde_json::{Value, json};

use crate::{Folder, LOCKS, PING};

const PARTIAL: &str = include_str!("../../../../examples/traces/partial_deadlock.jsonl");
const TRACE: &str = "heddle-out/m.safety.jsonl";

/// `sender` fills the channel with what `receiver` does not want first.
const WRONG_ORDER: &str = "mtype = { ack, nak };
chan c = [2] of { mtype };
active proctype sender() { c ! nak; c ! ack; c ! ack }
active proctype receiver() { c ? ack }
";

/// That model's counterexample from before traces had waits. This text must never be brought up to date.
const STORED: &str = r#"{"heddle":1,"command":"check","model":"m.pml","defines":[],"property":"safety","steps":2,"ending":{"kind":"deadlock"}}
{"process":"sender[0]","kind":"send","id":"m1","channel":"c","type":"nak","data":["nak"],"at":"m.pml:3:28","step":1,"text":"c ! nak"}
{"process":"sender[0]","kind":"send","id":"m2","channel":"c","type":"ack","data":["ack"],"at":"m.pml:3:37","step":2,"text":"c ! ack"}
"#;

fn checked(model: &str) -> Folder {
    let folder = Folder::new(model);
    folder.run("check m.pml").exits(1);
    folder
}

fn with_partial() -> Folder {
    let folder = Folder::new("");
    folder.write("t.jsonl", PARTIAL);
    folder
}

fn lines(folder: &Folder, name: &str) -> Vec<Value> {
    folder.read(name).lines().skip(1).map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn a_partial_deadlock_shows_its_cycle_and_who_is_behind_it() {
    let folder = with_partial();
    (folder.run("trace deadlocks t.jsonl").exits(1).says("orders → stock → orders"))
        .says("orders:4 to send item on reserve stock orders.rs:20")
        .says("Stuck behind them: web:1 for the result of checkout c1 orders web.rs:31")
        .says("3 deadlocked, 1 running, 1 idle at a valid end");
    let report = folder.run("trace deadlocks t.jsonl --json --limit 1").exits(1).json();
    assert_eq!((&report["deadlocked_count"], &report["deadlocked"]), (&json!(3), &json!(["orders"])));
    assert_eq!(
        report["deadlocks"][0]["core"][0]["offers"][0]["waits_for"],
        json!([{"process": "stock", "state": "deadlocked"}])
    );

    folder.write("open.jsonl", PARTIAL.replace("\"receivers\"", "\"x\""));
    folder.run("trace deadlocks open.jsonl").exits(3).says("Suspected:").says("declare its channel's");
}

#[test]
fn a_trace_with_no_waits_proves_nothing_unless_all_have_ended() {
    let folder = Folder::new("");
    folder.write("t.jsonl", "{\"heddle\":1}\n{\"process\":\"a\",\"kind\":\"step\"}\n");
    folder.run("trace deadlocks t.jsonl").exits(3).says("records no waits");
    folder.write("t.jsonl", "{\"heddle\":1}\n{\"process\":\"a\",\"kind\":\"exit\"}\n");
    folder.run("trace deadlocks t.jsonl").exits(0).says("No deadlock");
}

#[test]
fn control_characters_do_not_reach_the_terminal() {
    let folder = Folder::new("");
    let wait = r#"{"process":"a\u001b","kind":"wait","at":"\u001b","text":"\u001b[","offers":[{"kind":"\u001b","peer":"a\u001b","text":"\u001b"},{"kind":"receive","channel":"\u001b","type":"\u001b"}]}"#;
    folder.write("t.jsonl", format!("{{\"heddle\":1}}\n{wait}\n"));
    for command in ["deadlocks", "channels"] {
        let output = folder.run(&format!("trace {command} t.jsonl")).output;
        assert!(output.contains('\u{fffd}') && !output.contains('\u{1b}'), "{output}");
    }
}

#[test]
fn a_counterexample_shows_who_waits_for_whom() {
    (checked(LOCKS).run(&format!("trace deadlocks {TRACE}")).exits(1))
        .says("2 processes wait for each other")
        .says("on condition !b right[1] m.pml:4:");
    let folder = checked(WRONG_ORDER);
    folder.run(&format!("trace deadlocks {TRACE}")).exits(1).says("sender[0] → receiver[1] → sender[0]");
    folder.run(&format!("trace channels {TRACE}")).exits(0).says("c both ready, but no offer matches 2 of 2");
}

#[test]
fn a_trace_from_before_waits_replays_alike_and_is_still_a_deadlock() {
    let folder = checked(WRONG_ORDER);
    let new = ["", "--json"].map(|flag| folder.run(&format!("replay {TRACE} {flag}")).exits(1).output);
    folder.write(TRACE, STORED);
    assert_eq!(["", "--json"].map(|flag| folder.run(&format!("replay {TRACE} {flag}")).exits(1).output), new);
    folder.run(&format!("trace deadlocks {TRACE}")).exits(1).says("the run ends in one");
}

#[test]
fn processes_and_channels_of_one_name_are_told_apart() {
    let folder = Folder::new(
        "proctype child() { chan c = [1] of { bit }; c ! 1 }
        init { run child(); _nr_pr == 1; run child(); _nr_pr == 1 }",
    );
    let made = folder.run("simulate m.pml --out . --json").exits(0).json();
    let channels =
        lines(&folder, "m.simulate.jsonl").into_iter().filter_map(|line| line.get("channel").cloned());
    assert_eq!(channels.collect::<Value>(), json!(["child[1]:c", "child[1]#2:c"]));
    assert_eq!(folder.run("trace summary m.simulate.jsonl --json").json()["processes"], 3);
    assert_eq!(folder.run("replay m.simulate.jsonl --json").exits(0).json()["events"], made["events"]);
}

#[test]
fn a_choice_among_channels_lists_its_offers() {
    let folder = Folder::new(
        "chan a = [1] of { byte }; chan b = [0] of { byte }; chan c = [1] of { byte }; byte x = 3;
        active proctype P() { a ! 7; if :: a ? _ :: b ? eval(x) :: b ! x + 1 :: x == 0 -> c ? _ fi }",
    );
    folder.run("simulate m.pml --out .").exits(0);
    let lines = lines(&folder, "m.simulate.jsonl");
    assert_eq!((&lines[1]["channel"], &lines[1]["capacity"]), (&json!("b"), &json!(0)));
    let offers = json!([
        {"kind": "receive", "channel": "a"},
        {"kind": "receive", "channel": "b", "data": [3]},
        {"kind": "send", "channel": "b", "data": [4]},
    ]);
    assert_eq!(lines[2]["offers"], offers);
}

#[test]
fn a_message_behind_the_first_is_no_candidate_unless_the_receive_searches() {
    for (receive, races) in [("?", 0), ("??", 1)] {
        let folder = Folder::new(format!(
            "chan c = [2] of {{ byte }};
            active proctype sender() {{ c ! 1; c ! 2 }}
            active proctype receiver() {{ if :: c {receive} 1 :: c {receive} 2 fi; c ? _ }}"
        ));
        folder.run("simulate m.pml --seed 1 --out .").exits(0);
        assert_eq!(
            folder.run("trace races m.simulate.jsonl --json").json()["race_count"],
            races,
            "{receive}"
        );
    }
    // Either sender's first message can be the first of the channel, but only one of them would be taken.
    for (other, races) in [(1, 1), (3, 0)] {
        let folder = Folder::new(format!(
            "chan c = [3] of {{ byte }};
            active proctype one() {{ c ! 1 }}
            active proctype other() {{ len(c) > 0; c ! {other}; c ! 1 }}
            active proctype receiver() {{ len(c) == 3; c ? 1 }}"
        ));
        folder.run("simulate m.pml --out .").exits(0);
        assert_eq!(folder.run("trace races m.simulate.jsonl --json").json()["race_count"], races, "{other}");
    }
}

/// The simulator's own last state is the reference.
#[test]
fn random_models_end_as_their_traces_say() {
    let mut deadlocks = 0;
    for seed in 0..60 {
        let folder = Folder::new(if seed % 2 == 0 { random_model(seed) } else { random_network(seed) }.text);
        let made = folder.run(&format!("simulate m.pml --seed {seed} --steps 200 --out . --json")).json();
        let report = folder.run("trace deadlocks m.simulate.jsonl --json").json();
        let is_deadlock = made["ending"]["kind"] == "deadlock";
        assert_eq!(
            (report["verdict"] == "fail", report["deadlocked_count"] != 0),
            (is_deadlock, is_deadlock),
            "seed {seed}"
        );
        assert_eq!(report["suspected_count"], 0, "seed {seed}");
        deadlocks += usize::from(is_deadlock);

        let channels = folder.run("trace channels m.simulate.jsonl --json").exits(0).json();
        let globals =
            made["state"]["channels"].as_object().unwrap().iter().filter(|(name, _)| !name.contains(':'));
        for (name, messages) in globals {
            let shown =
                channels["channels"].as_array().unwrap().iter().find(|shown| shown["channel"] == *name);
            let held = shown.map_or(json!(0), |shown| shown["messages"].clone());
            assert_eq!(held, messages.as_array().unwrap().len(), "seed {seed}");
        }
    }
    assert!(deadlocks > 5, "{deadlocks}");
}

#[test]
fn channels_are_shown_at_a_cut_and_between_two() {
    let folder = checked(PING);
    let channels = |options: &str| folder.run(&format!("trace channels {TRACE} {options}"));
    channels("--at start").exits(0).says("request receiver waiting 0 of 1 server[1]:1");
    channels("--at client[0]:1").exits(0).says("request both ready 1 of 1").says("client[0]:1 [\"ping\",7]");
    assert_eq!(channels("--at step=2").output, channels("--at server[1]:1").output);
    channels("--at step=2").says("reply both ready rendezvous server[1]:2 client[0]:2");
    channels("--from step=1 --channel request")
        .says("1 transition")
        .says("request both ready → empty 0 server[1]:1");
    channels("--from step=2 --to step=1").exits(2).complains("--to is before --from");
    channels("--at time=5").exits(2).complains("no event has a `time`");
    channels("--at client[0]:9").exits(2).complains("has events 1 to 3");
    channels("--channel nothing").exits(2).complains("no channel or process `nothing`");
}
