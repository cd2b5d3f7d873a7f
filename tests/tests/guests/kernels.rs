//! An ordinary user's crashes are reported whole, whatever the kernel and its limits on ptrace.

use super::*;

#[test]
fn linux_6_1() {
    crashes_are_reported_under_yama(Guest::debian12(), "6.1.");
}

#[test]
fn linux_5_10() {
    crashes_are_reported_under_yama(Guest::debian11(), "5.10.");
}

fn crashes_are_reported_under_yama(guest: Guest, release: &str) {
    let (sandbox, crashers) = (Sandbox::new(), Crashers::new());
    let mut guest = guest.boot(&sandbox);
    let system = "uname -r; cat /sys/kernel/mm/transparent_hugepage/enabled /sys/fs/cgroup/cgroup.controllers; id -u";
    let system = guest.run(system).assert_success().stdout;
    assert!(system.starts_with(release) && ["[always]", "memory", "\n1000\n"].iter().all(|text| system.contains(text)));

    // Nothing listens at the default socket, and the daemon's crashes have no collector to fall back on.
    guest.run("lastgasp daemon --socket ~/socket & until [ -S ~/socket ]; do sleep 0.1; done").assert_success();
    let ways = ["", "LASTGASP_SOCKET=~/socket LASTGASP_COLLECTOR=/nonexistent"];
    for scope in [1, 2] {
        guest.as_root(&format!("echo {scope} >/proc/sys/kernel/yama/ptrace_scope"));
        for (way, command) in ways.iter().flat_map(|way| [(way, &crashers.c), (way, &crashers.python)]) {
            eprintln!("scope {scope}: {way} {command}");
            guest.run(&crash(way, command)).assert_success();
            let report = wait_for_reports(&mut guest, "ada", 1).remove(0);
            assert_whole(&report);
            guest.run(&format!("lastgasp rm {}", report["id"])).assert_success();
        }
    }
}
