//! Findings name the expression that held the bad pointer or the divisor.

use super::program;
use lastgasp_tests::*;

fn check(compiler: &str, flags: &str) {
    let executable = program("names.c").compiler(compiler).flags(flags).compile();
    let source = include_str!("../../programs/values/names.c");
    let stated = source.lines().filter_map(|line| line.split_once("//=")).enumerate();
    let wrong = stated.filter_map(|(case, (_, name))| {
        let sandbox = Sandbox::new();
        sandbox.run(&executable).arg(case.to_string()).finish();
        let summary = sandbox.report()["findings"][0]["summary"].as_str().unwrap().to_owned();
        (summary.split('`').nth(1).unwrap_or_default() != name.trim()).then(|| format!("not{name}: {summary}\n"))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "{compiler} {flags}:\n{wrong}");
}

#[test]
fn in_unoptimized_code() {
    ["gcc", "clang"].into_iter().for_each(|compiler| check(compiler, "-O0"));
}

#[test]
fn in_optimized_code() {
    ["gcc", "clang"].into_iter().for_each(|compiler| check(compiler, "-O2"));
}
