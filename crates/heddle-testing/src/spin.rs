//! Spin 6.5.2 as an oracle. `spin` and `gcc` must be on `PATH`.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use wait_timeout::ChildExt;

const PATIENCE: Duration = Duration::from_secs(60);

/// What a search of the whole state space found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SpinAnswer {
    pub states: u64,
    pub assertion: bool,
    pub deadlock: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum SpinError {
    #[error("cannot run {program}: {source}")]
    CannotRun { program: String, source: std::io::Error },
    #[error("{program} failed:\n{output}")]
    Refused { program: String, output: String },
    #[error("the search is incomplete: {0}")]
    Incomplete(String),
    #[error("the model has a run-time error: {0}")]
    RuntimeError(String),
    #[error(transparent)]
    File(#[from] std::io::Error),
}

/// Searches with no reduction, no claim, and past every error.
pub fn unreduced(text: &str) -> Result<SpinAnswer, SpinError> {
    read_safety(&verify(text, &["-DSAFETY", "-DNOCLAIM"], &["-c0"])?)
}

/// Whether every run, or every weakly fair one, satisfies `formula`, with no reduction. The model's
/// assertions do not count, and `_nr_pr` does not count the claim. Spin refuses `X`.
///
/// With `fair`, Spin can overlook a violating run that stops, as for `<> [] p`. So `true` is certain
/// then only for a model that never stops; `false` always is.
pub fn holds(text: &str, formula: &str, fair: bool) -> Result<bool, SpinError> {
    // The verifier's own switch for ignoring assertions would silence those in the claim as well.
    let text = format!(
        "#define assert _ =\n#define _nr_pr (_nr_pr - 1)\n{text}\n#undef assert\nltl wanted {{ {formula} }}\n"
    );
    let flags = ["-a", "-N", "wanted", "-f"];
    read_liveness(&verify(&text, &["-DNFAIR=8"], if fair { &flags } else { &flags[..3] })?)
}

fn verify(text: &str, defines: &[&str], flags: &[&str]) -> Result<String, SpinError> {
    let folder = tempfile::tempdir()?;
    let folder = folder.path();
    fs::write(folder.join("model.pml"), text)?;
    run(folder, "spin", &["-o1", "-o2", "-o3", "-a", "model.pml"])?;
    let compile = ["-O0", "-w", "-DNOREDUCE", "-DVECTORSZ=4096", "-DMEMLIM=2048", "-o", "pan", "pan.c"];
    run(folder, "gcc", &[&compile, defines].concat())?;
    run(folder, folder.join("pan"), &[&["-n", "-m1000000", "-w20"], flags].concat())
}

/// Standard output and standard error, together.
fn run(folder: &Path, program: impl AsRef<Path>, arguments: &[&str]) -> Result<String, SpinError> {
    let log_path = folder.join("log");
    let log = File::create(&log_path)?;
    let mut command = Command::new(program.as_ref());
    command.args(arguments).current_dir(folder).stdin(Stdio::null()).stderr(log.try_clone()?).stdout(log);
    let program = program.as_ref().display().to_string();
    let mut child =
        command.spawn().map_err(|source| SpinError::CannotRun { program: program.clone(), source })?;
    let Some(status) = child.wait_timeout(PATIENCE)? else {
        child.kill()?;
        child.wait()?;
        return Err(SpinError::Incomplete(format!("{program} ran for over {PATIENCE:?}")));
    };
    let output = String::from_utf8_lossy(&fs::read(log_path)?).into_owned();
    if status.success() {
        Ok(output)
    } else {
        Err(SpinError::Refused { program, output: format!("{output}{status}") })
    }
}

fn read_safety(output: &str) -> Result<SpinAnswer, SpinError> {
    let (assertion, deadlock) = errors(output, &["invalid end state"])?;
    Ok(SpinAnswer { states: complete_count(output)?, assertion, deadlock })
}

fn read_liveness(output: &str) -> Result<bool, SpinError> {
    match errors(output, &["acceptance cycle", "accept stutter", "end state in claim reached"])? {
        (false, false) => complete_count(output).map(|_| true),
        _ => Ok(false),
    }
}

/// Whether an assertion failed, and whether one of the `expected` errors occurred. The verifier omits
/// a message only when it repeats the one before, so every kind that occurs is printed at least once.
fn errors(output: &str, expected: &[&str]) -> Result<(bool, bool), SpinError> {
    let (mut assertion, mut other) = (false, false);
    let numbered = output.lines().filter_map(|line| line.strip_prefix("pan:")?.split_once(": "));
    for (_, message) in numbered.filter(|(number, _)| number.parse::<u64>().is_ok()) {
        if message.starts_with("assertion violated") && !message.contains("invalid array index") {
            assertion = true;
        } else if expected.iter().any(|kind| message.starts_with(kind)) {
            other = true;
        } else {
            return Err(SpinError::RuntimeError(message.into()));
        }
    }
    Ok((assertion, other))
}

fn complete_count(output: &str) -> Result<u64, SpinError> {
    let is_warning =
        |line: &&str| ["too small", "not completed", "MEMLIM"].iter().any(|sign| line.contains(sign));
    if let Some(warning) = output.lines().find(is_warning) {
        return Err(SpinError::Incomplete(warning.into()));
    }
    let count = output.lines().find_map(|line| line.split_once(" states, stored")?.0.trim().parse().ok());
    count.ok_or_else(|| SpinError::Incomplete(output.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    const COUNT: &str = "       42 states, stored\n";

    #[test]
    fn both_kinds_of_error_are_read() {
        let output = format!(
            "pan:1: invalid end state (at depth 3)\npan:90: assertion violated x (at depth 2)\n{COUNT}"
        );
        assert_eq!(read_safety(&output).unwrap(), SpinAnswer { states: 42, assertion: true, deadlock: true });
        assert_eq!(read_safety(COUNT).unwrap(), SpinAnswer { states: 42, assertion: false, deadlock: false });
    }

    #[test]
    fn a_bad_index_is_no_assertion() {
        let output = format!("pan:1: assertion violated - invalid array index (at depth 0)\n{COUNT}");
        assert!(matches!(read_safety(&output), Err(SpinError::RuntimeError(_))));
        assert!(matches!(read_liveness(&output), Err(SpinError::RuntimeError(_))));
    }

    #[test]
    fn a_cut_search_passes_nothing() {
        for output in [format!("error: max search depth too small\n{COUNT}"), String::new()] {
            assert!(matches!(read_safety(&output), Err(SpinError::Incomplete(_))));
            assert!(matches!(read_liveness(&output), Err(SpinError::Incomplete(_))));
        }
        assert!(
            !read_liveness("pan:1: acceptance cycle (at depth 2)\nWarning: Search not completed").unwrap()
        );
    }
}
