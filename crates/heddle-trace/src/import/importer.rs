//! Hands each file to the reader of its format.

use std::fs::File;
use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};

use super::lines::{read_all, without_colours};
use super::mappings::Mappings;
use super::{counted, detect, log, shiviz, spans};
use crate::source::{Format, Options};
use crate::{Error, Events, Fault, Place, decoded};

/// How much of a file tells its format.
const HEAD_BYTES: u64 = 256 << 10;

#[derive(Clone, Copy, PartialEq)]
enum Reader {
    Own,
    Spans,
    Shiviz,
    /// With the number of its mapping.
    Log(usize),
}

pub struct Importer<'a> {
    options: &'a Options,
    /// In a folder, a file that gives no event is passed over.
    /// The one that is being read, if any.
    folder: Option<PathBuf>,
    mappings: Mappings,
    events: Events,
    spans: spans::Collector,
    shiviz: shiviz::Collector,
    logs: log::Collector,
    /// The logs of a folder, with their first times and mappings. They are read oldest first, which
    /// puts rotated files in order.
    waiting_logs: Vec<(Option<u64>, PathBuf, usize)>,
    passed_over: Vec<Error>,
    files: usize,
}

impl<'a> Importer<'a> {
    /// `source` is the file or folder, unless the input is a stream.
    pub fn new(source: Option<&Path>, options: &'a Options) -> Result<Self, Error> {
        let is_folder = source.is_some_and(Path::is_dir);
        let folder = if is_folder { source } else { source.and_then(Path::parent) };
        Ok(Self {
            options,
            folder: source.filter(|_| is_folder).map(Path::to_owned),
            mappings: Mappings::new(options.mapping.as_deref(), folder)?,
            events: Events::new(options.detail),
            spans: spans::Collector::default(),
            shiviz: shiviz::Collector::new(options)?,
            logs: log::Collector::default(),
            waiting_logs: Vec::new(),
            passed_over: Vec::new(),
            files: 0,
        })
    }

    pub fn read_file(&mut self, path: &Path) -> Result<(), Error> {
        let (name, file) = open(path)?;
        self.read(&name, Some(path), file)
    }

    pub fn read(&mut self, name: &str, path: Option<&Path>, input: impl Read + Send) -> Result<(), Error> {
        self.files += 1;
        let is_growing = self.options.is_growing;
        let (mut input, mut bytes) = (decoded(input), Vec::new());
        (&mut input)
            .take(HEAD_BYTES)
            .read_to_end(&mut bytes)
            .map_err(|error| Place::file(name).error(error))?;
        let head = String::from_utf8_lossy(&bytes);
        let head = without_colours(&head);
        let is_begun = !is_growing || head.contains('\n') || detect::has_spans(&head);
        if (head.trim().is_empty() || !is_begun) && (bytes.len() as u64) < HEAD_BYTES {
            return self.pass_over(Place::file(name).error(Fault::Empty));
        }
        if !head.contains(['\n', '\0']) && head.trim().contains('\r') && !detect::has_spans(&head) {
            return Err(Place::file(name).malformed("its lines end in CR alone; convert them to LF or CRLF"));
        }
        let Some(reader) = self.identify(path, &head)? else {
            return self
                .pass_over(Place::file(name).malformed(detect::advice(&head, self.mappings.is_chosen)));
        };
        if let (Reader::Log(mapping), Some(path), true) = (reader, path, self.folder.is_some()) {
            self.waiting_logs.push((
                self.mappings.all[mapping].first_time(&head).flatten(),
                path.into(),
                mapping,
            ));
            return Ok(());
        }
        let mut input = Cursor::new(bytes).chain(input);
        match reader {
            Reader::Own => self.events.read(name, input),
            Reader::Spans => self.spans.read(name, read_all(name, input)?, is_growing),
            Reader::Shiviz if self.shiviz.read(name, read_all(name, &mut input)?)? => Ok(()),
            Reader::Shiviz => self.pass_over(Place::file(name).malformed(
                "no line fits the pattern for events with vector clocks; give the log's own with --pattern",
            )),
            Reader::Log(mapping) => self.read_log(name, input, mapping),
        }
    }

    fn read_log(&mut self, name: &str, input: impl Read, mapping: usize) -> Result<(), Error> {
        let mapping = (mapping, &self.mappings.all[mapping]);
        let subfolder =
            self.folder.as_ref().and_then(|folder| Path::new(name).strip_prefix(folder).ok()?.parent());
        if self.logs.read(name, subfolder, input, mapping, self.options.is_growing, &mut self.events)? {
            return Ok(());
        }
        let message = "the mapping makes an event of no line; check its `pattern`, `process` and rules";
        self.pass_over(Place::file(name).malformed(message))
    }

