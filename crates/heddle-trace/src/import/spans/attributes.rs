//! A list of attributes, turned into one JSON object as it is read.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::model::Facts;
use crate::import::json::Object;

/// An attribute as one format writes it.
pub trait Attribute {
    fn key(&self) -> &str;
    fn write_value(&self, json: &mut String);
}

pub struct Attributes<A> {
    pub object: Object,
    pub facts: Facts,
    format: PhantomData<A>,
}

impl<A> Default for Attributes<A> {
    fn default() -> Self {
        Self { object: Object::default(), facts: Facts::default(), format: PhantomData }
    }
}

impl<'de, A: Attribute + Deserialize<'de>> Deserialize<'de> for Attributes<A> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(Self::default())
    }
}

impl<'de, A: Attribute + Deserialize<'de>> Visitor<'de> for Attributes<A> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a list of attributes, each with `key` and `value`")
    }

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_seq<S: SeqAccess<'de>>(mut self, mut list: S) -> Result<Self, S::Error> {
        while let Some(attribute) = list.next_element::<A>()? {
            self.object.add(attribute.key(), |json| {
                let start = json.len();
                attribute.write_value(json);
                self.facts.note(attribute.key(), &json[start..]);
            });
        }
        Ok(self)
    }
}
