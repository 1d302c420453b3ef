//! A report, with what the command line adds to it, and its JSON.

use std::path::PathBuf;

use heddle_check::story::Story;
use heddle_check::story::recording::{Ending, position};
use heddle_check::{Goal, Limit, Remark, Report, Verdict, ViolationKind};
use heddle_model::{Model, PropertyKind};
use serde_json::{Value, json};

use crate::status::Status;

/// What a goal asks. It is noted before the search, which holds the model while it runs.
pub struct Subject {
    pub goal: Goal,
    pub name: String,
    pub kind: Kind,
    /// The formula or condition, as written.
    pub formula: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Safety,
    Ltl,
    Never,
    Reachable,
    AlwaysReachable,
    Accept,
    Progress,
}

pub struct Answer<'a> {
    pub subject: &'a Subject,
    pub report: Report,
    /// The file of each violation, or else of the witness, if it could be saved.
    pub traces: Vec<Option<PathBuf>>,
}

impl Subject {
    pub fn new(model: &Model, goal: Goal) -> Self {
        let (kind, formula) = match goal {
            Goal::Safety => (Kind::Safety, None),
            Goal::Acceptance => (Kind::Accept, None),
            Goal::Progress => (Kind::Progress, None),
            Goal::Stated(index) => {
                let property = &model.properties[index];
                let text = Some(model.sites[property.site].text.clone());
                match property.kind {
                    PropertyKind::Formula { .. } => (Kind::Ltl, text),
                    PropertyKind::Claim { .. } => (Kind::Never, None),
                    PropertyKind::Reachable(_) => (Kind::Reachable, text),
                    PropertyKind::AlwaysReachable(_) => (Kind::AlwaysReachable, text),
                }
            }
        };
        Self { goal, name: goal.name(model), kind, formula }
    }
}

impl Answer<'_> {
    pub fn status(&self) -> Status {
        match self.report.verdict {
            Verdict::Pass => Status::Pass,
            Verdict::Fail => Status::Fail,
            Verdict::Inconclusive(_) => Status::Inconclusive,
        }
    }

    pub fn json(&self) -> Value {
        let Self { subject, report, traces } = self;
        let violations = report.violations.iter().zip(traces).map(|(violation, trace)| {
            let mut object = run_json(&violation.story, trace);
            let fields = object.as_object_mut().expect("a run is an object");
            fields.shift_insert(0, "kind".into(), violation_kind(violation.kind).into());
            object
        });
        let unreached = report
            .unreached
            .iter()
            .map(|(process, site)| json!({"process": process, "at": position(site), "text": site.text}));
        let remarks = report.remarks.iter().map(|remark| match remark {
            Remark::HoldsIfFair => json!({"kind": "holds-if-fair"}),
            Remark::Vacuous(site) => json!({"kind": "vacuous", "at": position(site), "text": site.text}),
        });
        let mut object = json!({
            "name": report.name,
            "verdict": self.status().name(),
            "states": report.states,
            "transitions": report.transitions,
            "violations": Vec::from_iter(violations),
            "type": property_type(subject.kind),
            "depth": report.depth,
            "seconds": report.elapsed.as_secs_f64(),
            "bytes": report.peak_bytes,
            "unreached": Vec::from_iter(unreached),
            "remarks": Vec::from_iter(remarks),
        });
        if let Some(formula) = &subject.formula {
            object["formula"] = formula.as_str().into();
        }
        if let Some(witness) = &report.witness {
            object["witness"] = run_json(&witness.story, &traces[0]);
        }
        if let Some(limit) = report.limit {
            object["limit"] = limit_name(limit).into();
        }
        if let Some(Limit::Lossy { coverage }) = report.limit {
            object["coverage"] = (f64::from(coverage) / 1e6).into();
        }
        object
    }
}

fn run_json(story: &Story, trace: &Option<PathBuf>) -> Value {
    let trace = trace.as_ref().map(|path| path.to_string_lossy());
    let mut object = json!({"trace": trace, "steps": story.steps.len()});
    if let Ending { message: Some(message), at: Some(at), .. } = Ending::of(&story.conclusion) {
        (object["message"], object["at"]) = (message.into(), at.into());
    }
    if let Some(start) = story.conclusion.cycle_start() {
        object["cycle_start"] = (start + 1).into();
    }
    object
}

fn property_type(kind: Kind) -> &'static str {
    match kind {
        Kind::Safety => "safety",
        Kind::Ltl => "ltl",
        Kind::Never => "never",
        Kind::Reachable => "reachable",
        Kind::AlwaysReachable => "always-reachable",
        Kind::Accept => "accept",
        Kind::Progress => "progress",
    }
}

fn violation_kind(kind: ViolationKind) -> &'static str {
    match kind {
        ViolationKind::Assertion => "assertion",
        ViolationKind::Deadlock => "deadlock",
        ViolationKind::RuntimeError => "runtime-error",
        ViolationKind::Claim => "claim",
        ViolationKind::Cycle => "cycle",
    }
}

fn limit_name(limit: Limit) -> &'static str {
    match limit {
        Limit::Memory => "memory",
        Limit::Time => "time",
        Limit::Interrupted => "interrupted",
        Limit::States => "states",
        Limit::Lossy { .. } => "lossy",
    }
}
