//! The table of a run's events, as they were read and not yet linked.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::names::{self, Names, Texts};
use crate::record::RawFields;
use crate::row::{self, SEPARATOR};
use crate::{Detail, Error, Event, EventId, Fault, Fields, Place, ProcessId, Record, Row, Symbol};

/// Vector clocks count in signed 32-bit lanes, and each event may bring several names.
pub(crate) const MOST_EVENTS: usize = 500_000_000;
/// About as many loads as a core keeps in flight, several times over.
const WARMED_IDS: usize = 64;

pub struct Events {
    /// The fields of the first line, other than `heddle`. Of several files, the first to give one wins.
    pub origin: Fields,
    /// What was lost or doubtful in reading, for the user to see.
    pub warnings: Vec<String>,
    /// The last lines that broke off and were left out.
    pub torn: Vec<Place>,
    /// As they were written, since `origin` may round a number.
    pub(crate) first_lines: Vec<String>,
    detail: Detail,
    rows: Vec<Row>,
    text: String,
    names: Names,
    ids: Names,
    processes: Vec<Process>,
    /// By the symbol of its name.
    process_numbers: Vec<Option<ProcessId>>,
    /// Each file, with the number of the first event that it gave.
    files: Vec<(usize, String)>,
}

struct Process {
    name: Symbol,
    site: Option<Symbol>,
    length: u32,
}

/// Lines that one thread has parsed, with names and line numbers of their own.
pub(crate) struct Batch {
    detail: Detail,
    rows: Vec<Row>,
    text: String,
    names: Names,
    ids: Texts,
    hashes: Vec<u32>,
}

impl Batch {
    pub fn new(detail: Detail) -> Self {
        let (rows, text, hashes) = Default::default();
        Self { detail, rows, text, names: row::kind_names(), ids: Texts::default(), hashes }
    }

    #[inline]
    pub fn push(&mut self, record: &Record, line: u32) {
        let mut row = Row::new(record, line, self.detail, &mut self.names, &mut self.text);
        if let Some(id) = &record.id {
            row.id = Some(Symbol::new(self.ids.len()));
            self.ids.push(id);
            self.hashes.push(names::hash(id));
        }
        self.rows.push(row);
    }
}

impl Events {
    pub fn new(detail: Detail) -> Self {
        Self {
            origin: Fields::new(),
            warnings: Vec::new(),
            torn: Vec::new(),
            first_lines: Vec::new(),
            detail,
            rows: Vec::new(),
            text: String::new(),
            names: row::kind_names(),
            ids: Names::default(),
            processes: Vec::new(),
            process_numbers: Vec::new(),
            files: Vec::new(),
        }
    }

    /// Names the file that the next events come from.
    pub fn begin_file(&mut self, name: &str) {
        if self.files.last().is_none_or(|(_, latest)| latest != name) {
            self.files.push((self.rows.len(), name.to_owned()));
        }
    }

    /// Adds the next event of its process. `line` is its place in the current file, from 1.
    pub fn push(&mut self, record: &Record, line: u64) -> Result<EventId, Error> {
        self.make_room(1)?;
        let start = self.text.len();
        let mut row = Row::new(record, clamped(line), self.detail, &mut self.names, &mut self.text);
        // JSON from another format may be spread over lines, and ours is written on one.
        if memchr::memchr2(b'\n', b'\r', &self.text.as_bytes()[start..]).is_some() {
            let flat: String = self.text[start..].split(['\n', '\r']).map(str::trim_ascii).collect();
            self.text.replace_range(start.., &flat);
        }
        row.id = record.id.as_ref().map(|id| Symbol::new(self.ids.add(id)));
        self.add(row);
        Ok(EventId::new(self.rows.len() - 1))
    }

    pub fn push_event(&mut self, event: &Event, line: u64) -> Result<EventId, Error> {
        let text = serde_json::to_string(event).expect("an event's keys are strings");
        let record = serde_json::from_str(&text).map_err(|error| self.line_place(line).bad_json(&error))?;
        self.push(&record, line)
    }

    /// Empties `batch`, whose lines follow `lines_before` others in the current file.
    pub(crate) fn append(&mut self, batch: &mut Batch, lines_before: u64) -> Result<(), Error> {
        self.make_room(batch.rows.len())?;
        let names = (0..batch.names.len()).map(|name| Symbol::new(self.names.add(batch.names.get(name))));
        let symbols: Vec<Symbol> = names.collect();
        for row in batch.rows.drain(..) {
            let mut row = row.moved(&symbols, self.text.len());
            row.line = clamped(lines_before + u64::from(row.line));
            if let Some(id) = row.id.map(Symbol::index) {
                if id % WARMED_IDS == 0 {
                    self.ids.warm(&batch.hashes[id..batch.hashes.len().min(id + WARMED_IDS)]);
                }
                row.id = Some(Symbol::new(self.ids.add_hashed(batch.ids.get(id), batch.hashes[id])));
            }
            self.add(row);
        }
        self.text.push_str(&batch.text);
        batch.text.clear();
        batch.ids.clear();
        batch.hashes.clear();
        batch.names = row::kind_names();
        Ok(())
    }

    fn make_room(&self, more: usize) -> Result<(), Error> {
        if self.rows.len() + more > MOST_EVENTS {
            return Err(Place::file(self.file_of(self.rows.len())).error(Fault::TooManyEvents));
        }
        Ok(())
    }

    #[inline]
    fn add(&mut self, mut row: Row) {
        let name = row.process.index();
        if self.process_numbers.len() <= name {
            self.process_numbers.resize(self.names.len(), None);
        }
        row.process = *self.process_numbers[name].get_or_insert_with(|| {
            self.processes.push(Process { name: Symbol::new(name), site: None, length: 0 });
            ProcessId::new(self.processes.len() - 1)
        });
        let process = &mut self.processes[row.process.index()];
        row.position = process.length;
        process.length += 1;
        process.site = process.site.or(row.site);
        self.rows.push(row);
    }

