//! The flags of `spin` itself.

use super::{Pan, number, operand, unsupported};
use crate::bundle::{Claim, Source};
use crate::listing::Show;
use crate::output::Problem;
use crate::trail::TrailName;

#[derive(Debug, Default)]
pub struct Spin {
    pub job: SpinJob,
    pub source: Source,
    pub show: Show,
    pub seed: Option<u64>,
    pub prints_seed: bool,
    pub interactive: bool,
    pub prints_exit_status: bool,
}

#[derive(Debug, Default)]
pub enum SpinJob {
    #[default]
    Simulate,
    Generate,
    Search(Box<Pan>),
    Replay(TrailName),
    Translate(String),
    Version,
    Help,
}

impl Spin {
    pub fn parse(arguments: &[String]) -> Result<Self, Problem> {
        let (mut spin, mut rest, mut model) = (Self::default(), arguments.iter(), None);
        while let Some(flag) = rest.next() {
            if let Some(model) = &model {
                return Err(Problem::new(format!(
                    "`{flag}` follows the model, `{model}`, which must come last"
                )));
            }
            match flag.as_str() {
                "--" | "--help" => return Ok(Self { job: SpinJob::Help, ..spin }),
                "-V" | "--version" => return Ok(Self { job: SpinJob::Version, ..spin }),
                "-run" | "-search" => {
                    model = rest.next_back().filter(|last| !last.starts_with('-')).cloned();
                    spin.job = SpinJob::Search(Box::new(Pan::parse(rest.as_slice())?));
                    break;
                }
                "-replay" => _ = spin.trail(),
                "-k" => spin.trail().file = Some(operand(flag, &mut rest)?),
                "-N" => spin.source.claim = Some(Claim::File(operand(flag, &mut rest)?)),
                "-f" => spin.source.claim = Some(Claim::Formula(operand(flag, &mut rest)?)),
                "-F" => {
                    let file = operand(flag, &mut rest)?;
                    let formula =
                        std::fs::read(&file).map_err(|error| Problem::file("read", &file, error))?;
                    let formula = String::from_utf8_lossy(&formula).trim_start_matches('\u{FEFF}').to_owned();
                    spin.source.claim = Some(Claim::Formula(formula));
                }
                // These switch Spin's own optimisations on and off.
                "-o1" | "-o2" | "-o3" | "-o4" | "-o5" => {}
                "-" | "-pp" => return Err(unsupported("spin", flag)),
                _ => {
                    if let Some(define) = flag.strip_prefix("-D").or(flag.strip_prefix("-E-D")) {
                        spin.source.defines.push(define.to_owned());
                    } else if let Some(folder) = flag.strip_prefix("-E-I") {
                        spin.source.include_folders.push(folder.to_owned());
                    } else if flag.starts_with('-') {
                        spin.letters(flag)?;
                    } else {
                        model = Some(flag.clone());
                    }
                }
            }
        }
        match (model, &spin.source.claim, &spin.job) {
            (Some(model), ..) => spin.source.model = model,
            (None, Some(Claim::Formula(formula)), SpinJob::Simulate) => {
                spin.job = SpinJob::Translate(formula.clone())
            }
            _ => return Err(Problem::new("the last argument must be a model; `--help` lists the options")),
        }
        Ok(spin)
    }

    /// Makes the job a replay.
    fn trail(&mut self) -> &mut TrailName {
        if !matches!(self.job, SpinJob::Replay(_)) {
            self.job = SpinJob::Replay(TrailName::default());
        }
        let SpinJob::Replay(name) = &mut self.job else { unreachable!("it was just made one") };
        name
    }

    /// One or more flags of one letter, some with digits after them.
    fn letters(&mut self, flag: &str) -> Result<(), Problem> {
        let mut characters = flag[1..].chars();
        while let Some(letter) = characters.next() {
            let after = characters.as_str().trim_start_matches(|next: char| next.is_ascii_digit());
            let digits = &characters.as_str()[..characters.as_str().len() - after.len()];
            characters = after.chars();
            match (letter, digits) {
                ('a', "") => self.job = SpinJob::Generate,
                ('t', "") => _ = self.trail(),
                ('t', _) => self.trail().number = Some(number(flag, digits)?),
                ('n', _) => self.seed = Some(number(flag, digits)?),
                ('u', _) => self.show.most_steps = Some(number(flag, digits)?),
                ('j', _) => self.show.skipped_steps = number(flag, digits)?,
                ('p', "") => self.show.statements = true,
                ('g', "") => self.show.globals = true,
                ('l', "") => self.show.locals = true,
                ('w', "") => self.show.unchanged = true,
                ('s', "") => self.show.sends = true,
                ('r', "") => self.show.receives = true,
                ('c', "") => self.show.columns = true,
                ('b', "") => self.show.no_printing = true,
                ('B', "") => self.show.no_final_state = true,
                ('T', "") => self.show.no_indentation = true,
                ('h', "") => self.prints_seed = true,
                ('i', "") => self.interactive = true,
                ('X', "") => self.prints_exit_status = true,
                // Heddle always gives all its warnings.
                ('v', "") => {}
                _ => return Err(unsupported("spin", flag)),
            }
        }
        Ok(())
    }
}
