//! Makes a process take its private steps at once, as part of the step before them.
//!
//! Such a step commutes with everything, so no other order of events needs to be seen (Lipton,
//! CACM 1975). Merging costs nothing in the search, and the states in between are never stored.

use super::Observer;
use crate::analysis::{Conflicts, components, spread_truth};
use crate::{Location, Model, Process, Role, Transition};

/// About how many ways the free choices in one merged step may go. One thread follows them all, and
/// does so again for each state before them.
const MOST_WAYS: usize = 256;

pub fn merge_private_steps(model: &mut Model, observer: Observer) {
    let conflicts = Conflicts::new(model, observer);
    let private: Vec<_> = model.system().map(|(id, _)| (id, conflicts.private(id))).collect();
    private.into_iter().for_each(|(id, private)| merge(&mut model.processes[id], private, observer));
}

fn edges(process: &Process, wanted: impl Fn(&Transition) -> bool) -> Vec<(usize, usize)> {
    process.edges().filter(|edge| wanted(edge.2)).map(|(source, target, _)| (source, target)).collect()
}

fn has_choice(location: &Location) -> bool {
    location.transitions.windows(2).any(|pair| pair[0].rank == pair[1].rank && pair[1].yields_from != Some(0))
}

fn merge(process: &mut Process, private: Vec<bool>, observer: Observer) {
    let (count, exclusive) = (process.locations.len(), edges(process, |step| step.exclusive));
    let mut unfit: Vec<bool> = (process.locations.iter().zip(private))
        .map(|(location, private)| !private || observer.branching && has_choice(location))
        .collect();
    if observer.cycles || observer.branching {
        // A sequence that chooses to loop for ever would hide the step before it.
        let (loops, mut chooses) = (components(count, exclusive.iter().copied()), vec![false; count]);
        (0..count).for_each(|at| chooses[loops[at]] |= has_choice(&process.locations[at]));
        for &(source, target) in &exclusive {
            unfit[source] |= loops[source] == loops[target] && chooses[loops[source]];
        }
    }
    spread_truth(&mut unfit, exclusive.iter().map(|&(source, target)| (target, source)));
    let mut ways = 1usize;
    let mut continues = |location: &Location| {
        let free =
            location.transitions.iter().filter(|step| step.is_unguarded() && step.yields_from.is_none());
        let free = free.count().max(1);
        let fits = ways * free <= MOST_WAYS;
        ways = if fits { ways * free } else { free };
        (fits || free == 1) && !location.transitions.is_empty()
    };
    let continues: Vec<bool> = process.locations.iter().map(&mut continues).collect();
    let may_merge = |step: &Transition| {
        !unfit[step.target.index()] && continues[step.target.index()] && !matches!(step.role, Role::Offer(_))
    };
    // No new cycle may become exclusive, or the others would never move. Every cycle has an edge
    // that leads to no later location, so it is enough to leave those out, unless one is exclusive.
    let loops = components(count, edges(process, |step| step.exclusive || may_merge(step)));
    let mut closed = vec![false; count];
    for &(source, target) in &exclusive {
        closed[loops[source]] |= loops[source] == loops[target] && target <= source;
    }
    for (source, location) in process.locations.iter_mut().enumerate() {
        for step in &mut location.transitions {
            let target = step.target.index();
            let closes = loops[source] == loops[target] && (target <= source || closed[loops[source]]);
            step.exclusive |= may_merge(step) && !closes;
        }
    }
}
