//! The file format of a kernel pack.
//!
//! The file starts with lines of text: [`SIGNATURE`] with the format's number, the build ID of the
//! application, one line for each target, and an empty line. The entries follow. Each consists of
//! its name, its length as eight little-endian bytes, and its content. The file ends with a hash of
//! everything before it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use crate::store::key::{HASH_BYTES, Key, NAME_LENGTH, hash, hexadecimal};

const SIGNATURE: &str = "Granum kernel pack, format ";
const FORMAT: &str = "1";

/// The content of a pack that belongs to this build of the application.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Pack {
    /// The targets that the images are compiled for, each formatted by [`quoted`].
    pub(super) targets: BTreeSet<String>,
    pub(super) entries: BTreeMap<Key, Arc<[u8]>>,
}

/// The reason why a file cannot be used as a pack of this build.
#[derive(Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error("cannot be read: {0}")]
    Unreadable(#[from] io::Error),
    #[error("is not a kernel pack")]
    Foreign,
    #[error("is a kernel pack of format {0:?}, but this program reads format {FORMAT}")]
    Format(String),
    #[error("is damaged or cut short")]
    Damaged,
    #[error("belongs to build {0}, but this program is build {own}", own = build())]
    Build(String),
}

impl Pack {
    pub(super) fn read(path: &Path) -> Result<Self, Refusal> {
        // Opening a pipe would wait for a writer.
        if !fs::metadata(path)?.is_file() {
            return Err(Refusal::Foreign);
        }
        let mut file = File::open(path)?;
        let mut bytes = Vec::new();
        (&mut file).take(SIGNATURE.len() as u64).read_to_end(&mut bytes)?;
        if !SIGNATURE.as_bytes().starts_with(&bytes) {
            return Err(Refusal::Foreign);
        }
        file.read_to_end(&mut bytes)?;
        Self::from_bytes(&bytes)
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self, Refusal> {
        let (content, checksum) = bytes.split_last_chunk::<HASH_BYTES>().ok_or(Refusal::Damaged)?;
        let mut rest = content.get(SIGNATURE.len()..).ok_or(Refusal::Damaged)?;
        let format = line(&mut rest).ok_or(Refusal::Damaged)?;
        if format != FORMAT && format.parse::<u32>().is_ok() {
            return Err(Refusal::Format(format.to_owned()));
        }
        if *checksum != hash(SIGNATURE, content) {
            return Err(Refusal::Damaged);
        }
        let owner = line(&mut rest).ok_or(Refusal::Damaged)?;
        if owner != build() {
            return Err(Refusal::Build(owner.to_owned()));
        }
        Self::from_body(rest).ok_or(Refusal::Damaged)
    }

    fn from_body(mut rest: &[u8]) -> Option<Self> {
        let mut pack = Self::default();
        while let target = line(&mut rest)?
            && !target.is_empty()
        {
            pack.targets.insert(target.to_owned());
        }
        while !rest.is_empty() {
            let key = Key::named(str::from_utf8(rest.split_off(..NAME_LENGTH)?).ok()?)?;
            let length = u64::from_le_bytes(rest.split_off(..size_of::<u64>())?.try_into().ok()?);
            pack.entries.insert(key, rest.split_off(..usize::try_from(length).ok()?)?.into());
        }
        Some(pack)
    }

    pub(super) fn to_bytes(&self) -> Vec<u8> {
        let targets: String = self.targets.iter().map(|target| format!("{target}\n")).collect();
        let mut bytes = format!("{SIGNATURE}{FORMAT}\n{}\n{targets}\n", build()).into_bytes();
        for (key, content) in &self.entries {
            bytes.extend_from_slice(key.name().as_bytes());
            bytes.extend_from_slice(&(content.len() as u64).to_le_bytes());
            bytes.extend_from_slice(content);
        }
        let checksum = hash(SIGNATURE, &bytes);
        bytes.extend_from_slice(&checksum);
        bytes
    }
}

/// Escapes a target, so that it fits on one line of text.
pub(super) fn quoted(target: &str) -> String {
    format!("{target:?}")
}

/// Identifies this build of the application by the linker's build ID, which survives copying and
/// stripping. Even without an ID no wrong kernel can run, because an image is found by the hash of
/// its source.
fn build() -> String {
    let id = buildid::build_id().map_or("without an ID".to_owned(), hexadecimal);
    format!("{id} (Granum {})", env!("CARGO_PKG_VERSION"))
}

/// Removes the first line from `rest`, and returns it without its newline.
fn line<'a>(rest: &mut &'a [u8]) -> Option<&'a str> {
    let end = rest.iter().position(|byte| *byte == b'\n')?;
    str::from_utf8(&rest.split_off(..=end)?[..end]).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pack() -> Pack {
        let entries = [("one", &b"\n\nimage"[..]), ("other", b"")];
        Pack {
            targets: ["sm_90", "two\n\nlines"].map(quoted).into(),
            entries: entries.map(|(source, image)| (Key::new("", source), image.into())).into(),
        }
    }

    #[test]
    fn a_pack_is_read_as_it_was_written() {
        assert_eq!(Pack::from_bytes(&pack().to_bytes()).unwrap(), pack());
    }

    #[test]
    fn any_changed_or_missing_byte_is_noticed() {
        let whole = pack().to_bytes();
        for position in 0..whole.len() {
            let mut changed = whole.clone();
            changed[position] ^= 0x40;
            for damaged in [&changed[..], &whole[..position]] {
                assert!(matches!(Pack::from_bytes(damaged), Err(Refusal::Damaged)), "{position}");
            }
        }
    }

    #[test]
    fn a_later_format_is_named() {
        let mut later = pack().to_bytes();
        later[SIGNATURE.len()] = b'2';
        assert_eq!(
            Pack::from_bytes(&later).unwrap_err().to_string(),
            "is a kernel pack of format \"2\", but this program reads format 1"
        );
    }
}
