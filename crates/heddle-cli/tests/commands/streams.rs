//! Pipes, and text that must stay text.

use crate::{ENDLESS, Folder, PING, Run};

#[test]
fn a_closed_pipe_keeps_the_exit_status() {
    let closed = |model: &str, line: &str| {
        let (folder, (_, writer)) = (Folder::new(model), std::io::pipe().unwrap());
        Run::from(folder.command(line).stdout(writer).output().unwrap())
    };
    for line in ["check m.pml", "check m.pml --json", "simulate m.pml"] {
        assert_eq!(closed(PING, line).exits(1).errors, "");
    }
    assert_eq!(closed(ENDLESS, "simulate m.pml --steps 10000000").exits(0).errors, "");
    closed(PING, "--help").exits(0);
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error() {
    let (folder, full) = (Folder::new(PING), std::fs::File::create("/dev/full").unwrap());
    Run::from(folder.command("check m.pml").stdout(full).output().unwrap())
        .exits(2)
        .complains("cannot write");
}

#[cfg(unix)]
#[test]
fn names_and_output_cannot_steer_a_terminal_or_a_shell() {
    let (folder, name) = (Folder::new(""), "-a b\x1b]0;\x07\n\x7f$(x).pml");
    folder.write(name, "init { printf(\"\x1b]0;title\x07 %c%c\\n\", 27, 13); assert(false) }");
    let trace = "heddle-out/a_b__0______x_.safety.jsonl";
    for line in [
        format!("check -- '{name}'"),
        format!("simulate -- '{name}'"),
        format!("simulate --quiet -- '{name}'"),
        format!("replay {trace}"),
        format!("check --property '{name}' -- '{name}'"),
        format!("check '--x{name}'"),
        format!("replay -- '{name}'"),
    ] {
        // With colours on, nothing is stripped on the way out.
        let run = Run::from(
            folder.command(&line).env("CLICOLOR_FORCE", "1").env_remove("NO_COLOR").output().unwrap(),
        );
        let text = (run.output + &run.errors).replace("\x1b[", "").replace('\n', "");
        assert!(!text.is_empty() && !text.contains(char::is_control), "{line}: {text:?}");
    }
    assert_eq!(folder.run(&format!("replay {trace} --json")).exits(1).json()["model"], name);
    folder.write("m.pml", PING);
    folder.run("check m.pml --out 'a b;c'").says("heddle replay 'a b;c/m.safety.jsonl'");
}

#[test]
fn a_long_name_still_makes_a_trace_file() {
    let folder = Folder::new(format!("bit x; init {{ x = 1 }} ltl {} {{ [] !x }}", "p".repeat(1000)));
    assert_eq!(folder.run("check m.pml").exits(1).errors, "");
    assert!(folder.path(&format!("heddle-out/m.{}.jsonl", "p".repeat(100))).exists());
}
