//! What an operation does to some bytes of an allocation.

use std::sync::Arc;

use granum_ir::Access;

use super::Record;
use crate::array::Footprint;
use crate::error::{Error, Operation};
use crate::ledger::Claimed;

/// What an operation does to some bytes of an allocation.
#[derive(Clone, Debug)]
pub(crate) struct Claim<'a> {
    pub(crate) record: &'a Arc<Record>,
    pub(crate) access: Access,
    pub(crate) footprint: Footprint,
    /// Whether the bytes must be brought up to date first, if they are a side of a `DualView`.
    pub(crate) is_synced: bool,
}

impl Claim<'_> {
    /// The error of an operation that meets a guard with this claim.
    pub(crate) fn guarded(&self, operation: Operation<'_>) -> Error {
        Error::Guarded { operation: operation.to_string(), view: self.record.label.to_string() }
    }
}

impl Claimed for Claim<'_> {
    #[inline]
    fn access(&self) -> Access {
        self.access
    }

    #[inline]
    fn footprint(&self) -> &Footprint {
        &self.footprint
    }
}
