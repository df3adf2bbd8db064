//! A View and its host mirror, which are copied to each other only when one of them has changed.
//!
//! The modification flags and the copying belong to a `Pairing` from `space-core`, where every
//! operation on either View can find them. This module adds the typed interface.

mod transfers;

use std::fmt;
use std::sync::Arc;

use parking_lot::Mutex;
use space_core::__private::Pairing;
use space_core::backend::Instance;
use space_core::{
    ConstView, Element, Error, ExecutionSpace, Extents, MemoryKind, MemorySpace, Rank, Result,
    Subscripts, View,
};

use self::transfers::Log;
pub use self::transfers::{Side, Traffic, Transfers};

/// A View in the memory space `M` and its host mirror, with flags that record which of these two
/// *sides* was modified.
///
/// Requesting a side *syncs* it, which means that the other side's changes are copied to it.
/// Requesting a side for writing also flags it as modified. Clones and subviews share the
/// modification flags, and a sync through any of them copies all elements of the original View.
///
/// The two sides behave as one memory. Every operation on a side syncs that side first, and flags
/// it as modified if the operation writes. This also holds for the replay of a graph, and for an
/// operation through a View that was requested earlier and kept. Only the Views that
/// [`unsynced`](Self::unsynced) returns never sync.
///
/// ```
/// # use {granum_containers::*, space_core::*};
/// # let exec = Serial::new()?;
/// let mut x = DualView::<f64, 1, HostSpace>::new("x", 3)?;
/// x.host_mut()?.write()?.copy_from_slice(&[1.0, 2.0, 3.0]);
/// let on_device = x.device_mut()?;
/// exec.parallel_for("double", 0..3, kernel!(|i| on_device[i] *= 2.0))?;
/// assert_eq!(*x.host()?.read()?, [2.0, 4.0, 6.0]);
/// # Ok::<(), Error>(())
/// ```
pub struct DualView<T, const R: usize, M: MemorySpace> {
    device: View<T, R, M>,
    host: View<T, R, M::Mirror>,
    /// The same elements, through handles that never sync.
    unsynced: (View<T, R, M::Mirror>, View<T, R, M>),
    /// This field is declared after the Views so that it is dropped after them. The pairing can
    /// then detect whether any other handle still uses their memory.
    pair: Arc<Pair>,
    /// The identities of the host and device sides when they were paired. A caller can replace a
    /// side by assigning to its `&mut View`, and comparing with these identities detects that.
    paired: [Identity<R>; 2],
}

/// The state that all clones and subviews of one `DualView` share.
struct Pair {
    /// This is `None` if both sides are the same memory.
    pairing: Option<Pairing>,
    /// The number of elements in one side of the original `DualView`, as opposed to a subview.
    len: usize,
    log: Arc<Mutex<Log>>,
}

impl Pair {
    fn need_sync(&self, side: Side) -> bool {
        self.pairing.as_ref().is_some_and(|pairing| pairing.is_modified(side.other().paired()))
    }

    fn sync(&self, side: Side, instance: Option<&Instance>) -> Result<()> {
        self.pairing.as_ref().map_or(Ok(()), |pairing| pairing.sync(side.paired(), instance))
    }

    fn set_marks(&self, modified: [bool; 2]) {
        if let Some(pairing) = &self.pairing {
            pairing.set_marks(modified);
        }
    }
}

/// The address, extents and strides of a View. The `Pair` keeps the memory alive, so no other
/// allocation can get the same address.
type Identity<const R: usize> = (usize, [usize; R], [usize; R]);

fn identity<T: Element, const R: usize>(view: &View<T, R, impl MemorySpace>) -> Identity<R> {
    (view.as_ptr().addr(), view.extents(), view.strides())
}

