//! Random networks of small automata that share little.
//!
//! Reductions apply almost everywhere in these, so one that goes too far soon loses a statement,
//! an assertion or a deadlock. The general models share too much for that.

use fastrand::Rng;

use crate::RandomModel;

/// What one process may use besides its local `own`.
#[derive(Clone, Default)]
struct Ports {
    variables: Vec<String>,
    inputs: Vec<String>,
    outputs: Vec<String>,
    /// Those of its channels that have a buffer.
    buffers: Vec<String>,
}

/// It may loop for ever inside `atomic`, which Spin has no answer for.
pub fn random_network(seed: u64) -> RandomModel {
    let random = &mut Rng::with_seed(seed);
    let count = random.usize(2..=4);
    let (mut ports, mut lines, mut propositions) = (vec![Ports::default(); count], Vec::new(), Vec::new());
    for number in 0..random.usize(1..=3) {
        let name = format!("v{number}");
        (0..random.usize(1..=2)).for_each(|_| ports[random.usize(..count)].variables.push(name.clone()));
        lines.push(format!("bit {name};"));
        propositions.push(name);
    }
    let rendezvous_share = [0, 50, 100][random.usize(..3)];
    for number in 0..random.usize(count - 1..=count) {
        let name = format!("c{number}");
        let capacity = if random.u8(..100) < rendezvous_share { 0 } else { random.u8(1..=2) };
        let sender = random.usize(..count);
        let mut ends = vec![(sender, true), ((sender + random.usize(1..count)) % count, false)];
        ends.extend((random.u8(..5) == 0).then(|| (random.usize(..count), random.bool())));
        for (process, sends) in ends {
            let Ports { inputs, outputs, buffers, .. } = &mut ports[process];
            if sends { outputs } else { inputs }.push(name.clone());
            buffers.extend((capacity > 0).then(|| name.clone()));
        }
        propositions.extend((capacity > 0 && random.u8(..4) == 0).then(|| format!("len({name}) > 0")));
        lines.push(format!("chan {name} = [{capacity}] of {{ byte }};"));
    }
    let has_child = random.u8(..4) == 0;
    for (number, ports) in ports.iter().enumerate() {
        let is_child = has_child && number == 0;
        let starts = has_child && number == 1;
        let body = automaton(random, ports, starts);
        lines.push(format!(
            "{}proctype P{number}() {{\nbit own;\n{body}\n}}",
            if is_child { "" } else { "active " }
        ));
        propositions.extend(random.bool().then(|| format!("P{number}@L1")));
    }
    random.shuffle(&mut propositions);
    RandomModel { text: lines.join("\n") + "\n", propositions }
}

fn automaton(random: &mut Rng, ports: &Ports, starts: bool) -> String {
    let (places, loops, mut text) = (random.usize(2..=4), random.u8(..3) > 0, String::new());
    for place in 0..places {
        text += ["", "end#: ", "end#: ", "end#: ", "progress#: ", "end#: progress#: "][random.usize(..6)]
            .replace('#', &place.to_string())
            .as_str();
        text += &format!("L{place}: if\n");
        let options = [1, 1, 2, 2, 3][random.usize(..5)];
        for option in 0..options {
            let mut statements =
                Vec::from_iter((0..[1, 1, 2, 2, 3][random.usize(..5)]).map(|_| statement(random, ports)));
            if option > 0 && option + 1 == options && random.u8(..4) == 0 {
                statements[0] = if random.u8(..4) == 0 { "timeout" } else { "else" }.into();
            }
            let mut sequence = statements.join(";\n");
            if statements.len() > 1 && random.bool() {
                sequence = format!("atomic {{ {sequence} }}");
            }
            let target = if loops && random.bool() { random.usize(..places) } else { place + 1 };
            text += &format!(":: {sequence}; goto L{}\n", if loops { target % places } else { target });
        }
        text += "fi;\n";
    }
    let start = ["run P0();\n", "atomic { run P0(); own = 1 };\n", "own = 1; run P0();\n"][random.usize(..3)];
    format!("{}{text}L{places}: skip", if starts { start } else { "" })
}

fn statement(random: &mut Rng, ports: &Ports) -> String {
    let bit = random.u8(..2).to_string();
    loop {
        let (names, shape): (&[String], &str) = match random.u8(..32) {
            0..4 => (&ports.outputs, "#!own"),
            4..8 => (&ports.outputs, "#!B"),
            8..13 => (&ports.inputs, "#?own"),
            13..16 => (&ports.inputs, "#?B"),
            16..18 => (&ports.variables, "# == B"),
            18..20 => (&ports.variables, "# = 1 - #"),
            20 => (&ports.variables, "# = own"),
            21 => (&ports.variables, "own = #"),
            22 => (&ports.variables, "assert(# == B || own)"),
            23 if random.bool() => {
                (&ports.buffers, ["empty(#)", "nfull(#)", "#?[B]", "own = len(#)"][random.usize(..4)])
            }
            23 => return format!("assert(own == {bit})"),
            24..27 => return "own = 1 - own".into(),
            27..30 => return format!("own == {bit}"),
            30 => return "skip".into(),
            _ => return "if :: own = 0 :: own = 1 fi".into(),
        };
        if let Some(name) = random.choice(names) {
            return shape.replace('#', name).replace('B', &bit);
        }
    }
}
