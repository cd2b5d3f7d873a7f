// A panic with a formatted message, in a program that aborts on panics.
//
// flags: -Cpanic=abort
// signal: SIGABRT
// cause: rust-panic
// brief: Rust panic in rust_panic::shard*: index out of bounds: the len is 3 but the index is 8
// json: /findings/0/evidence/0 = It panicked at *rust_panic.rs:9.
fn shard(sizes: &[u32], rank: usize) -> u32 {
    sizes[rank]
}

fn main() {
    shard(&[1, 2, 3], std::env::args().count() + 7);
}
