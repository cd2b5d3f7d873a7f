//! Damaged debug info, memory or notes cost details, not the report. `FUZZ_ROUNDS` and `FUZZ_SEED` make this a fuzzer.

use super::program;
use lastgasp_tests::*;
use object::{Object, ObjectSection, ObjectSegment};
use std::fs;
use std::ops::Range;
use std::path::Path;

/// A round's mutations lie this near each other, so that they can combine.
const SPREAD: usize = 2048;

#[test]
fn damaged_c() {
    fuzz(program("kinds.c").compiler("clang").flags("-O2"));
}

#[test]
fn damaged_optimized_c() {
    fuzz(program("optimized.c").flags("-O2"));
}

#[test]
fn damaged_cpp() {
    fuzz(program("kinds.cpp").flags("-O2"));
}

#[test]
fn damaged_rust() {
    fuzz(program("kinds.rs").flags("-O"));
}

/// Damages the program headers, threads, auxiliary vector, mapped files and facts of a kernel core and of a snapshot.
#[test]
fn damaged_notes() {
    let (sandbox, executable) = (Sandbox::new(), program("kinds.c").compile());
    let core = sandbox.core_of(&mut sandbox.command(&executable));
    sandbox.run(&executable).finish();
    sandbox.lastgasp(["export", "--format", "core", "-o", "snapshot"]).succeed();
    let sound = [core, sandbox.path().join("snapshot")].map(|path| fs::read(path).unwrap());

    let (first, mut reports) = (setting("FUZZ_SEED", 0), 0);
    for seed in first..first + 4 * setting("FUZZ_ROUNDS", 16) {
        let (mut random, mut file) = (Random(seed), sound[seed as usize % 2].clone());
        let memory = object::File::parse(&file[..]).unwrap().segments().next().unwrap().file_range().0 as usize;
        damage(&mut file[..memory], [1, 4, 8][random.below(3)], &mut random);
        let outcome = import_under_limits(&sandbox, &sandbox.write("damaged", file));
        let is_refusal = outcome.status.code() == Some(1) && outcome.stderr.starts_with("lastgasp: cannot import");
        assert!(is_refusal || outcome.status.success() && outcome.stderr.is_empty(), "FUZZ_SEED={seed}: {outcome}");
        reports += usize::from(!is_refusal);
    }
    assert!(reports > 0, "every file was refused");
}

fn import_under_limits(sandbox: &Sandbox, core: &Path) -> Outcome {
    fs::remove_dir_all(sandbox.store()).ok();
    let mut import = sandbox.command("prlimit");
    // Each version of a file would leave tables in the shared cache.
    import.env("XDG_CACHE_HOME", sandbox.path().join("cache"));
    import.args(["--data=1000000000", "--cpu=20"]).arg(binary()).arg("import").arg(core).finish()
}

fn fuzz(build: Build) {
    let sandbox = Sandbox::new();
    let executable = sandbox.copy(&build.compile());
    let core = sandbox.core_of(&mut sandbox.command(&executable));
    let (sound_file, sound_core) = (fs::read(&executable).unwrap(), fs::read(&core).unwrap());
    let analyse = |what: &str| {
        let outcome = import_under_limits(&sandbox, &core);
        assert!(outcome.status.success() && !outcome.stderr.contains("panicked"), "{what}: {outcome}");
        sandbox.lastgasp(["show", "--json"]).json()
    };
    let sound = analyse("undamaged");
    let (sections, memory) = (debug_sections(&sound_file), live_memory(&sound_core, &sound));

    let (first, mut changed) = (setting("FUZZ_SEED", 0), 0);
    for seed in first..first + setting("FUZZ_ROUNDS", 16) {
        let (mut random, mut file, mut image) = (Random(seed), sound_file.clone(), sound_core.clone());
        let damages_memory = seed % 4 == 0;
        for _ in 0..=random.below(4) {
            match damages_memory {
                true => damage(&mut image[memory[random.below(memory.len())].clone()], 8, &mut random),
                false => damage(&mut file[sections[random.below(sections.len())].clone()], 1, &mut random),
            }
        }
        fs::write(&executable, file).unwrap();
        fs::write(&core, image).unwrap();
        let report = analyse(&format!("FUZZ_SEED={seed}"));
        let kept = if damages_memory { 1 } else { usize::MAX };
        assert!(addresses(&report).take(kept).eq(addresses(&sound).take(kept)), "FUZZ_SEED={seed} lost frames");
        assert!(!report["notes"].to_string().contains("failed"), "FUZZ_SEED={seed}: {}", report["notes"]);
        changed += usize::from(frames(&report) != frames(&sound));
    }
    eprintln!("{changed} rounds changed the report");
    assert!(changed > 0, "no damage reached what the report is made from");
}

/// The addresses of the frames that are on the machine's stack.
fn addresses(report: &Value) -> impl Iterator<Item = &Value> {
    let is_real = |frame: &&Value| frame["inlined"] == false && frame["found_by"] != "tail-call";
    frames(report).iter().filter(is_real).map(|frame| &frame["address"])
}

/// The start of each debug section, which is the program's own part. `.debug_info` is read most, so it is listed more often.
fn debug_sections(file: &[u8]) -> Vec<Range<usize>> {
    let file = object::File::parse(file).unwrap();
    let ranges = file.sections().filter(|section| section.name().unwrap().starts_with(".debug_")).flat_map(|section| {
        let (start, size) = section.file_range().unwrap();
        let weight = if section.name() == Ok(".debug_info") { 8 } else { 1 };
        std::iter::repeat_n(start as usize..(start + size.min(128 << 10)) as usize, weight)
    });
    ranges.filter(|range| range.len() > 16).collect()
}

/// Where the core has the innermost frames, and the blocks of the heap that are in use.
fn live_memory(core: &[u8], report: &Value) -> Vec<Range<usize>> {
    let file = object::File::parse(core).unwrap();
    let sp = address(&report["threads"][0]["registers"]["rsp"]);
    // A core does not name the heap, which comes right after the program.
    let heap = items(&report["memory_map"]).iter().find(|region| region["path"].is_null()).unwrap();
    let ranges = file.segments().filter_map(|segment| {
        let (start, size) = segment.file_range();
        let (start, end) = (start as usize, (start + size) as usize);
        if address(&heap["start"]) == segment.address() {
            let last = start + core[start..end - 8].iter().rposition(|&byte| byte != 0)?.next_multiple_of(8);
            return Some(start.max(last.saturating_sub(2 * SPREAD))..last);
        }
        let top = start + sp.checked_sub(segment.address()).filter(|&offset| offset < size)? as usize;
        Some(top..end.min(top + SPREAD))
    });
    ranges.collect()
}

/// Copying a nearby reference or pointer over another is what makes cycles.
fn damage(bytes: &mut [u8], alignment: usize, random: &mut Random) {
    let start = random.below(bytes.len() - 8) / alignment * alignment;
    let start = start.saturating_sub(SPREAD / 2);
    let window = (bytes.len() - 8 - start).min(SPREAD);
    for _ in 0..=random.below(12) {
        let [to, from] = [(); 2].map(|()| start + random.below(window) / alignment * alignment);
        let size = alignment.max(1 << random.below(3));
        match random.below(4) {
            0 => bytes[to..to + size].fill([0, 0xff, 0x7f, 0x80][random.below(4)]),
            1 => bytes[to + random.below(size)] ^= 1 << random.below(8),
            2 => bytes[to] = random.below(256) as u8,
            _ => bytes.copy_within(from..from + size, to),
        }
    }
}
