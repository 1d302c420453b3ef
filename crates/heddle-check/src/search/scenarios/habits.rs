//! The reductions that Spin makes by default. They decide which failing states count as distinct,
//! and by which run a depth-first search first comes to each. A variable that is printed counts as
//! read here, so two scenarios that print different values never become one.

use heddle_model::analysis::{Footprint, Footprints, Liveness, observed_processes};
use heddle_model::transform::drop_unread;
use heddle_model::{
    Expr, Model, Node, Note, Operator, Place, Process, ProcessId, Role, Statement, Transition, VariableId,
};

/// What a transition has to do with the other processes.
#[derive(Clone, Copy, Default)]
struct Conduct {
    shares: bool,
    spawns: bool,
    exits: bool,
}

/// Rewrites the model. Says for each step whether it may be tried before all other processes' steps.
pub fn adopt(model: &mut Model) -> Vec<bool> {
    let (private, observed) = (private_variables(model), observed_processes(model));
    let conducts = conducts(model, &private);
    let mut eager = vec![false; model.steps.len()];
    let footprints = Footprints::new(model);
    for (id, observed) in (0..).map(ProcessId).zip(observed) {
        let resettable = |&(variable, declared): &(VariableId, &heddle_model::Variable)| {
            private[variable.index()]
                && declared.owner == Some(id)
                && matches!(declared.path[..], [(_, None)])
        };
        let scalars = VariableId::each(&model.variables).filter(|(_, each)| each.declared && each.in_state());
        let scalars: Vec<VariableId> = scalars.filter(resettable).map(|(variable, _)| variable).collect();
        let process = &mut model.processes[id];
        if !observed && !process.is_gated() {
            mark_eager(process, &conducts, &mut eager);
        }
        reset_dead(id, process, &footprints, &scalars);
        merge(process, &conducts);
    }
    drop_unused_globals(model);
    eager
}

fn variable_of(node: Node) -> Option<VariableId> {
    match node {
        Node::Statement(Statement::Clear(variable)) => Some(*variable),
        _ => node.place().map(|place| place.variable),
    }
}

fn conduct(model: &Model, transition: &Transition, private: &[bool]) -> Conduct {
    let mut conduct = Conduct { shares: transition.role != Role::Alone, ..Conduct::default() };
    model.visit_with_routines(transition, &mut |node| match node {
        Node::Statement(Statement::Note(note, _)) => match model.notes[*note] {
            Note::Spawn(_) => conduct.spawns = true,
            Note::Exit => conduct.exits = true,
            Note::Send | Note::Receive { .. } => conduct.shares = true,
            Note::Print { .. } => {}
        },
        Node::Expr(Expr::At(..) | Expr::Enabled(..) | Expr::Timeout) => conduct.shares = true,
        _ => conduct.shares |= variable_of(node).is_some_and(|variable| !private[variable.index()]),
    });
    // Spin counts these as local although `_nr_pr` shows them, so its search can miss a violation.
    conduct.shares &= !conduct.spawns && !conduct.exits;
    conduct.shares |= model.steps[transition.steps[0]].names_global;
    conduct
}

/// By step.
fn conducts(model: &Model, private: &[bool]) -> Vec<Conduct> {
    let mut conducts = vec![Conduct::default(); model.steps.len()];
    for transition in model.processes.iter().flat_map(Process::transitions) {
        let (known, new) = (&mut conducts[transition.steps[0].index()], conduct(model, transition, private));
        *known = Conduct { shares: known.shares || new.shares, ..new };
    }
    conducts
}

/// Whether each variable is touched by its owner alone, once that has been started.
fn private_variables(model: &Model) -> Vec<bool> {
    let mut private: Vec<bool> = model.variables.iter().map(|variable| variable.owner.is_some()).collect();
    for (id, process) in model.system() {
        for transition in process.transitions() {
            if !conduct(model, transition, &private).spawns {
                transition.visit(&mut |node| {
                    if let Some(variable) = variable_of(node) {
                        private[variable.index()] &= model.variables[variable].owner == Some(id);
                    }
                });
            }
        }
    }
    private
}

