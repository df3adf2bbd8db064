//! Staged copies between ordinary (pageable) host memory and device memory.
//!
//! Several threads each move a chunk of the data through two pinned buffers, piece by piece. With
//! this double buffering, a thread copies one piece on the host while the other piece crosses the
//! bus.

use std::ptr::{with_exposed_provenance, with_exposed_provenance_mut};
use std::sync::LazyLock;
use std::thread;

use parking_lot::Mutex;
use space_core::{ExecutionSpace, Threads};

use crate::pool::Pool;
use crate::{Driver, MemoryKind, RuntimeError};

/// The size of a pinned buffer in bytes.
const PIECE: usize = 2 << 20;
/// The smallest number of bytes that is worth another thread.
const SMALLEST_CHUNK: usize = 2 * PIECE;
/// The largest number of threads in one copy.
const MOST_THREADS: usize = 12;

/// The number of threads that a copy may use. It is limited to the concurrency of `Threads`, which
/// follows the setting `num-threads`.
static THREADS: LazyLock<usize> =
    LazyLock::new(|| Threads::devices().map_or(1, |host| host[0].concurrency.min(MOST_THREADS)));

/// The address of a pinned buffer, and the stream that transfers it.
struct Buffer<D: Driver>(usize, D::Stream);

/// Returns whether a staged copy is faster than the driver's own copy.
pub(crate) fn pays<D: Driver>(to: MemoryKind, from: MemoryKind, bytes: usize) -> bool {
    use MemoryKind::{Device, Host};
    D::STAGES_COPIES
        && bytes >= 2 * SMALLEST_CHUNK
        && matches!((to, from), (Host, Device) | (Device, Host))
}

/// The pinned buffers of one device. They are allocated on first use, and serve one copy at a time.
pub(crate) struct Staging<D: Driver>(Mutex<Vec<Buffer<D>>>);

impl<D: Driver> Staging<D> {
    pub(crate) fn new() -> Self {
        Self(Mutex::default())
    }

    /// Copies to the device if `uploads` is set, and from the device otherwise. The copy has finished
    /// when this returns.
    ///
    /// # Safety
    ///
    /// One side must be host memory and the other device memory, as `uploads` says, and both must be
    /// valid for `bytes` bytes. During the call, nothing else may access `to` or write `from`.
    pub(crate) unsafe fn copy(
        &self,
        driver: &D,
        pool: &Pool,
        to: *mut u8,
        from: *const u8,
        bytes: usize,
        uploads: bool,
    ) -> Result<(), RuntimeError> {
        let threads = THREADS.min(bytes / SMALLEST_CHUNK);
        let mut buffers = self.0.lock();
        while buffers.len() < 2 * threads {
            let stream = driver.new_stream()?;
            let block = pool.fresh(driver, MemoryKind::Pinned, PIECE)?;
            buffers.push(Buffer(block.pointer.as_ptr().expose_provenance(), stream));
        }
        let to = to.expose_provenance();
        let from = from.expose_provenance();
        let chunk = bytes.div_ceil(threads * PIECE) * PIECE;
        let work = |(thread, pair): (usize, &[Buffer<D>])| {
            let starts = (thread * chunk..bytes.min(thread * chunk + chunk)).step_by(PIECE);
            let mut pieces = starts
                .map(|start| Piece {
                    to: to + start,
                    from: from + start,
                    bytes: PIECE.min(bytes - start),
                })
                .zip(pair.iter().cycle());
            // SAFETY: each piece is at most `PIECE` bytes within the caller's two ranges. The threads
            // have disjoint chunks and their own pairs of buffers, which the pieces use alternately.
            // Both streams are waited for below, even after an error.
            let moved = unsafe {
                if uploads { upload(driver, &mut pieces) } else { download(driver, &mut pieces) }
            };
            pair.iter().map(|Buffer(_, stream)| driver.synchronize(stream)).fold(moved, Result::and)
        };
        thread::scope(|scope| {
            let mut pairs = buffers.chunks(2).take(threads).enumerate();
            let own = pairs.next().expect("there is a thread");
            let others: Vec<_> = pairs
                .map(|pair| thread::Builder::new().spawn_scoped(scope, move || work(pair)))
                .collect();
            others.into_iter().fold(work(own), |outcome, other| {
                outcome
                    .and(other.map_err(RuntimeError::new)?.join().expect("a copy does not panic"))
            })
        })
    }
}

