//! The syntax front end, through its public interface.

mod errors;
mod grammar;
mod limits;
mod mutation;
mod outline;
mod preprocessor;
mod text;

use heddle_promela::syntax::ast::{Item, Statement};
use heddle_promela::syntax::{Input, Parsed, Severity, parse_text};

fn parse(text: impl AsRef<[u8]>) -> Parsed {
    parse_text("model.pml", text.as_ref(), &Input::default())
}

/// Each diagnostic of `severity` as `line: message`. Every one is rendered on the way.
fn messages(parsed: &Parsed, severity: Severity) -> Vec<String> {
    let mut messages = Vec::new();
    for diagnostic in parsed.diagnostics.iter().filter(|diagnostic| diagnostic.severity == severity) {
        let shown = parsed.sources.render(diagnostic, false);
        assert!(shown.len() < 20_000 && !shown.contains(|c: char| c.is_control() && c != '\n'), "{shown:?}");
        let line = parsed.sources.position(diagnostic.span.unwrap_or_default()).line;
        messages.push(format!("{line}: {}", diagnostic.message));
    }
    messages
}

fn errors(text: impl AsRef<[u8]>) -> Vec<String> {
    messages(&parse(text), Severity::Error)
}

#[track_caller]
fn accepted(parsed: Parsed) -> Parsed {
    assert_eq!(messages(&parsed, Severity::Error), [""; 0]);
    parsed
}

#[track_caller]
fn assert_one_error(parsed: &Parsed, part: &str) {
    let errors = messages(parsed, Severity::Error);
    assert!(errors.len() == 1 && errors[0].contains(part), "wanted {part:?}, got {errors:?}");
}

/// The statements of the last item, which is a proctype.
fn last_body(parsed: &Parsed) -> &[Statement] {
    match parsed.items.last() {
        Some(Item::Proctype(proctype)) => &proctype.body.statements,
        other => panic!("not a proctype: {other:?}"),
    }
}

/// The outline of the last proctype's body.
#[track_caller]
fn body_of(model: impl AsRef<[u8]>) -> String {
    outline::sequence(last_body(&accepted(parse(model))))
}

#[track_caller]
fn statements(body: &str) -> String {
    body_of(format!("init {{ {body} }}"))
}

/// Runs `test` with the stack that the module's documentation asks for.
fn with_large_stack(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(64 << 20).spawn(test).unwrap().join().unwrap();
}
