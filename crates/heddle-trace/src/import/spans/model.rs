//! A span, whichever format it came from.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rustc_hash::FxHashMap;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::import::json::{Object, push_string, unquoted};
use crate::import::time::scaled;
use crate::spans::Role;

#[derive(Default)]
pub struct Span {
    /// These four are numbers in [`Names`].
    pub trace: u32,
    pub name: u32,
    pub service: u32,
    /// Tells the replicas of a service apart, where the resource does.
    pub instance: Option<u32>,
    pub id: Box<str>,
    pub parent: Option<Box<str>>,
    pub links: Vec<Link>,
    pub role: Role,
    pub start: u64,
    /// None for a span that was exported before it ended.
    pub end: Option<u64>,
    pub outcome: Outcome,
    /// It follows from its parent, which did not wait for it.
    pub is_detached: bool,
    /// It asks a broker for messages, and may have begun before they were sent.
    pub is_polling: bool,
    pub data: Object,
    pub marks: Vec<Mark>,
    pub line: u64,
}

pub struct Link {
    pub trace: u32,
    pub id: Box<str>,
}

/// A span event.
pub struct Mark {
    pub name: u32,
    pub time: u64,
    pub data: Object,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Outcome {
    #[default]
    Unremarkable,
    Failed,
    /// It timed out or was cancelled.
    GaveUp,
}

/// What attributes say about how to read a span. The keys are those of OpenTelemetry's semantic
/// conventions and of OpenTracing's.
#[derive(Default)]
pub struct Facts {
    pub role: Option<Role>,
    pub is_error: bool,
    pub has_status: bool,
    pub gave_up: bool,
    pub is_polling: bool,
    pub follows_from: bool,
    /// `service.name` of a resource, or `event` of a Jaeger log.
    pub name: Option<Box<str>>,
    /// With the rank of its key: the lower, the more telling.
    pub instance: Option<(u8, Box<str>)>,
}

impl Facts {
    pub fn note(&mut self, key: &str, json: &str) {
        let value = || unquoted(json);
        let mut note_instance = |rank| {
            if self.instance.as_ref().is_none_or(|(known, _)| rank < *known) {
                self.instance = Some((rank, value().into()));
            }
        };
        match key {
            "host.name" | "hostname" => note_instance(0),
            "service.instance.id" => note_instance(1),
            "k8s.pod.name" | "ip" => note_instance(2),
            "service.name" | "event" => self.name = Some(value().into()),
            "span.kind" => self.role = Role::named(&value()),
            "error" => self.is_error |= value() == "true",
            "otel.status_code" => {
                self.has_status = true;
                self.is_error |= value() == "ERROR";
            }
            "messaging.operation" | "messaging.operation.type" => self.is_polling |= value() == "receive",
            "opentracing.ref_type" => self.follows_from = value() == "follows_from",
            // gRPC's codes for CANCELLED and DEADLINE_EXCEEDED.
            "rpc.grpc.status_code" => self.gave_up |= matches!(&*value(), "1" | "4"),
            "otel.status_description"
            | "rpc.response.status_code"
            | "error.type"
            | "error.kind"
            | "error.object"
            | "error.message"
            | "exception.type"
            | "exception.message" => {
                self.note_failure(json);
            }
            _ => {}
        }
    }

    pub fn note_failure(&mut self, description: &str) {
        let description = description.to_ascii_lowercase();
        let words = ["timeout", "timed out", "timedout", "deadline", "cancel", "abort"];
        self.gave_up |= words.iter().any(|word| description.contains(word));
    }
}

impl Span {
    pub fn renumber(&mut self, numbers: &[u32]) {
        let own = [&mut self.trace, &mut self.name, &mut self.service].into_iter().chain(&mut self.instance);
        let links = self.links.iter_mut().map(|link| &mut link.trace);
        for name in own.chain(links).chain(self.marks.iter_mut().map(|mark| &mut mark.name)) {
            *name = numbers[*name as usize];
        }
    }

