use crate::Crasher;
use lastgasp_tests::*;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex};

/// The request line and headers of each request, in lower case.
type Requests = Arc<Mutex<Vec<String>>>;

/// A crash in a library whose debug info only a server has.
struct Stripped {
    crasher: Crasher,
    debug_file: Vec<u8>,
    build_id: String,
}

impl Stripped {
    fn new() -> Self {
        let crasher = Crasher::new();
        let debug_file = std::fs::read(crasher.strip(&crasher.library)).unwrap();
        let report = crasher.crash();
        let library = items(&report["modules"]).iter().find(|it| it["path"] == crasher.library.to_str().unwrap());
        Self { build_id: library.unwrap()["build_id"].as_str().unwrap().to_owned(), crasher, debug_file }
    }

    fn reply(&self) -> Vec<u8> {
        reply("200 OK", self.debug_file.len(), &self.debug_file)
    }

    fn cached(&self) -> PathBuf {
        self.crasher.sandbox.path().join("downloads").join(&self.build_id).join("debuginfo")
    }

    fn reanalyze(&self, urls: &str, settings: &[(&str, &str)]) -> Outcome {
        let mut command = self.crasher.sandbox.lastgasp(["reanalyze"]);
        with_servers(&mut command, &self.crasher, urls).envs(settings.iter().copied()).finish().assert_success()
    }

    /// Whether that brings the file into the cache, which it is then taken out of.
    fn downloads(&self, urls: &str, settings: &[(&str, &str)]) -> bool {
        println!("{}", self.reanalyze(urls, settings).stderr);
        std::fs::remove_file(self.cached()).is_ok()
    }

    fn first_function(&self) -> String {
        functions(&self.crasher.sandbox.report())[0].to_owned()
    }
}

fn with_servers<'a>(command: &'a mut Command, crasher: &Crasher, urls: &str) -> &'a mut Command {
    command.env("DEBUGINFOD_URLS", urls).env("DEBUGINFOD_CACHE_PATH", crasher.sandbox.path().join("downloads"))
}

/// A server that gives `reply` to every request and then hangs up, or with `hangs` does not.
fn mock(reply: Vec<u8>, hangs: bool) -> (String, Requests) {
    let (listener, requests) = (TcpListener::bind("127.0.0.1:0").unwrap(), Requests::default());
    let (url, log) = (format!("http://{}", listener.local_addr().unwrap()), requests.clone());
    std::thread::spawn(move || {
        let mut open = Vec::<TcpStream>::new();
        for mut client in listener.incoming().flatten() {
            let head = BufReader::new(&client).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
            log.lock().unwrap().push(head.collect::<Vec<_>>().join("\n").to_lowercase());
            let _ = client.write_all(&reply);
            open.extend(hangs.then_some(client));
        }
    });
    (url, requests)
}

/// More header lines may follow the status.
fn reply(status: &str, length: usize, body: &[u8]) -> Vec<u8> {
    [format!("HTTP/1.1 {status}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n").as_bytes(), body].concat()
}

/// Debian's debuginfod listens on every address, so it runs in a network namespace that has only loopback.
#[test]
fn the_real_server_supplies_debug_info_and_a_deleted_library() {
    let stripped = Stripped::new();
    let crasher = &stripped.crasher;
    std::fs::rename(&crasher.library, crasher.sandbox.path().join("symbols/libsamples.so")).unwrap();
    let script = r#"
        ip link set lo up
        DEBUGINFOD_URLS= debuginfod -d :memory: -p 8002 -F symbols 2>/dev/null &
        for kind in debuginfo executable; do
            until rm -rf probe; DEBUGINFOD_CACHE_PATH=$PWD/probe debuginfod-find $kind $1 >/dev/null 2>&1; do sleep 0.1; done
        done
        DEBUGINFOD_MAXSIZE=1000 "$0" reanalyze
        test ! -e downloads/$1
        DEBUGINFOD_URLS=127.0.0.1:8002 "$0" reanalyze"#;
    let mut command = crasher.sandbox.command("unshare");
    command
        .args(["--map-current-user", "--keep-caps", "--net", "--pid", "--kill-child", "sh", "-ec", script])
        .arg(binary())
        .arg(&stripped.build_id);
    let outcome = with_servers(&mut command, crasher, "http://127.0.0.1:8002").finish().assert_success();
    assert!(outcome.stderr.contains("downloaded debuginfo for libsamples.so"), "{outcome}");
    assert_eq!(functions(&crasher.sandbox.report())[..3], ["write_slot", "store_sample", "main"]);
    assert!(outcome.stderr.contains("larger than DEBUGINFOD_MAXSIZE") && stripped.cached().is_file(), "{outcome}");
}

