//! Spot's `ltlcross` checks our automata against those of `ltl2tgba`.

use std::process::{Command, Stdio};

#[test]
#[ignore = "needs Spot's randltl, ltlcross and ltl2tgba on PATH"]
fn spot_agrees_on_a_thousand_random_formulas() {
    let built = Command::new(env!("CARGO"))
        .args(["build", "--package", "heddle-logic", "--example", "lbt_to_hoa", "--message-format", "json"])
        .stderr(Stdio::inherit())
        .output()
        .unwrap();
    assert!(built.status.success());
    let messages = serde_json::Deserializer::from_slice(&built.stdout).into_iter::<serde_json::Value>();
    let example =
        messages.filter_map(|message| message.unwrap()["executable"].as_str().map(String::from)).last();

    let mut formulas = Command::new("randltl")
        .args(["-n", "1000", "--seed", "1", "--tree-size", "10..22", "--simplify=0", "p0", "p1", "p2", "p3"])
        .stdout(Stdio::piped())
        .spawn()
        .expect("randltl is on PATH");
    let crossed = Command::new("ltlcross")
        .env("TRANSLATOR", example.expect("cargo names the example"))
        .args(["--stop-on-error", "--fail-on-timeout", "--timeout=60", "--products=0"])
        .args(["\"$TRANSLATOR\" %l >%O", "ltl2tgba -B -f %f >%O"])
        .stdin(formulas.stdout.take().unwrap())
        .output()
        .expect("ltlcross is on PATH");
    let log = String::from_utf8_lossy(&crossed.stderr);
    assert!(crossed.status.success(), "{log}");
    assert!(formulas.wait().unwrap().success());
    assert!(log.contains(":1000:") && log.contains("No problem detected"), "{log}");
}
