//! Says what a state means for the shape that is looked for.

use heddle_model::code::Field;
use heddle_model::{Location, Marks, Process};

use super::atomic::fates;
use super::{Job, Shape};

pub struct Lens {
    /// Places that no wanted cycle passes.
    barred: Vec<Places>,
    /// Places of which a wanted cycle passes one; `None` if any state will do.
    accepting: Option<Vec<Places>>,
}

/// Some of one process's locations, or of a marked variable's values.
struct Places {
    field: Field,
    members: Vec<bool>,
}

#[inline]
fn at_any(places: &[Places], state: &[u64]) -> bool {
    places.iter().any(|places| places.members[places.field.read(state, 0) as usize])
}

/// Whether each location of a claim may lie on a cycle through an accepting one: it has to reach
/// an accepting location, and to be reached from one.
fn may_recur(claim: &Process) -> Vec<bool> {
    let accepting: Vec<bool> = claim.locations.iter().map(|location| location.marks.accepting).collect();
    let from = |(source, location): (u32, &Location)| {
        location.transitions.iter().map(|transition| (transition.target.0, source)).collect::<Vec<_>>()
    };
    let mut edges: Vec<(u32, u32)> = (0..).zip(&claim.locations).flat_map(from).collect();
    let (reaches, _) = fates(&mut edges, accepting.clone());
    edges.iter_mut().for_each(|edge| *edge = (edge.1, edge.0));
    let (reached, _) = fates(&mut edges, accepting);
    reaches.into_iter().zip(reached).map(|(reaches, reached)| reaches && reached).collect()
}

impl Lens {
    pub fn new(job: &Job, shape: Shape) -> Self {
        let places = |id, members: Vec<bool>| {
            members.contains(&true).then(|| Places { field: job.layout.location_field(id), members })
        };
        let marked = |(id, process): (_, &Process), mark: fn(Marks) -> bool| {
            places(id, process.locations.iter().map(|location| mark(location.marks)).collect())
        };
        let in_system = |mark: fn(Marks) -> bool| {
            let values = job.model.marked.iter().map(|(variable, marks)| Places {
                field: job.layout.element(*variable, 0),
                members: marks.iter().copied().map(mark).collect(),
            });
            job.model.system().filter_map(|process| marked(process, mark)).chain(values).collect::<Vec<_>>()
        };
        match shape {
            Shape::Trap(_) => Self { barred: Vec::new(), accepting: Some(Vec::new()) },
            Shape::NonProgressCycle => Self { barred: in_system(|marks| marks.progress), accepting: None },
            Shape::AcceptingCycle => {
                let (mut barred, mut accepting) = (Vec::new(), in_system(|marks| marks.accepting));
                if let Some(id) = job.model.claim {
                    let claim = &job.model.processes[id];
                    if accepting.is_empty() {
                        barred.extend(places(id, may_recur(claim).into_iter().map(|may| !may).collect()));
                    }
                    accepting.extend(marked((id, claim), |marks| marks.accepting));
                }
                Self { barred, accepting: Some(accepting) }
            }
        }
    }

    #[inline]
    pub fn bars(&self, state: &[u64]) -> bool {
        at_any(&self.barred, state)
    }

    #[inline]
    pub fn accepts(&self, state: &[u64]) -> bool {
        self.accepting.as_ref().is_none_or(|places| at_any(places, state))
    }
}
