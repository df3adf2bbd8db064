//! A View and its host mirror, which are copied only when one has changed.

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

/// A View in `M` and its host mirror, with the knowledge of which is newer.
///
/// Taking a side brings it up to date, and taking it for writing marks it as modified. Clones and
/// subviews share those marks, and a sync through any of them copies the whole of both Views.
///
/// The two sides behave as one memory. Every operation on a side syncs it first, and marks it if it
/// writes. That includes the replay of a graph, and an operation through a View that was taken
/// earlier and kept. Only the Views of [`unsynced`](Self::unsynced) never sync.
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
    /// It is dropped after the Views, so that the pairing sees whether others still use them.
    pair: Arc<Pair>,
    /// What the two sides were when they were paired, since a `&mut View` can be replaced.
    paired: [Identity<R>; 2],
}

/// What all the handles of one `DualView` share.
struct Pair {
    /// There is none if both sides are one memory.
    pairing: Option<Pairing>,
    /// The number of elements in the whole of one side.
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

/// The address, extents and strides of a View. The pair keeps the address from being reused.
type Identity<const R: usize> = (usize, [usize; R], [usize; R]);

fn identity<T: Element, const R: usize>(view: &View<T, R, impl MemorySpace>) -> Identity<R> {
    (view.as_ptr().addr(), view.extents(), view.strides())
}

impl<T: Element, const R: usize, M: MemorySpace + 'static> DualView<T, R, M> {
    /// Whether both sides are one memory. Then nothing is ever copied, marked or in need of a sync.
    pub const IS_UNIFIED: bool = !matches!(M::KIND, MemoryKind::Device);

    /// Zeros on both sides.
    pub fn new(label: &str, extents: impl Extents<R>) -> Result<Self> {
        let device = View::new(label, extents)?;
        Self::from_views(device.mirror_view()?, device)
    }

    /// Pairs two Views, which are taken to be equal until one is [modified](Self::modify). Where
    /// both sides are one memory they must be the same elements, as [`View::mirror_view`] gives.
    ///
    /// Either may be a subview, and may share elements with other `DualView`s. While the two are
    /// paired, every other handle to those elements is kept current too.
    ///
    /// # Errors
    ///
    /// The extents differ, or the sides are one memory and the Views are not the same elements.
    /// Changes that other `DualView`s have for these elements are copied first, which may fail too.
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

    /// What the handles share, if the two sides are still its own.
    fn pair(&self) -> Result<&Arc<Pair>> {
        if self.paired == [identity(&self.host), identity(&self.device)] {
            return Ok(&self.pair);
        }
        Err(Error::shape(self.label(), "a side was replaced: swap or resize the DualView itself"))
    }

    /// The label of the device's side.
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

    /// The device's side, up to date.
    pub fn device(&self) -> Result<&ConstView<T, R, M>> {
        self.pair()?.sync(Side::Device, None).map(|()| &*self.device)
    }

    /// The host's side, up to date.
    pub fn host(&self) -> Result<&ConstView<T, R, M::Mirror>> {
        self.pair()?.sync(Side::Host, None).map(|()| &*self.host)
    }

    /// The device's side, up to date and marked as modified.
    pub fn device_mut(&mut self) -> Result<&mut View<T, R, M>> {
        self.take(Side::Device, false).map(|()| &mut self.device)
    }

    /// The host's side, up to date and marked as modified.
    pub fn host_mut(&mut self) -> Result<&mut View<T, R, M::Mirror>> {
        self.take(Side::Host, false).map(|()| &mut self.host)
    }

    /// The device's side, marked as modified, for a caller who will write every element. The
    /// host's changes are dropped without a copy, unless this is a subview and others may need them.
    ///
    /// If the write is a step of a graph, the host's changes stay until the graph is replayed.
    pub fn device_write_only(&mut self) -> Result<&mut View<T, R, M>> {
        self.take(Side::Device, true).map(|()| &mut self.device)
    }

    /// The same for the host's side.
    pub fn host_write_only(&mut self) -> Result<&mut View<T, R, M::Mirror>> {
        self.take(Side::Host, true).map(|()| &mut self.host)
    }

    fn take(&self, side: Side, write_only: bool) -> Result<()> {
        let overwrite = write_only && self.len() == self.pair.len;
        let pairing = self.pair()?.pairing.as_ref();
        pairing.map_or(Ok(()), |pairing| pairing.take(side.paired(), overwrite))
    }

    /// Both sides as they stand, the host's first, for a caller who manages the marks.
    ///
    /// Operations through these Views, their clones and their subviews never sync. Their writes
    /// still mark the side as modified.
    pub fn unsynced(&self) -> (&View<T, R, M::Mirror>, &View<T, R, M>) {
        (&self.unsynced.0, &self.unsynced.1)
    }

    /// Marks a side as modified. If the other is too, that is an error and nothing is marked.
    pub fn modify(&self, side: Side) -> Result<()> {
        self.pair()?.pairing.as_ref().map_or(Ok(()), |pairing| pairing.modify(side.paired()))
    }

    /// Whether a side lacks changes that the other has.
    pub fn need_sync(&self, side: Side) -> bool {
        self.pair.need_sync(side)
    }

    /// Brings the host's side up to date, and waits for `exec` even if nothing is copied.
    pub fn sync_host(&self, exec: &impl ExecutionSpace) -> Result<()> {
        self.pair()?.sync(Side::Host, Some(exec.instance()))?;
        exec.fence("granum::DualView::sync_host")
    }

    /// Brings the device's side up to date, in order on `exec`, and does not wait. If `exec` is
    /// recording, each replay does so too, before the next step.
    pub fn sync_device(&self, exec: &impl ExecutionSpace) -> Result<()> {
        self.pair()?.sync(Side::Device, Some(exec.instance()))
    }

    /// Takes both sides to be equal.
    pub fn clear_sync_state(&self) {
        self.pair.set_marks([false; 2]);
    }

    /// The copies made so far, through any handle.
    pub fn transfers(&self) -> Transfers {
        self.pair.log.lock().transfers
    }

    /// Has each later copy call `hook`, with the side that it wrote and its bytes. It replaces an
    /// earlier hook. A panic ends only that call of the hook.
    pub fn on_transfer(&self, hook: impl Fn(Side, usize) + Send + Sync + 'static) {
        let _earlier = self.pair.log.lock().hook.replace(Arc::new(hook));
    }

    /// Some of the elements of both sides; see [`View::subview`].
    pub fn subview<const N: usize>(
        &self,
        subscripts: impl Subscripts<R, Kept = Rank<N>> + Clone,
    ) -> Result<DualView<T, N, M>> {
        let device = self.device.subview(subscripts.clone())?;
        let host = self.host.subview(subscripts)?;
        Ok(DualView::of(host, device, Arc::clone(self.pair()?)))
    }

    /// As [`View::resize`], on both sides and with no copy between them. This handle keeps its
    /// marks, counts and hook, and no longer shares them.
    ///
    /// # Errors
    ///
    /// An allocation or a copy fails, or this thread is recording a step that writes the elements.
    /// Nothing has changed then.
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
    /// Another handle to the same elements and marks.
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
