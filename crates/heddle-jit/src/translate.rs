//! Translates one function of flat code to Cranelift's IR.

use std::collections::HashMap;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I8X16, I32, I64};
use cranelift_codegen::ir::{
    self, AbiParam, Block, ExtFuncData, ExternalName, FuncRef, InstBuilder, JumpTableData, MemFlagsData,
    Signature, UserExternalName, Value,
};
use cranelift_codegen::isa::TargetIsa;
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext, Variable};
use cranelift_module::FuncId;
use heddle_model::Operator;
use heddle_model::code::{Area, Code, Field, Function, FunctionId, Label, Operand, Operation, Register};

/// A state of up to this many words is copied through registers, and changed on the way.
const MOST_HELD_WORDS: usize = 4;
/// A longer one than this is copied by a library call.
const MOST_UNROLLED_WORDS: usize = 32;

pub(crate) struct Unit<'a> {
    pub code: &'a Code,
    pub tables: &'a [u64],
    pub ids: &'a [FuncId],
    pub isa: &'a dyn TargetIsa,
}

struct Translator<'a, 'b> {
    unit: &'a Unit<'a>,
    builder: FunctionBuilder<'b>,
    blocks: Vec<Option<Block>>,
    registers: Vec<Held>,
    callees: HashMap<FunctionId, FuncRef>,
    frame: Value,
    source: Value,
    output: Variable,
    /// Words of a state that have been changed in this block but not yet written back.
    unwritten: Vec<(Area, u32, Value)>,
}

#[derive(Clone, Copy)]
enum Held {
    Unset,
    Value(Value),
    Variable(Variable),
}

pub(crate) fn signature(isa: &dyn TargetIsa) -> Signature {
    let mut signature = Signature::new(isa.default_call_conv());
    signature.params = vec![AbiParam::new(I64); 3];
    signature.returns = vec![AbiParam::new(I64)];
    signature
}

fn flags() -> MemFlagsData {
    MemFlagsData::new().with_notrap()
}

impl Unit<'_> {
    pub fn translate(
        &self,
        function: &Function,
        into: &mut ir::Function,
        scratch: &mut FunctionBuilderContext,
    ) {
        into.signature = signature(self.isa);
        let mut builder = FunctionBuilder::new(into, scratch);
        let entry = builder.create_block();
        builder.append_block_params_for_function_params(entry);
        builder.switch_to_block(entry);
        let &[frame, source, first] = builder.block_params(entry) else {
            unreachable!("there are three parameters")
        };
        let output = builder.declare_var(I64);
        builder.def_var(output, first);
        let hold = |&mutable| if mutable { Held::Variable(builder.declare_var(I32)) } else { Held::Unset };
        let registers = function.mutable.iter().map(hold).collect();
        let (blocks, callees) = (vec![None; function.labels.len()], HashMap::new());
        let mut translator = Translator {
            unit: self,
            builder,
            blocks,
            registers,
            callees,
            frame,
            source,
            output,
            unwritten: Vec::new(),
        };
        let mut open = true;
        for operation in &function.operations {
            open = translator.operation(operation, open);
        }
        translator.builder.seal_all_blocks();
        translator.builder.finalize(self.isa.frontend_config());
    }
}

