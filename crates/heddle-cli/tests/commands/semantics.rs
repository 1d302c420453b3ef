//! One small model for each rule of the language, with its verdict and its number of states.

use crate::Folder;

const MODELS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/semantics");

#[test]
fn every_rule_gives_its_verdict_and_count() {
    let table = std::fs::read_to_string(format!("{MODELS}/answers.tsv")).unwrap();
    for row in table.lines().skip(1) {
        let [model, options, verdict, states] = row.split('\t').collect::<Vec<_>>()[..] else {
            panic!("a row has four columns: {row}")
        };
        let folder = Folder::new(std::fs::read(format!("{MODELS}/{model}")).unwrap());
        let check = |more: &str| {
            let run = folder.run(&format!("check m.pml --json {options} {more}"));
            assert_eq!(run.code, i32::from(verdict != "pass"), "{row} {more}\n{}{}", run.output, run.errors);
            run.json()["properties"][0].take()
        };
        check("");
        let full = check("--no-reduce --keep-going");
        let kinds = full["violations"].as_array().unwrap();
        assert!(
            matches!(verdict, "pass" | "fail") || kinds.iter().any(|each| each["kind"] == verdict),
            "{row}"
        );
        assert!(states.is_empty() || full["states"] == states.parse::<u64>().unwrap(), "{row}: {full}");
    }
}
