//! Random Promela models.
//!
//! Each seed turns on its own subset of features ("swarm testing": Groce and others, ISSTA 2012), since
//! a small model with few features exercises their interplay better than one with a little of each.
//! State spaces stay small because stored values stay within a range of two or three.

mod channels;
mod expressions;
mod globals;
mod processes;
mod statements;

use channels::Channel;
use fastrand::Rng;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RandomModel {
    pub text: String,
    /// Conditions on globals, channel lengths and remote labels, for use in formulas. Never empty.
    pub propositions: Vec<String>,
}

/// A model that Spin accepts, with no run-time error and nothing on which Heddle differs from Spin on
/// purpose. It may fail assertions, deadlock, end or run for ever.
pub fn random_model(seed: u64) -> RandomModel {
    Generator::new(seed, false).model()
}

/// A model that may also index out of range, divide by zero, use an unset channel, block inside a
/// `d_step` or loop for ever inside `atomic` or `d_step`. Spin has no useful answer for these.
pub fn random_faulty_model(seed: u64) -> RandomModel {
    Generator::new(seed, true).model()
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Feature {
    Arithmetic,
    WrapAround,
    Arrays,
    Structs,
    Mtypes,
    Locals,
    LateDeclarations,
    LocalStretches,
    Buffers,
    Rendezvous,
    FancyChannelOperations,
    ChannelArrays,
    MobileChannels,
    LocalChannels,
    Pipeline,
    Loops,
    Gotos,
    NestedChoices,
    Atomic,
    DStep,
    Unless,
    Timeout,
    Run,
    ProcessNumbers,
    Last,
    Provided,
    Priorities,
    Enabled,
    For,
    Select,
    Inlines,
    ProgressLabels,
    /// Assertions that may fail.
    Assertions,
    /// Waiting with no `end` label, which may be a deadlock.
    Deadlocks,
    /// Processes that loop for ever.
    Servers,
    Faults,
}

use Feature::*;

/// The percentage of seeds that have each feature.
const FREQUENCIES: &[(Feature, u32)] = &[
    (Arithmetic, 40),
    (WrapAround, 20),
    (Arrays, 30),
    (Structs, 20),
    (Mtypes, 25),
    (Locals, 60),
    (LateDeclarations, 25),
    (LocalStretches, 30),
    (Buffers, 40),
    (Rendezvous, 30),
    (FancyChannelOperations, 50),
    (ChannelArrays, 25),
    (MobileChannels, 12),
    (LocalChannels, 12),
    (Pipeline, 18),
    (Loops, 35),
    (Gotos, 30),
    (NestedChoices, 35),
    (Atomic, 50),
    (DStep, 30),
    (Unless, 18),
    (Timeout, 20),
    (Run, 28),
    (ProcessNumbers, 25),
    (Last, 7),
    (Provided, 10),
    (Priorities, 12),
    (Enabled, 10),
    (For, 20),
    (Select, 18),
    (Inlines, 20),
    (ProgressLabels, 30),
    (Assertions, 50),
    (Deadlocks, 45),
    (Servers, 60),
];

/// What the statement being written can name.
#[derive(Clone, Default)]
struct Scope {
    /// Numeric variables and fields, locals included.
    variables: Vec<String>,
    locals: Vec<String>,
    /// Variables that are written but never read.
    write_only: Vec<String>,
    /// Variables that are read anywhere but written only by statements of their own.
    read_only: Vec<String>,
    arrays: Vec<(String, u32)>,
    channels: Vec<Channel>,
    /// Labels for `goto`, all at the top level of the process.
    labels: Vec<String>,
    /// Each proctype that this process may run, and whether it takes a channel.
    workers: Vec<(String, bool)>,
}

struct Generator {
    random: Rng,
    features: Vec<Feature>,
    /// Stored values mostly lie in `0..range`.
    range: u32,
    /// `run` waits until there are fewer processes than this.
    most_processes: u32,
    /// How many more statements the current process should get.
    fuel: u32,
    names_used: u32,
    scope: Scope,
    /// Declarations that must open the current process, found while its body is written.
    opening: Vec<String>,
    /// Statements that update the read-only variables.
    updates: Vec<String>,
    inlines: Vec<String>,
    propositions: Vec<String>,
}

/// One way to write something, with its weight. A weight of 0 rules it out.
type Alternative<'a> = (u32, &'a dyn Fn(&mut Generator) -> String);

impl Generator {
    fn new(seed: u64, faulty: bool) -> Self {
        let mut random = Rng::with_seed(seed);
        let drawn = FREQUENCIES.iter().filter(|&&(_, percent)| random.u32(..100) < percent);
        let mut features: Vec<_> =
            drawn.map(|&(feature, _)| feature).chain(faulty.then_some(Faults)).collect();
        // Spin refuses these together.
        if features.contains(&Priorities) || features.contains(&Enabled) {
            features.retain(|&feature| feature != Rendezvous);
        }
        // With both, Spin's test of one process asks about another, and then runs what it only meant to test.
        if features.contains(&Priorities) && !faulty {
            features.retain(|&feature| feature != Enabled);
        }
        Self {
            range: if random.u32(..4) == 0 { 3 } else { 2 },
            random,
            features,
            most_processes: 0,
            fuel: 0,
            names_used: 0,
            scope: Scope::default(),
            opening: Vec::new(),
            updates: Vec::new(),
            inlines: Vec::new(),
            propositions: Vec::new(),
        }
    }

    fn model(mut self) -> RandomModel {
        let parts = [self.globals(), self.global_channels(), self.inline_definitions(), self.processes()];
        RandomModel { text: parts.concat().join("\n") + "\n", propositions: self.propositions }
    }

    fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }

    /// `weight` if the feature is on.
    fn weight(&self, feature: Feature, weight: u32) -> u32 {
        when(self.has(feature), weight)
    }

    fn chance(&mut self, percent: u32) -> bool {
        self.random.u32(..100) < percent
    }

    fn one_of(&mut self, alternatives: &[Alternative]) -> String {
        let mut draw = self.random.u32(..alternatives.iter().map(|(weight, _)| weight).sum::<u32>());
        for (weight, write) in alternatives {
            if draw < *weight {
                return write(self);
            }
            draw -= weight;
        }
        unreachable!("the draw is below the total weight")
    }

    fn word(&mut self, words: &[&'static str]) -> &'static str {
        words[self.random.usize(..words.len())]
    }

    /// One of the things in a list of the generator's own, which must not be empty.
    fn pick<T: Clone>(&mut self, list: impl Fn(&Self) -> &[T]) -> T {
        let length = list(self).len();
        let index = self.random.usize(..length);
        list(self)[index].clone()
    }

    fn fresh(&mut self, prefix: &str) -> String {
        self.names_used += 1;
        format!("{prefix}{}", self.names_used)
    }

    /// Forgets afterwards whatever `write` declares.
    fn scoped<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.scope.clone();
        let written = write(self);
        self.scope = outer;
        written
    }
}

fn when(condition: bool, weight: u32) -> u32 {
    if condition { weight } else { 0 }
}

fn indent(text: &str) -> String {
    text.replace('\n', "\n   ")
}

fn block(head: &str, body: &str) -> String {
    format!("{head}{{\n   {}\n}}", indent(body))
}

/// An `if` or a `do`.
fn choice(keyword: &str, options: &[String]) -> String {
    let options: String = options.iter().map(|option| format!(":: {}\n", indent(option))).collect();
    format!("{keyword}\n{options}{}", String::from_iter(keyword.chars().rev()))
}
