//! A Promela file, read and lowered.

use std::path::{Path, PathBuf};

use heddle_model::{FaultId, Model, ModelSource};

use crate::census::{Census, Guess, pilot};
use crate::lower::{Lowered, lower};
use crate::outline::{Outline, Stated, StatedKind};
use crate::syntax::ast::Name;
use crate::syntax::{self, Diagnostic, Input, Parsed, Report, Severity, Sources};

/// What the command line adds to a model.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Each is `NAME`, `NAME=VALUE` or `NAME(PARAMETERS)=VALUE`.
    pub defines: Vec<String>,
    pub include_folders: Vec<PathBuf>,
    /// These become the model's last properties, in order.
    pub questions: Vec<Question>,
}

#[derive(Clone, Debug)]
pub enum Question {
    Ltl(String),
    Reachable(String),
    AlwaysReachable(String),
}

/// Why a file is not a model. At least one of the diagnostics is an error.
#[derive(Debug)]
pub struct Refusal {
    pub sources: Sources,
    pub diagnostics: Vec<Diagnostic>,
}

/// Reading recurses, and input as deep as [`syntax::limits`] allows needs a stack of 512 MB.
pub struct Program {
    sources: Sources,
    warnings: Vec<Diagnostic>,
    outline: Outline,
    census: Census,
    lowered: Lowered,
}

impl Question {
    fn name_and_text(&self) -> (&'static str, &str) {
        match self {
            Self::Ltl(text) => ("ltl", text),
            Self::Reachable(text) => ("reachable", text),
            Self::AlwaysReachable(text) => ("always-reachable", text),
        }
    }
}

impl Options {
    pub fn input(&self) -> Input {
        let formulas = self.questions.iter().map(|question| question.name_and_text().1.to_owned()).collect();
        Input { defines: self.defines.clone(), include_folders: self.include_folders.clone(), formulas }
    }
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.diagnostics
            .iter()
            .try_for_each(|each| writeln!(formatter, "{}", self.sources.render(each, false)))
    }
}

impl Program {
    pub fn read(path: &Path, options: &Options) -> Result<Self, Refusal> {
        Self::new(syntax::parse_file(path, &options.input()), options)
    }

    /// Reads `text` as if it were the file at the path `name`.
    pub fn from_text(name: &str, text: &[u8], options: &Options) -> Result<Self, Refusal> {
        Self::new(syntax::parse_text(name, text, &options.input()), options)
    }

    pub fn sources(&self) -> &Sources {
        &self.sources
    }

    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    fn new(
        Parsed { sources, items, formulas, diagnostics }: Parsed,
        options: &Options,
    ) -> Result<Self, Refusal> {
        if diagnostics.iter().any(|diagnostic| diagnostic.severity == Severity::Error) {
            return Err(Refusal { sources, diagnostics });
        }
        let mut report = Report::default();
        diagnostics.into_iter().for_each(|warning| report.add(warning));
        let mut outline = Outline::new(items, &mut report);
        for (position, (question, formula)) in options.questions.iter().zip(formulas).enumerate() {
            let (name, text) = question.name_and_text();
            let earlier =
                options.questions[..position].iter().filter(|other| other.name_and_text().0 == name).count();
            let name = if earlier == 0 { name.to_owned() } else { format!("{name}-{}", earlier + 1) };
            let name = Name { text: name, span: formula.span };
            let kind = match question {
                Question::Ltl(_) => StatedKind::Formula(formula),
                Question::Reachable(_) => StatedKind::Reachable(formula),
                Question::AlwaysReachable(_) => StatedKind::AlwaysReachable(formula),
            };
            outline.properties.push(Stated { name, text: text.to_owned(), kind });
        }
        match settle(&mut outline, &sources, &mut report) {
            Some((census, lowered)) => {
                Ok(Self { sources, warnings: report.into_diagnostics(), outline, census, lowered })
            }
            None => Err(Refusal { sources, diagnostics: report.into_diagnostics() }),
        }
    }
}

/// Lowers the model on the best guesses that a pilot can make.
fn settle(outline: &mut Outline, sources: &Sources, report: &mut Report) -> Option<(Census, Lowered)> {
    if report.has_errors() {
        return None;
    }
    let mut census = Census::initial(outline);
    let mut lowered = lower(outline, &census, sources, report)?;
    if !lowered.named_jumps.is_empty() {
        for &(template, jump) in &lowered.named_jumps {
            outline.templates[template].pin(jump).map_err(|error| report.add(error)).ok()?;
        }
        lowered = lower(outline, &census, sources, report)?;
    }
    let runs = lowered.runs.clone();
    if runs.iter().any(|&runs| runs > 0) {
        census.open(&runs);
        loop {
            lowered = lower(outline, &census, sources, report)?;
            match pilot(&lowered.model) {
                Ok(sightings) => break census.learn(sightings, &lowered.instances, &runs),
                Err(fault) => census.widen(lowered.guesses[&fault], true, &runs),
            }
        }
        lowered = lower(outline, &census, sources, report)?;
    }
    for site in heddle_model::transform::kept_hidden(&lowered.model) {
        let message =
            "a later step reads the value of this hidden variable, so it stays in the state while it matters";
        report.add(Diagnostic::warning(lowered.spans[site.index()], message));
    }
    Some((census, lowered))
}

impl ModelSource for Program {
    type Error = Diagnostic;

    fn model(&self) -> &Model {
        &self.lowered.model
    }

    fn widen(&mut self, fault: FaultId, costly: bool) -> Result<(), Diagnostic> {
        let guess: Guess = self.lowered.guesses[&fault];
        self.census.widen(guess, costly, &self.lowered.runs);
        let mut report = Report::default();
        if let Some(lowered) = lower(&self.outline, &self.census, &self.sources, &mut report) {
            self.lowered = lowered;
        }
        report
            .into_diagnostics()
            .into_iter()
            .find(|diagnostic| diagnostic.severity == Severity::Error)
            .map_or(Ok(()), Err)
    }
}
