//! Random models, formulas and programs, and Spin as an oracle. For tests only. It depends on no other
//! Heddle crate, so it cannot share their mistakes.

mod formula;
mod generate;
mod network;
pub mod programs;
pub mod spin;

pub use formula::{random_claim, random_formula};
pub use generate::{RandomModel, random_faulty_model, random_model};
pub use network::random_network;
