//! Spin's side: the command to time, with every advantage that the mode allows.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::answer::{self, SpinReport, Verdict};
use crate::process::{Run, Runner};
use crate::{Mode, Options};

const WRAPPER: &str = "model.pml";
const CLAIM: &str = "wanted";

/// Accepts a formula only if it cannot end the `ltl` block that it is written into.
pub fn formula(text: &str) -> Result<String> {
    ensure!(!text.contains(['{', '}', '\n', '\r']), "a formula is one line with no braces");
    Ok(text.into())
}

/// Does all the work that is not timed. Spin writes its trail beside the file that it is given, so it
/// gets a wrapper in the scratch folder.
pub fn prepare(model: &Path, options: &Options, runner: &Runner) -> Result<Command> {
    let path = model.to_str().filter(|path| !path.contains(['"', '\n', '\r']));
    let path = path.context("the path cannot be written in an #include")?;
    let claim = options.ltl.as_ref().map(|formula| format!("ltl {CLAIM} {{ {formula} }}\n"));
    std::fs::write(
        runner.folder.join(WRAPPER),
        format!("#include \"{path}\"\n{}", claim.unwrap_or_default()),
    )?;
    if options.mode != Mode::WholeCommand {
        return fitted_verifier(options, runner);
    }
    let mut command = Command::new("spin");
    command.arg("-run");
    if options.ltl.is_some() {
        command.args(["-ltl", CLAIM]);
    }
    if options.fair {
        command.args(["-DNFAIR=4", "-f"]);
    }
    command.arg(WRAPPER);
    Ok(command)
}

pub fn report(run: &Run) -> Result<SpinReport> {
    answer::from_spin(&run.stdout).with_context(|| run.complaint())
}

/// Searches once with room to spare, to learn how deep the stack and how large the table need be.
fn fitted_verifier(options: &Options, runner: &Runner) -> Result<Command> {
    let same_space = options.mode == Mode::SameSpace;
    let (defines, flags): (&[&str], &[&str]) = match (&options.ltl, options.fair) {
        (None, _) => (&["-DSAFETY", "-DNOCLAIM", "-DNOFAIR"], &["-c0"]),
        (Some(_), false) => (&["-DNOFAIR"], &["-a", "-N", CLAIM]),
        (Some(_), true) => (&["-DNFAIR=4"], &["-a", "-N", CLAIM, "-f"]),
    };
    let verifier = |depth: u64, table_bits: u32| {
        let mut command = Command::new(runner.folder.join("pan"));
        command.args(["-n".into(), format!("-m{depth}"), format!("-w{table_bits}")]).args(flags);
        command
    };
    let trial = |largest_state: u32| {
        let mut gcc = Command::new("gcc");
        gcc.args(["-O2", "-w", "-o", "pan", "pan.c"]).args(defines).args(same_space.then_some("-DNOREDUCE"));
        runner.succeed(gcc.arg(format!("-DVECTORSZ={largest_state}")))?;
        report(&runner.run(&mut verifier(20_000_000, 25))?)
    };

    let plain: &[&str] = if same_space { &["-o1", "-o2", "-o3"] } else { &[] };
    runner.succeed(Command::new("spin").args(plain).args(["-a", WRAPPER]))?;
    let mut found = trial(1_024)?;
    if found.state_too_large {
        found = trial(30_000)?;
    }
    let refuted = options.ltl.is_some() && found.answer.verdict == Verdict::Fail;
    ensure!(found.complete || refuted, "the search did not complete");
    Ok(verifier(found.depth + 1_000, found.answer.states.next_power_of_two().ilog2().max(18)))
}
