//! Damaged models never cause a panic, and those that still parse survive preprocessing to text.

use std::fs;

use heddle_promela::syntax::{Input, Severity, limits, parse_file, preprocess_file};

use super::{accepted, messages, outline, parse};

const MODEL: &str = r#"#define N 2
#define PUT(c, ...) c ! __VA_ARGS__ /* é */
#define JOIN(a, b) a ## b
#define SAY(x) printf(#x "")
#if defined(N) && N > 1 ? 1 : 0
mtype = { ask, tell }
#else
don't
#endif
# 40 "other.pml"
typedef Pair { byte left[N] = 1 ; unsigned right : 3 }
chan line = [N] of { mtype, Pair } ; hidden int total = 'a'
inline bump(v, w) { v = v + \
  w ; return (v > N -> 0 : v) }
active [N] proctype Worker(byte id) provided (total < 9) {
  Pair pair ; byte JOIN(count, er)
  end: do
  :: line ?? [ask] -> line ? ask(pair) ; total = bump(counter, 1 + id)
  :: atomic { nfull(line) -> PUT(line, tell, pair) } unless { timeout }
  :: else -> for (id : 0..3) { printf("%d\n", id) } // done
     select(id : 1 .. N) ; break
  od
}
never { Worker[0]@end && Worker:id > __LINE__ }
ltl safe { [] (total < 5 -> <> ! empty(line) U X total) }
"#;

const INSERTS: [&[u8]; 16] = [
    b"\n",
    b"\\\n",
    b"\r",
    b"\"",
    b"'",
    b"/*",
    b"*/",
    b"\xFF",
    b"\0",
    b"#",
    b"##",
    b"\x1B",
    b"\xE8\xAA\x9E",
    b"\t",
    b"c_code",
    b"SAY(",
];

#[test]
fn damaged_models_are_read_or_refused() {
    accepted(parse(MODEL));
    let words: Vec<&[u8]> =
        MODEL.split_inclusive(|c: char| !c.is_alphanumeric()).map(str::as_bytes).collect();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.pml");
    let input = Input { formulas: vec!["[] total > N".to_owned()], ..Input::default() };
    let mut random = fastrand::Rng::with_seed(1);
    let (mut read, mut refused) = (0, 0);
    for _ in 0..4_000 {
        let mut pieces = words.clone();
        for _ in 0..random.usize(1..5) {
            let (here, there) = (random.usize(..pieces.len()), random.usize(..pieces.len()));
            match random.u8(..9) {
                0 | 1 => pieces[here] = b"",
                2 | 3 => pieces.insert(here, pieces[there]),
                4 | 5 => pieces.swap(here, there),
                6 | 7 => pieces.insert(here, INSERTS[there % INSERTS.len()]),
                _ => pieces.truncate(here + 1),
            }
        }
        let text = pieces.concat();
        fs::write(&path, &text).unwrap();
        let parsed = parse_file(&path, &input);
        assert!(messages(&parsed, Severity::Warning).len() <= limits::ERRORS);
        if messages(&parsed, Severity::Error).is_empty() {
            let reread = parse(preprocess_file(&path, &input).1.unwrap());
            let shown = String::from_utf8_lossy(&text);
            assert_eq!(outline::items(&reread.items), outline::items(&parsed.items), "{shown}");
            assert_eq!(parsed.formulas.len(), 1);
            read += 1;
        } else {
            refused += 1;
        }
    }
    assert!(read > 100 && refused > 100, "{read} read, {refused} refused");
}
