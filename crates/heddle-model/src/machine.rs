//! The successor interface: how a search runs generated code and reads what it emits.

use std::sync::atomic::AtomicBool;

use crate::code::{Code, Field, FrameLayout, FunctionId};
use crate::{FaultId, ProcessId, StepId};

/// Runs the functions of one [`Code`].
pub trait Machine {
    /// Calls `function` on `source`, appending to `records`, which must have been made for the
    /// same code and have room for [`Code::most_records`] more.
    fn call(&mut self, function: FunctionId, source: &[u64], frame: &mut Frame, records: &mut Records);
}

/// One thread's working memory for generated code.
#[derive(Clone)]
pub struct Frame {
    pub words: Box<[u64]>,
    layout: FrameLayout,
}

/// A flat buffer of output records: each a header word, then a state.
pub struct Records {
    pub words: Vec<u64>,
    /// How many of the words are in use.
    pub used: usize,
    stride: usize,
    reserve: usize,
}

/// What a record's header says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Header {
    /// A state to store.
    Finished(Movers),
    /// `Movers::process` is inside an atomic sequence and must be resumed.
    Pending { movers: Movers, timeout: bool },
    /// The transition was abandoned, and the record's state means nothing.
    Aborted { fault: FaultId, value: i32 },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Movers {
    pub process: ProcessId,
    /// Who began the handshake that `process` accepted.
    pub sender: Option<ProcessId>,
}

impl Header {
    pub(crate) const PENDING: u32 = 1 << 30;
    pub(crate) const ABORTED: u32 = 1 << 31;
    /// In a pending record's extra value, beside the sender's number plus one.
    pub(crate) const TIMEOUT: i32 = 1 << 30;

    #[inline]
    pub fn is_finished(word: u64) -> bool {
        word as u32 & (Self::PENDING | Self::ABORTED) == 0
    }

    /// Puts a number of the caller's, less than 2^30, in the place of the sender.
    #[inline]
    pub fn with_label(word: u64, label: u32) -> u64 {
        word & !(u64::from(Self::TIMEOUT as u32 - 1) << 32) | u64::from(label) << 32
    }

    #[inline]
    pub fn label(word: u64) -> u32 {
        (word >> 32) as u32 & (Self::TIMEOUT as u32 - 1)
    }

    #[inline]
    pub fn decode(word: u64) -> Self {
        let (tag, extra) = (word as u32, (word >> 32) as i32);
        let id = tag & (Self::PENDING - 1);
        if tag & Self::ABORTED != 0 {
            return Self::Aborted { fault: FaultId(id), value: extra };
        }
        let sender = ((extra & !Self::TIMEOUT) as u32).checked_sub(1).map(ProcessId);
        let movers = Movers { process: ProcessId(id), sender };
        if tag & Self::PENDING == 0 {
            Self::Finished(movers)
        } else {
            Self::Pending { movers, timeout: extra & Self::TIMEOUT != 0 }
        }
    }
}

impl Frame {
    pub fn new(code: &Code) -> Self {
        Self { words: vec![0; code.frame.words].into(), layout: code.frame.clone() }
    }

    #[inline]
    pub fn needs_attention(&self) -> bool {
        self.words[FrameLayout::ATTENTION] as u32 != 0
    }

    #[inline]
    pub fn clear_attention(&mut self) {
        self.words[FrameLayout::ATTENTION] = 0;
    }

    #[inline]
    pub fn set_timeout(&mut self, timeout: bool) {
        self.words[FrameLayout::TIMEOUT] = u64::from(timeout);
    }

    /// Hands over, and forgets, the faults reported so far.
    #[inline]
    pub fn drain_reports(&mut self, mut each: impl FnMut(FaultId)) {
        let (any, flags) = self.words[self.layout.reported..self.layout.taken].split_at_mut(1);
        if std::mem::take(&mut any[0]) == 0 {
            return;
        }
        for (position, word) in flags.iter_mut().enumerate() {
            while *word != 0 {
                each(FaultId(position as u32 * 8 + word.trailing_zeros() / 8));
                *word &= *word - 1;
            }
        }
    }

    /// Whether a transition that begins with this step has been taken.
    pub fn has_taken(&self, step: StepId) -> bool {
        self.words[self.layout.taken + step.index() / 8].to_le_bytes()[step.index() % 8] != 0
    }
}

impl Records {
    pub fn new(code: &Code) -> Self {
        let stride = code.state_words + 1;
        // One more, because a record is begun before it is known whether it will be emitted.
        let reserve = (code.most_records + 1) * stride;
        Self { words: vec![0; reserve], used: 0, stride, reserve }
    }

    /// Words per record.
    #[inline]
    pub fn stride(&self) -> usize {
        self.stride
    }

    #[inline]
    pub fn has_room(&self) -> bool {
        self.words.len() - self.used >= self.reserve
    }

    /// Makes room for one more call.
    #[inline]
    pub fn make_room(&mut self) {
        if !self.has_room() {
            self.grow();
        }
    }

    #[cold]
    fn grow(&mut self) {
        // A fresh zeroed allocation leaves the reserve, which is seldom reached, untouched.
        let mut words = vec![0; self.used * 2 + self.reserve];
        words[..self.used].copy_from_slice(&self.words[..self.used]);
        self.words = words;
    }

    pub fn push(&mut self, header: u64, state: &[u64]) {
        self.make_room();
        self.words[self.used] = header;
        self.words[self.used + 1..self.used + self.stride].copy_from_slice(state);
        self.used += self.stride;
    }

    /// Appends a copy of the records in these words, with another value in one field of each state.
    #[inline]
    pub fn repeat(&mut self, words: std::ops::Range<usize>, field: Field, value: i32) {
        if self.words.len() - self.used < words.len() {
            self.grow();
        }
        let end = self.used + words.len();
        self.words.copy_within(words, self.used);
        while self.used < end {
            field.write(&mut self.words[self.used + 1..], 0, value);
            self.used += self.stride;
        }
    }

    /// Takes out the record that starts at this word, and puts the last one in its place.
    #[inline]
    pub fn swap_remove(&mut self, start: usize) {
        self.used -= self.stride;
        if start != self.used {
            self.words.copy_within(self.used..self.used + self.stride, start);
        }
    }

    pub fn len(&self) -> usize {
        self.used / self.stride
    }

    pub fn is_empty(&self) -> bool {
        self.used == 0
    }

    pub fn clear(&mut self) {
        self.used = 0;
    }

    /// The header and state of each record.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (u64, &[u64])> {
        self.words[..self.used].chunks_exact(self.stride).map(|record| (record[0], &record[1..]))
    }
}

/// Makes a faster machine for some code than the interpreter is.
pub trait Compiler: Sync {
    /// Gives up, with `None`, once `cancelled` is set or if this processor is not supported.
    fn compile(&self, code: &Code, threads: usize, cancelled: &AtomicBool) -> Option<Box<dyn Compiled>>;
}

/// A machine that any number of threads may use at once.
pub trait Compiled: Send + Sync {
    /// As [`Machine::call`].
    fn call(&self, function: FunctionId, source: &[u64], frame: &mut Frame, records: &mut Records);
}