impl<T: Element, const R: usize, M: MemorySpace + 'static> DualView<T, R, M> {
    /// Whether both sides are the same memory, which is the case when the host can access `M`.
    /// Nothing is then ever copied or flagged, and neither side ever needs a sync.
    pub const IS_UNIFIED: bool = !matches!(M::KIND, MemoryKind::Device);

    /// Creates a `DualView` with zeros on both sides.
    ///
    /// # Errors
    ///
    /// [`Error::Allocation`] or [`Error::TooLarge`] if a side cannot be allocated, and
    /// [`Error::Unavailable`] if the backend of `M` has no driver or device.
    pub fn new(label: &str, extents: impl Extents<R>) -> Result<Self> {
        let device = View::new(label, extents)?;
        Self::from_views(device.mirror_view()?, device)
    }

    /// Pairs two existing Views. They are assumed to hold equal values until one of them is
    /// [modified](Self::modify). If [`IS_UNIFIED`](Self::IS_UNIFIED) is true, both must refer to
    /// the same elements, as a View and its [`View::mirror_view`] then do.
    ///
    /// Either View may be a subview, and may share elements with other `DualView`s. While the two
    /// are paired, every other handle to their elements is kept up to date too.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if the extents differ, or if `IS_UNIFIED` is true and the Views refer to
    /// different elements. If other `DualView`s have pending changes to these elements, those
    /// changes are copied first, and that copy can fail too.
    pub fn from_views(host: View<T, R, M::Mirror>, device: View<T, R, M>) -> Result<Self> {
        if host.extents() != device.extents() {
            let problem = format_args!(
                "the device's side has extents {:?}, but the host's {:?}",
                device.extents(),
                host.extents()
            );
            return Err(Error::shape(device.label(), problem));
        }
        if Self::IS_UNIFIED
            && !device.is_empty()
            && (host.as_ptr(), host.strides()) != (device.as_ptr(), device.strides())
        {
            return Err(Error::shape(
                device.label(),
                format_args!("both sides must be one View, since the host reaches {}", M::NAME),
            ));
        }
        let log = Arc::<Mutex<Log>>::default();
        let counted = Arc::clone(&log);
        let count = move |side, bytes| transfers::count(&counted, side, bytes);
        let pairing = if Self::IS_UNIFIED { None } else { Pairing::new(&host, &device, count)? };
        let (host, device) = match &pairing {
            Some(pairing) => (pairing.tied(host), pairing.tied(device)),
            None => (host, device),
        };
        let pair = Arc::new(Pair { pairing, len: device.len(), log });
        Ok(Self::of(host, device, pair))
    }

    fn of(host: View<T, R, M::Mirror>, device: View<T, R, M>, pair: Arc<Pair>) -> Self {
        let unsynced = (Pairing::unsynced(host.clone()), Pairing::unsynced(device.clone()));
        Self { paired: [identity(&host), identity(&device)], device, host, unsynced, pair }
    }

    /// Returns the shared state, or an error if a caller has replaced one of the two sides.
    fn pair(&self) -> Result<&Arc<Pair>> {
        if self.paired == [identity(&self.host), identity(&self.device)] {
            return Ok(&self.pair);
        }
        Err(Error::shape(self.label(), "a side was replaced: swap or resize the DualView itself"))
    }

    /// The label of the device side.
    pub fn label(&self) -> &str {
        self.device.label()
    }

    /// The extent of each dimension.
    pub fn extents(&self) -> [usize; R] {
        self.device.extents()
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.device.len()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.device.is_empty()
    }

    /// Syncs the device side and returns it for reading.
    ///
    /// # Errors
    ///
    /// - [`Error::BothModified`] if each side has changes that the other lacks.
    /// - [`Error::Shape`] if a side was replaced through its `&mut View`.
    /// - An error of the copy, such as [`Error::Guarded`] while a conflicting guard is alive, or
    ///   the fault of a kernel that the copy waits for.
    pub fn device(&self) -> Result<&ConstView<T, R, M>> {
        self.pair()?.sync(Side::Device, None).map(|()| &*self.device)
    }

    /// Syncs the host side and returns it for reading.
    ///
    /// # Errors
    ///
    /// The sync can fail for the same reasons as in [`device`](Self::device).
    pub fn host(&self) -> Result<&ConstView<T, R, M::Mirror>> {
        self.pair()?.sync(Side::Host, None).map(|()| &*self.host)
    }

    /// Syncs the device side, flags it as modified, and returns it for writing.
    ///
    /// # Errors
    ///
    /// The sync can fail for the same reasons as in [`device`](Self::device).
    pub fn device_mut(&mut self) -> Result<&mut View<T, R, M>> {
        self.take(Side::Device, false).map(|()| &mut self.device)
    }

    /// Syncs the host side, flags it as modified, and returns it for writing.
    ///
    /// # Errors
    ///
    /// The sync can fail for the same reasons as in [`device`](Self::device).
    pub fn host_mut(&mut self) -> Result<&mut View<T, R, M::Mirror>> {
        self.take(Side::Host, false).map(|()| &mut self.host)
    }

    /// Flags the device side as modified and returns it, for a caller that will overwrite every
    /// element. The changes on the host side are discarded without being copied. A subview with
    /// only some of the elements still syncs, because the changes to the other elements must be
    /// kept.
    ///
    /// If the write is recorded as a step of a graph, the host's changes are kept until the graph
    /// is replayed.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if a side was replaced through its `&mut View`. If this is a subview, or
    /// shares elements with another `DualView`, a sync can fail as in [`device`](Self::device).
    pub fn device_write_only(&mut self) -> Result<&mut View<T, R, M>> {
        self.take(Side::Device, true).map(|()| &mut self.device)
    }

    /// Flags the host side as modified and returns it, for a caller that will overwrite every
    /// element. This mirrors [`device_write_only`](Self::device_write_only).
    ///
    /// # Errors
    ///
    /// The same as for [`device_write_only`](Self::device_write_only).
    pub fn host_write_only(&mut self) -> Result<&mut View<T, R, M::Mirror>> {
        self.take(Side::Host, true).map(|()| &mut self.host)
    }

    /// Prepares a side for writing: syncs it unless all of it will be overwritten, and flags it as
    /// modified.
    fn take(&self, side: Side, write_only: bool) -> Result<()> {
        let overwrite = write_only && self.len() == self.pair.len;
        let pairing = self.pair()?.pairing.as_ref();
        pairing.map_or(Ok(()), |pairing| pairing.take(side.paired(), overwrite))
    }

    /// Returns the host side and the device side without syncing them, for a caller that manages
    /// the modification flags itself.
    ///
    /// Operations through these Views, their clones and their subviews never sync. A write through
    /// them still flags the side as modified.
    pub fn unsynced(&self) -> (&View<T, R, M::Mirror>, &View<T, R, M>) {
        (&self.unsynced.0, &self.unsynced.1)
    }

    /// Flags a side as modified.
    ///
    /// # Errors
    ///
    /// [`Error::BothModified`] if the other side is already flagged, in which case the flags do not
    /// change. [`Error::Shape`] if a side was replaced through its `&mut View`.
    pub fn modify(&self, side: Side) -> Result<()> {
        self.pair()?.pairing.as_ref().map_or(Ok(()), |pairing| pairing.modify(side.paired()))
    }

    /// Whether `side` lacks changes that the other side has.
    pub fn need_sync(&self, side: Side) -> bool {
        self.pair.need_sync(side)
    }

    /// Syncs the host side on `exec`. The host then waits for `exec`, even if nothing was copied.
    ///
    /// # Errors
    ///
    /// The errors of [`device`](Self::device), and those of [`ExecutionSpace::fence`], which
    /// include the fault of an earlier kernel on `exec`.
    pub fn sync_host(&self, exec: &impl ExecutionSpace) -> Result<()> {
        self.pair()?.sync(Side::Host, Some(exec.instance()))?;
        exec.fence("granum::DualView::sync_host")
    }

    /// Syncs the device side, in order with the other work on `exec`. The host does not wait. If
    /// `exec` is recording a graph, each replay also syncs the side, before the next recorded step.
    ///
    /// # Errors
    ///
    /// The errors of [`device`](Self::device). It is also an error if the copy would run
    /// immediately, ahead of a conflicting step that this thread has recorded in a graph.
    pub fn sync_device(&self, exec: &impl ExecutionSpace) -> Result<()> {
        self.pair()?.sync(Side::Device, Some(exec.instance()))
    }

    /// Clears both modification flags without copying, so that the two sides count as equal.
    pub fn clear_sync_state(&self) {
        self.pair.set_marks([false; 2]);
    }

    /// Returns the number and size of the copies made so far, through any clone or subview.
    pub fn transfers(&self) -> Transfers {
        self.pair.log.lock().transfers
    }

    /// Registers a hook that is called for each later copy, with the side that was written and the
    /// number of bytes. It replaces any earlier hook. A panic in the hook ends only that call of
    /// the hook.
    pub fn on_transfer(&self, hook: impl Fn(Side, usize) + Send + Sync + 'static) {
        let _earlier = self.pair.log.lock().hook.replace(Arc::new(hook));
    }

    /// Returns a `DualView` of the same part of both sides, which shares the modification flags
    /// with `self`. See [`View::subview`] for the subscripts.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if a subscript is out of range, or if a side was replaced through its
    /// `&mut View`.
    pub fn subview<const N: usize>(
        &self,
        subscripts: impl Subscripts<R, Kept = Rank<N>> + Clone,
    ) -> Result<DualView<T, N, M>> {
        let device = self.device.subview(subscripts.clone())?;
        let host = self.host.subview(subscripts)?;
        Ok(DualView::of(host, device, Arc::clone(self.pair()?)))
    }

    /// Resizes both sides like [`View::resize`], without copying between them. This handle keeps
    /// its modification flags, its transfer counts and its hook, but stops sharing them with its
    /// clones and subviews.
    ///
    /// # Errors
    ///
    /// An allocation or a copy fails, a side was replaced through its `&mut View`, or this thread
    /// is recording a graph with a step that writes the elements. The `DualView` is then unchanged.
    pub fn resize(&mut self, extents: impl Extents<R>) -> Result<()> {
        let extents = extents.extents();
        if extents == self.extents() {
            return Ok(());
        }
        let resize_both = || {
            let (mut host, mut device) = self.unsynced.clone();
            device.resize(extents)?;
            if Self::IS_UNIFIED {
                host = device.mirror_view()?
            } else {
                host.resize(extents)?
            }
            Ok((host, device))
        };
        let ((host, device), modified) = match &self.pair()?.pairing {
            Some(pairing) => pairing.snapshot("resizing", resize_both)?,
            None => (resize_both()?, [false; 2]),
        };
        let resized = Self::from_views(host, device)?;
        resized.pair.set_marks(modified);
        *resized.pair.log.lock() = self.pair.log.lock().clone();
        *self = resized;
        Ok(())
    }
}

impl<T, const R: usize, M: MemorySpace> Clone for DualView<T, R, M> {
    /// Returns another handle to the same elements and the same modification flags.
    fn clone(&self) -> Self {
        Self {
            device: self.device.clone(),
            host: self.host.clone(),
            unsynced: self.unsynced.clone(),
            pair: Arc::clone(&self.pair),
            ..*self
        }
    }
}

impl<T: Element, const R: usize, M: MemorySpace> fmt::Debug for DualView<T, R, M> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let stale: Vec<_> = [Side::Host, Side::Device]
            .into_iter()
            .filter(|side| self.pair.need_sync(*side))
            .collect();
        formatter
            .debug_struct("DualView")
            .field("device", &self.device)
            .field("stale", &stale)
            .finish()
    }
}
