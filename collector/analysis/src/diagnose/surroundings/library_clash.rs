//! Code that was built against one copy of a library ran against another.

use crate::evidence::Crash;
use crate::evidence::bindings::{self, Binding, declared};
use crate::evidence::words::{finding, with_package};
use crate::process::Module;
use crate::trace::names::library_stem;
use crate::trace::source::locate;
use lastgasp_report::{Finding, Kind};
use object::elf;
use std::path::Path;

/// How many modules count as the top of the stack.
const TOP: usize = 3;
/// Functions that programs replace on purpose.
const INTERPOSED: [&str; 9] = ["_Zn", "_Zd", "_ZSt", "_ZNSt", "_ZNKSt", "__", "_Unwind_", "xerbla", "cblas_xerbla"];

pub fn find(crash: &Crash) -> Option<Finding> {
    let mut top: Vec<&Module> = Vec::new();
    for module in crash.frames.iter().take_while(|frame| frame.is_native()).filter_map(|frame| frame.module()) {
        if top.len() < TOP && crash.is_own(module) && !top.iter().any(|seen| seen.path == module.path) {
            top.push(module);
        }
    }
    let by_loader = || top.iter().find_map(|module| misbound(crash, module, &top));
    let (advice, (summary, evidence)) = match two_openmps(crash).or_else(|| crossed(&top)).or_else(by_loader) {
        Some(clash) => {
            ("install versions that share one copy of the library, or change the order of the imports.", clash)
        }
        None => {
            ("take that folder out of LD_LIBRARY_PATH.", top.iter().find_map(|module| displaced(crash, module, &top))?)
        }
    };
    finding(Kind::LibraryClash, summary, [evidence], advice)
}

/// LLVM's and Intel's OpenMP abort when they find each other.
fn two_openmps(crash: &Crash) -> Option<(String, String)> {
    let mut copies =
        crash.process.modules.iter().filter(|module| matches!(library_stem(module.name()), "libomp" | "libiomp5"));
    let is_refusal =
        crash.is_abort() && crash.calls_within(12, &["kmp_register_library_startup", "kmp_do_serial_initialize"]);
    let (one, other) = is_refusal.then(|| copies.next().zip(copies.next()))??;
    Some((
        format!(
            "Library clash: two OpenMP run-time libraries are loaded, {} and {}.",
            with_package(one),
            with_package(other)
        ),
        "The second aborted as it started.".to_owned(),
    ))
}

fn crossed(top: &[&Module]) -> Option<(String, String)> {
    let is_copy = |pair: &&[&Module]| {
        pair[0].name().starts_with("lib") && library_stem(pair[0].name()) == library_stem(pair[1].name())
    };
    let &[callee, caller] = top.windows(2).find(is_copy)? else { return None };
    let summary = format!(
        "Probably a library clash: {} called into another copy of itself, {}.",
        with_package(caller),
        with_package(callee)
    );
    Some((summary, format!("The stack crosses from {} to {}.", caller.path.display(), callee.path.display())))
}

fn misbound<'a>(crash: &Crash<'a>, module: &'a Module<'a>, top: &[&Module]) -> Option<(String, String)> {
    let modules = &crash.process.modules;
    let needed = declared(module, elf::DT_NEEDED);
    let answers_to = |other: &Module| needed.iter().any(|name| other.name().starts_with(name));
    let providers: Vec<_> = modules.iter().filter(|other| answers_to(other)).collect();
    let preloads = variable(crash, "LD_PRELOAD").unwrap_or_default();
    let is_deliberate = |Binding { symbol, target, .. }: &Binding| {
        INTERPOSED.iter().any(|start| symbol.starts_with(start))
            || preloads.contains(library_stem(target.name()))
            || *target.path == *crash.facts.executable
    };
    let bindings = bindings::of(crash, module);
    bindings.iter().filter(|binding| !answers_to(binding.target) && !is_deliberate(binding)).find_map(|binding| {
        let meant = if binding.has_own {
            module
        } else {
            providers.iter().find(|provider| provider.export(binding.symbol).is_some())?
        };
        // One package's libraries are built to be mixed, and a wrapper of libc's functions is no copy of libc.
        let is_one_package = meant.package().is_some_and(|package| Some(package) == binding.target.package());
        // One copy often serves in place of another without harm, so this matters only if one of them crashed.
        let is_involved = top.first().is_some_and(|first| [binding.target.path, meant.path].contains(&first.path));
        (crash.is_own(meant) && !is_one_package && is_involved).then_some(())?;
        let symbol = lastgasp_binary::demangle::symbol_name(binding.symbol.as_bytes());
        let instead =
            if binding.has_own { "its own".to_owned() } else { format!("the one in {}", with_package(meant)) };
        let summary = format!(
            "Probably a library clash: {} uses `{symbol}` from {}, not {instead}.",
            with_package(module),
            with_package(binding.target)
        );
        Some((
            summary,
            format!("The loader bound that import of {} to {}.", module.path.display(), binding.target.path.display()),
        ))
    })
}

/// `LD_LIBRARY_PATH` comes before a module's `RUNPATH`.
fn displaced(crash: &Crash, module: &Module, top: &[&Module]) -> Option<(String, String)> {
    let identity = |path: &Path| crash.process.files.identity(&locate(crash.process, path));
    let (search_path, origin) = (variable(crash, "LD_LIBRARY_PATH")?, module.path.parent()?.to_str()?);
    let own_path = declared(module, elf::DT_RUNPATH).join(":").replace("${ORIGIN}", origin).replace("$ORIGIN", origin);
    let search = |folders: &str, name: &str| {
        folders
            .split(':')
            .filter(|folder| !folder.is_empty())
            .map(|folder| Path::new(folder).join(name))
            .find(|path| identity(path).is_some())
    };
    declared(module, elf::DT_NEEDED).into_iter().find_map(|name| {
        let (bundled, found) = (search(&own_path, name)?, identity(&search(search_path, name)?));
        let loaded = top.first().filter(|loaded| identity(loaded.path) == found && identity(&bundled) != found)?;
        let summary = format!(
            "Probably a library clash: LD_LIBRARY_PATH gave {} the library {}, in place of the copy that came with it.",
            with_package(module),
            loaded.path.display()
        );
        Some((summary, format!("Its own copy is {}.", bundled.display())))
    })
}

fn variable<'a>(crash: &Crash<'a>, name: &str) -> Option<&'a str> {
    crash.facts.environment.iter().find_map(|entry| entry.strip_prefix(name)?.strip_prefix('='))
}
