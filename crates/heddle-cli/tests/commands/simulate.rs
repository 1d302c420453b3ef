//! `heddle simulate`.

use crate::{ENDLESS, Folder, LOCKS, PING};

#[test]
fn a_seed_decides_the_run() {
    let folder = Folder::new(ENDLESS);
    let events = |seed: &str| folder.run(&format!("simulate m.pml --steps 50 --json {seed}")).exits(0).json();
    let (first, fresh) = (events("--seed 1"), events(""));
    assert_eq!((&first["steps"], &first["ending"]["kind"]), (&50.into(), &"unfinished".into()));
    assert_eq!(first, events("--seed 1"));
    assert_ne!(first["events"], events("--seed 2")["events"]);
    assert_eq!(fresh, events(&format!("--seed {}", fresh["seed"])));
    assert!(!folder.path("heddle-out").exists());
}

#[test]
fn a_violation_is_saved() {
    let folder = Folder::new(PING);
    folder.run("simulate m.pml --chart").exits(1).says("Assertion failed").says("│◀");
    folder.run("replay heddle-out/m.simulate.jsonl").exits(1).says("with answer = 8");
}

#[test]
fn quiet_prints_what_the_model_prints() {
    let folder = Folder::new("mtype = { red }; init { printf(\"%d\\t%e\", 6 * 7, red); printf(\"!\\n\") }");
    assert_eq!(folder.run("simulate m.pml --quiet").exits(0).output, "42\tred!\n");
}

#[test]
fn a_person_is_offered_only_executable_steps() {
    let folder = Folder::new("byte x;\ninit { if\n:: x == 1 -> skip\n:: x = 2\n:: x = 3\nfi }");
    let run = folder.answering("simulate m.pml -i", "3\nv\n2\n").exits(0).says("x = 3 x = 3");
    assert!(!run.errors.contains("x == 1"));
    run.complains("1) init[0], line 4: x = 2")
        .complains("2) init[0], line 5: x = 3")
        .complains("a number takes that step")
        .complains("x = 0");
}

#[test]
fn a_person_can_steer_into_a_deadlock_or_leave() {
    let folder = Folder::new(LOCKS);
    folder.answering("simulate m.pml -i", "1\n2\n").exits(1).says("Deadlock");
    assert_eq!(folder.answering("simulate m.pml -i --json", "1\nq\n").exits(0).json()["steps"], 2);
    folder.answering("simulate m.pml -i", "").exits(0).says("Stopped after 0 steps");
}

#[test]
fn a_run_may_start_many_processes() {
    let model =
        "byte sum; proctype P(byte n) { if :: n < 40 -> run P(n + 1) :: else fi; sum++ } init { run P(1) }";
    let run = Folder::new(model).run("simulate m.pml --json").exits(0).json();
    assert_eq!((&run["ending"]["kind"], &run["state"]["variables"]["sum"]), (&"finished".into(), &40.into()));
}

#[test]
fn the_steps_of_select_and_for_can_be_told_apart() {
    let folder = Folder::new("byte x, i; init { select (x : 4 .. 5); for (i : 1 .. 1) { x++ } }");
    let run = folder.answering("simulate m.pml -i", "2\n").complains("[pick 4]").says("[pick 5] x = 5");
    run.says("[start] i = 1").says("[go on]").says("[next] i = 2").says("[done]");
}
