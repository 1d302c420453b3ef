//! Shows a diagnostic with excerpts of the source.

use std::iter::successors;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use super::diagnostic::{quoted, shorten};
use super::{Diagnostic, Severity, Sources, Span};

/// The notes shown for a chain of macro uses or inline calls: the innermost, and the outermost one.
const CHAIN_NOTES: usize = 4;
/// The bytes shown of a line before the marked stretch, of that stretch, and after it.
const EXCERPT_BYTES: usize = 100;
const MESSAGE_BYTES: usize = 1_000;

impl Sources {
    /// The diagnostic as a terminal shows it, with no line end after it.
    pub fn render(&self, diagnostic: &Diagnostic, colour: bool) -> String {
        let level = match diagnostic.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
        };
        let mut main = Group::with_title(level.primary_title(message(&diagnostic.message)));
        let mut notes = Vec::new();
        if let Some(span) = diagnostic.span {
            let outside = self.outside_macros(span);
            // A macro's argument is written inside the use, and can be marked exactly.
            main = self.with_excerpt(main, if outside.covers(span) { span } else { outside });
            self.add_macro_notes(span, &mut notes);
            self.add_inline_notes(span, &mut notes);
        }
        if let Some(help) = &diagnostic.help {
            main = main.element(Level::HELP.message(message(help)));
        }
        notes.insert(0, main);
        let renderer = if colour { Renderer::styled() } else { Renderer::plain() };
        renderer.term_width(16 * EXCERPT_BYTES).render(&notes)
    }

    fn add_macro_notes(&self, span: Span, notes: &mut Vec<Group<'static>>) {
        let chain = successors(self.macro_use(span.macro_use), |inner| self.macro_use(inner.parent));
        let names: Vec<Span> = chain.map(|macro_use| macro_use.name).collect();
        let title = |name| format!("from the macro {}, defined here", quoted(self.text(name)));
        self.add_chain(&names, "macros", title, notes);
    }

    fn add_inline_notes(&self, span: Span, notes: &mut Vec<Group<'static>>) {
        let chain =
            successors(self.inline_call(span.inline_call), |inner| self.inline_call(inner.inline_call));
        let calls: Vec<Span> = chain.map(|call| self.outside_macros(call)).collect();
        self.add_chain(&calls, "inline calls", |_| "in the inline called here".to_owned(), notes);
    }

    fn add_chain(
        &self,
        chain: &[Span],
        links: &str,
        title: impl Fn(Span) -> String,
        notes: &mut Vec<Group<'static>>,
    ) {
        let note = |text: String| Group::with_title(Level::NOTE.secondary_title(message(&text)));
        let skipped = if chain.len() > CHAIN_NOTES + 1 { CHAIN_NOTES - 1..chain.len() - 1 } else { 0..0 };
        for (index, &span) in chain.iter().enumerate() {
            if !skipped.contains(&index) {
                notes.push(self.with_excerpt(note(title(span)), span));
            } else if index == skipped.start {
                notes.push(note(format!("through {} more {links}", skipped.len())));
            }
        }
    }

    /// Adds the first line of `span`.
    fn with_excerpt(&self, group: Group<'static>, span: Span) -> Group<'static> {
        let Some(line) = self.line(span.start) else { return group };
        let boundary = |offset: usize| line.text.floor_char_boundary(offset);
        let start = boundary((span.start - line.start) as usize);
        let end = boundary(((span.end - line.start) as usize).min(start + EXCERPT_BYTES));
        let from = boundary(start.saturating_sub(EXCERPT_BYTES));
        let before = format!("{}{}", if from > 0 { "…" } else { "" }, harmless(&line.text[from..start]));
        let marked = harmless(&line.text[start..end]);
        let after = harmless(&shorten(&line.text[end..], EXCERPT_BYTES));
        let snippet = Snippet::source(format!("{before}{marked}{after}"))
            .line_start(line.number as usize)
            .annotation(AnnotationKind::Primary.span(before.len()..before.len() + marked.len()));
        let file = message(line.file);
        if from == 0 {
            return group.element(snippet.path(file));
        }
        // The snippet would count its column from the cut.
        let column = self.position_of_offset(span.start).column;
        group
            .element(Origin::path(file).line(line.number as usize).char_column(column as usize))
            .element(snippet)
    }
}

fn message(text: &str) -> String {
    shorten(text, MESSAGE_BYTES).split('\n').map(harmless).collect::<Vec<_>>().join("\n")
}

/// Replaces the characters that would steer a terminal or reorder the text around them.
fn harmless(text: &str) -> String {
    let steers = |character: char| {
        (character.is_control() && character != '\t')
            || matches!(character, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
    };
    text.replace(steers, "\u{FFFD}")
}
