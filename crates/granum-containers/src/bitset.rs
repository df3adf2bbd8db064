//! An array of bits that kernels set, reset and test.

use space_core::{
    AtomicView, Capture, ExecutionSpace, MemorySpace, Result, Sum, View, device, kernel,
};

/// The bits in a 32-bit word. Bit `i` is stored in word `i / WORD`. The unused bits of the last
/// word are always zero.
const WORD: usize = u32::BITS as usize;

/// A fixed-length array of bits. To test bits, a kernel captures the `Bitset` itself. To change
/// them too, it captures the handle that [`atomic`](Self::atomic) returns.
///
/// ```
/// # use {granum_containers::*, space_core::*};
/// # let exec = Threads::new()?;
/// let mut residues = Bitset::new(&exec, "residues", 7)?;
/// let bits = residues.atomic();
/// exec.parallel_for("squares", 0..100usize, kernel!(|i| { bits.set(i * i % 7); }))?;
/// assert_eq!(residues.ones()?, [0, 1, 2, 4]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Capture, Debug)]
#[granum(crate = space_core)]
pub struct Bitset<M: MemorySpace> {
    #[view]
    words: View<u32, 1, M>,
    len: usize,
}

impl<M: MemorySpace> Bitset<M> {
    /// Creates `len` bits that are all unset, in the memory of `exec`.
    ///
    /// # Errors
    ///
    /// [`Error::Allocation`](space_core::Error::Allocation) if the memory cannot be allocated.
    pub fn new(exec: &impl ExecutionSpace<Memory = M>, label: &str, len: usize) -> Result<Self> {
        Ok(Self { words: exec.new_view(label, len.div_ceil(WORD))?, len })
    }

    /// The label that identifies the bitset in error messages.
    pub fn label(&self) -> &str {
        self.words.label()
    }

    /// The number of bits, whether they are set or not.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether the length is zero. To find out whether any bit is set, use [`count`](Self::count).
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Returns the handle that a kernel captures to set, reset and test bits atomically.
    pub fn atomic(&mut self) -> AtomicBitset<'_, M> {
        AtomicBitset { words: self.words.atomic(), len: self.len }
    }

    /// Counts the set bits with a kernel. The host waits for the kernels that change the bits.
    ///
    /// # Errors
    ///
    /// A fault in one of those kernels, or any other error of
    /// [`parallel_reduce`](ExecutionSpace::parallel_reduce).
    pub fn count<E: ExecutionSpace<Memory = M>>(&self, exec: &E) -> Result<usize> {
        count_ones(exec, &self.words)
    }

    /// Returns the indices of the set bits, in ascending order. The host waits for the kernels that
    /// change the bits.
    ///
    /// # Errors
    ///
    /// A fault in one of those kernels, or a failure to copy the bits to the host.
    pub fn ones(&self) -> Result<Vec<usize>> {
        let words = self.words.to_vec()?;
        Ok((0..self.len)
            .filter(|&index| words[index / WORD] & mask(index, self.len) != 0)
            .collect())
    }

    /// Unsets every bit. The host does not wait.
    ///
    /// # Errors
    ///
    /// The errors of [`ExecutionSpace::fill`].
    pub fn clear(&mut self, exec: &impl ExecutionSpace<Memory = M>) -> Result<()> {
        exec.fill(&mut self.words, 0)
    }

    /// Sets every bit. The host does not wait.
    ///
    /// # Errors
    ///
    /// The errors of [`ExecutionSpace::fill`].
    pub fn set_all(&mut self, exec: &impl ExecutionSpace<Memory = M>) -> Result<()> {
        let (mut whole, mut partial) = self.words.split_at(0, self.len / WORD)?;
        exec.fill(&mut whole, u32::MAX)?;
        exec.fill(&mut partial, (1 << (self.len % WORD)) - 1)
    }
}

fn count_ones<E: ExecutionSpace>(exec: &E, words: &View<u32, 1, E::Memory>) -> Result<usize> {
    let ones = kernel!(|i| words[i].count_ones() as usize);
    exec.parallel_reduce("granum::Bitset::count", 0..words.len(), Sum, ones)
}

#[device(crate = space_core)]
impl<M: MemorySpace> BitsetInKernel<'_, M> {
    /// Returns whether a bit is set. An index that is out of range is a kernel fault.
    pub fn test(&self, index: usize) -> bool {
        mask(index, self.len) & self.words[index / WORD] != 0
    }
}

/// The handle that a kernel captures to change a [`Bitset`]. See [`AtomicBitsetInKernel`] for its
/// methods.
#[derive(Capture, Debug)]
#[granum(crate = space_core)]
pub struct AtomicBitset<'a, M: MemorySpace> {
    #[view]
    words: AtomicView<'a, u32, 1, M>,
    len: usize,
}

#[device(crate = space_core)]
impl<M: MemorySpace> AtomicBitsetInKernel<'_, '_, M> {
    /// Returns whether a bit is set. An index that is out of range is a kernel fault, here and in
    /// `set` and `reset`.
    pub fn test(&self, index: usize) -> bool {
        mask(index, self.len) & self.words[index / WORD] != 0
    }

    /// Sets a bit, and returns whether it was already set.
    pub fn set(&self, index: usize) -> bool {
        let bit = mask(index, self.len);
        self.words.fetch_or(index / WORD, bit) & bit != 0
    }

    /// Unsets a bit, and returns whether it was set before.
    pub fn reset(&self, index: usize) -> bool {
        let bit = mask(index, self.len);
        self.words.fetch_and(index / WORD, !bit) & bit != 0
    }
}

/// Checks that `index` is below `len`, and returns the mask of that bit within its word.
#[device(crate = space_core)]
fn mask(index: usize, len: usize) -> u32 {
    assert!(index < len, "bit {index} lies outside a Bitset of {len} bits");
    1 << (index % WORD) as u32
}
