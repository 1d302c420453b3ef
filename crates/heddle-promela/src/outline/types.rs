//! Types, and the constants that they are written with.

use std::sync::Arc;

use heddle_model::{Format, Operator, Width};
use rustc_hash::{FxHashMap, FxHashSet};

use super::scope::Scope;
use crate::syntax::ast::{
    BinaryOperator, Declaration, Expression, ExpressionKind, Initialiser, Item, Name, Type, UnaryOperator,
};
use crate::syntax::{Diagnostic, Report, limits, quoted};
use crate::{Fallible, fail};

const GUESSED_LENGTH: u32 = 8;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Scalar {
    pub width: Width,
    pub format: Format,
    pub is_channel: bool,
}

#[derive(Clone, Debug)]
pub enum Shape {
    Scalar(Scalar),
    Struct(Arc<Struct>),
}

#[derive(Debug)]
pub struct Struct {
    /// Each with the number of leaves before it.
    pub members: Vec<(Symbol, usize)>,
    by_name: FxHashMap<String, usize>,
    leaves: u64,
    values: u64,
    depth: usize,
}

/// A variable, or a member of a struct.
#[derive(Clone, Debug)]
pub struct Symbol {
    pub name: Name,
    pub shape: Shape,
    pub length: Option<u32>,
    pub hidden: bool,
    /// The last value fills the rest of an array.
    pub values: Vec<Expression>,
    pub channel: Option<Arc<ChannelType>>,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct ChannelType {
    pub capacity: u32,
    pub fields: Vec<Scalar>,
}

/// One scalar member of a variable, across all the arrays that enclose it.
pub struct Leaf<'a> {
    pub path: Vec<(String, Option<u32>)>,
    pub length: u32,
    pub symbol: &'a Symbol,
    pub scalar: &'a Scalar,
}

#[derive(Default)]
pub struct Types {
    /// By the name of the set, which is empty for the plain one.
    sets: FxHashMap<String, Format>,
    mtypes: FxHashMap<String, (i32, String)>,
    structs: FxHashMap<String, Arc<Struct>>,
    /// The names of the `mtype` lists that reading has come to.
    reached: FxHashSet<String>,
}

impl Shape {
    pub fn leaves(&self) -> u64 {
        match self {
            Self::Scalar(_) => 1,
            Self::Struct(layout) => layout.leaves,
        }
    }

    pub fn values(&self) -> u64 {
        match self {
            Self::Scalar(_) => 1,
            Self::Struct(layout) => layout.values,
        }
    }

    pub fn is_channel(&self) -> bool {
        matches!(self, Self::Scalar(Scalar { is_channel: true, .. }))
    }

    pub fn member(&self, name: &Name) -> Fallible<&(Symbol, usize)> {
        let found = match self {
            Self::Struct(layout) => layout.by_name.get(&name.text).map(|&index| &layout.members[index]),
            Self::Scalar(_) => None,
        };
        found.map_or_else(|| fail(name.span, format!("there is no field {} here", quoted(&name.text))), Ok)
    }

    fn flatten(&self, fields: &mut Vec<Scalar>) {
        match self {
            Self::Scalar(scalar) => fields.push(scalar.clone()),
            Self::Struct(layout) => {
                for (member, _) in &layout.members {
                    (0..member.length.unwrap_or(1)).for_each(|_| member.shape.flatten(fields));
                }
            }
        }
    }
}

impl Symbol {
    pub fn size(&self) -> u64 {
        self.shape.values() * u64::from(self.length.unwrap_or(1))
    }

    pub fn leaves(&self) -> Vec<Leaf<'_>> {
        let mut leaves = Vec::new();
        self.collect_leaves(&mut Vec::new(), 1, &mut leaves);
        leaves
    }

    fn collect_leaves<'a>(
        &'a self,
        path: &mut Vec<(String, Option<u32>)>,
        outer: u32,
        leaves: &mut Vec<Leaf<'a>>,
    ) {
        let length = outer * self.length.unwrap_or(1);
        path.push((self.name.text.clone(), self.length));
        match &self.shape {
            Shape::Scalar(scalar) => leaves.push(Leaf { path: path.clone(), length, symbol: self, scalar }),
            Shape::Struct(layout) => {
                layout.members.iter().for_each(|(member, _)| member.collect_leaves(path, length, leaves));
            }
        }
        path.pop();
    }

    /// How many channels come into being with the variable.
    pub fn channels(&self) -> u32 {
        self.leaves().iter().filter(|leaf| leaf.symbol.channel.is_some()).map(|leaf| leaf.length).sum()
    }
}

