//! Rules on what may directly follow what. One with no condition needs a search only to tell
//! "happened" from "could happen", and not always then.

use heddle_logic::condition::Condition;

use super::watch::{Aim, Find, Pairs};
use super::{Case, pairs, standing_by_search};
use crate::coverage::Goal;
use crate::report::{Finding, Standing};
use crate::rules::Succession;
use crate::search::{Budget, Sought, search};
use crate::slice::{Node, Slice};

pub(super) fn judge(case: &Case, succession: &Succession, budget: &mut Budget) -> Option<Finding> {
    let has_gap = || case.events.iter().any(|&event| case.plan.role(event).is_after_gap);
    case.with_open_end(succession.second.is_none() || has_gap(), |only_certain, is_open| {
        let aim = Aim { pair: Some(false), refusal: Some(true), only_certain };
        let (slice, aim) = narrow(case, succession, aim)?;
        let mut watch = Pairs { case, slice: &slice, succession, aim, find: Find::default() };
        let sought = seek(&mut watch, budget);
        let pair = if let Sought::Found(order) = &sought { order.last_chunk().copied() } else { None };
        case.conclude(&slice, &mut watch, sought, |watch| match is_inevitable(watch, pair) {
            _ if is_open => Standing::Open,
            Some(true) => Standing::Happened,
            Some(false) => Standing::CouldHappen,
            None => standing_by_search(&slice, watch, None, budget),
        })
    })
}

pub(super) fn meets(case: &Case, succession: &Succession, goal: Goal, budget: &mut Budget) -> bool {
    let (pair, refusal) = if goal == Goal::Seen { (Some(true), None) } else { (None, Some(false)) };
    let aim = Aim { pair, refusal, only_certain: !case.plan.run.is_complete };
    narrow(case, succession, aim).is_some_and(|(slice, aim)| {
        let mut watch = Pairs { case, slice: &slice, succession, aim, find: Find::default() };
        matches!(seek(&mut watch, budget), Sought::Found(_))
    })
}

/// Drops from the aim what cannot occur, and then the events that do not bear on it.
fn narrow<'a>(case: &'a Case, succession: &Succession, mut aim: Aim) -> Option<(Slice<'a>, Aim)> {
    let always = succession.valid.decide(&mut |_| None);
    let can_be = |validity: &bool| always.is_none_or(|always| always == *validity);
    aim.pair = aim.pair.filter(can_be).filter(|_| succession.second.is_some() || !aim.only_certain);
    aim.refusal =
        aim.refusal.filter(can_be).filter(|_| case.events.iter().any(|&event| case.plan.role(event).refuses));
    aim.pair.or(aim.refusal)?;
    Some((case.slice(|role| role.is_named || aim.refusal.is_some()), aim))
}

/// Whether each node either is of the set or ends a pair that is aimed at, whatever came before.
fn is_plain(watch: &Pairs) -> bool {
    matches!(watch.succession.valid, Condition::Constant(_)) && !watch.case.plan.run.options.search_only
}

fn seek(watch: &mut Pairs, budget: &mut Budget) -> Sought {
    if !is_plain(watch) || watch.slice.is_total() {
        return search(watch.slice, watch, budget);
    }
    let slice = watch.slice;
    let (opens, closes) = (|node| opens(watch, node), |node| closes(watch, node));
    let order = match (watch.succession.first, watch.succession.second) {
        (Some(_), Some(_)) => match slice.nodes().find(|&node| holds_pair(watch, node)) {
            Some(node) => Some(slice.past(&[node])),
            None => pairs::neighbours(slice, &opens, &closes),
        },
        (None, Some(_)) => pairs::first(slice, closes).map(|node| vec![node]),
        (Some(_), None) => pairs::last(slice, opens)
            .map(|last| slice.nodes().filter(|&node| node != last).chain([last]).collect()),
        (None, None) => None,
    };
    order.map_or(Sought::Nowhere, Sought::Found)
}

/// Whether every order has the violation that some order has, where that is easy to tell.
fn is_inevitable(watch: &Pairs, found: Option<[Node; 2]>) -> Option<bool> {
    let slice = watch.slice;
    if !is_plain(watch) || watch.aim.pair.is_none() || slice.is_total() {
        return None;
    }
    let is_forced = |[first, second]: [Node; 2]| {
        let is_outside = |node| slice.precedes(node, first) || slice.precedes(second, node);
        slice.precedes(first, second) && slice.nodes().all(is_outside)
    };
    match (watch.succession.first, watch.succession.second) {
        (None, _) => Some(pairs::first(slice, |node| !closes(watch, node)).is_none()),
        (_, None) => Some(pairs::last(slice, |node| !opens(watch, node)).is_none()),
        _ => (slice.nodes().any(|node| holds_pair(watch, node)) || found.is_some_and(is_forced))
            .then_some(true),
    }
}

fn opens(watch: &Pairs, node: Node) -> bool {
    watch.slice.events(node).last().is_some_and(|&event| watch.case.plan.role(event).is_first)
}

fn closes(watch: &Pairs, node: Node) -> bool {
    let events = watch.slice.events(node);
    match watch.aim.pair {
        Some(_) => watch.is_second(events[0]),
        None => events.iter().any(|&event| watch.case.plan.role(event).refuses),
    }
}

/// Whether the node is a rendezvous whose two halves are the pair.
fn holds_pair(watch: &Pairs, node: Node) -> bool {
    let &[send, receive] = watch.slice.events(node) else { return false };
    watch.aim.pair.is_some() && watch.case.plan.role(send).is_first && watch.is_second(receive)
}
