//! Requests, which are trees of spans, and their critical paths.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::{Clocks, Label, Names, Percentiles, Share};
use crate::calls::has_failed;
use crate::spans::{Parent, Span, Spans};
use crate::{Lists, Trace};

/// Rounded times let a span seem to overlap the next one. An overlap of up to this part of its duration is cut off.
const OVERLAP_DIVISOR: u64 = 100;

pub struct Requests<'a> {
    pub(super) trace: &'a Trace,
    pub(super) clocks: &'a Clocks,
    pub(super) spans: &'a Spans,
    /// Those that took the most time in all come first.
    pub groups: Vec<Group>,
    /// The spans of each request, by the number of its root.
    pub(super) members: Lists<usize>,
}

/// The requests whose roots have one service and name.
pub struct Group {
    pub label: Label,
    pub times: Percentiles,
    /// How many have a span that failed.
    pub with_errors: usize,
    /// The durations and roots, from the fastest to the slowest.
    pub(super) roots: Vec<(u64, usize)>,
}

/// The spans of one operation that are on the critical path under the same chain of operations.
/// The figures are means for a request.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Branch {
    pub depth: usize,
    #[serde(flatten)]
    pub label: Label,
    pub spans: f64,
    /// Nanoseconds on the path, with the branches below it.
    pub total: u64,
    /// The same without them.
    pub own: u64,
}

/// A span on a critical path.
pub(super) struct Visit {
    pub span: usize,
    /// The place of its parent's visit, which is earlier.
    parent: Option<usize>,
    start: u64,
    end: u64,
    pub own: u64,
}

impl<'a> Requests<'a> {
    /// A request is a root with a duration. Spans whose parents are missing count towards the longest
    /// root with their `trace`, or are roots if there is none. `wanted` is asked about each root.
    pub fn new(
        trace: &'a Trace,
        clocks: &'a Clocks,
        spans: &'a Spans,
        wanted: impl Fn(&Span) -> bool,
    ) -> Self {
        let duration = |span: usize| clocks.interval(&spans.all[span]).map(|(start, end)| end - start);
        let is_root = |span: usize| spans.all[span].parent == Parent::None;
        let tops = || (0..spans.all.len()).filter(|span| spans.all[*span].parent.span().is_none());
        let mut main_roots = vec![None; spans.requests.len()];
        for top in tops() {
            let main = &mut main_roots[spans.all[top].request];
            *main = (*main).max(Some((is_root(top), duration(top), top)));
        }
        let (mut owned, mut groups) = (Vec::new(), FxHashMap::<Names, Vec<(u64, usize)>>::default());
        for top in tops() {
            let span = &spans.all[top];
            let root = main_roots[span.request].filter(|_| !is_root(top)).map_or(top, |(.., root)| root);
            let mut next = owned.len();
            owned.push((root, top));
            while let Some(&(_, span)) = owned.get(next) {
                owned.extend(spans.children(span).iter().map(|child| (root, *child)));
                next += 1;
            }
            if let Some(duration) = duration(top).filter(|_| root == top && wanted(span)) {
                groups.entry((span.service, span.name)).or_default().push((duration, top));
            }
        }
        let members = Lists::new(spans.all.len(), owned.iter().copied());
        let groups = groups.into_iter().filter_map(|(names, mut roots)| {
            roots.sort_unstable();
            let has_error =
                |root: usize| members.get(root).iter().any(|span| has_failed(trace, &spans.all[*span]));
            let with_errors = roots.iter().filter(|(_, root)| has_error(*root)).count();
            let times = Percentiles::of(&mut Vec::from_iter(roots.iter().map(|(duration, _)| *duration)))?;
            Some(Group { label: Label::new(trace, names), times, with_errors, roots })
        });
        let mut groups: Vec<Group> = groups.collect();
        groups.sort_by_cached_key(|group| {
            (Reverse(group.times.count as u128 * u128::from(group.times.mean)), group.label.clone())
        });
        Self { trace, clocks, spans, groups, members }
    }

    pub fn count(&self) -> usize {
        self.groups.iter().map(|group| group.roots.len()).sum()
    }

