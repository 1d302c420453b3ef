//! Writes `pan.c`, or the `pan` that `-run` leaves behind. Either gives the model to this same
//! program on standard input, and its own arguments after [`HANDOVER`].

use std::fs;
use std::io::Write;

use crate::bundle::Bundle;
use crate::flags::MACROS;
use crate::is_named_spin;
use crate::output::Problem;

pub const HANDOVER: &str = "--pan";
pub const SOURCE: &str = "pan.c";
pub const SCRIPT: &str = "pan";

/// With every byte escaped, a piece is still within the 509 characters that any C compiler takes.
const PIECE_BYTES: usize = 96;

/// If the new model is refused, a script that carries on must not verify the old one. A file that
/// cannot be removed is reported when it is written.
pub fn discard(file: &str) {
    let _ = fs::remove_file(file);
}

pub fn write_source(bundle: &Bundle) -> Result<(), Problem> {
    let words = command()?.into_iter().map(|word| format!("    {},", literal(word.as_bytes())));
    let macros = MACROS.iter().flat_map(|(_, names)| *names);
    let macros = macros.map(|name| format!("#ifdef {name}\n    \"-D{name}=\" VALUE({name}),\n#endif"));
    let line = bundle.to_line();
    let pieces = line.as_bytes().chunks(PIECE_BYTES).map(|piece| format!("    {},", literal(piece)));
    // A literal has no `@`, so the user's text is never taken for a gap in the template.
    let source = include_str!("launcher.c")
        .replace("@COMMAND@", &words.chain(macros).collect::<Vec<_>>().join("\n"))
        .replace("@MODEL@", &pieces.collect::<Vec<_>>().join("\n"));
    fs::write(SOURCE, source).map_err(|error| Problem::file("write", SOURCE, error))
}

/// The shell never reads past `exec`, so the model after it needs no quoting.
pub fn write_script(bundle: &Bundle, macros: &[String]) -> Result<(), Problem> {
    let command = command()?;
    let command = shlex::try_join(command.iter().chain(macros).map(String::as_str))
        .map_err(|error| Problem::file("write", SCRIPT, error))?;
    let script = format!("#!/bin/sh\nexec {command} \"$@\" <\"$0\"\n{}\n", bundle.to_line());
    let mut options = fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o777);
    let file = options.write(true).create_new(true).open(SCRIPT);
    file.and_then(|mut file| file.write_all(script.as_bytes()))
        .map_err(|error| Problem::file("write", SCRIPT, error))
}

/// The words that start this program as a verifier.
fn command() -> Result<Vec<String>, Problem> {
    let program = std::env::current_exe().map_err(|error| Problem::file("find", "this program", error))?;
    let path = program.to_str().ok_or_else(|| Problem::new(format!("the path {program:?} is not UTF-8")))?;
    let subcommand = (!is_named_spin(&program)).then_some("spin");
    Ok([Some(path), subcommand, Some(HANDOVER)].into_iter().flatten().map(str::to_owned).collect())
}

/// An octal escape has at most three digits, so it never swallows the next character. `?` could
/// begin a trigraph.
fn literal(bytes: &[u8]) -> String {
    let escaped = bytes.iter().map(|&byte| match byte {
        b'"' | b'\\' | b'?' => format!("\\{}", char::from(byte)),
        b' '..=b'~' if byte != b'@' => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_literal_holds_any_bytes_as_text() {
        let literal = super::literal("a\"\\??/\n1\0é@MODEL@".as_bytes());
        assert_eq!(literal, r#""a\"\\\?\?/\0121\000\303\251\100MODEL\100""#);
    }
}
