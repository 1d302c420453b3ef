//! Reads Promela and lowers it to Heddle's model.

pub mod syntax;
