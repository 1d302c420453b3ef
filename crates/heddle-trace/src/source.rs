//! Reads a run from a file, a folder of files, or standard input, in any format that Heddle knows.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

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

/// `-` is standard input. A folder's files are the parts of one run. Several runs are an error.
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
    for file in files(path)?.iter().filter(|file| *file == path || !is_mapping(file)) {
        importer.read_file(file)?;
    }
    importer.finish(&name_of(path))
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

/// The file itself, or those of a folder in the order of their names, without settings and hidden files.
pub(crate) fn files(path: &Path) -> Result<Vec<PathBuf>, Error> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let entries = fs::read_dir(path).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut files: Vec<PathBuf> =
        entries.map_err(|error| Place::file(path.display().to_string()).error(error))?;
    files.retain(|file| {
        let name = file.file_name().unwrap_or_default();
        file.is_file() && !name.as_encoded_bytes().starts_with(b".") && name != SETTINGS_FILE
    });
    files.sort();
    Ok(files)
}
