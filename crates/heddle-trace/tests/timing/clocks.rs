//! Offsets against the true ones, and against Floyd and Warshall's closure of the constraints.

use fastrand::Rng;
use heddle_testing::programs::{Features, Program, State, Style};
use heddle_trace::timing::{Clocks, Percentiles};
use heddle_trace::{Order, Trace};
use serde_json::{Value, json};

use crate::{SEEDS, event, read, trace, written};

const EPOCH: i64 = 1_700_000_000_000_000_000;
const MOST_DELAY: i64 = 100;

/// Messages between random sites. `error` gives what a site's clock adds to a true time.
fn messages(random: &mut Rng, sites: usize, count: usize, error: impl Fn(usize, i64) -> i64) -> Trace {
    let (mut lines, mut now) = (Vec::new(), 0);
    for id in 0..count {
        let from = random.usize(..sites);
        for (site, kind) in [(from, "send"), ((from + random.usize(1..sites)) % sites, "receive")] {
            now += random.i64(1..=MOST_DELAY);
            let (process, time) = (format!("{site}.{}", random.u8(..2)), EPOCH + now + error(site, now));
            lines.push(json!({"process": process, "site": site, "kind": kind, "id": id, "time": time}));
        }
    }
    trace(&lines)
}

fn offsets(trace: &Trace, clocks: &Clocks, sites: usize) -> Vec<i64> {
    let mut offsets = vec![0; sites];
    for correction in &clocks.corrections {
        offsets[trace.name(correction.site).parse::<usize>().unwrap()] = correction.offset as i64;
    }
    offsets
}

/// Each message as the two sites, and by how much its send's time exceeds its receive's.
fn leads(trace: &Trace) -> Vec<(usize, usize, i64)> {
    let site = |event| trace.name(trace.row(event).site.unwrap()).parse::<usize>().unwrap();
    let time = |event| trace.row(event).time().unwrap() as i64;
    let ends = trace.messages().iter().map(|message| (message.send.unwrap(), message.receive.unwrap()));
    ends.map(|(send, receive)| (site(send), site(receive), time(send) - time(receive))).collect()
}

#[track_caller]
fn assert_causal(trace: &Trace, clocks: &Clocks) {
    let order = Order::new(trace);
    let timed =
        Vec::from_iter(trace.order().iter().filter_map(|&event| Some((event, clocks.corrected(event)?))));
    for (earlier, first) in &timed {
        assert!(timed.iter().all(|(later, second)| !order.precedes(*earlier, *later) || first <= second));
    }
}

#[test]
fn constant_errors_are_mended_by_offsets_that_go_no_further_than_they_must() {
    let mut corrected = 0;
    for seed in SEEDS {
        let random = &mut Rng::with_seed(seed);
        let (sites, count) = (random.usize(2..9), random.usize(1..40));
        let errors = Vec::from_iter((0..sites).map(|_| random.i64(-2000..2000) * random.i64(0..2)));
        let trace = messages(random, sites, count, |site, _| errors[site]);
        let clocks = Clocks::estimate(&trace);
        assert_eq!((clocks.drifts, clocks.moved), (false, 0), "seed {seed}");
        assert_causal(&trace, &clocks);
        let (offsets, leads) = (offsets(&trace, &clocks, sites), leads(&trace));
        let fits = |site: usize, offset: i64| {
            let at = |other: usize| if other == site { offset } else { offsets[other] };
            leads.iter().all(|&(from, to, lead)| at(to) >= at(from) + lead)
        };
        assert_eq!(clocks.corrections.is_empty(), leads.iter().all(|(.., lead)| *lead <= 0));
        for correction in &clocks.corrections {
            let (site, offset) = (trace.name(correction.site).parse().unwrap(), correction.offset as i64);
            assert!(fits(site, offset) && !fits(site, offset - offset.signum()), "seed {seed}");
            let limit = correction.limit.map(|limit| limit as i64);
            assert!(fits(site, limit.unwrap_or(offset * 1_000_000)), "seed {seed}");
            assert!(limit.is_none_or(|limit| !fits(site, limit + offset.signum())), "seed {seed}");
            corrected += 1;
        }
    }
    assert!(corrected > 300);
}

#[test]
fn only_the_wrong_clocks_are_corrected_and_to_within_a_delay() {
    for seed in 0..30 {
        let random = &mut Rng::with_seed(seed);
        let mut errors = [0; 8];
        (errors[0], errors[1]) = (random.i64(1000..1_000_000), -random.i64(1000..1_000_000));
        random.shuffle(&mut errors);
        let trace = messages(random, errors.len(), 500, |site, _| errors[site]);
        let offsets = offsets(&trace, &Clocks::estimate(&trace), errors.len());
        for (offset, error) in offsets.into_iter().zip(errors) {
            let left = error + offset;
            assert!(left.abs() <= MOST_DELAY.min(error.abs()), "seed {seed}: {error}, {offset}");
        }
    }
}

