//! Runs one command and measures it.

use std::io::{Read, Seek};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, kill_process_group};
use wait4::Wait4;

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Each command has a process group of its own, so that a timeout also ends what `spin -run` started.
/// The terminal's interrupt does not reach such a group, and has to be passed on.
pub fn stop_children_on_interrupt() -> Result<()> {
    Ok(ctrlc::set_handler(|| INTERRUPTED.store(true, Ordering::Relaxed))?)
}

pub fn was_interrupted() -> bool {
    INTERRUPTED.load(Ordering::Relaxed)
}

pub struct Run {
    pub seconds: f64,
    /// The peak resident memory of the largest process that the command ran.
    pub bytes: u64,
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    /// The line most likely to say what went wrong.
    pub fn complaint(&self) -> String {
        let lines = || self.stderr.lines().chain(self.stdout.lines());
        let line = lines().find(|line| line.to_lowercase().contains("error")).or(lines().next());
        line.map_or_else(|| self.status.to_string(), |line| line.trim().into())
    }
}

/// Where commands run, and for how long.
pub struct Runner<'a> {
    pub folder: &'a Path,
    pub timeout: Duration,
}

impl Runner<'_> {
    pub fn run(&self, command: &mut Command) -> Result<Run> {
        // Files, unlike pipes, never make the command wait for us.
        let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
        command.current_dir(self.folder).process_group(0);
        command.stdin(Stdio::null()).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);

        let start = Instant::now();
        let child =
            command.spawn().with_context(|| format!("cannot run {}", command.get_program().display()))?;
        let group = Pid::from_child(&child);
        let (sender, receiver) = mpsc::channel();
        std::thread::spawn(move || sender.send((child.wait4(), start.elapsed())));
        let mut stopped = false;
        let (usage, elapsed) = loop {
            match receiver.recv_timeout(Duration::from_millis(100)) {
                Err(RecvTimeoutError::Timeout)
                    if !stopped && (was_interrupted() || start.elapsed() > self.timeout) =>
                {
                    // This fails only if the group has just ended by itself.
                    stopped = kill_process_group(group, Signal::KILL).is_ok();
                }
                Err(RecvTimeoutError::Timeout) => {}
                ended => break ended?,
            }
        };
        ensure!(!was_interrupted(), "interrupted");
        ensure!(elapsed <= self.timeout, "timed out after {}", humantime::format_duration(self.timeout));
        let usage = usage?;
        Ok(Run {
            seconds: elapsed.as_secs_f64(),
            bytes: usage.rusage.maxrss,
            status: usage.status,
            stdout: text_of(stdout)?,
            stderr: text_of(stderr)?,
        })
    }

    /// As `run`, for a command that must exit with 0.
    pub fn succeed(&self, command: &mut Command) -> Result<Run> {
        let run = self.run(command)?;
        ensure!(run.status.success(), "{}", run.complaint());
        Ok(run)
    }
}

fn text_of(mut file: std::fs::File) -> Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
