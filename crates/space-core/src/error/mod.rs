//! The one error type.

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

/// Why an operation failed. Views and kernels are named by their labels.
#[derive(Clone, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the message of each variant says what its fields are")]
pub enum Error {
    /// A backend has no driver, compiler or device on this machine.
    #[error("{backend} is unavailable: {cause}")]
    #[non_exhaustive]
    Unavailable { backend: &'static str, cause: RuntimeError },

    /// A backend's runtime or compiler refused an operation.
    #[error("{operation} failed: {cause} ({location})")]
    #[non_exhaustive]
    Runtime { operation: String, cause: RuntimeError, location: String },

    /// A memory space could not provide the memory. It still works afterwards.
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

    /// A pointer to free or move is not one that an allocator gave.
    #[error("{address:#x} is not the start of a live raw allocation")]
    #[non_exhaustive]
    UnknownPointer { address: usize },

    /// Strides, subscripts or memory do not suit a View.
    #[error("{label:?}: {problem}")]
    #[non_exhaustive]
    Shape { label: String, problem: String },

    /// The two sides of a copy share some elements, and are not the same. Neither is touched.
    #[error(
        "cannot copy {from:?} into {to:?}, which it partly overlaps: copy through a third View"
    )]
    #[non_exhaustive]
    CopyOverlap { to: String, from: String },

    /// A View is on one device, and the instance that would use it on another.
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

    /// A container has refused elements for lack of room. It keeps those that it accepted.
    #[error("{label:?} is full: it has room for {capacity} elements, but {needed} were offered")]
    #[non_exhaustive]
    Full { label: String, capacity: usize, needed: usize },

    /// The size of a View in bytes does not fit in an `isize`.
    #[error("{label:?} is too large: extents {extents:?} of {element_size}-byte elements overflow")]
    #[non_exhaustive]
    TooLarge { label: String, extents: Vec<usize>, element_size: usize },

    /// The two sides of a copy differ in shape. The destination is untouched.
    #[error(
        "cannot copy {from:?}, with extents {from_extents:?}, into {to:?}, with {to_extents:?}"
    )]
    #[non_exhaustive]
    ShapeMismatch { to: String, to_extents: Vec<usize>, from: String, from_extents: Vec<usize> },

    /// A kernel used an index outside a View. `dimension` is given for a rank above one.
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

    /// A kernel did what panics in Rust, such as dividing an integer by zero.
    #[error("kernel {kernel:?} panicked: {message} ({location}){origin}")]
    #[non_exhaustive]
    KernelPanic {
        kernel: String,
        message: String,
        location: String,
        #[doc(hidden)]
        origin: Origin,
    },

    /// Two Views of one kernel share memory in a way that would let its items race.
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

    /// An operation was started after [`finalize`](crate::finalize).
    #[error("{operation} cannot start after finalize")]
    #[non_exhaustive]
    Finalized { operation: String },

    /// [`initialize`](crate::initialize) came too late for its settings to count.
    #[error("Granum has already started: call `initialize` once, before any other use")]
    #[non_exhaustive]
    AlreadyInitialized,

    /// A flag or a variable has a value that it cannot take.
    #[error("{name} is {value:?}, but must be {expected}")]
    #[non_exhaustive]
    Setting { name: String, value: String, expected: &'static str },

    /// A policy or a capture does not suit a launch.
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

    /// A policy's range has more items than an `isize` counts.
    #[error("kernel {kernel:?} has the range {start}..{end}, which is 2^63 items or more")]
    #[non_exhaustive]
    TooManyItems { kernel: String, start: i128, end: i128 },

    /// The execution space `Checked` has found a bug, such as a data race.
    #[error("{operation} {finding} ({location})")]
    #[non_exhaustive]
    Finding { operation: String, finding: Box<Finding>, location: String },

    /// A View cannot be saved to a file or loaded from it. If the file's content is at fault, `kind`
    /// is `InvalidData`.
    #[error("cannot {action} {path:?}: {problem}")]
    #[non_exhaustive]
    File { action: &'static str, path: PathBuf, kind: io::ErrorKind, problem: String },

    /// The dependencies of a work graph name an item that it lacks, or their offsets are malformed.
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

    /// Tasks have spawned more children than their pool has free slots. The pool still works.
    #[error(
        "the task pool {pool:?} is full: {kernel:?} needs at least {needed} slots, but its capacity is {capacity}"
    )]
    #[non_exhaustive]
    TaskPoolFull { pool: String, kernel: String, needed: usize, capacity: usize },
}

/// The items of a cycle, and then the first again. Of a long cycle it shows only the start.
fn cycle_text(items: &[usize]) -> String {
    const SHOWN: usize = 12;
    let mut parts: Vec<_> = items.iter().take(SHOWN).map(usize::to_string).collect();
    if items.len() > SHOWN {
        parts.push(format!("({} more)", items.len() - SHOWN));
    }
    parts.extend(items.first().map(usize::to_string));
    parts.join(" -> ")
}

// The next size is 128 bytes, at which Clippy's `result_large_err` warns of every function that
// returns an error, in users' crates too.
const _: () = assert!(size_of::<Error>() <= 112);

/// The message, which is then what `unwrap` and a return from `main` show.
impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl Error {
    /// For the fault of a kernel, the file and the line of the user's code that had it.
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

    /// For the fault of a kernel, the item that had it: the index of a range, the indices of a box,
    /// or the league rank of a team. A reducer that fails as it combines results has none.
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

/// Names an operation in errors: its kind and its label.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Operation<'a>(pub(crate) &'static str, pub(crate) &'a str);

impl fmt::Display for Operation<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {:?}", self.0, self.1)
    }
}
