//! Builds the elements and the variables of one body.

use heddle_model::{Format, Marks, Width};

use super::elements::{Element, Elements, Escape, Kind};
use super::scope::{Moment, Origin, Scope};
use super::sugar::{Header, Loop, number, skip, value};
use super::types::{Scalar, Shape, Symbol, Types, redeclared};
use crate::syntax::ast::{
    BinaryOperator, Body, ChannelQuery, Declaration, Expression, ExpressionKind, Name, Receive,
    ReceiveArgument, Reference, Selector, Statement, StatementKind,
};
use crate::syntax::{Diagnostic, Report, Span, quoted};
use crate::{Fallible, fail};

pub struct Builder<'a> {
    types: &'a Types,
    globals: &'a Scope,
    report: &'a mut Report,
    is_claim: bool,
    locals: Scope,
    elements: Elements,
    /// What is assigned but is not local.
    assigned_globals: Vec<Reference>,
    gotos: Vec<(usize, Name, usize)>,
    /// For each enclosing loop, its `break`s.
    breaks: Vec<Vec<usize>>,
    blocks: Vec<Option<usize>>,
    /// The variables of the open blocks.
    open: Vec<usize>,
    around: Around,
    moment: Moment,
    numbered: i32,
    indivisibles: u32,
}

/// What encloses the statement that is being built.
#[derive(Clone, Copy, Default)]
struct Around {
    block: usize,
    atomic: bool,
    indivisible: Option<u32>,
    escape: Option<usize>,
}

/// The elements of a statement or sequence.
#[derive(Clone, Copy)]
struct Piece {
    first: usize,
    /// Where a label before it points.
    labelled: usize,
    /// Its `next` is the way on.
    last: usize,
}

impl<'a> Builder<'a> {
    pub fn new(types: &'a Types, globals: &'a Scope, report: &'a mut Report, is_claim: bool) -> Self {
        Self {
            types,
            globals,
            report,
            is_claim,
            locals: Scope::default(),
            elements: Elements::default(),
            assigned_globals: Vec::new(),
            gotos: Vec::new(),
            breaks: Vec::new(),
            blocks: vec![None],
            open: Vec::new(),
            around: Around::default(),
            moment: 0,
            numbered: 0,
            indivisibles: 0,
        }
    }

    /// Gives the variables, the elements, and the globals that are assigned.
    pub fn build(mut self, parameters: Vec<Declaration>, body: Body) -> (Scope, Elements, Vec<Reference>) {
        parameters.into_iter().for_each(|parameter| _ = self.declare(parameter, Origin::Parameter));
        let mut statements = body.statements.into_iter().peekable();
        let opens =
            |next: &Statement| matches!(next.kind, StatementKind::Declare(_) | StatementKind::Exclusive(_));
        while let Some(statement) = statements.next_if(opens) {
            if let StatementKind::Declare(declarations) = statement.kind {
                declarations
                    .into_iter()
                    .for_each(|declaration| _ = self.declare(declaration, Origin::Opening));
            }
        }
        let mut pieces = self.pieces(statements.collect());
        if self.is_claim && pieces.is_empty() {
            pieces.push(self.add(Kind::Action(skip(body.closing_brace)), body.closing_brace, String::new()));
        }
        pieces.push(self.add(Kind::End, body.closing_brace, "}".to_owned()));
        self.elements.first = self.chain(pieces, body.closing_brace).first;
        self.elements.resolve(self.gotos, &self.blocks, self.report);
        (self.locals, self.elements, self.assigned_globals)
    }

    fn add(&mut self, kind: Kind, span: Span, text: String) -> Piece {
        let (index, Around { atomic, indivisible, escape, .. }) = (self.elements.all.len(), self.around);
        self.numbered += i32::from(!matches!(kind, Kind::Leave));
        self.elements.all.push(Element {
            kind,
            next: index,
            span,
            text,
            moment: self.moment,
            number: self.numbered,
            marks: Marks::default(),
            labelled: false,
            in_atomic: atomic,
            exclusive: atomic || indivisible.is_some(),
            indivisible,
            escape,
        });
        Piece { first: index, labelled: index, last: index }
    }

    fn link(&mut self, span: Span) -> usize {
        self.add(Kind::Link, span, String::new()).first
    }

    fn connect(&mut self, piece: Piece, next: usize) {
        let last = &mut self.elements.all[piece.last];
        // A jump has a way on of its own.
        if !matches!(last.kind, Kind::Jump) {
            last.next = next;
        }
    }

