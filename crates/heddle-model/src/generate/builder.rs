//! Appends operations to one function.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::{Generator, Purpose, Style};
use crate::code::{Area, Field, FrameLayout, Function, Label, Operand, Operation, Register, Sight};
use crate::machine::Header;
use crate::{FaultId, LocationId, Operator, ProcessId, VariableId, Width};

/// From this many whole words, zeroing is one operation.
const LONG_RUN: u32 = 4;

/// What happens when the code being generated hits a run-time error.
#[derive(Clone, Copy)]
pub(super) enum OnFault {
    /// Emit an aborted record, and go there.
    Abort(Label),
    /// Report it, and go there.
    Report(Label),
    /// Only go there: the same code will be tried again.
    Retry(Label),
}

pub(super) struct Builder<'g, 'a> {
    pub generator: &'g mut Generator<'a>,
    /// The state that variables are read from and written to.
    pub state: Area,
    pub on_fault: OnFault,
    /// The value of `Timeout`, where it is not simply the frame's.
    pub timeout: Option<Operand>,
    pub temporaries: FxHashMap<u32, Register>,
    function: Function,
    /// Whether execution can fall through to the next operation.
    open: bool,
}

impl<'g, 'a> Builder<'g, 'a> {
    pub fn new(generator: &'g mut Generator<'a>) -> Self {
        let function = Function { labels: vec![0], ..Function::default() };
        let (state, on_fault) = (Area::Source, OnFault::Retry(Label(0)));
        Self {
            generator,
            state,
            on_fault,
            timeout: None,
            temporaries: FxHashMap::default(),
            function,
            open: true,
        }
    }

    pub fn finish(mut self) -> Function {
        self.place(Label(0));
        self.push(Operation::Return);
        self.function
    }

    pub fn push(&mut self, operation: Operation) {
        if !self.open {
            // Dead code still defines registers that later dead code uses, so it gets a block.
            let label = self.label();
            self.place_label(label, true);
        }
        self.open = !matches!(
            operation,
            Operation::Jump(_) | Operation::Branch { .. } | Operation::Switch { .. } | Operation::Return
        );
        self.function.operations.push(operation);
    }

    pub fn label(&mut self) -> Label {
        self.function.labels.push(u32::MAX);
        Label(self.function.labels.len() as u32 - 1)
    }

    pub fn place(&mut self, label: Label) {
        self.place_label(label, false);
    }

    pub fn place_label(&mut self, label: Label, cold: bool) {
        if matches!(self.function.operations.last(), Some(Operation::Jump(target)) if *target == label) {
            self.function.operations.pop();
        }
        self.function.labels[label.0 as usize] = self.function.operations.len() as u32;
        self.function.operations.push(Operation::Label { label, cold });
        self.open = true;
    }

    pub fn jump(&mut self, label: Label) {
        if self.open {
            self.push(Operation::Jump(label));
        }
    }

    pub fn compare(
        &mut self,
        operator: Operator,
        left: Operand,
        right: Operand,
        then: Label,
        otherwise: Label,
    ) {
        match (left, right) {
            (Operand::Constant(left), Operand::Constant(right)) => {
                self.jump(if operator.apply(left, right) != 0 { then } else { otherwise });
            }
            _ => self.push(Operation::Branch { operator, left, right, then, otherwise }),
        }
    }

    /// Carries on if the comparison holds.
    pub fn require(&mut self, operator: Operator, left: Operand, right: i32, otherwise: Label) {
        let then = self.label();
        self.compare(operator, left, Operand::Constant(right), then, otherwise);
        self.place(then);
    }

    pub fn jump_if(&mut self, value: Operand, label: Label) {
        self.require(Operator::Equal, value, 0, label);
    }

    fn register(&mut self, mutable: bool) -> Register {
        self.function.mutable.push(mutable);
        Register(self.function.mutable.len() as u32 - 1)
    }

    /// A register that may be assigned anywhere.
    pub fn variable(&mut self) -> Register {
        self.register(true)
    }

    pub fn set(&mut self, to: Register, value: Operand) {
        self.push(Operation::Set { to, value });
    }

    pub fn binary(&mut self, operator: Operator, left: Operand, right: Operand) -> Operand {
        if let (Operand::Constant(left), Operand::Constant(right)) = (left, right) {
            return Operand::Constant(operator.apply(left, right));
        }
        let to = self.register(false);
        self.push(Operation::Binary { operator, to, left, right });
        Operand::Register(to)
    }

    pub fn load_element(&mut self, area: Area, field: Field, index: Operand) -> Operand {
        if field.width.bits == 0 {
            return Operand::Constant(0);
        }
        let to = self.register(false);
        self.push(Operation::Load { to, area, field, index });
        Operand::Register(to)
    }

    pub fn load(&mut self, area: Area, field: Field) -> Operand {
        self.load_element(area, field, Operand::Constant(0))
    }

    pub fn store_element(&mut self, area: Area, field: Field, index: Operand, value: Operand) {
        match (index, value) {
            _ if field.width.bits == 0 => {}
            (Operand::Constant(index), Operand::Constant(value)) if area != Area::Frame => {
                let bit = field.offset + index as u32 * u32::from(field.width.bits);
                let (mask, set) = (field.mask() << (bit % 64), (value as u64 & field.mask()) << (bit % 64));
                self.patch(area, bit / 64, !mask, set);
            }
            _ => self.push(Operation::Store { area, field, index, value }),
        }
    }

    pub fn store(&mut self, area: Area, field: Field, value: Operand) {
        self.store_element(area, field, Operand::Constant(0), value);
    }

