//! Takes out of a run what only the reductions and the fusing of steps put there.

use heddle_model::{FaultId, FaultKind, ProcessId};

use super::Narrator;
use super::cursor::{Cursor, mover};
use crate::{Choice, Ending, Run};

/// How many choices may be replayed in all, to find out which are needed.
const EFFORT: usize = 1 << 16;
const MOST_ROUNDS: usize = 2;

impl Narrator<'_> {
    pub fn trim(&self, run: &Run) -> Run {
        match run.ending {
            Ending::Fault(fault) => {
                let choices = &run.choices[..self.first_strike(&run.choices, fault)];
                // A claim's steps go with the others', so none can be dropped.
                let choices = if self.model.claim.is_some() {
                    choices.to_vec()
                } else {
                    self.drop_idle(choices, fault)
                };
                Run { choices, ending: run.ending }
            }
            Ending::Cycle(start) => self.close(run, start, Ending::Cycle),
            Ending::EndlessAtomic(start) => self.close(run, start, Ending::EndlessAtomic),
            Ending::Deadlock | Ending::Trap => run.clone(),
        }
    }

    /// How many choices it takes for the fault to strike in one. A fused step may go on past that.
    fn first_strike(&self, choices: &[Choice], fault: FaultId) -> usize {
        let mut cursor = Cursor::started(self);
        let first = choices
            .iter()
            .position(|choice| cursor.make(*choice).is_ok_and(|faults| faults.contains(&fault)));
        first.map_or(choices.len(), |position| position + 1)
    }

    /// Repeats the cycle's shortest period just until every variable, sliced away or not, is as it
    /// was. If that does not happen soon, the run stays as it is.
    fn close(&self, run: &Run, mut start: usize, ending: fn(usize) -> Ending) -> Run {
        let cycle = &run.choices[start..];
        let repeats = |period: &usize| {
            cycle.len().is_multiple_of(*period) && cycle[*period..] == cycle[..cycle.len() - period]
        };
        let Some(period) = (1..=cycle.len()).find(repeats) else { return run.clone() };
        let mut cursor = Cursor::started(self);
        // Inside an atomic sequence the cycle may begin after any pass but the one that enters it.
        let is_atomic = matches!(run.ending, Ending::EndlessAtomic(_));
        let passes =
            run.choices[..start].rchunks(period).take_while(|pass| is_atomic && **pass == cycle[..period]);
        start -= passes.count().saturating_sub(1) * period;
        let mut choices = run.choices[..start].to_vec();
        if choices.iter().any(|choice| cursor.make(*choice).is_err()) {
            return run.clone();
        }
        let first = cursor.position.clone();
        for _ in 0..(cycle.len() / period).max(MOST_ROUNDS) {
            choices.extend(&cycle[..period]);
            if cycle[..period].iter().any(|choice| cursor.make(*choice).is_err()) {
                break;
            }
            if cursor.position == first {
                return Run { choices, ending: ending(start) };
            }
        }
        run.clone()
    }

    /// Takes from each process as many of its last steps as the fault can do without.
    fn drop_idle(&self, choices: &[Choice], fault: FaultId) -> Vec<Choice> {
        let movers = |choice: &Choice| {
            let process = |step| mover(self.model, step);
            [process(choice.step), process(choice.partner.unwrap_or(choice.step))]
        };
        let (mut choices, mut effort) = (choices.to_vec(), EFFORT);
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
        choices
    }

    /// Whether the choices can be made, and the fault strikes in the last or in the state after it.
    fn strikes(&self, choices: &[Choice], fault: FaultId) -> bool {
        let mut cursor = Cursor::started(self);
        let Ok(last) = choices.iter().try_fold(Vec::new(), |_, choice| cursor.make(*choice)) else {
            return false;
        };
        let struck = last.contains(&fault);
        let in_guard =
            |each: &heddle_model::stepper::Move| each.faults.iter().any(|strike| strike.0 == fault);
        struck || cursor.moves().iter().any(in_guard) || cursor.stray_faults().any(|strike| strike.0 == fault)
    }
}
