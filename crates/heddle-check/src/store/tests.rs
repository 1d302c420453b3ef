use std::collections::HashMap;

use super::*;

/// Random keys whose words come from so few values that keys and their halves both repeat.
fn random_keys(seed: u64, width: usize, count: usize) -> Vec<u64> {
    let mut random = fastrand::Rng::with_seed(seed);
    let values = (count as f64).powf(1.0 / width as f64).ceil() as u64;
    (0..count * width).map(|word| random.u64(..values) << (word % width * 7 % 40)).collect()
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
            for batch in keys[progress.ids.len() * width..].chunks(width * (BATCH - lane)) {
                let (writer, mut ids) = (Writer { lane, shared: threads > 1 }, vec![0; batch.len() / width]);
                let keys = Keys { words: batch, stride: width };
                if store.intern(writer, keys, &mut ids, &mut |ids| progress.fresh.extend(ids)).is_err() {
                    return;
                }
                progress.ids.extend(ids);
            }
        });
        store.make_room(threads)?;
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
    assert_eq!(store.find(&vec![u64::MAX; store.width]), None);
}

#[test]
fn racing_threads_agree_on_every_id() {
    for (width, threads) in [(1, 1), (1, 4), (2, 3), (3, 2), (4, 8), (5, 1), (9, 4)] {
        let (budget, keys) = (Budget::new(u64::MAX), random_keys(width as u64, width, 120_000));
        let mut store = Store::new(width, threads, &budget).unwrap();
        let all = fill(&mut store, &keys, threads).unwrap();
        assert!(store.halves.is_none());
        assert_exact(&store, &keys, &all);
    }
}

#[test]
fn a_cut_changes_no_id() {
    for (width, at, threads) in [(2, 1, 1), (5, 1, 3), (8, 4, 2), (11, 7, 4)] {
        let (budget, keys) = (Budget::new(u64::MAX), random_keys(7, width, 40_000));
        let mut store = Store::new(width, threads, &budget).unwrap();
        let early = fill(&mut store, &keys[..width * 9000], threads).unwrap();
        store.split(at, threads).unwrap();
        if at > 1 {
            store.halves.as_mut().unwrap().stores[0].split(at / 2, threads).unwrap();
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
        let (budget, keys) = (Budget::new(limit), (0..2_000_000).collect::<Vec<u64>>());
        let mut store = Store::new(2, 2, &budget).unwrap();
        assert_eq!(fill(&mut store, &keys, 2).err(), Some(Limit::Memory));
        assert!(store.count() as u64 * 16 <= budget.peak() && budget.peak() <= limit);
        drop(store);
        assert_eq!(budget.used(), 0);
    }
}
