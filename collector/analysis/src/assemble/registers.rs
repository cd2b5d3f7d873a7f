//! Completes a thread's registers, and says what they mean.

use crate::arch::{ExtendedRegister, Meaning};
use crate::process::Process;
use crate::values::{float, quoted_c_string};
use foldhash::HashMap;
use lastgasp_report::Thread;

/// Any further threads belong to a pool, and get only their flags decoded.
const ANNOTATED_THREADS: usize = 64;

/// Only the first thread gets its floating-point and vector registers, which are ten times the size of the others.
pub fn describe(process: &Process, threads: &mut [Thread]) {
    let (snapshot, arch) = (process.snapshot, process.arch());
    if snapshot.facts.not_dumpable {
        return;
    }
    let (mut targets, abi) = (HashMap::default(), arch.abi());
    for (index, (thread, shown)) in snapshot.threads.iter().zip(threads).enumerate() {
        shown.registers.notes.extend(arch.flags(thread).map(|(name, note)| (name.to_owned(), note)));
        for (&name, value) in abi.names.iter().zip(thread.registers.general()).filter(|_| index < ANNOTATED_THREADS) {
            let may_be_text = name != abi.name(abi.pc) && name != abi.name(abi.sp);
            let note = targets.entry((value, may_be_text)).or_insert_with(|| target(process, value, may_be_text));
            shown.registers.notes.extend(note.clone().map(|note| (name.to_owned(), note)));
        }
        if index == 0 {
            arch.extended_registers(process, &thread.extended_state)
                .into_iter()
                .for_each(|register| add(shown, register));
        }
    }
}

/// What `address` points to.
fn target(process: &Process, address: u64, may_be_text: bool) -> Option<String> {
    let snapshot = process.snapshot;
    let mapping = snapshot.maps.at(address)?;
    let symbol = process.name_of(address);
    let is_code = mapping.executable && symbol.is_some();
    let in_module =
        || process.module_at(address).map(|module| format!("{}+{:#x}", module.name(), module.to_file(address)));
    let on_stack = || {
        let owner = snapshot.threads.iter().find(|thread| mapping.range.contains(&thread.registers.sp()))?;
        let end = Some(owner.registers.thread_descriptor()).filter(|end| mapping.range.contains(end));
        (*mapping.path != *"[heap]" && end.is_none_or(|end| address < end))
            .then(|| format!("stack of thread {}", owner.id))
    };
    let place = symbol.or_else(in_module).or_else(on_stack).unwrap_or_else(|| match mapping.path.file_name() {
        Some(name) => name.to_string_lossy().trim_matches(['[', ']']).to_owned(),
        None => format!("anonymous memory, {}", mapping.permissions()),
    });
    Some(match quoted_c_string(process, address).filter(|_| may_be_text && !is_code) {
        Some(text) => format!("<{place}> {text}"),
        None => format!("<{place}>"),
    })
}

fn add(thread: &mut Thread, ExtendedRegister { name, bytes, meaning }: ExtendedRegister) {
    let note = match meaning {
        Meaning::None => None,
        Meaning::Text(text) => Some(text),
        Meaning::Float { exponent_bits, bits } => Some(float(little_endian(&bytes), exponent_bits, bits)),
        Meaning::Vector => lanes(&bytes),
    };
    let (lanes, rest) = bytes.as_chunks::<16>();
    // A vector keeps whole lanes of 128 bits, by which redaction knows it.
    let used = lanes.iter().rev().skip_while(|&&lane| lane == [0; 16]);
    let digits = hex::encode(used.flat_map(|lane| lane.iter().rev().copied()).collect::<Vec<_>>());
    let value = if digits.is_empty() { format!("{:#x}", little_endian(rest)) } else { format!("0x{digits}") };
    thread.registers.values.insert(name.clone(), value);
    thread.registers.notes.extend(note.map(|note| (name, note)));
}

/// Reads a vector's lanes, up to the last that is not zero, in each floating-point format that makes them all of everyday size.
fn lanes(bytes: &[u8]) -> Option<String> {
    let used = bytes.iter().rposition(|&byte| byte != 0)? + 1;
    let read_as = |(name, size, exponent_bits): (&str, usize, u32)| {
        let (bits, bias) = (8 * size as u32, (1_u128 << (exponent_bits - 1)) - 1);
        let lanes = bytes[..used.next_multiple_of(size)].chunks(size).map(little_endian);
        let is_everyday =
            |lane: u128| lane == 0 || (lane >> (bits - 1 - exponent_bits) & (2 * bias + 1)).abs_diff(bias) < 50;
        let texts: Option<Vec<_>> =
            lanes.map(|lane| is_everyday(lane).then(|| float(lane, exponent_bits, bits))).collect();
        Some(format!("{name} {{{}}}", texts?.join(", ")))
    };
    let readings: Vec<_> = [("double", 8, 11), ("float", 4, 8)].into_iter().filter_map(read_as).collect();
    Some(readings.join(" or ")).filter(|note| !note.is_empty())
}

fn little_endian(bytes: &[u8]) -> u128 {
    bytes.iter().rev().fold(0, |value, &byte| value << 8 | u128::from(byte))
}
