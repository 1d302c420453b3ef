//! What `summary` says of a trace that came from another tool: its spans, skipped lines and runs.

use heddle_trace::spans::{Figures, Parent, Spans};
use heddle_trace::{EventId, Trace};
use serde_json::{Value, json};

use super::{Report, show};
use crate::view::words::count;
use crate::view::{STRONG, styled};

pub struct Imported<'a> {
    trace: &'a Trace,
    figures: Option<Figures>,
    /// The kind of each finding, and the `begin` of its span.
    findings: Vec<(&'static str, EventId)>,
}

impl<'a> Imported<'a> {
    pub fn new(trace: &'a Trace) -> Self {
        let spans = Spans::new(trace);
        let orphans = spans.all.iter().filter(|span| span.parent == Parent::Missing);
        let findings = orphans.map(|span| ("missing-parent", span.begin));
        let findings =
            findings.chain(spans.duplicates(trace).map(|span| ("duplicate-id", span.begin))).collect();
        Self { trace, figures: (!spans.all.is_empty()).then(|| spans.figures(trace)), findings }
    }

    /// Whole lines, for the head of the report.
    pub fn text(&self) -> String {
        let mut text = String::new();
        if let Some(figures) = self.figures {
            let Figures { spans, traces, services, .. } = figures;
            let [spans, traces, services] =
                [count(spans, "span"), count(traces, "request"), count(services, "service")];
            text += &format!("{spans} of {traces} in {services}; each span is a process\n");
            let remarks = [
                (figures.links, "link", "between spans"),
                (figures.not_waited_for, "span", "not waited for by the parent"),
                (figures.starts_before_parent, "span", "starting before the parent, by the clocks"),
                (figures.ends_after_parent, "span", "ending after the parent, by the clocks"),
            ];
            for (number, noun, remark) in remarks.into_iter().filter(|(number, ..)| *number > 0) {
                text += &format!("  {} {remark}\n", count(number, noun));
            }
        }
        let origin = |key| self.trace.origin.get(key).unwrap_or(&Value::Null);
        if let Some(skipped) = origin("skipped_lines").as_u64().filter(|&skipped| skipped > 0) {
            text += &format!("{} skipped\n", count(skipped, "line"));
        }
        if let Some(skew) = origin("skew").as_u64() {
            text += &format!(
                "Events more than {} apart are taken to be in the order of their times\n",
                show::duration(skew)
            );
        }
        text
    }

    pub fn finding_count(&self) -> usize {
        self.findings.len()
    }

    pub fn findings(&self) -> impl Iterator<Item = String> {
        self.findings.iter().map(|&(kind, begin)| {
            let what = match self.trace.field::<String>(begin, "parent") {
                Some(parent) if kind == "missing-parent" => {
                    format!("missing parent {}", show::short(&parent))
                }
                _ => format!(
                    "{} {}",
                    kind.replace('-', " "),
                    show::short(self.trace.id(begin).unwrap_or_default())
                ),
            };
            format!("{what}: {}", show::event(self.trace, begin))
        })
    }

    pub fn findings_json(&self) -> impl Iterator<Item = Value> {
        self.findings
            .iter()
            .map(|&(kind, begin)| json!({"kind": kind, "events": [show::event_json(self.trace, begin)]}))
    }

    pub fn add_fields(&self, object: &mut Value) {
        let figures = json!(self.figures);
        let origin = ["run", "skipped_lines", "skew"].map(|key| self.trace.origin.get_key_value(key));
        for (key, value) in figures.as_object().into_iter().flatten().chain(origin.into_iter().flatten()) {
            object[key] = value.clone();
        }
    }
}

/// The reports of several runs as one. The first run's fields stay at the top, and `runs` has them all.
pub fn join_runs(runs: Vec<Report>) -> Report {
    let sections = (1..).zip(&runs).map(|(number, run)| {
        let name = show::short(run.json["run"].as_str().unwrap_or_default());
        format!("{}\n{}", styled(STRONG, format!("Run {number} of {}: {name}", runs.len())), run.text)
    });
    let text = Vec::from_iter(sections).join("\n") + "\nChoose one with --run NAME or --run NUMBER.\n";
    let status = runs.iter().map(|run| run.status).fold(runs[0].status, Ord::max);
    let mut json = runs[0].json.clone();
    json["runs"] = runs.into_iter().map(|run| run.json).collect();
    Report { status, text, json }
}
