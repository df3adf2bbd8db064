//! Loans. A loan is a lease that owns its allocation and so has no lifetime. It serves a borrower,
//! such as the consumer of a DLPack tensor, that decides how long it keeps the memory.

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

/// Keeps a View's memory alive, and makes conflicting operations fail, until the loan is dropped.
///
/// Granum does not know which queues the borrower has used, so dropping a loan waits for the whole
/// device.
#[derive(Debug)]
pub struct Loan(ManuallyDrop<Lent>);

#[derive(Debug)]
struct Lent {
    /// The hold borrows from `record`. It is declared first so that it is dropped first.
    _hold: Hold<'static, 1>,
    #[expect(
        clippy::redundant_allocation,
        reason = "the hold points to the inner one, which must not move"
    )]
    record: Arc<Arc<Record>>,
}

impl Loan {
    /// Lends `view`. The queue of `borrower` is ordered after all earlier work that conflicts with
    /// `access`. If `borrower` has no native queue, the host waits for that work.
    ///
    /// # Errors
    ///
    /// The errors of [`ExecutionSpace::lease`].
    pub fn new<T: Element, const R: usize>(
        borrower: &impl ExecutionSpace,
        view: &ConstView<T, R, impl MemorySpace + 'static>,
        access: Access,
    ) -> Result<Self> {
        let record = Arc::new(Arc::clone(&view.record));
        // SAFETY: the reference must not outlive its target, which is on the heap and lives as long
        // as `record`. Only the hold keeps the reference, and the hold is dropped before `record`,
        // both on an early return and as a field of `Lent`.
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
            // The device may still be using the memory, so the loan is leaked.
            return device.failed_in_drop(cause);
        }
        // SAFETY: the value must not be used or dropped again, and this is the last statement of
        // the loan's destructor.
        unsafe { ManuallyDrop::drop(&mut self.0) }
    }
}
