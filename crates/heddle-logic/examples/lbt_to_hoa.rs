//! Prints the automaton of a formula in the Hanoi format: `lbt_to_hoa 'G i p0 F p1'`.

#[path = "../tests/support/lbt.rs"]
mod lbt;

use std::collections::BTreeSet;

use heddle_logic::{Literal, translate};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let text = std::env::args().nth(1).unwrap_or_default();
    let automaton = translate(&lbt::parse(&text).ok_or("expected one formula in LBT's prefix syntax")?)?;

    let edges = automaton.states.iter().flat_map(|state| &state.edges);
    let atoms: BTreeSet<u32> =
        edges.flat_map(|edge| edge.condition.concat()).map(|literal| literal.atom).collect();
    let names: String = atoms.iter().map(|atom| format!(" \"p{atom}\"")).collect();
    let conjunct = |literal: &Literal| {
        format!("&{}{}", if literal.positive { "" } else { "!" }, atoms.range(..literal.atom).count())
    };

    println!("HOA: v1\nStates: {}\nStart: 0\nAP: {}{names}", automaton.states.len(), atoms.len());
    println!("acc-name: Buchi\nAcceptance: 1 Inf(0)\n--BODY--");
    for (number, state) in automaton.states.iter().enumerate() {
        println!("State: {number}{}", if state.accepting { " {0}" } else { "" });
        for edge in &state.edges {
            let cubes = edge
                .condition
                .iter()
                .map(|cube| format!("t{}", String::from_iter(cube.iter().map(conjunct))));
            println!("[{}] {}", Vec::from_iter(cubes).join(" | "), edge.target);
        }
    }
    println!("--END--");
    Ok(())
}
