//! Decides the properties of a model by searching its states, and explains each violation.

pub mod graph;
mod report;
mod run;
pub mod search;
mod settings;
mod store;
pub mod story;

pub use report::{Goal, Limit, Remark, Report, Verdict, Violation, ViolationKind};
pub use run::{Choice, Ending, Run};
pub use settings::{Control, Lossy, Settings};
