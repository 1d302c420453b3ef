//! Records the part of the state graph in which the shape may lie, and looks for it there.

use heddle_model::ProcessId;
use heddle_model::machine::{Header, Records};

use super::Shape;
use super::context::Context;
use super::expander::Expander;
use super::findings::{Cycle, Event};
use super::lens::Lens;
use super::parties::Parties;
use crate::Limit;
use crate::graph::{Fairness, GraphPart, Stopped, analysis_bytes, find_cycle, find_trap};
use crate::store::{Lease, Store};

/// One worker's record. Edges can be written only once their targets have ids.
pub struct Recorder<'a> {
    pub part: GraphPart,
    lens: &'a Lens,
    /// The event that makes a state accepting, if it is not a matter of locations.
    sought: Option<Event>,
    /// The states of the current batch.
    sources: Vec<Source>,
    lease: Lease<'a>,
}

struct Source {
    id: u32,
    accepting: bool,
    /// The words of the batch that its successors take up.
    words: std::ops::Range<usize>,
}

impl<'a> Recorder<'a> {
    pub fn new(context: &'a Context) -> Option<Self> {
        let sought =
            if let Shape::Trap(fault) = context.job.shape? { Some(Event::Fault(fault)) } else { None };
        let (part, lens) = (GraphPart::new(context.is_fair()), context.lens.as_ref()?);
        Some(Self { part, lens, sought, sources: Vec::new(), lease: context.budget.lease() })
    }

    /// Notes the state that `expander` has just expanded into these words.
    #[inline]
    pub fn expanded(&mut self, id: u32, state: &[u64], expander: &Expander, words: std::ops::Range<usize>) {
        if !self.lens.bars(state) {
            let reported = self.sought.is_some_and(|event| expander.runner.events.contains(&event));
            let accepting = reported || self.lens.accepts(state);
            self.sources.push(Source { id, accepting, words });
        }
    }

    pub fn stored(
        &mut self,
        successors: &Records,
        ids: &[u32],
        parties: Option<&Parties>,
    ) -> Result<(), Limit> {
        let stride = successors.stride();
        for Source { id, accepting, words } in self.sources.drain(..) {
            self.part.node(id, accepting);
            let (first, end) = (words.start / stride, words.end / stride);
            let Some(parties) = parties else {
                self.part.plain_edges(&ids[first..], end - first);
                continue;
            };
            for (record, &target) in (first..end).zip(&ids[first..]) {
                let members = parties.members(Header::label(successors.words[record * stride]));
                let mut movers = members.iter().map(|process| process.0 as u16);
                self.part.edge(target, movers.next(), !members.is_empty());
                movers.for_each(|mover| self.part.edge(target, Some(mover), false));
            }
        }
        self.lease.resize(self.part.bytes())
    }
}

/// Looks for the job's shape among the states that have been recorded, and says where it starts.
pub fn look(
    context: &Context,
    store: &Store,
    parts: &[GraphPart],
    threads: usize,
) -> Result<Option<(u32, Cycle)>, Limit> {
    let mut lease = context.budget.lease();
    lease.resize(analysis_bytes(store.bound()))?;
    let cancel = || context.poll().is_err();
    let stopped = |why| match why {
        Stopped::Cancelled => context.poll().err().unwrap_or(Limit::Interrupted),
        Stopped::OutOfMemory => Limit::Memory,
    };
    if let Some(Shape::Trap(_)) = context.job.shape {
        return Ok(find_trap(parts, threads, &cancel).map_err(stopped)?.map(|id| (id, Vec::new())));
    }
    let processes = context.job.model.processes.len() as u16;
    let fairness = if context.is_fair() { Fairness::Weak { processes } } else { Fairness::None };
    Ok(find_cycle(parts, threads, &cancel, fairness).map_err(stopped)?.map(|steps| {
        let hops = steps.iter().zip(steps.iter().cycle().skip(1));
        let hops =
            hops.map(|(step, next)| (store.state(next.node), step.mover.map(|id| ProcessId(id.into()))));
        (steps[0].node, hops.collect())
    }))
}
