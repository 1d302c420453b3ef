//! Which processes can get in each other's way, now or later.

use rustc_hash::{FxHashMap, FxHashSet};

use super::accesses::{Access, Deed, Doers, accepted, birth, deeds};
use super::{Footprints, components, spread, spread_truth};
use crate::stubborn::{Mask, Outlook, Wait};
use crate::transform::Observer;
use crate::{LocationId, Model, Process, ProcessId, Role};

pub struct Conflicts<'a> {
    model: &'a Model,
    footprints: Footprints,
    deeds: Vec<Vec<Vec<Deed>>>,
    doers: Doers,
}

type Masker<'a> = &'a dyn Fn(&mut dyn Iterator<Item = Access>) -> Mask;

/// Each exclusive transition, against its direction.
fn continuations(process: &Process) -> impl Iterator<Item = (usize, usize)> {
    process.edges().filter(|edge| edge.2.exclusive).map(|(source, target, _)| (target, source))
}

fn spread_masks(masks: &mut [Mask], edges: impl IntoIterator<Item = (usize, usize)>) {
    let edges = edges.into_iter().map(|(from, to)| (from, to, ())).collect();
    spread(masks, edges, |known, next, ()| std::mem::replace(next, *next | *known) != *next);
}

impl<'a> Conflicts<'a> {
    /// The model must not have been fused, and must not ask who is enabled.
    pub fn new(model: &'a Model, observer: Observer) -> Self {
        let footprints = Footprints::new(model);
        let (deeds, doers) = deeds(model, &footprints, observer);
        Self { model, footprints, deeds, doers }
    }

    /// For each location, whether every step from it, to the end of any atomic sequence, is
    /// invisible and independent of all that other processes ever do.
    pub fn private(&self, id: ProcessId) -> Vec<bool> {
        let is_shared = |deed: &Deed| self.doers.is_shared(id, deed);
        let mut shared: Vec<bool> =
            self.deeds[id.index()].iter().map(|deeds| deeds.iter().any(is_shared)).collect();
        spread_truth(&mut shared, continuations(&self.model.processes[id]));
        shared.into_iter().map(|shared| !shared).collect()
    }

    /// By process and location.
    pub fn outlooks(&self) -> Vec<Vec<Outlook>> {
        let bits = self.bits();
        let mask = |accesses: &mut dyn Iterator<Item = Access>| {
            Mask::of(accesses.filter_map(|access| bits.get(&access).copied()))
        };
        let relayed = self.relayed();
        let futures = (0..).map(ProcessId).zip(self.futures(&mask));
        futures.map(|(id, futures)| self.outlooks_of(id, futures, &mask, &relayed)).collect()
    }

    fn outlooks_of(
        &self,
        id: ProcessId,
        futures: Vec<Mask>,
        mask: Masker,
        relayed: &FxHashSet<u32>,
    ) -> Vec<Outlook> {
        let process = &self.model.processes[id];
        let feared = |accesses: &[Access]| {
            mask(&mut accesses.iter().copied().filter(|access| self.doers.others_make(id, access)))
        };
        let mut outlooks: Vec<Outlook> =
            futures.into_iter().map(|future| Outlook { future, ..Outlook::default() }).collect();
        // A step goes on through exclusive transitions, and may come back to one who made an offer.
        let mut onward: Vec<(usize, usize)> = continuations(process).collect();
        onward.extend(process.edges().filter_map(|(source, target, transition)| {
                let relays = matches!(&transition.role, Role::Offer(channels) if channels.clone().any(|channel| relayed.contains(&channel)));
                (relays && accepted(&process.locations[target]).next().is_some()).then_some((target, source))
            }));
        let (mut all, mut visible) = (vec![Mask::default(); outlooks.len()], vec![false; outlooks.len()]);
        for (at, location) in process.locations.iter().enumerate() {
            let footprints = &self.footprints.transitions[id.index()][at];
            for ((transition, deed), footprint) in
                location.transitions.iter().zip(&self.deeds[id.index()][at]).zip(footprints)
            {
                let (fears, awaits, outlook) = (feared(&deed.fears), feared(&deed.awaits), &mut outlooks[at]);
                all[at] = all[at] | fears | awaits;
                let wait = Wait::new(transition, awaits).filter(|_| awaits != Mask::default());
                outlook.fears = outlook.fears | fears | if wait.is_some() { Mask::default() } else { awaits };
                outlook.waits.extend(wait.filter(|wait| !outlook.waits.contains(wait)));
                // A child that accepts at once could take part in the rest of the step.
                let joins = |child: &ProcessId| {
                    accepted(&self.model.processes[*child].locations[Process::START]).next().is_some()
                };
                visible[at] |= deed.visible || transition.exclusive && footprint.starts.iter().any(joins);
            }
        }
        spread_masks(&mut all, onward.iter().copied());
        spread_truth(&mut visible, onward.iter().copied());
        onward
            .into_iter()
            .for_each(|(target, source)| outlooks[source].fears = outlooks[source].fears | all[target]);
        for ((outlook, visible), location) in outlooks.iter_mut().zip(visible).zip(&process.locations) {
            outlook.visible = visible;
            outlook.begins = location.transitions.iter().any(|each| !matches!(each.role, Role::Accept(_)));
        }
        outlooks
    }

