//! The keyed hash by which memory knows a value without holding it.

use siphasher::sip::SipHasher13;

/// Stored lessons hold these hashes, so what is hashed must never change.
#[derive(Clone, Copy, Default)]
pub(super) struct Hasher(SipHasher13);

impl Hasher {
    pub fn new(key: &[u8; 16]) -> Self {
        Self(SipHasher13::new_with_key(key))
    }

    pub fn hash(self, bytes: impl AsRef<[u8]>) -> u64 {
        self.0.hash(bytes.as_ref())
    }
}
