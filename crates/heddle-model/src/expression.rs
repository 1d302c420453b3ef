//! Expressions and statements over 32-bit integers. The constructors fold constants.

use std::ops::Range;
use std::sync::Arc;

use crate::{FaultId, LocationId, NoteId, ProcessId, RoutineId, VariableId, Width};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Expr {
    Constant(i32),
    Load(Box<Place>),
    /// Lives from a transition's guard to the end of its effect.
    Temporary(u32),
    Binary(Operator, Box<Expr>, Box<Expr>),
    /// A condition, and the two alternatives of which only one is evaluated.
    Choose(Box<[Expr; 3]>),
    /// The value, provided that it is at least 0 and less than `bound`.
    Checked {
        value: Box<Expr>,
        bound: u32,
        fault: FaultId,
    },
    After(Vec<Statement>, Box<Expr>),
    At(ProcessId, LocationId),
    /// Whether another process, which is at rest, is at one of these locations.
    Among(ProcessId, Arc<[LocationId]>),
    /// Whether the process has an executable transition, handshakes aside.
    Enabled(ProcessId, FaultId),
    /// True only on the second attempt at a state, after nothing could move.
    Timeout,
}

/// An element of a variable. Whoever builds it guarantees that `index` lies in `within`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub variable: VariableId,
    pub index: Expr,
    pub within: Range<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Statement {
    Store(Place, Expr),
    Let(u32, Expr),
    If(Expr, Vec<Statement>, Vec<Statement>),
    /// Always terminates: users' loops are cycles of locations.
    While(Expr, Vec<Statement>),
    /// Reports the fault and carries on.
    Report(FaultId),
    /// Reports the fault, with the offending value, and abandons the transition.
    Abort(FaultId, Expr),
    /// Puts an absent process at its start.
    Start(ProcessId),
    /// Only in the effect of a transition that is no offer.
    Call(RoutineId),
    /// Sets a whole variable to zero.
    Clear(VariableId),
    /// Evaluates the values, and shows them to an observer if there is one.
    Note(NoteId, Vec<Expr>),
}

/// All are total: arithmetic wraps, shifts count modulo 32, and division by zero gives zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    BitAnd,
    BitOr,
    BitXor,
    ShiftLeft,
    ShiftRight,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    /// Less, with both sides taken as unsigned.
    Below,
}

#[derive(Clone, Copy)]
pub enum Node<'a> {
    Expr(&'a Expr),
    Statement(&'a Statement),
}

impl<'a> Node<'a> {
    /// The place that a load or a store names.
    pub fn place(self) -> Option<&'a Place> {
        match self {
            Self::Expr(Expr::Load(place)) => Some(place),
            Self::Statement(Statement::Store(place, _)) => Some(place),
            _ => None,
        }
    }
}

pub trait Rewriter {
    fn expression(&mut self, _expression: &mut Expr) {}

    /// Returns whether to keep the statement.
    fn statement(&mut self, _statement: &mut Statement) -> bool {
        true
    }
}

impl Operator {
    #[inline]
    pub fn apply(self, left: i32, right: i32) -> i32 {
        match self {
            Self::Add => left.wrapping_add(right),
            Self::Subtract => left.wrapping_sub(right),
            Self::Multiply => left.wrapping_mul(right),
            Self::Divide | Self::Remainder if right == 0 => 0,
            Self::Divide => left.wrapping_div(right),
            Self::Remainder => left.wrapping_rem(right),
            Self::BitAnd => left & right,
            Self::BitOr => left | right,
            Self::BitXor => left ^ right,
            Self::ShiftLeft => left.wrapping_shl(right as u32),
            Self::ShiftRight => left.wrapping_shr(right as u32),
            Self::Equal => i32::from(left == right),
            Self::NotEqual => i32::from(left != right),
            Self::Less => i32::from(left < right),
            Self::LessOrEqual => i32::from(left <= right),
            Self::Greater => i32::from(left > right),
            Self::GreaterOrEqual => i32::from(left >= right),
            Self::Below => i32::from((left as u32) < right as u32),
        }
    }

    pub fn is_comparison(self) -> bool {
        self == Self::Below || self.negated().is_some()
    }

    pub fn negated(self) -> Option<Self> {
        Some(match self {
            Self::Equal => Self::NotEqual,
            Self::NotEqual => Self::Equal,
            Self::Less => Self::GreaterOrEqual,
            Self::LessOrEqual => Self::Greater,
            Self::Greater => Self::LessOrEqual,
            Self::GreaterOrEqual => Self::Less,
            _ => return None,
        })
    }
}

impl From<i32> for Expr {
    fn from(value: i32) -> Self {
        Self::Constant(value)
    }
}

impl From<u32> for Expr {
    fn from(value: u32) -> Self {
        Self::Constant(value as i32)
    }
}

impl std::ops::Not for Expr {
    type Output = Self;

    fn not(self) -> Self {
        if let Self::Binary(operator, ..) = self
            && let Some(negated) = operator.negated()
            && let Self::Binary(_, left, right) = self
        {
            return Self::Binary(negated, left, right);
        }
        self.apply(Operator::Equal, 0)
    }
}

