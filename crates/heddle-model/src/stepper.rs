//! Runs a model one transition at a time on the interpreter, and says what each one did.

use crate::code::{Code, FunctionId, Sight};
use crate::machine::{Frame, Header, Records};
use crate::{FaultId, Interpreter, Machine, Model, NoteId, ProcessId, StepId};

/// A state, and who alone may move from it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Position {
    pub state: Vec<u64>,
    /// The process inside an atomic sequence, and whether `Timeout` still holds for it.
    pub exclusive: Option<(ProcessId, bool)>,
}

/// One process's part in a move.
#[derive(Clone, Debug, Default)]
pub struct Action {
    /// The first step of the transition. The set-up has none.
    pub step: Option<StepId>,
    pub notes: Vec<(NoteId, Vec<i32>)>,
}

#[derive(Clone, Debug)]
pub struct Move {
    /// One action, or a sender's and a receiver's, or none when an atomic sequence blocks.
    pub actions: Vec<Action>,
    /// The faults that it ran into, with their offending values where those are known.
    pub faults: Vec<(FaultId, Option<i32>)>,
    /// Missing when the last fault ended the move.
    pub next: Option<Position>,
}

pub struct Stepper<'a> {
    pub model: &'a Model,
    code: &'a Code,
    interpreter: Interpreter<'a>,
    frame: Frame,
    records: Records,
    /// Faults met by the latest call that belong to no move: those in guards that did not hold.
    pub stray_faults: Vec<FaultId>,
}

impl<'a> Stepper<'a> {
    /// `code` must be the model's, in the stepwise style.
    pub fn new(model: &'a Model, code: &'a Code) -> Self {
        let (frame, records) = (Frame::new(code), Records::new(code));
        Self { model, code, interpreter: Interpreter::new(code), frame, records, stray_faults: Vec::new() }
    }

    pub fn setup(&mut self) -> Move {
        let zeros = vec![0; self.code.state_words];
        self.call(self.code.entries.setup, &zeros).pop().expect("the set-up emits one record")
    }

    pub fn moves(&mut self, position: &Position) -> Vec<Move> {
        let function = match position.exclusive {
            Some((process, timeout)) => {
                self.frame.set_timeout(timeout);
                self.code.entries.resume[process.index()]
            }
            None => self.code.entries.expand,
        };
        self.call(function, &position.state)
    }

    /// The moves with which the claim in force can begin its turn at a stored state.
    pub fn claim_moves(&mut self, state: &[u64]) -> Vec<Move> {
        self.frame.set_timeout(false);
        self.code.entries.claim.map_or_else(Vec::new, |claim| self.call(claim, state))
    }

    fn call(&mut self, function: FunctionId, source: &[u64]) -> Vec<Move> {
        self.records.clear();
        self.stray_faults.clear();
        self.interpreter.call(function, source, &mut self.frame, &mut self.records);
        let mut records = self.records.iter();
        let mut moves = Vec::new();
        let (mut offer, mut action, mut faults) = (Action::default(), Some(Action::default()), Vec::new());
        let mut accepting = false;
        for (sight, values) in self.interpreter.sights.drain(..) {
            match sight {
                Sight::Attempt(step) | Sight::Accept(step) => {
                    self.stray_faults.extend(faults.drain(..).map(|(fault, _)| fault));
                    let previous = action.replace(Action { step: Some(step), notes: Vec::new() });
                    let was_accepting = std::mem::replace(&mut accepting, matches!(sight, Sight::Accept(_)));
                    if accepting && !was_accepting {
                        offer = previous.unwrap_or_default();
                    }
                }
                Sight::Blocked => (action, accepting) = (None, false),
                Sight::Note(note) => action.get_or_insert_default().notes.push((note, values)),
                Sight::Report(fault) => faults.push((fault, None)),
                Sight::Emit => {
                    let (header, state) = records.next().expect("each emission is observed");
                    let at = |exclusive| Some(Position { state: state.to_vec(), exclusive });
                    let next = match Header::decode(header) {
                        Header::Finished(_) => at(None),
                        Header::Pending { movers, timeout } => at(Some((movers.process, timeout))),
                        Header::Aborted { fault, value } => {
                            faults.push((fault, Some(value)));
                            None
                        }
                    };
                    let actions = accepting.then(|| offer.clone()).into_iter().chain(action.take()).collect();
                    moves.push(Move { actions, faults: std::mem::take(&mut faults), next });
                }
            }
        }
        self.stray_faults.extend(faults.into_iter().map(|(fault, _)| fault));
        moves
    }
}

impl Move {
    /// The first step of each transition, the sender's first.
    pub fn steps(&self) -> impl Iterator<Item = StepId> {
        self.actions.iter().filter_map(|action| action.step)
    }
}
