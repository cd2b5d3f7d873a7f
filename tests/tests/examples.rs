//! Each crasher in `examples/` gives the report that its header states.

use lastgasp_tests::Example;
use libtest_mimic::{Arguments, Trial};

fn main() -> std::process::ExitCode {
    let trials = Example::all().into_iter().map(|example| Trial::test(example.name(), move || Ok(example.check()?)));
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}
