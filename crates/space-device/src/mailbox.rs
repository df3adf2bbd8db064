//! The memory through which a queue's kernels tell the host of results, faults and printed lines.

use std::mem::offset_of;
use std::ptr::NonNull;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Acquire;
use std::{hint, marker::PhantomData};

use granum_codegen::{Control, Report};
use space_core::backend::Words;

use crate::faults::Faults;
use crate::{Driver, MemoryKind, RuntimeError};

/// It lasts as long as the program, as its queue does.
pub(crate) struct Mailbox<D> {
    pub(crate) control: *mut Control,
    /// In pinned memory if the driver polls that, and in device memory if not.
    pub(crate) report: *mut Report,
    driver: PhantomData<D>,
}

// SAFETY: the host uses the memory behind the pointers only atomically or under its queue's locks.
unsafe impl<D> Send for Mailbox<D> {}
// SAFETY: as for `Send`.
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
            // SAFETY: the memory is new and large enough, and is not freed before the wait below.
            unsafe { driver.zero(stream, start.as_ptr(), bytes) }
        });
        driver.synchronize(stream)?;
        if let Err(cause) = zeroed {
            // SAFETY: the driver gave them for these kinds, and the work on them is over.
            blocks.into_iter().for_each(|(kind, start)| drop(unsafe { driver.free(kind, start) }));
            return Err(cause);
        }
        let control = blocks[0].1.as_ptr().cast();
        let report = blocks[1].1.as_ptr().cast();
        Ok(Self { control, report, driver: PhantomData })
    }

    /// Waits for the stream, takes in what it reports, and makes ready for more.
    pub(crate) fn drain(
        &self,
        driver: &D,
        stream: &D::Stream,
        faults: &mut Faults,
    ) -> Result<Box<Report>, RuntimeError> {
        // SAFETY: both are this mailbox's own memory, and any bytes are a value of either type.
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

    /// Whether a drain may find anything.
    pub(crate) fn may_have_news(&self) -> bool {
        !D::POLLS_PINNED_MEMORY
            || self.peek(offset_of!(Report, failed)) != 0
            || self.peek(offset_of!(Report, printed)) != 0
    }

    /// Reads a field of a report in pinned memory, which a kernel may be writing.
    fn peek(&self, offset: usize) -> u64 {
        assert!(D::POLLS_PINNED_MEMORY);
        // SAFETY: the host reaches the report, and kernels write the fields that are polled atomically.
        unsafe { AtomicU64::from_ptr(self.report.byte_add(offset).cast()) }.load(Acquire)
    }

    /// Waits for the `words` scalars of the result numbered `sequence`, in pinned memory.
    pub(crate) fn poll(
        &self,
        driver: &D,
        stream: &D::Stream,
        sequence: u64,
        words: usize,
    ) -> Result<Option<Words>, RuntimeError> {
        let mut idle = false;
        loop {
            // Asking the driver is slow, but is the only way to learn that the kernel has died.
            for _ in 0..4096 {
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

/// # Safety
///
/// `from` is valid memory of this kind, and any bytes are a `T`.
unsafe fn download<D: Driver, T>(
    driver: &D,
    stream: &D::Stream,
    from: *mut T,
    kind: MemoryKind,
) -> Result<Box<T>, RuntimeError> {
    let mut value = Box::<T>::new_zeroed();
    // SAFETY: both have this size, and the stream is waited for before the box is used or dropped.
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
