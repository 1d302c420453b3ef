//! `--follow`: answers again as a trace grows. Each round reads all that there is, so every format
//! and every analysis works as it does on a finished file. Rounds are spaced by their own cost.

use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::time::{Duration, Instant};

use heddle_trace::source::{self, Options};
use heddle_trace::{Events, Fault, Trace};

use super::Report;
use crate::check::stop_on_interrupt;
use crate::status::{Problem, Status};
use crate::terminal;
use crate::view::words::count;
use crate::view::{FAINT, styled};

const POLL: Duration = Duration::from_millis(50);
/// A report whose verdict has not changed is printed no more often than this.
const CALM: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
#[group(skip)]
pub struct Following {
    /// Keep reading as the trace grows, until a violation, Ctrl-C, or the end of standard input
    #[arg(short, long)]
    pub follow: bool,
    /// With --follow: stop once nothing has been added for this long, such as 10s
    #[arg(long, value_name = "TIME", requires = "follow", value_parser = humantime::parse_duration)]
    idle: Option<Duration>,
    /// With --follow: go on after a violation
    #[arg(long, requires = "follow")]
    keep_going: bool,
}

/// Where a trace grows.
enum Source<'a> {
    Files(&'a Path),
    Stream { chunks: Receiver<io::Result<Vec<u8>>>, bytes: Vec<u8>, is_over: bool },
}

/// How following ends.
pub enum End {
    /// A violation, which has been printed.
    Early(Status),
    /// The trace will not be waited for, and is to be judged as it stands.
    Whole(Box<Events>),
}

impl Following {
    pub fn run(
        &self,
        path: &Path,
        options: &Options,
        json: bool,
        mut analyse: impl FnMut(&Trace) -> Result<Report, Problem>,
    ) -> Result<End, Problem> {
        let interrupted = Arc::new(AtomicBool::new(false));
        stop_on_interrupt(&interrupted)
            .map_err(|error| Problem::new(format!("cannot catch Ctrl-C: {error}")))?;
        let (mut source, growing) = (Source::new(path), Options { is_growing: true, ..options.clone() });
        let (mut size, mut grown, mut next_round) = (0, Instant::now(), Instant::now());
        let (mut is_stale, mut printer) = (false, Printer::default());
        while !interrupted.load(Ordering::Relaxed)
            && !source.is_over()
            && self.idle.is_none_or(|idle| grown.elapsed() < idle)
        {
            let now = source.size()?;
            if now < size {
                terminal::warn(format!(
                    "{} has shrunk, so what it held before is no longer judged",
                    path.display()
                ));
            }
            if now != size {
                (size, grown, is_stale) = (now, Instant::now(), true);
            }
            if is_stale && Instant::now() >= next_round && !source.is_over() {
                let start = Instant::now();
                is_stale = false;
                let events = match source.load(&growing) {
                    Err(heddle_trace::Error { fault: Fault::Empty, .. }) => continue,
                    events => events?,
                };
                let trace = Trace::growing(events)?;
                let report = analyse(&trace)?;
                if report.status == Status::Fail && !self.keep_going {
                    return report.print(json).map(End::Early);
                }
                printer.waiting = (!json).then(|| (title(&trace), report));
                next_round = Instant::now() + start.elapsed();
            }
            printer.print()?;
            std::thread::sleep(POLL);
        }
        if printer.latest.is_some() {
            terminal::print(&format!("{}\n", styled(FAINT, "── at the end ──")))?;
        }
        Ok(End::Whole(source.load(options)?.into()))
    }
}

#[derive(Default)]
struct Printer {
    waiting: Option<(String, Report)>,
    latest: Option<(Report, Instant)>,
}

impl Printer {
    fn print(&mut self) -> Result<(), Problem> {
        let is_due = |(_, report): &mut (String, Report)| {
            self.latest.as_ref().is_none_or(|(latest, time)| {
                report.text != latest.text && (report.status != latest.status || time.elapsed() >= CALM)
            })
        };
        let Some((title, report)) = self.waiting.take_if(is_due) else { return Ok(()) };
        terminal::print(&format!("{}\n{}\n", styled(FAINT, format!("── {title} ──")), report.text))?;
        self.latest = Some((report, Instant::now()));
        Ok(())
    }
}

fn title(trace: &Trace) -> String {
    match (count(trace.order().len(), "event"), trace.len() - trace.order().len()) {
        (events, 0) => format!("after {events}"),
        (events, held) => format!("after {events}; {} still waiting for a cause", count(held, "other")),
    }
}

impl<'a> Source<'a> {
    fn new(path: &'a Path) -> Self {
        if path != Path::new("-") {
            return Self::Files(path);
        }
        let (sender, chunks) = mpsc::channel();
        std::thread::spawn(move || {
            let mut buffer = vec![0; 1 << 16];
            loop {
                match io::stdin().read(&mut buffer) {
                    Ok(0) => break,
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                    Err(error) => {
                        let _ = sender.send(Err(error));
                        break;
                    }
                    Ok(length) => _ = sender.send(Ok(buffer[..length].to_vec())),
                }
            }
        });
        Self::Stream { chunks, bytes: Vec::new(), is_over: false }
    }

    fn is_over(&self) -> bool {
        matches!(self, Self::Stream { is_over: true, .. })
    }

    /// How many bytes there are by now.
    fn size(&mut self) -> Result<u64, Problem> {
        let (chunks, bytes, is_over) = match self {
            Self::Files(path) => return Ok(source::size(path)?),
            Self::Stream { chunks, bytes, is_over } => (chunks, bytes, is_over),
        };
        // A writer that never pauses must not keep this from returning.
        for _ in 0..1 << 12 {
            match chunks.try_recv() {
                Ok(chunk) => bytes.extend(
                    chunk.map_err(|error| Problem::new(format!("cannot read standard input: {error}")))?,
                ),
                Err(error) => {
                    *is_over = error == TryRecvError::Disconnected;
                    break;
                }
            }
        }
        Ok(bytes.len() as u64)
    }

    fn load(&self, options: &Options) -> Result<Events, heddle_trace::Error> {
        match self {
            Self::Files(path) => source::load(path, options),
            Self::Stream { bytes, .. } => source::read(source::STANDARD_INPUT, &bytes[..], options),
        }
    }
}