/// A step is eager if it shares nothing, and neither does the rest of its atomic sequence.
fn mark_eager(process: &Process, conducts: &[Conduct], eager: &mut [bool]) {
    let step = |transition: &Transition| transition.steps[0].index();
    for location in &process.locations {
        for each in &location.transitions {
            eager[step(each)] = !conducts[step(each)].shares && !location.names_global;
        }
    }
    let mut changed = true;
    while std::mem::take(&mut changed) {
        // Most transitions lead to later locations, so going backwards takes few rounds.
        for each in process.locations.iter().rev().flat_map(|location| &location.transitions) {
            let onward = &process.locations[each.target].transitions;
            if each.exclusive && eager[step(each)] && !onward.iter().all(|next| eager[step(next)]) {
                (eager[step(each)], changed) = (false, true);
            }
        }
    }
}

/// Zeroes a scalar after the condition that last reads it, and after a store that nothing reads,
/// except in an indivisible step.
fn reset_dead(id: ProcessId, process: &mut Process, footprints: &Footprints, scalars: &[VariableId]) {
    let (cells, own) = (&footprints.cells, &footprints.transitions[id.index()]);
    let wanted: Vec<usize> = scalars.iter().map(|&variable| cells.of_variable(variable).start).collect();
    let liveness = Liveness::new(process, own, |cell| wanted.binary_search(&cell).is_ok(), |_| false);
    let in_step: Vec<bool> = process.locations.iter().map(|location| location.inside_step).collect();
    for (location, own) in process.locations.iter_mut().zip(own).filter(|(location, _)| !location.inside_step)
    {
        let transitions = location.transitions.iter_mut().zip(own);
        for (transition, footprint) in transitions.filter(|(each, _)| !in_step[each.target.index()]) {
            let tested = Footprint::of_guard(cells, &transition.guard).reads;
            let used =
                tested.iter().chain(&footprint.writes).filter_map(|cell| wanted.binary_search(cell).ok());
            let dead = used.filter(|&position| !liveness.is_live(wanted[position], transition.target));
            transition.effect.extend(dead.map(|position| Place::scalar(scalars[position]).store(0)));
        }
    }
}

/// Makes one atomic sequence of each straight run of local statements. Every loop has a choice
/// or a label, so no such sequence is endless.
fn merge(process: &mut Process, conducts: &[Conduct]) {
    let conduct = |transition: &Transition| conducts[transition.steps[0].index()];
    let mut in_atomic = vec![false; process.locations.len()];
    process.transitions().for_each(|each| in_atomic[each.target.index()] |= each.exclusive);
    let follows: Vec<bool> = (process.locations.iter())
        .map(|location| match &location.transitions[..] {
            [only] => location.plain && !location.labelled && only.is_unguarded() && !conduct(only).shares,
            _ => false,
        })
        .collect();
    for (location, in_atomic) in process.locations.iter_mut().zip(in_atomic) {
        let leads = !(location.inside_step || location.plain && location.labelled);
        for each in location.transitions.iter_mut().filter(|each| leads && each.role == Role::Alone) {
            let Conduct { shares, spawns, .. } = conduct(each);
            let is_else = each.yields_from.is_some();
            each.exclusive |= follows[each.target.index()] && (in_atomic || !shares) && !spawns && !is_else;
        }
    }
}

/// To be counted up or down is no use.
fn drop_unused_globals(model: &mut Model) {
    let mut reads = vec![0; model.variables.len()];
    model.visit(&mut |node| match node {
        Node::Expr(Expr::Load(place)) => reads[place.variable.index()] += 1,
        Node::Statement(Statement::Store(
            place,
            Expr::Binary(Operator::Add | Operator::Subtract, old, step),
        )) if matches!((&**old, step.constant()), (Expr::Load(read), Some(1 | -1)) if **read == *place) => {
            reads[place.variable.index()] -= 1;
        }
        _ => {}
    });
    let unused: Vec<_> = (model.variables.iter().zip(reads))
        .filter(|(variable, reads)| *reads == 0 && variable.owner.is_none() && variable.path.len() == 1)
        .map(|(variable, _)| variable.path.clone())
        .collect();
    drop_unread(model, |variable| {
        variable.declared && variable.owner.is_none() && unused.contains(&variable.path)
    });
}
