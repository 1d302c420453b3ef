//! When and where to cut the keys of a store in two, and the stores of the two halves.

use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashSet;

use super::interner::Interner;
use super::{BATCH, Budget, Full, Keys, Lease, Region, Store, Writer, hash, in_parallel};
use crate::Limit;

/// About what the table costs for each key.
const TABLE_BYTES: usize = 8;
const SAMPLE_WORDS: usize = 1 << 17;
const MOST_CUTS_TRIED: usize = 7;

pub struct Halves<'a> {
    at: usize,
    pub stores: [Store<'a>; 2],
}

/// How many keys a store takes before it first considers a cut. Narrow keys have little to gain
/// and a cut costs time, so they wait until memory begins to matter.
pub fn first_review(width: usize, budget: &Budget) -> usize {
    let bytes: u64 = match width {
        1 => return usize::MAX,
        2..=4 => 512 << 20,
        _ => 16 << 20,
    };
    (bytes.min(budget.limit() / 8) as usize / (width * 8)).max(32)
}

/// The cut that stores the latest keys in the least memory, if that is much less than now.
pub fn choose(keys: &Interner, width: usize) -> Option<usize> {
    let mut sample = Vec::new();
    for ids in keys.ids(piece(width)).into_iter().rev() {
        if sample.len() < SAMPLE_WORDS.max(32 * width) {
            sample.extend(keys.words(ids));
        }
    }
    let mut distinct = FxHashSet::default();
    let mut cost = |words: std::ops::Range<usize>| {
        distinct.clear();
        distinct.extend(sample.chunks_exact(width).map(|key| hash(&key[words.clone()])));
        distinct.len() * (words.len() * 8 + TABLE_BYTES)
    };
    let parts = width.min(MOST_CUTS_TRIED + 1);
    let cuts = (1..parts).map(|part| part * width / parts);
    let (least, at) = cuts.map(|at| (cost(0..at) + cost(at..width), at)).min()?;
    // Halves repeat more among all the keys than in a sample, so this errs towards not cutting.
    (least + sample.len() / width * 8 < sample.len() * 8 * 9 / 10).then_some(at)
}

/// How many keys to copy at once.
fn piece(width: usize) -> usize {
    (4096 / width).clamp(1, BATCH)
}

fn pair(first: u32, second: u32) -> u64 {
    u64::from(first) | u64::from(second) << 32
}

impl<'a> Halves<'a> {
    /// Interns the halves of all the keys of `whole`, and gives the pair of ids for each.
    pub fn of(
        whole: &Store<'a>,
        at: usize,
        threads: usize,
    ) -> Result<(Self, (Region<AtomicU64>, Lease<'a>)), Limit> {
        let store = |width| Store::new(width, whole.roots.lanes(), whole.budget);
        let mut halves = Self { at, stores: [store(at)?, store(whole.width - at)?] };
        let (pairs, lease) = whole.roots.narrow_arena()?;
        let mut waiting = Mutex::new(whole.roots.ids(piece(whole.width)));
        while !waiting.get_mut().expect("no thread panics while it compresses").is_empty() {
            let waiting = || waiting.lock().expect("no thread panics while it compresses");
            in_parallel(0..threads, |lane| {
                let (writer, mut words, mut batch) =
                    (Writer { lane, shared: threads > 1 }, Vec::new(), [0; BATCH]);
                while let Some(ids) = { waiting().pop() } {
                    words.clear();
                    words.extend(whole.roots.words(ids.clone()));
                    let keys = Keys { words: &words, stride: whole.width };
                    if halves.intern(writer, keys, &mut batch[..ids.len()]).is_err() {
                        return waiting().push(ids);
                    }
                    ids.zip(batch).for_each(|(id, pair)| pairs[id as usize].store(pair, Relaxed));
                }
            });
            halves.make_room(threads)?;
        }
        Ok((halves, (pairs, lease)))
    }

    pub fn intern(&self, writer: Writer, keys: Keys, pairs: &mut [u64]) -> Result<(), Full> {
        let (mut first, mut second) = ([0; BATCH], [0; BATCH]);
        self.stores[0].intern(writer, keys, &mut first[..pairs.len()], &mut |_| {})?;
        self.stores[1].intern(writer, keys.skip(self.at), &mut second[..pairs.len()], &mut |_| {})?;
        pairs
            .iter_mut()
            .zip(first.iter().zip(&second))
            .for_each(|(both, (&one, &other))| *both = pair(one, other));
        Ok(())
    }

    pub fn find(&self, key: &[u64]) -> Option<u64> {
        let (first, second) = key.split_at(self.at);
        Some(pair(self.stores[0].find(first)?, self.stores[1].find(second)?))
    }

    pub fn read(&self, pair: u64, into: &mut Vec<u64>) {
        for (store, id) in self.stores.iter().zip([pair as u32, (pair >> 32) as u32]) {
            store.read(id..id + 1, into);
        }
    }

    pub fn make_room(&mut self, threads: usize) -> Result<(), Limit> {
        self.stores.iter_mut().try_for_each(|store| store.make_room(threads))
    }
}
