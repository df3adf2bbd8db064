//! Where a kernel runs, and everything that is ordered on an instance of that place.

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

/// The space whose access rules apply to the default memory of `E`.
type OwnBase<E> = <<E as ExecutionSpace>::Memory as MemorySpace>::Base;

/// A place where kernels run. A value is a cheap handle to one instance of it: a queue of work.
///
/// Work on a device is asynchronous, yet needs no fence for correctness: operations on the same
/// memory take effect in program order, whichever instance or thread starts them. A kernel that
/// fails on a device is reported once, by the first operation that waits for it or for work that
/// depends on it. If more fail on one instance by then, only the first is reported, so the results
/// of all that was started on it before the error are suspect.
///
/// # Safety
///
/// Only Granum and `space_device::spaces!` implement it. Its hidden methods tie it to the backend
/// that `BACKEND` identifies.
pub unsafe trait ExecutionSpace:
    Clone
    + Debug
    + Eq
    + Send
    + Sync
    + 'static
    + Implies<OwnBase<Self>, Same = OwnBase<Self>, Same: AccessibleFrom<Self>>
{
    /// The name in errors and tools, such as `"Threads"` or `"Cuda"`.
    const NAME: &'static str;
    /// The backend that runs it.
    const BACKEND: BackendId;

    /// The memory that its kernels use by default.
    type Memory: MemorySpace<Base: AccessibleFrom<Self>> + 'static;
    /// The host memory that it copies to and from fastest: pinned memory, if its backend has any.
    type Staging: MemorySpace<Base: HostAccessible> + 'static;
    /// The index type that suits it. Policies and Views take any other too.
    type Size: Integer;

    /// The layout that suits it.
    const LAYOUT: Layout = Self::Memory::LAYOUT;

    #[doc(hidden)]
    fn backend() -> &'static Backend;

    /// Wraps an instance.
    ///
    /// # Safety
    ///
    /// The instance must be one of `Self::backend()`.
    #[doc(hidden)]
    unsafe fn from_instance(instance: Instance) -> Self;

    /// What `from_instance` was given.
    #[doc(hidden)]
    fn instance(&self) -> &Instance;

    /// The default instance. The first call starts the backend, or says why it is unavailable.
    fn new() -> Result<Self> {
        let instance = Self::backend().default_instance()?;
        // SAFETY: it is an instance of this backend.
        Ok(unsafe { Self::from_instance(instance.clone()) })
    }

    /// The default instance of the device at `index` of [`devices`](Self::devices).
    fn on_device(index: usize) -> Result<Self> {
        let instance = Self::backend().instance_on(index)?;
        // SAFETY: it is an instance of this backend.
        Ok(unsafe { Self::from_instance(instance.clone()) })
    }

    /// Another instance on the same device, whose work may overlap this one's.
    fn new_instance(&self) -> Result<Self> {
        let instance = self.instance().sibling()?;
        // SAFETY: a sibling is an instance of the same backend.
        Ok(unsafe { Self::from_instance(instance) })
    }

    /// Another instance on the same device, whose work goes to the caller's own `CUstream`,
    /// `hipStream_t` or `sycl::queue*`. If this fails, the queue stays the caller's.
    ///
    /// # Safety
    ///
    /// `native` must be such a handle, of this device. If it is borrowed, it must stay valid until
    /// the instance's last handle is dropped; if it is owned, nobody else may destroy it.
    unsafe fn with_native_queue(&self, native: *mut c_void, ownership: Ownership) -> Result<Self> {
        // SAFETY: the caller's promise is passed on, and the new instance is of the same backend.
        unsafe { Ok(Self::from_instance(self.instance().adopting(native, ownership)?)) }
    }

    /// The vendor's own handle of this instance's queue, valid while the instance is. It is null
    /// on the host and on OpenMP target. Work put there that uses a View needs a [`lease`](Self::lease).
    fn native_queue(&self) -> *mut c_void {
        self.instance().native_queue()
    }

    /// The backend's devices, or why it is unavailable. This opens none of them.
    fn devices() -> Result<Vec<DeviceInfo>> {
        Self::backend().devices()
    }

    /// The device that this instance runs on.
    fn device(&self) -> &DeviceInfo {
        self.instance().device_info()
    }

    /// The position of that device in [`devices`](Self::devices).
    fn device_id(&self) -> usize {
        self.instance().place().device
    }

    /// A number from 1 that no other live instance of the backend has. The first instance has 1.
    fn instance_id(&self) -> u32 {
        self.instance().place().instance
    }

    /// How many items it runs at once.
    fn concurrency(&self) -> usize {
        self.device().concurrency
    }

    /// Describes this instance in a line, and if `verbose`, Granum and the backend's devices too.
    fn print_configuration(&self, mut output: impl io::Write, verbose: bool) -> io::Result<()> {
        output.write_all(Self::backend().configuration(self.instance(), verbose).as_bytes())
    }

    /// Waits for all work on this instance.
    fn fence(&self, label: &str) -> Result<()> {
        self.instance().fence(label)
    }

    /// A View of zeros in this space's memory.
    fn new_view<T: Element, const R: usize>(
        &self,
        label: &str,
        extents: impl Extents<R>,
    ) -> Result<View<T, R, Self::Memory>> {
        View::builder(label, extents).on(self).zeroed()
    }

    /// A View in this space's memory that holds a copy of `values`.
    fn view_from_slice<T: Element>(
        &self,
        label: &str,
        values: &[T],
    ) -> Result<View<T, 1, Self::Memory>> {
        View::builder(label, values.len()).on(self).copied_from(values)
    }

    /// Runs `kernel` once for each index of `policy`, in any order.
    ///
    /// If an item fails, others may or may not have run.
    ///
    /// ```
    /// # use space_core::*;
    /// # let exec = Threads::new()?;
    /// let mut a = exec.new_view("a", [2, 3])?;
    /// exec.parallel_for("table", MdRange::new([0..2, 0..3]), kernel!(|[i, j]| a[[i, j]] = i * j))?;
    /// assert_eq!(a.to_vec()?, [0, 0, 0, 0, 1, 2]);
    /// # Ok::<(), Error>(())
    /// ```
    fn parallel_for<P: Policy, B: Body<P::Index, ()> + RunsOn<Self>>(
        &self,
        label: &str,
        policy: P,
        kernel: Kernel<P::Index, (), B>,
    ) -> Result<()> {
        patterns::each(self, label, &policy, &kernel.body)
    }

    /// Runs `kernel` once for each index of `policy`, and waits for what `reducer` makes of the
    /// values that it returns. On one device with one policy the result repeats bit for bit.
    ///
    /// ```
    /// # use space_core::*;
    /// # let exec = Threads::new()?;
    /// let x = exec.view_from_slice("x", &[3.0f64, -4.0])?;
    /// assert_eq!(exec.parallel_reduce("norm", 0..2, Max, kernel!(|i| x[i].abs()))?, 4.0);
    /// # Ok::<(), Error>(())
    /// ```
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

    /// Like [`parallel_reduce`](Self::parallel_reduce), but leaves the result in a View and does
    /// not wait. A later kernel reads it as `result[[]]`.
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

    /// As many reductions as `results` has elements, without waiting: `results[k]` becomes what
    /// `reducer` makes of the kernel's values at `[k, i]`, for each `i` of `range`.
    ///
    /// Each is a launch of its own. If their number is fixed, reducing an array takes one.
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

    /// Runs `emit` exactly once for each index of a range, with what `reducer` makes of the values
    /// before it, and with its own value. Waits for the total.
    ///
    /// `value` only reads, and may run twice for an index. An exclusive scan stores the prefix,
    /// and an inclusive one joins it with the value:
    ///
    /// ```
    /// # use space_core::*;
    /// # let exec = Threads::new()?;
    /// let (counts, mut ends) = (exec.view_from_slice("counts", &[2, 3, 4])?, exec.new_view("ends", 3)?);
    /// let total = exec.parallel_scan("ends", 0..3, Sum, kernel!(|i| counts[i]), kernel!(|i, before, count| ends[i] = before + count))?;
    /// assert_eq!((ends.to_vec()?, total), (vec![2, 5, 9], 9));
    /// # Ok::<(), Error>(())
    /// ```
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

    /// Like [`parallel_scan`](Self::parallel_scan), but leaves the total in a View and does not wait.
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

    /// Makes a [`Graph`] of the kernels, copies and fills that `describe` starts on the instance
    /// that it is given, which runs none of them. What would wait for one, or uses borrowed memory,
    /// is an error.
    ///
    /// Any other operation runs at once: one on another instance, a guard, `to_vec`, `resize` or the
    /// free [`deep_copy`](crate::deep_copy). It fails with [`Error::Unrecordable`] if it reads
    /// elements that an earlier step writes, or writes elements that an earlier step uses.
    ///
    /// ```
    /// # use space_core::*;
    /// # let exec = Threads::new()?;
    /// let mut x = exec.view_from_slice("x", &[1])?;
    /// let step = exec.record("step", |exec| exec.parallel_for("add", 0..1, kernel!(|i| x[i] += 1)))?;
    /// step.launch()?;
    /// step.launch()?;
    /// assert_eq!(x.to_vec()?, [3]);
    /// # Ok::<(), Error>(())
    /// ```
    fn record(&self, label: &str, describe: impl FnOnce(&Self) -> Result<()>) -> Result<Graph> {
        self.try_record(label, describe)
    }

    /// Like [`record`](Self::record), for a `describe` that has errors of its own.
    fn try_record<X: From<Error>>(
        &self,
        label: &str,
        describe: impl FnOnce(&Self) -> Result<(), X>,
    ) -> Result<Graph, X> {
        record(self, label, Fusion::On, describe)
    }

    /// Like [`record`](Self::record), but each kernel stays a launch of its own, as it does in every
    /// graph with `GRANUM_FUSE=off`.
    fn record_unfused(
        &self,
        label: &str,
        describe: impl FnOnce(&Self) -> Result<()>,
    ) -> Result<Graph> {
        record(self, label, Fusion::Off, describe)
    }

    /// Like [`deep_copy`](crate::deep_copy), but ordered on this instance. It waits only if a View
    /// is borrowed, or the host or another device has to do part of the work.
    fn deep_copy<T: Element, const R: usize, D: MemorySpace, S: MemorySpace>(
        &self,
        destination: &mut impl AsMut<View<T, R, D>>,
        source: &impl AsRef<ConstView<T, R, S>>,
    ) -> Result<()> {
        self.instance().deep_copy(destination.as_mut(), source.as_ref())
    }

    /// Like [`View::fill`], but ordered on this instance. It does not wait if this device reaches
    /// the View and an element is a primitive number.
    fn fill<T: Element, const R: usize, M: MemorySpace>(
        &self,
        view: &mut impl AsMut<View<T, R, M>>,
        value: T,
    ) -> Result<()> {
        copy::fill(Some(self.instance()), view.as_mut().part(), bytemuck::bytes_of(&value))
    }

    /// Lends a View to foreign work that reads it, after the work that writes it.
    fn lease<'a, T: Element, const R: usize>(
        &'a self,
        view: &'a ConstView<T, R, impl MemorySpace<Base: AccessibleFrom<Self>>>,
    ) -> Result<Lease<'a, T, R>> {
        Lease::new(self.instance(), view, Access::Read)
    }

    /// Lends a View to foreign work that may write it, after all work that uses it.
    fn lease_mut<'a, T: Element, const R: usize>(
        &'a self,
        view: &'a mut View<T, R, impl MemorySpace<Base: AccessibleFrom<Self>>>,
    ) -> Result<Lease<'a, T, R>> {
        Lease::new(self.instance(), view, Access::Write)
    }
}

mod implies {
    /// Every type has this, with `Same = T`. It lets a supertrait state a bound on `T`, which rustc
    /// then knows wherever it knows the subtrait, even if `T` has been equated with another type.
    pub trait Implies<T> {
        type Same;
    }

    impl<E, T> Implies<T> for E {
        type Same = T;
    }
}

/// Records a graph, giving `describe` an execution space of the same type as `exec`.
fn record<E: ExecutionSpace, X: From<Error>>(
    exec: &E,
    label: &str,
    fusion: Fusion,
    describe: impl FnOnce(&E) -> Result<(), X>,
) -> Result<Graph, X> {
    Graph::record(exec.instance(), label, fusion, |recorder| {
        // SAFETY: the recorder is a handle to the instance of `exec`, so its backend is that of `E`.
        describe(&unsafe { E::from_instance(recorder) })
    })
}
