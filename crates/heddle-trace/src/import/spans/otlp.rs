//! OpenTelemetry's protocol in JSON, after `opentelemetry/proto/trace/v1/trace.proto`.

use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::Collector;
use super::attributes::{Attribute, Attributes};
use super::model::{self, Mark, Nanoseconds, OwnId, reference};
use crate::import::json::{Text, nullable, push_on_one_line, push_string};
use crate::import::lines::LineCounter;
use crate::import::time::scaled;
use crate::spans::Role;

type KeyValues<'a> = Attributes<KeyValue<'a>>;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an object with `resource` and `scopeSpans`")]
pub struct ResourceSpans<'a> {
    #[serde(borrow, default, deserialize_with = "nullable")]
    resource: Resource<'a>,
    #[serde(borrow, default, deserialize_with = "nullable")]
    #[serde(alias = "scope_spans", alias = "instrumentationLibrarySpans")]
    scope_spans: Vec<ScopeSpans<'a>>,
}

#[derive(Default, Deserialize)]
struct Resource<'a> {
    #[serde(borrow, default)]
    attributes: KeyValues<'a>,
}

#[derive(Deserialize)]
struct ScopeSpans<'a> {
    #[serde(borrow, default, deserialize_with = "nullable")]
    spans: Vec<Span<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a span")]
struct Span<'a> {
    #[serde(borrow, alias = "trace_id")]
    trace_id: Text<'a>,
    #[serde(borrow, alias = "span_id")]
    span_id: OwnId<'a>,
    #[serde(borrow, default, deserialize_with = "nullable", alias = "parent_span_id")]
    parent_span_id: Text<'a>,
    #[serde(borrow, default, deserialize_with = "nullable")]
    name: Text<'a>,
    #[serde(default, deserialize_with = "role")]
    kind: Role,
    #[serde(default, alias = "start_time_unix_nano")]
    start_time_unix_nano: Nanoseconds<0>,
    #[serde(default, alias = "end_time_unix_nano")]
    end_time_unix_nano: Nanoseconds<0>,
    #[serde(borrow, default)]
    attributes: KeyValues<'a>,
    #[serde(borrow, default, deserialize_with = "nullable")]
    events: Vec<Event<'a>>,
    #[serde(borrow, default, deserialize_with = "nullable")]
    links: Vec<Link<'a>>,
    #[serde(borrow, default, deserialize_with = "nullable")]
    status: Status<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Event<'a> {
    #[serde(default, alias = "time_unix_nano")]
    time_unix_nano: Nanoseconds<0>,
    #[serde(borrow, default, deserialize_with = "nullable")]
    name: Text<'a>,
    #[serde(borrow, default)]
    attributes: KeyValues<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Link<'a> {
    #[serde(borrow, default, deserialize_with = "nullable", alias = "trace_id")]
    trace_id: Text<'a>,
    #[serde(borrow, default, deserialize_with = "nullable", alias = "span_id")]
    span_id: Text<'a>,
    #[serde(borrow, default)]
    attributes: KeyValues<'a>,
}

/// None if it is unset.
type StatusCode = Option<&'static str>;

#[derive(Default, Deserialize)]
struct Status<'a> {
    #[serde(default, deserialize_with = "status_code")]
    code: StatusCode,
    #[serde(borrow, default, deserialize_with = "nullable")]
    message: Text<'a>,
}

#[derive(Deserialize)]
struct KeyValue<'a> {
    #[serde(borrow, default)]
    key: Text<'a>,
    #[serde(borrow, default, deserialize_with = "nullable")]
    value: AnyValue<'a>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a value such as {\"stringValue\": …}")]
struct AnyValue<'a> {
    #[serde(borrow, alias = "string_value", alias = "boolValue", alias = "bool_value")]
    #[serde(alias = "bytesValue", alias = "bytes_value")]
    string_value: Option<&'a RawValue>,
    #[serde(borrow, alias = "int_value", alias = "doubleValue", alias = "double_value")]
    int_value: Option<&'a RawValue>,
    #[serde(borrow, alias = "array_value")]
    array_value: Option<Values<AnyValue<'a>>>,
    #[serde(borrow, alias = "kvlist_value")]
    kvlist_value: Option<Values<KeyValue<'a>>>,
}

#[derive(Deserialize)]
struct Values<T> {
    values: Option<Vec<T>>,
}

impl Attribute for KeyValue<'_> {
    fn key(&self) -> &str {
        &self.key
    }

    fn write_value(&self, json: &mut String) {
        self.value.write(json);
    }
}

