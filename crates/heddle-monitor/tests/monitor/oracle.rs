//! Every form of rule against brute force over every schedule, and every shortcut against the search.

use std::collections::HashMap;

use fastrand::Rng;
use heddle_monitor::{Options, Rules, Standing, Value, check};

use crate::runs::{Event, Run};
use crate::trace;

/// One key's events in one schedule, step by step.
type Schedule<'a> = [Vec<&'a Event>];
type Violates = fn(&Schedule) -> bool;

const EVENTS: &str =
    "event A = a(!reject)  event B = b(!reject)  event C = c(!reject)  event D = d(!reject)\n";

fn is(event: &Event, letters: &str) -> bool {
    letters.contains(event.letter) && !event.is_reject
}

fn word(schedule: &Schedule, letters: &str) -> String {
    schedule.iter().flatten().filter(|event| is(event, letters)).map(|event| event.letter).collect()
}

fn count(events: &[&Event], letters: &str) -> i64 {
    events.iter().filter(|event| is(event, letters)).count() as i64
}

fn sum(events: &[&Event], letters: &str) -> i64 {
    events.iter().filter(|event| is(event, letters)).map(|event| event.number).sum()
}

fn last(events: &[&Event], letters: &str) -> Option<i64> {
    events.iter().rfind(|event| is(event, letters)).map(|event| event.number)
}

/// The last `a` or `b` of the process is an `a`.
fn is_inside(events: &[&Event], process: usize) -> bool {
    events
        .iter()
        .rfind(|event| event.process == process && is(event, "ab"))
        .is_some_and(|event| event.letter == 'a')
}

fn at_some_cut(schedule: &Schedule, holds: impl Fn(&[&Event]) -> bool) -> bool {
    (0..=schedule.len()).any(|steps| holds(&schedule[..steps].concat()))
}

/// Whether `holds` for some event and those before it, of which the last in `set` is an `a`.
fn after_a(schedule: &Schedule, set: &str, holds: impl Fn(&[&Event], &Event) -> bool) -> bool {
    let events = schedule.concat();
    (0..events.len()).any(|index| {
        let before = &events[..index];
        before.iter().rfind(|event| is(event, set)).is_some_and(|event| event.letter == 'a')
            && holds(before, events[index])
    })
}

fn rejects_b(event: &Event) -> bool {
    event.is_reject && event.letter == 'b'
}

const INSIDE: [&str; 3] = [
    "last(A(process == p0) || B(process == p0), type) == a",
    "last(A(process == p1) || B(process == p1), type) == a",
    "last(A(process == p2) || B(process == p2), type) == a",
];

#[rustfmt::skip]
const FORMS: &[(&str, Violates)] = &[
    ("~[A; -> B]", |run| word(run, "ab").contains("ab")),
    ("~[A; -> B] among C", |run| word(run, "abc").contains("ab")),
    ("~[A; -> A] among B", |run| word(run, "ab").contains("aa")),
    ("~[A || B; -> B || C] among D", |run| ["ab", "ac", "bb", "bc"].iter().any(|pair| word(run, "abcd").contains(pair))),
    ("~[#; -> A] among B, C", |run| word(run, "abc").starts_with('a')),
    ("~[A; -> $] among B", |run| word(run, "ab").ends_with('a')),
    ("a[A; -> B] among C", |run| after_a(run, "abc", |_, event| rejects_b(event))),
    ("a[#; -> B] among A", |run| run.iter().flatten().take_while(|event| !is(event, "ab")).any(|event| rejects_b(event))),
    ("p[A; -> B] when count(A) > count(C)", |run| after_a(run, "ab", |before, event| {
        if count(before, "a") > count(before, "c") { rejects_b(event) } else { is(event, "b") }
    })),
    ("p[A; -> A] when data.n >= last(A, n) among B", |run| after_a(run, "ab", |before, event| {
        event.letter == 'a' && event.is_reject == (Some(event.number) >= last(before, "a"))
    })),
    ("p[A; -> $] when count(B) > 1", |run| word(run, "a").contains('a') && word(run, "b").len() <= 1),
    ("every A preceded by B", |run| word(run, "ab").starts_with('a')),
    ("every A followed by B", |run| word(run, "ab").ends_with('a')),
    ("never A(data.n > 1)", |run| run.iter().flatten().any(|event| is(event, "a") && event.number > 1)),
    ("invariant count(A) - count(B) <= 1", |run| at_some_cut(run, |cut| count(cut, "a") - count(cut, "b") > 1)),
    ("invariant -2 < count(A) - count(B) < 3", |run| at_some_cut(run, |cut| !(-1..3).contains(&(count(cut, "a") - count(cut, "b"))))),
    ("invariant count(A) == count(B)", |run| at_some_cut(run, |cut| count(cut, "a") != count(cut, "b"))),
    ("never count(A) - 2 * count(B) >= 2", |run| at_some_cut(run, |cut| count(cut, "a") - 2 * count(cut, "b") >= 2)),
    ("invariant sum(A || B, n) <= 3", |run| at_some_cut(run, |cut| sum(cut, "ab") > 3)),
    ("invariant sum(A || B || C || D, n) > -6", |run| at_some_cut(run, |cut| sum(cut, "abcd") <= -6)),
    ("invariant count(A) * count(B) != 2", |run| at_some_cut(run, |cut| count(cut, "a") * count(cut, "b") == 2)),
    ("invariant last(A, n, 3) >= last(B, n, -3)", |run| at_some_cut(run, |cut| last(cut, "a").unwrap_or(3) < last(cut, "b").unwrap_or(-3))),
    ("invariant processes(last(A || B, type) == a) <= 1", |run| at_some_cut(run, |cut| (0..9).filter(|&each| is_inside(cut, each)).count() > 1)),
    ("never IN0 && IN1", |run| at_some_cut(run, |cut| is_inside(cut, 0) && is_inside(cut, 1))),
    ("never IN0 && !IN1 && IN2", |run| at_some_cut(run, |cut| is_inside(cut, 0) && !is_inside(cut, 1) && is_inside(cut, 2))),
    ("never IN0 && IN1 || IN1 && IN2", |run| at_some_cut(run, |cut| is_inside(cut, 1) && (is_inside(cut, 0) || is_inside(cut, 2)))),
    ("ltl always (A -> eventually B)", |run| word(run, "ab").ends_with('a')),
    ("ltl !A weakuntil B", |run| word(run, "ab").starts_with('a')),
    ("ltl [] (A -> X B) among C", |run| word(run, "abc").replace("ab", "").contains('a')),
    ("ltl [] (A -> !X B)", |run| run.concat().windows(2).any(|pair| is(pair[0], "a") && is(pair[1], "b"))),
    ("ltl <> (A && <> B)", |run| !word(run, "ab").contains("ab")),
    ("ltl always (C -> count(A) > count(B))", |run| (0..run.len()).any(|step| {
        let cut = run[..=step].concat();
        count(&run[step], "c") > 0 && count(&cut, "a") <= count(&cut, "b")
    })),
];

