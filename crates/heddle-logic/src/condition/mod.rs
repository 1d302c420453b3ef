//! The condition language. Its grammar and its operators are fixed here; a [`Scope`] says what the
//! names stand for.

mod example;
mod lexer;
mod parser;
mod syntax;
mod value;

use std::hash::{Hash, Hasher};

pub use example::{Domain, Example};
pub use parser::Parser;
pub use syntax::{DEEPEST_NESTING, Form, Step, Syntax};
pub use value::{Operator, Value};

/// Offsets in bytes.
pub type Span = std::ops::Range<usize>;

/// The most memory that one compiled regular expression may take.
const REGEX_BYTES: usize = 1 << 20;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub span: Span,
    pub message: String,
    pub help: Option<String>,
}

impl Error {
    pub fn new(span: Span, message: impl Into<String>) -> Self {
        Self { span, message: message.into(), help: None }
    }

    #[must_use]
    pub fn with_help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    pub fn too_deep(span: Span) -> Self {
        Self::new(span, format!("this nests more than {DEEPEST_NESTING} deep"))
    }
}

/// An expression over variables of the caller's choice.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Condition<V> {
    Constant(Value<'static>),
    Variable(V),
    Not(Box<Self>),
    All(Vec<Self>),
    Any(Vec<Self>),
    Binary(Operator, Box<[Self; 2]>),
    OneOf(Box<Self>, Vec<Self>),
    Matches(Box<Self>, Regex),
}

/// Equal to another with the same text.
#[derive(Clone, Debug)]
pub struct Regex(regex::Regex);

impl PartialEq for Regex {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_str() == other.0.as_str()
    }
}

impl Eq for Regex {}

impl Hash for Regex {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.0.as_str().hash(hasher);
    }
}

/// What a place in an expression asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wanted {
    Truth,
    Value,
}

pub trait Scope {
    type Variable;

    /// The meaning of a path, of a call, or of a constant where a truth value is wanted.
    fn resolve(&mut self, syntax: &Syntax, wanted: Wanted) -> Result<Condition<Self::Variable>, Error>;
}

impl<V> Condition<V> {
    pub fn lower(
        syntax: &Syntax,
        wanted: Wanted,
        scope: &mut impl Scope<Variable = V>,
    ) -> Result<Self, Error> {
        let fault = |message| Error::new(syntax.span.clone(), message);
        let mut operands = |wanted| -> Result<Vec<Self>, Error> {
            syntax.operands.iter().map(|operand| Self::lower(operand, wanted, scope)).collect()
        };
        let pair = |mut operands: Vec<Self>| [operands.remove(0), operands.remove(0)];
        let condition = match &syntax.form {
            Form::Constant(value) if wanted == Wanted::Value || matches!(value, Value::Truth(_)) => {
                return Ok(Self::Constant(value.clone()));
            }
            Form::Constant(_) | Form::Path(..) | Form::Call(_) => return scope.resolve(syntax, wanted),
            Form::Not => return Ok(!operands(Wanted::Truth)?.remove(0)),
            Form::All => return Ok(Self::All(operands(Wanted::Truth)?)),
            Form::Any => return Ok(Self::Any(operands(Wanted::Truth)?)),
            Form::Implies => {
                let [premise, conclusion] = pair(operands(Wanted::Truth)?);
                return Ok(Self::Any(vec![!premise, conclusion]));
            }
            Form::Equivalent => {
                let [left, right] = pair(operands(Wanted::Truth)?);
                return Ok(Self::binary(Operator::Equal, !left, !right));
            }
            Form::Binary(operator) if operator.is_arithmetic() => {
                let operands = pair(operands(Wanted::Value)?);
                if operands.iter().any(|operand| matches!(operand, Self::Constant(Value::Text(_)))) {
                    return Err(fault("this does arithmetic on text")
                        .with_help("put a name that holds `-` or `/` between quotes"));
                }
                return match &operands {
                    _ if wanted == Wanted::Truth => Err(fault("this is a number: compare it with something")),
                    [Self::Constant(left), Self::Constant(right)] => {
                        Ok(Self::Constant(operator.apply(left, right)))
                    }
                    _ => Ok(Self::Binary(*operator, Box::new(operands))),
                };
            }
            Form::Binary(operator) => {
                let operands = pair(operands(Wanted::Value)?);
                let is_word = |(written, operand): &(&Syntax, &Self)| {
                    matches!((&written.form, operand), (Form::Path(..), Self::Constant(Value::Text(_))))
                };
                let is_ordering = matches!(operator, Operator::Less | Operator::LessOrEqual);
                if let Some((word, _)) =
                    syntax.operands.iter().zip(&operands).find(is_word).filter(|_| is_ordering)
                {
                    return Err(Error::new(
                        word.span.clone(),
                        "this names no field, so it has no size to compare",
                    )
                    .with_help("a field of the data is `data.NAME`, and text goes between quotes"));
                }
                Self::Binary(*operator, Box::new(operands))
            }
            Form::OneOf => {
                let mut operands = operands(Wanted::Value)?;
                Self::OneOf(Box::new(operands.remove(0)), operands)
            }
            Form::Matches => {
                let [text, expression] = pair(operands(Wanted::Value)?);
                Self::Matches(Box::new(text), regex(&expression, &syntax.operands[1].span)?)
            }
            _ => return Err(fault("a temporal operator cannot stand inside a condition")),
        };
        if condition.decide(&mut |_| None).is_some() {
            return Err(fault("this compares constants, so it is the same whatever happens")
                .with_help("a word that names no field is text; a field of the data is `data.NAME`"));
        }
        Ok(condition)
    }

