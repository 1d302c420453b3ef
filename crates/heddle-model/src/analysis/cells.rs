//! The units in which analyses see memory.

use std::ops::Range;

use crate::{LocationId, Model, Place, ProcessId, VariableId};

/// An array is one cell if it is longer than this, or if its uses may touch more elements than that
/// all together, so that an analysis costs no more than the text of the model.
const LONGEST_SPLIT: u32 = 256;
const MOST_TOUCHED: usize = 1 << 17;

/// A cell is one element of a variable, a whole long array, or whether a process is at a location.
#[derive(Clone, Debug)]
pub struct Cells {
    /// The first cell of each variable, then of each process, and then the number of cells.
    first: Vec<usize>,
    lengths: Vec<u32>,
    whole: Vec<bool>,
}

impl Cells {
    pub fn new(model: &Model) -> Self {
        let lengths: Vec<u32> = model.variables.iter().map(|variable| variable.length).collect();
        let mut touched = vec![0; lengths.len()];
        model.visit(&mut |node| {
            let Some(place) = node.place() else { return };
            touched[place.variable.index()] += place.within.len().saturating_sub(1);
        });
        let whole = lengths
            .iter()
            .zip(touched)
            .map(|(&length, touched)| length > LONGEST_SPLIT || touched > MOST_TOUCHED);
        let whole: Vec<bool> = whole.collect();
        let sizes =
            lengths.iter().zip(&whole).map(|(&length, &whole)| if whole { 1 } else { length as usize });
        let mut first = vec![0];
        for size in sizes.chain(model.processes.iter().map(|process| process.locations.len())) {
            first.push(first[first.len() - 1] + size);
        }
        Self { first, lengths, whole }
    }

    pub fn count(&self) -> usize {
        self.first[self.first.len() - 1]
    }

    fn is_whole(&self, variable: VariableId) -> bool {
        self.whole[variable.index()]
    }

    pub fn of_variable(&self, variable: VariableId) -> Range<usize> {
        self.first[variable.index()]..self.first[variable.index() + 1]
    }

    pub fn of_place(&self, place: &Place) -> Range<usize> {
        let all = self.of_variable(place.variable);
        if self.is_whole(place.variable) {
            return all;
        }
        all.start + place.within.start as usize..all.start + place.within.end as usize
    }

    /// The cell that is this place and nothing more.
    pub fn exactly(&self, place: &Place) -> Option<usize> {
        (place.within.len() == 1 && !self.is_whole(place.variable)).then(|| self.of_place(place).start)
    }

    pub fn of_location(&self, process: ProcessId, location: LocationId) -> usize {
        self.first[self.lengths.len() + process.index()] + location.index()
    }

    /// The process whose variable or location this is.
    pub fn owner(&self, model: &Model, cell: usize) -> Option<ProcessId> {
        let index = self.holder(cell);
        model
            .variables
            .get(index)
            .map_or_else(|| Some(ProcessId((index - self.lengths.len()) as u32)), |variable| variable.owner)
    }

    fn holder(&self, cell: usize) -> usize {
        self.first.partition_point(|&first| first <= cell) - 1
    }

    /// The elements that make up a cell, unless it is a location's.
    pub fn elements(&self, cell: usize) -> Option<(VariableId, Range<u32>)> {
        let index = self.holder(cell);
        let (variable, length) = (VariableId(index as u32), *self.lengths.get(index)?);
        let element = (cell - self.first[index]) as u32;
        Some((variable, if self.is_whole(variable) { 0..length } else { element..element + 1 }))
    }
}
