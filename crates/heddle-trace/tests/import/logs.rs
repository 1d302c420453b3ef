use heddle_trace::Relation::{Before, Concurrent};
use serde_json::json;

use super::*;

const WORDS: &str = r#"[[log]]
pattern = '^(?<time>\d+) (?<who>\w+) (?<verb>\w+) ?(?<what>\w+)?'
process = "{who}"
kind = "{verb}"
key = "{what}"
time = "{time}"
time_format = "ms"
"#;

fn mapped(mapping: &str, log: &str) -> Result<Trace, Error> {
    load(&[("heddle.toml", mapping), ("app.log", log)], "app.log", &Options::default())
}

#[test]
fn paths_reach_into_objects_lists_and_dotted_keys() {
    let mapping = r#"
        [check]
        anything = "is left alone"
        [[log]]
        process = "{host.name}/{ids.1}"
        site = "{host.name}"
        time = "{t}"
        data = { size = "{m.size}", whole = "{m}", label = "{{{m.size}}}" }
        [[log.rule]]
        when = { m.size = 1 }
        skip = true
        [[log.rule]]
        when = { m.ok = true, note = 'to (?<to>.*)' }
        kind = "send"
        key = ["a/b", "{m.size}", "{m.absent}"]
        receivers = "{to}"
    "#;
    let log = r#"{"host":{"name":"h"},"ids":[5,6],"t":1700000000.123456789,"m":{"size":10,"ok":true},"note":"to x, y"}
        a banner
        {"host.name":"h","ids":[0,6.0],"m":7}
        {"host":{"name":"h"},"m":{"size":1}}
        {"other":1}"#;
    let trace = mapped(mapping, log).unwrap();
    let expected = [
        r#"{"process":"h/6","kind":"send","id":"a\\/b/10/","data":{"label":"{10}","size":10,"whole":{"size":10,"ok":true}},"time":1700000000123456789,"site":"h","receivers":["x","y"]}"#,
        r#"{"process":"h/6","kind":"step","data":{"whole":7},"site":"h"}"#,
    ];
    assert_eq!(lines(&trace), expected);
    assert_eq!(trace.origin["skipped_lines"], 3);
    warns(&trace, "line 2 does not fit the mapping; 2 such lines skipped");
    assert_eq!(trace.warnings[1..], ["the mapping names `m.absent`, which no line has"]);
}

