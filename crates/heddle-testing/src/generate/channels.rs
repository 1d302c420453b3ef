//! Channels and their operations.
//!
//! Spin's verifier takes back a receive by rebuilding the message from the variables as they are
//! afterwards. It corrupts its own state if a target was too narrow for the value, or is read by an
//! `eval` or by the channel's index in the same receive. So none of these is generated.

use super::Feature::*;
use super::statements::Place;
use super::{Generator, when};

#[derive(Clone)]
pub(super) struct Channel {
    name: String,
    /// For an array of channels.
    length: Option<u32>,
    fields: Vec<Field>,
    /// Rendezvous channels are ranked from 0; see [`Place::pivot`].
    rendezvous_rank: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Field {
    Number,
    /// Beside another field, where Spin cuts what is sent to one bit.
    Bit,
    Colour,
    /// The global `pair`.
    Pair,
}

impl Channel {
    /// A buffer of single bytes: the only kind that is passed around.
    pub fn of_bytes(name: &str) -> Self {
        Self { name: name.into(), length: None, fields: vec![Field::Number], rendezvous_rank: None }
    }

    fn can_be_passed(&self) -> bool {
        self.rendezvous_rank.is_none() && self.fields == [Field::Number]
    }
}

impl Generator {
    pub(super) fn global_channels(&mut self) -> Vec<String> {
        let mut lines = Vec::new();
        if self.has(MobileChannels) {
            lines.push(
                "chan post = [1] of { byte };\nchan spare = [1] of { byte };\nchan link = [1] of { chan };"
                    .into(),
            );
            self.scope.channels.push(Channel::of_bytes("post"));
            self.propositions.push("len(link) == 0".into());
        }
        if self.has(Buffers) {
            lines.push(self.global_channel(None));
        }
        for rank in 0..self.random.u32(1..=2) * self.weight(Rendezvous, 1) {
            lines.push(self.global_channel(Some(rank)));
        }
        lines
    }

    fn global_channel(&mut self, rendezvous_rank: Option<u32>) -> String {
        let name = self.fresh("c");
        let length = self.has(ChannelArrays).then_some(2);
        let mut fields = vec![Field::Number];
        if self.has(Mtypes) && self.chance(60) {
            fields.insert(0, Field::Colour);
        } else if self.scope.variables.iter().any(|name| name == "pair.first") {
            fields = vec![Field::Pair];
        } else if self.chance(25) {
            fields.push(if self.chance(50) { Field::Number } else { Field::Bit });
        }
        let kind = |field: &Field| match field {
            Field::Number => self.word(&["bit", "bool", "byte", "byte", "short", "int"]),
            Field::Bit => "bit",
            Field::Colour => "mtype",
            Field::Pair => "Pair",
        };
        let kinds = Vec::from_iter(fields.iter().map(kind)).join(", ");
        let suffix = |index: u32| length.map(|_| format!("[{index}]")).unwrap_or_default();
        let mut capacity = 0;
        if rendezvous_rank.is_none() {
            capacity = if length.is_some() { 1 } else { self.random.u32(1..=4 - fields.len() as u32) };
            self.propositions.push(format!("len({name}{}) == 0", suffix(0)));
            self.propositions.push(format!("len({name}{}) < {capacity}", suffix(1)));
        }
        let line = format!("chan {name}{} = [{capacity}] of {{ {kinds} }};", suffix(2));
        self.scope.channels.push(Channel { name, length, fields, rendezvous_rank });
        line
    }

    /// A channel of single bytes to give to another process, if there is one.
    pub(super) fn channel_to_pass(&mut self) -> Option<String> {
        let candidates =
            Vec::from_iter(self.scope.channels.iter().filter(|channel| channel.can_be_passed()).cloned());
        self.random.choice(candidates).map(|channel| self.channel_name(&channel))
    }

    fn channel_name(&mut self, channel: &Channel) -> String {
        match channel.length {
            Some(length) => {
                let index = self.one_of(&[
                    (3, &|this| this.random.u32(..length).to_string()),
                    (2, &|this| format!("({} & 1)", this.scope.variables[0])),
                    (when(!self.scope.locals.is_empty(), 2), &|this| {
                        format!("({} & 1)", this.pick(|this| &this.scope.locals))
                    }),
                    (self.weight(ProcessNumbers, 2), &|_| "_pid % 2".into()),
                ]);
                format!("{}[{index}]", channel.name)
            }
            None => channel.name.clone(),
        }
    }

