//! Spin's command line, where it needs no other program.

use heddle_testing::{random_formula, random_model};

use super::*;

const COUNTER: &str = "byte x;
active proctype P() { do :: x < 2 -> x++ :: x == 2 -> x = 0 od }
ltl small { [] (x < 3) }
ltl three { <> (x == 3) }
";

/// Each outcome of the race is a scenario, but only with `-DGENERATE`.
pub const RACE: &str = r#"#define SHOW(what) printf("@ %d %d\n", _pid, what)
byte x = 1;
proctype Add() { byte seen; seen = x; SHOW(seen); x = seen + 2 }
proctype Double() { byte seen; seen = x; SHOW(seen); x = seen * 2 }
init {
    run Add(); run Double();
    _nr_pr == 1;
    SHOW(x);
#ifdef GENERATE
    assert(false);
#endif
    skip
}
"#;

#[test]
fn a_violation_exits_zero_and_leaves_a_trail() {
    let folder = Folder::new(PING);
    let run = folder.run("spin -run m.pml").exits(0).says("pan:1: assertion violated (answer == 7)");
    run.says("pan: wrote m.pml.trail").says("Warning: Search not completed").says("errors: 1");
    folder.run("replay m.pml.trail").exits(1).says("answer == 7");
}

#[test]
fn a_pass_says_what_scripts_look_for() {
    let folder = Folder::new("byte x; active proctype P() {\n x = 1;\n if :: x == 2 -> x = 3 :: else fi }");
    let run = folder.run("spin -search -noreduce -safety -bfs -m100 -w20 -O2 -DCOLLAPSE -DVECTORSZ=99 m.pml");
    let run = run.exits(0).says("errors: 0 4 states, stored 0 states, matched 4 transitions");
    let run = run.says("unreached in proctype P m.pml:3, \"x == 2\"");
    let elapsed = run.output.lines().find(|line| line.starts_with("pan: elapsed time ")).unwrap();
    assert!(elapsed.split(' ').nth(3).unwrap().parse::<f64>().is_ok());
    assert_eq!((run.errors.as_str(), folder.path("m.pml.trail").exists()), ("", false));
    assert!(!folder.run("spin -run -n m.pml").output.contains("unreached"));
}

#[test]
fn an_incomplete_search_exits_three_and_claims_nothing() {
    for flags in ["", "-c0 -e", "-bitstate"] {
        let run = Folder::new(ENDLESS).run(&format!("spin -run -DMEMLIM=4 {flags} m.pml")).exits(3);
        assert!(!run.says("the search is incomplete").says("errors: unknown").output.contains("errors: 0"));
    }
    let folder = Folder::new("int x; init { assert(x); do :: x++ od }");
    folder.run("spin -run -DMEMLIM=4 -c0 m.pml").exits(3).says("errors: 1");
}

#[test]
fn a_lossy_search_that_fits_in_memory_is_exact() {
    Folder::new(COUNTER).run("spin -run -DBITSTATE m.pml").exits(0).says("errors: 0");
}

#[test]
fn one_claim_is_in_force() {
    let folder = Folder::new(COUNTER);
    folder.run("spin -run m.pml").says("+ (small)").says("errors: 0").complains("chooses another of: three");
    folder.run("spin -run -a -ltl three m.pml").says("pan:1: acceptance cycle").says("errors: 1");
    folder.run("spin -t -p m.pml").exits(0).says("<<<<<START OF CYCLE>>>>>").says("[x = 0]");
    folder.run("spin -run -noclaim -N three m.pml").says("errors: 0");
    folder.run("spin -run -ltl four m.pml").exits(2).complains("the model has small, three");
    Folder::new(PING).run("spin -run -ltl gone m.pml").says("errors: 1").complains("the name is ignored");
}

#[test]
fn spins_false_passes_get_the_right_verdict() {
    Folder::new(COUNTER).run("spin -run -safety -ltl three m.pml").says("errors: 1");
    Folder::new("int x; init { do :: x < 99 -> x++ :: else -> assert(false) od }")
        .run("spin -run -m10 m.pml")
        .says("errors: 1");
    Folder::new("bit x; init { x = 1; skip; assert(!x) } ltl { <> x }")
        .run("spin -run m.pml")
        .says("errors: 1");
    // Spin's order removes P before Q can see it, so the list of scenarios is empty.
    let unseen = "active proctype Q() { assert(_nr_pr == 1) } active proctype P() { skip }";
    Folder::new(unseen).run("spin -run -c0 -e m.pml").exits(0).says("errors: 1").says("wrote m.pml1.trail");
}

