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

/// `P` and `Q` wait for each other, unless `Q`'s further option or the rest of the model helps.
fn after_twenty_steps(option: &str, rest: &str) -> Folder {
    let folder = Folder::new(format!(
        "chan a = [1] of {{ bit }}; chan b = [1] of {{ bit }}; byte x, y;
        active proctype P() {{ a ? _; b ! 1 }}
        active proctype Q() {{ if :: b ? _ {option} fi; a ! 1 }}
        {rest}"
    ));
    folder.run("simulate m.pml --seed 1 --steps 20 --out .").exits(0);
    folder
}

const SPINNER: &str = "active proctype R() { do :: x++ od }";

#[test]
fn a_run_that_could_go_on_shows_only_certain_deadlocks() {
    let spin = "do :: x++ :: x == 200 -> break od";
    let mut wrong = Vec::new();
    for (option, rest, deadlocked) in [
        ("", SPINNER.to_owned(), 2),
        (":: y == 1", SPINNER.to_owned(), 2),
        (":: x == 200", SPINNER.to_owned(), 0),
        (":: timeout", SPINNER.to_owned(), 0),
        (":: _nr_pr == 2", format!("active proctype R() {{ {spin} }}"), 0),
        (":: R@there", format!("active proctype R() {{ {spin}; there: y++ }}"), 0),
        ("", format!("proctype S() {{ b ! 1 }} init {{ {spin}; run S() }}"), 0),
        ("", format!("proctype S(chan c) {{ c ! 1 }} init {{ {spin}; run S(b) }}"), 0),
        ("", format!("{SPINNER} active proctype S() provided (y == 1) {{ b ! 1 }}"), 0),
        ("", format!("{SPINNER} active proctype S() provided (y == 1) {{ b ? _ }}"), 3),
        (":: y == 0", "active proctype R() priority 2 { do :: x++ od }".to_owned(), 0),
        ("", "active proctype R() priority 2 { do :: x++ od }".to_owned(), 2),
        (":: y == 1", format!("active proctype R() {{ atomic {{ y = 1; {spin} }} }}"), 0),
        // `S` has no events.
        (
            "",
            "active proctype S() { y++; b ! 1 } active proctype R() priority 2 { do :: x++ od }".to_owned(),
            0,
        ),
    ] {
        let run = after_twenty_steps(option, &rest).run("trace deadlocks m.simulate.jsonl --json");
        let report = run.json();
        let verdict = if deadlocked > 0 { "fail" } else { "pass" };
        if report["deadlocked_count"] != deadlocked || report["verdict"] != verdict {
            wrong.push(format!("{option}, {rest}: {report}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn the_waits_of_an_unfinished_run_change_no_replay() {
    let folder = after_twenty_steps("", SPINNER);
    folder.run("trace deadlocks m.simulate.jsonl").exits(1).says("P[0] → Q[1] → P[0]").says("1 running");
    let replays = || ["", "--json"].map(|flag| folder.run(&format!("replay m.simulate.jsonl {flag}")).output);
    let (with_waits, text) = (replays(), folder.read("m.simulate.jsonl").replace(",\"waits\":2", ""));
    let steps: Vec<_> = text.lines().take(1 + 20).collect();
    folder.write("m.simulate.jsonl", steps.join("\n") + "\n");
    assert_eq!(replays(), with_waits);
    folder.run("trace deadlocks m.simulate.jsonl").exits(3).says("records no waits");
}

#[test]
fn an_assertion_and_a_cycle_end_with_their_waits() {
    for (busy, property) in [("assert(x == 1); do :: x++ od", "safety"), ("do :: x = 1 - x od", "p")] {
        let folder = Folder::new(format!(
            "byte x, y; active proctype P() {{ y == 1; y++ }} active proctype R() {{ {busy} }} ltl p {{ <> (x == 2) }}"
        ));
        folder.run("check m.pml").exits(1);
        let run = folder.run(&format!("trace deadlocks heddle-out/m.{property}.jsonl --json"));
        assert_eq!(run.exits(1).json()["deadlocked"], json!(["P[0]"]), "{busy}");
    }
}

#[test]
fn a_run_in_which_nobody_is_stuck_has_no_deadlock() {
    let matcher = "chan c = [1] of { byte }; active proctype P() { c ! 200; c ? eval(x) }";
    for rest in ["", matcher] {
        let folder = Folder::new(format!("byte x; {SPINNER} {rest}"));
        folder.run("simulate m.pml --seed 1 --steps 20 --out .").exits(0);
        folder.run("trace deadlocks m.simulate.jsonl").exits(0).says("No deadlock");
    }
}

#[test]
fn a_sorted_send_may_overtake() {
    for (send, capacity, races) in [("!!", 2, 1), ("!", 2, 0), ("!!", 1, 0)] {
        let folder = Folder::new(format!(
            "chan c = [{capacity}] of {{ byte }};
            active proctype S() {{ c {send} 5; c {send} 1 }}
            active proctype R() {{ byte x; c ? x; assert(x == 5); c ? x }}"
        ));
        folder.run("simulate m.pml --seed 1 --out .").exits(0);
        let unordered =
            lines(&folder, "m.simulate.jsonl").into_iter().filter(|line| line["delivery"] == "any");
        assert_eq!(unordered.count(), races);
        let report = folder.run("trace races m.simulate.jsonl --json").json();
        assert_eq!(report["race_count"], races, "{send} {capacity}");
        folder.run("replay m.simulate.jsonl").exits(0);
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
        let is_found = report["deadlocked_count"] != 0;
        assert_eq!(report["verdict"], if is_found { "fail" } else { "pass" }, "seed {seed}");
        if is_deadlock || made["ending"]["kind"] == "finished" {
            assert_eq!(is_found, is_deadlock, "seed {seed}");
        }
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

/// The same simulation, run for longer, is the reference.
#[test]
fn a_process_that_is_deadlocked_early_never_moves_again() {
    let mut partial = 0;
    for seed in 0..60 {
        let folder = Folder::new(if seed % 2 == 0 { random_model(seed) } else { random_network(seed) }.text);
        let early = 2 + seed % 7;
        let made = folder.run(&format!("simulate m.pml --seed {seed} --steps {early} --out . --json")).json();
        let report = folder.run("trace deadlocks m.simulate.jsonl --json").json();
        let deadlocked = report["deadlocked"].as_array().unwrap();
        partial += usize::from(made["ending"]["kind"] == "unfinished" && !deadlocked.is_empty());
        folder.run(&format!("simulate m.pml --seed {seed} --steps 200 --out ."));
        for line in lines(&folder, "m.simulate.jsonl") {
            let moves =
                line["step"].as_u64().unwrap() > early && line["kind"] != "wait" && line["kind"] != "channel";
            assert!(!(moves && deadlocked.contains(&line["process"])), "seed {seed}: {line}");
        }
    }
    assert!(partial > 0);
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
    channels("--at client[0]:9").exits(2).complains("has events 1 to 4");
    channels("--channel nothing").exits(2).complains("no channel or process `nothing`");
}
