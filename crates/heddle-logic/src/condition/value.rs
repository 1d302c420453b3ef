//! The values of conditions: those of JSON, with a list or an object as its text.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;

/// Each value has one form, so that `4`, `4.0` and `"4"` are equal: logs are loose about quotes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Value<'a> {
    /// Also what is absent, and what arithmetic gives when it has no answer.
    #[default]
    Null,
    Truth(bool),
    Integer(i128),
    /// The bits of a finite `f64` that is no `Integer`.
    Fraction(u64),
    Text(Cow<'a, str>),
}

impl<'a> Value<'a> {
    /// Text that is just how a number or a truth value prints is that value.
    pub fn text(text: impl Into<Cow<'a, str>>) -> Self {
        let text = text.into();
        match text.as_bytes() {
            b"true" => Self::Truth(true),
            b"false" => Self::Truth(false),
            [b'1'..=b'9', ..] | [b'-', b'1'..=b'9', ..] if let Ok(integer) = text.parse() => {
                Self::Integer(integer)
            }
            [b'0'..=b'9' | b'-', ..] => match Self::number(&text) {
                Some(number) if number.to_text() == text => number,
                _ => Self::Text(text),
            },
            _ => Self::Text(text),
        }
    }

    pub fn number(text: &str) -> Option<Self> {
        let fraction = || text.parse().ok().map(Self::fraction).filter(|value| *value != Self::Null);
        text.parse().ok().map(Self::Integer).or_else(fraction)
    }

    pub fn fraction(number: f64) -> Self {
        match number {
            _ if !number.is_finite() => Self::Null,
            _ if number.fract() == 0.0 && number.abs() < 1e38 => Self::Integer(number as i128),
            _ => Self::Fraction(number.to_bits()),
        }
    }

    pub fn is_true(&self) -> bool {
        matches!(self, Self::Truth(true))
    }

    /// Also for text that spells a number in some other way, such as `"0.50"`.
    pub fn to_float(&self) -> Option<f64> {
        match self {
            Self::Integer(integer) => Some(*integer as f64),
            Self::Fraction(bits) => Some(f64::from_bits(*bits)),
            Self::Text(text) => text.parse().ok().filter(|number: &f64| number.is_finite()),
            Self::Null | Self::Truth(_) => None,
        }
    }

    pub fn to_text(&self) -> Cow<'_, str> {
        match self {
            Self::Text(text) => Cow::Borrowed(text),
            other => Cow::Owned(other.to_string()),
        }
    }

    pub fn borrowed(&self) -> Value<'_> {
        match self {
            Self::Text(text) => Value::Text(Cow::Borrowed(text)),
            other => other.clone(),
        }
    }

    pub fn into_owned(self) -> Value<'static> {
        match self {
            Self::Null => Value::Null,
            Self::Truth(truth) => Value::Truth(truth),
            Self::Integer(integer) => Value::Integer(integer),
            Self::Fraction(bits) => Value::Fraction(bits),
            Self::Text(text) => Value::Text(Cow::Owned(text.into_owned())),
        }
    }

    /// Numbers by size and other texts by their bytes. Anything else has no order.
    pub fn compare(&self, other: &Value) -> Option<Ordering> {
        if let (Self::Integer(left), Value::Integer(right)) = (self, other) {
            return Some(left.cmp(right));
        }
        match (self.to_float(), other.to_float(), self, other) {
            (Some(left), Some(right), ..) => left.partial_cmp(&right),
            (.., Self::Text(left), Value::Text(right)) => Some(left.as_ref().cmp(right.as_ref())),
            _ => None,
        }
    }
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Null => formatter.write_str("null"),
            Self::Truth(truth) => truth.fmt(formatter),
            Self::Integer(integer) => integer.fmt(formatter),
            Self::Fraction(bits) => f64::from_bits(*bits).fmt(formatter),
            Self::Text(text) => text.fmt(formatter),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    Equal,
    Less,
    LessOrEqual,
    Contains,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

impl Operator {
    pub fn is_arithmetic(self) -> bool {
        !matches!(self, Self::Equal | Self::Less | Self::LessOrEqual | Self::Contains)
    }

    pub fn apply(self, left: &Value, right: &Value) -> Value<'static> {
        match self {
            Self::Equal => Value::Truth(left == right),
            Self::Less => Value::Truth(left.compare(right).is_some_and(Ordering::is_lt)),
            Self::LessOrEqual => Value::Truth(left.compare(right).is_some_and(Ordering::is_le)),
            Self::Contains => {
                Value::Truth(*left != Value::Null && left.to_text().contains(&*right.to_text()))
            }
            Self::Add => arithmetic(left, right, i128::checked_add, |left, right| left + right),
            Self::Subtract => arithmetic(left, right, i128::checked_sub, |left, right| left - right),
            Self::Multiply => arithmetic(left, right, i128::checked_mul, |left, right| left * right),
            Self::Divide => arithmetic(left, right, i128::checked_div, |left, right| left / right),
            Self::Remainder => arithmetic(left, right, i128::checked_rem, |left, right| left % right),
        }
    }
}

fn arithmetic(
    left: &Value,
    right: &Value,
    whole: fn(i128, i128) -> Option<i128>,
    fractional: fn(f64, f64) -> f64,
) -> Value<'static> {
    if let (Value::Integer(left), Value::Integer(right)) = (left, right) {
        return whole(*left, *right).map_or(Value::Null, Value::Integer);
    }
    let operands = left.to_float().zip(right.to_float());
    operands.map_or(Value::Null, |(left, right)| Value::fraction(fractional(left, right)))
}
