//! Times `heddle trace` beside `jq`, which only reads the same file.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::process::{self, Run, Runner};
use crate::workload::{self, Shape};

/// Writes a trace, and times `summary`, `races` and `check` on it beside `jq -c .kind`
#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    #[arg(long, value_enum, default_value = "commit")]
    shape: Shape,
    #[arg(long, value_name = "N", default_value = "10000000")]
    events: u64,
    #[arg(long, value_name = "N", default_value = "64", value_parser = clap::value_parser!(u32).range(2..))]
    processes: u32,
    #[arg(long, value_name = "N", default_value = "1")]
    seed: u64,
    /// Only write the trace, to this file
    #[arg(long, value_name = "FILE")]
    write: Option<PathBuf>,
    /// The constraints for `check`, which is left out without them
    #[arg(long, value_name = "FILE")]
    rules: Option<PathBuf>,
    /// The program to time
    #[arg(long, value_name = "PATH", default_value = "heddle")]
    heddle: PathBuf,
    /// Runs of each of Heddle's commands, of which the median counts
    #[arg(long, value_name = "N", default_value = "3", value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
}

pub fn run(options: &Options) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = options.write.clone().unwrap_or_else(|| folder.path().join("trace.jsonl"));
    let file = File::create(&path).with_context(|| format!("cannot write {}", path.display()))?;
    workload::write(
        options.shape,
        options.events,
        options.processes as usize,
        options.seed,
        BufWriter::new(&file),
    )?;
    if options.write.is_some() {
        return Ok(());
    }
    file.sync_all()?;
    process::stop_children_on_interrupt()?;
    let heddle = std::path::absolute(which::which(&options.heddle).context("cannot find Heddle")?)?;
    let runner = Runner { folder: folder.path(), timeout: Duration::from_secs(600) };
    let jq = runner.succeed(Command::new("sh").args(["-c", "exec jq -c .kind trace.jsonl >/dev/null"]))?;
    let mut table = "| Command | Seconds | Faster than jq | Bytes an event |\n|---|--:|--:|--:|\n".to_owned();
    table += &format!("| `jq -c .kind` | {:.2} | | |\n", jq.seconds);
    let rules = options.rules.as_ref().map(std::path::absolute).transpose()?;
    for (name, rules) in
        [("summary", None), ("races", None)].into_iter().chain(rules.map(|rules| ("check", Some(rules))))
    {
        let mut command = Command::new(&heddle);
        command
            .args(["trace", name])
            .arg(&path)
            .args(rules.iter().flat_map(|rules| ["--rules".as_ref(), rules.as_os_str()]));
        let mut runs = (0..options.runs).map(|_| runner.run(&mut command)).collect::<Result<Vec<Run>>>()?;
        runs.sort_by(|one, other| one.seconds.total_cmp(&other.seconds));
        let run = &runs[runs.len() / 2];
        ensure!(matches!(run.status.code(), Some(0 | 1)), "{name}: {}", run.complaint());
        let (ratio, bytes) = (jq.seconds / run.seconds, run.bytes / options.events.max(1));
        table += &format!("| `{name}` | {:.2} | {ratio:.1}x | {bytes} |\n", run.seconds);
    }
    Ok(std::io::stdout().write_all(table.as_bytes())?)
}
