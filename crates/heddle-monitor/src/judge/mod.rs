//! Judges one rule on the events of one key.

mod bound;
mod conjunction;
mod history;
mod invariant;
mod pairs;
mod succession;
mod watch;

use heddle_logic::Reader;
use heddle_trace::EventId;
use history::History;
use watch::{Find, Watch, Word};

use crate::check::Run;
use crate::coverage::{self, Goal};
use crate::events::classes::{gap_bit, refusal_bit};
use crate::report::{Breach, Finding, RuleReport, Standing};
use crate::rules::{Claim, Rule, Temporal, Term, reads_own_fields};
use crate::search::{Budget, Opposite, Sought, follow, search};
use crate::slice::{Node, Precedes, Slice};

/// What the events of one class are to a rule.
#[derive(Clone, Copy, Default)]
pub struct Role {
    /// They match one of its patterns.
    pub is_named: bool,
    /// They take part in its orders.
    pub is_seen: bool,
    is_member: bool,
    is_first: bool,
    is_second: bool,
    refuses: bool,
    is_after_gap: bool,
}

/// A rule, fitted to a trace.
pub struct Plan<'a> {
    run: &'a Run<'a>,
    pub rule: &'a Rule,
    /// By class.
    pub roles: Vec<Role>,
    /// Whether it judges a key even if it sees none of that key's events.
    pub judges_every_key: bool,
}

impl<'a> Plan<'a> {
    pub fn new(run: &'a Run<'a>, number: usize) -> Self {
        let (rules, rule) = (run.rules, &run.rules.rules[number]);
        let every_event_is_a_position = match &rule.claim {
            Claim::Temporal(temporal) if temporal.among.is_empty() => Some(temporal),
            _ => None,
        };
        let sees_all = every_event_is_a_position
            .is_some_and(|temporal| run.options.search_only || !temporal.ignores_other_events);
        let roles = run.classes.bits.iter().map(|bits| {
            let is_named = rule.mentions.iter().any(|(pattern, _)| bits.contains(*pattern));
            let matches = |pattern: Option<usize>| pattern.is_some_and(|pattern| bits.contains(pattern));
            let role = Role { is_named, is_seen: is_named || sees_all, ..Role::default() };
            match &rule.claim {
                Claim::Succession(succession) => Role {
                    is_seen: is_named || bits.contains(refusal_bit(rules, number)),
                    is_member: succession.set.iter().any(|pattern| bits.contains(*pattern)),
                    is_first: matches(succession.first),
                    is_second: matches(succession.second),
                    refuses: bits.contains(refusal_bit(rules, number)),
                    is_after_gap: succession.is_causal && bits.contains(gap_bit(rules)),
                    ..role
                },
                Claim::NeverConcurrent(first, second) => {
                    Role { is_first: bits.contains(*first), is_second: bits.contains(*second), ..role }
                }
                _ => role,
            }
        });
        let judges_every_key = rule.key.is_empty() || every_event_is_a_position.is_some();
        Self { run, rule, roles: roles.collect(), judges_every_key }
    }

    /// Whether it reads the order of the events, and of each event only its class.
    pub fn reads_only_shape(&self) -> bool {
        let reads_fields = match &self.rule.claim {
            Claim::Never(_) => return false,
            Claim::Succession(succession) => reads_own_fields(&succession.valid),
            Claim::Temporal(temporal) => temporal.reads_own_fields(),
            _ => false,
        };
        !reads_fields
            && self.rule.terms.iter().all(|(term, _)| matches!(self.run.rules.terms[*term], Term::Count(_)))
    }

    #[inline]
    fn role(&self, event: EventId) -> Role {
        self.roles[self.run.classes.of(event)]
    }
}

/// What a rule says of a key.
#[derive(Clone)]
pub enum Outcome {
    /// It does not apply.
    Unseen,
    Holds,
    Found(Box<Finding>),
}

/// Judges one rule on key after key.
pub struct Judge<'a> {
    pub plan: &'a Plan<'a>,
    precedes: Precedes<'a>,
    reader: Option<Reader<'a>>,
    budget: Budget,
    /// Apart, so that a search for coverage never costs a verdict.
    coverage_budget: Budget,
    pub unmet: Vec<Goal>,
    pub report: RuleReport,
}

impl<'a> Judge<'a> {
    pub fn new(plan: &'a Plan<'a>, precedes: Precedes<'a>) -> Self {
        let reader = if let Claim::Temporal(temporal) = &plan.rule.claim {
            Some(temporal.automaton.reader())
        } else {
            None
        };
        let (budget, unmet) = (Budget(plan.run.options.budget), coverage::goals(plan.rule));
        Self { plan, precedes, reader, budget, coverage_budget: budget, unmet, report: RuleReport::default() }
    }

