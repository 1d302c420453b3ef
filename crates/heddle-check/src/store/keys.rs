//! Batches of keys, and their hashes.

/// Keys of equal width at equal distances, such as the states in a buffer of records.
#[derive(Clone, Copy)]
pub struct Keys<'a> {
    /// From the first word of the first key.
    pub words: &'a [u64],
    pub stride: usize,
}

impl<'a> Keys<'a> {
    pub fn one(key: &'a [u64]) -> Self {
        Self { words: key, stride: key.len() }
    }

    /// The same keys without their first words.
    pub(super) fn skip(self, words: usize) -> Self {
        Self { words: &self.words[words..], ..self }
    }

    #[inline(always)]
    pub(super) fn get(self, index: usize, width: usize) -> &'a [u64] {
        &self.words[index * self.stride..][..width]
    }
}

/// One folded multiplication for every two words, as in wyhash. No two keys of one word have the
/// same hash.
#[inline(always)]
pub fn hash(key: &[u64]) -> u64 {
    const FACTOR: u64 = 0x9e37_79b9_7f4a_7c15;
    if let [word] = key {
        let mixed = word.wrapping_mul(FACTOR);
        return (mixed ^ mixed >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93);
    }
    let fold = |one: u64, other: u64| {
        let product = u128::from(one) * u128::from(other);
        product as u64 ^ (product >> 64) as u64
    };
    let (pairs, rest) = key.as_chunks();
    let paired =
        pairs.iter().fold(0x2d35_8dcc_aa6c_78a5, |hash, [one, other]| fold(hash ^ one, FACTOR ^ other));
    rest.iter().fold(paired, |hash, word| fold(hash ^ word, FACTOR))
}

/// Maps a hash to `0..count` by its top bits.
#[inline(always)]
pub fn scale(hash: u64, count: usize) -> usize {
    ((u128::from(hash) * count as u128) >> 64) as usize
}
