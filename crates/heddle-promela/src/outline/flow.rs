//! The locations of a body, and the statements that can run from each.

use heddle_model::{LocationId, Marks};
use rustc_hash::FxHashSet;

use super::elements::{Elements, Kind};
use crate::syntax::ast::StatementKind;
use crate::syntax::{Diagnostic, limits};
use crate::{Fallible, fail};

#[derive(Debug, Default)]
pub struct Flow {
    /// In the order of the locations, from the start, which is location 1.
    pub points: Vec<Point>,
    /// For each element, its location if a process can stop there.
    pub locations: Vec<Option<LocationId>>,
}

#[derive(Debug)]
pub struct Point {
    pub element: usize,
    pub marks: Marks,
    pub options: Vec<Way>,
}

/// A statement that can run from some location.
#[derive(Clone, Copy, Debug)]
pub struct Way {
    pub element: usize,
    /// The element at which the process stops next.
    pub target: usize,
    pub exclusive: bool,
    pub rank: u32,
    /// A position among the location's options.
    pub yields_from: Option<usize>,
}

struct Flattener<'a> {
    elements: &'a Elements,
    marks: Vec<Marks>,
    ways: usize,
}

impl Flow {
    pub fn new(elements: &Elements) -> Fallible<Self> {
        let mut flattener = Flattener {
            elements,
            marks: elements.all.iter().map(|element| element.marks).collect(),
            ways: 0,
        };
        // Reverse postorder, so that only the transitions that close a loop lead backwards.
        let (mut seen, mut finished) = (vec![false; elements.all.len()], Vec::new());
        let (start, _) = elements.follow(elements.first, false);
        seen[start] = true;
        let mut stack = vec![(start, flattener.options(start)?, 0)];
        while let Some((_, options, tried)) = stack.last_mut() {
            let next = options.iter().rev().nth(*tried).map(|way| way.target);
            *tried += 1;
            match next {
                Some(next) if std::mem::replace(&mut seen[next], true) => {}
                Some(next) => stack.push((next, flattener.options(next)?, 0)),
                None => finished.extend(stack.pop()),
            }
        }
        let mut flow = Self { points: Vec::new(), locations: vec![None; elements.all.len()] };
        for (element, options, _) in finished.into_iter().rev() {
            flow.points.push(Point { element, marks: flattener.marks[element], options });
            flow.locations[element] = Some(LocationId(flow.points.len() as u32));
        }
        Ok(flow)
    }

    pub fn location(&self, element: usize) -> LocationId {
        self.locations[element].expect("every target of a way is a location")
    }

    pub fn each(&self) -> impl Iterator<Item = (LocationId, &Point)> {
        (1..).map(LocationId).zip(&self.points)
    }
}

impl Flattener<'_> {
    /// Escapes come first, the outer before the inner.
    fn options(&mut self, at: usize) -> Fallible<Vec<Way>> {
        let elements = self.elements;
        let element = &elements.all[at];
        let mut own = Vec::new();
        self.flatten(at, Marks::default(), &mut own)?;
        if element.indivisible.is_some() {
            own.iter_mut().skip(1).for_each(|way| way.yields_from = Some(0));
            return Ok(own);
        }
        let is_else =
            |way: &&Way| way.yields_from == Some(0) && elements.all[way.element].indivisible.is_none();
        if let Some(second) = own.iter().filter(is_else).nth(1) {
            let error = Diagnostic::error(
                elements.all[second.element].span,
                "this is the second `else` of one choice",
            );
            return Err(error.with_help("a choice that opens an option adds its options to the outer choice"));
        }
        let (mut seen, mut escapes) = (FxHashSet::default(), Vec::new());
        for way in own.iter().filter(|way| !matches!(elements.all[way.element].kind, Kind::Link)) {
            let chain = std::iter::successors(elements.all[way.element].escape, |&escape| {
                elements.escapes[escape].outer
            });
            escapes.extend(chain.take_while(|&escape| seen.insert(escape)));
        }
        let mut options = Vec::new();
        for (rank, &escape) in (0..).zip(escapes.iter().rev()) {
            let (before, (first, _)) =
                (options.len(), elements.follow(elements.escapes[escape].first, element.exclusive));
            self.flatten(first, Marks::default(), &mut options)?;
            options[before..].iter_mut().for_each(|way| way.rank = rank);
        }
        let (before, rank) = (options.len(), escapes.len() as u32);
        options.extend(own.into_iter().map(|way| Way {
            rank,
            yields_from: way.yields_from.map(|first| first + before),
            ..way
        }));
        Ok(options)
    }

    /// `lent` holds the marks of the elements that have lent their guards to the location. Spin
    /// moves such marks to where the guard leads.
    fn flatten(&mut self, at: usize, lent: Marks, ways: &mut Vec<Way>) -> Fallible {
        let elements = self.elements;
        let element = &elements.all[at];
        let mut lend = |this: &mut Self, first: usize| {
            let opening = elements.opening(first);
            this.marks[opening] = this.marks[opening].union(lent);
            this.flatten(opening, lent.union(elements.all[opening].marks), ways)
        };
        match &element.kind {
            Kind::Choice(options) => options.iter().try_for_each(|&first| lend(self, first))?,
            Kind::Block(first) | Kind::Unless(first) => lend(self, *first)?,
            Kind::Indivisible { first, leave } => {
                let start = ways.len();
                self.flatten(elements.opening(*first), Marks::default(), ways)?;
                ways[start..].iter_mut().skip(1).for_each(|way| way.yields_from = Some(start));
                let (after, _) = elements.follow(*leave, true);
                self.marks[after] = self.marks[after].union(lent);
            }
            kind => {
                let (target, exclusive) = elements.follow(element.next, element.exclusive);
                let yields_from = matches!(kind, Kind::Action(StatementKind::Else)).then_some(0);
                self.marks[target] = self.marks[target].union(lent);
                ways.push(Way { element: at, target, exclusive, rank: 0, yields_from });
                self.ways += 1;
                if self.ways > limits::TRANSITIONS {
                    return fail(
                        element.span,
                        format!("too many transitions: the limit is {}", limits::TRANSITIONS),
                    );
                }
            }
        }
        Ok(())
    }
}
