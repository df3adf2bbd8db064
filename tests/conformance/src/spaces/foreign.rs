//! Tests cooperation with other libraries: leases, and instances that run on a queue which the
//! caller provides.

use granum::Ownership;
use granum::prelude::*;

use crate::harness::Case;
use crate::support::{is_host, slow_fill};

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]: a_lease_gives_the_shape_and_excludes_conflicts, a_callers_queue_is_borrowed]
}

fn a_lease_gives_the_shape_and_excludes_conflicts<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let a =
        View::<u64, 2, E::Memory>::builder("a", [4, 3]).layout(Layout::Left).on(exec).zeroed()?;
    let (mut top, mut bottom) = a.split_at(0, 1)?;
    let reading = exec.lease(&bottom)?;
    assert_eq!(
        (reading.as_ptr().cast_const(), reading.extents(), reading.strides()),
        (a.as_ptr().wrapping_add(1), [3, 3], [1, 4])
    );
    assert_eq!(reading.native_queue(), exec.native_queue());
    assert!(matches!(bottom.clone().fill(1), Err(Error::Guarded { .. })));
    top.fill(1)?;
    assert_eq!(a.to_vec()?[2..4], [1, 0]);
    drop(reading);

    let writing = exec.lease_mut(&mut bottom)?;
    assert!(matches!(a.to_vec(), Err(Error::Guarded { .. })));
    drop(writing);
    a.to_vec().map(drop)
}

/// The queue of another instance plays the role of the caller's queue. A backend without native
/// queues must return an error.
fn a_callers_queue_is_borrowed<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let lender = exec.new_instance()?;
    // SAFETY: a borrowed queue must belong to this device and outlive the new instance. `lender` is
    // on the same device, and is dropped after `borrower`. A backend without queues returns null,
    // and rejects the call.
    let borrower = unsafe { exec.with_native_queue(lender.native_queue(), Ownership::Borrowed) };
    if lender.native_queue().is_null() {
        assert!(borrower.unwrap_err().to_string().contains("no queues"));
        return Ok(());
    }
    let (borrower, mut x) = (borrower?, exec.new_view("x", 2)?);
    assert!(!is_host::<E>() && borrower != lender && !borrower.native_queue().is_null());
    slow_fill(exec, &mut x, 1)?;
    borrower.parallel_for("add", 0..2, kernel!(|i| x[i] += 1))?;
    slow_fill(&borrower, &mut x.subview(1..)?, 7)?;
    drop(borrower);
    assert_eq!(x.to_vec()?, [2, 7]);
    slow_fill(&lender, &mut x, 3)?;
    assert_eq!(x.to_vec()?, [3, 3]);
    Ok(())
}
