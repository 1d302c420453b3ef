//! The report of `heddle check`, for a person.

use std::path::PathBuf;

use heddle_check::story::{Conclusion, Story};
use heddle_check::{Limit, Remark, Report, Settings, ViolationKind};
use heddle_model::Site;
use indicatif::HumanBytes;
use unicode_width::UnicodeWidthStr;

use super::answer::{Answer, Kind, Subject};
use crate::status::Status;
use crate::view::words::{argument, count, duration, list};
use crate::view::{
    BAD, FAINT, GOOD, Places, STRONG, UNSURE, conclusion, padded, plain, state, steps, styled,
};

const NAME_WIDTH: usize = 24;
const FORMULA_CHARACTERS: usize = 70;
const UNREACHED_LINES: usize = 10;

pub struct Page<'a> {
    places: Places<'a>,
    settings: &'a Settings,
    name_width: usize,
}

impl<'a> Page<'a> {
    pub fn new(places: Places<'a>, settings: &'a Settings, subjects: &[Subject]) -> Self {
        let name_width = subjects.iter().map(|subject| subject.name.width()).max().unwrap_or(0);
        Self { places, settings, name_width: name_width.min(NAME_WIDTH) }
    }

    /// The property's line, and all that there is to say under it.
    pub fn answer(&self, answer: &Answer) -> String {
        let Answer { subject, report, traces } = answer;
        let verdict = match answer.status() {
            Status::Pass => styled(GOOD, "pass"),
            Status::Fail => styled(BAD, "FAIL"),
            Status::Inconclusive => styled(UNSURE, "inconclusive"),
        };
        let name = styled(STRONG, padded(&plain(&subject.name), self.name_width));
        let effort =
            styled(FAINT, format!("({}, {})", count(report.states, "state"), duration(report.elapsed)));
        let mut text = format!("{name}  {verdict}  {}  {effort}\n", self.summary(answer));
        let runs = report.violations.iter().chain(&report.witness);
        for (found, trace) in runs.zip(traces) {
            text += &self.run(answer, &found.story, trace);
        }
        text.extend(report.limit.map(|limit| self.limit(report, limit)));
        text.extend(report.remarks.iter().map(|remark| self.remark(remark)));
        text += &self.unreached(&report.unreached);
        if !traces.is_empty() {
            text += "\n";
        }
        text
    }

    fn summary(&self, answer: &Answer) -> String {
        let formula = plain(answer.subject.formula.as_deref().unwrap_or_default());
        let formula = match formula.char_indices().nth(FORMULA_CHARACTERS) {
            Some((cut, _)) => format!("{}…", &formula[..cut]),
            None => formula,
        };
        let violations = &answer.report.violations;
        let is_cycle = violations.iter().all(|found| found.kind == ViolationKind::Cycle);
        let fair = if self.settings.fair { "fair " } else { "" };
        match (answer.subject.kind, answer.status()) {
            (Kind::Ltl, Status::Pass) if self.settings.fair => format!("{formula}, on every fair run"),
            (Kind::Ltl, _) => formula,
            (Kind::Reachable, Status::Pass) => format!("{formula} can become true"),
            (Kind::Reachable, Status::Fail) if violations.is_empty() => format!("{formula} is never true"),
            (Kind::AlwaysReachable, Status::Pass) => format!("{formula} can always still become true"),
            (Kind::Reachable | Kind::AlwaysReachable, _) => formula,
            (_, Status::Inconclusive) => "no violation found".to_owned(),
            (Kind::Safety, Status::Pass) => "no failed assertion, deadlock or run-time error".to_owned(),
            (Kind::Never, Status::Pass) => format!("no {fair}run matches the claim"),
            (Kind::Accept, Status::Pass) => format!("no {fair}cycle passes an accept label"),
            (Kind::Progress, Status::Pass) => format!("every {fair}cycle passes a progress label"),
            (Kind::Accept, _) if is_cycle => "a cycle passes an accept label".to_owned(),
            (Kind::Progress, _) if is_cycle => "a cycle passes no progress label".to_owned(),
            (_, Status::Fail) => {
                let nouns = [
                    (ViolationKind::Assertion, "failed assertion"),
                    (ViolationKind::Deadlock, "deadlock"),
                    (ViolationKind::RuntimeError, "run-time error"),
                ];
                let found = nouns.iter().filter_map(|(kind, noun)| {
                    match violations.iter().filter(|found| found.kind == *kind).count() {
                        0 => None,
                        1 => Some((*noun).to_owned()),
                        number => Some(count(number, noun)),
                    }
                });
                Some(list(found, nouns.len()))
                    .filter(|text| !text.is_empty())
                    .unwrap_or_else(|| "a run matches the claim".to_owned())
            }
        }
    }

