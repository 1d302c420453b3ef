//! Turns a model into flat code. The rules for how processes take turns are written here, once.

mod builder;
mod expression;
mod process;

use rustc_hash::FxHashMap;

use crate::analysis::{observed_processes, uses_timeout};
use crate::code::{Area, Code, Entries, Field, FrameLayout, Function, FunctionId, Operand, Operation};
use crate::layout::Packer;
use crate::{
    Expr, Layout, LocationId, Model, Operator, ProcessId, Role, RoutineId, Storage, VariableId, Width,
};
use builder::{Builder, OnFault};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// Runs through atomic sequences without returning, wherever they leave no choice.
    Fast,
    /// Emits a record after every transition, and shows the interpreter what happens.
    Stepwise,
}

/// What a function is for. Each is generated when something first calls it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Purpose {
    Setup,
    Expand,
    Routine(RoutineId),
    /// Takes each transition that the process can begin.
    Step(ProcessId),
    /// Takes each transition that accepts the current offer.
    Accept(ProcessId),
    /// Shows the current offer, on one of these channels, to every other process.
    Broadcast(std::ops::Range<u32>),
    Resume(ProcessId),
    Enabled(ProcessId),
}

/// The frame words that generated functions use to talk to each other.
struct Slots {
    /// One more than the number of the offering process.
    sender: Field,
    /// The answer of an `Enabled` function.
    answer: Field,
    /// For each process, whether its `Enabled` function is running.
    asking: Field,
}

type Listening = (std::ops::Range<u32>, LocationId);

struct Generator<'a> {
    model: &'a Model,
    layout: &'a Layout,
    style: Style,
    observed: Vec<bool>,
    uses_timeout: bool,
    frame: FrameLayout,
    slots: Slots,
    /// The fields of the scratch and constant variables.
    outside: FxHashMap<VariableId, Field>,
    tables: Vec<u64>,
    packer: Packer,
    /// For each process that accepts offers, the channels and location of each such transition.
    listeners: Vec<(ProcessId, Vec<Listening>)>,
    purposes: Vec<Purpose>,
    functions: FxHashMap<Purpose, FunctionId>,
}

pub fn generate(model: &Model, layout: &Layout, style: Style) -> Code {
    let mut generator = Generator::new(model, layout, style);
    let entries = Entries {
        setup: generator.function(Purpose::Setup),
        expand: generator.function(Purpose::Expand),
        claim: model.claim.map(|claim| generator.function(Purpose::Step(claim))),
        step: ProcessId::each(&model.processes)
            .map(|(id, _)| generator.function(Purpose::Step(id)))
            .collect(),
        resume: ProcessId::each(&model.processes)
            .map(|(id, _)| generator.function(Purpose::Resume(id)))
            .collect(),
    };
    let mut functions = Vec::new();
    while let Some(purpose) = generator.purposes.get(functions.len()).cloned() {
        functions.push(generator.build(purpose));
    }
    let most_records = generator.most_records();
    Code {
        functions,
        entries,
        tables: generator.tables,
        state_words: layout.words(),
        frame: generator.frame,
        most_records,
    }
}

