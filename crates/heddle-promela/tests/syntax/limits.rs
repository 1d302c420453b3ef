//! Input at the limits is read, and input past them is refused by name.

use std::fs;

use heddle_promela::syntax::limits::{EXPRESSION_DEPTH, NESTING, SOURCE_MEGABYTES, TOKENS};
use heddle_promela::syntax::{Input, parse_file};

use super::{accepted, assert_one_error, parse, with_large_stack};

#[test]
fn nesting_is_bounded() {
    with_large_stack(|| {
        for (before, open, middle, close, after) in [
            ("init {", "(", "1", ")", "}"),
            ("init {", "(a || b && c | d ^ e & f == g < h + ", "1", ")", "}"),
            ("init {", "{", "1", "}", "}"),
            ("init {", "if :: ", "1", " fi", "}"),
            ("init {", "a unless {", "1", "}", "}"),
            ("init {", "for (i in a) {", "1", "}", "}"),
            ("init {", "a[", "1", "]", "}"),
            ("init {", "!", "1", "", "}"),
            ("init {", "l: ", "1", "", "}"),
            ("init {", "run P() priority ", "1", "", "}"),
            ("init { c?", "a(", "1", ")", "}"),
            ("ltl {", "[]", "1", "", "}"),
            ("inline f(", "(", "a", ")", ") { a }"),
            ("#define f(x) x\ninit {", "f(", "1", ")", "}"),
            ("", "#if 1\n", "", "#endif\n", ""),
            ("#if ", "(", "1", ")", "\n#endif"),
            ("#if ", "!", "1", "", "\n#endif"),
            ("#if ", "0 ? 0 : ", "1", "", "\n#endif"),
        ] {
            let model =
                |depth| format!("{before}{}{middle}{}{after}", open.repeat(depth), close.repeat(depth));
            accepted(parse(model(NESTING - 1)));
            assert_one_error(&parse(model(100_000)), "the limit is 1000 ");
        }
    });
}

#[test]
fn inline_calls_nest_as_deep_as_blocks() {
    with_large_stack(|| {
        let model = |depth: usize| {
            let chain: String =
                (1..depth).map(|level| format!("inline f{level}() {{ f{}() }}\n", level - 1)).collect();
            format!("inline f0() {{ skip }}\n{chain}init {{ f{}() }}", depth - 1)
        };
        accepted(parse(model(NESTING - 1)));
        assert_one_error(&parse(model(2 * NESTING)), "nested too deeply");
    });
}

#[test]
fn the_depth_of_an_expression_is_bounded() {
    with_large_stack(|| {
        let chain = |length| " + 1".repeat(length);
        accepted(parse(format!("init {{ a[1{}]++ }}", chain(EXPRESSION_DEPTH - 2))));
        assert_one_error(&parse(format!("int x = 1{}", chain(100_000))), "the limit is 10000 ");
        let half = chain(EXPRESSION_DEPTH / 2 + 1);
        assert_one_error(&parse(format!("int x = a[(1{half})].b[0]{half}")), "the limit is 10000 ");
        accepted(parse(format!("int x = (1{half}) * (1{half})")));
    });
}

#[test]
fn expansion_is_bounded() {
    let doubling = |first: &str, step: &str, last: &str| {
        let level = |level: usize| {
            step.replace("NEW", &format!("m{level}")).replace("OLD", &format!("m{}", level - 1))
        };
        format!("{first}\n{}\n{last}", (1..=60).map(level).collect::<Vec<_>>().join("\n"))
    };
    let long_name = format!("#define m0 {};", "n".repeat(100_000));
    for model in [
        doubling("#define m0 1;", "#define NEW OLD OLD", "init { m60 }"),
        doubling("#define m0", "#define NEW OLD OLD", "m60"),
        doubling(&long_name, "#define NEW OLD OLD", "init { m60 }"),
        doubling("#define m0(x) x", "#define NEW(x) OLD(x x)", "m60(1)"),
        doubling("#define m0(x) x", "#define NEW(x) OLD(x ## x)", "m60(a)"),
        doubling("#define m0(x) x", "#define NEW(x) OLD(#x)", "m60(a)"),
        doubling("inline m0() { skip }", "inline NEW() { OLD(); OLD() }", "init { m60() }"),
        doubling("inline m0(x) { x }", "inline NEW(x) { OLD(x + x) }", "init { m60(1) }"),
        ";".repeat(TOKENS + 1),
    ] {
        assert_one_error(&parse(model), "000000 tokens");
    }
}

#[test]
fn only_files_of_a_bounded_size_are_read() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    fs::create_dir(path("folder")).unwrap();
    fs::File::create(path("huge")).unwrap().set_len(((SOURCE_MEGABYTES as u64) << 20) + 1).unwrap();
    fs::write(path("binary"), b"\x7FELF\x02\x01\0\0").unwrap();
    fs::write(path("cycle"), "#include \"folder/../cycle\"").unwrap();
    fs::write(path("twice0"), "").unwrap();
    for level in 1..=30 {
        fs::write(path(&format!("twice{level}")), format!("#include \"twice{}\"\n", level - 1).repeat(2))
            .unwrap();
    }
    let mut cases = vec![
        ("missing", "missing`"),
        ("folder", "it is a folder"),
        ("huge", "the limit is 64 MB"),
        ("binary", "binary or UTF-16"),
        ("cycle", "includes itself"),
        ("twice30", "too many includes"),
    ];
    if cfg!(unix) {
        cases.push(("/dev/null", "it is a device"));
    }
    for (name, expected) in cases {
        fs::write(path("model.pml"), format!("#include \"{name}\"")).unwrap();
        assert_one_error(&parse_file(&path(name), &Input::default()), expected);
        assert_one_error(&parse_file(&path("model.pml"), &Input::default()), expected);
    }
}
