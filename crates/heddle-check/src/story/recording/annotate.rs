//! Adds a story's traffic to the events of its steps, and gives each process and channel a name of its own.

use heddle_trace::{self as trace, Kind};
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::{Value as Json, json};

use super::position;
use crate::story::traffic::{ChannelOffer, Operation};
use crate::story::waits::{Need, Wait};
use crate::story::{Actor, Event, Step, Story, Value};

pub(super) struct Annotator<'a> {
    story: &'a Story,
    operations: std::slice::Iter<'a, Operation>,
    lives: Lives,
    /// The sender and the receiver of each message, by its id, where that process is not the first of its name.
    later_peers: [FxHashMap<String, String>; 2],
    /// The channels whose capacity some line has given.
    described: FxHashSet<String>,
    /// Those of which a line has said that they keep no order.
    unordered: FxHashSet<String>,
}

/// How many processes have had each `name[pid]` so far.
struct Lives(FxHashMap<String, u32>);

impl Lives {
    fn new(story: &Story) -> Self {
        Self(story.start.processes.iter().map(|(actor, _)| (actor.to_string(), 1)).collect())
    }

    fn begin(&mut self, label: String) -> u32 {
        *self.0.entry(label).and_modify(|count| *count += 1).or_insert(1)
    }

    fn process(&self, label: &str) -> String {
        numbered(label, self.0.get(label).copied().unwrap_or(1))
    }

    fn channel(&self, name: &str) -> String {
        match name.split_once(':') {
            Some((owner, own)) => format!("{}:{own}", self.process(owner)),
            None => name.to_owned(),
        }
    }
}

fn numbered(name: &str, number: u32) -> String {
    if number == 1 { name.to_owned() } else { format!("{name}#{number}") }
}

/// The name as the model has it, without the number that sets a process apart from earlier ones.
pub(super) fn unnumber(name: &mut String) {
    if let Some(start) = name.find('#') {
        let digits = name[start + 1..].bytes().take_while(u8::is_ascii_digit).count();
        name.replace_range(start..=start + digits, "");
    }
}

fn later_peers(story: &Story) -> [FxHashMap<String, String>; 2] {
    let (mut lives, mut peers, mut reused) = (Lives::new(story), <[FxHashMap<_, _>; 2]>::default(), false);
    for action in story.steps.iter().flat_map(Step::actions) {
        for event in &action.events {
            match event {
                Event::Spawn(child) => reused |= lives.begin(child.to_string()) > 1,
                Event::Send(message) | Event::Receive { message, .. } if reused => {
                    let side = usize::from(matches!(event, Event::Receive { .. }));
                    peers[side]
                        .insert(format!("m{}", message.id), lives.process(&action.process.to_string()));
                }
                _ => {}
            }
        }
    }
    peers
}

impl<'a> Annotator<'a> {
    pub fn new(story: &'a Story) -> Self {
        let (operations, (described, unordered)) = (story.traffic.operations.iter(), Default::default());
        Self {
            story,
            operations,
            lives: Lives::new(story),
            later_peers: later_peers(story),
            described,
            unordered,
        }
    }

    /// Takes each of the story's events in turn, and appends it to `lines`, after any `channel` lines that it needs.
    pub fn annotate(&mut self, mut line: trace::Event, lines: &mut Vec<trace::Event>) {
        line.process = self.lives.process(&line.process);
        let sends = line.kind == Kind::Send.name();
        if line.kind == Kind::Spawn.name() {
            line.peer = line.peer.map(|child| numbered(&child, self.lives.begin(child.clone())));
        } else if let Some(name) = &line.channel
            && let Some(operation) = self.operations.next()
        {
            let channel = self.lives.channel(name);
            if let Some(peer) = line.id.as_ref().and_then(|id| self.later_peers[usize::from(sends)].get(id)) {
                line.peer = Some(peer.clone());
            }
            if sends {
                line.more.insert("capacity".into(), operation.capacity.into());
                self.described.insert(channel.clone());
            }
            if operation.may_overtake && self.unordered.insert(channel.clone()) {
                let mut description = description(channel.clone(), operation.capacity, &line);
                description.more.insert("delivery".into(), "any".into());
                lines.push(description);
            }
            line.channel = Some(channel);
            if !operation.offers.is_empty() {
                let offers = operation.offers.iter().map(|offer| self.offer(offer, &line, lines)).collect();
                line.more.insert("offers".into(), offers);
            }
        }
        lines.push(line);
    }

    /// Appends a `wait` for each process that is blocked at the end.
    pub fn conclude(mut self, lines: &mut Vec<trace::Event>) {
        for Wait { process, site, valid_end, needs } in self.story.traffic.waits.iter().flatten() {
            let mut line = trace::Event {
                process: self.name(process),
                kind: Kind::Wait.into(),
                at: site.as_ref().map(position),
                ..trace::Event::default()
            };
            line.more.insert("step".into(), self.story.steps.len().into());
            line.more.extend(site.as_ref().map(|site| ("text".into(), site.text.as_str().into())));
            let offers = needs.iter().map(|(need, peers)| {
                let mut offer = match need {
                    Need::Channel(offer) => self.offer(offer, &line, lines),
                    Need::Condition(text) => json!({"kind": "condition", "text": text}),
                    Need::Timeout(text) => json!({"kind": Kind::Timer.name(), "text": text}),
                };
                if let Some(peers) = peers {
                    offer["peers"] = peers.iter().map(|peer| self.name(peer)).collect();
                }
                offer
            });
            let offers = offers.collect();
            line.more.insert("offers".into(), offers);
            line.more.extend(valid_end.then(|| ("valid_end".into(), true.into())));
            lines.push(line);
        }
    }

    fn name(&self, actor: &Actor) -> String {
        self.lives.process(&actor.to_string())
    }

    /// An offer of `line`. Its channel gets a line of its own if nothing has given its capacity yet.
    fn offer(&mut self, offer: &ChannelOffer, line: &trace::Event, lines: &mut Vec<trace::Event>) -> Json {
        let channel = self.lives.channel(&offer.channel);
        let kind = if offer.sends { Kind::Send } else { Kind::Receive };
        let mut json = json!({"kind": kind.name(), "channel": channel});
        if let Some(Some(Value::Symbol(name))) = offer.fields.first() {
            json["type"] = (**name).into();
        }
        if offer.fields.iter().any(Option::is_some) {
            json["data"] =
                offer.fields.iter().map(|field| field.as_ref().map_or(Json::Null, Json::from)).collect();
        }
        if offer.first {
            json["first"] = true.into();
        }
        if self.described.insert(channel.clone()) {
            lines.push(description(channel, offer.capacity, line));
        }
        json
    }
}

/// The `channel` line that goes before `line`.
fn description(channel: String, capacity: u32, line: &trace::Event) -> trace::Event {
    let (process, kind) = (line.process.clone(), Kind::Channel.into());
    let mut description = trace::Event { process, kind, channel: Some(channel), ..trace::Event::default() };
    description.more.insert("step".into(), line.more["step"].clone());
    description.more.insert("capacity".into(), capacity.into());
    description
}
