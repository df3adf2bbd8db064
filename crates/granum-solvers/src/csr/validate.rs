//! Checks on the host that arrays describe a valid CSR matrix.

use crate::field::non_finite_part;
use crate::{Error, Field};

pub(crate) fn arrays<T: Field>(
    rows: usize,
    columns: usize,
    row_starts: &[u32],
    column_indices: &[u32],
    values: &[T],
) -> Result<(), Error> {
    shape(rows, columns)?;
    let indices = column_indices.len();
    let entries = values.len();
    if indices != entries {
        return invalid(format!("there are {indices} column indices for {entries} values"));
    }
    check_row_starts(row_starts, rows, entries)?;

    for (row, bounds) in row_starts.windows(2).enumerate() {
        let mut previous = None;
        for entry in bounds[0] as usize..bounds[1] as usize {
            let column = column_indices[entry] as usize;
            let value = values[entry];
            if column >= columns {
                return Err(Error::EntryOutOfRange { row, column, rows, columns });
            }
            if let Some(previous) = previous.replace(column).filter(|before| *before >= column) {
                return invalid(format!(
                    "column {column} follows column {previous} in row {row}, but they must increase"
                ));
            }
            if let Some(value) = non_finite_part(value) {
                return Err(Error::NonFiniteEntry { row, column, value });
            }
        }
    }
    Ok(())
}

fn check_row_starts(row_starts: &[u32], rows: usize, entries: usize) -> Result<(), Error> {
    if row_starts.len() != rows + 1 {
        let expected = rows + 1;
        let found = row_starts.len();
        return invalid(format!("{rows} rows need {expected} row starts, not {found}"));
    }
    let first = row_starts[0];
    let last = row_starts[rows];
    if first != 0 || last as usize != entries {
        return invalid(format!("the row starts run from {first} to {last}, not 0 to {entries}"));
    }
    match row_starts.windows(2).position(|bounds| bounds[0] > bounds[1]) {
        Some(row) => invalid(format!("row {row} ends before it starts")),
        None => Ok(()),
    }
}

fn invalid(problem: String) -> Result<(), Error> {
    Err(Error::InvalidCsr { problem })
}

pub(crate) fn shape(rows: usize, columns: usize) -> Result<(), Error> {
    match u32::try_from(rows.max(columns)) {
        Ok(_) => Ok(()),
        Err(_) => Err(Error::MatrixTooLarge { rows, columns }),
    }
}

pub(crate) fn entry_count(entries: usize) -> Result<(), Error> {
    match u32::try_from(entries) {
        Ok(_) => Ok(()),
        Err(_) => Err(Error::TooManyEntries { entries }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_entry_count_must_fit_32_bits() {
        assert!(entry_count((1 << 32) - 1).is_ok());
        assert_eq!(
            entry_count(1 << 32).unwrap_err().to_string(),
            "a matrix of 4294967296 entries is too large: the limit is 4294967295"
        );
    }
}
