//! The names of stored entries. A name is a SHA-256 hash of everything that determines the entry's
//! content.

use sha2::{Digest, Sha256};

/// The size of a hash in bytes.
pub(super) const HASH_BYTES: usize = 32;
/// The length of a name, which has two hexadecimal digits for each byte of the hash.
pub(super) const NAME_LENGTH: usize = 2 * HASH_BYTES;

/// The name of an entry.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Key(String);

impl Key {
    pub(crate) fn new(context: &str, content: &str) -> Self {
        Self(hexadecimal(&hash(context, content.as_bytes())))
    }

    /// Returns the key with this name, or `None` if the string does not have the form of a name.
    pub(super) fn named(name: &str) -> Option<Self> {
        let is_name = name.len() == NAME_LENGTH && name.bytes().all(|at| at.is_ascii_hexdigit());
        is_name.then(|| Self(name.to_owned()))
    }

    pub(crate) fn name(&self) -> &str {
        &self.0
    }
}

pub(super) fn hash(context: &str, content: &[u8]) -> [u8; HASH_BYTES] {
    Sha256::new()
        .chain_update(context.len().to_le_bytes())
        .chain_update(context)
        .chain_update(content)
        .finalize()
        .into()
}

pub(super) fn hexadecimal(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
