//! Reads and writes the header of a `.npy` file. A header consists of a binary preamble and the
//! *text* of a Python dictionary. The crate `ndarray-npy` parses and prints it, and this module
//! limits what that parser receives.

use std::io::{self, Read, Write};

use ndarray_npy::npy::header::{self as npy, Layout};
use py_literal::Value;

use super::element::{Format, NumberType};

const MAGIC: &[u8] = b"\x93NUMPY";
/// The longest header text that is accepted. NumPy has the same limit.
const MOST_TEXT_BYTES: u64 = 10_000;
/// The most opening brackets that are accepted in a header text. An array of numbers has two, and
/// an array of dates has three. The limit exists because the parser's running time grows
/// exponentially with the nesting depth.
const MOST_BRACKETS: usize = 3;
/// The most characters of a bad header text that an error message quotes.
const MOST_QUOTED: usize = 200;

const NATIVE_ORDER: char = if cfg!(target_endian = "big") { '>' } else { '<' };
const OTHER_ORDER: char = if cfg!(target_endian = "big") { '<' } else { '>' };

/// The description of the array in a file.
pub(super) struct Header {
    pub(super) number: NumberType,
    /// Whether the file's byte order differs from this machine's.
    pub(super) is_swapped: bool,
    pub(super) is_fortran: bool,
    pub(super) shape: Vec<usize>,
    /// The length of the header, which is the file offset of the first number.
    pub(super) bytes: u64,
}

/// Writes the header for a View that is saved in C (row-major) order.
pub(super) fn write(output: impl Write, element: &Format, extents: &[usize]) -> io::Result<()> {
    let NumberType { kind, bytes } = element.number;
    let order = if bytes == 1 { '|' } else { NATIVE_ORDER };
    let header = npy::Header {
        type_descriptor: Value::String(format!("{order}{kind}{bytes}")),
        layout: Layout::Standard,
        shape: [extents, &element.extents].concat(),
    };
    header.write(output).map_err(|error| match error {
        npy::WriteHeaderError::Io(error) => error,
        other => io::Error::other(other),
    })
}

/// Reads the header at the start of a file.
pub(super) fn read(mut input: impl Read) -> io::Result<Header> {
    let mut bytes = Vec::new();
    let text_bytes = read_preamble(&mut input, &mut bytes)?;
    let text_start = bytes.len();
    append(&mut input, text_bytes, &mut bytes)?;
    let text = String::from_utf8_lossy(&bytes[text_start..]);
    let refusal = |problem| {
        let quoted: String = text.trim_end().chars().take(MOST_QUOTED).collect();
        invalid(format!("its header {problem}: {quoted:?}"))
    };
    let not_numbers = || refusal("does not describe an array of plain numbers");
    if text.matches(['{', '[', '(']).count() > MOST_BRACKETS {
        return Err(not_numbers());
    }
    let header = npy::Header::from_reader(&mut &bytes[..]).map_err(|_| refusal("is malformed"))?;
    let descriptor = header.type_descriptor.as_string().ok_or_else(not_numbers)?;
    let code = descriptor.strip_prefix(['<', '>', '|', '=']).unwrap_or(descriptor);
    Ok(Header {
        number: NumberType::parse(code).ok_or_else(not_numbers)?,
        is_swapped: descriptor.starts_with(OTHER_ORDER),
        is_fortran: header.layout.is_fortran(),
        shape: header.shape,
        bytes: bytes.len() as u64,
    })
}

/// Appends the preamble to `bytes`, and returns the length of the header text. The length is
/// checked here, because the parser would allocate any length that a file claims.
fn read_preamble(input: &mut impl Read, bytes: &mut Vec<u8>) -> io::Result<u64> {
    input.take(MAGIC.len() as u64).read_to_end(bytes)?;
    if bytes != MAGIC {
        return Err(invalid(match bytes[..] {
            [] => "it is empty",
            [b'P', b'K', ..] => "it is a zip archive, as `.npz` files are: unzip it first",
            _ => r"it is not a `.npy` file, since it does not start with \x93NUMPY",
        }));
    }
    let length_bytes = match append(input, 2, bytes)? {
        [1, 0] => 2,
        [2 | 3, 0] => 4,
        version => {
            let problem =
                format!("its format has the unknown version {}.{}", version[0], version[1]);
            return Err(invalid(problem));
        }
    };
    let length = append(input, length_bytes, bytes)?;
    let length = length.iter().rfold(0, |length, byte| length << 8 | u64::from(*byte));
    if length > MOST_TEXT_BYTES {
        let problem =
            format!("its header claims {length} bytes, but {MOST_TEXT_BYTES} is the most");
        return Err(invalid(problem));
    }
    Ok(length)
}

/// Reads `count` more bytes of the header, appends them to `bytes`, and returns the new bytes.
fn append<'a>(input: &mut impl Read, count: u64, bytes: &'a mut Vec<u8>) -> io::Result<&'a [u8]> {
    let start = bytes.len();
    if (input.take(count).read_to_end(bytes)? as u64) < count {
        return Err(invalid("it is truncated within its header"));
    }
    Ok(&bytes[start..])
}

/// Creates the error for a file whose content is invalid.
pub(super) fn invalid(problem: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, problem.into())
}
