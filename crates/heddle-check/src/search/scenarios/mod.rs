//! Lists a run for every way in which safety fails, in the order in which Spin finds them. People
//! generate tests so: they end a model in a false assertion, and each run to it is one scenario.
//!
//! Like Spin's, this search can miss a violation that depends on when processes start and end.
//! So it never decides that safety holds: that is for [`check`](crate::check).

mod descent;
mod habits;
mod strikes;
#[cfg(test)]
mod tests;

use heddle_model::analysis::Ranges;
use heddle_model::machine::Compiler;
use heddle_model::{FaultId, FaultKind, Layout, Model, ModelSource, Site, transform};
use rustc_hash::FxHashSet;

use super::context::{Context, Thresholds};
use super::expander::Expander;
use super::findings::Event;
use super::tracer::{self, Tracer};
use super::{End, Job};
use crate::attempt::kind;
use crate::coverage::unreached;
use crate::observe::observe;
use crate::story::Narrator;
use crate::{CheckError, Choice, Control, Ending, Goal, Limit, Run, Settings, Violation};
use descent::{Descent, Incident};

/// Which scenarios are wanted. They are numbered from 1.
#[derive(Clone, Copy, Debug)]
pub struct Wanted {
    /// The search ends after this one.
    pub last: Option<u64>,
    /// Otherwise only the last is told, and the first with each ending.
    pub tell_all: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Tally {
    pub scenarios: u64,
    /// Whether nothing was left to search.
    pub complete: bool,
    pub limit: Option<Limit>,
    pub states: u64,
    pub transitions: u64,
    /// The most stored states on one path, less one.
    pub depth: u64,
    pub peak_bytes: u64,
    pub unreached: Vec<(String, Site)>,
}

/// Calls `each` with the number of each scenario that is told, once the search is over.
pub fn scenarios<S: ModelSource>(
    source: &mut S,
    wanted: Wanted,
    settings: &Settings,
    control: &Control,
    compiler: Option<&'static dyn Compiler>,
    each: &mut dyn FnMut(u64, Violation),
) -> Result<Tally, CheckError<S::Error>> {
    loop {
        let written = observe(source.model(), &[Goal::Safety], false).expect("safety has no formula").model;
        let mut model = written.clone();
        let eager = if settings.reduce { habits::adopt(&mut model) } else { vec![false; model.steps.len()] };
        transform::prepare(&mut model);
        let counts =
            |kind| kind != FaultKind::Outgrown && (settings.assertions || kind != FaultKind::Assertion);
        let job = Job {
            reduction: None,
            model: &model,
            layout: &Layout::new(&model, &Ranges::inferred(&model)),
            faults: model.faults.iter().map(|fault| counts(fault.kind)).collect(),
            deadlocks: settings.deadlocks,
            endless_atomics: true,
            shape: None,
            settings,
            control,
            compiler,
        };
        let context = Context::new(&job, Thresholds::USUAL);
        let mut list =
            List { wanted, tally: Tally::default(), endings: FxHashSet::default(), runs: Vec::new() };
        match list.fill(&context, &written, &eager).err().unwrap_or(End::Complete) {
            End::Outgrown(fault) => {
                source.widen(fault, true).map_err(CheckError::Source)?;
                continue;
            }
            End::Limit(limit) => list.tally.limit = Some(limit),
            end => list.tally.complete = end == End::Complete,
        }
        let narrator = Narrator::new(&written);
        for (number, run) in list.runs {
            each(number, Violation { kind: kind(&written, run.ending), story: narrator.replay(&run)? });
        }
        return Ok(Tally { peak_bytes: context.budget.peak(), ..list.tally });
    }
}

struct List {
    wanted: Wanted,
    tally: Tally,
    endings: FxHashSet<Event>,
    runs: Vec<(u64, Run)>,
}

impl List {
    fn fill<'a>(&mut self, context: &'a Context<'a>, written: &Model, eager: &[bool]) -> Result<(), End> {
        let mut expander = Expander::new(context);
        let initial = expander.initial()?;
        for event in expander.runner.events {
            if let Event::Fault(fault) = event
                && counts(context.job, fault)?
            {
                self.add(event, || Ok(Run { choices: Vec::new(), ending: Ending::Fault(fault) }))?;
            }
        }
        let Some(initial) = initial else { return Ok(()) };
        let mut descent = Descent::new(context, eager, &initial)?;
        let result = self.descend(context, &mut descent);
        let tally = &mut self.tally;
        (tally.states, tally.transitions, tally.depth) =
            (descent.states, descent.transitions, descent.deepest as u64);
        if result.is_ok() {
            let mut taken = vec![false; written.steps.len()];
            descent.expander.runner.note_taken(&mut taken);
            tally.unreached = unreached(written, context.job.model, &taken);
        }
        result
    }

    fn descend<'a>(&mut self, context: &'a Context<'a>, descent: &mut Descent<'a>) -> Result<(), End> {
        let code = tracer::stepwise_code(context);
        let (mut tracer, mut lease) = (Tracer::new(context, &code), context.budget.lease());
        while let Some(Incident { mover, events }) = descent.next_incident()? {
            let state = descent.path().next_back().expect("an incident happens in a state");
            let mut endings = Vec::new();
            for event in events {
                match event {
                    Event::Fault(fault) if !counts(context.job, fault)? => {}
                    _ => endings.push(event),
                }
            }
            for (event, last) in strikes::spell_out(&mut tracer, state, mover, &endings) {
                self.add(event, || {
                    let run = run_to(&mut tracer, descent, event, last)?;
                    lease.resize(lease.bytes() as usize + size_of_val(&run.choices[..]))?;
                    Ok(run)
                })?;
            }
        }
        Ok(())
    }

    fn add(&mut self, event: Event, run: impl FnOnce() -> Result<Run, Limit>) -> Result<(), End> {
        let number = self.tally.scenarios + 1;
        let is_last = self.wanted.last == Some(number);
        if self.endings.insert(event) || self.wanted.tell_all || is_last {
            self.runs.push((number, run()?));
        }
        self.tally.scenarios = number;
        if is_last { Err(End::Settled) } else { Ok(()) }
    }
}

fn counts(job: &Job, fault: FaultId) -> Result<bool, End> {
    match job.model.faults[fault].kind {
        FaultKind::Outgrown => Err(End::Outgrown(fault)),
        _ => Ok(job.faults[fault.index()]),
    }
}

/// The run along the path, and then by the `last` choices or else the fewest that meet the event.
fn run_to(
    tracer: &mut Tracer,
    descent: &Descent,
    event: Event,
    last: Option<Vec<Choice>>,
) -> Result<Run, Limit> {
    let path: Vec<&[u64]> = descent.path().collect();
    for hop in path.windows(2) {
        tracer.cross(hop[0], tracer::Goal::State(hop[1], None))?;
    }
    let early = match last {
        Some(last) => {
            tracer.choices.extend(last);
            None
        }
        None => tracer.cross(path[path.len() - 1], tracer::Goal::Event(event))?,
    };
    let ending = early.unwrap_or(if let Event::Fault(fault) = event {
        Ending::Fault(fault)
    } else {
        Ending::Deadlock
    });
    Ok(Run { choices: std::mem::take(&mut tracer.choices), ending })
}
