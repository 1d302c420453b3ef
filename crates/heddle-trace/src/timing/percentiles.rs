//! Exact percentiles of a set of durations.

use serde::Serialize;

/// All in nanoseconds but `count`. A percentile is by nearest rank, so it is one of the durations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Percentiles {
    pub count: usize,
    pub min: u64,
    pub p50: u64,
    pub p90: u64,
    pub p99: u64,
    pub max: u64,
    pub mean: u64,
}

impl Percentiles {
    /// Reorders the durations, in linear time. Gives nothing if there are none.
    pub fn of(durations: &mut [u64]) -> Option<Self> {
        let count = durations.len();
        let (min, max) = (*durations.iter().min()?, *durations.iter().max()?);
        let sum: u128 = durations.iter().map(|&each| u128::from(each)).sum();
        // Each selection leaves the greater durations to its right, where the next one looks.
        let mut start = 0;
        let [p50, p90, p99] = [50, 90, 99].map(|percent| {
            let rank = (count * percent).div_ceil(100) - 1;
            let value = *durations[start..].select_nth_unstable(rank - start).1;
            start = rank;
            value
        });
        Some(Self { count, min, p50, p90, p99, max, mean: (sum / count as u128) as u64 })
    }
}
