//! Damage to the heap.

pub mod corruption;
