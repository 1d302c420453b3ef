//! How a run ends, and why.

use heddle_check::story::{Conclusion, Failure, Readiness, Starving, Waiting};
use heddle_model::FaultKind;

use super::state::{bindings, channel};
use super::words::{count, list};
use super::{BAD, FAINT, Places, actor, place, plain, styled};

/// The most processes, and the most statements of each, that are explained.
const PROCESSES: usize = 20;
const OFFERS: usize = 12;

/// `steps` is the length of the run. `cycle` says what is wrong with a cycle, as the end of
/// "Steps 3 to 9 repeat for ever".
pub fn explain(places: Places, conclusion: &Conclusion, steps: usize, cycle: &str) -> String {
    let repeated = |start: usize| match start + 1 == steps {
        true => format!("Step {steps} repeats for ever"),
        false => format!("Steps {} to {steps} repeat for ever", start + 1),
    };
    match conclusion {
        Conclusion::Fault(failure) => fault(places, failure),
        Conclusion::Deadlock(waiting) => headline("Deadlock: no process can move.") + &stuck(places, waiting),
        Conclusion::Standstill(waiting) => {
            headline(&format!("No process can move, so the run stays in this state for ever{cycle}."))
                + &stuck(places, waiting)
        }
        Conclusion::Cycle { start, starving } => {
            headline(&format!("{}{cycle}.", repeated(*start)))
                + &some_of(starving, |each| starves(places, each))
        }
        Conclusion::EndlessAtomic { start } => {
            headline(&format!("{} inside an atomic sequence that has no way out.", repeated(*start)))
        }
        Conclusion::Trap => headline("From this state, the condition can never become true."),
        Conclusion::Finished => {
            format!("  The run is over after {}, with no process left waiting.\n", count(steps, "step"))
        }
        Conclusion::Unfinished => format!("  Stopped after {}. The run could go on.\n", count(steps, "step")),
    }
}

pub fn headline(text: &str) -> String {
    format!("  {}\n", styled(BAD, text))
}

fn fault(places: Places, failure: &Failure) -> String {
    let message = plain(&failure.message);
    let what = match failure.kind {
        FaultKind::Assertion => "Assertion failed".to_owned(),
        FaultKind::Runtime | FaultKind::Outgrown => format!("Run-time error: {message}"),
        FaultKind::Trace | FaultKind::Claim | FaultKind::Watch(_) => capitalised(&message),
    };
    let mut text = headline(&what);
    let who = failure.process.as_ref().map(|process| format!(", in {}", actor(process))).unwrap_or_default();
    text += &format!("    at {}{who}: {}\n", place(&failure.site), plain(&failure.site.text));
    if let Some(site) = failure.claim.as_ref().filter(|site| **site != failure.site) {
        text += &format!("    after {}: {}\n", places.phrase(site), plain(&site.text));
    }
    if !failure.values.is_empty() {
        text += &format!("    with {}\n", bindings(&failure.values, failure.process.as_ref()));
    }
    text
}

pub fn capitalised(text: &str) -> String {
    let mut characters = text.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect()
}

fn stuck(places: Places, processes: &[Waiting]) -> String {
    let (resting, waiting): (Vec<&Waiting>, _) = processes.iter().partition(|each| each.at_valid_end);
    let mut text = some_of(&waiting, |each| waits(places, each, "waits"));
    // One that rests at an end label may be the partner that the others wait for.
    let (ended, serving): (Vec<&Waiting>, _) =
        resting.iter().partition(|each| each.offers.iter().all(|offer| offer.site.text == "}"));
    text += &some_of(&serving, |each| waits(places, each, "rests at a valid end"));
    if !ended.is_empty() {
        let verb = if ended.len() == 1 { "has" } else { "have" };
        text += &format!(
            "    {} {verb} finished\n",
            list(ended.iter().map(|each| actor(&each.process)), PROCESSES)
        );
    }
    text
}

fn starves(places: Places, Starving { waiting, readiness }: &Starving) -> String {
    let why = match readiness {
        Readiness::Blocked => return waits(places, waiting, "starves: it is blocked"),
        Readiness::Throughout => "it could move all along, but never gets a turn",
        Readiness::AtTimes => "it can move only now and then, and misses each chance",
    };
    let at = waiting.site.as_ref().map(|site| format!(" at {}", places.phrase(site))).unwrap_or_default();
    format!("    {} starves{at}: {why}\n", actor(&waiting.process))
}

/// Each statement that the process could run next, with what holds it back.
fn waits(places: Places, waiting: &Waiting, verb: &str) -> String {
    let process = &waiting.process;
    let site = match &waiting.offers[..] {
        [only] => Some(&only.site),
        _ => waiting.site.as_ref(),
    };
    let at = site.map(|site| format!(" at {}", places.phrase(site))).unwrap_or_default();
    let opening = format!("    {} {verb}{at}", actor(process));
    let reason = |reasons: Vec<String>| match reasons.join("; ") {
        reasons if reasons.is_empty() => reasons,
        reasons => format!("   {}", styled(FAINT, format!("({reasons})"))),
    };
    let read = |values| Vec::from_iter(Some(bindings(values, Some(process))).filter(|text| !text.is_empty()));
    if let Some(values) = &waiting.gate {
        return format!("{opening} for its `provided` clause{}\n", reason(read(values)));
    }
    let offers = waiting.offers.iter().take(OFFERS).map(|offer| {
        let reasons = offer.channel.iter().map(channel).chain(read(&offer.values)).collect();
        format!("{}{}", plain(&offer.site.text), reason(reasons))
    });
    let mut offers: Vec<String> = offers.collect();
    offers.extend(waiting.offers.get(OFFERS).map(|_| format!("and {} more", waiting.offers.len() - OFFERS)));
    match &offers[..] {
        [] => format!("{opening}\n"),
        [only] => format!("{opening} for: {only}\n"),
        _ => format!("{opening} for one of:\n        {}\n", offers.join("\n        ")),
    }
}

fn some_of<T>(processes: &[T], describe: impl Fn(&T) -> String) -> String {
    let more = processes.get(PROCESSES).map(|_| format!("    and {} more\n", processes.len() - PROCESSES));
    processes.iter().take(PROCESSES).map(describe).chain(more).collect()
}
