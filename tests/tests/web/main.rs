//! `lastgasp web` and `show --format html`, over HTTP and in a real browser.

mod browser;
mod steps;

use browser::Browser;
use lastgasp_report::Report;
use lastgasp_store::Store;
use lastgasp_tests::{Running, Sandbox, TIMEOUT, TestCommand, Value};
use serde_json::json;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

const SAMPLE: &str = include_str!("../../../collector/report/tests/views/sample.json");

struct Site {
    _server: Running,
    address: String,
    token: String,
    sandbox: Sandbox,
}

impl Site {
    fn with(reports: impl IntoIterator<Item = Report>) -> Self {
        Self::in_zone("UTC0", reports)
    }

    fn in_zone(zone: &str, reports: impl IntoIterator<Item = Report>) -> Self {
        let sandbox = Sandbox::new();
        for report in reports {
            Store::open(sandbox.store()).unwrap().add_report(&report).unwrap();
        }
        let mut server = sandbox.lastgasp(["web"]).env("TZ", zone).start();
        server.wait_for("an address", |server| server.stdout().ends_with('\n'));
        let url = server.stdout();
        let (address, token) = url.trim().strip_prefix("http://").unwrap().split_once("/?token=").unwrap();
        Self { _server: server, address: address.into(), token: token.into(), sandbox }
    }

    fn url(&self, path: &str) -> String {
        format!("http://{}{path}?token={}", self.address, self.token)
    }

    fn send(&self, request: &str) -> TcpStream {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(TIMEOUT)).unwrap();
        stream.write_all(request.as_bytes()).unwrap();
        stream
    }

    fn request(&self, line: &str, host: &str) -> (u16, String) {
        let mut reply = String::new();
        self.send(&format!("{line} HTTP/1.0\r\nHost: {host}\r\n\r\n")).read_to_string(&mut reply).unwrap();
        (reply[9..12].parse().unwrap(), reply)
    }

    fn get(&self, path: &str, query: &str) -> (u16, String) {
        self.request(&format!("GET {path}?token={}&{query}", self.token), &self.address)
    }

    /// The ids of the reports that a page links to.
    fn linked(&self, path: &str, query: &str) -> Vec<String> {
        let (status, page) = self.get(path, query);
        assert_eq!(status, 200, "{page}");
        page.split("href=\"/report/").skip(1).map(|link| link.split('?').next().unwrap().to_owned()).collect()
    }
}

fn sample(id: &str, days_later: u64) -> Report {
    let report: Report = serde_json::from_str(SAMPLE).unwrap();
    Report { id: id.into(), time: report.time + Duration::from_secs(days_later * 86_400), ..report }
}

fn two_bugs() -> Site {
    let mut other = Report { group: "beef".into(), findings: vec![], blame: None, ..sample("b1", 2) };
    other.process.name = "julia".into();
    other.threads.clear();
    Site::with([sample("a1", 0), sample("a2", 1), other])
}

#[test]
fn strangers_get_nothing() {
    let site = two_bugs();
    assert!(site.address.starts_with("127.0.0.1:") && site.token.len() >= 32);
    let with_token = format!("GET /report/a1?token={}", site.token);
    for (line, host) in [
        ("GET /", &*site.address),
        ("GET /report/a1?token=", &site.address),
        (&with_token[..with_token.len() - 1], &site.address),
        (&with_token, "rebound.example"),
        (&with_token, "localhost.rebound.example:80"),
    ] {
        let (status, page) = site.request(line, host);
        assert!(status == 403 && !page.contains("fastnet") && !page.contains(&site.token), "{line} {host}: {page}");
    }
    assert_eq!(site.request(&with_token.replace("GET", "DELETE"), &site.address).0, 405);
    assert_eq!(site.request(&with_token, "localhost:9000").0, 200, "a forwarded port");
    assert_ne!(Site::with([]).token, site.token);
}

#[test]
fn stalled_clients_delay_nobody() {
    let site = two_bugs();
    let requests = ["", "GET / HT", "POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99999999999\r\n\r\n"];
    let _stalled: Vec<_> = requests.repeat(4).into_iter().map(|request| site.send(request)).collect();
    assert_eq!(site.linked("/", ""), ["b1", "a2"]);
}

