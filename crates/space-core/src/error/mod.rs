//! [`Error`], the error type of all operations.
//!
//! [`runtime`] has the failures that a vendor's runtime reports, [`checks`] has the findings of
//! `Checked`, and [`origin`] stores the source line and the work item of a kernel fault.

mod checks;
mod origin;
mod runtime;

use std::path::{Path, PathBuf};
use std::{fmt, io};

use granum_ir::Access;

pub use self::checks::{Checks, Finding, Participant};
pub(crate) use self::origin::Origin;
pub(crate) use self::runtime::Detail;
pub use self::runtime::RuntimeError;

/// The result of a Granum operation.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation failed. The fields name Views and kernels by their labels.
///
/// ```
/// # use space_core::*;
/// let exec = Serial::new()?;
/// let x = exec.view_from_slice("x", &[1, 2, 3])?;
/// let mut y = exec.view_from_slice("y", &[0, 0, 0])?;
/// let error = exec.parallel_for("shift", 0..3, kernel!(|i| y[i] = x[i + 1])).unwrap_err();
/// assert!(matches!(error, Error::OutOfBounds { index: 3, extent: 3, .. }));
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors common to all operations
///
/// Nearly every operation that launches, copies, allocates, waits or accesses elements can return
/// the errors below. The `# Errors` section of a function lists only its further causes.
///
/// Any operation can fail because of when it is called:
///
/// - [`Nested`](Self::Nested): it was called from inside a kernel or a tool's hook.
/// - [`Finalized`](Self::Finalized): it was called after [`finalize`](crate::finalize()).
/// - [`Setting`](Self::Setting): it is the first operation, which starts Granum, and a `KOKKOS_*`
///   variable or `GRANUM_PROFILE` has a bad value. If the trace file that `GRANUM_PROFILE` names
///   cannot be created, the error is [`Runtime`](Self::Runtime).
/// - [`Unavailable`](Self::Unavailable): it is the first to need a backend, which cannot start.
///
/// An operation that uses the elements of a View can fail because of the View's other users:
///
/// - [`Guarded`](Self::Guarded): a guard, a lease or an export of those elements is alive, and
///   either it or the operation writes.
/// - [`BothModified`](Self::BothModified): the View is a side of a `DualView`, and cannot be
///   brought up to date because both sides are modified.
/// - [`Unrecordable`](Self::Unrecordable): the thread is recording a [`Graph`](crate::Graph), and
///   the operation either cannot be a step or would run ahead of a step that it conflicts with.
///
/// An operation that uses a device, or waits for one, can fail because of the device's work:
///
/// - [`Runtime`](Self::Runtime): the device, its runtime or its compiler failed, or the process is
///   exiting.
/// - [`OutOfBounds`](Self::OutOfBounds) or [`KernelPanic`](Self::KernelPanic): an *earlier* kernel
///   had a fault. A launch on a device returns before the kernel has run, so the fault is returned
///   once, later: by the launching thread's next wait for that instance, by a wait for work that
///   depends on the kernel, or by a fence.
/// - [`Finding`](Self::Finding): the execution space `Checked` found a bug.
#[derive(Clone, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the message of each variant says what its fields are")]
pub enum Error {
    /// A backend cannot start, for example because this machine lacks its driver, compiler or
    /// device.
    #[error("{backend} is unavailable: {cause}")]
    #[non_exhaustive]
    Unavailable { backend: &'static str, cause: RuntimeError },

    /// A backend's runtime or compiler failed to carry out an operation.
    #[error("{operation} failed: {cause} ({location})")]
    #[non_exhaustive]
    Runtime { operation: String, cause: RuntimeError, location: String },

    /// A memory space could not provide the memory. The space remains usable.
    #[error(
        "cannot allocate {bytes} bytes, aligned to {alignment}, for {label:?} in {space} with {mechanism}: {cause}"
    )]
    #[non_exhaustive]
    Allocation {
        label: String,
        bytes: usize,
        alignment: usize,
        space: &'static str,
        mechanism: &'static str,
        cause: RuntimeError,
    },

    /// A pointer to deallocate or reallocate did not come from an
    /// [`Allocator`](crate::allocation::Allocator), or was already freed.
    #[error("{address:#x} is not the start of a live raw allocation")]
    #[non_exhaustive]
    UnknownPointer { address: usize },

    /// The strides, the subscripts or the memory that were given are not valid for a View.
    #[error("{label:?}: {problem}")]
    #[non_exhaustive]
    Shape { label: String, problem: String },

    /// The source and the destination of a copy share some elements, but are not identical. Neither
    /// was changed.
    #[error(
        "cannot copy {from:?} into {to:?}, which it partly overlaps: copy through a third View"
    )]
    #[non_exhaustive]
    CopyOverlap { to: String, from: String },

    /// A View is on one device, and the instance that would use it is on another.
    #[error(
        "{operation} cannot reach {view:?}, which is on {home}: allocate it with `.on(exec)`, or use `deep_copy` ({location})"
    )]
    #[non_exhaustive]
    WrongDevice { operation: String, view: String, home: String, location: String },

    /// Each side of a `DualView` has changes that the other lacks.
    #[error(
        "both sides of {label:?} are modified: sync before changing the other side, or overwrite one"
    )]
    #[non_exhaustive]
    BothModified { label: String },

    /// A container has rejected elements for lack of room. It keeps the elements that it accepted.
    #[error("{label:?} is full: it has room for {capacity} elements, but {needed} were offered")]
    #[non_exhaustive]
    Full { label: String, capacity: usize, needed: usize },

    /// The size of a View in bytes does not fit in an `isize`.
    #[error("{label:?} is too large: extents {extents:?} of {element_size}-byte elements overflow")]
    #[non_exhaustive]
    TooLarge { label: String, extents: Vec<usize>, element_size: usize },

    /// The source and the destination of a copy have different extents. The destination is
    /// untouched.
    #[error(
        "cannot copy {from:?}, with extents {from_extents:?}, into {to:?}, with {to_extents:?}"
    )]
    #[non_exhaustive]
    ShapeMismatch { to: String, to_extents: Vec<usize>, from: String, from_extents: Vec<usize> },

    /// A kernel used an index outside a View. `dimension` is `None` for a View of rank 1.
    #[error(
        "kernel {kernel:?} {} {}{view:?} at index {index}{}, but its {} ({location}){origin}",
        match access { Access::Read => "read", Access::Write => "wrote" },
        if *in_subview { "its subview of " } else { "" },
        dimension.map_or(String::new(), |dimension| format!(" of dimension {dimension}")),
        match *begin { 0 => format!("extent is {extent}"), begin => format!("range is {begin}..{}", begin as i128 + *extent as i128) },
    )]
    #[non_exhaustive]
    OutOfBounds {
        kernel: String,
        view: String,
        in_subview: bool,
        access: Access,
        index: i128,
        dimension: Option<u8>,
        begin: isize,
        extent: usize,
        location: String,
        #[doc(hidden)]
        origin: Origin,
    },

    /// A kernel did something that panics in Rust, such as dividing an integer by zero.
    #[error("kernel {kernel:?} panicked: {message} ({location}){origin}")]
    #[non_exhaustive]
    KernelPanic {
        kernel: String,
        message: String,
        location: String,
        #[doc(hidden)]
        origin: Origin,
    },

    /// Two Views that a kernel captures share memory in a way that would let its work items race.
    #[error(
        "kernel {kernel:?} writes {written:?}, and also uses those elements through another View, \
         {other:?}: cut disjoint subviews, or write through `.shared()`"
    )]
    #[non_exhaustive]
    Overlap { kernel: String, written: String, other: String },

    /// An operation conflicts with a host guard, a lease or an exported tensor that is still alive.
    #[error(
        "{operation} cannot use {view:?} while a guard, lease or export of it is alive: drop that first"
    )]
    #[non_exhaustive]
    Guarded { operation: String, view: String },

    /// An operation was started from inside a kernel or a tool's hook.
    #[error("{operation} cannot start inside {inside}")]
    #[non_exhaustive]
    Nested { operation: String, inside: &'static str },

    /// An operation was started after [`finalize`](crate::finalize()).
    #[error("{operation} cannot start after finalize")]
    #[non_exhaustive]
    Finalized { operation: String },

    /// [`initialize`](crate::initialize) was called after Granum had started, so its settings
    /// cannot take effect.
    #[error("Granum has already started: call `initialize` once, before any other use")]
    #[non_exhaustive]
    AlreadyInitialized,

    /// A setting, a command-line flag or an environment variable has an invalid value.
    #[error("{name} is {value:?}, but must be {expected}")]
    #[non_exhaustive]
    Setting { name: String, value: String, expected: &'static str },

    /// A launch was rejected because of its policy or one of its captures.
    #[error("kernel {kernel:?} {problem}")]
    #[non_exhaustive]
    Launch { kernel: String, problem: String },

    /// An operation cannot be part of a graph.
    #[error("{operation} cannot be recorded in {graph:?}: it {reason}")]
    #[non_exhaustive]
    Unrecordable { operation: String, graph: String, reason: &'static str },

    /// A policy's range ends before it starts.
    #[error("kernel {kernel:?} has the reversed range {start}..{end}")]
    #[non_exhaustive]
    ReversedRange { kernel: String, start: i128, end: i128 },

    /// A policy's range has more than `isize::MAX` items.
    #[error("kernel {kernel:?} has the range {start}..{end}, which is 2^63 items or more")]
    #[non_exhaustive]
    TooManyItems { kernel: String, start: i128, end: i128 },

    /// The execution space `Checked` has found a bug, such as a data race.
    #[error("{operation} {finding} ({location})")]
    #[non_exhaustive]
    Finding { operation: String, finding: Box<Finding>, location: String },

    /// A View cannot be saved to a file or loaded from one. If the file's content is the cause,
    /// `kind` is `InvalidData`.
    #[error("cannot {action} {path:?}: {problem}")]
    #[non_exhaustive]
    File { action: &'static str, path: PathBuf, kind: io::ErrorKind, problem: String },

    /// The dependencies of a work graph name an item that does not exist, or their offsets are
    /// malformed.
    #[error("work graph {graph:?} has invalid dependencies: {problem}")]
    #[non_exhaustive]
    InvalidDependencies { graph: String, problem: String },

    /// Items of a work graph depend on each other. Each of `items` depends on the next, and the
    /// last on the first.
    #[error(
        "work graph {graph:?} has a cycle, in which each item depends on the next: {}",
        cycle_text(items)
    )]
    #[non_exhaustive]
    Cycle { graph: String, items: Vec<usize> },

    /// Tasks have spawned more children than their pool has free slots. The pool remains usable.
    #[error(
        "the task pool {pool:?} is full: {kernel:?} needs at least {needed} slots, but its capacity is {capacity}"
    )]
    #[non_exhaustive]
    TaskPoolFull { pool: String, kernel: String, needed: usize, capacity: usize },
}

