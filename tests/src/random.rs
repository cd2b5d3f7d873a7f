//! Seeded numbers for tests that must be repeatable.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, limit: usize) -> usize {
        self.0 = BuildHasherDefault::<DefaultHasher>::default().hash_one(self.0);
        (self.0 % limit as u64) as usize
    }
}

/// A number from the environment, by which a quick test becomes a long one.
pub fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} is not a number")))
}
