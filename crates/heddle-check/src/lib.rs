//! Decides the properties of a model by searching its states, and explains each violation.

mod attempt;
mod check;
mod coverage;
mod defaults;
mod goal;
pub mod graph;
mod observe;
mod report;
mod run;
pub mod search;
mod settings;
pub mod simulate;
mod store;
pub mod story;
mod stutter;

pub use check::{CheckError, check};
pub use goal::{Goal, goals};
pub use report::{Limit, Remark, Report, Verdict, Violation, ViolationKind};
pub use run::{Choice, Ending, Run};
pub use settings::{Control, Lossy, Settings};
