//! CSR arrays on the host, and their construction from triplets.

use std::iter::repeat_n;

use crate::csr::validate;
use crate::field::non_finite_part;
use crate::{Error, Field, host_memory};

/// A matrix on the host in compressed sparse row (CSR) format, as
/// [`Triplets::to_csr`](crate::Triplets::to_csr) returns it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct HostCsr<T = f64> {
    /// The number of rows.
    pub rows: usize,
    /// The number of columns.
    pub columns: usize,
    /// `rows + 1` offsets: row `i` holds the entries `row_starts[i]..row_starts[i + 1]`.
    pub row_starts: Vec<u32>,
    /// The column of each entry, strictly increasing within a row.
    pub column_indices: Vec<u32>,
    /// The value of each entry.
    pub values: Vec<T>,
}

impl<T: Field> HostCsr<T> {
    /// Converts triplets to CSR format. All entries must be inside the matrix.
    pub(crate) fn compress(
        rows: usize,
        columns: usize,
        entries: &[(u32, u32, T)],
    ) -> Result<Self, Error> {
        let order = sorted_order(rows, entries)?;
        let position = |index: usize| (entries[index].0, entries[index].1);
        let distinct = || order.chunk_by(|a, b| position(*a) == position(*b));
        let count = distinct().count();
        validate::entry_count(count)?;

        let mut row_starts = host_memory::collect(repeat_n(0, rows + 1))?;
        let mut column_indices = Vec::new();
        let mut values = Vec::new();
        host_memory::reserve(&mut column_indices, count)?;
        host_memory::reserve(&mut values, count)?;
        for repeats in distinct() {
            let (row, column, first) = entries[repeats[0]];
            let sum = repeats[1..].iter().fold(first, |sum, index| sum + entries[*index].2);
            if let Some(value) = non_finite_part(sum) {
                let row = row as usize;
                let column = column as usize;
                return Err(Error::NonFiniteEntry { row, column, value });
            }
            row_starts[row as usize + 1] += 1;
            column_indices.push(column);
            values.push(sum);
        }
        for row in 0..rows {
            row_starts[row + 1] += row_starts[row];
        }
        Ok(Self { rows, columns, row_starts, column_indices, values })
    }
}

/// Returns the indices of the entries, sorted by row and then by column.
///
/// Duplicates keep their order, which determines the rounding of their sum. The standard library's
/// stable sort is avoided because it would abort if memory ran out.
fn sorted_order<T>(rows: usize, entries: &[(u32, u32, T)]) -> Result<Vec<usize>, Error> {
    let mut next = host_memory::collect(repeat_n(0, rows + 1))?;
    for (row, ..) in entries {
        next[*row as usize + 1] += 1;
    }
    for row in 0..rows {
        next[row + 1] += next[row];
    }
    let mut order = host_memory::collect(repeat_n(0, entries.len()))?;
    for (index, (row, ..)) in entries.iter().enumerate() {
        order[next[*row as usize]] = index;
        next[*row as usize] += 1;
    }
    let mut start = 0;
    for &end in &next[..rows] {
        order[start..end].sort_unstable_by_key(|index| (entries[*index].1, *index));
        start = end;
    }
    Ok(order)
}
