//! Services, containers and CI.

use super::*;
use std::io::Read;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;

fn setting<'a>(text: &'a str, start: &str) -> &'a str {
    text.lines().find_map(|line| line.strip_prefix(start)).unwrap()
}

/// As systemd starts it: no home, a socket for output, and nothing left alive once the main process is gone.
#[test]
fn a_service_reports_to_the_journal_and_its_state_folder() {
    let sandbox = Sandbox::new();
    let unit = blocks("A systemd service")[0]
        .replace("/usr/bin/lastgasp", binary().to_str().unwrap())
        .replace("/srv/app/server", crasher("server").to_str().unwrap());
    let verified = sandbox.command("systemd-analyze").arg("verify").arg(sandbox.write("app.service", &unit)).finish();
    assert!(verified.status.success() && !verified.stderr.contains("app.service"), "{verified}");

    let state = sandbox.path().join("state");
    fs::create_dir_all(state.join(setting(&unit, "StateDirectory="))).unwrap();
    let environment = setting(&unit, "Environment=").replace("%S", state.to_str().unwrap());
    let start = format!("env -i {environment} LASTGASP_SOCKET=socket {}", setting(&unit, "ExecStart="));
    let (mut journal, output) = UnixStream::pair().unwrap();
    let script = format!("mount -t tmpfs none /var/tmp; {start}");
    let service = shell(&sandbox, Path::new("/usr"), &script).stderr(OwnedFd::from(output)).start_uncaptured();
    assert_eq!(service.finish().status.code(), Some(139));
    let mut logged = String::new();
    journal.read_to_string(&mut logged).unwrap();
    assert_printed_once(&logged, "main", 1);
    let shown = sandbox.lastgasp(["show"]).env("LASTGASP_STORE", state.join("app/crashes")).succeed();
    assert_printed_once(&shown, "main", 1);
}

#[test]
fn a_container_whose_pid_1_crashes() {
    let sandbox = Sandbox::new();
    let dockerfile = blocks("A container")[0];
    let entry_point: Vec<String> = serde_json::from_str(setting(dockerfile, "ENTRYPOINT ")).unwrap();
    // The image's files are gone with the container, and only the volume stays.
    let image = r#"mkdir image crashes; mount -t tmpfs none image; cd image
        mkdir -p usr proc dev opt tmp var/tmp crashes; ln -s usr/lib usr/lib64 .
        mount --rbind /usr usr; mount --rbind /dev dev; mount -t proc none proc; mount --bind ../crashes crashes
        cp "$1" "$2" opt; shift 2
        exec unshare --root=. /usr/bin/setpriv --bounding-set=-all /usr/bin/env -i PATH=/opt "$@""#;
    let mut container = sandbox.command("unshare");
    container.args(["--map-root-user", "--mount", "--net", "--pid", "--fork", "sh", "-ec", image, "sh"]);
    container.args([binary(), crasher("server")]).arg(setting(dockerfile, "ENV ")).args(entry_point).arg("server");
    let outcome = container.finish().assert_signal(Signal::SIGSEGV);
    assert!(outcome.stderr.contains("server (pid 1) crashed"), "{outcome}");
    assert_printed_once(&outcome.stderr, "main", 1);
    assert_printed_once(&sandbox.lastgasp(["show"]).env("LASTGASP_STORE", "crashes/store").succeed(), "main", 1);
}

#[test]
fn ci_keeps_a_page_for_each_bug() {
    let sandbox = Sandbox::new();
    let pages = || {
        shell(&sandbox, Path::new("/usr"), blocks("CI")[0]).succeed();
        let files = fs::read_dir(sandbox.path().join("crashes")).unwrap();
        files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect::<Vec<_>>()
    };
    assert!(pages().is_empty());
    let aborts = Build::c("#include <stdlib.h>\nint main(void) { abort(); }").compile();
    sandbox.run("sh").args(["-c", "$0; $0; $1"]).args([crasher("test"), aborts]).finish();
    let pages = pages();
    let count = |signal| pages.iter().filter(|page| page.contains(signal)).count();
    assert_eq!((pages.len(), count("SIGSEGV"), count("SIGABRT")), (2, 1, 1), "{pages:#?}");
}