#[test]
fn checks_can_be_switched_on_and_off() {
    let errors = |model: &str, flags: &str, count: u32| {
        Folder::new(model)
            .run(&format!("spin -run {flags} m.pml"))
            .exits(0)
            .says(&format!("errors: {count} "))
    };
    errors(LOCKS, "", 1).says("pan:1: invalid end state");
    errors(LOCKS, "-E", 0);
    errors(&format!("{LOCKS} ltl {{ [] (a || !a) }}"), "", 0).says("(disabled by never claim)");
    errors(PING, "-A", 0);
    errors(STARVING, "-a", 1).complains("it holds with `-f`");
    errors(STARVING, "-a -f", 0);
    errors(STARVING, "-np -l", 1).says("pan:1: non-progress cycle");
    let accepting = "bit x; init { accept: do :: x = 1 - x od }";
    errors(accepting, "", 0).complains("checked only with `-a`");
    errors(accepting, "-a", 1);
}

#[test]
fn each_scenario_gets_a_numbered_trail() {
    let folder = Folder::new(RACE);
    folder.run("spin -DGENERATE -run -E -c0 -e m.pml").exits(0).says("errors: 4");
    let printed = |number| folder.run(&format!("spin -T -t{number} m.pml")).exits(0).output;
    let scenarios =
        [1, 2, 3, 4].map(|number| printed(number).split("spin:").next().unwrap().replace('\n', " "));
    assert_eq!(
        scenarios,
        ["@ 2 1 @ 1 2 @ 0 4 ", "@ 2 1 @ 1 1 @ 0 3 ", "@ 2 1 @ 1 1 @ 0 2 ", "@ 1 1 @ 2 3 @ 0 6 "]
    );
    assert!(folder.path("pan").exists() && !folder.path("m.pml5.trail").exists());
}

#[test]
fn only_the_error_that_ends_the_search_gets_the_plain_trail() {
    let folder = Folder::new(RACE);
    folder.run("spin -DGENERATE -run -c0 m.pml").says("errors: 4");
    assert!(!folder.path("m.pml.trail").exists());
    folder.run("spin -DGENERATE -run -c2 m.pml").says("errors: 2");
    folder.run("spin -t -T m.pml").says("@ 0 3");
    folder.write("m.pml.kept", "old");
    folder.run("spin -DGENERATE -run -x -tkept m.pml").exits(0).says("errors: 1");
    assert_eq!(folder.read("m.pml.kept"), "old");
}

#[test]
fn a_replay_shows_what_its_flags_ask_for() {
    let folder = Folder::new(PING);
    folder.run("spin -run m.pml");
    let run = folder.run("spin -t -plgsr m.pml").exits(0);
    assert_eq!(run.output, folder.run("spin -p -l -g -s -r -k m.pml.trail m.pml").output);
    run.says("1: proc 0 (client:1) m.pml:6 Send ping,7 -> queue 1 (request)")
        .says("1: proc 0 (client:1) m.pml:6 (state 1) [request ! ping, 7] queue 1 (request): [ping,7]")
        .says("[request ? ping, number] queue 1 (request): server(1):number = 7")
        .says("3: proc 0 (client:1) m.pml:7 Recv pong,8 <- queue 2 (reply)")
        .says("spin: m.pml:8, Error: assertion violated spin: text of failed assertion: assert(answer == 7)")
        .says("spin: trail ends after 4 steps #processes: 2")
        .says("2 processes created");
    folder.run("spin -t -c m.pml").says("q\\p 0 1 1 request!ping,7 1 . request?ping,7 2 . reply!pong,8");
    let middle = folder.run("spin -t -p -j1 -u2 -B m.pml").exits(0).output;
    assert_eq!(
        middle,
        "  2:\tproc  1 (server:1) m.pml:12 (state 1)\t[request ? ping, number]\nspin: trail ends after 2 steps\n"
    );
}

#[test]
fn a_trail_that_does_not_fit_is_refused() {
    let folder = Folder::new(PING);
    folder.run("spin -t m.pml").exits(2).complains("cannot read the trail m.pml.trail");
    folder.run("spin -run m.pml");
    folder.write("m.pml", PING.replace("number + 1", "number"));
    folder.run("spin -t m.pml").exits(2).complains("does not end in the error");
    folder.write("m.pml", LOCKS);
    folder.run("spin -t m.pml").exits(2).complains("step 1 is not executable");
    folder.write("m.pml.trail", "-4:-4:-4\n1:0:3\n");
    folder.run("spin -t m.pml").exits(2).complains("Spin wrote it");
}