impl<'a> Generator<'a> {
    fn new(model: &'a Model, layout: &'a Layout, style: Style) -> Self {
        let mut words = FrameLayout::FIRST_FREE;
        let mut reserve = |count: usize| {
            words += count;
            words - count
        };
        let mut integers =
            |length: u32| Field { length, ..Field::word(reserve(length.div_ceil(2) as usize)) };
        let slots = Slots {
            sender: integers(1),
            answer: integers(1),
            asking: integers(model.processes.len() as u32),
        };
        let scratch =
            VariableId::each(&model.variables).filter(|(_, variable)| variable.storage == Storage::Scratch);
        let outside = scratch.map(|(id, variable)| (id, integers(variable.length))).collect();
        let frame = FrameLayout {
            reported: reserve(1 + model.faults.len().div_ceil(8)),
            taken: reserve(model.steps.len().div_ceil(8)),
            spare: reserve(layout.words()),
            words: reserve(0),
        };
        let listeners = ProcessId::each(&model.processes).map(|(id, process)| {
            let accepts = LocationId::each(&process.locations).flat_map(|(at, location)| {
                location.transitions.iter().filter_map(move |transition| match &transition.role {
                    Role::Accept(channels) => Some((channels.clone(), at)),
                    _ => None,
                })
            });
            (id, accepts.collect::<Vec<_>>())
        });
        let mut generator = Self {
            model,
            layout,
            style,
            observed: observed_processes(model),
            uses_timeout: uses_timeout(model),
            frame,
            slots,
            outside,
            tables: Vec::new(),
            packer: Packer::default(),
            listeners: listeners.filter(|(_, accepts)| !accepts.is_empty()).collect(),
            purposes: Vec::new(),
            functions: FxHashMap::default(),
        };
        for (id, variable) in VariableId::each(&model.variables) {
            if let Storage::Constant(values) = &variable.storage {
                let field = generator.table(variable.width, values);
                generator.outside.insert(id, field);
            }
        }
        generator
    }

    fn table(&mut self, width: Width, values: &[i32]) -> Field {
        let field = self.packer.place(width, values.len() as u32);
        self.tables.resize(self.packer.words().max(1), 0);
        (0..).zip(values).for_each(|(index, &value)| field.write(&mut self.tables, index, value));
        field
    }

    fn function(&mut self, purpose: Purpose) -> FunctionId {
        *self.functions.entry(purpose).or_insert_with_key(|purpose| {
            self.purposes.push(purpose.clone());
            FunctionId(self.purposes.len() as u32 - 1)
        })
    }

    /// The processes that may accept an offer on these channels, and the locations where they do.
    fn listeners(&self, channels: &std::ops::Range<u32>) -> Vec<(ProcessId, Vec<LocationId>)> {
        let listeners = self.listeners.iter().map(|(process, accepts)| {
            let overlapping =
                accepts.iter().filter(|(own, _)| own.start < channels.end && channels.start < own.end);
            (*process, overlapping.map(|(_, location)| *location).collect::<Vec<_>>())
        });
        listeners.filter(|(_, locations)| !locations.is_empty()).collect()
    }

    /// A transition emits at most one record, except that an offer emits one for each taker.
    fn most_records(&self) -> usize {
        let widest = |process: ProcessId, weigh: &dyn Fn(&Role) -> usize| {
            let locations = self.model.processes[process].locations.iter();
            let sums =
                locations.map(|location| location.transitions.iter().map(|step| weigh(&step.role)).sum());
            sums.max().unwrap_or(0)
        };
        let accepts = |role: &Role| usize::from(matches!(role, Role::Accept(_)));
        let takers: Vec<usize> =
            ProcessId::each(&self.model.processes).map(|(id, _)| widest(id, &accepts)).collect();
        let weigh = |role: &Role| match role {
            Role::Offer(channels) => {
                1 + self.listeners(channels).iter().map(|(process, _)| takers[process.index()]).sum::<usize>()
            }
            _ => 1,
        };
        1 + ProcessId::each(&self.model.processes).map(|(id, _)| widest(id, &weigh)).sum::<usize>()
    }

    fn build(&mut self, purpose: Purpose) -> Function {
        let mut builder = Builder::new(self);
        match purpose {
            Purpose::Setup => builder.setup(),
            Purpose::Expand => builder.expand(),
            Purpose::Routine(routine) => {
                let done = builder.label();
                (builder.state, builder.on_fault) = (Area::Target, OnFault::Abort(done));
                builder.execute(&builder.generator.model.routines[routine]);
                builder.place(done);
            }
            Purpose::Step(process) => process::step(&mut builder, process, false),
            Purpose::Accept(process) => process::step(&mut builder, process, true),
            Purpose::Broadcast(channels) => builder.broadcast(&channels),
            Purpose::Resume(process) => builder.resume(process),
            Purpose::Enabled(process) => builder.enabled(process),
        }
        builder.finish()
    }
}

