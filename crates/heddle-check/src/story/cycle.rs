//! Confirms and explains a run whose last choices repeat for ever.

use heddle_model::ProcessId;
use heddle_model::stepper::Position;

use super::cursor::{Cursor, mover};
use super::walk::Walk;
use super::{Conclusion, Readiness, ReplayError, Starving};

impl Walk<'_> {
    /// The choices from `start` on are the cycle.
    pub(super) fn cycle(&mut self, start: usize) -> Result<Conclusion, ReplayError> {
        let model = self.narrator.model;
        let mut moved = vec![false; model.processes.len()];
        for choice in self.choices.get(start..).ok_or(ReplayError::OpenCycle)? {
            choice
                .partner
                .into_iter()
                .chain([choice.step])
                .for_each(|step| moved[mover(model, step).index()] = true);
        }
        let mut idle = self.narrator.living(self.state());
        idle.retain(|process| !moved[process.index()]);

        // As in weak fairness, the receiver of a handshake does not count as enabled by it.
        let mut seen = vec![(true, false); idle.len()];
        self.go_round(start, |cursor| {
            if idle.is_empty() {
                return;
            }
            let moves = cursor.moves();
            if cursor.position.exclusive.is_none() {
                for (process, (always, ever)) in idle.iter().zip(&mut seen) {
                    let own = |step| mover(model, step) == *process;
                    *always &= moves.iter().any(|each| each.steps().take(1).any(own));
                    *ever |= moves.iter().any(|each| each.steps().any(own));
                }
            }
        })?;
        if model.system().all(|(process, _)| !moved[process.index()]) {
            let stopped = self.cursor.moves().is_empty();
            return stopped.then(|| Conclusion::Standstill(self.all_waiting())).ok_or(ReplayError::OpenCycle);
        }
        let starving = idle.iter().zip(seen).filter_map(|(process, seen)| {
            let waiting = self.waiting(*process);
            let readiness = match seen {
                (_, false) if waiting.at_valid_end => return None,
                (_, false) => Readiness::Blocked,
                (true, true) => Readiness::Throughout,
                (false, true) => Readiness::AtTimes,
            };
            Some(Starving { waiting, readiness })
        });
        Ok(Conclusion::Cycle { start: self.steps_before(start), starving: starving.collect() })
    }

    pub(super) fn endless_atomic(&mut self, start: usize) -> Result<Conclusion, ReplayError> {
        self.go_round(start, |_| {})?;
        let inside = start < self.choices.len() && self.cursor.position.exclusive.is_some();
        inside
            .then(|| Conclusion::EndlessAtomic { start: self.steps_before(start) })
            .ok_or(ReplayError::OpenCycle)
    }

    /// Makes the cycle's choices once more, from where they ended, and shows `visit` each state.
    /// Variables that are dead or sliced away may differ each time round, so the test is that the
    /// choices can be made again and bring every process back to its place.
    fn go_round(&mut self, start: usize, mut visit: impl FnMut(&mut Cursor)) -> Result<(), ReplayError> {
        self.cursor.settle();
        let mut cursor = Cursor::new(self.narrator);
        cursor.position = self.cursor.position.clone();
        for choice in self.choices.iter().skip(start) {
            if !self.is_claims(*choice) {
                visit(&mut cursor);
            }
            cursor.make(*choice).map_err(|_| ReplayError::OpenCycle)?;
        }
        cursor.settle();
        let places = |position: &Position| {
            let processes = ProcessId::each(&self.narrator.model.processes);
            processes.map(|(id, _)| self.narrator.layout.location(&position.state, id)).collect::<Vec<_>>()
        };
        let abandoned = cursor.abandoned || self.cursor.abandoned;
        let closes = !abandoned && places(&cursor.position) == places(&self.cursor.position);
        closes.then_some(()).ok_or(ReplayError::OpenCycle)
    }

    fn steps_before(&self, choice: usize) -> usize {
        self.choices[..choice].iter().filter(|choice| !self.is_claims(**choice)).count()
    }
}
