//! Gives each distinct text a number. A trace may have millions of message ids, so the texts share
//! one allocation, and lookups can be batched to overlap their cache misses.

use std::hash::Hasher;

use rustc_hash::FxHasher;

/// Texts, numbered from 0.
#[derive(Default)]
pub struct Texts {
    text: String,
    ends: Vec<usize>,
}

impl Texts {
    #[inline]
    pub fn push(&mut self, text: &str) {
        self.text.push_str(text);
        self.ends.push(self.text.len());
    }

    #[inline]
    pub fn get(&self, number: usize) -> &str {
        &self.text[number.checked_sub(1).map_or(0, |previous| self.ends[previous])..self.ends[number]]
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn clear(&mut self) {
        self.text.clear();
        self.ends.clear();
    }
}

/// Distinct texts, numbered from 0 as they first came.
pub struct Names {
    texts: Texts,
    /// Open addressing, at most half full. A slot is 0, or a hash above a number plus one. The top
    /// bits of the hash pick the slot, so growing is one sequential pass.
    slots: Vec<u64>,
}

impl Default for Names {
    fn default() -> Self {
        Self { texts: Texts::default(), slots: vec![0; 256] }
    }
}

#[inline]
pub fn hash(text: &str) -> u32 {
    let mut hasher = FxHasher::default();
    hasher.write(text.as_bytes());
    (hasher.finish().wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32
}

impl Names {
    pub fn len(&self) -> usize {
        self.texts.len()
    }

    #[inline]
    pub fn get(&self, number: usize) -> &str {
        self.texts.get(number)
    }

    pub fn find(&self, text: &str) -> Option<usize> {
        self.probe(text, hash(text)).ok()
    }

    #[inline]
    pub fn add(&mut self, text: &str) -> usize {
        self.add_hashed(text, hash(text))
    }

    #[inline]
    pub fn add_hashed(&mut self, text: &str, hash: u32) -> usize {
        self.probe(text, hash).unwrap_or_else(|free| {
            self.texts.push(text);
            self.slots[free] = u64::from(hash) << 32 | self.len() as u64;
            if self.len() * 2 > self.slots.len() {
                self.grow();
            }
            self.len() - 1
        })
    }

    /// Reads the slots of texts that are about to be added. The loads do not depend on each other.
    pub fn warm(&self, hashes: &[u32]) {
        std::hint::black_box(hashes.iter().fold(0, |all, hash| all ^ self.slots[self.home(*hash)]));
        // One that is there already may be from another file, and long out of the cache.
        let slots = hashes.iter().map(|hash| (*hash, self.slots[self.home(*hash)]));
        let known = slots.filter(|(hash, slot)| *slot != 0 && (slot >> 32) as u32 == *hash);
        let first_byte = |(_, slot): (u32, u64)| self.get(slot as u32 as usize - 1).bytes().next();
        std::hint::black_box(known.filter_map(first_byte).fold(0, |all, byte| all ^ byte));
    }

    #[inline]
    fn home(&self, hash: u32) -> usize {
        ((u64::from(hash) * self.slots.len() as u64) >> 32) as usize
    }

    /// The text's number, or else the free slot for it.
    #[inline]
    fn probe(&self, text: &str, hash: u32) -> Result<usize, usize> {
        let mut place = self.home(hash);
        loop {
            let slot = self.slots[place];
            let Some(number) = (slot as u32 as usize).checked_sub(1) else { return Err(place) };
            if (slot >> 32) as u32 == hash && self.get(number) == text {
                return Ok(number);
            }
            place = (place + 1) & (self.slots.len() - 1);
        }
    }

    #[cold]
    fn grow(&mut self) {
        let larger = vec![0; self.slots.len() * 2];
        for slot in std::mem::replace(&mut self.slots, larger).into_iter().filter(|slot| *slot != 0) {
            let mut place = self.home((slot >> 32) as u32);
            while self.slots[place] != 0 {
                place = (place + 1) & (self.slots.len() - 1);
            }
            self.slots[place] = slot;
        }
    }
}
