//! `heddle trace convert`.

use serde_json::json;

use crate::calls::{PRINT_SERVER_BUG, with_trace};

#[test]
fn the_format_goes_by_the_extension_unless_it_is_named() {
    let folder = with_trace(PRINT_SERVER_BUG);
    let formats = [("a.jsonl", "heddle"), ("a.log", "shiviz"), ("a.JSON", "perfetto"), ("a.mmd", "mermaid")];
    for (file, format) in formats {
        let report = folder.run(&format!("trace convert run.jsonl -o {file} --json")).exits(0).json();
        assert_eq!(report, json!({"output": file, "format": format, "events": 35}));
        assert_eq!(
            folder.run(&format!("trace convert run.jsonl --to {format}")).exits(0).output,
            folder.read(file)
        );
    }
    assert_eq!(folder.run("trace calls a.jsonl").exits(1).output, folder.run("trace calls run.jsonl").output);
    folder.run("trace convert run.jsonl -o a.txt").exits(2).complains("add --to");
    folder.run("trace convert run.jsonl --json").exits(2).complains("-o");
}

#[test]
fn the_input_is_never_overwritten() {
    let folder = with_trace(PRINT_SERVER_BUG);
    folder.write("sites/a.jsonl", PRINT_SERVER_BUG);
    std::fs::hard_link(folder.path("run.jsonl"), folder.path("link.jsonl")).unwrap();
    for output in ["run.jsonl", "sites/../run.jsonl", "link.jsonl"] {
        folder
            .run(&format!("trace convert run.jsonl --to mermaid -o {output}"))
            .exits(2)
            .complains("is the trace that is being read");
    }
    folder.run("trace convert sites -o sites/a.jsonl").exits(2).complains("is in the folder");
    let input = std::fs::File::open(folder.path("run.jsonl")).unwrap();
    crate::Run::from(folder.command("trace convert - -o run.jsonl").stdin(input).output().unwrap()).exits(2);
    assert_eq!([folder.read("run.jsonl"), folder.read("sites/a.jsonl")], [PRINT_SERVER_BUG; 2]);
}

#[test]
fn a_failure_leaves_the_old_file_and_no_other() {
    let folder = with_trace(&"{\"process\":\"a\",\"kind\":\"step\"}\n".repeat(5000));
    folder.write("out/old.mmd", "old");
    folder.run("trace convert run.jsonl -o out/old.mmd").exits(2).complains("at most 50000 characters");
    folder.run("trace convert run.jsonl -o out/new.mmd").exits(2);
    folder
        .run("trace convert run.jsonl -o out/missing/new.json")
        .exits(2)
        .complains("cannot write to out/missing/new.json");
    assert_eq!(
        (folder.read("out/old.mmd"), std::fs::read_dir(folder.path("out")).unwrap().count()),
        ("old".into(), 1)
    );
}
