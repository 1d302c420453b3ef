//! The Trace Event Format: a site is a process there, and one of our processes is a thread.
//!
//! A viewer needs the slices of a thread to nest, and ties an arrow to the innermost slice at its
//! time. So each event is put at least a tick after its causes.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io::{self, Write};

use rustc_hash::FxHashMap;

use super::is_span;
use crate::timing::Clocks;
use crate::{Cause, EventId, Kind, ProcessId, Symbol, Trace};

/// In nanoseconds, for a trace with no times.
const LOGICAL_TICK: u64 = 1000;

struct Timeline<'a> {
    trace: &'a Trace,
    /// In nanoseconds.
    times: Vec<u64>,
    /// For an event that starts a slice, the later event of its process that ends it.
    ends: Vec<Option<EventId>>,
    /// The `pid` and `tid` of each process.
    tracks: Vec<(u32, u32)>,
}

pub fn write(trace: &Trace, output: &mut impl Write) -> io::Result<()> {
    let clocks = Clocks::estimate(trace);
    let mut timeline =
        Timeline { trace, times: times(trace, &clocks), ends: ends(trace), tracks: Vec::new() };
    let kind = if clocks.has_times() { "corrected" } else { "logical" };
    let mut text =
        format!("{{\"displayTimeUnit\":\"ns\",\"otherData\":{{\"times\":\"{kind}\"}},\"traceEvents\":[")
            .into_bytes();
    timeline.lay_out_tracks(&mut text)?;
    super::escape_controls(&mut text);
    output.write_all(text.strip_suffix(b",").unwrap_or(&text))?;
    drop((clocks, text));
    super::write_json(trace, output, |event, text| timeline.render(event, text))?;
    output.write_all(b"\n]}\n")
}

fn times(trace: &Trace, clocks: &Clocks) -> Vec<u64> {
    let tick = if clocks.has_times() { 1 } else { LOGICAL_TICK };
    let (mut times, mut next) = (vec![0u64; trace.len()], vec![0; trace.processes().len()]);
    for &event in trace.order() {
        let next = &mut next[trace.row(event).process.index()];
        let after_causes =
            trace.causes(event).iter().map(|cause| times[cause.event.index()].saturating_add(tick));
        let time = after_causes.fold(clocks.earliest(event).max(*next), u64::max);
        (times[event.index()], *next) = (time, time.saturating_add(tick));
    }
    times
}

/// A span, a wait, a crash, a call and its execution each last until a later event, where that nests.
fn ends(trace: &Trace) -> Vec<Option<EventId>> {
    let mut ends = vec![None; trace.len()];
    for call in crate::calls::folded(trace) {
        let response = call.reply.filter(|reply| trace.row(*reply).kind() == Kind::Return);
        for pair in [(call.call, call.result), (call.accept, response)] {
            let (Some(start), Some(end)) = pair else { continue };
            let (from, to) = (trace.row(start), trace.row(end));
            ends[start.index()] = (from.process == to.process && from.position < to.position).then_some(end);
        }
    }
    let mut open: Vec<Vec<u32>> = vec![Vec::new(); trace.processes().len()];
    for &event in trace.order() {
        let row = trace.row(event);
        let end = match row.kind() {
            Kind::Begin if row.position == 0 => {
                trace.events_of(row.process).last().copied().filter(|last| *last != event)
            }
            Kind::Wait | Kind::Crash => trace.next(event),
            _ => ends[event.index()],
        };
        let Some(position) = end.map(|end| trace.row(end).position) else { continue };
        let open = &mut open[row.process.index()];
        while open.pop_if(|end| *end <= row.position).is_some() {}
        let nests = open.last().is_none_or(|outer| position <= *outer);
        ends[event.index()] = end.filter(|_| nests);
        open.extend(nests.then_some(position));
    }
    ends
}

