//! `heddle trace`: the causal debugger. Each subcommand turns a trace into a [`Report`].

mod calls;
mod channels;
mod check;
mod convert;
mod deadlocks;
mod follow;
mod imported;
mod input;
mod order;
mod query;
mod races;
mod show;
mod summary;
mod timing;

use serde_json::Value;

use crate::status::{Problem, Status};
use crate::terminal;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Count the processes, events and messages of a run, and list what is odd about it
    Summary(summary::Arguments),
    /// Say whether one event is before another, and show the chain that enforces it
    Order(order::Arguments),
    /// Find the waits that could have taken something else
    Races(races::Arguments),
    /// Match the steps of each call, and find the calls and messages that went wrong
    #[command(after_help = crate::status::HELP)]
    Calls(calls::Arguments),
    /// Show where the time went: by process, by latency, and on the critical path
    Timing(timing::Arguments),
    /// Find the processes that wait for what nobody can do, even while others still run
    #[command(after_help = crate::status::HELP)]
    Deadlocks(deadlocks::Arguments),
    /// Show what each channel holds and who waits at it, at one moment or between two
    Channels(channels::Arguments),
    /// Check constraints on runs, in every order that each allows
    #[command(after_help = check::HELP)]
    Check(check::Arguments),
    /// List the events that match a pattern, with their addresses
    Query(query::Arguments),
    /// Write a run as one trace, or for ShiViz, Perfetto or Mermaid
    Convert(convert::Arguments),
}

/// One answer, in both of its forms.
pub struct Report {
    pub status: Status,
    pub text: String,
    pub json: Value,
}

pub fn run(command: &Command, json: bool) -> Result<Status, Problem> {
    match command {
        Command::Summary(arguments) => summary::run(arguments, json),
        Command::Order(arguments) => order::run(arguments, json),
        Command::Races(arguments) => races::run(arguments, json),
        Command::Calls(arguments) => calls::run(arguments, json),
        Command::Timing(arguments) => timing::run(arguments, json),
        Command::Deadlocks(arguments) => deadlocks::run(arguments, json),
        Command::Channels(arguments) => channels::run(arguments, json),
        Command::Check(arguments) => check::run(arguments, json),
        Command::Query(arguments) => query::run(arguments, json),
        Command::Convert(arguments) => convert::run(arguments, json),
    }
}

impl Report {
    pub fn print(&self, json: bool) -> Result<Status, Problem> {
        let printed = if json { terminal::print_json(&self.json) } else { terminal::print(&self.text) };
        printed.map(|()| self.status)
    }
}
