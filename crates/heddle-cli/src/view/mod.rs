//! Runs, as text for a terminal. Whatever the user wrote passes through [`harmless`] on its way.

pub mod chart;
pub mod conclusion;
pub mod state;
pub mod steps;
pub mod words;

use anstyle::{AnsiColor, Style};
use heddle_check::story::Actor;
use heddle_model::Site;
use unicode_width::UnicodeWidthStr;

use crate::terminal::harmless;

pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const UNSURE: Style = AnsiColor::Yellow.on_default().bold();
pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();

pub fn styled(style: Style, text: impl std::fmt::Display) -> String {
    format!("{style}{text}{style:#}")
}

/// The user's text, with tabs as spaces so that columns stay straight.
pub fn plain(text: impl ToString) -> String {
    harmless(&text.to_string()).replace('\t', " ")
}

/// Fills `text`, which must have no styles, with spaces up to `width` columns.
pub fn padded(text: &str, width: usize) -> String {
    format!("{text}{}", " ".repeat(width.saturating_sub(text.width())))
}

/// Neighbouring pids get different colours.
pub fn colour(process: &Actor) -> Style {
    use AnsiColor::{Blue, Cyan, Green, Magenta, Yellow};
    let colours = [Cyan, Magenta, Blue, Green, Yellow];
    colours[process.pid.unwrap_or(0).unsigned_abs() as usize % colours.len()].on_default()
}

pub fn actor(process: &Actor) -> String {
    styled(colour(process), plain(process))
}

/// `FILE:LINE`, which editors and terminals can open.
pub fn place(site: &Site) -> String {
    plain(format!("{}:{}", site.file, site.line))
}

/// Shortens the places in one model's files.
#[derive(Clone, Copy)]
pub struct Places<'a> {
    pub model: &'a str,
}

impl Places<'_> {
    /// The line alone if it is in the model's own file, and else with the last part of its path.
    pub fn brief(self, site: &Site) -> String {
        match site.file.rsplit(std::path::is_separator).next() {
            _ if site.line == 0 => String::new(),
            Some(name) if *site.file != *self.model => plain(format!("{name}:{}", site.line)),
            _ => site.line.to_string(),
        }
    }

    /// The same, for use in a sentence.
    pub fn phrase(self, site: &Site) -> String {
        format!("{}{}", if *site.file == *self.model { "line " } else { "" }, self.brief(site))
    }
}
