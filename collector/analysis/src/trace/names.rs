//! The names of functions and libraries, without what varies from build to build.

use lastgasp_report::text::file_name;

/// What compilers add to the name of a function's copy or part.
const CLONES: [&str; 8] = ["isra", "part", "cold", "constprop", "lto_priv", "localalias", "_omp_fn", "llvm"];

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

/// The start of a module's file name, before any version or suffix: `libpython3` for `/x/libpython3.12.so`.
pub fn module_stem(path: &str) -> &str {
    file_name(path).split(['.', '-']).next().unwrap_or_default()
}

pub fn without_numbers(text: &str) -> String {
    text.replace(|letter: char| letter.is_ascii_digit(), "")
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
