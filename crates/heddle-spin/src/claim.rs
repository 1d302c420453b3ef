//! Translates a formula into a never claim that accepts the runs on which it holds.

use heddle_logic::{Automaton, Edge, Formula, Literal};
use heddle_promela::syntax::ast::{BinaryOperator, Expression, ExpressionKind, UnaryOperator};
use heddle_promela::syntax::{Input, Parsed, Severity, Sources, parse_text};

use crate::grouping::regroup;
use crate::output::Problem;

pub fn never(text: &str) -> Result<String, Problem> {
    let input = Input { formulas: vec![text.replace("/\\", "&&").replace("\\/", "||")], ..Input::default() };
    let Parsed { sources, formulas, diagnostics, .. } = parse_text("<formula>", b"", &input);
    if diagnostics.iter().any(|each| each.severity == Severity::Error) {
        return Err(Problem::in_sources(&sources, &diagnostics));
    }
    let mut atoms: Vec<String> = Vec::new();
    let formula = heddle_promela::formula(&regroup(&sources, &formulas[0]), &mut |part| {
        if let ExpressionKind::Number(value) = *part.kind {
            return Ok(if value == 0 { Formula::False } else { Formula::True });
        }
        let atom = condition(&sources, part);
        let index = atoms.iter().position(|known| *known == atom).unwrap_or(atoms.len());
        atoms.extend((index == atoms.len()).then_some(atom));
        Ok(Formula::Atom(index as u32))
    });
    let formula = formula.map_err(|diagnostic| Problem::in_sources(&sources, &[diagnostic]))?;
    let automaton = heddle_logic::translate(&formula).map_err(|error| Problem::new(error.to_string()))?;
    let comment = text.split_whitespace().collect::<Vec<_>>().join(" ").replace("*/", "* /");
    Ok(format!("never {{    /* {comment} */\n{}}}\n", body(&automaton, &atoms)))
}

/// In parentheses. Outside a formula, Promela has no `->` or `<->` between conditions.
fn condition(sources: &Sources, expression: &Expression) -> String {
    let of = |part| condition(sources, part);
    match &*expression.kind {
        ExpressionKind::Unary(UnaryOperator::Not, operand) => format!("(!{})", of(operand)),
        ExpressionKind::Binary(BinaryOperator::And, left, right) => {
            format!("({} && {})", of(left), of(right))
        }
        ExpressionKind::Binary(BinaryOperator::Or, left, right) => format!("({} || {})", of(left), of(right)),
        ExpressionKind::Binary(BinaryOperator::Implies, left, right) => {
            format!("(!{} || {})", of(left), of(right))
        }
        ExpressionKind::Binary(BinaryOperator::Equivalent, left, right) => {
            format!("(!{} == !{})", of(left), of(right))
        }
        _ => format!("({})", sources.written(expression.span)),
    }
}

/// The labels follow Spin's pattern, which other tools parse.
fn body(automaton: &Automaton, atoms: &[String]) -> String {
    let label = |state: u32| match (automaton.states[state as usize].accepting, state) {
        _ if automaton.accepts_everything_from(state) => "accept_all".to_owned(),
        (true, 0) => "accept_init".to_owned(),
        (false, 0) => "T0_init".to_owned(),
        (true, _) => format!("accept_S{state}"),
        (false, _) => format!("T0_S{state}"),
    };
    let mut text = String::new();
    let (settled, open): (Vec<_>, Vec<_>) =
        (0..).zip(&automaton.states).partition(|(index, _)| automaton.accepts_everything_from(*index));
    for (index, state) in open {
        let option = |edge: &Edge| format!("\t:: {} -> goto {}\n", guard(edge, atoms), label(edge.target));
        text += &match state.edges.iter().map(option).collect::<String>().as_str() {
            "" => format!("{}:\n\tfalse;\n", label(index)),
            options => format!("{}:\n\tif\n{options}\tfi;\n", label(index)),
        };
    }
    text + if settled.is_empty() { "" } else { "accept_all:\n\tskip\n" }
}

fn guard(edge: &Edge, atoms: &[String]) -> String {
    let literal =
        |each: &Literal| format!("{}{}", if each.positive { "" } else { "!" }, atoms[each.atom as usize]);
    let cube = |cube: &Vec<Literal>| match &cube[..] {
        [] => "1".to_owned(),
        _ => cube.iter().map(literal).collect::<Vec<_>>().join(" && "),
    };
    format!("({})", edge.condition.iter().map(cube).collect::<Vec<_>>().join(" || "))
}
