//! Values that are slow to make, kept for the whole process.

use std::sync::{Mutex, PoisonError};

/// A cache of the last `MAX` values that were computed.
pub struct Memo<K, V, const MAX: usize>(Mutex<Vec<(K, V)>>);

impl<K: PartialEq, V: Clone, const MAX: usize> Memo<K, V, MAX> {
    pub const fn new() -> Self {
        Self(Mutex::new(Vec::new()))
    }

    /// Returns the key's value, and calls `make` if it is not cached. No lock is held during
    /// `make`, because a thread that waits inside rayon may run another task that calls this too.
    pub fn get(&self, key: K, make: impl FnOnce(&K) -> V) -> V {
        let kept = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, value)) = kept().iter().find(|(known, _)| *known == key) {
            return value.clone();
        }
        let (value, mut kept) = (make(&key), kept());
        kept.insert(0, (key, value.clone()));
        kept.truncate(MAX);
        value
    }
}
