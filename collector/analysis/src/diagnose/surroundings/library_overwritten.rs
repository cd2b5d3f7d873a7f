//! A loaded library was rewritten in place, which resets its code and data under the running process.

use crate::evidence::Crash;
use crate::evidence::words::finding;
use crate::process::Module;
use crate::trace::Layer;
use lastgasp_report::{Finding, Kind};
use lastgasp_snapshot::Origin;
use lastgasp_snapshot::cpu::MIN_PAGE_SIZE;

pub fn find(crash: &Crash) -> Option<Finding> {
    let is_overwritten = |module: &&Module| module.facts.origin == Origin::Overwritten;
    let near = crash.frames.iter().take(8).filter_map(|frame| frame.module());
    let involved =
        near.chain(crash.address().and_then(|address| crash.process.module_at(address))).find(is_overwritten);
    // The loader reads every library's tables, so a crash there counts. So does a wild jump, which leaves no stack to
    // go by.
    let in_loader = crash.leading(&[Layer::System, Layer::Standard]).iter().any(|frame| frame.is_in("ld-"));
    let is_lost = crash.trace.incomplete.is_some() && crash.frames.len() < 3;
    // The library's import slots hold file offsets again, so a call through one goes to a very low address.
    let is_offset_in = |module: &Module| {
        crash.address().is_some_and(|address| {
            (MIN_PAGE_SIZE..module.facts.range.end - module.facts.range.start).contains(&address)
        })
    };
    let module = involved
        .or_else(|| {
            crash
                .process
                .modules
                .iter()
                .find(is_overwritten)
                .filter(|module| in_loader || is_lost || is_offset_in(module))
        })
        .filter(|_| crash.signal.is_fault())?;
    let summary = format!(
        "{} was overwritten while it was loaded, which destroyed its code and data in this process.",
        module.path.display()
    );
    let evidence = "Its memory holds the file's values again, not those that the loader put there.".to_owned();
    finding(
        Kind::LibraryOverwritten,
        summary,
        [evidence],
        "restart after a rebuild, and replace libraries by renaming (`mv`, `install`), not with `cp`.",
    )
}
