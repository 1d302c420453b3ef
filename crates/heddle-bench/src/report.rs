//! The table and its summary.

use std::path::Path;

use serde::Serialize;

use crate::Mode;
use crate::race::Race;

const HEADER: &str = "\
| Model | Spin | Heddle | Spin states | Heddle states | Spin s | Heddle s | Speed | Spin MiB | Heddle MiB | Memory |
|---|---|---|--:|--:|--:|--:|--:|--:|--:|--:|";

#[derive(Serialize)]
pub struct Report {
    mode: Mode,
    rows: Vec<Row>,
    /// Over the rows that have ratios; absent if none has.
    summary: Option<Summary>,
}

#[derive(Serialize)]
pub struct Row {
    model: String,
    #[serde(flatten)]
    outcome: Outcome,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Outcome {
    Measured {
        #[serde(flatten)]
        race: Race,
        ratios: Option<Ratios>,
    },
    Failed {
        error: String,
    },
}

/// Spin's figure over Heddle's.
#[derive(Clone, Copy, Serialize)]
struct Ratios {
    speed: f64,
    memory: f64,
    states: f64,
}

#[derive(Serialize)]
struct Summary {
    compared: usize,
    geometric_mean: Ratios,
    worst: Ratios,
}

impl Row {
    pub fn new(model: &Path, result: anyhow::Result<Race>) -> Self {
        let outcome = match result {
            Ok(race @ Race { spin, heddle }) => {
                let ratios = race.verdicts_agree().then(|| Ratios {
                    speed: spin.seconds / heddle.seconds,
                    memory: spin.peak_bytes / heddle.peak_bytes,
                    states: spin.answer.states.max(1) as f64 / heddle.answer.states.max(1) as f64,
                });
                Outcome::Measured { race, ratios }
            }
            Err(error) => Outcome::Failed { error: format!("{error:#}") },
        };
        Self { model: model.display().to_string(), outcome }
    }

    fn ratios(&self) -> Option<Ratios> {
        if let Outcome::Measured { ratios, .. } = self.outcome { ratios } else { None }
    }

    fn markdown(&self) -> String {
        let cell = |text: &str| text.replace('|', "\\|").replace('\n', " ");
        let ratio =
            |field: fn(Ratios) -> f64| self.ratios().map_or("-".into(), |all| format!("{:.2}x", field(all)));
        let cells = match &self.outcome {
            Outcome::Failed { error } => format!("error: {}{}", cell(error), " |".repeat(9)),
            Outcome::Measured { race: Race { spin, heddle }, .. } => [
                format!("{} | {}", spin.answer.verdict, heddle.answer.verdict),
                format!("{} | {}", spin.answer.states, heddle.answer.states),
                format!("{:.3} | {:.3}", spin.seconds, heddle.seconds),
                ratio(|ratios| ratios.speed),
                [spin, heddle].map(|side| format!("{:.1}", side.peak_bytes / f64::from(1 << 20))).join(" | "),
                ratio(|ratios| ratios.memory),
            ]
            .join(" | "),
        };
        format!("| {} | {cells} |\n", cell(&self.model))
    }
}

impl Report {
    pub fn new(mode: Mode, rows: Vec<Row>) -> Self {
        let all = Vec::from_iter(rows.iter().filter_map(Row::ratios));
        let combine = |statistic: fn(Vec<f64>) -> f64| {
            let of = |field: fn(&Ratios) -> f64| statistic(all.iter().map(field).collect());
            Ratios { speed: of(|row| row.speed), memory: of(|row| row.memory), states: of(|row| row.states) }
        };
        let summary = (!all.is_empty()).then(|| Summary {
            compared: all.len(),
            geometric_mean: combine(|values| {
                (values.iter().map(|value| value.ln()).sum::<f64>() / values.len() as f64).exp()
            }),
            worst: combine(|values| values.into_iter().fold(f64::INFINITY, f64::min)),
        });
        Self { mode, rows, summary }
    }

    pub fn has_errors(&self) -> bool {
        self.rows.iter().any(|row| matches!(row.outcome, Outcome::Failed { .. }))
    }

    pub fn markdown(&self) -> String {
        let table = format!("{HEADER}\n{}", String::from_iter(self.rows.iter().map(Row::markdown)));
        let Some(Summary { compared, geometric_mean, worst }) = &self.summary else {
            return format!("{table}\nNo model could be compared.");
        };
        let line = |name: &str, Ratios { speed, memory, states }: &Ratios| {
            format!("| {name} | {speed:.2}x | {memory:.2}x | {states:.2}x |")
        };
        format!(
            "{table}\n| Spin over Heddle, on {compared} of {} models | Speed | Memory | States |\n|---|--:|--:|--:|\n{}\n{}",
            self.rows.len(),
            line("Geometric mean", geometric_mean),
            line("Worst", worst),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::answer::{Answer, Verdict};
    use crate::race::Measurement;

    fn report() -> Report {
        let row = |name: &str, verdict, seconds| {
            let heddle = Measurement {
                answer: Answer { verdict: Verdict::Pass, states: 5 },
                seconds: 1.0,
                peak_bytes: 1048576.0,
            };
            let spin = Measurement { answer: Answer { verdict, states: 10 }, seconds, peak_bytes: 3145728.0 };
            Row::new(name.as_ref(), Ok(Race { spin, heddle }))
        };
        let rows = vec![
            row("a", Verdict::Pass, 2.0),
            row("b", Verdict::Pass, 8.0),
            row("c", Verdict::Inconclusive, 100.0),
            Row::new("d".as_ref(), Err(anyhow::anyhow!("x | y"))),
        ];
        Report::new(Mode::WholeCommand, rows)
    }

    #[test]
    fn only_rows_with_one_verdict_count_in_the_summary() {
        let expected = "
| a | pass | pass | 10 | 5 | 2.000 | 1.000 | 2.00x | 3.0 | 1.0 | 3.00x |
| b | pass | pass | 10 | 5 | 8.000 | 1.000 | 8.00x | 3.0 | 1.0 | 3.00x |
| c | inconclusive | pass | 10 | 5 | 100.000 | 1.000 | - | 3.0 | 1.0 | - |
| d | error: x \\| y | | | | | | | | | |

| Spin over Heddle, on 2 of 4 models | Speed | Memory | States |
|---|--:|--:|--:|
| Geometric mean | 4.00x | 3.00x | 2.00x |
| Worst | 2.00x | 3.00x | 2.00x |";
        assert_eq!(report().markdown(), format!("{HEADER}{expected}"));
        assert!(report().has_errors());
    }

    #[test]
    fn json_has_the_same_figures() {
        let json = serde_json::to_value(report()).unwrap();
        assert_eq!(json["mode"], "whole-command");
        assert_eq!(json["rows"][0]["spin"]["states"], 10);
        assert_eq!(json["rows"][3]["error"], "x | y");
        assert_eq!(json["summary"]["worst"]["speed"], 2.0);
    }
}
