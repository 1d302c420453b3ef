//! The part of the report that is about requests.

use heddle_trace::timing::{Contrast, Difference, Side};

use super::text::{PERCENTILES, percentiles, section};
use super::{Operation, heaviest, label, percent, signed};
use crate::trace::show;
use crate::view::words::{count, list};
use crate::view::{STRONG, styled};

/// Deeper branches are indented no further.
const DEEPEST: usize = 24;
/// An operation is worth a row if it has this part of the difference in time,
const NOTABLE_TIME: f64 = 0.01;
/// or if its calls or errors in a request differ by this many.
const NOTABLE_COUNT: f64 = 0.2;

pub fn text(groups: &[Operation], most: usize) -> String {
    let rows = groups.iter().map(|group| {
        [label(&group.label)]
            .into_iter()
            .chain(percentiles(group.times))
            .chain([show::number(group.with_errors)])
            .collect()
    });
    let mut text = section(
        "Requests, by their root",
        &[&[""][..], &PERCENTILES, &[">with errors"]].concat(),
        rows,
        most,
    );
    let explained = groups.iter().take_while(|group| !group.tree.is_empty());
    for group in explained.clone() {
        text += &tree_text(group, most);
        text.extend(group.contrast.as_ref().map(|contrast| contrast_text(group, contrast, most)));
    }
    if explained.count() < groups.len() {
        text += "\n--operation NAME explains the requests with another root.\n";
    }
    text
}

fn tree_text(group: &Operation, most: usize) -> String {
    let whole = group.tree[0].total;
    let mean = if group.times.count > 1 {
        format!(", as the mean of {}", count(group.times.count, "request"))
    } else {
        String::new()
    };
    let title = format!("Critical path of {}: {}{mean}", label(&group.label), show::duration(whole));
    // No branch is longer than the one above it, so the longest still form a tree.
    let branches = heaviest(&group.tree, most, |branch| branch.total);
    let rows = branches.iter().map(|branch| {
        let times =
            if branch.spans == 1.0 { String::new() } else { format!(" ×{}", mean_count(branch.spans)) };
        let name = format!("{}{}{times}", "  ".repeat(branch.depth.min(DEEPEST)), label(&branch.label));
        vec![
            show::duration(branch.total),
            show::duration(branch.own),
            percent(branch.own as f64, whole as f64),
            name,
        ]
    });
    section(&title, &[">total", ">own", ">share", ""], rows, most) + &show::more(group.tree.len(), most)
}

fn contrast_text(group: &Operation, contrast: &Contrast, most: usize) -> String {
    let Contrast { slow, fast, operations, attributes } = contrast;
    let gap = slow.mean - fast.mean;
    let title = format!(
        "Slow against fast, for {}: the slow take {} longer",
        label(&group.label),
        show::duration(gap)
    );
    let side = |name: &str, side: &Side| {
        let examples = side
            .examples
            .iter()
            .map(|each| format!("{} ({})", show::short(&each.request), show::duration(each.duration)));
        let range = format!("{} to {}", show::duration(side.min), show::duration(side.max));
        let errors = percent(side.with_errors as f64, side.requests as f64);
        vec![
            name.to_owned(),
            show::number(side.requests),
            range,
            show::duration(side.mean),
            errors,
            list(examples.take(2), 2),
        ]
    };
    let headings = ["", ">requests", "duration", ">mean", ">with errors", "examples, for --request"];
    let mut text =
        section(&title, &headings, [side("slow", slow), side("fast", fast)].into_iter(), usize::MAX);
    let is_notable = |each: &&Difference| {
        let counts = [each.slow.calls - each.fast.calls, each.slow.errors - each.fast.errors];
        each.extra().abs() > gap as f64 * NOTABLE_TIME
            || counts.iter().any(|count| count.abs() >= NOTABLE_COUNT)
    };
    let notable: Vec<&Difference> = operations.iter().filter(is_notable).collect();
    let rows = notable.iter().map(|each| {
        let pair = |fast, slow| format!("{} → {}", mean_count(fast), mean_count(slow));
        let times =
            [each.fast.critical, each.slow.critical].map(|time| show::duration(time as i128)).join(" → ");
        let share = percent(each.extra(), gap as f64);
        vec![
            label(&each.label),
            signed(each.extra() as i128),
            share,
            times,
            pair(each.fast.calls, each.slow.calls),
            pair(each.fast.errors, each.slow.errors),
        ]
    });
    let headings = ["", ">extra", ">share", ">on the critical path", ">calls", ">errors"];
    text += &section("Where the difference is, for a request (fast → slow)", &headings, rows, most);
    let rows = attributes.iter().map(|each| {
        let test = format!("{} {} {}", show::short(&each.key), each.relation, show::short(&each.value));
        vec![test, percent(each.fast, 1.0), percent(each.slow, 1.0), label(&each.label)]
    });
    if attributes.is_empty() {
        return text + &format!("\n{}\n", styled(STRONG, "No attribute tells them apart beyond chance."));
    }
    text + &section("Attributes that tell them apart", &["", ">fast", ">slow", "on"], rows, most)
}

/// `11`, `2.5`, `0.04`.
fn mean_count(mean: f64) -> String {
    let scale = if mean < 1.0 { 100.0 } else { 10.0 };
    ((mean * scale).round() / scale).to_string()
}