impl Translator<'_, '_> {
    /// `open` says whether execution falls into this operation; so does the result, of the next.
    fn operation(&mut self, operation: &Operation, open: bool) -> bool {
        match *operation {
            Operation::Set { to, value } => {
                let value = self.operand(value);
                self.define(to, value);
            }
            Operation::Binary { operator, to, left, right } => {
                let value = self.binary(operator, left, right);
                self.define(to, value);
            }
            Operation::Load { to, area, field, index } => {
                let value = self.load(area, field, index);
                self.define(to, value);
            }
            Operation::Store { area, field, index, value } => self.store(area, field, index, value),
            Operation::Patch { area, word, keep, set } => {
                let mut value = self.word(area, word);
                if keep | set != u64::MAX {
                    value = self.with_constant(ir::Opcode::Band, value, keep as i64);
                }
                if set != 0 {
                    value = self.with_constant(ir::Opcode::Bor, value, set as i64);
                }
                self.hold(area, word, value);
            }
            Operation::Clear { area, word, count } => {
                self.write_back();
                let start = self.pointer(area, word);
                let (zero, size) =
                    (self.builder.ins().iconst(I8, 0), self.builder.ins().iconst(I64, i64::from(count) * 8));
                self.builder.call_memset(self.unit.isa.frontend_config(), start, zero, size);
            }
            Operation::Copy { to } => self.copy(to),
            Operation::Emit { tag, extra, count } => self.emit(tag, extra, count),
            Operation::Call { function, source, emitted } => {
                self.write_back();
                let (callee, source) = (self.callee(function), self.pointer(source, 0));
                let before = self.builder.use_var(self.output);
                let call = self.builder.ins().call(callee, &[self.frame, source, before]);
                let after = self.builder.inst_results(call)[0];
                self.builder.def_var(self.output, after);
                let differs = self.builder.ins().icmp(IntCC::NotEqual, before, after);
                let differs = self.builder.ins().uextend(I32, differs);
                self.define(emitted, differs);
            }
            Operation::Label { label, cold } => {
                // A label that nothing has jumped to yet may still be the head of a loop.
                let block = self.block(label);
                if open {
                    self.write_back();
                    self.builder.ins().jump(block, &[]);
                }
                if cold {
                    self.builder.set_cold_block(block);
                }
                self.builder.switch_to_block(block);
            }
            Operation::Observe(..) => {}
            Operation::Jump(_) | Operation::Branch { .. } | Operation::Switch { .. } | Operation::Return => {
                self.write_back();
                self.leave_block(operation);
                return false;
            }
        }
        true
    }

    fn leave_block(&mut self, operation: &Operation) {
        match *operation {
            Operation::Jump(label) => {
                let block = self.block(label);
                self.builder.ins().jump(block, &[]);
            }
            Operation::Branch { operator, left, right, then, otherwise } => {
                let (left, right) = (self.operand(left), self.operand(right));
                let holds = self.builder.ins().icmp(condition(operator), left, right);
                let (then, otherwise) = (self.block(then), self.block(otherwise));
                self.builder.ins().brif(holds, then, &[], otherwise, &[]);
            }
            Operation::Switch { value, ref targets, default } => {
                let value = self.operand(value);
                let mut edge = |label| {
                    let block = self.block(label);
                    self.builder.func.dfg.block_call(block, &[])
                };
                let (default, targets) =
                    (edge(default), targets.iter().copied().map(edge).collect::<Vec<_>>());
                let table = self.builder.create_jump_table(JumpTableData::new(default, &targets));
                self.builder.ins().br_table(value, table);
            }
            _ => {
                let output = self.builder.use_var(self.output);
                self.builder.ins().return_(&[output]);
            }
        }
    }

    fn block(&mut self, label: Label) -> Block {
        *self.blocks[label.0 as usize].get_or_insert_with(|| self.builder.create_block())
    }

    fn callee(&mut self, function: FunctionId) -> FuncRef {
        *self.callees.entry(function).or_insert_with(|| {
            let name = UserExternalName::new(0, self.unit.ids[function.0 as usize].as_u32());
            let name = ExternalName::user(self.builder.func.declare_imported_user_function(name));
            let signature = self.builder.import_signature(signature(self.unit.isa));
            self.builder.import_function(ExtFuncData { name, signature, colocated: true, patchable: false })
        })
    }

    fn define(&mut self, register: Register, value: Value) {
        match &mut self.registers[register.0 as usize] {
            Held::Variable(variable) => self.builder.def_var(*variable, value),
            held => *held = Held::Value(value),
        }
    }

    fn operand(&mut self, operand: Operand) -> Value {
        match operand {
            Operand::Constant(value) => self.builder.ins().iconst(I32, i64::from(value as u32)),
            Operand::Register(register) => match self.registers[register.0 as usize] {
                Held::Value(value) => value,
                Held::Variable(variable) => self.builder.use_var(variable),
                Held::Unset => unreachable!("a register is assigned before it is used"),
            },
        }
    }

