//! A home, and so a store, on NFS. The guest's kernel is both the server and the client.

use super::*;

/// The seconds for which docs/agent.md lets a working collector hold a process.
const RELEASE: u32 = 30;
/// The server does not wait for earlier clients to come back, where the kernel allows that.
const START_SERVER: &str =
    "rpc.nfsd --no-nfs-version 3 --grace-time 10 --lease-time 10 2; echo Y >/proc/fs/nfsd/v4_end_grace || true";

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

#[test]
fn a_stopped_server_holds_neither_a_crashed_process_nor_a_command() {
    let (sandbox, Crashers { c: program, .. }) = (Sandbox::new(), Crashers::new());
    let mut guest = boot(&sandbox);
    // The home holds the agent and a store. The last job also has its program and its working directory there.
    guest.run(&format!("cp {program} ~/threads; {}", crash("", &program))).assert_success();
    wait_for_reports(&mut guest, "ada", 1);
    let jobs = [
        format!("lastgasp run -- {program}"),
        format!("LD_PRELOAD=$(lastgasp agent-path) {program}"),
        "cd; lastgasp run -- ./threads".into(),
    ];
    for (job, command) in jobs.iter().enumerate() {
        let script = format!(
            "cd /tmp; mkfifo go{job} ready{job} ended{job}
             (({command}) >ready{job} 2>printed{job} < <(cat go{job}) || echo $? >ended{job}) &
             read <ready{job}"
        );
        guest.run(&script).assert_success();
    }

    guest.as_root("rpc.nfsd 0");
    assert_eq!(guest.run("timeout -s KILL 1 mkdir ~/new").status.code(), Some(137), "the server still answers");
    for (job, command) in jobs.iter().enumerate() {
        let ended = guest.run(&format!("cd /tmp; : >go{job}; timeout {RELEASE} cat ended{job}; cat printed{job} >&2"));
        assert_eq!(ended.stdout, "139\n", "{command}: {ended}");
    }
    let list = guest.run(&format!("timeout -s KILL {RELEASE} lastgasp list")).assert_success();
    assert!(list.stderr.contains("/home/ada does not answer"), "{list}");
    assert_eq!(list.stdout.matches("SIGSEGV").count(), jobs.len(), "{list}");

    guest.as_root(START_SERVER);
    guest.run("mkdir -p ~/new").assert_success();
    let reports = wait_for_reports(&mut guest, "ada", 1 + jobs.len());
    assert!(reports.iter().all(|report| finding_kinds(report)[0] == "null-pointer"));
    // The first job's report has a note, since the agent's file could not be read.
    assert_stacks(&reports[2]);
}
