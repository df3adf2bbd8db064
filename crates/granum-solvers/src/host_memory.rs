//! Fallible allocation of vectors whose size depends on the input. The ordinary methods of `Vec`
//! abort the program if memory runs out.

use crate::Error;

/// Reserves capacity for exactly `more` additional elements.
pub(crate) fn reserve<T>(vector: &mut Vec<T>, more: usize) -> Result<(), Error> {
    let bytes = vector.len().saturating_add(more).saturating_mul(size_of::<T>());
    vector.try_reserve_exact(more).map_err(|_| Error::OutOfMemory { bytes })
}

/// Appends an element. A full vector grows by only a quarter, so that a program with a memory limit
/// can use nearly all of that memory.
pub(crate) fn push<T>(vector: &mut Vec<T>, element: T) -> Result<(), Error> {
    const LEAST_GROWTH: usize = 64;

    if vector.len() == vector.capacity() {
        reserve(vector, LEAST_GROWTH.max(vector.len() / 4))?;
    }
    vector.push(element);
    Ok(())
}

pub(crate) fn collect<T>(elements: impl ExactSizeIterator<Item = T>) -> Result<Vec<T>, Error> {
    let mut vector = Vec::new();
    reserve(&mut vector, elements.len())?;
    vector.extend(elements);
    Ok(vector)
}
