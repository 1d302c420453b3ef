//! The top level of a model.

use std::mem::replace;

use super::{Fallible, Meaning, Parser, Stop};
use crate::syntax::ast::{Body, Declaration, Expression, ExpressionKind, Item, Name, Proctype};
use crate::syntax::token::Kind;
use crate::syntax::{Diagnostic, limits};

impl Parser<'_> {
    pub(super) fn items(&mut self) -> Fallible {
        for pair in self.model.windows(2) {
            if matches!(pair[0].kind, Kind::Proctype | Kind::DProctype) && pair[1].kind == Kind::Name {
                self.meanings[pair[1].symbol.index()] = Meaning::LaterProctype;
            }
        }
        loop {
            self.eat_separators();
            if self.kind == Kind::End {
                return Ok(());
            }
            let start = self.next;
            self.item_is_damaged = false;
            match self.item() {
                Ok(()) => {}
                Err(Stop::Everything) => return Err(Stop::Everything),
                Err(_) => self.recover_from_item(start),
            }
            // What follows a damaged body may be the rest of that body.
            if self.item_is_damaged && !self.at_item() {
                self.recover_from_item(start);
            }
        }
    }

    fn at_item(&self) -> bool {
        super::opens_item(self.kind)
            || matches!(self.kind, Kind::Ltl | Kind::EmbeddedC)
            || self.at_declaration()
    }

    fn item(&mut self) -> Fallible {
        let item = match self.kind {
            Kind::Active | Kind::Proctype | Kind::DProctype => self.proctype()?,
            Kind::Init => self.init()?,
            Kind::Never => {
                let span = self.advance();
                let name = self.optional_name()?;
                self.in_claim = true;
                let body = self.body()?;
                self.in_claim = false;
                Item::Never { name, body, span }
            }
            Kind::Trace | Kind::NoTrace => {
                Item::Trace { negated: self.kind == Kind::NoTrace, span: self.advance(), body: self.body()? }
            }
            Kind::Typedef => self.typedef()?,
            Kind::Ltl => return self.ltl(),
            Kind::Inline => return self.inline_definition(),
            _ if self.at_mtype_list() => self.mtype_list()?,
            _ if self.at_declaration() => Item::Variables(self.declarations()?),
            _ => return Err(self.unexpected("a declaration, a proctype, `init`, an inline or a property")),
        };
        self.items.push(item);
        Ok(())
    }

    fn optional_name(&mut self) -> Fallible<Option<Name>> {
        (self.kind == Kind::Name).then(|| self.name("a name")).transpose()
    }

    fn proctype(&mut self) -> Fallible<Item> {
        let span = self.token().span;
        let active = self.after(Kind::Active, |this| {
            Ok(this.index()?.unwrap_or_else(|| Expression::new(ExpressionKind::Number(1), span)))
        })?;
        let deterministic = self.eat(Kind::DProctype);
        if !deterministic {
            self.expect(Kind::Proctype, "`proctype`")?;
        }
        Ok(Item::Proctype(Box::new(Proctype {
            name: self.declare(Meaning::Proctype, "a name for the proctype")?,
            active,
            deterministic,
            parameters: self.parenthesised(Self::parameters)?,
            priority: self.priority()?,
            provided: self.after(Kind::Provided, |this| this.parenthesised(Self::expression))?,
            body: self.body()?,
        })))
    }

    fn parameters(&mut self) -> Fallible<Vec<Declaration>> {
        let parameters = self.declaration_groups(Kind::CloseParenthesis, "`;` or `)`")?;
        match parameters.iter().find(|parameter| parameter.initialiser.is_some()) {
            Some(parameter) => {
                Err(self
                    .fail(Diagnostic::error(parameter.name.span, "a parameter cannot have an initial value")))
            }
            None => Ok(parameters),
        }
    }

    fn init(&mut self) -> Fallible<Item> {
        let span = self.advance();
        Ok(Item::Proctype(Box::new(Proctype {
            name: Name { text: "init".to_owned(), span },
            active: Some(Expression::new(ExpressionKind::Number(1), span)),
            deterministic: false,
            parameters: Vec::new(),
            priority: self.priority()?,
            provided: None,
            body: self.body()?,
        })))
    }

    fn body(&mut self) -> Fallible<Body> {
        self.lines_separate = true;
        let statements = self.block()?;
        self.lines_separate = false;
        self.eat(Kind::LineEnd);
        Ok(Body { statements, closing_brace: self.previous().span })
    }

    fn typedef(&mut self) -> Fallible<Item> {
        self.advance();
        let name = self.declare(Meaning::Typedef, "a name for the type")?;
        self.expect(Kind::OpenBrace, "`{`")?;
        if self.kind == Kind::CloseBrace {
            return Err(self.unexpected("a field"));
        }
        self.lines_separate = true;
        let fields = self.declaration_groups(Kind::CloseBrace, "`;` or `}`")?;
        self.lines_separate = false;
        self.advance();
        self.fields.extend(fields.iter().map(|field| field.name.text.clone()));
        Ok(Item::Typedef { name, fields })
    }

    /// Adds an `ltl` block to the items. Spin takes one even from the middle of a body.
    pub(super) fn ltl(&mut self) -> Fallible {
        let span = self.advance();
        let name = self.optional_name()?;
        self.eat(Kind::LineEnd);
        let lines_separate = replace(&mut self.lines_separate, false);
        self.in_formula = true;
        let start = self.next + 1;
        let formula = self.expect(Kind::OpenBrace, "`{`").and_then(|_| self.formula());
        (self.lines_separate, self.in_formula) = (lines_separate, false);
        let formula = formula?;
        let last = (start..self.next).rfind(|&index| self.tokens[index].kind != Kind::Semicolon);
        let text = self.text(start..last.unwrap_or(start) + 1, limits::FORMULA_TEXT);
        if self.kind == Kind::End {
            // Spin supplies the brace.
            self.report.add(Diagnostic::warning(span, "the file ends before this formula's `}`"));
        } else {
            self.expect(Kind::CloseBrace, "an operator or `}`")?;
        }
        self.items.push(Item::Ltl { name, formula, text, span });
        Ok(())
    }

    pub(super) fn formula(&mut self) -> Fallible<Expression> {
        let formula = self.expression()?;
        self.skip_until(|kind| kind != Kind::Semicolon);
        Ok(formula)
    }
}