pub fn redeclared(name: &Name) -> Diagnostic {
    Diagnostic::error(name.span, format!("{} is already declared", quoted(&name.text)))
}

pub fn too_large(name: &Name, what: &str, limit: u64) -> Diagnostic {
    Diagnostic::error(name.span, format!("{} is too large: the limit is {limit} {what}", quoted(&name.text)))
}

/// The operator of the IR, for those that need no more than that.
pub fn operator(operator: BinaryOperator) -> Option<Operator> {
    use BinaryOperator as B;
    Some(match operator {
        B::Add => Operator::Add,
        B::Subtract => Operator::Subtract,
        B::Multiply => Operator::Multiply,
        B::Divide => Operator::Divide,
        B::Remainder => Operator::Remainder,
        B::BitAnd => Operator::BitAnd,
        B::BitOr => Operator::BitOr,
        B::BitXor => Operator::BitXor,
        B::ShiftLeft => Operator::ShiftLeft,
        B::ShiftRight => Operator::ShiftRight,
        B::Equal => Operator::Equal,
        B::NotEqual => Operator::NotEqual,
        B::Less => Operator::Less,
        B::LessOrEqual => Operator::LessOrEqual,
        B::Greater => Operator::Greater,
        B::GreaterOrEqual => Operator::GreaterOrEqual,
        B::And | B::Or | B::Implies | B::Equivalent | B::Until | B::WeakUntil | B::Release => return None,
    })
}

impl Types {
    /// Starts with every `mtype` list, because a later list adds names to earlier variables.
    pub fn new(items: &[Item], report: &mut Report) -> Self {
        let mut types = Self::default();
        let mut sets = FxHashMap::<String, Vec<String>>::default();
        for item in items {
            let Item::Mtype { set, names } = item else { continue };
            let set = set.as_ref().map_or_else(String::new, |set| set.text.clone());
            let members = sets.entry(set.clone()).or_default();
            for name in names.iter().rev() {
                members.push(name.text.clone());
                if members.len() == limits::MTYPE_NAMES + 1 {
                    let message =
                        format!("too many names in one mtype: the limit is {}", limits::MTYPE_NAMES);
                    report.add(Diagnostic::error(name.span, message));
                }
                if types.mtypes.insert(name.text.clone(), (members.len() as i32, set.clone())).is_some() {
                    report.add(redeclared(name));
                }
            }
        }
        types.sets = sets.into_iter().map(|(set, names)| (set, Format::Symbols(names.into()))).collect();
        types
    }

    pub fn reach(&mut self, names: Vec<Name>) {
        self.reached.extend(names.into_iter().map(|name| name.text));
    }

    /// A local may take the name of an mtype that comes later.
    pub fn has_reached(&self, name: &str) -> bool {
        self.reached.contains(name)
    }

    pub fn mtype(&self, name: &str) -> Option<(i32, Format)> {
        self.mtypes.get(name).map(|(value, set)| (*value, self.set(set)))
    }

    pub fn set(&self, name: &str) -> Format {
        self.sets.get(name).cloned().unwrap_or_default()
    }

