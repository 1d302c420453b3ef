//! The flags of Spin's three stages. They follow no convention that an argument library knows:
//! `-run` is one flag, `-plg` is three, and `-N` takes the next word where `-n` takes digits.

mod macros;
mod pan;
mod spin;

use std::str::FromStr;

pub use macros::MACROS;
pub use pan::{Pan, PanJob};
pub use spin::{Spin, SpinJob};

use crate::output::Problem;

pub const HELP: &str = include_str!("help.txt");

fn unsupported(program: &str, flag: &str) -> Problem {
    Problem::new(format!("Heddle does not support {program}'s option `{flag}`; `--help` lists those it does"))
}

fn number<T: FromStr>(flag: &str, digits: &str) -> Result<T, Problem> {
    digits.parse().map_err(|_| Problem::new(format!("`{flag}` must end in a number that is not too large")))
}

/// The word after a flag.
fn operand<'a>(flag: &str, rest: &mut impl Iterator<Item = &'a String>) -> Result<String, Problem> {
    rest.next().cloned().ok_or_else(|| Problem::new(format!("`{flag}` needs a word after it")))
}
