//! The CPU features that instructions need, and whether a CPU has them.

use crate::arch::{NeededFeature, Support};
use crate::process::Process;
use iced_x86::{CpuidFeature as Id, EncodingKind, Instruction};
use lastgasp_snapshot::cpu::Model;
use lastgasp_snapshot::cpu::x86_64::Cpuid;

/// A leaf, a subleaf and one of `eax` to `edx`.
type Word = (u32, u32, usize);
const BASIC: Word = (1, 0, 2);
const SEVEN_B: Word = (7, 0, 1);
const SEVEN_C: Word = (7, 0, 2);
const SEVEN_D: Word = (7, 0, 3);
const SEVEN_ONE_A: Word = (7, 1, 0);
const SEVEN_ONE_D: Word = (7, 1, 3);
const AMD_C: Word = (0x8000_0001, 0, 2);
const AMD_D: Word = (0x8000_0001, 0, 3);

// The bits of XCR0 by which the kernel turns on each set of registers.
const YMM: u64 = 0x6;
const ZMM: u64 = 0xe6;
const TILES: u64 = 0x6_0000;

/// Each feature's bit in CPUID, and the x86-64 level that brings it, or 0.
#[rustfmt::skip]
const FEATURES: [(Id, Word, u32, u8); 64] = [
    (Id::SSE3, BASIC, 0, 2), (Id::SSSE3, BASIC, 9, 2), (Id::CMPXCHG16B, BASIC, 13, 2), (Id::SSE4_1, BASIC, 19, 2),
    (Id::SSE4_2, BASIC, 20, 2), (Id::POPCNT, BASIC, 23, 2),
    (Id::FMA, BASIC, 12, 3), (Id::MOVBE, BASIC, 22, 3), (Id::XSAVE, BASIC, 26, 3), (Id::AVX, BASIC, 28, 3),
    (Id::F16C, BASIC, 29, 3), (Id::BMI1, SEVEN_B, 3, 3), (Id::AVX2, SEVEN_B, 5, 3), (Id::BMI2, SEVEN_B, 8, 3),
    (Id::LZCNT, AMD_C, 5, 3),
    (Id::AVX512F, SEVEN_B, 16, 4), (Id::AVX512DQ, SEVEN_B, 17, 4), (Id::AVX512CD, SEVEN_B, 28, 4),
    (Id::AVX512BW, SEVEN_B, 30, 4), (Id::AVX512VL, SEVEN_B, 31, 4),
    (Id::PCLMULQDQ, BASIC, 1, 0), (Id::AES, BASIC, 25, 0), (Id::RDRAND, BASIC, 30, 0),
    (Id::FSGSBASE, SEVEN_B, 0, 0), (Id::RTM, SEVEN_B, 11, 0), (Id::HLE_or_RTM, SEVEN_B, 11, 0), (Id::RDSEED, SEVEN_B, 18, 0),
    (Id::ADX, SEVEN_B, 19, 0), (Id::AVX512_IFMA, SEVEN_B, 21, 0), (Id::CLFLUSHOPT, SEVEN_B, 23, 0), (Id::CLWB, SEVEN_B, 24, 0),
    (Id::AVX512PF, SEVEN_B, 26, 0), (Id::AVX512ER, SEVEN_B, 27, 0), (Id::SHA, SEVEN_B, 29, 0),
    (Id::AVX512_VBMI, SEVEN_C, 1, 0), (Id::PKU, SEVEN_C, 4, 0), (Id::WAITPKG, SEVEN_C, 5, 0), (Id::AVX512_VBMI2, SEVEN_C, 6, 0),
    (Id::GFNI, SEVEN_C, 8, 0), (Id::VAES, SEVEN_C, 9, 0), (Id::VPCLMULQDQ, SEVEN_C, 10, 0), (Id::AVX512_VNNI, SEVEN_C, 11, 0),
    (Id::AVX512_BITALG, SEVEN_C, 12, 0), (Id::AVX512_VPOPCNTDQ, SEVEN_C, 14, 0), (Id::RDPID, SEVEN_C, 22, 0),
    (Id::MOVDIRI, SEVEN_C, 27, 0), (Id::MOVDIR64B, SEVEN_C, 28, 0),
    (Id::AVX512_VP2INTERSECT, SEVEN_D, 8, 0), (Id::SERIALIZE, SEVEN_D, 14, 0), (Id::AMX_BF16, SEVEN_D, 22, 0),
    (Id::AVX512_FP16, SEVEN_D, 23, 0), (Id::AMX_TILE, SEVEN_D, 24, 0), (Id::AMX_INT8, SEVEN_D, 25, 0),
    (Id::AVX_VNNI, SEVEN_ONE_A, 4, 0), (Id::AVX512_BF16, SEVEN_ONE_A, 5, 0), (Id::AMX_FP16, SEVEN_ONE_A, 21, 0),
    (Id::AVX_IFMA, SEVEN_ONE_A, 23, 0), (Id::AVX_VNNI_INT8, SEVEN_ONE_D, 4, 0),
    (Id::SSE4A, AMD_C, 6, 0), (Id::XOP, AMD_C, 11, 0), (Id::FMA4, AMD_C, 16, 0), (Id::TBM, AMD_C, 21, 0),
    (Id::RDTSCP, AMD_D, 27, 0), (Id::D3NOW, AMD_D, 31, 0),
];

