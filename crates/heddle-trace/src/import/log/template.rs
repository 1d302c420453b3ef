//! Text with fields in braces, such as `node-{event.id}`.

use std::borrow::Cow;

use super::fields::{Field, Fields, Value, Values};
use crate::import::json::push_string;

#[derive(Clone, Debug)]
pub struct Template {
    /// Each field, after the text that precedes it.
    parts: Vec<(String, Field)>,
    end: String,
}

impl Template {
    /// `{{` and `}}` stand for one brace.
    pub fn new(text: &str, fields: &mut Fields) -> Result<Self, String> {
        let mut template = Self { parts: Vec::new(), end: String::new() };
        let mut rest = text;
        while let Some(brace) = rest.find(['{', '}']) {
            template.end += &rest[..brace];
            rest = &rest[brace..];
            if rest.starts_with("{{") || rest.starts_with("}}") {
                template.end += &rest[..1];
                rest = &rest[2..];
                continue;
            }
            let enclosed = rest.strip_prefix('{').and_then(|inside| inside.split_once('}'));
            let Some((path, after)) = enclosed.filter(|(path, _)| !path.trim().is_empty()) else {
                return Err(format!(
                    "the braces of `{text}` hold no field; a brace as text is written twice"
                ));
            };
            template.parts.push((std::mem::take(&mut template.end), fields.want(path.trim())));
            rest = after;
        }
        template.end += rest;
        Ok(template)
    }

    pub fn fields(&self) -> impl Iterator<Item = Field> {
        self.parts.iter().map(|&(_, field)| field)
    }

    /// Its text, if it has no field.
    pub fn constant(&self) -> Option<&str> {
        self.parts.is_empty().then_some(&self.end)
    }

    /// Its field, if it is nothing else.
    pub fn sole_field(&self) -> Option<Field> {
        match &self.parts[..] {
            [(before, field)] if before.is_empty() && self.end.is_empty() => Some(*field),
            _ => None,
        }
    }

    /// A field that the line lacks counts as empty. If it lacks them all, there is no text.
    pub fn fill<'a>(&'a self, values: &Values<'a>) -> Option<Cow<'a, str>> {
        if let Some(field) = self.sole_field() {
            return values[field].as_ref().map(Value::text);
        }
        if let Some(text) = self.constant() {
            return Some(text.into());
        }
        self.fields().find(|&field| values[field].is_some())?;
        let mut text = String::new();
        for (before, field) in &self.parts {
            text += before;
            text.extend(values[*field].as_ref().map(Value::text));
        }
        Some((text + &self.end).into())
    }

    /// Writes it as JSON. A sole field keeps its type.
    pub fn write(&self, values: &Values, json: &mut String) {
        match (self.sole_field().and_then(|field| values[field].as_ref()), self.fill(values)) {
            (Some(value), _) => value.write(json),
            (None, Some(text)) => push_string(json, &text),
            (None, None) => *json += "null",
        }
    }
}
