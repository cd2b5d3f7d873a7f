//! The x87, vector and mask registers in an `XSAVE` or `FXSAVE` area.

use crate::process::Process;
use lastgasp_snapshot::Memory;
use lastgasp_snapshot::cpu::Model;
use lastgasp_snapshot::cpu::x86_64::extended_state::{self, FXSAVE_SIZE};
use lastgasp_snapshot::cpu::x86_64::{Cpuid, signal_frame};

// The numbers of the area's components.
const X87: u32 = 0;
const SSE: u32 = 1;
const YMM_HIGH: u32 = 2;
const MASKS: u32 = 5;
const ZMM_HIGH: u32 = 6;
const ZMM_UPPER_16: u32 = 7;

/// The end of the last of those components on Intel's processors. AMD's leave no gap for MPX, and end sooner.
const INTEL_SIZE: usize = 2688;

/// The area that a signal frame saved. `frame` is the stack pointer of its trampoline.
pub fn saved_by_signal(memory: &dyn Memory, frame: u64) -> Option<Vec<u8>> {
    let address = signal_frame::extended_state_address(memory, frame)?;
    Some(extended_state::from_signal_frame(&memory.some_bytes(address, INTEL_SIZE)))
}

pub struct ExtendedState<'a> {
    area: &'a [u8],
    cpuid: Option<&'a Cpuid>,
}

impl<'a> ExtendedState<'a> {
    pub fn new(process: &'a Process, area: &'a [u8]) -> Option<Self> {
        let cpuid = process.snapshot.facts.cpu.as_ref().and_then(Model::x86_64);
        (area.len() >= FXSAVE_SIZE).then_some(Self { area, cpuid })
    }

    /// The register that has this number in DWARF.
    pub fn register(&self, register: gimli::Register) -> Option<Vec<u8>> {
        match usize::from(register.0) {
            number @ 17..=32 => self.vector(number - 17),
            number @ 33..=40 => self.x87(number - 33),
            number @ 67..=82 => self.vector(number - 67 + 16),
            number @ 118..=125 => self.mask(number - 118),
            _ => None,
        }
    }

    /// A vector register, at the full width that the processor has.
    pub fn vector(&self, number: usize) -> Option<Vec<u8>> {
        if number >= 16 {
            return self.part(ZMM_UPPER_16, (number - 16) * 64, 64);
        }
        let mut bytes = self.part(SSE, 160 + number * 16, 16)?;
        let wider = [(YMM_HIGH, 16), (ZMM_HIGH, 32)].into_iter();
        bytes.extend(wider.map_while(|(component, size)| self.part(component, number * size, size)).flatten());
        Some(bytes)
    }

    pub fn mask(&self, number: usize) -> Option<Vec<u8>> {
        self.part(MASKS, number * 8, 8)
    }

    /// `number` counts from the top of the x87 stack.
    pub fn x87(&self, number: usize) -> Option<Vec<u8>> {
        self.part(X87, 32 + number * 16, 10)
    }

    /// The control word, the status word, and a bit for each physical register that is in use.
    pub fn x87_words(&self) -> [u16; 3] {
        let word = |offset: usize| u16::from_le_bytes([self.area[offset], self.area[offset + 1]]);
        if self.is_initial(X87) { [0x37f, 0, 0] } else { [word(0), word(2), word(4) & 0xff] }
    }

    pub fn mxcsr(&self) -> u32 {
        self.word(24).unwrap_or_default() as u32
    }

    fn word(&self, offset: usize) -> Option<u64> {
        Some(u64::from_le_bytes(*self.area.get(offset..)?.first_chunk()?))
    }

    /// The processor does not save a component that is in its initial state, so the area holds stale bytes there.
    fn is_initial(&self, component: u32) -> bool {
        self.word(FXSAVE_SIZE).is_some_and(|in_use| in_use & 1 << component == 0)
    }

    fn part(&self, component: u32, offset: usize, size: usize) -> Option<Vec<u8>> {
        let bytes = self.area.get(self.start(component)? + offset..)?.get(..size)?;
        Some(if self.is_initial(component) { vec![0; size] } else { bytes.to_vec() })
    }

    fn start(&self, component: u32) -> Option<usize> {
        if component <= SSE {
            return Some(0);
        }
        self.word(extended_state::SOFTWARE_BYTES.start).filter(|enabled| enabled & 1 << component != 0)?;
        let by_cpuid = self.cpuid.and_then(|cpuid| cpuid.leaf(0xd, component)).map(|[_, offset, ..]| offset as usize);
        let gap = if self.area.len() >= INTEL_SIZE { 256 } else { 0 };
        Some(by_cpuid.filter(|&offset| offset != 0).unwrap_or(match component {
            YMM_HIGH => 576,
            MASKS => 832 + gap,
            ZMM_HIGH => 896 + gap,
            _ => 1408 + gap,
        }))
    }
}
