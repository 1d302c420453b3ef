//! Judges a trace. A recorded run is a partial order, so a violation either *happened*, in every order
//! that the run allows, or *could happen*, in some. `docs/constraints.md` gives the rules' language.
//!
//! ```
//! use heddle_monitor::{Options, Rules, Standing, Verdict, check};
//! use heddle_trace::{Detail, Events, Trace};
//!
//! let lines = r#"{"process": "n1", "kind": "mark", "type": "prepare", "data": {"tx": 4}}
//! {"process": "n2", "kind": "mark", "type": "commit", "data": {"tx": 4}}"#;
//! let mut events = Events::new(Detail::All);
//! events.read("run.jsonl", lines.as_bytes())?;
//! let rules = Rules::parse("every commit preceded by prepare per tx")?;
//! let report = check(&rules, &Trace::new(events)?, &Options::default());
//! assert_eq!(report.verdict(), Verdict::Fail);
//! assert_eq!(report.rules[0].findings[0].standing, Standing::CouldHappen);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod check;
mod coverage;
mod events;
mod judge;
mod report;
mod rules;
mod search;
mod shapes;
mod slice;

pub use check::{Options, check};
pub use coverage::{Coverage, Goal, Mention};
pub use events::cones::{future, past};
pub use events::find;
pub use heddle_logic::condition::Value;
pub use report::{Breach, Finding, Lack, Report, RuleReport, Standing, Verdict};
pub use rules::{Place, Query, Rule, Rules, RulesError, Source};
pub use search::{Budget, Monitor, Next, Sought, follow, search};
pub use slice::{Node, Precedes, Slice};
