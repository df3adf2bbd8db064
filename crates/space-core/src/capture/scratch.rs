//! A team's own memory.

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

/// An array that each team of a launch gets for itself, filled with zeros.
///
/// A kernel under a [`TeamPolicy`](crate::TeamPolicy) captures it and uses it as a View in
/// [shared](crate::Shared) mode. The value on the host is only its shape.
#[derive(Debug)]
pub struct Scratch<T, const R: usize, Mode = SharedMode> {
    /// It has the label, and no memory.
    record: Arc<Record>,
    mapping: Mapping<R>,
    level: u8,
    element: PhantomData<fn() -> (T, Mode)>,
}

/// [`Scratch`] in [atomic](crate::Atomic) mode; see [`Scratch::atomic`].
pub type AtomicScratch<T, const R: usize> = Scratch<T, R, AtomicMode>;

impl<T: Element + Plain, const R: usize> Scratch<T, R> {
    /// Scratch in a GPU's fast memory. A kernel may have 32 KiB of it in all.
    pub fn level_0(label: &str, extents: impl Extents<R>) -> Result<Self> {
        Self::new(label, extents.extents(), 0)
    }

    /// Scratch of any size, in the device's memory. Only the teams that run at once have some.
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

    /// The same scratch in [atomic](crate::Atomic) mode.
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

// SAFETY: each method takes one View, of the same element, rank and kind.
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
        // On the host a team is one thread.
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

// SAFETY: its memory is wherever the kernel runs.
unsafe impl<E, T, const R: usize, K> RunsOn<E> for Scratch<T, R, K> {}
