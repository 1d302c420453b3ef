use std::collections::HashMap;

use super::*;

/// Random keys whose words come from so few values that keys and their halves both repeat.
fn random_keys(seed: u64, width: usize, count: usize) -> Vec<u64> {
    let mut random = fastrand::Rng::with_seed(seed);
    let values = (count as f64).powf(1.0 / width as f64).ceil() as u64;
    (0..count * width).map(|word| random.u64(..values) << (word % width * 7 % 40)).collect()
}

fn crew(threads: usize) -> Crew<'static> {
    Crew { threads, poll: &|| Ok(()) }
}

fn cut(store: &mut Store, at: usize, threads: usize) {
    store.recode(store.halves(at).unwrap(), crew(threads)).unwrap();
    store.make_room(crew(threads)).unwrap();
}

/// One thread's progress through the keys.
#[derive(Clone, Default)]
struct Progress {
    ids: Vec<u32>,
    fresh: Vec<u32>,
}

/// Has every thread intern the same keys in the same order, which makes them race for each one.
fn fill(store: &mut Store, keys: &[u64], threads: usize) -> Result<Vec<Progress>, Limit> {
    let (width, mut all) = (store.width, vec![Progress::default(); threads]);
    while all.iter().any(|progress| progress.ids.len() * width < keys.len()) {
        in_parallel(all.iter_mut().enumerate(), |(lane, progress)| {
            let mut random = fastrand::Rng::with_seed((progress.ids.len() + lane) as u64);
            while progress.ids.len() * width < keys.len() {
                let (rest, most) = (&keys[progress.ids.len() * width..], BATCH >> random.u32(..10));
                let batch = &rest[..rest.len().min(width * random.usize(1..=most))];
                let (writer, mut ids) = (Writer { lane, shared: threads > 1 }, vec![0; batch.len() / width]);
                let keys = Keys { words: batch, stride: width };
                if store.intern(writer, keys, &mut ids, &mut |ids| progress.fresh.extend(ids)).is_err() {
                    return;
                }
                progress.ids.extend(ids);
            }
        });
        store.make_room(crew(threads))?;
    }
    Ok(all)
}

fn assert_exact(store: &Store, keys: &[u64], all: &[Progress]) {
    let mut reference = HashMap::new();
    for (key, &id) in keys.chunks(store.width).zip(&all[0].ids) {
        assert_eq!(*reference.entry(key).or_insert(id), id);
        assert_eq!((store.state(id).as_slice(), store.find(key)), (key, Some(id)));
    }
    assert!(all.iter().all(|progress| progress.ids == all[0].ids));
    let mut fresh: Vec<u32> = all.iter().flat_map(|progress| progress.fresh.clone()).collect();
    let mut expected: Vec<u32> = reference.into_values().collect();
    fresh.sort_unstable();
    expected.sort_unstable();
    assert_eq!(fresh, expected, "each key is new to exactly one thread");
    assert_eq!(store.count(), expected.len());
    assert_eq!(store.find(&vec![0xdead << 48; store.width]), None);
}

#[test]
fn racing_threads_agree_on_every_id() {
    for (width, threads) in [(1, 1), (1, 4), (2, 3), (3, 2), (4, 8), (5, 1), (9, 4)] {
        let (budget, keys) = (Budget::new(u64::MAX), random_keys(width as u64, width, 120_000));
        let mut store = Store::new(width, threads, &budget).unwrap();
        let all = fill(&mut store, &keys, threads).unwrap();
        assert!(!matches!(store.coding, Coding::Halved(_)));
        assert_exact(&store, &keys, &all);
    }
}

#[test]
fn a_cut_changes_no_id() {
    for (width, at, threads) in [(2, 1, 1), (5, 1, 3), (8, 4, 2), (11, 7, 4)] {
        let (budget, keys) = (Budget::new(u64::MAX), random_keys(7, width, 40_000));
        let mut store = Store::new(width, threads, &budget).unwrap();
        let early = fill(&mut store, &keys[..width * 9000], threads).unwrap();
        cut(&mut store, at, threads);
        if let (2.., Coding::Halved(halves)) = (at, &mut store.coding) {
            cut(&mut halves[0], at / 2, threads);
        }
        let mut all = fill(&mut store, &keys, threads).unwrap();
        assert_eq!(all[0].ids[..9000], early[0].ids);
        all[0].fresh.extend(early.into_iter().flat_map(|progress| progress.fresh));
        assert_exact(&store, &keys, &all);
    }
}

#[test]
fn compression_fits_what_would_not_fit_whole() {
    let (budget, keys) = (Budget::new(12 << 20), random_keys(1, 18, 200_000));
    let mut store = Store::new(18, 2, &budget).unwrap();
    let all = fill(&mut store, &keys, 2).unwrap();
    assert!(store.count() as u64 * 18 * 8 > budget.limit());
    assert_exact(&store, &keys, &all);
}

