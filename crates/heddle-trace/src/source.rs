//! Reads a run from a file, a folder of files, or standard input.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use crate::{Detail, Error, Events, Place};

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub detail: Detail,
}

/// `-` is standard input. A folder's files are the parts of one run.
pub fn load(path: &Path, options: &Options) -> Result<Events, Error> {
    let mut events = Events::new(options.detail);
    if path == Path::new("-") {
        events.read("standard input", io::stdin())?;
        return Ok(events);
    }
    for file in files(path)? {
        let name = file.display().to_string();
        events.read(&name, File::open(&file).map_err(|error| Place::file(&name).error(error))?)?;
    }
    Ok(events)
}

/// The file itself, or those of a folder in the order of their names, without the hidden ones.
pub(crate) fn files(path: &Path) -> Result<Vec<PathBuf>, Error> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let entries = fs::read_dir(path).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut files: Vec<PathBuf> =
        entries.map_err(|error| Place::file(path.display().to_string()).error(error))?;
    files.retain(|file| {
        file.is_file() && !file.file_name().unwrap_or_default().as_encoded_bytes().starts_with(b".")
    });
    files.sort();
    Ok(files)
}
