//! Completes a thread's registers, and says what they mean.

use super::ExtendedState;
use super::registers::{PC, SP};
use crate::process::Process;
use crate::values::{float, quoted_c_string};
use foldhash::HashMap;
use lastgasp_report::Thread;
use lastgasp_snapshot::cpu::x86_64::GENERAL_NAMES;

/// The threads after so many are a pool's, and get only their flags decoded.
const ANNOTATED_THREADS: usize = 64;

// The names of bits, from the lowest.
const FLAGS: &str = "CF - PF - AF - ZF SF TF IF DF OF - - NT - RF VM AC VIF VIP ID";
const MXCSR: &str = "IE DE ZE OE UE PE DAZ IM DM ZM OM UM PM - - FZ";
const X87_CONTROL: &str = "IM DM ZM OM UM PM";
const X87_STATUS: &str = "IE DE ZE OE UE PE SF ES C0 C1 C2 - - - C3 B";
const ROUNDING: [&str; 4] = ["to nearest", "down", "up", "toward zero"];

/// Only the first thread gets its x87, vector and mask registers, which are ten times the size of the others.
pub fn describe_registers(process: &Process, threads: &mut [Thread]) {
    let snapshot = process.snapshot;
    if snapshot.facts.not_dumpable {
        return;
    }
    let mut targets = HashMap::default();
    for (index, (thread, shown)) in snapshot.threads.iter().zip(threads).enumerate() {
        shown
            .register_notes
            .insert("eflags".to_owned(), set_bits(FLAGS, thread.registers.x86_64().map_or(0, |it| it.eflags)));
        for (name, value) in
            GENERAL_NAMES.into_iter().zip(thread.registers.general()).filter(|_| index < ANNOTATED_THREADS)
        {
            let is_place = [PC, SP].iter().any(|register| GENERAL_NAMES[usize::from(register.0)] == name);
            let note = targets.entry((value, is_place)).or_insert_with(|| target(process, value, is_place));
            shown.register_notes.extend(note.clone().map(|note| (name.to_owned(), note)));
        }
        if let Some(state) =
            ExtendedState::new(&thread.extended_state, snapshot.facts.cpu.as_ref()).filter(|_| index == 0)
        {
            add_x87(shown, &state);
            add_vectors(shown, &state);
        }
    }
}

/// What `address` points to. `is_place` says that the bytes there are no string.
fn target(process: &Process, address: u64, is_place: bool) -> Option<String> {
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
    Some(match quoted_c_string(process, address).filter(|_| !is_place && !is_code) {
        Some(text) => format!("<{place}> {text}"),
        None => format!("<{place}>"),
    })
}

fn set_bits(names: &str, value: u64) -> String {
    let set = names.split(' ').enumerate().filter(|&(bit, name)| value >> bit & 1 == 1 && name != "-");
    set.fold("[ ".to_owned(), |text, (_, name)| text + name + " ") + "]"
}

fn add(thread: &mut Thread, name: &str, bytes: &[u8], note: Option<String>) {
    let (lanes, rest) = bytes.as_chunks::<16>();
    // A vector keeps whole lanes of 128 bits, by which redaction knows it.
    let used = lanes.iter().rev().skip_while(|&&lane| lane == [0; 16]);
    let digits = hex::encode(used.flat_map(|lane| lane.iter().rev().copied()).collect::<Vec<_>>());
    let value = if digits.is_empty() { format!("{:#x}", little_endian(rest)) } else { format!("0x{digits}") };
    thread.registers.insert(name.to_owned(), value);
    thread.register_notes.extend(note.map(|note| (name.to_owned(), note)));
}

fn add_x87(thread: &mut Thread, state: &ExtendedState) {
    let [control, status, in_use] = state.x87_words();
    let top = usize::from(status >> 11 & 7);
    for (number, bytes) in (0..8).map_while(|number| state.x87(number)).enumerate() {
        let is_empty = in_use >> ((top + number) % 8) & 1 == 0;
        let note = if is_empty { "empty".to_owned() } else { float(little_endian(&bytes), 15, 80) };
        add(thread, &format!("st{number}"), &bytes, Some(note));
    }
    let precision = ["24-bit", "reserved", "53-bit", "64-bit"][usize::from(control >> 8 & 3)];
    let rounding = ROUNDING[usize::from(control >> 10 & 3)];
    let masks = set_bits(X87_CONTROL, control.into());
    add(thread, "fctrl", &control.to_le_bytes(), Some(format!("{masks} {precision} precision, round {rounding}")));
    add(thread, "fstat", &status.to_le_bytes(), Some(format!("{} top {top}", set_bits(X87_STATUS, status.into()))));
}

fn add_vectors(thread: &mut Thread, state: &ExtendedState) {
    let mxcsr = state.mxcsr();
    let note = format!("{} round {}", set_bits(MXCSR, mxcsr.into()), ROUNDING[mxcsr as usize >> 13 & 3]);
    add(thread, "mxcsr", &mxcsr.to_le_bytes(), Some(note));
    for (number, bytes) in (0..32).map_while(|number| state.vector(number)).enumerate() {
        let letter = match bytes.len() {
            16 => 'x',
            32 => 'y',
            _ => 'z',
        };
        add(thread, &format!("{letter}mm{number}"), &bytes, lanes(&bytes));
    }
    for (number, bytes) in (0..8).map_while(|number| state.mask(number)).enumerate() {
        add(thread, &format!("k{number}"), &bytes, None);
    }
}

/// Its lanes up to the last that is not zero, in each floating-point format in which all are of everyday size.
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
