//! Random models, on which every way of searching must agree with the reference.

use std::collections::BTreeSet;

use heddle_model::{FaultKind, ProcessId};
use heddle_testing::{RandomModel, random_faulty_model, random_model};

use super::reference::{Space, explore, marks};
use super::*;
use crate::Ending;

/// `HEDDLE_SEEDS` asks for a longer campaign.
fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("HEDDLE_SEEDS").map_or(80, |seeds| seeds.parse().unwrap())
}

/// Missing if the space is too large for the reference.
fn subject(text: &str) -> Option<(Subject, Space)> {
    let mut program = read(text);
    loop {
        let subject = Subject::of(&program);
        let space = explore(&subject.model, &subject.layout)?;
        let outgrown = |fault: &&FaultId| subject.model.faults[**fault].kind == FaultKind::Outgrown;
        let Some(&fault) = space.faults.iter().flatten().find(outgrown) else {
            return Some((subject, space));
        };
        assert!(matches!(subject.search(&Way::with(|all| all.keep_going = true)).end, End::Outgrown(_)));
        program.widen(fault, false).ok()?;
    }
}

fn with_claim(model: &RandomModel, seed: u64) -> String {
    let proposition =
        |index: usize| &model.propositions[(seed as usize / 4 + index) % model.propositions.len()];
    let (one, other) = (proposition(0), proposition(1));
    let body = match seed % 4 {
        0 => format!("do :: true :: ({one}) -> break od; accept: do :: !({other}) od"),
        1 => format!("start: do :: true :: ({one}) -> break od; accept: true; goto start"),
        2 => format!("accept: do :: ({one}) || ({other}) od"),
        _ => {
            format!("do :: true :: atomic {{ ({one}) -> assert({other}) }} :: ({other}) -> break od; ({one})")
        }
    };
    format!("{}\nnever {{ {body} }}\n", model.text)
}

/// Panics with the model's text, so that a failure can be repeated.
fn for_each_model(text: impl Fn(u64) -> String, check: impl Fn(&Subject, &Space)) {
    let mut checked = 0;
    for seed in seeds() {
        let text = text(seed);
        let attempt = || subject(&text).map(|(subject, space)| check(&subject, &space)).is_some();
        let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(attempt));
        checked += u64::from(result.unwrap_or_else(|_| panic!("seed {seed}:\n{text}")));
    }
    assert!(checked > seeds().end / 2, "only {checked} models were small enough");
}

fn agrees_on_safety(subject: &Subject, space: &Space) {
    let name = |ending| match ending {
        Ending::Fault(fault) => {
            let fault = &subject.model.faults[fault];
            let site = &subject.model.sites[fault.site];
            format!("{:?} at {}:{}", fault.kind, site.line, site.column)
        }
        Ending::EndlessAtomic(_) => "endless".to_owned(),
        other => format!("{other:?}"),
    };
    let faults = space.faults.iter().flatten().map(|&fault| Ending::Fault(fault));
    let others = [(Ending::Deadlock, !space.deadlocks.is_empty()), (Ending::EndlessAtomic(0), space.endless)];
    let others = others.into_iter().filter_map(|(ending, happens)| happens.then_some(ending));
    let expected: BTreeSet<String> = faults.chain(others).map(name).collect();

    let thorough = Way::with(|settings| settings.keep_going = true);
    let outcomes = [subject.search(&thorough), subject.search(&thorough.fast())];
    for outcome in &outcomes {
        assert_eq!((outcome.end, outcome.states), (End::Complete, space.states.len() as u64));
        let found: BTreeSet<String> = outcome.finds.iter().map(|run| name(run.ending)).collect();
        assert_eq!((&found, outcome.finds.len()), (&expected, expected.len()));
        subject.stories(outcome);
    }
    assert_eq!(outcomes[0].depth, space.distances.last().copied().unwrap_or(0));
    assert!(outcomes[1].depth <= outcomes[0].depth);
    assert_eq!((outcomes[0].transitions, &outcomes[0].taken), (outcomes[1].transitions, &outcomes[1].taken));

    let outcome = subject.search(&Way { native: false, ..Way::default().fast() });
    assert_eq!(subject.stories(&outcome).len(), expected.len().min(1));
    assert!(outcome.finds.iter().all(|run| expected.contains(&name(run.ending))));
}

fn agrees_on_shape(subject: &Subject, shape: Shape, fair: bool, expected: bool) {
    let way = Way { shape: Some(shape), ..Way::with(|settings| settings.fair = fair) };
    for outcome in [subject.search(&way), subject.search(&Way { native: false, ..way.fast() })] {
        assert_eq!(subject.stories(&outcome).len(), usize::from(expected), "fair: {fair}");
        assert_eq!(outcome.end, if expected { End::Settled } else { End::Complete });
    }
}

fn agrees_on_cycles(subject: &Subject, space: &Space, shape: Shape) {
    let any = |mark: fn(heddle_model::Marks) -> bool| -> Vec<bool> {
        space
            .states
            .iter()
            .map(|state| marks(&subject.model, &subject.layout, state, true).any(mark))
            .collect()
    };
    let everywhere = vec![true; space.states.len()];
    let (allowed, accepting) = match shape {
        Shape::AcceptingCycle => (everywhere, any(|marks| marks.accepting)),
        _ => (any(|marks| marks.progress).into_iter().map(|progress| !progress).collect(), everywhere),
    };
    let processes: Vec<ProcessId> = subject.model.system().map(|(id, _)| id).collect();
    if !space.loops && space.states.len() < 600 {
        agrees_on_shape(subject, shape, false, space.has_cycle(&allowed, &accepting, &[]));
        agrees_on_shape(subject, shape, true, space.has_cycle(&allowed, &accepting, &processes));
    }
}

#[test]
fn safety() {
    for_each_model(|seed| random_model(seed).text, agrees_on_safety);
}

#[test]
fn run_time_errors_and_endless_loops() {
    for_each_model(|seed| random_faulty_model(seed + 1_000_000).text, agrees_on_safety);
}

#[test]
fn claims() {
    let check = |subject: &Subject, space: &Space| {
        agrees_on_safety(subject, space);
        agrees_on_cycles(subject, space, Shape::AcceptingCycle);
    };
    for_each_model(|seed| with_claim(&random_model(seed + 2_000_000), seed), check);
}

#[test]
fn progress_and_traps() {
    let check = |subject: &Subject, space: &Space| {
        agrees_on_cycles(subject, space, Shape::NonProgressCycle);
        if let Some(&fault) =
            space.faults.iter().flatten().next().filter(|_| space.states.len() < 600 && !space.endless)
        {
            agrees_on_shape(subject, Shape::Trap(fault), false, space.has_trap(fault));
        }
    };
    for_each_model(|seed| random_model(seed + 3_000_000).text, check);
}
