//! Makes the steps of a story again on a model that may have grown, or been edited, since.
//!
//! A step is known by its processes, its text and its option, never by an id or a line, so a
//! trace still fits after lines have moved and after the model's tables have been renumbered.

use std::sync::Arc;

use heddle_model::stepper::Move;
use heddle_model::{FaultId, FaultKind, ModelSource, Site};

use super::cursor::mover;
use super::recording::{Ending, EndingKind, Recording};
use super::walk::Walk;
use super::{Actor, Conclusion, Narrator, Snapshot, Step, Story};
use crate::Choice;

/// Redoing a run longer than this is worth avoiding, at the price of a larger model.
const COSTLY_STEPS: usize = 10_000;

/// A run in little memory. A [`Narrator`] of the same model tells it in full.
#[derive(Clone, Debug)]
pub struct Course {
    choices: Vec<Choice>,
    pub conclusion: Conclusion,
    pub end: Snapshot,
}

/// An executable step: one statement, or a send and the receive that would accept it.
#[derive(Clone, Debug)]
pub struct Candidate(pub Vec<(Actor, Arc<Site>)>);

/// How well a recording fits the model as it is now.
#[derive(Clone, Debug)]
pub enum Fit {
    /// Every step was made, and the run ended as recorded.
    Whole,
    /// Every step was made. The ending is a property's verdict or is missing, so it was not tested.
    Steps,
    /// Every step was made, but the recorded ending did not come about.
    OtherEnding,
    /// The step after the last of the course is not executable. These are.
    Stuck(Vec<Candidate>),
}

pub(crate) enum Detour {
    Outgrown(FaultId),
    Stuck(Vec<Candidate>),
}

/// Makes as many of the recorded steps as the model allows.
pub fn follow<S: ModelSource>(source: &mut S, recording: &Recording) -> Result<(Course, Fit), S::Error> {
    loop {
        let narrator = Narrator::new(source.model());
        let mut walk = Walk::new(&narrator);
        let retraced = walk.retrace(&recording.steps);
        let (moves, fit) = match (retraced, walk.options()) {
            (Err(Detour::Outgrown(fault)), _) | (_, Err(fault)) => {
                let steps = walk.choices.len();
                widen(source, fault, steps)?;
                continue;
            }
            (Err(Detour::Stuck(candidates)), Ok(moves)) => (moves, Fit::Stuck(candidates)),
            (Ok(()), Ok(moves)) => match recording.ending.as_ref().filter(|ending| !ending.in_property) {
                Some(ending) if !recording.cut_short => match walk.confirm(ending, recording.cycle_start) {
                    Some(conclusion) => return Ok((Course::new(walk, conclusion), Fit::Whole)),
                    None => (moves, Fit::OtherEnding),
                },
                _ => return Ok((Course::new(walk, Conclusion::Unfinished), Fit::Steps)),
            },
        };
        let conclusion = walk.forced_conclusion(&moves).unwrap_or(Conclusion::Unfinished);
        return Ok((Course::new(walk, conclusion), fit));
    }
}

pub(crate) fn widen<S: ModelSource>(source: &mut S, fault: FaultId, steps: usize) -> Result<(), S::Error> {
    source.widen(fault, steps > COSTLY_STEPS)
}

impl Course {
    pub(crate) fn new(walk: Walk, conclusion: Conclusion) -> Self {
        Self { end: walk.snapshot(), choices: walk.choices, conclusion }
    }

    pub fn steps(&self) -> usize {
        self.choices.len()
    }
}

impl Narrator<'_> {
    /// `course` must have been made on this narrator's model.
    pub fn story(&self, course: &Course) -> Story {
        self.story_until(course, course.steps())
    }

    /// The same, but of no more than the first `steps` steps.
    pub fn story_until(&self, course: &Course, steps: usize) -> Story {
        let conclusion =
            if steps < course.steps() { Conclusion::Unfinished } else { course.conclusion.clone() };
        self.tell(&course.choices[..steps.min(course.steps())], |_| Ok(conclusion))
            .expect("the same choices are executable on the same model")
    }

    /// The state after each step of the story.
    pub fn states(&self, course: &Course) -> impl Iterator<Item = Snapshot> {
        let mut walk = Walk::new(self);
        course.choices.iter().enumerate().map_while(move |(position, choice)| {
            let (moves, index) = walk.cursor.find(*choice, position).ok()?;
            walk.take(moves, index);
            Some(walk.snapshot())
        })
    }
}

