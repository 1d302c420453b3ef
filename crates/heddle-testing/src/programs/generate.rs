//! Seeded random programs.

use super::{Offer, Operation, Place, Program};
use fastrand::Rng;

const TYPES: [&str; 2] = ["a", "b"];
const MARKS: [&str; 2] = ["x", "y"];

/// What a random program may use. With no kind of channel at all, it uses mailboxes.
#[derive(Clone, Copy, Debug)]
pub struct Features {
    /// Messages to a process.
    pub mailboxes: bool,
    /// Channels with no limit.
    pub unbounded: bool,
    /// Channels of capacity 1 or 2.
    pub bounded: bool,
    /// Channels of capacity 0.
    pub rendezvous: bool,
    /// Several senders on one channel. A mailbox may always have several.
    pub many_senders: bool,
    /// Several receivers on one channel.
    pub many_receivers: bool,
    /// Operations with several offers.
    pub selects: bool,
    /// Sends among the offers of a select.
    pub selected_sends: bool,
    /// Receives of only one type, or from only one peer.
    pub selective: bool,
    /// Marks, of the types `x` and `y`.
    pub marks: bool,
    /// Processes that another starts.
    pub spawns: bool,
    /// Joins, which need `exits`.
    pub joins: bool,
    /// An `Exit` at the end of each process.
    pub exits: bool,
    /// The most processes, at least 2.
    pub processes: usize,
    /// The most pairs of a send and a receive, at least 1.
    pub messages: usize,
}

impl Features {
    /// Everything.
    pub const ALL: Features = Features::all(true);
    /// Only plain sends and receives over mailboxes.
    pub const NONE: Features = Features::all(false);

    const fn all(on: bool) -> Features {
        Features {
            mailboxes: on,
            unbounded: on,
            bounded: on,
            rendezvous: on,
            many_senders: on,
            many_receivers: on,
            selects: on,
            selected_sends: on,
            selective: on,
            marks: on,
            spawns: on,
            joins: on,
            exits: on,
            processes: 5,
            messages: 6,
        }
    }
}

/// A place, and who may use it.
struct Route {
    place: Place,
    senders: Vec<usize>,
    receivers: Vec<usize>,
}

struct Generator {
    random: Rng,
    features: Features,
    routes: Vec<Route>,
    program: Program,
}

impl Program {
    /// A random program, the same for the same arguments.
    pub fn random(seed: u64, features: Features) -> Program {
        let mut random = Rng::with_seed(seed);
        let program =
            Program { processes: vec![Vec::new(); random.usize(2..=features.processes)], capacities: vec![] };
        let mut generator = Generator { random, features, routes: Vec::new(), program };
        // Few routes, so that processes compete for them.
        for _ in 0..generator.random.usize(1..=3) {
            generator.add_route();
        }
        for _ in 0..generator.random.usize(features.messages.div_ceil(3)..=features.messages) {
            generator.add_message();
        }
        for process in 0..generator.program.processes.len() {
            generator.vary(process);
        }
        if features.exits {
            generator.program.processes.iter_mut().for_each(|code| code.push(Operation::Exit));
        }
        generator.program
    }
}

impl Generator {
    fn one_in(&mut self, count: usize) -> bool {
        self.random.usize(..count) == 0
    }

    fn add_route(&mut self) {
        let Features { mailboxes, unbounded, bounded, rendezvous, many_senders, many_receivers, .. } =
            self.features;
        let mut senders: Vec<usize> = (0..self.program.processes.len()).collect();
        self.random.shuffle(&mut senders);
        let kinds = [(unbounded, None), (bounded, Some(self.random.usize(1..=2))), (rendezvous, Some(0))];
        let capacities: Vec<_> = kinds.iter().filter(|(on, _)| *on).map(|(_, capacity)| *capacity).collect();
        let choice = self.random.usize(..(capacities.len() + usize::from(mailboxes)).max(1));
        let mut receivers = senders.split_off(senders.len() - 1);
        let Some(&capacity) = capacities.get(choice) else {
            self.routes.push(Route { place: Place::Mailbox(receivers[0]), senders, receivers });
            return;
        };
        if many_receivers && self.random.bool() {
            receivers.extend(senders.iter().rev().take(self.random.usize(1..=2)));
        }
        if !many_senders || self.one_in(4) {
            senders.truncate(1);
        }
        self.routes.push(Route { place: Place::Channel(self.program.capacities.len()), senders, receivers });
        self.program.capacities.push(capacity);
    }

    /// Appends a send and a receive that fit each other, so that most programs get far. Now and then one is left out.
    fn add_message(&mut self) {
        let route = &self.routes[self.random.usize(..self.routes.len())];
        let place = route.place;
        let sender = route.senders[self.random.usize(..route.senders.len())];
        let receiver = route.receivers[self.random.usize(..route.receivers.len())];
        let message_type = TYPES[self.random.usize(..TYPES.len())];
        let receive = self.receive(place, sender, message_type);
        for (process, offer) in [(sender, Offer::Send { place, message_type }), (receiver, receive)] {
            if !self.one_in(12) {
                self.program.processes[process].push(Operation::Communicate(vec![offer]));
            }
        }
    }

    fn receive(&mut self, place: Place, sender: usize, message_type: &'static str) -> Offer {
        let message_type = (self.features.selective && self.one_in(4)).then_some(message_type);
        let peer = (self.features.selective && self.one_in(5)).then_some(sender);
        Offer::Receive { place, message_type, peer }
    }

    /// Another offer that `process` may make, if the dice find one.
    fn further_offer(&mut self, process: usize) -> Option<Offer> {
        let route = &self.routes[self.random.usize(..self.routes.len())];
        let (place, sender) = (route.place, route.senders[self.random.usize(..route.senders.len())]);
        let message_type = TYPES[self.random.usize(..TYPES.len())];
        let sends = self.features.selected_sends && route.senders.contains(&process);
        if route.receivers.contains(&process) && (!sends || self.random.bool()) {
            return Some(self.receive(place, sender, message_type));
        }
        sends.then_some(Offer::Send { place, message_type })
    }

    fn vary(&mut self, process: usize) {
        let features = self.features;
        let length = self.program.processes[process].len();
        if length >= 2 && self.one_in(3) {
            let (first, second) = (self.random.usize(..length), self.random.usize(..length));
            self.program.processes[process].swap(first, second);
        }
        for index in 0..length {
            while features.selects && self.one_in(3) {
                if let Some(offer) = self.further_offer(process)
                    && let Operation::Communicate(offers) = &mut self.program.processes[process][index]
                    && (features.selected_sends || !offers[0].is_send())
                    && !offers.contains(&offer)
                {
                    offers.push(offer);
                }
            }
        }
        while features.marks && self.one_in(3) {
            let mark = MARKS[self.random.usize(..MARKS.len())];
            self.insert(process, Operation::Mark(mark));
        }
        // A parent has a lower number than its child, so no process waits to spawn itself.
        if features.spawns && process > 0 && self.one_in(4) {
            let parent = self.random.usize(..process);
            self.insert(parent, Operation::Spawn(process));
        }
        let other = self.random.usize(..self.program.processes.len());
        if features.joins && features.exits && other != process && self.one_in(5) {
            self.insert(process, Operation::Join(other));
        }
    }

    fn insert(&mut self, process: usize, operation: Operation) {
        let code = &mut self.program.processes[process];
        code.insert(self.random.usize(..=code.len()), operation);
    }
}
