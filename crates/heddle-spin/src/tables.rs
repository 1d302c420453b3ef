//! Prints the automaton of each proctype and claim.

use heddle_model::{Location, Model, ModelSource, Process, Site, Transition};
use heddle_promela::Program;
use heddle_promela::syntax::harmless;
use rustc_hash::FxHashSet;

use crate::output::Output;

pub fn text(program: &Program, output: &mut Output) {
    let model = program.model();
    for process in proctypes(model) {
        output.line(match process.name.as_str() {
            "init" => "init".to_owned(),
            name => format!("{} {name}", if process.is_claim { "claim" } else { "proctype" }),
        });
        for (source, location, transition, Site { file, line, text, .. }) in edges(model, process) {
            let marks = location.marks;
            let flags = [
                (transition.exclusive, 'A'),
                (marks.accepting, 'a'),
                (marks.valid_end, 'e'),
                (marks.progress, 'p'),
            ];
            let flags: String =
                flags.iter().map(|&(holds, letter)| if holds { letter } else { '-' }).collect();
            let (step, target) = (transition.steps[0].0, transition.target.0);
            let row = format!(
                "\tstate {source:3} -(tr {step:3})-> state {target:3}  [{flags}] {file}:{line} => {text}"
            );
            output.line(harmless(&row));
        }
    }
    output.line("\nFlags: A stays atomic; a, e, p start from an accept, end or progress label");
}

pub fn dot(program: &Program, output: &mut Output) {
    let model = program.model();
    for process in proctypes(model) {
        let prefix = if process.is_claim {
            "claim_"
        } else if process.name == "init" {
            ""
        } else {
            "p_"
        };
        output.line(format_args!("digraph {prefix}{} {{", process.name));
        output.line(format_args!("  GT [shape=box,style=dotted,label={}];", quoted(&process.name)));
        output.line(format_args!("  GT -> S{};", Process::START.0));
        for (source, _, transition, site) in edges(model, process) {
            let style = if transition.exclusive { "dotted" } else { "solid" };
            let (target, label) = (transition.target.0, quoted(&site.text));
            output.line(format_args!("\tS{source} -> S{target} [style={style},label={label}];"));
        }
        for (number, Location { marks, .. }) in process.locations.iter().enumerate().skip(1) {
            let colours = [(marks.accepting, "red"), (marks.progress, "green"), (marks.valid_end, "blue")];
            if let Some((_, colour)) = colours.iter().find(|(holds, _)| *holds) {
                output.line(format_args!("  S{number} [color={colour},style=bold];"));
            }
        }
        output.line("}");
    }
}

/// The first instance of each that has one.
fn proctypes(model: &Model) -> impl Iterator<Item = &Process> {
    let mut seen = FxHashSet::default();
    model.processes.iter().filter(move |process| process.locations.len() > 1 && seen.insert(&process.name))
}

/// Those that the user wrote, each with the number of its source.
fn edges<'a>(
    model: &'a Model,
    process: &'a Process,
) -> impl Iterator<Item = (usize, &'a Location, &'a Transition, &'a Site)> {
    let edges = process.locations.iter().enumerate().flat_map(move |(number, location)| {
        let alternatives = location.transitions.chunk_by(|one, other| one.steps == other.steps);
        alternatives
            .map(move |each| (number, location, &each[0], &model.sites[model.steps[each[0].steps[0]].site]))
    });
    edges.filter(|(.., site)| !site.text.is_empty())
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", harmless(text).replace('\\', "\\\\").replace('"', "\\\""))
}
