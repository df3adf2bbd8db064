//! Scratch: memory that is private to one team of a launch.

use std::marker::PhantomData;
use std::sync::Arc;

use granum_ir::trace::{Parameters, Traced};
use granum_ir::{AtomicAdd, Plain};

use super::views::declare;
use super::{Arguments, Capture, RunsOn};
use crate::array::{Element, Extents, Layout, Mapping};
use crate::error::Result;
use crate::handle::{AtomicMode, HandleKind, SharedMode, Window};
use crate::launch::{Coverage, Cursor};
use crate::record::{Part, Record};
use crate::runtime::Block;

/// A temporary row-major array of which each team of a launch gets its own copy, filled with zeros.
///
/// On the host, a `Scratch` value describes only the array's shape, and can be used in any number
/// of launches. A kernel that is launched with a [`TeamPolicy`](crate::TeamPolicy) captures the
/// value, and indexes it as a View in [shared](crate::Shared) mode. Call
/// [`Team::barrier`](crate::Team::barrier) before a thread reads what another thread has written.
///
/// ```
/// # use space_core::*;
/// # let exec = Threads::new()?;
/// // Each team reverses one row of `a` in place.
/// let mut a = View::<i32, 2, HostSpace>::builder("a", [2, 3]).copied_from(&[1, 2, 3, 4, 5, 6])?;
/// let rows = a.shared();
/// let copy = Scratch::<i32, 1>::level_0("copy", 3)?;
/// let reverse = kernel!(|team: Team| {
///     let row = team.league_rank();
///     team.parallel_for(0..3, |k| copy[k] = rows[[row, k]]);
///     team.barrier();
///     team.parallel_for(0..3, |k| rows[[row, k]] = copy[2 - k]);
/// });
/// exec.parallel_for("reverse", TeamPolicy::new(2), reverse)?;
/// assert_eq!(a.to_vec()?, [3, 2, 1, 6, 5, 4]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug)]
pub struct Scratch<T, const R: usize, Mode = SharedMode> {
    /// A record that supplies the label and has no memory.
    record: Arc<Record>,
    mapping: Mapping<R>,
    level: u8,
    element: PhantomData<fn() -> (T, Mode)>,
}

/// [`Scratch`] in [atomic](crate::Atomic) mode; see [`Scratch::atomic`].
pub type AtomicScratch<T, const R: usize> = Scratch<T, R, AtomicMode>;

impl<T: Element + Plain, const R: usize> Scratch<T, R> {
    /// Describes scratch in a GPU's fast on-chip memory (CUDA's shared memory).
    ///
    /// A launch fails if the kernel has more than 32 KiB of level 0 scratch in total. The limit is
    /// the same on every backend.
    ///
    /// # Errors
    ///
    /// [`Error::TooLarge`](crate::Error::TooLarge) if the size in bytes overflows an `isize`.
    pub fn level_0(label: &str, extents: impl Extents<R>) -> Result<Self> {
        Self::new(label, extents.extents(), 0)
    }

    /// Describes scratch in the device's main memory, which is slower than level 0 but can be much
    /// larger. Memory is allocated only for the teams that run at the same time.
    ///
    /// # Errors
    ///
    /// [`Error::TooLarge`](crate::Error::TooLarge) if the size in bytes overflows an `isize`.
    pub fn level_1(label: &str, extents: impl Extents<R>) -> Result<Self> {
        Self::new(label, extents.extents(), 1)
    }

    fn new(label: &str, extents: [usize; R], level: u8) -> Result<Self> {
        const { assert!(align_of::<T>() <= Block::ALIGNMENT, "an element's alignment is at most 64") };
        let mapping = Mapping::new(label, extents, Layout::Right, size_of::<T>())?;
        Ok(Self {
            record: Record::borrow(label, Record::NOWHERE, 0),
            mapping,
            level,
            element: PhantomData,
        })
    }

    /// Converts the scratch to [atomic](crate::Atomic) mode.
    pub fn atomic(self) -> AtomicScratch<T, R>
    where
        T: AtomicAdd,
    {
        Scratch {
            record: self.record,
            mapping: self.mapping,
            level: self.level,
            element: PhantomData,
        }
    }
}

// SAFETY: all three methods visit exactly one View, with the same element type, rank and kind of
// handle.
unsafe impl<T: Element + Plain, const R: usize, K: HandleKind> Capture for Scratch<T, R, K> {
    type InKernel<'k> = K::Handle<'k, T, R>;
    const WRITES: bool = true;
    const SHARES: bool = false;

    fn describe<'a>(&'a self, arguments: &mut Arguments<'a>, _: Coverage) {
        let Self { record, mapping: Mapping { extents, strides, .. }, level, .. } = self;
        let part = Part {
            is_synced: true,
            record,
            data: record.data.as_ptr(),
            element_size: size_of::<T>(),
            extents,
            strides,
        };
        arguments.put_view::<T, K>(part, &[], Coverage::Never, Some(*level));
    }

    #[inline(always)]
    fn in_kernel<'k>(cursor: &mut Cursor<'k>, _: Coverage) -> Self::InKernel<'k> {
        // On the host a team has one thread, so nothing races on its scratch.
        K::handle(Window {
            racing: false,
            contended: false,
            plain: true,
            ..cursor.take_window(K::MODE, false, Coverage::Never)
        })
    }

    fn trace(parameters: &mut Parameters) -> Traced<Self::InKernel<'static>> {
        declare::<T, R, K>(parameters, false)
    }
}

// SAFETY: the launch allocates the scratch on whichever processor runs the kernel.
unsafe impl<E, T, const R: usize, K> RunsOn<E> for Scratch<T, R, K> {}
