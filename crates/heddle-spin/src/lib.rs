//! Spin's command line, so that the scripts and Makefiles that were written for it run unchanged.
//!
//! Spin works in three stages, each with its own flags: `spin`, the C compiler, and the verifier
//! `pan`. Here `pan` only holds the preprocessed model, and hands it back with `--pan`.

mod bundle;
mod claim;
mod flags;
mod grouping;
mod launcher;
mod listing;
mod output;
mod simulate;
mod summary;
mod tables;
mod trail;
mod verify;

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::ExitCode;

use bundle::Bundle;
use flags::{Pan, PanJob, Spin, SpinJob};
use heddle_check::Control;
use heddle_model::machine::Compiler;
use heddle_promela::Program;
use output::{Output, Problem};

const VERSION: &str =
    concat!("Heddle ", env!("CARGO_PKG_VERSION"), ", with the commands of Spin Version 6.5");

/// What the program around this library provides.
pub struct Host {
    pub compiler: &'static dyn Compiler,
    /// Arranges for Ctrl-C to end a search, and not the program.
    pub catch_interrupts: fn(&Control) -> io::Result<()>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Exit {
    /// As with Spin, this is also the status of a search that found a violation.
    Done = 0,
    SimulationFailed = 1,
    BadInput = 2,
    Incomplete = 3,
}

/// Whether a program that is started by this name is to behave as Spin.
pub fn is_named_spin(program: &Path) -> bool {
    program.file_stem().is_some_and(|name| name == "spin")
}

/// `arguments` are those after `spin`. Reading a model needs a large stack: see `Program`.
pub fn run(arguments: impl IntoIterator<Item = OsString>, host: &Host) -> ExitCode {
    let mut output = Output::new();
    let not_text = |argument| Problem::new(format!("the argument {argument:?} is not UTF-8"));
    let arguments: Result<Vec<String>, _> = arguments.into_iter().map(OsString::into_string).collect();
    let exit = arguments.map_err(not_text).and_then(|arguments| match arguments.split_first() {
        Some((first, rest)) if first == launcher::HANDOVER => {
            let bundle = Bundle::receive(io::stdin().lock())?;
            pan(&bundle, bundle.program()?, &Pan::parse(rest)?, host, &mut output)
        }
        _ => spin(&Spin::parse(&arguments)?, host, &mut output),
    });
    let finished = output.finish();
    let exit = exit.and_then(|exit| finished.map(|()| exit)).unwrap_or_else(|problem| {
        problem.report();
        Exit::BadInput
    });
    ExitCode::from(exit as u8)
}

fn spin(flags: &Spin, host: &Host, output: &mut Output) -> Result<Exit, Problem> {
    let mut exit = Exit::Done;
    match &flags.job {
        SpinJob::Help => output.write(flags::HELP),
        SpinJob::Version => output.line(VERSION),
        SpinJob::Translate(formula) => output.write(&claim::never(formula)?),
        SpinJob::Generate => {
            launcher::discard(launcher::SOURCE);
            let bundle = Bundle::new(&flags.source)?;
            summary::formulas(&bundle.program_with_warnings()?, output);
            launcher::write_source(&bundle)?;
        }
        SpinJob::Search(pan_flags) => {
            launcher::discard(launcher::SCRIPT);
            let bundle = Bundle::new(&flags.source)?;
            let program = bundle.program_with_warnings()?;
            launcher::write_script(&bundle, &pan_flags.macros)?;
            exit = pan(&bundle, program, pan_flags, host, output)?;
        }
        SpinJob::Replay(name) => {
            let (path, recording) = trail::open(name, &flags.source.model)?;
            let bundle = Bundle::new(&flags.source.like(&recording.origin))?;
            exit = trail::replay(&mut bundle.program()?, &path, &recording, &flags.show, output)?;
        }
        SpinJob::Simulate => {
            exit = simulate::run(&mut Bundle::new(&flags.source)?.program_with_warnings()?, flags, output)?
        }
    }
    if flags.prints_exit_status {
        output.line(format_args!("Exit-Status {}", exit as u8));
    }
    Ok(exit)
}

fn pan(
    bundle: &Bundle,
    mut program: Program,
    flags: &Pan,
    host: &Host,
    output: &mut Output,
) -> Result<Exit, Problem> {
    match &flags.job {
        PanJob::Help => output.write(flags::HELP),
        PanJob::Version => output.line(VERSION),
        PanJob::Tables => tables::text(&program, output),
        PanJob::Graphs => tables::dot(&program, output),
        PanJob::Replay(show) => {
            let (path, recording) = trail::open(&flags.trail, &bundle.model)?;
            return trail::replay(&mut program, &path, &recording, show, output);
        }
        PanJob::Search => return verify::run(bundle, program, flags, host, output),
    }
    Ok(Exit::Done)
}
