//! Large copies between ordinary host memory and a device's. Several threads each move pieces
//! through two pinned buffers, so that their copying overlaps the bus.

use std::ptr::{with_exposed_provenance, with_exposed_provenance_mut};
use std::sync::LazyLock;
use std::thread;

use space_core::{ExecutionSpace, Threads};

use crate::device::DriverDevice;
use crate::{Driver, MemoryKind, RuntimeError};

const PIECE: usize = 2 << 20;
/// The fewest bytes that are worth a thread.
const SHARE: usize = 2 * PIECE;

const MOST_THREADS: usize = 12;

/// A copy has no more threads than `Threads` has, which follows the setting `num-threads`.
static THREADS: LazyLock<usize> =
    LazyLock::new(|| Threads::devices().map_or(1, |host| host[0].concurrency.min(MOST_THREADS)));

/// The address of a pinned buffer, and the stream that it is sent on.
pub(crate) struct Buffer<D: Driver>(usize, D::Stream);

/// Whether a copy is better staged than left to the driver.
pub(crate) fn pays<D: Driver>(to: MemoryKind, from: MemoryKind, bytes: usize) -> bool {
    use MemoryKind::{Device, Host};
    D::STAGES_COPIES && bytes >= 2 * SHARE && matches!((to, from), (Host, Device) | (Device, Host))
}

/// Copies to the device if `uploads`, and else from it. The copy is over on return.
///
/// # Safety
///
/// Both are valid for `bytes`, and nothing else uses the one that is written, or writes the other.
pub(crate) unsafe fn copy<D: Driver>(
    device: &DriverDevice<D>,
    to: *mut u8,
    from: *const u8,
    bytes: usize,
    uploads: bool,
) -> Result<(), RuntimeError> {
    let driver = &device.driver;
    let threads = THREADS.min(bytes / SHARE);
    let mut buffers = device.staging.lock();
    while buffers.len() < 2 * threads {
        let stream = driver.new_stream()?;
        let address = device.permanent(MemoryKind::Pinned, PIECE)?.as_ptr().expose_provenance();
        buffers.push(Buffer(address, stream));
    }
    let to = to.expose_provenance();
    let from = from.expose_provenance();
    let share = bytes.div_ceil(threads * PIECE) * PIECE;
    let work = |(thread, pair): (usize, &[Buffer<D>])| {
        let starts = (thread * share..bytes.min(thread * share + share)).step_by(PIECE);
        let mut pieces = starts
            .map(|start| Piece {
                to: to + start,
                from: from + start,
                bytes: PIECE.min(bytes - start),
            })
            .zip(pair.iter().cycle());
        // SAFETY: the pieces lie within both sides, and each is one thread's, as its buffers are.
        let moved = unsafe {
            if uploads { upload(driver, &mut pieces) } else { download(driver, &mut pieces) }
        };
        pair.iter().map(|Buffer(_, stream)| driver.synchronize(stream)).fold(moved, Result::and)
    };
    thread::scope(|scope| {
        let mut shares = buffers.chunks(2).take(threads).enumerate();
        let own = shares.next().expect("there is a thread");
        let others: Vec<_> = shares
            .map(|share| thread::Builder::new().spawn_scoped(scope, move || work(share)))
            .collect();
        others.into_iter().fold(work(own), |outcome, other| {
            outcome.and(other.map_err(RuntimeError::new)?.join().expect("a copy does not panic"))
        })
    })
}

#[derive(Clone, Copy)]
struct Piece {
    to: usize,
    from: usize,
    bytes: usize,
}

impl Piece {
    /// # Safety
    ///
    /// The host reaches both sides, and nothing else uses them.
    unsafe fn copy_on_host(self) {
        // SAFETY: the caller's promise.
        unsafe {
            with_exposed_provenance_mut::<u8>(self.to)
                .copy_from_nonoverlapping(with_exposed_provenance(self.from), self.bytes)
        }
    }

    /// # Safety
    ///
    /// As for [`Driver::copy`], with sides of these kinds.
    unsafe fn send<D: Driver>(
        self,
        driver: &D,
        stream: &D::Stream,
        (to, from): (MemoryKind, MemoryKind),
    ) -> Result<(), RuntimeError> {
        // SAFETY: the caller's promise.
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

/// # Safety
///
/// The pieces and the buffers are this thread's alone, until the buffers' streams have run dry.
unsafe fn upload<'a, D: Driver>(
    driver: &D,
    pieces: impl Iterator<Item = (Piece, &'a Buffer<D>)>,
) -> Result<(), RuntimeError> {
    for (piece, Buffer(buffer, stream)) in pieces {
        driver.synchronize(stream)?;
        // SAFETY: the caller's promise, and the buffer's last piece has left it.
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

/// # Safety
///
/// As for [`upload`], and neighbouring pieces have different buffers.
unsafe fn download<'a, D: Driver>(
    driver: &D,
    pieces: impl Iterator<Item = (Piece, &'a Buffer<D>)>,
) -> Result<(), RuntimeError> {
    let mut on_its_way = None;
    for next in pieces.map(Some).chain([None]) {
        if let Some((piece, Buffer(buffer, stream))) = next {
            // SAFETY: the caller's promise, and the buffer's last piece has been taken out.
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
            // SAFETY: the caller's promise, and the piece has arrived.
            unsafe { Piece { from: *buffer, ..piece }.copy_on_host() };
        }
    }
    Ok(())
}
