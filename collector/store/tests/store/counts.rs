use super::*;
use lastgasp_report::Seen;
use std::collections::BTreeMap;
use std::fs;

#[test]
fn a_report_is_counted_once_however_often_it_is_added() {
    let (_folder, store) = scratch();
    let seen: Vec<_> = [5, 3, 3, 5, 9].map(|number| store.add_report(&report(number, "a")).unwrap().seen.count).into();
    assert_eq!(seen, [1, 2, 2, 2, 3]);
    let expected = Report { seen: Some(Seen { count: 3, first: time(3), last: time(9) }), ..report(5, "a") };
    assert_eq!(store.report(&id(5)).unwrap(), expected);
}

#[test]
fn reanalysis_moves_a_crash_to_its_new_group() {
    let (_folder, store) = scratch();
    for (number, group) in [(1, "a"), (2, "a"), (3, "b"), (1, "b")] {
        store.add_report(&report(number, group)).unwrap();
    }
    assert_eq!(store.report(&id(2)).unwrap().seen, Some(Seen { count: 1, first: time(2), last: time(2) }));
    assert_eq!(store.report(&id(1)).unwrap().seen, Some(Seen { count: 2, first: time(1), last: time(3) }));
    store.add_report(&report(2, "b")).unwrap();
    assert_eq!(counts(&store), [("b".into(), 3)]);
}

#[test]
fn removing_the_last_crash_of_a_bug_leaves_no_trace() {
    let (_folder, store) = scratch();
    crash(&store, &report(1, "a"), 100);
    store.remove(&id(1)).unwrap();
    for folder in ["reports", "snapshots", "groups", "pending", "tmp"] {
        assert_eq!(fs::read_dir(store.path().join(folder)).unwrap().count(), 0, "{folder}");
    }
    assert_eq!(counts(&store), []);
}

#[test]
fn of_concurrent_crashes_in_a_run_exactly_one_is_the_first() {
    let (_folder, store) = scratch();
    let add = |number: u32| {
        let mut report = report(number, "a");
        report.process.run = Some(format!("run{}", number % 2));
        let store = Store::open(store.path()).unwrap();
        let added = store.add_report(&report).unwrap();
        assert_eq!(store.add_report(&report).unwrap().repeat_in_run, added.repeat_in_run);
        added
    };
    let added: Vec<_> = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..100).map(|number| scope.spawn(move || add(number))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    assert_eq!(added.iter().filter(|added| !added.repeat_in_run).count(), 2);
    let mut seen: Vec<_> = added.iter().map(|added| added.seen.count).collect();
    seen.sort();
    assert_eq!(seen, Vec::from_iter(1..=100));
}

#[test]
fn a_writer_killed_before_its_report_is_in_place_counts_for_nothing() {
    let (_folder, store) = scratch();
    store.add_report(&report(1, "a")).unwrap();
    store.add_report(&report(2, "a")).unwrap();
    // The rename is a writer's last step.
    fs::remove_file(store.path().join(format!("reports/{}.json.zst", id(2)))).unwrap();
    assert_eq!(counts(&store), [("a".into(), 1)]);
    assert_eq!(store.add_report(&report(3, "a")).unwrap().seen.count, 2);
    assert_eq!(store.add_report(&report(2, "a")).unwrap().seen.count, 3);
}

#[test]
fn any_sequence_of_changes_agrees_with_a_plain_map() {
    let (_folder, store) = scratch();
    let (mut random, mut model) = (fastrand::Rng::with_seed(7), BTreeMap::new());
    for _ in 0..400 {
        let (number, group) = (random.u32(..30), random.choice(["a", "b", "c"]).unwrap());
        match random.u8(..10) {
            0..6 => {
                store.add_report(&report(number, group)).unwrap();
                model.insert(number, group);
            }
            6..9 => {
                store.remove(&id(number)).unwrap();
                model.remove(&number);
            }
            _ => drop(fs::remove_dir_all(store.path().join("index"))),
        }
        if random.u8(..4) == 0 {
            assert_eq!(listed(&store, &Filter::default()), Vec::from_iter(model.keys().rev().copied()));
            let groups = Stores::from(store.clone()).groups(&Filter::default()).unwrap();
            let seen: BTreeMap<_, _> = groups.iter().map(|group| (group.group.as_str(), group.seen)).collect();
            let mut expected = BTreeMap::new();
            for (&number, &group) in &model {
                let seen = expected.entry(group).or_insert(Seen { first: time(number), ..Seen::default() });
                (seen.count, seen.last) = (seen.count + 1, time(number));
            }
            assert_eq!(seen, expected);
        }
    }
}
