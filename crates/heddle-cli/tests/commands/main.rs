//! The commands, run as a user runs them.

mod bad_input;
mod calls;
mod check;
mod constraints;
mod convert;
mod debugging;
mod following;
mod imports;
mod limits;
mod oracle;
mod replay;
mod report;
mod schema;
mod semantics;
mod simulate;
mod spin;
mod spin_scripts;
mod streams;
mod timing;
mod waits;

use std::path::PathBuf;

use serde_json::Value;

/// Each process takes the two locks in its own order.
const LOCKS: &str = "bool a, b;
active proctype left() {
    atomic { !a -> a = true }
    atomic { !b -> b = true }
    a = false; b = false
}
active proctype right() {
    atomic { !b -> b = true }
    atomic { !a -> a = true }
    b = false; a = false
}
";

/// A request through a buffer, and a wrong answer by handshake.
const PING: &str = "mtype = { ping, pong };
chan request = [1] of { mtype, byte };
chan reply = [0] of { mtype, byte };
active proctype client() {
    byte answer;
    request ! ping, 7;
    reply ? pong, answer;
    assert(answer == 7)
}
active proctype server() {
    byte number;
    request ? ping, number;
    reply ! pong, number + 1
}
";

/// `done` comes true only if `worker` gets a turn.
const STARVING: &str = "bit tick, done;
active proctype clock() { do :: tick = 1 - tick od }
active proctype worker() { done = 1 }
ltl finishes { <> done }
";

/// Far more states than any test could search.
const ENDLESS: &str = "int x, y;
active proctype P() { do :: x = x * 3 + y :: y++ :: assert(x != y || x == y) od }
";

/// A temporary working folder.
struct Folder(tempfile::TempDir);

struct Run {
    code: i32,
    output: String,
    errors: String,
}

impl Folder {
    /// With the model as `m.pml`.
    fn new(model: impl AsRef<[u8]>) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("m.pml", model);
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// `line` is split into words as a shell would.
    fn command(&self, line: &str) -> std::process::Command {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_heddle"));
        command.args(shlex::split(line).unwrap()).current_dir(&self.0).env_remove("CLICOLOR_FORCE");
        command
    }

    fn run(&self, line: &str) -> Run {
        self.answering(line, "")
    }

    fn answering(&self, line: &str, input: &str) -> Run {
        Run::from(assert_cmd::Command::from_std(self.command(line)).write_stdin(input).output().unwrap())
    }
}

impl From<std::process::Output> for Run {
    fn from(ended: std::process::Output) -> Self {
        let (output, errors) =
            (String::from_utf8(ended.stdout).unwrap(), String::from_utf8(ended.stderr).unwrap());
        Self { code: ended.status.code().unwrap_or_else(|| panic!("killed: {errors}")), output, errors }
    }
}

impl Run {
    #[track_caller]
    fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}{}", self.output, self.errors);
        self
    }

    /// Runs of white space count as one space.
    #[track_caller]
    fn says(self, wanted: &str) -> Self {
        let squeezed = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(squeezed(&self.output).contains(&squeezed(wanted)), "no `{wanted}` in:\n{}", self.output);
        self
    }

    #[track_caller]
    fn complains(self, wanted: &str) -> Self {
        assert!(self.errors.contains(wanted), "no `{wanted}` in:\n{}", self.errors);
        self
    }

    /// The whole of standard output must be one object.
    #[track_caller]
    fn json(&self) -> Value {
        Value::Object(serde_json::from_str(&self.output).unwrap())
    }
}
