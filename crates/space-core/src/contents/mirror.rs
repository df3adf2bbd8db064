//! Allocates Views that are modelled on an existing View: host mirrors, and resized Views.

use crate::array::{Element, Extents};
use crate::copy;
use crate::error::Result;
use crate::record::{Home, Request};
use crate::runtime::MemoryKind;
use crate::space::MemorySpace;
use crate::view::{ConstOffsetView, ConstView, OffsetView, View};

impl<T: Element, const R: usize, M: MemorySpace> ConstView<T, R, M> {
    /// Allocates a host-accessible View of zeros with the same label, extents and layout, like
    /// Kokkos's `create_mirror`. The mirror of a strided View has no gaps.
    ///
    /// # Errors
    ///
    /// [`Error::Allocation`](crate::Error::Allocation) if the memory is not available, or any of
    /// the [common errors](crate::Error#errors-common-to-all-operations).
    pub fn mirror(&self) -> Result<View<T, R, M::Mirror>> {
        let home =
            Home::of::<M::Mirror>(self.record.home.device.map(|open| open.default_instance()))?;
        self.alike(home, self.extents())
    }

    /// Returns the elements in host-accessible memory. The result is another handle to this View if
    /// the host can access it, and otherwise a [`mirror`](Self::mirror) with a copy of the
    /// elements.
    ///
    /// The result keeps the layout. To get the elements in the same order from every memory space,
    /// use [`to_vec`](Self::to_vec).
    ///
    /// # Errors
    ///
    /// If a copy is needed, the errors of [`mirror`](Self::mirror) and [`to_vec`](Self::to_vec).
    pub fn to_host(&self) -> Result<ConstView<T, R, M::Mirror>> {
        if M::KIND != MemoryKind::Device {
            return Ok(self.clone().relabelled());
        }
        let mirror = self.mirror()?;
        copy::copy(None, mirror.part(), self.part())?;
        Ok(mirror.into())
    }

    /// Allocates a View of zeros with this View's label, and with its dimensions in the same memory
    /// order.
    fn alike<N: MemorySpace>(&self, home: Home, extents: [usize; R]) -> Result<View<T, R, N>> {
        let mapping = self.mapping.alike(self.label(), extents, size_of::<T>())?;
        let request = Request::new(self.label(), home, mapping.len() * size_of::<T>());
        View::allocate(Request { pooled: self.record.is_pooled(), ..request }, mapping)?
            .zeroed(None)
    }
}

impl<T: Element, const R: usize, M: MemorySpace> View<T, R, M> {
    /// Returns another handle to this View if the host can access it, and otherwise a new
    /// [`mirror`](ConstView::mirror), like Kokkos's `create_mirror_view`. No elements are copied.
    ///
    /// # Errors
    ///
    /// If a mirror is needed, the errors of [`mirror`](ConstView::mirror).
    pub fn mirror_view(&self) -> Result<View<T, R, M::Mirror>> {
        if M::KIND == MemoryKind::Device {
            self.mirror()
        } else {
            Ok(View(self.0.clone().relabelled()))
        }
    }

    /// Changes the extents. Elements whose indices are still valid keep their values, and new
    /// elements are zero.
    ///
    /// If the extents change, this handle moves to a new allocation, and other handles keep the old
    /// allocation.
    ///
    /// # Errors
    ///
    /// The errors of [`realloc`](Self::realloc), and those of reading the old elements, which are
    /// listed at [`to_vec`](ConstView::to_vec). After an error the View is unchanged.
    pub fn resize(&mut self, extents: impl Extents<R>) -> Result<()> {
        let extents = extents.extents();
        if extents != self.extents() {
            let resized: Self = self.alike(self.record.home, extents)?;
            let common = || std::array::from_fn::<_, R, _>(|d| 0..extents[d].min(self.extent(d)));
            copy::copy(None, resized.subview(common())?.part(), self.subview(common())?.part())?;
            *self = resized;
        }
        Ok(())
    }

    /// Moves this handle to a new allocation of zeros, even if the extents are unchanged. Other
    /// handles keep the old allocation.
    ///
    /// # Errors
    ///
    /// [`Error::TooLarge`](crate::Error::TooLarge) if the size in bytes overflows an `isize`,
    /// [`Error::Allocation`](crate::Error::Allocation) if the memory is not available, or any of
    /// the [common errors](crate::Error#errors-common-to-all-operations). After an error the View
    /// is unchanged.
    pub fn realloc(&mut self, extents: impl Extents<R>) -> Result<()> {
        *self = self.alike(self.record.home, extents.extents())?;
        Ok(())
    }
}

impl<T: Element, const R: usize, M: MemorySpace> ConstOffsetView<T, R, M> {
    /// Allocates a host mirror as [`ConstView::mirror`] does, with the same indices as this View.
    ///
    /// # Errors
    ///
    /// The errors of [`ConstView::mirror`].
    pub fn mirror(&self) -> Result<OffsetView<T, R, M::Mirror>> {
        OffsetView::over(self.view.mirror()?, self.origins)
    }

    /// Returns the elements in host-accessible memory as [`ConstView::to_host`] does, with the same
    /// indices as this View.
    ///
    /// # Errors
    ///
    /// The errors of [`ConstView::to_host`].
    pub fn to_host(&self) -> Result<ConstOffsetView<T, R, M::Mirror>> {
        ConstOffsetView::over(self.view.to_host()?, self.origins)
    }
}

impl<T: Element, const R: usize, M: MemorySpace> OffsetView<T, R, M> {
    /// Returns a host-accessible View as [`View::mirror_view`] does, with the same indices as this
    /// View.
    ///
    /// # Errors
    ///
    /// The errors of [`View::mirror_view`].
    pub fn mirror_view(&self) -> Result<OffsetView<T, R, M::Mirror>> {
        OffsetView::over(self.view.mirror_view()?, self.origins)
    }
}
