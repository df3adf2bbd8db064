//! Validates the dependencies of a work graph, and stores them on the host.

use std::fmt::Display;

use space_core::{Error, Integer, Result};

/// The dependencies of each item, in compressed sparse row (CSR) format. The offsets never
/// decrease, and every entry is the index of an item. There may still be cycles.
pub(super) struct Dependencies {
    offsets: Vec<usize>,
    entries: Vec<usize>,
}

impl Dependencies {
    pub(super) fn from_fn<D: IntoIterator<Item = usize>>(
        graph: &str,
        len: usize,
        mut dependencies: impl FnMut(usize) -> D,
    ) -> Result<Self> {
        let mut offsets = vec![0];
        let mut entries = Vec::new();
        for item in 0..len {
            for dependency in dependencies(item) {
                if dependency >= len {
                    return Err(out_of_range(graph, item, dependency, len));
                }
                entries.push(dependency);
            }
            offsets.push(entries.len());
        }
        Ok(Self { offsets, entries })
    }

    pub(super) fn from_csr(
        graph: &str,
        offsets: &[impl Integer],
        entries: &[impl Integer],
    ) -> Result<Self> {
        let offsets = checked_offsets(offsets, entries.len())
            .map_err(|problem| Error::invalid_dependencies(graph, problem))?;
        let len = offsets.len() - 1;
        let mut checked = Vec::with_capacity(entries.len());
        for (item, row) in offsets.windows(2).enumerate() {
            for &entry in &entries[row[0]..row[1]] {
                let dependency = as_index(entry).filter(|dependency| *dependency < len);
                checked.push(dependency.ok_or_else(|| out_of_range(graph, item, entry, len))?);
            }
        }
        Ok(Self { offsets, entries: checked })
    }

    /// The number of items.
    pub(super) fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    /// Returns the items that `item` depends on.
    pub(super) fn of(&self, item: usize) -> &[usize] {
        &self.entries[self.offsets[item]..self.offsets[item + 1]]
    }
}

/// Validates the offsets of CSR rows that have `entries` entries in total. Returns the offsets as
/// `usize`s, or a description of what is wrong with them.
fn checked_offsets<I: Integer>(offsets: &[I], entries: usize) -> Result<Vec<usize>, String> {
    let (Some(&first), Some(&last)) = (offsets.first(), offsets.last()) else {
        return Err("there are no offsets, but there must be one more than there are items".into());
    };
    if first != I::ZERO {
        return Err(format!("the first offset is {first}, but must be 0"));
    }
    if let Some(item) = offsets.windows(2).position(|row| row[0] > row[1]) {
        let [start, end] = [offsets[item], offsets[item + 1]];
        return Err(format!("the offsets of item {item} decrease from {start} to {end}"));
    }
    if as_index(last) != Some(entries) {
        return Err(format!("the last offset is {last}, but there are {entries} dependencies"));
    }
    Ok(offsets.iter().map(|offset| offset.cast()).collect())
}

fn as_index<I: Integer>(value: I) -> Option<usize> {
    usize::try_from(value.cast::<u64>()).ok().filter(|_| value >= I::ZERO)
}

fn out_of_range(graph: &str, item: usize, dependency: impl Display, len: usize) -> Error {
    let problem = format!("item {item} depends on {dependency}, but the items are 0..{len}");
    Error::invalid_dependencies(graph, problem)
}
