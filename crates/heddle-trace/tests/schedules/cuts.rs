//! Every schedule of a recorded run in which each operation makes the choice that it made.

use std::collections::BTreeSet;

use heddle_testing::programs::{Executed, Offer, Operation, OperationId, Place, State};

/// How many operations each process has done.
pub type Cut = Vec<usize>;

#[derive(Clone, Copy, PartialEq)]
pub enum Room {
    /// Each send on a bounded channel goes into the slot that it went into.
    SameSlots,
    /// The same where one process sends and one receives. Other channels are never full.
    PrivateSlots,
    /// A send goes into any free slot.
    AnySlot,
}

pub struct Schedules<'a> {
    pub run: &'a State<'a>,
    pub room: Room,
    /// If given, a receive waits for the matching messages whose sends are earlier in these cuts.
    pub queue_order: Option<&'a BTreeSet<Cut>>,
}

pub fn has(cut: &Cut, operation: OperationId) -> bool {
    operation.index < cut[operation.process]
}

/// Whether no schedule does `later` without `earlier`.
pub fn precedes(cuts: &BTreeSet<Cut>, earlier: OperationId, later: OperationId) -> bool {
    cuts.iter().all(|cut| !has(cut, later) || has(cut, earlier))
}

impl<'a> Schedules<'a> {
    pub fn all(&self) -> BTreeSet<Cut> {
        self.from(vec![0; self.run.program().processes.len()])
    }

    pub fn from(&self, start: Cut) -> BTreeSet<Cut> {
        let (mut cuts, mut pending) = (BTreeSet::new(), vec![start]);
        while let Some(cut) = pending.pop() {
            if !cuts.insert(cut.clone()) {
                continue;
            }
            for executed in self.run.history().iter().filter(|executed| self.can_run(&cut, executed)) {
                let mut next = cut.clone();
                let other_half = executed.partner.filter(|_| self.capacity(executed) == Some(0));
                [executed.operation]
                    .into_iter()
                    .chain(other_half)
                    .for_each(|operation| next[operation.process] += 1);
                pending.push(next);
            }
        }
        cuts
    }

    pub fn stands_at(&self, cut: &Cut, operation: OperationId) -> bool {
        let code = self.run.program().processes.iter().enumerate();
        let mut spawns = code.filter_map(|(process, code)| {
            Some(OperationId {
                process,
                index: code.iter().position(|each| *each == Operation::Spawn(operation.process))?,
            })
        });
        cut[operation.process] == operation.index && spawns.all(|spawn| has(cut, spawn))
    }

    /// The sends whose messages are in that place.
    pub fn contents(&self, cut: &Cut, place: Place) -> Vec<&'a Executed> {
        let mut sends = self.ends(place, true);
        sends.retain(|send| {
            has(cut, send.operation) && !send.partner.is_some_and(|receive| has(cut, receive))
        });
        sends
    }

    pub fn has_room(&self, cut: &Cut, place: Place) -> bool {
        self.run.program().capacity(place).is_none_or(|capacity| self.contents(cut, place).len() < capacity)
    }

    /// Whether `receive` would find no message ahead of one whose sender needed `follows` to send it.
    pub fn is_first(&self, cut: &Cut, receive: &Offer, follows: impl Fn(OperationId) -> bool) -> bool {
        let is_ahead = |send: &&Executed| {
            receive.accepts(send.operation.process, self.run.chosen(send).unwrap()) && follows(send.operation)
        };
        !self.contents(cut, receive.place()).iter().any(is_ahead)
    }

    fn capacity(&self, executed: &Executed) -> Option<usize> {
        self.run.program().capacity(self.run.chosen(executed)?.place())
    }

    fn ends(&self, place: Place, sends: bool) -> Vec<&'a Executed> {
        let is_end = |offer: &Offer| offer.place() == place && offer.is_send() == sends;
        self.run.history().iter().filter(|executed| self.run.chosen(executed).is_some_and(is_end)).collect()
    }

    fn can_run(&self, cut: &Cut, executed: &Executed) -> bool {
        let program = self.run.program();
        self.stands_at(cut, executed.operation)
            && match (self.run.chosen(executed), program.operation(executed.operation)) {
                (Some(_), _) if self.capacity(executed) == Some(0) => {
                    self.stands_at(cut, executed.partner.unwrap())
                }
                (Some(offer), _) if offer.is_send() => self.can_send(cut, executed, offer.place()),
                (Some(_), operation) => {
                    let send = self
                        .run
                        .history()
                        .iter()
                        .find(|send| Some(send.operation) == executed.partner)
                        .unwrap();
                    let is_first = |offer: &Offer| {
                        let follows = |other| {
                            other != send.operation
                                && precedes(self.queue_order.unwrap(), other, send.operation)
                        };
                        offer.accepts(send.operation.process, self.run.chosen(send).unwrap())
                            && self.is_first(cut, offer, follows)
                    };
                    has(cut, send.operation)
                        && (self.queue_order.is_none() || operation.offers().iter().any(is_first))
                }
                (None, Operation::Join(other)) => cut[*other] == program.processes[*other].len(),
                _ => true,
            }
    }

    fn can_send(&self, cut: &Cut, send: &Executed, place: Place) -> bool {
        let Some(capacity) = self.capacity(send) else { return true };
        let (sends, receives) = (self.ends(place, true), self.ends(place, false));
        let is_one =
            |ends: &[&Executed]| ends.iter().all(|end| end.operation.process == ends[0].operation.process);
        let number = sends.iter().position(|other| *other == send).unwrap();
        match self.room {
            Room::AnySlot => self.has_room(cut, place),
            Room::PrivateSlots if !is_one(&sends) || !is_one(&receives) => true,
            _ => number.checked_sub(capacity).is_none_or(|freed| has(cut, receives[freed].operation)),
        }
    }
}
