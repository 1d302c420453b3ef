use serde_json::json;

use super::*;

const CALL: &str =
    "a {\"a\":1}\nasks\nb {\"a\":1, \"b\":1, \"c\":0}\nanswers\na {\"a\":2, \"b\":1}\nis done\n";

fn with_pattern(pattern: &str) -> Options {
    Options { pattern: Some(pattern.to_owned()), ..Options::default() }
}

/// The host and clock of each event of a random run, in which an event may hear from several others.
fn random_run(random: &mut fastrand::Rng) -> Vec<(usize, Vec<u32>)> {
    let hosts = random.usize(1..6);
    let (mut latest, mut events) = (vec![vec![0; hosts]; hosts], Vec::<(usize, Vec<u32>)>::new());
    for _ in 0..random.usize(1..30) {
        let host = random.usize(..hosts);
        for _ in 0..random.usize(..3).min(events.len()) {
            let (_, heard) = &events[random.usize(..events.len())];
            latest[host].iter_mut().zip(heard).for_each(|(own, heard)| *own = *heard.max(own));
        }
        latest[host][host] += 1;
        events.push((host, latest[host].clone()));
    }
    events
}

fn written(events: &[(usize, Vec<u32>)]) -> String {
    let line = |(host, clock): &(usize, Vec<u32>)| {
        let entries = clock.iter().enumerate().map(|(host, known)| (format!("h{host}"), *known));
        format!("h{host} {}\ntext\n", serde_json::Value::from_iter(entries))
    };
    events.iter().map(line).collect()
}

fn covers(later: &[u32], earlier: &[u32]) -> bool {
    later.iter().zip(earlier).all(|(later, earlier)| later >= earlier)
}

#[test]
fn the_order_is_that_of_the_clocks_and_the_messages_are_its_reduction() {
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut events = random_run(&mut random);
        random.shuffle(&mut events);
        let trace = plain(written(&events));
        let order = Order::new(&trace);
        let id = |(host, clock): &(usize, Vec<u32>)| event(&trace, &format!("h{host}:{}", clock[*host]));
        let mut messages = 0;
        for (a, b) in events.iter().flat_map(|a| events.iter().map(move |b| (a, b))) {
            assert_eq!(order.precedes(id(a), id(b)), covers(&b.1, &a.1), "seed {seed}");
            let between = events.iter().filter(|c| covers(&c.1, &a.1) && covers(&b.1, &c.1)).count();
            messages += usize::from(a.0 != b.0 && between == 2);
        }
        assert_eq!(trace.messages().len(), messages, "seed {seed}");
    }
}

#[test]
fn a_changed_clock_is_accepted_only_if_some_run_gives_it() {
    for seed in 0..1000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut events = random_run(&mut random);
        let (changed, host) = (random.usize(..events.len()), random.usize(..events[0].1.len()));
        events[changed].1[host] = random.u32(..=events[changed].1[host] + 2);
        let with = |host, number| {
            Vec::from_iter(events.iter().filter(|(own, clock)| *own == host && clock[host] == number))
        };
        let is_consistent = events.iter().all(|(own, clock)| {
            let mut causes = clock
                .iter()
                .enumerate()
                .map(|(host, known)| (host, known.saturating_sub(u32::from(host == *own))));
            clock[*own] > 0
                && with(*own, clock[*own]).len() == 1
                && causes.all(|(host, number)| {
                    number == 0
                        || with(host, number)
                            .iter()
                            .any(|(_, cause)| covers(clock, cause) && cause[*own] < clock[*own])
                })
        });
        match read(written(&events), &Options::default()) {
            Ok(_) => assert!(is_consistent, "seed {seed}"),
            Err(error) => assert!(!is_consistent && error.place.line.is_some(), "seed {seed}: {error}"),
        }
    }
}

