//! Reads a run from a file, a folder of files, or standard input, in any format that Heddle knows.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::import::{Importer, SETTINGS_FILE, list_runs};
use crate::{Detail, Error, Events, Place};

pub const STANDARD_INPUT: &str = "standard input";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Heddle,
    /// OpenTelemetry's JSON or JSON Lines.
    Otlp,
    Jaeger,
    /// A log with vector clocks.
    Shiviz,
    /// An application's log, read through a mapping.
    Log,
}

impl Format {
    pub const ALL: [Self; 5] = [Self::Heddle, Self::Otlp, Self::Jaeger, Self::Shiviz, Self::Log];

    pub fn name(self) -> &'static str {
        ["heddle", "otlp", "jaeger", "shiviz", "log"][self as usize]
    }
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub detail: Detail,
    /// By default, each file's content tells.
    pub format: Option<Format>,
    /// The layout of a log with vector clocks, as a regular expression in JavaScript's syntax.
    pub pattern: Option<String>,
    /// What separates the runs of such a log.
    pub delimiter: Option<String>,
    /// The name of one of those runs, or its number from 1.
    pub run: Option<String>,
    /// The file with the mappings. By default, the `heddle.toml` beside the log and that of the current folder.
    pub mapping: Option<PathBuf>,
    /// Other formats' files are still being written. An unfinished last line is left out, and an event
    /// whose causes are yet to come is left out or held back by [`crate::Trace::growing`].
    pub is_growing: bool,
}

/// `-` is standard input. The files in and below a folder are the parts of one run. Several runs are an error.
pub fn load(path: &Path, options: &Options) -> Result<Events, Error> {
    only_run(&name_of(path), load_runs(path, options)?)
}

/// Never empty. Where there are several, each has its name as `run` in its `origin`.
pub fn load_runs(path: &Path, options: &Options) -> Result<Vec<Events>, Error> {
    if path == Path::new("-") {
        return read_runs(STANDARD_INPUT, io::stdin(), options);
    }
    let mut importer = Importer::new(Some(path), options)?;
    let is_mapping =
        |file: &Path| options.mapping.as_ref().is_some_and(|mapping| mapping.file_name() == file.file_name());
    let files = files(path)?;
    for file in files.iter().filter(|file| *file == path || !is_mapping(file)) {
        importer.read_file(file)?;
    }
    let mut runs = importer.finish(&name_of(path))?;
    if files.iter().any(|file| file.parent() != files[0].parent()) {
        runs.iter_mut().for_each(warn_of_merged_runs);
    }
    Ok(runs)
}

/// A folder with a subfolder for each run is easily taken for one with a subfolder for each site.
fn warn_of_merged_runs(events: &mut Events) {
    let mut ends = vec![None; events.processes().len()];
    for (event, row) in events.rows() {
        ends[row.process.index()].get_or_insert([event; 2])[1] = event;
    }
    let warning = ends.into_iter().flatten().find_map(|ends| {
        let [first, last] = ends.map(|event| events.place(event).file.to_string());
        let name = events.process_name(events.row(ends[0]).process);
        (Path::new(&first).parent() != Path::new(&last).parent()).then(|| {
            format!("the process {name} is in both {first} and {last}; the subfolders are read as one run")
        })
    });
    events.warnings.extend(warning);
}

/// As [`load`], from a stream.
pub fn read(name: &str, input: impl Read + Send, options: &Options) -> Result<Events, Error> {
    only_run(name, read_runs(name, input, options)?)
}

/// As [`load_runs`], from a stream.
pub fn read_runs(name: &str, input: impl Read + Send, options: &Options) -> Result<Vec<Events>, Error> {
    let mut importer = Importer::new(None, options)?;
    importer.read(name, None, input)?;
    importer.finish(name)
}

/// How many bytes the file has, or the files of the folder together.
pub fn size(path: &Path) -> Result<u64, Error> {
    let length = |file: &PathBuf| fs::metadata(file).map_err(|error| Place::file(name_of(file)).error(error));
    files(path)?.iter().map(|file| Ok(length(file)?.len())).sum()
}

fn only_run(name: &str, mut runs: Vec<Events>) -> Result<Events, Error> {
    if runs.len() == 1 {
        return Ok(runs.remove(0));
    }
    let names = list_runs(runs.iter().map(|run| run.origin["run"].as_str().unwrap_or_default()));
    Err(Place::file(name)
        .malformed(format!("this holds {} runs; choose one with --run: {names}", runs.len())))
}

fn name_of(path: &Path) -> String {
    if path == Path::new("-") { STANDARD_INPUT.to_owned() } else { path.display().to_string() }
}

/// The file itself, or those in and below a folder in the order of their paths, without settings and
/// anything hidden. A link to a file counts, and a link to a folder does not.
fn files(path: &Path) -> Result<Vec<PathBuf>, Error> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let entries = WalkDir::new(path).min_depth(1).sort_by_file_name().into_iter();
    let mut files = Vec::new();
    for entry in entries.filter_entry(|entry| !entry.file_name().as_encoded_bytes().starts_with(b".")) {
        let entry = entry.map_err(|error| {
            Place::file(name_of(error.path().unwrap_or(path))).error(io::Error::from(error))
        })?;
        if entry.path().is_file() && entry.file_name() != SETTINGS_FILE {
            files.push(entry.into_path());
        }
    }
    Ok(files)
}
