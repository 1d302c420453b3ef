//! A run as a trace.

use super::{Executed, Offer, Operation, OperationId, Place, State, channel_name, process_name};
use serde_json::{Value, json};
use std::collections::{BTreeMap, VecDeque};

/// How to write a run.
#[derive(Clone, Copy, Debug, Default)]
pub struct Style {
    /// Which `wait` lines there are.
    pub waits: Waits,
    /// `p0` starts with a `channel` line for each channel, which gives its senders and receivers.
    pub declarations: bool,
    /// Mixes the lines of different processes, with this seed.
    pub shuffle: Option<u64>,
}

/// Which `wait` lines a trace has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Waits {
    /// None.
    None,
    /// A last one for each blocked process.
    #[default]
    Blocked,
    /// One before each communication or join that a process has reached, blocked or not.
    Everywhere,
}

/// A trace, and where the operations are in it.
#[derive(Clone, Debug)]
pub struct Written {
    /// The JSON Lines. They say `complete` if no move is left. The `at` of an operation is `PROCESS.txt:INDEX+1`, and
    /// the `id` of a message is `PROCESS.INDEX` of its send.
    pub text: String,
    /// The `PROCESS:N` of each operation that ran.
    pub addresses: BTreeMap<OperationId, String>,
    /// The `PROCESS:N` of the `wait` before each operation that has one.
    pub waits: BTreeMap<OperationId, String>,
}

/// The lines so far, each with its process.
#[derive(Default)]
struct Lines(Vec<(usize, Value)>);

impl Lines {
    /// Returns the line's address.
    fn push(&mut self, process: usize, mut line: Value) -> String {
        line["process"] = json!(process_name(process));
        self.0.push((process, line));
        format!("{}:{}", process_name(process), self.0.iter().filter(|(owner, _)| *owner == process).count())
    }

    fn push_at(&mut self, operation: OperationId, mut line: Value) -> String {
        line["at"] = json!(format!("{}.txt:{}", process_name(operation.process), operation.index + 1));
        self.push(operation.process, line)
    }

    fn shuffle(&mut self, processes: usize, seed: u64) {
        let mut owners: Vec<usize> = self.0.iter().map(|(process, _)| *process).collect();
        fastrand::Rng::with_seed(seed).shuffle(&mut owners);
        let mut queues = vec![VecDeque::new(); processes];
        self.0.drain(..).for_each(|line| queues[line.0].push_back(line));
        self.0.extend(owners.into_iter().filter_map(|process| queues[process].pop_front()));
    }
}

impl State<'_> {
    /// The run so far, as a trace.
    pub fn write(&self, style: Style) -> Written {
        let processes = self.program().processes.len();
        let (mut lines, mut addresses, mut waits) = (Lines::default(), BTreeMap::new(), BTreeMap::new());
        for place in (0..self.program().capacities.len()).map(Place::Channel) {
            let uses = |executed| self.chosen(executed).is_some_and(|offer| offer.place() == place);
            if style.declarations {
                lines.push(0, self.declaration(place));
            } else if self.program().capacity(place).is_some() && !self.history().iter().any(uses) {
                // No other line would give its capacity.
                lines.push(0, self.with_capacity(place, on_channel(place, json!({"kind": "channel"}))));
            }
        }
        for executed in self.history() {
            let operation = executed.operation;
            if let Some(wait) = self.wait(operation).filter(|_| style.waits == Waits::Everywhere) {
                waits.insert(operation, lines.push_at(operation, wait));
            }
            addresses.insert(operation, lines.push_at(operation, self.line(executed)));
        }
        let waiting = match style.waits {
            Waits::None => Vec::new(),
            Waits::Blocked => self.blocked(),
            Waits::Everywhere => (0..processes).collect(),
        };
        for operation in waiting.into_iter().filter_map(|process| self.next(process)) {
            if let Some(wait) = self.wait(operation) {
                waits.insert(operation, lines.push_at(operation, wait));
            }
        }
        if let Some(seed) = style.shuffle {
            lines.shuffle(processes, seed);
        }
        let first = format!("{{\"complete\":{},\"heddle\":1}}\n", self.enabled().is_empty());
        let text = lines.0.iter().fold(first, |text, (_, line)| text + &line.to_string() + "\n");
        Written { text, addresses, waits }
    }

    fn declaration(&self, place: Place) -> Value {
        let users = |sends: bool| {
            let users = self.program().users(|offer| offer.place() == place && offer.is_send() == sends);
            users.into_iter().map(process_name).collect::<Vec<_>>()
        };
        let line = json!({"kind": "channel", "senders": users(true), "receivers": users(false)});
        self.with_capacity(place, on_channel(place, line))
    }

    fn with_capacity(&self, place: Place, mut line: Value) -> Value {
        if let Some(capacity) = self.program().capacity(place) {
            line["capacity"] = json!(capacity);
        }
        line
    }

    fn offer(&self, offer: &Offer) -> Value {
        let (kind, message_type, peer) = match *offer {
            Offer::Send { place: Place::Mailbox(owner), message_type } => {
                ("send", Some(message_type), Some(owner))
            }
            Offer::Send { message_type, .. } => ("send", Some(message_type), None),
            Offer::Receive { message_type, peer, .. } => ("receive", message_type, peer),
        };
        let mut value = on_channel(offer.place(), json!({"kind": kind}));
        if let Some(message_type) = message_type {
            value["type"] = json!(message_type);
        }
        if let Some(peer) = peer {
            value["peer"] = json!(process_name(peer));
        }
        value
    }

    fn offers(&self, offers: &[Offer]) -> Value {
        offers.iter().map(|offer| self.offer(offer)).collect()
    }

    fn wait(&self, operation: OperationId) -> Option<Value> {
        let offers = match self.program().operation(operation) {
            Operation::Communicate(offers) => self.offers(offers),
            Operation::Join(other) => json!([{"kind": "join", "peer": process_name(*other)}]),
            _ => return None,
        };
        Some(json!({"kind": "wait", "offers": offers}))
    }

    fn line(&self, executed: &Executed) -> Value {
        match self.program().operation(executed.operation) {
            Operation::Communicate(offers) => self.communication(executed, offers),
            Operation::Mark(name) => json!({"kind": "mark", "type": name}),
            Operation::Spawn(child) => json!({"kind": "spawn", "peer": process_name(*child)}),
            Operation::Join(other) => json!({"kind": "join", "peer": process_name(*other)}),
            Operation::Exit => json!({"kind": "exit"}),
        }
    }

    fn communication(&self, executed: &Executed, offers: &[Offer]) -> Value {
        let chosen = &offers[executed.offer];
        let place = chosen.place();
        let (mut line, send) = match executed.partner.filter(|_| !chosen.is_send()) {
            Some(send) => (on_channel(place, json!({"kind": "receive"})), send),
            None => (self.offer(chosen), executed.operation),
        };
        line["id"] = json!(format!("{}.{}", process_name(send.process), send.index));
        let selective = matches!(
            chosen,
            Offer::Receive { message_type: Some(_), .. } | Offer::Receive { peer: Some(_), .. }
        );
        if selective || offers.len() > 1 {
            line["offers"] = self.offers(offers);
        }
        if self.program().capacity(place).is_some_and(|capacity| capacity > 0) {
            line["sequence"] = json!(self.history().iter().position(|other| other == executed));
        }
        self.with_capacity(place, line)
    }
}

fn on_channel(place: Place, mut line: Value) -> Value {
    if let Place::Channel(channel) = place {
        line["channel"] = json!(channel_name(channel));
    }
    line
}
