//! Code or data of a library was used after `dlclose`.

use crate::evidence::Crash;
use crate::evidence::words::finding;
use lastgasp_report::{AccessKind, Finding, Kind};

pub fn find(crash: &Crash) -> Option<Finding> {
    let is_jump = crash.access() == Some(AccessKind::Execute);
    let is_gone =
        |&address: &u64| if is_jump { !crash.maps.is_executable(address) } else { crash.maps.at(address).is_none() };
    let address = crash.address().filter(is_gone)?;
    let library = crash.facts.unloaded_libraries.iter().rfind(|library| library.range.contains(&address))?;
    let deed = if is_jump { "ran code of" } else { "used data of" };
    let summary = format!("{} {deed} {}, which had been unloaded.", crash.site(), library.path);
    let evidence = format!("Until `dlclose`, that library was at {:#x}-{:#x}.", library.range.start, library.range.end);
    let advice =
        "keep the library loaded (RTLD_NODELETE), or drop its callbacks, threads and objects before `dlclose`.";
    finding(Kind::UnloadedLibrary, summary, crash.access_evidence().into_iter().chain([evidence]), advice)
}
