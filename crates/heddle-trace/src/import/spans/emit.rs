//! Makes a process of each span.

use std::ops::Range;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::Collector;
use super::graph::{Graph, LinkEdge};
use super::waiting::waited_for;
use crate::events::Batch;
use crate::import::json::Object;
use crate::import::{Extras, counted};
use crate::{Detail, Error, Events, Kind, Lists, Place, Record};

const BATCH_SPANS: usize = 1024;
const ROUND_BATCHES: usize = 64;

struct Emitter<'a> {
    collector: &'a Collector,
    graph: &'a Graph,
    processes: Vec<String>,
    /// For each span, the children that it waited for.
    awaited: Lists<u32>,
    is_growing: bool,
    detail: Detail,
}

impl Collector {
    pub fn finish(mut self, events: &mut Events, is_growing: bool) -> Result<(), Error> {
        self.read_waiting(is_growing)?;
        if self.files.is_empty() {
            return Ok(());
        } else if self.spans.is_empty() && events.is_empty() && !is_growing {
            return Err(Place::file(&self.files[0].0).malformed("there is no span of OTLP or Jaeger in it"));
        }
        let graph = Graph::new(&self.spans);
        let awaited = graph.in_start_order.iter().filter_map(|&child| {
            let parent = graph.parents[child as usize]? as usize;
            waited_for(&self.spans[parent], &self.spans[child as usize]).then_some((parent, child))
        });
        let awaited = Lists::new(self.spans.len(), Vec::from_iter(awaited).into_iter());
        let processes = self.process_names(&graph);
        let emitter = Emitter {
            collector: &self,
            graph: &graph,
            processes,
            awaited,
            is_growing,
            detail: events.detail(),
        };
        let starts = [0].into_iter().chain(self.files.iter().map(|(_, end)| *end));
        let parts = Vec::from_iter(starts.zip(&self.files).flat_map(|(start, (file, end))| {
            (start..*end)
                .step_by(BATCH_SPANS)
                .map(move |first| (file, first..(first + BATCH_SPANS).min(*end)))
        }));
        for round in parts.chunks(ROUND_BATCHES) {
            let batches: Vec<_> =
                round.par_iter().map(|(file, spans)| emitter.batch(file, spans.clone())).collect();
            for (batch, (file, _)) in batches.into_iter().zip(round) {
                events.begin_file(file);
                events.append(&mut batch?, 0)?;
            }
        }
        self.warn(&graph, events);
        Ok(())
    }

    /// `SERVICE.N`, with nothing in it that a shell or an address would take for something else.
    fn process_names(&self, graph: &Graph) -> Vec<String> {
        let mut processes = vec![String::new(); self.spans.len()];
        let (mut stems, mut counts) = (FxHashMap::default(), FxHashMap::default());
        for &span in &graph.in_start_order {
            let service = self.spans[span as usize].service;
            let stem: &String = stems.entry(service).or_insert_with(|| {
                let name = self.names.text(service).replace(is_awkward, "_");
                name.strip_prefix('-').map_or(name.clone(), |rest| format!("_{rest}"))
            });
            let count = counts.entry(stem.clone()).or_insert(0_u32);
            *count += 1;
            processes[span as usize] = format!("{stem}.{count}");
        }
        processes
    }

    fn warn(&self, graph: &Graph, events: &mut Events) {
        let place = |span: usize| {
            let (file, _) = &self.files[self.files.partition_point(|(_, end)| *end <= span)];
            Place::line(file, self.spans[span].line)
        };
        if let Some(first) = graph.is_copy.iter().position(|&is_copy| is_copy) {
            let copies = counted(self.spans.len() - graph.in_start_order.len(), "repeated span");
            events.warnings.push(format!("{}: this span was read before; {copies} left out", place(first)));
        }
        if let Some(&first) = graph.cut.first() {
            let (id, cycles) = (&self.spans[first as usize].id, counted(graph.cut.len(), "such cycle"));
            events.warnings.push(format!(
                "{}: the span {id} is its own ancestor, so its parent counts as missing; {cycles} in all",
                place(first as usize)
            ));
        }
        self.skipped.report("holds no spans", events);
        events.torn.extend(self.torn.iter().cloned());
    }
}

