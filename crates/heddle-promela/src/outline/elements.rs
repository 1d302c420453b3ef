//! A body as a graph of elements: statements, and the choices, blocks and jumps between them.
//!
//! Which jumps cost a step, and where an atomic sequence ends, decide the states of a model. The
//! graph has the same elements as Spin's, in the same order, so that it gives the same states.

use heddle_model::Marks;
use rustc_hash::FxHashMap;

use super::scope::Moment;
use crate::syntax::ast::{Name, StatementKind};
use crate::syntax::{Diagnostic, Report, Span, quoted};

/// A longer chain of jumps is taken to be a loop, and its last jump costs a step.
const LONGEST_CHAIN: usize = 500;

#[derive(Debug)]
pub enum Kind {
    /// A simple statement.
    Action(StatementKind),
    /// The step that gives a variable its value.
    Declare(usize),
    /// Joins the ends of options.
    Link,
    /// Ends a `d_step`.
    Leave,
    /// A `goto` or `break`, whose target is [`Element::next`].
    Jump,
    /// The first element of each option, with `else` last.
    Choice(Vec<usize>),
    Block(usize),
    Indivisible {
        first: usize,
        leave: usize,
    },
    Unless(usize),
    End,
}

#[derive(Debug)]
pub struct Element {
    pub kind: Kind,
    pub next: usize,
    pub span: Span,
    pub text: String,
    pub moment: Moment,
    /// What `pc_value` calls it.
    pub number: i32,
    pub marks: Marks,
    pub labelled: bool,
    pub in_atomic: bool,
    /// Nobody else moves after it.
    pub exclusive: bool,
    /// Which `d_step` it is in.
    pub indivisible: Option<u32>,
    /// The innermost `unless` whose body holds it.
    pub escape: Option<usize>,
}

#[derive(Debug)]
pub struct Escape {
    pub first: usize,
    pub outer: Option<usize>,
}

#[derive(Debug, Default)]
pub struct Elements {
    pub all: Vec<Element>,
    pub escapes: Vec<Escape>,
    pub first: usize,
    /// For each name, the elements that carry it, and the block that each is in.
    pub labels: FxHashMap<String, Vec<(usize, usize)>>,
}

impl Element {
    /// Whether it is a simple statement of a kind that cannot block.
    pub fn is_plain(&self) -> bool {
        use StatementKind::{Assert, Assign, Printf, Printm};
        matches!(
            self.kind,
            Kind::Declare(_)
                | Kind::Link
                | Kind::Jump
                | Kind::Action(Assign(..) | Assert(_) | Printf { .. } | Printm(_))
        )
    }
}

impl Elements {
    /// Follows jumps from `to`, for a step that is `exclusive` or not. Gives the element at which
    /// the process stops, and whether it is exclusive there.
    pub fn follow(&self, mut to: usize, mut exclusive: bool) -> (usize, bool) {
        for _ in 0..LONGEST_CHAIN {
            let element = &self.all[to];
            to = match element.kind {
                Kind::Leave => {
                    exclusive = element.exclusive;
                    element.next
                }
                Kind::Unless(body) => body,
                Kind::Link | Kind::Jump if element.indivisible.is_some() => element.next,
                Kind::Link | Kind::Jump if !exclusive || self.all[element.next].exclusive => element.next,
                _ => break,
            };
        }
        (to, exclusive)
    }

    /// The element that stands for the first statement of an option or block.
    pub fn opening(&self, mut first: usize) -> usize {
        loop {
            first = match self.all[first].kind {
                Kind::Link => self.all[first].next,
                Kind::Unless(body) => body,
                _ => return first,
            };
        }
    }

    /// The element that a remote reference to this label means.
    pub fn labelled(&self, label: &str) -> Option<usize> {
        let carriers = self.labels.get(label)?;
        carriers.iter().find(|(_, block)| *block == 0).or(carriers.first()).map(|(element, _)| *element)
    }

    /// Makes a jump cost a step, so that its label can be seen.
    pub fn pin(&mut self, jump: usize) {
        let element = &self.all[jump];
        let moved =
            Element { kind: Kind::Jump, text: String::new(), marks: Marks::default(), number: 0, ..*element };
        let (position, exclusive) = (self.all.len(), element.in_atomic || element.exclusive);
        self.all.push(moved);
        let element = &mut self.all[jump];
        (element.kind, element.next, element.exclusive) =
            (Kind::Action(super::sugar::skip(element.span)), position, exclusive);
    }

    /// Gives each `goto` its target. `blocks` holds the block around each block.
    pub fn resolve(
        &mut self,
        gotos: Vec<(usize, Name, usize)>,
        blocks: &[Option<usize>],
        report: &mut Report,
    ) {
        let exact: FxHashMap<(&str, usize), usize> = (self.labels.iter())
            .flat_map(|(name, carriers)| {
                carriers.iter().map(move |&(element, block)| ((&**name, block), element))
            })
            .collect();
        for (goto, label, block) in gotos {
            let mut enclosing = std::iter::successors(Some(block), |&block| blocks[block]);
            let near = enclosing.find_map(|block| exact.get(&(&*label.text, block)).copied());
            match near.or_else(|| Some(self.labels.get(&label.text)?.last()?.0)) {
                Some(target) => self.all[goto].next = target,
                None => report.add(Diagnostic::error(
                    label.span,
                    format!("there is no label {} in this body", quoted(&label.text)),
                )),
            }
        }
        for jump in 0..self.all.len() {
            let element = &self.all[jump];
            if !matches!(element.kind, Kind::Jump) {
                continue;
            }
            let target = &self.all[element.next];
            if element.indivisible != target.indivisible {
                let way = if element.indivisible.is_some() { "out of" } else { "into" };
                report.add(Diagnostic::error(element.span, format!("a jump cannot lead {way} a `d_step`")));
            }
            let marked = element.marks != Marks::default();
            self.all[jump].exclusive = element.indivisible.is_some() || element.in_atomic && target.in_atomic;
            if marked {
                self.pin(jump);
            }
        }
    }
}
