//! What did happen: the events of a run, and the file that holds them.
//!
//! A trace is JSON Lines. The first line is `{"heddle": 1}` with whatever made the run, and each
//! later line is an [`Event`]. Fields and kinds that this release does not know are kept.

mod event;
mod read;
mod write;

pub use event::{Event, Kind};
pub use read::{ReadError, Reader};
pub use write::Writer;

/// The value of `heddle` in the first line.
pub const VERSION: u64 = 1;

/// A JSON object, with its fields in order.
pub type Fields = serde_json::Map<String, serde_json::Value>;
