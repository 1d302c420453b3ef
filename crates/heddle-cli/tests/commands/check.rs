//! What `check` decides, and its JSON.

use serde_json::{Value, json};

use crate::{Folder, LOCKS, PING, STARVING};

const MANY: &str = "byte x;
active proctype P() { do :: x < 3 -> x++ :: x == 3 -> progress: x = 0 od }
active proctype Q() { x == 9 -> accept: do :: skip od }
ltl small { [] (x < 4) }
ltl { [] (x < 2) }
never stuck { x == 7 }
";

fn verdicts(folder: &Folder, options: &str) -> String {
    let report = folder.run(&format!("check m.pml --json {options}")).json();
    let word = |value: &Value| value.as_str().unwrap().to_owned();
    let properties = report["properties"].as_array().unwrap().iter();
    Vec::from_iter(properties.map(|each| word(&each["name"]) + " " + &word(&each["verdict"]))).join(", ")
}

#[test]
fn with_no_options_everything_is_checked() {
    let folder = Folder::new(MANY);
    assert_eq!(
        verdicts(&folder, ""),
        "safety pass, small pass, ltl_0 fail, stuck pass, accept pass, progress pass"
    );
    folder.run("check m.pml").exits(1).says("5 passed, 1 failed (ltl_0)");
}

#[test]
fn options_choose_properties_and_add_up() {
    let folder = Folder::new(MANY);
    for (options, expected) in [
        ("--safety", "safety pass"),
        ("--property safety --safety", "safety pass"),
        ("--property ltl_0 --property small", "small pass, ltl_0 fail"),
        ("--property accept --property progress", "accept pass, progress pass"),
        ("--progress", "progress pass"),
        ("--ltl '[]<> (x == 0)' --ltl '<> (x == 5)'", "ltl pass, ltl-2 fail"),
        (
            "--always-reachable x==1 --reachable x==4 --safety",
            "safety pass, reachable fail, always-reachable pass",
        ),
    ] {
        assert_eq!(verdicts(&folder, options), expected, "{options}");
    }
    folder
        .run("check m.pml --property big")
        .exits(2)
        .complains("no property `big`")
        .complains("safety, small, ltl_0");
}

#[test]
fn a_formula_may_be_called_safety() {
    let folder = Folder::new("byte x; init { x = 1; assert(x == 0) } ltl safety { [] (x == 0) }");
    assert_eq!(folder.run("check m.pml --property safety --json").json()["properties"][0]["type"], "ltl");
    let both = folder.run("check m.pml --json").exits(1).json();
    let trace = |index: usize| both["properties"][index]["violations"][0]["trace"].as_str().unwrap();
    assert_ne!(trace(0), trace(1));
}

#[test]
fn the_json_has_the_fields_of_the_contract() {
    let report =
        Folder::new(LOCKS).run("check m.pml --json --no-reduce --keep-going --out found").exits(1).json();
    let safety = &report["properties"][0];
    assert_eq!(
        (&report["verdict"], &safety["name"], &safety["verdict"]),
        (&json!("fail"), &json!("safety"), &json!("fail"))
    );
    assert_eq!((&safety["states"], &safety["transitions"]), (&json!(23), &json!(28)));
    let trace = std::path::Path::new("found").join("m.safety.jsonl");
    assert_eq!(safety["violations"], json!([{"kind": "deadlock", "trace": trace, "steps": 4}]));
}

#[test]
fn each_kind_of_violation_has_its_name() {
    for (model, kind) in [
        (PING, "assertion"),
        (LOCKS, "deadlock"),
        ("byte a[2], i = 2; init { a[i] = 1 }", "runtime-error"),
        ("bit x; init { x = 1 } ltl { [] !x }", "claim"),
        (STARVING, "cycle"),
    ] {
        let report = Folder::new(model).run("check m.pml --json").exits(1).json();
        assert_eq!(report["properties"].as_array().unwrap().last().unwrap()["violations"][0]["kind"], kind);
    }
}

#[test]
fn keep_going_saves_each_violation() {
    let folder =
        Folder::new("byte x; init { if\n:: assert(x == 1)\n:: assert(x == 2)\n:: skip; x == 3\nfi }");
    folder.run("check m.pml --keep-going").exits(1).says("2 failed assertions, deadlock");
    assert_eq!(folder.path("heddle-out").read_dir().unwrap().count(), 3);
}

#[test]
fn a_pass_writes_nothing() {
    let folder = Folder::new(STARVING);
    assert_eq!(folder.run("check m.pml --fair").exits(0).errors, "");
    assert!(!folder.path("heddle-out").exists());
}

#[test]
fn defines_and_include_folders_reach_the_preprocessor() {
    let folder = Folder::new("#include \"limit.h\"\ninit { assert(N < LIMIT) }");
    folder.write("headers/limit.h", "#define LIMIT 3\n");
    folder.run("check m.pml -I headers -DN=2").exits(0);
    folder.run("check m.pml -Iheaders -D N=3").exits(1);
    folder.run("replay heddle-out/m.safety.jsonl").exits(1).says("Assertion failed");
    folder.run("check m.pml -DN=2").exits(2).complains("limit.h");
}

#[test]
fn a_trace_that_cannot_be_saved_leaves_the_verdict() {
    let run =
        Folder::new(LOCKS).run("check m.pml --out m.pml --json").exits(1).complains("cannot save the trace");
    assert_eq!(run.json()["properties"][0]["violations"][0]["trace"], Value::Null);
}

#[test]
fn a_send_that_may_be_a_handshake_or_not_is_traced_rightly() {
    let model = "chan meet = [0] of { bit }; chan buffer = [1] of { bit }; chan c; byte x;
        active proctype P() {
            if :: c = meet :: c = buffer fi;
            atomic { c ! 1; x++; x++ }
            assert(c == buffer)
        }
        active proctype Q() { end: meet ? 1 }";
    Folder::new(model)
        .run("check m.pml")
        .exits(1)
        .says("x++ x = 1")
        .says("x++ x = 2")
        .says("Assertion failed");
}
