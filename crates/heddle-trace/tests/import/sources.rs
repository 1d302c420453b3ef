use heddle_trace::source::Format;

use super::*;

const OWN: &str = "{\"heddle\":1}\n{\"process\":\"a\",\"kind\":\"step\"}\n";
const CLOCKS: &str = "b {\"b\":1}\nstarts\n";
const SPANS: &str = r#"{"spans":[{"traceID":"1","spanID":"2","operationName":"get","startTime":5}]}"#;

#[test]
fn each_file_of_a_folder_has_its_own_format() {
    let files = [("1", OWN), ("2", CLOCKS), ("3", SPANS), ("README", "Notes.\n"), ("empty", "")];
    let trace = load(&files, ".", &Options::default()).unwrap();
    let names = Vec::from_iter(trace.processes().map(|process| trace.process_name(process)));
    assert_eq!(names, ["a", "unknown_service.1", "b"]);
    warns(&trace, "2 files left out");
    refuses(load(&files[3..], ".", &Options::default()), "README: this is not a Heddle trace");
    refuses(load(&[], ".", &Options::default()), "the folder has no files");
}

#[test]
fn subfolders_are_read_in_the_order_of_their_paths() {
    let names = |files: &[(&str, &str)]| {
        let trace = load(files, ".", &Options::default()).unwrap();
        Vec::from_iter(trace.processes().map(|process| trace.process_name(process).to_owned()))
    };
    let [b, c, d] = ["b", "c", "d"].map(|name| OWN.replace("\"a\"", &format!("\"{name}\"")));
    let files = [("z", &*c), ("n/deep/x", &b), ("m", OWN), (".old/x", &d), ("n/.x", &d), ("n/.old/x", &d)];
    assert_eq!(names(&files), ["a", "b", "c"]);
    assert!(load(&files, ".", &Options::default()).unwrap().warnings.is_empty());
    let mapping = ("heddle.toml", "[[log]]\nprocess = '{$file}'\ntype = '{n}'\n");
    let logs = ["app.log", "n1/app.log", "n2/app.log"].map(|name| (name, "{\"n\":1}\n"));
    assert_eq!(names(&[&logs[..], &[mapping]].concat()), ["app", "n1/app", "n2/app"]);
    warns(&load(&[("run1/x", OWN), ("run2/x", OWN)], ".", &Options::default()).unwrap(), "read as one run");
}

#[cfg(unix)]
#[test]
fn a_link_to_a_file_counts_and_one_to_a_folder_does_not() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    std::fs::create_dir_all(path(".run/site")).unwrap();
    std::fs::write(path(".run/site/a"), OWN).unwrap();
    for (link, target) in [(".run/b", ".run/site/a"), (".run/site/loop", ".run"), ("link", ".run")] {
        std::os::unix::fs::symlink(path(target), path(link)).unwrap();
    }
    for root in [".run", "link"] {
        assert_eq!(source::size(&path(root)).unwrap(), 2 * OWN.len() as u64);
        assert_eq!(source::load(&path(root), &Options::default()).unwrap().len(), 2);
    }
}

#[test]
fn encodings_and_line_ends_change_nothing() {
    for text in [OWN, CLOCKS, SPANS] {
        let saved = format!("\u{feff}\n{text}\n").replace('\n', "\r\n");
        assert_eq!(lines(&plain(&saved)), lines(&plain(text)));
        assert_eq!(
            lines(&plain(Vec::from_iter(saved.encode_utf16().flat_map(u16::to_le_bytes)))),
            lines(&plain(text))
        );
    }
}

#[test]
fn an_unknown_file_gets_advice() {
    for (text, advice) in [
        ("12:00 started\n", "give --pattern"),
        ("sent {\"size\":1}\n", "give --pattern"),
        ("{\"level\":\"info\"}\n", "put a mapping in heddle.toml"),
        ("\x1f\u{8b}\x08\0", "compressed"),
        ("a {\"a\":1}\rstarts\r", "CR alone"),
        ("# Notes\n{\"resourceSpans\":[]}\n", "line 1, column 1"),
        (" \n", "the file is empty"),
    ] {
        refuses(read(text, &Options::default()), advice);
    }
    let as_spans = Options { format: Some(Format::Otlp), ..Options::default() };
    refuses(read(CLOCKS, &as_spans), "line 1, column 1");
    refuses(read(OWN, &as_spans), "no span");
}

#[test]
fn a_broken_mapping_spoils_no_other_format() {
    for text in [OWN, SPANS] {
        assert!(
            !load(&[("heddle.toml", "[[log"), ("run", text)], "run", &Options::default()).unwrap().is_empty()
        );
    }
}

#[test]
fn no_damage_to_an_example_causes_a_panic() {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/logs");
    let mut random = fastrand::Rng::with_seed(1);
    for name in ["cache.log", "checkout.otlp.jsonl", "jobs.ndjson"] {
        let mapping = name.starts_with("jobs").then(|| folder.join("heddle.toml"));
        let options =
            Options { mapping, run: name.starts_with("cache").then(|| "2".into()), ..Options::default() };
        let whole = std::fs::read(folder.join(name)).unwrap();
        let outcomes = Vec::from_iter((0..150).map(|_| {
            let mut bytes = whole.clone();
            let place = random.usize(..bytes.len());
            match random.u8(..3) {
                0 => bytes.truncate(place),
                1 => bytes[place] = *random.choice(b"\"\\{}\n\r09\0\xc3\xff").unwrap(),
                _ => drop(bytes.drain(place..random.usize(place..bytes.len()))),
            }
            read(bytes, &options).is_ok()
        }));
        assert!(outcomes.contains(&true) && outcomes.contains(&false), "{name}");
    }
}
