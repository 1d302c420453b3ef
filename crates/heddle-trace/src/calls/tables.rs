//! The calls, counted by entry and by the members of each group.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::{Calls, Outcome};
use crate::timing::{Clocks, Percentiles};
use crate::{Kind, Symbol, Trace};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Entry {
    pub target: Option<Symbol>,
    pub entry: Option<Symbol>,
    pub calls: usize,
    pub failed: usize,
    pub unfinished: usize,
    pub queue: Option<Percentiles>,
    pub execution: Option<Percentiles>,
    pub total: Option<Percentiles>,
}

/// A target whose calls are dispatched, or accepted by other processes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Group {
    pub name: Symbol,
    /// The busiest first.
    pub members: Vec<Member>,
}

/// A call that is dispatched twice counts twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Member {
    pub name: Symbol,
    pub dispatched: usize,
    pub accepted: usize,
}

impl Calls<'_> {
    /// The most called first.
    pub fn entries(&self, clocks: &Clocks) -> Vec<Entry> {
        let mut entries: FxHashMap<_, (Entry, [Vec<u64>; 3])> = FxHashMap::default();
        for call in &self.all {
            let (entry, durations) = entries.entry((call.target, call.entry)).or_default();
            entry.calls += 1;
            entry.failed += usize::from(call.outcome == Outcome::Failed);
            entry.unfinished += usize::from(call.outcome == Outcome::Unfinished);
            let times = call.times(clocks);
            durations
                .iter_mut()
                .zip([times.queue, times.execution, times.total])
                .for_each(|(all, time)| all.extend(time));
        }
        let entries = entries.into_iter().map(|((target, entry), (counts, durations))| {
            let [queue, execution, total] = durations.map(|mut durations| Percentiles::of(&mut durations));
            Entry { target, entry, queue, execution, total, ..counts }
        });
        let mut entries: Vec<Entry> = entries.collect();
        entries.sort_unstable_by_key(|entry| (Reverse(entry.calls), entry.target, entry.entry));
        entries
    }

    pub fn groups(&self, trace: &Trace) -> Vec<Group> {
        let mut members: FxHashMap<(Symbol, Symbol), Member> = FxHashMap::default();
        for call in &self.all {
            let Some(group) = call.target else { continue };
            for row in call.steps.iter().map(|step| trace.row(*step)) {
                let name = match row.kind() {
                    Kind::Dispatch => row.peer,
                    Kind::Accept => Some(trace.process_symbol(row.process)),
                    _ => None,
                };
                let Some(name) = name else { continue };
                let member =
                    members.entry((group, name)).or_insert(Member { name, dispatched: 0, accepted: 0 });
                *if row.kind() == Kind::Accept { &mut member.accepted } else { &mut member.dispatched } += 1;
            }
        }
        let mut members: Vec<(Symbol, Member)> =
            members.into_iter().map(|((group, _), member)| (group, member)).collect();
        members.sort_unstable_by_key(|(group, member)| {
            (*group, Reverse(member.accepted), trace.name(member.name))
        });
        let groups = members.chunk_by(|one, other| one.0 == other.0);
        let groups = groups.filter(|members| members.iter().any(|(group, member)| *group != member.name));
        groups
            .map(|members| Group { name: members[0].0, members: members.iter().map(|each| each.1).collect() })
            .collect()
    }
}
