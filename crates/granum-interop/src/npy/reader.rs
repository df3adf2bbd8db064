//! Checks a file against the type of a View, and copies the file's numbers into the View.

use std::cmp::Ordering;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::marker::PhantomData;
use std::path::Path;

use space_core::__private::pieces;
use space_core::{Error, Layout, MemorySpace, Result, View, deep_copy};

use super::NpyElement;
use super::element::Format;
use super::header::{self, Header, invalid};

/// An open file that holds exactly the elements of a View with element type `T` and rank `R`.
pub(super) struct Reader<'a, T, const R: usize> {
    path: &'a Path,
    source: Source,
    element: PhantomData<T>,
}

impl<'a, T: NpyElement, const R: usize> Reader<'a, T, R> {
    pub(super) fn open(path: &'a Path) -> Result<Self> {
        let source = Source::open(path, &T::format(), R).map_err(|cause| failure(path, &cause))?;
        Ok(Self { path, source, element: PhantomData })
    }

    pub(super) fn extents(&self) -> [usize; R] {
        std::array::from_fn(|dimension| self.source.header.shape[dimension])
    }

    pub(super) fn copy_into(mut self, view: &View<T, R, impl MemorySpace>) -> Result<()> {
        if view.extents() != self.extents() {
            let problem = format!(
                "its extents are {:?}, but those of {:?} are {:?}",
                self.extents(),
                view.label(),
                view.extents()
            );
            return Err(failure(self.path, &invalid(problem)));
        }
        // Fortran order is the C order of the transpose.
        let view = if self.source.header.is_fortran { view.transpose() } else { view.clone() };
        let label = self.path.to_string_lossy();
        let mut values = Vec::new();
        let mut first = 0;
        for piece in pieces(view.extents(), size_of::<T>()) {
            let mut piece = view.subview(piece)?;
            values.resize(piece.len(), T::zeroed());
            let read = self.source.read(first, bytemuck::cast_slice_mut(&mut values));
            read.map_err(|cause| failure(self.path, &cause))?;
            let builder = View::builder(&label, piece.extents()).layout(Layout::Right);
            deep_copy(&mut piece, &builder.over(&values)?)?;
            first += values.len();
        }
        Ok(())
    }
}

fn failure(path: &Path, cause: &io::Error) -> Error {
    Error::file("load", path, cause)
}

/// A validated file. This part of a [`Reader`] is not generic, so its code is compiled only once.
struct Source {
    file: File,
    header: Header,
    /// The rank of the View. Any further dimensions of the file are those of an array element.
    rank: usize,
}

impl Source {
    fn open(path: &Path, element: &Format, rank: usize) -> io::Result<Self> {
        // Only a regular file has a length to check the header against, and opening a pipe could
        // block forever.
        if !fs::metadata(path)?.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        let file = File::open(path)?;
        let header = header::read(&file)?;
        check_type(&header, element, rank)?;
        check_length(&header, file.metadata()?.len())?;
        Ok(Self { file, header, rank })
    }

    /// Fills `bytes` with consecutive View elements, starting at the linear index `first` in the
    /// file's order. The numbers are converted to this machine's byte order.
    fn read(&mut self, first: usize, bytes: &mut [u8]) -> io::Result<()> {
        let Self { file, header, rank } = self;
        let (outer, inner) = header.shape.split_at(*rank);
        let size = header.number.bytes;
        let numbers: usize = inner.iter().product();
        let mut read_at = |number: usize, bytes: &mut [u8]| {
            file.seek(SeekFrom::Start(header.bytes + number as u64 * size as u64))?;
            file.read_exact(bytes)
        };
        if header.is_fortran && numbers > 1 {
            // In Fortran order the dimensions of an array element vary slowest. So the file has one
            // plane for each number of an element, and the planes must be interleaved.
            let plane_len: usize = outer.iter().product();
            let mut run = vec![0; bytes.len() / numbers];
            for plane in 0..numbers {
                read_at(plane * plane_len + first, &mut run)?;
                let offset = c_position(plane, inner) * size;
                for (element, number) in bytes.chunks_mut(numbers * size).zip(run.chunks(size)) {
                    element[offset..][..size].copy_from_slice(number);
                }
            }
        } else {
            read_at(first * numbers, bytes)?;
        }
        if header.is_swapped {
            bytes.chunks_exact_mut(header.number.word_bytes()).for_each(<[u8]>::reverse);
        }
        Ok(())
    }
}

/// Converts a linear index in Fortran (column-major) order to the linear index of the same element
/// in C (row-major) order.
fn c_position(mut fortran_position: usize, extents: &[usize]) -> usize {
    let mut position = 0;
    for extent in extents {
        position = position * extent + fortran_position % extent;
        fortran_position /= extent;
    }
    position
}

fn check_type(header: &Header, element: &Format, rank: usize) -> io::Result<()> {
    let Header { number, shape, .. } = header;
    if number.stored() != element.number {
        let wanted = element.number;
        return Err(invalid(format!("it holds {number}, but the View holds {wanted}")));
    }
    if shape.get(rank..) != Some(&element.extents) {
        let elements = match &element.extents[..] {
            [] => String::new(),
            extents => format!(", and its elements add the extents {extents:?}"),
        };
        let problem = format!("its shape is {shape:?}, but the View has rank {rank}{elements}");
        return Err(invalid(problem));
    }
    Ok(())
}

fn check_length(header: &Header, file_bytes: u64) -> io::Result<()> {
    let Header { number, shape, .. } = header;
    // For the overflow check, an extent of zero counts as one, as it does when a View is created.
    let most =
        shape.iter().try_fold(number.bytes, |bytes, extent| bytes.checked_mul(*extent.max(&1)));
    let Some(most) = most.filter(|bytes| isize::try_from(*bytes).is_ok()) else {
        return Err(invalid(format!("its shape {shape:?} is too large for any memory")));
    };
    let needed = if shape.contains(&0) { 0 } else { most as u64 };
    let present = file_bytes.saturating_sub(header.bytes);
    let verdict = match present.cmp(&needed) {
        Ordering::Equal => return Ok(()),
        Ordering::Less => "it is truncated",
        Ordering::Greater => "it holds more than one array, or is damaged",
    };
    Err(invalid(format!(
        "{verdict}: the shape {shape:?} of {number} needs {needed} bytes, but {present} follow the header"
    )))
}
