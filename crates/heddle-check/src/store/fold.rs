//! Packs keys into fewer words, by keeping only the bits that have been seen to vary.
//!
//! No analysis can tell that an `int` stays below 600, or that a queue never fills, but the keys
//! stored so far show it. The guess is checked on every key. A bit that begins to vary is given a
//! spare bit of the packed key, which is zero in all the earlier ones, so they stay as they are.

use multiversion::multiversion;

use super::keys::Keys;

/// So many keys at a time are turned into columns, on which vector instructions can work.
const ROWS: usize = 256;
/// Fewer keys than this are not worth it.
const FEWEST_ROWS: usize = 12;
/// How many packed words are tried for a piece, from the first that has a spare bit.
const REACH: usize = 3;

/// Which bits vary among some keys.
pub struct Survey {
    /// The first key. Every other is seen as its difference from this one.
    base: Vec<u64>,
    varying: Vec<u64>,
    /// The bits that have differed from the bit below them.
    independent: Vec<u64>,
}

pub struct Fold {
    words: Vec<Word>,
    /// The bits in use, in each packed word.
    used: Vec<u64>,
}

/// How one word of a key is packed.
struct Word {
    base: u64,
    /// These bits are replaced by their difference from the bit below, so that the copies of a
    /// sign bit are zeros.
    echoes: u64,
    /// The bits that may then be set: those of all the pieces.
    kept: u64,
    pieces: Vec<Piece>,
}

#[derive(Clone, Copy)]
struct Piece {
    bits: u64,
    rotation: u32,
    packed_word: usize,
}

impl Survey {
    pub fn new(first: &[u64]) -> Self {
        Self { base: first.to_vec(), varying: vec![0; first.len()], independent: vec![0; first.len()] }
    }

    /// Takes in keys that lie end to end.
    pub fn add(&mut self, keys: &[u64]) {
        for key in keys.chunks_exact(self.base.len()) {
            for (index, (word, base)) in key.iter().zip(&self.base).enumerate() {
                let change = word ^ base;
                self.varying[index] |= change;
                self.independent[index] |= change ^ change << 1;
            }
        }
    }

    /// How many bits each word needs.
    pub fn bits(&self) -> impl Iterator<Item = usize> {
        self.varying.iter().zip(&self.independent).map(|(one, other)| (one & other).count_ones() as usize)
    }
}

/// How many words to pack so many bits in. Long keys get room to grow, so that they are packed
/// anew only a logarithmic number of times.
pub fn words_for(bits: usize) -> usize {
    let words = bits.div_ceil(64).max(1);
    words + words / 4
}

impl Piece {
    #[inline(always)]
    fn pack(self, change: u64) -> u64 {
        (change & self.bits).rotate_left(self.rotation)
    }

    #[inline(always)]
    fn unpack(self, packed: u64) -> u64 {
        packed.rotate_right(self.rotation) & self.bits
    }
}

impl Word {
    #[inline(always)]
    fn change(&self, word: u64) -> u64 {
        let change = word ^ self.base;
        change ^ change << 1 & self.echoes
    }

    /// The inverse of `change`: a running exclusive or, along each run of echoes.
    #[inline(always)]
    fn restore(&self, column: &mut [u64]) {
        let (mut echoes, mut distance) = (self.echoes, 1);
        while echoes != 0 {
            column.iter_mut().for_each(|word| *word ^= *word << distance & echoes);
            (echoes, distance) = (echoes & echoes << distance, distance * 2);
        }
        column.iter_mut().for_each(|word| *word ^= self.base);
    }

    /// Finds places for the bits, in as few new pieces as it readily can. There must be enough.
    fn place(&mut self, mut bits: u64, used: &mut [u64]) {
        self.kept |= bits;
        while bits != 0 {
            let first = used.iter().position(|&word| word != u64::MAX).expect("the bits were counted");
            let known = self.pieces.iter().map(|piece| (piece.packed_word, piece.rotation));
            let near =
                (first..used.len().min(first + REACH)).flat_map(|word| (0..64).map(move |by| (word, by)));
            let fitting = |(word, rotation): (usize, u32)| bits & !used[word].rotate_right(rotation);
            let best = known.chain(near).min_by_key(|&place| fitting(place).count_zeros());
            let place @ (packed_word, rotation) = best.expect("some word has a spare bit");
            let placed = fitting(place);
            used[packed_word] |= placed.rotate_left(rotation);
            bits &= !placed;
            match self.pieces.iter_mut().find(|piece| (piece.packed_word, piece.rotation) == place) {
                Some(piece) => piece.bits |= placed,
                None => self.pieces.push(Piece { bits: placed, rotation, packed_word }),
            }
        }
    }
}

impl Fold {
    /// A fold that suits all the surveyed keys.
    pub fn new(survey: &Survey) -> Self {
        let mut used = vec![0; words_for(survey.bits().sum())];
        let words = (0..survey.base.len()).map(|index| {
            let (varying, independent) = (survey.varying[index], survey.independent[index]);
            let (base, echoes) = (survey.base[index], varying & !independent);
            let mut word = Word { base, echoes, kept: 0, pieces: Vec::new() };
            word.place(varying & independent, &mut used);
            word
        });
        Self { words: words.collect(), used }
    }

    /// The words in a packed key.
    pub fn width(&self) -> usize {
        self.used.len()
    }

    /// What packing a key costs.
    pub fn pieces(&self) -> usize {
        self.words.iter().map(|word| word.pieces.len()).sum()
    }

