//! Scripts and Makefiles that were written for Spin, with this program linked in its place.
#![cfg(unix)]

use super::spin::RACE;
use super::*;

const MAKEFILE: &str = "verify: pan
\t./pan -m100000 -w20 -n > log
\tgrep -q 'errors: 0' log || spin -t -p m.pml
pan: m.pml
\tspin -a $(DEFINES) m.pml
\tmv pan.c verifier.c
\t$(CC) -std=c89 -pedantic -Wall -Wextra -Werror -O2 -DSAFETY -DMEMLIM=512 -DMA=20 -o pan verifier.c
clean:
\trm -f pan pan.* *.trail _spin_nvr.tmp
";

impl Folder {
    /// The link is in a folder whose name needs quoting, and leads to a copy named `copy` if that is given.
    fn link_as_spin(&self, copy: Option<&str>) -> String {
        let (folder, mut program) = (self.path("it's $bin"), PathBuf::from(env!("CARGO_BIN_EXE_heddle")));
        std::fs::create_dir_all(folder.join("real")).unwrap();
        if let Some(name) = copy {
            // Another process copies, so that no child of this one inherits the file open for writing.
            let original = std::mem::replace(&mut program, folder.join("real").join(name));
            assert!(std::process::Command::new("cp").args([&original, &program]).status().unwrap().success());
        }
        std::os::unix::fs::symlink(program, folder.join("spin")).unwrap();
        folder.to_str().unwrap().to_owned()
    }

    fn shell(&self, path: &str, script: &str) -> Run {
        let mut command = std::process::Command::new("/bin/sh");
        Run::from(command.args(["-ec", script]).env("PATH", path).current_dir(&self.0).output().unwrap())
    }
}

fn system_path() -> String {
    std::env::var("PATH").unwrap()
}

#[test]
fn the_pan_that_a_search_leaves_needs_no_compiler_and_no_model() {
    for copy in [None, Some("spin")] {
        let folder = Folder::new(format!("{RACE} ltl {{ [] (x == 1) }}"));
        let path = folder.link_as_spin(copy);
        folder.shell(&path, "spin -DGENERATE -search -noclaim m.pml").exits(0).says("errors: 1");
        std::fs::remove_file(folder.path("m.pml")).unwrap();
        folder.shell("", "./pan -i m.pml.trail").exits(0).says("assertion violated (false)");
        folder.shell("", "./pan -S m.pml.trail").exits(0).says("@ 0").says("Error: assertion violated");
        folder.shell("", "./pan -c0 -e && ./pan -r4").exits(0).says("[x = seen * 2]").says("@ 0 6");
    }
}

#[test]
#[ignore = "needs make and gcc"]
fn a_makefile_runs_unchanged() {
    let folder = Folder::new(RACE);
    folder.write("Makefile", MAKEFILE);
    let path = format!("{}:{}", folder.link_as_spin(None), system_path());
    folder.shell(&path, "make").exits(0);
    assert!(folder.read("log").contains("Heddle") && !folder.path("m.pml.trail").exists());
    folder
        .shell(&path, "make clean verify DEFINES=-DGENERATE")
        .exits(0)
        .says("m.pml:10, Error: assertion violated");
}

#[test]
#[ignore = "needs gcc"]
fn the_macros_of_the_build_reach_the_search() {
    let folder = Folder::new(STARVING);
    let path = format!("{}:{}", folder.link_as_spin(Some("heddle")), system_path());
    let verify =
        |macros: &str| folder.shell(&path, &format!("spin -a m.pml; gcc {macros} -o pan pan.c; ./pan -a"));
    verify("").exits(0).says("errors: 1");
    verify("-DNOCLAIM -DNOREDUCE").exits(0).says("errors: 0 6 states, stored");
    verify("-DNOSTUTTER").exits(2).complains("`-DNOSTUTTER`");
    folder.write("m.pml", ENDLESS);
    verify("-DMEMLIM=4").exits(3).says("out of memory");
}

#[test]
#[ignore = "needs gcc"]
fn any_text_of_a_model_stays_text_in_c() {
    let (name, text) = ("it's a * \"??!\" model", "\\\" ??/ */ %s @MODEL@ é $(x) `x`");
    let folder = Folder::new("");
    folder.write(name, format!("init {{ printf(\"{}\\n\"); assert(false) }}", text.replace('%', "%%")));
    let path = format!("{}:{}", folder.link_as_spin(None), system_path());
    let script = "spin -a it*model; rm it*model; gcc -std=c99 -Wall -Werror -o pan pan.c; ./pan; ./pan -S";
    folder.shell(&path, script).exits(0).says(&format!("wrote {name}.trail")).says(&text[1..]);
}

#[test]
#[ignore = "needs spin and gcc"]
fn the_scenarios_are_those_of_spin() {
    let model = r#"byte ticks, turn, unused; bool stop, quiet;
        inline note(what) { printf("@ %d %d\n", _pid, what) }
        proctype Clock() {
            byte i;
            do
            :: stop -> break
            :: !stop -> i = 0; do :: i == 2 -> break :: else -> note(i); i++ od; printf("@ %d\n", quiet)
            od
        }
        proctype Worker(byte id) {
            byte seen = id + 1;
            note(id); seen = turn; unused = id;
            atomic { if :: turn = 2 * seen + id :: seen > 0 -> ticks++ fi; note(turn) }
            note(seen)
        }
        init { run Clock(); run Worker(1); run Worker(2); _nr_pr == 2; stop = true; _nr_pr == 1; assert(false) }"#;
    let script = "spin -run -E -c0 -e m.pml | grep -o 'errors: .*\\|[0-9]* states, stored'
        n=1; while [ -f m.pml$n.trail ]; do echo $n; spin -T -t$n m.pml | grep @; n=$((n + 1)); done";
    let (ours, theirs) = (Folder::new(model), Folder::new(model));
    let expected = theirs.shell(&system_path(), script).exits(0).output;
    assert!(expected.starts_with("errors: 4") && theirs.read("m.pml1.trail").starts_with('-'), "{expected}");
    let path = format!("{}:{}", ours.link_as_spin(None), system_path());
    assert_eq!(ours.shell(&path, script).exits(0).output, expected);
}

#[test]
#[ignore = "needs spin and gcc"]
fn spin_takes_our_claims() {
    let folder = Folder::new("byte x; init { do :: x = (x + 1) % 3 od }");
    for (formula, errors) in
        [("[] <> (x == 2)", 1), ("<> [] (x == 2)", 0), ("(x < 2) U (x == 2)", 1), ("false", 0)]
    {
        folder.write("claim", folder.run(&format!("spin -f '{formula}'")).output);
        let script = "spin -a -N claim m.pml; gcc -w -DNOREDUCE -o pan pan.c; ./pan -a -w10";
        folder.shell(&system_path(), script).says("(Spin Version").says(&format!("errors: {errors}"));
    }
}
