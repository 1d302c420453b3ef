//! The models in `examples/`: each protocol holds, and each buggy twin fails as its comment says.

use std::path::{Path, PathBuf};

use heddle_testing::spin;
use serde_json::Value;

/// A property, and the kind of its violation if it has one.
type Answer = (&'static str, Option<&'static str>);

/// Each file, the states of its search for safety with no reduction, and its answers.
#[rustfmt::skip]
const EXAMPLES: &[(&str, u64, &[Answer])] = &[
    ("futex", 19_159, &[("safety", None), ("no_lost_wakeup", None), ("progress", None)]),
    ("futex_bug", 23_087, &[("safety", Some("deadlock")), ("no_lost_wakeup", Some("cycle")), ("progress", None)]),
    ("mutex", 38, &[("safety", None), ("no_starvation", None)]),
    ("mutex_bug", 98, &[("safety", Some("assertion"))]),
    ("paxos", 9_615, &[("safety", None), ("stability", None)]),
    ("paxos_bug", 11_035, &[("safety", Some("assertion")), ("stability", Some("claim"))]),
    ("raft_election", 21_555, &[("safety", None), ("one_leader_a_term", None)]),
    ("raft_election_bug", 26_892, &[("safety", None), ("one_leader_a_term", Some("claim"))]),
    ("sliding_window", 2_416, &[("safety", None), ("delivery", None), ("progress", None)]),
    ("sliding_window_bug", 888, &[("safety", Some("assertion")), ("delivery", None), ("progress", None)]),
    ("two_phase_commit", 294_335,
        &[("safety", None), ("atomicity", None), ("unanimity", None), ("termination", None)]),
    ("two_phase_commit_bug", 323_153,
        &[("safety", None), ("atomicity", Some("claim")), ("unanimity", None), ("termination", None)]),
];

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples")
}

/// The exit status, and the properties.
fn check(example: &str, flags: &[&str]) -> (Option<i32>, Vec<Value>) {
    let traces = tempfile::tempdir().unwrap();
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_heddle"));
    command.arg("check").arg(folder().join(format!("{example}.pml"))).args(flags);
    let ended = command.args(["--json", "--out"]).arg(traces.path()).output().unwrap();
    let report: Value = serde_json::from_slice(&ended.stdout).unwrap();
    (ended.status.code(), report["properties"].as_array().unwrap().clone())
}

#[test]
fn every_example_is_listed() {
    let files = std::fs::read_dir(folder()).unwrap().map(|entry| entry.unwrap().path());
    let models = files.filter(|path| path.extension().is_some_and(|extension| extension == "pml"));
    let mut names: Vec<_> =
        models.map(|path| path.file_stem().unwrap().to_str().unwrap().to_owned()).collect();
    names.sort();
    assert_eq!(names, Vec::from_iter(EXAMPLES.iter().map(|(name, ..)| *name)));
}

#[test]
fn the_verdicts_are_the_same_with_reductions_and_without() {
    for &(example, states, answers) in EXAMPLES {
        for flags in [&[][..], &["--no-reduce", "--keep-going"]] {
            let (code, properties) = check(example, flags);
            assert_eq!(code, Some(i32::from(example.ends_with("_bug"))), "{example} {flags:?}");
            assert_eq!(properties.len(), answers.len(), "{example}");
            for (property, &(name, kind)) in properties.iter().zip(answers) {
                let kinds = property["violations"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|each| each["kind"].as_str().unwrap());
                let verdict = if kind.is_some() { "fail" } else { "pass" };
                assert_eq!(
                    (property["name"].as_str(), property["verdict"].as_str(), Vec::from_iter(kinds)),
                    (Some(name), Some(verdict), Vec::from_iter(kind)),
                    "{example} {flags:?}"
                );
            }
            if !flags.is_empty() {
                assert_eq!(properties[0]["states"], states, "{example}");
            }
        }
    }
}

#[test]
#[ignore = "needs spin and gcc"]
fn spin_confirms_the_counts_and_verdicts() {
    let read = |name: &str| std::fs::read_to_string(folder().join(format!("{name}.pml"))).unwrap();
    for &(example, states, answers) in EXAMPLES {
        let sound = example.trim_end_matches("_bug");
        let text = read(example).replace(&format!("#include \"{sound}.pml\""), &read(sound));
        let (assertion, deadlock) = (answers[0].1 == Some("assertion"), answers[0].1 == Some("deadlock"));
        assert_eq!(
            spin::unreduced(&text).unwrap(),
            spin::SpinAnswer { states, assertion, deadlock },
            "{example}"
        );
        for (name, formula) in text.lines().filter_map(|line| line.strip_prefix("ltl ")?.split_once('{')) {
            let (_, kind) = answers.iter().find(|(known, _)| *known == name.trim()).unwrap();
            let holds = spin::holds(&text, formula.trim_end_matches('}'), false).unwrap();
            assert_eq!(holds, kind.is_none(), "{example} {name}");
        }
    }
}