    /// Takes in what the attributes say. Both formats' failures get the same `otel.status_code`.
    pub fn with(mut self, facts: &Facts) -> Self {
        if facts.is_error && !facts.has_status {
            self.data.add("otel.status_code", |json| push_string(json, "ERROR"));
        }
        self.outcome = match (facts.gave_up, facts.is_error) {
            (true, _) => Outcome::GaveUp,
            (false, true) => Outcome::Failed,
            (false, false) => Outcome::Unremarkable,
        };
        self.is_polling = facts.is_polling;
        self.marks.sort_by_key(|mark| mark.time);
        self
    }
}

/// The strings that many spans share.
#[derive(Default)]
pub struct Names {
    numbers: FxHashMap<Box<str>, u32>,
    traces: FxHashMap<Box<str>, u32>,
    texts: Vec<Box<str>>,
}

impl Names {
    pub fn number(&mut self, text: &str) -> u32 {
        Self::find(&mut self.numbers, &mut self.texts, text, text)
    }

    pub fn trace(&mut self, id: &str) -> u32 {
        let id = readable_id(id);
        Self::find(&mut self.traces, &mut self.texts, id_key(&id), &id)
    }

    /// The service and instance of a resource.
    pub fn resource(&mut self, service: Option<&str>, facts: &Facts) -> (u32, Option<u32>) {
        let service = self.number(service.filter(|name| !name.is_empty()).unwrap_or("unknown_service"));
        (service, facts.instance.as_ref().map(|(_, instance)| self.number(instance)))
    }

    /// Gives the new number for each of the other's.
    pub fn absorb(&mut self, other: &Self) -> Vec<u32> {
        let mut numbers = vec![0; other.texts.len()];
        for (own, theirs) in [(&mut self.numbers, &other.numbers), (&mut self.traces, &other.traces)] {
            for (key, &number) in theirs {
                numbers[number as usize] = Self::find(own, &mut self.texts, key, other.text(number));
            }
        }
        numbers
    }

    pub fn text(&self, number: u32) -> &str {
        &self.texts[number as usize]
    }

    fn find(numbers: &mut FxHashMap<Box<str>, u32>, texts: &mut Vec<Box<str>>, key: &str, text: &str) -> u32 {
        numbers.get(key).copied().unwrap_or_else(|| {
            let number = texts.len() as u32;
            numbers.insert(key.into(), number);
            texts.push(text.into());
            number
        })
    }
}

/// OTLP asks for hexadecimal of either case, but a plain Protobuf encoder writes base64.
pub fn readable_id(id: &str) -> Cow<'_, str> {
    if id.ends_with('=')
        && let Ok(bytes) = STANDARD.decode(id)
        && let 8 | 16 = bytes.len()
    {
        let number = bytes.iter().fold(0, |number, &byte| number << 8 | u128::from(byte));
        return format!("{number:0width$x}", width = 2 * bytes.len()).into();
    }
    if id.bytes().any(|byte| byte.is_ascii_uppercase()) && id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return id.to_ascii_lowercase().into();
    }
    id.into()
}

/// Jaeger may leave out leading zeros.
pub fn id_key(id: &str) -> &str {
    id.trim_start_matches('0')
}

/// An id that is empty or all zeros stands for no span.
pub fn reference(id: &str) -> Option<Box<str>> {
    let id = readable_id(id);
    (!id_key(&id).is_empty()).then(|| id.into())
}

/// A span's own id, and where in the input it stands.
pub struct OwnId<'a>(pub &'a str);

impl OwnId<'_> {
    pub fn readable(&self) -> Box<str> {
        readable_id(&unquoted(self.0)).into()
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for OwnId<'a> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let json = <&RawValue>::deserialize(input)?.get();
        json.starts_with('"')
            .then_some(Self(json))
            .ok_or_else(|| D::Error::custom("a span's id must be a string"))
    }
}

/// Written as a number or a string, in units of ten to the `POWER` nanoseconds.
#[derive(Clone, Copy, Default)]
pub struct Nanoseconds<const POWER: i32>(pub u64);

impl<'de, const POWER: i32> Deserialize<'de> for Nanoseconds<POWER> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        match <&RawValue>::deserialize(input)?.get() {
            "null" => Some(0),
            json => scaled(json.trim_matches('"'), POWER),
        }
        .map(Self)
        .ok_or_else(|| D::Error::custom("a time must be a number from 0 to 2^64 - 1 nanoseconds"))
    }
}
