//! Views that are allocated after the model of another: mirrors, and the same View at another size.

use crate::array::{Element, Extents};
use crate::copy;
use crate::error::Result;
use crate::record::{Home, Request};
use crate::runtime::MemoryKind;
use crate::space::MemorySpace;
use crate::view::{ConstOffsetView, ConstView, OffsetView, View};

impl<T: Element, const R: usize, M: MemorySpace> ConstView<T, R, M> {
    /// A new View of zeros that the host reaches, with the same label, extents and layout. It has
    /// none of the gaps of a strided View.
    pub fn mirror(&self) -> Result<View<T, R, M::Mirror>> {
        let home =
            Home::of::<M::Mirror>(self.record.home.device.map(|open| open.default_instance()))?;
        self.alike(home, self.extents())
    }

    /// This View if the host reaches it, and else a [`mirror`](Self::mirror) with a copy of it.
    ///
    /// It keeps the layout. For the elements in one order in every space, use
    /// [`to_vec`](Self::to_vec).
    pub fn to_host(&self) -> Result<ConstView<T, R, M::Mirror>> {
        if M::KIND != MemoryKind::Device {
            return Ok(self.clone().relabelled());
        }
        let mirror = self.mirror()?;
        copy::copy(None, mirror.part(), self.part())?;
        Ok(mirror.into())
    }

    /// A View of zeros with this one's label and order of dimensions.
    fn alike<N: MemorySpace>(&self, home: Home, extents: [usize; R]) -> Result<View<T, R, N>> {
        let mapping = self.mapping.alike(self.label(), extents, size_of::<T>())?;
        let request = Request::new(self.label(), home, mapping.len() * size_of::<T>());
        View::allocate(Request { pooled: self.record.is_pooled(), ..request }, mapping)?
            .zeroed(None)
    }
}

impl<T: Element, const R: usize, M: MemorySpace> View<T, R, M> {
    /// This View if the host reaches it, and else a [`mirror`](ConstView::mirror).
    pub fn mirror_view(&self) -> Result<View<T, R, M::Mirror>> {
        if M::KIND == MemoryKind::Device {
            self.mirror()
        } else {
            Ok(View(self.0.clone().relabelled()))
        }
    }

    /// Changes the extents. Elements whose indices remain keep their values, and new ones are zero.
    ///
    /// Unless the extents are unchanged, this handle moves to a new allocation, and other handles
    /// keep the old one. If that fails, nothing has changed.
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

    /// Moves this handle to a new allocation of zeros, as [`resize`](Self::resize) does.
    pub fn realloc(&mut self, extents: impl Extents<R>) -> Result<()> {
        *self = self.alike(self.record.home, extents.extents())?;
        Ok(())
    }
}

impl<T: Element, const R: usize, M: MemorySpace> ConstOffsetView<T, R, M> {
    /// As [`ConstView::mirror`], with the same indices.
    pub fn mirror(&self) -> Result<OffsetView<T, R, M::Mirror>> {
        OffsetView::over(self.view.mirror()?, self.origins)
    }

    /// As [`ConstView::to_host`], with the same indices.
    pub fn to_host(&self) -> Result<ConstOffsetView<T, R, M::Mirror>> {
        ConstOffsetView::over(self.view.to_host()?, self.origins)
    }
}

impl<T: Element, const R: usize, M: MemorySpace> OffsetView<T, R, M> {
    /// As [`View::mirror_view`], with the same indices.
    pub fn mirror_view(&self) -> Result<OffsetView<T, R, M::Mirror>> {
        OffsetView::over(self.view.mirror_view()?, self.origins)
    }
}
