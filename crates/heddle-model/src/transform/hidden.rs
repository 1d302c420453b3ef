//! Keeps hidden variables from telling states apart, wherever that is safe.
//!
//! Spin leaves them out of the state, and so can miss errors. Here one is erased exactly in those
//! states where no process may read it before writing it.

use crate::analysis::{Cells, live_cells};
use crate::{Expr, LocationId, Model, Place, ProcessId, SiteId, Statement, Storage, VariableId};

/// Some elements of a hidden variable, and the places at which a process may need their values.
struct Need {
    variable: VariableId,
    cell: usize,
    places: Vec<(ProcessId, LocationId)>,
}

pub fn erase_hidden(model: &mut Model) {
    let cells = Cells::new(model);
    for need in needs(model, &cells) {
        let all = cells.of_variable(need.variable);
        let erase = match all.len() {
            1 => Statement::Clear(need.variable),
            _ => Place::element(need.variable, (need.cell - all.start) as u32).store(0),
        };
        let needed =
            Expr::any(need.places.into_iter().map(|(process, location)| Expr::At(process, location)));
        model.tidy.extend(Statement::when(!needed, vec![erase]));
    }
}

/// The declarations of the hidden variables that carry a value from one step to a later one.
pub fn kept_hidden(model: &Model) -> Vec<SiteId> {
    let between_steps = |&(process, location): &(ProcessId, LocationId)| {
        location == crate::Process::START
            || model.processes[process].transitions().any(|step| step.target == location && !step.exclusive)
    };
    let kept =
        needs(model, &Cells::new(model)).into_iter().filter(|need| need.places.iter().any(between_steps));
    let mut sites: Vec<SiteId> = kept
        .filter_map(|need| match model.variables[need.variable].storage {
            Storage::Hidden(site) => Some(site),
            _ => None,
        })
        .collect();
    sites.dedup();
    sites
}

fn needs(model: &Model, cells: &Cells) -> Vec<Need> {
    let hidden = VariableId::each(&model.variables)
        .filter(|(_, variable)| matches!(variable.storage, Storage::Hidden(_)));
    let mut needs: Vec<Need> = hidden
        .flat_map(|(variable, _)| {
            cells.of_variable(variable).map(move |cell| Need { variable, cell, places: Vec::new() })
        })
        .collect();
    if needs.is_empty() {
        return needs;
    }
    let wanted: Vec<usize> = needs.iter().map(|need| need.cell).collect();
    for (id, process) in ProcessId::each(&model.processes) {
        let (live, rests) = (live_cells(cells, process, &wanted), process.resting_places());
        for (location, _) in
            LocationId::each(&process.locations).filter(|(location, _)| rests[location.index()])
        {
            live[location.index()].ones().for_each(|position| needs[position].places.push((id, location)));
        }
    }
    needs
}
