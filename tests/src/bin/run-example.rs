//! The second half of `examples/run`: builds one example and becomes it, under `lastgasp run`.

use lastgasp_tests::{Example, repository, test_cache};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

fn main() -> std::io::Result<ExitCode> {
    let Some(example) = std::env::args().nth(1).and_then(|name| Example::find(&name)) else {
        let names: Vec<_> = Example::all().iter().map(Example::name).collect();
        eprintln!("{}\n\nusage: examples/run NAME[@RUNTIME], with one of the names above", names.join("\n"));
        return Ok(ExitCode::FAILURE);
    };

    let mut needs: Vec<_> = example.runtime.as_deref().into_iter().filter(|name| !name.starts_with('/')).collect();
    if !example.packages().is_empty() {
        needs.push("--debian");
        needs.extend(example.packages());
    }
    if !needs.is_empty() && !Command::new(repository().join("tests/setup/install.py")).args(needs).status()?.success() {
        return Ok(ExitCode::FAILURE);
    }

    // The user's own store, so that the report's `lastgasp show ID` works.
    let folder = test_cache(&format!("examples/{}", example.name()));
    Err(example.command(&folder, &Example::launcher(), Command::new).exec())
}
