//! What the names in a rule stand for: fields, events, and the functions of a history.

use std::collections::{HashMap, HashSet};

use heddle_logic::condition::{
    Condition, DEEPEST_NESTING, Domain, Error, Example, Form, Operator, Scope, Span, Step, Syntax, Value,
    Wanted,
};

use super::{Field, Pattern, PatternId, Reading, Rules, Term, TermId, Test, reads_own_fields};

/// Named events may be made of each other, which could double their size with each line.
const MOST_COPIED_PARTS: usize = 200_000;
const FUNCTIONS: [&str; 4] = ["count", "sum", "last", "processes"];
/// The fields of the trace format that are read from a line only on demand.
const OTHER_FIELDS: [&str; 7] = ["text", "reason", "role", "trace", "parent", "step", "changes"];

#[derive(Default)]
pub(super) struct Names {
    pub rules: Rules,
    events: HashMap<String, Pattern>,
    /// The words that were taken for a kind or type.
    words: HashSet<String>,
    copied_parts: usize,
    /// What the rule that is being read has named so far.
    pub mentions: Vec<(PatternId, Span)>,
    pub terms: Vec<(TermId, Span)>,
}

impl Names {
    pub fn define(&mut self, name: String, span: Span, syntax: &Syntax) -> Result<(), Error> {
        if self.events.contains_key(&name) {
            return Err(Error::new(span, format!("the event `{name}` is named twice")));
        }
        if self.words.contains(&name) {
            return Err(Error::new(span, format!("`{name}` has already been used, as a kind or type"))
                .with_help("name an event before its first use, or give it another name"));
        }
        let pattern = self.lower_pattern(syntax)?;
        self.events.insert(name, pattern);
        Ok(())
    }

    pub fn lower_pattern(&mut self, syntax: &Syntax) -> Result<Pattern, Error> {
        let pattern = Condition::lower(&with_words_as_text(syntax), Wanted::Truth, &mut OfEvent(self))?;
        if pattern.depth() > DEEPEST_NESTING {
            return Err(Error::too_deep(syntax.span.clone()));
        }
        if pattern.example(|_| Domain::Anything) == Example::Impossible {
            return Err(Error::new(syntax.span.clone(), "no event can match this pattern"));
        }
        Ok(pattern)
    }

    pub fn pattern(&mut self, syntax: &Syntax) -> Result<PatternId, Error> {
        let pattern = self.lower_pattern(syntax)?;
        let pattern = self.rules.patterns.insert_full(pattern).0;
        if syntax.form == Form::Any {
            for alternative in &syntax.operands {
                self.pattern(alternative)?;
            }
        } else if self.mentions.iter().all(|(known, _)| *known != pattern) {
            self.mentions.push((pattern, syntax.span.clone()));
        }
        Ok(pattern)
    }

    pub fn test(&mut self, syntax: &Syntax) -> Result<Test, Error> {
        Condition::lower(&with_words_as_text(syntax), Wanted::Truth, &mut OfHistory(self))
    }

    /// A test that has no event at hand.
    pub fn state_test(&mut self, syntax: &Syntax) -> Result<Test, Error> {
        let test = self.test(syntax)?;
        if reads_own_fields(&test) {
            return Err(Error::new(syntax.span.clone(), "this reads a field, but of no particular event")
                .with_help("write `last(EVENT, FIELD)`, or forbid single events with `never PATTERN`"));
        }
        Ok(test)
    }

    /// A value of one event. Here a name that is no field is one of the data.
    pub fn value(&mut self, syntax: &Syntax) -> Result<Condition<Field>, Error> {
        if let Form::Path(name, steps) = &syntax.form {
            let in_data = || Field::Data([&[Step::Field(name.clone())], &steps[..]].concat());
            return Ok(Condition::Variable(field(name, steps).unwrap_or_else(in_data)));
        }
        match Condition::lower(syntax, Wanted::Value, &mut OfEvent(self))? {
            Condition::Constant(_) => {
                Err(Error::new(syntax.span.clone(), "expected a field, such as `data.tx`"))
            }
            value => Ok(value),
        }
    }

