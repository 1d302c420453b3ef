//! Sets a cell to zero whenever no process may read it before writing it, so that values which no
//! longer matter do not tell states apart (Bozga, Fernandez and Ghirvu, SAS 1999).
//!
//! This is also how hidden variables stay out of the state. Spin leaves them out altogether, and
//! so can miss errors.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::analysis::{Cells, Footprints, Liveness, spread};
use crate::{
    Expr, LocationId, Model, Place, Process, ProcessId, SiteId, Statement, Storage, Variable, VariableId,
};

/// A shared cell that more processes than this may be holding on to is not worth the tests.
const MOST_HOLDERS: usize = 8;

/// The processes that may still need a cell while they rest, and where they do.
type Holders = Vec<(ProcessId, Arc<[LocationId]>)>;

struct Needs {
    footprints: Footprints,
    /// By process.
    liveness: Vec<Liveness>,
    /// Has each shared cell that is to be forgotten and that some process reads.
    holders: FxHashMap<usize, Holders>,
    /// For each cell.
    wanted: Vec<bool>,
}

fn is_hidden(variable: &Variable) -> bool {
    matches!(variable.storage, Storage::Hidden(_))
}

pub fn forget_hidden(model: &mut Model) {
    forget(model, is_hidden);
}

pub fn forget_dead(model: &mut Model) {
    forget(model, Variable::in_state);
}

/// The declarations of the hidden variables that carry a value from one step to a later one.
pub fn kept_hidden(model: &Model) -> Vec<SiteId> {
    let Some(needs) = Needs::new(model, is_hidden) else { return Vec::new() };
    let between_steps = |(process, locations): &(ProcessId, Arc<[LocationId]>)| {
        let mut ends = model.processes[*process].transitions().filter(|step| !step.exclusive);
        locations.contains(&Process::START) || ends.any(|step| locations.contains(&step.target))
    };
    let is_kept = |cell: usize| {
        !needs.wanted[cell] || needs.holders.get(&cell).is_some_and(|all| all.iter().any(between_steps))
    };
    let kept = VariableId::each(&model.variables).filter_map(|(id, variable)| match variable.storage {
        Storage::Hidden(site) if needs.footprints.cells.of_variable(id).any(is_kept) => Some(site),
        _ => None,
    });
    let mut sites: Vec<SiteId> = kept.collect();
    sites.dedup();
    sites
}

fn forget(model: &mut Model, eligible: impl Fn(&Variable) -> bool) {
    let Some(needs) = Needs::new(model, eligible) else { return };
    let is_shared: Vec<bool> =
        (0..needs.wanted.len()).map(|cell| needs.footprints.cells.owner(model, cell).is_none()).collect();
    let erasures =
        needs.erase(needs.footprints.setup.writes.iter().copied().filter(|&cell| is_shared[cell]), None);
    model.setup.extend(erasures);
    for (id, process) in (0..).map(ProcessId).zip(&mut model.processes) {
        let (liveness, footprints) = (&needs.liveness[id.index()], &needs.footprints.transitions[id.index()]);
        // For each location, the process's own cells that may be set when it comes there.
        let mut set = vec![Vec::new(); process.locations.len()];
        let mut passages = Vec::new();
        for (source, location) in (0..).map(LocationId).zip(&mut process.locations) {
            for (transition, footprint) in location.transitions.iter_mut().zip(&footprints[source.index()]) {
                let target = transition.target;
                let held = liveness.at(source).chain(footprint.writes.iter().copied());
                let dying = held.filter(|&cell| needs.wanted[cell] && !liveness.is_live(cell, target));
                let (shared, own): (Vec<_>, Vec<_>) = dying.partition(|&cell| is_shared[cell]);
                transition.effect.extend(needs.erase(shared.into_iter(), Some(id)));
                set[target.index()].extend(own);
                passages.push((source.index(), target.index(), ()));
            }
        }
        forget_own(id, process, &needs, set, passages);
    }
}

/// A process clears its own cells as it comes to rest, together with storing its location.
fn forget_own(
    id: ProcessId,
    process: &mut Process,
    needs: &Needs,
    set: Vec<Vec<usize>>,
    mut passages: Vec<(usize, usize, ())>,
) {
    let (cells, liveness) = (&needs.footprints.cells, &needs.liveness[id.index()]);
    let owned = process.locations[LocationId::ABSENT]
        .dead
        .iter()
        .flat_map(|(variable, _)| cells.of_variable(*variable));
    let owned: Vec<usize> = owned.filter(|&cell| needs.wanted[cell]).collect();
    let bits = |cells: &Vec<usize>| {
        let mut bits = fixedbitset::FixedBitSet::with_capacity(owned.len());
        bits.extend(cells.iter().filter_map(|cell| owned.binary_search(cell).ok()));
        bits
    };
    let mut set: Vec<_> = set.iter().map(bits).collect();
    set.iter_mut().skip(Process::START.index()).take(1).for_each(|born| born.insert_range(..));
    // Nothing is cleared at a location that is only passed.
    let mut passed = vec![false; set.len()];
    process.transitions().for_each(|transition| passed[transition.target.index()] |= transition.exclusive);
    let mut carried = set.clone();
    carried.iter_mut().zip(&passed).filter(|(_, passed)| !**passed).for_each(|(cells, _)| cells.clear());
    let last = set.len() - 1;
    passages.retain(|&(source, ..)| passed[source]);
    // `spread` is quickest against the order of the text, so the locations are numbered backwards.
    let inner = passages
        .iter()
        .filter(|edge| passed[edge.1])
        .map(|&(source, target, ())| (last - source, last - target, ()));
    carried.reverse();
    spread(&mut carried, inner.collect(), |before, after, ()| {
        let grows = !before.is_subset(after);
        after.union_with(before);
        grows
    });
    passages.into_iter().for_each(|(source, target, ())| set[target].union_with(&carried[last - source]));
    for ((at, location), set) in (0..).map(LocationId).zip(&mut process.locations).zip(set).skip(1) {
        let dead = set.ones().map(|position| owned[position]).filter(|&cell| !liveness.is_live(cell, at));
        location.dead = elements(cells, dead);
    }
}

