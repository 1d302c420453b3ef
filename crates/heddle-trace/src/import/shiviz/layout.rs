//! Which patterns read a ShiViz log, and how it splits into runs.

use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::FxHashSet;

use crate::import::pattern;

const CLOCK: &str = r#"^(?<host>\S+) (?<clock>{\s*\\?".*})[ \t]*$"#;

fn built_in(text: &str) -> Regex {
    pattern::compile(text).expect("it is one of the patterns above")
}

static CLOCK_LINE: LazyLock<Regex> =
    LazyLock::new(|| built_in(r#"^\S+ {\s*\\?"[^"]*"\s*:\s*\d+(\s*,\s*\\?"[^"]*"\s*:\s*\d+)*\s*}\s*$"#));
/// As GoVector writes it.
static CLOCK_FIRST: LazyLock<Regex> = LazyLock::new(|| built_in(&format!(r"{CLOCK}(?:\n(?<event>.*))?")));
/// As ShiViz reads it by default.
static EVENT_FIRST: LazyLock<Regex> = LazyLock::new(|| built_in(&format!(r"^(?<event>.*)\n{CLOCK}")));
static USUAL_DELIMITER: LazyLock<Regex> = LazyLock::new(|| built_in(r"^=== (?<trace>.*) ===[ \t]*$"));

pub fn is_recognised(head: &str) -> bool {
    upload_header(head).is_some() || head.lines().any(is_clock_line)
}

/// A clock always counts its own host, which tells it from a message that ends in JSON.
fn is_clock_line(line: &str) -> bool {
    let names_itself = |(host, clock): (&str, &str)| clock.replace('\\', "").contains(&format!("\"{host}\""));
    CLOCK_LINE.is_match(line) && line.split_once(' ').is_some_and(names_itself)
}

/// Whether a line that fits no pattern was meant to hold an event's clock.
pub fn resembles_clock_line(line: &str, is_host: impl Fn(&str) -> bool) -> bool {
    static ENTRY: LazyLock<Regex> = LazyLock::new(|| built_in(r#""([^"]+)"\s*:\s*\d"#));
    let Some(start) = line.find('{').or_else(|| line.find('"')) else { return false };
    let (head, clock) = (line[..start].trim(), line[start..].trim_end().replace('\\', ""));
    let quoted = format!("\"{head}");
    if clock.starts_with('{') && (is_host(head) || !head.is_empty() && clock.ends_with(&quoted)) {
        return true;
    }
    let words: FxHashSet<&str> =
        head.split(|letter: char| !letter.is_alphanumeric() && !"_-.".contains(letter)).collect();
    let is_broken = !clock.starts_with('{') || !clock.contains('}');
    ENTRY.captures_iter(&clock).any(|entry| {
        // Any one of these signs alone also fits a message that ends in JSON.
        let signs = [is_host(&entry[1]), words.contains(&entry[1]), is_broken];
        &entry[1] == head || signs.into_iter().filter(|sign| *sign).count() >= 2
    })
}

pub fn event_pattern(text: &str) -> Result<Regex, String> {
    pattern::compile(text)?;
    // Spaces after a clock cannot be seen, and should not hide its event.
    let regex = pattern::compile(&text.replace(r"})\n", r"})[ \t]*\n"))?;
    match ["host", "clock"].into_iter().find(|name| !regex.capture_names().any(|group| group == Some(name))) {
        Some(name) => Err(format!("the pattern `{text}` needs a group (?<{name}>…)")),
        None => Ok(regex),
    }
}

/// An empty one means that the file is one run.
pub fn delimiter(text: &str) -> Result<Option<Regex>, String> {
    (!text.trim().is_empty()).then(|| pattern::compile(text)).transpose()
}

pub fn usual_delimiter() -> &'static Regex {
    &USUAL_DELIMITER
}

/// A file for upload has its pattern on the first line and its delimiter on the second.
/// Gives those, and the rest.
pub fn upload_header(text: &str) -> Option<(&str, &str, &str)> {
    let (pattern, rest) = text.trim_start_matches(['\r', '\n']).split_once('\n')?;
    let (delimiter, log) = rest.split_once('\n').unwrap_or((rest, &rest[rest.len()..]));
    let (delimiter, log) = if is_clock_line(delimiter) { ("", rest) } else { (delimiter, log) };
    pattern.contains("(?<clock>").then_some((pattern.trim_end(), delimiter.trim_end(), log))
}

/// The built-in pattern for this run, and whether the run leaves no doubt about that.
pub fn usual_pattern(run: &str) -> (&'static Regex, bool) {
    let mut lines = run.lines().filter(|line| !line.trim().is_empty());
    match lines.clone().position(is_clock_line) {
        Some(0) | None => (&CLOCK_FIRST, true),
        _ if lines.next_back().is_some_and(is_clock_line) => (&EVENT_FIRST, true),
        // Either a title stands above the log, or its last clock is missing.
        Some(1) if run.trim_start().lines().nth(1).is_some_and(is_clock_line) => (&EVENT_FIRST, false),
        Some(_) => (&CLOCK_FIRST, false),
    }
}

/// The name and text of each run. What comes before the first delimiter has no name.
pub fn runs<'a>(text: &'a str, delimiter: Option<&Regex>) -> Vec<(&'a str, &'a str)> {
    let (mut runs, mut name, mut start) = (Vec::new(), "", 0);
    for found in delimiter.into_iter().flat_map(|delimiter| delimiter.captures_iter(text)) {
        let whole = found.get_match();
        if !whole.is_empty() {
            runs.push((name, &text[start..whole.start()]));
            (name, start) = (found.name("trace").map_or("", |name| name.as_str().trim()), whole.end());
        }
    }
    runs.push((name, &text[start..]));
    runs
}
