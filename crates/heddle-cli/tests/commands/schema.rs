//! `docs/trace.schema.json`, against what is written and what is read.

use std::path::Path;

use heddle_trace::{Detail, Events, Trace};
use serde_json::{Value, json};

use crate::{Folder, LOCKS, PING, STARVING};

const SCHEMA: &str = include_str!("../../../../docs/trace.schema.json");

fn validator() -> impl Fn(&Value) -> Result<(), String> {
    let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
    compiler.add_resource("urn:heddle:trace", serde_json::from_str(SCHEMA).unwrap()).unwrap();
    let schema = compiler.compile("urn:heddle:trace", &mut schemas).unwrap();
    move |line| schemas.validate(line, schema).map_err(|error| format!("{line}: {error:#}"))
}

#[test]
fn the_examples_and_all_that_the_commands_write_are_valid() {
    let examples =
        std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/traces")).unwrap();
    let examples = examples.map(|entry| std::fs::read_to_string(entry.unwrap().path()).unwrap_or_default());
    let mut traces = Vec::from_iter(examples.filter(|text| text.starts_with("{\"heddle\"")));
    for model in [LOCKS, PING, STARVING] {
        let folder = Folder::new(model);
        folder.run("check m.pml").exits(1);
        folder.run("simulate m.pml --seed 1 --steps 50 --out heddle-out");
        let saved = std::fs::read_dir(folder.path("heddle-out")).unwrap();
        let saved =
            Vec::from_iter(saved.map(|entry| std::fs::read_to_string(entry.unwrap().path()).unwrap()));
        assert_eq!(saved.len(), 2);
        traces.extend(saved);
    }
    let folder = Folder::new("");
    let convert = |text: &str| folder.answering("trace convert -", text).exits(0).output;
    let spans = json!({"processes": {"p": {"serviceName": "web"}}, "spans": [
        {"traceID": "a", "spanID": "1", "operationName": "page", "startTime": 1, "duration": 9, "processID": "p"},
        {"traceID": "a", "spanID": "2", "operationName": "query", "startTime": 2, "duration": 3, "processID": "p",
         "references": [{"refType": "CHILD_OF", "traceID": "a", "spanID": "1"}]},
    ]});
    let foreign =
        [spans.to_string(), folder.answering("trace convert - --to shiviz", &traces[0]).exits(0).output];
    let converted = Vec::from_iter(traces.iter().chain(&foreign).map(|text| convert(text)));
    let validate = validator();
    for text in traces.iter().chain(&converted) {
        assert!(text.lines().count() > 1);
        text.lines().for_each(|line| validate(&serde_json::from_str(line).unwrap()).unwrap());
    }
}

/// Gives every field that the schema names a value of every shape, on each kind of line that reads fields.
#[test]
fn the_schema_and_the_reader_reject_the_same_lines() {
    let values = json!([null, true, 0, 1, -1, 2.5, 1e30, "any", "x", "b:1", [], [1], ["b:1"], ["b:0"], [null], [{}], [{"kind": "timer"}], {}]);
    let values = values.as_array().unwrap();
    let schema: Value = serde_json::from_str(SCHEMA).unwrap();
    let fields = |of: &str| schema["$defs"][of]["properties"].as_object().unwrap().keys();
    let mut lines =
        vec![json!({"process": "a"}), json!({"kind": "step"}), json!({"heddle": 2}), json!({"heddle": "1"})];
    lines.extend(values.iter().cloned());
    for value in values {
        for (kind, channel) in ["step", "send", "receive", "wait", "channel"]
            .into_iter()
            .flat_map(|kind| [(kind, None), (kind, Some("c"))])
        {
            lines.extend(fields("event").map(|key| {
                let mut line = json!({"process": "a", "kind": kind, "channel": channel});
                line[key] = value.clone();
                line
            }));
        }
        lines.extend(fields("offer").map(|key| {
            let mut line = json!({"process": "a", "kind": "wait", "offers": [{"kind": "receive"}]});
            line["offers"][0][key] = value.clone();
            line
        }));
    }
    let (validate, mut rejected) = (validator(), 0);
    for line in lines {
        let mut events = Events::new(Detail::All);
        let text = format!("{{\"heddle\":1}}\n{line}\n{{\"process\":\"b\",\"kind\":\"step\"}}\n");
        let is_read = events.read("run", text.as_bytes()).is_ok() && Trace::new(events).is_ok();
        assert_eq!(validate(&line).is_ok(), is_read, "{line}");
        rejected += usize::from(!is_read);
    }
    assert!(rejected > 1000, "{rejected}");
}
