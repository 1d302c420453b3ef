//! One line of a trace, as a value that is easy to build and to take apart.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::{Fields, Record};

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Event {
    pub process: String,
    /// The name of a [`Kind`](crate::Kind), or any other word.
    pub kind: String,
    /// Pairs a send with its receive.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// The other end of a message, or the process that is spawned.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub peer: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub channel: Option<String>,
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub message_type: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<Value>,
    /// In nanoseconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time: Option<u64>,
    /// The machine on which it happened.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub site: Option<String>,
    /// `FILE:LINE` or `FILE:LINE:COLUMN`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<String>,
    /// All the other fields.
    #[serde(flatten)]
    pub more: Fields,
}

impl From<Record<'_>> for Event {
    fn from(record: Record) -> Self {
        // Valid JSON may nest too deep, or hold too large a number, to be a `Value`.
        let value = |raw: &RawValue| serde_json::from_str(raw.get()).unwrap_or_else(|_| raw.get().into());
        Self {
            process: record.process.into(),
            kind: record.kind.into(),
            id: record.id.map(Cow::into_owned),
            peer: record.peer.map(Cow::into_owned),
            channel: record.channel.map(Cow::into_owned),
            message_type: record.message_type.map(Cow::into_owned),
            data: record.data.map(value),
            time: record.time,
            site: record.site.map(Cow::into_owned),
            at: record.at.map(Cow::into_owned),
            more: record.more.into_iter().map(|(key, raw)| (key.into(), value(raw))).collect(),
        }
    }
}
