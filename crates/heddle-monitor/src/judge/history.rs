//! The values of a rule's terms, as events are added to a history.

use heddle_logic::condition::{Operator, Value};
use heddle_trace::EventId;
use rustc_hash::FxHashMap;

use super::Plan;
use crate::report::Lack;
use crate::rules::{Reading, Term, TermId, Test};

/// A value for each of the rule's terms.
pub type Registers<'a> = Vec<Value<'a>>;

pub struct History<'a> {
    plan: &'a Plan<'a>,
    terms: Vec<&'a Term>,
    /// By register and event: +1 where a process comes to meet a condition, and -1 where it ceases to.
    /// That depends on the process's own events alone, and so is the same in every order.
    turns: FxHashMap<(usize, EventId), i8>,
}

impl<'a> History<'a> {
    pub fn new(plan: &'a Plan<'a>, events: &[EventId]) -> Self {
        let terms = plan.rule.terms.iter().map(|(term, _)| &plan.run.rules.terms[*term]).collect();
        let mut history = Self { plan, terms, turns: FxHashMap::default() };
        let mut turns = FxHashMap::default();
        for (register, term) in history.terms.iter().enumerate() {
            let Term::Processes(test) = term else { continue };
            let mut processes = FxHashMap::default();
            for &event in events {
                let process = plan.run.view.trace.row(event).process;
                let (registers, held) = processes.entry(process).or_insert_with(|| (history.start(), false));
                history.add(registers, event);
                let holds = history.holds(test, registers, None);
                if std::mem::replace(held, holds) != holds {
                    turns.insert((register, event), if holds { 1 } else { -1 });
                }
            }
        }
        history.turns = turns;
        history
    }

    pub fn start(&self) -> Registers<'a> {
        self.terms.iter().map(|term| term.initial()).collect()
    }

    pub fn register(&self, term: TermId) -> usize {
        self.plan.rule.terms.iter().position(|(each, _)| *each == term).expect("a rule lists its terms")
    }

    /// Whether the register is a sum, and so the same however its events are ordered.
    pub fn is_additive(&self, register: usize) -> bool {
        !matches!(self.terms[register], Term::Last(..))
    }

    /// What the event adds to the register, or puts in it, if anything.
    pub fn effect(&self, register: usize, event: EventId) -> Option<Value<'a>> {
        let (run, term) = (self.plan.run, self.terms[register]);
        if term.pattern().is_some_and(|pattern| !run.classes.has(event, pattern)) {
            return None;
        }
        match term {
            Term::Count(_) => Some(Value::Integer(1)),
            Term::Sum(_, value) => {
                Some(Operator::Add.apply(&run.view.value(event, value), &Value::Integer(0)))
            }
            Term::Last(_, value, _) => Some(run.view.value(event, value)),
            Term::Processes(_) => {
                self.turns.get(&(register, event)).map(|turn| Value::Integer((*turn).into()))
            }
        }
    }

    /// An event that lacks a value leaves that register as it is.
    pub fn add(&self, registers: &mut Registers<'a>, event: EventId) {
        for (register, held) in registers.iter_mut().enumerate() {
            match self.effect(register, event) {
                None | Some(Value::Null) => {}
                Some(value) if self.is_additive(register) => *held = Operator::Add.apply(held, &value),
                Some(value) => *held = value,
            }
        }
    }

    pub fn holds(&self, test: &Test, registers: &Registers, at_hand: Option<EventId>) -> bool {
        test.holds(|reading| match reading {
            Reading::Term(term) => registers[self.register(*term)].borrowed(),
            Reading::Own(field) => {
                at_hand.map_or(Value::Null, |event| self.plan.run.view.field(event, field))
            }
        })
    }

    pub fn lacks(&self, events: &[EventId]) -> impl Iterator<Item = Lack> {
        let reading = (0..self.terms.len())
            .filter(|&index| matches!(self.terms[index], Term::Sum(..) | Term::Last(..)));
        reading.filter_map(move |register| {
            let mut lacking =
                events.iter().filter(|&&event| self.effect(register, event) == Some(Value::Null));
            let first = *lacking.next()?;
            let term = Some(self.plan.rule.terms[register].1.written());
            Some(Lack { term, events: 1 + lacking.count() as u64, first })
        })
    }

    /// Those of the terms that stand inside `processes` mean nothing for the run as a whole.
    pub fn describe(&self, registers: &Registers) -> Vec<(String, Value<'static>)> {
        let is_inner = |term: TermId| {
            let reads = |test: &Test| test.variables().any(|reading| *reading == Reading::Term(term));
            self.terms.iter().any(|outer| matches!(outer, Term::Processes(test) if reads(test)))
        };
        let outer = self.plan.rule.terms.iter().zip(registers).filter(|((term, _), _)| !is_inner(*term));
        outer.map(|((_, place), value)| (place.written(), value.clone().into_owned())).collect()
    }
}
