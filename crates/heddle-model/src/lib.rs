//! What may happen: processes as guarded transitions over integer variables.
//!
//! A front end builds a [`Model`]. [`transform`] rewrites it, [`Layout`] packs its variables into
//! words, and [`generate`] turns it into flat [`Code`](code::Code), in which atomic sequences,
//! handshakes, `else` and time-outs have become loads, stores and branches. The [`Interpreter`]
//! and the native back end both run that code, behind the [`Machine`] trait.

pub mod analysis;
pub mod code;
mod expression;
pub mod generate;
mod interpreter;
mod layout;
pub mod machine;
mod model;
mod property;
pub mod stepper;
pub mod stubborn;
pub mod transform;

pub use expression::{Expr, Node, Operator, Place, Statement};
pub use interpreter::Interpreter;
pub use layout::Layout;
pub use machine::Machine;
pub use model::*;
pub use property::{Property, PropertyKind};
