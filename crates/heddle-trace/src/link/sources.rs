//! Tells which of several events with one id is the source of another. An id comes again in a
//! retransmission, in a broadcast that is logged once for each peer, and in a repeated step of a call.

use rustc_hash::FxHashMap;

use crate::{EventId, Events, ProcessId, Symbol};

/// What a source says of its destination, its own process and its channel. The outer None is "whatever it says".
type Key = (Option<Option<Symbol>>, Option<Symbol>, Option<Symbol>);

pub struct Sources<'a> {
    events: &'a Events,
    lists: FxHashMap<Key, List>,
    taken: FxHashMap<(Key, ProcessId), usize>,
}

struct List {
    events: Vec<EventId>,
    /// An event whose process is not that of the first.
    stranger: Option<EventId>,
}

impl<'a> Sources<'a> {
    /// The sources of one process must come in its own order.
    pub fn new(events: &'a Events, sources: &[EventId]) -> Self {
        let mut lists: FxHashMap<Key, List> = FxHashMap::default();
        for &source in sources {
            let row = events.row(source);
            for to in [Some(row.peer), None] {
                for from in [Some(events.process_symbol(row.process)), None] {
                    for channel in row.channel.map(Some).into_iter().chain([None]) {
                        let list = lists
                            .entry((to, from, channel))
                            .or_insert(List { events: Vec::new(), stranger: None });
                        list.events.push(source);
                        if events.row(list.events[0]).process != row.process {
                            list.stranger.get_or_insert(source);
                        }
                    }
                }
            }
        }
        Self { events, lists, taken: FxHashMap::default() }
    }

    /// Peers and channels narrow the choice. Within one process the k-th source goes with the k-th
    /// event: if some were lost the true one is later, so the edge still holds. The error is two
    /// sources, of different processes, that fit equally well.
    pub fn take(&mut self, event: EventId) -> Result<EventId, [EventId; 2]> {
        let row = self.events.row(event);
        let destinations = [Some(Some(self.events.process_symbol(row.process))), Some(None), None];
        let keys = [row.channel, None].into_iter().flat_map(|channel| {
            [row.peer, None].into_iter().flat_map(move |from| destinations.map(|to| (to, from, channel)))
        });
        let (key, list) = keys
            .into_iter()
            .find_map(|key| self.lists.get_key_value(&key))
            .expect("the last key fits any source");
        if let Some(stranger) = list.stranger {
            return Err([list.events[0], stranger]);
        }
        let taken = self.taken.entry((*key, row.process)).or_default();
        *taken += 1;
        Ok(list.events[(*taken).min(list.events.len()) - 1])
    }
}
