//! An event in 56 bytes, with its free-form fields kept aside as text.

use crate::names::Names;
use crate::{Kind, ProcessId, Record, Symbol};

/// Stands between an event's `data` and the object of its other fields. JSON never holds it raw.
pub(crate) const SEPARATOR: char = '\x01';
/// The fields that say how events are linked.
const LINKING: &[&str] =
    &["after", "offers", "capacity", "delivery", "senders", "receivers", "keep", "sequence", "step"];
/// The others that have a meaning, and that [`Detail::Structure`] keeps.
const DESCRIBING: &[&str] = &["text", "valid_end", "async", "reason", "trace", "parent", "role", "links"];

const HAS_TIME: u64 = 1 << 63;
const HAS_LINKS: u64 = 1 << 62;

/// How much of each line to keep.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Detail {
    #[default]
    All,
    /// Neither `data` nor unknown fields, so that memory does not grow with the messages' size.
    Structure,
}

#[derive(Clone, Copy, Debug)]
pub struct Row {
    pub process: ProcessId,
    /// How many events of its process come before it.
    pub position: u32,
    pub kind_name: Symbol,
    pub peer: Option<Symbol>,
    pub channel: Option<Symbol>,
    pub message_type: Option<Symbol>,
    pub site: Option<Symbol>,
    pub at: Option<Symbol>,
    /// In the table of ids, which is apart from that of names.
    pub(crate) id: Option<Symbol>,
    pub(crate) line: u32,
    time: u64,
    /// Where its text starts, below the two flags.
    details: u64,
}

impl Row {
    #[inline]
    pub fn kind(&self) -> Kind {
        Kind::KNOWN.get(self.kind_name.index()).copied().unwrap_or(Kind::Other)
    }

    /// In nanoseconds, by the clock of its site.
    #[inline]
    pub fn time(&self) -> Option<u64> {
        (self.details & HAS_TIME != 0).then_some(self.time)
    }

    #[inline]
    pub(crate) fn has_links(&self) -> bool {
        self.details & HAS_LINKS != 0
    }

    #[inline]
    pub(crate) fn details_start(&self) -> usize {
        (self.details & !(HAS_TIME | HAS_LINKS)) as usize
    }

    /// For a row that moves to a table with other names and earlier text.
    #[inline]
    pub(crate) fn moved(self, symbols: &[Symbol], text_before: usize) -> Self {
        let moved = |symbol: Symbol| symbols[symbol.index()];
        Self {
            process: ProcessId::new(symbols[self.process.index()].index()),
            kind_name: moved(self.kind_name),
            peer: self.peer.map(moved),
            channel: self.channel.map(moved),
            message_type: self.message_type.map(moved),
            site: self.site.map(moved),
            at: self.at.map(moved),
            details: self.details + text_before as u64,
            ..self
        }
    }

    /// Leaves `id` and `position` unset, and the number of its name in `process`.
    #[inline]
    pub(crate) fn new(
        record: &Record,
        line: u32,
        detail: Detail,
        names: &mut Names,
        text: &mut String,
    ) -> Self {
        let mut details = text.len() as u64 | if record.time.is_some() { HAS_TIME } else { 0 };
        if let (Some(data), Detail::All) = (record.data, detail) {
            text.push_str(data.get());
        }
        let mut is_open = false;
        for (key, value) in &record.more {
            let (links, describes) = (LINKING.contains(&&**key), DESCRIBING.contains(&&**key));
            details |= if links { HAS_LINKS } else { 0 };
            if links || describes || detail == Detail::All {
                text.extend(if is_open { &[','][..] } else { &[SEPARATOR, '{'] });
                is_open = true;
                if key.bytes().all(|byte| byte >= b' ' && byte != b'"' && byte != b'\\') {
                    text.extend(["\"", key, "\""]);
                } else {
                    text.push_str(&serde_json::Value::from(&**key).to_string());
                }
                text.extend([":", value.get()]);
            }
        }
        text.extend(is_open.then_some('}'));
        let mut symbol = |name: &str| Symbol::new(names.add(name));
        Self {
            process: ProcessId::new(symbol(&record.process).index()),
            position: 0,
            kind_name: match Kind::named(&record.kind) {
                Kind::Other => symbol(&record.kind),
                known => Symbol::new(known as usize),
            },
            peer: record.peer.as_deref().map(&mut symbol),
            channel: record.channel.as_deref().map(&mut symbol),
            message_type: record.message_type.as_deref().map(&mut symbol),
            site: record.site.as_deref().map(&mut symbol),
            at: record.at.as_deref().map(&mut symbol),
            id: None,
            line,
            time: record.time.unwrap_or(0),
            details,
        }
    }
}

/// The known kinds come first, so that a kind's symbol is its discriminant.
pub(crate) fn kind_names() -> Names {
    let mut names = Names::default();
    for kind in Kind::KNOWN {
        names.add(kind.name());
    }
    names
}
