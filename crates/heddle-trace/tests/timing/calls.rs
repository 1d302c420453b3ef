//! Calls with one planted fault each, and written cases.

use fastrand::Rng;
use heddle_trace::calls::{Calls, Fault, Outcome, Times};
use heddle_trace::spans::Spans;
use heddle_trace::timing::Clocks;
use heddle_trace::{Finding, Trace};
use serde_json::json;

use crate::{SEEDS, event, trace, written};

/// Each in a few words, with `?` if it is not certain.
fn problems(trace: &Trace) -> Vec<String> {
    let calls = Calls::new(trace, &Spans::new(trace));
    let describe = |fault| match fault {
        Fault::Repeated(step) => format!("repeated {}", step.name()),
        Fault::Missing { step, .. } => format!("missing {}", step.name()),
        Fault::Message(Finding::NeverReceived { by, .. }) => {
            format!("never received by {}", trace.name(by.unwrap()))
        }
        Fault::Message(Finding::NeverSent { .. }) => "never sent".to_owned(),
        Fault::Message(Finding::ReceivedTwice { .. }) => "received twice".to_owned(),
        Fault::Message(Finding::NotAddressed { .. }) => "not addressed".to_owned(),
        Fault::WrongProcess { step, by } => format!("{} not by {}", step.name(), trace.name(by)),
        other => format!("{other:?}"),
    };
    calls
        .problems
        .iter()
        .map(|problem| describe(problem.fault) + if problem.is_certain { "" } else { "?" })
        .collect()
}

#[test]
fn a_step_that_is_dropped_or_repeated_is_the_one_reported() {
    let kinds = ["call", "queue", "dispatch", "accept", "return", "result"];
    for seed in SEEDS {
        let random = &mut Rng::with_seed(seed);
        let (count, step, copies) = (random.usize(2..8), random.usize(..kinds.len()), random.usize(..3));
        let (faulty, mut lines, mut accepted) = (random.usize(..count), Vec::new(), [0; 3]);
        for id in 0..count {
            let (number, client) = (random.usize(..3), format!("client{}", random.u8(..3)));
            let member = &*format!("member{number}");
            let processes = [&*client, "group", "group", member, member, &*client];
            let peers = [Some("group"), None, Some(member), None, None, None];
            for (index, kind) in kinds.into_iter().enumerate() {
                let copies = if (id, index) == (faulty, step) { copies } else { 1 };
                let line = json!({"process": processes[index], "kind": kind, "id": id, "peer": peers[index]});
                lines.extend(vec![line; copies]);
                accepted[number] += if kind == "accept" { copies } else { 0 };
            }
        }
        let mut trace = trace(&lines);
        let expected = match (copies, kinds[step]) {
            (1, _) | (0, "queue") => None,
            (0, kind) => Some(format!("missing {kind}")),
            (_, kind) => Some(format!("repeated {kind}")),
        };
        // A log that may be cut off proves a gap only where the same process has gone on.
        let doubt = if copies == 0 && !matches!(kinds[step], "call" | "accept") { "?" } else { "" };
        assert_eq!(
            problems(&trace),
            Vec::from_iter(expected.clone().map(|problem| problem + doubt)),
            "seed {seed}"
        );
        trace.declare_complete();
        assert_eq!(problems(&trace), Vec::from_iter(expected), "seed {seed}");
        for member in &Calls::new(&trace, &Spans::new(&trace)).groups(&trace)[0].members {
            assert_eq!(member.accepted, accepted[trace.name(member.name)[6..].parse::<usize>().unwrap()]);
        }
    }
}