    /// What the user says comes first, then what a file says of itself, and guesses last.
    fn identify(&mut self, path: Option<&Path>, head: &str) -> Result<Option<Reader>, Error> {
        let Options { format, pattern, .. } = self.options;
        match format {
            Some(Format::Heddle) => return Ok(Some(Reader::Own)),
            Some(Format::Otlp | Format::Jaeger) => return Ok(Some(Reader::Spans)),
            Some(Format::Shiviz) => return Ok(Some(Reader::Shiviz)),
            Some(Format::Log) => {}
            None if detect::has_header(head) => return Ok(Some(Reader::Own)),
            None if detect::has_spans(head) => return Ok(Some(Reader::Spans)),
            None if pattern.is_some() && !self.mappings.is_chosen => return Ok(Some(Reader::Shiviz)),
            None => {}
        }
        if let Some(mapping) = self.mappings.naming(path)? {
            return Ok(Some(Reader::Log(mapping)));
        }
        let is_asked = self.mappings.is_chosen || format.is_some();
        let guess = if format.is_some() {
            None
        } else if detect::is_event(head) {
            Some(Reader::Own)
        } else {
            (pattern.is_some() || shiviz::is_recognised(head)).then_some(Reader::Shiviz)
        };
        if guess.is_some() && !is_asked {
            return Ok(guess);
        }
        let despite_files = path.is_none() || is_asked && self.folder.is_none();
        let only = (is_asked && self.folder.is_none() && self.mappings.all.len() == 1).then_some(0);
        let mapping = self.mappings.fitting(head, despite_files)?.map(Reader::Log);
        Ok(mapping.or(guess).or(only.map(Reader::Log)).or_else(|| damaged(head).filter(|_| !is_asked)))
    }

    fn pass_over(&mut self, reason: Error) -> Result<(), Error> {
        if self.folder.is_none() && !self.options.is_growing {
            return Err(reason);
        }
        self.passed_over.push(reason);
        Ok(())
    }

    /// The runs, of which only a log with vector clocks can have more than one.
    pub fn finish(mut self, name: &str) -> Result<Vec<Events>, Error> {
        let Options { is_growing, detail, .. } = *self.options;
        self.waiting_logs.sort();
        for (_, path, mapping) in std::mem::take(&mut self.waiting_logs) {
            let (name, file) = open(&path)?;
            self.read_log(&name, decoded(file), mapping)?;
        }
        if self.passed_over.len() == self.files && !is_growing {
            let nothing = || Place::file(name).malformed("the folder has no files");
            return Err(self.passed_over.into_iter().next().unwrap_or_else(nothing));
        }
        let mut events = self.events;
        if let Some(first) =
            self.passed_over.iter().find(|reason| !is_growing || !matches!(reason.fault, Fault::Empty))
        {
            events.warnings.push(format!(
                "{} left out, the first being {first}",
                counted(self.passed_over.len(), "file")
            ));
        }
        self.logs.finish(&self.mappings.all, &mut events, is_growing)?;
        self.spans.finish(&mut events, is_growing)?;
        let runs = self
            .shiviz
            .finish(self.options.run.as_deref())
            .map_err(|why| Place::file(name).malformed(why))?;
        if runs.len() > 1 && !events.is_empty() {
            let message = "only some of the files are divided into runs; choose one with --run";
            return Err(Place::file(name).malformed(message));
        }
        let mut all = vec![events];
        all.resize_with(runs.len().max(1), || Events::new(detail));
        runs.into_iter().zip(&mut all).try_for_each(|(run, events)| run.finish(events, is_growing))?;
        Ok(all)
    }
}

/// The format of a file that only starts wrongly. Its reader says best what is wrong.
fn damaged(head: &str) -> Option<Reader> {
    if head.trim_start().starts_with("{\"heddle\"") || head.lines().take(3).any(detect::is_event) {
        return Some(Reader::Own);
    }
    head.split_once('\n').filter(|(_, rest)| detect::has_spans(rest)).map(|_| Reader::Spans)
}

fn open(path: &Path) -> Result<(String, File), Error> {
    let name = path.display().to_string();
    let file = File::open(path).map_err(|error| Place::file(&name).error(error))?;
    Ok((name, file))
}
