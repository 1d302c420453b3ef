//! Names and writes the trace files of one command.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};

use heddle_check::story::Story;
use heddle_check::story::recording::{self, Ending, Origin};

pub const FOLDER: &str = "heddle-out";
/// Two such parts and a number stay within the 255 bytes that file systems allow a name.
const PART_BYTES: usize = 100;

pub struct Traces<'a> {
    folder: &'a Path,
    model: String,
    /// In lower case, which some file systems do not tell from upper.
    taken: HashSet<String>,
}

impl<'a> Traces<'a> {
    pub fn new(folder: &'a Path, model: &Path) -> Self {
        let model = name_part(&model.file_stem().unwrap_or_default().to_string_lossy());
        Self { folder, model, taken: HashSet::new() }
    }

    /// Writes `MODEL.SUBJECT.jsonl`, or `MODEL.SUBJECT.2.jsonl` and so on if this command has
    /// written that already. The error is a message.
    pub fn save(
        &mut self,
        subject: &str,
        story: &Story,
        origin: Origin,
        ending: Ending,
    ) -> Result<PathBuf, String> {
        let first = format!("{}.{}", self.model, name_part(subject));
        let (mut name, mut number) = (first.clone(), 1);
        while !self.taken.insert(name.to_lowercase()) {
            number += 1;
            name = format!("{first}.{number}");
        }
        let path = self.folder.join(name + ".jsonl");
        let write = || -> io::Result<()> {
            fs::create_dir_all(self.folder)?;
            recording::save(story, origin, ending, BufWriter::new(File::create(&path)?))
        };
        match write() {
            Ok(()) => Ok(path),
            Err(error) => Err(format!("cannot save the trace {}: {error}", path.display())),
        }
    }
}

/// Keeps only what means nothing to a shell or a file system.
fn name_part(text: &str) -> String {
    let is_plain = |character: char| character.is_alphanumeric() || "-_.".contains(character);
    let text = text.trim_start_matches(['-', '.']);
    text[..text.floor_char_boundary(PART_BYTES)].replace(|character| !is_plain(character), "_")
}
