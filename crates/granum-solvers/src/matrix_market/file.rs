//! Opens files and replaces them atomically. A file whose name ends in `.gz` is read and written
//! through gzip.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::Path;

use flate2::Compression;
use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;
use granum_interop::replacement::Replacement;

use crate::Error;

pub(super) fn open(path: &Path) -> Result<Box<dyn BufRead>, Error> {
    let file = File::open(path).map_err(|cause| Error::Read { path: path.into(), cause })?;
    Ok(if is_gzip(path) {
        Box::new(BufReader::new(MultiGzDecoder::new(file)))
    } else {
        Box::new(BufReader::new(file))
    })
}

/// Replaces the file at `path` with everything that `contents` writes. After a failure the file is
/// unchanged.
pub(super) fn replace(
    path: &Path,
    contents: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Error> {
    write_and_rename(path, contents).map_err(|cause| Error::Write { path: path.into(), cause })
}

/// Performs the steps of [`replace`] that precede writing, and leaves no file behind.
pub(super) fn rehearse(path: &Path) -> Result<(), Error> {
    Replacement::of(path).map(drop).map_err(|cause| Error::Write { path: path.into(), cause })
}

fn write_and_rename(
    path: &Path,
    contents: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let replacement = Replacement::of(path)?;
    let file = replacement.file();
    if is_gzip(path) {
        write_buffered(GzEncoder::new(file, Compression::default()), contents)?.finish()?;
    } else {
        write_buffered(file, contents)?;
    }
    replacement.commit()
}

fn write_buffered<W: Write>(
    output: W,
    contents: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<W> {
    let mut output = BufWriter::new(output);
    contents(&mut output)?;
    Ok(output.into_inner()?)
}

fn is_gzip(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"))
}
