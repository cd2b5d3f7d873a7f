//! What becomes of a crash that a server does not take.

use crate::receiver::Receiver;
use crate::{DOWN, DSN, ENDPOINT, OK, crash, crasher, forward, wait_for_empty_queue};
use lastgasp_tests::{Sandbox, TestCommand};

#[test]
fn a_refusal_is_final_and_is_told_once() {
    for (name, reply) in [
        (DSN, "401 Unauthorized"),
        (DSN, "403 Forbidden"),
        (DSN, "413 Content Too Large"),
        (DSN, "429 Too Many Requests"),
        (DSN, "500 Internal Server Error"),
        (ENDPOINT, "400 Bad Request"),
        (ENDPOINT, "500 Internal Server Error"),
    ] {
        let (sandbox, server) = (Sandbox::new(), Receiver::answering(&[reply]));
        let settings = [(name, &*if name == DSN { server.dsn() } else { server.endpoint() })];
        crash(&sandbox, &settings);
        let (outcome, id) = (forward(&sandbox, &settings).finish(), sandbox.report()["id"].clone());
        let is_told = outcome.stderr.contains(id.as_str().unwrap()) && outcome.stderr.contains(&reply[..3]);
        assert!(!outcome.status.success() && is_told, "{reply}: {outcome}");
        forward(&sandbox, &settings).succeed();
        assert_eq!(server.requests().len(), 1, "{reply}");
    }
}

#[test]
fn a_refused_crash_is_sent_again_on_request() {
    let (sandbox, sentry) =
        (Sandbox::new(), Receiver::answering(&["403 Forbidden\r\n\r\n{\"detail\": \"bad \\u001b[2Jkey\"}"]));
    let settings = [(DSN, &*sentry.dsn())];
    crash(&sandbox, &settings);
    wait_for_empty_queue(&sandbox);
    let outcome = forward(&sandbox, &settings).arg("--refused").finish();
    assert!(
        !outcome.status.success() && outcome.stderr.contains("[2Jkey") && !outcome.stderr.contains('\x1b'),
        "{outcome}"
    );

    sentry.answer(&[OK]);
    assert_eq!(forward(&sandbox, &settings).arg("--refused").succeed(), "Sent 1 report to Sentry.\n");
    assert_eq!(forward(&sandbox, &settings).arg("--refused").succeed(), "Sent 0 reports to Sentry.\n");
}

#[test]
fn the_next_crash_warns_of_a_refusal_until_it_has_been_told() {
    let (sandbox, sentry) = (Sandbox::new(), Receiver::answering(&["401 Unauthorized", OK]));
    let settings = [(DSN, &*sentry.dsn())];
    let warns = || {
        let outcome = sandbox.run(crasher()).envs(settings).finish();
        wait_for_empty_queue(&sandbox);
        outcome.stderr.contains("an earlier crash was not forwarded to Sentry")
    };
    assert!(!warns() && warns());
    forward(&sandbox, &settings).finish();
    assert!(!warns());
}

#[test]
fn otlp_retries_after_a_rate_limit_or_a_redirect() {
    let otlp = Receiver::answering(&["429 Too Many Requests", "302 Found\r\nLocation: /sign-in", OK]);
    let sandbox = Sandbox::new();
    crash(&sandbox, &[(ENDPOINT, &otlp.endpoint())]);
    otlp.wait_for_accepted(1);
    assert!(otlp.requests().iter().all(|request| request.head.starts_with("post /v1/logs ")));
}

#[test]
fn forward_fails_while_a_collector_is_still_trying() {
    let (sandbox, sentry) = (Sandbox::new(), Receiver::answering(&[DOWN]));
    let settings = [(DSN, &*sentry.dsn())];
    crash(&sandbox, &settings);
    sentry.wait_for_request();
    let outcome = forward(&sandbox, &settings).finish();
    assert!(!outcome.status.success() && outcome.stderr.contains("503"), "{outcome}");

    sentry.answer(&[OK]);
    forward(&sandbox, &settings).succeed();
    assert_eq!(sentry.accepted().len(), 1);
}
