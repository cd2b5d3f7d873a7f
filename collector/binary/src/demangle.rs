//! Turns a linker's name into the name in the source.

/// Returns `None` unless `symbol` is a mangled C++ or Rust name.
pub fn demangled(symbol: &str) -> Option<String> {
    // C++ demangling would turn a C function `f` into `float`.
    if !symbol.starts_with("_Z") && !symbol.starts_with("_R") {
        return None;
    }
    // A C++ variable in a namespace is also a valid old-style Rust name, which differs only by ending in a hash.
    if let Ok(name) = rustc_demangle::try_demangle(symbol) {
        return Some(format!("{name:#}"));
    }
    let options = cpp_demangle::DemangleOptions::new().no_return_type();
    cpp_demangle::Symbol::new(symbol).ok()?.demangle_with_options(&options).ok()
}

/// A symbol's name as a report shows it, without its `@VERSION`.
pub fn symbol_name(symbol: &[u8]) -> String {
    let symbol = String::from_utf8_lossy(symbol);
    let name = symbol.split('@').next().unwrap_or_default();
    demangled(name).unwrap_or_else(|| name.to_owned())
}

#[cfg(test)]
mod tests {
    use super::symbol_name;

    #[test]
    fn names_read_as_in_the_source() {
        for (symbol, name) in [
            ("f", "f"),
            ("memcpy@@GLIBC_2.14", "memcpy"),
            ("_ZN3net9to_deviceEi@@NET_1", "net::to_device(int)"),
            ("_ZN3net4initEv.localalias", "net::init() [clone .localalias]"),
            ("_ZN4core3ptr4read17h0123456789abcdefE", "core::ptr::read"),
        ] {
            assert_eq!(symbol_name(symbol.as_bytes()), name);
        }
    }
}
