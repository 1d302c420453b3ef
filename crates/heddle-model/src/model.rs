//! The model: variables, processes, and the tables that lead back to the source.

use std::ops::Range;
use std::sync::Arc;

use crate::{Expr, Place, Property, Statement};

macro_rules! identifier {
    ($name:ident, $item:ty) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u32);

        impl $name {
            pub fn index(self) -> usize {
                self.0 as usize
            }

            /// Adds an item to its table, and names it.
            pub fn push(table: &mut Vec<$item>, item: $item) -> Self {
                table.push(item);
                Self(table.len() as u32 - 1)
            }

            /// Every item of the table, with its name.
            pub fn each(table: &[$item]) -> impl DoubleEndedIterator<Item = (Self, &$item)> + Clone {
                table.iter().enumerate().map(|(index, item)| (Self(index as u32), item))
            }
        }

        impl std::ops::Index<$name> for Vec<$item> {
            type Output = $item;
            fn index(&self, id: $name) -> &$item {
                &self[id.index()]
            }
        }

        impl std::ops::IndexMut<$name> for Vec<$item> {
            fn index_mut(&mut self, id: $name) -> &mut $item {
                &mut self[id.index()]
            }
        }
    };
}

identifier!(VariableId, Variable);
identifier!(ProcessId, Process);
identifier!(LocationId, Location);
identifier!(SiteId, Site);
identifier!(StepId, Step);
identifier!(FaultId, Fault);
identifier!(NoteId, Note);
identifier!(RoutineId, Vec<Statement>);

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub variables: Vec<Variable>,
    /// Every process that can ever exist. One that does not exist now is at [`LocationId::ABSENT`].
    pub processes: Vec<Process>,
    /// Builds the initial state from one in which everything is zero.
    pub setup: Vec<Statement>,
    /// Code that many transitions share. A routine calls no other, and has its own temporaries.
    pub routines: Vec<Vec<Statement>>,
    /// Runs on each stored state before it is expanded. It changes nothing, and may report.
    pub watch: Vec<Statement>,
    /// The claim in force, which takes one step before each step of the others.
    pub claim: Option<ProcessId>,
    pub properties: Vec<Property>,
    /// A variable whose values count as marked locations do, and the marks of each value.
    pub marked: Option<(VariableId, Vec<Marks>)>,
    pub temporaries: u32,
    pub channels: Vec<Channel>,
    pub sites: Vec<Site>,
    pub steps: Vec<Step>,
    pub faults: Vec<Fault>,
    pub notes: Vec<Note>,
}

/// A front end's way of building a model on guesses, such as how many processes a loop starts.
/// The model checks each guess as it runs, and a wrong one ends in [`FaultKind::Outgrown`].
pub trait ModelSource {
    type Error;

    fn model(&self) -> &Model;

    /// Rebuilds the model without the guess that `fault` refuted. When `costly`, much work is
    /// being thrown away, so the new model should guess as little as it can.
    fn widen(&mut self, fault: FaultId, costly: bool) -> Result<(), Self::Error>;
}

/// An array of integers; a scalar has one element.
#[derive(Clone, Debug)]
pub struct Variable {
    /// Each part of a dotted name, with its length if that part is an array.
    pub path: Vec<(String, Option<u32>)>,
    pub owner: Option<ProcessId>,
    pub length: u32,
    pub width: Width,
    pub storage: Storage,
    pub format: Format,
    /// Whether the user declared it.
    pub declared: bool,
}

