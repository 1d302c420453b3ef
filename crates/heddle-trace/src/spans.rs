//! The spans of a trace, read back from its `begin` and `end` events.

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;
use serde_json::value::RawValue;

use crate::record::Name;
use crate::{EventId, Kind, Lists, ProcessId, Symbol, Trace};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    #[default]
    Internal,
    Server,
    Client,
    Producer,
    Consumer,
}

/// Spans are named by their place in [`Spans::all`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parent {
    /// The span is a root.
    None,
    /// It names a parent that is not in the trace.
    Missing,
    Span(usize),
}

#[derive(Clone, Debug)]
pub struct Span {
    pub process: ProcessId,
    pub begin: EventId,
    pub end: Option<EventId>,
    pub service: Option<Symbol>,
    pub name: Option<Symbol>,
    /// Its place in [`Spans::requests`]. Spans that name no request share the one named `""`.
    pub request: usize,
    pub parent: Parent,
    /// Its end is a cause of its parent's end.
    pub is_waited_for: bool,
    pub role: Role,
    /// How many spans it links to or follows from.
    pub links: usize,
}

pub struct Spans {
    /// In causal order of their beginnings.
    pub all: Vec<Span>,
    /// The ids of the requests, which tracing tools call traces.
    pub requests: Vec<String>,
    by_process: Vec<Option<u32>>,
    children: Lists<usize>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Figures {
    pub spans: usize,
    pub traces: usize,
    pub services: usize,
    pub roots: usize,
    pub missing_parent: usize,
    pub duplicate_ids: usize,
    pub links: usize,
    /// Producers and consumers.
    pub messaging_spans: usize,
    /// By the clocks as written, like the next.
    pub starts_before_parent: usize,
    pub ends_after_parent: usize,
    /// Spans that their parents are not known to have waited for.
    pub not_waited_for: usize,
}

impl Role {
    const ALL: [Self; 5] = [Self::Internal, Self::Server, Self::Client, Self::Producer, Self::Consumer];

    pub fn name(self) -> &'static str {
        ["internal", "server", "client", "producer", "consumer"][self as usize]
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|role| role.name().eq_ignore_ascii_case(name))
    }
}

impl Spans {
    /// A span is a process whose first event is a `begin`.
    pub fn new(trace: &Trace) -> Self {
        let is_span =
            |event: &EventId| trace.row(*event).kind() == Kind::Begin && trace.row(*event).position == 0;
        let mut begins = Vec::new();
        // Most traces have no span, and should not pay for a pass over their events.
        if trace.processes().filter_map(|process| trace.events_of(process).first()).any(is_span) {
            begins.extend(trace.order().iter().copied().filter(is_span));
        }
        let mut by_process = vec![None; trace.processes().len()];
        for (number, &begin) in (0..).zip(&begins) {
            by_process[trace.row(begin).process.index()] = Some(number);
        }
        let mut requests = FxHashMap::default();
        let mut all = Vec::with_capacity(begins.len());
        for begin in begins {
            let row = trace.row(begin);
            let fields = trace.more(begin);
            let field = |key| fields.iter().find(|(name, _)| name == key).map(|(_, value)| value.get());
            let name = |key| Some(serde_json::from_str::<Name>(field(key)?).ok()?.0);
            let parent = name("parent").map_or(Parent::None, |name| {
                let process = trace.symbol(&name).and_then(|name| trace.process_named(name));
                let span = process.and_then(|process| by_process[process.index()]);
                span.map_or(Parent::Missing, |span| Parent::Span(span as usize))
            });
            let links = field("links").and_then(|links| serde_json::from_str::<Vec<&RawValue>>(links).ok());
            let fresh = requests.len();
            all.push(Span {
                process: row.process,
                begin,
                end: trace
                    .events_of(row.process)
                    .iter()
                    .copied()
                    .rfind(|end| trace.row(*end).kind() == Kind::End),
                service: trace.site_of(row.process),
                name: row.message_type,
                request: *requests.entry(name("trace").unwrap_or_default()).or_insert(fresh),
                parent,
                is_waited_for: false,
                role: name("role").and_then(|role| Role::named(&role)).unwrap_or_default(),
                links: links.map_or(0, |links| links.len()),
            });
        }
        for parent in 0..all.len() {
            for cause in all[parent].end.map_or(&[][..], |end| trace.causes(end)) {
                let Some(child) = by_process[trace.row(cause.event).process.index()] else { continue };
                let child = &mut all[child as usize];
                child.is_waited_for |= child.parent == Parent::Span(parent) && child.end == Some(cause.event);
            }
        }
        let mut requests = Vec::from_iter(requests);
        requests.sort_unstable_by_key(|(_, number)| *number);
        let requests = requests.into_iter().map(|(id, _)| id.into_owned()).collect();
        let children = all.iter().enumerate().filter_map(|(child, span)| Some((span.parent.span()?, child)));
        Self { children: Lists::new(all.len(), children), all, requests, by_process }
    }

    pub fn of_process(&self, process: ProcessId) -> Option<usize> {
        self.by_process[process.index()].map(|span| span as usize)
    }

    pub fn children(&self, span: usize) -> &[usize] {
        self.children.get(span)
    }

    /// The spans whose id an earlier span of the same request has.
    pub fn duplicates(&self, trace: &Trace) -> impl Iterator<Item = &Span> {
        let mut seen = FxHashSet::default();
        self.all.iter().filter(move |span| {
            trace.id_number(span.begin).is_some_and(|id| !seen.insert((span.request, id)))
        })
    }

    pub fn figures(&self, trace: &Trace) -> Figures {
        let count =
            |is_counted: &dyn Fn(&Span) -> bool| self.all.iter().filter(|span| is_counted(span)).count();
        let time = |event: Option<EventId>| trace.row(event?).time();
        let is_earlier = |one, other| time(one).zip(time(other)).is_some_and(|(one, other)| one < other);
        let parent = |span: &Span| span.parent.span().map(|parent| &self.all[parent]);
        Figures {
            spans: self.all.len(),
            traces: self.requests.len(),
            services: FxHashSet::from_iter(self.all.iter().filter_map(|span| span.service)).len(),
            roots: count(&|span| span.parent == Parent::None),
            missing_parent: count(&|span| span.parent == Parent::Missing),
            duplicate_ids: self.duplicates(trace).count(),
            links: self.all.iter().map(|span| span.links).sum(),
            messaging_spans: count(&|span| matches!(span.role, Role::Producer | Role::Consumer)),
            starts_before_parent: count(&|span| {
                is_earlier(Some(span.begin), parent(span).map(|it| it.begin))
            }),
            ends_after_parent: count(&|span| is_earlier(parent(span).and_then(|it| it.end), span.end)),
            not_waited_for: count(&|span| parent(span).is_some() && !span.is_waited_for),
        }
    }
}

impl Parent {
    pub fn span(self) -> Option<usize> {
        match self {
            Self::Span(span) => Some(span),
            Self::None | Self::Missing => None,
        }
    }
}
