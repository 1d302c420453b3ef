//! The fields that a mapping names, picked out of a line of JSON in one pass that skips the rest.

use std::borrow::Cow;
use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use crate::import::json::{Text, push_scalar, unquoted};

/// A field's number in [`Fields`].
pub type Field = usize;

/// The line as a JSON value.
pub const ROOT: Field = 0;
/// The line as text.
pub const LINE: Field = 1;
/// The file's path below the folder that is being read, without its extension.
pub const FILE: Field = 2;

#[derive(Clone)]
pub enum Value<'a> {
    Json(&'a str),
    Text(Cow<'a, str>),
}

/// By field.
pub type Values<'a> = [Option<Value<'a>>];

impl<'a> Value<'a> {
    pub fn text(&self) -> Cow<'a, str> {
        match self {
            Self::Json(json) => unquoted(json),
            Self::Text(text) => text.clone(),
        }
    }

    pub fn write(&self, json: &mut String) {
        match self {
            Self::Json(value) => *json += value,
            Self::Text(text) => push_scalar(json, text),
        }
    }
}

#[derive(Debug)]
pub struct Fields(Vec<Node>);

#[derive(Debug, Default)]
struct Node {
    path: String,
    /// Some template or rule uses this value, and not only what is inside it.
    is_wanted: bool,
    /// All that lie below it, by the rest of their paths, since a key may itself hold dots.
    below: Vec<(String, Field)>,
}

impl Fields {
    pub fn new() -> Self {
        Self(["", "$line", "$file"].map(|path| Node { path: path.to_owned(), ..Node::default() }).into())
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn path(&self, field: Field) -> &str {
        &self.0[field].path
    }

    pub fn wanted(&self) -> impl Iterator<Item = Field> {
        (0..self.len()).filter(|&field| self.0[field].is_wanted)
    }

    pub fn want(&mut self, path: &str) -> Field {
        let mut above = vec![(0, ROOT)];
        for end in path.match_indices('.').map(|(end, _)| end).chain([path.len()]) {
            let known = self.0.iter().position(|node| node.path == path[..end]);
            let field = known.unwrap_or(self.len());
            if known.is_none() {
                self.0.push(Node { path: path[..end].to_owned(), ..Node::default() });
                for &(start, ancestor) in &above {
                    self.0[ancestor].below.push((path[start..end].to_owned(), field));
                }
            }
            above.push((end + 1, field));
        }
        let (_, field) = above[above.len() - 1];
        self.0[field].is_wanted = true;
        field
    }

    /// Fills in the fields below `field`, whose value is `json`.
    pub fn pick<'a>(&self, field: Field, json: &'a str, values: &mut Values<'a>) -> serde_json::Result<()> {
        let mut input = serde_json::Deserializer::from_str(json);
        input.deserialize_any(Picker { fields: self, field, values })?;
        input.end()
    }

    /// Sets a field to what a pattern captured. If that is JSON, it has fields in turn.
    pub fn capture<'a>(&self, field: Field, text: Cow<'a, str>, values: &mut Values<'a>) {
        if let (Cow::Borrowed(json), false) = (&text, self.0[field].below.is_empty()) {
            // Only some lines of a text log carry JSON, and the others just lack those fields.
            let _ = self.pick(field, json, values);
        }
        values[field] = Some(Value::Text(text));
    }
}

struct Picker<'a, 'b> {
    fields: &'b Fields,
    field: Field,
    values: &'b mut Values<'a>,
}

impl<'a> Picker<'a, '_> {
    fn member(&mut self, key: &str) -> Option<Picker<'a, '_>> {
        let &(_, field) = self.fields.0[self.field].below.iter().find(|(path, _)| path == key)?;
        Some(Picker { fields: self.fields, field, values: self.values })
    }
}

impl<'a> DeserializeSeed<'a> for Picker<'a, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'a>>(self, input: D) -> Result<(), D::Error> {
        let node = &self.fields.0[self.field];
        if !node.is_wanted {
            return input.deserialize_any(self);
        }
        let json = <&RawValue as serde::Deserialize>::deserialize(input)?.get();
        self.values[self.field] = (json != "null").then_some(Value::Json(json));
        if node.below.is_empty() {
            return Ok(());
        }
        self.fields.pick(self.field, json, self.values).map_err(serde::de::Error::custom)
    }
}

/// A value that has no members has none of the wanted ones.
macro_rules! without_members {
    ($($visit:ident($($value:ty)?)),*) => {
        $(fn $visit<E>(self $(, _: $value)?) -> Result<(), E> { Ok(()) })*
    };
}

impl<'a> Visitor<'a> for Picker<'a, '_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("any JSON")
    }

    without_members!(visit_unit(), visit_bool(bool), visit_i64(i64), visit_u64(u64));
    without_members!(visit_f64(f64), visit_str(&str));

    fn visit_map<M: MapAccess<'a>>(mut self, mut object: M) -> Result<(), M::Error> {
        while let Some(key) = object.next_key::<Text>()? {
            match self.member(&key) {
                Some(member) => object.next_value_seed(member)?,
                None => _ = object.next_value::<IgnoredAny>()?,
            }
        }
        Ok(())
    }

    fn visit_seq<S: SeqAccess<'a>>(mut self, mut list: S) -> Result<(), S::Error> {
        for index in 0_u64.. {
            let element = match self.member(&index.to_string()) {
                Some(member) => list.next_element_seed(member)?,
                None => list.next_element::<IgnoredAny>()?.map(drop),
            };
            if element.is_none() {
                break;
            }
        }
        Ok(())
    }
}
