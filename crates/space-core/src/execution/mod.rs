//! Execution spaces: the places where kernels run, and the operations that are ordered on them.
//!
//! This file defines the trait [`ExecutionSpace`], whose methods are thin wrappers around the lower
//! layers. The other files are:
//!
//! - `host`: [`Serial`] and [`Threads`].
//! - `declare`: the macro with which a device backend declares its spaces.
//! - `device`: [`Device`], which pairs an execution space with another default memory space.
//! - `portable`: backend-independent names for the memory spaces of an execution space.
//! - `adapters`: the methods of lower-layer types that take an execution space.
//! - `loan`: [`Loan`], which keeps a View's memory available to another library.

mod adapters;
mod declare;
mod device;
mod host;
mod loan;
mod portable;

use std::ffi::c_void;
use std::fmt::Debug;
use std::io;
use std::ops::Range;

use granum_ir::{Access, Integer, Plain, Reduce, Reducer};

pub use self::device::Device;
pub use self::host::{Serial, Threads};
use self::implies::Implies;
pub use self::loan::Loan;
pub use self::portable::{
    DefaultSpace, HostMirrorSpace, PinnedSpace, ScratchSpace, SharedSpace, SharesMemory,
};
use crate::array::{Element, Extents, Layout};
use crate::capture::RunsOn;
use crate::copy;
use crate::dispatch::patterns;
use crate::error::{Error, Result};
use crate::graph::Graph;
use crate::instance::Instance;
use crate::kernel::{Body, Kernel};
use crate::policy::{MdRange, Policy};
use crate::registry::Backend;
use crate::runtime::{BackendId, DeviceInfo, Fusion, Ownership};
use crate::space::{AccessibleFrom, HostAccessible, MemorySpace};
use crate::view::{ConstView, Lease, View};

/// The memory space whose access rules apply to the default memory space of `E`.
type OwnBase<E> = <<E as ExecutionSpace>::Memory as MemorySpace>::Base;

