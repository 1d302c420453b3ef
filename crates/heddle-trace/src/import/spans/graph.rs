//! Resolves the ids by which spans name each other, to a graph without cycles.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use rayon::prelude::*;

use super::model::{Span, id_key};
use crate::spans::Role;

/// Spans are named by their place in the list.
pub struct Graph {
    /// By start time, without the copies.
    pub in_start_order: Vec<u32>,
    /// A span that was exported twice counts once.
    pub is_copy: Vec<bool>,
    pub parents: Vec<Option<u32>>,
    /// By their span, and then in the order of its links.
    pub links: Vec<LinkEdge>,
    /// Spans that were their own ancestors, and whose parents are therefore taken to be missing.
    pub cut: Vec<u32>,
}

pub struct LinkEdge {
    pub span: u32,
    pub target: Option<u32>,
    /// The target had begun when the span began. Otherwise it had only when the span ended, since
    /// a link can be added at any time.
    pub is_from_start: bool,
}

/// The spans by trace, id and start.
struct Index<'a> {
    spans: &'a [Span],
    sorted: Vec<(u32, &'a str, u32)>,
}

impl Graph {
    pub fn new(spans: &[Span]) -> Self {
        let index = Index::new(spans);
        let mut is_copy = vec![true; spans.len()];
        let mut parents = vec![None; spans.len()];
        let mut links = Vec::new();
        for request in index.sorted.chunk_by(|a, b| a.0 == b.0) {
            for &(trace, _, number) in request {
                let span = &spans[number as usize];
                is_copy[number as usize] = false;
                parents[number as usize] = index.parent(request, number);
                links.extend(span.links.iter().map(|link| {
                    let among = if link.trace == trace { request } else { &index.sorted };
                    let target = index.find(among, link.trace, &link.id, span);
                    let began_first = target.is_some_and(|target| spans[target as usize].start <= span.start);
                    LinkEdge { span: number, target, is_from_start: began_first && !span.is_polling }
                }));
            }
        }
        links.sort_by_key(|link| link.span);
        let mut in_start_order = Vec::from_iter(index.sorted.iter().map(|&(.., number)| number));
        // Ties go by id, so that names do not depend on the order of the files.
        in_start_order.par_sort_unstable_by_key(|&number| {
            let span = &spans[number as usize];
            (span.start, std::cmp::Reverse(span.end), &span.id, number)
        });
        let mut graph = Self { in_start_order, is_copy, parents, links, cut: Vec::new() };
        graph.cut_parent_cycles();
        graph.weaken_link_cycles();
        graph
    }

    /// Cuts each cycle above the span at which the earliest walk enters it.
    fn cut_parent_cycles(&mut self) {
        let mut reached_from = vec![None; self.parents.len()];
        for &first in &self.in_start_order {
            let mut next = Some(first);
            while let Some(span) = next.filter(|&span| reached_from[span as usize].is_none()) {
                reached_from[span as usize] = Some(first);
                next = self.parents[span as usize];
            }
            let entry = next.filter(|&span| reached_from[span as usize] == Some(first));
            if let Some(span) = entry {
                self.parents[span as usize] = None;
                self.cut.push(span);
            }
        }
    }

    /// An edge to an end closes no cycle, since ends lead only to their parents' ends.
    fn weaken_link_cycles(&mut self) {
        let from_start = |link: &LinkEdge| Some((link.target.filter(|_| link.is_from_start)?, link.span));
        if !self.links.iter().any(|link| link.is_from_start) {
            return;
        }
        let to_children = (0..).zip(&self.parents).filter_map(|(span, &parent)| Some((parent?, span)));
        let starts =
            DiGraph::<(), ()>::from_edges(to_children.chain(self.links.iter().filter_map(from_start)));
        let mut component = vec![0; starts.node_count()];
        for (number, members) in kosaraju_scc(&starts).into_iter().enumerate() {
            members.into_iter().for_each(|member| component[member.index()] = number);
        }
        for link in &mut self.links {
            if let Some((target, span)) = from_start(link) {
                link.is_from_start = component[target as usize] != component[span as usize];
            }
        }
    }
}

type Entries<'a> = [(u32, &'a str, u32)];

impl<'a> Index<'a> {
    fn new(spans: &'a [Span]) -> Self {
        let entries = (0..).zip(spans).map(|(number, span)| (span.trace, id_key(&span.id), number));
        let mut sorted = Vec::from_iter(entries);
        let identity = |number: u32| {
            let span = &spans[number as usize];
            (span.start, span.end, span.service, span.name, span.role as u8, &span.parent)
        };
        sorted.par_sort_unstable_by(|a, b| {
            (a.0, a.1).cmp(&(b.0, b.1)).then_with(|| (identity(a.2), a.2).cmp(&(identity(b.2), b.2)))
        });
        sorted.dedup_by(|a, b| (a.0, a.1) == (b.0, b.1) && identity(a.2) == identity(b.2));
        Self { spans, sorted }
    }

    fn with_id<'b>(among: &'b Entries<'a>, trace: u32, id: &str) -> &'b Entries<'a> {
        let key = (trace, id_key(id));
        let rest = &among[among.partition_point(|entry| (entry.0, entry.1) < key)..];
        &rest[..rest.partition_point(|entry| (entry.0, entry.1) == key)]
    }

    /// In Zipkin's model, the client and the server of one call share an id.
    fn client_and_server(&self, namesakes: &Entries) -> Option<(u32, u32)> {
        let &[(.., first), (.., second)] = namesakes else { return None };
        match (self.spans[first as usize].role, self.spans[second as usize].role) {
            (Role::Client, Role::Server) => Some((first, second)),
            (Role::Server, Role::Client) => Some((second, first)),
            _ => None,
        }
    }

    fn parent(&self, request: &Entries<'a>, number: u32) -> Option<u32> {
        let span = &self.spans[number as usize];
        if span.role == Role::Server
            && let Some((client, _)) = self.client_and_server(Self::with_id(request, span.trace, &span.id))
        {
            return Some(client);
        }
        self.find(request, span.trace, span.parent.as_ref()?, span)
    }

    /// The span that `asker` means by an id.
    fn find(&self, among: &Entries<'a>, trace: u32, id: &str, asker: &Span) -> Option<u32> {
        let namesakes = Self::with_id(among, trace, id);
        if let Some((client, server)) = self.client_and_server(namesakes) {
            let is_local = |span: u32| self.spans[span as usize].service == asker.service;
            return Some(if is_local(client) && !is_local(server) { client } else { server });
        }
        let begun = namesakes.partition_point(|&(.., span)| self.spans[span as usize].start <= asker.start);
        namesakes.get(begun.saturating_sub(1)).map(|&(.., span)| span)
    }
}
