//! What all the threads of one search share: the code, its compilation, and the limits.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Once, OnceLock};
use std::time::{Duration, Instant};

use heddle_model::code::Code;
use heddle_model::generate::{Style, generate};
use heddle_model::machine::Compiled;
use heddle_model::{LocationId, Marks};

use super::lens::Lens;
use super::{Job, Shape};
use crate::Limit;
use crate::store::Budget;

/// The memory that no lease counts: the program, the model, its code, and the workers' buffers.
const OVERHEAD: u64 = 16 << 20;

/// When a search brings in what a small one does better without. Tests bring it all in at once.
#[derive(Clone, Copy)]
pub struct Thresholds {
    pub compiler: Duration,
    /// In states. Until there are helpers, a search is the same on every run.
    pub helpers: u32,
    pub first_dive: u32,
    /// When the graph is first searched for its shape.
    pub first_look: u32,
    /// After a dive's find, this many more small states may yield shorter runs.
    pub grace: u32,
}

impl Thresholds {
    pub const USUAL: Self = Self {
        compiler: Duration::from_micros(700),
        helpers: 1 << 15,
        first_dive: 1 << 13,
        first_look: 1 << 10,
        grace: 1 << 18,
    };

    pub const EAGER: Self =
        Self { compiler: Duration::ZERO, helpers: 2, first_dive: 2, first_look: 4, grace: 0 };
}

pub struct Context<'a> {
    pub job: &'a Job<'a>,
    pub budget: Budget,
    pub threads: usize,
    pub thresholds: Thresholds,
    /// Present if the job has a shape.
    pub lens: Option<Lens>,
    /// Whether ample sets may have several processes. Settled before the search begins.
    pub seeks_groups: AtomicBool,
    /// Set when the reduction has met a chain of moves that seems not to end.
    pub rambled: AtomicBool,
    started: Instant,
    compilation: Arc<Compilation>,
    compiler_started: Once,
}

/// What the compiler's thread holds on to, perhaps after the search has ended.
struct Compilation {
    code: Code,
    cancelled: AtomicBool,
    result: OnceLock<Option<Box<dyn Compiled>>>,
}

impl<'a> Context<'a> {
    pub fn new(job: &'a Job<'a>, thresholds: Thresholds) -> Self {
        let code = generate(job.model, job.layout, Style::Fast);
        let compilation = Compilation { code, cancelled: AtomicBool::new(false), result: OnceLock::new() };
        Self {
            job,
            budget: Budget::new(job.settings.memory - (job.settings.memory / 4).min(OVERHEAD)),
            threads: job.settings.threads.max(1),
            thresholds,
            lens: job.shape.map(|shape| Lens::new(job, shape)),
            seeks_groups: AtomicBool::new(false),
            rambled: AtomicBool::new(false),
            started: Instant::now(),
            compilation: Arc::new(compilation),
            compiler_started: Once::new(),
        }
    }

    pub fn code(&self) -> &Code {
        &self.compilation.code
    }

    pub fn native(&self) -> Option<&dyn Compiled> {
        self.compilation.result.get()?.as_deref()
    }

    /// Whether it matters who moves.
    pub fn is_fair(&self) -> bool {
        self.job.settings.fair
            && matches!(self.job.shape, Some(Shape::AcceptingCycle | Shape::NonProgressCycle))
    }

    /// Whether a run that stops counts as staying in its last state for ever.
    pub fn repeats_last_state(&self) -> bool {
        self.job.model.claim.is_some() || self.job.shape == Some(Shape::AcceptingCycle)
    }

    /// Whether native code is still to come.
    pub fn awaits_compiler(&self) -> bool {
        self.job.compiler.is_some() && self.compilation.result.get().is_none()
    }

    /// Starts the compiler if it is time, and waits for it unless the search must stop.
    pub fn wait_for_compiler(&self) {
        while self.poll().is_ok() && self.awaits_compiler() {
            std::thread::sleep(Duration::from_micros(200));
        }
    }

    /// Says whether the search must stop, and starts the compiler when it is time.
    pub fn poll(&self) -> Result<(), Limit> {
        if !self.compiler_started.is_completed() && self.started.elapsed() >= self.thresholds.compiler {
            self.compiler_started.call_once(|| self.start_compiler());
        }
        if self.job.control.interrupted.load(Relaxed) {
            return Err(Limit::Interrupted);
        }
        match self.job.settings.deadline {
            Some(deadline) if Instant::now() >= deadline => Err(Limit::Time),
            _ => Ok(()),
        }
    }

    fn start_compiler(&self) {
        let Some(compiler) = self.job.compiler else { return };
        let (shared, threads) = (Arc::clone(&self.compilation), self.threads);
        let compile =
            move || _ = shared.result.set(compiler.compile(&shared.code, threads, &shared.cancelled));
        if std::thread::Builder::new().spawn(compile).is_err() {
            _ = self.compilation.result.set(None);
        }
    }

    /// The marks of the place where each process of the system is.
    fn marks(&self, state: &[u64]) -> impl Iterator<Item = Marks> {
        let layout = self.job.layout;
        self.job.model.system().map(move |(id, process)| process.locations[layout.location(state, id)].marks)
    }

    pub fn is_valid_end(&self, state: &[u64]) -> bool {
        self.marks(state).all(|marks| marks.valid_end)
    }

    pub fn claim_has_ended(&self, state: &[u64]) -> bool {
        self.job.model.claim.is_some_and(|claim| self.job.layout.location(state, claim) == LocationId::ABSENT)
    }
}

impl Drop for Context<'_> {
    fn drop(&mut self) {
        self.compilation.cancelled.store(true, Relaxed);
    }
}
