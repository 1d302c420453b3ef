//! Inlines. A body is kept as tokens, and parsed anew at each call with the arguments pasted in.

use std::borrow::Cow;
use std::mem::replace;
use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::{Fallible, Meaning, Parser, Stop, opens_item};
use crate::syntax::ast::{Reference, Statement, StatementKind};
use crate::syntax::diagnostic::quoted;
use crate::syntax::token::{Kind, LineBreak, Symbol, Token};
use crate::syntax::{Diagnostic, Span};

/// The position of each parameter, by name.
type Parameters = Rc<FxHashMap<Symbol, usize>>;

#[derive(Clone)]
pub struct Inline {
    pub parameters: Parameters,
    /// Among the model's tokens, braces included.
    pub body: Range<usize>,
    arity: usize,
    /// A call of it is being read.
    active: bool,
}

#[derive(Clone)]
pub struct Argument {
    /// Runs of the caller's tokens. There is one, unless a capture adds more.
    pub pieces: Vec<Range<usize>>,
    pub text: String,
}

/// The call whose tokens the parser is reading.
pub struct Call {
    /// For each of those tokens, the model's token that it is or stands for.
    pub origins: Vec<usize>,
    parameters: Parameters,
    arguments: Vec<Argument>,
    /// What `return` assigns to, and its weight in tokens.
    target: Option<(Reference, usize)>,
}

impl Call {
    /// The text of the argument that replaces `token`, if that is a parameter.
    pub fn argument_text(&self, token: &Token) -> Option<&str> {
        position(&self.parameters, token).map(|position| self.arguments[position].text.as_str())
    }
}

fn position(parameters: &Parameters, token: &Token) -> Option<usize> {
    if token.kind == Kind::Name { parameters.get(&token.symbol).copied() } else { None }
}