impl Expr {
    pub const TRUE: Self = Self::Constant(1);
    pub const FALSE: Self = Self::Constant(0);

    pub fn constant(&self) -> Option<i32> {
        match self {
            Self::Constant(value) => Some(*value),
            _ => None,
        }
    }

    pub fn apply(self, operator: Operator, right: impl Into<Self>) -> Self {
        use Operator::{Add, Multiply, Subtract};
        match (operator, self, right.into()) {
            (_, Self::Constant(left), Self::Constant(right)) => Self::Constant(operator.apply(left, right)),
            (Add | Subtract, value, Self::Constant(0))
            | (Add, Self::Constant(0), value)
            | (Multiply, value, Self::Constant(1)) => value,
            (_, left, right) => Self::Binary(operator, Box::new(left), Box::new(right)),
        }
    }

    pub fn plus(self, right: impl Into<Self>) -> Self {
        self.apply(Operator::Add, right)
    }

    pub fn equals(self, right: impl Into<Self>) -> Self {
        self.apply(Operator::Equal, right)
    }

    pub fn choose(self, then: Self, otherwise: Self) -> Self {
        match self {
            Self::Constant(0) => otherwise,
            Self::Constant(_) => then,
            _ if then == Self::TRUE && otherwise == Self::FALSE => self.truth(),
            _ if then == otherwise && then.constant().is_some() && !self.has_effects() => then,
            _ => Self::Choose(Box::new([self, then, otherwise])),
        }
    }

    pub fn and(self, right: Self) -> Self {
        self.choose(right.truth(), Self::FALSE)
    }

    pub fn or(self, right: Self) -> Self {
        self.choose(Self::TRUE, right.truth())
    }

    pub fn any(conditions: impl IntoIterator<Item = Self>) -> Self {
        Self::balance(conditions.into_iter().collect(), Self::or).map_or(Self::FALSE, Self::truth)
    }

    pub fn all(conditions: impl IntoIterator<Item = Self>) -> Self {
        Self::balance(conditions.into_iter().collect(), Self::and).map_or(Self::TRUE, Self::truth)
    }

    pub fn sum(terms: impl IntoIterator<Item = Self>) -> Self {
        Self::balance(terms.into_iter().collect(), Self::plus).unwrap_or(Self::FALSE)
    }

    /// Joins the parts in a balanced tree, so that a long list does not make a deep one.
    fn balance(mut left: Vec<Self>, join: fn(Self, Self) -> Self) -> Option<Self> {
        if left.len() < 2 {
            return left.pop();
        }
        let right = left.split_off(left.len() / 2);
        Some(join(Self::balance(left, join)?, Self::balance(right, join)?))
    }

    /// 1 if the value is not zero, else 0.
    pub fn truth(self) -> Self {
        if self.is_boolean() { self } else { self.apply(Operator::NotEqual, 0) }
    }

    pub fn is_boolean(&self) -> bool {
        match self {
            Self::Constant(value) => matches!(value, 0 | 1),
            Self::Binary(operator, ..) => operator.is_comparison(),
            Self::Choose(parts) => parts[1].is_boolean() && parts[2].is_boolean(),
            Self::After(_, value) => value.is_boolean(),
            Self::At(..) | Self::Among(..) | Self::Enabled(..) | Self::Timeout => true,
            Self::Load(_) | Self::Temporary(_) | Self::Checked { .. } => false,
        }
    }

    pub fn checked(self, bound: u32, fault: impl FnOnce() -> FaultId) -> Self {
        match self {
            Self::Constant(value) if (value as u32) < bound => self,
            _ => Self::Checked { value: Box::new(self), bound, fault: fault() },
        }
    }

    pub fn after(self, statements: Vec<Statement>) -> Self {
        if statements.is_empty() { self } else { Self::After(statements, Box::new(self)) }
    }

    /// The value that a variable of this width would hold after a store.
    pub fn truncated(self, width: Width) -> Self {
        let spare = 32 - i32::from(width.bits);
        match (spare, width.signed) {
            (0, _) => self,
            (_, true) => self.apply(Operator::ShiftLeft, spare).apply(Operator::ShiftRight, spare),
            (_, false) => self.apply(Operator::BitAnd, width.truncate(-1)),
        }
    }

    /// Whether evaluating it can do more than yield a value: fault, or write something.
    pub fn has_effects(&self) -> bool {
        match self {
            Self::Constant(_) | Self::Temporary(_) | Self::At(..) | Self::Among(..) | Self::Timeout => false,
            Self::Checked { .. } | Self::After(..) | Self::Enabled(..) => true,
            Self::Load(place) => place.index.has_effects(),
            Self::Binary(_, left, right) => right.has_effects() || left.has_effects(),
            Self::Choose(parts) => parts.iter().rev().any(Self::has_effects),
        }
    }

