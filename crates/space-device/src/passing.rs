//! Brings a kernel's arguments to the device when they are not its parameter.

use std::ptr::{self, NonNull};

use granum_codegen::Passing;
use parking_lot::Mutex;
use space_core::Mechanisms;

use crate::stream::Stream;
use crate::{Driver, MemoryKind, RuntimeError};

/// The first allowed way to pass arguments of this size.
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

/// One kernel's array in constant memory, which every stream's launches of it share.
pub(crate) struct Constants<D: Driver> {
    address: usize,
    last_user: Mutex<Option<&'static Stream<D>>>,
}

impl<D: Driver> Constants<D> {
    pub(crate) fn new(address: NonNull<u8>) -> Self {
        Self { address: address.as_ptr().expose_provenance(), last_user: Mutex::new(None) }
    }

    /// Lets `queue_launch` fill the array and queue the kernel, after the last launch of it.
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

/// The arguments of a queue's recent launches, on the host and on the device. A copy may read the
/// host's at any time until it is over, so a place is reused only after a wait.
#[derive(Default)]
pub(crate) struct Ring {
    host: Vec<u64>,
    device: Option<NonNull<u8>>,
}

// SAFETY: the pointer is to device memory that the ring alone uses.
unsafe impl Send for Ring {}

impl Ring {
    const WORDS: usize = 64 << 10;

    /// Queues a copy of `words` to `place`, or with none, into the ring. Gives where they went.
    ///
    /// # Safety
    ///
    /// `place` is device memory for that many words, which no other stream is using.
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
                // SAFETY: the driver gave it, and the stream has just been waited for.
                unsafe { driver.free(MemoryKind::Device, old) }?;
            }
        }
        let start = self.host.len();
        let device = self.device.expect("the ring has room").as_ptr();
        self.host.extend_from_slice(words);
        let to = place.unwrap_or(device.wrapping_add(start * size_of::<u64>()));
        let from = self.host[start..].as_ptr().cast();
        // SAFETY: both have room for the words, and neither is reused before the stream is waited for.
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
