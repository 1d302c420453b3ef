//! The list of scenarios, against the plain search and on models with known lists.

use std::collections::BTreeSet;

use heddle_promela::{Options, Program};
use heddle_testing::random_faulty_model;

use super::*;
use crate::check;
use crate::story::{Conclusion, Event as Happening};

const ALL: Wanted = Wanted { last: None, tell_all: true };

fn read(text: &str) -> Program {
    Program::from_text("m.pml", text.as_bytes(), &Options::default())
        .unwrap_or_else(|refusal| panic!("{refusal}"))
}

fn list(text: &str, wanted: Wanted, settings: &Settings) -> (Tally, Vec<Violation>) {
    let (mut found, control) = (Vec::new(), Control::default());
    let mut keep = |_, violation| found.push(violation);
    let tally =
        scenarios(&mut read(text), wanted, settings, &control, Some(&heddle_jit::Cranelift), &mut keep);
    (tally.unwrap_or_else(|error| panic!("{error}:\n{text}")), found)
}

fn printed(text: &str) -> Vec<String> {
    let print = |violation: &Violation| {
        let events =
            violation.story.steps.iter().flat_map(|step| step.actions()).flat_map(|action| &action.events);
        events
            .filter_map(|event| if let Happening::Print(text) = event { Some(&**text) } else { None })
            .collect()
    };
    list(text, ALL, &Settings::default()).1.iter().map(print).collect()
}

fn endings(violations: &[Violation]) -> BTreeSet<String> {
    let ending = |violation: &Violation| match &violation.story.conclusion {
        Conclusion::Fault(failure) => {
            format!("{:?} {}:{}", failure.kind, failure.site.line, failure.site.column)
        }
        _ => format!("{:?}", violation.kind),
    };
    violations.iter().map(ending).collect()
}

#[test]
fn the_states_and_endings_are_those_of_the_plain_search() {
    let plain = Settings { reduce: false, keep_going: true, memory: 8 << 20, ..Settings::default() };
    let (firsts, mut compared) = (Wanted { last: None, tell_all: false }, 0);
    for seed in 0..std::env::var("HEDDLE_SEEDS").map_or(60, |seeds| seeds.parse().unwrap()) {
        let (text, mut reports) = (random_faulty_model(seed).text, Vec::new());
        let checked = check(
            &mut read(&text),
            &[Goal::Safety],
            &plain,
            &Control::default(),
            Some(&heddle_jit::Cranelift),
            &mut |report| reports.push(report),
        );
        if checked.is_err() || reports[0].limit.is_some() || reports[0].states > 2_000 {
            continue;
        }
        let (tally, found) = list(&text, firsts, &Settings { memory: u64::MAX, ..plain.clone() });
        let expected = endings(&reports[0].violations);
        assert_eq!(
            (tally.states, endings(&found)),
            (reports[0].states, expected.clone()),
            "seed {seed}:\n{text}"
        );
        let (_, found) = list(&text, firsts, &Settings::default());
        assert!(endings(&found).is_subset(&expected), "seed {seed}:\n{text}");
        compared += u32::from(!expected.is_empty());
    }
    assert!(compared > 15, "only {compared} models had a violation");
}

#[test]
fn the_newest_process_and_the_first_option_go_first() {
    let text = r#"byte order, done;
        active [2] proctype P() {
            atomic { if :: printf("a%d ", _pid); order = order * 4 + _pid :: _pid == 1 -> printf("b "); order = order * 4 + 2 fi; done++ }
        }
        active proctype Judge() { done == 2; printf("%d", order); assert(false) }"#;
    assert_eq!(printed(text), ["a1 a0 4", "b a0 8", "a0 a1 1", "a0 b 2"]);
}

#[test]
fn options_that_only_print_differently_are_scenarios() {
    let text = r#"init { if :: printf("a") :: printf("b") fi; assert(false) }"#;
    assert_eq!(printed(text), ["a", "b"]);
}

#[test]
fn a_variable_that_is_only_printed_keeps_scenarios_apart() {
    let text = r#"byte shown, unused;
        init { if :: shown = 1 :: shown = 2 fi; if :: unused = 1 :: unused = 2 fi; printf("%d", shown); assert(false) }"#;
    assert_eq!(printed(text), ["1", "2"]);
}

#[test]
fn a_local_loop_does_not_starve_the_others() {
    let text =
        "bit x; active proctype P() { x = 1; assert(!x) } active proctype Q() { bit y; do :: y = 1 - y od }";
    assert!(!printed(text).is_empty());
}

#[test]
fn the_search_ends_at_the_last_that_is_wanted() {
    let text = "byte x; init { select(x : 1 .. 9); assert(x == 0) }";
    let (tally, found) = list(text, Wanted { last: Some(4), tell_all: false }, &Settings::default());
    assert_eq!((tally.scenarios, tally.complete, tally.limit, found.len()), (4, false, None, 2));
}

#[test]
fn a_deep_search_stops_at_the_memory_limit() {
    let text = "int x; init { assert(x); do :: x++ od }";
    let (tally, found) = list(text, ALL, &Settings { memory: 8 << 20, ..Settings::default() });
    assert_eq!((tally.limit, tally.complete, found.len()), (Some(Limit::Memory), false, 1));
    assert!(tally.peak_bytes <= 8 << 20);
}