/// Each form alone, since some contradict others.
fn rules(suffix: &str) -> Vec<Rules> {
    let parse = |(text, _): &(&str, Violates)| {
        let text =
            (0..3).fold(text.to_string(), |text, index| text.replace(&format!("IN{index}"), INSIDE[index]));
        Rules::parse(&format!("{EVENTS}{text} {suffix}")).unwrap()
    };
    FORMS.iter().map(parse).collect()
}

#[test]
fn standings_equal_brute_force_over_every_schedule() {
    let rules = [rules(""), rules("per key")];
    let mut seen = HashMap::new();
    for seed in 0..1_200 {
        let random = &mut Rng::with_seed(seed);
        let (length, processes, keys) = (random.usize(3..10), random.usize(2..5), 1 + seed as usize % 2);
        let run = Run::random(random, length, processes, keys);
        let (schedules, trace) = (run.schedules(), trace(&run.lines, true));
        if schedules.len() > 600 {
            continue;
        }
        let of_key = |key: usize, schedule: &Vec<usize>| -> Vec<Vec<&Event>> {
            schedule
                .iter()
                .map(|&step| run.steps[step].events.iter().filter(|event| event.key == key).collect())
                .collect()
        };
        for key in (0..keys).filter(|&key| !of_key(key, &schedules[0]).concat().is_empty()) {
            let schedules: Vec<_> = schedules.iter().map(|schedule| of_key(key, schedule)).collect();
            for ((text, violates), rules) in FORMS.iter().zip(&rules[keys - 1]) {
                let report = check(rules, &trace, &Options::default());
                // A key exists for a rule only if the rule names one of its events.
                if keys > 1 && text.starts_with("a[#") && word(&schedules[0], "ab").is_empty() {
                    continue;
                }
                let mut findings = report.rules[0].findings.iter();
                let finding =
                    findings.find(|finding| keys == 1 || finding.key == [Value::Integer(key as i128)]);
                let violating: Vec<_> = schedules.iter().filter(|schedule| violates(schedule)).collect();
                let expected = match violating.len() {
                    0 => None,
                    all if all == schedules.len() => Some(Standing::Happened),
                    _ => Some(Standing::CouldHappen),
                };
                assert_eq!(
                    finding.map(|each| each.standing),
                    expected,
                    "{text}, seed {seed}, key {key}\n{}",
                    run.lines
                );
                *seen.entry((*text, expected)).or_insert(0) += 1;
                let shown: Vec<usize> =
                    finding.iter().flat_map(|each| &each.order).map(|each| each.index()).collect();
                let is_shown_in = |schedule: &&Vec<Vec<&Event>>| {
                    let lines = schedule.iter().flatten().map(|event| event.line);
                    lines.filter(|line| shown.contains(line)).eq(shown.iter().copied())
                };
                assert!(finding.is_none() || violating.iter().any(is_shown_in), "{text}, seed {seed}");
            }
        }
    }
    for (text, _) in FORMS {
        let depends_on_order =
            !["never A", "p[A; -> $]", "invariant count(A) =="].iter().any(|start| text.starts_with(start));
        let wanted =
            [None, Some(Standing::Happened), Some(Standing::CouldHappen).filter(|_| depends_on_order)];
        assert!(
            wanted.iter().all(|standing| seen.contains_key(&(*text, *standing))),
            "{text} is hardly tested"
        );
    }
}

