//! Tells a file's format from its first part.

use std::fmt;

use serde::Deserializer;
use serde::de::{IgnoredAny, MapAccess, Visitor};

/// Whether it starts with the first line of a trace.
pub fn has_header(head: &str) -> bool {
    keys(head).iter().any(|key| key == "heddle")
}

/// Whether a line is an event of Heddle's own.
pub fn is_event(line: &str) -> bool {
    let keys = keys(line);
    ["process", "kind"].iter().all(|wanted| keys.iter().any(|key| key == wanted))
}

/// OTLP or Jaeger. One reader takes both.
pub fn has_spans(head: &str) -> bool {
    let mentions = |keys: &[&str]| keys.iter().any(|key| head.contains(&format!("\"{key}\"")));
    keys(head.trim_start().strip_prefix('[').unwrap_or(head)).iter().any(|key| match &**key {
        "resourceSpans" | "resource_spans" | "resourceLogs" | "resourceMetrics" => true,
        "batches" | "result" | "trace" => mentions(&["scopeSpans", "instrumentationLibrarySpans"]),
        "data" | "spans" => mentions(&["spans"]) && mentions(&["operationName", "processID"]),
        _ => false,
    })
}

/// The keys of the JSON object that starts the text, as far as it is there and well-formed.
pub fn keys(text: &str) -> Vec<String> {
    struct Keys<'a>(&'a mut Vec<String>);
    impl<'de> Visitor<'de> for Keys<'_> {
        type Value = ();

        fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
            formatter.write_str("an object")
        }

        fn visit_map<M: MapAccess<'de>>(self, mut object: M) -> Result<(), M::Error> {
            while let Some(key) = object.next_key()? {
                self.0.push(key);
                object.next_value::<IgnoredAny>()?;
            }
            Ok(())
        }
    }
    let mut keys = Vec::new();
    // The format's own reader reports what is wrong.
    let _ = serde_json::Deserializer::from_str(text).deserialize_map(Keys(&mut keys));
    keys
}

/// What to do with a file of no known format.
pub fn advice(head: &str, has_mapping: bool) -> String {
    let first_line = head.trim_start().lines().next().unwrap_or_default();
    let (cause, remedy) = if head.contains('\0') {
        ("this is not text", "unpack it if it is compressed, or export it as JSON")
    } else if has_mapping {
        ("no mapping fits this file", "check the `files`, `pattern` and `process` of each [[log]]")
    } else if head.contains("\"localEndpoint\"") {
        ("this looks like Zipkin's JSON, which Heddle does not read", "export it as OTLP or Jaeger JSON")
    } else if !keys(first_line).is_empty() {
        (
            "this is not a Heddle trace, OTLP or Jaeger",
            "to read a JSON log, put a mapping in heddle.toml, such as `[[log]]` with `process = \"{FIELD}\"` below it",
        )
    } else {
        (
            "this is not a Heddle trace, OTLP, Jaeger or ShiViz's usual layout",
            "give --pattern for a log with vector clocks, or put a [[log]] mapping in heddle.toml for any other",
        )
    };
    format!("{cause}; {remedy} (see docs/import.md)")
}
