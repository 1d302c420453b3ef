//! The variables of one body, or the globals: where each is visible, and which are ever assigned.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::types::{Leaf, Symbol};
use crate::syntax::ast::Reference;

/// A point in the text of a body. It advances with each declaration and each closing brace.
pub type Moment = u32;

#[derive(Debug)]
pub struct Declared {
    pub symbol: Symbol,
    pub origin: Origin,
    pub visible: Range<Moment>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Parameter,
    /// A global, or a local that opens the body: it gets its value at no cost.
    Opening,
    /// Gets its value from a step.
    Later,
    /// The counter of a `for` over a channel.
    Counter,
}

#[derive(Debug, Default)]
pub struct Scope {
    pub variables: Vec<Declared>,
    /// Those of one name are visible at different moments, and are listed in that order.
    by_name: FxHashMap<String, Vec<usize>>,
    /// The names, without indices, of all that is assigned. A name covers its members.
    assigned: FxHashSet<Vec<String>>,
}

impl Scope {
    pub fn add(&mut self, symbol: Symbol, origin: Origin, from: Moment) -> usize {
        self.by_name.entry(symbol.name.text.clone()).or_default().push(self.variables.len());
        self.variables.push(Declared { symbol, origin, visible: from..Moment::MAX });
        self.variables.len() - 1
    }

    pub fn find(&self, name: &str, moment: Moment) -> Option<usize> {
        let named = self.by_name.get(name)?;
        let begun = named.partition_point(|&index| self.variables[index].visible.start <= moment);
        named[..begun].last().copied().filter(|&index| self.variables[index].visible.contains(&moment))
    }

    /// For a reference from outside the body.
    pub fn find_first(&self, name: &str) -> Option<usize> {
        self.by_name.get(name).map(|named| named[0])
    }

    /// What a name means at a moment of this body.
    pub fn lookup<'a>(&'a self, name: &str, moment: Moment, globals: &'a Self) -> Option<&'a Symbol> {
        self.find(name, moment).map(|index| &self.variables[index].symbol).or_else(|| globals.symbol(name))
    }

    pub fn symbol(&self, name: &str) -> Option<&Symbol> {
        self.find_first(name).map(|index| &self.variables[index].symbol)
    }

    pub fn names(&self, moment: Moment) -> impl Iterator<Item = &str> {
        let visible = self.variables.iter().filter(move |declared| declared.visible.contains(&moment));
        visible.map(|declared| &*declared.symbol.name.text)
    }

    pub fn note_assignment(&mut self, target: &Reference) {
        self.assigned.insert(target.path.iter().map(|selector| selector.name.text.clone()).collect());
    }

    pub fn is_assigned(&self, leaf: &Leaf) -> bool {
        let names: Vec<String> = leaf.path.iter().map(|(name, _)| name.clone()).collect();
        (1..=names.len()).any(|length| self.assigned.contains(&names[..length]))
    }

    pub fn channels(&self) -> u64 {
        self.variables.iter().map(|declared| u64::from(declared.symbol.channels())).sum()
    }

    pub fn parameters(&self) -> impl Iterator<Item = &Symbol> {
        self.variables
            .iter()
            .take_while(|declared| declared.origin == Origin::Parameter)
            .map(|declared| &declared.symbol)
    }
}
