//! Checks all the rules on one trace: classify its events, group them by key, and judge each group.

use std::ops::Range;
use std::sync::OnceLock;

use heddle_trace::{EventId, Order, Trace};
use rayon::prelude::*;

use crate::coverage::Coverage;
use crate::events::View;
use crate::events::classes::Classes;
use crate::events::keys::{Groups, Need};
use crate::judge::{Judge, Outcome, Plan};
use crate::report::{Finding, Lack, Report, RuleReport};
use crate::rules::Rules;
use crate::shapes::Shapes;
use crate::slice::Precedes;

/// Keys are judged in batches, each with a budget of its own. Their number does not depend on the
/// machine, so neither does a verdict.
const MOST_BATCHES: usize = 8;
const EVENTS_IN_A_BATCH: usize = 1 << 14;

#[derive(Clone, Debug)]
pub struct Options {
    /// The steps of search that a rule may take, beyond a few for each event.
    pub budget: u64,
    /// The most findings to keep for each rule. All are counted.
    pub findings: usize,
    /// Takes no shortcut, as a reference for them.
    pub search_only: bool,
}

impl Options {
    pub const DEFAULT_BUDGET: u64 = 2_000_000;
}

impl Default for Options {
    fn default() -> Self {
        Self { budget: Self::DEFAULT_BUDGET, findings: 10, search_only: false }
    }
}

pub(crate) struct Run<'a> {
    pub rules: &'a Rules,
    pub options: &'a Options,
    pub view: View<'a>,
    pub classes: Classes,
    pub is_complete: bool,
}

/// The trace must have been read with [`heddle_trace::Detail::All`], if a rule reads data.
pub fn check(rules: &Rules, trace: &Trace, options: &Options) -> Report {
    let (view, is_complete) = (View::new(trace), trace.is_complete());
    let classes = Classes::of_rules(&view, rules, is_complete);
    let run = Run { rules, options, view, classes, is_complete };
    let plans: Vec<Plan> = (0..rules.rules.len()).map(|number| Plan::new(&run, number)).collect();

    let is_seen: Vec<bool> =
        (0..run.classes.bits.len()).map(|class| plans.iter().any(|plan| plan.roles[class].is_seen)).collect();
    // Rules on single processes or single events never need the clocks.
    let clocks = OnceLock::new();
    let order = || clocks.get_or_init(|| Order::among(trace, |event| is_seen[run.classes.of(event)]));
    let precedes = |earlier: EventId, later: EventId| {
        let (one, other) = (trace.row(earlier), trace.row(later));
        if one.process == other.process {
            one.position <= other.position
        } else {
            order().precedes(earlier, later)
        }
    };

    let mut coverage = Coverage::of_names(rules, &run.view, &run.classes);
    let mut reports = vec![RuleReport::default(); plans.len()];
    let keys: indexmap::IndexSet<_> = rules.rules.iter().map(|rule| &rule.key).collect();
    for key in keys {
        let (numbers, plans): (Vec<usize>, Vec<&Plan>) =
            plans.iter().enumerate().filter(|(_, plan)| plan.rule.key == *key).unzip();
        let needs: Vec<Need> = (0..is_seen.len()).map(|class| need(&plans, class)).collect();
        let groups = Groups::new(&run.view, &run.classes, key, &needs);
        let batches =
            batches(&groups).into_par_iter().map(|keys| judge(&run, &plans, &precedes, &groups, keys));
        for batch in batches.collect::<Vec<_>>() {
            for (judge, &number) in batch.into_iter().zip(&numbers) {
                coverage.meet(number, |goal| !judge.unmet.contains(&goal));
                reports[number].add(judge.report, options.findings);
            }
        }
        for (plan, &number) in plans.iter().zip(&numbers) {
            let named = groups.lacking.iter().zip(&plan.roles).filter(|(_, role)| role.is_named);
            let mut lacking: Vec<_> =
                named.filter_map(|(&(events, first), _)| Some((first?, events))).collect();
            lacking.sort_unstable();
            lacking
                .into_iter()
                .for_each(|(first, events)| reports[number].add_lack(Lack { term: None, events, first }));
        }
    }
    Report { rules: reports, coverage, is_complete }
}

fn need(plans: &[&Plan], class: usize) -> Need {
    let needs = plans.iter().map(|plan| match plan.roles[class].is_seen {
        true => Need::Events,
        false if plan.judges_every_key => Need::Keys,
        false => Need::Nothing,
    });
    needs.max().unwrap_or(Need::Nothing)
}

fn batches(groups: &Groups) -> Vec<Range<usize>> {
    let keys = groups.members.iter().len();
    let count = (groups.members.items().len() / EVENTS_IN_A_BATCH).clamp(1, MOST_BATCHES).min(keys);
    (0..count).map(|batch| batch * keys / count..(batch + 1) * keys / count).collect()
}

fn judge<'a>(
    run: &'a Run,
    plans: &[&'a Plan<'a>],
    precedes: Precedes<'a>,
    groups: &'a Groups,
    keys: Range<usize>,
) -> Vec<Judge<'a>> {
    let mut judges: Vec<Judge> = plans.iter().map(|plan| Judge::new(plan, precedes)).collect();
    let by_shape: Vec<bool> = plans.iter().map(|plan| plan.reads_only_shape()).collect();
    let uses_shapes = keys.len() > 1 && by_shape.contains(&true) && !run.options.search_only;
    let mut shapes = Shapes::default();
    for key in keys {
        let members = groups.members.get(key);
        let judge_all = || {
            let shaped = judges.iter_mut().zip(&by_shape);
            shaped
                .map(|(judge, &by_shape)| if by_shape { judge.judge(members) } else { Outcome::Unseen })
                .collect()
        };
        let shape = if uses_shapes { shapes.find(run, precedes, members, judge_all) } else { None };
        for (index, judge) in judges.iter_mut().enumerate() {
            let sample = groups.samples.get(key).copied();
            if let Some(shape) = shape.filter(|_| by_shape[index]) {
                tally(run, judge, &shape.outcomes[index], sample, |finding| shape.transfer(finding, members));
            } else {
                let outcome = judge.judge(members);
                tally(run, judge, &outcome, sample, Finding::clone);
            }
        }
    }
    judges
}

#[inline]
fn tally(
    run: &Run,
    judge: &mut Judge,
    outcome: &Outcome,
    sample: Option<EventId>,
    copy: impl FnOnce(&Finding) -> Finding,
) {
    let report = &mut judge.report;
    report.keys += u64::from(!matches!(outcome, Outcome::Unseen));
    let Outcome::Found(finding) = outcome else { return };
    let count = &mut report.counts[finding.standing as usize];
    *count += 1;
    if *count <= run.options.findings as u64 {
        let key =
            judge.plan.rule.key.iter().filter_map(|part| Some(run.view.value(sample?, part).into_owned()));
        report.findings.push(Finding { key: key.collect(), ..copy(finding) });
    }
}
