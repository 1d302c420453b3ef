//! The line that shows a running search, on a terminal only.

use std::io::IsTerminal;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use heddle_check::Control;
use indicatif::{HumanBytes, HumanCount, ProgressBar, ProgressFinish, ProgressStyle};

use crate::view::words::{count, duration};

/// A search that is over sooner shows nothing.
const INTERVAL: Duration = Duration::from_millis(250);

#[derive(Default)]
pub struct Progress {
    line: Mutex<Option<ProgressBar>>,
}

impl Progress {
    /// Shows what `control` counts while `work` runs.
    pub fn during<T>(control: &Control, memory: u64, work: impl FnOnce(&Self) -> T) -> T {
        let progress = &Self::default();
        std::thread::scope(|scope| {
            let (_running, stopped) = mpsc::channel::<()>();
            if std::io::stderr().is_terminal() {
                let start = Instant::now();
                scope.spawn(move || {
                    let mut earlier = 0;
                    while stopped.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
                        earlier = progress.show(control, memory, earlier, start.elapsed());
                    }
                });
            }
            work(progress)
        })
    }

    /// Clears the line while `print` runs.
    pub fn suspend<T>(&self, print: impl FnOnce() -> T) -> T {
        let mut line = self.line();
        *line = None;
        print()
    }

    /// Returns the number of states, which is `earlier` in the next call.
    fn show(&self, control: &Control, memory: u64, earlier: u64, elapsed: Duration) -> u64 {
        let states = control.states.load(Relaxed);
        // The count starts again with each search.
        let rate = states.checked_sub(earlier).unwrap_or(states) as f64 / INTERVAL.as_secs_f64();
        let message = format!(
            "{}: {}, {} waiting, {:.1} M/s, {} of {}",
            duration(elapsed),
            count(states, "state"),
            HumanCount(control.waiting.load(Relaxed)),
            rate / 1e6,
            HumanBytes(control.bytes.load(Relaxed)),
            HumanBytes(memory),
        );
        let style = ProgressStyle::with_template("{wide_msg}").expect("the template is valid");
        let new = || ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
        self.line().get_or_insert_with(new).set_message(message);
        states
    }

    fn line(&self) -> MutexGuard<'_, Option<ProgressBar>> {
        self.line.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
