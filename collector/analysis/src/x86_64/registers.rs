//! The registers of one frame, of which outer frames know only some.

use gimli::{Register, X86_64};

pub const PC: Register = X86_64::RA;
pub const SP: Register = X86_64::RSP;
pub const FP: Register = X86_64::RBP;
/// What a function must leave as its caller had it.
const PRESERVED: [Register; 6] = [X86_64::RBX, FP, X86_64::R12, X86_64::R13, X86_64::R14, X86_64::R15];

pub fn is_preserved(register: Register) -> bool {
    PRESERVED.contains(&register)
}

/// Of a general register, or of its low part.
pub fn dwarf_number(register: iced_x86::Register) -> Option<Register> {
    const NUMBERS: [u16; 16] = [0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15];
    let is_high_byte = (iced_x86::Register::AH..=iced_x86::Register::BH).contains(&register);
    (register.is_gpr() && !is_high_byte).then(|| Register(NUMBERS[register.full_register().number()]))
}

/// By DWARF's register numbers.
#[derive(Clone, Copy, Debug, Default)]
pub struct Registers {
    values: [u64; 17],
    known: u32,
}

impl Registers {
    pub fn of_thread(registers: &lastgasp_snapshot::cpu::Registers) -> Self {
        Self { values: registers.general().try_into().unwrap_or_default(), known: u32::MAX }
    }

    pub fn get(&self, register: Register) -> Option<u64> {
        self.values.get(usize::from(register.0)).copied().filter(|_| self.known & 1 << register.0 != 0)
    }

    pub fn set(&mut self, register: Register, value: Option<u64>) {
        if let Some(slot) = self.values.get_mut(usize::from(register.0)) {
            *slot = value.unwrap_or_default();
            self.known = self.known & !(1 << register.0) | u32::from(value.is_some()) << register.0;
        }
    }

    /// Those that the caller had too, unless the unwind information says that they were saved.
    pub fn preserved_by_calls(&self) -> Self {
        Self { known: self.known & PRESERVED.iter().fold(0, |mask, register| mask | 1 << register.0), ..*self }
    }
}
