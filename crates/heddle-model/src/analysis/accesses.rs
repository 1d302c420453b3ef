//! What each transition does that another process could notice, and what it would notice.

use super::{Footprint, Footprints, spread_truth};
use crate::transform::Observer;
use crate::{Location, LocationId, Model, ProcessId, Role, Transition};

/// A use of a cell, or of a rendezvous channel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Access {
    Read(usize),
    Write(usize),
    /// These two name the cell of the queue's length.
    Append(usize),
    Take(usize),
    Offer(u32),
    Accept(u32),
    /// An offer to which it matters that nobody is there to accept it.
    Probe(u32),
}

#[derive(Default)]
pub struct Deed {
    pub does: Vec<Access>,
    /// The accesses of other processes that it does not commute with, or that may enable it.
    pub fears: Vec<Access>,
    /// Those that it fears only while its queue is full, or empty.
    pub awaits: Vec<Access>,
    /// Whether the observer can tell that it has happened.
    pub visible: bool,
}

/// By process, location and position. Claims do nothing.
pub fn deeds(model: &Model, footprints: &Footprints, observer: Observer) -> (Vec<Vec<Vec<Deed>>>, Doers) {
    let cells = &footprints.cells;
    let mut is_state = vec![true; cells.count()];
    for (id, variable) in crate::VariableId::each(&model.variables) {
        is_state[cells.of_variable(id)].fill(variable.in_state());
    }
    let author = Author { model, footprints, is_state };
    let of_process = |(id, process): (ProcessId, &crate::Process)| {
        let of_location = |(at, location): (LocationId, &Location)| {
            let both = location.transitions.iter().zip(&footprints.transitions[id.index()][at.index()]);
            let own = both.filter(|_| !process.is_claim);
            own.map(|(transition, footprint)| author.deed(id, at, transition, footprint)).collect()
        };
        LocationId::each(&process.locations).map(of_location).collect()
    };
    let mut deeds: Vec<Vec<Vec<Deed>>> = ProcessId::each(&model.processes).map(of_process).collect();
    // One probe can make a step matter to others, and so make another probe of the offer after it.
    loop {
        let doers = Doers::new(model, footprints, &deeds);
        if !author.add_probes(&mut deeds, &doers, observer) {
            return (deeds, doers);
        }
    }
}

struct Author<'a> {
    model: &'a Model,
    footprints: &'a Footprints,
    /// For each cell.
    is_state: Vec<bool>,
}

impl Author<'_> {
    fn deed(&self, id: ProcessId, at: LocationId, transition: &Transition, footprint: &Footprint) -> Deed {
        let (cells, locations) = (&self.footprints.cells, &self.model.processes[id].locations);
        let mut deed = Deed::default();
        let queue = transition.queueing.as_deref();
        let is_plain = |cell: &usize| {
            let mut own =
                queue.iter().flat_map(|queue| queue.messages.iter().chain([&queue.length.variable]));
            self.is_state[*cell] && !own.any(|&variable| cells.of_variable(variable).contains(cell))
        };
        for cell in footprint.reads.iter().copied().filter(is_plain) {
            deed.does.push(Access::Read(cell));
            deed.fears.extend([Access::Write(cell), Access::Append(cell), Access::Take(cell)]);
        }
        let moved = [at, transition.target].into_iter().filter(|_| at != transition.target);
        for cell in footprint.writes.iter().copied().chain(moved.map(|at| cells.of_location(id, at))) {
            deed.visible |= self.footprints.observed.contains(&cell);
            if !is_plain(&cell) {
                continue;
            }
            deed.fears.extend(
                [Access::Read, Access::Write, Access::Append, Access::Take].map(|access| access(cell)),
            );
            // A birth touches nothing of a process that exists, so it counts as the child's deed.
            let owner = cells.owner(self.model, cell);
            if owner.is_none_or(|owner| footprint.starts.binary_search(&owner).is_err()) {
                deed.does.push(Access::Write(cell));
            }
        }
        for (queue, cell) in
            queue.iter().flat_map(|queue| cells.of_place(&queue.length).map(move |cell| (queue, cell)))
        {
            let (append, take) = (Access::Append(cell), Access::Take(cell));
            let (own, other) = if queue.appends { (append, take) } else { (take, append) };
            deed.does.push(own);
            deed.fears.extend([own, Access::Read(cell), Access::Write(cell)]);
            deed.awaits.push(other);
        }
        match &transition.role {
            Role::Alone => {}
            Role::Offer(channels) => {
                deed.does.extend(channels.clone().map(Access::Offer));
                deed.fears.extend(channels.clone().map(Access::Accept));
            }
            Role::Accept(channels) => {
                deed.does.extend(channels.clone().map(Access::Accept));
                deed.fears.extend(channels.clone().map(Access::Offer));
            }
        }
        let started = footprint
            .starts
            .iter()
            .map(|&child| &self.model.processes[child].locations[crate::Process::START]);
        for arrival in started.clone().chain([&locations[transition.target]]) {
            deed.fears.extend(accepted(arrival).map(Access::Probe));
        }
        let shows = |location: &Location| (location.marks.accepting, location.marks.progress);
        deed.visible |= shows(&locations[at]) != shows(&locations[transition.target]);
        deed.visible |= started.clone().any(|start| shows(start) != (false, false));
        deed
    }

    /// Marks the channel operations whose being blocked has consequences. Says if there were new ones.
    ///
    /// Blocking inside an atomic sequence has none if all that came before is private: that part
    /// can as well be put off until the operation is executable.
    fn add_probes(&self, deeds: &mut [Vec<Vec<Deed>>], doers: &Doers, observer: Observer) -> bool {
        let mut added = false;
        for (id, process) in self.model.system() {
            let deeds = &mut deeds[id.index()];
            let (mut exposed, mut edges) = (vec![observer.fairness; process.locations.len()], Vec::new());
            for (at, location) in process.locations.iter().enumerate() {
                let is_shared = |deed: &Deed| doers.is_shared(id, deed);
                let footprints = &self.footprints.transitions[id.index()][at];
                let everything = observer.branching
                    || footprints.iter().any(|footprint| footprint.reads_timeout)
                    || is_ordered(location) && deeds[at].iter().any(is_shared)
                    || accepted(location).any(|channel| doers.others_make(id, &Access::Probe(channel)));
                for (transition, deed) in
                    location.transitions.iter().zip(&deeds[at]).filter(|(each, _)| each.exclusive)
                {
                    let target = transition.target.index();
                    exposed[target] |= everything
                        || is_shared(deed)
                        || accepted(&process.locations[target]).next().is_some();
                    edges.push((at, target));
                }
            }
            spread_truth(&mut exposed, edges);
            for (at, location) in process.locations.iter().enumerate() {
                for deed in deeds[at].iter_mut().filter(|_| exposed[at] || is_ordered(location)) {
                    added |= deed.make_probing();
                }
            }
        }
        added
    }
}

