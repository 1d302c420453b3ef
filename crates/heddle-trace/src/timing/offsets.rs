//! Offsets for the sites' clocks, as a system of difference constraints.
//!
//! If an event of one site causes an event of another, then the second's corrected time must not be
//! less than the first's. The offsets are longest paths in the graph of these constraints, found by
//! Bellman and Ford's method with Yen's order of sweeps. A cycle of positive weight means that no
//! constant offsets will do.

use rustc_hash::FxHashMap;

use crate::EventId;

/// Paths that change direction more often than this count as drift, which keeps the cost linear.
const MOST_ROUNDS: usize = 256;
/// Less than any sum of leads, and far from overflow.
const UNBOUNDED: i128 = i128::MIN / 4;

/// For each ordered pair of sites, by how much a cause's time exceeds that of its effect, at most,
/// with that cause and effect.
#[derive(Default)]
pub struct Leads(FxHashMap<(u32, u32), (i64, [EventId; 2])>);

/// Says that `offset[to] >= offset[from] + lead`.
#[derive(Clone, Copy)]
struct Constraint {
    from: usize,
    to: usize,
    lead: i128,
}

pub struct Solution {
    /// What to add to each site's times.
    pub offsets: Vec<i128>,
    /// For each site that is moved, the furthest that it could be moved with the others as they are.
    pub limits: Vec<Option<i128>>,
    /// No constant offsets satisfy every constraint, so these are a compromise.
    pub drifts: bool,
}

impl Leads {
    #[inline]
    pub fn note(&mut self, from: u32, to: u32, lead: i128, events: [EventId; 2]) {
        let lead = (lead.clamp(i64::MIN.into(), i64::MAX.into()) as i64, events);
        let known = self.0.entry((from, to)).or_insert(lead);
        if lead.0 > known.0 {
            *known = lead;
        }
    }

    /// For each site, the disagreement that its offset is there to mend: one with a site that is not
    /// moved if there is any, and the one that is left the least room.
    pub fn evidence(&self, offsets: &[i128]) -> Vec<Option<[EventId; 2]>> {
        let mut best = vec![None; offsets.len()];
        for (&(from, to), &(lead, events)) in self.0.iter().filter(|(_, (lead, _))| *lead > 0) {
            let [from, to] = [from, to].map(|site| site as usize);
            let room = offsets[to] - offsets[from] - i128::from(lead);
            for (site, other) in [(from, to), (to, from)] {
                let rank = (offsets[other] != 0, room, events);
                best[site] = Some(best[site].map_or(rank, |known| rank.min(known)));
            }
        }
        best.into_iter().map(|best| Some(best?.2)).collect()
    }

    /// Moves few sites, and each no further than it must. Sites with low numbers are trusted first.
    pub fn solve(&self, sites: usize) -> Solution {
        let mut solution = Solution { offsets: vec![0; sites], limits: vec![None; sites], drifts: false };
        if self.0.values().all(|(lead, _)| *lead <= 0) {
            return solution;
        }
        let mut constraints = Vec::with_capacity(self.0.len());
        for (&(from, to), &(lead, _)) in &self.0 {
            let lead = i128::from(lead);
            // Two sites that contradict each other split the difference, at no cost to the rest.
            let excess = self.0.get(&(to, from)).map_or(0, |(back, _)| (lead + i128::from(*back)).max(0));
            solution.drifts |= excess > 0;
            constraints.push(Constraint {
                from: from as usize,
                to: to as usize,
                lead: lead - (excess + 1) / 2,
            });
        }
        let mut tolerance = 0;
        solution.offsets = loop {
            let excess = match nearest_to_zero(&mut constraints, sites) {
                Ok(offsets) => break offsets,
                Err(excess) => excess,
            };
            // The tolerance grows by at least a half, so there are few tries.
            let more = excess.max(tolerance / 2).max(1);
            tolerance += more;
            solution.drifts = true;
            constraints.iter_mut().for_each(|constraint| constraint.lead -= more);
        };
        if !solution.drifts {
            solution.find_limits(&constraints);
        }
        solution
    }
}

