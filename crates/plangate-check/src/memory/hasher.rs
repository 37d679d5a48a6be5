//! The keyed hash that lets memory recognise a value without storing it.

use siphasher::sip::SipHasher13;

/// Stored lessons contain these hashes, so the format of the hashed input must never change.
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
