//! Models made for one purpose each: large, deep, tangled or endless.

use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Instant;

use heddle_model::generate::{Style, generate};

use super::*;
use crate::store::Region;
use crate::{Ending, Lossy};

/// Three counters that go round by themselves: `size` cubed states.
fn counters(size: u32, more: &str) -> Subject {
    Subject::new(&format!(
        "short n[3]; active [3] proctype count() {{ do :: n[_pid] = (n[_pid] + 1) % {size} od }} {more}"
    ))
}

fn endings(outcome: &Outcome) -> Vec<Ending> {
    outcome.finds.iter().map(|run| run.ending).collect()
}

#[test]
fn many_threads_count_a_large_space_exactly() {
    for threads in [1, 2, 5] {
        let outcome =
            counters(60, "").search(&Way { native: true, ..Way::with(|all| all.threads = threads) });
        assert_eq!((outcome.end, outcome.states, outcome.transitions), (End::Complete, 216_000, 648_000));
        assert!(outcome.depth == 177 || threads > 1 && outcome.depth < 177);
    }
}

#[test]
fn compressed_states_are_counted_and_traced_exactly() {
    let subject = Subject::new(
        "int wide[96]; byte n[3];
         active [3] proctype count() { do :: d_step { n[_pid] < 31 -> n[_pid]++; wide[_pid * 32 + n[_pid]] = -n[_pid] * 60000000 } od }",
    );
    let way = Way::with(|all| (all.keep_going, all.memory) = (true, 14 << 20));
    for outcome in [subject.search(&way), subject.search(&way.fast())] {
        assert_eq!((outcome.end, outcome.states), (End::Complete, 32_768));
        assert!(outcome.peak_bytes < outcome.states * subject.layout.words() as u64 * 8);
        assert_eq!(subject.stories(&outcome)[0].steps.len(), 93 * 3);
    }
}

#[test]
fn limits_end_a_search_that_would_not() {
    let endless_inside =
        "int n; active proctype p() { atomic { do :: n++ :: n = n + 3 :: n == -1 -> break od } }";
    for subject in [counters(30_000, ""), Subject::new(endless_inside)] {
        let outcome = subject.search(&Way::with(|all| all.memory = 3 << 20));
        assert_eq!((outcome.end, outcome.peak_bytes <= 3 << 20), (End::Limit(Limit::Memory), true));
        let outcome =
            subject.search(&Way::with(|all| all.deadline = Some(Instant::now() + Duration::from_millis(20))));
        assert_eq!(outcome.end, End::Limit(Limit::Time));
        assert_eq!(
            subject.search(&Way { interrupted: true, ..Way::default() }).end,
            End::Limit(Limit::Interrupted)
        );
    }
}

#[test]
fn a_successor_that_is_built_in_vain_leaves_no_mark() {
    let subject = Subject::new(
        "byte n; active proctype p() { end: do :: d_step { n < 3 -> n++ } :: d_step { n == 7 -> n = 9 } od }",
    );
    let way = Way::with(|all| all.keep_going = true);
    for outcome in [subject.search(&way), subject.search(&way.fast())] {
        assert_eq!((outcome.end, outcome.states, outcome.transitions), (End::Complete, 4, 3));
        assert_eq!(outcome.taken.iter().filter(|&&taken| taken).count(), 1);
    }
}

#[test]
fn code_compiles_while_huge_regions_are_mapped() {
    let body = "n[_pid] = (n[_pid] + 1) % 7; ".repeat(40);
    let subject = Subject::new(&format!("byte n[40]; active [40] proctype p() {{ {body} }}"));
    let code = generate(&subject.model, &subject.layout, Style::Fast);
    std::thread::scope(|scope| {
        let compiler = scope.spawn(|| heddle_jit::compile(&code, 1, &AtomicBool::new(false)).map(|_| ()));
        let mut regions = Vec::new();
        while !compiler.is_finished() && regions.len() < 2000 {
            regions.push(Region::<AtomicU64>::new(1 << 29, 0));
            std::thread::sleep(Duration::from_micros(200));
        }
        compiler.join().unwrap().unwrap();
    });
}