    /// `members` holds at least the key's events that the rule sees. A finding's key is left empty.
    pub fn judge(&mut self, members: &[EventId]) -> Outcome {
        let plan = self.plan;
        let events: Vec<EventId> =
            members.iter().copied().filter(|&event| plan.role(event).is_seen).collect();
        if !plan.judges_every_key && !events.iter().any(|&event| plan.role(event).is_named) {
            return Outcome::Unseen;
        }
        let history = History::new(plan, &events);
        history.lacks(&events).for_each(|lack| self.report.add_lack(lack));
        let case = Case { plan, precedes: self.precedes, history, events };
        let finding = match &plan.rule.claim {
            Claim::Never(_) => (!case.events.is_empty()).then(|| fact(Breach::Occurrence, case.events)),
            Claim::NeverConcurrent(..) => case.concurrent(),
            Claim::Invariant(test) => invariant::judge(&case, test, &mut self.budget),
            Claim::Succession(succession) => {
                self.unmet
                    .retain(|goal| !succession::meets(&case, succession, *goal, &mut self.coverage_budget));
                succession::judge(&case, succession, &mut self.budget)
            }
            Claim::Temporal(temporal) => {
                let reader = self.reader.as_mut().expect("a formula has a reader");
                case.formula(temporal, reader, &mut self.budget)
            }
        };
        finding.map_or(Outcome::Holds, |finding| Outcome::Found(Box::new(finding)))
    }
}

/// One rule, and the events of one key that it sees.
struct Case<'a> {
    plan: &'a Plan<'a>,
    precedes: Precedes<'a>,
    history: History<'a>,
    events: Vec<EventId>,
}

impl Case<'_> {
    fn slice(&self, keeps: impl Fn(Role) -> bool) -> Slice<'_> {
        let events = self.events.iter().copied().filter(|&event| keeps(self.plan.role(event)));
        Slice::new(self.plan.run.view.trace, self.precedes, events.collect())
    }

    fn concurrent(&self) -> Option<Finding> {
        let slice = self.slice(|_| true);
        let kinds: [fn(Role) -> bool; 2] = [|role| role.is_first, |role| role.is_second];
        let event = |node, kind: usize| {
            slice.events(node).iter().copied().find(|&event| kinds[kind](self.plan.role(event)))
        };
        let pair =
            pairs::concurrent(&slice, [&|node| event(node, 0).is_some(), &|node| event(node, 1).is_some()])?;
        Some(fact(Breach::Concurrency, (0..2).filter_map(|kind| event(pair[kind], kind)).collect()))
    }

    fn formula(&self, temporal: &Temporal, reader: &mut Reader, budget: &mut Budget) -> Option<Finding> {
        let slice = &self.slice(|_| true);
        self.with_open_end(true, |only_certain, is_open| {
            let mut watch = Word { case: self, slice, temporal, reader, only_certain, find: Find::default() };
            let sought = search(slice, &mut watch, budget);
            self.conclude(slice, &mut watch, sought, |watch| match is_open {
                true => Standing::Open,
                false => standing_by_search(slice, watch, None, budget),
            })
        })
    }

    /// Asks `seek(only_certain, is_open)` for a violation and then, if the trace may lack events that the
    /// rule `can_wait` for, for what is left open.
    fn with_open_end(
        &self,
        can_wait: bool,
        mut seek: impl FnMut(bool, bool) -> Option<Finding>,
    ) -> Option<Finding> {
        let may_be_open = can_wait && !self.plan.run.is_complete;
        seek(may_be_open, false).or_else(|| may_be_open.then(|| seek(false, true))?)
    }

    /// Replays what was found, to say what it is.
    fn conclude<W: Watch>(
        &self,
        slice: &Slice,
        watch: &mut W,
        sought: Sought,
        standing: impl FnOnce(&mut W) -> Standing,
    ) -> Option<Finding> {
        let nodes: Vec<Node> = match sought {
            Sought::Found(nodes) => nodes,
            Sought::Nowhere => return None,
            Sought::OverBudget => {
                return Some(Finding { standing: Standing::Undecided, ..fact(Breach::Unknown, Vec::new()) });
            }
        };
        let read = follow(watch, nodes.iter().copied()).expect("a violation shows again in its order");
        let order: Vec<EventId> =
            nodes[..read].iter().flat_map(|&node| slice.events(node)).copied().collect();
        let Find { breach, event, registers } = watch.find();
        let breach = breach.expect("a monitor notes what it accepts");
        let before = match (breach, event) {
            (Breach::Refusal, _) => order.len() - slice.events(nodes[read - 1]).len(),
            (_, Some(event)) => order.iter().rposition(|each| each == event).unwrap_or(0),
            (_, None) => order.len(),
        };
        let first = order[..before].iter().rfind(|&&earlier| self.plan.role(earlier).is_member);
        let (events, values) =
            (first.into_iter().chain(event).copied().collect(), self.history.describe(registers));
        let standing = standing(watch);
        Some(Finding { standing, key: Vec::new(), breach, events, order, values })
    }
}

/// Of a violation that some order has.
fn standing_by_search(
    slice: &Slice,
    watch: &mut impl Watch,
    harmless: Option<&[bool]>,
    budget: &mut Budget,
) -> Standing {
    if slice.is_total() {
        return Standing::Happened;
    }
    match search(slice, &mut Opposite { monitor: watch, harmless }, budget) {
        Sought::Found(_) => Standing::CouldHappen,
        Sought::Nowhere => Standing::Happened,
        Sought::OverBudget => Standing::AtLeastCouldHappen,
    }
}

/// A violation that does not depend on which order is taken.
fn fact(breach: Breach, events: Vec<EventId>) -> Finding {
    Finding {
        standing: Standing::Happened,
        key: Vec::new(),
        breach,
        events,
        order: Vec::new(),
        values: Vec::new(),
    }
}
