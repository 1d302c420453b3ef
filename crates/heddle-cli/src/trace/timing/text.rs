//! The report on one run.

use heddle_trace::timing::{Between, Breakdown, CriticalPath, Measured, Percentiles};
use heddle_trace::{EventId, Reason};

use super::{Analysis, Path, heaviest, label, percent, requests, signed};
use crate::trace::show;
use crate::view::words::{count, list};
use crate::view::{STRONG, UNSURE, styled};

/// A long path has too many legs to read, so only a few are listed.
const LONGEST_LEGS: usize = 8;

/// A title and a table of the first `most` rows. Nothing if there are no rows.
pub fn section(
    title: &str,
    headings: &[&str],
    rows: impl ExactSizeIterator<Item = Vec<String>>,
    most: usize,
) -> String {
    match rows.len() {
        0 => String::new(),
        total => format!(
            "\n{}\n{}{}",
            styled(STRONG, title),
            show::table(headings, rows.take(most)),
            show::more(total, most)
        ),
    }
}

pub const PERCENTILES: [&str; 5] = [">count", ">p50", ">p90", ">p99", ">max"];

pub fn percentiles(times: Percentiles) -> impl Iterator<Item = String> {
    [show::number(times.count)]
        .into_iter()
        .chain([times.p50, times.p90, times.p99, times.max].map(show::duration))
}