impl AnyValue<'_> {
    fn write(&self, json: &mut String) {
        if let Some(value) = self.string_value {
            push_on_one_line(json, value.get());
        } else if let Some(value) = self.int_value {
            // A 64-bit integer comes as a string, and so does `NaN`, which has to stay one.
            let bare = value.get().trim_matches('"');
            push_on_one_line(
                json,
                if bare.parse::<serde_json::Number>().is_ok() { bare } else { value.get() },
            );
        } else if let Some(list) = &self.array_value {
            list.write(json, ['[', ']'], Self::write);
        } else if let Some(list) = &self.kvlist_value {
            list.write(json, ['{', '}'], |member, json| {
                push_string(json, &member.key);
                json.push(':');
                member.value.write(json);
            });
        } else {
            *json += "null";
        }
    }
}

impl<T> Values<T> {
    fn write(&self, json: &mut String, [open, close]: [char; 2], write: impl Fn(&T, &mut String)) {
        json.push(open);
        for (index, value) in self.values.iter().flatten().enumerate() {
            *json += if index > 0 { "," } else { "" };
            write(value, json);
        }
        json.push(close);
    }
}

/// The protocol asks for an enumeration's number, but a plain Protobuf encoder writes its name.
fn variant<'de, D: Deserializer<'de>>(input: D, prefix: &str, names: &[&str]) -> Result<usize, D::Error> {
    let word = <&RawValue>::deserialize(input)?.get().trim_matches('"');
    let name = word.strip_prefix(prefix).unwrap_or(word);
    let named = || names.iter().position(|known| known.eq_ignore_ascii_case(name));
    scaled(word, 0).map(|number| number as usize).or_else(named).or((word == "null").then_some(0)).ok_or_else(
        || D::Error::custom(format!("expected a number, or {prefix} and one of {}", names.join(", "))),
    )
}

fn role<'de, D: Deserializer<'de>>(input: D) -> Result<Role, D::Error> {
    const NAMES: [&str; 6] = ["UNSPECIFIED", "INTERNAL", "SERVER", "CLIENT", "PRODUCER", "CONSUMER"];
    let name = NAMES.get(variant(input, "SPAN_KIND_", &NAMES)?);
    Ok(name.and_then(|name| Role::named(name)).unwrap_or_default())
}

fn status_code<'de, D: Deserializer<'de>>(input: D) -> Result<StatusCode, D::Error> {
    const NAMES: [&str; 3] = ["UNSET", "OK", "ERROR"];
    let number = variant(input, "STATUS_CODE_", &NAMES)?;
    Ok(NAMES.get(number).copied().filter(|_| number > 0))
}

impl ResourceSpans<'_> {
    pub fn collect(self, collector: &mut Collector, lines: &mut LineCounter) {
        let resource = &self.resource.attributes.facts;
        let (service, instance) = collector.names.resource(resource.name.as_deref(), resource);
        for span in self.scope_spans.into_iter().flat_map(|scope| scope.spans) {
            let line = lines.line_of(span.span_id.0);
            let span = span.into_model(&mut collector.names);
            collector.spans.push(model::Span { service, instance, line, ..span });
        }
    }
}

impl Span<'_> {
    fn into_model(self, names: &mut model::Names) -> model::Span {
        let Attributes { object: mut data, mut facts, .. } = self.attributes;
        if let Some(code) = self.status.code {
            facts.is_error |= code == "ERROR";
            if !std::mem::replace(&mut facts.has_status, true) {
                data.add("otel.status_code", |json| push_string(json, code));
            }
        }
        if !self.status.message.is_empty() {
            data.add("otel.status_description", |json| push_string(json, &self.status.message));
            facts.note_failure(&self.status.message);
        }
        facts.gave_up |= facts.is_error && self.events.iter().any(|event| event.attributes.facts.gave_up);
        let parent = reference(&self.parent_span_id);
        let (start, end) = (self.start_time_unix_nano.0, self.end_time_unix_nano.0);
        let trace = names.trace(&self.trace_id);
        let links = self.links.iter().filter_map(|link| {
            let trace = if link.trace_id.is_empty() { trace } else { names.trace(&link.trace_id) };
            Some(model::Link { trace, id: reference(&link.span_id)? })
        });
        let links = links.collect();
        let marks = self.events.into_iter().map(|event| Mark {
            name: names.number(&event.name),
            time: event.time_unix_nano.0,
            data: event.attributes.object,
        });
        let span = model::Span {
            trace,
            id: self.span_id.readable(),
            // The bridge from OpenTracing makes the first reference the parent, and a link of each.
            is_detached: (self.links.iter())
                .any(|link| link.attributes.facts.follows_from && reference(&link.span_id) == parent),
            parent,
            links,
            marks: marks.collect(),
            name: names.number(&self.name),
            role: self.kind,
            start,
            end: (end > 0 || start == 0).then_some(end),
            data,
            ..model::Span::default()
        };
        span.with(&facts)
    }
}