    fn run(&self, answer: &Answer, story: &Story, trace: &Option<PathBuf>) -> String {
        let Story { steps, conclusion, end, .. } = story;
        let mut text = format!("\n{}", steps::table(self.places, steps, conclusion.cycle_start(), true));
        if !steps.is_empty() {
            text += "\n";
        }
        let cycle = match answer.subject.kind {
            Kind::Ltl => ", which violates the formula",
            Kind::Never => ", which the claim accepts",
            Kind::Accept if matches!(conclusion, Conclusion::Standstill(_)) => ", at an accept label",
            Kind::Accept => ", through an accept label",
            Kind::Progress => ", with no progress",
            _ => "",
        };
        text += &match conclusion {
            Conclusion::Fault(failure) if answer.report.witness.is_some() => {
                let when = format!("The condition is true after {}", count(steps.len(), "step"));
                let values = Some(state::bindings(&failure.values, None)).filter(|text| !text.is_empty());
                format!(
                    "  {}{}\n",
                    styled(GOOD, when),
                    values.map(|text| format!(", with {text}")).unwrap_or_default()
                )
            }
            _ => conclusion::explain(self.places, conclusion, steps.len(), cycle),
        };
        let title = if steps.is_empty() { "In the initial state:" } else { "In the last state:" };
        text += &state::titled(title, self.places, end, true);
        text.extend(
            trace.iter().map(|path| format!("  To see it again: heddle replay {}\n", argument(path))),
        );
        text
    }

    fn limit(&self, report: &Report, limit: Limit) -> String {
        let (cause, advice) = match limit {
            Limit::Lossy { coverage } => {
                let percent = f64::from(coverage / 100) / 100.0;
                return format!(
                    "  A lossy search proves nothing. By its own estimate, this one saw up to {percent}% of the states.\n"
                );
            }
            Limit::Memory => (
                format!(
                    "Out of memory with {} in use and a limit of {}",
                    HumanBytes(report.peak_bytes),
                    HumanBytes(self.settings.memory)
                ),
                "\n  Raise --memory, make the model smaller, or hunt for bugs with --bitstate or --swarm.",
            ),
            Limit::States => ("Stopped at the most states that a search can number".to_owned(), ""),
            Limit::Time => ("Stopped at the time limit".to_owned(), ""),
            Limit::Interrupted => ("Interrupted".to_owned(), ""),
        };
        let covered = match report.depth {
            _ if report.transitions == 0 => ", with no transition searched".to_owned(),
            _ if !report.violations.is_empty() => ", so there may be more violations".to_owned(),
            0 => String::new(),
            depth => format!(
                ", after {} and every state to depth {depth}",
                count(report.transitions, "transition")
            ),
        };
        format!("  {cause}{covered}.{advice}\n")
    }

    fn remark(&self, remark: &Remark) -> String {
        match remark {
            Remark::HoldsIfFair => format!(
                "  {} it fails only if a process that could move never gets a turn. With --fair it holds.\n",
                styled(STRONG, "note:")
            ),
            Remark::Vacuous(site) => format!(
                "  {} it holds for no good reason: the premise `{}` is never true.\n",
                styled(UNSURE, "warning:"),
                plain(&site.text)
            ),
        }
    }

    fn unreached(&self, statements: &[(String, Site)]) -> String {
        let shown = &statements[..statements.len().min(UNREACHED_LINES)];
        let label =
            |(process, site): &(String, Site)| format!("{} in {}", self.places.phrase(site), plain(process));
        let Some(width) = shown.iter().map(|each| label(each).width()).max() else { return String::new() };
        let verb = if statements.len() == 1 { "runs" } else { "run" };
        let mut text =
            format!("  {} {} never {verb}:\n", styled(STRONG, "note:"), count(statements.len(), "statement"));
        for each in shown {
            text += &format!("    {}  {}\n", styled(FAINT, padded(&label(each), width)), plain(&each.1.text));
        }
        if statements.len() > shown.len() {
            text += &format!("    and {} more, which --json lists\n", statements.len() - shown.len());
        }
        text
    }
}

/// Counterexamples push the earlier lines off the screen, so several answers are summed up.
pub fn tally(answers: &[Answer]) -> String {
    if answers.len() == 1 {
        return String::new();
    }
    let part = |status, style, word: &str| {
        let those = Vec::from_iter(answers.iter().filter(|answer| answer.status() == status));
        let names = list(those.iter().map(|answer| plain(&answer.subject.name)), 10);
        let names = if status == Status::Pass { String::new() } else { format!(" ({names})") };
        (!those.is_empty()).then(|| styled(style, format!("{} {word}", those.len())) + &names)
    };
    let parts = [
        part(Status::Pass, GOOD, "passed"),
        part(Status::Fail, BAD, "failed"),
        part(Status::Inconclusive, UNSURE, "inconclusive"),
    ];
    list(parts.into_iter().flatten(), 3) + "\n"
}
