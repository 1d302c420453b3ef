//! What each form of rule means for one order of the events. The search runs these monitors, and the
//! shortcuts replay their finds on them.

use heddle_logic::{Progress, Reader};
use heddle_trace::EventId;

use super::history::{History, Registers};
use super::{Case, Role};
use crate::report::Breach;
use crate::rules::{Atom, Succession, Temporal, Test};
use crate::search::{Monitor, Next};
use crate::slice::{Node, Slice};

/// A monitor that can say what it last accepted.
pub trait Watch: Monitor {
    fn find(&self) -> &Find<'_>;
}

#[derive(Default)]
pub struct Find<'a> {
    pub breach: Option<Breach>,
    pub event: Option<EventId>,
    pub registers: Registers<'a>,
}

impl<'a> Find<'a> {
    fn note<State>(
        &mut self,
        breach: Breach,
        event: Option<EventId>,
        registers: &Registers<'a>,
    ) -> Next<State> {
        *self = Self { breach: Some(breach), event, registers: registers.clone() };
        Next::Accept
    }
}

/// What to look for directly after the first event of a pair. Each gives the validity that it must have.
#[derive(Clone, Copy)]
pub struct Aim {
    pub pair: Option<bool>,
    pub refusal: Option<bool>,
    /// Leave out what events missing from the trace could put right.
    pub only_certain: bool,
}

pub struct Pairs<'a> {
    pub case: &'a Case<'a>,
    pub slice: &'a Slice<'a>,
    pub succession: &'a Succession,
    pub aim: Aim,
    pub find: Find<'a>,
}

impl Pairs<'_> {
    pub fn is_second(&self, event: EventId) -> bool {
        let Role { is_second, is_after_gap, .. } = self.case.plan.role(event);
        is_second && !(is_after_gap && self.aim.only_certain)
    }

    fn has_validity(&self, wanted: Option<bool>, registers: &Registers, event: Option<EventId>) -> bool {
        wanted
            .is_some_and(|wanted| self.case.history.holds(&self.succession.valid, registers, event) == wanted)
    }
}

impl<'a> Monitor for Pairs<'a> {
    /// Whether the latest event of the set is the first of the pair, and the history.
    type State = (bool, Registers<'a>);

    fn start(&mut self) -> Next<Self::State> {
        Next::Go((self.succession.first.is_none(), self.case.history.start()))
    }

    fn step(&mut self, state: &Self::State, node: Node) -> Next<Self::State> {
        let (mut is_after_first, mut registers) = state.clone();
        let (plan, events) = (self.case.plan, self.slice.events(node));
        for &event in events.iter().filter(|&&event| is_after_first && plan.role(event).refuses) {
            if self.has_validity(self.aim.refusal, &registers, Some(event)) {
                return self.find.note(Breach::Refusal, Some(event), &registers);
            }
        }
        for &event in events {
            if is_after_first
                && self.is_second(event)
                && self.has_validity(self.aim.pair, &registers, Some(event))
            {
                let breach = match self.succession {
                    Succession { is_causal: true, .. } => Breach::NotPreceded,
                    Succession { first: None, .. } => Breach::First,
                    _ => Breach::Succession,
                };
                return self.find.note(breach, Some(event), &registers);
            }
            self.case.history.add(&mut registers, event);
            if plan.role(event).is_member {
                is_after_first = plan.role(event).is_first;
            }
        }
        Next::Go((is_after_first, registers))
    }

    fn accepts(&mut self, (is_after_first, registers): &Self::State) -> bool {
        let breach = if self.succession.is_causal { Breach::NotFollowed } else { Breach::Last };
        self.find.note::<()>(breach, None, registers);
        *is_after_first
            && self.succession.second.is_none()
            && !self.aim.only_certain
            && self.has_validity(self.aim.pair, registers, None)
    }
}

impl Watch for Pairs<'_> {
    fn find(&self) -> &Find<'_> {
        &self.find
    }
}

pub struct States<'a> {
    pub history: &'a History<'a>,
    pub slice: &'a Slice<'a>,
    pub invariant: &'a Test,
    pub find: Find<'a>,
}

impl<'a> States<'a> {
    fn test(&mut self, registers: Registers<'a>, event: Option<EventId>) -> Next<Registers<'a>> {
        if self.history.holds(self.invariant, &registers, None) {
            return Next::Go(registers);
        }
        self.find.note(Breach::Invariant, event, &registers)
    }
}

impl<'a> Monitor for States<'a> {
    type State = Registers<'a>;

    fn start(&mut self) -> Next<Self::State> {
        self.test(self.history.start(), None)
    }

    fn step(&mut self, registers: &Self::State, node: Node) -> Next<Self::State> {
        let events = self.slice.events(node);
        self.test(after(self.history, registers, events), events.last().copied())
    }

    fn accepts(&mut self, _: &Self::State) -> bool {
        false
    }
}

impl Watch for States<'_> {
    fn find(&self) -> &Find<'_> {
        &self.find
    }
}

pub struct Word<'a, 'r> {
    pub case: &'a Case<'a>,
    pub slice: &'a Slice<'a>,
    pub temporal: &'a Temporal,
    pub reader: &'a mut Reader<'r>,
    /// As in [`Aim`].
    pub only_certain: bool,
    pub find: Find<'a>,
}

impl<'a> Monitor for Word<'a, '_> {
    type State = (Progress, Registers<'a>);

    fn start(&mut self) -> Next<Self::State> {
        Next::Go((self.reader.start(), self.case.history.start()))
    }

    fn step(&mut self, (progress, registers): &Self::State, node: Node) -> Next<Self::State> {
        let Case { plan, history, .. } = self.case;
        let (mut progress, registers) = (*progress, after(history, registers, self.slice.events(node)));
        for &event in self.slice.events(node) {
            let letter = self.temporal.letter(|atom| match atom {
                Atom::Event(pattern) => plan.run.classes.has(event, *pattern),
                Atom::History(test) => history.holds(test, &registers, Some(event)),
            });
            progress = self.reader.step(progress, letter);
            if progress == Progress::HOPELESS {
                return self.find.note(Breach::Formula, Some(event), &registers);
            }
        }
        Next::Go((progress, registers))
    }

    fn accepts(&mut self, (progress, registers): &Self::State) -> bool {
        self.find.note::<()>(Breach::Unfulfilled, None, registers);
        !self.only_certain && !self.reader.may_end(*progress)
    }
}

impl Watch for Word<'_, '_> {
    fn find(&self) -> &Find<'_> {
        &self.find
    }
}

/// No history holds one half of a rendezvous without the other.
pub fn after<'a>(history: &History<'a>, registers: &Registers<'a>, node: &[EventId]) -> Registers<'a> {
    let mut registers = registers.clone();
    node.iter().for_each(|&event| history.add(&mut registers, event));
    registers
}
