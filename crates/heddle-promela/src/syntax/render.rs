//! Shows a diagnostic with excerpts of the source.

use std::iter::successors;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use super::diagnostic::{quoted, shorten};
use super::{Diagnostic, Severity, Sources, Span};

/// The notes shown for a chain of macro uses or inline calls: the innermost, and the outermost one.
const CHAIN_NOTES: usize = 4;
/// The most bytes that a line may have before the marked stretch, if it is to be shown.
const LEAD_BYTES: usize = 200;
/// The bytes shown of the marked stretch, and after it.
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
        // Wide enough that nothing is cut a second time, even a line of tabs.
        renderer.term_width(8 * (LEAD_BYTES + 2 * EXCERPT_BYTES)).render(&notes)
    }

    fn add_macro_notes(&self, span: Span, notes: &mut Vec<Group<'static>>) {
        let chain = successors(self.macro_use(span.macro_use), |inner| self.macro_use(inner.parent));
        let names: Vec<Span> = chain.map(|macro_use| macro_use.name).collect();
        // The innermost definition holds the tokens themselves, unless they are an argument.
        let is_argument = self.outside_macros(span).covers(span);
        let note = |index: usize| {
            let title = format!("in a use of the macro {}", quoted(self.text(names[index])));
            (title, if index == 0 && !is_argument { span } else { names[index] })
        };
        self.add_chain(names.len(), "macros", note, notes);
    }

    fn add_inline_notes(&self, span: Span, notes: &mut Vec<Group<'static>>) {
        let chain =
            successors(self.inline_call(span.inline_call), |inner| self.inline_call(inner.inline_call));
        let calls: Vec<Span> = chain.map(|call| self.outside_macros(call)).collect();
        let note = |index: usize| ("in the inline called here".to_owned(), calls[index]);
        self.add_chain(calls.len(), "inline calls", note, notes);
    }

    /// `note` gives the title and the place of each of the `length` links.
    fn add_chain(
        &self,
        length: usize,
        links: &str,
        note: impl Fn(usize) -> (String, Span),
        notes: &mut Vec<Group<'static>>,
    ) {
        let titled = |text: String| Group::with_title(Level::NOTE.secondary_title(message(&text)));
        let skipped = if length > CHAIN_NOTES + 1 { CHAIN_NOTES - 1..length - 1 } else { 0..0 };
        for index in 0..length {
            if !skipped.contains(&index) {
                let (title, span) = note(index);
                notes.push(self.with_excerpt(titled(title), span));
            } else if index == skipped.start {
                notes.push(titled(format!("through {} more {links}", skipped.len())));
            }
        }
    }

    /// Adds the first line of `span`.
    fn with_excerpt(&self, group: Group<'static>, span: Span) -> Group<'static> {
        let Some(line) = self.line(span.start) else { return group };
        let boundary = |offset: usize| line.text.floor_char_boundary(offset);
        let start = boundary((span.start - line.start) as usize);
        let end = boundary(((span.end - line.start) as usize).min(start + EXCERPT_BYTES));
        let file = message(line.file);
        if start > LEAD_BYTES {
            // A snippet of the line's tail would count its column from the cut.
            let column = self.position_of_offset(span.start).column as usize;
            let tail = harmless(&shorten(&line.text[start..], EXCERPT_BYTES));
            return group
                .element(Origin::path(file).line(line.number as usize).char_column(column))
                .element(Level::NOTE.message(format!("far along a long line, at `{tail}`")));
        }
        let before = harmless(&line.text[..start]);
        let marked = harmless(&line.text[start..end]);
        let after = harmless(&shorten(&line.text[end..], EXCERPT_BYTES));
        let annotation = AnnotationKind::Primary.span(before.len()..before.len() + marked.len());
        let snippet = Snippet::source(format!("{before}{marked}{after}"));
        group.element(snippet.path(file).line_start(line.number as usize).annotation(annotation))
    }
}

fn message(text: &str) -> String {
    shorten(text, MESSAGE_BYTES).split('\n').map(harmless).collect::<Vec<_>>().join("\n")
}

/// Replaces the characters that would steer a terminal or reorder the text around them.
pub fn harmless(text: &str) -> String {
    text.replace(steers, "\u{FFFD}")
}

pub fn steers(character: char) -> bool {
    (character.is_control() && character != '\t')
        || matches!(character, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}
