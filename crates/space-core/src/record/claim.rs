//! A claim, which is what an operation requests from a ledger.

use std::sync::Arc;

use granum_ir::Access;

use super::Record;
use crate::array::Footprint;
use crate::error::{Error, Operation};
use crate::ledger::Claimed;

/// The bytes of an allocation that an operation uses, and whether it reads or writes them.
#[derive(Clone, Debug)]
pub(crate) struct Claim<'a> {
    pub(crate) record: &'a Arc<Record>,
    pub(crate) access: Access,
    pub(crate) footprint: Footprint,
    /// Whether the bytes must be brought up to date first, if they are a side of a `DualView`.
    pub(crate) is_synced: bool,
}

impl Claim<'_> {
    /// Returns the error for an operation whose claim conflicts with a guard, a lease or a loan.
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
