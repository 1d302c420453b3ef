//! Counts the memory that a search holds, so that it stops before it would exceed its limit.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::Limit;

pub struct Budget {
    limit: u64,
    used: AtomicU64,
    peak: AtomicU64,
}

/// A part of the budget, given back when it is dropped.
pub struct Lease<'a> {
    budget: &'a Budget,
    bytes: u64,
}

impl Budget {
    pub fn new(limit: u64) -> Self {
        Self { limit, used: AtomicU64::new(0), peak: AtomicU64::new(0) }
    }

    pub fn lease(&self) -> Lease<'_> {
        Lease { budget: self, bytes: 0 }
    }

    pub fn limit(&self) -> u64 {
        self.limit
    }

    pub fn used(&self) -> u64 {
        self.used.load(Relaxed)
    }

    pub fn available(&self) -> u64 {
        self.limit - self.used()
    }

    pub fn peak(&self) -> u64 {
        self.peak.load(Relaxed)
    }
}

impl Lease<'_> {
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// Changes nothing if it fails.
    #[inline]
    pub fn resize(&mut self, bytes: usize) -> Result<(), Limit> {
        let (budget, bytes) = (self.budget, bytes as u64);
        if bytes != self.bytes {
            let after = |used: u64| used - self.bytes + bytes;
            let fitting = |used| Some(after(used)).filter(|&total| total <= budget.limit);
            let before = budget.used.fetch_update(Relaxed, Relaxed, fitting).map_err(|_| Limit::Memory)?;
            budget.peak.fetch_max(after(before), Relaxed);
            self.bytes = bytes;
        }
        Ok(())
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        self.budget.used.fetch_sub(self.bytes, Relaxed);
    }
}
