//! Two runs side by side.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use heddle_trace::timing::{Label, Measured};
use serde_json::{Value, json};

use super::json::number;
use super::text::section;
use super::{Analysis, Path, label};
use crate::status::{Problem, Status};
use crate::trace::Report;
use crate::view::{STRONG, plain, styled};

/// The key in JSON, and the title.
const SECTIONS: [(&str, &str); 6] = [
    ("run", "The whole run"),
    ("requests", "Requests, by their root"),
    ("critical_path", "Time on the critical path"),
    ("breakdown", "Time by process or service"),
    ("messages", "Messages, from send to receive"),
    ("calls", "Calls and spans"),
];

/// A section's key, what the figure is about, and what it measures.
type Key = (&'static str, Label, &'static str);

/// The baseline is first.
pub fn report(runs: [&Analysis; 2], paths: [&std::path::Path; 2]) -> Result<Report, Problem> {
    let [old, new] = runs;
    if old.unit() != new.unit() {
        let [old_path, new_path] = paths.map(std::path::Path::display);
        let (old, new) = (old.unit(), new.unit());
        return Err(Problem::new(format!(
            "{new_path} counts {new}s and {old_path} counts {old}s, so they cannot be compared"
        )));
    }
    let mut figures: BTreeMap<Key, [Option<i128>; 2]> = BTreeMap::new();
    let mut text = String::new();
    for (side, name) in ["before", "after"].into_iter().enumerate() {
        runs[side].figures(|key, value| figures.entry(key).or_default()[side] = Some(value));
        text += &format!("{} {}\n", styled(STRONG, format!("{name}:")), plain(paths[side].display()));
        if !runs[side].clocks.corrections.is_empty() || runs[side].clocks.moved > 0 {
            text += &(runs[side].clocks_text() + "\n");
        }
    }
    if !new.clocks.has_times() {
        text += &format!("Neither trace has times, so the figures count {}s.\n", new.unit());
    }
    let change = |[old, new]: [Option<i128>; 2]| new.unwrap_or(0) - old.unwrap_or(0);
    let mut changes = json!({});
    for (key, title) in SECTIONS {
        let is_shown = |((section, ..), values): &(&Key, &[Option<i128>; 2])| {
            *section == key && values.iter().any(|value| value.unwrap_or(0) != 0)
        };
        let mut rows: Vec<_> = figures.iter().filter(is_shown).collect();
        rows.sort_by_key(|(_, values)| Reverse(change(**values).abs()));
        let objects = rows.iter().take(new.most).map(|((_, about, measure), [old, new])| {
            json!({"owner": about.owner, "name": about.name, "measure": measure, "before": old.map(number), "after": new.map(number)})
        });
        changes[key] = objects.collect::<Value>();
        let cells = rows.iter().map(|((_, about, measure), values)| {
            let [before, after] = values.map(|value| value.map_or("-".to_owned(), |value| new.length(value)));
            let change = change(**values);
            let difference =
                format!("{}{}", ["-", "", "+"][(change.signum() + 1) as usize], new.length(change.abs()));
            let ratio = match **values {
                [None, _] => "new".to_owned(),
                [_, None] => "gone".to_owned(),
                [Some(old @ 1..), _] if change != 0 => format!("{:+.1}%", change as f64 / old as f64 * 100.0),
                _ => String::new(),
            };
            vec![
                if key == "run" { String::new() } else { label(about) },
                measure.to_string(),
                before,
                after,
                difference,
                ratio,
            ]
        });
        text += &section(title, &["", "", ">before", ">after", ">change", ">"], cells, new.most);
    }
    Ok(Report {
        status: Status::Pass,
        text,
        json: json!({"before": old.object(), "after": new.object(), "changes": changes}),
    })
}

impl Analysis<'_> {
    fn figures(&self, mut add: impl FnMut(Key, i128)) {
        let whole = |measure| ("run", Label { owner: None, name: None }, measure);
        if self.clocks.has_times() {
            add(whole("duration"), self.clocks.duration().into());
        }
        if let Some(between) = &self.between {
            add(whole("--from to --to"), between.whole);
            between.pairs.inspect(|pairs| add(whole("each start to its end, p50"), pairs.p50.into()));
            between
                .barrier
                .as_ref()
                .inspect(|barrier| add(whole("first arrival to last, p50"), barrier.spread.p50.into()));
        }
        let (shares, measure) = match &self.path {
            Path::Events(path) => {
                add(whole("critical path"), path.length.into());
                (&path.shares, "")
            }
            Path::Requests { groups, shares } => {
                for group in groups {
                    add(("requests", group.label.clone(), "p50"), group.times.p50.into());
                    if group.times.count > 1 {
                        add(("requests", group.label.clone(), "p99"), group.times.p99.into());
                    }
                }
                (shares, "mean")
            }
        };
        shares
            .iter()
            .for_each(|share| add(("critical_path", share.label.clone(), measure), share.length.into()));
        for each in &self.profile.breakdowns {
            for (measure, time) in [
                ("executing", each.executing),
                ("communicating", each.communicating),
                ("waiting", each.waiting()),
            ] {
                add(
                    ("breakdown", Label { owner: Some(each.name.clone()), name: None }, measure),
                    time.into(),
                );
            }
        }
        for latency in &self.profile.latencies {
            let section = if latency.of == Measured::Message { "messages" } else { "calls" };
            add((section, latency.label.clone(), "p50"), latency.times.p50.into());
            if latency.times.count > 1 {
                add((section, latency.label.clone(), "p99"), latency.times.p99.into());
            }
        }
    }
}
