//! Which statements a complete search never ran.

use heddle_model::{Model, Site, StepId};
use rustc_hash::FxHashSet;

/// A statement counts as run if any instance ran it, in any call of its inline. `taken` speaks of
/// the transitions of `searched`, which may each stand for several steps of `model`.
pub fn unreached(model: &Model, searched: &Model, taken: &[bool]) -> Vec<(String, Site)> {
    let key = |step: StepId| {
        let (step, sites) = (model.steps[step], &model.sites);
        (
            &*sites[step.site].file,
            sites[step.site].line,
            sites[step.site].column,
            &*model.processes[step.process].name,
        )
    };
    let ran = searched
        .system()
        .flat_map(|(_, process)| process.transitions())
        .filter(|transition| taken[transition.steps[0].index()]);
    let mut settled: FxHashSet<_> =
        ran.flat_map(|transition| &transition.steps).map(|&step| key(step)).collect();
    // A process that never ends is no surprise, so its closing brace is not listed.
    let mut unreached: Vec<StepId> = StepId::each(&model.steps)
        .filter(|(_, step)| {
            !model.processes[step.process].is_claim && !matches!(&*model.sites[step.site].text, "" | "}")
        })
        .map(|(id, _)| id)
        .filter(|&step| settled.insert(key(step)))
        .collect();
    unreached.sort_by_key(|&step| key(step));
    unreached
        .into_iter()
        .map(|step| (key(step).3.to_owned(), model.sites[model.steps[step].site].clone()))
        .collect()
}
