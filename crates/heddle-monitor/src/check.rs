//! Checks all the rules on one trace: classify its events, group them by key, and judge each group.

use std::ops::Range;

use heddle_logic::condition::Condition;
use heddle_trace::{EventId, Order, Trace};
use indexmap::IndexSet;
use rayon::prelude::*;

use crate::coverage::Coverage;
use crate::events::View;
use crate::events::classes::Classes;
use crate::events::keys::{Groups, Need};
use crate::judge::{Judge, Outcome, Plan};
use crate::report::{Finding, Lack, Report, RuleReport};
use crate::rules::{Claim, Field, Rules};
use crate::shapes::{Shapes, Small};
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

    let keys: IndexSet<_> = rules.rules.iter().map(|rule| &rule.key).collect();
    let groups = |key: &Vec<_>| Groups::new(&run.view, &run.classes, key, &needs(&run, &plans, key));
    let (order, mut first_groups) =
        rayon::join(|| order(&run, &plans), || keys.first().map(|key| groups(key)));
    let precedes = |earlier: EventId, later: EventId| match &order {
        Some(order) => order.precedes(earlier, later),
        None => trace.row(earlier).position <= trace.row(later).position,
    };

    let mut coverage = Coverage::of_names(rules, &run.view, &run.classes);
    let mut reports = vec![RuleReport::default(); plans.len()];
    for key in keys {
        let groups = first_groups.take().unwrap_or_else(|| groups(key));
        let (numbers, plans): (Vec<usize>, Vec<&Plan>) =
            plans.iter().enumerate().filter(|(_, plan)| plan.rule.key == *key).unzip();
        let judge = |keys| judge(&run, &plans, order.as_ref(), &precedes, &groups, keys);
        let batches = batches(&groups).into_par_iter().map(judge);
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

/// `None` if no rule compares events of different processes.
fn order<'a>(run: &Run<'a>, plans: &[Plan]) -> Option<Order<'a>> {
    let is_local = |Plan { rule, .. }: &Plan| {
        matches!(rule.claim, Claim::Never(_)) || rule.key.contains(&Condition::Variable(Field::Process))
    };
    let is_seen: Vec<bool> =
        (0..run.classes.bits.len()).map(|class| plans.iter().any(|plan| plan.roles[class].is_seen)).collect();
    (!plans.iter().all(is_local))
        .then(|| Order::among(run.view.trace, |event| is_seen[run.classes.of(event)]))
}

/// By class, for the rules of this key.
fn needs(run: &Run, plans: &[Plan], key: &[Condition<Field>]) -> Vec<Need> {
    let need = |plan: &Plan, class: usize| match plan.roles[class].is_seen {
        true => Need::Events,
        false if plan.judges_every_key => Need::Keys,
        false => Need::Nothing,
    };
    let plans = plans.iter().filter(|plan| plan.rule.key == key);
    let greatest = |class| plans.clone().map(|plan| need(plan, class)).fold(Need::Nothing, Ord::max);
    (0..run.classes.bits.len()).map(greatest).collect()
}

fn batches(groups: &Groups) -> Vec<Range<usize>> {
    let keys = groups.members.iter().len();
    let count = (groups.members.items().len() / EVENTS_IN_A_BATCH).clamp(1, MOST_BATCHES).min(keys);
    (0..count).map(|batch| batch * keys / count..(batch + 1) * keys / count).collect()
}

fn judge<'a>(
    run: &'a Run,
    plans: &[&'a Plan<'a>],
    order: Option<&Order>,
    precedes: Precedes<'a>,
    groups: &'a Groups,
    keys: Range<usize>,
) -> Vec<Judge<'a>> {
    let mut judges: Vec<Judge> = plans.iter().map(|plan| Judge::new(plan, precedes)).collect();
    let has_shapes = |plan: &&Plan| keys.len() > 1 && plan.reads_only_shape() && !run.options.search_only;
    let mut shapes: Vec<Option<Shapes>> =
        plans.iter().map(|plan| has_shapes(plan).then(Shapes::default)).collect();
    let (mut small, uses_shapes) = (Small::default(), shapes.iter().any(Option::is_some));
    for key in keys {
        let (members, sample) = (groups.members.get(key), groups.samples.get(key).copied());
        let small = if uses_shapes { small.fill(run, order, members) } else { None };
        for (judge, shapes) in judges.iter_mut().zip(&mut shapes) {
            if let (Some(small), Some(shapes)) = (small, shapes)
                && let Some(shape) = shapes.find(judge, small)
            {
                tally(run, judge, &shape.outcome, sample, |finding, judge| {
                    shape.transfer(finding, judge, small)
                });
            } else {
                let outcome = judge.judge(members);
                tally(run, judge, &outcome, sample, |finding, _| finding.clone());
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
    copy: impl FnOnce(&Finding, &Judge) -> Finding,
) {
    let report = &mut judge.report;
    report.keys += u64::from(!matches!(outcome, Outcome::Unseen));
    let Outcome::Found(finding) = outcome else { return };
    let count = &mut report.counts[finding.standing as usize];
    *count += 1;
    if *count <= run.options.findings as u64 {
        let key =
            judge.plan.rule.key.iter().filter_map(|part| Some(run.view.value(sample?, part).into_owned()));
        let finding = Finding { key: key.collect(), ..copy(finding, judge) };
        judge.report.findings.push(finding);
    }
}
