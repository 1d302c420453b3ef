//! Random models, judged by Heddle and by Spin.

use heddle_testing::{RandomModel, random_formula, random_model, spin};

use crate::Folder;

#[test]
#[ignore = "needs spin and gcc"]
fn full_searches_agree_with_spin() {
    for seed in 0..120 {
        let text = random_model(seed).text;
        let theirs = spin::unreduced(&text).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        let report = Folder::new(&text).run("check m.pml --safety --no-reduce --keep-going --json").json();
        let safety = &report["properties"][0];
        let has =
            |kind: &str| safety["violations"].as_array().unwrap().iter().any(|each| each["kind"] == kind);
        let states = safety["states"].as_u64().unwrap();
        let ours = spin::SpinAnswer { states, assertion: has("assertion"), deadlock: has("deadlock") };
        assert_eq!(ours, theirs, "seed {seed}\n{text}");
    }
}

#[test]
#[ignore = "needs spin and gcc"]
fn formulas_agree_with_spin() {
    let mut passes = 0;
    for seed in 0..80 {
        let RandomModel { text, propositions } = random_model(seed);
        let formula = random_formula(seed, &propositions, false);
        let holds =
            spin::holds(&text, &formula, false).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        let run = Folder::new(&text).run(&format!("check m.pml --ltl '{formula}'"));
        assert_eq!(
            run.code,
            i32::from(!holds),
            "seed {seed}: {formula}\n{text}\n{}{}",
            run.output,
            run.errors
        );
        passes += u32::from(holds);
    }
    assert!((10..70).contains(&passes), "{passes}");
}
