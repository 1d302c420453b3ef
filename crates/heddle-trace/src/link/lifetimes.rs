//! A spawn is before the child's first event, and an exit before its join.

use rustc_hash::FxHashMap;

use super::Linker;
use crate::{EventId, Kind, ProcessId, Reason};

impl Linker<'_> {
    /// A name may be used again once its process has exited, so each has a series of lives.
    pub(super) fn link_lifetimes(&mut self) {
        let events = self.events;
        let of_kind = |kind: Kind| events.rows().filter(move |(_, row)| row.kind() == kind);
        let mut exits: FxHashMap<ProcessId, Vec<EventId>> = FxHashMap::default();
        of_kind(Kind::Exit).for_each(|(exit, row)| exits.entry(row.process).or_default().push(exit));
        let exits = |process: ProcessId| exits.get(&process).map_or(&[][..], Vec::as_slice);

        let spawns = of_kind(Kind::Spawn).filter_map(|(spawn, row)| {
            Some((events.process_named(row.peer?)?, self.stated.sequence(spawn), row.time(), spawn))
        });
        let mut spawns: Vec<_> = spawns.collect();
        spawns.sort_unstable();
        for spawns in spawns.chunk_by(|one, other| one.0 == other.0) {
            let child = self.by_process.get(spawns[0].0.index());
            let mut starts: Vec<usize> =
                exits(spawns[0].0).iter().map(|exit| events.row(*exit).position as usize + 1).collect();
            starts.insert(0, 0);
            // The first life may have been there from the start, with no spawn.
            let step = |start: usize| child.get(start).and_then(|event| self.stated.sequence(*event));
            let unspawned = starts.iter().take_while(|start| {
                self.stated.has_steps && step(**start).is_some_and(|step| Some(step) < spawns[0].1)
            });
            for (&(.., spawn), &start) in spawns.iter().zip(&starts[unspawned.count()..]) {
                child.get(start).inspect(|first| self.add_edge(spawn, **first, Reason::Spawn));
            }
        }

        let mut joined: FxHashMap<(ProcessId, ProcessId), usize> = FxHashMap::default();
        for (join, row) in of_kind(Kind::Join) {
            let Some(name) = row.peer else { continue };
            let Some(child) = events.process_named(name) else {
                self.early.push(join);
                continue;
            };
            let count = joined.entry((row.process, child)).or_default();
            let exit = exits(child).get(*count).or(exits(child).last()).copied();
            *count += 1;
            let last = *self.by_process.get(child.index()).last().expect("a process has an event");
            if exit.is_none() && events.row(last).kind() != Kind::Crash {
                self.early.push(join);
            }
            self.add_edge(exit.unwrap_or(last), join, Reason::Join);
        }
    }
}
