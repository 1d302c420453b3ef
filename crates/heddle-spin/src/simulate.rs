//! One run of a model, at random or as a person chooses.

use heddle_check::simulate::{Guide, Moment, Random, SimulateError, simulate};
use heddle_check::story::{Conclusion, Snapshot, Step};
use heddle_model::ModelSource;
use heddle_promela::Program;

use crate::Exit;
use crate::flags::Spin;
use crate::listing::Listing;
use crate::output::{Output, Problem};

struct Simulation<'a> {
    listing: Listing<'a>,
    /// Missing if a person chooses.
    random: Option<Random>,
}

pub fn run(program: &mut Program, flags: &Spin, output: &mut Output) -> Result<Exit, Problem> {
    let seed = flags.seed.unwrap_or_else(|| fastrand::u32(..).into());
    let random = (!flags.interactive).then(|| Random::new(seed, usize::MAX));
    let mut simulation = Simulation { listing: Listing::new(program.model(), flags.show, output), random };
    let course = simulate(program, &mut simulation).map_err(|error| match error {
        SimulateError::Source(diagnostic) => Problem::in_sources(program.sources(), &[diagnostic]),
        other => Problem::new(other.to_string()),
    })?;
    let mut listing = simulation.listing;
    listing.state(course.end.clone());
    match &course.conclusion {
        Conclusion::Fault(failure) => listing.failure(failure),
        Conclusion::Deadlock(_) => listing.output.line("      timeout"),
        Conclusion::Unfinished if flags.show.most_steps == Some(course.steps()) => {
            listing
                .output
                .line(format_args!("-------------\ndepth-limit (-u{} steps) reached", course.steps()));
        }
        _ => {}
    }
    listing.end(&course.end);
    if flags.prints_seed {
        output.line(format_args!("seed used: {seed}"));
    }
    Ok(if matches!(course.conclusion, Conclusion::Fault(_)) { Exit::SimulationFailed } else { Exit::Done })
}

impl Simulation<'_> {
    /// Gives nothing after `q`, or at the end of the input.
    fn ask(&mut self, moment: &Moment) -> Option<usize> {
        self.listing.menu(&moment.candidates());
        loop {
            self.listing.output.write(format_args!("Select [1-{}]: ", moment.count()));
            self.listing.output.flush();
            let answer =
                std::io::stdin().lines().next().and_then(Result::ok).unwrap_or_else(|| "q".to_owned());
            self.listing.output.line("");
            match answer.trim().parse::<usize>() {
                Ok(choice) if (1..=moment.count()).contains(&choice) => return Some(choice - 1),
                _ if answer.trim() == "q" => return None,
                _ => self.listing.output.line("\tgive the number of a choice, or q to stop"),
            }
        }
    }
}

impl Guide for Simulation<'_> {
    fn begin(&mut self, start: &Snapshot) {
        self.listing.begin(start);
    }

    fn choose(&mut self, moment: &Moment) -> Option<usize> {
        if self.listing.show.needs_states() {
            self.listing.state(moment.snapshot());
        }
        if self.listing.output.is_closed() || self.listing.show.most_steps == Some(moment.steps_taken()) {
            return None;
        }
        match &mut self.random {
            Some(random) => random.choose(moment),
            None if moment.count() == 1 => Some(0),
            None => self.ask(moment),
        }
    }

    fn observe(&mut self, _number: usize, step: &Step) {
        self.listing.step(step);
    }
}