#[test]
fn a_simulation_is_seeded_bounded_or_chosen() {
    let folder = Folder::new(r#"init { do :: printf("a") :: printf("b") od }"#);
    let run = folder
        .run("spin -n7 -u40 -T -h m.pml")
        .exits(0)
        .says("depth-limit (-u40 steps) reached")
        .says("seed used: 7");
    assert_eq!(run.output, folder.run("spin -T -h -u40 -n7 m.pml").output);
    assert_ne!(run.output[..40], folder.run("spin -n8 -u40 -T m.pml").output[..40]);
    assert!(folder.run("spin -b -u9 m.pml").output.starts_with("---"));
    let chosen = folder.answering("spin -i -T -B m.pml", "2\n9\n1\n").exits(0);
    chosen
        .says("Select [1-2]: bSelect a statement")
        .says("give the number of a choice")
        .says("Select [1-2]: aSelect");
    Folder::new(PING).run("spin m.pml").exits(1).says("Error: assertion violated");
    Folder::new("byte x, y; init { x = 1 }").run("spin -g -w -u1 -B m.pml").says("x = 1 y = 0");
}

#[test]
fn a_claim_can_come_from_a_file_or_a_formula() {
    let folder = Folder::new(format!("#define two (x == 2)\n{COUNTER}"));
    folder.write("claim", folder.run("spin -f '<> two'").exits(0).output);
    folder.run("spin -N claim -run m.pml").says("pan:1: end state in claim reached").says("errors: 1");
    folder.write("formula", "\u{FEFF}<> [] two\r\n");
    folder.run("spin -F formula -run m.pml").says("+ (never_0)").says("errors: 0");
    folder.run("spin -f '[] (p'").exits(2).complains("expected `)`");
}

#[test]
fn a_formula_is_grouped_as_spin_groups_it() {
    let folder = Folder::new("");
    let claim = |formula: &str| {
        folder.run(&format!("spin -f '{formula}'")).exits(0).output.split_once('\n').unwrap().1.to_owned()
    };
    assert_eq!(claim("p || <> q && r"), claim("(p || <> q) && r"));
    assert_eq!(claim("[] (p -> q /\\ r)"), claim("[] ((p -> q) && r)"));
    assert_ne!(claim("[] (p -> q && r)"), claim("[] (p -> (q && r))"));
    assert_eq!(claim("<> (p || q && r)"), claim("<> (p || (q && r))"));
}

#[test]
fn the_claim_for_a_negated_formula_decides_the_formula() {
    let mut failures = 0;
    for seed in 0..24 {
        let model = random_model(seed);
        let (formula, folder) = (random_formula(seed, &model.propositions, true), Folder::new(&model.text));
        let quoted = |text: &str| shlex::try_quote(text).unwrap().into_owned();
        let code = folder.run(&format!("check m.pml --ltl {}", quoted(&formula))).code;
        let run = folder.run(&format!("spin -f {} -run -A m.pml", quoted(&format!("!({formula})"))));
        assert!(
            run.output.contains(&format!("errors: {code}")),
            "seed {seed}: {formula}\n{}{}",
            run.output,
            run.errors
        );
        failures += code;
    }
    assert!((4..20).contains(&failures), "{failures}");
}

#[test]
fn the_automata_can_be_printed() {
    let folder = Folder::new("active proctype P() { end: do :: printf(\"\\\"\") od }");
    folder.run("spin -run -d m.pml").says("proctype P state 1 -(tr 0)-> state 1 [--e-] m.pml:1 => printf");
    folder
        .run("spin -run -D m.pml")
        .says("digraph p_P {")
        .says(r#"S1 -> S1 [style=solid,label="printf(\"\\\"\")"];"#);
}

#[test]
fn what_is_not_supported_is_named() {
    let folder = Folder::new(PING);
    for flag in ["-m", "-J", "-pM", "-o7", "-Uname", "-pp", "-é", "-run -q", "-run -DNOSTUTTER", "-run -é"]
    {
        let named = format!("option `{}`", flag.trim_start_matches("-run "));
        folder.run(&format!("spin {flag} m.pml")).exits(2).complains(&named);
    }
    folder.run("spin -run -DN=3 m.pml").exits(0).complains("`-DN=3` is no macro of the verifier");
    folder.run("spin -u99999999999999999999 m.pml").exits(2).complains("must end in a number");
    folder.run("spin m.pml -a").exits(2).complains("must come last");
    folder.run("spin -run").exits(2).complains("must be a model");
    folder.run("spin -k").exits(2).complains("needs a word");
    folder.run("spin --").exits(0).says("use: spin");
}

#[test]
fn a_refused_model_leaves_no_stale_verifier() {
    let folder = Folder::new(PING);
    folder.run("spin -a -X m.pml").exits(0).says("Exit-Status 0");
    assert!(folder.path("pan.c").exists());
    folder.write("m.pml", "init { y = 1 }");
    folder.run("spin -a m.pml").exits(2).complains("m.pml:1:8");
    assert!(!folder.path("pan.c").exists());
}

#[test]
fn a_claim_hides_no_error_that_spin_finds_beside_it() {
    let accepting = "bit x; active proctype P() { accept: do :: x = 1 - x od } ltl small { [] (x < 2) }";
    Folder::new(accepting).run("spin -run -a m.pml").says("acceptance cycle").says("errors: 1");
    let assigning = "bit x; active proctype P() { end: x -> assert(false) } never { x = 1; do :: true od }";
    Folder::new(assigning).run("spin -run m.pml").says("assertion violated").says("errors: 1");
}
