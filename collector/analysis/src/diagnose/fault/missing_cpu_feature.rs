//! An instruction that this CPU does not have.

use crate::arch::{Support, cpu_level, level_name};
use crate::evidence::Crash;
use crate::evidence::words::finding;
use lastgasp_report::{Finding, Kind};

pub fn find(crash: &Crash) -> Option<Finding> {
    let cpu = crash.facts.cpu.as_ref();
    let need = crash.is_fault(libc::SIGILL).then(|| crash.fault.need(cpu))??;
    let verdict = match need.support {
        Support::Present => return None,
        Support::Absent => "which this CPU lacks",
        Support::Unknown => "which this CPU probably lacks",
        Support::TurnedOff => "which this CPU has but the kernel or hypervisor has turned off",
        Support::NotRequested => {
            "which this CPU has, but the process probably did not ask the kernel for it or configure its tiles"
        }
    };
    let summary = format!(
        "Illegal instruction: `{}` in {} needs {}, {verdict}.",
        crash.fault.mnemonic()?,
        crash.site(),
        need.name
    );

    let level = cpu.and_then(cpu_level);
    let target = level_name(level.or(need.level.map(|level| level - 1)).unwrap_or(1));
    let is_generated = crash.maps.at(crash.fault.address).is_some_and(|code| !code.is_file() || code.deleted);
    let advice = match crash.blame.as_ref().and_then(|blame| blame.package.as_ref()) {
        _ if need.support == Support::NotRequested => {
            "call arch_prctl(ARCH_REQ_XCOMP_PERM) and `ldtilecfg` first.".to_owned()
        }
        _ if is_generated => {
            let variables: Vec<_> = crash.runtimes.iter().map(|runtime| runtime.vocabulary().cpu_variable).collect();
            format!(
                "this code was compiled at run time for another CPU: clear the compiler's cache, and check {}.",
                variables.join(" or ")
            )
        }
        Some(package) => {
            format!("replace {} with a build for {target}, or run on a CPU with {}.", package.name, need.name)
        }
        None => format!("rebuild it with -march={target}, or run on a CPU with {}.", need.name),
    };
    let evidence = [
        need.level.map(|level| format!("{} comes with {}.", need.name, level_name(level))),
        level.map(|level| format!("By CPUID and XCR0 in the process, this CPU runs {}.", level_name(level))),
    ];
    finding(Kind::MissingCpuFeature, summary, evidence.into_iter().flatten(), advice)
}
