//! Drops the steps that a reduction took early and that play no part in a fault.

use heddle_model::{FaultId, FaultKind, ProcessId};

use super::Narrator;
use super::cursor::{Cursor, mover};
use crate::{Choice, Ending, Run};

/// How many choices may be replayed in all, to find out which are needed.
const EFFORT: usize = 1 << 16;

impl Narrator<'_> {
    /// Takes from each process as many of its last steps as the fault can do without. A run with a
    /// claim stays as it is, since the claim's steps go with the others'.
    pub fn trim(&self, run: &Run) -> Run {
        let (Ending::Fault(fault), None) = (run.ending, self.model.claim) else { return run.clone() };
        let movers = |choice: &Choice| {
            let process = |step| mover(self.model, step);
            [process(choice.step), process(choice.partner.unwrap_or(choice.step))]
        };
        let (mut choices, mut effort) = (run.choices.clone(), EFFORT);
        let mut needed = vec![false; self.model.processes.len()];
        // Any other fault belongs to the last step.
        let mut may_drop = matches!(self.model.faults[fault].kind, FaultKind::Watch(_));
        let mut end = choices.len();
        while let Some(own) = choices[..end].last().map(movers) {
            let start =
                choices[..end].iter().rposition(|choice| movers(choice) != own).map_or(0, |other| other + 1);
            let is_idle = |process: &ProcessId| !needed[process.index()];
            let mut drops = |from: usize| {
                effort = effort.checked_sub(choices.len())?;
                let shorter = [&choices[..from], &choices[end..]].concat();
                self.strikes(&shorter, fault).then_some((shorter, from))
            };
            let is_candidate = std::mem::replace(&mut may_drop, true) && own.iter().all(is_idle);
            match is_candidate.then(|| drops(start).or_else(|| drops(end - 1))).flatten() {
                Some(dropped) => (choices, end) = dropped,
                None => {
                    own.iter().for_each(|process| needed[process.index()] = true);
                    end = start;
                }
            }
        }
        Run { choices, ending: run.ending }
    }

    /// Whether the choices can be made, and the fault strikes in the last or in the state after it.
    fn strikes(&self, choices: &[Choice], fault: FaultId) -> bool {
        let mut cursor = Cursor::new(self);
        let mut taken = cursor.setup();
        for choice in choices {
            cursor.advance(taken);
            let Ok((mut moves, index)) = cursor.find(*choice, 0) else { return false };
            taken = moves.swap_remove(index);
        }
        let struck = taken.faults.iter().any(|strike| strike.0 == fault);
        cursor.advance(taken);
        let in_guard =
            |each: &heddle_model::stepper::Move| each.faults.iter().any(|strike| strike.0 == fault);
        struck || cursor.moves().iter().any(in_guard) || cursor.stray_faults().any(|strike| strike.0 == fault)
    }
}
