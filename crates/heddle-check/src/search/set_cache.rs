//! Remembers the stubborn sets of recent states. Finding them costs more than expanding a state
//! does, but they depend only on where the processes are and how long some queues are.

use heddle_model::stubborn::Chooser;

use crate::store::{hash, scale};

const SLOTS: usize = 4096;
/// A state with more sets than this is not remembered.
const MOST_SETS: usize = 13;

#[derive(Default)]
pub struct SetCache {
    /// Each holds a key, then one more than the number of sets or else zero, then the sets.
    slots: Vec<u64>,
    key: Vec<u64>,
    found: Vec<u64>,
}

impl SetCache {
    /// The loners and then the groups, each as bits. A cache serves one chooser, which may have groups.
    #[inline]
    pub fn of(&mut self, chooser: &Chooser, state: &[u64]) -> &[u64] {
        self.key.clear();
        self.key.extend(chooser.relevant().iter().map(|&(word, bits)| state[word] & bits));
        let stride = self.key.len() + 1 + MOST_SETS;
        if self.slots.is_empty() {
            self.slots = vec![0; SLOTS * stride];
        }
        let slot = &mut self.slots[scale(hash(&self.key), SLOTS) * stride..][..stride];
        let (key, value) = slot.split_at_mut(self.key.len());
        let difference = key.iter().zip(&self.key).fold(0, |all, (one, other)| all | one ^ other);
        if difference != 0 || value[0] == 0 {
            find(chooser, state, &mut self.found);
            if self.found.len() > MOST_SETS {
                return &self.found;
            }
            key.copy_from_slice(&self.key);
            value[0] = self.found.len() as u64 + 1;
            value[1..][..self.found.len()].copy_from_slice(&self.found);
        }
        let sets = &value[1..value[0] as usize];
        debug_assert!({
            find(chooser, state, &mut self.found);
            self.found == sets
        });
        sets
    }
}

fn find(chooser: &Chooser, state: &[u64], found: &mut Vec<u64>) {
    found.clear();
    chooser.groups(state, found);
    found.splice(..0, chooser.loners(state).map(|loner| 1 << loner));
}
