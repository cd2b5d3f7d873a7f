use super::*;
use lastgasp_store::parse_size;
use std::fs;

const KIB: usize = 1024;

fn size(store: &Store) -> usize {
    let files = ["reports", "snapshots"].into_iter().flat_map(|name| fs::read_dir(store.path().join(name)).unwrap());
    files.map(|file| (file.unwrap().metadata().unwrap().len() as usize).next_multiple_of(4 * KIB)).sum()
}

fn with_snapshots(store: &Store) -> Vec<u32> {
    listed(store, &Filter::default()).into_iter().filter(|&number| store.has_snapshot(&id(number))).collect()
}

#[test]
fn repeats_lose_their_snapshots_first() {
    let (_folder, store) = scratch();
    let store = store.with_max_size(300 << 10);
    (1..=10).for_each(|number| crash(&store, &report(number, "a"), 60 * KIB));
    assert_eq!(listed(&store, &Filter::default()).len(), 10);
    let kept = with_snapshots(&store);
    assert!(kept.len() <= 4 && kept.starts_with(&[10, 9]) && kept.ends_with(&[1]), "{kept:?}");
    assert!(store.snapshot(&id(2)).unwrap_err().to_string().contains("retention"));
}

#[test]
fn a_crash_loop_pushes_out_no_other_bug_and_counts_stay_exact() {
    let (_folder, store) = scratch();
    let store = store.with_max_size(400 << 10);
    (1..=3).for_each(|number| crash(&store, &report(number, "rare"), 20 * KIB));
    for number in 4..=150 {
        crash(&store, &report(number, "loop"), 20 * KIB);
        assert!(size(&store) <= 400 * KIB);
    }
    let kept = with_snapshots(&store);
    assert!(kept.starts_with(&[150]) && kept.ends_with(&[4, 3, 2, 1]), "{kept:?}");
    assert!(listed(&store, &Filter::default()).len() < 100);
    for _ in 0..2 {
        assert_eq!(counts(&store), [("loop".into(), 147), ("rare".into(), 3)]);
        fs::remove_dir_all(store.path().join("index")).unwrap();
    }
    assert_eq!(Stores::from(store).days("loop").values().sum::<u64>(), 147);
}

#[test]
fn a_loop_that_looks_like_a_new_bug_each_time_spares_other_programs() {
    let (_folder, store) = scratch();
    let store = store.with_max_size(200 << 10);
    let mut other = report(1, "other");
    other.process.executable = "/bin/other".into();
    crash(&store, &other, 20 * KIB);
    (2..=80).for_each(|number| crash(&store, &report(number, &id(number)), 20 * KIB));
    assert!(size(&store) <= 200 * KIB);
    assert!(store.has_snapshot(&id(1)) && store.has_report(&id(80)) && !store.has_report(&id(2)));
    assert_eq!(Vec::from_iter(counts(&store).into_iter().map(|(_, count)| count)), [1; 80]);
}

#[test]
fn the_newest_report_stays_under_any_size() {
    let (_folder, store) = scratch();
    let store = store.with_max_size(0);
    (1..=3).for_each(|number| crash(&store, &report(number, "a"), KIB));
    assert_eq!(listed(&store, &Filter::default()), [3]);
    assert_eq!(store.report(&id(3)).unwrap().seen.unwrap().count, 3);
}

#[test]
fn sizes_read_as_people_type_them() {
    for (text, bytes) in
        [("4096", 4096), ("500M", 500 << 20), ("1.5 GB", 3 << 29), ("2GiB", 2 << 30), ("64k", 64 << 10)]
    {
        assert_eq!(parse_size(text).unwrap(), bytes, "{text}");
    }
    for text in ["", "lots", "-1G", "5 parsecs"] {
        assert!(parse_size(text).is_err(), "{text}");
    }
}
