//! What each construct parses to.

use heddle_promela::syntax::{Input, Severity, parse_text};

use super::{accepted, assert_one_error, body_of, messages, outline, parse, statements};

#[track_caller]
fn check(cases: &[(&str, &str)]) {
    for (body, expected) in cases {
        assert_eq!(statements(body), *expected, "{body}");
    }
}

#[test]
fn top_level_items() {
    let parsed = accepted(parse(
        "mtype = { a, b c, }; mtype { d } mtype:fruit = { pear }
         typedef T { byte x[2] = 1
                     unsigned u : 3 = 2; mtype = { e } chan c = [0] of { bit } }
         hidden int i, j[2] = { 1, -2 } show T t; local mtype:fruit f
         chan c[2] = [1 + 1] of { T, mtype:fruit, chan }
         active [2] D_proctype P(pid p, q; bool r) priority 3 provided (i) { skip }
         proctype Q() { xr c[0], c[1]; xs c[0] }
         init priority 2 { true } never n { false } trace { c[0]!a } notrace { c[0]?a } ltl { i; }",
    ));
    let expected = [
        "mtype _ a,b,c",
        "mtype _ d",
        "mtype fruit pear",
        "mtype _ e",
        "typedef T {Byte x[2]=1, Unsigned u:3=2, Chan c=[0]{Bit}}",
        "hidden Int i, hidden Int j[2]={1,(Negate 2)}",
        "T t",
        "mtype:fruit f",
        "Chan c[2]=[(1 Add 1)]{T,mtype:fruit,Chan}",
        "active[2] D P(Byte p, Byte q, Bool r) priority 3 provided i {1}",
        "Q() {exclusive c[0],c[1]; exclusive c[0]}",
        "active[1] init() priority 2 {1}",
        "never n {0}",
        "trace false {c[0]!a}",
        "trace true {c[0]?a}",
        "ltl _ i",
    ];
    assert_eq!(outline::items(&parsed.items), expected.join("\n"));
}

