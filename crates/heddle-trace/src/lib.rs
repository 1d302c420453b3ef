//! What did happen: the events of a run, the files that hold them, and their causal order.
//!
//! A trace is JSON Lines. The first line is `{"heddle": 1}` with whatever made the run, and each
//! later line is an event. Fields and kinds that this release does not know are kept.
//!
//! ```
//! use heddle_trace::{Detail, Events, Order, Relation, Trace};
//!
//! let lines = r#"{"heddle": 1}
//! {"process": "n2", "kind": "receive", "id": "m7"}
//! {"process": "n1", "kind": "send", "id": "m7"}"#;
//! let mut events = Events::new(Detail::All);
//! events.read("run.jsonl", lines.as_bytes())?;
//! let trace = Trace::new(events)?;
//! let (send, receive) = (trace.resolve("n1:1")?[0].first, trace.resolve("n2:1")?[0].first);
//! assert_eq!(Order::new(&trace).relation(send, receive), Relation::Before);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod action;
mod address;
pub mod calls;
mod channel;
pub mod channels;
pub mod clock;
mod cut;
pub mod deadlocks;
mod error;
mod event;
mod events;
pub mod export;
mod import;
mod index;
mod kind;
mod link;
mod names;
mod offer;
mod order;
mod payload;
pub mod races;
mod read;
mod record;
mod row;
mod scan;
pub mod source;
pub mod spans;
mod summary;
pub mod timing;
mod trace;
mod write;

pub use address::{AddressError, Stretch};
pub use channel::{Channel, ChannelName, Delivery};
pub use cut::Cut;
pub use error::{Error, Fault, Place};
pub use event::Event;
pub use events::Events;
pub use index::{ChannelId, EventId, Lists, ProcessId, Symbol};
pub use kind::Kind;
pub use offer::Offer;
pub use order::{Hop, Order, Relation, chain};
pub use read::decoded;
pub use record::Record;
pub use row::{Detail, Row};
pub use summary::{ProcessSummary, Summary};
pub use trace::{Cause, Finding, Message, Reason, Trace};
pub use write::Writer;

/// The value of `heddle` in the first line.
pub const VERSION: u64 = 1;

/// A JSON object, with its fields in order.
pub type Fields = serde_json::Map<String, serde_json::Value>;
