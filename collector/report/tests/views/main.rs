//! What the views show, and what they must not.

mod brief;
mod credentials;
mod environment;
mod events;
mod every_view;
mod shared;

use lastgasp_report::{Frame, Report};

fn sample() -> Report {
    Report::from_json(include_bytes!("sample.json")).unwrap()
}

fn plain(styled: &str) -> String {
    anstream::adapter::strip_str(styled).to_string()
}

fn named(function: &str) -> Frame {
    Frame { function: Some(function.to_owned()), ..Frame::default() }
}

fn strings(texts: &[&str]) -> Vec<String> {
    texts.iter().map(|text| text.to_string()).collect()
}

/// The same cases on every run.
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
