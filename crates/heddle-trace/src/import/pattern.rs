//! Regular expressions as people paste them from ShiViz, which is to say in JavaScript's syntax.

use regex::{Regex, RegexBuilder};

/// `^` and `$` match at each line. The error is a sentence for the user.
pub fn compile(pattern: &str) -> Result<Regex, String> {
    RegexBuilder::new(&translate(pattern)).multi_line(true).build().map_err(|error| {
        // The rest of the message draws the translated pattern, which the user has never seen.
        let message = error.to_string();
        let cause = message.rsplit_once("error: ").map_or(&*message, |(_, cause)| cause);
        format!("cannot use the pattern `{pattern}`: {cause}")
    })
}

/// A pattern that must match all of a text.
pub fn compile_whole(pattern: &str) -> Result<Regex, String> {
    compile(pattern)?;
    compile(&format!(r"\A(?s:{pattern})\z"))
}

/// JavaScript takes as a literal much that the `regex` crate rejects or reads as an operator, and its
/// `\d`, `\w` and `\b` know only ASCII.
fn translate(pattern: &str) -> String {
    let mut result = String::new();
    let mut rest = pattern;
    let mut in_class = false;
    while let Some(first) = rest.chars().next() {
        let (length, replacement) = match first {
            '\\' => escape(rest, in_class),
            '[' if !in_class && rest.starts_with("[^]") => (3, Some("(?s:.)")),
            '[' if !in_class && rest.starts_with("[]") => (2, Some(r"[^\s\S]")),
            '[' if in_class => (1, Some(r"\[")),
            '&' if in_class => (1, Some(r"\&")),
            '~' if in_class => (1, Some(r"\~")),
            '[' | ']' => {
                in_class = first == '[';
                (1, None)
            }
            '{' if !in_class => repetition(rest).map_or((1, Some(r"\{")), |length| (length, None)),
            _ => (first.len_utf8(), None),
        };
        result += replacement.unwrap_or(&rest[..length]);
        rest = &rest[length..];
    }
    result
}

/// The length of the escape that starts `text`, and what stands for it if it cannot stay.
fn escape(text: &str, in_class: bool) -> (usize, Option<&'static str>) {
    let Some(letter) = text[1..].chars().next() else { return (1, None) };
    let replacement = match letter {
        'd' => "[0-9]",
        'D' => "[^0-9]",
        'w' if in_class && text[2..].starts_with('-') => return (3, Some(r"[0-9A-Za-z_]\-")),
        'w' => "[0-9A-Za-z_]",
        'W' => "[^0-9A-Za-z_]",
        'b' if in_class => r"\x08",
        'b' => r"(?-u:\b)",
        'B' => r"(?-u:\B)",
        '0' => r"\x00",
        '<' => "<",
        '>' => ">",
        'p' | 'P' | 'u' | 'x' if text[2..].starts_with('{') => {
            return (text.find('}').map_or(2, |end| end + 1), None);
        }
        _ if !letter.is_ascii() => return (1, Some("")),
        _ => return (2, None),
    };
    (2, Some(replacement))
}

/// The length of `{2}`, `{2,}` or `{2,5}` at the start of `text`. Any other brace is a literal.
fn repetition(text: &str) -> Option<usize> {
    let after_digits = |from: usize| from + text[from..].bytes().take_while(u8::is_ascii_digit).count();
    let least = Some(after_digits(1)).filter(|&end| end > 1)?;
    let end = if text[least..].starts_with(',') { after_digits(least + 1) } else { least };
    text[end..].starts_with('}').then_some(end + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_match_what_they_match_in_javascript() {
        for (pattern, text, found) in [
            ("{.*}", r#"a {"a":1} b"#, Some(r#"{"a":1}"#)),
            (r"(\d{1,3}\.){3}\d{1,}", "at 10.0.0.12", Some("10.0.0.12")),
            ("a{,2}", "aa a{,2}", Some("a{,2}")),
            (r"\w+", "éa_1", Some("a_1")),
            (r"[\w-.]+", " a-b.c ", Some("a-b.c")),
            (r"[^\d]+", "12ab3", Some("ab")),
            ("[[a]+]", "x[a]", Some("[a]")),
            ("[a&&b]+", "a&b", Some("a&b")),
            ("a[^]b", "a\nb", Some("a\nb")),
            ("a[]", "a", None),
            (r"\<a\/\>\é", "<a/>é", Some("<a/>é")),
            (r"^b$\n", "a\nb\n", Some("b\n")),
        ] {
            assert_eq!(compile(pattern).unwrap().find(text).map(|each| each.as_str()), found, "{pattern}");
        }
    }

    #[test]
    fn what_cannot_be_matched_in_linear_time_is_refused() {
        assert!(compile("a(?=b)").unwrap_err().contains("look-around"));
        assert!(compile(r"(a)\1").unwrap_err().contains("backreferences"));
        assert!(compile_whole("a)(b").unwrap_err().contains("unopened group"));
    }
}