#[test]
fn drift_is_reported_exactly_when_no_constant_offsets_exist() {
    let mut drifting = 0;
    for seed in SEEDS {
        let random = &mut Rng::with_seed(seed);
        let (sites, count) = (random.usize(2..9), random.usize(1..30));
        let rates = Vec::from_iter((0..sites).map(|_| random.i64(-15..15)));
        let trace = messages(random, sites, count, |site, now| now * rates[site] / 100);
        let mut longest = vec![vec![i64::MIN / 4; sites]; sites];
        for (from, to, lead) in leads(&trace) {
            longest[from][to] = longest[from][to].max(lead);
        }
        for step in 0..sites.pow(3) {
            let (by, from, to) = (step / sites / sites, step / sites % sites, step % sites);
            longest[from][to] = longest[from][to].max(longest[from][by] + longest[by][to]);
        }
        let clocks = Clocks::estimate(&trace);
        assert_eq!(clocks.drifts, (0..sites).any(|site| longest[site][site] > 0), "seed {seed}");
        assert_eq!(clocks.drifts, clocks.moved > 0, "seed {seed}");
        assert_causal(&trace, &clocks);
        drifting += usize::from(clocks.drifts);
    }
    assert!((50..250).contains(&drifting), "{drifting}");
}

#[test]
fn any_times_at_all_are_made_to_agree_with_any_run() {
    for seed in SEEDS {
        let random = &mut Rng::with_seed(seed);
        let text =
            State::new(&Program::random(seed, Features::ALL)).run(seed, 100).write(Style::default()).text;
        let timed = text.lines().map(|line| {
            let mut line: Value = serde_json::from_str(line).unwrap();
            line["time"] =
                [json!(null), json!(0), json!(u64::MAX), json!(random.u64(..1000)), json!(random.u64(..))]
                    [random.usize(..5)]
                .clone();
            format!("{line}\n")
        });
        let trace = read(&timed.collect::<String>());
        let clocks = Clocks::estimate(&trace);
        assert_causal(&trace, &clocks);
        crate::processes::assert_sums(&trace, &clocks);
    }
}

#[test]
fn a_long_chain_of_sites_is_no_drift() {
    let hop = |site: u64| {
        let time = 1_000_000 - site;
        [
            json!({"process": site, "kind": "receive", "id": site, "time": time}),
            json!({"process": site, "kind": "send", "id": site + 1, "time": time}),
        ]
    };
    let clocks = Clocks::estimate(&trace(&Vec::from_iter((0..5000).rev().flat_map(hop))));
    assert_eq!((clocks.drifts, clocks.moved, clocks.duration()), (false, 0, 0));
}

#[test]
fn an_event_with_no_time_hides_no_skew() {
    let trace = written("a step time=500; a send id=m; b receive id=m; b step time=200");
    let clocks = Clocks::estimate(&trace);
    let [correction] = clocks.corrections[..] else { panic!() };
    assert_eq!((trace.name(correction.site), correction.offset), ("b", 300));
    assert_eq!(correction.evidence, Some(["a:1", "b:2"].map(|address| event(&trace, address))));
    assert_eq!(
        [clocks.corrected(event(&trace, "b:1")), clocks.corrected(event(&trace, "b:2"))],
        [None, Some(500)]
    );
}

#[test]
fn the_halves_of_a_rendezvous_may_be_written_in_either_order() {
    let trace = written(
        "a step time=1; a send id=m channel=c capacity=0 time=12; b step time=2; b receive id=m time=10",
    );
    let clocks = Clocks::estimate(&trace);
    assert_eq!((clocks.corrections.len(), clocks.moved), (0, 0));
    assert_eq!(clocks.corrected(event(&trace, "a:2")), Some(10));
}

#[test]
fn a_clock_that_jumps_back_moves_events_and_no_site() {
    let trace = written("a step time=50; a step time=20; a step time=60");
    let clocks = Clocks::estimate(&trace);
    assert_eq!((clocks.moved, clocks.furthest_moved), (1, Some((event(&trace, "a:2"), 30))));
    assert_eq!((clocks.corrections.len(), clocks.duration()), (0, 10));
}

#[test]
fn percentiles_are_those_of_the_sorted_list() {
    assert_eq!(Percentiles::of(&mut []), None);
    for seed in SEEDS {
        let random = &mut Rng::with_seed(seed);
        let most = u64::MAX >> random.u32(..64);
        let mut values = Vec::from_iter((0..=seed).map(|_| random.u64(..=most)));
        let found = Percentiles::of(&mut values).unwrap();
        values.sort_unstable();
        let covers = |value: u64, percent| {
            values.iter().filter(|other| **other <= value).count() * 100 >= percent * values.len()
        };
        let expected = [0, 50, 90, 99, 100]
            .map(|percent| *values.iter().find(|value| covers(**value, percent)).unwrap());
        assert_eq!([found.min, found.p50, found.p90, found.p99, found.max], expected);
    }
}
