//! Makes a recorded run again on its model, and judges what comes of it.

use std::path::{Path, PathBuf};

use heddle_check::story::recording::{Ending, EndingKind, Recording};
use heddle_check::story::{Action, Conclusion, Course, Fit, Narrator, Snapshot, Step, follow};
use heddle_model::ModelSource;
use heddle_promela::syntax::Diagnostic;
use heddle_promela::{Options, Program};

use crate::status::{Problem, Status};
use crate::view::steps::candidate;
use crate::view::words::count;
use crate::view::{Places, conclusion, plain};
use crate::{model, terminal};

/// The most executable steps that an error lists.
const CANDIDATES: usize = 10;

pub struct Rerun {
    pub recording: Recording,
    /// Without its model, a trace is shown as it was recorded.
    made: Option<Made>,
}

struct Made {
    file: String,
    program: Program,
    course: Course,
    fit: Fit,
    steps: Vec<Step>,
}

pub struct Outcome {
    pub status: Status,
    pub ending: Option<Ending>,
    pub text: String,
}

impl Rerun {
    pub fn new(trace: &Path, chosen: Option<&Path>, recording: Recording) -> Result<Self, Problem> {
        let origin = &recording.origin;
        let named = origin.model.as_deref().map(|model| find(trace, model));
        let path = match (chosen, named) {
            (Some(path), _) => path.to_owned(),
            (None, Some(path)) if path.is_file() => path,
            (None, missing) => {
                if let Some(path) = missing {
                    let advice = "the steps are shown as recorded; give --model to run them";
                    terminal::warn(format!("the model {} is missing, so {advice}", path.display()));
                }
                return Ok(Self { recording, made: None });
            }
        };
        let include_folders = origin.include_folders.iter().map(|folder| find(trace, folder)).collect();
        let options =
            Options { defines: origin.defines.clone(), include_folders, questions: model::questions(origin) };
        let mut program = model::read(&path, &options)?;
        let (course, fit) =
            follow(&mut program, &recording).map_err(|error| model::outgrown(&program, error))?;
        let steps = Narrator::new(program.model()).story(&course).steps;
        let file = path.to_string_lossy().into_owned();
        Ok(Self { recording, made: Some(Made { file, program, course, fit, steps }) })
    }

    pub fn model(&self) -> Option<&str> {
        self.made.as_ref().map(|made| made.file.as_str())
    }

