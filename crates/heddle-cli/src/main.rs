//! The `heddle` command.

mod check;
mod model;
mod status;
mod terminal;
mod traces;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::status::{Problem, Status};

/// Reading a model recurses as deep as its limits allow. Pages that are never touched cost nothing.
const STACK_BYTES: usize = 512 << 20;

/// A model checker for Promela.
#[derive(Parser)]
#[command(name = "heddle", version, after_help = status::HELP)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Print one JSON object in place of the report
    #[arg(long, global = true, display_order = 100)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Search every state of a model, and decide every property that it states
    #[command(after_help = status::HELP)]
    Check(Box<check::Arguments>),
}

fn main() -> ExitCode {
    match std::thread::Builder::new().stack_size(STACK_BYTES).spawn(run) {
        Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
        Err(error) => {
            Problem::new(format!("cannot reserve a stack of 512 MB: {error}")).report(asks_for_json())
        }
    }
}

fn run() -> ExitCode {
    let Arguments { command, json } = match Arguments::try_parse() {
        Ok(arguments) => arguments,
        Err(error) => return status::usage(&error, asks_for_json()),
    };
    let outcome: Result<Status, Problem> = match command {
        Command::Check(arguments) => check::run(&arguments, json),
    };
    outcome.map_or_else(|problem| problem.report(json), ExitCode::from)
}

/// For errors that come before the arguments are understood.
fn asks_for_json() -> bool {
    std::env::args_os().any(|argument| argument == "--json")
}