#[test]
fn searches_narrow_the_lists() {
    let site = two_bugs();
    assert_eq!(site.linked("/", "order=count"), ["a2", "b1"]);
    assert_eq!(site.linked("/", "program=julia&package="), ["b1"]);
    for (query, ids) in [
        ("", &["b1", "a2", "a1"][..]),
        ("package=fastnet", &["a2", "a1"]),
        ("cause=null-pointer&since=2026-04-01", &["a2"]),
        ("until=2026-03-31", &["a1"]),
        ("search=JULIA+segv", &["b1"]),
        ("group=beef", &["b1"]),
        ("search=%27+OR+1%3D1--", &[]),
    ] {
        assert_eq!(site.linked("/reports", query), ids, "{query}");
    }
    let (_, page) = site.get("/reports", "since=2026-03-31&until=2026-04-09&package=fastnet");
    assert!(page.contains("2 stored reports") && page.contains("<title>Apr 1, 06:00 UTC: 1</title>"), "{page}");
}

#[test]
fn a_bug_is_counted_within_the_dates() {
    let site = Site::with((0..5).map(|day| sample(&format!("a{day}"), day)));
    let query = "since=2026-04-01&until=2026-04-02";
    assert!(site.get("/", query).1.contains("1 bug, seen 2 times"));
    assert_eq!(site.linked("/", query), ["a2"]);
}

#[test]
fn bars_follow_the_clock_across_its_change() {
    // Berlin's clocks went forward on 29 March 2026. Each report is from half an hour after a midnight there.
    let times = ["2026-03-19T23:30:00Z", "2026-04-09T22:30:00Z"].map(|time| time.parse().unwrap());
    let site =
        Site::in_zone("Europe/Berlin", (0..2).map(|it| Report { time: times[it], ..sample(&format!("a{it}"), 0) }));
    let (_, page) = site.get("/reports", "since=2026-03-01&until=2026-04-30");
    for text in [
        "<title>Mar 20, 2026: 1<",
        "<title>Apr 10, 2026: 1<",
        "03-20 00:30:00 CET",
        "04-10 00:30:00 CEST",
        "Europe/Berlin",
    ] {
        assert!(page.contains(text), "{text}: {page}");
    }
    assert!(site.get("/reports", "until=2099-12-31").1.contains("2 stored reports"));
}

#[test]
fn long_lists_come_in_pages() {
    let site = Site::with((0..60).map(|day| Report { group: format!("{day:04}"), ..sample(&format!("c{day}"), day) }));
    for path in ["/", "/reports"] {
        let ids = [site.linked(path, ""), site.linked(path, "page=2")].concat();
        assert_eq!(ids, (0..60).rev().map(|day| format!("c{day}")).collect::<Vec<_>>());
        assert!(site.get(path, "").1.contains("Next →") && !site.get(path, "page=2").1.contains("Next →"));
    }
}

#[test]
fn mistakes_get_an_explanation() {
    let site = Site::with([]);
    assert!(site.get("/", "").1.contains("no crashes are stored yet"));
    Store::open(site.sandbox.store()).unwrap().add_report(&sample("a1", 0)).unwrap();
    for (path, query, status, text) in [
        ("/", "", 200, "Null pointer"),
        ("/", "page=4294967295", 200, "Nothing matches"),
        ("/", "since=0001-01-01&until=9999-12-01", 200, "Null pointer"),
        ("/", "until=9999-12-31", 200, "1 stored report"),
        ("/", "since=2026-05-01&until=2026-04-01", 200, "From is after"),
        ("/reports", "group=dead", 200, "they have been deleted"),
        ("/", "since=soon", 400, "<form"),
        ("/", "since=soon", 400, "is not a date"),
        ("/report/ffff", "", 404, "no report has the id"),
        ("/report/../format", "", 404, "no report has the id"),
        ("/other", "", 404, "no such page"),
    ] {
        let reply = site.get(path, query);
        assert!(reply.0 == status && reply.1.contains(text), "{path} {query}: {reply:?}");
    }
    let taken = site.sandbox.lastgasp(["web", "--port", site.address.rsplit(':').next().unwrap()]).finish();
    assert!(!taken.status.success() && taken.stderr.contains("--port"), "{taken}");
}

