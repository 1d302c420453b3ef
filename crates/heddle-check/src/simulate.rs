//! Makes one run of a model, chosen at random or by a person. Claims take no part in it.

use heddle_model::stepper::Move;
use heddle_model::{FaultId, ModelSource};

use crate::story::walk::Walk;
use crate::story::{Candidate, Conclusion, Course, Detour, Narrator, Snapshot, Step, widen};

/// Makes the choices of a simulation, and watches it.
pub trait Guide {
    /// Sees the initial state, once.
    fn begin(&mut self, _start: &Snapshot) {}

    /// Picks one of the executable steps by its position, or ends the run.
    fn choose(&mut self, moment: &Moment) -> Option<usize>;

    /// Sees each step, once. `number` counts from 1.
    fn observe(&mut self, _number: usize, _step: &Step) {}
}

/// A state from which at least one step is executable.
pub struct Moment<'a> {
    walk: &'a Walk<'a>,
    moves: &'a [Move],
}

/// Picks each executable step with the same chance. A seed always gives the same run of a model.
pub struct Random {
    generator: fastrand::Rng,
    most_steps: usize,
}

#[derive(Debug, thiserror::Error)]
pub enum SimulateError<E> {
    #[error("the model cannot grow any further")]
    Source(E),
    #[error("after the model grew, step {0} of the run was no longer executable")]
    Diverged(usize),
}

/// Runs until a fault strikes, nothing can move, or the guide ends the run.
pub fn simulate<S: ModelSource>(
    source: &mut S,
    guide: &mut dyn Guide,
) -> Result<Course, SimulateError<S::Error>> {
    let (mut past, mut begun) = (Vec::new(), false);
    loop {
        let narrator = Narrator::new(source.model());
        let mut walk = Walk::new(&narrator);
        let outgrown = match walk.retrace(&past) {
            Ok(()) => match carry_on(&mut walk, guide, &mut begun) {
                Ok(conclusion) => return Ok(Course::new(walk, conclusion)),
                Err(fault) => {
                    past = narrator.story(&Course::new(walk, Conclusion::Unfinished)).steps;
                    fault
                }
            },
            Err(Detour::Outgrown(fault)) => fault,
            Err(Detour::Stuck(_)) => return Err(SimulateError::Diverged(walk.choices.len() + 1)),
        };
        widen(source, outgrown, past.len()).map_err(SimulateError::Source)?;
    }
}

/// Fails with the guess that the model has outgrown.
fn carry_on(walk: &mut Walk, guide: &mut dyn Guide, begun: &mut bool) -> Result<Conclusion, FaultId> {
    loop {
        let moves = walk.options()?;
        if !std::mem::replace(begun, true) {
            guide.begin(&walk.snapshot());
        }
        if let Some(conclusion) = walk.forced_conclusion(&moves) {
            return Ok(conclusion);
        }
        let Some(index) = guide.choose(&Moment { walk, moves: &moves }).filter(|index| *index < moves.len())
        else {
            return Ok(Conclusion::Unfinished);
        };
        if let Some(step) = walk.take(moves, index) {
            guide.observe(walk.choices.len(), &step);
        }
    }
}

impl Moment<'_> {
    pub fn steps_taken(&self) -> usize {
        self.walk.choices.len()
    }

    /// How many steps are executable.
    pub fn count(&self) -> usize {
        self.moves.len()
    }

    pub fn candidates(&self) -> Vec<Candidate> {
        self.walk.candidates(self.moves)
    }

    pub fn snapshot(&self) -> Snapshot {
        self.walk.snapshot()
    }
}

impl Random {
    pub fn new(seed: u64, most_steps: usize) -> Self {
        Self { generator: fastrand::Rng::with_seed(seed), most_steps }
    }
}

impl Guide for Random {
    fn choose(&mut self, moment: &Moment) -> Option<usize> {
        // Drawing a `usize` would make the run depend on the size of a word.
        (moment.steps_taken() < self.most_steps).then(|| self.generator.u32(..moment.count() as u32) as usize)
    }
}
