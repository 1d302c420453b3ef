//! Tells apart the ways in which the moves from one state run into faults. Native code says only
//! which faults struck, but each option that leads to one is a scenario of its own.

use heddle_model::ProcessId;
use heddle_model::stepper::Position;
use rustc_hash::FxHashSet;

use crate::Choice;
use crate::search::findings::Event;
use crate::search::tracer::Tracer;

/// Loops inside one atomic sequence can make the ways too many to list, so the listing ends here.
const MOST_STEPS: usize = 4096;

/// Each event at least once, and a fault once for each sequence of choices that ends in it.
pub fn spell_out(
    tracer: &mut Tracer,
    state: &[u64],
    mover: Option<ProcessId>,
    events: &[Event],
) -> Vec<(Event, Option<Vec<Choice>>)> {
    let mut found: Vec<(Event, Option<Vec<Choice>>)> = Vec::new();
    let start = Position { state: state.to_vec(), exclusive: mover.map(|mover| (mover, false)) };
    // Each entry is a move: its faults, where it leads, and how many positions and choices precede it.
    let mut waiting = vec![(Vec::new(), Some(start), Vec::new(), (0, 0))];
    let (mut path, mut choices, mut seen) = (Vec::new(), Vec::new(), FxHashSet::default());
    let mut steps = if events.iter().any(|event| matches!(event, Event::Fault(_))) { MOST_STEPS } else { 0 };
    while let Some((faults, next, own, (depth, made))) = waiting.pop() {
        path.drain(depth..).for_each(|left| _ = seen.remove(&left));
        choices.truncate(made);
        choices.extend(own);
        for (fault, _) in faults.into_iter().filter(|(fault, _)| events.contains(&Event::Fault(*fault))) {
            let mut until = choices[made..].to_vec();
            tracer.end_at(fault, &mut until);
            found.push((Event::Fault(fault), Some([&choices[..made], &until].concat())));
        }
        let Some(position) = next.filter(|next| steps > 0 && (depth == 0 || next.exclusive.is_some())) else {
            continue;
        };
        if seen.insert(position.clone()) {
            steps -= 1;
            for each in tracer.stepper.moves(&position).into_iter().rev() {
                let own = tracer.choices_of(&position.state, &each);
                waiting.push((each.faults, each.next, own, (depth + 1, choices.len())));
            }
            path.push(position);
        }
    }
    for &event in events {
        if found.iter().all(|(known, _)| *known != event) {
            found.push((event, None));
        }
    }
    found
}