#[test]
fn expressions() {
    check(&[
        ("a - b - c * d % 2", "((a Subtract b) Subtract ((c Multiply d) Remainder 2))"),
        ("a | b ^ c & d == e < f << 1", "(a BitOr (b BitXor (c BitAnd (d Equal (e Less (f ShiftLeft 1))))))"),
        ("a || b && !c != ~-d", "(a Or (b And ((Not c) NotEqual (Complement (Negate d)))))"),
        ("!!a; !empty(c) && len(c)", "(Not (Not a)); ((Not Empty(c)) And Length(c))"),
        ("x = (a -> s[i].f : (b -> 1 : 2))", "x=(a ? s[i].f : (b ? 1 : 2))"),
        ("x = run P(1, y) priority 2 + 1", "x=(run P(1,y)^2 Add 1)"),
        (r#"010; '\n'; '\0'; '"'; '\''; '''"#, "10; 10; 48; 34; 39; 39"),
        ("-2147483648; 4294967295", "(Negate -2147483648); -1"),
        ("enabled(1) || pc_value(2) || np_", "((enabled(1) Or pc_value(2)) Or np_)"),
        ("double = while + X + in + always", "double=(((while Add X) Add in) Add always)"),
    ]);
}

#[test]
fn simple_and_compound_statements() {
    check(&[
        ("x++; y[1]--; assert x > 1", "x=(x Add 1); y[1]=(y[1] Subtract 1); assert (x Greater 1)"),
        (r#"printf("%d\t\"\\\101\n", x); printm(m)"#, r#"printf "%d\t\"\\A\n" x; printm m"#),
        ("set_priority(1, get_priority(2))", "priority 1 get_priority(2)"),
        ("do :: a -> break :: else goto l od", "do{a; break | else; goto l}"),
        ("a: b: atomic { x } d_step { y } { z; } c:", "a: b: atomic{x}; d_step{y}; {z}; c: 1"),
        ("l: x unless m: { y }", "(l: x unless m: {y})"),
        ("for (i : 1..3) { x } for (i in s.a) { y }", "for i 1 3 {x}; for i in s.a {y}"),
        ("x; */ y", "x; y"),
    ]);
}

#[test]
fn sends_and_receives() {
    check(&[
        ("c!a(b, 1); c!!a; c! !a", "c!a,b,1; c!!a; c!(Not a)"),
        ("c?a(_, 1); c??eval(x), -1; c?(a, (b))", "c?a,_,=1; c??=x,=(Negate 1); c?a,b"),
        ("c?<a, 1>; c??<a> -> x", "copy c?a,=1; copy c??a; x"),
        ("c?[a] && c??[true]", "([c?a] And [c??=1])"),
    ]);
}

#[test]
fn only_plain_selects_are_literal() {
    check(&[
        ("select(v : 1..3); select (v2:0 .. 99)", "select v 1 3 true; select v2 0 99 true"),
        ("select(v_ : 1..3); select(v[0] : 1..3)", "select v_ 1 3 false; select v[0] 1 3 false"),
        ("select(v : (1)..3); select(v : 0..true)", "select v 1 3 false; select v 0 1 false"),
        ("select(v :\n1..3)", "select v 1 3 false"),
    ]);
    assert_eq!(body_of("#define N 3\ninit { select(v : 1 .. N) }"), "select v 1 3 true");
    assert_eq!(body_of("inline f() { select(v : 1..3) } init { f() }"), "{select v 1 3 false}");
}

#[test]
fn line_ends_separate_where_a_statement_could_end() {
    check(&[
        ("x = a\n-b", "x=a; (Negate b)"),
        ("x = a -\nb", "x=(a Subtract b)"),
        ("x = (a\n-b)", "x=(a Subtract b)"),
        ("c\n!x", "c; (Not x)"),
        ("c!a\n(b)", "c!a; b"),
        ("a\n-> b", "a; b"),
        ("timeout\n-1", "timeout; (Negate 1)"),
        ("{ a }\nunless { b }", "({a} unless {b})"),
        ("l:\nx", "l: x"),
        ("for (i : 1 .. 2)\n{ x }", "for i 1 2 {x}"),
        ("x = a /*\n*/ -b", "x=a; (Negate b)"),
        ("x = a \\\n -b", "x=a; (Negate b)"),
        ("x = a\\\n-b", "x=(a Subtract b)"),
    ]);
    assert_eq!(body_of("#define M(a) a\ninit { M(x\n-y)\n-z }"), "(x Subtract y); (Negate z)");
    assert_eq!(body_of("#define M(a) a\ninit { M(x\n) -z }"), "x; (Negate z)");
    assert_eq!(body_of("#define NONE(a)\ninit { x NONE(\n)-z }"), "x; (Negate z)");
    assert_eq!(body_of("#define M x \\\n -y\ninit { M }"), "(x Subtract y)");
    assert_eq!(body_of("typedef T { bit b } init { T\nt }"), "T t");
    assert_eq!(outline::items(&accepted(parse("int x = 1\n- 2")).items), "Int x=(1 Subtract 2)");
    assert_one_error(&parse("init { a\n&& b }"), "2: expected a statement, found `&&`");
    assert_one_error(&parse("init { if :: a fi b }"), "expected `;` or `->`, found `b`");
}

#[test]
fn formulas() {
    for (formula, expected) in [
        ("[] x != 5", "(Always (x NotEqual 5))"),
        ("[] p U q", "((Always p) Until q)"),
        ("!x == 1", "((Not x) Equal 1)"),
        ("![]<>p && q", "((Not (Always (Eventually p))) And q)"),
        ("p U q W r V s && t", "((((p Until q) WeakUntil r) Release s) And t)"),
        ("p -> q-><>r <-> s || t", "(((p Implies q) Implies (Eventually r)) Equivalent (s Or t))"),
        ("always eventually p implies next q", "((Always (Eventually p)) Implies (Next q))"),
        ("p stronguntil q equivalent r release s", "((p Until q) Equivalent (r Release s))"),
        ("X [] next[0] < -4 && X > U", "((Next (Always (next[0] Less (Negate 4)))) And (X Greater U))"),
        ("(a -> 1 : 2) == 1\n&& empty(c)", "(((a ? 1 : 2) Equal 1) And Empty(c))"),
        ("P[1]@l || P:v[0] > N", "(P[1]@l Or (<P:v[0]> Greater 7))"),
    ] {
        let model = format!("#define N 7\nltl f {{ {formula} }} proctype P() {{ skip }}");
        let input = Input { formulas: vec![formula.to_owned()], ..Input::default() };
        let parsed = accepted(parse_text("model.pml", model.as_bytes(), &input));
        assert_eq!(outline::items(&parsed.items[..1]), format!("ltl f {expected}"));
        assert_eq!(outline::expression(&parsed.formulas[0]), expected);
    }
    let inside = accepted(parse("init { a\nltl { b }\nc }"));
    assert_eq!(outline::items(&inside.items), "ltl _ b\nactive[1] init() {a; c}");
}

#[test]
fn a_colon_after_a_proctype_name_is_a_remote_reference() {
    assert_eq!(body_of("proctype P() { skip } init { P:x > 1; P@l }"), "(<P:x> Greater 1); P@l");
    let before =
        "init { P: x; (P[1]:y) } never { P:x } proctype R() { bit P; (a -> P : b) } proctype P() { skip }";
    let expected = "active[1] init() {P: x; <P[1]:y>}\nnever _ {<P:x>}\nR() {Bit P; (a ? P : b)}\nP() {1}";
    assert_eq!(outline::items(&accepted(parse(before)).items), expected);
}

#[test]
fn inlines_paste_their_arguments() {
    for (model, expected) in [
        ("inline f(a) { x = a * 2 } init { f(1 + y) }", "{x=(1 Add (y Multiply 2))}"),
        ("inline f(a) { g(a[0]) } inline g(b) { b++ } init { l: f(v) z }", "l: {{v[0]=(v[0] Add 1)}}; z"),
        ("inline f(a) { return a; y } init { x[1] = f(2) }", "{x[1]=2; y}"),
        ("inline f(a) { c!a\na } init { f(\n!y) }", "{c!(Not y); (Not y)}"),
        ("inline f(a, b) { a = b } init { f(b, a) }", "{b=a}"),
        ("inline f(a[2], (b), b) { a = b } init { f(x, 1, 2) }", "{x=1}"),
        ("inline unused() { ) ` c_code { } } init { skip }", "1"),
    ] {
        assert_eq!(body_of(model), expected, "{model}");
    }
}

#[test]
fn parameters_capture_names_as_in_spin() {
    let fields = "typedef T { bit b; bit c } inline f(a, b, c) { x = a }";
    for (rest, expected, warnings) in [
        ("init { f(10 + b, 1, 2) }", "{x=(10 Add 1)}", 1),
        ("init { f(1 + b, 10 + c, 100) }", "{x=((1 Add 10) Add 100)}", 2),
        ("init { f(s.b, c, c) }", "{x=s.c}", 1),
        ("mtype = { a } init { f(1, 2, 3) }", "{x=a}", 1),
        ("init { f(b + 10, 1, 2) }", "{x=(b Add 10)}", 0),
        ("init { f(-b, b, 2) }", "{x=(Negate b)}", 0),
        ("init { f(1 + a, 1, 2) }", "{x=(1 Add a)}", 0),
        ("init { f(s.b, 1, 2) }", "{x=s.b}", 0),
    ] {
        let model = format!("{fields} {rest}");
        assert_eq!(body_of(&model), expected, "{rest}");
        assert_eq!(messages(&parse(&model), Severity::Warning).len(), warnings, "{rest}");
    }
}
