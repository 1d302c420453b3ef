//! The JSON of Jaeger's query service and user interface, after its `model/json` package.

use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::Collector;
use super::attributes::{Attribute, Attributes};
use super::model::{self, Link, Mark, Nanoseconds, OwnId, reference};
use crate::import::json::{Text, nullable, push_on_one_line};
use crate::import::lines::LineCounter;

type Tags<'a> = Attributes<Tag<'a>>;
type Microseconds = Nanoseconds<3>;
pub type Processes<'a> = FxHashMap<Text<'a>, Process<'a>>;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a span")]
pub struct Span<'a> {
    #[serde(borrow, rename = "traceID")]
    trace_id: Text<'a>,
    #[serde(borrow, rename = "spanID")]
    span_id: OwnId<'a>,
    #[serde(borrow, default, deserialize_with = "nullable", rename = "parentSpanID")]
    parent_span_id: Text<'a>,
    #[serde(borrow, default, deserialize_with = "nullable")]
    operation_name: Text<'a>,
    #[serde(borrow, default, deserialize_with = "nullable")]
    references: Vec<Reference<'a>>,
    start_time: Microseconds,
    #[serde(default)]
    duration: Microseconds,
    #[serde(borrow, default)]
    tags: Tags<'a>,
    #[serde(borrow, default, deserialize_with = "nullable")]
    logs: Vec<Log<'a>>,
    #[serde(borrow, default, deserialize_with = "nullable", rename = "processID")]
    process_id: Text<'a>,
    #[serde(borrow)]
    process: Option<Box<Process<'a>>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Reference<'a> {
    #[serde(default)]
    ref_type: ReferenceType,
    #[serde(borrow, default, rename = "traceID")]
    trace_id: Text<'a>,
    #[serde(borrow, rename = "spanID")]
    span_id: Text<'a>,
}

#[derive(Default, Deserialize, PartialEq)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum ReferenceType {
    #[default]
    ChildOf,
    FollowsFrom,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Process<'a> {
    #[serde(borrow)]
    service_name: Option<Text<'a>>,
    #[serde(borrow, default)]
    tags: Tags<'a>,
}

#[derive(Deserialize)]
struct Log<'a> {
    #[serde(default)]
    timestamp: Microseconds,
    #[serde(borrow, default)]
    fields: Tags<'a>,
}

#[derive(Deserialize)]
struct Tag<'a> {
    #[serde(borrow)]
    key: Text<'a>,
    #[serde(borrow)]
    value: Option<&'a RawValue>,
}

impl Attribute for Tag<'_> {
    fn key(&self) -> &str {
        &self.key
    }

    fn write_value(&self, json: &mut String) {
        push_on_one_line(json, self.value.map_or("null", RawValue::get));
    }
}

impl Span<'_> {
    pub fn collect(self, processes: &Processes, collector: &mut Collector, lines: &mut LineCounter) {
        let names = &mut collector.names;
        let unknown = Process::default();
        let process = self.process.as_deref().or_else(|| processes.get(&self.process_id)).unwrap_or(&unknown);
        let (service, instance) = names.resource(process.service_name.as_deref(), &process.tags.facts);
        let trace = names.trace(&self.trace_id);
        let (mut parent, mut links) = (None, Vec::new());
        for each in &self.references {
            let Some(id) = reference(&each.span_id) else { continue };
            let target = if each.trace_id.is_empty() { trace } else { names.trace(&each.trace_id) };
            if parent.is_none() && each.ref_type == ReferenceType::ChildOf && target == trace {
                parent = Some(id);
            } else {
                links.push(Link { trace: target, id });
            }
        }
        let stated = reference(&self.parent_span_id);
        let is_detached = parent.is_none() && links.iter().any(|link| Some(&link.id) == stated.as_ref());
        let Attributes { object: data, mut facts, .. } = self.tags;
        facts.gave_up |= facts.is_error && self.logs.iter().any(|log| log.fields.facts.gave_up);
        let marks = self.logs.into_iter().map(|log| Mark {
            name: names.number(log.fields.facts.name.as_deref().unwrap_or("log")),
            time: log.timestamp.0,
            data: log.fields.object,
        });
        let span = model::Span {
            marks: marks.collect(),
            trace,
            name: names.number(&self.operation_name),
            service,
            instance,
            id: self.span_id.readable(),
            parent: parent.or(stated),
            is_detached,
            links,
            role: facts.role.unwrap_or_default(),
            start: self.start_time.0,
            end: Some(self.start_time.0.saturating_add(self.duration.0)),
            data,
            line: lines.line_of(self.span_id.0),
            ..model::Span::default()
        };
        collector.spans.push(span.with(&facts));
    }
}