    fn with_constant(&mut self, opcode: ir::Opcode, value: Value, constant: i64) -> Value {
        let ty = self.builder.func.dfg.value_type(value);
        let constant =
            self.builder.ins().iconst(ty, if ty == I32 { i64::from(constant as u32) } else { constant });
        let (instruction, graph) = self.builder.ins().Binary(opcode, ty, value, constant);
        graph.first_result(instruction)
    }

    fn shifted(&mut self, opcode: ir::Opcode, value: Value, amount: u32) -> Value {
        if amount == 0 { value } else { self.with_constant(opcode, value, amount.into()) }
    }

    fn binary(&mut self, operator: Operator, left: Operand, right: Operand) -> Value {
        let (one, other) = (self.operand(left), self.operand(right));
        let build = self.builder.ins();
        match operator {
            Operator::Add => build.iadd(one, other),
            Operator::Subtract => build.isub(one, other),
            Operator::Multiply => build.imul(one, other),
            Operator::BitAnd => build.band(one, other),
            Operator::BitOr => build.bor(one, other),
            Operator::BitXor => build.bxor(one, other),
            Operator::ShiftLeft => build.ishl(one, other),
            Operator::ShiftRight => build.sshr(one, other),
            Operator::Divide | Operator::Remainder => self.divide(operator, one, other, right),
            _ => {
                let holds = build.icmp(condition(operator), one, other);
                self.builder.ins().uextend(I32, holds)
            }
        }
    }

    fn divide(&mut self, operator: Operator, dividend: Value, divisor: Value, known: Operand) -> Value {
        let opcode = if operator == Operator::Divide { ir::Opcode::Sdiv } else { ir::Opcode::Srem };
        if let Operand::Constant(known @ 1..) = known {
            return self.with_constant(opcode, dividend, known.into());
        }
        // In 64 bits the lowest integer over -1 cannot trap, and a zero divisor is replaced.
        let (zero, one) = (self.builder.ins().iconst(I32, 0), self.builder.ins().iconst(I32, 1));
        let safe = self.builder.ins().select(divisor, divisor, one);
        let (dividend, safe) =
            (self.builder.ins().sextend(I64, dividend), self.builder.ins().sextend(I64, safe));
        let (instruction, graph) = self.builder.ins().Binary(opcode, I64, dividend, safe);
        let result = graph.first_result(instruction);
        let result = self.builder.ins().ireduce(I32, result);
        self.builder.ins().select(divisor, result, zero)
    }

    /// A base and an offset in bytes.
    fn address(&mut self, area: Area, word: u32) -> (Value, i32) {
        let (base, start) = match area {
            Area::Source => (self.source, 0),
            Area::Target => (self.builder.use_var(self.output), 1),
            Area::Spare => (self.frame, self.unit.code.frame.spare),
            Area::Frame => (self.frame, 0),
            Area::Tables => {
                (self.builder.ins().iconst(I64, self.unit.tables.as_ptr().expose_provenance() as i64), 0)
            }
        };
        (base, (start as i32 + word as i32) * 8)
    }

    fn pointer(&mut self, area: Area, word: u32) -> Value {
        let (base, offset) = self.address(area, word);
        if offset == 0 { base } else { self.with_constant(ir::Opcode::Iadd, base, offset.into()) }
    }

    fn held(&self, area: Area, word: u32) -> Option<Value> {
        self.unwritten.iter().find(|held| (held.0, held.1) == (area, word)).map(|held| held.2)
    }

    fn word(&mut self, area: Area, word: u32) -> Value {
        if area == Area::Tables {
            return self.builder.ins().iconst(I64, self.unit.tables[word as usize] as i64);
        }
        self.held(area, word).unwrap_or_else(|| {
            let (base, offset) = self.address(area, word);
            self.builder.ins().load(I64, flags(), base, offset)
        })
    }

    fn hold(&mut self, area: Area, word: u32, value: Value) {
        self.unwritten.retain(|held| (held.0, held.1) != (area, word));
        if self.unwritten.len() > MOST_HELD_WORDS {
            self.write_back();
        }
        self.unwritten.push((area, word, value));
    }

