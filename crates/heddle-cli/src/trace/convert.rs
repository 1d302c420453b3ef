//! `heddle trace convert`.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use heddle_trace::export::{self, ExportError, Format};
use heddle_trace::{Detail, Trace};
use serde_json::json;

use super::Report;
use super::input::Input;
use crate::status::{Problem, Status};
use crate::view::plain;
use crate::view::words::count;

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    /// The format to write [default: by the extension of --output, or else heddle]
    #[arg(long, value_name = "FORMAT")]
    to: Option<Target>,
    /// Write to this file in place of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    input: Input,
}

#[derive(Clone, Copy, ValueEnum)]
enum Target {
    /// One file in causal order (.jsonl, .ndjson)
    Heddle,
    /// A log with vector clocks, to upload to ShiViz (.log, .shiviz)
    Shiviz,
    /// A timeline for Perfetto or Chrome (.json)
    Perfetto,
    /// A sequence diagram (.mmd, .mermaid)
    Mermaid,
}

pub fn run(arguments: &Arguments, json: bool) -> Result<Status, Problem> {
    let Arguments { to, output, input } = arguments;
    let Some(path) = output.as_deref().filter(|path| *path != Path::new("-")) else {
        if json {
            return Err(Problem::new(
                "--json puts a report on standard output, so name a file for the trace with -o",
            ));
        }
        let trace = input.reading.load(&input.trace, Detail::All)?;
        return match export::write(&trace, to.unwrap_or(Target::Heddle).format(), &mut io::stdout().lock()) {
            Err(ExportError::Io(error)) if error.kind() == ErrorKind::BrokenPipe => Ok(Status::Pass),
            written => written.map(|()| Status::Pass).map_err(|error| refusal(error, "standard output")),
        };
    };
    let target = to.or_else(|| Target::of(path)).ok_or_else(|| {
        Problem::new(format!(
            "the name {} tells no format: add --to heddle, shiviz, perfetto or mermaid",
            path.display()
        ))
    })?;
    refuse_input(&input.trace, path)?;
    input.report(Detail::All, json, |trace| {
        save(trace, target.format(), path).map_err(|error| refusal(error, path.display()))?;
        let (events, format) = (trace.order().len(), target.to_possible_value().unwrap_or_default());
        Ok(Report {
            status: Status::Pass,
            text: format!("Wrote {} to {}, as {}.\n", count(events, "event"), plain(path.display()), format.get_name()),
            json: json!({"output": path.display().to_string(), "format": format.get_name(), "events": events}),
        })
    })
}

impl Target {
    fn of(path: &Path) -> Option<Self> {
        match &*path.extension()?.to_str()?.to_ascii_lowercase() {
            "jsonl" | "ndjson" => Some(Self::Heddle),
            "log" | "shiviz" => Some(Self::Shiviz),
            "json" => Some(Self::Perfetto),
            "mmd" | "mermaid" => Some(Self::Mermaid),
            _ => None,
        }
    }

    fn format(self) -> Format {
        match self {
            Self::Heddle => Format::Heddle,
            Self::Shiviz => Format::ShiViz,
            Self::Perfetto => Format::Perfetto,
            Self::Mermaid => Format::Mermaid,
        }
    }
}

fn refuse_input(input: &Path, output: &Path) -> Result<(), Problem> {
    let input = if input == Path::new("-") { same_file::Handle::stdin() } else { handle(input) };
    let is_input = |path: &Path| matches!((&input, handle(path)), (Ok(input), Ok(other)) if *input == other);
    let is_inside = |path: &Path| path.canonicalize().is_ok_and(|real| real.ancestors().any(is_input));
    let reason = if is_input(output) {
        "is the trace that is being read"
    } else if is_inside(folder(output)) || is_inside(output) {
        "is in the folder that is being read, where it would count as part of the run"
    } else {
        return Ok(());
    };
    Err(Problem::new(format!("{} {reason}: name another file", output.display())))
}

/// Opening a named pipe would wait for its other end.
fn handle(path: &Path) -> io::Result<same_file::Handle> {
    if path.is_file() || path.is_dir() {
        same_file::Handle::from_path(path)
    } else {
        Err(ErrorKind::NotFound.into())
    }
}

fn folder(path: &Path) -> &Path {
    path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."))
}

/// The file appears whole or not at all.
fn save(trace: &Trace, format: Format, path: &Path) -> Result<(), ExportError> {
    let existing = fs::metadata(path).ok();
    // A device or a pipe is written to, and never replaced.
    if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        return export::write(trace, format, &mut File::create(path)?);
    }
    let path = if existing.is_some() { path.canonicalize()? } else { path.to_owned() };
    let mut draft = tempfile::Builder::new()
        .prefix(".heddle-")
        .make_in(folder(&path), |draft| File::create_new(draft))?;
    if let Some(existing) = existing {
        draft.as_file().set_permissions(existing.permissions())?;
    }
    export::write(trace, format, draft.as_file_mut())?;
    draft.persist(&path).map(drop).map_err(|failure| failure.error.into())
}

fn refusal(error: ExportError, output: impl std::fmt::Display) -> Problem {
    Problem::new(match error {
        ExportError::Io(error) => format!("cannot write to {output}: {error}"),
        too_large => format!("{too_large}: convert a shorter run, or use --to perfetto"),
    })
}
