//! Sends, receives and polls.

use super::{Fallible, Parser};
use crate::syntax::ast::{Receive, ReceiveArgument, Reference, StatementKind};
use crate::syntax::token::Kind;

impl Parser<'_> {
    pub(super) fn send(&mut self, channel: Reference) -> Fallible<StatementKind> {
        let sorted = self.channel_operator();
        let mut arguments = self.list(Self::expression)?;
        if arguments.len() == 1 && self.kind == Kind::OpenParenthesis {
            arguments.extend(self.parenthesised(|this| this.list(Self::expression))?);
        }
        Ok(StatementKind::Send { channel, sorted, arguments })
    }

    pub(super) fn receive(&mut self, channel: Reference) -> Fallible<StatementKind> {
        let random = self.channel_operator();
        let keep = self.eat(Kind::Less);
        let arguments = self.receive_arguments()?;
        if keep {
            self.expect(Kind::Greater, "`>`")?;
        }
        Ok(StatementKind::Receive { receive: Receive { channel, random, arguments }, keep })
    }

    pub(super) fn at_poll(&self) -> bool {
        self.kind == Kind::Question
            && self.ahead(1 + usize::from(self.is_doubled())).kind == Kind::OpenBracket
    }

    pub(super) fn poll(&mut self, channel: Reference) -> Fallible<Receive> {
        let random = self.channel_operator();
        Ok(Receive { channel, random, arguments: self.enclosed(Kind::OpenBracket, Self::receive_arguments)? })
    }

    /// Steps over `!`, `?`, `!!` or `??`, and tells whether it was one of the last two.
    fn channel_operator(&mut self) -> bool {
        let doubled = self.is_doubled();
        self.seek(self.next + 1 + usize::from(doubled));
        doubled
    }

    fn is_doubled(&self) -> bool {
        self.ahead(1).kind == self.kind && !self.ahead(1).spaced
    }

    /// Parentheses only group: `a(b, c)` and `(a, b), c` both give three arguments.
    fn receive_arguments(&mut self) -> Fallible<Vec<ReceiveArgument>> {
        let mut arguments = Vec::new();
        self.add_receive_arguments(&mut arguments)?;
        Ok(arguments)
    }

    fn add_receive_arguments(&mut self, arguments: &mut Vec<ReceiveArgument>) -> Fallible {
        loop {
            if self.kind != Kind::OpenParenthesis {
                arguments.push(self.receive_argument()?);
            }
            if self.kind == Kind::OpenParenthesis {
                self.parenthesised(|this| this.add_receive_arguments(arguments))?;
            }
            if !self.eat(Kind::Comma) {
                return Ok(());
            }
        }
    }

    fn receive_argument(&mut self) -> Fallible<ReceiveArgument> {
        match self.kind {
            Kind::Name => self.reference().map(ReceiveArgument::Reference),
            Kind::Number | Kind::Character | Kind::True | Kind::False | Kind::Skip | Kind::Minus => {
                self.operand().map(ReceiveArgument::Match)
            }
            Kind::Eval => {
                self.advance();
                self.parenthesised(Self::expression).map(ReceiveArgument::Match)
            }
            _ => Err(self.unexpected("a variable, a constant or `eval`")),
        }
    }
}