impl Solution {
    fn find_limits(&mut self, constraints: &[Constraint]) {
        for &Constraint { from, to, lead } in constraints {
            if self.offsets[from] > 0 {
                let limit = self.offsets[to] - lead;
                self.limits[from] = Some(self.limits[from].map_or(limit, |known| known.min(limit)));
            }
            if self.offsets[to] < 0 {
                self.limits[to] = self.limits[to].max(Some(self.offsets[from] + lead));
            }
        }
    }
}

/// The least solution in which no trusted site is negative, with its negative offsets then raised
/// as far towards zero as they go.
fn nearest_to_zero(constraints: &mut [Constraint], sites: usize) -> Result<Vec<i128>, i128> {
    let mut offsets: Vec<i128> =
        trusted(constraints, sites).iter().map(|&trusted| if trusted { 0 } else { UNBOUNDED }).collect();
    raise(&mut offsets, constraints)?;
    // Lowering offsets is raising their negations under the reversed constraints.
    let mut reversed: Vec<_> =
        constraints.iter().map(|each| Constraint { from: each.to, to: each.from, ..*each }).collect();
    offsets.iter_mut().for_each(|offset| *offset = -(*offset).max(0));
    raise(&mut offsets, &mut reversed)?;
    Ok(offsets.into_iter().map(|offset| -offset).collect())
}

/// Sites that agree with one another, chosen greedily from those that disagree with the fewest.
fn trusted(constraints: &[Constraint], sites: usize) -> Vec<bool> {
    let mut opponents = vec![Vec::new(); sites];
    for constraint in constraints.iter().filter(|constraint| constraint.lead > 0) {
        opponents[constraint.from].push(constraint.to);
        opponents[constraint.to].push(constraint.from);
    }
    let mut candidates: Vec<usize> = (0..sites).collect();
    candidates.sort_by_key(|&site| opponents[site].len());
    let mut trusted = vec![false; sites];
    for site in candidates {
        trusted[site] = opponents[site].iter().all(|&opponent| !trusted[opponent]);
    }
    trusted
}

/// Raises the offsets to the least solution. If there is none, the error is an amount by which
/// the constraints must be loosened at least, or 0 if that is unknown.
fn raise(offsets: &mut [i128], constraints: &mut [Constraint]) -> Result<(), i128> {
    constraints.sort_unstable_by_key(|each| match each.from < each.to {
        true => (false, each.from, each.to),
        false => (true, usize::MAX - each.from, each.to),
    });
    let mut raised_by = vec![None; offsets.len()];
    for _ in 0..MOST_ROUNDS {
        let mut changed = false;
        for constraint in &*constraints {
            let least = offsets[constraint.from] + constraint.lead;
            if offsets[constraint.to] < least {
                (offsets[constraint.to], raised_by[constraint.to], changed) = (least, Some(constraint), true);
            }
        }
        if !changed {
            return Ok(());
        }
        if let Some(excess) = greatest_cycle_mean(&raised_by) {
            return Err(excess);
        }
    }
    Err(0)
}

/// Any cycle among the constraints that last raised each site has positive weight.
fn greatest_cycle_mean(raised_by: &[Option<&Constraint>]) -> Option<i128> {
    let back = |site: usize| std::iter::successors(raised_by[site], |last| raised_by[last.from]);
    let mut reached_from = vec![usize::MAX; raised_by.len()];
    let mut greatest = None;
    for start in 0..raised_by.len() {
        let mut visit = |site: usize| match reached_from[site] {
            usize::MAX => {
                reached_from[site] = start;
                None
            }
            earlier => Some((site, earlier)),
        };
        let Some((site, earlier)) = back(start).find_map(|constraint| visit(constraint.to)) else { continue };
        if earlier == start {
            let length = 1 + back(site).take_while(|constraint| constraint.from != site).count();
            let weight: i128 = back(site).take(length).map(|constraint| constraint.lead).sum();
            greatest = greatest.max(Some((weight + length as i128 - 1) / length as i128));
        }
    }
    greatest
}
