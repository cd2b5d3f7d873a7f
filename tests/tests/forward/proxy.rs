//! Forwarding through a proxy, which alone gets to see the server's name.
//! Unit tests cover which URL goes to which proxy.

use crate::receiver::Receiver;
use crate::{DSN, ENDPOINT, OK, crash, forward, queued};
use lastgasp_tests::{Sandbox, TestCommand};

const SERVER: &str = "http://otel.corp.test:4318";

#[test]
fn a_one_shot_collector_uses_the_proxy_for_its_scheme() {
    for name in ["HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"] {
        let (sandbox, [proxy, other]) = (Sandbox::new(), [OK; 2].map(|reply| Receiver::answering(&[reply])));
        let with_password = proxy.endpoint().replace("//", "//ada:pw@");
        crash(&sandbox, &[(ENDPOINT, SERVER), (name, &with_password), ("HTTPS_PROXY", &other.endpoint())]);
        let head = &proxy.wait_for_accepted(1)[0].head;
        assert!(
            head.starts_with(&format!("post {SERVER}/v1/logs ")) && head.contains("proxy-authorization: basic"),
            "{head}"
        );
        assert!(other.requests().is_empty());
    }
}

#[test]
fn a_cgi_programs_visitor_does_not_choose_the_proxy() {
    let (sandbox, [proxy, visitors]) = (Sandbox::new(), [OK; 2].map(|reply| Receiver::answering(&[reply])));
    let (ours, theirs) = (proxy.endpoint(), visitors.endpoint());
    crash(&sandbox, &[(ENDPOINT, SERVER), ("REQUEST_METHOD", "GET"), ("HTTP_PROXY", &theirs), ("ALL_PROXY", &ours)]);
    proxy.wait_for_accepted(1);
    assert!(visitors.requests().is_empty());
}

#[test]
fn a_proxys_refusal_leaves_the_crash_queued() {
    let (sandbox, proxy) = (Sandbox::new(), Receiver::answering(&["403 Forbidden"]));
    let url = proxy.endpoint();
    let settings = [(ENDPOINT, SERVER), (DSN, "https://key@sentry.corp.test/1"), ("all_proxy", &url)];
    let daemon = sandbox.start_daemon(sandbox.lastgasp(["daemon"]).envs(settings));
    crash(&sandbox, &[]);
    proxy.wait_for_request();
    drop(daemon);
    for reply in ["403 Forbidden", "407 Proxy Authentication Required", "500 Unable to connect"] {
        proxy.answer(&[reply]);
        let outcome = forward(&sandbox, &settings).finish();
        let told = outcome.stderr.lines().filter(|line| line.contains("proxy") && line.contains(&reply[..3]));
        assert!(!outcome.status.success() && told.count() == 2 && queued(&sandbox) == 2, "{outcome}");
    }
    assert!(proxy.requests().iter().any(|request| request.head.starts_with("connect sentry.corp.test:443 ")));

    let outcome = forward(&sandbox, &settings).env("all_proxy", "gopher://ada:hunter2@127.0.0.1").finish();
    assert!(outcome.stderr.contains("all_proxy is not") && !outcome.stderr.contains("hunter2"), "{outcome}");

    // The server's own refusal is final through a proxy too.
    proxy.answer(&["403 Forbidden\r\nContent-Type: application/json"]);
    let outcome = forward(&sandbox, &[settings[0], settings[2]]).finish();
    assert!(outcome.stderr.contains("the server answered 403") && queued(&sandbox) == 1, "{outcome}");
}

#[test]
fn a_login_page_is_no_delivery() {
    let page = "200 OK\r\nContent-Type: text/html\r\n\r\n<!DOCTYPE html><title>Log in</title>";
    let (sandbox, proxy) = (Sandbox::new(), Receiver::answering(&[page]));
    let url = proxy.endpoint();
    let settings = [(ENDPOINT, SERVER), ("http_proxy", &url)];
    let daemon = sandbox.start_daemon(sandbox.lastgasp(["daemon"]).envs(settings));
    crash(&sandbox, &[]);
    proxy.wait_for_request();
    drop(daemon);
    let outcome = forward(&sandbox, &settings).finish();
    assert!(!outcome.status.success() && outcome.stderr.contains("a web page") && queued(&sandbox) == 1, "{outcome}");
}
