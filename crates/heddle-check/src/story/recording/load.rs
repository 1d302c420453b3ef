//! From the events of a trace back to steps.

use std::io::Read;
use std::sync::Arc;

use heddle_model::Site;
use heddle_trace::{self as trace, Detail, Events, Kind, Place, Row};
use rustc_hash::FxHashMap;
use serde_json::Value as Json;

use super::annotate::unnumber;
use super::{Header, Recording, site};
use crate::story::{Action, Actor, Binding, Event, Message, Step, Value};

/// Shares what many events repeat.
#[derive(Default)]
struct Names {
    actors: FxHashMap<String, Actor>,
    sites: FxHashMap<(String, String), Arc<Site>>,
    messages: FxHashMap<String, u64>,
    /// Each message as it was sent, by its number less one.
    sent: Vec<Option<Message>>,
}

/// `name` is what errors call the file.
pub fn load(name: &str, input: impl Read + Send) -> Result<Recording, trace::Error> {
    let mut events = Events::new(Detail::All);
    events.read(name, input)?;
    let header: Header = serde_json::from_value(events.origin.clone().into())
        .map_err(|error| Place::line(name, 1).malformed(error.to_string()))?;
    let (mut names, mut lines) = (Names::default(), Vec::new());
    let is_models = header.origin.model.is_some();
    let is_no_step = |row: &Row| is_models && matches!(row.kind(), Kind::Wait | Kind::Channel);
    for (id, row) in events.rows().filter(|(_, row)| !is_no_step(row)) {
        let mut event = events.event(id);
        if is_models {
            [&mut event.process]
                .into_iter()
                .chain(&mut event.peer)
                .chain(&mut event.channel)
                .for_each(unnumber);
        }
        let whole = |field: &str| event.more.get(field).and_then(Json::as_u64);
        let number = match whole("step") {
            _ if !is_models => id.index() as u64,
            Some(number) => number,
            None => {
                return Err(events
                    .place(id)
                    .malformed("an event of a model's run needs `step`, a whole number"));
            }
        };
        let option = whole("option").map(|option| option as u32);
        lines.push((number, row.kind() == Kind::Receive, option, names.action(event)));
    }
    // The lines of different processes may come in any order. In a handshake the send goes first.
    lines.sort_by_key(|(number, receives, ..)| (*number, *receives));
    let (mut steps, mut latest) = (Vec::<Step>::new(), None);
    for (number, _, option, mut action) in lines {
        names.complete_receive(&mut action);
        match steps.last_mut().filter(|_| latest == Some(number)) {
            Some(step) => join(step, action, option),
            None => steps.push(Step { action, partner: None, option }),
        }
        latest = Some(number);
    }
    // The waits follow the last step, so a tear among them loses none.
    let past_steps = is_models && events.rows().next_back().is_some_and(|(_, row)| row.kind() == Kind::Wait);
    let torn = !events.torn.is_empty() && !past_steps;
    // A send whose receive was torn off is half a step.
    if torn && header.steps == Some(steps.len()) {
        steps.pop();
    }
    let cut_short = torn || header.steps.is_some_and(|count| steps.len() < count);
    let cycle_start =
        header.cycle_start.and_then(|number| number.checked_sub(1)).filter(|start| *start < steps.len());
    Ok(Recording { origin: header.origin, steps, ending: header.ending, cycle_start, cut_short })
}

fn join(step: &mut Step, action: Action, option: Option<u32>) {
    step.option = step.option.or(option);
    let earlier = match &mut step.partner {
        _ if step.action.process == action.process => &mut step.action,
        Some(partner) => partner,
        None => return step.partner = Some(Box::new(action)),
    };
    earlier.events.extend(action.events);
    earlier.changes.extend(action.changes);
}

impl Names {
    fn action(&mut self, mut line: trace::Event) -> Action {
        let process = self.actor(&line.process);
        let event = match Kind::named(&line.kind) {
            Kind::Send => {
                let message = Message { sender: Some(process.clone()), ..self.message(&line) };
                self.sent[message.id as usize - 1] = Some(message.clone());
                Some(Event::Send(message))
            }
            Kind::Receive => {
                let keep = line.more.get("keep") == Some(&Json::Bool(true));
                Some(Event::Receive { message: self.message(&line), keep })
            }
            Kind::Spawn => line.peer.as_ref().map(|child| Event::Spawn(self.actor(child))),
            Kind::Exit => Some(Event::Exit),
            Kind::Print => line.data.as_ref().map(|output| Event::Print(value(output).to_string())),
            _ => None,
        };
        let changes = line.more.get("changes").and_then(Json::as_object).into_iter().flatten();
        let changes = changes.map(|(name, json)| self.binding(name, json)).collect();
        let text = match (line.more.get_mut("text").map(Json::take), line.kind) {
            (Some(Json::String(text)), _) => text,
            (_, kind) => kind,
        };
        let place = self.sites.entry((line.at.unwrap_or_default(), text));
        let site = place.or_insert_with_key(|(at, text)| Arc::new(site(at, text.clone()))).clone();
        Action { process, site, changes, events: event.into_iter().collect() }
    }

    fn actor(&mut self, label: &str) -> Actor {
        if let Some(actor) = self.actors.get(label) {
            return actor.clone();
        }
        let numbered = label.strip_suffix(']').and_then(|rest| rest.rsplit_once('['));
        let actor = numbered.map(|(name, pid)| Actor { name: name.into(), pid: pid.parse().ok() });
        let actor = actor
            .filter(|actor| actor.to_string() == label)
            .unwrap_or(Actor { name: label.into(), pid: None });
        self.actors.entry(label.to_owned()).or_insert(actor).clone()
    }

    fn binding(&mut self, name: &str, json: &Json) -> Binding {
        let (owner, name) =
            name.split_once(':').map_or((None, name), |(owner, name)| (Some(self.actor(owner)), name));
        Binding { owner, name: name.into(), value: value(json) }
    }

    fn message(&mut self, line: &trace::Event) -> Message {
        let fresh = self.sent.len() as u64 + 1;
        let id = line.id.as_ref().map_or(fresh, |id| *self.messages.entry(id.clone()).or_insert(fresh));
        self.sent.resize(self.sent.len().max(id as usize), None);
        let mut fields: Vec<Value> = match &line.data {
            Some(Json::Array(fields)) => fields.iter().map(value).collect(),
            data => data.iter().map(value).collect(),
        };
        let label = line.message_type.as_deref().map(|name| Value::Symbol(name.into()));
        if label.is_some() && label.as_ref() != fields.first() {
            fields.splice(..0, label);
        }
        let sender = line.peer.as_ref().map(|peer| self.actor(peer));
        Message { id, sender, channel: line.channel.as_deref().unwrap_or_default().into(), fields }
    }

    /// A receive need not repeat what its send says.
    fn complete_receive(&self, action: &mut Action) {
        let Some(Event::Receive { message, .. }) = action.events.first_mut() else { return };
        let Some(sent) = &self.sent[message.id as usize - 1] else { return };
        message.sender.clone_from(&sent.sender);
        if message.fields.is_empty() {
            message.fields.clone_from(&sent.fields);
        }
        if message.channel.is_empty() {
            message.channel = sent.channel.clone();
        }
    }
}

fn value(json: &Json) -> Value {
    match (json, json.as_i64().and_then(|number| i32::try_from(number).ok())) {
        (_, Some(number)) => Value::Number(number),
        (Json::Bool(truth), _) => Value::Boolean(*truth),
        (Json::String(name), _) => Value::Symbol(name.as_str().into()),
        (other, _) => Value::Symbol(other.to_string().into()),
    }
}