    fn word(&mut self, word: &str, span: &Span) -> Result<Pattern, Error> {
        let Some(named) = self.events.get(word) else {
            self.words.insert(word.to_owned());
            return Ok(kind_or_type(Value::text(word.to_owned())));
        };
        self.copied_parts += named.parts().count();
        if self.copied_parts > MOST_COPIED_PARTS {
            return Err(Error::new(span.clone(), "written out, the named events have over 200,000 parts"));
        }
        Ok(named.clone())
    }

    fn term(&mut self, function: &str, syntax: &Syntax) -> Result<TermId, Error> {
        let fault = |message: &str| Error::new(syntax.span.clone(), message);
        let term = match (function, &syntax.operands[..]) {
            ("count", [event]) => Term::Count(self.pattern(event)?),
            ("count", _) => return Err(fault("write `count(EVENT)`")),
            ("sum", [event, value]) => Term::Sum(self.pattern(event)?, self.value(value)?),
            ("sum", _) => return Err(fault("write `sum(EVENT, FIELD)`")),
            ("last", [event, value]) => Term::Last(self.pattern(event)?, self.value(value)?, Value::Null),
            ("last", [event, value, default]) => {
                let Condition::Constant(default) =
                    Condition::lower(default, Wanted::Value, &mut OfEvent(self))?
                else {
                    return Err(Error::new(default.span.clone(), "expected a constant"));
                };
                Term::Last(self.pattern(event)?, self.value(value)?, default)
            }
            ("last", _) => return Err(fault("write `last(EVENT, FIELD)` or `last(EVENT, FIELD, DEFAULT)`")),
            (_, [condition]) => {
                let test = self.state_test(condition)?;
                let counts_processes = |reading: &Reading| matches!(reading, Reading::Term(term) if matches!(self.rules.terms[*term], Term::Processes(_)));
                if test.variables().any(counts_processes) {
                    return Err(fault("`processes` cannot stand inside `processes`"));
                }
                if self.rules.holds_at_start(&test) {
                    return Err(fault("this would count every process that has done nothing yet")
                        .with_help("count the processes for which the opposite holds"));
                }
                Term::Processes(test)
            }
            _ => return Err(fault("write `processes(CONDITION)`")),
        };
        let term = self.rules.terms.insert_full(term).0;
        if self.terms.iter().all(|(known, _)| *known != term) {
            self.terms.push((term, syntax.span.clone()));
        }
        Ok(term)
    }
}

pub(super) fn reads_history(syntax: &Syntax) -> bool {
    matches!(&syntax.form, Form::Call(name) if FUNCTIONS.contains(&name.as_str()))
        || syntax.operands.iter().any(reads_history)
}

struct OfEvent<'a>(&'a mut Names);

impl Scope for OfEvent<'_> {
    type Variable = Field;

    fn resolve(&mut self, syntax: &Syntax, wanted: Wanted) -> Result<Pattern, Error> {
        match &syntax.form {
            Form::Constant(value) => Ok(kind_or_type(value.clone())),
            Form::Path(word, steps) if steps.is_empty() && wanted == Wanted::Truth => {
                self.0.word(word, &syntax.span)
            }
            Form::Call(name) if FUNCTIONS.contains(&name.as_str()) => Err(Error::new(
                syntax.span.clone(),
                format!("`{name}` cannot stand in a pattern of one event"),
            )
            .with_help("it belongs in an `invariant`, after `when`, or in `ltl`")),
            Form::Call(word) => {
                let mut parts = vec![self.0.word(word, &syntax.span)?];
                for operand in &syntax.operands {
                    parts.push(Condition::lower(operand, Wanted::Truth, self)?);
                }
                Ok(Condition::All(parts))
            }
            _ => field_or_text(syntax, wanted, |field| field),
        }
    }
}

