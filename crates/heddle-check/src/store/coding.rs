//! The forms in which a store can keep its keys.

use std::sync::Mutex;

use super::fold::Fold;
use super::{Crew, Full, Keys, Store, Writer, lock};
use crate::Limit;

pub enum Coding<'a> {
    Whole,
    /// With the keys that the fold did not suit, end to end.
    Folded(Fold, Mutex<Vec<u64>>),
    /// One word, with the id of each half in a store of its own.
    Halved(Box<[Store<'a>; 2]>),
}

fn pair(first: u32, second: u32) -> u64 {
    u64::from(first) | u64::from(second) << 32
}

impl Coding<'_> {
    /// The words that stand for a key of this many.
    pub fn width(&self, whole: usize) -> usize {
        match self {
            Self::Whole => whole,
            Self::Folded(fold, _) => fold.width(),
            Self::Halved(_) => 1,
        }
    }

    /// What stands for each of `count` keys of `width` words.
    pub fn encode<'k>(
        &self,
        writer: Writer,
        keys: Keys<'k>,
        (count, width): (usize, usize),
        buffer: &'k mut Vec<u64>,
    ) -> Result<Keys<'k>, Full> {
        match self {
            Self::Whole => return Ok(keys),
            Self::Folded(fold, misfits) => {
                buffer.resize(count * fold.width(), 0);
                if !fold.pack(keys, buffer) {
                    lock(misfits).extend((0..count).flat_map(|index| keys.get(index, width)));
                    return Err(Full);
                }
            }
            Self::Halved(halves) => {
                let mut ids = vec![0; 2 * count];
                let (first, second) = ids.split_at_mut(count);
                halves[0].intern(writer, keys, first, &mut |_| {})?;
                halves[1].intern(writer, keys.skip(halves[0].width), second, &mut |_| {})?;
                buffer.clear();
                buffer.extend(first.iter().zip(second).map(|(one, other)| pair(*one, *other)));
            }
        }
        Ok(Keys { words: buffer, stride: self.width(width) })
    }

    /// What stands for the key, unless that shows that it was never stored.
    pub fn find(&self, key: &[u64]) -> Option<Vec<u64>> {
        match self {
            Self::Whole => Some(key.to_vec()),
            Self::Folded(fold, _) => {
                let mut packed = vec![0; fold.width()];
                fold.pack(Keys::one(key), &mut packed).then_some(packed)
            }
            Self::Halved(halves) => {
                let (first, second) = key.split_at(halves[0].width);
                Some(vec![pair(halves[0].find(first)?, halves[1].find(second)?)])
            }
        }
    }

    /// Writes the keys of `width` words for which `codes` stand, `stride` words apart.
    pub fn decode(&self, codes: &[u64], width: usize, keys: &mut [u64], stride: usize) {
        match self {
            Self::Whole => {
                let rows = keys.chunks_mut(stride).zip(codes.chunks_exact(width));
                rows.for_each(|(key, code)| key[..width].copy_from_slice(code));
            }
            Self::Folded(fold, _) => fold.unpack(codes, keys, stride),
            Self::Halved(halves) => {
                let mut ids: Vec<u32> = codes.iter().map(|&pair| pair as u32).collect();
                halves[0].read_spaced(&ids, keys, stride);
                ids.iter_mut().zip(codes).for_each(|(id, pair)| *id = (pair >> 32) as u32);
                halves[1].read_spaced(&ids, &mut keys[halves[0].width..], stride);
            }
        }
    }

    /// Deals with whatever has reported [`Full`]. Returns the keys for which that is not enough.
    pub fn make_room(&mut self, crew: Crew) -> Result<Vec<u64>, Limit> {
        match self {
            Self::Whole => {}
            Self::Folded(fold, misfits) => {
                let misfits = std::mem::take(&mut *lock(misfits));
                if !misfits.is_empty() && !fold.admit(&misfits) {
                    return Ok(misfits);
                }
            }
            Self::Halved(halves) => halves.iter_mut().try_for_each(|half| half.make_room(crew))?,
        }
        Ok(Vec::new())
    }
}
