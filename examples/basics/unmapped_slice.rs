// A slice that outlived its mapping. Rust's own SIGSEGV handler sees the fault first.
//
// signal: SIGSEGV SEGV_MAPERR
// top: unmapped_slice::Table::first at self.rows[0]
// next: unmapped_slice::main at table.first()
// frame: std::rt::lang_start*
// frame: main
use std::ffi::c_void;

unsafe extern "C" {
    fn mmap(address: *mut c_void, size: usize, protection: i32, flags: i32, file: i32, offset: i64) -> *mut c_void;
    fn munmap(address: *mut c_void, size: usize) -> i32;
}

const SIZE: usize = 1 << 20;
const READ_WRITE: i32 = 0x3;
const PRIVATE_ANONYMOUS: i32 = 0x22;

struct Table<'a> {
    rows: &'a [u64],
}

impl Table<'_> {
    fn first(&self) -> u64 {
        self.rows[0]
    }
}

fn main() {
    // Unsound on purpose: the mapping is gone before the slice is read.
    let table = unsafe {
        let mapping = mmap(std::ptr::null_mut(), SIZE, READ_WRITE, PRIVATE_ANONYMOUS, -1, 0);
        munmap(mapping, SIZE);
        Table { rows: std::slice::from_raw_parts(mapping.byte_add(SIZE / 2).cast(), 8) }
    };
    std::process::exit(table.first() as i32);
}
