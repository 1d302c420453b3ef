//! The reduced, parallel, native search against the plain interpreter's full search.
//!
//! `HEDDLE_SEEDS=FIRST..LAST` chooses the random models.

mod pitfalls;

use std::collections::BTreeSet;
use std::ops::Range;

use heddle_check::story::Conclusion;
use heddle_check::{Control, Goal, Report, Settings, Verdict, check};
use heddle_model::ModelSource;
use heddle_promela::{Options, Program, Question};
use heddle_testing::{
    RandomModel, random_claim, random_faulty_model, random_formula, random_model, random_network,
};

/// Larger spaces are passed over.
const MEMORY: u64 = 24 << 20;

fn seeds(usual: Range<u64>) -> Range<u64> {
    let Ok(text) = std::env::var("HEDDLE_SEEDS") else { return usual };
    let (first, last) = text.split_once("..").expect("HEDDLE_SEEDS is a range");
    first.parse().unwrap()..last.parse().unwrap()
}

/// All that must not depend on how the search was made.
#[derive(Debug, PartialEq)]
struct Answer {
    verdict: Verdict,
    /// With `keep_going`, the positions of the faults and of the unreached statements.
    faults: BTreeSet<(u32, u32)>,
    deadlock: bool,
    unreached: Vec<(u32, u32)>,
}

impl Answer {
    fn of(report: &Report, settings: &Settings) -> Self {
        let all = report.violations.iter().filter(|_| settings.keep_going && report.goal == Goal::Safety);
        let conclusions = || all.clone().map(|violation| &violation.story.conclusion);
        let faults = conclusions().filter_map(|conclusion| match conclusion {
            Conclusion::Fault(failure) => Some((failure.site.line, failure.site.column)),
            _ => None,
        });
        Self {
            verdict: report.verdict,
            faults: faults.collect(),
            deadlock: conclusions().any(|conclusion| matches!(conclusion, Conclusion::Deadlock(_))),
            unreached: report.unreached.iter().map(|(_, site)| (site.line, site.column)).collect(),
        }
    }
}

/// One goal of one model.
struct Case {
    program: Program,
    goal: Goal,
    description: String,
}

impl Case {
    fn new(seed: u64, text: &str, question: Option<Question>, goal: Goal) -> Self {
        let description = format!("seed {seed}, {goal:?}, {question:?}\n{text}");
        let options = Options { questions: Vec::from_iter(question), ..Options::default() };
        let program = Program::from_text("test.pml", text.as_bytes(), &options)
            .unwrap_or_else(|refusal| panic!("{refusal}\n{description}"));
        let goal = if goal == ASKED { Goal::Stated(program.model().properties.len() - 1) } else { goal };
        Self { program, goal, description }
    }

    fn decide(&mut self, settings: &Settings, native: bool) -> Report {
        let (mut reports, compiler) = (Vec::new(), native.then_some(&heddle_jit::Cranelift as _));
        check(&mut self.program, &[self.goal], settings, &Control::default(), compiler, &mut |each| {
            reports.push(each)
        })
        .unwrap_or_else(|error| panic!("{error}\n{}", self.description));
        reports.pop().expect("every goal gets a report")
    }
}

#[derive(Debug, Default)]
struct Tally {
    passes: u32,
    failures: u32,
    /// How many reduced searches, of those that passed, had fewer states.
    smaller: u32,
}

impl Tally {
    fn compare(&mut self, seed: u64, text: &str, question: Option<Question>, goal: Goal, plain: Settings) {
        let mut case = Case::new(seed, text, question, goal);
        let full = case.decide(&Settings { reduce: false, memory: MEMORY, ..plain.clone() }, false);
        if full.limit.is_some() {
            return;
        }
        // Compiling takes longer than searching a small model, so only some are compiled.
        let reduced = case
            .decide(&Settings { threads: 2, eager: seed % 9 != 1, ..plain.clone() }, seed.is_multiple_of(7));
        assert_eq!(
            Answer::of(&reduced, &plain),
            Answer::of(&full, &plain),
            "fair: {}, {}",
            plain.fair,
            case.description
        );
        *if full.verdict == Verdict::Pass { &mut self.passes } else { &mut self.failures } += 1;
        self.smaller += u32::from(full.verdict == Verdict::Pass && reduced.states < full.states);
    }

    /// Agreement means little unless both verdicts are common and the reductions take effect.
    fn assert_varied(&self) {
        println!("{self:?}");
        let all = self.passes + self.failures;
        assert!(self.passes.min(self.failures) * 20 > all && self.smaller * 4 > self.passes, "{self:?}");
    }
}

/// Stands for the goal of the question.
const ASKED: Goal = Goal::Stated(usize::MAX);

fn model(seed: u64) -> RandomModel {
    match seed % 16 {
        15 => random_faulty_model(seed),
        0..5 => random_model(seed),
        _ => random_network(seed),
    }
}

#[test]
fn safety_finds_the_same_faults_and_unreached_code() {
    let mut tally = Tally::default();
    for seed in seeds(0..300) {
        let settings = Settings { keep_going: seed % 3 != 0, ..Settings::default() };
        tally.compare(seed, &model(seed).text, None, Goal::Safety, settings);
    }
    tally.assert_varied();
}

#[test]
fn formulas_have_the_same_verdicts() {
    let mut tally = Tally::default();
    for seed in seeds(0..200) {
        let RandomModel { text, propositions } = model(seed);
        for fair in [false, true] {
            let formula = Question::Ltl(random_formula(seed, &propositions, seed % 5 == 0));
            tally.compare(seed, &text, Some(formula), ASKED, Settings { fair, ..Settings::default() });
        }
    }
    tally.assert_varied();
}

#[test]
fn claims_have_the_same_verdicts() {
    let mut tally = Tally::default();
    for seed in seeds(0..300) {
        let RandomModel { text, propositions } = model(seed);
        let settings = Settings { fair: seed % 3 == 0, ..Settings::default() };
        tally.compare(seed, &(text + &random_claim(seed, &propositions)), None, ASKED, settings);
    }
    tally.assert_varied();
}

#[test]
fn progress_has_the_same_verdict() {
    let mut tally = Tally::default();
    for seed in seeds(0..200) {
        let settings = Settings { fair: seed % 2 == 0, ..Settings::default() };
        tally.compare(seed, &model(seed).text, None, Goal::Progress, settings);
    }
    tally.assert_varied();
}

#[test]
fn the_same_conditions_can_be_reached() {
    let mut tally = Tally::default();
    for seed in seeds(0..150) {
        let RandomModel { text, propositions } = model(seed);
        let pick = |offset: u64| &propositions[((seed + offset) % propositions.len() as u64) as usize];
        let both = Question::Reachable(format!("({}) && !({})", pick(0), pick(1)));
        for question in [both, Question::AlwaysReachable(pick(2).clone())] {
            tally.compare(seed, &text, Some(question), ASKED, Settings::default());
        }
    }
    tally.assert_varied();
}
