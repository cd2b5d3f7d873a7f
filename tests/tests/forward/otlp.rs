//! OTLP's second encoding, and its partial successes.

use crate::receiver::Receiver;
use crate::{ENDPOINT, assert_is_record_of, crash, forward, script, server, wait_for_empty_queue};
use lastgasp_tests::{Sandbox, TestCommand};

#[test]
fn a_receiver_that_knows_only_protobuf_gets_it() {
    let home = Sandbox::new();
    let (_server, url) = server(&home, "protobuf_server.py");
    for manner in ["dynatrace", "elastic"] {
        let (sandbox, endpoint) = (Sandbox::new(), format!("{url}/{manner}"));
        crash(&sandbox, &[(ENDPOINT, &endpoint)]);
        wait_for_empty_queue(&sandbox);
        assert_is_record_of(&script(&home, "parse_otlp.py").arg("request.pb").json(), &sandbox.report());
        forward(&sandbox, &[(ENDPOINT, &endpoint)]).succeed();
    }
}

#[test]
fn a_daemon_remembers_that_protobuf_is_needed() {
    let sandbox = Sandbox::new();
    let otlp = Receiver::answering(&["415 Unsupported Media Type", "200 OK"]);
    let _daemon = sandbox.start_daemon(sandbox.lastgasp(["daemon"]).env(ENDPOINT, otlp.endpoint()));
    (0..2).for_each(|_| crash(&sandbox, &[]));
    otlp.wait_for_accepted(2);
    let is_protobuf = otlp.requests().into_iter().map(|it| it.head.contains("content-type: application/x-protobuf"));
    assert_eq!(Vec::from_iter(is_protobuf), [false, true, true]);
}

#[test]
fn a_rejected_record_is_a_refusal_but_a_warning_is_not() {
    let home = Sandbox::new();
    let (_server, url) = server(&home, "protobuf_server.py");
    let [as_string, as_number, warning] = [
        "200 OK\r\n\r\n{\"partialSuccess\": {\"rejectedLogRecords\": \"1\", \"errorMessage\": \"too old\"}}",
        "200 OK\r\n\r\n{\"partialSuccess\": {\"rejectedLogRecords\": 1, \"errorMessage\": \"too old\"}}",
        "200 OK\r\n\r\n{\"partialSuccess\": {\"errorMessage\": \"rather old\"}}",
    ]
    .map(|reply| Receiver::answering(&[reply]));
    for endpoint in [format!("{url}/partial"), as_string.endpoint(), as_number.endpoint()] {
        let sandbox = Sandbox::new();
        crash(&sandbox, &[(ENDPOINT, &endpoint)]);
        let outcome = forward(&sandbox, &[(ENDPOINT, &endpoint)]).finish();
        assert!(!outcome.status.success() && outcome.stderr.contains("the server rejected it: too old"), "{outcome}");
    }
    assert_eq!((as_string.requests().len(), as_number.requests().len()), (1, 1));

    let mut daemon = home.start_daemon(home.lastgasp(["daemon"]).env(ENDPOINT, warning.endpoint()));
    crash(&home, &[]);
    daemon.wait_for_output("with a warning: rather old");
    forward(&home, &[(ENDPOINT, &warning.endpoint())]).succeed();
}
