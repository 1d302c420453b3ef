//! Numbers and lists, as a person reads them.

use std::path::Path;
use std::time::Duration;

use indicatif::{HumanCount, HumanDuration};

use super::plain;

/// `1 state`, `1,042 states`.
pub fn count(number: impl TryInto<u64>, noun: &str) -> String {
    let number = number.try_into().unwrap_or(u64::MAX);
    let plural = match noun {
        _ if number == 1 => "",
        _ if noun.ends_with('s') => "es",
        _ => "s",
    };
    format!("{} {noun}{plural}", HumanCount(number))
}

pub fn duration(time: Duration) -> String {
    match time.as_secs_f64() {
        ..0.001 => "<1 ms".to_owned(),
        ..1.0 => format!("{} ms", time.as_millis()),
        seconds @ ..300.0 => format!("{seconds:.1} s"),
        _ => HumanDuration(time).to_string(),
    }
}

/// The first `most` items between commas, and how many more there are.
pub fn list(items: impl IntoIterator<Item = String>, most: usize) -> String {
    let mut items = items.into_iter();
    let mut shown: Vec<String> = items.by_ref().take(most).collect();
    shown.extend(Some(items.count()).filter(|more| *more > 0).map(|more| format!("and {more} more")));
    shown.join(", ")
}

/// A path in a command that the user may paste into a shell.
pub fn argument(path: &Path) -> String {
    let path = plain(path.display());
    let path = if path.starts_with('-') { format!("./{path}") } else { path };
    shlex::try_quote(&path).expect("plain text has no NUL").into_owned()
}
