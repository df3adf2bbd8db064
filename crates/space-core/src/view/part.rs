//! A View with its types erased, so that the code which checks, orders and copies stands once.

use std::ptr;
use std::sync::Arc;

use granum_ir::Access;
use smallvec::SmallVec;

use super::mapping::{packed_strides, span};
use crate::allocation::{Home, Record, Request};
use crate::backend::Instance;
use crate::error::Operation;
use crate::order::{Claim, Footprint};
use crate::tools::Memory;
use crate::{Error, Result};

/// The elements that a View covers of its allocation.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Part<'a> {
    pub(crate) record: &'a Arc<Record>,
    pub(crate) data: *mut u8,
    pub(crate) element_size: usize,
    pub(crate) extents: &'a [usize],
    pub(crate) strides: &'a [usize],
    /// As for a [`Claim`].
    pub(crate) is_synced: bool,
}

impl<'a> Part<'a> {
    pub(crate) fn label(&self) -> &'a str {
        &self.record.label
    }

    pub(crate) fn home(&self) -> Home {
        self.record.home
    }

    pub(crate) fn len(&self) -> usize {
        self.extents.iter().product()
    }

    pub(crate) fn bytes(&self) -> usize {
        self.len() * self.element_size
    }

    /// The number of elements from the first to the last, gaps included.
    pub(crate) fn span(&self) -> usize {
        span(self.extents, self.strides)
    }

    pub(crate) fn is_contiguous(&self) -> bool {
        self.span() == self.len()
    }

    /// Whether equal indices have equal offsets in both.
    pub(crate) fn is_laid_out_as(&self, other: &Part<'_>) -> bool {
        let strides = self.strides.iter().zip(other.strides);
        self.element_size == other.element_size
            && self.extents == other.extents
            && strides.zip(self.extents).all(|((one, other), extent)| one == other || *extent <= 1)
    }

    /// Whether equal indices are the same element in both.
    pub(crate) fn is_identical_to(&self, other: &Part<'_>) -> bool {
        ptr::eq(self.data, other.data) && self.overlaps(other) && self.is_laid_out_as(other)
    }

    pub(crate) fn overlaps(&self, other: &Part<'_>) -> bool {
        ptr::eq(self.record.ledger(), other.record.ledger())
            && self.footprint().overlaps(&other.footprint())
    }

    pub(crate) fn claim(&self, access: Access) -> Claim<'a> {
        Claim {
            record: self.record,
            access,
            footprint: self.footprint(),
            is_synced: self.is_synced,
        }
    }

    /// The same elements, as they are after a sync.
    pub(crate) fn synced(self) -> Self {
        Self { is_synced: true, ..self }
    }

    pub(crate) fn footprint(&self) -> Footprint {
        Footprint::new(self.data.addr(), self.element_size, self.extents, self.strides)
    }

    /// Refuses memory of another device. The types have already refused that of another backend.
    pub(crate) fn require_reach(
        &self,
        instance: &Instance,
        operation: Operation<'_>,
    ) -> Result<()> {
        if self.home().is_reached_by(instance) {
            return Ok(());
        }
        Err(Error::WrongDevice {
            operation: operation.to_string(),
            view: self.label().to_owned(),
            home: self
                .home()
                .device
                .map_or_else(|| self.home().name.to_owned(), ToString::to_string),
            location: instance.location(),
        })
    }

    /// What tools are told of it.
    pub(crate) fn memory(&self) -> Memory<'a> {
        Memory { space: self.home().name, label: self.label(), address: self.data.addr() }
    }
}

/// A [`Part`] that keeps its allocation alive. Up to `RANK` dimensions take no memory of their own.
pub(crate) struct Buffer<const RANK: usize = 8> {
    record: Arc<Record>,
    data: *mut u8,
    element_size: usize,
    extents: SmallVec<[usize; RANK]>,
    strides: SmallVec<[usize; RANK]>,
}

impl Buffer {
    /// Memory in `home` that is laid out as `model` is but for its gaps, and has any content.
    pub(crate) fn like(model: Part<'_>, home: Home) -> Result<Self> {
        let record = Record::allocate(Request::new("granum::staging", home, model.bytes()))?;
        Ok(Self::keeping(Part {
            record: &record,
            data: record.data.as_ptr(),
            strides: &packed_strides(model.extents, model.strides),
            ..model
        }))
    }
}

impl<const RANK: usize> Buffer<RANK> {
    pub(crate) fn keeping(
        Part { record, data, element_size, extents, strides, .. }: Part<'_>,
    ) -> Self {
        Self {
            record: Arc::clone(record),
            data,
            element_size,
            extents: extents.into(),
            strides: strides.into(),
        }
    }

    pub(crate) fn part(&self) -> Part<'_> {
        let Self { record, data, element_size, extents, strides } = self;
        Part { record, data: *data, element_size: *element_size, extents, strides, is_synced: true }
    }
}
