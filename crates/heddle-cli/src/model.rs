//! The model that a command works on.

use std::path::{Path, PathBuf};

use heddle_check::story::recording::Origin;
use heddle_promela::syntax::Diagnostic;
use heddle_promela::{Options, Program, Question};

use crate::status::Problem;
use crate::terminal;

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    /// A Promela file
    pub model: PathBuf,
    /// Define a macro for the preprocessor
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    defines: Vec<String>,
    /// Look for included files in this folder too
    #[arg(short = 'I', value_name = "FOLDER")]
    include_folders: Vec<PathBuf>,
}

impl Arguments {
    pub fn options(&self, questions: Vec<Question>) -> Options {
        Options { defines: self.defines.clone(), include_folders: self.include_folders.clone(), questions }
    }

    /// What a trace must say for its model to be read in the same way again.
    pub fn origin(&self, command: &str) -> Origin {
        let text = |path: &PathBuf| path.to_string_lossy().into_owned();
        Origin {
            command: Some(command.to_owned()),
            model: Some(text(&self.model)),
            defines: self.defines.clone(),
            include_folders: self.include_folders.iter().map(text).collect(),
            ..Origin::default()
        }
    }
}

/// Those of the command line that made a run.
pub fn questions(origin: &Origin) -> Vec<Question> {
    let ltl = origin.ltl.iter().cloned().map(Question::Ltl);
    let reachable = origin.reachable.iter().cloned().map(Question::Reachable);
    let always = origin.always_reachable.iter().cloned().map(Question::AlwaysReachable);
    ltl.chain(reachable).chain(always).collect()
}

/// Prints the warnings.
pub fn read(path: &Path, options: &Options) -> Result<Program, Problem> {
    let program = Program::read(path, options)
        .map_err(|refusal| Problem::in_sources(&refusal.sources, &refusal.diagnostics))?;
    for warning in program.warnings() {
        terminal::print_aside(&(program.sources().render(warning, true) + "\n\n"));
    }
    Ok(program)
}

/// The model passed a limit when it had to grow.
pub fn outgrown(program: &Program, diagnostic: Diagnostic) -> Problem {
    Problem::in_sources(program.sources(), &[diagnostic])
}