    fn write_back(&mut self) {
        while let Some((area, word, value)) = self.unwritten.pop() {
            let (base, offset) = self.address(area, word);
            self.builder.ins().store(flags(), value, base, offset);
        }
    }

    fn copy(&mut self, to: Area) {
        self.write_back();
        let words = self.unit.code.state_words;
        if words > MOST_UNROLLED_WORDS {
            let (target, size) = (self.pointer(to, 0), self.builder.ins().iconst(I64, words as i64 * 8));
            return self.builder.call_memcpy(self.unit.isa.frontend_config(), target, self.source, size);
        }
        let paired = if words <= MOST_HELD_WORDS { 0 } else { words as u32 & !1 };
        for word in (0..paired).step_by(2) {
            let value = self.builder.ins().load(I8X16, flags(), self.source, word as i32 * 8);
            let (base, offset) = self.address(to, word);
            self.builder.ins().store(flags(), value, base, offset);
        }
        for word in paired..words as u32 {
            let value = self.word(Area::Source, word);
            self.hold(to, word, value);
        }
    }

    fn emit(&mut self, tag: u32, extra: Operand, count: Operand) {
        self.write_back();
        let header = match extra {
            Operand::Constant(extra) => {
                self.builder.ins().iconst(I64, i64::from(extra) << 32 | i64::from(tag))
            }
            Operand::Register(_) => {
                let extra = self.operand(extra);
                let extra = self.builder.ins().uextend(I64, extra);
                let extra = self.shifted(ir::Opcode::Ishl, extra, 32);
                self.with_constant(ir::Opcode::Bor, extra, tag.into())
            }
        };
        let output = self.builder.use_var(self.output);
        self.builder.ins().store(flags(), header, output, 0);
        let bytes = (self.unit.code.state_words as i64 + 1) * 8;
        let next = if let Operand::Constant(count) = count {
            self.with_constant(ir::Opcode::Iadd, output, bytes * i64::from(count))
        } else {
            let count = self.operand(count);
            let count = self.builder.ins().uextend(I64, count);
            let bytes = self.with_constant(ir::Opcode::Imul, count, bytes);
            self.builder.ins().iadd(output, bytes)
        };
        self.builder.def_var(self.output, next);
    }

    /// The bit at which an element starts, within its area.
    fn bit(&mut self, field: Field, index: Operand, origin: u32) -> Value {
        let (index, bits) = (self.operand(index), u32::from(field.width.bits));
        let scaled = match bits.is_power_of_two() {
            true => self.shifted(ir::Opcode::Ishl, index, bits.ilog2()),
            false => self.with_constant(ir::Opcode::Imul, index, bits.into()),
        };
        self.shifted(ir::Opcode::Iadd, scaled, field.offset - origin)
    }

    /// Finds the word that holds an element, and how far the element is shifted in it.
    fn find(&mut self, area: Area, field: Field, index: Operand) -> (Word, Shift) {
        let bits = u32::from(field.width.bits);
        if let Operand::Constant(index) = index {
            let bit = field.offset + index as u32 * bits;
            return (Word::Known(bit / 64), Shift::Known(bit % 64));
        }
        let word = field.offset / 64;
        let bit = self.bit(field, index, word * 64);
        if field.offset % 64 + field.length * bits <= 64 {
            return (Word::Known(word), Shift::Computed(bit));
        }
        self.write_back();
        let (base, offset) = self.address(area, word);
        let words = self.shifted(ir::Opcode::Ushr, bit, 6);
        let words = self.builder.ins().uextend(I64, words);
        let bytes = self.shifted(ir::Opcode::Ishl, words, 3);
        // Shifts count modulo 64, so the bit's number serves as it is.
        (Word::Computed(self.builder.ins().iadd(base, bytes), offset), Shift::Computed(bit))
    }

    fn read(&mut self, area: Area, word: Word) -> Value {
        match word {
            Word::Known(word) => self.word(area, word),
            Word::Computed(base, offset) => self.builder.ins().load(I64, flags(), base, offset),
        }
    }

