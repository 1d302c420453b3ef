//! A set of nodes that threads share.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::Stopped;
use super::memory::zeroed;
use crate::store::Region;

pub(super) struct NodeSet {
    words: Region<AtomicU64>,
}

impl NodeSet {
    pub fn new(ids: usize) -> Result<Self, Stopped> {
        Ok(Self { words: zeroed(ids.div_ceil(64))? })
    }

    /// False too for a node beyond the set's ids.
    #[inline]
    pub fn contains(&self, node: u32) -> bool {
        self.words.get(node as usize / 64).is_some_and(|word| word.load(Relaxed) >> (node % 64) & 1 != 0)
    }

    /// Says whether the node is new.
    #[inline]
    pub fn insert(&self, node: u32) -> bool {
        let bit = 1 << (node % 64);
        self.words[node as usize / 64].fetch_or(bit, Relaxed) & bit == 0
    }

    pub fn among(&self, ids: Range<u32>) -> impl DoubleEndedIterator<Item = u32> {
        ids.filter(|&node| self.contains(node))
    }

    pub fn len(&self) -> usize {
        self.words.iter().map(|word| word.load(Relaxed).count_ones() as usize).sum()
    }

    /// Makes the members among `ids` those that `member` accepts. The range starts at a multiple of
    /// 64, and no other thread may be changing it.
    pub fn fill(&self, ids: Range<u32>, mut member: impl FnMut(u32) -> bool) {
        for base in ids.clone().step_by(64) {
            let nodes = base..ids.end.min(base.saturating_add(64));
            let bits = nodes.fold(0, |bits, node| bits | u64::from(member(node)) << (node - base));
            self.words[base as usize / 64].store(bits, Relaxed);
        }
    }

    /// Removes the members among `ids` that `keep` rejects, on the same terms as `fill`.
    pub fn retain(&self, ids: Range<u32>, mut keep: impl FnMut(u32) -> bool) {
        for base in ids.step_by(64) {
            let word = &self.words[base as usize / 64];
            let kept =
                ones(word.load(Relaxed)).fold(0, |bits, bit| bits | u64::from(keep(base + bit)) << bit);
            word.store(kept, Relaxed);
        }
    }

    /// Replaces `nodes` with the members among `ids`, in ascending order. The range starts at a
    /// multiple of 64, and ends at one or at the end of the set.
    pub fn list(&self, ids: Range<u32>, nodes: &mut Vec<u32>) {
        nodes.clear();
        for base in ids.step_by(64) {
            match self.words[base as usize / 64].load(Relaxed) {
                u64::MAX => nodes.extend(base..base + 64),
                bits => nodes.extend(ones(bits).map(|bit| base + bit)),
            }
        }
    }
}

fn ones(mut bits: u64) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let bit = (bits != 0).then(|| bits.trailing_zeros())?;
        bits &= bits - 1;
        Some(bit)
    })
}