    pub fn detail(&self) -> Detail {
        self.detail
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// In the order in which they were read.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = (EventId, &Row)> + DoubleEndedIterator + Clone {
        self.rows.iter().enumerate().map(|(index, row)| (EventId::new(index), row))
    }

    #[inline]
    pub fn row(&self, event: EventId) -> &Row {
        &self.rows[event.index()]
    }

    #[inline]
    pub fn name(&self, symbol: Symbol) -> &str {
        self.names.get(symbol.index())
    }

    /// None if no event uses this name.
    pub fn symbol(&self, name: &str) -> Option<Symbol> {
        self.names.find(name).map(Symbol::new)
    }

    pub fn symbol_count(&self) -> usize {
        self.names.len()
    }

    pub(crate) fn add_symbol(&mut self, name: &str) -> Symbol {
        Symbol::new(self.names.add(name))
    }

    pub fn processes(&self) -> impl ExactSizeIterator<Item = ProcessId> + Clone + use<> {
        (0..self.processes.len()).map(ProcessId::new)
    }

    #[inline]
    pub fn process_symbol(&self, process: ProcessId) -> Symbol {
        self.processes[process.index()].name
    }

    pub fn process_name(&self, process: ProcessId) -> &str {
        self.name(self.process_symbol(process))
    }

    /// None if no event is of this process, though some may name it as their peer.
    #[inline]
    pub fn process_named(&self, name: Symbol) -> Option<ProcessId> {
        self.process_numbers.get(name.index()).copied().flatten()
    }

    /// The first site that any of its events names.
    #[inline]
    pub fn site_of(&self, process: ProcessId) -> Option<Symbol> {
        self.processes[process.index()].site
    }

    pub fn id(&self, event: EventId) -> Option<&str> {
        self.id_number(event).map(|number| self.ids.get(number))
    }

    /// Equal ids have equal numbers, below [`Self::id_count`].
    #[inline]
    pub fn id_number(&self, event: EventId) -> Option<usize> {
        self.row(event).id.map(Symbol::index)
    }

    pub fn id_count(&self) -> usize {
        self.ids.len()
    }

    pub fn find_id(&self, id: &str) -> Option<usize> {
        self.ids.find(id)
    }

    /// The JSON of `data`, and that of an object with the other free-form fields. Either may be empty.
    #[inline]
    fn details(&self, event: EventId) -> (&str, &str) {
        let end = self.rows.get(event.index() + 1).map_or(self.text.len(), Row::details_start);
        let details = &self.text[self.row(event).details_start()..end];
        match memchr::memchr(SEPARATOR as u8, details.as_bytes()) {
            Some(split) => (&details[..split], &details[split + 1..]),
            None => (details, ""),
        }
    }

    /// As JSON text.
    #[inline]
    pub fn data(&self, event: EventId) -> Option<&str> {
        Some(self.details(event).0).filter(|data| !data.is_empty())
    }

    /// The fields that a [`Row`] does not hold, other than `data`, as the type that reads them.
    pub fn fields<'a, T: Deserialize<'a>>(&'a self, event: EventId) -> serde_json::Result<T> {
        serde_json::from_str(Some(self.details(event).1).filter(|more| !more.is_empty()).unwrap_or("{}"))
    }

    /// One of [`Self::fields`], if it is there and has this type.
    pub fn field<'a, T: Deserialize<'a>>(&'a self, event: EventId, key: &str) -> Option<T> {
        let (_, value) = self.more(event).into_iter().find(|(name, _)| name == key)?;
        serde_json::from_str(value.get()).ok()
    }

    pub(crate) fn more(&self, event: EventId) -> Vec<(Cow<'_, str>, &RawValue)> {
        match self.details(event).1 {
            "" => Vec::new(),
            more => serde_json::from_str::<RawFields>(more).expect("it was parsed once").0,
        }
    }

    /// The event's line, with every value as it was written.
    pub fn record(&self, event: EventId) -> Record<'_> {
        let row = self.row(event);
        let name = |symbol: Symbol| Cow::Borrowed(self.name(symbol));
        Record {
            process: self.process_name(row.process).into(),
            kind: name(row.kind_name),
            id: self.id(event).map(Cow::Borrowed),
            peer: row.peer.map(name),
            channel: row.channel.map(name),
            message_type: row.message_type.map(name),
            data: self.data(event).map(|data| serde_json::from_str(data).expect("it was parsed once")),
            time: row.time(),
            site: row.site.map(name),
            at: row.at.map(name),
            more: self.more(event),
        }
    }

    pub fn event(&self, event: EventId) -> Event {
        self.record(event).into()
    }

    /// Such as `n1:14`, for the fourteenth event of `n1`.
    pub fn address(&self, event: EventId) -> String {
        let row = self.row(event);
        format!("{}:{}", self.process_name(row.process), row.position + 1)
    }

    /// The file and line that it was read from.
    pub fn place(&self, event: EventId) -> Place {
        Place::line(self.file_of(event.index()), self.row(event).line.into())
    }

    /// A line of the current file.
    pub fn line_place(&self, line: u64) -> Place {
        Place::line(self.file_of(self.rows.len()), line)
    }

    fn file_of(&self, event: usize) -> &str {
        let after = self.files.partition_point(|(first, _)| *first <= event);
        after.checked_sub(1).map_or("the trace", |file| &self.files[file].1)
    }
}

fn clamped(line: u64) -> u32 {
    line.try_into().unwrap_or(u32::MAX)
}
