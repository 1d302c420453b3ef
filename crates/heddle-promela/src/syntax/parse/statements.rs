//! Statements and their sequences.

use super::{Fallible, Meaning, Parser, Stop, is_separator, opens_item};
use crate::syntax::ast::{
    BinaryOperator, Expression, ExpressionKind, Name, Reference, Statement, StatementKind,
};
use crate::syntax::diagnostic::quoted;
use crate::syntax::token::{Kind, unescape};
use crate::syntax::{Diagnostic, limits};

impl Parser<'_> {
    /// Statements in braces.
    pub(super) fn block(&mut self) -> Fallible<Vec<Statement>> {
        let opener = self.next;
        self.expect(Kind::OpenBrace, "`{`")?;
        let statements = self.nested(Self::sequence)?;
        if self.eat(Kind::CloseBrace) { Ok(statements) } else { Err(self.unclosed(opener, "`}`")) }
    }

    fn block_after_keyword(&mut self) -> Fallible<Vec<Statement>> {
        self.advance();
        self.block()
    }

    fn sequence(&mut self) -> Fallible<Vec<Statement>> {
        let mut statements = Vec::with_capacity(1);
        loop {
            let start = self.next;
            match self.separated_step(&mut statements) {
                Err(Stop::Statement) => self.recover_from_statement(start)?,
                other => other?,
            }
            self.eat_separators();
            if self.at_sequence_end() {
                return Ok(statements);
            }
        }
    }

    fn at_sequence_end(&self) -> bool {
        matches!(self.kind, Kind::CloseBrace | Kind::DoubleColon | Kind::Fi | Kind::Od | Kind::End)
            || opens_item(self.kind)
    }

    /// Reads one step, and checks that another may start after it.
    fn separated_step(&mut self, statements: &mut Vec<Statement>) -> Fallible {
        if self.kind == Kind::Ltl {
            return self.ltl();
        }
        let statement = self.step()?;
        let last = match &statement.kind {
            StatementKind::Unless { escape, .. } => &escape.kind,
            kind => kind,
        };
        let is_closed = self.previous().kind == Kind::CloseBrace
            || matches!(
                last,
                StatementKind::Else | StatementKind::Block(_) | StatementKind::Select { literal: true, .. }
            );
        statements.push(statement);
        if is_separator(self.kind)
            || self.at_sequence_end()
            || is_closed
            || self.token().starts_line()
            || self.kind == Kind::Ltl
        {
            Ok(())
        } else {
            Err(self.unexpected("`;` or `->`"))
        }
    }

    fn step(&mut self) -> Fallible<Statement> {
        let start = self.next;
        if self.at_mtype_list() {
            return Err(
                self.fail(Diagnostic::error(self.token().span, "an `mtype` list belongs outside any body"))
            );
        }
        if self.at_declaration() {
            let kind = StatementKind::Declare(self.declarations()?);
            return Ok(self.statement_from(start, kind));
        }
        if self.eat(Kind::Xr) || self.eat(Kind::Xs) {
            let kind = StatementKind::Exclusive(self.list(Self::reference)?);
            return Ok(self.statement_from(start, kind));
        }
        let body = self.labelled_statement()?;
        if self.token().kind != Kind::Unless {
            return Ok(body);
        }
        self.eat(Kind::LineEnd);
        let keyword = self.next;
        self.advance();
        let kind =
            StatementKind::Unless { body: Box::new(body), escape: Box::new(self.labelled_statement()?) };
        Ok(self.statement_at(keyword, kind))
    }

    /// A statement shown as all its tokens from `start` on.
    pub(super) fn statement_from(&self, start: usize, kind: StatementKind) -> Statement {
        Statement { labels: Vec::new(), kind, span: self.span_from(start), text: self.text_from(start) }
    }

    /// A statement shown as its keyword.
    fn statement_at(&self, keyword: usize, kind: StatementKind) -> Statement {
        let keyword = &self.tokens[keyword];
        Statement {
            labels: Vec::new(),
            kind,
            span: keyword.span,
            text: self.symbols.spelling(keyword).to_owned(),
        }
    }

    fn labelled_statement(&mut self) -> Fallible<Statement> {
        let mut labels: Vec<Name> = Vec::new();
        while self.at_label() {
            if labels.len() == limits::NESTING {
                return Err(self.past_limit("too many labels on one statement", limits::NESTING, "labels"));
            }
            labels.push(self.name("a label")?);
            self.eat(Kind::LineEnd);
            self.advance();
        }
        let Some(span) = labels.last().map(|label| label.span) else { return self.statement() };
        if self.at_declaration() || matches!(self.kind, Kind::Xr | Kind::Xs) {
            let error = Diagnostic::error(span, "a declaration cannot have a label");
            return Err(self.fail(error.with_help("put `skip;` after the label")));
        }
        if is_separator(self.kind) || self.at_sequence_end() || self.kind == Kind::Unless {
            let kind = StatementKind::Condition(Expression::new(ExpressionKind::Number(1), span));
            return Ok(Statement { labels, kind, span, text: "skip".to_owned() });
        }
        Ok(Statement { labels, ..self.statement()? })
    }

    /// `P:x` reads a variable of the proctype `P`. Before `P` is declared Spin sees a label there,
    /// which only in a claim is the less likely meaning.
    fn at_label(&self) -> bool {
        if self.kind != Kind::Name || self.ahead(1).kind != Kind::Colon {
            return false;
        }
        let is_remote =
            self.at_name_of(Meaning::Proctype) || (self.in_claim && self.at_name_of(Meaning::LaterProctype));
        !(is_remote && self.ahead(2).kind == Kind::Name)
    }

    fn statement(&mut self) -> Fallible<Statement> {
        let start = self.next;
        let kind = match self.kind {
            Kind::If => StatementKind::If(self.options(Kind::Fi, "`::` or `fi`")?),
            Kind::Do => StatementKind::Do(self.options(Kind::Od, "`::` or `od`")?),
            Kind::OpenBrace => StatementKind::Block(self.block()?),
            Kind::Atomic => StatementKind::Atomic(self.block_after_keyword()?),
            Kind::DStep => StatementKind::DStep(self.block_after_keyword()?),
            Kind::For => return self.for_loop(),
            _ if self.at_inline_call() => return self.inline_call(start, None),
            Kind::Name => return self.statement_on_variable(),
            _ => {
                let kind = self.simple_statement()?;
                return Ok(self.statement_from(start, kind));
            }
        };
        Ok(self.statement_at(start, kind))
    }

    fn options(&mut self, close: Kind, expected: &str) -> Fallible<Vec<Vec<Statement>>> {
        let opener = self.next;
        self.advance();
        if self.kind != Kind::DoubleColon {
            return Err(self.unexpected("`::`"));
        }
        let mut options = Vec::new();
        while self.eat(Kind::DoubleColon) {
            options.push(self.nested(Self::sequence)?);
        }
        if self.eat(close) { Ok(options) } else { Err(self.unclosed(opener, expected)) }
    }

    fn simple_statement(&mut self) -> Fallible<StatementKind> {
        let keyword = self.kind;
        Ok(match keyword {
            Kind::Select => self.select()?,
            Kind::Return => self.return_statement()?,
            _ if self.eat(Kind::Else) => StatementKind::Else,
            _ if self.eat(Kind::Break) => StatementKind::Break,
            _ if self.eat(Kind::Goto) => StatementKind::Goto(self.name("a label")?),
            _ if self.eat(Kind::Assert) => StatementKind::Assert(self.expression()?),
            _ if self.eat(Kind::Printm) => StatementKind::Printm(self.parenthesised(Self::expression)?),
            _ if self.eat(Kind::Printf) => self.parenthesised(|this| {
                let literal = this.spelling();
                this.expect(Kind::String, "a format string")?;
                let arguments =
                    this.after(Kind::Comma, |this| this.list(Self::expression))?.unwrap_or_default();
                Ok(StatementKind::Printf { format: unescape(literal), arguments })
            })?,
            _ if self.eat(Kind::SetPriority) => self.parenthesised(|this| {
                let pid = this.expression()?;
                this.expect(Kind::Comma, "`,`")?;
                Ok(StatementKind::SetPriority { pid, priority: this.expression()? })
            })?,
            kind if super::expressions::opens_expression(kind) => {
                StatementKind::Condition(self.expression()?)
            }
            _ => return Err(self.unexpected("a statement")),
        })
    }

    /// An assignment, a send, a receive, or a condition that opens with a name.
    fn statement_on_variable(&mut self) -> Fallible<Statement> {
        let start = self.next;
        self.refuse_unknown_name()?;
        let expression = self.expression()?;
        let acts = matches!(
            self.kind,
            Kind::Assign | Kind::Increment | Kind::Decrement | Kind::Bang | Kind::Question
        );
        let kind = match *expression.kind {
            ExpressionKind::Reference(target) if acts => match self.kind {
                Kind::Bang => self.send(target)?,
                Kind::Question => self.receive(target)?,
                Kind::Increment => self.count(target, BinaryOperator::Add),
                Kind::Decrement => self.count(target, BinaryOperator::Subtract),
                _ => {
                    self.advance();
                    if self.at_inline_call() {
                        return self.inline_call(start, Some(target));
                    }
                    self.refuse_unknown_name()?;
                    StatementKind::Assign(target, self.expression()?)
                }
            },
            _ => StatementKind::Condition(expression),
        };
        Ok(self.statement_from(start, kind))
    }

    /// Explains `f(x)` and `T x` where `f` is no inline and `T` no type.
    fn refuse_unknown_name(&mut self) -> Fallible {
        let follower = self.ahead(1);
        if self.kind != Kind::Name || follower.starts_line() {
            return Ok(());
        }
        let (what, help) = match follower.kind {
            Kind::OpenParenthesis if self.at_proctype_name() => ("an inline", "start a process with `run`"),
            Kind::OpenParenthesis => {
                ("an inline or a macro", "each must be defined before the proctype that uses it")
            }
            Kind::Name if self.previous().kind != Kind::Assign => {
                ("a type", "a typedef must come before its first use")
            }
            _ => return Ok(()),
        };
        let error =
            Diagnostic::error(self.token().span, format!("{} is not {what}", quoted(self.spelling())));
        Err(self.fail(error.with_help(help)))
    }

    /// `++` or `--`.
    fn count(&mut self, target: Reference, operator: BinaryOperator) -> StatementKind {
        let one = Expression::new(ExpressionKind::Number(1), self.advance());
        let span = self.sources.join(target.span, one.span);
        let old = Expression::new(ExpressionKind::Reference(target.clone()), target.span);
        StatementKind::Assign(target, Expression::new(ExpressionKind::Binary(operator, old, one), span))
    }

    fn for_loop(&mut self) -> Fallible<Statement> {
        let start = self.next;
        self.advance();
        let kind = self.parenthesised(|this| {
            let variable = this.reference()?;
            if this.spelling() == "in" {
                this.advance();
                return Ok(StatementKind::ForIn {
                    element: variable,
                    collection: this.reference()?,
                    body: Vec::new(),
                });
            }
            let (from, to) = this.range("`:` or `in`")?;
            Ok(StatementKind::ForRange { counter: variable, from, to, body: Vec::new() })
        })?;
        let mut statement = self.statement_from(start, kind);
        self.eat_separators();
        if let StatementKind::ForIn { body, .. } | StatementKind::ForRange { body, .. } = &mut statement.kind
        {
            *body = self.block()?;
        }
        Ok(statement)
    }

    fn select(&mut self) -> Fallible<StatementKind> {
        self.advance();
        let start = self.next;
        let (target, (from, to)) = self.parenthesised(|this| Ok((this.reference()?, this.range("`:`")?)))?;
        let header = &self.tokens[start + 1..self.next];
        let plain =
            [Kind::Name, Kind::Colon, Kind::Number, Kind::DoubleDot, Kind::Number, Kind::CloseParenthesis];
        let literal = self.call.is_none()
            && header.iter().map(|token| token.kind).eq(plain)
            && !header.iter().any(|token| token.starts_line())
            && !target.path[0].name.text.contains('_');
        Ok(StatementKind::Select { target, from, to, literal })
    }

    /// `: from .. to`.
    fn range(&mut self, expected: &str) -> Fallible<(Expression, Expression)> {
        self.expect(Kind::Colon, expected)?;
        let from = self.expression()?;
        self.expect(Kind::DoubleDot, "`..`")?;
        Ok((from, self.expression()?))
    }
}