impl Timeline<'_> {
    /// Names each track, with a comma after each. Spans of a service that do not overlap share one.
    fn lay_out_tracks(&mut self, text: &mut Vec<u8>) -> io::Result<()> {
        let trace = self.trace;
        let lifetime = |process| {
            let events = trace.events_of(process);
            Some((self.times[events.first()?.index()], self.times[events.last()?.index()], process))
        };
        let mut lifetimes: Vec<(u64, u64, ProcessId)> = trace.processes().filter_map(lifetime).collect();
        lifetimes.sort_unstable_by_key(|&(start, _, process)| (start, process));
        self.tracks = vec![(0, 0); trace.processes().len()];
        let mut count = 0;
        let mut add = |kind: &str, pid: Option<u32>, name: &str| -> io::Result<u32> {
            count += 1;
            let (pid, name) = (pid.unwrap_or(count), serde_json::Value::from(name));
            write!(
                text,
                "\n{{\"ph\":\"M\",\"name\":\"{kind}_name\",\"pid\":{pid},\"tid\":{count},\"args\":{{\"name\":{name}}}}},"
            )?;
            Ok(count)
        };
        // Each site's `pid`, and its tracks for spans with the times at which they are free.
        let mut sites: FxHashMap<Option<Symbol>, (u32, BinaryHeap<_>)> = FxHashMap::default();
        for (start, end, process) in lifetimes {
            let site = trace.site_of(process);
            let site_name = site.map_or("processes", |site| trace.name(site));
            let (pid, lanes) = sites.entry(site).or_default();
            if *pid == 0 {
                *pid = add("process", None, site_name)?;
            }
            let tid = if is_span(trace, process) {
                let is_free = lanes.peek().is_some_and(|Reverse((free, _))| *free < start);
                let tid = match is_free.then(|| lanes.pop()).flatten() {
                    Some(Reverse((_, tid))) => tid,
                    None => add("thread", Some(*pid), site_name)?,
                };
                lanes.push(Reverse((end, tid)));
                tid
            } else {
                add("thread", Some(*pid), trace.process_name(process))?
            };
            self.tracks[process.index()] = (*pid, tid);
        }
        Ok(())
    }

    fn render(&self, event: EventId, text: &mut Vec<u8>) -> io::Result<()> {
        let (trace, row) = (self.trace, self.trace.row(event));
        // A span's slice shows its end, and the arrow from its parent stands for the whole call.
        let is_end = self.span_ended_by(event).is_some();
        let is_drawn = |cause: &&Cause| !is_end || self.span_ended_by(cause.event).is_none();
        let causes = trace.causes(event).iter().filter(is_drawn);
        if is_end && causes.clone().next().is_none() {
            return Ok(());
        }
        self.open(b"X", event, text);
        text.extend(b",\"dur\":");
        let end = self.ends[event.index()].unwrap_or(event);
        microseconds(self.times[end.index()] - self.times[event.index()], text);
        text.extend(b",\"name\":");
        let (kind, label) = (
            trace.name(row.kind_name),
            row.message_type.or_else(|| trace.row(trace.send_of(event)?).message_type),
        );
        match label.map(|label| trace.name(label)) {
            Some(label) if matches!(row.kind(), Kind::Begin | Kind::Mark) => {
                serde_json::to_writer(&mut *text, label)?
            }
            Some(label) => serde_json::to_writer(&mut *text, &format_args!("{kind} {label}"))?,
            None => serde_json::to_writer(
                &mut *text,
                &trace.field(event, "text").unwrap_or(std::borrow::Cow::Borrowed(kind)),
            )?,
        }
        text.extend(b",\"args\":{\"number\":");
        text.extend(itoa::Buffer::new().format(row.position + 1).as_bytes());
        text.extend(b",\"event\":");
        serde_json::to_writer(&mut *text, &trace.record(event))?;
        if self.span_ended_by(end) == Some(event) && trace.data(end) != trace.data(event) {
            text.extend(b",\"end\":");
            serde_json::to_writer(&mut *text, &trace.record(end))?;
        }
        text.extend(b"}}");
        for (ordinal, cause) in causes.enumerate() {
            let id = ordinal as u64 * trace.len() as u64 + event.index() as u64 + 1;
            let source = self.span_ended_by(cause.event).unwrap_or(cause.event);
            for (phase, event) in [(&b"s"[..], source), (b"f\",\"bp\":\"e", event)] {
                self.open(phase, event, text);
                for part in [
                    ",\"cat\":\"cause\",\"name\":\"",
                    cause.reason.name(),
                    "\",\"id\":",
                    itoa::Buffer::new().format(id),
                    "}",
                ] {
                    text.extend(part.as_bytes());
                }
            }
        }
        Ok(())
    }

    /// The `begin` of the span that this event ends.
    fn span_ended_by(&self, event: EventId) -> Option<EventId> {
        let row = self.trace.row(event);
        let is_end =
            row.kind() == Kind::End && is_span(self.trace, row.process) && self.trace.next(event).is_none();
        is_end.then(|| self.trace.events_of(row.process)[0])
    }

    /// Starts an object with the event's track and time.
    fn open(&self, phase: &[u8], event: EventId, text: &mut Vec<u8>) {
        let (pid, tid) = self.tracks[self.trace.row(event).process.index()];
        text.extend(b",\n{\"ph\":\"");
        text.extend(phase);
        for (key, number) in [(&b"\",\"pid\":"[..], pid), (b",\"tid\":", tid)] {
            text.extend(key);
            text.extend(itoa::Buffer::new().format(number).as_bytes());
        }
        text.extend(b",\"ts\":");
        microseconds(self.times[event.index()], text);
    }
}

fn microseconds(nanoseconds: u64, text: &mut Vec<u8>) {
    text.extend(itoa::Buffer::new().format(nanoseconds / 1000).as_bytes());
    let rest = nanoseconds % 1000;
    if rest > 0 {
        text.push(b'.');
        text.extend([rest / 100, rest / 10 % 10, rest % 10].map(|digit| b'0' + digit as u8));
    }
}
