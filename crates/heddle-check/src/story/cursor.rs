//! Moves through a model by given choices, and tells nothing.

use heddle_model::stepper::{Move, Position, Stepper};
use heddle_model::{FaultId, Model, ProcessId, StepId};

use super::{Narrator, ReplayError};
use crate::Choice;

/// A fault that struck, with its offending value where that is known.
pub(crate) type Strike = (FaultId, Option<i32>);

pub(crate) struct Cursor<'a> {
    stepper: Stepper<'a>,
    pub position: Position,
    /// Whether a fault abandoned the last move, so that there is none after it.
    pub abandoned: bool,
}

impl<'a> Cursor<'a> {
    /// Stands before the set-up.
    pub(super) fn new(narrator: &'a Narrator) -> Self {
        let position = Position { state: vec![0; narrator.layout.words()], exclusive: None };
        Self { stepper: Stepper::new(narrator.model, &narrator.code), position, abandoned: false }
    }

    /// Stands at the initial state.
    pub(super) fn started(narrator: &'a Narrator) -> Self {
        let mut cursor = Self::new(narrator);
        let setup = cursor.setup();
        cursor.advance(setup);
        cursor
    }

    /// Makes a choice, and says which faults struck in it.
    pub(super) fn make(&mut self, choice: Choice) -> Result<Vec<FaultId>, ReplayError> {
        let (mut moves, index) = self.find(choice, 0)?;
        let taken = moves.swap_remove(index);
        let faults = taken.faults.iter().map(|(fault, _)| *fault).collect();
        self.advance(taken);
        Ok(faults)
    }

    pub(super) fn setup(&mut self) -> Move {
        self.stepper.setup()
    }

    /// Every move that the processes can make.
    pub fn moves(&mut self) -> Vec<Move> {
        if self.abandoned {
            return Vec::new();
        }
        loop {
            let mut moves = self.stepper.moves(&self.position);
            // An atomic sequence that blocks gives way, which is no step.
            let Some(giving_way) = moves.pop_if(|last| last.actions.is_empty() && last.next.is_some()) else {
                return moves;
            };
            self.advance(giving_way);
        }
    }

    pub(super) fn claim_moves(&mut self) -> Vec<Move> {
        self.settle();
        match self.position.exclusive {
            Some((process, _)) if Some(process) == self.stepper.model.claim => self.moves(),
            None if !self.abandoned => self.stepper.claim_moves(&self.position.state),
            _ => Vec::new(),
        }
    }

    /// Ends an atomic sequence that is blocked.
    pub(super) fn settle(&mut self) {
        if self.position.exclusive.is_some() {
            self.moves();
        }
    }

    /// All the moves that `process` can begin, and perhaps some of the others'.
    fn moves_of(&mut self, process: ProcessId) -> Vec<Move> {
        if self.stepper.model.processes[process].is_claim {
            return self.claim_moves();
        }
        if self.position.exclusive.is_none() && !self.abandoned {
            // Resuming one process is far cheaper than trying them all, and only a time-out needs all.
            self.position.exclusive = Some((process, false));
            let own = self.stepper.moves(&self.position);
            self.position.exclusive = None;
            if own.iter().all(|each| !each.actions.is_empty()) {
                return own;
            }
        }
        self.moves()
    }

    /// The moves among which `choice` is made, and which of them it is.
    pub(super) fn find(
        &mut self,
        choice: Choice,
        position: usize,
    ) -> Result<(Vec<Move>, usize), ReplayError> {
        let model = self.stepper.model;
        let moves = self.moves_of(mover(model, choice.step));
        let index = moves.iter().position(|each| choice_of(each) == Some(choice));
        let site = || model.sites[model.steps[choice.step].site].clone();
        Ok((moves, index.ok_or_else(|| ReplayError::NotExecutable { position, site: site() })?))
    }

    pub(super) fn advance(&mut self, taken: Move) {
        match taken.next {
            Some(next) => self.position = next,
            None => self.abandoned = true,
        }
    }

    /// The faults that the latest search for moves met outside any move.
    pub fn stray_faults(&self) -> impl Iterator<Item = Strike> {
        self.stepper.stray_faults.iter().map(|fault| (*fault, None))
    }
}

pub(crate) fn mover(model: &Model, step: StepId) -> ProcessId {
    model.steps[step].process
}

pub(super) fn choice_of(taken: &Move) -> Option<Choice> {
    let mut steps = taken.steps();
    Some(Choice { step: steps.next()?, partner: steps.next() })
}
