//! Reads and writes pieces of JSON without building a tree.

use std::borrow::Cow;
use std::ops::Deref;

use serde::{Deserialize, Deserializer};

/// A string that is borrowed from the input unless it has escapes.
#[derive(Clone, Default, Deserialize, PartialEq, Eq, Hash)]
#[serde(transparent)]
pub struct Text<'a>(#[serde(borrow)] pub Cow<'a, str>);

impl Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// For a field in which `null` means the same as no field, as it does in the output of Go and Protobuf.
pub fn nullable<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(input: D) -> Result<T, D::Error> {
    Option::deserialize(input).map(Option::unwrap_or_default)
}

/// What a valid JSON string says, or any other value as it is written, except that `7.0` is `7`.
pub fn unquoted(json: &str) -> Cow<'_, str> {
    match json.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(inner) if !inner.contains('\\') => inner.into(),
        // Half a surrogate pair is valid JSON, but no text.
        Some(inner) => serde_json::from_str::<String>(json).map_or(inner.into(), Cow::Owned),
        None => json.strip_suffix(".0").unwrap_or(json).into(),
    }
}

pub fn push_string(json: &mut String, text: &str) {
    if text.bytes().fold(false, |special, byte| special | (byte < b' ') | (byte == b'"') | (byte == b'\\')) {
        *json += &serde_json::Value::from(text).to_string();
    } else {
        json.extend(["\"", text, "\""]);
    }
}

/// A list may be spread over lines, and an event has only one. No JSON string holds a line end.
pub fn push_on_one_line(json: &mut String, value: &str) {
    if value.starts_with(['[', '{']) {
        json.extend(value.split(['\r', '\n']).map(str::trim_ascii));
    } else {
        *json += value;
    }
}

/// Text that a pattern cut out of a line: a number if writing it as one loses nothing, or else a string.
pub fn push_scalar(json: &mut String, text: &str) {
    /// What a float holds exactly.
    const MOST_DIGITS: usize = 15;
    let size = text.strip_prefix('-').unwrap_or(text);
    let (whole, fraction) = size.split_once('.').unwrap_or((size, "0"));
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let has_padding = whole.len() > 1 && whole.starts_with('0');
    if size.len() <= MOST_DIGITS && is_digits(whole) && is_digits(fraction) && !has_padding {
        *json += text;
    } else {
        push_string(json, text);
    }
}

/// A JSON object under construction. It is the empty string while it has no member.
#[derive(Clone, Default)]
pub struct Object(String);

impl Object {
    /// `write` adds the value.
    pub fn add(&mut self, key: &str, write: impl FnOnce(&mut String)) {
        let separator = if self.0.pop().is_some() { ',' } else { '{' };
        self.0.push(separator);
        push_string(&mut self.0, key);
        self.0.push(':');
        write(&mut self.0);
        self.0.push('}');
    }

    /// Starts again, with the members of `json` if that is an object.
    pub fn reset(&mut self, json: &str) {
        self.0.clear();
        if json.strip_prefix('{').is_some_and(|members| members.trim_start() != "}") {
            self.0 += json;
        }
    }

    pub fn json(&self) -> Option<&str> {
        Some(&*self.0).filter(|json| !json.is_empty())
    }
}
