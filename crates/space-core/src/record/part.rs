//! A View with its types erased, so that the code which checks, orders and copies Views is compiled
//! once and not for every element type and rank.

use std::sync::Arc;

use granum_ir::Access;
use smallvec::SmallVec;

use super::claim::Claim;
use super::home::Home;
use super::{Record, Request};
use crate::array::{Elements, Footprint, packed_strides};
use crate::error::{Error, Operation, Result};
use crate::event::Memory;
use crate::instance::Instance;

/// The elements that a View covers of its allocation.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Part<'a> {
    pub(crate) record: &'a Arc<Record>,
    pub(crate) data: *mut u8,
    pub(crate) element_size: usize,
    pub(crate) extents: &'a [usize],
    pub(crate) strides: &'a [usize],
    /// Whether the elements must be brought up to date before use, if they are a side of a
    /// `DualView`.
    pub(crate) is_synced: bool,
}

impl<'a> Part<'a> {
    pub(crate) fn label(&self) -> &'a str {
        &self.record.label
    }

    pub(crate) fn home(&self) -> Home {
        self.record.home
    }

    /// Returns the same elements without their record, as a backend sees them.
    #[inline]
    pub(crate) fn elements(&self) -> Elements<'a> {
        let Self { record, data, element_size, extents, strides, .. } = *self;
        let allocation = record.ledger_address();
        Elements { label: &record.label, allocation, data, element_size, extents, strides }
    }

    pub(crate) fn len(&self) -> usize {
        self.elements().len()
    }

    pub(crate) fn bytes(&self) -> usize {
        self.elements().bytes()
    }

    pub(crate) fn span(&self) -> usize {
        self.elements().span()
    }

    pub(crate) fn is_contiguous(&self) -> bool {
        self.elements().is_contiguous()
    }

    pub(crate) fn is_laid_out_as(&self, other: &Part<'_>) -> bool {
        self.elements().is_laid_out_as(&other.elements())
    }

    pub(crate) fn is_identical_to(&self, other: &Part<'_>) -> bool {
        self.elements().is_identical_to(&other.elements())
    }

    pub(crate) fn overlaps(&self, other: &Part<'_>) -> bool {
        self.elements().overlaps(&other.elements())
    }

    pub(crate) fn footprint(&self) -> Footprint {
        self.elements().footprint()
    }

    pub(crate) fn claim(&self, access: Access) -> Claim<'a> {
        Claim {
            record: self.record,
            access,
            footprint: self.footprint(),
            is_synced: self.is_synced,
        }
    }

    /// Returns the same part, marked so that its claims sync it first.
    pub(crate) fn synced(self) -> Self {
        Self { is_synced: true, ..self }
    }

    /// Returns [`Error::WrongDevice`] if the memory is on another device than `instance`. The type
    /// system has already rejected memory of another backend.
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

    /// Returns the description of the part that tools receive.
    pub(crate) fn memory(&self) -> Memory<'a> {
        Memory { space: self.home().name, label: self.label(), address: self.data.addr() }
    }
}

/// An owned [`Part`], which keeps its allocation alive. It stores up to `RANK` dimensions inline.
pub(crate) struct Buffer<const RANK: usize = 8> {
    record: Arc<Record>,
    data: *mut u8,
    element_size: usize,
    extents: SmallVec<[usize; RANK]>,
    strides: SmallVec<[usize; RANK]>,
}

impl Buffer {
    /// Allocates an uninitialised, contiguous staging buffer in `home`, with the extents and the
    /// element order of `model`.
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
