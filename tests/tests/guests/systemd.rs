//! The `.deb` and its units, under a running systemd.

use super::*;
use lastgasp_tests::{TestCommand, binary};

/// Without a collector to start, only a daemon can make the report.
const ONLY_A_DAEMON: &str = "LASTGASP_COLLECTOR=/nonexistent";
const INSTALL: &str = "dpkg --force-depends --force-unsafe-io --install lastgasp_*.deb";

#[test]
fn the_packages_units_serve_each_user() {
    let (sandbox, crashers) = (Sandbox::new(), Crashers::new());
    sandbox.command(repository().join("packaging/deb/build")).args([&binary(), sandbox.path()]).arg("-Znone").succeed();
    let mut guest = Guest::debian12().with_systemd().boot(&sandbox);
    guest.as_root(&format!("rm /usr/local/bin/lastgasp; echo 1 >/proc/sys/kernel/yama/ptrace_scope; {INSTALL}"));
    assert_eq!(states(&mut guest), "inactive inactive");

    the_first_crash_starts_the_daemon(&mut guest, &crashers);
    an_upgrade_replaces_the_daemon(&mut guest);
    the_units_need_no_recent_systemd(&mut guest, &crashers);
    a_user_has_a_daemon_of_their_own(&mut guest, &crashers);

    guest.as_root("systemctl start lastgasp.service; dpkg --remove lastgasp; ls /var/lib/lastgasp/1000/reports/*");
    assert_eq!(states(&mut guest), "inactive inactive");
}

/// Of the socket and the service.
fn states(guest: &mut BootedGuest) -> String {
    guest.run_as("root", "systemctl is-active lastgasp.socket lastgasp.service").stdout.trim_end().replace('\n', " ")
}

fn the_first_crash_starts_the_daemon(guest: &mut BootedGuest, crashers: &Crashers) {
    guest.as_root("systemctl enable --now lastgasp.socket");
    assert_eq!(states(guest), "active inactive");
    let users = [("ada", &crashers.c), ("bob", &crashers.python)];
    for (user, command) in users {
        guest.run_as(user, &crash(ONLY_A_DAEMON, command)).assert_success();
    }
    assert_eq!(states(guest), "active active");

    for (user, _) in users {
        let report = wait_for_reports(guest, user, 1).remove(0);
        assert_whole(&report);
        assert_eq!(report["process"]["user"], user);
    }
    let reports = guest.reports("root");
    assert_eq!(reports.iter().map(|report| &report["process"]["user"]).collect::<Vec<_>>(), ["bob", "ada"]);
    assert!(guest.run("ls /var/lib/lastgasp/1001").stderr.contains("Permission denied"));
}

fn an_upgrade_replaces_the_daemon(guest: &mut BootedGuest) {
    let daemon = "systemctl show --value --property MainPID lastgasp.service";
    let before = guest.as_root(daemon);
    guest.as_root(INSTALL);
    assert_ne!(guest.as_root(daemon), before);
    assert_eq!(states(guest), "active active");
}

/// systemd skips the settings and groups of system calls that it does not know. This hides those that came after
/// version 232, the first that makes the whole file system read-only.
fn the_units_need_no_recent_systemd(guest: &mut BootedGuest, crashers: &Crashers) {
    guest.as_root(
        r"systemctl stop lastgasp.socket lastgasp.service
          rm -r /var/lib/lastgasp /var/cache/lastgasp
          sed -E -i 's/@(system-service|reboot|swap)/@unknown/g; /^(State|Cache)Directory|^OOMPolicy|^LockPersonality/d' \
              /usr/lib/systemd/system/lastgasp.service
          systemctl daemon-reload
          systemctl start lastgasp.socket",
    );
    guest.run(&crash(ONLY_A_DAEMON, &crashers.c)).assert_success();
    assert_whole(&wait_for_reports(guest, "ada", 1)[0]);
}

fn a_user_has_a_daemon_of_their_own(guest: &mut BootedGuest, crashers: &Crashers) {
    // The guest has no logins, which would start the user's systemd.
    let runtime = "XDG_RUNTIME_DIR=/run/user/1001";
    guest.as_root(&format!(
        "systemctl stop lastgasp.socket lastgasp.service
         install -d -m 700 -o bob /run/user/1001
         systemd-run --uid bob --service-type notify -p Delegate=yes -E {runtime} /lib/systemd/systemd --user"
    ));
    let enable = "systemctl --user enable --now lastgasp.socket";
    guest.run_as("bob", &format!("export {runtime}; {enable}; {}", crash(ONLY_A_DAEMON, &crashers.c))).assert_success();
    assert_whole(&wait_for_reports(guest, "bob", 1)[0]);
}
