//! A preprocessed model, which needs no other file. Every command reads its model in this form,
//! so the statements in a trail are spelled alike for whichever command replays it.

use std::io::Read;
use std::path::{Path, PathBuf};

use heddle_check::story::recording::Origin;
use heddle_promela::syntax::{Input, preprocess_file, preprocess_text};
use heddle_promela::{Options, Program};
use serde::{Deserialize, Serialize};

use crate::claim;
use crate::output::Problem;

/// What the command line says about the text of a model.
#[derive(Clone, Debug, Default)]
pub struct Source {
    pub model: String,
    pub defines: Vec<String>,
    pub include_folders: Vec<String>,
    pub claim: Option<Claim>,
}

/// A claim that is added after the model, and sees its macros.
#[derive(Clone, Debug)]
pub enum Claim {
    File(String),
    Formula(String),
}

#[derive(Serialize, Deserialize)]
pub struct Bundle {
    pub model: String,
    pub defines: Vec<String>,
    pub include_folders: Vec<String>,
    /// If so, it is the last of the properties, and the one in force.
    pub has_added_claim: bool,
    text: String,
}

impl Source {
    /// Adds what was given when a trail was made. Scripts leave that out when they replay, because
    /// Spin follows a trail even through a different model.
    pub fn like(&self, origin: &Origin) -> Self {
        let name = |define: &String| define.split(['=', '(']).next().map(str::to_owned);
        let is_new = |old: &&String| self.defines.iter().all(|given| name(given) != name(old));
        Self {
            defines: origin.defines.iter().filter(is_new).chain(&self.defines).cloned().collect(),
            include_folders: [&self.include_folders[..], &origin.include_folders].concat(),
            ..self.clone()
        }
    }
}

impl Bundle {
    pub fn new(source: &Source) -> Result<Self, Problem> {
        let Source { model, defines, include_folders, claim } = source.clone();
        let input = Input {
            defines: defines.clone(),
            include_folders: include_folders.iter().map(PathBuf::from).collect(),
            formulas: Vec::new(),
        };
        let (sources, text) = match &claim {
            None => preprocess_file(Path::new(&model), &input),
            Some(claim) => {
                let claim = match claim {
                    Claim::File(file) => include(file)?,
                    Claim::Formula(formula) => claim::never(formula)?,
                };
                preprocess_text("<command line>", (include(&model)? + &claim).as_bytes(), &input)
            }
        };
        let text = text.map_err(|diagnostics| Problem::in_sources(&sources, &diagnostics))?;
        Ok(Self { model, defines, include_folders, has_added_claim: claim.is_some(), text })
    }

    pub fn program(&self) -> Result<Program, Problem> {
        Program::from_text(&self.model, self.text.as_bytes(), &Options::default())
            .map_err(|refusal| Problem::in_sources(&refusal.sources, &refusal.diagnostics))
    }

    /// For the command that reads a model first. Those that follow it do not repeat the warnings.
    pub fn program_with_warnings(&self) -> Result<Program, Problem> {
        self.program().inspect(|program| Problem::in_sources(program.sources(), program.warnings()).report())
    }

    pub fn origin(&self) -> Origin {
        Origin {
            command: Some("spin".to_owned()),
            model: Some(self.model.clone()),
            defines: self.defines.clone(),
            include_folders: self.include_folders.clone(),
            ..Origin::default()
        }
    }

    /// With no line end in it.
    pub fn to_line(&self) -> String {
        serde_json::to_string(self).expect("strings can always be written")
    }

    /// Reads a bundle from the last line of the input.
    pub fn receive(mut input: impl Read) -> Result<Self, Problem> {
        let mut text = String::new();
        input.read_to_string(&mut text).map_err(|error| Problem::file("read", "the model in pan", error))?;
        serde_json::from_str(text.lines().next_back().unwrap_or_default()).map_err(|error| {
            Problem::new(format!("the model in pan is damaged, so build pan again: {error}"))
        })
    }
}

fn include(file: &str) -> Result<String, Problem> {
    if file.contains(['"', '\n', '\r']) {
        return Err(Problem::new(format!("{file:?} cannot be joined to another file: rename it")));
    }
    Ok(format!("#include \"{file}\"\n"))
}
