//! How large a store, and its spool, may grow.

/// The default is a tenth of the file system, up to this.
const LARGEST_DEFAULT: u64 = 1 << 30;

/// Reads a size as people type it: `500M`, `1.5 GB` or `2GiB`, in powers of 1024.
pub fn parse(text: &str) -> Option<u64> {
    parse_size::Config::new().with_binary().parse_size(text.trim()).ok()
}

/// For a file system of `disk` bytes, which is 0 where that is unknown.
pub fn default(disk: u64) -> u64 {
    if disk == 0 { LARGEST_DEFAULT } else { LARGEST_DEFAULT.min(disk / 10) }
}
