//! Finds the events that a person has named.

use crate::{EventId, Kind, ProcessId, Trace};

/// How many names an error suggests.
const SUGGESTED: usize = 8;

/// Events of one process, from `first` to `last`. They are the same for a single event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stretch {
    pub first: EventId,
    pub last: EventId,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum AddressError {
    #[error("`{address}` names no event: `{process}` has events 1 to {count}")]
    NoSuchEvent { address: String, process: String, count: usize },
    #[error(
        "`{address}` names no event: write PROCESS:N, PROCESS:last, PROCESS:TYPE, a process, ID:KIND, a mark, or @LINE (the processes are {processes})"
    )]
    Unknown { address: String, processes: String },
}

impl From<EventId> for Stretch {
    fn from(event: EventId) -> Self {
        Self { first: event, last: event }
    }
}

impl Trace {
    /// Never empty. The forms are tried in this order, and `*` in a process's name stands for any text:
    ///
    /// | Form | Names |
    /// |---|---|
    /// | `n1:14`, `n1:last` | that event of the process |
    /// | `n1` | the whole process, such as a span |
    /// | `n1:commit` | its events of that type or kind |
    /// | `m7:send`, `m7` | the events with that id and kind; all with that id, or the span that has it |
    /// | `commit` | the marks, spans and other events of that type or kind |
    /// | `@12` | the events on that line of the file |
    pub fn resolve(&self, address: &str) -> Result<Vec<Stretch>, AddressError> {
        let parts = address.rsplit_once(':');
        let mut out_of_range = None;
        let mut numbered = || {
            let (name, number) = parts?;
            let position = |count: usize| if number == "last" { Some(count) } else { number.parse().ok() };
            let pick = |process| {
                let events = self.events_of(process);
                let event = events.get(position(events.len())?.wrapping_sub(1));
                if event.is_none() {
                    out_of_range = Some(process);
                }
                event.copied()
            };
            some(self.matching(name).into_iter().filter_map(pick).map(Stretch::from))
        };
        let whole = || some(self.matching(address).into_iter().filter_map(|process| self.whole(process)));
        let typed = || {
            let (name, label) = parts?;
            self.labelled(self.matching(name).into_iter().flat_map(|process| self.events_of(process)), label)
        };
        let with_id = |id: &str| {
            let id = self.find_id(id)?;
            Some(self.order().iter().filter(move |event| self.id_number(**event) == Some(id)))
        };
        let on_line = || {
            let line: u32 = address.strip_prefix('@')?.parse().ok()?;
            some(
                self.order()
                    .iter()
                    .filter(|event| self.row(**event).line == line)
                    .map(|event| Stretch::from(*event)),
            )
        };
        let found = numbered()
            .or_else(whole)
            .or_else(typed)
            .or_else(|| self.labelled(with_id(parts?.0)?, parts?.1))
            .or_else(|| some(with_id(address)?.filter_map(|event| self.widened(*event))))
            .or_else(|| self.labelled(self.order().iter(), address))
            .or_else(on_line);
        found.ok_or_else(|| self.refusal(address, out_of_range))
    }

    pub fn events_in(&self, stretch: Stretch) -> &[EventId] {
        let (first, last) = (self.row(stretch.first), self.row(stretch.last));
        &self.events_of(first.process)[first.position as usize..=last.position as usize]
    }

    fn matching(&self, pattern: &str) -> Vec<ProcessId> {
        match self.symbol(pattern).and_then(|name| self.process_named(name)) {
            Some(process) => vec![process],
            None if pattern.contains('*') => {
                let pattern = wildmatch::WildMatch::new(pattern);
                self.processes().filter(|process| pattern.matches(self.process_name(*process))).collect()
            }
            None => Vec::new(),
        }
    }

    fn whole(&self, process: ProcessId) -> Option<Stretch> {
        let events = self.events_of(process);
        Some(Stretch { first: *events.first()?, last: *events.last()? })
    }

    /// A span's `begin` stands for the span.
    fn widened(&self, event: EventId) -> Option<Stretch> {
        let row = self.row(event);
        let is_span = || self.row(self.events_of(row.process)[0]).kind() == Kind::Begin;
        match row.kind() {
            Kind::Begin if row.position == 0 => self.whole(row.process),
            Kind::End if is_span() => None,
            _ => Some(event.into()),
        }
    }

    fn labelled<'a>(&self, events: impl Iterator<Item = &'a EventId>, label: &str) -> Option<Vec<Stretch>> {
        let label = self.symbol(label)?;
        some(events.filter_map(|&event| match self.row(event) {
            row if row.kind_name == label => Some(event.into()),
            row if row.message_type == Some(label) => self.widened(event),
            _ => None,
        }))
    }

    fn refusal(&self, address: &str, out_of_range: Option<ProcessId>) -> AddressError {
        let address = address.to_owned();
        if let Some(process) = out_of_range {
            let count = self.events_of(process).len();
            return AddressError::NoSuchEvent {
                address,
                process: self.process_name(process).to_owned(),
                count,
            };
        }
        let mut names: Vec<&str> =
            self.processes().take(SUGGESTED).map(|process| self.process_name(process)).collect();
        names.extend((self.processes().len() > SUGGESTED).then_some("…"));
        AddressError::Unknown { address, processes: names.join(", ") }
    }
}

fn some(stretches: impl Iterator<Item = Stretch>) -> Option<Vec<Stretch>> {
    Some(stretches.collect::<Vec<_>>()).filter(|stretches| !stretches.is_empty())
}
