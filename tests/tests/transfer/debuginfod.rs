use crate::Crasher;
use lastgasp_tests::*;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

fn with_servers<'a>(command: &'a mut Command, crasher: &Crasher, urls: &str) -> &'a mut Command {
    command.env("DEBUGINFOD_URLS", urls).env("DEBUGINFOD_CACHE_PATH", crasher.sandbox.path().join("downloads"))
}

fn reanalyze(crasher: &Crasher, urls: &str) -> Outcome {
    with_servers(&mut crasher.sandbox.lastgasp(["reanalyze"]), crasher, urls)
        .env("DEBUGINFOD_TIMEOUT", "2")
        .finish()
        .assert_success()
}

/// A server that gives `reply` to every request and then hangs up, or with `hangs` does not. Also counts requests.
fn mock(reply: Vec<u8>, hangs: bool) -> (String, Arc<AtomicUsize>) {
    let (listener, requests) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(AtomicUsize::new(0)));
    let (url, counter) = (format!("http://{}", listener.local_addr().unwrap()), requests.clone());
    std::thread::spawn(move || {
        let mut open = Vec::<TcpStream>::new();
        for mut client in listener.incoming().flatten() {
            counter.fetch_add(1, Relaxed);
            BufReader::new(&client).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).for_each(drop);
            let _ = client.write_all(&reply);
            open.extend(hangs.then_some(client));
        }
    });
    (url, requests)
}

fn reply(status: u32, length: usize, body: &[u8]) -> Vec<u8> {
    [format!("HTTP/1.1 {status} X\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n").as_bytes(), body].concat()
}

/// Debian's debuginfod listens on every address, so it runs in a network namespace that has only loopback.
#[test]
fn the_real_server_supplies_debug_info_and_a_deleted_library() {
    let crasher = Crasher::new();
    crasher.strip(&crasher.library);
    let report = crasher.crash();
    let id = items(&report["modules"])
        .iter()
        .find(|module| module["path"] == crasher.library.to_str().unwrap())
        .unwrap()["build_id"]
        .clone();
    std::fs::rename(&crasher.library, crasher.sandbox.path().join("symbols/libsamples.so")).unwrap();
    let script = r#"
        ip link set lo up
        DEBUGINFOD_URLS= debuginfod -d :memory: -p 8002 -F symbols 2>/dev/null &
        for kind in debuginfo executable; do
            until rm -rf probe; DEBUGINFOD_CACHE_PATH=$PWD/probe debuginfod-find $kind $1 >/dev/null 2>&1; do sleep 0.1; done
        done
        "$0" reanalyze"#;
    let mut command = crasher.sandbox.command("unshare");
    command
        .args(["--map-current-user", "--keep-caps", "--net", "--pid", "--kill-child", "sh", "-ec", script])
        .arg(binary())
        .arg(id.as_str().unwrap());
    let outcome = with_servers(&mut command, &crasher, "http://127.0.0.1:8002").finish().assert_success();
    assert!(outcome.stderr.contains("downloaded debuginfo for libsamples.so"), "{outcome}");
    assert_eq!(functions(&crasher.sandbox.report())[..3], ["write_slot", "store_sample", "main"]);
    assert!(crasher.sandbox.path().join("downloads").join(id.as_str().unwrap()).join("debuginfo").is_file());
}

#[test]
fn broken_and_slow_servers_are_passed_over() {
    let crasher = Crasher::new();
    let debug_file = std::fs::read(crasher.strip(&crasher.library)).unwrap();
    crasher.crash();
    let (length, other_build) = (debug_file.len(), std::fs::read(&crasher.program).unwrap());
    let broken = [
        (mock(Vec::new(), true), "stalled"),
        (mock(reply(200, length, &debug_file[..100]), true), "stalled"),
        (mock(reply(200, length, &debug_file[..length - 9]), false), "cannot download"),
        (mock(reply(503, 0, b""), false), "503"),
        (mock(reply(200, other_build.len(), &other_build), false), "does not have its build id"),
        (mock(reply(200, 1 << 40, b""), true), "larger than"),
    ];
    let urls: Vec<_> = broken.iter().map(|((url, _), _)| url.as_str()).collect();
    let outcome = reanalyze(&crasher, &urls.join(" "));
    for ((url, _), cause) in &broken {
        assert!(outcome.stderr.lines().any(|line| line.contains(url) && line.contains(cause)), "{cause}: {outcome}");
    }
    assert_eq!(functions(&crasher.sandbox.report())[0], "?");
    reanalyze(&crasher, &format!("{} {}/", urls[3], mock(reply(200, length, &debug_file), false).0));
    assert_eq!(functions(&crasher.sandbox.report())[0], "write_slot");
}

#[test]
fn a_miss_is_remembered() {
    let crasher = Crasher::new();
    crasher.strip(&crasher.library);
    crasher.crash();
    let (url, requests) = mock(reply(404, 0, b""), false);
    reanalyze(&crasher, &url);
    let first = requests.load(Relaxed);
    reanalyze(&crasher, &url);
    assert!(first > 0 && requests.load(Relaxed) == first);
}

#[test]
fn a_crash_uses_the_network_only_after_an_opt_in() {
    let crasher = Crasher::new();
    let debug_file = std::fs::read(crasher.strip(&crasher.library)).unwrap();
    let (url, requests) = mock(reply(200, debug_file.len(), &debug_file), false);
    with_servers(&mut crasher.sandbox.run(&crasher.program), &crasher, &url).finish();
    assert_eq!((functions(&crasher.sandbox.report())[0], requests.load(Relaxed)), ("?", 0));

    let outcome = with_servers(&mut crasher.sandbox.run(&crasher.program), &crasher, &url)
        .env("LASTGASP_DEBUGINFOD_URLS", &url)
        .finish();
    assert!(!outcome.stderr.contains("write_slot"), "the process waited for the download: {outcome}");
    wait_until("the improved report", || (functions(&crasher.sandbox.reports()[0])[0] == "write_slot").then_some(()));
}
