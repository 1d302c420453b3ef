//! Guesses at the processes that a model starts: how many of each type, and with what constants.
//!
//! Each process gets code of its own, in which a pid, channel or parameter that is always the
//! same is a constant. A few short random runs suggest which those are. The model checks every
//! guess when it starts a process, so a wrong one costs a restart but never a wrong answer.

use std::collections::BTreeSet;

use heddle_model::analysis::Ranges;
use heddle_model::generate::{Style, generate};
use heddle_model::stepper::Stepper;
use heddle_model::{FaultId, FaultKind, Layout, Model, Note, ProcessId};

use crate::outline::{Outline, Role};
use crate::syntax::limits;

const PILOT_RUNS: usize = 4;
/// A run is given up after this many steps that start nothing new.
const PATIENCE: usize = 150;

#[derive(Clone, Debug)]
pub struct Census {
    /// For each template, its instances: the oldest that is alive, the next oldest, and so on.
    pub births: Vec<Vec<Birth>>,
    /// Whether a send or receive has met a channel with another number of fields. Until then, one
    /// on a `chan` variable need not look into such channels, and so depends on fewer processes.
    pub has_misfits: bool,
    /// The templates that have had too few instances.
    growing: BTreeSet<usize>,
}

/// The values that an instance is born with: its pid, the number of channels that exist before
/// its own, and its arguments. A value that is missing is not guessed.
#[derive(Clone, Debug, Default)]
pub struct Birth(Vec<Option<i32>>);

/// A guess that a fault refutes.
#[derive(Clone, Copy, Debug)]
pub enum Guess {
    Count { template: usize },
    Value { template: usize, position: usize },
    Fields,
}

/// What some random runs saw each process start with.
pub type Sightings = Vec<(ProcessId, Vec<i32>)>;

impl Birth {
    pub const PID: usize = 0;
    pub const CHANNELS: usize = 1;
    pub const ARGUMENTS: usize = 2;

    pub fn get(&self, position: usize) -> Option<i32> {
        self.0.get(position).copied().flatten()
    }

    fn forget(&mut self, position: usize) {
        self.0.iter_mut().skip(position).take(1).for_each(|value| *value = None);
    }
}

impl Census {
    /// Exactly the processes that exist at the start.
    pub fn initial(outline: &Outline) -> Self {
        let (mut pid, mut channels) = (0, outline.globals.channels());
        let births = outline.templates.iter().map(|template| {
            let arguments: u64 = template.locals.parameters().map(|parameter| parameter.shape.values()).sum();
            let birth = |_| {
                let mut values = vec![Some(pid), Some(channels as i32)];
                values.resize(Birth::ARGUMENTS + arguments.min(limits::MESSAGE_FIELDS) as usize, Some(0));
                (pid, channels) = (pid + 1, channels + template.locals.channels());
                Birth(values)
            };
            if template.role == Role::Claim {
                vec![Birth::default()]
            } else {
                (0..template.active).map(birth).collect()
            }
        });
        Self { births: births.collect(), has_misfits: false, growing: BTreeSet::new() }
    }

    /// Makes room for one more instance for each `run`, and guesses nothing of those types.
    pub fn open(&mut self, runs: &[usize]) {
        for (births, &runs) in self.births.iter_mut().zip(runs).filter(|(_, runs)| **runs > 0) {
            *births = vec![Birth::default(); (births.len() + runs.min(8)).min(limits::PROCESSES)];
        }
    }

    /// `instances` gives the template and the place in its list of each process.
    pub fn learn(&mut self, sightings: Sightings, instances: &[(usize, usize)], runs: &[usize]) {
        self.growing.clear();
        self.births
            .iter_mut()
            .zip(runs)
            .filter(|(_, runs)| **runs > 0)
            .for_each(|(births, _)| births.clear());
        for (process, values) in sightings {
            let (template, place) = instances[process.index()];
            match self.births[template].get_mut(place) {
                Some(Birth(known)) => known
                    .iter_mut()
                    .zip(values)
                    .for_each(|(known, value)| _ = known.take_if(|known| *known != value)),
                None => self.births[template].push(Birth(values.into_iter().map(Some).collect())),
            }
        }
    }

    /// Gives up a guess. When `costly`, gives up all others about the processes that `runs` start.
    pub fn widen(&mut self, guess: Guess, costly: bool, runs: &[usize]) {
        match guess {
            Guess::Fields => self.has_misfits = true,
            Guess::Count { template } => {
                let count = self.births[template].len();
                let mut wanted = count + if costly || count >= 8 { count.max(2) } else { 1 };
                // Types that grow tend to do so together, and each restart costs more than the last.
                self.growing.insert(template);
                let together = self.growing.iter().filter(|&&each| costly || each == template);
                wanted = together.clone().map(|&each| self.births[each].len()).fold(wanted, usize::max);
                for &each in together {
                    self.births[each].resize(wanted.min(limits::PROCESSES), Birth::default());
                }
            }
            Guess::Value { template, position } => {
                self.births[template].iter_mut().for_each(|birth| birth.forget(position))
            }
        }
        if costly {
            self.births
                .iter_mut()
                .zip(runs)
                .filter(|(_, runs)| **runs > 0)
                .for_each(|(births, _)| births.fill(Birth::default()));
        }
    }
}

/// Runs the model at random for a little while. Fails with the fault that it outgrows, if it does.
pub fn pilot(model: &Model) -> Result<Sightings, FaultId> {
    let layout = Layout::new(model, &Ranges::declared(model));
    let code = generate(model, &layout, Style::Stepwise);
    let (mut stepper, mut random) = (Stepper::new(model, &code), fastrand::Rng::with_seed(0));
    let mut sightings = Vec::new();
    for _ in 0..PILOT_RUNS {
        let (mut moves, mut idle, mut born) = (vec![stepper.setup()], 0, vec![false; model.processes.len()]);
        while idle < PATIENCE && !moves.is_empty() {
            let chosen = moves.swap_remove(random.usize(..moves.len()));
            if let Some(&(fault, _)) =
                chosen.faults.iter().find(|(fault, _)| model.faults[*fault].kind == FaultKind::Outgrown)
            {
                return Err(fault);
            }
            idle += 1;
            for (note, values) in chosen.actions.into_iter().flat_map(|action| action.notes) {
                if let Note::Spawn(process) = model.notes[note] {
                    idle *= usize::from(std::mem::replace(&mut born[process.index()], true));
                    sightings.push((process, values));
                }
            }
            moves = chosen.next.map_or_else(Vec::new, |next| stepper.moves(&next));
        }
    }
    Ok(sightings)
}