/// A store keeps this many low bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Width {
    pub bits: u8,
    pub signed: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Storage {
    State,
    /// In the state only while its value may still be read. Carries its declaration.
    Hidden(SiteId),
    /// A function of the rest of the state, so dropping it when unread changes no state count.
    Derived,
    /// Outside the state: carries an offer from the sender to the receiver.
    Scratch,
    Constant(Arc<[i32]>),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Format {
    #[default]
    Number,
    Boolean,
    /// Names for the values from 1 up.
    Symbols(Arc<[String]>),
}

#[derive(Clone, Debug)]
pub struct Process {
    pub name: String,
    /// A claim only watches the others, and moves only while it is [`Model::claim`].
    pub is_claim: bool,
    /// The number by which the user knows this process while it exists.
    pub pid: Expr,
    /// Must hold for any step.
    pub provided: Expr,
    /// Forbids any step, although the process counts as enabled.
    pub preempted: Expr,
    /// Never empty, and roughly in textual order.
    pub locations: Vec<Location>,
}

#[derive(Clone, Debug, Default)]
pub struct Location {
    /// In order of rank.
    pub transitions: Vec<Transition>,
    pub site: Option<SiteId>,
    /// In the middle of an indivisible step. The process never blocks here, nothing gates it,
    /// and `Timeout` keeps its value.
    pub inside_step: bool,
    /// It stands before one simple statement, and not before a choice, a block or a condition.
    pub plain: bool,
    pub labelled: bool,
    /// Whether any statement here does, including one that can never run and has no transition.
    pub names_global: bool,
    pub marks: Marks,
    /// Elements that are set to zero when the process comes to rest here.
    pub dead: Vec<(VariableId, Range<u32>)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Marks {
    pub valid_end: bool,
    pub accepting: bool,
    pub progress: bool,
}

#[derive(Clone, Debug)]
pub struct Transition {
    /// The source steps that this transition performs: one, until transitions are fused.
    pub steps: Vec<StepId>,
    pub role: Role,
    /// Writes only temporaries and scratch variables.
    pub guard: Expr,
    pub effect: Vec<Statement>,
    pub target: LocationId,
    /// No other process moves afterwards, unless this one blocks.
    pub exclusive: bool,
    /// An executable transition disables all those of a higher rank.
    pub rank: u32,
    /// This transition is disabled by any executable one from that position up to its own.
    pub yields_from: Option<usize>,
    pub queueing: Option<Arc<Queueing>>,
    pub exchange: Option<Arc<Exchange>>,
}

/// The send or receive that a transition offers. It only explains a run, and no transformation keeps it true.
#[derive(Clone, Debug)]
pub struct Exchange {
    pub sends: bool,
    /// An index into [`Model::channels`] that lies in `within`, or -1 where the transition does not apply.
    pub channel: Expr,
    pub within: Range<u32>,
    /// The values that it sends, or those that a message must have.
    pub fields: Vec<Option<Expr>>,
    /// A receive that looks past the oldest message, or a send that looks for its place among them.
    pub searches: bool,
}

/// A promise that a transition only appends a message to a queue, or takes the oldest, and uses
/// these variables for nothing else. Such a pair commutes, although both write the same cells.
#[derive(Clone, Debug)]
pub struct Queueing {
    pub appends: bool,
    /// Whoever reads the messages reads this too.
    pub length: Place,
    pub capacity: u32,
    pub messages: Vec<VariableId>,
}

/// The ranges name the rendezvous channels that the transition may use.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Role {
    Alone,
    /// Its guard publishes an offer. It happens only together with another process's `Accept`.
    Offer(Range<u32>),
    /// Its guard examines the offer.
    Accept(Range<u32>),
}

#[derive(Clone, Debug)]
pub struct Channel {
    pub name: String,
    pub owner: Option<ProcessId>,
    pub capacity: u32,
    pub fields: Vec<Format>,
}

/// A place in the source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Site {
    pub file: Arc<str>,
    pub line: u32,
    pub column: u32,
    /// Empty for a step that the user did not write.
    pub text: String,
}