impl Analysis<'_> {
    pub fn text(&self) -> String {
        let events = count(self.trace.order().len(), "event");
        let mut text = if self.clocks.has_times() {
            styled(STRONG, format!("{events} over {}\n", show::duration(self.clocks.duration())))
                + &self.clocks_text()
        } else {
            let unit = self.unit();
            format!(
                "{} none of its {events} has a `time`, so the critical path counts {unit}s.\n",
                styled(UNSURE, "This trace has no times:")
            )
        };
        text.extend(self.between.as_ref().map(|between| self.between_text(between)));
        text += &self.breakdown_text();
        for (of, title) in [
            (Measured::Message, "Messages, from send to receive"),
            (Measured::Call, "Calls, from call to result"),
            (Measured::Span, "Spans"),
        ] {
            let latencies: Vec<_> =
                self.profile.latencies.iter().filter(|latency| latency.of == of).collect();
            let rows = latencies.iter().map(|latency| {
                [label(&latency.label)].into_iter().chain(percentiles(latency.times)).collect()
            });
            text += &section(title, &[&[""][..], &PERCENTILES].concat(), rows, self.most);
        }
        text + &match &self.path {
            Path::Events(path) => self.path_text(path),
            Path::Requests { groups, .. } => requests::text(groups, self.most),
        }
    }

    pub fn clocks_text(&self) -> String {
        let (trace, clocks) = (self.trace, &self.clocks);
        let rows = clocks.corrections.iter().map(|correction| {
            let time = |event: EventId| i128::from(trace.row(event).time().unwrap_or(0));
            let because =
                correction.evidence.map_or("it talks to a corrected site".to_owned(), |[cause, effect]| {
                    let lead = show::duration(time(cause) - time(effect));
                    format!(
                        "{} is {lead} before its cause {}",
                        show::address(trace, effect),
                        show::address(trace, cause)
                    )
                });
            vec![
                show::name(trace, correction.site),
                signed(correction.offset),
                correction.limit.map_or("-".to_owned(), signed),
                because,
            ]
        });
        let title = "Clocks disagree with causality, so durations use corrected times";
        let mut text =
            section(title, &["site", ">corrected by", ">could be up to", "because"], rows, self.most);
        if clocks.drifts {
            text += &format!(
                "{} no constant offsets fit all the messages, so a clock drifts or jumps.\n",
                styled(UNSURE, "Note:")
            );
        }
        if let Some((event, furthest)) = clocks.furthest_moved {
            text += &format!(
                "{} {} earlier than a cause, and moved up to it: by at most {}, at {}.\n",
                styled(UNSURE, "Note:"),
                count(clocks.moved, "event") + if clocks.moved == 1 { " was" } else { " were" },
                show::duration(furthest),
                show::address(trace, event)
            );
        }
        if text.is_empty() {
            "The clocks agree with causality, so no time is corrected.\n".to_owned()
        } else {
            text
        }
    }

    fn between_text(&self, between: &Between) -> String {
        let trace = self.trace;
        let from = between.first.map_or("the start".to_owned(), |first| show::address(trace, first));
        let title = format!(
            "From {from} to {}: {}",
            show::address(trace, between.last),
            show::duration(between.whole)
        );
        let spread = between.barrier.as_ref().map(|barrier| barrier.spread);
        let rows = [("each start to its end", between.pairs), ("first arrival to last", spread)];
        let rows = rows.into_iter().filter_map(|(name, times)| {
            Some([name.to_owned()].into_iter().chain(percentiles(times?)).collect())
        });
        let rows: Vec<Vec<String>> = rows.collect();
        let mut text = format!("\n{}\n", styled(STRONG, title));
        if !rows.is_empty() {
            text += &show::table(&[&[""][..], &PERCENTILES].concat(), rows);
        }
        if let Some(barrier) = &between.barrier {
            let latecomers = barrier.latecomers.iter().map(|(process, rounds)| {
                format!("{} in {}", show::short(trace.process_name(*process)), count(*rounds, "round"))
            });
            text += &format!(
                "  Last of the {} to arrive: {}\n",
                count(barrier.processes, "process"),
                list(latecomers, self.most)
            );
        }
        text
    }

    fn breakdown_text(&self) -> String {
        type Column = (&'static str, fn(&Breakdown) -> u64);
        let mut columns: Vec<Column> = vec![
            (">executing", |each| each.executing),
            (">communicating", |each| each.communicating),
            (">call queued", |each| each.in_queue),
            (">waiting for result", |each| each.for_result),
            (">other waiting", |each| each.in_wait),
            (">down", |each| each.down),
        ];
        let breakdowns = &self.profile.breakdowns;
        columns.retain(|(heading, time)| {
            *heading == ">executing" || breakdowns.iter().any(|each| time(each) > 0)
        });
        let rows = breakdowns.iter().map(|each| {
            let whole: f64 = columns.iter().map(|(_, time)| time(each) as f64).sum();
            let cells = columns.iter().map(|(_, time)| match time(each) {
                0 => "-".to_owned(),
                time => format!("{} {:>4}", show::duration(time), percent(time as f64, whole)),
            });
            [show::short(&each.name)].into_iter().chain(cells).collect()
        });
        let headings: Vec<&str> =
            [""].into_iter().chain(columns.iter().map(|(heading, _)| *heading)).collect();
        let title = if matches!(self.path, Path::Events(_)) {
            "Time by process"
        } else {
            "Time by service, summed over its spans"
        };
        section(title, &headings, rows, self.most)
    }

    fn path_text(&self, path: &CriticalPath) -> String {
        let trace = self.trace;
        let (Some(first), Some(last)) = (path.legs.first(), path.legs.last()) else { return String::new() };
        let length = if self.clocks.has_times() {
            show::duration(path.length)
        } else {
            count(path.length, self.unit())
        };
        let title = format!(
            "Critical path: {length}, from {} to {}",
            show::address(trace, first.from),
            show::address(trace, last.to)
        );
        let shares = path.shares.iter().map(|share| {
            let place = format!(
                "{} {}",
                if share.label.owner.is_some() { "in" } else { "after" },
                label(&share.label)
            );
            vec![
                place,
                self.length(share.length),
                percent(share.length as f64, path.length as f64),
                show::number(share.count as u64),
            ]
        });
        let heading = if self.clocks.has_times() { ">time".to_owned() } else { format!(">{}s", self.unit()) };
        let text = section(&title, &["", &heading, ">share", ">legs"], shares, self.most);
        let is_whole = path.legs.len() <= self.most;
        let legs =
            heaviest(&path.legs, if is_whole { self.most } else { self.most.min(LONGEST_LEGS) }, |leg| {
                leg.length
            });
        let title = if is_whole {
            "Its legs".to_owned()
        } else {
            format!("The longest of its {}, in order", count(path.legs.len(), "leg"))
        };
        let rows = legs.iter().map(|leg| {
            let (what, shown) = match leg.reason {
                None => ("up to ", leg.to),
                Some(Reason::Capacity) => ("room made by ", leg.from),
                Some(_) => ("after ", leg.from),
            };
            let ends = [leg.from, leg.to].map(|event| show::address(trace, event)).join(" → ");
            vec![
                self.length(leg.length),
                ends,
                format!("{what}{}", show::action(trace, shown)),
                show::source(trace, shown),
            ]
        });
        text + &section(&title, &[&heading, "", "", ""], rows, usize::MAX)
            + &show::more(path.legs.len(), legs.len())
    }
}