    /// Patches of different words commute, so this one may join any in the run before it.
    fn patch(&mut self, area: Area, word: u32, keep: u64, set: u64) {
        for earlier in self.function.operations.iter_mut().rev().take(8) {
            let Operation::Patch { area: its_area, word: its_word, keep: kept, set: was_set } = earlier
            else {
                break;
            };
            if (*its_area, *its_word) == (area, word) {
                (*kept, *was_set) = (*kept & keep, *was_set & keep | set);
                return;
            }
        }
        self.push(Operation::Patch { area, word, keep, set });
    }

    pub fn clear(&mut self, elements: &[(VariableId, Range<u32>)]) {
        let mut masks = BTreeMap::<u32, u64>::new();
        let layout = self.generator.layout;
        for field in elements.iter().flat_map(|(variable, range)| layout.slice(*variable, range.clone())) {
            let (mut bit, end) = (field.offset, field.offset + field.length * u32::from(field.width.bits));
            while bit < end {
                let count = (end - bit) / 64;
                if count >= LONG_RUN && bit % 64 == 0 {
                    self.push(Operation::Clear { area: self.state, word: bit / 64, count });
                    bit += count * 64;
                } else {
                    let bits = (end - bit).min(64 - bit % 64);
                    *masks.entry(bit / 64).or_default() |= u64::MAX >> (64 - bits) << (bit % 64);
                    bit += bits;
                }
            }
        }
        masks.into_iter().for_each(|(word, mask)| self.patch(self.state, word, !mask, 0));
    }

    pub fn location(&mut self, process: ProcessId) -> Operand {
        self.load(self.state, self.generator.layout.location_field(process))
    }

    pub fn set_location(&mut self, process: ProcessId, location: LocationId) {
        self.store(
            self.state,
            self.generator.layout.location_field(process),
            Operand::Constant(location.0 as i32),
        );
    }

    /// Puts the process at a location and forgets what is dead there.
    pub fn arrive(&mut self, process: ProcessId, location: LocationId) {
        self.clear(&self.generator.model.processes[process].locations[location].dead);
        self.set_location(process, location);
    }

    /// 1 if the process is at one of the locations, else 0.
    pub fn is_at(&mut self, process: ProcessId, locations: &[LocationId]) -> Operand {
        let at = self.location(process);
        if let [only] = locations {
            return self.binary(Operator::Equal, at, Operand::Constant(only.0 as i32));
        }
        let mut members = vec![0; self.generator.model.processes[process].locations.len()];
        locations.iter().for_each(|location| members[location.index()] = 1);
        let field = self.generator.table(Width::unsigned(1), &members);
        self.load_element(Area::Tables, field, at)
    }

    pub fn skip_unless_at(&mut self, process: ProcessId, locations: &[LocationId], skip: Label) {
        let there = self.is_at(process, locations);
        self.require(Operator::NotEqual, there, 0, skip);
    }

    pub fn call(&mut self, purpose: Purpose, source: Area) -> Operand {
        let (function, emitted) = (self.generator.function(purpose), self.register(false));
        self.push(Operation::Call { function, source, emitted });
        Operand::Register(emitted)
    }

    /// Copies the source state, and from here on works on the copy.
    pub fn begin_successor(&mut self, area: Area) {
        self.push(Operation::Copy { to: area });
        self.state = area;
    }

    pub fn observe(&mut self, sight: Sight, values: &[Operand]) {
        if self.generator.style == Style::Stepwise {
            self.push(Operation::Observe(sight, values.into()));
        }
    }

    /// Sets one byte of a table of flags in the frame.
    pub fn flag(&mut self, table: usize, index: u32) {
        self.flag_if(table, index, Operand::Constant(1));
    }

    /// `condition` is 0 or 1.
    pub fn flag_if(&mut self, table: usize, index: u32, mut condition: Operand) {
        let field = Field { offset: table as u32 * 64 + index * 8, width: Width::BYTE, length: 1 };
        if condition != Operand::Constant(1) {
            let earlier = self.load(Area::Frame, field);
            condition = self.binary(Operator::BitOr, earlier, condition);
        }
        self.store(Area::Frame, field, condition);
    }

    fn call_for_attention(&mut self) {
        self.store(Area::Frame, Field::word(FrameLayout::ATTENTION), Operand::Constant(1));
    }

    fn emit(&mut self, tag: u32, extra: Operand) {
        self.observe(Sight::Emit, &[]);
        self.push(Operation::Emit { tag, extra, count: Operand::Constant(1) });
    }

    pub fn emit_finished(&mut self, process: ProcessId, sender: Operand) {
        self.emit(process.0, sender);
    }

    pub fn emit_pending(&mut self, process: ProcessId, extra: Operand) {
        self.call_for_attention();
        self.emit(process.0 | Header::PENDING, extra);
    }

    pub fn report(&mut self, fault: FaultId) {
        let reported = self.generator.frame.reported;
        self.observe(Sight::Report(fault), &[]);
        self.store(Area::Frame, Field::word(reported), Operand::Constant(1));
        self.flag(reported + 1, fault.0);
        self.call_for_attention();
    }

    pub fn abort(&mut self, fault: FaultId, value: Operand) {
        match self.on_fault {
            OnFault::Abort(label) => {
                self.call_for_attention();
                self.emit(fault.0 | Header::ABORTED, value);
                self.jump(label);
            }
            OnFault::Report(label) => {
                self.report(fault);
                self.jump(label);
            }
            OnFault::Retry(label) => self.jump(label),
        }
    }
}
