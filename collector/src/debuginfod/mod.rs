//! Downloads the debug info that a report lacks, into the cache that elfutils and gdb share.
//!
//! The analysis only ever reads that cache, so no download holds a crashed process.

mod cache;
mod client;
mod download;
mod settings;
mod signature;

pub use settings::opted_in_servers;

use crate::files::ImageCache;
use crate::files::downloads::{self, DEBUG_INFO, EXECUTABLE};
use client::Client;
use lastgasp_binary::image::Image;
use lastgasp_report::{Report, SymbolDetail};
use std::collections::HashSet;
use std::path::PathBuf;

/// Fetches for the modules on the report's stacks, and says whether anything came.
pub fn fetch_missing(report: &Report, images: &ImageCache) -> bool {
    let Some(mut client) = Client::from_environment(images) else { return false };
    let mut in_use = HashSet::new();
    for module in &report.modules {
        let (Some(id), Some(symbols)) = (&module.build_id, &module.symbols) else { continue };
        in_use.insert(id.clone());
        if module.problem.is_some() {
            client.fetch(id, EXECUTABLE, &module.path);
        }
        // What the report had from the cache may have been cleaned away since.
        let was_cached = symbols.debug_file.as_ref().map(PathBuf::from) == downloads::path(id, DEBUG_INFO);
        if (symbols.detail < SymbolDetail::Dwarf || was_cached)
            && let Some(shared) = client.fetch(id, DEBUG_INFO, &module.path).and_then(Image::supplementary_id)
        {
            client.fetch(&shared, DEBUG_INFO, &module.path);
            in_use.insert(shared);
        }
    }
    cache::clean(&in_use);
    client.has_downloaded
}
