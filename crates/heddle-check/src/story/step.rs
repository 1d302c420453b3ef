//! One step of a story.

use std::fmt;
use std::sync::Arc;

use heddle_model::{Format, Site};

/// One statement, or the two of a handshake.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    pub action: Action,
    /// The receive that accepted `action`.
    pub partner: Option<Box<Action>>,
    /// Where several executable steps had the same processes and text: which one, from 1.
    pub option: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Action {
    pub process: Actor,
    pub site: Arc<Site>,
    /// The new value of each declared variable that changed.
    pub changes: Vec<Binding>,
    pub events: Vec<Event>,
}

/// A process. It shows as `name[pid]`, the way a remote reference names it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Actor {
    pub name: Arc<str>,
    /// Missing only in a trace that no model made.
    pub pid: Option<i32>,
}

/// A scalar or an array's element, with its value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Binding {
    pub owner: Option<Actor>,
    pub name: Arc<str>,
    pub value: Value,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    Number(i32),
    Boolean(bool),
    Symbol(Box<str>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    Send(Message),
    /// With `keep` the message stays in the channel.
    Receive {
        message: Message,
        keep: bool,
    },
    Spawn(Actor),
    Exit,
    Print(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message {
    /// Counts the sends of the story from 1, and so pairs each with its receive.
    pub id: u64,
    pub sender: Option<Actor>,
    pub channel: Arc<str>,
    pub fields: Vec<Value>,
}

impl Step {
    pub fn actions(&self) -> impl Iterator<Item = &Action> + Clone {
        std::iter::once(&self.action).chain(self.partner.as_deref())
    }
}

impl Binding {
    /// The name by which `reader` knows it: another process's local is `process[pid]:name`.
    pub fn name_for(&self, reader: Option<&Actor>) -> String {
        match &self.owner {
            Some(owner) if Some(owner) != reader => format!("{owner}:{}", self.name),
            _ => self.name.to_string(),
        }
    }
}

impl Value {
    pub(super) fn new(format: &Format, value: i32) -> Self {
        match format {
            Format::Boolean if matches!(value, 0 | 1) => Self::Boolean(value == 1),
            Format::Symbols(names) if (1..=names.len() as i32).contains(&value) => {
                Self::Symbol(format.show(value).into())
            }
            _ => Self::Number(value),
        }
    }
}

impl fmt::Display for Actor {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.name)?;
        self.pid.map_or(Ok(()), |pid| write!(formatter, "[{pid}]"))
    }
}

impl fmt::Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(formatter),
            Self::Boolean(truth) => truth.fmt(formatter),
            Self::Symbol(name) => name.fmt(formatter),
        }
    }
}

/// The fields, between commas.
impl fmt::Display for Message {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let separators = std::iter::once("").chain(std::iter::repeat(","));
        separators.zip(&self.fields).try_for_each(|(comma, field)| write!(formatter, "{comma}{field}"))
    }
}
