//! Native code must do, call for call, exactly what the interpreter does.

use std::collections::HashSet;
use std::sync::atomic::AtomicBool;

use heddle_jit::{CompileError, compile};
use heddle_model::analysis::Ranges;
use heddle_model::code::Code;
use heddle_model::generate::{Style, generate};
use heddle_model::machine::{Compiled, Frame, Header, Records};
use heddle_model::{Interpreter, Layout, Machine, ModelSource, transform};
use heddle_promela::{Options, Program};
use heddle_testing::{random_faulty_model, random_model};

fn code_of(text: &str, packed: bool) -> Code {
    let program = Program::from_text("test.pml", text.as_bytes(), &Options::default());
    let mut model = program.unwrap_or_else(|refusal| panic!("{refusal}\n{text}")).model().clone();
    transform::prepare(&mut model);
    let ranges = if packed { Ranges::inferred(&model) } else { Ranges::declared(&model) };
    generate(&model, &Layout::new(&model, &ranges), Style::Fast)
}

/// Compares up to `most` calls, and says how many there were.
fn compare(text: &str, packed: bool, most: usize) -> usize {
    let code = code_of(text, packed);
    let (native, mut interpreter) =
        (compile(&code, 2, &AtomicBool::new(false)).unwrap(), Interpreter::new(&code));
    let mut waiting = vec![(code.entries.setup, false, vec![0; code.state_words])];
    let (mut seen, mut calls) = (HashSet::new(), 0);
    while let Some((function, timeout, source)) = waiting.pop().filter(|_| calls < most) {
        calls += 1;
        let observe = |call: &mut dyn FnMut(&mut Frame, &mut Records)| {
            let (mut frame, mut records, mut faults) = (Frame::new(&code), Records::new(&code), Vec::new());
            frame.set_timeout(timeout);
            call(&mut frame, &mut records);
            frame.drain_reports(|fault| faults.push(fault));
            // The state of an aborted record, and the spare state, mean nothing.
            let meaning = |(header, state): (u64, &[u64])| match Header::decode(header) {
                header @ Header::Aborted { .. } => (header, Vec::new()),
                header => (header, state.to_vec()),
            };
            (
                records.iter().map(meaning).collect::<Vec<_>>(),
                faults,
                frame.words[..code.frame.spare].to_vec(),
            )
        };
        let expected = observe(&mut |frame, records| interpreter.call(function, &source, frame, records));
        assert_eq!(
            observe(&mut |frame, records| native.call(function, &source, frame, records)),
            expected,
            "{text}"
        );
        for (header, state) in expected.0 {
            let next = match header {
                Header::Finished(_) => (code.entries.expand, false, state),
                Header::Pending { movers, timeout } => {
                    (code.entries.resume[movers.process.index()], timeout, state)
                }
                Header::Aborted { .. } => continue,
            };
            waiting.extend(seen.insert(next.clone()).then_some(next));
        }
    }
    calls
}

#[test]
fn random_models() {
    let seeds = std::env::var("HEDDLE_SEEDS").map_or(60, |seeds| seeds.parse().unwrap());
    let model = |seed| if seed % 3 == 0 { random_faulty_model(seed) } else { random_model(seed) };
    let calls: usize = (0..seeds).map(|seed| compare(&model(seed).text, seed % 2 == 0, 500)).sum();
    assert!(calls as u64 > seeds * 20);
}

#[test]
fn arithmetic_at_its_edges() {
    let values = "if :: X = 0 :: X = 1 :: X = -1 :: X = 7 :: X = -8 :: X = 33 :: X = 2147483647 :: X = -2147483647 - 1 fi";
    let operators = ["+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>", "<", "<=", "==", ">=", "&&"];
    let forms = |operator| {
        ["a {} b", "a {} 8", "a {} 3", "a {} -1", "5 {} b"].map(|form| form.replace("{}", operator))
    };
    let options: String =
        operators.into_iter().flat_map(forms).map(|form| format!(":: r = {form} ")).collect();
    let (first, second) = (values.replace('X', "a"), values.replace('X', "b"));
    let text = format!(
        "int a, b, r; short s; byte y; active proctype p() {{ {first}; {second}; if {options} fi; d_step {{ s = r; y = s; r = s + y }} }}"
    );
    assert!(compare(&text, true, usize::MAX) > 1000);
}

#[test]
fn states_of_every_width() {
    for (kind, length) in [("bit", 70), ("byte", 5), ("byte", 20), ("short", 15), ("int", 13), ("int", 90)] {
        let text = format!(
            "{kind} a[{length}]; byte i;
             active [2] proctype p() {{
               {kind} own[{length}];
               do :: d_step {{ i = (i * 7 + 3) % {length}; a[i] = a[(i + 1) % {length}] - 77; own[i] = a[i] + a[1] }}
                  :: a[2] = own[i] ^ i :: i > 2 -> break od
             }}"
        );
        assert!(compare(&text, length % 2 == 0, 1500) > 100);
    }
}

#[test]
fn compilation_can_be_cancelled() {
    let result = compile(&code_of("init { skip }", true), 1, &AtomicBool::new(true));
    assert!(matches!(result, Err(CompileError::Cancelled)));
}
