//! Lossy sets of states, of fixed size: they may take a new state for one that they have seen.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::Limit;
use crate::store::{Budget, Lease, Region, hash, scale};

/// The bits for a state all lie in one word, so that it costs one cache miss.
const BITS_PER_STATE: u32 = 4;
/// A hash that finds no place within this many words is taken for seen.
const MOST_PROBES: usize = 512;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mesh {
    /// Holzmann's bitstate hashing.
    Bits,
    /// Wolper and Leroy's hash compaction.
    Hashes,
}

pub struct Sieve<'a> {
    mesh: Mesh,
    words: Region<AtomicU64>,
    salt: u64,
    _lease: Lease<'a>,
}

impl<'a> Sieve<'a> {
    pub fn new(mesh: Mesh, bytes: usize, salt: u64, budget: &'a Budget) -> Result<Self, Limit> {
        let (words, mut lease) = ((bytes / 8).max(1), budget.lease());
        lease.resize(words * 8)?;
        Ok(Self { mesh, words: Region::new(words, 0)?, salt, _lease: lease })
    }

    pub fn clear(&mut self) {
        self.words.iter().for_each(|word| word.store(0, Relaxed));
    }

    /// Says whether the state with this hash is new.
    pub fn insert(&self, state_hash: u64) -> bool {
        let mixed = hash(&[state_hash, self.salt]);
        let home = scale(mixed, self.words.len());
        if self.mesh == Mesh::Bits {
            let bits = (0..BITS_PER_STATE).fold(0, |bits, index| bits | 1 << (mixed >> (6 * index) & 63));
            let word = &self.words[home];
            return word.load(Relaxed) & bits != bits && word.fetch_or(bits, Relaxed) & bits != bits;
        }
        let key = state_hash.max(1);
        for word in self.words[home..].iter().chain(self.words.iter()).take(MOST_PROBES) {
            match word.fetch_update(Relaxed, Relaxed, |old| (old == 0).then_some(key)) {
                Ok(_) => return true,
                Err(old) if old == key => return false,
                Err(_) => {}
            }
        }
        false
    }

    /// How many states it takes before it begins to miss more than a very few.
    pub fn comfortable(&self) -> u64 {
        self.words.len() as u64 * if self.mesh == Mesh::Bits { 2 } else { 6 } / 8
    }

    /// The chance that a new state would now be taken for seen, judged from a sample of the words.
    pub fn miss_rate(&self) -> f64 {
        let sample = &self.words[..self.words.len().min(1 << 14)];
        let words = sample.iter().map(|word| word.load(Relaxed));
        let mean = |total: f64| total / sample.len() as f64;
        match self.mesh {
            Mesh::Bits => mean(
                words.map(|word| (f64::from(word.count_ones()) / 64.0).powi(BITS_PER_STATE as i32)).sum(),
            ),
            Mesh::Hashes => {
                let runs = words.scan(0, |run, word| {
                    *run = if word == 0 { 0 } else { *run + 1 };
                    Some(*run)
                });
                mean(runs.filter(|&run| run >= MOST_PROBES.min(sample.len())).count() as f64)
            }
        }
    }
}
