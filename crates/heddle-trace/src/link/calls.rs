//! Each step of a call follows the nearest earlier step that the trace has.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Linker;
use super::sources::Sources;
use crate::index::Lists;
use crate::{ChannelName, EventId, Kind, Reason};

impl Linker<'_> {
    /// Gives the steps of each id.
    pub(super) fn link_calls(&mut self) -> Lists<EventId> {
        let events = self.events;
        let steps = events.rows().filter(|(_, row)| row.kind().is_call_step() && row.id.is_some());
        let by_kind = Lists::new(Kind::KNOWN.len(), steps.map(|(event, row)| (row.kind() as usize, event)));
        let by_id = by_kind.items().iter().filter_map(|step| Some((events.id_number(*step)?, *step)));
        let calls = Lists::new(events.id_count(), by_id);
        let mut stages = Vec::new();
        for steps in calls.iter() {
            stages.clear();
            stages.extend(steps.chunk_by(|one, other| events.row(*one).kind() == events.row(*other).kind()));
            for (index, stage) in stages.iter().enumerate() {
                self.link_stage(stage, &stages[..index]);
            }
        }
        calls
    }

    fn link_stage(&mut self, stage: &[EventId], earlier: &[&[EventId]]) {
        let events = self.events;
        let kind = events.row(stage[0]).kind();
        let mut sources: Vec<Option<Sources>> = Vec::new();
        // Relays form a path, on which each names the next.
        let relays: FxHashMap<_, _> = stage
            .iter()
            .rev()
            .filter(|_| kind == Kind::Relay)
            .filter_map(|relay| Some((events.row(*relay).peer?, *relay)))
            .collect();
        let first_hop = earlier.first().and_then(|calls| events.row(calls[0]).peer);
        // Of a call that is accepted more than once, each return follows its own accept.
        let accepts = earlier
            .last()
            .filter(|stage| kind == Kind::Return && stage.len() > 1)
            .into_iter()
            .copied()
            .flatten();
        let accepts = accepts.map(|step| events.row(*step)).filter(|row| row.kind() == Kind::Accept);
        let acceptors: FxHashSet<_> = accepts.map(|row| row.process).collect();
        let mut linked = FxHashSet::default();
        for &step in stage.iter().filter(|step| !acceptors.contains(&events.row(**step).process)) {
            let process = events.row(step).process;
            let name = events.process_symbol(process);
            let relay = relays.get(&name).copied().filter(|relay| *relay != step && first_hop != Some(name));
            let source = relay.or_else(|| {
                earlier.iter().rev().enumerate().find_map(|(index, stage)| {
                    let source = match stage {
                        [only] => *only,
                        _ => {
                            sources.resize_with(earlier.len(), || None);
                            sources[index]
                                .get_or_insert_with(|| Sources::new(events, stage))
                                .take(step)
                                .ok()?
                        }
                    };
                    self.can_follow(source, step).then_some(source)
                })
            });
            let Some(source) = source else {
                self.early.extend((kind != Kind::Call).then_some(step));
                continue;
            };
            if kind == Kind::Result && !matches!(events.row(source).kind(), Kind::Return | Kind::Reject) {
                self.early.push(step);
            }
            // A process that repeats a step has had the message only once.
            if events.row(source).process != process && (stage.len() == 1 || linked.insert((source, process)))
            {
                self.add_edge(source, step, Reason::Call);
                let channel =
                    if kind <= Kind::Accept { ChannelName::Calls(name) } else { ChannelName::Unknown };
                self.add_message(Some(source), Some(step), channel);
            }
        }
    }

    /// A call that is dispatched again, or rejected, has steps that do not lead to each other.
    fn can_follow(&self, source: EventId, step: EventId) -> bool {
        let (source, step) = (self.events.row(source), self.events.row(step));
        let is_local = source.process == step.process;
        let is_addressed = source.peer.is_none_or(|peer| peer == self.events.process_symbol(step.process));
        match (source.kind(), step.kind()) {
            _ if is_local => source.position < step.position,
            (Kind::Dispatch, _) => is_addressed || step.kind() == Kind::Result,
            (Kind::Accept | Kind::Return, Kind::Reject) => false,
            _ => true,
        }
    }
}