#[test]
fn the_keyboard_leads_from_a_search_to_the_clipboard() {
    let site = two_bugs();
    let mut browser = Browser::start(&site.sandbox);
    browser.open(&site.url("/"));
    browser.press("/fast");
    // The page may finish loading while the user types.
    browser.evaluate("dispatchEvent(new PageTransitionEvent('pageshow')); new Promise((done) => setTimeout(done))");
    assert_eq!(browser.evaluate("document.getElementById('search').value"), "fast");
    browser.press("net\r");
    browser.wait_for("location.search.includes('fastnet')");
    assert!(browser.text().contains("1 bug, seen 2 times"), "{}", browser.text());
    browser.press("j\r");
    browser.wait_for("location.pathname == '/report/a2'");

    let text = browser.text();
    assert!(text.contains("Null pointer") && text.contains("private argument text"), "{text}");
    assert!(!text.contains("private local text") && !text.contains("cfunction_call"), "{text}");
    browser.press("jjj\r");
    browser.evaluate("document.querySelector('.unfold').click()");
    let text = browser.text();
    assert!(text.contains("private local text") && text.contains("cfunction_call"), "{text}");

    browser.evaluate("document.getElementById('copy').focus()");
    browser.press("\r");
    browser.wait_for("document.getElementById('copy').textContent == 'Copied'");
    let markdown = site.sandbox.lastgasp(["show", "a2", "--format", "markdown"]).env("TZ", "UTC0").succeed();
    assert_eq!(browser.evaluate("navigator.clipboard.readText()"), markdown);

    let backgrounds = ["light", "dark"].map(|scheme| {
        let features = json!([{"name": "prefers-color-scheme", "value": scheme}]);
        browser.call("Emulation.setEmulatedMedia", json!({"features": features}));
        browser.evaluate("getComputedStyle(document.body).backgroundColor")
    });
    assert_ne!(backgrounds[0], backgrounds[1]);
}

#[test]
fn going_back_shows_the_earlier_search() {
    let site = two_bugs();
    let mut browser = Browser::start(&site.sandbox);
    browser.open(&site.url("/"));
    browser.press("/fastnet\r");
    browser.wait_for("location.search.includes('fastnet')");
    browser.evaluate("history.back()");
    browser.wait_for("!location.search.includes('fastnet') && document.getElementById('search').value == ''");
}

#[test]
fn hostile_text_stays_text() {
    const HOSTILE: &str = "\"'></title></textarea></script><img id=planted src=x onerror='planted=1'>\u{202e}";
    fn plant(value: &mut Value) {
        let is_free =
            |name: &str| !["id", "group", "time", "event", "kind", "language", "found_by", "detail"].contains(&name);
        match value {
            Value::String(text) if !text.starts_with("0x") => *text = HOSTILE.into(),
            Value::Array(items) => items.iter_mut().for_each(plant),
            Value::Object(fields) => fields.iter_mut().filter(|(name, _)| is_free(name)).for_each(|(_, it)| plant(it)),
            _ => {}
        }
    }
    let mut report = serde_json::to_value(sample("a1", 0)).unwrap();
    (report["process"]["job"], report["signal"]["message"]) = (json!(""), json!(""));
    report["process"]["environment"][HOSTILE] = json!("");
    report["threads"][0]["registers"][HOSTILE] = json!("");
    plant(&mut report);
    // The names that a later release may add are shown too, and are shorter.
    let name = json!("\"'></title><img id=planted>\u{202e}");
    (report["event"], report["findings"][0]["kind"], report["runtimes"][0]["language"]) =
        (name.clone(), name.clone(), name);
    let site = Site::with([serde_json::from_value(report).unwrap()]);
    let file = site.sandbox.write("report.html", site.sandbox.lastgasp(["show", "--format", "html"]).succeed());
    let pages = [
        site.url("/"),
        site.url("/reports") + "&group=c0ffee",
        site.url("/reports") + "&search=%22%27%3E%3C/title%3E",
        site.url("/report/a1"),
        format!("file://{}", file.display()),
    ];

    let mut browser = Browser::start(&site.sandbox);
    for page in &pages {
        browser.open(page);
        browser.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)");
        let text = browser.text();
        assert!(text.contains("<img id=planted") && !text.contains('\u{202e}'), "{page}: {text}");
        assert_eq!(browser.evaluate("[typeof planted, document.scripts.length]"), json!(["undefined", 1]), "{page}");
    }
    let events = |method| browser.events.iter().filter(move |event| event["method"] == method);
    let requests = events("Network.requestWillBeSent").filter_map(|event| event["params"]["request"]["url"].as_str());
    let is_poll = |url: &str| url == site.url("/state");
    assert_eq!(
        requests.filter(|url| !url.starts_with("data:") && !is_poll(url)).collect::<Vec<_>>(),
        pages,
        "nothing else is loaded"
    );
    assert_eq!(events("Log.entryAdded").chain(events("Runtime.exceptionThrown")).next(), None);
}
