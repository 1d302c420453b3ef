//! Where each variable and each process's location lies among the words of a state.

use std::ops::Range;

use crate::analysis::Ranges;
use crate::code::Field;
use crate::{LocationId, Model, Node, ProcessId, VariableId, Width};

/// How many words back a small field may go to fill a gap. Keeping it small keeps each process's
/// fields together, which is what makes states compress.
const REACH: usize = 2;

#[derive(Clone, Debug)]
pub struct Layout {
    variables: Vec<Placement>,
    locations: Vec<Field>,
    words: usize,
}

#[derive(Clone, Debug)]
enum Placement {
    /// Side by side, so that an index can be computed.
    Array(Field),
    /// Each element by itself, in no more bits than it needs.
    Scattered(Vec<Field>),
}

/// How many bits of each word are taken.
#[derive(Default)]
pub(crate) struct Packer {
    used: Vec<u32>,
}

impl Packer {
    pub(crate) fn place(&mut self, mut width: Width, length: u32) -> Field {
        let bits = u32::from(width.bits) * length;
        if bits == 0 {
            return Field { offset: 0, width, length };
        }
        let recent = self.used.len().saturating_sub(REACH)..self.used.len();
        if let Some(word) = recent.into_iter().find(|&word| self.used[word] + bits <= 64) {
            self.used[word] += bits;
            return Field { offset: word as u32 * 64 + self.used[word] - bits, width, length };
        }
        if bits > 64 {
            width.bits = width.bits.next_power_of_two();
        }
        let (offset, bits) = (self.used.len() as u32 * 64, u32::from(width.bits) * length);
        self.used.extend(std::iter::repeat_n(64, (bits as usize - 1) / 64));
        self.used.push((bits - 1) % 64 + 1);
        Field { offset, width, length }
    }

    pub(crate) fn words(&self) -> usize {
        self.used.len()
    }
}

impl Layout {
    pub fn new(model: &Model, ranges: &Ranges) -> Self {
        let mut indexed = vec![false; model.variables.len()];
        let mut note = |node: Node| {
            let Some(place) = node.place() else { return };
            indexed[place.variable.index()] |= place.index.constant().is_none();
        };
        model.visit(&mut note);

        let mut groups = vec![Vec::new(); model.processes.len() + 1];
        for (id, variable) in VariableId::each(&model.variables).filter(|(_, variable)| variable.in_state()) {
            groups[variable.owner.map_or(0, |owner| owner.index() + 1)].push(id);
        }
        let mut packer = Packer::default();
        let mut variables = vec![Placement::Scattered(Vec::new()); model.variables.len()];
        let mut locations = Vec::new();
        for (group, members) in groups.iter().enumerate() {
            if let Some(process) = group.checked_sub(1) {
                let last = model.processes[process].locations.len() as u32 - 1;
                locations.push(packer.place(Width::holding(last), 1));
            }
            for &id in members {
                let (length, cells) = (model.variables[id].length, ranges.cells.of_variable(id));
                variables[id.index()] = if indexed[id.index()] || cells.len() != length as usize {
                    Placement::Array(packer.place(ranges.of_cells(cells).width(), length))
                } else {
                    let fields = cells.map(|cell| packer.place(ranges.of_cells(cell..cell + 1).width(), 1));
                    Placement::Scattered(fields.collect())
                };
            }
        }
        Self { variables, locations, words: packer.words().max(1) }
    }

    pub fn words(&self) -> usize {
        self.words
    }

    /// The field of a whole variable that is indexed by a computed value.
    pub(crate) fn array(&self, variable: VariableId) -> Field {
        match &self.variables[variable.index()] {
            Placement::Array(field) => *field,
            Placement::Scattered(_) => {
                unreachable!("a variable with a computed index is laid out as an array")
            }
        }
    }

    pub fn element(&self, variable: VariableId, index: u32) -> Field {
        match &self.variables[variable.index()] {
            Placement::Array(field) => {
                Field { offset: field.offset + index * u32::from(field.width.bits), length: 1, ..*field }
            }
            Placement::Scattered(fields) => fields[index as usize],
        }
    }

    /// The fields that together hold a variable.
    pub(crate) fn fields(&self, variable: VariableId) -> &[Field] {
        match &self.variables[variable.index()] {
            Placement::Array(field) => std::slice::from_ref(field),
            Placement::Scattered(fields) => fields,
        }
    }

    /// The fields that together hold some elements of a variable.
    pub(crate) fn slice(&self, variable: VariableId, elements: Range<u32>) -> impl Iterator<Item = Field> {
        let is_array = matches!(self.variables[variable.index()], Placement::Array(_));
        let length = if is_array { elements.len() as u32 } else { 1 };
        elements.step_by(length as usize).map(move |index| Field { length, ..self.element(variable, index) })
    }

    pub fn location_field(&self, process: ProcessId) -> Field {
        self.locations[process.index()]
    }

    pub fn value(&self, state: &[u64], variable: VariableId, index: u32) -> i32 {
        self.element(variable, index).read(state, 0)
    }

    #[inline]
    pub fn location(&self, state: &[u64], process: ProcessId) -> LocationId {
        LocationId(self.location_field(process).read(state, 0) as u32)
    }

    /// Whether a variable may differ between two states, judging by whole words.
    pub fn may_differ(&self, one: &[u64], other: &[u64], variable: VariableId) -> bool {
        self.fields(variable).iter().any(|field| {
            let end = field.offset + field.length * u32::from(field.width.bits);
            let words = field.offset as usize / 64..end.div_ceil(64) as usize;
            one[words.clone()] != other[words]
        })
    }
}
