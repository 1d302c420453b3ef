//! Adds the order that timestamps give to the logs whose mappings state a skew.

use super::skew::{self, Edges, Timed};
use crate::import::Extras;
use crate::{Error, EventId, Events, Kind, Record};

/// The process whose ticks stand for time, where direct edges would be too many.
const CLOCK: &str = "(clock)";

#[derive(Default)]
pub struct Timeline {
    events: Vec<EventId>,
    timed: Vec<Timed>,
    /// The largest that any mapping states.
    skew: u64,
}

impl Timeline {
    pub fn add(&mut self, event: EventId, skew: Option<u64>, events: &Events) {
        let row = events.row(event);
        if let (Some(skew), Some(time)) = (skew, row.time()) {
            self.skew = self.skew.max(skew);
            self.events.push(event);
            self.timed.push(Timed { process: row.process.index() as u32, time });
        }
    }

    /// An event's `after` is known only once all are read, so this writes the table anew.
    pub fn order(self, events: &mut Events) -> Result<(), Error> {
        if self.events.is_empty() {
            return Ok(());
        }
        self.check_clocks(events)?;
        let Edges { direct, ticks, from_ticks } =
            skew::edges(&self.timed, self.skew, skew::budget(self.timed.len()));
        let mut old = std::mem::replace(events, Events::new(events.detail()));
        (events.origin, events.warnings, events.torn) = (
            std::mem::take(&mut old.origin),
            std::mem::take(&mut old.warnings),
            std::mem::take(&mut old.torn),
        );
        events.origin.insert("skew".into(), self.skew.into());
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
            extras.push(old.record(event), old.data(event), place.line.unwrap_or_default(), events)?;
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

    fn check_clocks(&self, events: &Events) -> Result<(), Error> {
        let mut latest = vec![0_u64; events.processes().len()];
        for (&event, &Timed { process, time }) in self.events.iter().zip(&self.timed) {
            let latest = &mut latest[process as usize];
            if latest.saturating_sub(time) > self.skew {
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
