//! Clocks that are kept for good. A leaf is a byte for each count, above counts that many leaves share.

use super::tree::{self, Body, Counts, FAN, LANES, Tree};

/// The number of a node, where 0 is all zeros.
pub type Root = u32;

pub struct Frozen {
    height: u32,
    branches: Vec<[Root; FAN]>,
    leaves: Vec<Leaf>,
    bases: Vec<Counts>,
}

struct Leaf {
    base: u32,
    gains: [u8; LANES],
}

impl Frozen {
    pub fn new(height: u32) -> Self {
        let leaves = vec![Leaf { base: 0, gains: [0; LANES] }];
        Self { height, branches: vec![[0; FAN]], leaves, bases: vec![[0; LANES]] }
    }

    /// All the trees must come from one sweep.
    #[inline]
    pub fn add(&mut self, tree: &Tree) -> Root {
        let Some(node) = tree else { return 0 };
        node.frozen.get().unwrap_or_else(|| self.add_node(node))
    }

    fn add_node(&mut self, node: &tree::Node) -> Root {
        let number = match &node.body {
            Body::Branch(children) => {
                let children = std::array::from_fn(|child| self.add(&children[child]));
                self.branches.push(children);
                self.branches.len() - 1
            }
            Body::Leaf(counts) => {
                let base = node.base.get().unwrap_or(0);
                let gains: Counts =
                    std::array::from_fn(|lane| counts[lane] - self.bases[base as usize][lane]);
                if gains.iter().fold(0, |all, gain| all | gain) as u32 <= u8::MAX.into() {
                    self.leaves.push(Leaf { base, gains: gains.map(|gain| gain as u8) });
                } else {
                    node.base.set(Some(self.bases.len() as u32));
                    self.leaves.push(Leaf { base: self.bases.len() as u32, gains: [0; LANES] });
                    self.bases.push(*counts);
                }
                self.leaves.len() - 1
            }
        };
        let number = number.try_into().expect("memory ends before 2^32 nodes");
        node.frozen.set(Some(number));
        number
    }

    /// Visits the columns in which `root` has more than both of `known`, at no cost for what it shares with them.
    pub fn visit_beyond(&self, root: Root, known: [Root; 2], visit: &mut impl FnMut(usize)) {
        self.visit_below(root, known, self.height, 0, visit);
    }

    fn visit_below(
        &self,
        node: Root,
        known: [Root; 2],
        height: u32,
        first: usize,
        visit: &mut impl FnMut(usize),
    ) {
        if node == 0 || known.contains(&node) {
            return;
        }
        let Some(below) = height.checked_sub(1) else {
            let is_more =
                |lane: &usize| known.iter().all(|other| self.count(*other, *lane) < self.count(node, *lane));
            return (0..LANES).filter(is_more).for_each(|lane| visit(first + lane));
        };
        for child in 0..FAN {
            let of = |node: Root| self.branches[node as usize][child];
            self.visit_below(of(node), known.map(of), below, first + child * LANES * FAN.pow(below), visit);
        }
    }

    #[inline]
    fn count(&self, leaf: Root, lane: usize) -> u32 {
        let leaf = &self.leaves[leaf as usize];
        self.bases[leaf.base as usize][lane] as u32 + u32::from(leaf.gains[lane])
    }

    #[inline]
    pub fn get(&self, root: Root, column: usize) -> u32 {
        if self.height == 0 {
            return self.count(root, column % LANES);
        }
        let step = |node: Root, height| self.branches[node as usize][tree::child_of(column, height)];
        self.count((1..=self.height).rev().fold(root, step), column % LANES)
    }
}