    fn load(&mut self, area: Area, field: Field, index: Operand) -> Value {
        let bits = u32::from(field.width.bits);
        let (word, shift) = self.find(area, field, index);
        let value = match (word, shift) {
            // A wider load would have to wait for a flag's store to reach the cache.
            (Word::Known(word), Shift::Known(shift)) if area == Area::Frame && bits == 8 => {
                self.builder.ins().uload8(I32, flags(), self.frame, (word * 8 + shift / 8) as i32)
            }
            (Word::Known(word), Shift::Known(shift))
                if shift % 32 + bits <= 32 && area != Area::Tables && self.held(area, word).is_none() =>
            {
                let (base, offset) = self.address(area, word);
                let half = self.builder.ins().load(I32, flags(), base, offset + shift as i32 / 32 * 4);
                self.shifted(ir::Opcode::Ushr, half, shift % 32)
            }
            _ => {
                let whole = self.read(area, word);
                let low = match shift {
                    Shift::Known(shift) => self.shifted(ir::Opcode::Ushr, whole, shift),
                    Shift::Computed(shift) => self.builder.ins().ushr(whole, shift),
                };
                self.builder.ins().ireduce(I32, low)
            }
        };
        if field.width.signed || bits == 32 {
            let raised = self.shifted(ir::Opcode::Ishl, value, 32 - bits);
            return self.shifted(ir::Opcode::Sshr, raised, 32 - bits);
        }
        self.with_constant(ir::Opcode::Band, value, field.mask() as i64)
    }

    fn store(&mut self, area: Area, field: Field, index: Operand, value: Operand) {
        let (word, shift) = self.find(area, field, index);
        let value = self.operand(value);
        // The frame's fields are whole bytes or integers, and are read back one at a time.
        if let (Area::Frame, Word::Known(word), Shift::Known(shift)) = (area, word, shift) {
            let offset = (word * 8 + shift / 8) as i32;
            match field.width.bits {
                8 => self.builder.ins().istore8(flags(), value, self.frame, offset),
                _ => self.builder.ins().store(flags(), value, self.frame, offset),
            };
            return;
        }
        let value = self.with_constant(ir::Opcode::Band, value, field.mask() as i64);
        let (value, old) = (self.builder.ins().uextend(I64, value), self.read(area, word));
        let (kept, placed) = match shift {
            Shift::Known(shift) => (
                self.with_constant(ir::Opcode::Band, old, !(field.mask() << shift) as i64),
                self.shifted(ir::Opcode::Ishl, value, shift),
            ),
            Shift::Computed(shift) => {
                let hole = self.builder.ins().iconst(I64, !field.mask() as i64);
                let hole = self.builder.ins().rotl(hole, shift);
                (self.builder.ins().band(old, hole), self.builder.ins().ishl(value, shift))
            }
        };
        let new = self.builder.ins().bor(kept, placed);
        match word {
            Word::Known(word) if area != Area::Frame => self.hold(area, word, new),
            Word::Known(word) => _ = self.builder.ins().store(flags(), new, self.frame, word as i32 * 8),
            Word::Computed(base, offset) => _ = self.builder.ins().store(flags(), new, base, offset),
        }
    }
}

#[derive(Clone, Copy)]
enum Word {
    Known(u32),
    Computed(Value, i32),
}

#[derive(Clone, Copy)]
enum Shift {
    Known(u32),
    Computed(Value),
}

fn condition(operator: Operator) -> IntCC {
    match operator {
        Operator::Equal => IntCC::Equal,
        Operator::NotEqual => IntCC::NotEqual,
        Operator::Less => IntCC::SignedLessThan,
        Operator::LessOrEqual => IntCC::SignedLessThanOrEqual,
        Operator::Greater => IntCC::SignedGreaterThan,
        Operator::GreaterOrEqual => IntCC::SignedGreaterThanOrEqual,
        Operator::Below => IntCC::UnsignedLessThan,
        _ => unreachable!("{operator:?} is not a comparison"),
    }
}
