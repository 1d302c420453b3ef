//! What `heddle check` is asked.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use heddle_check::story::recording::Origin;
use heddle_check::{Goal, Lossy, Settings};
use heddle_model::Model;
use heddle_promela::syntax::Diagnostic;

use crate::model;
use crate::status::Problem;

const PROPERTIES: &str = "Properties (without these, everything that the file states)";
const SEARCH: &str = "Search";
const LOSSY: &str = "Lossy searches (they can find a violation, but never pass)";

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    #[command(flatten)]
    pub input: model::Arguments,
    /// Save counterexamples in this folder
    #[arg(long, value_name = "FOLDER", default_value = crate::traces::FOLDER)]
    pub out: PathBuf,

    /// Assertions, deadlocks and run-time errors
    #[arg(long, help_heading = PROPERTIES)]
    safety: bool,
    /// An ltl block or never claim by name, or safety, accept or progress
    #[arg(long, value_name = "NAME", help_heading = PROPERTIES)]
    property: Vec<String>,
    /// This formula holds on every run
    #[arg(long, value_name = "FORMULA", help_heading = PROPERTIES)]
    ltl: Vec<String>,
    /// Every cycle passes a progress label
    #[arg(long, help_heading = PROPERTIES)]
    progress: bool,
    /// This condition can become true
    #[arg(long, value_name = "EXPR", help_heading = PROPERTIES)]
    reachable: Vec<String>,
    /// From every state, this condition can still become true
    #[arg(long, value_name = "EXPR", help_heading = PROPERTIES)]
    always_reachable: Vec<String>,

    /// Ignore cycles in which a process could always move but never does
    #[arg(long, help_heading = SEARCH)]
    fair: bool,
    /// Go on after a violation, and report one for each kind and source position
    #[arg(long, help_heading = SEARCH)]
    keep_going: bool,
    /// Search every state as written, with no reductions
    #[arg(long, help_heading = SEARCH)]
    no_reduce: bool,
    /// Search with this many threads [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024), help_heading = SEARCH)]
    threads: Option<u16>,
    /// Stop at this much memory, such as 500M or 8G [default: 85% of what is free]
    #[arg(long, value_name = "SIZE", value_parser = size, help_heading = SEARCH)]
    memory: Option<u64>,
    /// Stop after this long, such as 30s, 10m or 2h
    #[arg(long, value_name = "TIME", value_parser = time, help_heading = SEARCH)]
    timeout: Option<Duration>,
    /// Seed the random choices of the search
    #[arg(long, value_name = "N", default_value_t = 0, help_heading = SEARCH)]
    seed: u64,

    /// Keep a few bits for each state
    #[arg(long, group = "lossy", help_heading = LOSSY)]
    bitstate: bool,
    /// Keep a 64-bit hash of each state
    #[arg(long, group = "lossy", help_heading = LOSSY)]
    hash_compact: bool,
    /// Run N small bitstate searches, each in its own order [N: 32]
    #[arg(long, value_name = "N", num_args = 0..=1, default_missing_value = "32", group = "lossy")]
    #[arg(require_equals = true, value_parser = clap::value_parser!(u32).range(1..), help_heading = LOSSY)]
    swarm: Option<u32>,
}

impl Arguments {
    pub fn origin(&self) -> Origin {
        Origin {
            ltl: self.ltl.clone(),
            reachable: self.reachable.clone(),
            always_reachable: self.always_reachable.clone(),
            ..self.input.origin("check")
        }
    }

    /// The time limit runs from this call.
    pub fn settings(&self) -> Settings {
        let machine = Settings::for_this_machine();
        let (bitstate, compact) = (Lossy::Bitstate, Lossy::HashCompaction);
        let lossy = self.bitstate.then_some(bitstate).or(self.hash_compact.then_some(compact));
        Settings {
            threads: self.threads.map_or(machine.threads, usize::from),
            memory: self.memory.unwrap_or(machine.memory),
            deadline: self.timeout.and_then(|timeout| Instant::now().checked_add(timeout)),
            reduce: !self.no_reduce,
            keep_going: self.keep_going,
            fair: self.fair,
            lossy: lossy.or(self.swarm.map(Lossy::Swarm)),
            seed: self.seed,
            ..machine
        }
    }

    pub fn goals(&self, model: &Model) -> Result<Vec<Goal>, Problem> {
        let questions = self.ltl.len() + self.reachable.len() + self.always_reachable.len();
        let mut asked: Vec<Goal> = self.safety.then_some(Goal::Safety).into_iter().collect();
        for name in &self.property {
            asked.push(named(model, name)?);
        }
        asked.extend((model.properties.len() - questions..model.properties.len()).map(Goal::Stated));
        asked.extend(self.progress.then_some(Goal::Progress));
        Ok(match asked.is_empty() {
            true => heddle_check::goals(model),
            false => possible(model).filter(|goal| asked.contains(goal)).collect(),
        })
    }
}

fn possible(model: &Model) -> impl DoubleEndedIterator<Item = Goal> {
    let stated = (0..model.properties.len()).map(Goal::Stated);
    [Goal::Safety].into_iter().chain(stated).chain([Goal::Acceptance, Goal::Progress])
}

/// A property that the user has called `safety` or `progress` goes before ours. Spin's names for
/// `trace` and `notrace` blocks stand for `safety`, which covers those.
fn named(model: &Model, name: &str) -> Result<Goal, Problem> {
    let name = if matches!(name, ":trace:" | ":notrace:") { "safety" } else { name };
    let matches = possible(model).filter(|goal| goal.name(model) == name);
    matches.min_by_key(|goal| !matches!(goal, Goal::Stated(_))).ok_or_else(|| {
        let names: Vec<String> = heddle_check::goals(model).iter().map(|goal| goal.name(model)).collect();
        let error = Diagnostic::error(None, format!("the model has no property `{name}`"));
        error.with_help(format!("it has: {}", names.join(", "))).into()
    })
}

/// As for `ulimit` and `docker`, `K`, `M` and `G` are powers of 1024.
fn size(text: &str) -> Result<u64, &'static str> {
    match parse_size::Config::new().with_binary().parse_size(text) {
        Ok(bytes) if bytes >= 1 << 20 => Ok(bytes),
        _ => Err("expected a size of at least 1M, such as 500M or 8G"),
    }
}

/// A bare number counts seconds.
fn time(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let time = seconds.or_else(|| humantime::parse_duration(text).ok());
    time.filter(|time| !time.is_zero()).ok_or("expected a time above zero, such as 30s, 10m or 2h")
}