    /// The group's critical paths, laid over each other. Each branch comes before those below it,
    /// and neighbours come in the order in which they start, on average.
    pub fn critical_tree(&self, group: &Group) -> Vec<Branch> {
        #[derive(Default)]
        struct Node {
            names: Names,
            children: Vec<usize>,
            spans: u128,
            starts: u128,
            total: u128,
            own: u128,
        }
        let (mut nodes, mut numbers) = (vec![Node::default()], FxHashMap::default());
        let mut placed = Vec::new();
        for &(_, root) in &group.roots {
            let visits = self.critical_path(root);
            placed.clear();
            for visit in &visits {
                let (parent, names) =
                    (visit.parent.map_or(0, |parent| placed[parent]), self.names(visit.span));
                let number = *numbers.entry((parent, names)).or_insert_with(|| {
                    let number = nodes.len();
                    nodes[parent].children.push(number);
                    nodes.push(Node { names, ..Node::default() });
                    number
                });
                let node = &mut nodes[number];
                node.spans += 1;
                node.starts += u128::from(visit.start - visits[0].start);
                node.total += u128::from(visit.end - visit.start);
                node.own += u128::from(visit.own);
                placed.push(number);
            }
        }
        let (mut tree, mut pending, requests) = (Vec::new(), vec![(1, 0)], group.roots.len());
        while let Some((number, depth)) = pending.pop() {
            let mut children = std::mem::take(&mut nodes[number].children);
            children.sort_by_key(|child| Reverse(nodes[*child].starts / nodes[*child].spans));
            pending.extend(children.into_iter().map(|child| (child, depth + 1)));
            let node = &nodes[number];
            let [total, own] = [node.total, node.own].map(|sum| (sum / requests as u128) as u64);
            let spans = node.spans as f64 / requests as f64;
            tree.push(Branch { depth, label: Label::new(self.trace, node.names), spans, total, own });
        }
        tree
    }

    /// Each operation's own time on the critical path, as a mean for a request of any group.
    pub fn shares(&self) -> Vec<Share> {
        let mut sums: FxHashMap<Names, (u128, usize)> = FxHashMap::default();
        for visit in
            self.groups.iter().flat_map(|group| &group.roots).flat_map(|(_, root)| self.critical_path(*root))
        {
            let (own, spans) = sums.entry(self.names(visit.span)).or_default();
            (*own, *spans) = (*own + u128::from(visit.own), *spans + 1);
        }
        let requests = self.count();
        Share::ranked(sums.into_iter().map(|(names, (own, spans))| Share {
            label: Label::new(self.trace, names),
            length: (own / requests as u128) as u64,
            count: spans as f64 / requests as f64,
        }))
    }

    pub(super) fn names(&self, span: usize) -> Names {
        (self.spans.all[span].service, self.spans.all[span].name)
    }

    /// Walks back from a span's end to the child that it waited for last, then to the one that ended
    /// last before that child began, and so on. What no such child covers is the span's own time.
    pub(super) fn critical_path(&self, root: usize) -> Vec<Visit> {
        let interval = |span: usize| self.clocks.interval(&self.spans.all[span]);
        let visit = |span, parent, start, end| Visit { span, parent, start, end, own: end - start };
        let mut visits = Vec::from_iter(interval(root).map(|(start, end)| visit(root, None, start, end)));
        let (mut next, mut children) = (0, Vec::new());
        while let Some(&Visit { span, start: floor, end: mut cursor, .. }) = visits.get(next) {
            let awaited = self
                .spans
                .children(span)
                .iter()
                .copied()
                .filter(|child| self.spans.all[*child].is_waited_for);
            children.clear();
            children.extend(awaited.filter_map(|child| Some((interval(child)?, child))));
            children.sort_unstable_by_key(|&((start, end), child)| (Reverse(end), start, child));
            for &((start, end), child) in &children {
                // A span whose own end was cut off passes that cut on to its last child.
                let is_last = cursor == visits[next].end;
                if start < cursor
                    && end > floor
                    && (is_last || end.saturating_sub(cursor) <= (end - start) / OVERLAP_DIVISOR)
                    && cursor > floor
                {
                    let (start, end) = (start.max(floor), end.min(cursor));
                    visits[next].own -= end - start;
                    visits.push(visit(child, Some(next), start, end));
                    cursor = start;
                }
            }
            next += 1;
        }
        visits
    }
}