#[test]
fn the_budget_is_never_exceeded() {
    for limit in [20_000, 300_000, 3 << 20, 7 << 20] {
        let (budget, keys) = (Budget::new(limit), (0..3_000_000).collect::<Vec<u64>>());
        let mut store = Store::new(2, 2, &budget).unwrap();
        assert_eq!(fill(&mut store, &keys, 2).err(), Some(Limit::Memory));
        assert!(store.count() as u64 * 8 <= budget.peak() && budget.peak() <= limit);
        drop(store);
        assert_eq!(budget.used(), 0);
    }
}

/// Keys of small signed fields, more and more of which vary, and over ever wider ranges.
fn spreading_keys(seed: u64, width: usize, count: usize) -> Vec<u64> {
    let mut random = fastrand::Rng::with_seed(seed);
    let base: Vec<u64> = (0..width).map(|_| random.u64(..)).collect();
    let (mut keys, mut fields) = (base.clone(), vec![(0, 0, 12)]);
    for index in 1..count {
        if random.usize(..count) < width * if seed.is_multiple_of(5) { 40 } else { 4 } {
            fields.push((random.usize(..width), random.u32(..64), random.u32(1..33)));
        }
        let earlier = random.usize(..index) * width;
        keys.extend_from_within(earlier..earlier + width);
        let (word, shift, bits) = fields[random.usize(..fields.len())];
        let reach = 1 << (index * 6 / count + if shift == 0 { 10 } else { 0 });
        let (value, mask) = (random.i64(-reach..reach) as u64, ((1 << bits) - 1) << shift);
        let word = (&mut keys[index * width + word], base[word]);
        *word.0 = *word.0 & !mask | (value << shift ^ word.1) & mask;
    }
    keys
}

#[test]
fn folded_keys_stay_exact_as_more_bits_vary() {
    let (mut folded, mut others) = (0, 0);
    for seed in 0..24 {
        let (width, threads) = ([2, 3, 4, 7, 12, 40][seed % 6], 1 + seed % 4);
        let budget = Budget::new(if seed < 18 { u64::MAX } else { 24 << 20 });
        let keys = spreading_keys(seed as u64, width, 80_000);
        let mut store = Store::new(width, threads, &budget).unwrap();
        let all = fill(&mut store, &keys, threads).unwrap();
        assert_exact(&store, &keys, &all);
        let mut read = Vec::new();
        store.read(&all[0].ids, &mut read);
        assert!(read == keys);
        *(if matches!(store.coding, Coding::Folded(..)) { &mut folded } else { &mut others }) += 1;
    }
    assert!(folded > 8 && others > 0, "{folded} stores folded their keys, and {others} did not");
}

#[test]
fn the_copies_of_a_sign_bit_take_no_room() {
    let field = |number: u64, place: u64| u64::from(((number >> (place * 2) & 3) as i32 - 2) as u32);
    let word = |number, index: u64| field(number, index * 2) | field(number, index * 2 + 1) << 32;
    let keys: Vec<u64> =
        (0..1 << 16).flat_map(|number| (0..4).map(move |index| word(number, index))).collect();
    let budget = Budget::new(u64::MAX);
    let mut store = Store::new(4, 1, &budget).unwrap();
    let all = fill(&mut store, &keys, 1).unwrap();
    assert_eq!((store.roots.width(), store.count()), (1, 1 << 16));
    assert_exact(&store, &keys, &all);
}

#[test]
fn making_room_can_be_interrupted_and_loses_no_key() {
    for width in [1, 6] {
        let (budget, keys) = (Budget::new(u64::MAX), random_keys(3, width, 200_000));
        let mut store = Store::new(width, 1, &budget).unwrap();
        let early = fill(&mut store, &keys[..width * 3000], 1).unwrap();
        let (writer, mut batches) = (Writer { lane: 0, shared: false }, keys.chunks_exact(width * BATCH));
        let intern =
            |words| store.intern(writer, Keys { words, stride: width }, &mut [0; BATCH], &mut |_| {});
        assert!(batches.any(|batch| intern(batch).is_err()));
        let stopped = store.make_room(Crew { threads: 1, poll: &|| Err(Limit::Interrupted) });
        assert_eq!(stopped, Err(Limit::Interrupted));
        assert!(keys.chunks(width).zip(&early[0].ids).all(|(key, &id)| store.state(id) == key));
    }
}

#[test]
fn keys_with_one_hash_stay_apart() {
    // A product with a factor of zero hides the other factor.
    let keys: Vec<u64> = (0..900).flat_map(|number| [number % 70, 0x9e37_79b9_7f4a_7c15]).collect();
    assert_eq!(hash(&keys[..2]), hash(&keys[2..4]));
    let budget = Budget::new(u64::MAX);
    let mut store = Store::new(2, 2, &budget).unwrap();
    let all = fill(&mut store, &keys, 2).unwrap();
    assert_exact(&store, &keys, &all);
}