    /// Visits the parts in the order of evaluation, each before the whole.
    pub fn visit<'a>(&'a self, visitor: &mut impl FnMut(Node<'a>)) {
        match self {
            Self::Constant(_)
            | Self::Temporary(_)
            | Self::At(..)
            | Self::Among(..)
            | Self::Enabled(..)
            | Self::Timeout => {}
            Self::Load(place) => place.index.visit(visitor),
            Self::Binary(_, left, right) => {
                left.visit(visitor);
                right.visit(visitor);
            }
            Self::Choose(parts) => parts.iter().for_each(|part| part.visit(visitor)),
            Self::Checked { value, .. } => value.visit(visitor),
            Self::After(statements, value) => {
                Statement::visit_all(statements, visitor);
                value.visit(visitor);
            }
        }
        visitor(Node::Expr(self));
    }

    pub fn rewrite(&mut self, rewriter: &mut impl Rewriter) {
        match self {
            Self::Constant(_)
            | Self::Temporary(_)
            | Self::At(..)
            | Self::Among(..)
            | Self::Enabled(..)
            | Self::Timeout => {}
            Self::Load(place) => place.index.rewrite(rewriter),
            Self::Binary(_, left, right) => {
                left.rewrite(rewriter);
                right.rewrite(rewriter);
            }
            Self::Choose(parts) => parts.iter_mut().for_each(|part| part.rewrite(rewriter)),
            Self::Checked { value, .. } => value.rewrite(rewriter),
            Self::After(statements, value) => {
                Statement::rewrite_all(statements, rewriter);
                value.rewrite(rewriter);
            }
        }
        rewriter.expression(self);
    }
}

impl Place {
    pub fn new(variable: VariableId, index: Expr, within: Range<u32>) -> Self {
        let within = index.constant().map_or(within, |index| index as u32..index as u32 + 1);
        Self { variable, index, within }
    }

    pub fn element(variable: VariableId, index: u32) -> Self {
        Self { variable, index: index.into(), within: index..index + 1 }
    }

    pub fn scalar(variable: VariableId) -> Self {
        Self::element(variable, 0)
    }

    pub fn load(self) -> Expr {
        Expr::Load(Box::new(self))
    }

    pub fn store(self, value: impl Into<Expr>) -> Statement {
        Statement::Store(self, value.into())
    }
}

impl Statement {
    pub fn branch(condition: Expr, then: Vec<Self>, otherwise: Vec<Self>) -> Vec<Self> {
        match condition {
            Expr::Constant(0) => otherwise,
            Expr::Constant(_) => then,
            _ => vec![Self::If(condition, then, otherwise)],
        }
    }

    pub fn when(condition: Expr, then: Vec<Self>) -> Vec<Self> {
        Self::branch(condition, then, Vec::new())
    }

    /// Runs `body` with the temporary `counter` going from `from` up to, but not including, `to`.
    pub fn count(counter: u32, from: Expr, to: Expr, mut body: Vec<Self>) -> [Self; 2] {
        let value = Expr::Temporary(counter);
        body.push(Self::Let(counter, value.clone().plus(1)));
        [Self::Let(counter, from), Self::While(value.apply(Operator::Less, to), body)]
    }

    pub fn visit_all<'a>(statements: &'a [Self], visitor: &mut impl FnMut(Node<'a>)) {
        for statement in statements {
            match statement {
                Self::Store(place, value) => {
                    place.index.visit(visitor);
                    value.visit(visitor);
                }
                Self::Let(_, value) | Self::Abort(_, value) => value.visit(visitor),
                Self::If(condition, then, otherwise) => {
                    condition.visit(visitor);
                    Self::visit_all(then, visitor);
                    Self::visit_all(otherwise, visitor);
                }
                Self::While(condition, body) => {
                    condition.visit(visitor);
                    Self::visit_all(body, visitor);
                }
                Self::Note(_, values) => values.iter().for_each(|value| value.visit(visitor)),
                Self::Report(_) | Self::Start(_) | Self::Call(_) | Self::Clear(_) => {}
            }
            visitor(Node::Statement(statement));
        }
    }

    pub fn rewrite_all(statements: &mut Vec<Self>, rewriter: &mut impl Rewriter) {
        statements.retain_mut(|statement| {
            match statement {
                Self::Store(place, value) => {
                    place.index.rewrite(rewriter);
                    value.rewrite(rewriter);
                }
                Self::Let(_, value) | Self::Abort(_, value) => value.rewrite(rewriter),
                Self::If(condition, then, otherwise) => {
                    condition.rewrite(rewriter);
                    Self::rewrite_all(then, rewriter);
                    Self::rewrite_all(otherwise, rewriter);
                }
                Self::While(condition, body) => {
                    condition.rewrite(rewriter);
                    Self::rewrite_all(body, rewriter);
                }
                Self::Note(_, values) => values.iter_mut().for_each(|value| value.rewrite(rewriter)),
                Self::Report(_) | Self::Start(_) | Self::Call(_) | Self::Clear(_) => {}
            }
            rewriter.statement(statement)
        });
    }
}
