//! Keeps what is decoded from debug info for as long as the file is kept.

use foldhash::HashMap;
use std::hash::Hash;
use std::sync::{Mutex, PoisonError};

pub struct Memo<Key, Value: 'static>(Mutex<HashMap<Key, &'static Value>>);

impl<Key, Value> Default for Memo<Key, Value> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<Key: Eq + Hash, Value> Memo<Key, Value> {
    /// `build` may itself use this memo.
    pub fn get(&self, key: Key, build: impl FnOnce() -> Value) -> &'static Value {
        let values = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(value) = values().get(&key) {
            return value;
        }
        let value = build();
        values().entry(key).or_insert_with(|| Box::leak(Box::new(value)))
    }
}