#[test]
fn broken_and_slow_servers_are_passed_over() {
    let stripped = Stripped::new();
    let (debug_file, other_build) = (&stripped.debug_file, std::fs::read(&stripped.crasher.program).unwrap());
    let length = debug_file.len();
    let broken = [
        (mock(Vec::new(), true), "stalled"),
        (mock(reply("200 OK", length, &debug_file[..100]), true), "stalled"),
        (mock(reply("200 OK", length, &debug_file[..length - 9]), false), "cannot download"),
        (mock(reply("503 Down", 0, b""), false), "503"),
        (mock(reply("200 OK", other_build.len(), &other_build), false), "does not have its build id"),
        (mock(reply("200 OK", 1 << 40, b""), true), "larger than"),
        (mock(reply("302 Found\r\nLocation: again", 0, b""), false), "redirected more than"),
    ];
    let urls: Vec<_> = broken.iter().map(|((url, _), _)| url.as_str()).collect();
    let outcome = stripped.reanalyze(&urls.join(" "), &[("DEBUGINFOD_TIMEOUT", "2")]);
    for ((url, _), cause) in &broken {
        assert!(outcome.stderr.lines().any(|line| line.contains(url) && line.contains(cause)), "{cause}: {outcome}");
    }
    assert_eq!(stripped.first_function(), "?");
    stripped.reanalyze(&format!("{} {}/", urls[3], mock(stripped.reply(), false).0), &[]);
    assert_eq!(stripped.first_function(), "write_slot");
}

#[test]
fn a_miss_is_remembered_for_its_server_and_leaves_nothing_for_elfutils_to_find() {
    let stripped = Stripped::new();
    let [(without, requests), (with, _)] = [reply("404 Not Found", 0, b""), stripped.reply()].map(|it| mock(it, false));
    let asked = || {
        stripped.reanalyze(&without, &[]);
        std::mem::take(&mut *requests.lock().unwrap()).len()
    };
    assert!(asked() > 0 && asked() == 0 && !stripped.cached().exists());
    assert!(stripped.downloads(&format!("{without} {with}"), &[]));
    stripped.crasher.sandbox.write("downloads/cache_miss_s", "0");
    assert!(asked() > 0);

    let mut elfutils = stripped.crasher.sandbox.command("debuginfod-find");
    with_servers(&mut elfutils, &stripped.crasher, &with).args(["debuginfo", &stripped.build_id]).succeed();
    assert_eq!(std::fs::read(stripped.cached()).unwrap(), stripped.debug_file);
}

#[test]
fn a_folder_can_be_the_server() {
    let stripped = Stripped::new();
    let sandbox = &stripped.crasher.sandbox;
    let folder = format!("{}/my%20symbols/", sandbox.path().display());
    assert!(!stripped.downloads(&format!("file://{folder}"), &[]));
    sandbox.write(format!("my symbols/buildid/{}/debuginfo", stripped.build_id), &stripped.debug_file);
    for start in ["file://", "file://localhost", "file:"] {
        assert!(stripped.downloads(&format!("{start}{folder}"), &[]), "{start}");
    }
}

#[test]
fn the_limits_on_size_and_time_hold() {
    let stripped = Stripped::new();
    let (length, body) = (stripped.debug_file.len(), &stripped.debug_file[..]);
    let [exact, less] = [length, length - 1].map(|size| size.to_string());
    for reply in [stripped.reply(), [b"HTTP/1.0 200 OK\r\n\r\n", body].concat()] {
        let (url, requests) = mock(reply, false);
        assert!(!stripped.downloads(&url, &[("DEBUGINFOD_MAXSIZE", &less)]));
        assert!(requests.lock().unwrap()[0].contains(&format!("x-debuginfod-maxsize: {less}")));
        assert!(stripped.downloads(&url, &[("DEBUGINFOD_MAXSIZE", &exact)]));
        assert!(stripped.downloads(&url, &[("DEBUGINFOD_MAXSIZE", "0"), ("DEBUGINFOD_MAXTIME", "0")]));
    }
    let (slow, _) = mock(reply("200 OK", length, &body[..100]), true);
    let outcome = stripped.reanalyze(&slow, &[("DEBUGINFOD_MAXTIME", "1"), ("DEBUGINFOD_TIMEOUT", "0")]);
    assert!(outcome.stderr.contains("longer than DEBUGINFOD_MAXTIME"), "{outcome}");
}

#[test]
fn headers_stay_with_their_server_and_each_redirect_has_its_own_proxy() {
    let stripped = Stripped::new();
    stripped.crasher.sandbox.write("headers", "X-Key: hunter2\n \nhunter3\n");
    let (proxy, proxied) = mock(stripped.reply(), false);
    let (url, direct) = mock(reply("302 Found\r\nLocation: http://files.corp.test/debuginfo", 0, b""), false);
    let outcome = stripped.reanalyze(&url, &[("DEBUGINFOD_HEADERS_FILE", "headers"), ("http_proxy", &proxy)]);
    assert!(outcome.stderr.contains("line 3 of headers") && !outcome.stderr.contains("hunter"), "{outcome}");
    let (direct, proxied) = (&direct.lock().unwrap()[0], &proxied.lock().unwrap()[0]);
    assert!(direct.contains("x-key: hunter2"), "{direct}");
    assert!(proxied.starts_with("get http://files.corp.test/debuginfo ") && !proxied.contains("hunter2"), "{proxied}");
    assert_eq!(stripped.first_function(), "write_slot");
}

