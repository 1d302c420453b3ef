//! Variables, fields, parameters and `mtype` lists.

use super::{Fallible, Meaning, Parser};
use crate::syntax::Diagnostic;
use crate::syntax::ast::{Declaration, Initialiser, Item, Name, Type};
use crate::syntax::token::Kind;

impl Parser<'_> {
    pub(super) fn at_declaration(&self) -> bool {
        matches!(self.kind, Kind::Hidden | Kind::Show | Kind::Local) || self.at_type()
    }

    fn at_type(&self) -> bool {
        self.kind == Kind::Mtype || basic_type(self.kind).is_some() || self.at_name_of(Meaning::Typedef)
    }

    pub(super) fn at_mtype_list(&self) -> bool {
        let opens_list = |distance| matches!(self.ahead(distance).kind, Kind::Assign | Kind::OpenBrace);
        self.kind == Kind::Mtype && opens_list(if self.ahead(1).kind == Kind::Colon { 3 } else { 1 })
    }

    pub(super) fn mtype_list(&mut self) -> Fallible<Item> {
        let set = self.mtype_set()?;
        self.eat(Kind::Assign);
        let names = self.enclosed(Kind::OpenBrace, |this| {
            let mut names = Vec::new();
            // Commas are optional, and may repeat.
            while names.is_empty() || this.kind != Kind::CloseBrace {
                this.mtype_places.insert(this.token().symbol, this.next);
                names.push(this.name("a name for a message type")?);
                this.skip_until(|kind| kind != Kind::Comma);
            }
            Ok(names)
        })?;
        Ok(Item::Mtype { set, names })
    }

    /// Reads `mtype` or `mtype:name`.
    fn mtype_set(&mut self) -> Fallible<Option<Name>> {
        self.advance();
        self.after(Kind::Colon, |this| this.name("the name of an mtype"))
    }

    /// Declarations with separators between them, up to `close`.
    pub(super) fn declaration_groups(&mut self, close: Kind, expected: &str) -> Fallible<Vec<Declaration>> {
        let mut declarations = Vec::new();
        while self.kind != close {
            // Spin lets an `mtype` list stand among a typedef's fields.
            if close == Kind::CloseBrace && self.at_mtype_list() {
                let list = self.mtype_list()?;
                self.items.push(list);
            } else {
                declarations.extend(self.declarations()?);
            }
            let after_brace = self.previous().kind == Kind::CloseBrace;
            if !self.eat_separators() && !after_brace && self.kind != close {
                return Err(self.unexpected(expected));
            }
        }
        Ok(declarations)
    }

    /// A type and its variables, as in `hidden byte a, b[2] = 1`.
    pub(super) fn declarations(&mut self) -> Fallible<Vec<Declaration>> {
        let start = self.next;
        let hidden = self.kind == Kind::Hidden;
        if matches!(self.kind, Kind::Hidden | Kind::Show | Kind::Local) {
            self.advance();
        }
        let ty = self.type_name()?;
        let prefix = self.text_from(start);
        let weight = self.weight_of(start..self.next);
        self.list(|this| {
            if this.previous().kind == Kind::Comma {
                this.charge(weight - 1)?;
                if this.at_type() {
                    let error = Diagnostic::error(this.token().span, "expected a name, found a type");
                    return Err(this.fail(error.with_help("put `;` before a new type, not `,`")));
                }
            }
            this.variable(&ty, hidden, &prefix)
        })
    }

    fn variable(&mut self, ty: &Type, hidden: bool, prefix: &str) -> Fallible<Declaration> {
        let start = self.next;
        let name = match self.at_name_of(Meaning::LaterProctype) {
            // Until that proctype comes, the name is this variable's.
            true => self.declare(Meaning::Plain, "a name")?,
            false => self.name("a name")?,
        };
        let length = self.index()?;
        let width = if length.is_none() { self.after(Kind::Colon, Self::operand)? } else { None };
        let initialiser = self.after(Kind::Assign, Self::initialiser)?;
        let text = [prefix, " ", &self.text_from(start)].concat();
        Ok(Declaration { name, ty: ty.clone(), hidden, length, width, initialiser, text })
    }

    fn initialiser(&mut self) -> Fallible<Initialiser> {
        if let Some(capacity) = self.index()? {
            self.eat(Kind::LineEnd);
            self.expect(Kind::Of, "`of`")?;
            let fields = self.enclosed(Kind::OpenBrace, |this| this.list(Self::type_name))?;
            Ok(Initialiser::Channel { capacity, fields })
        } else if self.kind == Kind::OpenBrace {
            self.enclosed(Kind::OpenBrace, |this| this.list(Self::expression)).map(Initialiser::List)
        } else {
            self.expression().map(Initialiser::Value)
        }
    }

    fn type_name(&mut self) -> Fallible<Type> {
        if let Some(ty) = basic_type(self.kind) {
            self.advance();
            Ok(ty)
        } else if self.kind == Kind::Mtype {
            self.mtype_set().map(Type::Mtype)
        } else if self.at_name_of(Meaning::Typedef) {
            self.name("a type").map(Type::Struct)
        } else {
            Err(self.unexpected("a type"))
        }
    }
}

fn basic_type(kind: Kind) -> Option<Type> {
    Some(match kind {
        Kind::Bit => Type::Bit,
        Kind::Bool => Type::Bool,
        Kind::Byte | Kind::Pid => Type::Byte,
        Kind::Short => Type::Short,
        Kind::Int => Type::Int,
        Kind::Unsigned => Type::Unsigned,
        Kind::Chan => Type::Chan,
        _ => return None,
    })
}