/// One statement of one process.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub process: ProcessId,
    pub site: SiteId,
    /// Its text names a global variable, although that may have been folded into a constant. For a
    /// step that starts a process, what counts is how that one's variables get their first values.
    pub names_global: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fault {
    pub kind: FaultKind,
    pub site: SiteId,
    /// `{}` stands for the offending value.
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FaultKind {
    Assertion,
    /// A channel operation that a `trace` or `notrace` block forbids.
    Trace,
    Runtime,
    /// A claim reached its end, or one of its assertions failed.
    Claim,
    /// Reported by [`Model::watch`], on behalf of this one of the model's properties.
    Watch(usize),
    /// Not the user's fault: see [`ModelSource`].
    Outgrown,
}

/// What a [`Statement::Note`] tells an observer, and the values that go with it.
#[derive(Clone, Debug)]
pub enum Note {
    /// The format's arguments.
    Print {
        format: String,
        arguments: Vec<Format>,
    },
    /// The channel, the message's position in it, and the fields.
    Send,
    /// As for `Send`. With `keep` the message stays in the channel.
    Receive {
        keep: bool,
    },
    /// The pid, then whatever the front end wants to know.
    Spawn(ProcessId),
    Exit,
}

impl LocationId {
    pub const ABSENT: Self = Self(0);
}

impl Width {
    pub const BYTE: Self = Self::unsigned(8);
    pub const INT: Self = Self { bits: 32, signed: true };

    pub const fn unsigned(bits: u8) -> Self {
        Self { bits, signed: false }
    }

    /// The narrowest width that holds 0 to `largest`.
    pub fn holding(largest: u32) -> Self {
        Self::unsigned((32 - largest.leading_zeros()) as u8)
    }

    #[inline]
    pub fn truncate(self, value: i32) -> i32 {
        let spare = 64 - u32::from(self.bits);
        match (self.bits, self.signed) {
            (0, _) => 0,
            (_, true) => (i64::from(value) << spare >> spare) as i32,
            (_, false) => ((value as u64) << spare >> spare) as i32,
        }
    }
}

impl Variable {
    /// A variable that the user did not declare.
    pub fn internal(
        name: &str,
        owner: Option<ProcessId>,
        length: u32,
        width: Width,
        storage: Storage,
    ) -> Self {
        let path = vec![(name.to_owned(), (length != 1).then_some(length))];
        Self { path, owner, length, width, storage, format: Format::Number, declared: false }
    }

    pub fn in_state(&self) -> bool {
        !matches!(self.storage, Storage::Scratch | Storage::Constant(_))
    }

    /// Such as `table[2].entry[0]`.
    pub fn element_name(&self, index: u32) -> String {
        let mut stride = self.length;
        let parts = self.path.iter().map(|(name, length)| match length {
            Some(length) => {
                stride /= length;
                format!("{name}[{}]", index / stride % length)
            }
            None => name.clone(),
        });
        parts.collect::<Vec<_>>().join(".")
    }
}

impl Format {
    pub fn show(&self, value: i32) -> String {
        match self {
            Self::Boolean if matches!(value, 0 | 1) => (value == 1).to_string(),
            Self::Symbols(names) if (1..=names.len() as i32).contains(&value) => {
                names[value as usize - 1].clone()
            }
            _ => value.to_string(),
        }
    }
}

impl Marks {
    pub fn union(self, other: Self) -> Self {
        Self {
            valid_end: self.valid_end || other.valid_end,
            accepting: self.accepting || other.accepting,
            progress: self.progress || other.progress,
        }
    }
}

impl Process {
    pub fn is_gated(&self) -> bool {
        self.provided != Expr::TRUE || self.preempted != Expr::FALSE
    }

    pub fn transitions(&self) -> impl Iterator<Item = &Transition> {
        self.locations.iter().flat_map(|location| &location.transitions)
    }

    /// Each transition as its source, its target and itself.
    pub(crate) fn edges(&self) -> impl Iterator<Item = (usize, usize, &Transition)> {
        self.locations.iter().enumerate().flat_map(|(at, location)| {
            location.transitions.iter().map(move |each| (at, each.target.index(), each))
        })
    }

    /// Whether the process may be found at each location in a stored state.
    pub fn resting_places(&self) -> Vec<bool> {
        let gated = self.is_gated();
        let mut rests = vec![false; self.locations.len()];
        let mut entered = rests.clone();
        for transition in self.transitions() {
            entered[transition.target.index()] = true;
            rests[transition.target.index()] |= !transition.exclusive;
        }
        // A start location may also be the target of an exclusive step: see `START`.
        for (id, location) in LocationId::each(&self.locations) {
            let blocks = !location.inside_step && (gated || location.may_block());
            rests[id.index()] |= blocks || !entered[id.index()] || id == Self::START;
        }
        rests
    }

    /// Where a process begins.
    pub const START: LocationId = LocationId(1);
}

impl Location {
    pub fn may_block(&self) -> bool {
        !self.transitions.iter().any(Transition::is_unguarded)
    }
}

impl Transition {
    pub fn new(step: StepId, guard: Expr, effect: Vec<Statement>, target: LocationId) -> Self {
        let (steps, role) = (vec![step], Role::Alone);
        Self {
            steps,
            role,
            guard,
            effect,
            target,
            exclusive: false,
            rank: 0,
            yields_from: None,
            queueing: None,
            exchange: None,
        }
    }

    pub fn is_unguarded(&self) -> bool {
        self.role == Role::Alone && self.guard == Expr::TRUE
    }

    pub fn visit<'a>(&'a self, visitor: &mut impl FnMut(crate::Node<'a>)) {
        self.guard.visit(visitor);
        Statement::visit_all(&self.effect, visitor);
    }
}

impl Model {
    pub fn temporary(&mut self) -> u32 {
        self.temporaries += 1;
        self.temporaries - 1
    }

    /// The processes that are not claims.
    pub fn system(&self) -> impl Iterator<Item = (ProcessId, &Process)> + Clone {
        ProcessId::each(&self.processes).filter(|(_, process)| !process.is_claim)
    }

    /// Every mark that the system can show.
    pub fn marks(&self) -> Marks {
        let locations =
            self.system().flat_map(|(_, process)| &process.locations).map(|location| location.marks);
        let values = self.marked.iter().flat_map(|(_, marks)| marks).copied();
        locations.chain(values).fold(Marks::default(), Marks::union)
    }

    pub fn marks_mut(&mut self) -> impl Iterator<Item = &mut Marks> {
        let locations = self.processes.iter_mut().flat_map(|process| &mut process.locations);
        locations
            .map(|location| &mut location.marks)
            .chain(self.marked.iter_mut().flat_map(|(_, marks)| marks))
    }

    /// Visits all that the processes and the set-up evaluate or execute.
    pub fn visit<'a>(&'a self, visitor: &mut impl FnMut(crate::Node<'a>)) {
        Statement::visit_all(&self.setup, visitor);
        Statement::visit_all(&self.watch, visitor);
        self.routines.iter().for_each(|routine| Statement::visit_all(routine, visitor));
        for process in &self.processes {
            process.provided.visit(visitor);
            process.preempted.visit(visitor);
            process.transitions().for_each(|transition| transition.visit(visitor));
        }
    }

    /// Visits a transition, and the routines that it calls.
    pub fn visit_with_routines<'a>(
        &'a self,
        transition: &'a Transition,
        visitor: &mut impl FnMut(crate::Node<'a>),
    ) {
        transition.visit(&mut |node| match node {
            crate::Node::Statement(Statement::Call(routine)) => {
                Statement::visit_all(&self.routines[*routine], visitor)
            }
            _ => visitor(node),
        });
    }

    /// Rewrites every expression and statement, innermost first.
    pub fn rewrite(&mut self, rewriter: &mut impl crate::expression::Rewriter) {
        Statement::rewrite_all(&mut self.setup, rewriter);
        self.routines.iter_mut().for_each(|routine| Statement::rewrite_all(routine, rewriter));
        Statement::rewrite_all(&mut self.watch, rewriter);
        for process in &mut self.processes {
            process.provided.rewrite(rewriter);
            process.preempted.rewrite(rewriter);
            for transition in process.locations.iter_mut().flat_map(|location| &mut location.transitions) {
                transition.guard.rewrite(rewriter);
                Statement::rewrite_all(&mut transition.effect, rewriter);
            }
        }
    }
}
