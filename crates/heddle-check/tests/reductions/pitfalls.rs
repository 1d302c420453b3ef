//! For each condition on a reduction, a model whose verdict changes if it is dropped. Random
//! models seldom come upon these.

use heddle_check::{Goal, Settings, Verdict, ViolationKind};
use heddle_promela::Question;

use super::{ASKED, Case};

/// Each body becomes an active process, unless it is a whole proctype.
fn text(bodies: &[&str]) -> String {
    let processes = bodies.iter().enumerate().map(|(number, body)| match body.starts_with("proctype") {
        true => format!("{body}\n"),
        false => format!("active proctype P{number}() {{ bit own; {body} }}\n"),
    });
    let channels = "chan c = [0] of { bit }; chan d = [0] of { bit }; chan queue = [1] of { bit };";
    format!("bit x, y; {channels}\n{}", String::from_iter(processes))
}

#[track_caller]
fn fails_an_assertion(bodies: &[&str]) {
    let mut case = Case::new(0, &text(bodies), None, Goal::Safety);
    for reduce in [false, true] {
        let report =
            case.decide(&Settings { reduce, keep_going: true, eager: true, ..Settings::default() }, false);
        assert!(
            report.violations.iter().any(|each| each.kind == ViolationKind::Assertion),
            "reduce: {reduce}"
        );
    }
}

#[track_caller]
fn decides(formula: &str, fair: bool, verdict: Verdict, bodies: &[&str]) {
    let mut case = Case::new(0, &text(bodies), Some(Question::Ltl(formula.to_owned())), ASKED);
    for reduce in [false, true] {
        let settings = Settings { reduce, fair, eager: true, ..Settings::default() };
        assert_eq!(case.decide(&settings, false).verdict, verdict, "reduce: {reduce}");
    }
}

#[test]
fn else_sees_that_no_partner_is_ready() {
    fails_an_assertion(&["skip; c?_", "if :: c!0 :: else -> assert(false) fi"]);
    fails_an_assertion(&["queue!0", "if :: queue?_ :: else -> assert(false) fi"]);
}

#[test]
fn blocking_inside_atomic_shows_what_came_before() {
    fails_an_assertion(&["skip; atomic { c?_; x = 0 }", "atomic { x = 1; c!0 }", "assert(!x)"]);
    fails_an_assertion(&["queue!0", "atomic { x = 1; queue?_; x = 0 }", "assert(!x)"]);
}

#[test]
fn a_private_start_of_atomic_can_still_be_seen() {
    let late = "skip; atomic { c?_; y = 1 }";
    // It stops offering to receive.
    fails_an_assertion(&[
        late,
        "if :: atomic { skip; c!0 } :: d?_ fi",
        "atomic { if :: d!0 :: else -> assert(y) fi }",
    ]);
    // It begins to.
    fails_an_assertion(&[late, "atomic { skip; if :: c!0 :: d?_ -> assert(false) fi }", "d!0"]);
    // It is an `else` that would no longer be executable.
    fails_an_assertion(&[
        "skip; atomic { c?_; assert(!x) }",
        "atomic { if :: x :: else -> c!0 fi }",
        "x = 1",
    ]);
}

#[test]
fn a_step_goes_on_through_handshakes() {
    fails_an_assertion(&["c!0; atomic { d?_; assert(!x) }", "atomic { c?_; d!0 }", "x = 1"]);
    fails_an_assertion(&[
        "proctype Child() { atomic { c?_; assert(!x) } }",
        "x = 1; false",
        "atomic { run Child(); c!0 }",
    ]);
}

#[test]
fn a_parent_answers_for_its_children() {
    fails_an_assertion(&["proctype Child() { assert(x) }", "x = 1; false", "run Child()"]);
}

#[test]
fn a_busy_process_puts_nobody_off_for_ever() {
    for busy in [
        "do :: own = 1 - own od",
        "do :: own = 0 :: own = 1 od",
        "do :: own -> own = 0 :: !own -> own = 1 od",
    ] {
        fails_an_assertion(&[busy, "assert(false)"]);
    }
    decides("<> x -> <> y", false, Verdict::Fail, &["do :: break :: own = 0 od; y = 1", "x = 1"]);
}

#[test]
fn a_chain_that_never_ends_is_given_up() {
    let mut case = Case::new(
        0,
        &text(&["int count; do :: count >= 0 -> count++ od", "assert(false)"]),
        None,
        Goal::Safety,
    );
    assert_eq!(case.decide(&Settings::default(), true).verdict, Verdict::Fail);
}

#[test]
fn a_loop_inside_atomic_hides_no_earlier_step() {
    decides("<> x", false, Verdict::Pass, &["x = 1; atomic { do :: own = 0 :: break od }"]);
}

#[test]
fn a_private_step_can_excuse_starving_another() {
    decides("<> y", true, Verdict::Fail, &["do :: timeout -> own = 0 od", "atomic { timeout -> y = 1 }"]);
    decides("<> y", true, Verdict::Fail, &["do :: c?_ -> own = 0 od", "do :: c!0 od", "c!0; y = 1"]);
}

#[test]
fn only_a_claim_that_counts_steps_sees_every_state() {
    let states = |claim: &str| {
        let text = text(&["own = 1; own = 0; x = 1; false", "own = 1; own = 0; y = 1; false"]) + claim;
        let mut case = Case::new(0, &text, None, ASKED);
        [true, false].map(|reduce| {
            let report = case.decide(&Settings { reduce, ..Settings::default() }, false);
            (report.verdict, report.states)
        })
    };
    let [reduced, full] = states("never { do :: true :: x && !y -> break od; accept: do :: !y od }");
    assert!(
        (reduced.0, full.0) == (Verdict::Pass, Verdict::Pass) && reduced.1 * 2 < full.1,
        "{reduced:?} {full:?}"
    );
    let [reduced, full] = states("never { true; true; true; x }");
    assert_eq!((reduced.0, full.0), (Verdict::Fail, Verdict::Fail));
}

#[test]
fn a_pipeline_needs_no_declarations_to_shrink() {
    let text = "chan link[7] = [2] of { byte };
        active proctype Source() { byte i; for (i : 1 .. 3) { link[0]!i } }
        active [6] proctype Stage() { byte item; end: do :: link[_pid - 1]?item; link[_pid]!item od }
        active proctype Sink() { byte i, item; for (i : 1 .. 3) { link[6]?item; assert(item == i) } }";
    let report = Case::new(0, text, None, Goal::Safety).decide(&Settings::default(), false);
    assert_eq!((report.verdict, report.states), (Verdict::Pass, 2));
}
