//! Chooses how a kernel receives its arguments, and copies them to constant memory or device memory
//! if they are not passed as the kernel's parameter.

use std::ptr::{self, NonNull};

use granum_codegen::Passing;
use parking_lot::Mutex;
use space_core::Mechanisms;

use crate::stream::Stream;
use crate::{Driver, MemoryKind, RuntimeError};

/// Returns the first allowed mechanism that has room for arguments of this size.
pub(crate) fn choose<D: Driver>(
    bytes: usize,
    allowed: Mechanisms,
) -> Result<Passing, RuntimeError> {
    let ways = [
        (Passing::Parameters, Mechanisms::PARAMETERS, D::PARAMETER_LIMIT),
        (Passing::Constant, Mechanisms::CONSTANT, D::CONSTANT_LIMIT),
        (Passing::Global, Mechanisms::GLOBAL, usize::MAX),
    ];
    let way = ways
        .into_iter()
        .find(|(_, mechanism, limit)| allowed.contains(*mechanism) && bytes <= *limit);
    way.map(|(passing, ..)| passing).ok_or_else(|| {
        RuntimeError::new(format_args!(
            "its arguments have {bytes} bytes, but parameters hold {} and constant memory {}: allow another mechanism",
            D::PARAMETER_LIMIT,
            D::CONSTANT_LIMIT
        ))
    })
}

/// One kernel's array of arguments in constant memory. The launches of that kernel share the array,
/// even across streams.
pub(crate) struct Constants<D: Driver> {
    address: usize,
    last_user: Mutex<Option<&'static Stream<D>>>,
}

impl<D: Driver> Constants<D> {
    pub(crate) fn new(address: NonNull<u8>) -> Self {
        Self { address: address.as_ptr().expose_provenance(), last_user: Mutex::new(None) }
    }

    /// Makes `stream` wait for the kernel's previous launch, and then calls `queue_launch` with the
    /// array's address. `queue_launch` fills the array and queues the kernel.
    pub(crate) fn with(
        &self,
        driver: &D,
        stream: &'static Stream<D>,
        queue_launch: impl FnOnce(*mut u8) -> Result<(), RuntimeError>,
    ) -> Result<(), RuntimeError> {
        let mut last_user = self.last_user.lock();
        if let Some(other) = last_user.filter(|other| !ptr::eq(*other, stream)) {
            driver.wait_for(&stream.current(), &other.current())?;
        }
        *last_user = Some(stream);
        queue_launch(ptr::with_exposed_provenance_mut(self.address))
    }
}

/// A ring buffer with the arguments of a queue's recent launches, on the host and on the device. An
/// asynchronous copy may read the host's buffer at any time until it has finished, so the ring
/// waits for the stream before it wraps around.
#[derive(Default)]
pub(crate) struct Ring {
    host: Vec<u64>,
    device: Option<NonNull<u8>>,
}

// SAFETY: the pointer refers to device memory that only this ring uses, and any thread may pass it
// to the driver.
unsafe impl Send for Ring {}

impl Ring {
    /// The smallest capacity of a ring, in 64-bit words.
    const WORDS: usize = 64 << 10;

    /// Queues a copy of `words` to `place`, or into the ring's device buffer if `place` is `None`.
    /// Returns the device address of the copy.
    ///
    /// # Safety
    ///
    /// `place`, if given, must be device memory with room for `words` that no other stream is
    /// using. `stream` must be the stream of the queue that owns this ring.
    pub(crate) unsafe fn send<D: Driver>(
        &mut self,
        driver: &D,
        stream: &D::Stream,
        words: &[u64],
        place: Option<*mut u8>,
    ) -> Result<*mut u8, RuntimeError> {
        if self.host.capacity() - self.host.len() < words.len() {
            driver.synchronize(stream)?;
            self.host.clear();
        }
        if self.host.capacity() < words.len() {
            let host = Vec::with_capacity(words.len().max(Self::WORDS));
            let device = driver.allocate(MemoryKind::Device, host.capacity() * size_of::<u64>())?;
            self.host = host;
            if let Some(old) = self.device.replace(device) {
                // SAFETY: `old` came from `Driver::allocate` as device memory. Only this stream has
                // used it, and a ring that is too small has waited for the stream above.
                unsafe { driver.free(MemoryKind::Device, old) }?;
            }
        }
        let start = self.host.len();
        let device = self.device.expect("the ring has room").as_ptr();
        self.host.extend_from_slice(words);
        let to = place.unwrap_or(device.wrapping_add(start * size_of::<u64>()));
        let from = self.host[start..].as_ptr().cast();
        // SAFETY: the device buffer is as large as the host buffer, and the caller guarantees that
        // `place` has room. The words fit the host buffer's capacity, so it has not moved, and
        // neither buffer is reused or freed until the stream has been waited for.
        unsafe {
            driver.copy(
                stream,
                (to, MemoryKind::Device),
                (from, MemoryKind::Host),
                size_of_val(words),
            )
        }?;
        Ok(to)
    }
}
