//! The names of stored entries, which are hashes of all that decides their content.

use sha2::{Digest, Sha256};

/// The bytes of a hash.
pub(super) const HASH_BYTES: usize = 32;
/// The length of a name, which has two hexadecimal digits for each of those bytes.
pub(super) const NAME_LENGTH: usize = 2 * HASH_BYTES;

/// The name of an entry.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Key(String);

impl Key {
    pub(crate) fn new(context: &str, content: &str) -> Self {
        Self(hexadecimal(&hash(context, content.as_bytes())))
    }

    /// The key that has this name, if it is a name.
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