#[test]
fn an_inconsistent_clock_is_explained() {
    for (line, wanted) in [
        (r#"a {"a":2, "b":1}"#, "the event a:2 (input: line 5) is there already"),
        (r#"a {"a":4, "b":1}"#, "this is event 4 of a, but there is no event 3"),
        (r#"a {"a":3}"#, "the entry for b goes down from 1 to 0"),
        (r#"a {"a":3, "b":2}"#, "it names event 2 of b, which has 1"),
        (r#"c {"c":1, "b":1}"#, "it follows b:1 (input: line 3), so its entry for a must be at least 1"),
        (r#"c {"a":1}"#, "it does not count its own host, c"),
    ] {
        let result = read(format!("{CALL}{line}\nmore\n"), &Options::default());
        refuses(result, &format!("input: line 7: inconsistent vector clock: {wanted}"));
    }
    refuses(read(CALL.replace(":2,", ":-2,"), &Options::default()), "line 5: malformed vector clock");
}

#[test]
fn the_usual_layouts_and_the_upload_format_need_no_pattern() {
    let expected = [
        r#"{"process":"a","kind":"send","text":"asks"}"#,
        r#"{"process":"a","kind":"receive","text":"is done","after":["b:1"]}"#,
        r#"{"process":"b","kind":"receive","text":"answers","after":["a:1"]}"#,
    ];
    let rows = Vec::from_iter(CALL.lines());
    let laid_out = |layout: fn(&[&str]) -> String| String::from_iter(rows.chunks(2).map(layout));
    for text in [
        CALL.to_owned(),
        format!("(?<host>\\S*) (?<clock>{{.*}})\\n(?<event>.*)\n\n{CALL}").replace('\n', " \n"),
        laid_out(|pair| format!("{}\n{} \n", pair[1], pair[0])),
        "(?<event>.*): (?<host>\\w+) (?<clock>{.*})\n\n".to_owned()
            + &laid_out(|pair| format!("{}: {}\n", pair[1], pair[0])),
    ] {
        assert_eq!(lines(&plain(&text)), expected);
        assert_eq!(lines(&plain(format!("\u{feff}\r\n{}", text.replace('\n', "\r\n")))), expected);
    }
}

#[test]
fn other_groups_become_data_and_a_time_that_leaves_no_doubt() {
    let options = with_pattern(r"\[(?<date>.*)\] (?<port>\d+) (?<host>\S*) (?<clock>{.*}) (?<event>.*)");
    for (date, time) in [
        ("1970-01-02 00:00:00,5", Some(86_400_500_000_000)),
        ("1/13/1970 12:00:00 AM", Some(12 * 86_400_000_000_000)),
        ("1/2/1970 00:00:00", None),
        ("12345", None),
    ] {
        let trace = read(format!("title\n[{date}] 80 a {{\"a\":1}} up\n\nnoise\n"), &options).unwrap();
        let first = trace.event(event(&trace, "a"));
        assert_eq!((first.time, &first.data.unwrap()["port"]), (time, &json!(80)));
        assert_eq!(trace.origin["skipped_lines"], 2);
        warns(&trace, "input: line 1 does not fit the pattern; 2 such lines skipped");
    }
    refuses(read(CALL, &with_pattern("(?<host>.*)")), "needs a group (?<clock>");
    refuses(read(CALL, &options), "no line fits the pattern");
}

#[test]
fn runs_are_never_merged() {
    let text = format!("=== first ===\n{CALL}=== 1 ===\nc {{\"c\":1}}\nalone\n");
    let run = |name: &str| Options { run: Some(name.to_owned()), ..Options::default() };
    refuses(read(&text, &Options::default()), "2 runs; choose one with --run: 1 (first), 2 (1)");
    refuses(read(&text, &run("3")), "no run is `3`");
    assert_eq!(["first", "1", "2"].map(|name| read(&text, &run(name)).unwrap().len()), [3, 1, 1]);
    let own = Options { delimiter: Some("^-+$".to_owned()), ..run("2") };
    assert_eq!(read(format!("c {{\"c\":1}}\nalone\n---\n{CALL}"), &own).unwrap().len(), 3);
}

#[test]
fn each_host_may_have_its_own_file() {
    let files = [("a", "a {\"a\":1, \"b\":1}\nhears\n"), ("b", "b {\"b\":1}\nsays\n")];
    assert_eq!(relation(&load(&files, ".", &Options::default()).unwrap(), "b:1", "a:1"), Relation::Before);
}

#[test]
fn a_torn_or_growing_log_loses_only_what_it_must() {
    let text = format!("{CALL}a {{\"a\":3, \"b\":2}}\nhears again\nb {{\"a\":1, \"b");
    let torn = plain(&text);
    assert_eq!((torn.len(), torn.torn[0].line), (4, Some(9)));
    assert_eq!(read(&text, &growing()).unwrap().order().len(), 3);
}

#[test]
fn a_broken_clock_is_an_error_unless_it_is_the_last_line() {
    let plainly = Options::default();
    for line in
        [r#"b {"b":2,"a":1"#, r#"c {"c":1"#, r#"c {"c"#, "b {", r#"b "b":2}"#, r#"b {"b":2} x"#, "b {b:2}"]
    {
        refuses(read(format!("{CALL}{line}\ncrash\nd {{\"d\":1}}\nup\n"), &plainly), "line 7: malformed");
        refuses(read(format!("{CALL}{line}\ncrash\n"), &plainly), "line 7: malformed");
        refuses(
            read(format!("up\nb {{\"b\":1}}\ncrash\n{line}\nup\nd {{\"d\":1}}\n"), &plainly),
            "line 4: malformed",
        );
        for end in ["", "\n", "\n\n"] {
            assert_eq!(plain(format!("{CALL}{line}{end}")).torn[0].line, Some(7), "{line}");
        }
    }
    let options = with_pattern(r"\[(?<host>\w+)\] (?<clock>{.*}) (?<event>.*)");
    let around = |line| read(format!("[a] {{\"a\":1}} up\n{line}\n[b] {{\"b\":1}} up\n"), &options);
    for line in [r#"[a] {"a":2 down"#, r#"[c] {"c" : 1, down"#, r#"[a {"a":2} down"#] {
        refuses(around(line), "line 2: malformed");
    }
    for line in ["[a] has no clock", r#"sent {"size":1}"#, r#"votes {"a":1}"#, r#"a "quotes""#, "fn main() {"]
    {
        warns(&around(line).unwrap(), "line 2 does not fit");
    }
}
