//! Pairs of nodes that can be neighbours, found without a search. Two nodes are neighbours in some
//! order just when they are concurrent, or the first precedes the second with nothing between them.

use crate::slice::{Node, Slice};

/// How far to look for a gate, for each test that it would save.
const STEPS_TO_A_GATE: usize = 4;

/// A node of each kind, neither of which precedes the other.
pub fn concurrent(slice: &Slice, kinds: [&dyn Fn(Node) -> bool; 2]) -> Option<[Node; 2]> {
    // For each kind, in order: the nodes so far, but for some that precede a later one of the list.
    let mut latest: [Vec<Node>; 2] = Default::default();
    // For each kind and chain: a node that all earlier ones of the other kind are known to precede.
    let mut cleared = [(); 2].map(|()| vec![0; slice.chains().len()]);
    // For each kind: such a node again, and its gate.
    let mut gates = [None; 2];
    for node in slice.nodes() {
        let is = kinds.map(|kind| kind(node));
        for kind in (0..2).filter(|&kind| is[kind]) {
            let mut known = std::mem::replace(&mut cleared[kind][slice.chain_of(node)], node);
            if let Some(&previous) = latest[kind].last().filter(|&&previous| slice.precedes(previous, node)) {
                known = known.max(previous);
            }
            if let Some((earlier, _)) = gates[kind].filter(|&(_, gate)| slice.has_passed(node, gate)) {
                known = known.max(earlier);
            }
            let others = &latest[1 - kind][latest[1 - kind].partition_point(|&other| other < known)..];
            if let Some(&other) = others.iter().rfind(|&&other| !slice.precedes(other, node)) {
                return Some(if kind == 0 { [node, other] } else { [other, node] });
            }
            if others.len() > 1 {
                gates[kind] = Some((node, slice.gate(node, STEPS_TO_A_GATE * others.len())));
            }
        }
        for list in (0..2).filter(|&kind| is[kind]) {
            let list = &mut latest[list];
            while list.pop_if(|previous| slice.precedes(*previous, node)).is_some() {}
            list.push(node);
            if list.len() > 2 * slice.chains().len() {
                keep_last_of_each_chain(slice, list);
            }
        }
    }
    None
}

fn keep_last_of_each_chain(slice: &Slice, nodes: &mut Vec<Node>) {
    nodes.sort_unstable_by_key(|&node| (slice.chain_of(node), Node::MAX - node));
    nodes.dedup_by_key(|node| slice.chain_of(*node));
    nodes.sort_unstable();
}

/// The start of an order that ends in a first and then a second node.
pub fn neighbours(
    slice: &Slice,
    is_first: &dyn Fn(Node) -> bool,
    is_second: &dyn Fn(Node) -> bool,
) -> Option<Vec<Node>> {
    let pair = if slice.is_total() {
        slice
            .nodes()
            .skip(1)
            .map(|node| [node - 1, node])
            .find(|&[first, second]| is_first(first) && is_second(second))
    } else {
        concurrent(slice, [is_first, is_second]).or_else(|| with_nothing_between(slice, is_first, is_second))
    }?;
    let mut order = slice.past(&pair);
    order.retain(|node| !pair.contains(node));
    order.extend(pair);
    Some(order)
}

/// No first node may be concurrent with a second one.
fn with_nothing_between(
    slice: &Slice,
    is_first: &dyn Fn(Node) -> bool,
    is_second: &dyn Fn(Node) -> bool,
) -> Option<[Node; 2]> {
    // The latest run of first nodes, and the second nodes since. All of the former precede all of the
    // latter, which in turn stand between them and anything that comes after the next first node.
    let (mut firsts, mut last_second) = (Vec::new(), None);
    let mut run_of_chain = vec![None; slice.chains().len()];
    let (mut between, mut gate) = (0, None);
    for node in slice.nodes() {
        if is_second(node) {
            if last_second.is_none() {
                keep_last_of_each_chain(slice, &mut firsts);
            }
            let run = firsts.last().copied();
            let follows_a_second = std::mem::replace(&mut run_of_chain[slice.chain_of(node)], run) == run
                || last_second.is_some_and(|second| slice.precedes(second, node))
                || gate.is_some_and(|gate| slice.has_passed(node, gate));
            for &first in firsts.iter().rev().take_while(|_| !follows_a_second) {
                match find_between(slice, first, node, between) {
                    Some(found) => between = found,
                    None => return Some([first, node]),
                }
            }
            if !follows_a_second && firsts.len() > 1 {
                gate = Some(slice.gate(node, STEPS_TO_A_GATE * firsts.len()));
            }
            last_second = Some(node);
        }
        if is_first(node) {
            if last_second.take().is_some() {
                firsts.clear();
                gate = None;
            }
            firsts.push(node);
        }
    }
    None
}

fn find_between(slice: &Slice, first: Node, second: Node, guess: Node) -> Option<Node> {
    let is_between = |&node: &Node| {
        first < node && node < second && slice.precedes(first, node) && slice.precedes(node, second)
    };
    if is_between(&guess) {
        return Some(guess);
    }
    let earliest_after = |chain: &Vec<Node>| {
        chain.get(chain.partition_point(|&node| node == first || !slice.precedes(first, node))).copied()
    };
    let own = [first, second].map(|node| &slice.chains()[slice.chain_of(node)]);
    own.into_iter().filter_map(earliest_after).find(is_between).or_else(|| {
        if (second - first) as usize <= slice.chains().len() {
            (first + 1..second).find(is_between)
        } else {
            slice.chains().iter().filter_map(earliest_after).find(is_between)
        }
    })
}

/// A wanted node that can come first.
pub fn first(slice: &Slice, is_wanted: impl Fn(Node) -> bool) -> Option<Node> {
    let heads: Vec<Node> = slice.chains().iter().filter_map(|chain| chain.first().copied()).collect();
    extreme(&heads, is_wanted, |other, node| slice.precedes(other, node))
}

/// A wanted node that can come last.
pub fn last(slice: &Slice, is_wanted: impl Fn(Node) -> bool) -> Option<Node> {
    let mut tails: Vec<Node> = slice.chains().iter().filter_map(|chain| chain.last().copied()).collect();
    tails.sort_unstable_by(|one, other| other.cmp(one));
    extreme(&tails, is_wanted, |other, node| slice.precedes(node, other))
}

/// A wanted end that none of the ends before it in the list hides.
fn extreme(
    ends: &[Node],
    is_wanted: impl Fn(Node) -> bool,
    hides: impl Fn(Node, Node) -> bool,
) -> Option<Node> {
    let mut guess = 0;
    (0..ends.len()).filter(|&index| is_wanted(ends[index])).find_map(|index| {
        let mut others = [guess].into_iter().chain((0..index).rev());
        match others.find(|&other| other < index && hides(ends[other], ends[index])) {
            Some(other) => guess = other,
            None => return Some(ends[index]),
        }
        None
    })
}