/// Joins neighbours. The cells must be in order.
fn elements(cells: &Cells, members: impl Iterator<Item = usize>) -> Vec<(VariableId, Range<u32>)> {
    let mut runs: Vec<(VariableId, Range<u32>)> = Vec::new();
    for (variable, range) in members.filter_map(|cell| cells.elements(cell)) {
        match runs.last_mut() {
            Some((last, run)) if *last == variable && run.end >= range.start => run.end = range.end,
            _ => runs.push((variable, range)),
        }
    }
    runs
}

impl Needs {
    fn new(model: &Model, eligible: impl Fn(&Variable) -> bool) -> Option<Self> {
        if !model.variables.iter().any(&eligible) {
            return None;
        }
        let footprints = Footprints::new(model);
        let cells = &footprints.cells;
        let (mut wanted, mut owners) = (vec![false; cells.count()], vec![None; cells.count()]);
        for (id, variable) in VariableId::each(&model.variables) {
            wanted[cells.of_variable(id)].fill(eligible(variable));
            owners[cells.of_variable(id)].fill(variable.owner);
        }
        footprints.observed.iter().for_each(|&cell| wanted[cell] = false);
        for (id, own) in (0..).map(ProcessId).zip(&footprints.transitions) {
            for &cell in own.iter().flatten().flat_map(|footprint| &footprint.reads) {
                wanted[cell] &= owners[cell].is_none_or(|owner| owner == id);
            }
        }
        let restartable = footprints.restartable();
        let liveness = ProcessId::each(&model.processes).map(|(id, process)| {
            let awaits_start = |cell: usize| restartable[id.index()] && owners[cell].is_none();
            Liveness::new(process, &footprints.transitions[id.index()], |cell| wanted[cell], awaits_start)
        });
        let liveness: Vec<Liveness> = liveness.collect();
        let mut holders = FxHashMap::<usize, Holders>::default();
        for ((id, process), liveness) in ProcessId::each(&model.processes).zip(&liveness) {
            let rests = (0..).map(LocationId).zip(process.resting_places()).filter(|(_, rests)| *rests);
            let rests: Vec<LocationId> = rests.map(|(at, _)| at).collect();
            for (position, &cell) in
                liveness.cells.iter().enumerate().filter(|(_, cell)| owners[**cell].is_none())
            {
                let needed: Arc<[_]> =
                    rests.iter().copied().filter(|at| liveness.live[at.index()].contains(position)).collect();
                let always = needed.iter().filter(|&&at| at != LocationId::ABSENT).count() + 1 == rests.len();
                let all = holders.entry(cell).or_default();
                all.extend((!needed.is_empty()).then_some((id, needed)));
                let hidden =
                    cells.elements(cell).is_some_and(|(variable, _)| is_hidden(&model.variables[variable]));
                wanted[cell] &= hidden || !(always || all.len() > MOST_HOLDERS);
            }
        }
        Some(Self { footprints, liveness, holders, wanted })
    }

    /// Clears those of these shared cells that no process but `mover` needs.
    fn erase(&self, dying: impl Iterator<Item = usize>, mover: Option<ProcessId>) -> Vec<Statement> {
        let mut groups = BTreeMap::<Holders, Vec<usize>>::new();
        for cell in dying.filter(|&cell| self.wanted[cell]) {
            let others =
                self.holders.get(&cell).into_iter().flatten().filter(|(holder, _)| Some(*holder) != mover);
            groups.entry(others.cloned().collect()).or_default().push(cell);
        }
        let cells = &self.footprints.cells;
        let statements = groups.into_iter().flat_map(|(holders, mut members)| {
            members.sort_unstable();
            let clears = elements(cells, members.into_iter()).into_iter().flat_map(|(variable, range)| {
                match range.len() >= cells.of_variable(variable).len() {
                    true => vec![Statement::Clear(variable)],
                    false => range.map(|index| Place::element(variable, index).store(0)).collect(),
                }
            });
            let needed =
                Expr::any(holders.into_iter().map(|(holder, locations)| Expr::Among(holder, locations)));
            Statement::when(!needed, clears.collect())
        });
        statements.collect()
    }
}
