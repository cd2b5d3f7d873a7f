//! Describes the CPU to a collector.

use lastgasp_wire::arch::{CpuidLeaf, describe_cpu};
use zerocopy::{FromZeros, IntoBytes};

/// Passes the two parts of a `CPU` record. It faults if the process has forbidden itself the CPUID instruction.
pub fn with_cpu_record(send: impl FnOnce(&[u8], &[u8])) {
    let (mut leaves, mut count) = ([CpuidLeaf::new_zeroed(); 16], 0);
    let cpu = describe_cpu(|leaf| {
        leaves[count] = leaf;
        count += 1;
    });
    send(cpu.as_bytes(), leaves[..count].as_bytes());
}