    /// Numbers the accesses that another process fears. Those that always lie ahead together share a number.
    fn bits(&self) -> FxHashMap<Access, usize> {
        let mut makers = FxHashMap::<Access, Vec<(ProcessId, usize)>>::default();
        for (id, _) in self.model.system() {
            let fears = self.deeds[id.index()]
                .iter()
                .flatten()
                .flat_map(|deed| deed.fears.iter().chain(&deed.awaits));
            fears
                .filter(|access| self.doers.others_make(id, access))
                .for_each(|access| _ = makers.entry(*access).or_default());
        }
        for (id, process) in self.model.system() {
            let stages = components(
                process.locations.len(),
                process.edges().map(|(source, target, _)| (source, target)),
            );
            let made = self.deeds[id.index()].iter().zip(&stages).flat_map(|(deeds, &stage)| {
                deeds.iter().flat_map(|deed| &deed.does).map(move |access| (*access, stage))
            });
            for (access, stage) in
                made.chain(birth(self.model, &self.footprints, id).map(|access| (access, usize::MAX)))
            {
                makers.entry(access).and_modify(|makers| makers.push((id, stage)));
            }
        }
        let mut numbers = FxHashMap::default();
        let numbered = makers.into_iter().map(|(access, mut makers)| {
            makers.sort_unstable();
            makers.dedup();
            let next = numbers.len();
            (access, *numbers.entry(makers).or_insert(next))
        });
        numbered.collect()
    }

    /// What each process may do from each location on, by itself or through those that it starts.
    fn futures(&self, mask: Masker) -> Vec<Vec<Mask>> {
        // A node for each location, and in front of those one for each process's whole life.
        let (processes, cells) = (self.model.processes.len(), &self.footprints.cells);
        let first = cells.of_location(ProcessId(0), LocationId::ABSENT);
        let node = |id, at: usize| processes + cells.of_location(id, LocationId(at as u32)) - first;
        let (mut masks, mut flows) = (vec![Mask::default(); processes + cells.count() - first], Vec::new());
        for (id, process) in self.model.system().filter(|(_, process)| process.locations.len() > 1) {
            masks[id.index()] = mask(&mut birth(self.model, &self.footprints, id));
            flows.push((node(id, Process::START.index()), id.index()));
            flows.extend(process.edges().map(|(source, target, _)| (node(id, target), node(id, source))));
            for (at, deeds) in self.deeds[id.index()].iter().enumerate() {
                masks[node(id, at)] = mask(&mut deeds.iter().flat_map(|deed| deed.does.iter().copied()));
                let children = self.footprints.transitions[id.index()][at]
                    .iter()
                    .flat_map(|footprint| &footprint.starts);
                flows.extend(children.map(|child| (child.index(), node(id, at))));
            }
        }
        spread_masks(&mut masks, flows);
        ProcessId::each(&self.model.processes)
            .map(|(id, process)| masks[node(id, 0)..][..process.locations.len()].to_vec())
            .collect()
    }

    /// The channels whose receiver may go on to make an offer within the same step.
    fn relayed(&self) -> FxHashSet<u32> {
        let mut relayed = FxHashSet::default();
        for (_, process) in self.model.system() {
            let mut offers = vec![false; process.locations.len()];
            process.edges().for_each(|(source, _, transition)| {
                offers[source] |= matches!(transition.role, Role::Offer(_))
            });
            spread_truth(&mut offers, continuations(process));
            for (_, target, transition) in process.edges() {
                match &transition.role {
                    Role::Accept(channels) if transition.exclusive && offers[target] => {
                        relayed.extend(channels.clone())
                    }
                    _ => {}
                }
            }
        }
        relayed
    }
}
