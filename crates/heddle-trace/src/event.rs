//! One line of a trace.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use crate::Fields;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(expecting = "an event, which is an object with `process` and `kind`")]
pub struct Event {
    #[serde(deserialize_with = "name")]
    pub process: String,
    pub kind: Kind,
    /// Pairs a send with its receive.
    #[serde(default, deserialize_with = "optional_name", skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// The other end of a message, or the process that is spawned.
    #[serde(default, deserialize_with = "optional_name", skip_serializing_if = "Option::is_none")]
    pub peer: Option<String>,
    #[serde(default, deserialize_with = "optional_name", skip_serializing_if = "Option::is_none")]
    pub channel: Option<String>,
    #[serde(
        rename = "type",
        default,
        deserialize_with = "optional_name",
        skip_serializing_if = "Option::is_none"
    )]
    pub message_type: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<Value>,
    /// In nanoseconds.
    #[serde(default, deserialize_with = "nanoseconds", skip_serializing_if = "Option::is_none")]
    pub time: Option<u64>,
    /// The machine on which it happened.
    #[serde(default, deserialize_with = "optional_name", skip_serializing_if = "Option::is_none")]
    pub site: Option<String>,
    /// `FILE:LINE` or `FILE:LINE:COLUMN`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<String>,
    /// All the other fields.
    #[serde(flatten)]
    pub more: Fields,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", expecting = "`kind` must be a string")]
pub enum Kind {
    /// Something that a process did by itself.
    #[default]
    Step,
    Send,
    Receive,
    Spawn,
    Exit,
    Print,
    #[serde(untagged)]
    Other(String),
}

/// Many languages hold a clock's reading in a float, and write it as `1.5e9` or `1500.0`.
fn nanoseconds<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<u64>, D::Error> {
    let Some(number) = Option::<serde_json::Number>::deserialize(deserializer)? else { return Ok(None) };
    let rounded =
        number.as_f64().filter(|time| (0.0..u64::MAX as f64).contains(time)).map(|time| time.round() as u64);
    number
        .as_u64()
        .or(rounded)
        .map(Some)
        .ok_or_else(|| D::Error::custom("`time` must be from 0 to 2^64 - 1 nanoseconds"))
}

/// Programs often number their processes and messages, so `7` and `"7"` are the same name.
fn optional_name<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::Null => Ok(None),
        Value::String(name) => Ok(Some(name)),
        Value::Number(number) => Ok(Some(number.to_string())),
        _ => Err(D::Error::custom("a name must be a string or a number")),
    }
}

fn name<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    optional_name(deserializer)?.ok_or_else(|| D::Error::custom("`process` must not be null"))
}
