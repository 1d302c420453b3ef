//! Where a run's time went, by clocks that are first corrected to agree with causality.

mod clocks;
mod offsets;
mod percentiles;

pub use clocks::{Clocks, Correction};
pub use percentiles::Percentiles;
