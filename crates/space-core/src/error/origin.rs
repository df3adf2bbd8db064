//! Where in a kernel a fault arose: the user's source line, and the work item.

use std::fmt;

use granum_ir::SourceLine;
use parking_lot::Mutex;

/// The source line and the work item of a fault, which [`Error`](crate::Error)'s methods return.
///
/// The value is a 24-bit position in a global table, because `Error::OutOfBounds` has only three
/// bytes to spare beside its tag. With a fourth byte, every error would grow from 112 bytes to 128.
pub struct Origin([u8; 3]);

/// The position that has no entry. A new origin gets it when the table is full, with 2²⁴ - 1 others
/// alive.
const UNKNOWN: usize = (1 << 24) - 1;

type Entry = (SourceLine, Vec<i128>);

struct Table {
    entries: Vec<Entry>,
    free: Vec<usize>,
}

static TABLE: Mutex<Table> = Mutex::new(Table { entries: Vec::new(), free: Vec::new() });

impl Origin {
    /// Adds an entry to the table. `item` is empty if the fault belongs to no work item.
    pub(crate) fn new(line: SourceLine, item: Vec<i128>) -> Self {
        let Table { entries, free } = &mut *TABLE.lock();
        let position = free.pop().unwrap_or(entries.len());
        match entries.get_mut(position) {
            Some(entry) => *entry = (line, item),
            None if position < UNKNOWN => entries.push((line, item)),
            None => {}
        }
        let [low, middle, high, ..] = position.to_le_bytes();
        Self([low, middle, high])
    }

    pub(crate) fn line(&self) -> SourceLine {
        self.entry().0
    }

    pub(crate) fn item(&self) -> Vec<i128> {
        self.entry().1
    }

    fn entry(&self) -> Entry {
        TABLE.lock().entries.get(self.position()).cloned().unwrap_or_default()
    }

    fn position(&self) -> usize {
        let [low, middle, high] = self.0;
        u32::from_le_bytes([low, middle, high, 0]) as usize
    }
}

impl Clone for Origin {
    fn clone(&self) -> Self {
        let (line, item) = self.entry();
        Self::new(line, item)
    }
}

impl Drop for Origin {
    fn drop(&mut self) {
        if self.position() != UNKNOWN {
            TABLE.lock().free.push(self.position());
        }
    }
}

/// Writes the end of an error's message, such as ` at mesh.rs:7 in item 5`.
impl fmt::Display for Origin {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some((file, line)) = self.line().get() {
            write!(formatter, " at {file}:{line}")?;
        }
        match &self.item()[..] {
            [] => Ok(()),
            [index] => write!(formatter, " in item {index}"),
            indices => write!(formatter, " in item {indices:?}"),
        }
    }
}

impl fmt::Debug for Origin {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Origin").field(&self.line()).field(&self.item()).finish()
    }
}

#[cfg(test)]
mod tests {
    use granum_ir::SourceLine;

    use super::Origin;

    #[test]
    fn more_origins_than_two_bytes_can_count_stay_distinct() {
        let origin = |index| Origin::new(SourceLine::default(), vec![index]);
        let origins: Vec<_> = (0..70_000).map(origin).collect();
        assert!(origins.iter().flat_map(Origin::item).eq(0..70_000));
    }

    #[test]
    fn a_clone_outlives_its_original() {
        let original = Origin::new(SourceLine::new("mesh.rs", 7), vec![-1, 2]);
        let clone = original.clone();
        drop(original);
        let other = Origin::new(SourceLine::default(), vec![5]);
        assert_eq!(clone.to_string(), " at mesh.rs:7 in item [-1, 2]");
        assert_eq!(other.to_string(), " in item 5");
    }
}