#[test]
fn data_is_the_line_or_its_groups_by_default() {
    let data = |mapping, log| mapped(mapping, log).unwrap().event(EventId::new(0)).data.unwrap();
    assert_eq!(data("[[log]]\nprocess = '{p}'", r#"{"p":1,"q":[2]}"#), json!({"p": 1, "q": [2]}));
    assert_eq!(data(WORDS, "5 007 step 12"), json!({"who": "007", "verb": "step", "what": 12}));
    let embedded = "[[log]]\npattern = 'INFO (?<body>.*)'\nprocess = '{body.p}'\ndata = '{body}'";
    assert_eq!(data(embedded, r#"INFO {"p":"a"}"#), json!({"p": "a"}));
}

/// The network loses and reorders messages of one key, and doubles them if the mapping allows for that.
#[test]
fn pairing_repeats_never_claims_an_order_that_was_not_so() {
    for seed in 0..200 {
        let mut random = fastrand::Rng::with_seed(seed);
        let duplicates = random.bool();
        let (mut log, mut in_flight, mut sent, mut latest_heard) = (String::new(), Vec::new(), 0, vec![0]);
        for _ in 0..30 {
            if in_flight.is_empty() || random.bool() {
                sent += 1;
                log += "1 a send beat\n";
                in_flight.extend(vec![sent; random.usize(..2 + usize::from(duplicates))]);
            } else {
                log += "1 b receive beat\n";
                let heard = in_flight.swap_remove(random.usize(..in_flight.len()));
                latest_heard.push(heard.max(latest_heard[latest_heard.len() - 1]));
            }
        }
        let trace = mapped(&format!("{WORDS}duplicates = {duplicates}"), &log).unwrap();
        for (number, &truth) in latest_heard.iter().enumerate().skip(1) {
            let paired = trace.row(trace.send_of(event(&trace, &format!("b:{number}"))).unwrap()).position
                as usize
                + 1;
            assert!(paired <= truth, "seed {seed}");
            assert_eq!(paired, if duplicates { 1 } else { number }, "seed {seed}");
        }
    }
}

#[test]
fn colours_and_the_case_of_a_kind_change_nothing() {
    let kinds =
        |log| Vec::from_iter(mapped(WORDS, log).unwrap().rows().map(|(_, row)| (row.kind(), row.time())));
    assert_eq!(kinds("\x1b[32m1 a\x1b[0m SEND x\n"), kinds("1 a send x\n"));
}

#[test]
fn doubts_are_warned_of() {
    let twice = "1 a send x\n1 a send x\n";
    warns(&mapped(WORDS, &format!("{twice}1 b receive x\n")).unwrap(), "1 repeated key had fewer receives");
    warns(&mapped(WORDS, &(twice.to_owned() + &"1 b receive x\n".repeat(3))).unwrap(), "duplicates = true");
    warns(&mapped("[[log]]\nprocess = 'p'", r#"{"p":1}"#).unwrap(), r#"the field is "{p}""#);
}

#[test]
fn times_order_events_only_on_request_and_beyond_the_skew() {
    let log = "100 a step\n110 b step\n111 c receive x\n";
    assert_eq!(relation(&mapped(WORDS, log).unwrap(), "a:1", "c:1"), Concurrent);
    let skewed = format!("{WORDS}skew = '10ms'");
    let trace = mapped(&skewed, log).unwrap();
    assert_eq!([relation(&trace, "a:1", "b:1"), relation(&trace, "a:1", "c:1")], [Concurrent, Before]);
    assert!(trace.messages().iter().all(|message| message.send.is_none()));
    assert_eq!(trace.place(event(&trace, "c:1")).line, Some(3));
    refuses(mapped(&skewed, "100 a step\n89 a step\n"), "line 2: the time of a goes back by 11ms");
    refuses(mapped(&skewed, "100 a send x\n89 b receive x\n"), "causal cycle");
}

#[test]
fn very_many_processes_are_ordered_through_a_clock() {
    let log = String::from_iter((0..3000).map(|process| format!("{} p{process} step\n", process % 2)));
    let trace = mapped(&format!("{WORDS}skew = '0s'"), &log).unwrap();
    assert_eq!([relation(&trace, "p8", "p3"), relation(&trace, "p8", "p4")], [Before, Concurrent]);
    assert_eq!(trace.len(), 3001);
}

#[test]
fn a_folder_has_a_mapping_for_each_file_and_rotated_files_go_by_time() {
    let mapping =
        format!("{WORDS}files = 'a.log*'\n[[log]]\nprocess = '{{$file}}'\nkind = 'receive'\nkey = '{{m}}'");
    let files = [
        ("heddle.toml", &*mapping),
        ("a.log", "9 a send x"),
        ("a.log.1", "5 a step"),
        ("b.json", r#"{"m":"x"}"#),
    ];
    let trace = load(&files, ".", &Options::default()).unwrap();
    assert_eq!(trace.send_of(event(&trace, "b:1")), Some(event(&trace, "a:2")));
    assert_eq!(trace.warnings, [""; 0]);
}

#[test]
fn a_bad_line_is_an_error_unless_it_is_the_torn_last() {
    let json = "[[log]]\nprocess = '{p}'\ntime = '{t}'";
    let trace = mapped(json, "{\"p\":1}\n{\"p\":\n\n").unwrap();
    assert_eq!((trace.len(), trace.torn[0].line), (1, Some(2)));
    refuses(mapped(json, "{\"p\":1}\n{\"p\":\n{\"p\":1}\n"), "app.log: line 2, column 5: EOF");
    refuses(
        mapped(json, "{\"p\":1,\"t\":12}\n"),
        "line 1: cannot read the time `12`: its unit is not evident",
    );
    refuses(mapped(WORDS, "1 a send\n"), "line 1: this send has none of the fields of a `key`");
}

#[test]
fn a_mistake_in_a_mapping_is_an_error_with_its_position() {
    for (more, wanted) in [
        ("proces = 'a'", "line 3, column 1: unknown field `proces`"),
        ("[[log.rule]]\nfiles = 'a'", "line 4, column 1: unknown field `files`"),
        ("[[log.rule]]\nkind = 'send'", "line 4, column 8: a message needs a `key`"),
        ("[[log.rule]]\nwhen = { a = '(' }", "line 4, column 14: cannot use the pattern `(`"),
        ("[log.rule]\nskip = true", "double brackets"),
        ("kind = 'recieve'", "line 3, column 8: `recieve` is no kind"),
        ("key = 'id'", "line 3, column 7: a key needs a field in braces"),
        ("text = '{a'", "line 3, column 8: the braces of `{a` hold no field"),
        ("time = 'ts'", "write \"{ts}\""),
        ("skew = '1s'", "this needs a `time`"),
        ("time = '{t}'\nskew = '-1s'", "`-1s` is no duration"),
        ("time = '{t}'\ntime_format = 'unix'", "`unix` is no time format"),
        ("time_zone = 'Nowhere/Land'", "is no time zone"),
        ("pattern = '(?<q>.)'", "line 2, column 11: no pattern has a group named `p`; the fields are q"),
    ] {
        refuses(mapped(&format!("[[log]]\nprocess = '{{p}}'\n{more}"), "{\"p\":1}"), wanted);
    }
    refuses(mapped("[[log]]", "{\"p\":1}"), "heddle.toml: line 1, column 1: this log needs a `process`");
}

#[test]
fn a_log_that_is_read_in_chunks_keeps_its_lines() {
    let rows = "1 a step\n".repeat(40_000);
    let trace = mapped(WORDS, &format!("{rows}noise\n{rows}2 b se")).unwrap();
    assert_eq!(trace.place(event(&trace, "a:last")).line, Some(80_001));
    warns(&trace, "line 40001 does not fit");
    refuses(mapped(WORDS, &format!("{rows}1 a send\n{rows}")), "line 40001: this send");
    let torn = format!("{{\"p\":1}}\n{{\"p\":{}", "\n".repeat(300_000));
    assert_eq!(mapped("[[log]]\nprocess = '{p}'", &torn).unwrap().torn[0].line, Some(2));
    refuses(mapped("[[log]]\nprocess = '{p}'", &(torn + "{}")), "line 2, column 5");
}
