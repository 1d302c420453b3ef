//! The `[[log]]` tables of `heddle.toml`, as they are written. Its other tables are not ours.

use std::collections::BTreeMap;

use serde::Deserialize;
use toml::Spanned;

/// A string, and where it stands in the file.
pub type Setting = Spanned<String>;

#[derive(Deserialize)]
pub struct File {
    #[serde(default)]
    pub log: Vec<Spanned<Log>>,
}

/// What makes an event of a line. A log states it for all its lines, and a rule for some.
pub struct Shape<'a> {
    pub kind: Option<&'a Setting>,
    pub process: Option<&'a Setting>,
    pub site: Option<&'a Setting>,
    pub message_type: Option<&'a Setting>,
    pub text: Option<&'a Setting>,
    pub at: Option<&'a Setting>,
    pub peer: Option<&'a Setting>,
    pub channel: Option<&'a Setting>,
    pub receivers: Option<&'a Setting>,
    pub key: Option<&'a Spanned<List>>,
    pub data: Option<&'a Spanned<Data>>,
}

/// A table with the keys of [`Shape`] and its own. Serde's `flatten` would let unknown keys pass.
macro_rules! table {
    ($name:ident { $($own:tt)* }) => {
        #[derive(Default, Deserialize)]
        #[serde(deny_unknown_fields, default)]
        pub struct $name {
            $($own)*
            pub kind: Option<Setting>,
            pub process: Option<Setting>,
            pub site: Option<Setting>,
            #[serde(rename = "type")]
            pub message_type: Option<Setting>,
            pub text: Option<Setting>,
            pub at: Option<Setting>,
            pub peer: Option<Setting>,
            pub channel: Option<Setting>,
            pub receivers: Option<Setting>,
            pub key: Option<Spanned<List>>,
            pub data: Option<Spanned<Data>>,
        }
    };
}

table!(Log {
    pub files: Option<Spanned<List>>,
    pub pattern: Option<Setting>,
    pub time: Option<Setting>,
    pub time_format: Option<Setting>,
    pub time_zone: Option<Setting>,
    pub skew: Option<Setting>,
    pub duplicates: bool,
    pub rule: Vec<Rule>,
});

table!(Rule {
    pub when: Conditions,
    pub skip: bool,
});

impl Rule {
    pub fn shape<'a>(&'a self, log: &'a Log) -> Shape<'a> {
        macro_rules! inherited {
            ($($key:ident),*) => { Shape { $($key: self.$key.as_ref().or(log.$key.as_ref())),* } };
        }
        inherited!(kind, process, site, message_type, text, at, peer, channel, receivers, key, data)
    }
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a string, or a list of strings")]
pub enum List {
    One(String),
    Many(Vec<String>),
}

impl List {
    pub fn items(&self) -> &[String] {
        match self {
            Self::One(item) => std::slice::from_ref(item),
            Self::Many(items) => items,
        }
    }
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a string such as \"{field}\", or a table of such strings")]
pub enum Data {
    Whole(String),
    Members(BTreeMap<String, String>),
}

pub type Conditions = BTreeMap<String, Spanned<toml::Value>>;
