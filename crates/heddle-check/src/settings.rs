//! How to search, and how to watch or stop a search from another thread.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Instant;

#[derive(Clone, Debug)]
pub struct Settings {
    pub threads: usize,
    /// The most bytes that one search may hold.
    pub memory: u64,
    pub deadline: Option<Instant>,
    pub reduce: bool,
    /// Search everything, and report one violation per fault and one for all deadlocks.
    pub keep_going: bool,
    /// Count only cycles in which no process stays enabled without ever moving.
    pub fair: bool,
    /// Whether a deadlock is a violation of safety.
    pub deadlocks: bool,
    /// Whether a failed assertion is.
    pub assertions: bool,
    /// Whether a claim that assigns answers for the processes' assertions too, as in Spin.
    pub assertions_under_claims: bool,
    pub lossy: Option<Lossy>,
    pub seed: u64,
    /// Use from the first state on all that only a large search gains by. This is for tests.
    pub eager: bool,
}

/// A search that may miss states, and so never passes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lossy {
    /// A few bits for each state, in a table of fixed size.
    Bitstate,
    /// A 64-bit hash for each state.
    HashCompaction,
    /// This many small bitstate searches, each with its own hash and order of moves.
    Swarm(u32),
}

/// The counts describe the search that is running, and lag a little behind it.
#[derive(Debug, Default)]
pub struct Control {
    pub interrupted: Arc<AtomicBool>,
    pub states: AtomicU64,
    pub transitions: AtomicU64,
    /// Stored, but not yet expanded.
    pub waiting: AtomicU64,
    pub bytes: AtomicU64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            threads: 1,
            memory: u64::MAX,
            deadline: None,
            reduce: true,
            keep_going: false,
            fair: false,
            deadlocks: true,
            assertions: true,
            assertions_under_claims: false,
            lossy: None,
            seed: 0,
            eager: false,
        }
    }
}
