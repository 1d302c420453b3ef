//! Syntax errors: their words, their number and their display.

use heddle_promela::syntax::{Diagnostic, Span, limits};

use super::{assert_one_error, errors, parse};

#[test]
fn one_fault_gives_one_error() {
    for (model, expected) in [
        ("init { if :: a\n:: b\n}\nproctype P() { skip }", "3: expected `::` or `fi`, found `}`"),
        ("init { do :: if :: a od; b }", "expected `::` or `fi`, found the keyword `od`"),
        ("init { a\nproctype P() { skip }", "2: expected `}`, found the keyword `proctype`"),
        ("init { a }\nb = 1; c = 2\n}", "2: expected a declaration"),
        ("init { iff\n:: a\n:: b\nfi }", "2: expected `}`, found `::`"),
        ("init { if a -> b\n:: c\nfi; d }", "1: expected `::`, found `a`"),
        ("init { x = (a + b\ny = 2\nz = 3 }", "2: expected `)`, found `y`"),
        ("init { a\n&& b\n&& c }", "2: expected a statement"),
        ("init { for (i = 0; i < 3; i++) { a; b } }", "expected `:` or `in`, found `=`"),
        ("init { }", "expected a statement, found `}`"),
        ("init { l: byte x }", "a declaration cannot have a label"),
        ("init { printf(\"a);\nb }", "1: this quote is not closed"),
        ("init { a\u{A0}= 1 }", "U+00A0"),
        ("init { mtype = { a } }", "belongs outside any body"),
        ("init { T t; t.x = 1 }", "`T` is not a type"),
        ("byte len;", "expected a name, found the keyword `len`"),
        ("proctype P(byte a, bit b) { a = b }", "expected a name, found a type"),
        ("proctype P(byte a = 1) { skip }", "a parameter cannot have an initial value"),
        ("typedef T { byte 1 }\ninit { T t }", "1: expected a name"),
        ("ltl { [] (a -> ) }\ninit { a -> b }", "1: expected an expression"),
        ("init { f(1) } inline f(a) { a }", "`f` is not an inline"),
        ("inline f(byte a) { a }\ninit { f(1) }", "1: expected a parameter's name"),
        ("inline f() { a\ninit { f() }", "2: expected `}`, found the keyword `init`"),
        ("inline f() { a = }\ninit { f(); f() }", "1: expected an expression"),
        ("inline f(a) { a } init { f() }", "the inline `f` takes 1 argument, but is given 0"),
        ("inline f() { g() } inline g() { f() } init { f() }", "the inline `f` calls itself"),
        ("inline f() { a }\ninline f() { b }", "2: the inline `f` is already defined"),
        ("inline f() { return 1 } init { f() }", "no variable to assign to"),
    ] {
        assert_one_error(&parse(model), expected);
    }
}

#[test]
fn separate_faults_are_all_reported() {
    let model =
        "byte a b;\nbit c = ;\ninit {\nx = ;\nif :: y += 1\n:: goto 3 fi\n}\nproctype P( { }\nnever { c! }";
    let lines: Vec<_> = errors(model).iter().map(|error| error[..1].to_owned()).collect();
    assert_eq!(lines, ["1", "2", "4", "5", "6", "8", "9"]);
    assert_eq!(errors(format!("init {{ {} }}", "x = ;\n".repeat(100))).len(), limits::ERRORS);
}

#[test]
fn embedded_c_gets_one_refusal() {
    for model in [
        "c_decl { \\#include \"a.h\"\nchar *s = 'ab'; }\nc_state \"int x\" \"Global\"\ninit { c_code { x->y; } }",
        "c_code {\n#include <stdio.h>\n}",
        "init { if :: c_expr { a ? b : c } -> c_code [p] { $ } fi }",
        "inline f() { c_code { x += 1; } } init { f(); f() }",
        "c_track \"&x\" \"4\"",
    ] {
        assert_one_error(&parse(model), "1: embedded C");
    }
}

#[test]
fn an_excerpt_shows_the_macros_and_inlines_on_the_way() {
    let parsed = parse("#define BAD(v) v + ]\ninline f(a) { a = BAD(a) }\ninit { f(x) }");
    let expected = "\
error: expected an expression, found `]`
 --> model.pml:2:19
  |
2 | inline f(a) { a = BAD(a) }
  |                   ^^^^^^
  |
note: in a use of the macro `BAD`
 --> model.pml:1:20
  |
1 | #define BAD(v) v + ]
  |                    ^
note: in the inline called here
 --> model.pml:3:8
  |
3 | init { f(x) }
  |        ^^^^";
    assert_eq!(parsed.sources.render(&parsed.diagnostics[0], false), expected);
    assert!(parsed.sources.render(&parsed.diagnostics[0], true).contains('\x1B'));
    let nowhere = Diagnostic::warning(Span::default(), "plain").with_help("advice");
    assert_eq!(parsed.sources.render(&nowhere, false), "warning: plain\n |\n = help: advice");
}

#[test]
fn long_lines_and_chains_are_cut_short() {
    let chain: String = (1..50).map(|level| format!("inline f{level}() {{ f{}() }}\n", level - 1)).collect();
    let padding = format!("/* \x1B[2J{} */", "語".repeat(10_000));
    let parsed =
        parse(format!("inline f0() {{ {padding} ] /* \x1B[2J */ {padding} }}\n{chain}init {{ f49() }}"));
    let shown = parsed.sources.render(&parsed.diagnostics[0], false);
    assert!(shown.len() < 2_000 && !shown.contains('\x1B'), "{shown}");
    assert!(
        shown.contains("model.pml:1:10026\n") && shown.contains("through 46 more inline calls"),
        "{shown}"
    );
}
