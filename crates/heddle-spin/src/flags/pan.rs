//! The verifier's flags, together with its macros and the words that may follow `-run`.

use heddle_check::Lossy;

use super::macros::{Meaning, meaning};
use super::{number, operand, unsupported};
use crate::listing::Show;
use crate::output::{Problem, warn};
use crate::trail::TrailName;

/// Each steers only how Spin searches or how much it says.
const TUNING_WORDS: &[&str] = &[
    "-b",
    "-i",
    "-I",
    "-v",
    "-X",
    "-hash",
    "-rhash",
    "-t_reverse",
    "-p_permute",
    "-p_reverse",
    "-p_normal",
    "-p_randrot",
    "-bfs",
    "-bfspar",
    "-dfs",
    "-dfspar",
    "-bcs",
    "-collapse",
    "-safety",
    "-np",
    "-O",
    "-Os",
];
/// The same, for those that end in a number.
const TUNING_PREFIXES: &[&str] =
    &["-m", "-w", "-h", "-k", "-s", "-z", "-u", "-L", "-M", "-G", "-O", "-RS", "-p_rotate"];

#[derive(Debug, Default)]
pub struct Pan {
    pub job: PanJob,
    /// As `-D` flags, for a `pan` that is to be built in the same way.
    pub macros: Vec<String>,
    pub claim: Option<String>,
    pub no_claim: bool,
    pub acceptance: bool,
    pub non_progress: bool,
    pub fair: bool,
    pub ignores_assertions: bool,
    pub ignores_deadlocks: bool,
    pub no_reduction: bool,
    /// What to try if an exact search runs out of memory.
    pub lossy: Option<Lossy>,
    pub megabytes: Option<u64>,
    pub minutes: Option<u64>,
    /// The error after which the search ends, if any.
    pub last_error: Option<u64>,
    pub all_trails: bool,
    pub keeps_trail: bool,
    pub trail: TrailName,
    pub hides_unreached: bool,
}

#[derive(Debug, Default)]
pub enum PanJob {
    #[default]
    Search,
    Replay(Show),
    Tables,
    Graphs,
    Version,
    Help,
}

impl Pan {
    pub fn parse(arguments: &[String]) -> Result<Self, Problem> {
        let (mut pan, mut rest) = (Self { last_error: Some(1), ..Self::default() }, arguments.iter());
        let flush_left = Show { no_indentation: true, ..Show::default() };
        while let Some(flag) = rest.next() {
            match flag.as_str() {
                "-a" => pan.acceptance = true,
                "-l" => pan.non_progress = true,
                "-f" => pan.fair = true,
                "-A" => pan.ignores_assertions = true,
                "-E" => pan.ignores_deadlocks = true,
                "-e" => pan.all_trails = true,
                "-x" => pan.keeps_trail = true,
                "-n" => pan.hides_unreached = true,
                "-N" | "-ltl" => pan.claim = Some(operand(flag, &mut rest)?),
                "-d" => pan.job = PanJob::Tables,
                "-D" => pan.job = PanJob::Graphs,
                "-V" => pan.job = PanJob::Version,
                "--" | "--help" => pan.job = PanJob::Help,
                "-r" => pan.job = PanJob::Replay(Show { statements: true, ..flush_left }),
                "-C" => pan.job = PanJob::Replay(Show { columns: true, ..flush_left }),
                "-S" => pan.job = PanJob::Replay(flush_left),
                "-noclaim" => pan.define("NOCLAIM")?,
                "-noreduce" => pan.define("NOREDUCE")?,
                "-hc" => pan.define("HC")?,
                "-bit" | "-bitstate" => pan.define("BITSTATE")?,
                _ if flag.starts_with("-swarm") || flag.starts_with("-biterate") => pan.define("BITSTATE")?,
                _ if is_tuning(flag) => {}
                _ => match flag.split_at_checked(2) {
                    Some(("-D", definition)) => pan.define(definition)?,
                    Some(("-t", suffix)) if !suffix.is_empty() => pan.trail.suffix = Some(suffix.to_owned()),
                    Some(("-c", digits)) if is_number(digits) => {
                        pan.last_error = Some(number(flag, digits)?).filter(|&last| last > 0);
                    }
                    Some(("-Q", digits)) => pan.minutes = Some(number(flag, digits)?),
                    Some(("-r", digits)) if is_number(digits) => {
                        pan.trail.number = Some(number(flag, digits)?);
                        pan.job = PanJob::Replay(Show { statements: true, ..flush_left });
                    }
                    _ if flag.starts_with('-') => return Err(unsupported("pan", flag)),
                    _ => pan.trail.file = Some(flag.clone()),
                },
            }
        }
        Ok(pan)
    }

    fn define(&mut self, definition: &str) -> Result<(), Problem> {
        let (name, value) = definition.split_once('=').unwrap_or((definition, "1"));
        let flag = format!("-D{definition}");
        match meaning(name) {
            Some(Meaning::NoClaim) => self.no_claim = true,
            Some(Meaning::NoReduction) => self.no_reduction = true,
            Some(Meaning::MegabyteLimit) => self.megabytes = Some(number(&flag, value)?),
            Some(Meaning::Bitstate) => self.lossy = Some(Lossy::Bitstate),
            Some(Meaning::HashCompaction) => self.lossy = Some(Lossy::HashCompaction),
            Some(Meaning::Tuning) => {}
            Some(Meaning::Unsupported) => return Err(unsupported("pan", &format!("-D{name}"))),
            None => {
                warn(format!(
                    "`{flag}` is no macro of the verifier, and is ignored; the model's go before `-run`"
                ));
                return Ok(());
            }
        }
        self.macros.push(flag);
        Ok(())
    }
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_tuning(flag: &str) -> bool {
    TUNING_WORDS.contains(&flag)
        || TUNING_PREFIXES.iter().filter_map(|prefix| flag.strip_prefix(prefix)).any(is_number)
}
