//! What rules see of a trace's events: their fields, the patterns that they match, and their keys.

pub(crate) mod classes;
pub(crate) mod cones;
mod gaps;
mod json;
pub(crate) mod keys;
mod refusals;

use heddle_logic::condition::{Condition, Value};
use heddle_trace::{EventId, Kind, Row, Symbol, Trace};
use serde_json::value::RawValue;

use crate::rules::{Field, Query};

/// The events that match, in the order of `trace.order()`.
pub fn find(query: &Query, trace: &Trace) -> Vec<EventId> {
    let classes = classes::Classes::new(&View::new(trace), &[&query.0], 0, |_, _| {});
    trace.order().iter().copied().filter(|&event| classes.has(event, 0)).collect()
}

/// A trace in which an event has what it inherits: a receive from its send, a step of a call from the
/// `call`, and the end of a span from its beginning.
pub(crate) struct View<'a> {
    pub trace: &'a Trace,
    /// By event, the `call` of which it is a step. Empty if there is none.
    calls: Vec<Option<EventId>>,
}

impl<'a> View<'a> {
    pub fn new(trace: &'a Trace) -> Self {
        let mut calls = Vec::new();
        for call in heddle_trace::calls::folded(trace) {
            calls.resize(trace.len(), None);
            call.steps().into_iter().for_each(|step| calls[step.index()] = call.call);
        }
        Self { trace, calls }
    }

    #[inline]
    fn origin(&self, event: EventId) -> Option<EventId> {
        match self.trace.row(event).kind() {
            Kind::Receive => self.trace.send_of(event),
            Kind::End => self.span_start(event),
            kind if kind.is_call_step() => *self.calls.get(event.index())?,
            _ => None,
        }
    }

    fn span_start(&self, event: EventId) -> Option<EventId> {
        let first = *self.trace.events_of(self.trace.row(event).process).first()?;
        (self.trace.row(first).kind() == Kind::Begin).then_some(first)
    }

    /// `None` for a field that is no name, and `Some(None)` for a name that the event lacks.
    #[inline]
    pub fn symbol(&self, event: EventId, field: &Field) -> Option<Option<Symbol>> {
        let (trace, row) = (self.trace, self.trace.row(event));
        let inherited =
            |get: fn(&Row) -> Option<Symbol>| get(row).or_else(|| get(trace.row(self.origin(event)?)));
        let sender = || trace.send_of(event).filter(|_| row.kind() == Kind::Receive);
        Some(match field {
            Field::Kind => Some(row.kind_name),
            Field::Type => inherited(|row| row.message_type),
            Field::Channel => inherited(|row| row.channel),
            Field::Process => Some(trace.process_symbol(row.process)),
            Field::Peer => row.peer.or_else(|| Some(trace.process_symbol(trace.row(sender()?).process))),
            Field::Site => row.site.or_else(|| trace.site_of(row.process)),
            Field::At => row.at,
            Field::Id | Field::Time | Field::Data(_) | Field::Other(..) => return None,
        })
    }

    pub fn name(&self, symbol: Option<Symbol>) -> Value<'a> {
        symbol.map_or(Value::Null, |symbol| Value::text(self.trace.name(symbol)))
    }

    #[inline]
    pub fn field(&self, event: EventId, field: &Field) -> Value<'a> {
        let trace = self.trace;
        match field {
            Field::Id => trace.id(event).map(Value::text),
            Field::Time => trace.row(event).time().map(|time| Value::Integer(time.into())),
            Field::Data(path) => {
                let read = |event| json::value_at(trace.data(event)?, path);
                read(event).or_else(|| read(self.origin(event)?))
            }
            Field::Other(name, path) => {
                let read = |event| json::value_at(trace.field::<&RawValue>(event, name)?.get(), path);
                read(event).or_else(|| read(self.span_start(event).filter(|_| name == "trace")?))
            }
            _ => return self.name(self.symbol(event, field).flatten()),
        }
        .unwrap_or_default()
    }

    #[inline]
    pub fn value(&self, event: EventId, expression: &'a Condition<Field>) -> Value<'a> {
        match expression {
            Condition::Variable(field) => self.field(event, field),
            _ => expression.value(&mut |field| Some(self.field(event, field))).unwrap_or_default(),
        }
    }
}