    /// The weight that channel operations deserve here.
    pub(super) fn channel_weight(&self, weight: u32) -> u32 {
        when(!self.scope.channels.is_empty(), weight)
    }

    /// A send, a receive or a test. It may block.
    pub(super) fn channel_operation(&mut self, place: Place) -> String {
        let channel = self.pick(|this| &this.scope.channels);
        let name = self.channel_name(&channel);
        let (may_send, may_receive) = match (channel.rendezvous_rank, place.pivot) {
            (Some(_), _) if place.in_d_step => return self.condition(),
            (Some(rank), Some(pivot)) => (rank >= pivot, rank < pivot),
            _ => (true, true),
        };
        let buffered = channel.rendezvous_rank.is_none();
        let fancy = when(buffered, self.weight(FancyChannelOperations, 1));
        // Only a process that has `held` takes part, and it sends only channels that outlive everyone.
        let mobile = when(self.scope.channels.iter().any(|channel| channel.name == "held"), 4);
        let fields = &channel.fields;
        self.one_of(&[
            (when(may_send, 9), &|this| format!("{name} ! {}", this.message(fields))),
            (when(may_receive, 7), &|this| format!("{name} ? {}", this.pattern(fields, &name))),
            (3 * fancy, &|this| format!("{name} !! {}", this.message(fields))),
            (2 * fancy, &|this| format!("{name} ?? {}", this.pattern(fields, &name))),
            (fancy, &|this| format!("{name} {} <{}>", this.word(&["?", "??"]), this.pattern(fields, &name))),
            (2 * fancy, &|this| {
                format!("{name} {} [{}]", this.word(&["?", "??"]), this.pattern(fields, &name))
            }),
            (fancy, &|this| format!("len({name}) {}", this.word(&["< 2", "> 0", "!= 1"]))),
            (self.weight(FancyChannelOperations, 1), &|this| {
                format!("{}({name})", this.word(&["empty", "nempty", "full", "nfull"]))
            }),
            (mobile, &|_| "link ? held".into()),
            (mobile, &|this| {
                let lasting = this.scope.channels.iter().any(|channel| channel.name == "inbox");
                format!("link ! {}", this.word(&["post", "held", if lasting { "inbox" } else { "spare" }]))
            }),
        ])
    }

    fn message(&mut self, fields: &[Field]) -> String {
        let value = |field: &Field| match field {
            Field::Number if self.chance(50) => self.random.u32(..2).to_string(),
            Field::Number => format!("({} & 1)", self.variable()),
            Field::Bit => self.random.u32(..4).to_string(),
            Field::Colour => self.word(&["red", "green", "colour"]).into(),
            Field::Pair => self.word(&["pair", "pair", "0, 1"]).into(),
        };
        let values = Vec::from_iter(fields.iter().map(value));
        match &values[..] {
            [colour, number] if fields[0] == Field::Colour && self.chance(50) => {
                format!("{colour}({number})")
            }
            _ => values.join(", "),
        }
    }

    /// The arguments of a receive from `channel`. At most one number names a variable.
    fn pattern(&mut self, fields: &[Field], channel: &str) -> String {
        let named = if fields[0] == Field::Colour { 1 } else { self.random.usize(..fields.len()) };
        let target = |this: &mut Self| {
            let target = this.variable();
            if channel.contains(&format!("({target} ")) { "_".into() } else { target }
        };
        let argument = |(position, field): (usize, &Field)| match field {
            Field::Number | Field::Bit => self.one_of(&[
                (when(position == named, 8), &target),
                (2, &|_| "_".into()),
                (1, &|this| this.random.u32(..2).to_string()),
                (when(position == named, self.weight(FancyChannelOperations, 2)), &|this| {
                    format!("eval({})", this.variable())
                }),
            ]),
            Field::Colour => self.word(&["red", "green", "colour", "_", "eval(colour)"]).into(),
            Field::Pair => self.word(&["pair", "pair", "_, pair.second"]).into(),
        };
        Vec::from_iter(fields.iter().enumerate().map(argument)).join(", ")
    }

    /// A buffer of structures, the only kind of channel that `for` can walk.
    pub(super) fn structure_buffer(&self) -> Option<String> {
        let suits = |channel: &&Channel| {
            channel.fields == [Field::Pair] && channel.rendezvous_rank.is_none() && channel.length.is_none()
        };
        self.scope.channels.iter().find(suits).map(|channel| channel.name.clone())
    }
}