#[test]
fn ima_enforcing_needs_a_trusted_signature() {
    let stripped = Stripped::new();
    let sandbox = &stripped.crasher.sandbox;
    let script = r#"
        mkdir curve rsa
        openssl ecparam -genkey -name prime256v1 -out curve.key
        openssl pkey -in curve.key -pubout -out curve/key.pem
        openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -keyout rsa.key -outform der -out rsa/key.der
        for key in curve rsa; do
            openssl dgst -sha256 -sign $key.key -out $key.signature symbols/libsamples.so.debug
        done"#;
    sandbox.command("sh").args(["-ec", script]).succeed();
    let signed = |key: &str, body: &[u8]| {
        let signature = std::fs::read(sandbox.path().join(key).with_extension("signature")).unwrap();
        let digits: String = signature.iter().map(|byte| format!("{byte:02x}")).collect();
        let head = format!("200 OK\r\nX-DEBUGINFOD-IMASIGNATURE: 03020400000000{:04x}{digits}", signature.len());
        format!("ima:enforcing {}", mock(reply(&head, body.len(), body), false).0)
    };
    let (genuine, altered) = (&stripped.debug_file, [&stripped.debug_file[..], b"x"].concat());
    let trusting = |folders| [("DEBUGINFOD_IMA_CERT_PATH", folders)];
    for (key, other) in [("curve", "rsa"), ("rsa", "curve")] {
        assert!(stripped.downloads(&signed(key, genuine), &trusting("curve:rsa")), "{key}");
        assert!(!stripped.downloads(&signed(key, genuine), &trusting(other)), "{key}");
        assert!(!stripped.downloads(&signed(key, &altered), &trusting(key)), "{key}");
    }

    let (unsigned, _) = mock(stripped.reply(), false);
    let outcome = stripped.reanalyze(&format!("ima:enforcing {unsigned}"), &[("LASTGASP_DEBUGINFOD_URLS", &unsigned)]);
    assert!(outcome.stderr.contains("has no IMA signature") && !stripped.cached().exists(), "{outcome}");
    assert!(stripped.downloads(&format!("ima:enforcing ima:ignore {unsigned}"), &[]));
}

#[test]
fn cleaning_follows_elfutils_files_and_spares_what_is_in_use() {
    let stripped = Stripped::new();
    let (sandbox, (url, _)) = (&stripped.crasher.sandbox, mock(stripped.reply(), false));
    stripped.reanalyze(&url, &[]);
    let names = ["aaaa/debuginfo", "bbbb/executable", "cccc/notes.txt", "papers/debuginfo"];
    let [old, recent, foreign, elsewhere] = names.map(|name| sandbox.write(format!("downloads/{name}"), "x"));
    let age = |files: &[&PathBuf], time| sandbox.command("touch").args(["-d", time]).args(files).succeed();
    age(&[&old, &foreign, &elsewhere, &stripped.cached()], "8 days ago");
    age(&[&recent], "6 days ago");
    let (url, _) = mock(reply("404 Not Found", 0, b""), false);
    stripped.reanalyze(&url, &[]);
    assert!(old.exists(), "it was cleaned twice in a day");

    age(&[&sandbox.path().join("downloads/cache_clean_interval_s")], "2 days ago");
    stripped.reanalyze(&url, &[]);
    assert!(!old.parent().unwrap().exists() && recent.exists());

    sandbox.write("downloads/cache_clean_interval_s", "0");
    sandbox.write("downloads/max_unused_age_s", "0");
    stripped.reanalyze(&url, &[]);
    assert!(!recent.exists() && foreign.exists() && elsewhere.exists() && stripped.cached().exists());
}

#[test]
fn a_crash_uses_the_network_only_after_an_opt_in() {
    let crasher = Crasher::new();
    let debug_file = std::fs::read(crasher.strip(&crasher.library)).unwrap();
    let (url, requests) = mock(reply("200 OK", debug_file.len(), &debug_file), false);
    with_servers(&mut crasher.sandbox.run(&crasher.program), &crasher, &url).finish();
    assert_eq!((functions(&crasher.sandbox.report())[0], requests.lock().unwrap().len()), ("?", 0));

    let outcome = with_servers(&mut crasher.sandbox.run(&crasher.program), &crasher, &url)
        .envs([("LASTGASP_DEBUGINFOD_URLS", "debuginfod.corp.test:8002"), ("HTTP_PROXY", &url)])
        .env("DEBUGINFOD_HEADERS_FILE", crasher.sandbox.write("headers", "X-Key: hunter2"))
        .finish();
    assert!(!outcome.stderr.contains("write_slot"), "the process waited for the download: {outcome}");
    wait_until("the improved report", || (functions(&crasher.sandbox.reports()[0])[0] == "write_slot").then_some(()));
    assert!(requests.lock().unwrap()[0].contains("x-key: hunter2"));
}
