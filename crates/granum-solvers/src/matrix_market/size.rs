//! The size line, and the limits on the sizes that it may declare.

use super::banner::{Banner, Format, Symmetry};
use super::lines::words;
use super::number;

/// The number of rows or columns that any file may have, even if it has no entries.
const FREE_EXTENT: u64 = 1 << 20;
/// The number of additional rows or columns that each listed entry allows.
const EXTENT_PER_ENTRY: u64 = 16;

#[derive(Clone, Copy)]
pub(super) struct Size {
    pub(super) rows: usize,
    pub(super) columns: usize,
    /// The number of entries that the file declares, not counting those that a symmetry implies.
    pub(super) entries: u64,
}

impl Size {
    pub(super) fn parse(line: &str, banner: Banner) -> Result<Self, String> {
        let (rows, columns, entries) = match banner.format {
            Format::Coordinate => {
                let [rows, columns, entries] =
                    words(line, "the numbers of rows, columns and entries")?;
                (extent(rows)?, extent(columns)?, number::count(entries)?)
            }
            Format::Array => {
                let [rows, columns] = words(line, "the numbers of rows and columns")?;
                let rows = extent(rows)?;
                let columns = extent(columns)?;
                let entries = match banner.symmetry {
                    Symmetry::General => rows * columns,
                    Symmetry::Symmetric | Symmetry::Hermitian => rows * (rows + 1) / 2,
                    Symmetry::SkewSymmetric => rows * rows.saturating_sub(1) / 2,
                };
                (rows, columns, entries)
            }
        };
        if banner.symmetry != Symmetry::General && rows != columns {
            return Err("a matrix that is not square must be \"general\"".into());
        }
        let limit = entries.saturating_mul(EXTENT_PER_ENTRY).saturating_add(FREE_EXTENT);
        if rows.max(columns) > limit {
            return Err(format!(
                "the size is too large for an entry count of {entries}, which allows {limit} rows or columns"
            ));
        }
        Ok(Self { rows: rows as usize, columns: columns as usize, entries })
    }
}

/// Parses a number of rows or columns. The number must fit 32 bits, so the product of two such
/// numbers fits 64 bits.
fn extent(word: &str) -> Result<u64, String> {
    let extent = number::count(word)?;
    if extent > u32::MAX.into() {
        return Err(format!("{extent} is too large: the limit is {} rows or columns", u32::MAX));
    }
    Ok(extent)
}
