//! The text and the position that a counterexample shows for a statement.

use heddle_promela::syntax::ast::{Item, Statement, StatementKind};

use super::{accepted, last_body, parse};

fn flatten<'a>(statements: &'a [Statement], flat: &mut Vec<&'a Statement>) {
    for statement in statements {
        match &statement.kind {
            StatementKind::Block(body) => flatten(body, flat),
            _ => flat.push(statement),
        }
    }
}

/// Each statement as `line:column text`, with blocks opened up.
fn shown(model: &str) -> Vec<String> {
    let parsed = accepted(parse(model));
    let mut flat = Vec::new();
    flatten(last_body(&parsed), &mut flat);
    let show = |statement: &Statement| {
        let position = parsed.sources.position(statement.span);
        format!("{}:{} {}", position.line, position.column, statement.text)
    };
    flat.into_iter().map(show).collect()
}

#[test]
fn statements_keep_their_spelling_on_one_line() {
    let model = "init {\n/* é */ l: x=a  + /* c */\n\tb;\nfor (i : 0..2) { skip }\nif :: c!!1(2) fi; m: }";
    assert_eq!(shown(model), ["2:12 x=a + b", "4:1 for (i : 0..2)", "5:1 if", "5:19 skip"]);
}

#[test]
fn macros_inside_a_statement_stay_unexpanded() {
    let model = "#define N 3\n#define INC(v) v = v + N\n#define TWO(v) v = N; v--\n#define ALIAS INC\n\
                 init {\nx = N * N\nINC( y )\n TWO(z)\nALIAS(w) }";
    assert_eq!(shown(model), ["6:1 x = N * N", "7:1 INC( y )", "8:2 z = N", "8:2 z--", "9:1 INC(w)"]);
}

#[test]
fn inline_parameters_give_way_to_arguments() {
    let model = "#define N 3\n#define SQUARE(v) v * v\ninline g(b) {\nb = SQUARE(b) }\n\
                 inline f(a, n) { g(a[n])\n  return n }\ninit { r = f(list, N) }";
    assert_eq!(shown(model), ["4:1 list[N] = SQUARE(list[N])", "6:3 return N"]);
}

#[test]
fn long_statements_are_cut() {
    let text = &shown(&format!("init {{ printf(\"{}\") }}", "é".repeat(500)))[0];
    assert_eq!(*text, format!("1:8 printf(\"{}…", "é".repeat(96)));
}

#[test]
fn declarations_and_formulas_have_text() {
    let parsed = accepted(parse("#define P (a > 1)\nhidden byte a, b[2] = 1\nltl { [] P\n-> <>b[0]; }"));
    let [Item::Variables(variables), Item::Ltl { text, .. }] = &parsed.items[..] else { panic!() };
    assert_eq!([&variables[0].text, &variables[1].text], ["hidden byte a", "hidden byte b[2] = 1"]);
    assert_eq!(text, "[] P -> <>b[0]");
}
