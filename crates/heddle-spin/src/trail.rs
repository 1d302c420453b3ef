//! Trails are Heddle's trace files, under the names that Spin gives its own.

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, ErrorKind};
use std::path::{Path, PathBuf};

use heddle_check::story::recording::{self, Ending, EndingKind, Origin, Recording};
use heddle_check::story::{Conclusion, Fit, Narrator, Story, follow};
use heddle_model::ModelSource;
use heddle_promela::Program;
use heddle_promela::syntax::harmless;

use crate::Exit;
use crate::listing::{Listing, Show};
use crate::output::{Output, Problem};

#[derive(Clone, Debug, Default)]
pub struct TrailName {
    /// The trail to read, whatever the model is called.
    pub file: Option<String>,
    pub number: Option<u64>,
    pub suffix: Option<String>,
}

impl TrailName {
    /// In the current folder, wherever the model is.
    pub fn of(&self, model: &str) -> PathBuf {
        let name = Path::new(model).file_name().unwrap_or_default().to_string_lossy();
        let number = self.number.map(|number| number.to_string()).unwrap_or_default();
        format!("{name}{number}.{}", self.suffix.as_deref().unwrap_or("trail")).into()
    }
}

/// Says whether it wrote the file.
pub fn save(path: &Path, story: &Story, origin: Origin, keeps_existing: bool) -> Result<bool, Problem> {
    let file = if keeps_existing { File::create_new(path) } else { File::create(path) };
    let ending = Ending::of(&story.conclusion);
    match file.and_then(|file| recording::save(story, origin, ending, BufWriter::new(file))) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
        saved => saved.map(|()| true).map_err(|error| Problem::file("write", path.display(), error)),
    }
}

/// Looks in the current folder, and then beside the model.
pub fn open(name: &TrailName, model: &str) -> Result<(PathBuf, Recording), Problem> {
    let (here, beside) = (name.of(model), Path::new(model).with_file_name(name.of(model)));
    let found = if !here.exists() && beside.exists() { beside } else { here };
    let path = name.file.as_ref().map_or(found, PathBuf::from);
    let unreadable = |error: &dyn std::fmt::Display| Problem::file("read the trail", path.display(), error);
    let mut file = BufReader::new(File::open(&path).map_err(|error| unreadable(&error))?);
    if let Ok([b'-' | b'0'..=b'9', ..]) = file.fill_buf() {
        return Err(unreadable(&"Spin wrote it, and only Spin can replay it; run the search again"));
    }
    let recording = recording::load(&path.display().to_string(), file).map_err(|error| {
        let line = error.place.line.map_or(String::new(), |line| format!("line {line}: "));
        unreadable(&format!("{line}{}", error.fault))
    })?;
    Ok((path, recording))
}

pub fn replay(
    program: &mut Program,
    path: &Path,
    recording: &Recording,
    show: &Show,
    output: &mut Output,
) -> Result<Exit, Problem> {
    let (course, fit) = follow(program, recording)
        .map_err(|diagnostic| Problem::in_sources(program.sources(), &[diagnostic]))?;
    let narrator = Narrator::new(program.model());
    let story = narrator.story_until(&course, show.most_steps.unwrap_or(usize::MAX));
    let mut listing = Listing::new(program.model(), *show, output);
    listing.begin(&story.start);
    let mut states = show.needs_states().then(|| narrator.states(&course));
    for position in 0..=story.steps.len() {
        if recording.cycle_start == Some(position) {
            listing.output.line("  <<<<<START OF CYCLE>>>>>");
        }
        let Some(step) = story.steps.get(position) else { break };
        listing.step(step);
        if let Some(state) = states.as_mut().and_then(Iterator::next) {
            listing.state(state);
        }
    }
    let is_whole = story.steps.len() == recording.steps.len() && !recording.cut_short;
    match (&story.conclusion, recording.ending.as_ref().filter(|_| is_whole)) {
        (Conclusion::Fault(failure), _) => listing.failure(failure),
        (Conclusion::Standstill(_), _) => listing.output.line("spin: the last state repeats for ever"),
        (
            _,
            Some(
                ending @ Ending {
                    kind: EndingKind::Claim | EndingKind::RuntimeError, in_property: true, ..
                },
            ),
        ) => {
            let (site, message) = (ending.site(), ending.message.as_deref().unwrap_or_default());
            listing.output.line(harmless(&format!(
                "spin: {}:{}, Error: {message}: {}",
                site.file, site.line, site.text
            )));
        }
        _ => {}
    }
    listing.output.line(format_args!("spin: trail ends after {} steps", story.steps.len()));
    listing.end(&story.end);
    let misfit = match fit {
        Fit::Stuck(_) => format!("its step {} is not executable in this model", course.steps() + 1),
        Fit::OtherEnding => "in this model it does not end in the error that it records".to_owned(),
        _ if recording.cut_short => "the end of the file is missing".to_owned(),
        Fit::Whole | Fit::Steps => return Ok(Exit::Done),
    };
    Err(Problem::file("replay", path.display(), misfit))
}
