//! Downloads the debug info that a report lacks, into the cache that elfutils and gdb share.
//!
//! The analysis only ever reads that cache, so no download holds a crashed process.

mod client;

use crate::files::{self, Library};
use client::Client;
use lastgasp_analysis::image::Image;
use lastgasp_report::{Report, SymbolDetail};
use std::path::PathBuf;

pub const DEBUG_INFO: &str = "debuginfo";
pub const EXECUTABLE: &str = "executable";

/// The servers that a collector may ask by itself.
pub fn opted_in_servers() -> Option<String> {
    std::env::var("LASTGASP_DEBUGINFOD_URLS").ok()
}

/// The servers for a command that the user typed. Distributions set `DEBUGINFOD_URLS` for everyone, so it is no opt-in.
fn servers() -> Option<String> {
    opted_in_servers().or_else(|| std::env::var("DEBUGINFOD_URLS").ok())
}

/// Where a file of the kind `DEBUG_INFO` or `EXECUTABLE` is cached.
pub fn cached(build_id: &str, kind: &str) -> Option<PathBuf> {
    static FOLDER: std::sync::LazyLock<Option<PathBuf>> = std::sync::LazyLock::new(|| {
        let old = || Some(std::env::home_dir()?.join(".debuginfod_client_cache")).filter(|folder| folder.is_dir());
        let named = std::env::var_os("DEBUGINFOD_CACHE_PATH").filter(|path| !path.is_empty()).map(PathBuf::from);
        named.or_else(old).or_else(|| Some(files::cache_home()?.join("debuginfod_client")))
    });
    files::is_build_id(build_id).then_some(FOLDER.as_ref()?.join(build_id).join(kind))
}

/// Fetches for the modules on the report's stacks, and says whether anything came.
pub fn fetch_missing(report: &Report, library: &Library) -> bool {
    let Some(mut client) = Client::from_environment(library) else { return false };
    for module in &report.modules {
        let (Some(id), Some(symbols)) = (&module.build_id, &module.symbols) else { continue };
        if module.problem.is_some() {
            client.fetch(id, EXECUTABLE, &module.path);
        }
        if symbols.detail < SymbolDetail::Dwarf
            && let Some(shared) = client.fetch(id, DEBUG_INFO, &module.path).and_then(Image::supplementary_id)
        {
            client.fetch(&shared, DEBUG_INFO, &module.path);
        }
    }
    client.has_downloaded
}
