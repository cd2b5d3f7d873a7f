//! The other glibcs are the versions that they are meant to be. The examples run on them too.

use super::*;
use lastgasp_tests::{Glibc, TestCommand};

/// The second number of the version, after checking that a crash on it is reported with every thread.
fn minor_version(glibc: Glibc) -> u32 {
    let sandbox = Sandbox::new();
    glibc.run(&sandbox, glibc.build(Build::file("tests/programs/guests/threads.c")).compile()).finish();
    assert_whole(&sandbox.report());
    let query = "import os; print(os.confstr('CS_GNU_LIBC_VERSION').split('.')[1])";
    glibc.run(&sandbox, python("3.12")).args(["-c", query]).succeed().trim_end().parse().unwrap()
}

#[test]
fn the_old_one_is_2_17() {
    assert_eq!(minor_version(Glibc::Old), 17);
}

#[test]
fn the_new_one_is_at_least_2_42() {
    assert!(minor_version(Glibc::New) >= 42);
}
