//! What `check` tells a person.

use crate::{Folder, LOCKS, PING, STARVING};

#[test]
fn a_failed_assertion_comes_with_its_steps_messages_and_values() {
    let run = Folder::new(PING).run("check m.pml").exits(1);
    let (verdict, rest) = run.output.split_once('\n').unwrap();
    assert!(verdict.starts_with("safety  FAIL  failed assertion  ("), "{verdict}");
    let expected = "
  step  process    line  statement                 effect
     1  client[0]     6  request ! ping, 7         sends (ping,7) on request
     2  server[1]    12  request ? ping, number    receives (ping,7) on request from client[0]; number = 7
     3  server[1]    13  reply ! pong, number + 1  sends (pong,8) on reply
        client[0]     7  reply ? pong, answer      receives (pong,8) on reply from server[1]; answer = 8
     4  client[0]     8  assert(answer == 7)

  Assertion failed
    at m.pml:8, in client[0]: assert(answer == 7)
    with answer = 8
  In the last state:
    client[0]  finished, answer = 8
    server[1]  finished, number = 7
  To see it again: heddle replay ";
    assert!(rest.starts_with(expected), "{rest}");
}

#[test]
fn a_deadlock_says_what_each_process_waits_for() {
    let run = Folder::new(LOCKS).run("check m.pml").exits(1);
    run.says("left[0] waits at line 4 for: !b (b = true)")
        .says("right[1] waits at line 9 for: !a (a = true)");
    let model = "chan c = [1] of { byte }; chan d = [1] of { byte }; chan e = [0] of { byte };
        active proctype P() { c ! 5; if :: c ! 6 :: d ? 1 :: e ! 2 fi }
        active proctype Q() { skip }
        active proctype R() { end: d ? 2 }";
    (Folder::new(model).run("check m.pml").exits(1))
        .says(
            "for one of: c ! 6 (c holds [5] and is full) d ? 1 (d is empty) e ! 2 (no partner is ready on e)",
        )
        .says("R[2] rests at a valid end at line 4 for: d ? 2")
        .says("Q[1] has finished");
}

#[test]
fn a_lasso_marks_its_cycle_and_names_who_starves() {
    let folder = Folder::new(STARVING);
    (folder.run("check m.pml").exits(1))
        .says("cycle: the steps from here on repeat for ever")
        .says("worker[1] starves at line 3: it could move all along")
        .says("With --fair it holds");
    let report = folder.run("check m.pml --property finishes --json").json();
    assert_eq!(report["properties"][0]["remarks"][0]["kind"], "holds-if-fair");
}

#[test]
fn a_premise_that_never_occurs_is_a_warning() {
    let folder = Folder::new("byte x; init { x = 1 } ltl answers { [] (x == 2 -> <> (x == 3)) }");
    folder.run("check m.pml").exits(0).says("the premise `x == 2` is never true");
}

#[test]
fn a_reachable_condition_has_a_witness() {
    let folder = Folder::new("byte x; init { x = 1; x = 2; x = 0 }");
    folder
        .run("check m.pml --reachable x==2")
        .exits(0)
        .says("The condition is true after 2 steps, with x = 2");
    folder.run("replay heddle-out/m.reachable.jsonl").exits(0).says("the condition is true");
    folder.run("check m.pml --reachable x==3").exits(1).says("x==3 is never true");
    folder.run("check m.pml --always-reachable x==1").exits(1).says("the condition can never become true");
}

#[test]
fn a_long_run_is_elided_on_screen_and_whole_in_the_trace() {
    let folder = Folder::new("short x; init { do :: x++; assert(x < 500) od }");
    let run = folder.run("check m.pml").exits(1).says("960 steps left out").says("x++ x = 500");
    assert!(run.output.lines().count() < 60);
    assert_eq!(folder.read("heddle-out/m.safety.jsonl").lines().count(), 1 + 1000);
    folder.run("replay heddle-out/m.safety.jsonl").says("x++ x = 250");
}

#[test]
fn only_a_complete_search_lists_unreached_code() {
    let folder = Folder::new("byte x;\ninit { if :: x == 0 :: x == 1 ->\nx = 9 fi; assert(OK) }");
    folder.run("check m.pml -DOK=1").exits(0).says("line 3 in init x = 9");
    assert!(!folder.run("check m.pml -DOK=0").exits(1).output.contains("never run"));
}

#[test]
fn a_new_process_shows_its_arguments() {
    let folder = Folder::new("proctype P(byte n) { assert(n < 4) } init { run P(4) }");
    folder.run("check m.pml").exits(1).says("starts P[1] with n = 4");
}

#[test]
fn warnings_go_to_standard_error_and_into_the_json() {
    let folder = Folder::new("hidden byte h; byte x; init { h = x + 1; x = h; assert(x == 1) }");
    let run = folder.run("check m.pml --json").exits(0).complains("hidden variable");
    assert_eq!(run.json()["diagnostics"][0]["severity"], "warning");
    folder.run("check m.pml --progress").complains("no progress label");
}

#[test]
fn a_cycle_is_as_long_as_it_takes_to_close() {
    // The search leaves out both bits, and so sees a cycle of one step.
    Folder::new(crate::STARVING).run("check m.pml").exits(1).says("Steps 1 to 2 repeat for ever");
    let endless = "active proctype P() { bit own; atomic { do :: own = 1 - own od } }";
    let report = Folder::new(endless).run("check m.pml --json").exits(1).json();
    assert_eq!(report["properties"][0]["violations"][0]["steps"], 3);
}

#[test]
fn a_run_ends_at_the_step_that_fails() {
    let misfit = "chan c = [0] of { bit, bit }; bit x;
        active proctype P() { c!0, 0 }
        active proctype Q() { atomic { c?0; x = 1 } }";
    let report = Folder::new(misfit).run("check m.pml --json").exits(1).json();
    assert_eq!(report["properties"][0]["violations"][0]["steps"], 1);
    let busy = "bit x; active proctype P() { byte n; do :: n < 9 -> n++ :: else -> n = 0 od }
        active proctype Q() { x = 1; x = 0; skip } ltl zero { [] !x }";
    let report = Folder::new(busy).run("check m.pml --property zero --json").exits(1).json();
    assert_eq!(report["properties"][0]["violations"][0]["steps"], 1);
}
