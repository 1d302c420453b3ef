//! Trees of spans whose critical paths, and whose causes of slowness, are known as they are made.

use std::collections::BTreeMap;

use fastrand::Rng;
use heddle_trace::spans::Spans;
use heddle_trace::timing::{Clocks, Contrast, Profile, Requests};
use serde_json::{Value, json};

use crate::{SEEDS, trace, written};

#[derive(Default)]
struct Forest {
    lines: Vec<Value>,
    count: usize,
    request: usize,
}

/// A span that has ended.
struct Ended {
    process: usize,
    end: u64,
    /// Each operation's own time on the span's critical path.
    path: BTreeMap<String, u64>,
}

impl Forest {
    fn begin(&mut self, name: &str, parent: Option<usize>, time: u64, data: Value) -> usize {
        self.count += 1;
        let after = Vec::from_iter(parent.map(|parent| format!("{parent}:1")));
        self.lines.push(json!({
            "process": self.count, "kind": "begin", "site": "service", "type": name, "time": time,
            "trace": self.request, "parent": parent, "after": after, "data": data,
        }));
        self.count
    }

    fn end(&mut self, process: usize, time: u64, awaited: &[usize]) {
        let after = Vec::from_iter(awaited.iter().map(|child| format!("{child}:2")));
        self.lines.push(json!({"process": process, "kind": "end", "time": time, "after": after}));
    }

    /// Works, starts some children at once and waits for them all, and so on. It leaves some children to run on.
    fn random(&mut self, random: &mut Rng, parent: Option<usize>, start: u64, depth: u32) -> Ended {
        let name = format!("op{}", random.u8(..5));
        let process = self.begin(&name, parent, start, json!({}));
        let (mut now, mut path, mut awaited) = (start, BTreeMap::new(), Vec::new());
        for stage in (0..=random.u32(..=depth.min(3))).rev() {
            let work = random.u64(1..1 << 30);
            now += work;
            *path.entry(name.clone()).or_default() += work;
            if stage == 0 {
                break;
            }
            let children = Vec::from_iter(
                (0..random.u8(1..4)).map(|_| self.random(random, Some(process), now, depth - 1)),
            );
            let children = &children[usize::from(random.bool())..];
            awaited.extend(children.iter().map(|child| child.process));
            if let Some(last) = children.iter().max_by_key(|child| child.end) {
                now = last.end;
                last.path.iter().for_each(|(name, time)| *path.entry(name.clone()).or_default() += time);
            }
        }
        self.end(process, now, &awaited);
        Ended { process, end: now, path }
    }
}

#[test]
fn the_critical_path_goes_through_the_child_that_each_stage_waited_for_last() {
    for seed in SEEDS {
        let mut forest = Forest::default();
        let root = forest.random(&mut Rng::with_seed(seed), None, 0, 3);
        let trace = trace(&forest.lines);
        let (clocks, spans) = (Clocks::estimate(&trace), Spans::new(&trace));
        let requests = Requests::new(&trace, &clocks, &spans, |_| true);
        let shares = requests.shares().into_iter().map(|share| (share.label.name.unwrap(), share.length));
        assert_eq!(BTreeMap::from_iter(shares), root.path, "seed {seed}");
        let tree = requests.critical_tree(&requests.groups[0]);
        assert_eq!((tree[0].total, tree.iter().map(|branch| branch.own).sum()), (root.end, root.end));
        let service = &Profile::new(&trace, &clocks, &spans).breakdowns[0];
        let durations = spans.all.iter().map(|span| clocks.between(span.begin, span.end.unwrap()).unwrap());
        assert_eq!(service.executing + service.for_result, durations.sum::<u64>());
    }
}