/// A part of a copy that fits one pinned buffer.
#[derive(Clone, Copy)]
struct Piece {
    to: usize,
    from: usize,
    bytes: usize,
}

impl Piece {
    /// Copies the piece with the host's `memcpy`.
    ///
    /// # Safety
    ///
    /// Both sides must be disjoint ranges of `bytes` bytes that the host can access. Nothing else
    /// may access `to` or write `from` during the call.
    unsafe fn copy_on_host(self) {
        // SAFETY: the caller guarantees that both ranges are valid, disjoint and free of
        // conflicting accesses, and `Staging::copy` has exposed their provenance.
        unsafe {
            with_exposed_provenance_mut::<u8>(self.to)
                .copy_from_nonoverlapping(with_exposed_provenance(self.from), self.bytes)
        }
    }

    /// Queues a copy of the piece on `stream`.
    ///
    /// # Safety
    ///
    /// The sides must be disjoint ranges of the driver's memory of the kinds `to` and `from`, and
    /// must stay valid until the copy has finished.
    unsafe fn send<D: Driver>(
        self,
        driver: &D,
        stream: &D::Stream,
        (to, from): (MemoryKind, MemoryKind),
    ) -> Result<(), RuntimeError> {
        // SAFETY: the caller guarantees that the sides have these kinds, are disjoint, and stay
        // valid until the copy has finished.
        unsafe {
            driver.copy(
                stream,
                (with_exposed_provenance_mut(self.to), to),
                (with_exposed_provenance(self.from), from),
                self.bytes,
            )
        }
    }
}

/// Copies each piece from host memory into its buffer, and queues the transfer to the device.
///
/// # Safety
///
/// Each piece must lead from valid host memory to valid device memory, and fit a buffer. The pieces
/// and the buffers must stay valid, and be free of conflicting accesses, until the buffers' streams
/// are idle.
unsafe fn upload<'a, D: Driver>(
    driver: &D,
    pieces: impl Iterator<Item = (Piece, &'a Buffer<D>)>,
) -> Result<(), RuntimeError> {
    for (piece, Buffer(buffer, stream)) in pieces {
        driver.synchronize(stream)?;
        // SAFETY: the wait above has finished the buffer's previous transfer. The caller guarantees
        // that the piece fits the buffer, and that both sides stay valid and free of conflicting
        // accesses until the stream is idle.
        unsafe {
            Piece { to: *buffer, ..piece }.copy_on_host();
            Piece { from: *buffer, ..piece }.send(
                driver,
                stream,
                (MemoryKind::Device, MemoryKind::Pinned),
            )?;
        }
    }
    Ok(())
}

/// Queues the transfer of each piece into its buffer, and meanwhile copies the previous piece out
/// to host memory.
///
/// # Safety
///
/// Each piece must lead from valid device memory to valid host memory, and fit a buffer.
/// Consecutive pieces must have different buffers. The pieces and the buffers must stay valid, and
/// be free of conflicting accesses, until the buffers' streams are idle.
unsafe fn download<'a, D: Driver>(
    driver: &D,
    pieces: impl Iterator<Item = (Piece, &'a Buffer<D>)>,
) -> Result<(), RuntimeError> {
    let mut on_its_way = None;
    for next in pieces.map(Some).chain([None]) {
        if let Some((piece, Buffer(buffer, stream))) = next {
            // SAFETY: only the previous piece is still in a buffer, and the caller guarantees that
            // it is in a different one. The caller also guarantees that this piece fits, and that
            // its device memory stays valid.
            unsafe {
                Piece { to: *buffer, ..piece }.send(
                    driver,
                    stream,
                    (MemoryKind::Pinned, MemoryKind::Device),
                )
            }?;
        }
        if let Some((piece, Buffer(buffer, stream))) = std::mem::replace(&mut on_its_way, next) {
            driver.synchronize(stream)?;
            // SAFETY: the wait above has finished the transfer into the buffer. The caller
            // guarantees that the piece's host memory is valid, and that nothing else accesses it.
            unsafe { Piece { from: *buffer, ..piece }.copy_on_host() };
        }
    }
    Ok(())
}