impl Walk<'_> {
    /// Every executable move, or the guess that one of them has outgrown. Growing before the choice
    /// is made keeps a run independent of what the model guessed.
    pub fn options(&mut self) -> Result<Vec<Move>, FaultId> {
        let moves = self.cursor.moves();
        let strikes = self.strikes.iter().chain(moves.iter().flat_map(|each| &each.faults)).copied();
        let mut faults = strikes.chain(self.cursor.stray_faults()).map(|(fault, _)| fault);
        let outgrown = faults.find(|fault| self.narrator.model.faults[*fault].kind == FaultKind::Outgrown);
        drop(faults);
        outgrown.map_or(Ok(moves), Err)
    }

    /// How the run ends here, whatever is chosen next. `moves` are its options.
    pub fn forced_conclusion(&mut self, moves: &[Move]) -> Option<Conclusion> {
        let struck = self.strikes.first().copied().or_else(|| self.cursor.stray_faults().next());
        match struck {
            Some((struck, _)) => self.failure(|fault| fault == struck),
            None => moves.is_empty().then(|| self.halt()),
        }
    }

    pub fn candidates(&self, moves: &[Move]) -> Vec<Candidate> {
        let narrator = self.narrator;
        let part =
            |step| (narrator.actor(self.state(), mover(narrator.model, step)), narrator.site(step).clone());
        moves.iter().map(|each| Candidate(each.steps().map(part).collect())).collect()
    }

    pub fn retrace(&mut self, steps: &[Step]) -> Result<(), Detour> {
        for step in steps {
            let moves = self.options().map_err(Detour::Outgrown)?;
            let index = self.recognise(step, &moves).ok_or_else(|| Detour::Stuck(self.candidates(&moves)))?;
            self.take(moves, index);
        }
        Ok(())
    }

    /// Goes by the text. The position decides where the text does not, as after an edit.
    fn recognise(&self, wanted: &Step, moves: &[Move]) -> Option<usize> {
        let narrator = self.narrator;
        let those = |alike: &dyn Fn(&Site, &Site) -> bool| -> Vec<usize> {
            let fits = |each: &Move| {
                each.actions.len() == wanted.actions().count()
                    && each.steps().zip(wanted.actions()).all(|(step, action)| {
                        alike(narrator.site(step), &action.site)
                            && narrator.actor(self.state(), mover(narrator.model, step)) == action.process
                    })
            };
            (0..moves.len()).filter(|index| fits(&moves[*index])).collect()
        };
        let by_text = those(&|one, other| one.text == other.text);
        match (wanted.option, &by_text[..]) {
            (None, [only]) => Some(*only),
            (Some(option), [_, _, ..]) => by_text.get((option as usize).checked_sub(1)?).copied(),
            _ => {
                let by_place = those(&|one, other| (one.line, one.column) == (other.line, other.column));
                let by_both = by_text.iter().find(|index| by_place.contains(index));
                by_both.or(by_text.first()).or(by_place.first()).copied()
            }
        }
    }

    fn confirm(&mut self, ending: &Ending, cycle_start: Option<usize>) -> Option<Conclusion> {
        let model = self.narrator.model;
        let stopped = self.cursor.moves().is_empty() && !self.cursor.abandoned;
        match ending.kind {
            EndingKind::Assertion | EndingKind::RuntimeError | EndingKind::Trace => {
                let place = ending.site();
                self.failure(|id| {
                    let site = &model.sites[model.faults[id].site];
                    EndingKind::of_fault(model.faults[id].kind) == ending.kind
                        && (site.text == place.text || site.line == place.line)
                })
            }
            EndingKind::Deadlock => self.deadlock().ok(),
            EndingKind::Cycle => self.cycle(cycle_start?).ok(),
            EndingKind::EndlessAtomic => self.endless_atomic(cycle_start?).ok(),
            EndingKind::Standstill => stopped.then(|| Conclusion::Standstill(self.all_waiting())),
            EndingKind::Finished => {
                Some(self.halt()).filter(|end| stopped && matches!(end, Conclusion::Finished))
            }
            _ => Some(Conclusion::Unfinished),
        }
    }
}