#[test]
fn a_slight_overlap_does_not_hide_a_child_and_a_deep_tree_needs_no_deep_stack() {
    let overlapping = written(
        r#"r begin type=r time=0; a begin type=a parent=r after=["r:1"] time=0; a end time=1001;
           b begin type=b parent=r after=["r:1"] time=1000; b end time=1500; r end after=["a:2","b:2"] time=1500"#,
    );
    let mut forest = Forest::default();
    (0..20_000).for_each(|depth| _ = forest.begin("b", Some(depth).filter(|depth| *depth > 0), 0, json!({})));
    (1..=20_000)
        .rev()
        .for_each(|span| forest.end(span, 7, &Vec::from_iter(Some(span + 1).filter(|_| span < 20_000))));
    for (trace, longest, branches) in [(overlapping, 1000, 3), (trace(&forest.lines), 7, 20_000)] {
        let (clocks, spans) = (Clocks::estimate(&trace), Spans::new(&trace));
        let requests = Requests::new(&trace, &clocks, &spans, |_| true);
        assert_eq!(
            (requests.shares()[0].length, requests.critical_tree(&requests.groups[0]).len()),
            (longest, branches)
        );
    }
}

/// `request` gives the attributes of a request's root, and the durations of its queries in turn.
fn contrast(seed: u64, mut request: impl FnMut(&mut Rng) -> (Value, Vec<u64>)) -> Contrast {
    let (mut forest, random) = (Forest::default(), &mut Rng::with_seed(seed));
    for number in 0..1000 {
        forest.request = number;
        let (mut data, queries) = request(random);
        (data["id"], data["region"], data["port"]) =
            (format!("r{number}").into(), random.u8(..3).into(), random.u16(..).into());
        let (root, mut now, mut awaited) =
            (forest.begin("get", None, 0, data), random.u64(100..200), Vec::new());
        for duration in queries {
            let data = json!({"shard": random.u8(..4), "otel.status_code": if duration > 5000 { "ERROR" } else { "OK" }});
            awaited.push(forest.begin("query", Some(root), now, data));
            now += duration;
            forest.end(forest.count, now, &[]);
        }
        forest.end(root, now, &awaited);
    }
    let trace = trace(&forest.lines);
    let (clocks, spans) = (Clocks::estimate(&trace), Spans::new(&trace));
    let requests = Requests::new(&trace, &clocks, &spans, |_| true);
    let contrast = requests.contrast(&requests.groups[0], 0.1).unwrap();
    let extra: f64 = contrast.operations.iter().map(|each| each.extra()).sum();
    assert!((extra - (contrast.slow.mean - contrast.fast.mean) as f64).abs() <= 1.0);
    assert_eq!((contrast.slow.requests, contrast.fast.requests), (100, 500));
    contrast
}

fn tests(contrast: &Contrast) -> Vec<String> {
    contrast.attributes.iter().map(|each| format!("{} {} {}", each.key, each.relation, each.value)).collect()
}

#[test]
fn a_planted_cause_is_found_and_nothing_else() {
    for seed in 0..5 {
        let repeated = contrast(seed, |random| match random.u8(..100) {
            ..15 => (json!({"cache": "miss"}), vec![1000; 12]),
            _ => (json!({"cache": "hit"}), vec![1000]),
        });
        let worst = &repeated.operations[0];
        assert_eq!(
            (worst.label.name.as_deref(), worst.fast.calls, worst.slow.calls),
            (Some("query"), 1.0, 12.0)
        );
        assert_eq!((worst.extra(), tests(&repeated)), (11_000.0, vec!["cache = \"miss\"".to_owned()]));
        assert_eq!(repeated.slow.examples[0].duration, repeated.slow.max);

        let large = contrast(seed, |random| {
            let rows = if random.u8(..100) < 15 { random.u64(500..503) } else { random.u64(..100) };
            (json!({"rows": rows}), vec![if rows < 500 { 1000 } else { 9000 }])
        });
        assert_eq!(tests(&large), ["rows >= 500", "otel.status_code = \"ERROR\""]);
        assert_eq!(
            (large.slow.with_errors, large.fast.with_errors, large.operations[0].slow.errors),
            (100, 0, 1.0)
        );

        assert_eq!(tests(&contrast(seed, |random| (json!({}), vec![random.u64(..5000)]))), [""; 0]);
    }
}
