//! Tests the basics of `DualView`. Where both sides are the same memory, the same tests must copy
//! nothing.

use std::sync::Arc;

use granum::prelude::*;
use granum::{Side, Transfers};
use parking_lot::Mutex;

use crate::harness::Case;
use crate::support::{is_host, slow_fill};

pub(super) type Dual<E> = DualView<u64, 1, <E as ExecutionSpace>::Memory>;

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]:
        taking_a_stale_side_syncs_it_once,
        a_write_only_access_skips_the_copy,
        a_subview_syncs_the_whole_allocation,
        explicit_marks_are_shared_by_all_handles,
        both_sides_modified_is_an_error,
        a_write_through_an_escaped_handle_is_noticed,
        two_existing_views_are_paired,
        resizing_keeps_the_newer_side,
    ]
}

/// Asserts the numbers of copies to the host and to the device, each of `bytes` bytes. On a host
/// backend it asserts that there were no copies.
#[track_caller]
pub(super) fn assert_copies<E: ExecutionSpace>(dual: &Dual<E>, copies: [u64; 2], bytes: u64) {
    let expected =
        copies.map(|copies| if is_host::<E>() { (0, 0) } else { (copies, copies * bytes) });
    let Transfers { to_host, to_device, .. } = dual.transfers();
    assert_eq!([to_host, to_device].map(|traffic| (traffic.copies, traffic.bytes)), expected);
}

fn taking_a_stale_side_syncs_it_once<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut x = Dual::<E>::new("x", 3)?;
    let log = Arc::new(Mutex::new(Vec::new()));
    let hooked = Arc::clone(&log);
    x.on_transfer(move |side, bytes| hooked.lock().push((side, bytes)));
    assert_eq!(
        [Dual::<E>::IS_UNIFIED, x.host()?.as_ptr() == x.device()?.as_ptr()],
        [is_host::<E>(); 2]
    );
    x.host_mut()?.write()?.copy_from_slice(&[1, 2, 3]);
    let on_device = x.device_mut()?;
    exec.parallel_for("double", 0..3, kernel!(|i| on_device[i] *= 2))?;
    for _ in 0..2 {
        assert_eq!(
            (x.host()?.read()?.to_vec(), x.device()?.to_vec()?),
            (vec![2, 4, 6], vec![2, 4, 6])
        );
    }
    assert_copies::<E>(&x, [1, 1], 24);
    assert_eq!(
        *log.lock(),
        if is_host::<E>() { vec![] } else { vec![(Side::Device, 24), (Side::Host, 24)] }
    );
    Ok(())
}

fn a_write_only_access_skips_the_copy<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut x = Dual::<E>::new("x", 3)?;
    x.host_mut()?.fill(1)?;
    slow_fill(exec, x.device_write_only()?, 2)?;
    x.host_write_only()?.fill(3)?;
    assert_copies::<E>(&x, [0, 0], 24);
    assert_eq!(x.device()?.to_vec()?, [3; 3]);
    Ok(())
}

fn a_subview_syncs_the_whole_allocation<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut x = Dual::<E>::new("x", 4)?;
    x.host_mut()?.fill(1)?;
    // The elements outside the subview must not lose the host's changes.
    slow_fill(exec, x.subview(1..3)?.device_write_only()?, 2)?;
    assert_eq!(x.subview(1)?.host()?.value()?, 2);
    assert!(!x.need_sync(Side::Host));
    assert_eq!(*x.unsynced().0.read()?, [1, 2, 2, 1]);
    assert_copies::<E>(&x, [1, 1], 32);
    Ok(())
}

fn explicit_marks_are_shared_by_all_handles<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let x = Dual::<E>::new("x", 2)?;
    x.clone().modify(Side::Host)?;
    assert_eq!([Side::Host, Side::Device].map(|side| x.need_sync(side)), [false, !is_host::<E>()]);
    x.sync_host(exec)?;
    x.sync_device(exec)?;
    x.sync_device(exec)?;
    x.modify(Side::Device)?;
    x.clear_sync_state();
    x.sync_host(exec)?;
    assert_copies::<E>(&x, [0, 1], 16);
    Ok(())
}

fn both_sides_modified_is_an_error<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut x = Dual::<E>::new("x", 2)?;
    x.modify(Side::Host)?;
    let refusal = x.modify(Side::Device).err().map(|error| error.to_string());
    assert_eq!(
        refusal.is_some_and(|text| text.starts_with("both sides of \"x\" are modified")),
        !is_host::<E>()
    );
    slow_fill(exec, &mut x.unsynced().1.clone(), 1)?;
    assert_eq!(matches!(x.host(), Err(Error::BothModified { .. })), !is_host::<E>());
    x.host_write_only()?.fill(2)?;
    assert_eq!(x.device()?.to_vec()?, [2, 2]);
    Ok(())
}

fn a_write_through_an_escaped_handle_is_noticed<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut x = Dual::<E>::new("x", 2)?;
    let mut escaped = x.device_mut()?.clone();
    x.sync_host(exec)?;
    slow_fill(exec, &mut escaped, 5)?;
    assert_eq!(*x.host()?.read()?, [5, 5]);
    Ok(())
}

fn two_existing_views_are_paired<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let device = exec.view_from_slice("x", &[1u64, 2])?;
    let host = device.mirror_view()?;
    let x = DualView::from_views(host.clone(), device.clone())?;
    x.modify(Side::Device)?;
    x.sync_host(exec)?;
    assert_eq!(*host.read()?, [1, 2]);
    assert!(DualView::from_views(host.subview(..1)?, device.clone()).is_err());
    assert_eq!(DualView::from_views(device.mirror()?, device).is_err(), is_host::<E>());
    Ok(())
}

fn resizing_keeps_the_newer_side<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut x = Dual::<E>::new("x", 2)?;
    slow_fill(exec, x.device_mut()?, 4)?;
    x.resize(3)?;
    assert_copies::<E>(&x, [0, 0], 24);
    assert_eq!(*x.host()?.read()?, [4, 4, 0]);
    x.host_mut()?.write()?[2] = 5;
    x.resize(4)?;
    assert_eq!(x.device()?.to_vec()?, [4, 4, 5, 0]);
    Ok(())
}
