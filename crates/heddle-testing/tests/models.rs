use heddle_testing::spin::{self, SpinAnswer, SpinError};
use heddle_testing::{random_faulty_model, random_formula, random_model};

#[test]
fn a_seed_always_gives_the_same_model() {
    assert_eq!(random_model(5), random_model(5));
    assert_ne!(random_model(5), random_model(6));
}

#[test]
fn the_seeds_together_cover_the_language() {
    let models = Vec::from_iter((0..1_000).map(random_model));
    assert!(models.iter().all(|model| !model.propositions.is_empty()));
    let constructs = "bit |bool |short |int |unsigned |pid |mtype|typedef|table[|<<|[0] of| !! | ?? |? <|? [|eval(|nfull(\
        |of { chan }|chan lent|chan inbox|xr |else|break|goto|atomic|d_step|unless|timeout|= run |_pid|_nr_pr|_last\
        |provided|priority|enabled(|for (k|for (pair|in table|select|inline|end1|progress|assert|printf|init |active [2]";
    for construct in constructs.split('|') {
        assert!(models.iter().any(|model| model.text.contains(construct)), "no model has `{construct}`");
    }
}

#[test]
fn only_faulty_models_have_faults() {
    let count = |generate: fn(u64) -> heddle_testing::RandomModel| {
        (0..1_000).filter(|&seed| generate(seed).text.contains("unset ! 1")).count()
    };
    assert_eq!(count(random_model), 0);
    assert!(count(random_faulty_model) > 0);
}

#[test]
fn next_occurs_only_when_asked_for() {
    let propositions = ["P1@L".to_string()];
    let any_next =
        |with_next| (0..200).any(|seed| random_formula(seed, &propositions, with_next).contains("(X "));
    assert!(any_next(true));
    assert!(!any_next(false));
}

#[test]
#[ignore = "needs spin and gcc"]
fn the_oracle_sees_a_late_error_of_another_kind() {
    let text = "byte x; active proctype P() { do :: x < 50 -> x++; assert(x > 60); assert(x > 70) :: x == 50 -> false od }";
    assert_eq!(spin::unreduced(text).unwrap(), SpinAnswer { states: 202, assertion: true, deadlock: true });
    let bad_index = text.replace("byte x;", "byte x, a[2];").replace("false", "a[x] = 1; false");
    assert!(matches!(spin::unreduced(&bad_index), Err(SpinError::RuntimeError(_))));
}

#[test]
#[ignore = "needs spin and gcc"]
fn the_oracle_judges_only_the_formula() {
    let text = "bit x; active proctype P() { assert(x); _nr_pr == 2; x = 1 } active proctype Q() { bit y; do :: y++ od }";
    assert!(!spin::holds(text, "<> x", false).unwrap());
    assert!(spin::holds(text, "<> x", true).unwrap());
    assert!(!spin::holds(text, "[] (x == 0)", false).unwrap());
}

#[test]
#[ignore = "needs spin and gcc"]
fn spin_accepts_the_models_and_finds_them_varied() {
    let answer = |seed| {
        spin::unreduced(&random_model(seed).text).unwrap_or_else(|error| panic!("seed {seed}: {error}"))
    };
    let answers = Vec::from_iter((0..100).map(answer));
    let count = |test: fn(&SpinAnswer) -> bool| answers.iter().filter(|answer| test(answer)).count();
    assert!(count(|answer| (20..=20_000).contains(&answer.states)) >= 75);
    assert!(count(|answer| answer.assertion) >= 12);
    assert!(count(|answer| answer.deadlock) >= 12);
    assert!(count(|answer| !answer.assertion && !answer.deadlock) >= 30);
}
