//! One line of a trace, borrowed from its text.

use std::borrow::Cow;
use std::fmt;

use serde::de::{self, MapAccess, Visitor};
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

#[derive(Clone, Debug, Default)]
pub struct Record<'a> {
    pub process: Cow<'a, str>,
    pub kind: Cow<'a, str>,
    pub id: Option<Cow<'a, str>>,
    pub peer: Option<Cow<'a, str>>,
    pub channel: Option<Cow<'a, str>>,
    pub message_type: Option<Cow<'a, str>>,
    pub data: Option<&'a RawValue>,
    /// In nanoseconds.
    pub time: Option<u64>,
    pub site: Option<Cow<'a, str>>,
    pub at: Option<Cow<'a, str>>,
    /// All the other fields, as they were written.
    pub more: Vec<(Cow<'a, str>, &'a RawValue)>,
}

/// Where a field's value goes.
pub(crate) enum Slot<'r, 'a> {
    Name(&'r mut Option<Cow<'a, str>>),
    Data(&'r mut Option<&'a RawValue>),
    Time(&'r mut Option<u64>),
    More(&'r mut Vec<(Cow<'a, str>, &'a RawValue)>),
}

impl<'a> Record<'a> {
    /// `process` and `kind` are kept aside until it is known that the line has both.
    #[inline]
    pub(crate) fn slot<'r>(
        &'r mut self,
        key: &str,
        process: &'r mut Option<Cow<'a, str>>,
        kind: &'r mut Option<Cow<'a, str>>,
    ) -> Slot<'r, 'a> {
        match key {
            "process" => Slot::Name(process),
            "kind" => Slot::Name(kind),
            "id" => Slot::Name(&mut self.id),
            "peer" => Slot::Name(&mut self.peer),
            "channel" => Slot::Name(&mut self.channel),
            "type" => Slot::Name(&mut self.message_type),
            "site" => Slot::Name(&mut self.site),
            "at" => Slot::Name(&mut self.at),
            "data" => Slot::Data(&mut self.data),
            "time" => Slot::Time(&mut self.time),
            _ => Slot::More(&mut self.more),
        }
    }

    /// Leaves out the optional fields.
    #[inline]
    pub(crate) fn clear(&mut self) {
        (self.id, self.peer, self.channel, self.message_type) = (None, None, None, None);
        (self.data, self.time, self.site, self.at) = (None, None, None, None);
        self.more.clear();
    }
}

/// Programs often number their processes and messages, so `7` and `"7"` are the same name.
pub(crate) struct Name<'a>(pub Cow<'a, str>);

/// The fields of an object, as they were written.
pub(crate) struct RawFields<'a>(pub Vec<(Cow<'a, str>, &'a RawValue)>);

impl<'de: 'a, 'a> Deserialize<'de> for Record<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(RecordVisitor)
    }
}

struct RecordVisitor;

impl<'de> Visitor<'de> for RecordVisitor {
    type Value = Record<'de>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an event, which is an object with `process` and `kind`")
    }

    #[inline]
    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Record<'de>, A::Error> {
        let (mut record, mut process, mut kind) = (Record::default(), None, None);
        while let Some(Name(key)) = map.next_key()? {
            match record.slot(&key, &mut process, &mut kind) {
                Slot::Name(name) => {
                    set_once(name, map.next_value::<Option<Name>>()?.map(|name| name.0), &key)?
                }
                Slot::Data(data) => set_once(data, map.next_value()?, &key)?,
                Slot::Time(time) => {
                    let number = map.next_value::<Option<serde_json::Number>>()?;
                    set_once(time, number.map(nanoseconds).transpose()?, &key)?;
                }
                Slot::More(more) => more.push((key, map.next_value()?)),
            }
        }
        record.process = process.ok_or_else(|| de::Error::missing_field("process"))?;
        record.kind = kind.ok_or_else(|| de::Error::missing_field("kind"))?;
        Ok(record)
    }
}

#[inline]
fn set_once<T, E: de::Error>(field: &mut Option<T>, value: Option<T>, key: &str) -> Result<(), E> {
    if field.is_some() {
        return Err(E::custom(format_args!("duplicate field `{key}`")));
    }
    *field = value;
    Ok(())
}

/// Many languages hold a clock's reading in a float, and write it as `1.5e9` or `1500.0`.
#[inline]
fn nanoseconds<E: de::Error>(number: serde_json::Number) -> Result<u64, E> {
    let rounded = || number.as_f64().filter(|time| (0.0..u64::MAX as f64).contains(time)).map(f64::round);
    let time = number.as_u64().or_else(|| Some(rounded()? as u64));
    time.ok_or_else(|| E::custom("`time` must be from 0 to 2^64 - 1 nanoseconds"))
}

impl<'de: 'a, 'a> Deserialize<'de> for Name<'a> {
    #[inline]
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NameVisitor)
    }
}

struct NameVisitor;

impl<'de> Visitor<'de> for NameVisitor {
    type Value = Name<'de>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a name, which is a string or a number")
    }

    #[inline]
    fn visit_borrowed_str<E>(self, name: &'de str) -> Result<Name<'de>, E> {
        Ok(Name(name.into()))
    }

    fn visit_str<E>(self, name: &str) -> Result<Name<'de>, E> {
        Ok(Name(name.to_owned().into()))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Name<'de>, E> {
        Ok(Name(number.to_string().into()))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Name<'de>, E> {
        Ok(Name(number.to_string().into()))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Name<'de>, E> {
        Ok(Name(serde_json::Value::from(number).to_string().into()))
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for RawFields<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct FieldsVisitor;
        impl<'de> Visitor<'de> for FieldsVisitor {
            type Value = RawFields<'de>;

            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<RawFields<'de>, A::Error> {
                let mut fields = Vec::new();
                while let Some((Name(key), value)) = map.next_entry()? {
                    fields.push((key, value));
                }
                Ok(RawFields(fields))
            }
        }
        deserializer.deserialize_map(FieldsVisitor)
    }
}

impl Serialize for Record<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        fn entry<M: SerializeMap>(
            map: &mut M,
            key: &str,
            value: &Option<impl Serialize>,
        ) -> Result<(), M::Error> {
            value.as_ref().map_or(Ok(()), |value| map.serialize_entry(key, value))
        }
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("process", &self.process)?;
        map.serialize_entry("kind", &self.kind)?;
        entry(&mut map, "id", &self.id)?;
        entry(&mut map, "peer", &self.peer)?;
        entry(&mut map, "channel", &self.channel)?;
        entry(&mut map, "type", &self.message_type)?;
        entry(&mut map, "data", &self.data)?;
        entry(&mut map, "time", &self.time)?;
        entry(&mut map, "site", &self.site)?;
        entry(&mut map, "at", &self.at)?;
        self.more.iter().try_for_each(|(key, value)| map.serialize_entry(key, value))?;
        map.end()
    }
}
