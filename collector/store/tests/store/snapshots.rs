use super::*;
use std::fs::{self, File};
use std::io::{self, read_to_string};
use std::os::unix::fs::MetadataExt;

#[test]
fn a_pending_snapshot_has_one_holder_until_it_is_archived() {
    let (_folder, store) = scratch();
    let add = || store.add_pending(&id(1), |file| file.write_all(b"memory")).unwrap();
    let pending = add().unwrap();
    assert!(add().is_none() && store.claim(&id(1), false).unwrap().is_none());
    drop(pending);

    assert_eq!(store.pending_ids().unwrap(), [id(1)]);
    let pending = store.claim(&id(1), false).unwrap().unwrap();
    assert_eq!(read_to_string(pending.file()).unwrap(), "memory");
    assert_eq!(read_to_string(store.snapshot(&id(1)).unwrap()).unwrap(), "memory");
    std::thread::scope(|scope| {
        let waiter = scope.spawn(|| store.claim(&id(1), true).unwrap());
        store.add_report(&report(1, "a")).unwrap();
        pending.archive().unwrap();
        assert!(waiter.join().unwrap().is_none());
    });
    assert!(add().is_none() && !store.has_unfinished());
    assert_eq!(read_to_string(store.snapshot(&id(1)).unwrap()).unwrap(), "memory");
}

#[test]
fn a_snapshot_without_a_report_is_not_archived() {
    let (_folder, store) = scratch();
    assert!(store.add_pending(&id(1), |_| Ok(())).unwrap().unwrap().archive().is_err());
    assert_eq!(store.pending_ids().unwrap(), [id(1)]);
}

#[test]
fn failed_and_abandoned_writes_leave_nothing() {
    let (_folder, store) = scratch();
    let error = store.add_pending(&id(1), |_| Err(io::ErrorKind::StorageFull.into())).unwrap_err();
    assert!(error.to_string().contains("the disk is full"), "{error}");
    fs::write(store.path().join("tmp/abandoned"), "half").unwrap();
    // The sweep spares the draft that is being written.
    let pending = store.add_pending(&id(2), |_| store.pending_ids().map(drop).map_err(io::Error::other)).unwrap();
    assert!(pending.is_some());
    assert_eq!(store.pending_ids().unwrap(), [id(2)]);
    assert_eq!(fs::read_dir(store.path().join("tmp")).unwrap().count(), 0);
}

#[test]
fn a_partial_stream_is_spooled_once_its_writer_is_gone() {
    let (_folder, store) = scratch();
    let [finished, partial] = ["a.stream", "b.partial"].map(|name| store.path().join("spool").join(name));
    fs::write(&finished, "stream").unwrap();
    let mut writer = File::create(&partial).unwrap();
    assert_eq!(store.spooled().unwrap(), [&*finished]);
    writer.lock().unwrap();
    writer.write_all(b"str").unwrap();
    assert_eq!(store.spooled().unwrap(), [&*finished]);
    drop(writer);
    assert_eq!(store.spooled().unwrap(), [finished, partial]);
}

#[test]
fn nothing_in_a_store_is_open_to_others() {
    let (_folder, store) = scratch();
    crash(&store, &report(1, "a"), 100);
    store.refresh_index().unwrap();
    let mut paths = vec![store.path().to_owned()];
    while let Some(path) = paths.pop() {
        assert_eq!(path.metadata().unwrap().mode() & 0o077, 0, "{}", path.display());
        paths.extend(fs::read_dir(path).into_iter().flatten().map(|entry| entry.unwrap().path()));
    }
}