/// A place where kernels run, such as the host's threads or a GPU.
///
/// The type selects the backend. A value is an inexpensive handle to one *instance* of the
/// execution space, which on a device is a queue of work (a CUDA stream). Clones refer to the same
/// instance. Code that is generic over `E: ExecutionSpace` runs on every backend:
///
/// ```
/// # use space_core::*;
/// fn sum_of_squares<E: ExecutionSpace>(exec: &E, values: &[f64]) -> Result<f64> {
///     let x = exec.view_from_slice("x", values)?;
///     exec.parallel_reduce("squares", 0..x.len(), Sum, kernel!(|i| x[i] * x[i]))
/// }
///
/// assert_eq!(sum_of_squares(&Serial::new()?, &[3.0, 4.0])?, 25.0);
/// assert_eq!(sum_of_squares(&Threads::new()?, &[3.0, 4.0])?, 25.0);
/// # Ok::<(), Error>(())
/// ```
///
/// # Order
///
/// Work on a device is asynchronous, but correctness never needs a fence. Operations on the same
/// memory take effect in program order, whichever instance or thread starts them.
///
/// # Kernel faults
///
/// A kernel fault is an out-of-bounds index or a panic inside a kernel. On the host, the launch
/// itself returns the fault as an error. On a device, the fault is reported once, by the first
/// operation that waits for the kernel or for work that depends on the kernel. If several kernels
/// have failed on one instance by then, only the first fault is reported. So distrust the results
/// of all work that was started on that instance before the error.
///
/// # Safety
///
/// Only Granum and `space_device::spaces!` may implement this trait. The hidden method `backend`
/// must return the backend that `BACKEND` identifies, and `instance` must return the instance that
/// was passed to `from_instance`.
pub unsafe trait ExecutionSpace:
    Clone
    + Debug
    + Eq
    + Send
    + Sync
    + 'static
    + Implies<OwnBase<Self>, Same = OwnBase<Self>, Same: AccessibleFrom<Self>>
{
    /// The name of the execution space in errors and tools, such as `"Threads"` or `"Cuda"`.
    const NAME: &'static str;
    /// The backend that runs the kernels of this execution space.
    const BACKEND: BackendId;

    /// The default memory space, in which [`new_view`](Self::new_view) allocates.
    type Memory: MemorySpace<Base: AccessibleFrom<Self>> + 'static;
    /// The host memory space that the device copies to and from fastest. It is pinned (page-locked)
    /// memory if the backend has any.
    type Staging: MemorySpace<Base: HostAccessible> + 'static;
    /// The preferred index type: `usize` on the host and `u32` on a device. Policies and Views
    /// accept every other integer type too.
    type Size: Integer;

    /// The preferred layout, which is the default layout of [`Memory`](Self::Memory).
    const LAYOUT: Layout = Self::Memory::LAYOUT;

    #[doc(hidden)]
    fn backend() -> &'static Backend;

    /// Wraps an instance in this execution space's type.
    ///
    /// # Safety
    ///
    /// The instance must belong to `Self::backend()`.
    #[doc(hidden)]
    unsafe fn from_instance(instance: Instance) -> Self;

    /// Returns the instance that was passed to `from_instance`.
    #[doc(hidden)]
    fn instance(&self) -> &Instance;

    /// Returns the default instance of the default device. The first call starts the backend.
    ///
    /// # Errors
    ///
    /// - [`Error::Unavailable`] if the backend cannot start, for example because the machine has no
    ///   driver or no device for it.
    /// - [`Error::Setting`] if this call starts Granum and an environment variable is invalid.
    /// - Any of the [common errors](crate::Error#errors-common-to-all-operations).
    fn new() -> Result<Self> {
        let instance = Self::backend().default_instance()?;
        // SAFETY: `from_instance` needs an instance of `Self::backend()`, which returned this one.
        Ok(unsafe { Self::from_instance(instance.clone()) })
    }

    /// Returns the default instance of the device at position `index` in
    /// [`devices`](Self::devices).
    ///
    /// # Errors
    ///
    /// [`Error::Unavailable`] if there is no device at `index`, and otherwise the errors of
    /// [`new`](Self::new).
    fn on_device(index: usize) -> Result<Self> {
        let instance = Self::backend().instance_on(index)?;
        // SAFETY: `from_instance` needs an instance of `Self::backend()`, which returned this one.
        Ok(unsafe { Self::from_instance(instance.clone()) })
    }

    /// Creates another instance on the same device, whose work may run concurrently with the work
    /// of this instance.
    ///
    /// A host execution space has only one instance, so on the host this method returns a clone of
    /// `self`. It also returns a clone of the instance that [`record`](Self::record) passes to its
    /// closure.
    ///
    /// # Errors
    ///
    /// [`Error::Runtime`] if the device cannot create a queue, or any of the [common
    /// errors](crate::Error#errors-common-to-all-operations).
    fn new_instance(&self) -> Result<Self> {
        let instance = self.instance().sibling()?;
        // SAFETY: `from_instance` needs an instance of `Self::backend()`. The instance of `self` is
        // one, and `sibling` returns an instance of the same backend.
        Ok(unsafe { Self::from_instance(instance) })
    }

    /// Creates another instance on the same device, which submits its work to the caller's
    /// `CUstream`, `hipStream_t` or `sycl::queue*`.
    ///
    /// # Errors
    ///
    /// [`Error::Runtime`] on the host, or if the backend cannot adopt the queue, or any of the
    /// [common errors](crate::Error#errors-common-to-all-operations). After an error the caller
    /// still owns the queue.
    ///
    /// # Safety
    ///
    /// `native` must be a valid queue handle of this backend and this device. With
    /// [`Ownership::Borrowed`], the queue must stay valid until the last clone of the new instance
    /// is dropped. With [`Ownership::Owned`], no other code may destroy the queue.
    unsafe fn with_native_queue(&self, native: *mut c_void, ownership: Ownership) -> Result<Self> {
        // SAFETY: `adopting` needs a valid queue handle that lives as `ownership` says, which the
        // caller guarantees. It returns an instance of the same backend, as `from_instance` needs.
        unsafe { Ok(Self::from_instance(self.instance().adopting(native, ownership)?)) }
    }

    /// Returns the vendor's handle of this instance's queue, such as a `CUstream`. The handle is
    /// valid while the instance lives. It is null on the host and on OpenMP target.
    ///
    /// Take a [`lease`](Self::lease) before you submit work that uses a View to this queue.
    fn native_queue(&self) -> *mut c_void {
        self.instance().native_queue()
    }

    /// Lists the backend's devices without opening any of them.
    ///
    /// # Errors
    ///
    /// [`Error::Unavailable`] if the backend's runtime cannot list its devices, for example because
    /// there is no driver. On the host, [`Error::Setting`] if an environment variable is invalid.
    fn devices() -> Result<Vec<DeviceInfo>> {
        Self::backend().devices()
    }

    /// Describes the device that this instance runs on.
    fn device(&self) -> &DeviceInfo {
        self.instance().device_info()
    }

    /// Returns the position of this instance's device in [`devices`](Self::devices).
    fn device_id(&self) -> usize {
        self.instance().place().device
    }

    /// Returns a number that distinguishes this instance from the backend's other live instances.
    /// The numbers start at 1.
    fn instance_id(&self) -> u32 {
        self.instance().place().instance
    }

    /// Returns the number of work items that the device can run at the same time.
    fn concurrency(&self) -> usize {
        self.device().concurrency
    }

    /// Writes a one-line description of this instance to `output`. With `verbose`, it also writes
    /// Granum's version and the backend's devices.
    ///
    /// # Errors
    ///
    /// Returns the I/O error if writing to `output` fails.
    fn print_configuration(&self, mut output: impl io::Write, verbose: bool) -> io::Result<()> {
        output.write_all(Self::backend().configuration(self.instance(), verbose).as_bytes())
    }

    /// Waits until all work on this instance has finished. The label names the fence in errors and
    /// tools.
    ///
    /// A fence is useful for timing and for work that Granum does not see. Operations on Views are
    /// ordered without one.
    ///
    /// # Errors
    ///
    /// [`Error::Unrecordable`] if this instance is [recording](Self::record) a graph, or any of the
    /// [common errors](crate::Error#errors-common-to-all-operations), which include the fault of an
    /// earlier kernel on this instance.
    fn fence(&self, label: &str) -> Result<()> {
        self.instance().fence(label)
    }

    /// Allocates a View of zeros in this execution space's default memory, on this instance's
    /// device. The call does not wait for the zeros to be written.
    ///
    /// # Errors
    ///
    /// [`Error::TooLarge`] if the size in bytes overflows an `isize`, [`Error::Allocation`] if the
    /// memory is not available, or any of the [common
    /// errors](crate::Error#errors-common-to-all-operations).
    fn new_view<T: Element, const R: usize>(
        &self,
        label: &str,
        extents: impl Extents<R>,
    ) -> Result<View<T, R, Self::Memory>> {
        View::builder(label, extents).on(self).zeroed()
    }

    /// Allocates a View in this execution space's default memory, and copies `values` into it.
    ///
    /// # Errors
    ///
    /// [`Error::Allocation`] if the memory is not available, [`Error::Unrecordable`] if this
    /// instance is [recording](Self::record) a graph, or any of the [common
    /// errors](crate::Error#errors-common-to-all-operations).
    fn view_from_slice<T: Element>(
        &self,
        label: &str,
        values: &[T],
    ) -> Result<View<T, 1, Self::Memory>> {
        View::builder(label, values.len()).on(self).copied_from(values)
    }

    /// Runs `kernel` once for each index of `policy`, in any order. The label names the kernel in
    /// errors and tools.
    ///
    /// On a device the call returns once the kernel is queued. If one work item fails, the other
    /// items may or may not have run.
    ///
    /// ```
    /// # use space_core::*;
    /// # let exec = Threads::new()?;
    /// let mut a = exec.new_view("a", [2, 3])?;
    /// let indices = MdRange::new([0..2, 0..3]);
    /// exec.parallel_for("table", indices, kernel!(|[i, j]| a[[i, j]] = i * j))?;
    /// assert_eq!(a.to_vec()?, [0, 0, 0, 0, 1, 2]);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// These errors are detected before any item runs:
    ///
    /// - [`Error::ReversedRange`] or [`Error::TooManyItems`] if a range of the policy is invalid.
    /// - [`Error::Launch`] if the policy requests zero threads, zero lanes, a tile extent of zero,
    ///   or 2^63 items or more in all.
    /// - [`Error::Launch`] if the kernel has too much [`Scratch`](crate::Scratch), has scratch
    ///   without a [`TeamPolicy`](crate::TeamPolicy), or uses atomics on memory for which the
    ///   device has none.
    /// - [`Error::WrongDevice`] if a captured View is on another device.
    /// - [`Error::Overlap`] if a View that is written in own mode overlaps another captured View,
    ///   unless both are the same elements and are used only at the item's index.
    /// - [`Error::OutOfBounds`] if every item uses a View at the item's index, and the range
    ///   exceeds the View.
    /// - [`Error::BothModified`] if a View belongs to a `DualView` whose two sides are both
    ///   modified.
    /// - [`Error::Unrecordable`] if the launch breaks a rule of [`record`](Self::record).
    /// - [`Error::Runtime`] if the device cannot compile or queue the kernel.
    ///
    /// A running kernel can fail with [`Error::OutOfBounds`] or [`Error::KernelPanic`], and on
    /// `Checked` also with [`Error::Finding`]. A device reports [these faults](Self#kernel-faults)
    /// from a later operation. The host returns [`Error::Allocation`] if it cannot allocate the
    /// scratch.
    ///
    /// The launch can also return any of the [common
    /// errors](crate::Error#errors-common-to-all-operations).
    fn parallel_for<P: Policy, B: Body<P::Index, ()> + RunsOn<Self>>(
        &self,
        label: &str,
        policy: P,
        kernel: Kernel<P::Index, (), B>,
    ) -> Result<()> {
        patterns::each(self, label, &policy, &kernel.body)
    }

    /// Runs `kernel` once for each index of `policy`, and combines the values that the kernel
    /// returns with `reducer`. Waits for the result and returns it.
    ///
    /// Repeating a reduction on the same device with the same policy gives a bitwise identical
    /// result.
    ///
    /// ```
    /// # use space_core::*;
    /// # let exec = Threads::new()?;
    /// let x = exec.view_from_slice("x", &[3.0f64, -4.0])?;
    /// assert_eq!(exec.parallel_reduce("norm", 0..2, Max, kernel!(|i| x[i].abs()))?, 4.0);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// The errors of [`parallel_for`](Self::parallel_for). Because this call waits, it returns the
    /// kernel's own fault on a device too, and it fails with [`Error::Unrecordable`] if this
    /// instance is [recording](Self::record) a graph.
    fn parallel_reduce<
        P: Policy,
        T,
        Kind,
        R: Reduce<T, Kind>,
        B: Body<P::Index, T> + RunsOn<Self>,
    >(
        &self,
        label: &str,
        policy: P,
        reducer: R,
        kernel: Kernel<P::Index, T, B>,
    ) -> Result<R::Output> {
        patterns::reduce(self, label, &policy, reducer, None, &kernel.body)
    }

    /// Reduces as [`parallel_reduce`](Self::parallel_reduce) does, but stores the result in a View
    /// of rank 0 and does not wait. A later kernel reads the result as `result[[]]`.
    ///
    /// ```
    /// # use space_core::*;
    /// # let exec = Threads::new()?;
    /// let mut total = exec.new_view::<u32, 0>("total", [])?;
    /// exec.parallel_reduce_into("sum", 1..5u32, Sum, &mut total, kernel!(|i| i))?;
    /// assert_eq!(total.value()?, 10);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::Overlap`] if the kernel captures a View that overlaps `result`,
    /// [`Error::WrongDevice`] if `result` is on another device, and the errors of
    /// [`parallel_for`](Self::parallel_for).
    fn parallel_reduce_into<
        P: Policy,
        T,
        Kind,
        R: Reduce<T, Kind, Output: Element>,
        B: Body<P::Index, T> + RunsOn<Self>,
    >(
        &self,
        label: &str,
        policy: P,
        reducer: R,
        result: &mut View<R::Output, 0, impl MemorySpace<Base: AccessibleFrom<Self>>>,
        kernel: Kernel<P::Index, T, B>,
    ) -> Result<()> {
        patterns::reduce(self, label, &policy, reducer, Some(result.part()), &kernel.body).map(drop)
    }

    /// Runs one reduction for each element of `results`, without waiting. `results[k]` becomes the
    /// reduction of the kernel's values at `[k, i]` over all `i` in `range`.
    ///
    /// Each reduction is a separate launch. If the number of results is known at compile time,
    /// return an array from the kernel of [`parallel_reduce`](Self::parallel_reduce) instead, which
    /// needs only one launch.
    ///
    /// # Errors
    ///
    /// The errors of [`parallel_reduce_into`](Self::parallel_reduce_into). No further reduction is
    /// launched after an error.
    fn parallel_reduce_each<
        T,
        Kind,
        R: Reduce<T, Kind, Output: Element>,
        B: Body<[usize; 2], T> + RunsOn<Self>,
    >(
        &self,
        label: &str,
        range: Range<usize>,
        reducer: R,
        results: &mut View<R::Output, 1, impl MemorySpace<Base: AccessibleFrom<Self>>>,
        kernel: Kernel<[usize; 2], T, B>,
    ) -> Result<()> {
        (0..results.len()).try_for_each(|k| {
            let policy = MdRange::new([k..k + 1, range.clone()]).order(Layout::Right);
            patterns::reduce(
                self,
                label,
                &policy,
                reducer,
                Some(results.subview(k)?.part()),
                &kernel.body,
            )
            .map(drop)
        })
    }

    /// Computes a prefix scan over a range, waits for it, and returns the total.
    ///
    /// The kernel `value` returns the value at an index. It may run twice for an index, so it may
    /// only read Views. The kernel `emit` runs exactly once for each index, with three parameters:
    /// the index, the prefix, and the value at the index. The prefix combines the values at all
    /// earlier indices with `reducer`.
    ///
    /// An exclusive scan stores the prefix. An inclusive scan combines the prefix with the value:
    ///
    /// ```
    /// # use space_core::*;
    /// # let exec = Threads::new()?;
    /// let counts = exec.view_from_slice("counts", &[2, 3, 4])?;
    /// let mut ends = exec.new_view("ends", 3)?;
    /// let value = kernel!(|i| counts[i]);
    /// let emit = kernel!(|i, prefix, count| ends[i] = prefix + count);
    /// let total = exec.parallel_scan("ends", 0..3, Sum, value, emit)?;
    /// assert_eq!(ends.to_vec()?, [2, 5, 9]);
    /// assert_eq!(total, 9);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::Launch`] if a kernel captures a [`UniqueToken`](crate::UniqueToken), and the errors
    /// of [`parallel_reduce`](Self::parallel_reduce).
    fn parallel_scan<
        P: Policy<Index: Integer>,
        T: Plain,
        B: Body<P::Index, T> + RunsOn<Self>,
        C: Body<(P::Index, T, T), ()> + RunsOn<Self>,
    >(
        &self,
        label: &str,
        policy: P,
        reducer: impl Reducer<T>,
        value: Kernel<P::Index, T, B>,
        emit: Kernel<(P::Index, T, T), (), C>,
    ) -> Result<T> {
        patterns::scan(self, label, &policy, reducer, None, &value.body, &emit.body)
    }

    /// Scans as [`parallel_scan`](Self::parallel_scan) does, but stores the total in a View of rank
    /// 0 and does not wait.
    ///
    /// # Errors
    ///
    /// [`Error::Launch`] if a kernel captures a [`UniqueToken`](crate::UniqueToken), and the errors
    /// of [`parallel_reduce_into`](Self::parallel_reduce_into).
    fn parallel_scan_into<
        P: Policy<Index: Integer>,
        T: Plain + Element,
        B: Body<P::Index, T> + RunsOn<Self>,
        C: Body<(P::Index, T, T), ()> + RunsOn<Self>,
    >(
        &self,
        label: &str,
        policy: P,
        reducer: impl Reducer<T>,
        total: &mut View<T, 0, impl MemorySpace<Base: AccessibleFrom<Self>>>,
        value: Kernel<P::Index, T, B>,
        emit: Kernel<(P::Index, T, T), (), C>,
    ) -> Result<()> {
        patterns::scan(self, label, &policy, reducer, Some(total.part()), &value.body, &emit.body)
            .map(drop)
    }

    /// Records a [`Graph`]: a sequence of kernels, copies and fills that can be replayed.
    ///
    /// The closure `describe` receives a recording instance. Operations that it starts on that
    /// instance do not run, but become the steps of the graph. An operation that waits for its
    /// result, or that uses borrowed memory, cannot be a step.
    ///
    /// Every other operation inside the closure runs immediately. Examples are a launch on another
    /// instance, a guard, `to_vec`, `resize` and the free function [`deep_copy`](crate::deep_copy).
    /// Such an operation must not read elements that an earlier step writes, or write elements that
    /// an earlier step uses.
    ///
    /// ```
    /// # use space_core::*;
    /// # let exec = Threads::new()?;
    /// let mut x = exec.view_from_slice("x", &[1])?;
    /// let step = exec.record("step", |exec| {
    ///     exec.parallel_for("add", 0..1, kernel!(|i| x[i] += 1))
    /// })?;
    /// step.launch()?;
    /// step.launch()?;
    /// assert_eq!(x.to_vec()?, [3]);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// - The error that `describe` returns. An operation that breaks one of the rules above fails
    ///   with [`Error::Unrecordable`].
    /// - [`Error::Unrecordable`] if this instance is already recording.
    /// - [`Error::Setting`] if the environment variable `GRANUM_FUSE` is invalid.
    /// - [`Error::Runtime`] if the device cannot build the graph.
    /// - Any of the [common errors](crate::Error#errors-common-to-all-operations).
    fn record(&self, label: &str, describe: impl FnOnce(&Self) -> Result<()>) -> Result<Graph> {
        self.try_record(label, describe)
    }

    /// Records a graph as [`record`](Self::record) does, with a closure that has its own error
    /// type.
    ///
    /// # Errors
    ///
    /// The error that `describe` returns, or an error of [`record`](Self::record) converted to `X`.
    fn try_record<X: From<Error>>(
        &self,
        label: &str,
        describe: impl FnOnce(&Self) -> Result<(), X>,
    ) -> Result<Graph, X> {
        record(self, label, Fusion::On, describe)
    }

    /// Records a graph as [`record`](Self::record) does, but without kernel fusion, so each kernel
    /// remains a separate launch. `GRANUM_FUSE=off` has this effect on every graph.
    ///
    /// # Errors
    ///
    /// The errors of [`record`](Self::record).
    fn record_unfused(
        &self,
        label: &str,
        describe: impl FnOnce(&Self) -> Result<()>,
    ) -> Result<Graph> {
        record(self, label, Fusion::Off, describe)
    }

    /// Copies `source` into `destination` as the free function [`deep_copy`](crate::deep_copy)
    /// does, but queues the copy on this instance.
    ///
    /// The call waits only if one of the Views is borrowed, or if the host or another device has to
    /// do part of the copy.
    ///
    /// # Errors
    ///
    /// - [`Error::ShapeMismatch`] if the extents differ, and [`Error::CopyOverlap`] if the Views
    ///   partly overlap. The destination is then unchanged.
    /// - [`Error::Allocation`] if the copy needs a staging buffer that cannot be allocated.
    /// - [`Error::Unrecordable`] if this instance is [recording](Self::record) a graph and the copy
    ///   would wait.
    /// - [`Error::BothModified`] if a View belongs to a `DualView` whose two sides are both
    ///   modified.
    /// - Any of the [common errors](crate::Error#errors-common-to-all-operations).
    fn deep_copy<T: Element, const R: usize, D: MemorySpace, S: MemorySpace>(
        &self,
        destination: &mut impl AsMut<View<T, R, D>>,
        source: &impl AsRef<ConstView<T, R, S>>,
    ) -> Result<()> {
        self.instance().deep_copy(destination.as_mut(), source.as_ref())
    }

    /// Sets every element of `view` to `value` as [`View::fill`] does, but queues the fill on this
    /// instance.
    ///
    /// The call does not wait if this instance's device can access the View and the element type is
    /// a primitive number.
    ///
    /// # Errors
    ///
    /// [`Error::Unrecordable`] if this instance is [recording](Self::record) a graph and the fill
    /// would wait, and the errors of [`View::fill`].
    fn fill<T: Element, const R: usize, M: MemorySpace>(
        &self,
        view: &mut impl AsMut<View<T, R, M>>,
        value: T,
    ) -> Result<()> {
        copy::fill(Some(self.instance()), view.as_mut().part(), bytemuck::bytes_of(&value))
    }

    /// Lends a View for reading to foreign work, such as a cuBLAS or MPI call. The foreign work is
    /// ordered after all earlier work that writes the View; see [`Lease`].
    ///
    /// # Errors
    ///
    /// - [`Error::WrongDevice`] if the View is on another device.
    /// - [`Error::Unrecordable`] if this instance is [recording](Self::record) a graph.
    /// - [`Error::BothModified`] if the View belongs to a `DualView` whose two sides are both
    ///   modified.
    /// - Any of the [common errors](crate::Error#errors-common-to-all-operations).
    fn lease<'a, T: Element, const R: usize>(
        &'a self,
        view: &'a ConstView<T, R, impl MemorySpace<Base: AccessibleFrom<Self>>>,
    ) -> Result<Lease<'a, T, R>> {
        Lease::new(self.instance(), view, Access::Read)
    }

    /// Lends a View to foreign work for reading and writing. The foreign work is ordered after all
    /// earlier work that uses the View; see [`Lease`].
    ///
    /// # Errors
    ///
    /// The errors of [`lease`](Self::lease).
    fn lease_mut<'a, T: Element, const R: usize>(
        &'a self,
        view: &'a mut View<T, R, impl MemorySpace<Base: AccessibleFrom<Self>>>,
    ) -> Result<Lease<'a, T, R>> {
        Lease::new(self.instance(), view, Access::Write)
    }
}

mod implies {
    /// A helper for implied bounds, which every type implements with `Same = T`.
    ///
    /// A supertrait `Implies<T, Same = T, Same: Bound>` states a bound on `T`. The compiler then
    /// assumes that bound wherever it knows the subtrait, even if `T` has been equated with another
    /// type.
    pub trait Implies<T> {
        type Same;
    }

    impl<E, T> Implies<T> for E {
        type Same = T;
    }
}

/// Records a graph. `describe` receives the recording instance as an execution space of type `E`.
fn record<E: ExecutionSpace, X: From<Error>>(
    exec: &E,
    label: &str,
    fusion: Fusion,
    describe: impl FnOnce(&E) -> Result<(), X>,
) -> Result<Graph, X> {
    Graph::record(exec.instance(), label, fusion, |recorder| {
        // SAFETY: `from_instance` needs an instance of `E::backend()`. The recorder is a handle to
        // the instance of `exec`, which belongs to that backend.
        describe(&unsafe { E::from_instance(recorder) })
    })
}
