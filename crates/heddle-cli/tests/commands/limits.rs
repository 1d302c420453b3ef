//! A search that is cut short, or lossy, never passes.

use crate::{ENDLESS, Folder, PING};

#[test]
fn the_time_limit_is_inconclusive() {
    let folder = Folder::new(ENDLESS);
    folder.run("check m.pml --timeout 50ms").exits(3).says("inconclusive").says("Stopped at the time limit");
    let report = folder
        .run("check m.pml --timeout 0.05 --safety --ltl '[]<> (x == x)' --progress --json")
        .exits(3)
        .json();
    assert_eq!(report["verdict"], "inconclusive");
    assert_eq!(report["properties"][0]["limit"], "time");
    assert_eq!(report["properties"].as_array().unwrap().len(), 3);
}

#[test]
fn the_memory_limit_is_inconclusive() {
    let folder = Folder::new(ENDLESS);
    folder.run("check m.pml --memory 16M").exits(3).says("Out of memory").says("a limit of 16.00 MiB");
    let safety = &folder.run("check m.pml --memory 16M --json").exits(3).json()["properties"][0];
    assert_eq!(safety["limit"], "memory");
    assert!(safety["states"].as_u64().unwrap() > 1000 && safety["bytes"].as_u64().unwrap() <= 16 << 20);
}

#[test]
fn a_violation_outweighs_a_limit() {
    let folder = Folder::new(ENDLESS);
    let report = folder.run("check m.pml --safety --ltl '[] (y < 2)' --memory 16M --json").exits(1).json();
    assert_eq!(report["properties"][0]["verdict"], "inconclusive");
}

#[test]
fn a_lossy_search_finds_bugs_but_never_passes() {
    for mode in ["--bitstate", "--hash-compact", "--swarm", "--swarm=2 --seed 5"] {
        let line = format!("check m.pml --memory 64M {mode}");
        Folder::new(PING).run(&line).exits(1);
        let folder = Folder::new("byte x; init { do :: x++ :: assert(x < 256) od }");
        folder.run(&line).exits(3).says("% of the states");
        let safety = &folder.run(&format!("{line} --json")).exits(3).json()["properties"][0];
        assert!((0.9..1.0).contains(&safety["coverage"].as_f64().unwrap()), "{safety}");
        folder.run(&format!("{line} --ltl '[]<> (x == x)'")).exits(3);
    }
}

#[cfg(unix)]
#[test]
fn a_signal_ends_the_search_with_a_report() {
    use std::io::Read;
    use std::process::Stdio;

    use rustix::process::{Pid, Signal, kill_process};

    for signal in [Signal::INT, Signal::TERM] {
        let folder = Folder::new(ENDLESS);
        let mut command = folder.command("check m.pml --safety --reachable y==1 --timeout 60");
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        // The first answer shows that the signals are being caught.
        child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        kill_process(Pid::from_child(&child), signal).unwrap();
        crate::Run::from(child.wait_with_output().unwrap()).exits(3).says("Interrupted");
    }
}
