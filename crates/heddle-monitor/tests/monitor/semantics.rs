//! What rules see of a trace.

use heddle_monitor::{Coverage, Goal, Options, Query, Rules, Source, Standing, Value, Verdict, check, find};

use crate::{report, trace};

/// Each line is `process kind type`, and perhaps further fields as JSON.
fn lines(short: &[&str]) -> String {
    let line = |short: &&str| {
        let words: Vec<&str> = short.splitn(4, ' ').collect();
        let kind = if words[2] == "-" { String::new() } else { format!(r#","type":"{}""#, words[2]) };
        let more = words.get(3).map_or(String::new(), |more| format!(",{more}"));
        format!("{{\"process\":\"{}\",\"kind\":\"{}\"{kind}{more}}}\n", words[0], words[1])
    };
    short.iter().map(line).collect()
}

fn standing(rule: &str, short: &[&str], is_complete: bool) -> Option<Standing> {
    report(rule, &trace(&lines(short), is_complete)).rules[0].findings.first().map(|finding| finding.standing)
}

#[test]
fn patterns_read_fields_and_what_is_inherited() {
    let trace = trace(
        &lines(&[
            r#"1 send data "id":"m","channel":"c","site":"east","time":5,"data":{"a\"}":"]","s":{"tx":9},"t\u0078" : "4", "l":[[1,2], {"y":1,"x":2.50}]}"#,
            r#"2 receive - "id":"m","text":"took 12 s","odd name":{"x":1}"#,
            r#"1 call print "id":"k","peer":"2","data":["job",7]"#,
            r#"2 accept - "id":"k""#,
            r#"2 return - "id":"k","data":{"ok":true}"#,
            r#"w[0] begin GET "trace":"t1","data":{"http.status":500}"#,
            "w[0] end -",
        ]),
        true,
    );
    let cases = [
        ("data", "1:1 2:1"),
        ("type == data && kind != send", "2:1"),
        ("receive(channel == c, peer == 1, data.tx == 4)", "2:1"),
        ("data.l[1].x == 2.5 && data.l[0] == '[1,2]' && data.l[2] == null", "1:1 2:1"),
        (r#"send(data.l[1] == '{"x":2.5,"y":1}', data.'a"}' == ']')"#, "1:1"),
        ("site == east && time < 6", "1:1"),
        (r"text matches '\d+ s' && line['odd name'].x == 1", "2:1"),
        ("print(data[1] == 7)", "1:2 2:2 2:3"),
        ("return(data.ok) || id == nothing", "2:3"),
        ("end('GET', process == w[0], trace == t1, data['http.status'] >= 500)", "w[0]:2"),
    ];
    for (pattern, expected) in cases {
        let query = Query::parse(Source::new("pattern", pattern), []).unwrap();
        let mut found: Vec<String> =
            find(&query, &trace).into_iter().map(|event| trace.address(event)).collect();
        found.sort();
        assert_eq!(found.join(" "), expected, "{pattern}");
    }
}

#[test]
fn keys_are_equal_just_when_their_values_are() {
    let values = [
        "4",
        "\"4\"",
        "4.0",
        "\"04\"",
        "-4",
        "18446744073709551615",
        "18446744073709551614",
        "[1, 2]",
        "[1,2]",
    ];
    let short: Vec<String> =
        values.iter().map(|value| format!(r#"p mark x "data":{{"k":{value},"j":"a"}}"#)).collect();
    let trace = trace(&lines(&Vec::from_iter(short.iter().map(String::as_str))), true);
    for key in ["k", "j, data.k, process"] {
        let report = &report(&format!("invariant count(x) <= 1 per {key}"), &trace).rules[0];
        assert_eq!((report.keys, report.count(Standing::Happened)), (6, 2), "{key}");
        assert!(report.findings[0].key.contains(&Value::Integer(4)));
    }
}

#[test]
fn a_slip_of_the_pen_is_no_pass() {
    let trace = trace(
        &lines(&[r#"p mark go "data":{"tx":1}"#, r#"p mark stop "data":{"tx":1}"#, "p mark other"]),
        true,
    );
    let cases = [
        ("every stop preceded by go per tx", Verdict::Pass),
        ("every stpo preceded by go", Verdict::Inconclusive),
        ("~[stop; -> go || og]", Verdict::Inconclusive),
        ("~[stop; -> go] among abort", Verdict::Inconclusive),
        ("rare abort ~[stop; -> go] among abort", Verdict::Pass),
        ("every stop preceded by go per xt", Verdict::Inconclusive),
        ("~[other; -> go] per tx", Verdict::Inconclusive),
        ("invariant sum(go, amount) < 5", Verdict::Inconclusive),
        ("rare abort ~[stop; -> mark(abort)]", Verdict::Pass),
        ("never crash", Verdict::Pass),
        ("never go(data.tx > 1)", Verdict::Pass),
        ("never go(data.xt > 0)", Verdict::Inconclusive),
        ("never og", Verdict::Inconclusive),
        ("rare og never og", Verdict::Pass),
        ("ltl always data.tx == 1", Verdict::Fail),
        ("ltl eventually stop per tx", Verdict::Pass),
        ("ltl eventually commit per tx", Verdict::Fail),
    ];
    for (rule, verdict) in cases {
        assert_eq!(report(rule, &trace).verdict(), verdict, "{rule}");
    }
}

#[test]
fn what_a_log_may_have_lost_is_open() {
    let asked = ["p mark ask"];
    for rule in ["every ask followed by answer", "~[ask; -> $]", "ltl always (ask -> eventually answer)"] {
        assert_eq!(standing(rule, &asked, false), Some(Standing::Open));
        assert_eq!(standing(rule, &asked, true), Some(Standing::Happened));
    }
    let rule = "every answer preceded by ask";
    assert_eq!(standing(rule, &["p mark answer"], false), Some(Standing::Happened));
    for gap in [r#"p receive - "id":"lost""#, r#"p begin - "parent":"lost""#, r#"p accept - "id":"lost""#] {
        assert_eq!(standing(rule, &[gap, "p mark answer"], false), Some(Standing::Open), "{gap}");
        assert_eq!(standing(rule, &[gap, "p mark answer"], true), Some(Standing::Happened));
        assert!(standing(rule, &[gap, "p mark answer", "q mark answer"], false).unwrap().is_violation());
    }
}

#[test]
fn only_a_wait_that_proves_it_is_a_refusal() {
    let waits = |offers: &str| ["b receive put".to_owned(), format!(r#"b wait - "offers":[{offers}]"#)];
    let (put, get) = (r#"{"kind":"receive","type":"put"}"#, r#"{"kind":"receive","type":"get"}"#);
    let cases = [
        ("a[put; -> get] per process", put.to_owned(), true),
        ("a[put; -> get(process == b)]", put.to_owned(), true),
        ("a[put; -> get]", put.to_owned(), false),
        ("a[put; -> get(process == c)]", put.to_owned(), false),
        ("a[put; -> get] per process", format!("{put},{get}"), false),
        ("a[put; -> get] per process", format!(r#"{put},{{"kind":"timer"}}"#), false),
        ("a[put; -> get] among timer per process", format!(r#"{put},{{"kind":"timer","type":"t"}}"#), true),
        ("a[put; -> get] per process", r#"{"kind":"receive"}"#.to_owned(), false),
    ];
    for (rule, offers, refuses) in cases {
        let short = waits(&offers);
        assert_eq!(standing(rule, &[&short[0], &short[1]], true).is_some(), refuses, "{rule} {offers}");
    }
    let rejected = [r#"c mark open"#, r#"c call print "id":"1","peer":"s""#, r#"s reject - "id":"1""#];
    assert_eq!(standing("a[open; -> accept(print)]", &rejected, true), Some(Standing::Happened));
    assert_eq!(standing("a[open; -> accept(scan)]", &rejected, true), None);
}

#[test]
fn coverage_adds_up_over_runs() {
    let rules = Rules::parse("p[put; -> put] when count(put) < 2 among get per process").unwrap();
    let full = r#"b wait - "offers":[{"kind":"receive","type":"get"}]"#;
    let runs = [
        lines(&["b receive put", "b receive put"]),
        lines(&["b receive put", "b receive get", "b receive put", full]),
    ];
    let mut coverage = Coverage::new(&rules);
    for (run, met) in runs.iter().zip([[true, false], [false, true]]) {
        assert!(!coverage.is_covered(0));
        let report = check(&rules, &trace(run, true), &Options::default());
        assert_eq!(report.coverage.goals(0), [(Goal::Seen, met[0]), (Goal::Refused, met[1])]);
        coverage.merge(&report.coverage);
    }
    assert!(coverage.is_covered(0));
}

#[test]
fn a_search_that_runs_out_is_no_pass() {
    let short: Vec<String> =
        (0..40).flat_map(|index| [format!("p{index} mark x"), format!("p{index} mark y")]).collect();
    let trace = trace(&lines(&Vec::from_iter(short.iter().map(String::as_str))), true);
    let standing = |rule: &str| {
        let report =
            check(&Rules::parse(rule).unwrap(), &trace, &Options { budget: 10_000, ..Options::default() });
        (report.verdict(), report.rules[0].findings.first().map(|finding| finding.standing))
    };
    assert_eq!(
        standing("invariant count(x) * count(y) <= 1600"),
        (Verdict::Inconclusive, Some(Standing::Undecided))
    );
    assert_eq!(
        standing("invariant count(x) * count(y) < 1600"),
        (Verdict::Fail, Some(Standing::AtLeastCouldHappen))
    );
    assert_eq!(standing("invariant 0 <= count(x) - count(y) <= 40"), (Verdict::Pass, None));
    assert_eq!(standing("invariant count(x) - count(y) < 40"), (Verdict::Fail, Some(Standing::CouldHappen)));
}

#[test]
fn a_barrier_orders_thousands_of_processes() {
    let run = |joined: usize| {
        let each = |count: usize, line: &str| {
            Vec::from_iter((0..count).map(|index| line.replace('N', &index.to_string())))
        };
        let phases = [
            each(3_000, "wN mark x"),
            each(3_000, "wN mark y"),
            each(3_000, "wN exit -"),
            each(joined, r#"main join - "peer":"wN""#),
            each(3_000, r#"main spawn - "peer":"vN""#),
            each(3_000, "vN mark z"),
        ];
        trace(&lines(&Vec::from_iter(phases.iter().flatten().map(String::as_str))), true)
    };
    let (whole, leaky) = (run(3_000), run(2_999));
    for rule in
        ["~[z; -> x]", "~[x; -> z] among y", "never y concurrent with z", "invariant count(z) <= count(y)"]
    {
        assert_eq!(
            [&whole, &leaky].map(|trace| report(rule, trace).verdict()),
            [Verdict::Pass, Verdict::Fail],
            "{rule}"
        );
    }
}

#[test]
fn events_that_wait_for_their_causes_are_not_judged() {
    let short = ["p mark x", r#"q receive x "id":"late""#, "q wait -", "q mark y", "q mark y"];
    let mut events = heddle_trace::Events::new(heddle_trace::Detail::All);
    events.read("test", lines(&short).as_bytes()).unwrap();
    let report = report("never y a[x; -> y] per process", &heddle_trace::Trace::growing(events).unwrap());
    assert!(report.rules.iter().all(|rule| rule.findings.is_empty() && rule.keys == 1));
}
