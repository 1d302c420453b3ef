//! Bad input gets exit status 2 and an error that names the cause.

use crate::{Folder, PING};

#[track_caller]
fn refused(model: impl AsRef<[u8]>, cause: &str) {
    let run = Folder::new(model).run("check m.pml --json").exits(2).complains(cause);
    assert!(run.json()["error"].as_str().unwrap().contains(cause), "{}", run.output);
    assert!(run.errors.len() < 20_000, "the error has {} bytes", run.errors.len());
}

#[test]
fn files_that_are_no_models() {
    let mut random = fastrand::Rng::with_seed(1);
    refused(Vec::from_iter((0..100_000).map(|_| random.u8(..))), "binary");
    refused("", "no process");
    refused("init { c_code { puts(\"x\"); } }", "embedded C");
    let folder = Folder::new("");
    folder.run("check missing.pml").exits(2).complains("cannot read `missing.pml`");
    folder.run("simulate .").exits(2).complains("folder");
}

#[test]
fn input_past_a_limit() {
    refused("#include \"m.pml\"\n", "200");
    let doublings: String = (1..60).map(|n| format!("#define M{n} M{0} M{0}\n", n - 1)).collect();
    refused(format!("#define M0 skip;\n{doublings}init {{ M59 }}"), "limit");
    let doublings: String = (1..60).map(|n| format!("inline i{n}() {{ i{0}(); i{0}() }}\n", n - 1)).collect();
    refused(format!("inline i0() {{ skip }}\n{doublings}init {{ i59() }}"), "limit");
    for (open, close) in [("(", ")"), ("{", "}"), ("if :: ", " fi"), ("!", ""), ("atomic {", "}")] {
        refused(format!("init {{ {}true{} }}", open.repeat(100_000), close.repeat(100_000)), "1000");
    }
    refused("int a[1000000000]; init { a[0] = 1 }", "16777216");
    refused("chan c = [1000000000] of { int }; init { c ! 1 }", "16777216");
    refused("active [1000000] proctype P() { skip }", "255");
}

#[test]
fn input_just_within_the_limits_is_checked() {
    let (open, close) = ("if :: ".repeat(450), " fi".repeat(450));
    let sum = "x + ".repeat(9000);
    let folder = Folder::new(format!("byte x; init {{ x = 1; {open} assert({sum} x == 0) {close} }}"));
    folder.run("check m.pml").exits(1).says("Assertion failed");
    folder.run("replay heddle-out/m.safety.jsonl").exits(1);
}

#[test]
fn errors_have_positions() {
    let run =
        Folder::new("init {\n  x = 1;\n  y = 2\n}").run("check m.pml --json").exits(2).complains("m.pml:2:3");
    assert_eq!(run.json()["diagnostics"][1]["at"], "m.pml:3:3");
}

#[test]
fn bad_options() {
    let folder = Folder::new(PING);
    for (options, cause) in [
        ("--threads 0", "--threads"),
        ("--memory lots", "such as 500M"),
        ("--memory 500", "at least 1M"),
        ("--timeout soon", "such as 30s"),
        ("--timeout 0", "above zero"),
        ("--bitstate --hash-compact", "cannot be used with"),
        ("--ltl '[] ('", "expected"),
        ("--reachable nobody", "`nobody` is not declared"),
        ("--frobnicate", "--frobnicate"),
    ] {
        let error = folder.run(&format!("check m.pml {options} --json")).exits(2).complains(cause).json();
        assert!(error["error"].as_str().unwrap().contains(cause), "{error}");
    }
    folder.run("").exits(2).complains("Usage");
    folder.run("check --help").exits(0).says("Exit status");
}

#[test]
fn the_way_a_model_was_saved_changes_nothing() {
    let outcome = |model: &[u8]| {
        let folder = Folder::new(model);
        folder.run("check m.pml --threads 1").exits(1);
        folder.read("heddle-out/m.safety.jsonl")
    };
    let commented = |comment: &[u8]| {
        let (first, rest) = PING.split_once('\n').unwrap();
        [first.as_bytes(), b" /* ", comment, b" */\n", rest.as_bytes()].concat()
    };
    let variants = [
        PING.replace('\n', "\r\n").into_bytes(),
        format!("\u{feff}{PING}").into_bytes(),
        commented("протокол 协议".as_bytes()),
        commented(b"caf\xe9 \xef\xf0\xee \x83\x5c"),
    ];
    let clean = outcome(PING.as_bytes());
    variants.iter().for_each(|variant| assert_eq!(outcome(variant), clean));
}
