//! A story as a trace file. Stored traces must open in every later release, so the file holds only
//! what the user wrote or can see: names, positions, statements and values.

mod annotate;
mod load;
mod save;

use heddle_model::{FaultKind, Site};
pub use load::load;
pub use save::{bindings_json, events, save};
use serde::{Deserialize, Serialize};

use super::{Conclusion, Step};

/// What made a run, and all that is needed to read its model in the same way again.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Origin {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    pub defines: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub include_folders: Vec<String>,
    /// The questions of the command line. One that names a label can make a jump a step.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ltl: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reachable: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub always_reachable: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub property: Option<String>,
    /// The property's formula or condition.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub formula: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seed: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ending {
    pub kind: EndingKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// Whether a property decided it, so that the steps alone do not bring it about.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub in_property: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum EndingKind {
    Assertion,
    /// A channel operation that a `trace` or `notrace` block forbids.
    Trace,
    RuntimeError,
    Deadlock,
    Claim,
    Cycle,
    Standstill,
    EndlessAtomic,
    Trap,
    /// A condition that should be reachable holds.
    Reached,
    Finished,
    Unfinished,
    /// One that a later release wrote.
    #[serde(other)]
    Unknown,
}

#[derive(Serialize, Deserialize)]
struct Header {
    #[serde(flatten)]
    origin: Origin,
    /// Shows whether the file lost its tail.
    steps: Option<usize>,
    ending: Option<Ending>,
    /// The number of the first step that repeats.
    #[serde(skip_serializing_if = "Option::is_none")]
    cycle_start: Option<usize>,
    /// How many processes are blocked at the end, so that one with no `wait` is known not to be.
    #[serde(skip_serializing_if = "Option::is_none")]
    waits: Option<usize>,
}

/// What a trace file holds. In one that no model made, each event is a step.
#[derive(Clone, Debug)]
pub struct Recording {
    pub origin: Origin,
    pub steps: Vec<Step>,
    pub ending: Option<Ending>,
    /// The position in `steps` of the first that repeats.
    pub cycle_start: Option<usize>,
    /// Whether the end of the file is missing.
    pub cut_short: bool,
}

impl Ending {
    pub fn of(conclusion: &Conclusion) -> Self {
        let kind = match conclusion {
            Conclusion::Fault(failure) => {
                return Self {
                    kind: EndingKind::of_fault(failure.kind),
                    message: Some(failure.message.clone()),
                    at: Some(position(&failure.site)),
                    text: Some(failure.site.text.clone()),
                    in_property: failure.in_property,
                };
            }
            Conclusion::Deadlock(_) => EndingKind::Deadlock,
            Conclusion::Cycle { .. } => EndingKind::Cycle,
            Conclusion::Standstill(_) => EndingKind::Standstill,
            Conclusion::EndlessAtomic { .. } => EndingKind::EndlessAtomic,
            Conclusion::Trap => EndingKind::Trap,
            Conclusion::Finished => EndingKind::Finished,
            Conclusion::Unfinished => EndingKind::Unfinished,
        };
        Self { kind, message: None, at: None, text: None, in_property: kind == EndingKind::Trap }
    }

    /// The ending of a run that shows a condition to be reachable.
    pub fn reached() -> Self {
        Self { kind: EndingKind::Reached, message: None, at: None, text: None, in_property: true }
    }

    pub fn site(&self) -> Site {
        site(self.at.as_deref().unwrap_or_default(), self.text.clone().unwrap_or_default())
    }
}

impl EndingKind {
    pub(super) fn of_fault(kind: FaultKind) -> Self {
        match kind {
            FaultKind::Assertion => Self::Assertion,
            FaultKind::Trace => Self::Trace,
            FaultKind::Runtime | FaultKind::Outgrown => Self::RuntimeError,
            FaultKind::Claim | FaultKind::Watch(_) => Self::Claim,
        }
    }

    pub fn is_violation(self) -> bool {
        !matches!(self, Self::Reached | Self::Finished | Self::Unfinished | Self::Unknown)
    }
}

/// `FILE:LINE:COLUMN`.
pub fn position(site: &Site) -> String {
    format!("{}:{}:{}", site.file, site.line, site.column)
}

/// The reverse of [`position`]. A number that is missing is 0.
fn site(at: &str, text: String) -> Site {
    fn split(text: &str) -> Option<(&str, u32)> {
        text.rsplit_once(':').and_then(|(rest, number)| Some((rest, number.parse().ok()?)))
    }
    let (file, line, column) = match split(at) {
        Some((rest, last)) => split(rest).map_or((rest, last, 0), |(file, line)| (file, line, last)),
        None => (at, 0, 0),
    };
    Site { file: file.into(), line, column, text }
}
