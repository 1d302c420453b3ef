//! Rules that are refused, and rules that contradict each other.

use heddle_monitor::{Rules, Source};

#[test]
fn a_fault_has_its_line_and_column() {
    let faults = [
        ("never a\nnevr b", "2:1", "expected a rule"),
        ("~[a; -> b", "1:10", "`]`"),
        ("~[a; b]", "1:6", "`; ->`"),
        ("~[$; -> b]", "1:3", "expected a name"),
        ("~[a; -> #]", "1:9", "expected a name"),
        ("p[a; -> b] when c", "1:17", "condition on the history"),
        ("p[a; -> b]", "1:11", "`when`"),
        ("never tx == 4", "1:7", "constants"),
        ("never msg.term == 4", "1:7", "no such field"),
        ("never reason == no-such-entry", "1:17", "arithmetic on text"),
        ("never kind == a && kind == b", "1:7", "no event can match"),
        ("invariant data.n < 3", "1:11", "no particular event"),
        ("invariant count(a)", "1:11", "a number"),
        ("invariant count(a, b) < 1", "1:11", "count(EVENT)"),
        ("invariant processes(count(a) == 0) < 1", "1:11", "done nothing yet"),
        ("every count(a) > 1 preceded by b", "1:7", "pattern of one event"),
        ("every a before b", "1:9", "`preceded by`"),
        ("never a among b", "1:15", "take `among`"),
        ("never é per 3", "1:13", "expected a field"),
        ("never a event a = send", "1:15", "already been used"),
        ("event a = x event a = y", "1:19", "named twice"),
        ("x: never a x: never b", "1:12", "two rules"),
        ("with per tx { never a", "1:22", "`}`"),
        ("ltl a(always b)", "1:7", "temporal operator"),
        ("ltl a U b U c", "1:11", "parentheses"),
    ];
    for (text, place, words) in faults {
        let error = Rules::parse(text).unwrap_err().to_string();
        assert!(error.starts_with(&format!("rules:{place}: ")) && error.contains(words), "{text}: {error}");
    }
}

#[test]
fn sizes_are_limited() {
    let doubling: String =
        (0..60).map(|index| format!("event e{} = e{index} || e{index}\n", index + 1)).collect();
    let deepening: String = (0..200).map(|index| format!("event e{} = !e{index}\n", index + 1)).collect();
    let many_atoms = format!("ltl {}a", (0..70).map(|index| format!("a{index} || ")).collect::<String>());
    let cases = [
        (doubling, "200,000 parts"),
        (deepening, "64 deep"),
        ("never a\n".repeat(1_001), "1,000 rules"),
        ("with per a {".repeat(9), "8 deep"),
        (" ".repeat(2 << 20), "1 MB"),
        (many_atoms, "64 atoms"),
    ];
    for (text, words) in cases {
        assert!(Rules::parse(&text).unwrap_err().message.contains(words), "{words}");
    }
}

#[test]
fn a_file_reads_the_same_however_it_is_saved() {
    let text = "# Bounds.\nevent put = send // all\n\nfirst: ~[#; -> put]\n  # more\n  among get\nrelease: ltl a\nper: never b\n";
    let windows = format!("\u{FEFF}{}", text.replace('\n', "\r\n"));
    let wide: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.as_bytes(), windows.as_bytes(), &wide] {
        let rules = Rules::from_sources([Source::read("f", bytes).unwrap()]).unwrap();
        let read = rules.rules().iter().map(|rule| format!("{} {}", rule.place, rule.place.written()));
        assert_eq!(Vec::from_iter(read), ["f:4:8 ~[#; -> put] among get", "f:7:10 ltl a", "f:8:6 never b"]);
    }
}

#[test]
fn contradictions_name_all_their_rules() {
    let contradictions = [
        ("a[x; -> y]\nnever z\n~[x; -> y]", vec![1, 3]),
        ("event e = send(x)\na[e; -> y]\n~[send && type == x; -> y]", vec![2, 3]),
        ("a[x; -> data.n > 3] among z\n~[x; -> data.n > 5]", vec![1, 2]),
        ("a[#; -> x] among y per tx\nevery x preceded by y per data.tx", vec![1, 2]),
        ("a[x; -> y]\np[x; -> y] when count(x) < 3", vec![1, 2]),
        ("p[x; -> y] when count(x) - count(y) < 2\np[x; -> y] when count(x) - count(y) <= 2", vec![1, 2]),
        ("ltl always x && eventually !x", vec![1]),
        ("ltl always next x", vec![1]),
        ("ltl eventually x\nltl always (x -> eventually y)\nltl eventually z\nltl always !y", vec![1, 2, 4]),
        ("never send\nltl eventually send(x)", vec![1, 2]),
        ("ltl always type == x\nltl eventually type == y", vec![1, 2]),
        ("invariant count(x) < 2\nltl eventually count(x) > 5", vec![1, 2]),
    ];
    for (text, lines) in contradictions {
        let error = Rules::parse(text).expect_err(text);
        let places = error.others.iter().chain([&error.place]).map(ToString::to_string);
        assert_eq!(
            Vec::from_iter(places),
            Vec::from_iter(lines.iter().map(|line| format!("rules:{line}:1"))),
            "{text}"
        );
    }
    let compatible = [
        "a[x; -> y] ~[y; -> x]",
        "a[x; -> y] ~[x; -> y] among z",
        "a[x; -> y] ~[x; -> y] per tx",
        "a[x; -> data.n > 3] ~[x; -> data.n <= 3]",
        "a[x; -> y] p[x; -> y] when count(x) > 0",
        "p[x; -> y] when count(x) < 3 p[x; -> y] when count(x) <= 2",
        "ltl eventually x per tx ltl eventually !x",
        "ltl always x among y ltl eventually z",
    ];
    for text in compatible {
        assert!(Rules::parse(text).is_ok(), "{text}");
    }
}