/// Linux lets a process use AMX only after it has asked to.
const TILES_NOT_SET_UP: Support = Support::NotSetUp {
    step: "ask the kernel for it or configure its tiles",
    advice: "call arch_prctl(ARCH_REQ_XCOMP_PERM) and `ldtilecfg` first.",
};

/// Of the features beyond plain x86-64 that the instruction needs, the one that the processor supports least.
pub fn needed_feature(process: &Process, instruction: &Instruction) -> Option<NeededFeature> {
    let cpu = process.snapshot.facts.cpu.as_ref().and_then(Model::x86_64);
    let is_extension = |id: &&Id| listed(**id).is_some() || instruction.encoding() != EncodingKind::Legacy;
    let features = instruction.cpuid_features().iter().filter(is_extension);
    let supports = features.map(|&id| (id, cpu.map_or(Support::Unknown, |cpu| support(cpu, id))));
    let (id, support) = supports.max_by_key(|&(_, support)| support).filter(|_| !instruction.is_invalid())?;

    let (name, present) = (name(id), cpu.and_then(level));
    let needed = listed(id).map(|feature| feature.3).filter(|&level| level > 0);
    let build_target = level_name(present.or(needed.map(|level| level - 1)).unwrap_or(1));
    let evidence = [
        needed.map(|level| format!("{name} comes with {}.", level_name(level))),
        present.map(|level| format!("By CPUID and XCR0 in the process, this CPU runs {}.", level_name(level))),
    ];
    let (build_option, evidence) = (format!("-march={build_target}"), evidence.into_iter().flatten().collect());
    Some(NeededFeature { name, support, build_target, build_option, evidence })
}

/// The highest x86-64 level, from 1 to 4, all of whose features work.
pub fn level(cpu: &Cpuid) -> Option<u8> {
    cpu.leaf(1, 0)?;
    let missing = FEATURES.iter().filter(|feature| feature.3 > 0 && support(cpu, feature.0) != Support::Present);
    Some(missing.map(|feature| feature.3 - 1).min().unwrap_or(4))
}

/// The name that `-march` takes.
pub fn level_name(level: u8) -> String {
    if level > 1 { format!("x86-64-v{level}") } else { "x86-64".to_owned() }
}

fn listed(id: Id) -> Option<&'static (Id, Word, u32, u8)> {
    FEATURES.iter().find(|feature| feature.0 == id)
}

fn name(id: Id) -> String {
    format!("{id:?}")
        .replace("SSE4_", "SSE4.")
        .replace("AVX512", "AVX-512")
        .replace("HLE_or_", "")
        .replace("D3NOW", "3DNow!")
        .replace('_', "-")
}

fn support(cpu: &Cpuid, id: Id) -> Support {
    let Some(&(_, (leaf, subleaf, register), bit, _)) = listed(id).filter(|_| cpu.leaf(1, 0).is_some()) else {
        return Support::Unknown;
    };
    let state = match format!("{id:?}") {
        name if name.starts_with("AMX") => TILES,
        name if name.starts_with("AVX512") => ZMM,
        name if ["AVX", "FMA", "F16C", "XOP", "V"].iter().any(|prefix| name.starts_with(prefix)) => YMM,
        _ => u64::from(id == Id::XSAVE),
    };
    match cpu.leaf(leaf, subleaf).is_some_and(|words| words[register] >> bit & 1 == 1) {
        false => Support::Absent,
        true if cpu.xcr0 & state != state => Support::TurnedOff,
        true if state == TILES => TILES_NOT_SET_UP,
        true => Support::Present,
    }
}
