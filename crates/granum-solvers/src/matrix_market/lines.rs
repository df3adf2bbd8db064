//! Splits the input into numbered lines, and builds the errors that refer to a line.

use std::io::{self, BufRead, ErrorKind, Read};
use std::path::{Path, PathBuf};

use crate::Error;

const MAX_LINE_BYTES: usize = 1 << 20;
const MAX_QUOTED_CHARACTERS: usize = 60;
/// The magic number and the name of each compression format that is recognised.
const COMPRESSED: [(&[u8], &str); 5] = [
    (b"\x1f\x8b", "gzip"),
    (b"BZh", "bzip2"),
    (b"\xfd7zXZ\0", "xz"),
    (b"\x28\xb5\x2f\xfd", "Zstandard"),
    (b"PK\x03\x04", "zip"),
];

/// A cursor over the lines that are not blank.
pub(super) struct Lines<'a> {
    reader: Box<dyn BufRead + 'a>,
    path: PathBuf,
    number: u64,
    bytes: Vec<u8>,
    text: String,
}

impl<'a> Lines<'a> {
    pub(super) fn new(reader: Box<dyn BufRead + 'a>, path: &Path) -> Self {
        Self { reader, path: path.into(), number: 0, bytes: Vec::new(), text: String::new() }
    }

    /// Returns an error that names the compression format, if the input starts with a known magic
    /// number.
    pub(super) fn refuse_compressed(&mut self) -> Result<(), Error> {
        let found = self.reader.fill_buf().map(|start| {
            COMPRESSED.into_iter().find(|(signature, _)| start.starts_with(signature))
        });
        match found.map_err(|cause| self.read_error(cause))? {
            Some((_, format)) => Err(self.error(format!(
                "the file is compressed with {format}: decompress it first, since only gzip is \
                 read, and only from a name that ends in .gz"
            ))),
            None => Ok(()),
        }
    }

    /// Moves to the next line that is not blank. At the end of the input, returns `false`.
    pub(super) fn advance(&mut self) -> Result<bool, Error> {
        loop {
            self.bytes.clear();
            let length = (&mut self.reader)
                .take(MAX_LINE_BYTES as u64 + 1)
                .read_until(b'\n', &mut self.bytes)
                .map_err(|cause| self.read_error(cause))?;
            if length == 0 {
                return Ok(false);
            }
            self.number += 1;
            let text = String::from_utf8_lossy(&self.bytes);
            text.trim_start_matches('\u{feff}').trim().clone_into(&mut self.text);
            if length > MAX_LINE_BYTES {
                return Err(self.reject("the line is longer than 1 MiB"));
            }
            if !self.text.is_empty() {
                return Ok(true);
            }
        }
    }

    /// Like [`Self::advance`], but also skips comments.
    pub(super) fn advance_to_data(&mut self) -> Result<bool, Error> {
        while self.advance()? {
            if !self.text.starts_with('%') {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Converts an I/O error. A decompressor's report of damaged data becomes a format error at the
    /// line that is being read.
    fn read_error(&self, cause: io::Error) -> Error {
        match cause.kind() {
            ErrorKind::UnexpectedEof | ErrorKind::InvalidInput | ErrorKind::InvalidData => {
                self.error_at(self.number + 1, format!("the file is cut off or damaged: {cause}"))
            }
            _ => Error::Read { path: self.path.clone(), cause },
        }
    }

    pub(super) fn number(&self) -> u64 {
        self.number
    }

    pub(super) fn text(&self) -> &str {
        &self.text
    }

    /// An error that quotes the current line.
    pub(super) fn reject(&self, problem: impl AsRef<str>) -> Error {
        self.error(format!("{}, in {}", problem.as_ref(), quote(&self.text)))
    }

    /// An error at the current line.
    pub(super) fn error(&self, problem: impl Into<String>) -> Error {
        self.error_at(self.number.max(1), problem)
    }

    pub(super) fn error_at(&self, line: u64, problem: impl Into<String>) -> Error {
        Error::MatrixMarket { path: self.path.clone(), line, problem: problem.into() }
    }
}

/// Splits a line into exactly `N` words. `expected` describes the words for the error message.
pub(super) fn words<'a, const N: usize>(
    line: &'a str,
    expected: &str,
) -> Result<[&'a str; N], String> {
    let mut rest = line.split_whitespace();
    let words = std::array::from_fn(|_| rest.next().unwrap_or_default());
    if words.contains(&"") || rest.next().is_some() {
        return Err(format!("expected {expected}"));
    }
    Ok(words)
}

/// Shortens and escapes text from a file, for use in an error message.
pub(super) fn quote(text: &str) -> String {
    match text.char_indices().nth(MAX_QUOTED_CHARACTERS) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}
