//! From steps to the events of a trace.

use std::io::{self, Write};

use heddle_trace::{self as trace, Fields, Kind, Writer};
use rustc_hash::FxHashMap;

use super::annotate::Annotator;
use super::{Ending, Header, Origin, position};
use crate::story::{Action, Actor, Binding, Event, Message, Step, Story, Value};

/// `output` should be buffered.
pub fn save(story: &Story, origin: Origin, ending: Ending, output: impl Write) -> io::Result<()> {
    let cycle_start = story.conclusion.cycle_start().map(|start| start + 1);
    let waits = story.traffic.waits.as_ref().map(Vec::len);
    let header = Header { origin, steps: Some(story.steps.len()), ending: Some(ending), cycle_start, waits };
    let mut writer = Writer::new(output, &header)?;
    let (mut annotator, mut lines) = (Annotator::new(story), Vec::new());
    for event in events(&story.steps) {
        annotator.annotate(event, &mut lines);
        lines.drain(..).try_for_each(|line| writer.write(&line))?;
    }
    annotator.conclude(&mut lines);
    lines.iter().try_for_each(|line| writer.write(line))?;
    writer.flush()
}

/// Each statement gives one event for each thing that it did, or else one of the kind `step`.
pub fn events(steps: &[Step]) -> impl Iterator<Item = trace::Event> {
    let mut receivers = FxHashMap::default();
    for action in steps.iter().flat_map(Step::actions) {
        for event in &action.events {
            if let Event::Receive { message, .. } = event {
                receivers.insert(message.id, &action.process);
            }
        }
    }
    steps.iter().zip(1usize..).flat_map(move |(step, number)| {
        let mut lines = lines_of(&step.action, number, &receivers);
        if let Some(option) = step.option {
            lines[0].more.insert("option".into(), option.into());
        }
        lines.extend(step.partner.iter().flat_map(|partner| lines_of(partner, number, &receivers)));
        lines
    })
}

fn lines_of(action: &Action, number: usize, receivers: &FxHashMap<u64, &Actor>) -> Vec<trace::Event> {
    let line = |event: Option<&Event>| {
        let (process, at) = (action.process.to_string(), Some(position(&action.site)));
        let mut line = trace::Event { process, at, ..trace::Event::default() };
        line.more.insert("step".into(), number.into());
        line.more.insert("text".into(), action.site.text.as_str().into());
        let kind = match event {
            None => Kind::Step,
            Some(Event::Send(message)) => {
                describe(&mut line, message, receivers.get(&message.id).copied());
                Kind::Send
            }
            Some(Event::Receive { message, keep }) => {
                describe(&mut line, message, message.sender.as_ref());
                line.more.extend(keep.then(|| ("keep".into(), true.into())));
                Kind::Receive
            }
            Some(Event::Spawn(child)) => {
                line.peer = Some(child.to_string());
                Kind::Spawn
            }
            Some(Event::Exit) => Kind::Exit,
            Some(Event::Print(output)) => {
                line.data = Some(output.as_str().into());
                Kind::Print
            }
        };
        trace::Event { kind: kind.into(), ..line }
    };
    let mut lines = vec![line(action.events.first())];
    lines.extend(action.events.iter().skip(1).map(Some).map(line));
    if !action.changes.is_empty() {
        lines[0].more.insert("changes".into(), bindings_json(&action.changes).into());
    }
    lines
}

fn describe(line: &mut trace::Event, message: &Message, peer: Option<&Actor>) {
    line.id = Some(format!("m{}", message.id));
    line.peer = peer.map(Actor::to_string);
    line.channel = Some(message.channel.to_string());
    if let Some(Value::Symbol(name)) = message.fields.first() {
        line.message_type = Some(name.to_string());
    }
    line.data = Some(message.fields.iter().collect());
}

/// A local is always named with its process, as `process[pid]:name`.
pub fn bindings_json(bindings: &[Binding]) -> Fields {
    bindings.iter().map(|binding| (binding.name_for(None), (&binding.value).into())).collect()
}

impl From<&Value> for serde_json::Value {
    fn from(value: &Value) -> Self {
        match value {
            Value::Number(number) => (*number).into(),
            Value::Boolean(truth) => (*truth).into(),
            Value::Symbol(name) => (**name).into(),
        }
    }
}