    pub fn binary(operator: Operator, left: Self, right: Self) -> Self {
        Self::Binary(operator, Box::new([left, right]))
    }

    pub fn holds<'a>(&'a self, mut variable: impl FnMut(&'a V) -> Value<'a>) -> bool {
        self.decide(&mut |each| Some(variable(each))) == Some(true)
    }

    /// Whether it holds, if the variables that are known settle that.
    pub fn decide<'a>(&'a self, variable: &mut impl FnMut(&'a V) -> Option<Value<'a>>) -> Option<bool> {
        self.value(variable).map(|value| value.is_true())
    }

    pub fn value<'a>(&'a self, variable: &mut impl FnMut(&'a V) -> Option<Value<'a>>) -> Option<Value<'a>> {
        Some(match self {
            Self::Constant(value) => value.borrowed(),
            Self::Variable(each) => variable(each)?,
            Self::Not(inner) => Value::Truth(!inner.decide(variable)?),
            Self::All(parts) => settled_by(false, parts.iter().map(|part| part.decide(variable)))?,
            Self::Any(parts) => settled_by(true, parts.iter().map(|part| part.decide(variable)))?,
            Self::Binary(operator, operands) => {
                operator.apply(&operands[0].value(variable)?, &operands[1].value(variable)?)
            }
            Self::OneOf(subject, choices) => {
                let subject = subject.value(variable)?;
                settled_by(true, choices.iter().map(|choice| Some(choice.value(variable)? == subject)))?
            }
            Self::Matches(text, Regex(regex)) => {
                let text = text.value(variable)?;
                Value::Truth(text != Value::Null && regex.is_match(&text.to_text()))
            }
        })
    }

    pub fn operands(&self) -> impl Iterator<Item = &Self> {
        let (first, rest): (Option<&Self>, &[Self]) = match self {
            Self::Constant(_) | Self::Variable(_) => (None, &[]),
            Self::Not(inner) | Self::Matches(inner, _) => (Some(inner), &[]),
            Self::All(parts) | Self::Any(parts) => (None, parts),
            Self::Binary(_, operands) => (None, &**operands),
            Self::OneOf(subject, choices) => (Some(subject), choices),
        };
        first.into_iter().chain(rest)
    }

    /// Itself and everything inside it.
    pub fn parts(&self) -> impl Iterator<Item = &Self> {
        let mut waiting = vec![self];
        std::iter::from_fn(move || {
            let part = waiting.pop()?;
            waiting.extend(part.operands());
            Some(part)
        })
    }

    /// With repeats.
    pub fn variables(&self) -> impl Iterator<Item = &V> {
        self.parts().filter_map(|part| if let Self::Variable(each) = part { Some(each) } else { None })
    }

    pub fn depth(&self) -> usize {
        1 + self.operands().map(Self::depth).max().unwrap_or(0)
    }

    /// The parts, each with its sign, that all hold just when this has the truth value `sign`.
    pub fn conjuncts(&self, sign: bool) -> Vec<(&Self, bool)> {
        match (self, sign) {
            (Self::Not(inner), _) => inner.conjuncts(!sign),
            (Self::All(parts), true) | (Self::Any(parts), false) => {
                parts.iter().flat_map(|part| part.conjuncts(sign)).collect()
            }
            _ => vec![(self, sign)],
        }
    }
}

impl<V> std::ops::Not for Condition<V> {
    type Output = Self;

    fn not(self) -> Self {
        Self::Not(Box::new(self))
    }
}

/// A junction that one part with the value `decisive` settles, whatever else is unknown.
fn settled_by(decisive: bool, parts: impl Iterator<Item = Option<bool>>) -> Option<Value<'static>> {
    let mut outcome = Some(!decisive);
    for part in parts {
        match part {
            Some(truth) if truth == decisive => return Some(Value::Truth(decisive)),
            Some(_) => {}
            None => outcome = None,
        }
    }
    outcome.map(Value::Truth)
}

fn regex<V>(expression: &Condition<V>, span: &Span) -> Result<Regex, Error> {
    let Condition::Constant(text) = expression else {
        return Err(Error::new(span.clone(), "expected a regular expression between quotes"));
    };
    regex::RegexBuilder::new(&text.to_text()).size_limit(REGEX_BYTES).build().map(Regex).map_err(|error| {
        let error = error.to_string();
        let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
        Error::new(span.clone(), format!("this is no usable regular expression: {cause}"))
    })
}