/// Formats the items of a cycle, followed by the first item again. A long cycle is abbreviated.
fn cycle_text(items: &[usize]) -> String {
    const SHOWN: usize = 12;
    let mut parts: Vec<_> = items.iter().take(SHOWN).map(usize::to_string).collect();
    if items.len() > SHOWN {
        parts.push(format!("({} more)", items.len() - SHOWN));
    }
    parts.extend(items.first().map(usize::to_string));
    parts.join(" -> ")
}

// The next possible size is 128 bytes. At that size, Clippy's `result_large_err` warns about every
// function that returns an `Error`, in users' crates too.
const _: () = assert!(size_of::<Error>() <= 112);

/// Writes the same message as `Display`, so that `unwrap` and a return from `main` show it.
impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl Error {
    /// Returns the file and the line of the user's code at which a kernel fault arose. Returns
    /// `None` for other errors, or if the line is unknown.
    ///
    /// ```
    /// # use space_core::{ExecutionSpace, Serial, kernel};
    /// let exec = Serial::new()?;
    /// let error = exec.parallel_for("check", 0..9, kernel!(|i| assert!(i != 4))).unwrap_err();
    /// assert!(error.source_line().is_some());
    /// assert_eq!(error.item(), Some(vec![4]));
    /// # Ok::<(), space_core::Error>(())
    /// ```
    pub fn source_line(&self) -> Option<(&'static str, u32)> {
        self.origin()?.line().get()
    }

    /// Returns the work item in which a kernel fault arose: the index in a range, the indices in a
    /// multidimensional range, or the league rank of a team. Returns `None` for other errors, and
    /// if a reducer failed while it combined results.
    pub fn item(&self) -> Option<Vec<i128>> {
        Some(self.origin()?.item()).filter(|item| !item.is_empty())
    }

    fn origin(&self) -> Option<&Origin> {
        match self {
            Self::OutOfBounds { origin, .. } | Self::KernelPanic { origin, .. } => Some(origin),
            _ => None,
        }
    }

    #[doc(hidden)]
    pub fn unavailable(backend: &'static str, cause: RuntimeError) -> Self {
        Self::Unavailable { backend, cause }
    }

    #[doc(hidden)]
    pub fn full(label: &str, capacity: usize, needed: usize) -> Self {
        Self::Full { label: label.to_owned(), capacity, needed }
    }

    #[doc(hidden)]
    pub fn shape(label: &str, problem: impl fmt::Display) -> Self {
        Self::Shape { label: label.to_owned(), problem: problem.to_string() }
    }

    #[doc(hidden)]
    pub fn file(action: &'static str, path: &Path, cause: &io::Error) -> Self {
        Self::File { action, path: path.to_owned(), kind: cause.kind(), problem: cause.to_string() }
    }

    pub(crate) fn launch(kernel: &str, problem: impl fmt::Display) -> Self {
        Self::Launch { kernel: kernel.to_owned(), problem: problem.to_string() }
    }

    #[doc(hidden)]
    pub fn both_modified(label: &str) -> Self {
        Self::BothModified { label: label.to_owned() }
    }

    #[doc(hidden)]
    pub fn invalid_dependencies(graph: &str, problem: impl fmt::Display) -> Self {
        Self::InvalidDependencies { graph: graph.to_owned(), problem: problem.to_string() }
    }

    #[doc(hidden)]
    pub fn cycle(graph: &str, items: Vec<usize>) -> Self {
        Self::Cycle { graph: graph.to_owned(), items }
    }

    #[doc(hidden)]
    pub fn task_pool_full(pool: &str, kernel: &str, needed: usize, capacity: usize) -> Self {
        Self::TaskPoolFull { pool: pool.to_owned(), kernel: kernel.to_owned(), needed, capacity }
    }
}

/// The name of an operation in error messages: its kind and its label, as in `kernel "axpy"`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Operation<'a>(pub(crate) &'static str, pub(crate) &'a str);

impl fmt::Display for Operation<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {:?}", self.0, self.1)
    }
}
