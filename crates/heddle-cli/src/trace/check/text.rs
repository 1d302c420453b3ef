//! The report of `heddle trace check`, for a terminal.

use anstyle::Style;
use heddle_monitor::{Goal, Standing};

use super::tally::{RuleTally, Tally};
use crate::status::Status;
use crate::trace::show;
use crate::view::words::count;
use crate::view::{BAD, FAINT, GOOD, STRONG, UNSURE, plain, styled};

pub fn report(tally: &Tally, status: Status) -> String {
    let numbers = 0..tally.rules.len();
    let rows = numbers.clone().map(|rule| {
        let (outcome, status) = tally.outcome(rule);
        let style = if outcome == "vacuous" { UNSURE } else { style(status) };
        let remarks =
            Some(remarks(tally, rule)).filter(|text| !text.is_empty()).map(|text| styled(FAINT, text));
        [styled(style, words(outcome)), title(&tally.rules[rule])].into_iter().chain(remarks).collect()
    });
    let mut text = show::table(&[], rows);
    for rule in numbers.clone() {
        let details = details(tally, rule);
        if !details.is_empty() {
            let own = tally.rules[rule].rule;
            let label = own.name.as_ref().map_or(String::new(), |name| format!("{name}: "));
            let heading = styled(STRONG, plain(label + &own.place.written()));
            text += &format!("\n{heading}  {}\n{details}", styled(FAINT, plain(&own.place)));
        }
    }
    let with = |wanted| numbers.clone().filter(|rule| tally.outcome(*rule).1 == wanted).count();
    let rules = count(tally.rules.len(), "rule");
    let verdict = match status {
        Status::Pass => format!("No violation of {rules}"),
        Status::Inconclusive => format!("Inconclusive for {} of {rules}", with(status)),
        Status::Fail => format!("{} of {rules} violated", with(status)),
    };
    let (events, runs) = (count(tally.events, "event"), count(tally.runs, "run"));
    let covered = format!("{} of {} covered", tally.covered(), tally.rules.len());
    text + &format!("\n{}, in {events} of {runs}; {covered}\n", styled(style(status), verdict))
}

fn style(status: Status) -> Style {
    match status {
        Status::Pass => GOOD,
        Status::Inconclusive => UNSURE,
        Status::Fail => BAD,
    }
}

fn words(outcome: &str) -> String {
    outcome.trim_start_matches("at-least-").replace('-', " ")
}

fn title(tally: &RuleTally) -> String {
    show::short(&tally.rule.name.clone().unwrap_or_else(|| tally.rule.place.written()))
}

fn remarks(tally: &Tally, rule: usize) -> String {
    let own = &tally.rules[rule];
    let mut remarks = Vec::new();
    if !own.rule.key_names.is_empty() || tally.runs > 1 {
        let [happened, could, at_least, undecided, open] = own.counts;
        let counts = [
            (happened, "happened"),
            (could + at_least, "could happen"),
            (undecided, "undecided"),
            (open, "open"),
        ];
        let counts = counts
            .iter()
            .filter(|(number, _)| *number > 0)
            .map(|(number, word)| format!("{} {word}", show::number(*number)));
        let all = count(own.keys, if own.rule.key_names.is_empty() { "run" } else { "key" });
        remarks.push([all].into_iter().chain(counts).collect::<Vec<_>>().join(", "));
    }
    let unmet = tally.coverage.goals(rule).iter().filter(|(_, is_met)| !is_met).map(|(goal, _)| match goal {
        Goal::Seen => "never seen",
        Goal::Refused => "never refused",
    });
    let unmet = Vec::from_iter(unmet).join(", ");
    remarks.extend((!unmet.is_empty() && own.findings.is_empty()).then(|| format!("not covered: {unmet}")));
    let unmatched =
        tally.coverage.mentions(rule).iter().filter(|mention| !mention.occurs && !mention.is_expected);
    remarks.extend(unmatched.map(|mention| format!("no event matches {}", show::short(&mention.text))));
    remarks.join("; ")
}

fn details(tally: &Tally, rule: usize) -> String {
    let own = &tally.rules[rule];
    let mut text = String::new();
    for (index, shown) in own.findings.iter().enumerate() {
        let style = if shown.standing.is_violation() { BAD } else { UNSURE };
        text += &format!(
            "  {}: {}\n",
            styled(style, words(super::findings::standing_name(shown.standing))),
            shown.sentence
        );
        if index == 0 || own.findings[index - 1].standing != shown.standing {
            text += &shown.evidence;
        }
    }
    text += &show::more(own.counts.iter().sum::<u64>() as usize, own.findings.len());
    let advice = [
        (Standing::Undecided, "A key (`per`), fewer events or a larger --budget may decide it."),
        (
            Standing::Open,
            "The trace may lack the events that put this right. If it lacks none, add --complete.",
        ),
    ];
    for (_, advice) in advice.iter().filter(|(standing, _)| own.counts[*standing as usize] > 0) {
        text += &format!("  {advice}\n");
    }
    for lack in &own.lacks {
        let lacked = match &lack.term {
            Some(term) => format!("a value for `{term}`"),
            None => format!("the key `{}`", own.rule.key_names.join(", ")),
        };
        let events = count(lack.events, "matching event");
        text += &format!(
            "  {}: {events} without {}, such as\n      {}\n",
            styled(UNSURE, "unreadable"),
            plain(lacked),
            lack.first
        );
    }
    let absent =
        tally.coverage.mentions(rule).iter().filter(|mention| mention.is_expected && !mention.occurs);
    for mention in absent.take(tally.most) {
        text += &format!(
            "  {}: `{}` occurs nowhere that the rule looks\n",
            styled(UNSURE, "vacuous"),
            show::short(&mention.text)
        );
    }
    if tally.coverage.is_vacuous(rule) {
        text += "  Check the spelling. If it need not occur, declare it `rare`, or add --allow-vacuous.\n";
    }
    text
}
