//! What an event did, in words.

use std::borrow::Cow;

use crate::{EventId, Kind, Trace};

impl Trace {
    /// Gives `part` the pieces of a phrase such as `send prepare m7 to n2`: each time some joining
    /// words, and then text from the trace, which is the caller's to make safe. A receive is
    /// described by its send too, and an event with a `text` by that alone.
    pub fn action(&self, event: EventId, mut part: impl FnMut(&'static str, &str)) {
        if let Some(text) = self.field::<Cow<str>>(event, "text") {
            return part("", &text);
        }
        let row = self.row(event);
        let send = self.send_of(event).map(|send| self.row(send));
        let peer = send.map(|send| self.process_symbol(send.process)).or(row.peer);
        let towards = match row.kind() {
            Kind::Send | Kind::Call | Kind::Relay | Kind::Dispatch | Kind::Return => " to ",
            Kind::Spawn | Kind::Join => " ",
            Kind::Wait => " for ",
            _ => " from ",
        };
        let is_span = matches!(row.kind(), Kind::Begin | Kind::End);
        let parts = [
            ("", Some(self.name(row.kind_name))),
            (" ", row.message_type.or_else(|| send?.message_type).map(|symbol| self.name(symbol))),
            (" ", self.id(event).filter(|_| !is_span)),
            (towards, peer.map(|symbol| self.name(symbol))),
            (" on ", row.channel.or_else(|| send?.channel).map(|symbol| self.name(symbol))),
            (" ", self.data(event).filter(|_| !is_span)),
        ];
        parts
            .into_iter()
            .filter_map(|(before, text)| Some((before, text?)))
            .for_each(|(before, text)| part(before, text));
    }
}