#[test]
fn concurrency_equals_brute_force() {
    let rules =
        ["never a concurrent with b", "never a concurrent with a"].map(|text| Rules::parse(text).unwrap());
    for seed in 0..1_500 {
        let random = &mut Rng::with_seed(seed);
        let (length, processes) = (random.usize(2..40), random.usize(2..5));
        let run = Run::random(random, length, processes, 1);
        let mut pasts: Vec<u64> = Vec::new();
        for (index, step) in run.steps.iter().enumerate() {
            pasts.push(step.causes.iter().fold(1 << index, |past, &cause| past | pasts[cause]));
        }
        let steps = |letter| {
            let run = &run;
            (0..length).filter(move |&step| run.steps[step].events.iter().any(|event| event.letter == letter))
        };
        for (rules, letter) in rules.iter().zip(['b', 'a']) {
            let is_apart = |one: usize, other: usize| (pasts[one] >> other | pasts[other] >> one) & 1 == 0;
            let expected = steps('a').any(|one| steps(letter).any(|other| is_apart(one, other)));
            let report = check(rules, &trace(&run.lines, true), &Options::default());
            assert_eq!(report.rules[0].count(Standing::Happened) == 1, expected, "seed {seed}");
        }
    }
}

#[test]
fn shortcuts_equal_the_search_on_longer_runs() {
    let rules = [rules(""), rules("per key")];
    for seed in 0..300 {
        let random = &mut Rng::with_seed(seed);
        let (length, processes, keys) =
            (random.usize(10..36), random.usize(2..7), [1, 1, 8][seed as usize % 3]);
        let run = Run::random(random, length * keys.min(3), processes, keys);
        let trace = trace(&run.lines, random.bool());
        for ((text, _), rules) in FORMS.iter().zip(&rules[usize::from(keys > 1)]) {
            let [fast, slow] = [false, true].map(|search_only| {
                let report = check(rules, &trace, &Options { search_only, ..Options::default() });
                let findings = report.rules[0].findings.iter().map(|each| (each.standing, each.key.clone()));
                (findings.collect::<Vec<_>>(), report.rules[0].keys, report.coverage)
            });
            assert_eq!(fast, slow, "{text}, seed {seed}");
        }
    }
}

#[test]
fn the_heaviest_cut_is_found_exactly() {
    for seed in 0..400 {
        let random = &mut Rng::with_seed(seed);
        let (length, processes) = (random.usize(10..45), random.usize(3..9));
        let run = Run::random(random, length, processes, 1);
        let (mut cuts, mut heaviest) = (HashMap::from([(0u64, 0)]), 0);
        while !cuts.is_empty() {
            let mut larger = HashMap::new();
            for (cut, weight) in cuts {
                heaviest = heaviest.max(weight);
                for (index, step) in run.steps.iter().enumerate() {
                    if cut >> index & 1 == 0 && step.causes.iter().all(|cause| cut >> cause & 1 == 1) {
                        larger.insert(
                            cut | 1 << index,
                            weight + step.events.iter().map(|each| each.number).sum::<i64>(),
                        );
                    }
                }
            }
            cuts = larger;
        }
        let trace = trace(&run.lines, true);
        for bound in [heaviest - 1, heaviest] {
            let rules = Rules::parse(&format!("invariant sum(true, n) <= {bound}")).unwrap();
            let report = check(&rules, &trace, &Options { budget: 0, ..Options::default() });
            let standing = report.rules[0].findings.first().map(|finding| finding.standing.is_violation());
            assert_eq!(standing, (bound < heaviest).then_some(true), "seed {seed}, bound {bound}");
        }
    }
}

#[test]
fn no_later_line_takes_a_violation_back() {
    let rules = rules("");
    for seed in 0..200 {
        let [shorter, longer] = [8, 14].map(|length| Run::random(&mut Rng::with_seed(seed), length, 3, 1));
        assert!(longer.lines.starts_with(&shorter.lines));
        let traces = [trace(&shorter.lines, false), trace(&longer.lines, false), trace(&longer.lines, true)];
        for ((text, _), rules) in FORMS.iter().zip(&rules) {
            let verdicts =
                traces.each_ref().map(|trace| check(rules, trace, &Options::default()).rules[0].verdict());
            let fails = verdicts.map(|verdict| verdict == heddle_monitor::Verdict::Fail);
            assert!(fails.is_sorted(), "{text}, seed {seed}");
            assert_eq!(verdicts[1] == heddle_monitor::Verdict::Pass, !fails[2], "{text}, seed {seed}");
        }
    }
}
