//! The verifier's report, in the words and the layout that scripts look for.

use std::time::Duration;

use heddle_check::search::scenarios::Tally;
use heddle_check::story::{Conclusion, Failure};
use heddle_check::{Goal, Limit, Settings};
use heddle_model::analysis::Ranges;
use heddle_model::{FaultKind, Layout, Model, ModelSource, PropertyKind};
use heddle_promela::Program;
use heddle_promela::syntax::harmless;

use crate::VERSION;
use crate::flags::Pan;
use crate::output::Output;

pub struct Summary<'a> {
    pub model: &'a Model,
    pub flags: &'a Pan,
    pub settings: &'a Settings,
    pub property: Option<Goal>,
    pub tally: &'a Tally,
}

pub fn formulas(program: &Program, output: &mut Output) {
    let model = program.model();
    for property in model.properties.iter().filter(|each| matches!(each.kind, PropertyKind::Formula { .. })) {
        output.line(harmless(&format!("ltl {}: {}", property.name, model.sites[property.site].text)));
    }
}

pub fn claim_in_force(model: &Model, index: usize, output: &mut Output) {
    if let PropertyKind::Formula { .. } = model.properties[index].kind {
        output.line(format_args!("pan: ltl formula {}", model.properties[index].name));
    }
}

pub fn message(conclusion: &Conclusion, seeks_non_progress: bool) -> String {
    match conclusion {
        Conclusion::Fault(failure) => return fault(failure),
        Conclusion::Cycle { .. } if seeks_non_progress => "non-progress cycle",
        Conclusion::Cycle { .. } | Conclusion::Standstill(_) => "acceptance cycle",
        Conclusion::EndlessAtomic { .. } => "endless loop in an atomic sequence",
        _ => "invalid end state",
    }
    .to_owned()
}

fn fault(Failure { kind, message, site, claim, .. }: &Failure) -> String {
    match (kind, site.text.strip_prefix("assert")) {
        (FaultKind::Assertion | FaultKind::Claim, Some(condition)) => {
            format!("assertion violated {}", condition.trim())
        }
        (FaultKind::Claim, None) if claim.is_some() => "end state in claim reached".to_owned(),
        // Spin turns a formula that fails in finite time into an assertion.
        (FaultKind::Assertion | FaultKind::Claim | FaultKind::Watch(_), _) => {
            format!("assertion violated {}", site.text)
        }
        _ => format!("{message}, {}:{}", site.file, site.line),
    }
}

impl Summary<'_> {
    pub fn print(&self, elapsed: Duration, output: &mut Output) {
        let tally = self.tally;
        if let Some(limit) = tally.limit {
            output.line(format_args!("pan: the search is incomplete: {}", cause(limit)));
        }
        output.line(format_args!("\n({VERSION})"));
        if !tally.complete {
            output.line("Warning: Search not completed");
        }
        self.questions(output);
        let bytes = Layout::new(self.model, &Ranges::declared(self.model)).words() * 8;
        let errors = match tally.scenarios {
            0 if !tally.complete => "unknown".to_owned(),
            count => count.to_string(),
        };
        output.line(format_args!(
            "\nState-vector {bytes} byte, depth reached {}, errors: {errors}",
            tally.depth
        ));
        // Spin counts the initial state as a transition.
        let matched = (tally.transitions + 1).saturating_sub(tally.states);
        output.line(format_args!("{:9} states, stored\n{matched:9} states, matched", tally.states));
        output.line(format_args!("{:9} transitions (= stored+matched)", tally.states + matched));
        output.line("\nStats on memory usage (in Megabytes):");
        output.line(format_args!(
            "{:9.3}\ttotal actual memory usage\n",
            tally.peak_bytes as f64 / f64::from(1 << 20)
        ));
        if tally.complete && !self.flags.hides_unreached {
            self.unreached(output);
        }
        output.line(format_args!("\npan: elapsed time {:.3} seconds", elapsed.as_secs_f64()));
        output.line(format_args!(
            "pan: rate {:9.0} states/second",
            tally.states as f64 / elapsed.as_secs_f64()
        ));
    }

    fn questions(&self, output: &mut Output) {
        let Self { flags, settings, .. } = self;
        let is_lossy = matches!(self.tally.limit, Some(Limit::Lossy { .. }));
        output.line(if is_lossy { "\nBit statespace search for:" } else { "\nFull statespace search for:" });
        let claim = match self.property {
            Some(Goal::Stated(index)) => format!("+ ({})", self.model.properties[index].name),
            _ if self.model.properties.is_empty() => "- (none specified)".to_owned(),
            _ => "- (not selected)".to_owned(),
        };
        output.line(format_args!("\tnever claim         \t{claim}"));
        let assertions = if settings.assertions { "+" } else { "- (disabled by -A flag)" };
        output.line(format_args!("\tassertion violations\t{assertions}"));
        let kind = if flags.non_progress { "non-progress" } else { "acceptance  " };
        let cycles = match (self.property, settings.fair) {
            (None, _) => "- (not selected)",
            (_, true) => "+ (fairness enabled)",
            (_, false) => "+ (fairness disabled)",
        };
        output.line(format_args!("\t{kind} cycles \t{cycles}"));
        let deadlocks = match (settings.deadlocks, flags.ignores_deadlocks) {
            (true, _) => "+",
            (_, true) => "- (disabled by -E flag)",
            _ => "- (disabled by never claim)",
        };
        output.line(format_args!("\tinvalid end states\t{deadlocks}"));
    }

    fn unreached(&self, output: &mut Output) {
        let mut unreached: Vec<_> = self.tally.unreached.iter().collect();
        unreached.sort_by_key(|(process, _)| process);
        for own in unreached.chunk_by(|one, other| one.0 == other.0) {
            let name = &own[0].0;
            output.line(format_args!("unreached in {}{name}", if name == "init" { "" } else { "proctype " }));
            for (_, site) in own {
                output.line(harmless(&format!("\t{}:{}, \"{}\"", site.file, site.line, site.text)));
            }
        }
    }
}

fn cause(limit: Limit) -> String {
    match limit {
        Limit::Memory => "out of memory".to_owned(),
        Limit::Time => "time limit exceeded".to_owned(),
        Limit::Interrupted => "interrupted".to_owned(),
        Limit::States => "too many states to number".to_owned(),
        Limit::Lossy { coverage } => {
            format!(
                "the states did not fit in memory, and a lossy search saw about {}% of them",
                coverage / 10_000
            )
        }
    }
}
