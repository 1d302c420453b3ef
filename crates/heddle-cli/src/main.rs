//! The `heddle` command.

mod check;
mod model;
mod replay;
mod run_json;
mod simulate;
mod status;
mod terminal;
mod trace;
mod traces;
mod view;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use heddle_spin::Host;

use crate::status::{Problem, Status};

/// Reading a model recurses as deep as its limits allow. Pages that are never touched cost nothing.
const STACK_BYTES: usize = 512 << 20;

/// A model checker for Promela, and a causal debugger for any run.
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
    /// Make one run of a model, at random or step by step
    #[command(after_help = "Exit status: 0 the run has no violation, 1 it has one, 2 bad input or usage.")]
    Simulate(simulate::Arguments),
    /// Show a saved run: its steps, its messages and its variables
    #[command(
        after_help = "Exit status: 0 the run has no violation, 1 it has one, 2 bad input, 3 inconclusive."
    )]
    Replay(replay::Arguments),
    /// Explain a run: its order, races, deadlocks, calls and timing
    #[command(subcommand, after_help = status::HELP)]
    Trace(Box<trace::Command>),
    /// Take Spin's command line, as this program also does when it is linked as `spin`
    Spin,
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
    // Spin's arguments never reach clap, which would take `--` and `--json` for its own.
    let mut words = std::env::args_os();
    let is_linked = words.next().is_some_and(|program| heddle_spin::is_named_spin(program.as_ref()));
    if is_linked || words.next().is_some_and(|command| command == "spin") {
        let host = Host { compiler: &heddle_jit::Cranelift, catch_interrupts: check::stop_on_signals };
        return heddle_spin::run(words, &host);
    }
    let Arguments { command, json } = match Arguments::try_parse() {
        Ok(arguments) => arguments,
        Err(error) => return status::usage(&error, asks_for_json()),
    };
    let outcome: Result<Status, Problem> = match command {
        Command::Check(arguments) => check::run(&arguments, json),
        Command::Simulate(arguments) => simulate::run(&arguments, json),
        Command::Replay(arguments) => replay::run(&arguments, json),
        Command::Trace(command) => trace::run(&command, json),
        Command::Spin => Err(Problem::new("`spin` must be the first argument, and has no JSON form")),
    };
    outcome.map_or_else(|problem| problem.report(json), ExitCode::from)
}

/// For errors that come before the arguments are understood.
fn asks_for_json() -> bool {
    std::env::args_os().any(|argument| argument == "--json")
}
