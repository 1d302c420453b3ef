//! The file format, as people and other programs write it.

use heddle_trace::{Detail, Error, Event, Events, Writer};
use serde_json::json;

const SAMPLE: &str = r#"{"heddle":1,"seed":4}
{"process":"n1","kind":"send","id":"m7","peer":"n2","type":"prepare","data":{"tx":-4.5}}
{"process":"né","kind":"receive","id":"m7","time":1500200,"at":"node.rs:88"}
{"process":"né","kind":"elected","term":3,"sure":true}
"#;

fn table(bytes: impl AsRef<[u8]>) -> Result<Events, Error> {
    let mut events = Events::new(Detail::All);
    events.read("t", bytes.as_ref()).map(|()| events)
}

fn read(bytes: impl AsRef<[u8]>) -> Result<Vec<Event>, Error> {
    table(bytes).map(|events| events.rows().map(|(event, _)| events.event(event)).collect())
}

fn error(text: &str) -> String {
    read(text).unwrap_err().to_string().strip_prefix("t: ").unwrap().to_owned()
}

#[test]
fn what_is_read_is_written_back_with_unknown_kinds_and_fields() {
    let table = table(SAMPLE).unwrap();
    let mut written = Vec::new();
    let mut writer = Writer::new(&mut written, &table.origin).unwrap();
    let events = read(SAMPLE).unwrap();
    events.iter().for_each(|event| writer.write(event).unwrap());
    assert_eq!(String::from_utf8(written).unwrap(), SAMPLE);
    assert_eq!((&*events[0].kind, events[1].time), ("send", Some(1_500_200)));
    assert_eq!((&*events[2].kind, &events[2].more["term"]), ("elected", &json!(3)));
}

#[test]
fn the_way_a_file_was_saved_changes_nothing() {
    let utf16 = format!("\u{feff}{SAMPLE}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let variants: [Vec<u8>; 6] = [
        format!("\u{feff}{SAMPLE}").into(),
        SAMPLE.replace('\n', "\r\n").into(),
        format!("\n \n{}", SAMPLE.replace('\n', "\n\t\r\n\n")).into(),
        SAMPLE.trim_end().into(),
        format!("{{\"heddle\": 1}}\n{SAMPLE}").into(),
        utf16,
    ];
    for variant in variants {
        assert_eq!(read(variant).unwrap(), read(SAMPLE).unwrap());
    }
}

#[test]
fn a_file_cut_anywhere_keeps_its_whole_lines() {
    let all = read(SAMPLE).unwrap();
    for cut in SAMPLE.find('\n').unwrap()..SAMPLE.len() {
        let bytes = &SAMPLE.as_bytes()[..cut];
        let whole = SAMPLE.as_bytes()[..=cut].iter().filter(|byte| **byte == b'\n').count();
        let events = read(bytes).unwrap();
        assert_eq!(events, all[..whole - 1], "cut at {cut}");
        let clean = bytes.ends_with(b"\n") || SAMPLE.as_bytes()[cut] == b'\n';
        assert_eq!(
            table(bytes).unwrap().torn.first().and_then(|place| place.line),
            (!clean).then_some(whole as u64 + 1),
            "cut at {cut}"
        );
    }
}

#[test]
fn numbers_serve_as_names() {
    let events = read("{\"heddle\":1}\n{\"process\":3,\"kind\":\"send\",\"id\":7,\"peer\":null}").unwrap();
    assert_eq!((&*events[0].process, events[0].id.as_deref(), &events[0].peer), ("3", Some("7"), &None));
}

#[test]
fn a_time_may_be_a_float() {
    for time in ["1500200.0", "1.5002e6", "1500199.7"] {
        assert_eq!(read(SAMPLE.replace("1500200", time)).unwrap(), read(SAMPLE).unwrap());
    }
    assert!(error(&SAMPLE.replace("1500200", "-1")).contains("`time` must be from 0"));
}

#[test]
fn errors_name_the_line_and_the_cause() {
    assert_eq!(error("\n\n"), "the file is empty");
    assert!(error("\nactive proctype P() { skip }").starts_with("line 2: not a Heddle trace"));
    assert_eq!(error("{\"heddle\":1,}"), "line 1, column 13: trailing comma");
    assert_eq!(error("{\"heddle\":2}"), "line 1: this release reads traces of version 1, not 2");
    assert_eq!(
        error("{\"heddle\":1}\n\n{\"kind\":\"send\"}\n"),
        "line 3, column 15: missing field `process`"
    );
    assert!(error(&SAMPLE.replace("-4.5}}", "")).starts_with("line 2, column "));
    assert!(error(&SAMPLE.replace("1500200", "\"noon\"")).starts_with("line 3, column "));
    assert!(error(&format!("{SAMPLE}{}\n{SAMPLE}", "[".repeat(100_000))).starts_with("line 5, "));
}

#[test]
fn an_endless_line_is_refused() {
    let error = Events::new(Detail::All).read("t", std::io::repeat(b'x')).unwrap_err();
    assert_eq!(error.to_string(), "t: line 1: the line is longer than the limit of 64 MB");
}
