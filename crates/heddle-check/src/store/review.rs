//! When a store changes the form of its keys, to which, and how.

use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashSet;

use super::coding::Coding;
use super::fold::{Fold, Survey, words_for};
use super::{BATCH, Budget, Crew, Keys, Store, Writer, hash, in_parallel, lock};
use crate::Limit;

/// About what the table costs for each key.
const TABLE_BYTES: usize = 8;
const SAMPLE_WORDS: usize = 1 << 17;
const MOST_CUTS_TRIED: usize = 7;
/// Wider keys come in batches too small to pack quickly. Their parts are packed once they are cut.
const WIDEST_FOLDED: usize = 512;
/// Less than this is not worth packing.
const FIRST_REVIEW_BYTES: u64 = 256 << 10;

/// How many keys a store takes before its first review.
pub fn first_review(width: usize, budget: &Budget) -> usize {
    if width == 1 { usize::MAX } else { keys_in(FIRST_REVIEW_BYTES, width, budget) }
}

/// How many keys a store takes before it considers a cut. Narrow keys have little to gain and a
/// cut costs time, so they wait until memory begins to matter.
fn first_cut(width: usize, budget: &Budget) -> usize {
    match width {
        1 => usize::MAX,
        2 => keys_in(256 << 20, width, budget),
        3..=4 => keys_in(64 << 20, width, budget),
        _ => keys_in(16 << 20, width, budget),
    }
}

fn keys_in(bytes: u64, width: usize, budget: &Budget) -> usize {
    (bytes.min(budget.limit() / 8) as usize / (width * 8)).max(16)
}

impl<'a> Store<'a> {
    /// Changes the form of the keys if that saves much, and sets the time of the next review.
    pub(super) fn review(&mut self, crew: Crew) -> Result<(), Limit> {
        let count = self.roots.bound();
        let is_first = self.roots.ceiling == first_review(self.width, self.budget);
        self.roots.ceiling = count.saturating_mul(2);
        let better = match &self.coding {
            Coding::Halved(_) => None,
            _ if count >= first_cut(self.roots.width(), self.budget)
                && let Some(at) = self.best_cut() =>
            {
                self.halves(at).ok()
            }
            // Bits never cease to vary, so keys that do not fold now never will.
            Coding::Whole if !is_first => None,
            Coding::Whole => {
                Some(self.best_fold(&[], crew)?).filter(|coding| !matches!(coding, Coding::Whole))
            }
            // Bits that were admitted one by one make for many pieces.
            Coding::Folded(fold, _) if fold.pieces() >= self.planned_pieces * 5 / 4 + 2 => {
                Some(self.best_fold(&[], crew)?)
            }
            Coding::Folded(..) => None,
        };
        match better.map(|coding| self.recode(coding, crew)) {
            // Without the memory to make the change, the search goes on as it is.
            None | Some(Err(Limit::Memory)) => Ok(()),
            Some(result) => result,
        }
    }

    pub(super) fn halves(&self, at: usize) -> Result<Coding<'a>, Limit> {
        let store = |width| Store::new(width, self.roots.lanes(), self.budget);
        Ok(Coding::Halved(Box::new([store(at)?, store(self.width - at)?])))
    }

    /// How many keys to copy at once.
    fn piece(&self) -> usize {
        (8192 / self.width).clamp(1, BATCH)
    }

    /// The narrowest form, short of a cut, for all the keys and the `misfits`.
    pub(super) fn best_fold(&self, misfits: &[u64], crew: Crew) -> Result<Coding<'a>, Limit> {
        if self.width > WIDEST_FOLDED {
            return Ok(Coding::Whole);
        }
        let (mut survey, mut keys) = (None, Vec::new());
        for ids in self.roots.ids(self.piece()) {
            (crew.poll)()?;
            self.read(&ids.collect::<Vec<_>>(), &mut keys);
            survey.get_or_insert_with(|| Survey::new(&keys[..self.width])).add(&keys);
        }
        let Some(mut survey) = survey else { return Ok(Coding::Whole) };
        survey.add(misfits);
        Ok(match words_for(survey.bits().sum()) * 4 <= self.width * 3 {
            true => Coding::Folded(Fold::new(&survey), Mutex::default()),
            false => Coding::Whole,
        })
    }

    /// The cut that stores the latest keys in the least memory, if that is much less than now.
    fn best_cut(&self) -> Option<usize> {
        let (width, mut sample) = (self.width, Vec::new());
        let latest = self.roots.ids(BATCH).into_iter().flatten().rev();
        self.read(&latest.take((SAMPLE_WORDS / width).max(32)).collect::<Vec<_>>(), &mut sample);
        let mut survey = Survey::new(sample.get(..width)?);
        survey.add(&sample);
        // The bits that vary before each word.
        let mut before = vec![0];
        survey.bits().for_each(|bits| before.push(before[before.len() - 1] + bits));
        let mut distinct = FxHashSet::default();
        let mut cost = |words: std::ops::Range<usize>| {
            distinct.clear();
            distinct.extend(sample.chunks_exact(width).map(|key| hash(&key[words.clone()])));
            distinct.len() * (words_for(before[words.end] - before[words.start]) * 8 + TABLE_BYTES)
        };
        let parts = MOST_CUTS_TRIED + 1;
        let even = |part| before.partition_point(|&bits| bits * parts < before[width] * part);
        let mut cuts: Vec<usize> = (1..parts).map(|part| even(part).clamp(1, width - 1)).collect();
        cuts.dedup();
        let (least, at) = cuts.into_iter().map(|at| (cost(0..at) + cost(at..width), at)).min()?;
        // Halves repeat more among all the keys than in a sample, so this errs towards not cutting.
        let count = sample.len() / width;
        (least + count * 8 < count * self.roots.width() * 8 * 9 / 10).then_some(at)
    }

    /// Puts every key in a new form, under the same id. If that fails they keep the old form.
    /// Either way, the table is gone until room is made.
    pub(super) fn recode(&mut self, mut coding: Coding<'a>, crew: Crew) -> Result<(), Limit> {
        self.roots.drop_table()?;
        let width = coding.width(self.width);
        let arena = self.roots.spare_arena(width)?;
        let waiting = Mutex::new(self.roots.ids(self.piece()));
        while !lock(&waiting).is_empty() {
            let threads = crew.threads.min(lock(&waiting).len().div_ceil(256));
            in_parallel(0..threads, |lane| {
                let (writer, mut words, mut buffer) =
                    (Writer { lane, shared: threads > 1 }, Vec::new(), Vec::new());
                while let Some(ids) = (crew.poll)().ok().and_then(|()| lock(&waiting).pop()) {
                    self.read(&ids.clone().collect::<Vec<_>>(), &mut words);
                    let keys = Keys { words: &words, stride: self.width };
                    let Ok(codes) = coding.encode(writer, keys, (ids.len(), self.width), &mut buffer) else {
                        return lock(&waiting).push(ids);
                    };
                    let stored = &arena.words[ids.start as usize * width..ids.end as usize * width];
                    stored.iter().zip(codes.words).for_each(|(stored, &word)| stored.store(word, Relaxed));
                }
            });
            (crew.poll)()?;
            assert!(coding.make_room(crew)?.is_empty(), "a new fold suits the keys that it was made for");
        }
        if let Coding::Folded(fold, _) = &coding {
            self.planned_pieces = fold.pieces();
        }
        self.coding = coding;
        self.roots.adopt(arena);
        Ok(())
    }
}
