//! A vector clock as a persistent tree. Up to 64 processes it is one flat vector. With more, clocks
//! share the parts on which they agree, so a join costs as much as they differ, and processes that
//! are long gone cost nothing.

use std::cell::Cell;
use std::rc::Rc;

pub const LANES: usize = 64;
pub const FAN: usize = 16;

/// Signed, because every x86-64 compares those four at a time.
pub type Counts = [i32; LANES];

/// None is all zeros.
pub type Tree = Option<Rc<Node>>;

#[derive(Clone)]
pub struct Node {
    /// The sum of all counts.
    pub size: u32,
    /// Where [`super::frozen`] has put this node, until it changes.
    pub frozen: Cell<Option<u32>>,
    /// The counts against which an earlier state of this leaf was frozen.
    pub base: Cell<Option<u32>>,
    pub body: Body,
}

#[derive(Clone)]
pub enum Body {
    Leaf(Counts),
    Branch([Tree; FAN]),
}

/// The number of branches above each leaf.
pub fn height(columns: usize) -> u32 {
    (0..).find(|height| LANES * FAN.pow(*height) >= columns).expect("powers grow")
}

#[inline]
pub fn child_of(column: usize, height: u32) -> usize {
    ((column / LANES) >> (FAN.ilog2() * (height - 1))) % FAN
}

#[inline]
pub fn size(tree: &Tree) -> u32 {
    tree.as_ref().map_or(0, |node| node.size)
}

#[inline]
pub fn get(mut tree: &Tree, mut height: u32, column: usize) -> u32 {
    loop {
        match tree.as_ref().map(|node| &node.body) {
            None => return 0,
            Some(Body::Leaf(counts)) => return counts[column % LANES] as u32,
            Some(Body::Branch(children)) => tree = &children[child_of(column, height)],
        }
        height -= 1;
    }
}

/// Visits the counts that are not 0, with their columns. `first` is that of the tree's first count.
pub fn visit(tree: &Tree, height: u32, first: usize, each: &mut impl FnMut(usize, u32)) {
    match tree.as_ref().map(|node| &node.body) {
        None => {}
        Some(Body::Leaf(counts)) => {
            let known = counts.iter().zip(first..).filter(|(count, _)| **count > 0);
            known.for_each(|(count, column)| each(column, *count as u32));
        }
        Some(Body::Branch(children)) => {
            for (child, first) in children.iter().zip((first..).step_by(LANES * FAN.pow(height - 1))) {
                visit(child, height - 1, first, each);
            }
        }
    }
}

/// Makes one count at least `count`.
#[inline]
pub fn raise(mut tree: &mut Tree, mut height: u32, column: usize, count: u32) {
    let Some(gain @ 1..) = count.checked_sub(get(tree, height, column)) else { return };
    loop {
        let node = changed(tree.get_or_insert_with(|| empty(height)));
        node.size += gain;
        match &mut node.body {
            Body::Leaf(counts) => return counts[column % LANES] = count as i32,
            Body::Branch(children) => tree = &mut children[child_of(column, height)],
        }
        height -= 1;
    }
}

/// Makes each count at least that of `other`.
pub fn join(tree: &mut Tree, other: &Tree) {
    let Some(other) = other else { return };
    let Some(node) = tree else { return *tree = Some(other.clone()) };
    if Rc::ptr_eq(node, other) {
        return;
    }
    let (body, size) = match (&node.body, &other.body) {
        (Body::Leaf(counts), Body::Leaf(others)) => {
            let joined: Counts = std::array::from_fn(|lane| counts[lane].max(others[lane]));
            (Body::Leaf(joined), joined.iter().sum::<i32>() as u32)
        }
        (Body::Branch(_), Body::Branch(others)) => {
            let Body::Branch(children) = &mut changed(node).body else { unreachable!("it was a branch") };
            children.iter_mut().zip(others).for_each(|(child, other)| join(child, other));
            let total = children.iter().map(size).sum();
            if total == other.size && children.iter().zip(others).all(|(child, other)| is_same(child, other))
            {
                *node = other.clone();
            } else {
                changed(node).size = total;
            }
            return;
        }
        _ => unreachable!("clocks of one trace have one height"),
    };
    // A join as large as one side equals it. Of two equal leaves all clocks keep the same one, so
    // that they come to share it.
    if size == other.size && (size != node.size || Rc::as_ptr(other) < Rc::as_ptr(node)) {
        *node = other.clone();
    } else if size != node.size {
        let joined = Node { size, frozen: Cell::new(None), base: node.base.clone(), body };
        match Rc::get_mut(node) {
            Some(node) => *node = joined,
            None => *node = Rc::new(joined),
        }
    }
}

fn is_same(one: &Tree, other: &Tree) -> bool {
    one.as_ref().map(Rc::as_ptr) == other.as_ref().map(Rc::as_ptr)
}

#[inline]
fn changed(node: &mut Rc<Node>) -> &mut Node {
    let node = Rc::make_mut(node);
    node.frozen.set(None);
    node
}

fn empty(height: u32) -> Rc<Node> {
    let body = if height == 0 { Body::Leaf([0; LANES]) } else { Body::Branch(Default::default()) };
    Rc::new(Node { size: 0, frozen: Cell::new(None), base: Cell::new(None), body })
}