    fn chain(&mut self, mut pieces: Vec<Piece>, span: Span) -> Piece {
        if pieces.is_empty() {
            pieces.push(self.add(Kind::Action(skip(span)), span, String::new()));
        }
        pieces.windows(2).for_each(|pair| self.connect(pair[0], pair[1].first));
        Piece { last: pieces[pieces.len() - 1].last, ..pieces[0] }
    }

    fn declare(&mut self, declaration: Declaration, origin: Origin) -> Option<usize> {
        let (locals, globals, moment) = (&self.locals, self.globals, self.moment);
        let variable = |name: &str| locals.lookup(name, moment, globals);
        let symbol = self.types.symbol(declaration, variable, self.report).and_then(|symbol| {
            let name = &symbol.name;
            if self.lookup(&name.text).is_some() || self.types.has_reached(&name.text) {
                return Err(redeclared(name).with_help("a name cannot hide another that is in scope"));
            }
            if origin == Origin::Later && symbol.channel.is_some() {
                return fail(
                    name.span,
                    "a channel must be created at the start of the body, before any statement",
                );
            }
            Ok(symbol)
        });
        let symbol = symbol.map_err(|error| self.report.add(error)).ok()?;
        Some(self.add_variable(symbol, origin))
    }

    fn add_variable(&mut self, symbol: Symbol, origin: Origin) -> usize {
        self.moment += 1;
        let index = self.locals.add(symbol, origin, self.moment);
        self.open.push(index);
        index
    }

    fn lookup(&self, name: &str) -> Option<&Symbol> {
        self.locals.lookup(name, self.moment, self.globals)
    }

    fn note_assignment(&mut self, target: &Reference) {
        match self.locals.find(&target.path[0].name.text, self.moment) {
            Some(_) => self.locals.note_assignment(target),
            None => self.assigned_globals.push(target.clone()),
        }
    }

    fn pieces(&mut self, statements: Vec<Statement>) -> Vec<Piece> {
        let mut pieces = Vec::new();
        for Statement { labels, kind, span, text } in statements {
            if let StatementKind::Declare(declarations) = kind {
                for declaration in declarations {
                    let (span, text) = (declaration.name.span, declaration.text.clone());
                    let variable = self.declare(declaration, Origin::Later);
                    pieces.extend(variable.map(|variable| self.add(Kind::Declare(variable), span, text)));
                }
                continue;
            }
            match self.statement(kind, Header { span, text }) {
                Ok(Some(piece)) => {
                    labels.into_iter().for_each(|label| self.label(label, piece.labelled));
                    pieces.push(piece);
                }
                Ok(None) => {}
                Err(error) => self.report.add(error),
            }
        }
        pieces
    }

    fn sequence(&mut self, statements: Vec<Statement>, span: Span) -> Piece {
        let pieces = self.pieces(statements);
        self.chain(pieces, span)
    }

    fn label(&mut self, label: Name, index: usize) {
        let element = &mut self.elements.all[index];
        let starts = |prefix| label.text.starts_with(prefix);
        let marks =
            Marks { valid_end: starts("end"), accepting: starts("accept"), progress: starts("progress") };
        (element.marks, element.labelled) = (element.marks.union(marks), true);
        let carriers = self.elements.labels.entry(label.text.clone()).or_default();
        // Blocks are numbered in the order in which they open, so those listed since are inside this one.
        let mut recent = carriers.iter().rev().take_while(|(_, block)| *block >= self.around.block);
        if recent.any(|(_, block)| *block == self.around.block) {
            self.report.add(redeclared(&label));
        }
        carriers.push((index, self.around.block));
    }

