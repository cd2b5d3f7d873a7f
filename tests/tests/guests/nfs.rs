//! A home, and so a store, on NFS. The guest's kernel is both the server and the client.

use super::*;

const START_SERVER: &str = "rpc.nfsd --no-nfs-version 3 --grace-time 10 --lease-time 10 2";

/// Boots with ada's home on NFS, mounted `hard` as on a cluster.
fn boot(sandbox: &Sandbox) -> BootedGuest {
    let mut guest = Guest::debian12().boot(sandbox);
    guest.as_root(&format!(
        "modprobe --all nfsd nfsv4
         mount -t nfsd none /proc/fs/nfsd
         mkdir -p /var/lib/nfs/v4recovery; touch /var/lib/nfs/etab
         install -d -m 700 -o ada -g ada /srv/ada
         exportfs -i -o rw,async,fsid=0,no_subtree_check 127.0.0.1:/srv/ada
         rpc.mountd --no-nfs-version 3
         {START_SERVER}
         echo Y >/proc/fs/nfsd/v4_end_grace || true
         mount -t nfs4 -o hard,timeo=10 127.0.0.1:/ /home/ada"
    ));
    assert_eq!(guest.run("stat --file-system --format %T ~").stdout, "nfs\n");
    guest
}

#[test]
fn a_store_on_nfs_keeps_and_counts_crashes_that_come_at_once() {
    let (sandbox, crashers) = (Sandbox::new(), Crashers::new());
    let mut guest = boot(&sandbox);
    let crash = crash("", &crashers.c);
    let at_once =
        format!("for _ in 1 2 3; do ({crash}) & pids+=($!); done; for pid in ${{pids[@]}}; do wait $pid; done");
    guest.run(&at_once).assert_success();
    for report in wait_for_reports(&mut guest, "ada", 3) {
        assert_whole(&report);
        assert_eq!(report["seen"]["count"], 3);
    }
    assert_eq!(guest.as_root("ls /srv/ada/.local/state/lastgasp/reports").lines().count(), 3);
}
