//! Macro definitions.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::directives::macro_name;
use super::{Fallible, MacroSlot, Preprocessor};
use crate::syntax::diagnostic::quoted;
use crate::syntax::token::{Kind, LineBreak, Symbol, Token};
use crate::syntax::{Diagnostic, Span};

/// The macros that stand for 1 before any file is read.
pub const PREDEFINED: [&str; 2] = ["linux", "unix"];

pub const BUILT_INS: [(&str, BuiltIn); 3] =
    [("__LINE__", BuiltIn::Line), ("__FILE__", BuiltIn::File), ("__COUNTER__", BuiltIn::Counter)];

#[derive(Clone, Copy)]
pub enum BuiltIn {
    Line,
    File,
    Counter,
}

#[derive(Default)]
pub struct Macro {
    pub name: Span,
    /// How many parameters it has, if it has a list of them.
    pub parameters: Option<usize>,
    /// Its last parameter takes all the remaining arguments.
    pub variadic: bool,
    pub body: Vec<Part>,
    pub built_in: Option<BuiltIn>,
}

pub struct Part {
    pub token: Token,
    pub role: Role,
    /// `##` joins it to the part before.
    pub pasted: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Literal,
    Parameter(usize),
    /// A parameter after `#`.
    Stringified(usize),
}

#[derive(Default)]
struct Parameters {
    positions: FxHashMap<Symbol, usize>,
    variadic: bool,
}

impl Macro {
    fn is_same_as(&self, other: &Self) -> bool {
        let meaning = |part: &Part| (part.token.symbol, part.role, part.pasted);
        self.parameters == other.parameters
            && self.body.iter().map(meaning).eq(other.body.iter().map(meaning))
    }
}

impl Preprocessor {
    pub(super) fn define_built_ins(&mut self) -> Fallible {
        for (name, built_in) in BUILT_INS {
            let name = self.output.symbols.intern(Kind::Name, name);
            self.slot(name).definition =
                Some(Rc::new(Macro { built_in: Some(built_in), ..Macro::default() }));
        }
        PREDEFINED.iter().try_for_each(|name| self.define_from_command_line("<built in>", name))
    }

    pub(super) fn define_from_command_line(&mut self, origin: &str, define: &str) -> Fallible {
        let (name, value) = define.split_once('=').unwrap_or((define, "1"));
        let tokens = self.load(origin, format!("{name} {value}").as_bytes(), None)?;
        self.define(tokens[0].span, &tokens[..tokens.len() - 1])
    }

    pub(super) fn define(&mut self, span: Span, operands: &[Token]) -> Fallible {
        let name = macro_name(span, operands)?;
        if self.spelling(name) == "defined" {
            return Err(Diagnostic::error(name.span, "`defined` cannot name a macro"));
        }
        let (parameters, body) = match &operands[1..] {
            [open, rest @ ..] if open.kind == Kind::OpenParenthesis && !open.spaced => {
                let Some(close) = rest.iter().position(|token| token.kind == Kind::CloseParenthesis) else {
                    return Err(Diagnostic::error(open.span, "this list of parameters is never closed"));
                };
                (Some(self.parameters(open.span, &rest[..close])?), &rest[close + 1..])
            }
            body => (None, body),
        };
        let definition = Macro {
            name: name.span,
            parameters: parameters.as_ref().map(|parameters| parameters.positions.len()),
            variadic: parameters.as_ref().is_some_and(|parameters| parameters.variadic),
            body: parts(body, parameters.as_ref())?,
            built_in: None,
        };
        if let Some(old) = self.definition(name.symbol).filter(|old| !old.is_same_as(&definition)) {
            let message = format!("the macro {} is redefined", quoted(self.spelling(name)));
            let mut warning = Diagnostic::warning(name.span, message);
            if let Some(line) = self.output.sources.line(old.name.start) {
                warning = warning
                    .with_help(format!("this replaces the definition at {}:{}", line.file, line.number));
            }
            self.output.report.add(warning);
        }
        self.slot(name.symbol).definition = Some(Rc::new(definition));
        Ok(())
    }

    pub(super) fn undefine(&mut self, span: Span, operands: &[Token]) -> Fallible {
        self.slot(macro_name(span, operands)?.symbol).definition = None;
        Ok(())
    }

    fn slot(&mut self, name: Symbol) -> &mut MacroSlot {
        if self.macros.len() <= name.index() {
            self.macros.resize(name.index() + 1, MacroSlot::default());
        }
        &mut self.macros[name.index()]
    }

    fn parameters(&mut self, open: Span, list: &[Token]) -> Fallible<Parameters> {
        let mut parameters = Parameters::default();
        if list.is_empty() {
            return Ok(parameters);
        }
        for parameter in list.split(|token| token.kind == Kind::Comma) {
            let span = parameter.first().map_or(open, |first| first.span);
            let name = match parameter {
                _ if parameters.variadic => {
                    return Err(Diagnostic::error(span, "no parameter can follow `...`"));
                }
                [name] if name.kind.is_word() => name.symbol,
                [dots] if dots.kind == Kind::Ellipsis => {
                    self.output.symbols.intern(Kind::Name, "__VA_ARGS__")
                }
                [name, dots] if name.kind.is_word() && dots.kind == Kind::Ellipsis => name.symbol,
                _ => {
                    return Err(Diagnostic::error(
                        span,
                        "a macro's parameters are names with commas between them",
                    ));
                }
            };
            parameters.variadic = parameter.last().is_some_and(|last| last.kind == Kind::Ellipsis);
            if parameters.positions.insert(name, parameters.positions.len()).is_some() {
                return Err(Diagnostic::error(span, "the macro already has a parameter of this name"));
            }
        }
        Ok(parameters)
    }
}

fn parts(body: &[Token], parameters: Option<&Parameters>) -> Fallible<Vec<Part>> {
    if let Some(edge) =
        [body.first(), body.last()].into_iter().flatten().find(|edge| edge.kind == Kind::DoubleHash)
    {
        return Err(Diagnostic::error(edge.span, "`##` needs a token on each side"));
    }
    let position = |token: &Token| parameters?.positions.get(&token.symbol).copied();
    let mut parts = Vec::with_capacity(body.len());
    let mut pasted = false;
    let mut tokens = body.iter();
    while let Some(token) = tokens.next() {
        let role = match token.kind {
            Kind::DoubleHash => {
                pasted = true;
                continue;
            }
            Kind::Hash if parameters.is_some() => match tokens.next().and_then(position) {
                Some(parameter) => Role::Stringified(parameter),
                None => {
                    return Err(Diagnostic::error(token.span, "expected a parameter of the macro after `#`"));
                }
            },
            _ => position(token).map_or(Role::Literal, Role::Parameter),
        };
        let token = Token { line: LineBreak::None, ..*token };
        parts.push(Part { token, role, pasted: std::mem::take(&mut pasted) });
    }
    Ok(parts)
}
