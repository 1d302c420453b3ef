//! The reference interpreter for flat code. It starts at once, and it checks every access.

use crate::code::{Area, Code, FunctionId, Operand, Operation, Sight};
use crate::machine::{Frame, Machine, Records};

pub struct Interpreter<'a> {
    code: &'a Code,
    /// The registers of all active calls.
    registers: Vec<i32>,
    /// What stepwise code has shown since this was last emptied.
    pub sights: Vec<(Sight, Vec<i32>)>,
}

struct Memory<'a> {
    code: &'a Code,
    /// The state that the outermost call was given.
    outer: &'a [u64],
    frame: &'a mut [u64],
    records: &'a mut Records,
}

/// Where the current call's source state is.
#[derive(Clone, Copy)]
enum Origin {
    Outer,
    Frame(usize),
    Records(usize),
}

impl<'a> Interpreter<'a> {
    pub fn new(code: &'a Code) -> Self {
        Self { code, registers: Vec::new(), sights: Vec::new() }
    }

    fn run(&mut self, function: FunctionId, base: usize, source: Origin, memory: &mut Memory) {
        let function = &self.code.functions[function.0 as usize];
        let top = base + function.mutable.len();
        if self.registers.len() < top {
            self.registers.resize(top, 0);
        }
        let mut next = 0;
        loop {
            let registers = &mut self.registers[base..top];
            let value = |operand: &Operand| match *operand {
                Operand::Register(register) => registers[register.0 as usize],
                Operand::Constant(value) => value,
            };
            let position = |label: &crate::code::Label| function.labels[label.0 as usize] as usize + 1;
            next += 1;
            match &function.operations[next - 1] {
                Operation::Set { to, value: operand } => registers[to.0 as usize] = value(operand),
                Operation::Binary { operator, to, left, right } => {
                    registers[to.0 as usize] = operator.apply(value(left), value(right));
                }
                Operation::Load { to, area, field, index } => {
                    registers[to.0 as usize] = field.read(memory.read(*area, source), value(index) as u32);
                }
                Operation::Store { area, field, index, value: operand } => {
                    field.write(memory.write(*area), value(index) as u32, value(operand));
                }
                Operation::Patch { area, word, keep, set } => {
                    let word = &mut memory.write(*area)[*word as usize];
                    *word = *word & keep | set;
                }
                Operation::Clear { area, word, count } => {
                    memory.write(*area)[*word as usize..][..*count as usize].fill(0);
                }
                Operation::Copy { to } => memory.copy(source, *to),
                Operation::Emit { tag, extra, count } => {
                    let records = &mut *memory.records;
                    records.words[records.used] = u64::from(*tag) | (value(extra) as u64) << 32;
                    records.used += records.stride() * value(count) as usize;
                }
                Operation::Call { function, source: area, emitted } => {
                    let before = memory.records.used;
                    self.run(*function, top, memory.origin(*area, source), memory);
                    self.registers[base + emitted.0 as usize] = i32::from(memory.records.used != before);
                }
                Operation::Label { .. } => {}
                Operation::Jump(label) => next = position(label),
                Operation::Branch { operator, left, right, then, otherwise } => {
                    next = position(if operator.apply(value(left), value(right)) != 0 {
                        then
                    } else {
                        otherwise
                    });
                }
                Operation::Switch { value: operand, targets, default } => {
                    next = position(targets.get(value(operand) as usize).unwrap_or(default));
                }
                Operation::Return => return,
                Operation::Observe(sight, operands) => {
                    self.sights.push((*sight, operands.iter().map(value).collect()))
                }
            }
        }
    }
}

impl Machine for Interpreter<'_> {
    fn call(&mut self, function: FunctionId, source: &[u64], frame: &mut Frame, records: &mut Records) {
        let mut memory = Memory { code: self.code, outer: source, frame: &mut frame.words, records };
        self.run(function, 0, Origin::Outer, &mut memory);
    }
}

impl Memory<'_> {
    #[inline]
    fn origin(&self, area: Area, source: Origin) -> Origin {
        match area {
            Area::Source => source,
            Area::Target => Origin::Records(self.records.used + 1),
            Area::Spare => Origin::Frame(self.code.frame.spare),
            Area::Frame | Area::Tables => Origin::Frame(0),
        }
    }

    #[inline]
    fn read(&self, area: Area, source: Origin) -> &[u64] {
        match self.origin(area, source) {
            _ if area == Area::Tables => &self.code.tables,
            Origin::Outer => self.outer,
            Origin::Frame(start) => &self.frame[start..],
            Origin::Records(start) => &self.records.words[start..],
        }
    }

    #[inline]
    fn write(&mut self, area: Area) -> &mut [u64] {
        match area {
            Area::Target => &mut self.records.words[self.records.used + 1..],
            Area::Spare => &mut self.frame[self.code.frame.spare..],
            Area::Frame => self.frame,
            Area::Source | Area::Tables => unreachable!("generated code never writes {area:?}"),
        }
    }

    fn copy(&mut self, source: Origin, to: Area) {
        let words = self.code.state_words;
        match (source, to) {
            (Origin::Outer, _) => {
                let outer = self.outer;
                self.write(to)[..words].copy_from_slice(outer);
            }
            (Origin::Frame(start), Area::Target) => {
                self.records.words[self.records.used + 1..][..words]
                    .copy_from_slice(&self.frame[start..][..words]);
            }
            _ => unreachable!("only a function that is given a stored or spare state copies it"),
        }
    }
}
