//! Dense numbers for values, in order of first sight.

use std::hash::Hash;

use rustc_hash::FxHashMap;

pub(crate) struct Numbering<T> {
    values: Vec<T>,
    numbers: FxHashMap<T, usize>,
}

impl<T: Clone + Eq + Hash> Numbering<T> {
    pub fn starting_with(values: impl IntoIterator<Item = T>) -> Self {
        let mut numbering = Self { values: Vec::new(), numbers: FxHashMap::default() };
        for value in values {
            numbering.number(value);
        }
        numbering
    }

    pub fn number(&mut self, value: T) -> usize {
        *self.numbers.entry(value).or_insert_with_key(|value| {
            self.values.push(value.clone());
            self.values.len() - 1
        })
    }

    pub fn values(&self) -> &[T] {
        &self.values
    }
}