    pub fn define(
        &mut self,
        name: &Name,
        fields: Vec<Declaration>,
        globals: &Scope,
        report: &mut Report,
    ) -> Fallible {
        let mut layout =
            Struct { members: Vec::new(), by_name: FxHashMap::default(), leaves: 0, values: 0, depth: 1 };
        for field in fields {
            let member = self.symbol(field, |name| globals.symbol(name), report)?;
            if layout.by_name.insert(member.name.text.clone(), layout.members.len()).is_some() {
                return Err(redeclared(&member.name));
            }
            if let Shape::Struct(inner) = &member.shape {
                layout.depth = layout.depth.max(inner.depth + 1);
            }
            let before = layout.leaves as usize;
            layout.leaves += member.shape.leaves();
            layout.values += member.size();
            layout.members.push((member, before));
        }
        if layout.depth > limits::NESTING {
            return Err(too_large(name, "levels of typedefs", limits::NESTING as u64));
        }
        if layout.values > limits::VALUES {
            return Err(too_large(name, "values", limits::VALUES));
        }
        if layout.leaves * layout.depth as u64 > limits::VARIABLES {
            return Err(too_large(name, "fields, counted at each level", limits::VARIABLES));
        }
        self.structs.insert(name.text.clone(), Arc::new(layout)).map_or(Ok(()), |_| Err(redeclared(name)))
    }

