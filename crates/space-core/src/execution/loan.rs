//! A lease that owns its View, for a borrower that decides how long it keeps the memory.

use std::mem::ManuallyDrop;
use std::sync::Arc;

use granum_ir::Access;

use super::ExecutionSpace;
use crate::array::Element;
use crate::error::Result;
use crate::instance::Executor;
use crate::ledger::Holder;
use crate::order::Hold;
use crate::record::{Claim, Record};
use crate::runtime::gate;
use crate::space::MemorySpace;
use crate::view::{ConstView, take_for_foreign_work};

/// Keeps a View's memory alive, and conflicting operations away from it, until it is dropped.
/// Nobody knows the queues that the borrower has used by then, so that waits for the whole device.
#[derive(Debug)]
pub struct Loan(ManuallyDrop<Lent>);

#[derive(Debug)]
struct Lent {
    /// It borrows from the next field, and is dropped before it.
    _hold: Hold<'static, 1>,
    #[expect(
        clippy::redundant_allocation,
        reason = "the hold points to the inner one, which must not move"
    )]
    record: Arc<Arc<Record>>,
}

impl Loan {
    /// Puts the queue of `borrower`, or the host if it has none, after the work that conflicts.
    pub fn new<T: Element, const R: usize>(
        borrower: &impl ExecutionSpace,
        view: &ConstView<T, R, impl MemorySpace + 'static>,
        access: Access,
    ) -> Result<Self> {
        let record = Arc::new(Arc::clone(&view.record));
        // SAFETY: the `Arc` outlives the hold, here and in the loan.
        let kept = unsafe { &*Arc::as_ptr(&record) };
        let Claim { footprint, is_synced, .. } = view.part().claim(access);
        let claim = Claim { record: kept, access, footprint, is_synced };
        let mut hold = Hold::new(Holder::Loan, [claim]);
        take_for_foreign_work(&mut hold, borrower.instance(), view.part(), access)?;
        Ok(Self(ManuallyDrop::new(Lent { _hold: hold, record })))
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        if let Some(device) = self.0.record.home.device
            && let Executor::Device(timeline) = device.default_instance().executor()
            && let Err(cause) = gate::call(|| timeline.queue.synchronize_device())
        {
            // The memory may still be in use, so it stays lent for good.
            return device.failed_in_drop(cause);
        }
        // SAFETY: nothing uses it after this.
        unsafe { ManuallyDrop::drop(&mut self.0) }
    }
}