impl Deed {
    fn make_probing(&mut self) -> bool {
        let probes = self.does.iter().filter_map(|access| match *access {
            Access::Append(cell) | Access::Take(cell) => Some(Access::Read(cell)),
            Access::Offer(channel) => Some(Access::Probe(channel)),
            _ => None,
        });
        let probes: Vec<Access> = probes.collect();
        let is_new = probes.first().is_some_and(|probe| !self.does.contains(probe));
        self.does.extend(probes.into_iter().filter(|_| is_new));
        is_new
    }
}

/// Whether one transition's being executable can disable another.
fn is_ordered(location: &Location) -> bool {
    location.transitions.windows(2).any(|pair| pair[0].rank != pair[1].rank || pair[1].yields_from.is_some())
}

/// The channels on which a process at this location may accept an offer.
pub fn accepted(location: &Location) -> impl Iterator<Item = u32> {
    location.transitions.iter().flat_map(|transition| match &transition.role {
        Role::Accept(channels) => channels.clone(),
        _ => 0..0,
    })
}

/// What starting a process does.
pub fn birth(model: &Model, footprints: &Footprints, child: ProcessId) -> impl Iterator<Item = Access> {
    let cells = &footprints.cells;
    let locations = &model.processes[child].locations;
    let variables =
        locations[LocationId::ABSENT].dead.iter().flat_map(|(variable, _)| cells.of_variable(*variable));
    let places =
        [LocationId::ABSENT, crate::Process::START].into_iter().filter(|at| at.index() < locations.len());
    variables.chain(places.map(move |at| cells.of_location(child, at))).map(Access::Write)
}

/// Who makes each access: one process, or with `None` several.
pub struct Doers(rustc_hash::FxHashMap<Access, Option<ProcessId>>);

impl Doers {
    fn new(model: &Model, footprints: &Footprints, deeds: &[Vec<Vec<Deed>>]) -> Self {
        let mut doers = rustc_hash::FxHashMap::default();
        for (id, _) in model.system() {
            let own = deeds[id.index()].iter().flatten().flat_map(|deed| deed.does.iter().copied());
            for access in own.chain(birth(model, footprints, id)) {
                doers.entry(access).or_insert(Some(id)).take_if(|other| *other != id);
            }
        }
        Self(doers)
    }

    pub fn others_make(&self, process: ProcessId, access: &Access) -> bool {
        self.0.get(access).is_some_and(|doer| *doer != Some(process))
    }

    /// Whether the observer or another process has anything to do with this deed of the process.
    pub fn is_shared(&self, process: ProcessId, deed: &Deed) -> bool {
        deed.visible || deed.fears.iter().chain(&deed.awaits).any(|access| self.others_make(process, access))
    }
}
