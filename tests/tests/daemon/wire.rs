//! Jobs outlive upgrades, so an agent and a daemon of different releases must understand each other. The wire's numbers
//! are written out here, so that a change to their definitions cannot go unnoticed.

use super::*;
use lastgasp_tests::{frames, repository};
use std::io::{Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::time::Duration;

const HEADER_SIZE: usize = 24;
const CPU: u32 = 5;
const BACKTRACE: u32 = 12;
const END: u32 = 255;
const STORED: u32 = 1;
const RELEASE: u32 = 2;
const SEND_THREADS: u32 = 4;
const HEARTBEAT: u32 = 5;
const SEND_BACKTRACE: u32 = 7;

fn read_record(stream: &mut impl Read) -> (u32, Vec<u8>) {
    let mut take = |length: usize| {
        let mut bytes = vec![0; length];
        stream.read_exact(&mut bytes).map(|()| bytes).unwrap()
    };
    let [kind, length] = [(); 2].map(|()| u32::from_le_bytes(take(4).try_into().unwrap()));
    (kind, take(length as usize))
}

fn read_to_end(stream: &mut impl Read) -> Vec<(u32, Vec<u8>)> {
    std::iter::repeat_with(|| read_record(stream)).take_while(|record| record.0 != END).collect()
}

fn write_record(stream: &mut UnixStream, kind: u32, payload: &[u8]) {
    stream.write_all(&[&kind.to_le_bytes(), &(payload.len() as u32).to_le_bytes(), payload].concat()).unwrap();
}

/// The fixture is what the agent of version 0.1.0 sent to a daemon: its records, and then the backtrace on request.
#[test]
fn a_stream_of_the_first_release_gets_its_report() {
    let fixture = fs::read(repository().join("tests/fixtures/wire-1.stream")).unwrap();
    let (header, mut rest) = fixture.split_at(HEADER_SIZE);
    let (records, backtrace) = (read_to_end(&mut rest), read_record(&mut rest).1);
    let sandbox = Sandbox::new();
    let mut daemon = sandbox.daemon();
    let mut agent = UnixStream::connect(sandbox.socket()).unwrap();
    agent.set_read_timeout(Some(Duration::from_secs(20))).unwrap();

    // That agent waits for a first reply before it ends its records, so the reply must not depend on them.
    assert_eq!(read_record(&mut agent).0, HEARTBEAT);
    agent.write_all(header).unwrap();
    records.iter().for_each(|(kind, payload)| write_record(&mut agent, *kind, payload));
    let mut replies = Vec::new();
    while matches!(replies.last(), None | Some(&(SEND_THREADS | SEND_BACKTRACE))) {
        if replies.last() == Some(&SEND_BACKTRACE) {
            write_record(&mut agent, BACKTRACE, &backtrace);
        }
        write_record(&mut agent, END, &[]);
        replies.extend(std::iter::repeat_with(|| read_record(&mut agent).0).find(|&kind| kind != HEARTBEAT));
    }
    assert_eq!(replies, [SEND_THREADS, SEND_BACKTRACE, STORED]);

    wait_for_log(&mut daemon, 1);
    let report = sandbox.report();
    assert_eq!(report["signal"]["name"], "SIGSEGV");
    assert_eq!(report["process"]["executable"], "/tmp/example/crash");
    assert_eq!(frames(&report).len(), backtrace.len() / 8);
    assert!(report["system"]["cpu_level"].is_string() && report["partial"] != true, "{report}");
}

#[test]
fn the_agent_describes_the_cpu_and_unwinds_on_request() {
    let sandbox = Sandbox::new();
    let listener = UnixListener::bind(sandbox.socket()).unwrap();
    let process = sandbox.preloaded(crasher()).start();
    let (mut daemon, _) = listener.accept().unwrap();
    daemon.read_exact(&mut [0; HEADER_SIZE]).unwrap();
    let kinds: Vec<_> = read_to_end(&mut daemon).into_iter().map(|record| record.0).collect();
    assert!(kinds.contains(&CPU) && !kinds.contains(&BACKTRACE), "{kinds:?}");

    write_record(&mut daemon, SEND_BACKTRACE, &[]);
    let answer = read_to_end(&mut daemon);
    assert!(matches!(&answer[..], [(BACKTRACE, addresses)] if addresses.len() > 8), "{answer:?}");
    [STORED, RELEASE].into_iter().for_each(|kind| write_record(&mut daemon, kind, &[]));
    process.finish().assert_signal(Signal::SIGSEGV);
}