#[test]
fn written_cases() {
    let cases: &[(&str, &[&str])] = &[
        ("c call id=1 peer=s async=true; s accept id=1", &[]),
        ("c call id=1 peer=s; s accept id=1; c result id=1", &[]),
        (
            "c call id=1 peer=r; r relay id=1 peer=q; q relay id=1 peer=s; s accept id=1; s return id=1; c result id=1",
            &[],
        ),
        (
            "c call id=1 peer=g async=true; g queue id=1; g dispatch id=1 peer=m; m queue id=1; m accept id=1",
            &[],
        ),
        ("c call id=1 peer=s", &["missing accept?"]),
        ("c call id=1 peer=s; s accept id=1", &["missing return?"]),
        ("c call id=1 peer=s; s accept id=1; s exit", &["missing return"]),
        ("c call id=1 peer=g; g dispatch id=1 peer=m; m exit", &["missing accept"]),
        (
            "c call id=1 peer=g async=true; g dispatch id=1 peer=m; x accept id=1; g exit",
            &["missing dispatch"],
        ),
        ("c call id=1 peer=s async=true; s accept id=1; t accept id=1", &["repeated accept"]),
        ("c call id=1 peer=s; s return id=1; s accept id=1; c result id=1", &["OutOfOrder"]),
        ("c call id=1 peer=s; s reject id=1 reason=queue-overflow; c result id=1", &["Rejected"]),
        ("c call id=1 peer=nobody; c reject id=1 reason=no-such-destination", &["Rejected"]),
        (r#"a send id=1 receivers=["b","c"]; b receive id=1"#, &["never received by c?"]),
        (r#"a send id=1 receivers=["b","c"]; b receive id=1; c exit"#, &["never received by c"]),
        (
            r#"a send id=1 receivers=["b","c"]; b receive id=1; c receive id=1; c receive id=1"#,
            &["received twice"],
        ),
        ("b receive id=1; a send id=2; b receive id=2; c receive id=2", &["received twice", "never sent?"]),
        (
            r#"a begin parent=lost data={"otel.status_code":"ERROR"}"#,
            &["ErrorStatus", "MissingParent?", "missing end?"],
        ),
        (r#"a begin data={"level":"ERROR"}; a end"#, &[]),
        ("a call id=1 peer=s; s accept id=1; s return id=1; b result id=1", &["result not by a"]),
        ("a call id=1 peer=s; s accept id=1; z return id=1; a result id=1", &["return not by s"]),
        ("a send id=1 peer=b; c receive id=1; b step", &["not addressed"]),
        (r#"a send peer=b; c receive after=["a:1"]; b step"#, &["not addressed"]),
        ("a send id=1 peer=b; c receive id=1", &[]),
        ("a send id=1 peer=b; c receive id=1 site=b; b step", &[]),
        ("a send id=1 peer=b channel=q capacity=1; c receive id=1; b step", &[]),
        ("b channel channel=q; a send id=1 peer=b channel=q; c receive id=1", &[]),
    ];
    for (events, expected) in cases {
        assert_eq!(problems(&written(events)), *expected, "{events}");
    }
}

#[test]
fn a_peer_is_no_address_in_a_models_run() {
    let lines = [
        json!({"heddle": 1, "model": "m.pml"}),
        json!({"process": "a", "kind": "send", "id": 1, "peer": "b"}),
        json!({"process": "c", "kind": "receive", "id": 1}),
        json!({"process": "b", "kind": "step"}),
    ];
    assert_eq!(crate::read(&String::from_iter(lines.map(|line| format!("{line}\n")))).findings(), []);
}

#[test]
fn calls_that_share_an_id() {
    let cases: &[(&str, usize, &[&str])] = &[
        ("a call peer=s; b call peer=t; s accept; t accept; s return; t return; a result; b result", 2, &[]),
        ("a call peer=s; s accept; s return; a result; a call peer=s; s accept; s return; a result", 2, &[]),
        ("a call peer=s; s accept; s call peer=t; t accept; t return; s result; s return; a result", 2, &[]),
        ("a call peer=s; a call peer=s; s accept; s return; a result", 1, &["repeated call"]),
        ("a call peer=s; b call peer=s; s accept peer=a; s return; a result", 2, &["missing accept?"]),
        ("a call peer=s; b call peer=s; s accept; s accept; a result; b result", 2, &["AmbiguousId?"]),
        ("a call peer=s; a call peer=s; b call peer=s; s accept", 2, &["repeated call", "AmbiguousId?"]),
        ("a call peer=s; b call peer=s; s reject", 2, &["Rejected", "AmbiguousId?"]),
        (
            "a call peer=s; b call peer=s; s accept peer=a; s accept peer=b; s return; s return; a result; b result",
            2,
            &["AmbiguousId?"],
        ),
        (
            "a call peer=s; b call peer=s; s accept peer=a; s accept peer=a; s return peer=a; a result",
            2,
            &["repeated accept", "missing accept?"],
        ),
        (
            "a call peer=g async=true; b call peer=g async=true; g queue peer=a; g dispatch peer=m; g dispatch peer=n;
             g queue peer=b; g dispatch peer=o; m accept; n accept; o accept",
            2,
            &["repeated dispatch"],
        ),
    ];
    for (events, count, expected) in cases {
        let trace = written(&(events.replace(';', " id=1;") + " id=1"));
        assert_eq!(problems(&trace), *expected, "{events}");
        assert_eq!(Calls::new(&trace, &Spans::new(&trace)).all.len(), *count, "{events}");
    }
}

#[test]
fn ids_that_each_caller_counts_give_the_same_calls_as_unique_ones() {
    let kinds = ["call", "queue", "accept", "return", "result"];
    for seed in SEEDS {
        let random = &mut Rng::with_seed(seed);
        let (mut taken, mut counted, mut unique) = ([0; 3], Vec::new(), Vec::new());
        for time in 0..random.usize(1..60) {
            let number = random.usize(..3);
            let (caller, id, step) = (&*format!("c{number}"), taken[number] / 5, taken[number] % 5);
            taken[number] += 1;
            let (process, peer) = if matches!(step, 0 | 4) { (caller, "s") } else { ("s", caller) };
            let line =
                |id| json!({"process": process, "kind": kinds[step], "id": id, "peer": peer, "time": time});
            counted.push(line(id));
            unique.push(line(id * 3 + number));
        }
        let [counted, unique] = [counted, unique].map(|lines| {
            let trace = trace(&lines);
            let calls = Calls::new(&trace, &Spans::new(&trace));
            let mut steps = Vec::from_iter(calls.all.iter().map(|call| call.steps()));
            let mut problems = problems(&trace);
            steps.sort();
            problems.sort();
            (steps, problems)
        });
        assert_eq!(counted, unique, "seed {seed}");
    }
}

#[test]
fn each_return_of_a_call_that_is_executed_twice_follows_its_own_accept() {
    let trace = written(
        "c call id=1 peer=g; g dispatch id=1 peer=m; g dispatch id=1 peer=n; m accept id=1; n accept id=1;
         m return id=1; n return id=1; c result id=1 peer=n",
    );
    assert_eq!(problems(&trace), ["repeated dispatch"]);
    assert!(["m:2", "n:2"].iter().all(|address| trace.causes(event(&trace, address)).is_empty()));
    assert_eq!(trace.causes(event(&trace, "c:2"))[0].event, event(&trace, "n:2"));
}

#[test]
fn spans_pair_up_as_calls() {
    let trace = written(
        r#"root begin site=web role=server type=page time=0; inner begin site=web role=server parent=root time=1; inner end time=2;
           get begin site=web role=client parent=root time=10; serve begin site=api role=server type=get parent=get time=12;
           sql begin site=api role=client type=select parent=serve time=13; sql end time=18; serve end time=22; get end time=25;
           both begin site=web role=client parent=root time=30; both end time=50;
           one begin site=api role=server type=a parent=both time=31; one end time=32;
           two begin site=api role=server type=b parent=both time=41; two end time=43;
           put begin site=web role=producer parent=root time=60; put end time=61;
           take begin site=job role=consumer type=mail parent=put time=90; take end time=99; root end time=70"#,
    );
    let (calls, clocks) = (Calls::new(&trace, &Spans::new(&trace)), Clocks::estimate(&trace));
    assert!(calls.problems.is_empty() && calls.all.iter().all(|call| call.outcome == Outcome::Completed));
    let found = calls.all.iter().map(|call| {
        let Times { queue, execution, total } = call.times(&clocks);
        (
            [call.caller, call.target, call.entry].map(|name| name.map_or("", |name| trace.name(name))),
            [queue, execution, total],
        )
    });
    let expected = [
        (["", "web", "page"], [None, Some(70), None]),
        (["web", "api", "get"], [None, Some(10), Some(15)]),
        (["api", "", "select"], [None, None, Some(5)]),
        (["web", "api", "a"], [None, Some(1), None]),
        (["web", "api", "b"], [None, Some(2), None]),
        (["web", "job", "mail"], [Some(30), Some(9), Some(30)]),
    ];
    assert_eq!(Vec::from_iter(found), expected);
}
