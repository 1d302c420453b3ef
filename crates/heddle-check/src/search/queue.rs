//! The order in which states are expanded, which is also the record of where each came from.
//!
//! The queue holds runs of ids, not states, and nothing ever leaves it. A *position* counts the
//! states before one in the queue. Each run names a few positions that include its states'
//! parents, so expanding those again finds a parent, and no state needs a link of its own.

use std::ops::Range;

use crate::Limit;
use crate::store::{Budget, Lease};

/// Runs with so few parents are joined, so that a narrow space has no entry for every state.
const MOST_JOINED_PARENTS: u32 = 8;

struct Entry {
    first_id: u32,
    /// The position just after this run.
    end: u32,
    parents: Range<u32>,
}

/// New states, and the positions whose expansion found them.
pub struct Segment {
    pub ids: Range<u32>,
    pub parents: Range<u32>,
}

pub struct Queue<'a> {
    entries: Vec<Entry>,
    /// The first position that no thread has taken, and the entry that holds it.
    head: u32,
    head_entry: usize,
    /// The first position of each share of work that is under way.
    under_way: Vec<u32>,
    /// Every state fewer than this many steps from the start has been expanded.
    levels: u64,
    /// Every state that is `levels` steps from the start lies before this position.
    level_end: u32,
    /// Once that level is expanded: the work that may still hold back states of the next.
    stragglers_end: Option<u32>,
    lease: Lease<'a>,
}

impl<'a> Queue<'a> {
    pub fn new(initial: u32, budget: &'a Budget) -> Self {
        Self {
            entries: vec![Entry { first_id: initial, end: 1, parents: 0..0 }],
            head: 0,
            head_entry: 0,
            under_way: Vec::new(),
            levels: 0,
            level_end: 1,
            stragglers_end: None,
            lease: budget.lease(),
        }
    }

    /// How many states have been queued.
    pub fn tail(&self) -> u32 {
        self.start_of(self.entries.len())
    }

    pub fn waiting(&self) -> u32 {
        self.tail() - self.head
    }

    pub fn is_exhausted(&self) -> bool {
        self.waiting() == 0 && self.under_way.is_empty()
    }

    /// Every state within this many steps of the start has been expanded.
    pub fn depth(&self) -> u64 {
        self.levels.saturating_sub(1)
    }

    fn start_of(&self, entry: usize) -> u32 {
        entry.checked_sub(1).map_or(0, |before| self.entries[before].end)
    }

    /// Takes up to `most` positions, and gives their ids.
    pub fn take(&mut self, most: u32, ids: &mut Vec<Range<u32>>) -> Range<u32> {
        // Stopping at the end of a level is what keeps one thread's count of levels exact.
        let end = if self.head < self.level_end { self.level_end } else { self.tail() };
        let positions = self.head..end.min(self.head.saturating_add(most));
        if !positions.is_empty() {
            while self.entries[self.head_entry].end <= self.head {
                self.head_entry += 1;
            }
            ids.extend(self.ids_from(self.head_entry, positions.clone()));
            self.under_way.push(self.head);
            self.head = positions.end;
        }
        positions
    }

    /// Ends the work on the positions from `start`, and queues what it found.
    pub fn finish(&mut self, start: u32, found: impl Iterator<Item = Segment>) -> Result<(), Limit> {
        for Segment { ids, parents } in found {
            let (tail, last) = (self.tail(), self.entries.len() - 1);
            let (length, end) = (tail - self.start_of(last), tail + ids.len() as u32);
            let last = &mut self.entries[last];
            let follows = last.first_id + length == ids.start && last.parents.end == parents.start;
            if follows && parents.end - last.parents.start <= MOST_JOINED_PARENTS {
                (last.end, last.parents.end) = (end, parents.end);
            } else {
                self.entries.push(Entry { first_id: ids.start, end, parents });
            }
        }
        self.under_way.retain(|&other| other != start);
        let expanded = self.under_way.first().copied().unwrap_or(self.head);
        if expanded >= self.level_end && expanded >= *self.stragglers_end.get_or_insert(self.head) {
            (self.levels, self.level_end, self.stragglers_end) = (self.levels + 1, self.tail(), None);
        }
        self.lease.resize(self.entries.capacity() * size_of::<Entry>())
    }

    fn ids_from(&self, entry: usize, positions: Range<u32>) -> impl Iterator<Item = Range<u32>> {
        (entry..self.entries.len()).map_while(move |index| {
            let (entry, start) = (&self.entries[index], self.start_of(index));
            let id = |position: u32| entry.first_id + (position - start);
            (start < positions.end).then(|| id(start.max(positions.start))..id(entry.end.min(positions.end)))
        })
    }

    fn entry_at(&self, position: u32) -> usize {
        self.entries.partition_point(|entry| entry.end <= position)
    }

    /// The position and id of each state that may be the parent of the one at this position. The
    /// first of them that leads to it comes before it.
    pub fn candidate_parents(&self, position: u32) -> impl Iterator<Item = (u32, u32)> {
        let parents = self.entries[self.entry_at(position)].parents.clone();
        parents.clone().zip(self.ids_from(self.entry_at(parents.start), parents).flatten())
    }

    /// Missing if the thread that stored the state has not handed it in.
    pub fn position_of(&self, id: u32) -> Option<u32> {
        self.entries.iter().enumerate().find_map(|(index, entry)| {
            let position = self.start_of(index).checked_add(id.checked_sub(entry.first_id)?)?;
            (position < entry.end).then_some(position)
        })
    }
}
