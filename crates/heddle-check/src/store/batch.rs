//! Looks up a batch of keys in passes, so that the cache misses of one pass overlap, and so that
//! whether a key is new, which no processor can predict, is never a branch.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::BATCH;
use super::keys::{Keys, hash, scale};
use super::region::prefetch;
use super::table::{Buckets, Probe};

const RECENT: usize = 4 * BATCH;

/// One thread's working memory. A list is appended to by writing past its end, and then adding
/// a condition to its length.
pub struct Passes {
    /// For some bits of a hash, the index of the latest key that had them, in whichever batch.
    recent: [u16; RECENT],
    hashes: [u64; BATCH],
    /// The indexes of a key and of an earlier one that is the same.
    repeats: [(u16, u16); BATCH],
    repeat_count: usize,
    searching: [Probe; BATCH],
    likely: [Probe; BATCH],
    unsettled: [Probe; BATCH],
}

#[inline(always)]
pub fn holds(arena: &[AtomicU64], id: u32, key: &[u64]) -> bool {
    let start = id as usize * key.len();
    arena.get(start..start + key.len()).is_some_and(|stored| {
        stored.iter().zip(key).fold(0, |difference, (stored, word)| difference | stored.load(Relaxed) ^ word)
            == 0
    })
}

impl Passes {
    pub fn new() -> Box<Self> {
        let none = Probe::default();
        Box::new(Self {
            recent: [0; _],
            hashes: [0; _],
            repeats: [(0, 0); _],
            repeat_count: 0,
            searching: [none; _],
            likely: [none; _],
            unsettled: [none; _],
        })
    }

    /// Gives ids to keys that are plainly present, and passes over repeats. Returns the searches
    /// that are left, nearly all for new keys, each at a bucket that is in the cache.
    #[inline(always)]
    pub fn sift<const WIDTH: usize>(
        &mut self,
        buckets: Buckets,
        arena: &[AtomicU64],
        (keys, width): (Keys, usize),
        ids: &mut [u32],
    ) -> &[Probe] {
        let distinct = self.drop_repeats::<WIDTH>(buckets, keys, width, ids.len());
        let (likely, mut unsettled) = self.glance::<WIDTH>(buckets, arena, width, distinct, ids);
        for &probe in &self.likely[..likely] {
            let id = ids[probe.index()];
            self.unsettled[unsettled % BATCH] = probe;
            unsettled += usize::from(id == u32::MAX || !holds(arena, id, keys.get(probe.index(), width)));
        }
        &self.unsettled[..unsettled]
    }

    /// To be called once every search that `sift` left has given its key an id.
    pub fn name_repeats(&self, ids: &mut [u32]) {
        for &(index, original) in &self.repeats[..self.repeat_count] {
            ids[usize::from(index)] = ids[usize::from(original)];
        }
    }

    /// Independent steps commute, so about half of the successors of neighbouring states are repeats.
    #[inline(never)]
    fn drop_repeats<const WIDTH: usize>(
        &mut self,
        buckets: Buckets,
        keys: Keys,
        width: usize,
        count: usize,
    ) -> usize {
        let (width, mut distinct, count) = (if WIDTH == 0 { width } else { WIDTH }, 0, count.min(BATCH));
        for index in 0..count {
            let hash = hash(keys.get(index, width));
            let probe = buckets.probe(hash, index);
            buckets.prefetch(probe);
            let earlier = std::mem::replace(&mut self.recent[scale(hash, RECENT)], index as u16);
            let repeats =
                (self.hashes[usize::from(earlier) % BATCH] == hash) & (usize::from(earlier) < index);
            self.hashes[index] = hash;
            self.searching[distinct % BATCH] = probe;
            self.repeats[(index - distinct) % BATCH] = (index as u16, earlier);
            distinct += usize::from(!repeats);
        }
        self.repeat_count = count - distinct;
        if WIDTH != 1 {
            for (index, earlier) in &mut self.repeats[..self.repeat_count] {
                let pairs = keys.get((*index).into(), width).iter().zip(keys.get((*earlier).into(), width));
                if pairs.fold(0, |difference, (one, other)| difference | one ^ other) != 0 {
                    self.searching[distinct] =
                        buckets.probe(self.hashes[usize::from(*index)], (*index).into());
                    (*earlier, distinct) = (*index, distinct + 1);
                }
            }
        }
        distinct
    }

    /// Follows each search to a bucket that has its tag or has room, and counts the two kinds.
    #[inline(never)]
    fn glance<const WIDTH: usize>(
        &mut self,
        buckets: Buckets,
        arena: &[AtomicU64],
        width: usize,
        mut searching: usize,
        ids: &mut [u32],
    ) -> (usize, usize) {
        let (width, mut likely, mut unsettled) = (if WIDTH == 0 { width } else { WIDTH }, 0, 0);
        while searching > 0 {
            let count = std::mem::take(&mut searching).min(BATCH);
            for position in 0..count {
                let probe = self.searching[position];
                let glance = buckets.glance(probe);
                let start = std::hint::select_unpredictable(glance.matches, glance.id, 0) as usize * width;
                prefetch(arena.as_ptr().wrapping_add(start));
                if width > 2 {
                    prefetch(arena.as_ptr().wrapping_add(start + width - 1));
                }
                ids[probe.index()] = glance.id;
                self.likely[likely % BATCH] = probe;
                self.unsettled[unsettled % BATCH] = probe;
                self.searching[searching % BATCH] = buckets.onward(probe);
                likely += usize::from(glance.matches);
                unsettled += usize::from(!glance.matches & !glance.full);
                searching += usize::from(!glance.matches & glance.full);
            }
        }
        (likely, unsettled)
    }
}