    /// Makes the fold suit these keys too, which lie end to end, and changes no packed key.
    /// Says whether there were enough spare bits; if not, nothing has changed.
    pub fn admit(&mut self, keys: &[u64]) -> bool {
        let mut new = vec![0; self.words.len()];
        for key in keys.chunks_exact(new.len()) {
            for ((new, word), &value) in new.iter_mut().zip(&self.words).zip(key) {
                *new |= word.change(value) & !word.kept;
            }
        }
        let spare: u64 = self.used.iter().map(|word| u64::from(word.count_zeros())).sum();
        let fits = new.iter().map(|bits| u64::from(bits.count_ones())).sum::<u64>() <= spare;
        if fits {
            self.words.iter_mut().zip(new).for_each(|(word, bits)| word.place(bits, &mut self.used));
        }
        fits
    }

    /// Fills `packed` with as many keys as it holds. Says whether the fold suits them all; if not,
    /// the result means nothing.
    pub fn pack(&self, keys: Keys, packed: &mut [u64]) -> bool {
        if packed.len() >= FEWEST_ROWS * self.width() {
            return pack_columns(self, keys, packed);
        }
        packed.fill(0);
        let mut strays = 0;
        for (index, packed) in packed.chunks_exact_mut(self.width()).enumerate() {
            for (word, &value) in self.words.iter().zip(keys.get(index, self.words.len())) {
                if value != word.base {
                    let change = word.change(value);
                    strays |= change & !word.kept;
                    word.pieces.iter().for_each(|piece| packed[piece.packed_word] |= piece.pack(change));
                }
            }
        }
        strays == 0
    }

    /// Writes the keys that were packed, `stride` words apart.
    pub fn unpack(&self, packed: &[u64], keys: &mut [u64], stride: usize) {
        if packed.len() >= FEWEST_ROWS * self.width() {
            return unpack_columns(self, packed, keys, stride);
        }
        for (packed, key) in packed.chunks_exact(self.width()).zip(keys.chunks_mut(stride)) {
            for (word, value) in self.words.iter().zip(key) {
                *value =
                    word.pieces.iter().fold(0, |all, piece| all | piece.unpack(packed[piece.packed_word]));
                word.restore(std::slice::from_mut(value));
            }
        }
    }
}

#[multiversion(targets("x86_64+avx512f+avx512vl", "x86_64+avx2"))]
fn pack_columns(fold: &Fold, keys: Keys, packed: &mut [u64]) -> bool {
    let (width, mut strays) = (fold.width(), 0);
    let mut space = vec![0; ROWS.min(packed.len() / width) * (width + 1)];
    for (packed, keys) in packed
        .chunks_mut(ROWS * width)
        .zip(keys.words.chunks(ROWS * keys.stride).map(|words| Keys { words, ..keys }))
    {
        let rows = packed.len() / width;
        let (column, columns) = space[..rows * (width + 1)].split_at_mut(rows);
        columns.fill(0);
        for (index, word) in fold.words.iter().enumerate() {
            gather(&keys.words[index..], keys.stride, column);
            let mut seen = 0;
            for value in &mut *column {
                *value = word.change(*value);
                seen |= *value;
            }
            strays |= seen & !word.kept;
            for &piece in &word.pieces {
                for (packed, value) in columns[piece.packed_word * rows..].iter_mut().zip(&*column) {
                    *packed |= piece.pack(*value);
                }
            }
        }
        for (index, column) in columns.chunks_exact(rows).enumerate() {
            scatter(column, &mut packed[index..], width);
        }
    }
    strays == 0
}

#[multiversion(targets("x86_64+avx512f+avx512vl", "x86_64+avx2"))]
fn unpack_columns(fold: &Fold, packed: &[u64], keys: &mut [u64], stride: usize) {
    let width = fold.width();
    let mut space = vec![0; ROWS.min(packed.len() / width) * (width + 1)];
    for (packed, keys) in packed.chunks(ROWS * width).zip(keys.chunks_mut(ROWS * stride)) {
        let rows = packed.len() / width;
        let (column, columns) = space[..rows * (width + 1)].split_at_mut(rows);
        for (index, column) in columns.chunks_exact_mut(rows).enumerate() {
            gather(&packed[index..], width, column);
        }
        for (index, word) in fold.words.iter().enumerate() {
            column.fill(0);
            for &piece in &word.pieces {
                for (value, packed) in column.iter_mut().zip(&columns[piece.packed_word * rows..]) {
                    *value |= piece.unpack(*packed);
                }
            }
            word.restore(column);
            scatter(column, &mut keys[index..], stride);
        }
    }
}

/// Fills the column with words that lie `stride` apart.
#[inline(never)]
fn gather(rows: &[u64], stride: usize, column: &mut [u64]) {
    if stride == 1 {
        return column.copy_from_slice(&rows[..column.len()]);
    }
    let ((fours, rest), mut at) = (column.as_chunks_mut(), 0);
    for four in fours {
        *four = [rows[at], rows[at + stride], rows[at + 2 * stride], rows[at + 3 * stride]];
        at += 4 * stride;
    }
    rest.iter_mut().enumerate().for_each(|(index, value)| *value = rows[at + index * stride]);
}

/// The inverse of `gather`.
#[inline(never)]
fn scatter(column: &[u64], rows: &mut [u64], stride: usize) {
    if stride == 1 {
        return rows[..column.len()].copy_from_slice(column);
    }
    column.iter().enumerate().for_each(|(index, &value)| rows[index * stride] = value);
}