    fn statement(&mut self, kind: StatementKind, header: Header) -> Fallible<Option<Piece>> {
        let span = header.span;
        Ok(Some(match kind {
            StatementKind::Exclusive(_) => return Ok(None),
            StatementKind::Break if self.breaks.is_empty() => {
                return fail(span, "this `break` is in no loop");
            }
            StatementKind::Break | StatementKind::Goto(_) => {
                let piece = self.add(Kind::Jump, span, header.text);
                match (kind, self.breaks.last_mut()) {
                    (StatementKind::Goto(label), _) => {
                        self.gotos.push((piece.first, label, self.around.block))
                    }
                    (_, breaks) => breaks.into_iter().for_each(|breaks| breaks.push(piece.first)),
                }
                piece
            }
            StatementKind::If(options) => self.choice(options, false, true, header),
            StatementKind::Do(options) => self.choice(options, true, true, header),
            StatementKind::Block(body) => self.block(body, false, header),
            StatementKind::Atomic(body) => self.block(body, true, header),
            StatementKind::DStep(body) if self.around.indivisible.is_some() => {
                self.block(body, false, header)
            }
            StatementKind::DStep(body) => self.indivisible(body, header),
            StatementKind::Unless { body, escape } => self.unless(*body, *escape, header),
            StatementKind::ForRange { counter, from, to, body } => {
                let counting = header.count(counter, from, (BinaryOperator::LessOrEqual, to), body, true);
                self.counting(counting, header)
            }
            StatementKind::ForIn { element, collection, body } => {
                let counting = self.for_in(element, collection, body, &header)?;
                self.counting(counting, header)
            }
            StatementKind::Select { target, from, to, literal } => {
                let bounds =
                    self.types.constant(&from).ok().zip(self.types.constant(&to).ok()).filter(|_| literal);
                if bounds.is_some_and(|(from, to)| from > to) {
                    return fail(span, "this range is empty");
                }
                match bounds.and_then(|(from, to)| header.direct_select(&target, from, to)) {
                    Some(options) => self.choice(options, false, false, header),
                    None => {
                        let counting =
                            header.count(target, from, (BinaryOperator::Less, to), Vec::new(), false);
                        self.counting(counting, header)
                    }
                }
            }
            kind => {
                match &kind {
                    StatementKind::Assign(target, _) => self.note_assignment(target),
                    StatementKind::Receive { receive, .. } => {
                        for argument in &receive.arguments {
                            if let ReceiveArgument::Reference(target) = argument {
                                self.note_assignment(target);
                            }
                        }
                    }
                    _ => {}
                }
                self.add(Kind::Action(kind), span, header.text)
            }
        }))
    }

    /// `written` says that the user wrote the options out.
    fn choice(
        &mut self,
        options: Vec<Vec<Statement>>,
        repeats: bool,
        written: bool,
        header: Header,
    ) -> Piece {
        let span = header.span;
        self.breaks.extend(repeats.then(Vec::new));
        let build = |option| {
            let mut pieces =
                if written { self.pieces(option) } else { self.in_braces(|this| this.pieces(option)) };
            if written && !self.is_claim {
                self.drop_repeated_skips(&mut pieces);
            }
            self.chain(pieces, span)
        };
        let mut options: Vec<Piece> = options.into_iter().map(build).collect();
        options.sort_by_key(|option| {
            matches!(self.elements.all[option.first].kind, Kind::Action(StatementKind::Else))
        });
        let choice =
            self.add(Kind::Choice(options.iter().map(|option| option.first).collect()), span, header.text);
        let link = self.link(span);
        options.into_iter().for_each(|option| self.connect(option, link));
        if !repeats {
            return Piece { last: link, ..choice };
        }
        let exit = self.link(span);
        self.elements.all[link].next = choice.first;
        self.breaks.pop().into_iter().flatten().for_each(|jump| self.elements.all[jump].next = exit);
        Piece { first: link, labelled: choice.first, last: exit }
    }

    /// In an option, Spin drops a `skip` that follows a `skip` or a `printf`, unless it is last.
    fn drop_repeated_skips(&mut self, pieces: &mut Vec<Piece>) {
        let (last, mut after_idle) = (pieces.last().map(|piece| piece.first), false);
        pieces.retain(|piece| {
            let element = &mut self.elements.all[piece.first];
            let (idle, is_skip) = match &element.kind {
                _ if element.labelled => (false, false),
                Kind::Action(StatementKind::Printf { .. } | StatementKind::Printm(_)) => (true, false),
                Kind::Action(StatementKind::Condition(condition)) => {
                    let is_skip = matches!(*condition.kind, ExpressionKind::Number(1));
                    (is_skip, is_skip)
                }
                _ => (false, false),
            };
            let dropped = std::mem::replace(&mut after_idle, idle) && is_skip && Some(piece.first) != last;
            if dropped {
                element.text.clear();
            }
            !dropped
        });
    }

    /// A label before a `for` or `select` names its loop, as in Spin, and not its first assignment.
    fn counting(&mut self, Loop { start, options }: Loop, header: Header) -> Piece {
        let start = self.sequence(vec![start], header.span);
        let repeat = self.choice(options, true, false, header);
        self.connect(start, repeat.first);
        Piece { first: start.first, ..repeat }
    }

