//! The grammar of conditions and formulas. A host language reads its own statements with the same parser.

use super::lexer::{self, Class, Token};
use super::syntax::DEEPEST_NESTING;
use super::{Error, Form, Operator, Span, Step, Syntax, Value};

const PREFIXES: [(&[&str], Form); 3] = [
    (&["always", "[]", "G"], Form::Always),
    (&["eventually", "<>", "F"], Form::Eventually),
    (&["next", "X"], Form::Next),
];
const INFIXES: [(&[&str], Form); 3] = [
    (&["until", "U"], Form::Until),
    (&["weakuntil", "W"], Form::WeakUntil),
    (&["release", "V", "R"], Form::Release),
];
const ARROWS: [(&[&str], Form); 2] =
    [(&["->", "implies"], Form::Implies), (&["<->", "equivalent"], Form::Equivalent)];

pub struct Parser<'a> {
    tokens: Vec<Token<'a>>,
    next: usize,
    depth: usize,
    /// Outside a formula the temporal words are ordinary names.
    temporal: bool,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str) -> Result<Self, Error> {
        Ok(Self { tokens: lexer::tokens(text)?, next: 0, depth: 0, temporal: false })
    }

    pub fn condition(&mut self) -> Result<Syntax, Error> {
        self.temporal = false;
        self.expression()
    }

    /// A condition in which temporal operators may occur.
    pub fn formula(&mut self) -> Result<Syntax, Error> {
        self.temporal = true;
        self.expression()
    }

    pub fn is_at_end(&self) -> bool {
        self.token(0).class == Class::End
    }

    /// The text of the token that is `ahead` of the next one.
    pub fn peek(&self, ahead: usize) -> &'a str {
        self.token(ahead).text
    }

    /// That of the next token.
    pub fn span(&self) -> Span {
        self.token(0).span.clone()
    }

    /// From `start` to the end of the last token that was taken.
    pub fn since(&self, start: usize) -> Span {
        start..self.tokens[self.next.saturating_sub(1)].span.end.max(start)
    }

    pub fn take(&mut self, text: &str) -> bool {
        let is_there = self.peek(0) == text;
        self.next += usize::from(is_there);
        is_there
    }

    pub fn expect(&mut self, text: &str) -> Result<(), Error> {
        if self.take(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    pub fn expected(&self, wanted: &str) -> Error {
        let found = if self.is_at_end() { "the end".to_owned() } else { format!("`{}`", self.peek(0)) };
        Error::new(self.span(), format!("expected {wanted}, but found {found}"))
    }

    /// A word, or quoted text.
    pub fn name(&mut self) -> Result<String, Error> {
        let name = match self.token(0).class {
            Class::Word => self.peek(0).to_owned(),
            Class::Quoted => lexer::unquote(self.peek(0)),
            _ => return Err(self.expected("a name")),
        };
        self.next += 1;
        Ok(name)
    }

    fn token(&self, ahead: usize) -> &Token<'a> {
        &self.tokens[(self.next + ahead).min(self.tokens.len() - 1)]
    }

    /// A word before a colon is the host's label, whatever it spells.
    fn take_any(&mut self, texts: &[&str]) -> bool {
        self.peek(1) != ":" && texts.iter().any(|text| self.take(text))
    }

    fn take_form(&mut self, table: &[(&[&str], Form)]) -> Option<Form> {
        table.iter().find(|(texts, _)| self.take_any(texts)).map(|(_, form)| form.clone())
    }

    fn take_attached(&mut self, text: &str) -> bool {
        self.tokens[self.next - 1].span.end == self.span().start && self.take(text)
    }

    fn node(&self, start: usize, form: Form, operands: Vec<Syntax>) -> Result<Syntax, Error> {
        Syntax::new(form, operands, self.since(start))
    }

    fn nested(&mut self, inner: fn(&mut Self) -> Result<Syntax, Error>) -> Result<Syntax, Error> {
        if self.depth == DEEPEST_NESTING {
            return Err(Error::too_deep(self.span()));
        }
        self.depth += 1;
        let syntax = inner(self);
        self.depth -= 1;
        syntax
    }

    fn expression(&mut self) -> Result<Syntax, Error> {
        self.nested(|parser| parser.ungrouped(&ARROWS, Self::disjunction))
    }

    /// Tools disagree on which way these operators group, so a chain of them needs parentheses.
    fn ungrouped(
        &mut self,
        table: &[(&[&str], Form)],
        operand: fn(&mut Self) -> Result<Syntax, Error>,
    ) -> Result<Syntax, Error> {
        let start = self.span().start;
        let left = operand(self)?;
        let Some(form) = self.take_form(table) else { return Ok(left) };
        let right = operand(self)?;
        let after = self.span();
        if self.take_form(table).is_some() {
            return Err(Error::new(after, "put parentheses to say which of the two operators comes first"));
        }
        self.node(start, form, vec![left, right])
    }

    fn disjunction(&mut self) -> Result<Syntax, Error> {
        self.junction(&["||", "or"], Form::Any, |parser| {
            parser.junction(&["&&", "and"], Form::All, |parser| {
                parser.ungrouped(if parser.temporal { &INFIXES } else { &[] }, Self::prefixed)
            })
        })
    }

    fn junction(
        &mut self,
        signs: &[&str],
        form: Form,
        operand: fn(&mut Self) -> Result<Syntax, Error>,
    ) -> Result<Syntax, Error> {
        let start = self.span().start;
        let mut operands = vec![operand(self)?];
        while self.take_any(signs) {
            operands.push(operand(self)?);
        }
        if operands.len() == 1 { Ok(operands.remove(0)) } else { self.node(start, form, operands) }
    }

    fn prefixed(&mut self) -> Result<Syntax, Error> {
        let start = self.span().start;
        let temporal = self.take_form(if self.temporal { &PREFIXES } else { &[] });
        let Some(form) = temporal.or_else(|| self.take_any(&["!", "not"]).then_some(Form::Not)) else {
            return self.comparison();
        };
        let operand = self.nested(Self::prefixed)?;
        self.node(start, form, vec![operand])
    }

    fn comparison(&mut self) -> Result<Syntax, Error> {
        let start = self.span().start;
        let left = self.sum()?;
        let sign = self.peek(0);
        if self.take_any(&["in"]) {
            self.expect("[")?;
            let operands = [vec![left], self.list("]")?].concat();
            return self.node(start, Form::OneOf, operands);
        }
        if self.take_any(&["==", "=", "!=", "contains", "matches"]) {
            let form = match sign {
                "contains" => Form::Binary(Operator::Contains),
                "matches" => Form::Matches,
                _ => Form::Binary(Operator::Equal),
            };
            let operands = vec![left, self.sum()?];
            let test = self.node(start, form, operands)?;
            return if sign == "!=" { self.node(start, Form::Not, vec![test]) } else { Ok(test) };
        }
        let Some((first, middle)) = self.inequality(&left)? else { return Ok(left) };
        match self.inequality(&middle)? {
            Some((second, _)) => self.node(start, Form::All, vec![first, second]),
            None => Ok(first),
        }
    }

    /// The inequality that starts with `left`, if one does, and its right side.
    fn inequality(&mut self, left: &Syntax) -> Result<Option<(Syntax, Syntax)>, Error> {
        let sign = self.peek(0);
        if !self.take_any(&["<", "<=", ">", ">="]) {
            return Ok(None);
        }
        let right = self.sum()?;
        let mut operands = vec![left.clone(), right.clone()];
        if sign.starts_with('>') {
            operands.reverse();
        }
        let operator = if sign.ends_with('=') { Operator::LessOrEqual } else { Operator::Less };
        Ok(Some((self.node(left.span.start, Form::Binary(operator), operands)?, right)))
    }

    fn sum(&mut self) -> Result<Syntax, Error> {
        use Operator::{Add, Divide, Multiply, Remainder, Subtract};
        self.arithmetic(&[("+", Add), ("-", Subtract)], |parser| {
            parser.arithmetic(&[("*", Multiply), ("/", Divide), ("%", Remainder)], Self::primary)
        })
    }

    fn arithmetic(
        &mut self,
        table: &[(&str, Operator)],
        operand: fn(&mut Self) -> Result<Syntax, Error>,
    ) -> Result<Syntax, Error> {
        let start = self.span().start;
        let mut left = operand(self)?;
        while let Some(&(_, operator)) = table.iter().find(|(sign, _)| self.take(sign)) {
            let right = operand(self)?;
            left = self.node(start, Form::Binary(operator), vec![left, right])?;
        }
        Ok(left)
    }

    fn primary(&mut self) -> Result<Syntax, Error> {
        let Token { class, text, span } = self.token(0).clone();
        if self.take("(") {
            let inner = self.expression()?;
            self.expect(")")?;
            return Ok(inner);
        }
        if self.take("-") {
            let zero = self.node(span.start, Form::Constant(Value::Integer(0)), Vec::new())?;
            let operand = self.nested(Self::primary)?;
            return self.node(span.start, Form::Binary(Operator::Subtract), vec![zero, operand]);
        }
        let constant = match (class, text) {
            (Class::Number, _) => Value::number(&text.replace('_', ""))
                .ok_or_else(|| Error::new(span.clone(), "this number is too large"))?,
            (Class::Quoted, _) => Value::text(lexer::unquote(text)),
            (Class::Word, "true" | "false") => Value::Truth(text == "true"),
            (Class::Word, "null") => Value::Null,
            (Class::Word, _) => return self.path_or_call(),
            _ => return Err(self.expected("a name, a number or `(`")),
        };
        self.next += 1;
        self.node(span.start, Form::Constant(constant), Vec::new())
    }

    fn path_or_call(&mut self) -> Result<Syntax, Error> {
        let start = self.span().start;
        let name = self.name()?;
        if self.take_attached("(") {
            let operands = self.list(")")?;
            return self.node(start, Form::Call(name), operands);
        }
        let mut steps = Vec::new();
        loop {
            if self.take_attached(".") {
                steps.push(Step::Field(self.name()?));
            } else if self.take_attached("[") {
                steps.push(match self.peek(0).parse() {
                    Ok(index) if self.take(self.peek(0)) => Step::Index(index),
                    _ if self.token(0).class == Class::Quoted => Step::Field(self.name()?),
                    _ => return Err(self.expected("a place in a list, from 0, or a quoted name")),
                });
                self.expect("]")?;
            } else {
                return self.node(start, Form::Path(name, steps), Vec::new());
            }
        }
    }

    fn list(&mut self, close: &str) -> Result<Vec<Syntax>, Error> {
        let mut items = vec![self.expression()?];
        while self.take(",") {
            items.push(self.expression()?);
        }
        self.expect(close)?;
        Ok(items)
    }
}