impl Parser<'_> {
    pub(super) fn inline_definition(&mut self) -> Fallible {
        self.advance();
        let symbol = self.token().symbol;
        let name = self.declare(Meaning::Inline, "a name for the inline")?;
        if self.inlines.contains_key(&symbol) {
            return Err(self.fail(Diagnostic::error(
                name.span,
                format!("the inline {} is already defined", quoted(&name.text)),
            )));
        }
        let names = self.arguments(Self::parameter)?;
        // Of two parameters with one name, the first counts.
        let parameters = Rc::new(names.iter().copied().zip(0..names.len()).rev().collect());
        let body = self.skip_body()?;
        self.inlines.insert(symbol, Inline { parameters, body, arity: names.len(), active: false });
        Ok(())
    }

    /// Spin reads a parameter as an expression, so `a[2]` and `(a)` both declare `a`.
    fn parameter(&mut self) -> Fallible<Symbol> {
        if self.kind == Kind::OpenParenthesis {
            return self.parenthesised(Self::parameter);
        }
        if self.kind != Kind::Name {
            return Err(self.unexpected("a parameter's name, with no type"));
        }
        let symbol = self.token().symbol;
        self.reference()?;
        Ok(symbol)
    }

    fn skip_body(&mut self) -> Fallible<Range<usize>> {
        let start = self.next;
        self.expect(Kind::OpenBrace, "`{`")?;
        let mut depth = 1;
        while depth > 0 {
            match self.kind {
                Kind::OpenBrace => depth += 1,
                Kind::CloseBrace => depth -= 1,
                Kind::End => {
                    let next_item = (start..self.next).find(|&index| opens_item(self.tokens[index].kind));
                    self.seek(next_item.unwrap_or(self.next));
                    return Err(self.unclosed(start, "`}`"));
                }
                _ => {}
            }
            self.advance();
        }
        Ok(start..self.next)
    }

    pub(super) fn at_inline_call(&self) -> bool {
        self.at_name_of(Meaning::Inline) && self.ahead(1).kind == Kind::OpenParenthesis
    }

    /// Reads a call, which is a statement from `start` on, and then the inline's body as a block.
    pub(super) fn inline_call(&mut self, start: usize, target: Option<Reference>) -> Fallible<Statement> {
        let name = *self.token();
        let target = target.map(|target| (target, self.weight_of(start..self.next)));
        self.advance();
        let mut arguments = self.arguments(Self::argument)?;
        let statement = self.statement_from(start, StatementKind::Break);
        // A definition that failed has had its error.
        let Some(mut inline) = self.inlines.get(&name.symbol).cloned() else { return Err(Stop::Statement) };
        let callee = || format!("the inline {}", quoted(self.symbols.spelling(&name)));
        if inline.active {
            let error = Diagnostic::error(statement.span, format!("{} calls itself", callee()));
            return Err(self.fail(
                error.with_help("an inline is pasted in where it is called, so it cannot be recursive"),
            ));
        }
        if arguments.len() != inline.arity {
            return Err(self.fail(Diagnostic::wrong_count(
                statement.span,
                &callee(),
                inline.arity,
                arguments.len(),
            )));
        }

        self.hide_parameters_behind_mtypes(&mut inline, statement.span);
        self.capture_last_names(&inline, &mut arguments);
        let (tokens, origins) = self.paste(&inline, &arguments, statement.span)?;

        let call = Call { origins, parameters: inline.parameters, arguments, target };
        let caller =
            (replace(&mut self.tokens, Cow::Owned(tokens)), self.call.replace(call), self.next, self.kind);
        self.set_active(name.symbol, true);
        (self.next, self.kind) = (0, Kind::OpenBrace);
        let body = self.block();
        self.set_active(name.symbol, false);
        (self.tokens, self.call, self.next, self.kind) = caller;
        match body {
            Ok(body) => Ok(Statement { kind: StatementKind::Block(body), ..statement }),
            // Whatever went wrong in the body, the caller's shape is intact.
            Err(Stop::Item) => Err(Stop::Statement),
            Err(stop) => Err(stop),
        }
    }

    fn set_active(&mut self, name: Symbol, active: bool) {
        self.inlines.entry(name).and_modify(|inline| inline.active = active);
    }

    fn argument(&mut self) -> Fallible<Argument> {
        let start = self.next;
        let mut depth = 0;
        loop {
            match self.kind {
                Kind::OpenParenthesis | Kind::OpenBracket => depth += 1,
                Kind::CloseParenthesis | Kind::CloseBracket if depth > 0 => depth -= 1,
                Kind::Comma if depth > 0 => {}
                Kind::Comma | Kind::CloseParenthesis | Kind::CloseBracket => break,
                Kind::Semicolon | Kind::OpenBrace | Kind::CloseBrace | Kind::DoubleColon => break,
                Kind::EmbeddedC | Kind::End => break,
                _ => {}
            }
            self.advance();
        }
        if self.next == start {
            return Err(self.unexpected("an argument"));
        }
        let tokens = start..self.next;
        Ok(Argument { pieces: vec![tokens], text: self.text_from(start) })
    }

    /// The body's tokens for one call, and their [`Call::origins`]. An argument's tokens take the
    /// place of the parameter in every way, its span included.
    fn paste(
        &mut self,
        inline: &Inline,
        arguments: &[Argument],
        call: Span,
    ) -> Fallible<(Vec<Token>, Vec<usize>)> {
        let model = self.model;
        let weigh =
            |argument: &Argument| argument.pieces.iter().map(|piece| self.weight_of(piece.clone())).sum();
        let weights: Vec<usize> = arguments.iter().map(weigh).collect();
        let weight = |token| {
            position(&inline.parameters, token).map_or_else(|| self.symbols.weight(token), |at| weights[at])
        };
        let weight = model[inline.body.clone()].iter().map(weight).sum();
        self.charge(weight)?;
        let inline_call = self.sources.add_inline_call(call);
        let mut tokens = Vec::with_capacity(weight + 1);
        let mut origins = Vec::with_capacity(weight + 1);
        for origin in inline.body.clone() {
            let token = Token { span: Span { inline_call, ..model[origin].span }, ..model[origin] };
            if let Some(position) = position(&inline.parameters, &token) {
                let first = tokens.len();
                let argument =
                    arguments[position].pieces.iter().flat_map(|piece| &self.tokens[piece.clone()]);
                tokens.extend(argument.map(|&pasted| Token {
                    span: token.span,
                    line: LineBreak::None,
                    ..pasted
                }));
                // Spaced, so that `c!x` stays a plain send when `x` is `!y`.
                tokens[first] = Token { spaced: true, line: token.line, ..tokens[first] };
            } else {
                tokens.push(token);
            }
            origins.resize(tokens.len(), origin);
        }
        tokens.push(Token::end(tokens[tokens.len() - 1].span));
        Ok((tokens, origins))
    }

    pub(super) fn weight_of(&self, tokens: Range<usize>) -> usize {
        self.tokens[tokens].iter().map(|token| self.symbols.weight(token)).sum()
    }

    pub(super) fn return_statement(&mut self) -> Fallible<StatementKind> {
        let span = self.advance();
        let Some((target, weight)) = self.call.as_ref().and_then(|call| call.target.clone()) else {
            let error = Diagnostic::error(span, "this `return` has no variable to assign to");
            return Err(
                self.fail(error.with_help("`return` belongs in an inline that is called as `x = name(...)`"))
            );
        };
        self.charge(weight)?;
        Ok(StatementKind::Assign(target, self.expression()?))
    }
}