    fn for_in(
        &mut self,
        element: Reference,
        collection: Reference,
        body: Vec<Statement>,
        header: &Header,
    ) -> Fallible<Loop> {
        let (span, root) = (header.span, &collection.path[0].name);
        let Some(mut symbol) = self.lookup(&root.text) else {
            return fail(root.span, format!("{} is not declared", quoted(&root.text)));
        };
        for selector in &collection.path[1..] {
            symbol = &symbol.shape.member(&selector.name)?.0;
        }
        let is_indexed = collection.path.last().is_some_and(|last| last.index.is_some());
        if let (Some(length), false) = (symbol.length, is_indexed) {
            let test = (BinaryOperator::LessOrEqual, number(length as i32 - 1, span));
            return Ok(header.count(element, number(0, span), test, body, true));
        }
        if !symbol.shape.is_channel() {
            return fail(collection.span, "`for` goes through an array or a channel, and this is neither");
        }
        let name = Name { text: format!("(for {})", self.around.block), span };
        if self.lookup(&name.text).is_none() {
            let shape =
                Shape::Scalar(Scalar { width: Width::INT, format: Format::Number, is_channel: false });
            let counter = Symbol {
                name: name.clone(),
                shape,
                length: None,
                hidden: false,
                values: Vec::new(),
                channel: None,
            };
            self.add_variable(counter, Origin::Counter);
        }
        let counter = Reference { path: vec![Selector { name, index: None }], span };
        let length = Expression {
            kind: Box::new(ExpressionKind::Query(ChannelQuery::Length, collection.clone())),
            span,
        };
        let send = StatementKind::Send {
            channel: collection.clone(),
            sorted: false,
            arguments: vec![value(&element)],
        };
        let receive = Receive {
            channel: collection,
            random: false,
            arguments: vec![ReceiveArgument::Reference(element)],
        };
        let rotate = [
            header.statement("take", StatementKind::Receive { receive, keep: false }),
            header.statement("put back", send),
        ];
        let body = rotate.into_iter().chain(body).collect();
        Ok(header.count(counter, number(0, span), (BinaryOperator::Less, length), body, true))
    }

    fn in_braces<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> T {
        let (outer, open) = (self.around.block, self.open.len());
        self.around.block = self.blocks.len();
        self.blocks.push(Some(outer));
        let built = build(self);
        self.around.block = outer;
        self.moment += 1;
        self.open
            .drain(open..)
            .for_each(|variable| self.locals.variables[variable].visible.end = self.moment);
        built
    }

    fn braced(&mut self, body: Vec<Statement>, around: Around, span: Span) -> Piece {
        let outer = std::mem::replace(&mut self.around, around);
        let inner = self.in_braces(|this| this.sequence(body, span));
        self.around = outer;
        let first = &self.elements.all[inner.first];
        if first.labelled {
            let error =
                Diagnostic::error(first.span, "the first statement of a block or inline cannot have a label");
            self.report.add(error.with_help("put the label before the block or the call"));
        }
        inner
    }

    fn block(&mut self, body: Vec<Statement>, atomic: bool, header: Header) -> Piece {
        let opens_atomic = atomic && !self.around.atomic && self.around.indivisible.is_none();
        let inner = self.braced(
            body,
            Around { atomic: self.around.atomic || opens_atomic, ..self.around },
            header.span,
        );
        if opens_atomic {
            self.elements.all[inner.last].exclusive = false;
        }
        Piece { last: inner.last, ..self.add(Kind::Block(inner.first), header.span, header.text) }
    }

    fn indivisible(&mut self, body: Vec<Statement>, header: Header) -> Piece {
        self.indivisibles += 1;
        let inner =
            self.braced(body, Around { indivisible: Some(self.indivisibles), ..self.around }, header.span);
        let leave = self.add(Kind::Leave, header.span, String::new()).first;
        self.connect(inner, leave);
        Piece {
            last: leave,
            ..self.add(Kind::Indivisible { first: inner.first, leave }, header.span, header.text)
        }
    }

    fn unless(&mut self, body: Statement, escape: Statement, header: Header) -> Piece {
        let (index, outer, span) = (self.elements.escapes.len(), self.around.escape, header.span);
        self.elements.escapes.push(Escape { first: 0, outer });
        if self.around.indivisible.is_some() {
            self.report
                .add(Diagnostic::warning(span, "inside a `d_step` the escape of an `unless` is never taken"));
        } else {
            self.around.escape = Some(index);
        }
        let is_braced = matches!(body.kind, StatementKind::Block(_)) && body.labels.is_empty();
        let mut body = self.sequence(vec![body], span);
        // These braces are no block, so a loop that opens them has no second location in front of it.
        if let (true, Kind::Block(first)) = (is_braced, &self.elements.all[body.first].kind) {
            body.first = *first;
        }
        self.around.escape = outer;
        let escape = self.sequence(vec![escape], span);
        self.elements.escapes[index].first = escape.first;
        let (unless, link) = (self.add(Kind::Unless(body.first), span, header.text), self.link(span));
        self.connect(body, link);
        self.connect(escape, link);
        Piece { last: link, ..unless }
    }
}