    pub fn places(&self) -> Places<'_> {
        Places { model: self.model().or(self.recording.origin.model.as_deref()).unwrap_or_default() }
    }

    pub fn steps(&self) -> &[Step] {
        self.made.as_ref().map_or(&self.recording.steps, |made| &made.steps)
    }

    /// The state after so many steps.
    pub fn state(&self, steps: usize) -> Option<Snapshot> {
        let Made { program, course, .. } = self.made.as_ref()?;
        Some(match steps == course.steps() {
            true => course.end.clone(),
            false => Narrator::new(program.model()).story_until(course, steps).end,
        })
    }

    /// What the first `steps` steps come to.
    pub fn outcome(&self, steps: usize) -> Result<Outcome, Problem> {
        if steps < self.steps().len() {
            return Ok(self.concluded(&Conclusion::Unfinished, steps));
        }
        let Some(made @ Made { fit, course, .. }) = &self.made else { return Ok(self.as_recorded()) };
        // These endings are violations only by a property's word, and a replay evaluates none.
        let by_property = matches!(fit, Fit::Steps) && self.recording.ending.is_some()
            || matches!(course.conclusion, Conclusion::Cycle { .. } | Conclusion::Standstill(_));
        Ok(match (fit, made.edit(&self.recording).filter(|_| by_property)) {
            (Fit::Stuck(candidates), _) => {
                let offers = candidates.iter().take(CANDIDATES).map(|each| candidate(self.places(), each));
                return Err(self.misfit(steps, offers.collect()));
            }
            (_, Some(edit)) => {
                let text = format!("  The model has changed: {edit}. Run `heddle check` for a verdict.\n");
                Outcome { status: Status::Inconclusive, ending: None, text }
            }
            (Fit::Steps, _) => self.as_recorded(),
            (Fit::Whole, _) => self.concluded(&course.conclusion, steps),
            (Fit::OtherEnding, _) => {
                let outcome = self.concluded(&course.conclusion, steps);
                Outcome {
                    text: format!("  The run no longer ends as it was recorded.\n{}", outcome.text),
                    ..outcome
                }
            }
        })
    }

    fn concluded(&self, conclusion: &Conclusion, steps: usize) -> Outcome {
        let ending = Ending::of(conclusion);
        let status = if ending.kind.is_violation() { Status::Fail } else { Status::Pass };
        Outcome {
            status,
            ending: Some(ending),
            text: conclusion::explain(self.places(), conclusion, steps, ""),
        }
    }

    /// For an ending that only the trace tells of.
    fn as_recorded(&self) -> Outcome {
        let steps = count(self.steps().len(), "step");
        let Some(ending) = self.recording.ending.clone().filter(|_| !self.recording.cut_short) else {
            let status = if self.recording.cut_short { Status::Inconclusive } else { Status::Pass };
            return Outcome { status, ending: None, text: format!("  The trace ends after {steps}.\n") };
        };
        let what = match (ending.kind, &ending.message) {
            (_, Some(message)) => plain(message),
            (EndingKind::Reached, _) => "the condition is true".to_owned(),
            (EndingKind::Trap, _) => "the condition can never become true".to_owned(),
            (EndingKind::Deadlock | EndingKind::Standstill, _) => "no process can move".to_owned(),
            (EndingKind::Cycle | EndingKind::EndlessAtomic, _) => "the cycle repeats for ever".to_owned(),
            _ => "the run ends".to_owned(),
        };
        let sentence = format!("As recorded, after {steps}: {what}.");
        let (status, text) = match ending.kind.is_violation() {
            true => (Status::Fail, conclusion::headline(&sentence)),
            false => (Status::Pass, format!("  {sentence}\n")),
        };
        Outcome { status, ending: Some(ending), text }
    }

    fn misfit(&self, made: usize, offers: Vec<String>) -> Problem {
        let Action { process, site, .. } = &self.recording.steps[made].action;
        let message = format!(
            "the trace does not fit the model: in step {}, {process} cannot run `{}`",
            made + 1,
            site.text
        );
        let help = match offers.is_empty() {
            true => "nothing can move there".to_owned(),
            false => format!(
                "these steps are executable there:\n{}",
                anstream::adapter::strip_str(&offers.join("\n"))
            ),
        };
        Diagnostic::error(None, message).with_help(help).into()
    }
}

impl Made {
    /// A difference from the recording that could change a property's verdict.
    fn edit(&self, Recording { origin, steps, .. }: &Recording) -> Option<String> {
        if let Some(index) = steps.iter().zip(&self.steps).position(|(old, new)| !same_effect(old, new)) {
            return Some(format!("step {} is not what it was", index + 1));
        }
        let (model, formula) = (self.program.model(), origin.formula.as_ref()?);
        let mut formulas = model.properties.iter().map(|property| &model.sites[property.site].text);
        (!formulas.any(|text| text == formula)).then(|| "it no longer states this formula".to_owned())
    }
}

/// A relative path starts where the trace was made: here, or in the folder that holds the trace's own.
fn find(trace: &Path, path: &str) -> PathBuf {
    let beside = trace.parent().map(|folder| match folder.file_name() {
        Some(_) => folder.with_file_name(path),
        None => folder.join("..").join(path),
    });
    beside.filter(|beside| !Path::new(path).exists() && beside.exists()).unwrap_or_else(|| path.into())
}

fn same_effect(old: &Step, new: &Step) -> bool {
    let same = |(old, new): (&Action, &Action)| {
        old.site.text == new.site.text
            && old.changes.len() == new.changes.len()
            && old.changes.iter().all(|change| new.changes.contains(change))
    };
    old.actions().zip(new.actions()).all(same)
}
