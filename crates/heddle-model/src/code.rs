//! Flat code: the only thing that the interpreter and the native back end have to understand.
//!
//! A function is given a source state, a frame, and the place of the next output record. It
//! builds each successor in that place and then emits it.

use crate::{FaultId, NoteId, Operator, StepId, Width};

#[derive(Clone, Debug)]
pub struct Code {
    pub functions: Vec<Function>,
    pub entries: Entries,
    /// Constant data, addressed as [`Area::Tables`].
    pub tables: Vec<u64>,
    pub state_words: usize,
    pub frame: FrameLayout,
    /// No call of an entry emits more records than this.
    pub most_records: usize,
}

#[derive(Clone, Debug)]
pub struct Entries {
    /// Emits the initial state, given a source of zeros.
    pub setup: FunctionId,
    /// Emits the successors of a stored state.
    pub expand: FunctionId,
    /// Emits the source state with the claim moved, once for each of the claim's moves.
    pub claim: Option<FunctionId>,
    /// For each process, emits those successors of a stored state that it begins.
    pub step: Vec<FunctionId>,
    /// For each process, carries on from a pending record.
    pub resume: Vec<FunctionId>,
}

/// Where things are in the frame, in words. The frame is private to one thread.
#[derive(Clone, Debug, Default)]
pub struct FrameLayout {
    /// Room for one state, addressed as [`Area::Spare`].
    pub spare: usize,
    /// A byte for each fault, set when it is reported.
    pub reported: usize,
    /// A byte for each step, set when a transition that begins with it is taken.
    pub taken: usize,
    pub words: usize,
}

impl FrameLayout {
    /// Set when a fault is reported or an unusual record is emitted, so that the caller need not
    /// look for either otherwise.
    pub const ATTENTION: usize = 0;
    pub const TIMEOUT: usize = 1;
    pub(crate) const FIRST_FREE: usize = 2;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FunctionId(pub u32);

#[derive(Clone, Debug, Default)]
pub struct Function {
    pub operations: Vec<Operation>,
    /// The position of each label among the operations.
    pub labels: Vec<u32>,
    /// Whether each register may be assigned more than once. One that may not is assigned at a
    /// point that dominates its uses and precedes them in `operations`.
    pub mutable: Vec<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Register(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Register(Register),
    Constant(i32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Area {
    Source,
    /// The state of the next output record.
    Target,
    Spare,
    Frame,
    Tables,
}

/// `length` integers side by side, from bit `offset` of an area. None straddles two words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    pub offset: u32,
    pub width: Width,
    pub length: u32,
}

#[derive(Clone, Debug)]
pub enum Operation {
    Set {
        to: Register,
        value: Operand,
    },
    Binary {
        operator: Operator,
        to: Register,
        left: Operand,
        right: Operand,
    },
    /// The generator guarantees that `index` is less than the field's length.
    Load {
        to: Register,
        area: Area,
        field: Field,
        index: Operand,
    },
    Store {
        area: Area,
        field: Field,
        index: Operand,
        value: Operand,
    },
    /// Keeps the bits `keep` of one word, and then sets the bits `set`.
    Patch {
        area: Area,
        word: u32,
        keep: u64,
        set: u64,
    },
    Clear {
        area: Area,
        word: u32,
        count: u32,
    },
    /// Copies the source state.
    Copy {
        to: Area,
    },
    /// Finishes the output record with this header. `count` is 1 to begin the next, or 0 to take
    /// the record back.
    Emit {
        tag: u32,
        extra: Operand,
        count: Operand,
    },
    /// `emitted` becomes 1 if the function emitted anything, else 0.
    Call {
        function: FunctionId,
        source: Area,
        emitted: Register,
    },
    /// Marks a label's position. Execution may fall into it. A cold one is seldom reached.
    Label {
        label: Label,
        cold: bool,
    },
    Jump(Label),
    Branch {
        operator: Operator,
        left: Operand,
        right: Operand,
        then: Label,
        otherwise: Label,
    },
    Switch {
        value: Operand,
        targets: Box<[Label]>,
        default: Label,
    },
    Return,
    /// Only in stepwise code, which only the interpreter runs.
    Observe(Sight, Box<[Operand]>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sight {
    /// The guard of the transition that begins with this step is about to be evaluated.
    Attempt(StepId),
    /// The same, for a transition that may accept the offer attempted last.
    Accept(StepId),
    Note(NoteId),
    Report(FaultId),
    /// The process that was resumed could not move.
    Blocked,
    Emit,
}

impl Field {
    /// A frame word used as one integer.
    pub(crate) fn word(word: usize) -> Self {
        Self { offset: word as u32 * 64, width: Width::INT, length: 1 }
    }

    #[inline]
    fn position(self, index: u32) -> (usize, u32) {
        debug_assert!(index < self.length);
        let bit = self.offset + index * u32::from(self.width.bits);
        ((bit / 64) as usize, bit % 64)
    }

    pub fn mask(self) -> u64 {
        (1 << self.width.bits) - 1
    }

    #[inline]
    pub fn read(self, words: &[u64], index: u32) -> i32 {
        let (word, shift) = self.position(index);
        self.width.truncate((words[word] >> shift) as i32)
    }

    #[inline]
    pub fn write(self, words: &mut [u64], index: u32, value: i32) {
        let (word, shift) = self.position(index);
        words[word] = words[word] & !(self.mask() << shift) | (value as u64 & self.mask()) << shift;
    }
}
