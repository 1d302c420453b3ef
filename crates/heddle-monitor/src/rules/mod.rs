//! Rules as values: what their text says, with every name resolved.

mod contradictions;
mod names;
mod parse;
mod source;

use heddle_logic::condition::{Condition, Step, Value};
use heddle_logic::{FiniteAutomaton, Formula, TooLarge};
use indexmap::IndexSet;
pub use source::{Place, RulesError, Source};

/// Something that an event has.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Field {
    Kind,
    Type,
    Process,
    Peer,
    Channel,
    Site,
    Id,
    At,
    Time,
    Data(Vec<Step>),
    /// Any other field of the line, and a path into it.
    Other(String, Vec<Step>),
}

/// A condition on one event.
pub(crate) type Pattern = Condition<Field>;
/// A place in [`Rules::patterns`].
pub(crate) type PatternId = usize;
/// A place in [`Rules::terms`].
pub(crate) type TermId = usize;

/// Something that the events so far add up to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Term {
    Count(PatternId),
    Sum(PatternId, Condition<Field>),
    /// With the value before the first such event.
    Last(PatternId, Condition<Field>, Value<'static>),
    /// How many processes meet a condition on their own events. None does at the start.
    Processes(Test),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Reading {
    Term(TermId),
    /// Of the event at hand.
    Own(Field),
}

/// A condition on the history so far.
pub(crate) type Test = Condition<Reading>;

/// `first` is `None` for the start of the run, and `second` for its end.
#[derive(Debug)]
pub(crate) struct Succession {
    pub first: Option<PatternId>,
    pub second: Option<PatternId>,
    /// Holds both of those.
    pub set: Vec<PatternId>,
    /// When the second is valid directly after the first.
    pub valid: Test,
    /// Written as `every … preceded by` or `followed by`, which forbid a pair with the start or the end.
    pub is_causal: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Atom {
    Event(PatternId),
    History(Test),
}

#[derive(Debug)]
pub(crate) struct Temporal {
    pub formula: Formula,
    pub atoms: Vec<Atom>,
    pub automaton: FiniteAutomaton,
    /// Empty if every event is a position.
    pub among: Vec<PatternId>,
    /// Whether the events that it does not name can be left out, with no change to any verdict.
    pub ignores_other_events: bool,
}

#[derive(Debug)]
pub(crate) enum Claim {
    Succession(Succession),
    Never(PatternId),
    NeverConcurrent(PatternId, PatternId),
    Invariant(Test),
    Temporal(Temporal),
}

#[derive(Debug)]
pub struct Rule {
    /// Its label, if it has one.
    pub name: Option<String>,
    /// Where it stands, without the label.
    pub place: Place,
    /// The parts of its key, as written.
    pub key_names: Vec<String>,
    /// In an `every` rule, the event that must precede or follow.
    pub needed: Option<Place>,
    pub(crate) key: Vec<Condition<Field>>,
    pub(crate) claim: Claim,
    /// Each pattern that it names, and each alternative in one.
    pub(crate) mentions: Vec<(PatternId, Place)>,
    /// The terms that it reads, each after those inside it.
    pub(crate) terms: Vec<(TermId, Place)>,
}

/// A set of constraints with no known contradiction.
#[derive(Debug, Default)]
pub struct Rules {
    pub(crate) patterns: IndexSet<Pattern>,
    pub(crate) terms: IndexSet<Term>,
    pub(crate) rules: Vec<Rule>,
    /// The patterns that need not match anything.
    pub(crate) rare: Vec<PatternId>,
    /// Rules whose conjunction was too large to test for a contradiction.
    untested: Vec<Place>,
}

impl Rules {
    /// ```
    /// let rules = heddle_monitor::Rules::parse("every commit preceded by prepare per tx").unwrap();
    /// assert_eq!(rules.rules()[0].key_names, ["tx"]);
    /// ```
    pub fn parse(text: &str) -> Result<Self, RulesError> {
        Self::from_sources([Source::new("rules", text)])
    }

    /// A source may use the events that an earlier one names.
    pub fn from_sources(sources: impl IntoIterator<Item = Source>) -> Result<Self, RulesError> {
        let mut rules = parse::rules(sources)?.rules;
        rules.untested = contradictions::find(&rules)?;
        Ok(rules)
    }

    pub fn rules(&self) -> &[Rule] {
        &self.rules
    }

    /// The `ltl` rules that were too large, taken together, to be tested for a contradiction.
    pub fn untested(&self) -> &[Place] {
        &self.untested
    }
}

/// A pattern alone, to find events with.
#[derive(Debug)]
pub struct Query(pub(crate) Pattern);

impl Query {
    /// `pattern` may use the events that `definitions` name.
    pub fn parse(pattern: Source, definitions: impl IntoIterator<Item = Source>) -> Result<Self, RulesError> {
        parse::pattern(pattern, parse::rules(definitions)?).map(Self)
    }
}

impl Term {
    pub fn pattern(&self) -> Option<PatternId> {
        match self {
            Self::Count(pattern) | Self::Sum(pattern, _) | Self::Last(pattern, ..) => Some(*pattern),
            Self::Processes(_) => None,
        }
    }

    pub fn initial(&self) -> Value<'_> {
        match self {
            Self::Last(_, _, default) => default.borrowed(),
            _ => Value::Integer(0),
        }
    }
}

impl Rules {
    /// Whether `test` holds before any event.
    pub(crate) fn holds_at_start(&self, test: &Test) -> bool {
        test.holds(|reading| match reading {
            Reading::Term(term) => self.terms[*term].initial(),
            Reading::Own(_) => Value::Null,
        })
    }
}

pub(crate) fn reads_own_fields(test: &Test) -> bool {
    test.variables().any(|reading| matches!(reading, Reading::Own(_)))
}

impl Temporal {
    fn new(rules: &Rules, formula: Formula, atoms: Vec<Atom>) -> Result<Self, TooLarge> {
        let automaton = FiniteAutomaton::new(&formula)?;
        let mut temporal = Self { formula, atoms, automaton, among: Vec::new(), ignores_other_events: false };
        let (lasting, initial) =
            (temporal.letter(|atom| matches!(atom, Atom::History(_))), temporal.idle_letter(rules));
        temporal.ignores_other_events = !temporal.reads_own_fields()
            && temporal.automaton.reader().ignores_idle_letters(temporal.atoms.len(), lasting, initial);
        Ok(temporal)
    }

    pub fn reads_own_fields(&self) -> bool {
        self.atoms.iter().any(|atom| matches!(atom, Atom::History(test) if reads_own_fields(test)))
    }

    /// The letter of a first event that the formula does not name.
    pub fn idle_letter(&self, rules: &Rules) -> u64 {
        self.letter(|atom| matches!(atom, Atom::History(test) if rules.holds_at_start(test)))
    }

    pub fn letter(&self, mut holds: impl FnMut(&Atom) -> bool) -> u64 {
        self.atoms.iter().enumerate().map(|(number, atom)| u64::from(holds(atom)) << number).sum()
    }
}
