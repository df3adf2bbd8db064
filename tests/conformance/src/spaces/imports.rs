//! Tests Views of memory that Granum did not allocate, and Views that are not initialised.

use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use granum::allocation;
use granum::prelude::*;

use crate::harness::Case;
use crate::support::{Vector, slow_fill};

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]:
        a_borrowed_slice_goes_wherever_views_go,
        a_vector_is_adopted_without_a_copy,
        memory_that_does_not_fit_the_shape_is_refused,
        an_unmanaged_view_is_ordered_with_its_allocation,
        imports_that_overlap_are_tracked_together,
        a_foreign_deallocator_runs_once_after_the_work,
        an_uninitialized_view_holds_what_is_written,
    ]
}

fn a_borrowed_slice_goes_wherever_views_go<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut slow = exec.new_view("slow", 3)?;
    let mut values = [0; 3];
    slow_fill(exec, &mut slow, 4)?;
    let mut view = View::borrowed("values", &mut values)?;
    exec.deep_copy(&mut view, &slow)?;
    std::mem::forget(view);
    assert_eq!(values, [4; 3]);

    let table = View::builder("table", [2, 2]).layout(Layout::Left).over(&[1u64, 2, 3, 4])?;
    let mut sums = View::borrowed("sums", &mut values[..2])?;
    Threads::new()?.parallel_for(
        "rows",
        0..2,
        kernel!(|i| sums[i] += table[[i, 0]] + table[[i, 1]]),
    )?;
    assert_eq!(values, [8, 10, 4]);
    Ok(())
}

fn a_vector_is_adopted_without_a_copy<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let values = vec![1u64, 2, 3];
    let address = values.as_ptr();
    let adopted = View::from_vec("adopted", values)?;
    assert_eq!(
        (adopted.as_ptr(), allocation::find(address).map(|found| found.bytes())),
        (address, Some(24))
    );
    let mut copy = exec.new_view("copy", 3)?;
    slow_fill(exec, &mut copy, 9)?;
    exec.deep_copy(&mut copy, &adopted)?;
    drop(adopted);
    assert_eq!(copy.to_vec()?, [1, 2, 3]);
    Ok(())
}

fn memory_that_does_not_fit_the_shape_is_refused<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let error = View::builder("table", [2, 3]).over(&[0u8; 5]).unwrap_err();
    assert_eq!(
        error.to_string(),
        r#""table": the extents [2, 3] need 6 elements, but 5 were given"#
    );
    assert!(View::builder("table", [2, 3]).adopting(vec![0u8; 7]).is_err());
    assert!(View::builder("table", [2, 3]).strides([4, 1]).over(&[0u8; 6]).is_err());

    let bytes = exec.new_view::<u8, 1>("bytes", 16)?;
    // SAFETY: the 8 bytes from offset 1 are inside the 16 zeroed bytes of `bytes`, which outlives
    // the result. `unmanaged` checks the alignment.
    let misaligned = unsafe {
        Vector::<u64, E>::builder("odd", 1).unmanaged(first(&bytes.subview(1..)?).cast())
    };
    assert!(misaligned.unwrap_err().to_string().ends_with("is not aligned to 8 bytes"));
    Ok(())
}

fn first<T: Element>(view: &View<T, 1, impl MemorySpace>) -> NonNull<T> {
    NonNull::new(view.as_ptr().cast_mut()).expect("a View has an address")
}

fn an_unmanaged_view_is_ordered_with_its_allocation<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut owner = exec.new_view("owner", 4)?;
    // SAFETY: the two elements are initialised and inside `owner`, which outlives the View. Granum
    // orders the work on both Views, because it tracks that allocation.
    let mut unmanaged =
        unsafe { Vector::<u64, E>::builder("unmanaged", 2).unmanaged(first(&owner)) }?;
    slow_fill(exec, &mut owner, 5)?;
    exec.new_instance()?.parallel_for("add", 0..2, kernel!(|i| unmanaged[i] += 1))?;
    assert_eq!(owner.to_vec()?, [6, 6, 5, 5]);
    Ok(())
}

fn imports_that_overlap_are_tracked_together<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut memory = [0u64; 6];
    let data = NonNull::from(&mut memory).cast::<u64>();
    // SAFETY: the array is initialised, contains the elements of all three Views, and outlives
    // them. It is read directly only after all work on the Views has finished.
    let [mut low, mut middle, mut high] = [0, 2, 4].map(|start| unsafe {
        View::<u64, 1, HostSpace>::builder("import", if start == 0 { 3 } else { 2 })
            .unmanaged(data.add(start))
            .unwrap()
    });
    let guard = low.write()?;
    let source = exec.view_from_slice("source", &[1, 2])?;
    assert!(matches!(exec.deep_copy(&mut middle, &source), Err(Error::Guarded { .. })));
    exec.deep_copy(&mut high, &source)?;
    drop(guard);
    assert_eq!(memory, [0, 0, 0, 0, 1, 2]);
    Ok(())
}

fn a_foreign_deallocator_runs_once_after_the_work<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let owner = exec.new_view::<u64, 1>("owner", 2)?;
    let calls = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&calls);
    let deallocate = move || {
        counter.fetch_add(1, Relaxed);
    };
    // SAFETY: the elements are initialised and belong to `owner`, which outlives the call of the
    // deallocator. Granum orders the work on both Views, because it tracks that allocation.
    let mut foreign =
        unsafe { Vector::<u64, E>::builder("foreign", 2).foreign(first(&owner), deallocate) }?;
    slow_fill(exec, &mut foreign.clone(), 3)?;
    slow_fill(exec, &mut foreign, 4)?;
    assert_eq!(calls.load(Relaxed), 0);
    drop(foreign);
    allocation::release_pools()?;
    // A fence in another test may be running the deallocator on its own thread, so wait for the
    // call to finish.
    while Arc::strong_count(&calls) > 1 {
        std::thread::yield_now();
    }
    assert_eq!((calls.load(Relaxed), owner.to_vec()?), (1, vec![4, 4]));
    Ok(())
}

fn an_uninitialized_view_holds_what_is_written<E: ExecutionSpace>(exec: &E) -> Result<()> {
    // SAFETY: no element may be read before it is written, and `slow_fill` writes them all first.
    let mut view = unsafe { Vector::<u64, E>::builder("fresh", 3).on(exec).uninitialized() }?;
    slow_fill(exec, &mut view, 2)?;
    assert_eq!(view.to_vec()?, [2; 3]);
    Ok(())
}
