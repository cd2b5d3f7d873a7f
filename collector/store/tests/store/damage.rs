use super::*;
use lastgasp_store::Error;
use nix::sys::stat::Mode;
use std::fs;
use std::path::PathBuf;

fn with_three_reports() -> (TempDir, Store) {
    let (folder, store) = scratch();
    (1..=3).for_each(|number| crash(&store, &report(number, "a"), 100));
    assert_eq!(listed(&store, &Filter::default()), [3, 2, 1]);
    (folder, store)
}

fn index(store: &Store) -> PathBuf {
    fs::read_dir(store.path().join("index")).unwrap().next().unwrap().unwrap().path()
}

#[test]
fn a_damaged_index_is_rebuilt() {
    let damages: [fn(&mut Vec<u8>); 4] = [
        |bytes| bytes.clear(),
        |bytes| bytes.fill(b'x'),
        |bytes| bytes.truncate(5000),
        |bytes| bytes[4096..8192].fill(0xff),
    ];
    for damage in damages {
        let (_folder, store) = with_three_reports();
        let mut bytes = fs::read(index(&store)).unwrap();
        damage(&mut bytes);
        fs::write(index(&store), &bytes).unwrap();
        assert_eq!(listed(&store, &Filter::default()), [3, 2, 1]);
        assert_eq!(counts(&store), [("a".into(), 3)]);
        assert_ne!(fs::read(index(&store)).unwrap(), bytes);
    }
}

#[test]
fn a_lost_or_torn_bookkeeping_file_hides_no_report() {
    for name in ["journal", "lock", "groups/a.jsonl", "format"] {
        for is_torn in [false, true] {
            let (_folder, store) = with_three_reports();
            let path = store.path().join(name);
            match is_torn {
                true => fs::File::options().append(true).open(path).unwrap().write_all(b"\n{\"se").unwrap(),
                false => fs::remove_file(path).unwrap(),
            }
            assert_eq!(counts(&store), [("a".into(), 3)], "{name}");
            crash(&store, &report(4, "a"), 100);
            assert_eq!(listed(&store, &Filter::default()), [4, 3, 2, 1], "{name}");
            assert_eq!(counts(&store), [("a".into(), 4)], "{name}");
        }
    }
}

#[test]
fn a_report_deleted_by_hand_is_forgotten_once_it_is_missed() {
    let (_folder, store) = with_three_reports();
    fs::remove_file(store.path().join(format!("reports/{}.json.zst", id(3)))).unwrap();
    assert_eq!(Stores::from(store.clone()).report(None).unwrap().id, id(2));
    assert_eq!(listed(&store, &Filter::default()), [2, 1]);
}

#[test]
fn files_that_are_not_reports_are_passed_over_and_can_be_removed() {
    let (_folder, store) = with_three_reports();
    let path = |number| store.path().join(format!("reports/{}.json.zst", id(number)));
    fs::write(path(4), "not a report").unwrap();
    nix::unistd::mkfifo(&path(5), Mode::S_IRWXU).unwrap();
    std::os::unix::fs::symlink(path(1), path(6)).unwrap();
    fs::File::create(path(7)).unwrap().set_len(1 << 36).unwrap();
    fs::remove_file(index(&store)).unwrap();
    assert_eq!(listed(&store, &Filter::default()), [3, 2, 1]);
    for number in 4..=7 {
        assert!(matches!(store.report(&id(number)), Err(Error::Damaged { .. })), "{number}");
        store.remove(&id(number)).unwrap();
        assert!(path(number).symlink_metadata().is_err());
    }
}

#[test]
fn a_name_cannot_lead_out_of_the_store() {
    let (_folder, store) = scratch();
    assert!(matches!(store.add_report(&report(1, "../a")), Err(Error::BadName(_))));
    assert!(matches!(store.report("../lock"), Err(Error::BadName(_))));
}

#[test]
fn a_newer_format_is_refused() {
    let (_folder, store) = scratch();
    store.add_report(&Report { version: VERSION + 1, ..report(1, "a") }).unwrap();
    assert!(matches!(store.report(&id(1)), Err(Error::UnknownFormat { .. })));
    fs::write(store.path().join("format"), "2\n").unwrap();
    assert!(matches!(Store::open(store.path()), Err(Error::UnknownFormat { .. })));
}