impl Builder<'_, '_> {
    fn setup(&mut self) {
        let done = self.label();
        self.on_fault = OnFault::Abort(done);
        self.begin_successor(Area::Target);
        self.execute(&self.generator.model.setup);
        self.emit_finished(ProcessId(0), Operand::Constant(0));
        self.place(done);
    }

    fn expand(&mut self) {
        let model = self.generator.model;
        let (again, done) = (self.label(), self.label());
        for statement in &model.watch {
            let next = self.label();
            (self.on_fault, self.timeout) = (OnFault::Report(next), Some(Operand::Constant(0)));
            self.execute(std::slice::from_ref(statement));
            self.place(next);
        }
        let (moved, timeout) = (self.variable(), Field::word(FrameLayout::TIMEOUT));
        if self.generator.uses_timeout {
            self.set(moved, Operand::Constant(0));
            self.store(Area::Frame, timeout, Operand::Constant(0));
        }
        self.place(again);
        for (id, process) in model.system() {
            let begins = |location: &crate::Location| {
                location.transitions.iter().any(|transition| !matches!(transition.role, Role::Accept(_)))
            };
            let active: Vec<LocationId> =
                LocationId::each(&process.locations).filter(|(_, at)| begins(at)).map(|(at, _)| at).collect();
            let skip = self.label();
            // A process that mostly waits for offers is seldom worth a call.
            if process.locations.len() - active.len() > 2 || active.is_empty() {
                self.skip_unless_at(id, &active, skip);
            }
            let emitted = self.call(Purpose::Step(id), Area::Source);
            if self.generator.uses_timeout {
                let any = self.binary(Operator::BitOr, Operand::Register(moved), emitted);
                self.set(moved, any);
            }
            self.place(skip);
        }
        if self.generator.uses_timeout {
            let tried = self.load(Area::Frame, timeout);
            let stop = self.binary(Operator::BitOr, Operand::Register(moved), tried);
            self.jump_if(stop, done);
            self.store(Area::Frame, timeout, Operand::Constant(1));
            self.jump(again);
        }
        self.place(done);
    }

    /// If the process turns out to be blocked, the pending state is finished as it is.
    fn resume(&mut self, process: ProcessId) {
        let done = self.label();
        let emitted = self.call(Purpose::Step(process), Area::Source);
        self.jump_if(emitted, done);
        self.observe(crate::code::Sight::Blocked, &[]);
        self.begin_successor(Area::Target);
        self.emit_finished(process, Operand::Constant(0));
        self.place(done);
    }

    fn broadcast(&mut self, channels: &std::ops::Range<u32>) {
        let sender = self.load(Area::Frame, self.generator.slots.sender);
        for (process, locations) in self.generator.listeners(channels) {
            let skip = self.label();
            self.skip_unless_at(process, &locations, skip);
            let own = self.binary(Operator::Equal, sender, Operand::Constant(process.0 as i32 + 1));
            self.jump_if(own, skip);
            self.call(Purpose::Accept(process), Area::Source);
            self.place(skip);
        }
    }

    fn enabled(&mut self, id: ProcessId) {
        let process = &self.generator.model.processes[id];
        let (yes, no, alive) = (self.label(), self.label(), self.label());
        self.on_fault = OnFault::Report(no);
        self.jump_if_holds(&Expr::At(id, LocationId::ABSENT), no);
        self.branch(&process.provided, alive, no);
        self.place(alive);
        let targets: Box<[_]> = process.locations.iter().map(|_| self.label()).collect();
        let value = self.location(id);
        self.push(Operation::Switch { value, targets: targets.clone(), default: no });
        for (location, label) in process.locations.iter().zip(targets) {
            self.place(label);
            for transition in location.transitions.iter().filter(|transition| transition.role == Role::Alone)
            {
                self.jump_if_holds(&transition.guard, yes);
            }
            self.jump(no);
        }
        for (label, answer) in [(yes, 1), (no, 0)] {
            self.place(label);
            self.store(Area::Frame, self.generator.slots.answer, Operand::Constant(answer));
            self.push(Operation::Return);
        }
    }
}