fn is_awkward(letter: char) -> bool {
    letter.is_whitespace() || letter.is_control() || letter.is_ascii_punctuation() && !"-.".contains(letter)
}

impl Emitter<'_> {
    fn batch(&self, file: &str, spans: Range<usize>) -> Result<Batch, Error> {
        let (mut batch, mut extras) = (Batch::new(self.detail), Extras::default());
        let mut links =
            &self.graph.links[self.graph.links.partition_point(|link| (link.span as usize) < spans.start)..];
        for number in spans.filter(|&span| !self.graph.is_copy[span]) {
            let span = &self.collector.spans[number];
            let own = links.split_off(..span.links.len()).expect("each link has an edge");
            let emitted = self.emit(number, own, &mut extras, &mut batch);
            emitted.map_err(|message| Place::line(file, span.line).malformed(message))?;
        }
        Ok(batch)
    }

    fn emit(
        &self,
        number: usize,
        links: &[LinkEdge],
        extras: &mut Extras,
        batch: &mut Batch,
    ) -> Result<(), String> {
        let Self { collector: Collector { names, spans, .. }, processes, .. } = self;
        let span = &spans[number];
        let mut push = |extras: &mut Extras, record: Record, data: &Object| {
            let data = data.json().filter(|_| self.detail == Detail::All);
            extras.complete(record, data, |record| batch.push(record, span.line as u32))
        };
        let process = |span: u32| &*processes[span as usize];
        let record = |kind: Kind, name, time| Record {
            process: process(number as u32).into(),
            kind: kind.name().into(),
            message_type: Some(names.text(name).into()),
            time: Some(time),
            ..Record::default()
        };
        let linked = |is_from_start: bool| {
            let links = links.iter().filter(move |link| link.is_from_start == is_from_start);
            links.filter_map(|link| link.target).filter(|&target| target as usize != number)
        };
        let begins = |spans: &mut dyn Iterator<Item = u32>| {
            let mut addresses = Vec::from_iter(spans.map(|span| format!("{}:1", process(span))));
            addresses.sort_unstable();
            addresses.dedup();
            addresses
        };

        let parent = self.graph.parents[number];
        let mut after = begins(&mut parent.into_iter().chain(linked(true)));
        if let (None, Some(id), true) = (parent, &span.parent, self.is_growing) {
            // A parent is exported after its children, which are held back until then.
            after.push(format!("{id}:1"));
        }
        extras.add("trace", names.text(span.trace));
        if let Some(parent) = parent.map(process).or(span.parent.as_deref()) {
            extras.add("parent", parent);
        }
        extras.add("role", span.role.name());
        if let Some(instance) = span.instance {
            extras.add("instance", names.text(instance));
        }
        let targets =
            links.iter().zip(&span.links).map(|(edge, link)| edge.target.map_or(&*link.id, process));
        extras.add_list("links", &Vec::from_iter(targets));
        extras.add_list("after", &after);
        let (id, site) = (Some((*span.id).into()), Some(names.text(span.service).into()));
        let begin = Record { id: id.clone(), site, ..record(Kind::Begin, span.name, span.start) };
        push(extras, begin, &span.data)?;

        for mark in &span.marks {
            push(extras, record(Kind::Mark, mark.name, mark.time), &mark.data)?;
        }

        let Some(end) = span.end else { return Ok(()) };
        let mut after = begins(&mut linked(false));
        let end_of = |&child: &u32| format!("{}:{}", process(child), spans[child as usize].marks.len() + 2);
        after.extend(self.awaited.get(number).iter().map(end_of));
        extras.add("trace", names.text(span.trace));
        extras.add_list("after", &after);
        push(extras, Record { id, ..record(Kind::End, span.name, end) }, &span.data)
    }
}
