//! Sets of letters as reduced ordered binary decision diagrams (Bryant, 1986), and the work budget.

use rustc_hash::FxHashMap;

use crate::numbering::Numbering;
use crate::{Literal, TooLarge};

/// Bounds the depth of recursion over a diagram.
const MOST_ATOMS: usize = 2_000;
const BUDGET: usize = 100_000_000;
/// What a new entry in a hash table costs, where comparing two numbers costs 1.
pub(crate) const ENTRY_COST: usize = 30;
const LOOKUP_COST: usize = 3;

/// A set of letters. Equal sets are equal values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Letters(u32);

impl Letters {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self(1);
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Decision {
    /// Atoms are ranked from 1 by first use, which keeps related ones close. The highest is tested first.
    rank: u32,
    low: Letters,
    high: Letters,
}

pub(crate) struct Alphabet {
    atoms: Numbering<u32>,
    decisions: Numbering<Decision>,
    choices: FxHashMap<[Letters; 3], Letters>,
    spent: usize,
}

impl Alphabet {
    pub fn new() -> Self {
        let leaves = [Letters::NONE, Letters::ALL].map(|leaf| Decision { rank: 0, low: leaf, high: leaf });
        Self {
            atoms: Numbering::starting_with([]),
            decisions: Numbering::starting_with(leaves),
            choices: FxHashMap::default(),
            spent: 0,
        }
    }

    /// Every stage charges its work here, so that one limit bounds both time and memory.
    pub fn spend(&mut self, work: usize) -> Result<(), TooLarge> {
        self.spent = self.spent.saturating_add(work);
        if self.spent > BUDGET { Err(TooLarge) } else { Ok(()) }
    }

    /// Whether there is room for work that only makes the result smaller.
    pub fn can_spare(&self, work: usize) -> bool {
        self.spent.saturating_add(work) < BUDGET / 2
    }

    pub fn atom(&mut self, atom: u32) -> Result<Letters, TooLarge> {
        let rank = self.atoms.number(atom) + 1;
        if rank > MOST_ATOMS {
            return Err(TooLarge);
        }
        Ok(self.decide(rank as u32, Letters::NONE, Letters::ALL))
    }

    pub fn and(&mut self, left: Letters, right: Letters) -> Result<Letters, TooLarge> {
        self.choose(left.min(right), left.max(right), Letters::NONE)
    }

    pub fn or(&mut self, left: Letters, right: Letters) -> Result<Letters, TooLarge> {
        self.choose(left.min(right), Letters::ALL, left.max(right))
    }

    pub fn without(&mut self, kept: Letters, removed: Letters) -> Result<Letters, TooLarge> {
        if kept == removed || kept == Letters::NONE {
            return Ok(Letters::NONE);
        }
        self.choose(removed, Letters::NONE, kept)
    }

    pub fn is_subset(&mut self, part: Letters, whole: Letters) -> Result<bool, TooLarge> {
        Ok(self.without(part, whole)? == Letters::NONE)
    }

    /// The set as a disjunction of conjunctions, none of which can be dropped or shortened.
    pub fn cubes(&mut self, letters: Letters) -> Result<Vec<Vec<Literal>>, TooLarge> {
        let mut cubes = Vec::new();
        self.cover(letters, letters, &mut Vec::new(), &mut cubes)?;
        for cube in &mut cubes {
            cube.sort_unstable();
        }
        Ok(cubes)
    }

    /// Emits cubes that cover `lower` and stay within `upper`, and returns their union (Minato, 1992).
    fn cover(
        &mut self,
        lower: Letters,
        upper: Letters,
        prefix: &mut Vec<Literal>,
        cubes: &mut Vec<Vec<Literal>>,
    ) -> Result<Letters, TooLarge> {
        if lower == Letters::NONE {
            return Ok(lower);
        }
        if upper == Letters::ALL {
            self.spend(ENTRY_COST * prefix.len())?;
            cubes.push(prefix.clone());
            return Ok(upper);
        }
        let (rank, lowers, uppers) = {
            let (rank, [low, high]) = self.split([lower, upper]);
            (rank, [low[0], high[0]], [low[1], high[1]])
        };
        let mut covered = [Letters::NONE; 2];
        let mut remaining = Letters::NONE;
        for side in 0..2 {
            let only_here = self.without(lowers[side], uppers[1 - side])?;
            prefix.push(Literal { atom: self.atoms.values()[rank as usize - 1], positive: side == 1 });
            covered[side] = self.cover(only_here, uppers[side], prefix, cubes)?;
            prefix.pop();
            let missed = self.without(lowers[side], covered[side])?;
            remaining = self.or(remaining, missed)?;
        }
        let on_both_sides = self.and(uppers[0], uppers[1])?;
        let shared = self.cover(remaining, on_both_sides, prefix, cubes)?;
        let sided = self.decide(rank, covered[0], covered[1]);
        self.or(sided, shared)
    }

    /// If `test` then `yes` else `no`, letter by letter.
    fn choose(&mut self, test: Letters, yes: Letters, no: Letters) -> Result<Letters, TooLarge> {
        if test == Letters::ALL || yes == no {
            return Ok(yes);
        }
        if test == Letters::NONE {
            return Ok(no);
        }
        self.spend(LOOKUP_COST)?;
        if let Some(&known) = self.choices.get(&[test, yes, no]) {
            return Ok(known);
        }
        self.spend(ENTRY_COST)?;
        let (rank, [low, high]) = self.split([test, yes, no]);
        let low = self.choose(low[0], low[1], low[2])?;
        let high = self.choose(high[0], high[1], high[2])?;
        let result = self.decide(rank, low, high);
        self.choices.insert([test, yes, no], result);
        Ok(result)
    }

    /// The first atom that any of the sets tests, and the sets with that atom false and true.
    fn split<const N: usize>(&self, sets: [Letters; N]) -> (u32, [[Letters; N]; 2]) {
        let decision = |set: Letters| self.decisions.values()[set.0 as usize];
        let rank = sets.iter().fold(0, |rank, &set| rank.max(decision(set).rank));
        let low = sets.map(|set| if decision(set).rank == rank { decision(set).low } else { set });
        let high = sets.map(|set| if decision(set).rank == rank { decision(set).high } else { set });
        (rank, [low, high])
    }

    fn decide(&mut self, rank: u32, low: Letters, high: Letters) -> Letters {
        if low == high { low } else { Letters(self.decisions.number(Decision { rank, low, high }) as u32) }
    }
}
