//! A list that work items append to concurrently, by incrementing one atomic counter.

use std::fmt;

use space_core::{
    AtomicView, Capture, Element, Error, ExecutionSpace, MemorySpace, Plain, Result, SharedView,
    View, device,
};

/// A list with a fixed capacity, to which kernels append elements in no particular order.
///
/// A full list rejects further elements and counts them. It keeps all the elements that it has
/// accepted. The host can then [`grow`](Self::grow) the list to the [`needed`](Self::needed)
/// capacity.
///
/// ```
/// # use {granum_containers::*, space_core::*};
/// # let exec = Serial::new()?;
/// let mut squares = AppendList::<u32, _>::new(&exec, "squares", 10)?;
/// let list = squares.appender();
/// exec.parallel_for("odd", 0..6u32, kernel!(|i| if i % 2 == 1 { list.push(i * i); }))?;
/// assert_eq!(squares.view()?.to_vec()?, [1, 9, 25]);
/// # Ok::<(), Error>(())
/// ```
pub struct AppendList<T, M: MemorySpace> {
    elements: View<T, 1, M>,
    /// The number of elements that were pushed, including rejected ones. It may exceed the
    /// capacity.
    offered: View<usize, 0, M>,
}

impl<T: Element + Plain, M: MemorySpace> AppendList<T, M> {
    /// Creates an empty list with room for `capacity` elements, in the memory of `exec`.
    ///
    /// # Errors
    ///
    /// [`Error::Allocation`] or [`Error::TooLarge`] if the memory cannot be allocated.
    pub fn new(
        exec: &impl ExecutionSpace<Memory = M>,
        label: &str,
        capacity: usize,
    ) -> Result<Self> {
        Ok(Self { elements: exec.new_view(label, capacity)?, offered: exec.new_view(label, [])? })
    }

    /// The label that identifies the list in error messages.
    pub fn label(&self) -> &str {
        self.elements.label()
    }

    /// The number of elements that the list has room for.
    pub fn capacity(&self) -> usize {
        self.elements.len()
    }

    /// Returns the handle that a kernel captures to append elements.
    pub fn appender(&mut self) -> Appender<'_, T, M> {
        Appender { elements: self.elements.shared(), offered: self.offered.atomic() }
    }

    /// Returns the capacity that would have held every element pushed so far, whether it was
    /// accepted or rejected. The host waits for the kernels that append to the list.
    ///
    /// # Errors
    ///
    /// A fault in one of those kernels, or a failure to copy the counter to the host.
    pub fn needed(&self) -> Result<usize> {
        self.offered.value()
    }

    /// Returns the number of elements that the list has accepted.
    ///
    /// # Errors
    ///
    /// Like [`needed`](Self::needed), this waits for the kernels that append, and reports their
    /// faults.
    pub fn len(&self) -> Result<usize> {
        Ok(self.needed()?.min(self.capacity()))
    }

    /// Returns whether the list has no elements.
    ///
    /// # Errors
    ///
    /// Like [`needed`](Self::needed), this waits for the kernels that append, and reports their
    /// faults.
    pub fn is_empty(&self) -> Result<bool> {
        Ok(self.len()? == 0)
    }

    /// Returns the elements as a View, without copying them. The View shares the list's memory, so
    /// appending after a `clear` or a `truncate` overwrites its elements.
    ///
    /// # Errors
    ///
    /// [`Error::Full`] if the list has rejected an element, and the errors of
    /// [`needed`](Self::needed).
    pub fn view(&self) -> Result<View<T, 1, M>> {
        let needed = self.needed()?;
        if needed > self.capacity() {
            return Err(Error::full(self.label(), self.capacity(), needed));
        }
        self.elements.subview(..needed)
    }

    /// Returns the accepted elements like [`view`](Self::view), but succeeds even if the list has
    /// rejected other elements.
    ///
    /// # Errors
    ///
    /// Like [`needed`](Self::needed), this waits for the kernels that append, and reports their
    /// faults.
    pub fn accepted(&self) -> Result<View<T, 1, M>> {
        self.elements.subview(..self.len()?)
    }

    /// Removes all elements and resets the count of rejected elements. The host does not wait, so a
    /// graph can record this call.
    ///
    /// # Errors
    ///
    /// The errors of [`ExecutionSpace::fill`].
    pub fn clear(&mut self, exec: &impl ExecutionSpace<Memory = M>) -> Result<()> {
        exec.fill(&mut self.offered, 0)
    }

    /// Keeps at most the first `len` elements, and resets the count of rejected elements. To undo
    /// the appends of a kernel, pass the length that the list had before that kernel.
    ///
    /// # Errors
    ///
    /// Like [`needed`](Self::needed), this waits for the kernels that append, and reports their
    /// faults.
    pub fn truncate(&mut self, exec: &impl ExecutionSpace<Memory = M>, len: usize) -> Result<()> {
        let kept = self.len()?.min(len);
        exec.fill(&mut self.offered, kept)
    }

    /// Makes room for at least `capacity` elements, keeps the accepted elements, and resets the
    /// count of rejected elements. Growing moves the list to new memory. Views that were taken
    /// earlier still refer to the old memory.
    ///
    /// # Errors
    ///
    /// [`Error::Allocation`] or [`Error::TooLarge`] if the memory cannot be allocated, and the
    /// errors of [`needed`](Self::needed). The list is then unchanged.
    pub fn grow(&mut self, exec: &impl ExecutionSpace<Memory = M>, capacity: usize) -> Result<()> {
        if capacity <= self.capacity() {
            return self.truncate(exec, self.capacity());
        }
        let accepted = self.accepted()?;
        let mut grown = Self::new(exec, self.label(), capacity)?;
        exec.deep_copy(&mut grown.elements.subview(..accepted.len())?, &accepted)?;
        exec.fill(&mut grown.offered, accepted.len())?;
        *self = grown;
        Ok(())
    }
}

impl<T: Element, M: MemorySpace> fmt::Debug for AppendList<T, M> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("AppendList").field("elements", &self.elements).finish()
    }
}

/// The handle that a kernel captures to append to an [`AppendList`]. The kernel calls
/// [`push`](AppenderInKernel::push) on it.
#[derive(Capture, Debug)]
#[granum(crate = space_core)]
pub struct Appender<'a, T: Element + Plain, M: MemorySpace> {
    #[view]
    elements: SharedView<'a, T, 1, M>,
    #[view]
    offered: AtomicView<'a, usize, 0, M>,
}

#[device(crate = space_core)]
impl<T: Element + Plain, M: MemorySpace> AppenderInKernel<'_, '_, T, M> {
    /// Appends `value` and returns its index in the list, or returns `None` if the list is full.
    pub fn push(&self, value: T) -> Option<usize> {
        let index = self.offered.fetch_add([], 1);
        if index >= self.elements.len() {
            return None;
        }
        self.elements[index] = value;
        Some(index)
    }
}
