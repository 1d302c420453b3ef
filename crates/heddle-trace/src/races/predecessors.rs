//! What each receiver of a shared queue took last. All that was ahead of that message is gone, so
//! only what a later sender knew beyond it needs looking at, however many senders there are.

use rustc_hash::FxHashMap;

use super::waits::Item;
use crate::{EventId, Trace};

/// By receive: its class, and the send of the message that its process took before in that class.
#[derive(Default)]
pub struct Predecessors(Vec<Option<(u32, EventId)>>);

impl Predecessors {
    /// The items of one receiver must be in the order in which it took them.
    pub fn add(&mut self, trace: &Trace, class: usize, items: &[Item]) {
        self.0.resize(trace.len(), None);
        let mut latest = FxHashMap::default();
        for item in items {
            let Some(receive) = item.receive.filter(|_| item.shows_order) else { continue };
            let send = latest.insert(trace.row(receive).process, item.send);
            self.0[receive.index()] = send.map(|send| (class as u32, send));
        }
    }

    pub fn of(&self, receive: EventId, class: usize) -> Option<EventId> {
        let (own, send) = (*self.0.get(receive.index())?)?;
        (own as usize == class).then_some(send)
    }
}
