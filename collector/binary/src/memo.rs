//! Keeps what is decoded from debug info for as long as the file is kept.

use foldhash::HashMap;
use std::any::{Any, TypeId};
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

/// Holds one value of each type, so that a higher layer can keep its work with a file or unit that does not know it.
#[derive(Default)]
pub struct Attachments(Memo<TypeId, Box<dyn Any + Send + Sync>>);

impl Attachments {
    /// The value of this type, which starts as its default.
    pub fn get<Value: Any + Default + Send + Sync>(&self) -> &'static Value {
        let value = self.0.get(TypeId::of::<Value>(), || Box::<Value>::default());
        value.downcast_ref().expect("the key is the value's type")
    }
}