#[test]
fn diamonds_inside_an_atomic_sequence_do_not_multiply() {
    let subject = Subject::new(
        "byte i, n; active proctype p() { atomic { do :: i < 60 -> i++; if :: n++ :: skip fi :: else -> break od }; n < 99 }",
    );
    let outcome = subject.search(&Way::default());
    assert_eq!((outcome.end, outcome.states), (End::Complete, 1 + 61 * 3));
}

#[test]
fn an_atomic_loop_is_an_error_only_with_no_way_out() {
    let closed =
        Subject::new("byte n; active proctype p() { atomic { skip; do :: n = (n + 1) % 3 :: n = 0 od } }");
    let outcome = closed.search(&Way::default());
    assert!(matches!(
        (&endings(&outcome)[..], closed.stories(&outcome).len()),
        ([Ending::EndlessAtomic(_)], 1)
    ));

    let text = "byte n; active proctype p() { atomic { skip; do :: n = 1 - n :: break od }; n = 2 }";
    assert_eq!(Subject::new(text).search(&Way::default()).end, End::Complete);
    let claimed = format!("{text} never {{ accept: do :: n != 2 od }}");
    for (text, shape) in [(text, Shape::NonProgressCycle), (&claimed, Shape::AcceptingCycle)] {
        for fair in [false, true] {
            let subject = Subject::new(text);
            let outcome = subject.search(&Way { shape: Some(shape), ..Way::with(|all| all.fair = fair) });
            assert!(matches!(
                (&endings(&outcome)[..], subject.stories(&outcome).len()),
                ([Ending::Cycle(_)], 1)
            ));
        }
    }
}

#[test]
fn a_dive_finds_a_deep_bug_and_its_run_is_shortened() {
    let subject = counters(30_000, "active proctype watch() { end: n[1] == 900 -> assert(false) }");
    let outcome = subject.search(&Way { native: true, ..Way::with(|all| all.memory = 256 << 20) });
    assert_eq!(outcome.end, End::Settled);
    assert!(outcome.depth < 900 && subject.stories(&outcome)[0].steps.len() >= 902);

    let (shallow, way) = (
        counters(12, "active proctype watch() { end: n[0] + n[1] + n[2] == 33 -> assert(false) }"),
        Way::default(),
    );
    let outcome = shallow.search(&Way { eager: true, ..way });
    assert!(shallow.stories(&outcome)[0].steps.len() < 70);
}

#[test]
fn a_bug_that_one_process_reaches_alone_gets_a_run_without_the_others() {
    let subject = Subject::new(
        "short n[4]; active [4] proctype count() { do :: n[_pid] = (n[_pid] + 1) % 30000; assert(n[0] < 700) od }",
    );
    let outcome = subject.search(&Way { native: true, ..Way::with(|all| all.memory = 256 << 20) });
    assert_eq!((outcome.end, subject.stories(&outcome)[0].steps.len()), (End::Settled, 1400));
}

#[test]
fn a_cycle_is_found_long_before_the_space_ends() {
    let subject = counters(30_000, "bit b; active proctype flip() { accept: do :: b = !b od }");
    let outcome = subject.search(&Way { shape: Some(Shape::AcceptingCycle), ..Way::default() });
    assert_eq!((outcome.end, subject.stories(&outcome)[0].steps.len()), (End::Settled, 2));
}

#[test]
fn lossy_searches_find_bugs_and_never_pass() {
    let (sound, faulty) =
        (counters(20, ""), counters(20, "active proctype watch() { assert(n[0] + n[1] + n[2] < 57) }"));
    for lossy in [Lossy::Bitstate, Lossy::HashCompaction, Lossy::Swarm(3)] {
        let way = Way::with(|all| (all.lossy, all.threads) = (Some(lossy), 2));
        let outcome = sound.search(&way);
        assert!(matches!(outcome.end, End::Limit(Limit::Lossy { coverage: 990_000.. })));
        assert!((7990..=8010).contains(&outcome.states), "{}", outcome.states);
        let outcome = faulty.search(&way);
        assert_eq!((outcome.end, faulty.stories(&outcome).len()), (End::Settled, 1));
    }
    let cramped =
        counters(60, "").search(&Way::with(|all| (all.lossy, all.memory) = (Some(Lossy::Bitstate), 40_000)));
    assert!(matches!(cramped.end, End::Limit(Limit::Lossy { coverage: ..900_000 })));
}
