//! Finds the mapping for a log.

use std::fs::File;
use std::path::{Path, PathBuf};

use super::lines::read_all;
use super::log::{self, Mapping};
use crate::{Error, Place, decoded};

pub const SETTINGS_FILE: &str = "heddle.toml";

/// The settings are read only when a file needs them, so a mistake in them spoils no other input.
pub struct Mappings {
    unread: Vec<PathBuf>,
    pub is_chosen: bool,
    pub all: Vec<Mapping>,
}

impl Mappings {
    /// Those of the `chosen` file, or else of the settings in `folder` and then in the current one.
    pub fn new(chosen: Option<&Path>, folder: Option<&Path>) -> Result<Self, Error> {
        let usual = folder.into_iter().chain([Path::new("")]).map(|folder| folder.join(SETTINGS_FILE));
        let mut unread =
            chosen.map_or_else(|| usual.filter(|file| file.is_file()).collect(), |file| vec![file.into()]);
        unread.dedup_by_key(|file| file.canonicalize().ok());
        let mut mappings = Self { unread, is_chosen: chosen.is_some(), all: Vec::new() };
        if let Some(file) = chosen
            && mappings.read()?.is_empty()
        {
            return Err(Place::file(file.display().to_string()).malformed("the file has no [[log]] table"));
        }
        Ok(mappings)
    }

    fn read(&mut self) -> Result<&[Mapping], Error> {
        for file in std::mem::take(&mut self.unread) {
            let name = file.display().to_string();
            let input = File::open(&file).map_err(|error| Place::file(&name).error(error))?;
            self.all.extend(log::parse(&name, &read_all(&name, decoded(input))?)?);
        }
        Ok(&self.all)
    }

    /// The first whose `files` names this one.
    pub fn naming(&mut self, path: Option<&Path>) -> Result<Option<usize>, Error> {
        Ok(self.read()?.iter().position(|mapping| path.is_some_and(|path| mapping.names(path))))
    }

    /// The first that makes an event of some line. One with `files` counts only if `despite_files`.
    pub fn fitting(&mut self, head: &str, despite_files: bool) -> Result<Option<usize>, Error> {
        let fits = |mapping: &Mapping| {
            (despite_files || mapping.files.is_empty()) && mapping.first_time(head).is_some()
        };
        Ok(self.read()?.iter().position(fits))
    }
}
