//! What a recorded run proves that the program would not do.

use heddle_logic::condition::{Condition, Operator, Value};
use heddle_trace::{EventId, Kind, Offer};

use super::View;
use crate::rules::{Claim, Field, Pattern, Rules, reads_own_fields};

pub struct Refusals<'a> {
    view: &'a View<'a>,
    refusables: Vec<Refusable<'a>>,
}

/// The second event of a rule of succession.
struct Refusable<'a> {
    rule: usize,
    second: &'a Pattern,
    set: Vec<&'a Pattern>,
    performer: Performer<'a>,
}

/// Whose offers speak for the whole program.
enum Performer<'a> {
    Nobody,
    /// The rule is judged for each process alone.
    Each,
    Only(&'a Value<'static>),
}

impl<'a> Refusals<'a> {
    pub fn new(view: &'a View<'a>, rules: &'a Rules) -> Self {
        let refusables = rules.rules.iter().enumerate().filter_map(|(number, rule)| {
            let Claim::Succession(succession) = &rule.claim else { return None };
            let second = &rules.patterns[succession.second.filter(|_| !succession.is_causal)?];
            let process = Condition::Variable(Field::Process);
            // An offer has no key, and it has no data for a condition to read.
            let performer = match &rule.key[..] {
                _ if reads_own_fields(&succession.valid) => Performer::Nobody,
                [] => only_process(second).map_or(Performer::Nobody, Performer::Only),
                [key] if *key == process => Performer::Each,
                _ => Performer::Nobody,
            };
            let set = succession.set.iter().map(|member| &rules.patterns[*member]).collect();
            Some(Refusable { rule: number, second, set, performer })
        });
        Self { view, refusables: refusables.collect() }
    }

    /// Reports each rule whose second event is refused just before `event`.
    #[inline]
    pub fn find(&self, event: EventId, mut report: impl FnMut(usize)) {
        let trace = self.view.trace;
        let (is_reject, offers) = (trace.row(event).kind() == Kind::Reject, trace.offers(event));
        if !is_reject && offers.is_empty() {
            return;
        }
        for refusable in &self.refusables {
            let refuses =
                (is_reject && self.rejects(event, refusable)) || self.withholds(event, offers, refusable);
            if refuses && !self.matches(event, refusable.second) {
                report(refusable.rule);
            }
        }
    }

    fn matches(&self, event: EventId, pattern: &Pattern) -> bool {
        pattern.holds(|field| self.view.field(event, field))
    }

    fn rejects(&self, reject: EventId, refusable: &Refusable) -> bool {
        refusable.second.holds(|field| match field {
            Field::Kind => Value::text(Kind::Accept.name()),
            _ => self.view.field(reject, field),
        })
    }

    /// Whether the one process that could perform the event can go on only by some other event of the
    /// rule's set. After anything outside the set, such as a timer, it might yet offer the event.
    fn withholds(&self, event: EventId, offers: &[Offer], refusable: &Refusable) -> bool {
        let is_performer = match refusable.performer {
            Performer::Nobody => false,
            Performer::Each => true,
            Performer::Only(name) => self.view.field(event, &Field::Process) == *name,
        };
        let is_other_member = |offer: &Offer| {
            self.offered(event, offer, refusable.second) == Some(false)
                && refusable.set.iter().any(|member| self.offered(event, offer, member) == Some(true))
        };
        let is_in_set = || refusable.set.iter().any(|member| self.matches(event, member));
        is_performer
            && !offers.is_empty()
            && offers.iter().all(is_other_member)
            && (self.view.trace.row(event).kind() == Kind::Wait || is_in_set())
    }

    /// Whether the event that takes up the offer matches, if the offer settles that.
    fn offered(&self, event: EventId, offer: &Offer, pattern: &Pattern) -> Option<bool> {
        pattern.decide(&mut |field| {
            let symbol = match field {
                Field::Process | Field::Site => return Some(self.view.field(event, field)),
                Field::Kind => Some(offer.kind_name),
                Field::Type => offer.message_type,
                Field::Channel => offer.channel,
                Field::Peer => offer.peer,
                _ => None,
            };
            Some(self.view.name(Some(symbol?)))
        })
    }
}

fn only_process(pattern: &Pattern) -> Option<&Value<'static>> {
    pattern.conjuncts(true).into_iter().find_map(|conjunct| match conjunct {
        (Condition::Binary(Operator::Equal, operands), true) => match &**operands {
            [Condition::Variable(Field::Process), Condition::Constant(name)]
            | [Condition::Constant(name), Condition::Variable(Field::Process)] => Some(name),
            _ => None,
        },
        _ => None,
    })
}