    /// `variable` finds those that are in scope.
    pub fn symbol<'a>(
        &self,
        declaration: Declaration,
        variable: impl Fn(&str) -> Option<&'a Symbol>,
        report: &mut Report,
    ) -> Fallible<Symbol> {
        let Declaration { name, ty, hidden, length, width, initialiser, .. } = declaration;
        let length = length.map(|length| self.length(&length, variable, report)).transpose()?;
        let mut shape = self.shape(&ty)?;
        if let Shape::Scalar(scalar) = &mut shape {
            match (width, &ty) {
                (Some(width), Type::Unsigned) => match self.constant(&width)? {
                    bits @ 1..=31 => scalar.width = Width::unsigned(bits as u8),
                    _ => return fail(width.span, "the width of an `unsigned` is from 1 to 31"),
                },
                (Some(width), _) => return fail(width.span, "only an `unsigned` has a width"),
                (None, Type::Unsigned) => {
                    return fail(name.span, "an `unsigned` needs a width, as in `unsigned u : 3`");
                }
                (None, Type::Bit | Type::Bool) if length.is_some() => scalar.width = Width::BYTE,
                (None, _) => {}
            }
        }
        let mut symbol = Symbol { name, shape, length, hidden, values: Vec::new(), channel: None };
        if symbol.size() > limits::VALUES {
            return Err(too_large(&symbol.name, "values", limits::VALUES));
        }
        let span = symbol.name.span;
        match (initialiser, &symbol.shape) {
            (None, _) => {}
            (Some(initialiser), Shape::Struct(_)) => {
                let rule = "a struct takes its initial values from its typedef";
                // Spin passes over numbers here, and refuses a copy of another struct.
                match initialiser {
                    Initialiser::Value(value) if self.constant(&value).is_ok() => {}
                    Initialiser::List(values) if values.iter().all(|value| self.constant(value).is_ok()) => {}
                    _ => return fail(span, rule),
                }
                report.add(Diagnostic::warning(span, format!("this initialiser is ignored: {rule}")));
            }
            (Some(Initialiser::Value(value)), _) => symbol.values.push(value),
            (Some(Initialiser::List(mut values)), _) => {
                let Some(length) = length else { return fail(span, "only an array takes a list of values") };
                if let Some(surplus) = values.get(length as usize) {
                    let message =
                        format!("the array has {length} elements, so the values from here on are ignored");
                    report.add(Diagnostic::warning(surplus.span, message));
                }
                values.truncate(length as usize);
                symbol.values = values;
            }
            (Some(Initialiser::Channel { capacity, fields }), shape) if shape.is_channel() => {
                symbol.channel = Some(Arc::new(self.channel(&symbol.name, &capacity, &fields)?));
            }
            (Some(Initialiser::Channel { .. }), _) => {
                return fail(span, "only a `chan` can be given a channel");
            }
        }
        Ok(symbol)
    }

    /// Spin takes a lone variable for the number that it is declared with, or else guesses.
    fn length<'a>(
        &self,
        length: &Expression,
        variable: impl Fn(&str) -> Option<&'a Symbol>,
        report: &mut Report,
    ) -> Fallible<u32> {
        if let ExpressionKind::Reference(reference) = &*length.kind
            && let Some(variable) = reference.bare().and_then(variable)
        {
            let elements = match variable.values.first().map(|value| &*value.kind) {
                Some(&ExpressionKind::Number(value @ 1..)) => value as u32,
                _ => GUESSED_LENGTH,
            };
            let message =
                format!("this array has {elements} elements, whatever {} holds", quoted(&variable.name.text));
            report.add(
                Diagnostic::warning(length.span, message).with_help("give the length as a number or a macro"),
            );
            return Ok(elements);
        }
        self.count(length, 1, "the length of an array")
    }

    fn channel(&self, name: &Name, capacity: &Expression, types: &[Type]) -> Fallible<ChannelType> {
        let (capacity, mut fields) = (self.count(capacity, 0, "the capacity of a channel")?, Vec::new());
        for ty in types {
            let shape = self.shape(ty)?;
            if fields.len() as u64 + shape.values() > limits::MESSAGE_FIELDS {
                return Err(too_large(name, "fields in a message", limits::MESSAGE_FIELDS));
            }
            shape.flatten(&mut fields);
        }
        if let [only] = &mut fields[..]
            && only.width.bits == 1
        {
            only.width = Width::BYTE;
        }
        Ok(ChannelType { capacity, fields })
    }

    fn shape(&self, ty: &Type) -> Fallible<Shape> {
        let (width, format) = match ty {
            Type::Bit => (Width::unsigned(1), Format::Number),
            Type::Bool => (Width::unsigned(1), Format::Boolean),
            Type::Byte => (Width::BYTE, Format::Number),
            Type::Short => (Width { bits: 16, signed: true }, Format::Number),
            Type::Int | Type::Unsigned => (Width::INT, Format::Number),
            Type::Chan => (Width::holding(limits::CHANNELS as u32), Format::Number),
            Type::Mtype(set) => (Width::BYTE, self.set(set.as_ref().map_or("", |set| &set.text))),
            Type::Struct(name) => {
                let unknown = || fail(name.span, format!("{} is not a complete type", quoted(&name.text)));
                return self.structs.get(&name.text).cloned().map(Shape::Struct).map_or_else(unknown, Ok);
            }
        };
        Ok(Shape::Scalar(Scalar { width, format, is_channel: matches!(ty, Type::Chan) }))
    }

    pub fn count(&self, expression: &Expression, least: i32, what: &str) -> Fallible<u32> {
        match self.constant(expression)? {
            value if value >= least => Ok(value as u32),
            value => fail(expression.span, format!("{what} must be at least {least}, but is {value}")),
        }
    }

    pub fn constant(&self, expression: &Expression) -> Fallible<i32> {
        let value = match &*expression.kind {
            ExpressionKind::Number(value) => Some(*value),
            ExpressionKind::Reference(reference) if reference.path.len() == 1 => {
                self.mtypes.get(&reference.path[0].name.text).map(|(value, _)| *value)
            }
            ExpressionKind::Unary(UnaryOperator::Negate, value) => Some(self.constant(value)?.wrapping_neg()),
            ExpressionKind::Unary(UnaryOperator::Complement, value) => Some(!self.constant(value)?),
            ExpressionKind::Unary(UnaryOperator::Not, value) => Some(i32::from(self.constant(value)? == 0)),
            ExpressionKind::Binary(binary, left, right) => {
                match (binary, self.constant(left)?, self.constant(right)?) {
                    (BinaryOperator::Divide | BinaryOperator::Remainder, _, 0) => {
                        return fail(right.span, "division by zero");
                    }
                    (BinaryOperator::And, left, right) => Some(i32::from(left != 0 && right != 0)),
                    (BinaryOperator::Or, left, right) => Some(i32::from(left != 0 || right != 0)),
                    (_, left, right) => operator(*binary).map(|operator| operator.apply(left, right)),
                }
            }
            ExpressionKind::Conditional(condition, then, otherwise) => {
                Some(self.constant(if self.constant(condition)? != 0 { then } else { otherwise })?)
            }
            _ => None,
        };
        value.map_or_else(|| fail(expression.span, "this must be a constant"), Ok)
    }
}
