//! What each process, or each service of spans, spent its time on.

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::delays::Delays;
use crate::calls::Call;
use crate::spans::{Role, Spans};
use crate::{EventId, Kind, Reason, Symbol};

/// In nanoseconds. For a process these add up to the time from its first event to its last, and for
/// a service to the durations of all its spans.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Breakdown {
    pub name: String,
    pub executing: u64,
    /// What it needed was on its way.
    pub communicating: u64,
    /// Its call was in a queue.
    pub in_queue: u64,
    /// Its call was being executed.
    pub for_result: u64,
    /// Any other wait, such as for a message that was not yet sent.
    pub in_wait: u64,
    /// It had crashed or exited.
    pub down: u64,
}

impl Breakdown {
    pub fn waiting(&self) -> u64 {
        self.in_queue.saturating_add(self.for_result).saturating_add(self.in_wait)
    }

    /// Divides the caller's time from `start` to `end` by where its call was.
    fn add_call(&mut self, call: &Call, delays: &Delays, start: u64, end: u64) {
        let time = |step: Option<EventId>| delays.clocks.elapsed(step?);
        let (queued, accepted, replied) = (time(call.queue), time(call.accept), time(call.reply));
        let queued = queued.or(accepted).or(replied).unwrap_or(start).clamp(start, end);
        let accepted = accepted.or(replied).unwrap_or(queued).clamp(queued, end);
        let replied = replied.unwrap_or(end).clamp(accepted, end);
        self.communicating += (queued - start) + (end - replied);
        self.in_queue += accepted - queued;
        self.for_result += replied - accepted;
    }
}

/// Those that executed the longest come first.
pub(super) fn breakdowns(delays: &Delays, calls: &[Call], spans: &Spans) -> Vec<Breakdown> {
    let mut all = of_processes(delays, calls, spans);
    all.extend(of_services(delays, spans));
    all.sort_unstable_by(|one, other| (other.executing, &one.name).cmp(&(one.executing, &other.name)));
    all
}

fn of_processes(delays: &Delays, calls: &[Call], spans: &Spans) -> Vec<Breakdown> {
    let Delays { trace, clocks, .. } = delays;
    let mut call_of_id = vec![None; if calls.is_empty() { 0 } else { trace.id_count() }];
    for call in calls {
        call.result.and_then(|result| trace.id_number(result)).inspect(|id| call_of_id[*id] = Some(call));
    }
    let mut all = vec![Breakdown::default(); trace.processes().len()];
    // The kind of each process's latest event, and its latest time.
    let mut latest: Vec<(Kind, Option<u64>)> = vec![(Kind::Step, None); all.len()];
    for &event in trace.order() {
        let row = trace.row(event);
        let (breakdown, (kind, time)) = (&mut all[row.process.index()], &mut latest[row.process.index()]);
        let previous = std::mem::replace(kind, row.kind());
        let Some(end) = clocks.elapsed(event) else { continue };
        let Some(start) = time.replace(end).filter(|_| spans.of_process(row.process).is_none()) else {
            continue;
        };
        let call = trace
            .id_number(event)
            .filter(|_| row.kind() == Kind::Result)
            .and_then(|id| *call_of_id.get(id)?);
        match (call, delays.held_up_by(event)) {
            _ if matches!(previous, Kind::Crash | Kind::Exit) => breakdown.down += end - start,
            (Some(call), _) => breakdown.add_call(call, delays, start, end),
            (_, Some(cause)) if matches!(cause.reason, Reason::Message | Reason::Call) => {
                let sent = clocks.earliest(cause.event).clamp(start, end);
                breakdown.in_wait += sent - start;
                breakdown.communicating += end - sent;
            }
            (_, cause) if cause.is_some() || previous == Kind::Wait => breakdown.in_wait += end - start,
            _ => breakdown.executing += end - start,
        }
    }
    let timed = trace
        .processes()
        .zip(all)
        .filter(|(process, _)| latest[process.index()].1.is_some() && spans.of_process(*process).is_none());
    timed
        .map(|(process, breakdown)| Breakdown { name: trace.process_name(process).into(), ..breakdown })
        .collect()
}

/// A span waits while a child that it waited for runs. The rest of its time goes by its role.
fn of_services(delays: &Delays, spans: &Spans) -> impl Iterator<Item = Breakdown> {
    let Delays { trace, clocks, .. } = delays;
    let mut services: FxHashMap<Symbol, Breakdown> = FxHashMap::default();
    let mut children = Vec::new();
    for (number, span) in spans.all.iter().enumerate() {
        let Some((start, end)) = clocks.interval(span) else { continue };
        let awaited =
            spans.children(number).iter().map(|child| &spans.all[*child]).filter(|child| child.is_waited_for);
        children.clear();
        children.extend(awaited.filter_map(|child| clocks.interval(child)));
        children.sort_unstable();
        let (mut covered, mut reached) = (0, start);
        for &(from, to) in &children {
            covered += to.clamp(reached, end) - from.clamp(reached, end);
            reached = to.clamp(reached, end);
        }
        let service = services.entry(span.service.unwrap_or(trace.process_symbol(span.process))).or_default();
        service.for_result = service.for_result.saturating_add(covered);
        let rest = match span.role {
            Role::Client if children.is_empty() => &mut service.for_result,
            Role::Client | Role::Producer => &mut service.communicating,
            Role::Server | Role::Consumer | Role::Internal => &mut service.executing,
        };
        *rest = rest.saturating_add(end - start - covered);
    }
    services.into_iter().map(|(name, breakdown)| Breakdown { name: trace.name(name).into(), ..breakdown })
}