struct OfHistory<'a>(&'a mut Names);

impl Scope for OfHistory<'_> {
    type Variable = Reading;

    fn resolve(&mut self, syntax: &Syntax, wanted: Wanted) -> Result<Test, Error> {
        match &syntax.form {
            Form::Call(name) if FUNCTIONS.contains(&name.as_str()) => {
                if wanted == Wanted::Truth && name != "last" {
                    return Err(Error::new(
                        syntax.span.clone(),
                        "this is a number: compare it with something",
                    ));
                }
                Ok(Condition::Variable(Reading::Term(self.0.term(name, syntax)?)))
            }
            Form::Path(_, steps) if wanted == Wanted::Value || !steps.is_empty() => {
                field_or_text(syntax, wanted, Reading::Own)
            }
            _ => Err(Error::new(
                syntax.span.clone(),
                "expected a condition on the history, but found an event",
            )
            .with_help("the functions are `count`, `sum`, `last` and `processes`, as in `count(put) > 0`")),
        }
    }
}

fn field(name: &str, steps: &[Step]) -> Option<Field> {
    Some(match (name, steps) {
        ("kind", []) => Field::Kind,
        ("type", []) => Field::Type,
        ("process", []) => Field::Process,
        ("peer", []) => Field::Peer,
        ("channel", []) => Field::Channel,
        ("site", []) => Field::Site,
        ("id", []) => Field::Id,
        ("at", []) => Field::At,
        ("time", []) => Field::Time,
        ("data", _) => Field::Data(steps.to_vec()),
        ("line", [Step::Field(name), rest @ ..]) => {
            field(name, rest).unwrap_or_else(|| Field::Other(name.clone(), rest.to_vec()))
        }
        _ if OTHER_FIELDS.contains(&name) => Field::Other(name.to_owned(), steps.to_vec()),
        _ => return None,
    })
}

/// A word that is no field is text, and so is a model's process, such as `client[0]`.
fn field_or_text<V>(
    syntax: &Syntax,
    wanted: Wanted,
    variable: fn(Field) -> V,
) -> Result<Condition<V>, Error> {
    if let Form::Path(name, steps) = &syntax.form {
        match (field(name, steps), &steps[..], wanted) {
            (Some(field), ..) => return Ok(Condition::Variable(variable(field))),
            (None, [], Wanted::Value) => return Ok(Condition::Constant(Value::text(name.clone()))),
            (None, [Step::Index(index)], Wanted::Value) => {
                return Ok(Condition::Constant(Value::text(format!("{name}[{index}]"))));
            }
            _ => {}
        }
    }
    Err(Error::new(syntax.span.clone(), "an event has no such field").with_help(
        "a field of the data is `data.NAME`, any other is `line.NAME`, and text goes between quotes",
    ))
}

fn kind_or_type(word: Value<'static>) -> Pattern {
    let is = |field| {
        Condition::binary(Operator::Equal, Condition::Variable(field), Condition::Constant(word.clone()))
    };
    Condition::Any(vec![is(Field::Kind), is(Field::Type)])
}

/// In `type == data` and `kind == step`, the second word is text although it names a field.
fn with_words_as_text(syntax: &Syntax) -> Syntax {
    fn rewrite(syntax: &mut Syntax) {
        if let (Form::Binary(Operator::Equal) | Form::OneOf, [subject, others @ ..]) =
            (&syntax.form, &mut syntax.operands[..])
            && matches!(&subject.form, Form::Path(name, _) if ["kind", "type", "channel"].contains(&name.as_str()))
        {
            for other in others {
                if let Form::Path(word, steps) = &other.form
                    && steps.is_empty()
                {
                    other.form = Form::Constant(Value::text(word.clone()));
                }
            }
        }
        syntax.operands.iter_mut().for_each(rewrite);
    }
    let mut syntax = syntax.clone();
    rewrite(&mut syntax);
    syntax
}
