//! Both tools on one model.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use crate::answer::{self, Answer, Verdict};
use crate::process::{Run, Runner};
use crate::{Mode, Options, spin};

/// One tool's first answer, and its medians.
#[derive(Clone, Copy, Serialize)]
pub struct Measurement {
    #[serde(flatten)]
    pub answer: Answer,
    pub seconds: f64,
    pub peak_bytes: f64,
}

#[derive(Clone, Copy, Serialize)]
pub struct Race {
    pub spin: Measurement,
    pub heddle: Measurement,
}

impl Race {
    /// Times compare only if both tools settled the question, the same way.
    pub fn verdicts_agree(&self) -> bool {
        let verdict = self.spin.answer.verdict;
        verdict == self.heddle.answer.verdict && verdict != Verdict::Inconclusive
    }

    fn check(&self, options: &Options) -> Result<()> {
        let (spin, heddle) = (self.spin.answer, self.heddle.answer);
        if options.mode != Mode::WholeCommand {
            ensure!(self.verdicts_agree(), "Spin says {}, Heddle {}", spin.verdict, heddle.verdict);
        }
        // With a formula the counts include each tool's own automaton.
        if options.mode == Mode::SameSpace && options.ltl.is_none() {
            let (spin, heddle) = (spin.states, heddle.states);
            ensure!(answer::same_count(spin, heddle), "Spin has {spin} states, Heddle {heddle}");
        }
        Ok(())
    }
}

pub fn race(model: &Path, options: &Options) -> Result<Race> {
    let model = std::path::absolute(model)?;
    let scratch = tempfile::tempdir()?;
    let runner = Runner { folder: scratch.path(), timeout: options.timeout };
    let mut spin = spin::prepare(&model, options, &runner).context("Spin")?;
    let mut heddle = heddle_command(&model, options, scratch.path());

    // Taking turns spreads any drift in the machine's speed over both tools.
    let mut races = Vec::new();
    for _ in 0..options.runs.get() {
        let spin = measure(&runner, &mut spin, |run| Ok(spin::report(run)?.answer)).context("Spin")?;
        let read = |run: &Run| answer::from_heddle(&run.stdout).with_context(|| run.complaint());
        let race = Race { spin, heddle: measure(&runner, &mut heddle, read).context("Heddle")? };
        race.check(options)?;
        races.push(race);
    }
    let typical = |side: fn(&Race) -> Measurement| Measurement {
        answer: side(&races[0]).answer,
        seconds: median(races.iter().map(|race| side(race).seconds).collect()),
        peak_bytes: median(races.iter().map(|race| side(race).peak_bytes).collect()),
    };
    Ok(Race { spin: typical(|race| race.spin), heddle: typical(|race| race.heddle) })
}

fn heddle_command(model: &Path, options: &Options, scratch: &Path) -> Command {
    let mut command = Command::new(&options.heddle);
    command.arg("check").arg(model).args(["--json", "--out"]).arg(scratch.join("traces"));
    command.args(options.threads.map(|threads| format!("--threads={threads}")));
    command.args(options.ltl.as_ref().map(|formula| format!("--ltl={formula}")));
    command.args(options.fair.then_some("--fair"));
    command.args((options.mode == Mode::SameSpace).then_some("--no-reduce"));
    if options.mode != Mode::WholeCommand && options.ltl.is_none() {
        command.args(["--safety", "--keep-going"]);
    }
    command
}

fn measure(runner: &Runner, command: &mut Command, read: fn(&Run) -> Result<Answer>) -> Result<Measurement> {
    let run = runner.run(command)?;
    Ok(Measurement { answer: read(&run)?, seconds: run.seconds, peak_bytes: run.bytes as f64 })
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2].midpoint(values[(values.len() - 1) / 2])
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    #[test]
    fn the_median_ignores_outliers() {
        assert_eq!(median(vec![7.0]), 7.0);
        assert_eq!(median(vec![90.0, 1.0, 2.0]), 2.0);
        assert_eq!(median(vec![4.0, 90.0, 1.0, 2.0]), 3.0);
    }

    #[test]
    fn each_mode_demands_its_own_agreement() {
        let side = |verdict, states| Measurement {
            answer: Answer { verdict, states },
            seconds: 1.0,
            peak_bytes: 1.0,
        };
        let accepts = |mode: &str, heddle| {
            let options = Options::parse_from(["heddle-bench", "models", "--mode", mode]);
            Race { spin: side(Verdict::Pass, 10), heddle }.check(&options).is_ok()
        };
        assert!(accepts("same-space", side(Verdict::Pass, 10)));
        assert!(!accepts("same-space", side(Verdict::Pass, 9)));
        assert!(accepts("defaults", side(Verdict::Pass, 9)));
        assert!(!accepts("defaults", side(Verdict::Fail, 10)));
        assert!(accepts("whole-command", side(Verdict::Fail, 9)));
    }
}
