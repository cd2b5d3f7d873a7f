//! Which layer of software a frame belongs to.

use crate::runtimes::python_jit;
use lastgasp_report::render::names::is_installed;
use lastgasp_report::text::file_name;
use lastgasp_report::{Frame, Language};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layer {
    /// libc, the loader, the compiler's run-time libraries and allocators.
    System,
    /// The native code of CPython.
    Python,
    /// The native code of Julia.
    Julia,
    /// What calls native code on a script's behalf, such as libffi and Python's own extension modules.
    Bridge,
    /// A language's standard library, or code with neither name nor module.
    Standard,
    /// A package's code or the user's.
    Own,
}

const SYSTEM: [&str; 19] = [
    "libc",
    "ld",
    "libm",
    "libmvec",
    "libpthread",
    "libdl",
    "librt",
    "libstdc++",
    "libc++",
    "libc++abi",
    "libgcc_s",
    "libunwind",
    "libstd",
    "liblastgasp",
    "libjemalloc",
    "libtcmalloc",
    "libtcmalloc_minimal",
    "libmimalloc",
    "[vdso]",
];
const BRIDGES: [&str; 4] = ["libffi", "_ctypes", "_cffi_backend", "_dispatcher"];
/// The C library's and compilers' functions, for where they are linked statically or inlined.
const STANDARD_FUNCTIONS: [&str; 14] = [
    "abort",
    "raise",
    "gsignal",
    "pthread_kill",
    "pthread_kill_implementation",
    "assert_fail",
    "assert_fail_base",
    "message",
    "malloc_printerr",
    "start",
    "start_main",
    "start_call_main",
    "rust_panic",
    "rust_begin_unwind",
];
const STANDARD_PREFIXES: [&str; 13] = [
    "std::",
    "core::",
    "alloc::",
    "<std::",
    "<core::",
    "<alloc::",
    "__gnu_cxx::",
    "__cxxabiv1::",
    "__cxa_",
    "_Unwind_",
    "__rust",
    "panic_abort::",
    "__clang_call_terminate",
];
/// What compilers add to the name of a function's copy or part.
const CLONES: [&str; 8] = ["isra", "part", "cold", "constprop", "lto_priv", "localalias", "_omp_fn", "llvm"];
const STANDARD_FOLDERS: [&str; 5] = ["/rustc/", "/include/c++/", "/lib/gcc/", "/lib/clang/", "/bits/"];

impl Layer {
    pub fn of(frame: &Frame) -> Self {
        let file = frame.file.as_deref().unwrap_or_default();
        let is_standard = match frame.language {
            Language::Python => file.starts_with("<frozen") || is_in_python_library(file),
            Language::Julia => is_julia_base(frame, file),
            Language::Native | Language::Unknown => match frame.module.as_deref().map(Self::of_module) {
                Some(Self::Own) if python_jit::is_named_code(frame) => return Self::Python,
                Some(Self::Own) => is_standard_native(frame.function.as_deref().unwrap_or_default(), file),
                Some(layer) => return layer,
                None => true,
            },
        };
        if is_standard { Self::Standard } else { Self::Own }
    }

    pub fn of_module(path: &str) -> Self {
        let stem = file_name(path).split(['.', '-']).next().unwrap_or_default();
        match stem.strip_prefix("lib").unwrap_or(stem) {
            "python" | "python3" => Self::Python,
            "julia" => Self::Julia,
            _ if SYSTEM.contains(&stem) => Self::System,
            _ if BRIDGES.contains(&stem) || path.contains("/lib-dynload/") => Self::Bridge,
            _ => Self::Own,
        }
    }
}

fn is_standard_native(function: &str, file: &str) -> bool {
    let is_reserved = function.starts_with('_')
        || matches!(function, "abort" | "raise" | "gsignal" | "pthread_kill")
        || function.starts_with("rust_");
    STANDARD_PREFIXES.iter().any(|prefix| function.starts_with(prefix))
        || is_reserved && STANDARD_FUNCTIONS.contains(&bare_name(function))
        || STANDARD_FOLDERS.iter().any(|folder| file.contains(folder))
}

/// The folder is `lib64` on RHEL, Fedora and SUSE.
fn is_in_python_library(file: &str) -> bool {
    ["/lib/python3", "/lib64/python3"].iter().any(|folder| file.contains(folder)) && !is_installed(file)
}

/// Julia names the files of `Base` without a folder.
fn is_julia_base(frame: &Frame, file: &str) -> bool {
    let in_system_image = frame.module.as_deref().is_some_and(|module| module.ends_with("/julia/sys.so"));
    let is_typed_in = file == "none" || file == "string" || file.starts_with("REPL[");
    in_system_image || !file.starts_with('/') && !is_typed_in || file.contains("/share/julia/") && !is_installed(file)
}

/// A function's name without what varies with the build and its debug info: glibc's prefixes, parameters, template
/// arguments and the suffixes of clones.
pub fn bare_name(function: &str) -> &str {
    let name = function.strip_prefix("(anonymous namespace)::").unwrap_or(function);
    let name = name.strip_prefix("__GI_").unwrap_or(name).trim_start_matches('_');
    let name = ["libc_", "IO_new_", "IO_"].iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name);
    // Go and Numba have dots in their names too.
    let is_clone = |suffix: &str| CLONES.iter().any(|clone| suffix.split('.').next() == Some(clone));
    let ends =
        |&(at, letter): &(usize, char)| matches!(letter, '(' | '<' | '[') || letter == '.' && is_clone(&name[at + 1..]);
    let end = name.char_indices().skip(1).find(ends);
    end.map_or(name, |(end, _)| name[..end].trim_end())
}

/// A C++ or Rust name without parameters and template arguments, which an inlined call lacks or spells otherwise.
pub fn plain_name(function: &str) -> String {
    if function.starts_with('<')
        || function.contains("operator<")
        || function.contains("operator>")
        || function.contains("operator->")
    {
        return function.to_owned();
    }
    let function = function.split(" [clone").next().unwrap_or(function).replace("(anonymous namespace)::", "");
    let mut depth = 0_usize;
    let outside = function.chars().filter(|letter| {
        let before = depth;
        depth = (depth + usize::from("<(".contains(*letter))).saturating_sub(usize::from(">)".contains(*letter)));
        before == 0 && depth == 0
    });
    outside.collect::<String>().replace(" const", "").trim_end_matches([' ', '&']).to_owned()
}

/// What all versions and copies of a library have in common: `libfoo` for `/x/libfoo-1a2b3c4d.so.5`.
pub fn library_stem(path: &str) -> &str {
    let name = file_name(path).split('.').next().unwrap_or_default();
    let is_version = |tail: &str| {
        tail.bytes().all(|byte| byte.is_ascii_digit())
            || tail.len() >= 8 && tail.bytes().all(|byte| byte.is_ascii_hexdigit())
    };
    name.rsplit_once('-').filter(|(_, tail)| is_version(tail)).map_or(name, |(stem, _)| stem)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_lose_only_what_varies_with_the_build() {
        for (function, bare) in [
            ("__GI___libc_free", "free"),
            ("parse.isra.0.cold", "parse"),
            ("solver.partition", "solver.partition"),
            ("net::init(int) [clone .localalias]", "net::init"),
        ] {
            assert_eq!(bare_name(function), bare);
        }
        assert_eq!(library_stem("/numpy.libs/libgfortran-040039e1.so.5.0.0"), "libgfortran");
        assert_eq!(library_stem("/lib/libjulia-internal.so.1"), "libjulia-internal");
    }
}
