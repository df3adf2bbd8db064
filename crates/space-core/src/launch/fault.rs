//! A backend's report of a kernel fault, and its conversion into an [`Error`].

use std::cell::Cell;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use granum_ir::__private::outside_array_message;
use granum_ir::{Fault, SourceLine};

use super::argument::ViewArgument;
use crate::error::{Error, Origin};

/// The report of a work item that ended early, for example at an out-of-bounds index.
#[derive(Clone, Debug)]
pub struct KernelFault {
    /// The label of the kernel.
    pub kernel: String,
    /// The Views of the launch.
    pub views: Vec<FaultView>,
    /// What went wrong.
    pub fault: Fault,
    /// The line in the user's source.
    pub line: SourceLine,
    /// The components of the item's index, or the team's league rank. It is empty for a reducer's
    /// fault.
    pub item: Vec<i128>,
    /// The index that was out of bounds. A signed index is sign-extended to 64 bits.
    pub index: u64,
    /// The extent of the View, or the length of the array, that the index was checked against.
    pub extent: usize,
    /// The text of a [`Fault::Formatted`].
    pub message: String,
    /// The thread that made the launch.
    pub launcher: Launcher,
    /// The [stamp](super::Launch::stamp) of the launch.
    pub stamp: u64,
}

impl KernelFault {
    /// Returns a fault of a launch that this thread has made. The caller fills in the other fields
    /// that it knows.
    pub fn new(kernel: &str, views: &[ViewArgument<'_>], stamp: u64, fault: Fault) -> Self {
        Self {
            kernel: kernel.to_owned(),
            views: views.iter().map(FaultView::from).collect(),
            fault,
            line: SourceLine::default(),
            item: Vec::new(),
            index: 0,
            extent: 0,
            message: String::new(),
            launcher: Launcher::current(),
            stamp,
        }
    }

    pub(crate) fn into_error(mut self, location: String) -> Error {
        let kernel = self.kernel;
        let origin = Origin::new(self.line, self.item);
        let message = match self.fault {
            Fault::Panic(message) => message.to_owned(),
            Fault::Formatted(_) => self.message,
            Fault::OutsideArray { index } => {
                outside_array_message(index.integer(self.index), self.extent)
            }
            Fault::OutOfBounds { view, dimension, index, access, in_subview } => {
                let FaultView { label: view, rank, origins } = self.views.swap_remove(view.0);
                return Error::OutOfBounds {
                    kernel,
                    view,
                    in_subview,
                    access,
                    index: index.integer(self.index),
                    dimension: (rank > 1).then_some(dimension as u8),
                    begin: origins.get(dimension).filter(|_| !in_subview).copied().unwrap_or(0),
                    extent: self.extent,
                    location,
                    origin,
                };
            }
        };
        Error::KernelPanic { kernel, message, location, origin }
    }
}

/// The facts about a View that the message of a fault needs.
#[derive(Clone, Debug)]
pub struct FaultView {
    label: String,
    rank: usize,
    origins: Vec<isize>,
}

impl From<&ViewArgument<'_>> for FaultView {
    fn from(view: &ViewArgument<'_>) -> Self {
        Self {
            label: view.label().to_owned(),
            rank: view.extents().len(),
            origins: view.origins.to_vec(),
        }
    }
}

/// Identifies a host thread that queues work. A value is never reused for a later thread.
///
/// Unlike std's `ThreadId`, it is available in the destructors of thread-local variables, and at
/// exit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Launcher(u64);

impl Launcher {
    /// Returns the identity of the calling thread.
    #[inline]
    pub fn current() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        thread_local! {
            static NUMBER: Cell<u64> = const { Cell::new(0) };
        }

        if NUMBER.get() == 0 {
            NUMBER.set(NEXT.fetch_add(1, Relaxed));
        }
        Self(NUMBER.get())
    }
}
