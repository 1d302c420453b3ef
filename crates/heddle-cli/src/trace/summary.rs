//! `heddle trace summary`.

use std::cmp::Reverse;

use heddle_trace::{Detail, Summary, Trace};
use serde_json::{Value, json};

use super::imported::Imported;
use super::input::Input;
use super::{Report, show};
use crate::status::{Problem, Status};
use crate::view::words::{count, list};
use crate::view::{STRONG, UNSURE, styled};

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    #[command(flatten)]
    limit: show::Limit,
    #[command(flatten)]
    input: Input,
}

pub fn run(arguments: &Arguments, json: bool) -> Result<Status, Problem> {
    arguments
        .input
        .report_runs(Detail::Structure, json, |trace| Ok(report(trace, arguments.limit.most(json))))
}

fn report(trace: &Trace, most: usize) -> Report {
    let mut summary = Summary::new(trace);
    // Where the list is cut, the busiest are of most interest.
    if summary.processes.len() > most {
        summary.processes.sort_by_key(|process| Reverse(process.events));
    }
    let imported = Imported::new(trace);
    let mut json = object(trace, &summary, &imported, most);
    imported.add_fields(&mut json);
    Report { status: Status::Pass, text: text(trace, &summary, &imported, most), json }
}

fn text(trace: &Trace, summary: &Summary, imported: &Imported, most: usize) -> String {
    let counts =
        [(summary.processes.len(), "process"), (summary.events, "event"), (summary.messages, "message")];
    let mut text = styled(STRONG, counts.map(|(number, noun)| count(number, noun)).join(", "));
    if let Some((first, last)) = summary.times {
        text += &format!(", over {}", show::duration(last - first));
    }
    let pairs = summary.events as u64 * (summary.events as u64).saturating_sub(1) / 2;
    if pairs > 0 {
        let share = summary.concurrent_pairs as f64 / pairs as f64 * 100.0;
        let concurrent = count(summary.concurrent_pairs, "concurrent pair");
        text += &format!("\n{concurrent} of events, {share:.1}% of all");
    }
    text += "\n";
    text += &imported.text();
    if summary.events > 0 {
        let has_sites = trace.processes().any(|process| trace.site_of(process).is_some());
        let rows = summary.processes.iter().take(most).map(|each| {
            let site = trace.site_of(each.process).map(|site| show::name(trace, site));
            let names = [show::short(trace.process_name(each.process)), site.unwrap_or_default()];
            let last = trace.events_of(each.process).last().map(|event| show::action(trace, *event));
            names
                .into_iter()
                .chain([each.events, each.sent, each.received].map(show::number))
                .chain(last)
                .collect()
        });
        let headings =
            ["process", if has_sites { "site" } else { "" }, ">events", ">sent", ">received", "last event"];
        text += &format!("\n{}{}\n", show::table(&headings, rows), show::more(summary.processes.len(), most));
    }
    for (title, names) in [("kinds", &summary.kinds), ("types", &summary.types)] {
        let items = names
            .iter()
            .map(|(name, number)| format!("{} {}", show::name(trace, *name), show::number(*number)));
        text += &if names.is_empty() { String::new() } else { format!("  {title}: {}\n", list(items, most)) };
    }
    text += &show::unpaired(trace);
    let finding_count = trace.findings().len() + imported.finding_count();
    if finding_count > 0 {
        text += &format!("\n{}\n", styled(UNSURE, count(finding_count, "finding")));
        let findings = trace.findings().iter().map(|finding| show::finding(trace, *finding));
        text.extend(findings.chain(imported.findings()).take(most).map(|finding| format!("  {finding}\n")));
        text += &show::more(finding_count, most);
    }
    text
}

fn object(trace: &Trace, summary: &Summary, imported: &Imported, most: usize) -> Value {
    let tally = |names: &[(heddle_trace::Symbol, usize)]| -> Value {
        names.iter().take(most).map(|(name, number)| (trace.name(*name), *number)).collect()
    };
    let processes = summary.processes.iter().take(most).map(|each| {
        json!({
            "process": trace.process_name(each.process),
            "site": trace.site_of(each.process).map(|site| trace.name(site)),
            "events": each.events,
            "sent": each.sent,
            "received": each.received,
        })
    });
    let findings = trace.findings().iter().map(|finding| show::finding_json(trace, *finding));
    json!({
        "processes": summary.processes.len(),
        "events": summary.events,
        "messages": summary.messages,
        "concurrent_pairs": summary.concurrent_pairs,
        "duration": summary.times.map(|(first, last)| last - first),
        "complete": trace.is_complete(),
        "kinds": tally(&summary.kinds),
        "types": tally(&summary.types),
        "by_process": processes.collect::<Value>(),
        "torn_lines": trace.torn.len(),
        "unpaired": trace.unpaired(),
        "finding_count": trace.findings().len() + imported.finding_count(),
        "findings": findings.chain(imported.findings_json()).take(most).collect::<Value>(),
    })
}
