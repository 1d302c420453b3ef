//! What each tool says that it found.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Pass,
    Fail,
    Inconclusive,
}

impl std::fmt::Display for Verdict {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(formatter)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Answer {
    pub verdict: Verdict,
    pub states: u64,
}

/// Reads the output of `heddle check --json`. The states of all properties add up.
pub fn from_heddle(json: &str) -> Option<Answer> {
    #[derive(Deserialize)]
    struct Check {
        verdict: Verdict,
        properties: Vec<Property>,
    }
    #[derive(Deserialize)]
    struct Property {
        states: u64,
    }
    let Check { verdict, properties } = serde_json::from_str(json).ok()?;
    Some(Answer { verdict, states: properties.iter().map(|property| property.states).sum() })
}

/// The closing report of Spin's verifier.
#[derive(Debug, PartialEq, Eq)]
pub struct SpinReport {
    pub answer: Answer,
    pub depth: u64,
    /// Whether the search reached every state.
    pub complete: bool,
    /// Spin counts this as an error, though the model may be fine.
    pub state_too_large: bool,
}

pub fn from_spin(output: &str) -> Option<SpinReport> {
    let (_, summary) = output.split_once(", depth reached ")?;
    let (depth, summary) = summary.split_once(", errors: ")?;
    let (counts, _) = summary.split_once(" states, stored")?;
    let (errors, states) = counts.split_once('\n')?;
    let complete = !output.contains("depth too small") && !output.contains("Search not completed");
    let state_too_large = output.contains("VECTORSZ too small") || output.contains("VECTORSZ is too small");
    let verdict = match errors.parse::<u64>().ok()? {
        0 if complete => Verdict::Pass,
        1.. if !state_too_large => Verdict::Fail,
        _ => Verdict::Inconclusive,
    };
    // Large counts come in exponent form.
    let states = states.trim().parse::<f64>().ok()? as u64;
    Some(SpinReport {
        answer: Answer { verdict, states },
        depth: depth.parse().ok()?,
        complete,
        state_too_large,
    })
}

/// Whether two counts agree in the eight digits that Spin prints.
pub fn same_count(one: u64, other: u64) -> bool {
    format!("{:.7e}", one as f64) == format!("{:.7e}", other as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spin_says(warning: &str, errors: u32, states: &str) -> SpinReport {
        let output = format!(
            "{warning}\nState-vector 28 byte, depth reached 17, errors: {errors}\n{states} states, stored"
        );
        from_spin(&output).unwrap()
    }

    #[test]
    fn spins_report_is_read() {
        let answer = Answer { verdict: Verdict::Pass, states: 64 };
        let expected = SpinReport { answer, depth: 17, complete: true, state_too_large: false };
        assert_eq!(spin_says("", 0, "       64"), expected);
        assert_eq!(
            spin_says("", 3, "1.2345678e+08").answer,
            Answer { verdict: Verdict::Fail, states: 123_456_780 }
        );
        assert_eq!(from_spin("spin: model.pml:1, Error: syntax error"), None);
    }

    #[test]
    fn a_cut_search_is_no_pass_and_a_large_state_no_failure() {
        assert_eq!(
            spin_says("error: max search depth too small", 0, "9").answer.verdict,
            Verdict::Inconclusive
        );
        assert_eq!(spin_says("Warning: Search not completed", 0, "9").answer.verdict, Verdict::Inconclusive);
        assert_eq!(spin_says("Warning: Search not completed", 1, "9").answer.verdict, Verdict::Fail);
        assert_eq!(spin_says("pan: error, VECTORSZ too small", 1, "0").answer.verdict, Verdict::Inconclusive);
    }

    #[test]
    fn heddles_report_is_read() {
        let json = r#"{"verdict": "fail", "properties": [{"name": "safety", "states": 40}, {"states": 2}]}"#;
        assert_eq!(from_heddle(json), Some(Answer { verdict: Verdict::Fail, states: 42 }));
        assert_eq!(from_heddle(r#"{"error": "no such file"}"#), None);
    }

    #[test]
    fn counts_are_compared_as_far_as_spin_prints_them() {
        assert!(same_count(123_456_780, 123_456_783));
        assert!(!same_count(99_999_998, 99_999_999));
    }
}
