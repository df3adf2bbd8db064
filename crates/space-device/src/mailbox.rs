//! The memory through which a queue's kernels report results, faults and printed lines to the host.

use std::mem::offset_of;
use std::ptr::NonNull;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Acquire;
use std::{hint, marker::PhantomData};

use granum_codegen::{Control, Report};
use space_core::backend::Words;

use crate::faults::Faults;
use crate::{Driver, MemoryKind, RuntimeError};

/// How often the host checks pinned memory for a result before it asks the driver whether the stream
/// is idle. Asking is slow, but is the only way to detect that the kernel has died.
const POLLS_PER_QUERY: usize = 4096;

/// One queue's [`Control`] and [`Report`]. Like the queue, they are never freed.
pub(crate) struct Mailbox<D> {
    pub(crate) control: *mut Control,
    /// Stored in pinned memory if the driver has `POLLS_PINNED_MEMORY`, and in device memory
    /// otherwise.
    pub(crate) report: *mut Report,
    driver: PhantomData<D>,
}

// SAFETY: the pointers refer to the driver's memory, which is never freed and belongs to no thread.
// No `D` is stored.
unsafe impl<D> Send for Mailbox<D> {}
// SAFETY: the host accesses the memory only with atomic loads (`peek`), or through the driver in
// `drain`, whose `&mut Faults` proves that the queue's state is locked.
unsafe impl<D> Sync for Mailbox<D> {}

impl<D: Driver> Mailbox<D> {
    const REPORT_KIND: MemoryKind =
        if D::POLLS_PINNED_MEMORY { MemoryKind::Pinned } else { MemoryKind::Device };

    pub(crate) fn new(
        driver: &D,
        stream: &D::Stream,
        allocate: impl Fn(MemoryKind, usize) -> Result<NonNull<u8>, RuntimeError>,
    ) -> Result<Self, RuntimeError> {
        let mut blocks = Vec::new();
        let parts =
            [(MemoryKind::Device, size_of::<Control>()), (Self::REPORT_KIND, size_of::<Report>())];
        let zeroed = parts.into_iter().try_for_each(|(kind, bytes)| {
            let (_, start) = *blocks.push_mut((kind, allocate(kind, bytes)?));
            // SAFETY: `start` is a new allocation of `bytes` bytes from the driver, and it is not
            // freed before the wait below.
            unsafe { driver.zero(stream, start.as_ptr(), bytes) }
        });
        driver.synchronize(stream)?;
        if let Err(cause) = zeroed {
            // SAFETY: the driver allocated each block for its kind, and the wait above has finished
            // the only work on them.
            blocks.into_iter().for_each(|(kind, start)| drop(unsafe { driver.free(kind, start) }));
            return Err(cause);
        }
        let control = blocks[0].1.as_ptr().cast();
        let report = blocks[1].1.as_ptr().cast();
        Ok(Self { control, report, driver: PhantomData })
    }

    /// Waits for the stream, prints the logged lines, passes the faults to `faults`, and resets the
    /// mailbox for later launches. Returns a copy of the report.
    pub(crate) fn drain(
        &self,
        driver: &D,
        stream: &D::Stream,
        faults: &mut Faults,
    ) -> Result<Box<Report>, RuntimeError> {
        // SAFETY: `report` and `control` are allocations of the driver with the size of their types
        // and the kinds named here, and are never freed. Both types consist of integers, so any
        // bytes are a valid value. Each `zero` stays within its structure.
        unsafe {
            let report = download(driver, stream, self.report, Self::REPORT_KIND)?;
            if report.failed != 0 || report.printed != 0 {
                let control = download(driver, stream, self.control, MemoryKind::Device)?;
                faults.print(&control);
                driver.zero(stream, self.control.cast(), size_of::<Control>())?;
                driver.zero(stream, self.report.cast(), offset_of!(Report, sequence))?;
                driver.synchronize(stream)?;
                faults.read_records(&control);
            }
            faults.settle();
            Ok(report)
        }
    }

    /// Returns whether a drain may find a fault or a printed line.
    pub(crate) fn may_have_news(&self) -> bool {
        !D::POLLS_PINNED_MEMORY
            || self.peek(offset_of!(Report, failed)) != 0
            || self.peek(offset_of!(Report, printed)) != 0
    }

    /// Reads the word at byte `offset` of a report in pinned memory, which a kernel may be writing.
    fn peek(&self, offset: usize) -> u64 {
        assert!(D::POLLS_PINNED_MEMORY);
        // SAFETY: the assertion shows that the report is in pinned memory, which the host can
        // access and which is never freed. Every caller passes the offset of an aligned `u64`
        // within the report, and kernels write those words atomically.
        unsafe { AtomicU64::from_ptr(self.report.byte_add(offset).cast()) }.load(Acquire)
    }

    /// Polls pinned memory for the result with this sequence number, and returns its `words`
    /// scalars. Returns `None` if the stream becomes idle without delivering the result.
    pub(crate) fn poll(
        &self,
        driver: &D,
        stream: &D::Stream,
        sequence: u64,
        words: usize,
    ) -> Result<Option<Words>, RuntimeError> {
        let mut idle = false;
        loop {
            for _ in 0..POLLS_PER_QUERY {
                if self.peek(offset_of!(Report, sequence)) == sequence {
                    return Ok(Some(
                        (0..words)
                            .map(|word| {
                                self.peek(offset_of!(Report, result) + word * size_of::<u64>())
                            })
                            .collect(),
                    ));
                }
                hint::spin_loop();
            }
            if idle {
                return Ok(None);
            }
            idle = driver.is_idle(stream)?;
        }
    }
}

/// Waits for the stream, and returns a copy of the value at `from`.
///
/// # Safety
///
/// `from` must point to the driver's memory of this kind, valid for a `T`. Any bytes must be a
/// valid `T`.
unsafe fn download<D: Driver, T>(
    driver: &D,
    stream: &D::Stream,
    from: *mut T,
    kind: MemoryKind,
) -> Result<Box<T>, RuntimeError> {
    let mut value = Box::<T>::new_zeroed();
    // SAFETY: the caller guarantees that `from` is valid, and the new box has the same size and
    // does not overlap it. The stream is waited for before the box is read or dropped, even after
    // an error. The caller guarantees that the copied bytes are a valid `T`.
    unsafe {
        let copied = driver.copy(
            stream,
            (value.as_mut_ptr().cast(), MemoryKind::Host),
            (from.cast_const().cast(), kind),
            size_of::<T>(),
        );
        copied.and(driver.synchronize(stream)).map(|()| value.assume_init())
    }
}
