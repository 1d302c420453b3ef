//! Macros, conditionals, includes and encodings.

use std::fs;
use std::path::Path;

use heddle_promela::syntax::{Input, Parsed, Severity, parse_file, parse_text, preprocess_file};

use super::{accepted, assert_one_error, body_of, last_body, messages, outline, parse};

/// What the preprocessor makes of `text`, without line markers or white space.
fn expanded(text: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.pml");
    fs::write(&path, text).unwrap();
    let output = preprocess_file(&path, &Input::default()).1.unwrap();
    output.lines().filter(|line| !line.starts_with("# ")).flat_map(str::split_whitespace).collect()
}

/// Where each statement of the last proctype is, as `file:line`.
fn places(parsed: &Parsed) -> Vec<String> {
    let positions = last_body(parsed).iter().map(|statement| parsed.sources.position(statement.span));
    positions
        .map(|at| format!("{}:{}", Path::new(&at.file).file_name().unwrap().display(), at.line))
        .collect()
}

#[test]
fn macros_expand_as_in_c() {
    for (text, expected) in [
        ("#define a a + b\n#define b a\na b", "a+aa+b"),
        ("#define f(x) x + f(x)\nf(f(1)) f", "1+f(1)+f(1+f(1))f"),
        ("#define f(x) [x]\n#define g f\ng(1) g\n(2) g;", "[1][2]f;"),
        ("#define m(x) x * n\n#define n(x) m(x)\nm(2)(9)", "2*9*n"),
        ("#define f(x, y) y x\nf((1, 2), ) f(,)", "(1,2)"),
        ("#define N 4\n#define s(x) #x\n#define t(x) s(x)\ns(N) t(N) s(\"\\n\")", r#""N""4""\"\\n\"""#),
        ("#define ab 1\n#define j(x, y, z) x ## y ## z\nj(a, , b) j(, , c) j(ab, 2, ) j(, ,)", "1cab2"),
        ("#define p(f, ...) q(f, ## __VA_ARGS__)\np(1) p(1, 2, 3)", "q(1)q(1,2,3)"),
        ("#define p(rest...) [rest]\np() p(1, 2)", "[][1,2]"),
        ("#define f (x) x\nf(1)", "(x)x(1)"),
        ("#define if 1\nif\n#undef if\nif", "1if"),
        ("#define N 3\n1..N 1 ..N N..N", "1..N1..33..3"),
        ("linux unix\n__LINE__ __COUNTER__ __COUNTER__", "11201"),
        ("#def\\\nine lo\\ \nng 1\nlong", "1"),
        ("#define f(x) x\nf(\n#ifdef f\n1\n#else\n2\n#endif\n)", "1"),
        ("#pragma any thing\n#ident \"v\"\n#\n/* c */ # define a 1 // d\na", "1"),
        ("#if 0\ndon't \"\n#bogus\n#if 1 / 0\n#else\nx\n#endif\n#elif 1\ny\n#elif 1 / 0\n#endif", "y"),
    ] {
        assert_eq!(expanded(text), expected, "{text}");
    }
}

#[test]
fn conditions_follow_c_arithmetic() {
    for condition in [
        "010 == 8 && 0x1F == 31 && 0b11 == 3L && 'a' == 97",
        "-1 > 0u && -1 < 0 && -7 / 2 == -3 && -7 % 2 == -1",
        "1 << 40 > 1 << 39 && -8 >> 1 == -4 && 1 << 64 == 0",
        "(0 && 1 / 0) == 0 && (1 || 1 % 0) && (1 ? 2 : 1 / 0) == 2",
        "defined A && defined(A) && !defined B && B == 0 && A + 1 == 3 && D",
        "(1 | 2 ^ 3 & 4) == 3 && ~0 == -1 && (0, +1)",
    ] {
        let text = format!(
            "#define A 2\n#define D defined(A)\n#if {condition}\nx\n#endif\n#if !({condition})\ny\n#endif"
        );
        assert_eq!(expanded(&text), "x", "{condition}");
    }
}

#[test]
fn faulty_directives_are_explained() {
    for (text, expected) in [
        ("\n#error no  way", "2: #error no way"),
        ("#if 1\nbyte x", "1: this conditional has no `#endif`"),
        ("#endif", "no `#if` is open"),
        ("#if 1\n#else\n#elif 1\n#endif", "3: this conditional already has its `#else`"),
        ("#if 1 +\n#endif", "found the end of the line"),
        ("#if 1 / 0\n#endif", "division by zero"),
        ("#defin x", "`defin` is not a preprocessor directive"),
        ("#define f(a, a) 1", "already has a parameter"),
        ("#define f(a) #b", "expected a parameter"),
        ("#define f(a) a ##", "needs a token on each side"),
        ("#define f(a) a\nf(1, 2)", "2: the macro `f` takes 1 argument, but is given 2"),
        ("#define f(a) a\nf(1", "no closing `)`"),
        ("byte x /* open", "never closed"),
    ] {
        assert_one_error(&parse(text), expected);
    }
}

#[test]
fn surprises_get_warnings() {
    let parsed = accepted(parse(
        "#warning look\n#define N 1\n#define N 1\n#define N 2\ninit { select(x : 1..N); 3000000000 }\nltl { x",
    ));
    let expected = [
        "1: #warning look",
        "4: the macro `N` is redefined",
        "5: the macro `N` is not expanded inside `1..N`",
        "5: `3000000000` does not fit in an `int`, and is read as -1294967296",
        "6: the file ends before this formula's `}`",
    ];
    assert_eq!(messages(&parsed, Severity::Warning), expected);
}

#[test]
fn the_command_line_defines_macros() {
    let defines = ["A", "B=2 + 3", "F(x)=x == x", "E="].map(String::from).to_vec();
    let parsed =
        accepted(parse_text("model.pml", b"init { A; B; F(y) E }", &Input { defines, ..Input::default() }));
    assert_eq!(outline::sequence(last_body(&parsed)), "1; (2 Add 3); (y Equal y)");
    let input = Input { formulas: vec!["#error x".to_owned()], ..Input::default() };
    assert_one_error(&parse_text("model.pml", b"", &input), "expected an expression, found `#`");
}

#[test]
fn includes_are_found_and_read_back_from_the_preprocessed_text() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path
    };
    write("parts/one.h", "#pragma once\na\n#include \"two.h\"");
    write("parts/two.h", "\n\nb");
    write("library/two.h", "wrong");
    write("library/three.h", "c");
    let model = write(
        "model.pml",
        "#undef unix\n#define M(x) -x\n#define NAME \"three.h\"\ninit {\n#include \"parts/one.h\"\n\
         #include \"parts/one.h\"\n#include NAME\n#include <three.h>\nunix = -M(\n1); d;\\\ne\n\
         #line 70 \"o\\\"ther.pml\"\nf\n\nq!!g }",
    );
    let input = Input { include_folders: vec![folder.path().join("library")], ..Input::default() };
    let direct = accepted(parse_file(&model, &input));
    let reread = accepted(parse(preprocess_file(&model, &input).1.unwrap()));
    for parsed in [direct, reread] {
        assert_eq!(
            outline::sequence(last_body(&parsed)),
            "a; b; c; c; unix=(Negate (Negate 1)); d; e; f; q!!g"
        );
        let expected = "one.h:2 two.h:3 three.h:1 three.h:1 model.pml:9 model.pml:10 model.pml:11 \
                        o\"ther.pml:70 o\"ther.pml:72";
        assert_eq!(places(&parsed).join(" "), expected);
    }
}

#[test]
fn line_ends_and_encodings_change_nothing() {
    let model = "#define N \\\n 1\ninit { // @\na = N /* @ */\nprintf(\"@\")\nb }\n";
    let scripts: [&[u8]; 5] =
        [b"plain", "語é".as_bytes(), b"caf\xE9", b"\x83\x65\x95\x5C", b"\xD6\xD0\x81\x5C"];
    for line_end in ["\n", "\r\n", "\r"] {
        for script in scripts {
            for mark in ["", "\u{FEFF}"] {
                let text = format!("{mark}{}", model.replace('\n', line_end));
                let parsed =
                    accepted(parse(text.split('@').map(str::as_bytes).collect::<Vec<_>>().join(script)));
                assert_eq!(places(&parsed), ["model.pml:4", "model.pml:5", "model.pml:6"]);
            }
        }
    }
    assert_eq!(body_of("#define größe 2\ninit { größe }"), "2");
    let wide: Vec<u8> = "\u{FEFF}init { skip }".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_one_error(&parse(wide), "binary or UTF-16");
}
