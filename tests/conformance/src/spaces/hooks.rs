//! Tests the events that a profiling tool written in Rust receives.

use std::sync::Arc;

use granum::allocation::{self, Allocator};
use granum::prelude::*;
use granum::tools::{self, Event};
use parking_lot::Mutex;

use crate::harness::Case;
use crate::support::is_host;

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    let cases = cases![[E]:
        a_tool_sees_labels_spaces_and_bytes,
        a_tool_is_told_the_kind_of_space_and_the_instance,
        tiny_views_need_no_fence,
        a_fill_is_a_memset_only_if_its_bytes_are_zero,
        zero_bytes_are_no_allocation,
        a_hook_cannot_launch_or_fence,
    ];
    cases.into_iter().map(Case::alone).collect()
}

/// Runs `work`, and returns a line for each event that it causes. The events that mark the end of
/// an activity are omitted.
fn events(work: impl FnOnce() -> Result<()>) -> Result<Vec<String>> {
    let lines = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&lines);
    let _tool = tools::attach(move |event: &Event<'_>| {
        log.lock().extend(match *event {
            Event::Begin { activity, label, place: None, .. } => {
                Some(format!("global {activity:?} {label}"))
            }
            Event::Begin { activity, label, .. } => Some(format!("{activity:?} {label}")),
            Event::Allocate { memory, bytes } => {
                Some(format!("+ {} {} {bytes}", memory.label, memory.space))
            }
            Event::Deallocate { memory, bytes } => {
                Some(format!("- {} {} {bytes}", memory.label, memory.space))
            }
            Event::BeginDeepCopy { to, from, bytes } => {
                Some(format!("{} <- {} {bytes}", to.label, from.label))
            }
            Event::DualViewSync { device, bytes, .. } => Some(format!("sync {device} {bytes}")),
            Event::DualViewModify { device, .. } => Some(format!("modify {device}")),
            _ => None,
        });
    });
    work()?;
    Ok(lines.lock().clone())
}

fn a_tool_sees_labels_spaces_and_bytes<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let seen = events(|| {
        let mut x = exec.new_view::<u32, 1>("x", 3)?;
        exec.parallel_for("set", 0..3, kernel!(|i| x[i] = i))?;
        exec.parallel_reduce("sum", 0..3, Sum, kernel!(|i| x[i]))?;
        deep_copy(&mut View::borrowed("out", &mut [0; 3])?, &x)?;
        exec.fence("one")?;
        granum::fence("all")?;
        // SAFETY: the memory is never accessed, before or after it is freed.
        unsafe {
            allocation::deallocate(Allocator::<E::Memory>::new().logical_bytes(5).allocate(64)?)
        }
    })?;
    let expected = "+ x @ 12|ParallelFor set|ParallelReduce sum|out <- x 12|Fence one|global Fence all|+ [unlabeled] @ 5|- [unlabeled] @ 5|- x @ 12";
    assert_eq!(seen.join("|"), expected.replace('@', E::Memory::NAME));

    let mut dual = DualView::<u8, 1, E::Memory>::new("dual", 2)?;
    let seen = events(|| dual.host_mut().map(drop).and_then(|()| dual.sync_device(exec)))?;
    assert_eq!(
        seen.join("|"),
        if is_host::<E>() { "" } else { "modify false|dual <- dual 2|sync true 2" }
    );
    Ok(())
}

fn a_tool_is_told_the_kind_of_space_and_the_instance<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let place = Arc::new(Mutex::new(None));
    let seen = Arc::clone(&place);
    let _tool = tools::attach(move |event: &Event<'_>| {
        if let Event::Begin { place, .. } = event {
            *seen.lock() = *place;
        }
    });
    exec.fence("where")?;
    let place = place.lock().expect("an instance's fence has a place");
    let known = [
        ("Serial", 0, "Host"),
        ("Threads", 6, "Host"),
        ("Cuda", 2, "Cuda"),
        ("Hip", 3, "HIP"),
        ("OpenMpTarget", 4, "OpenMPTargetSpace"),
        ("Sycl", 7, "SYCLDeviceUSM"),
        ("Checked", 9, "Checked"),
    ];
    let this = (place.space, place.space_type, E::Memory::NAME);
    assert!(known.contains(&this) || place.space_type >= 16, "{this:?}");
    assert_eq!(
        place.kokkos_id(),
        u32::from(place.space_type) << 24 | (exec.device_id() as u32) << 17 | exec.instance_id()
    );
    Ok(())
}

fn tiny_views_need_no_fence<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let seen =
        events(|| (0..10_000).try_for_each(|_| exec.new_view::<u8, 1>("tiny", 1).map(drop)))?;
    assert_eq!((seen.len(), seen.iter().find(|line| line.contains("Fence"))), (20_000, None));
    Ok(())
}

fn a_fill_is_a_memset_only_if_its_bytes_are_zero<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut x = exec.new_view::<f64, 1>("x", 2)?;
    assert_eq!(events(|| exec.fill(&mut x, 0.0))?, ["x <- Scalar 16"]);
    assert_eq!(events(|| exec.fill(&mut x, -0.0))?, ["x <- Scalar 16", "ParallelFor granum::fill"]);
    assert!(x.to_vec()?.iter().all(|value| value.is_sign_negative()));
    Ok(())
}

fn zero_bytes_are_no_allocation<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let seen = events(|| {
        drop(exec.new_view::<f64, 2>("empty", [3, 0])?);
        // SAFETY: the allocation is empty, and its pointer is never used again.
        unsafe { allocation::deallocate(Allocator::<E::Memory>::new().allocate(0)?) }
    })?;
    assert_eq!(seen, [""; 0]);
    Ok(())
}

fn a_hook_cannot_launch_or_fence<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let inner = exec.clone();
    let refusals = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&refusals);
    let tool = tools::attach(move |_: &Event<'_>| {
        let attempts = [inner.fence("inner"), inner.parallel_for("inner", 0..1, kernel!(|_| {}))];
        log.lock().extend(attempts.map(|attempt| attempt.unwrap_err().to_string()));
    });
    tools::mark("now")?;
    drop(tool);
    assert_eq!(
        *refusals.lock(),
        ["fence", "kernel"]
            .map(|kind| format!("{kind} \"inner\" cannot start inside a tool's hook"))
    );
    Ok(())
}
