//! What can be said of a log's events only when all are read: the order that their times give, and
//! which sends repeat an earlier one.

use rustc_hash::FxHashSet;

use super::mapping::Mapping;
use super::skew::{self, Edges, Timed};
use crate::import::Extras;
use crate::{Error, EventId, Events, Kind, ProcessId, Record, Symbol};

/// The process whose ticks stand for time, where direct edges would be too many.
const CLOCK: &str = "(clock)";

#[derive(Default)]
pub struct Revision {
    /// The events that are ordered by time, and in the same order their times.
    events: Vec<EventId>,
    timed: Vec<Timed>,
    /// The largest that any mapping states.
    skew: Option<u64>,
    /// The id, sender and addressee of each send.
    sent: FxHashSet<(Option<usize>, ProcessId, Option<Symbol>)>,
    /// Where the network repeats messages, a receive proves no more than the first send of its key.
    /// So these, the later ones, must pair with nothing.
    sent_again: Vec<EventId>,
}

impl Revision {
    /// The events from `first` on came through `mapping`.
    pub fn note(&mut self, first: usize, mapping: &Mapping, events: &Events) {
        self.skew = self.skew.max(mapping.skew);
        for event in (first..events.len()).map(EventId::new) {
            let row = events.row(event);
            if let Some(time) = mapping.skew.and(row.time()) {
                self.events.push(event);
                self.timed.push(Timed { process: row.process.index() as u32, time });
            }
            if mapping.duplicates
                && row.kind() == Kind::Send
                && !self.sent.insert((events.id_number(event), row.process, row.peer))
            {
                self.sent_again.push(event);
            }
        }
    }

    /// The table cannot be changed in place, so this writes it anew.
    pub fn apply(self, events: &mut Events) -> Result<(), Error> {
        if self.events.is_empty() && self.sent_again.is_empty() {
            return Ok(());
        }
        let skew = self.skew.unwrap_or_default();
        self.check_clocks(skew, events)?;
        let Edges { direct, ticks, from_ticks } =
            skew::edges(&self.timed, skew, skew::budget(self.timed.len()));
        let mut old = std::mem::replace(events, Events::new(events.detail()));
        (events.origin, events.warnings, events.torn) = (
            std::mem::take(&mut old.origin),
            std::mem::take(&mut old.warnings),
            std::mem::take(&mut old.torn),
        );
        events.origin.extend(self.skew.map(|skew| ("skew".into(), skew.into())));
        let address = |timed: u32| old.address(self.events[timed as usize]);
        let (mut direct, mut from_ticks) = (direct.into_iter().peekable(), from_ticks.into_iter().peekable());
        let mut extras = Extras::default();
        for (event, _) in old.rows() {
            let is_own = |&(timed, _): &(u32, u32)| self.events[timed as usize] == event;
            let mut after = Vec::from_iter(
                std::iter::from_fn(|| direct.next_if(is_own)).map(|(_, cause)| address(cause)),
            );
            after.extend(from_ticks.next_if(is_own).map(|(_, tick)| format!("{CLOCK}:{}", tick + 1)));
            extras.add_list("after", &after);
            let place = old.place(event);
            events.begin_file(&place.file);
            let mut record = old.record(event);
            if self.sent_again.binary_search(&event).is_ok() {
                // No key gives this id, in which a backslash escapes nothing.
                record.id = record.id.map(|id| format!("{id}\\again").into());
            }
            extras.push(record, old.data(event), place.line.unwrap_or_default(), events)?;
        }
        if !ticks.is_empty() {
            events.begin_file(CLOCK);
            events.warnings.push(format!(
                "so many processes are ordered by time that the order goes through an added process, {CLOCK}"
            ));
        }
        for (line, (time, causes)) in (1..).zip(ticks) {
            extras.add("after", &Vec::from_iter(causes.into_iter().map(address)));
            let (process, kind) = (CLOCK.into(), Kind::Timer.name().into());
            extras.push(
                Record { process, kind, time: Some(time), ..Record::default() },
                None,
                line,
                events,
            )?;
        }
        Ok(())
    }

    fn check_clocks(&self, skew: u64, events: &Events) -> Result<(), Error> {
        let mut latest = vec![0_u64; events.processes().len()];
        for (&event, &Timed { process, time }) in self.events.iter().zip(&self.timed) {
            let latest = &mut latest[process as usize];
            if latest.saturating_sub(time) > skew {
                let name = events.process_name(events.row(event).process);
                let back = std::time::Duration::from_nanos(*latest - time);
                let message = format!(
                    "the time of {name} goes back by {back:?}, which is more than the mapping's `skew`"
                );
                return Err(events.place(event).malformed(message));
            }
            *latest = time.max(*latest);
        }
        Ok(())
    }
}
