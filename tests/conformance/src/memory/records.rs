//! Tests raw allocation, memory pools, and the records by which Granum tracks live allocations.

use std::ptr::NonNull;

use granum::allocation::{self, Allocator};
use granum::prelude::*;
use granum::{Logical, SpaceAccess, SpaceName};

use crate::harness::Case;
use crate::support::{Vector, compiles};

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    let mut cases = cases![[E]:
        raw_memory_has_a_label_and_a_logical_size,
        reallocation_keeps_the_label_and_the_content,
        a_pointer_into_a_view_finds_its_record,
        the_space_works_after_running_out_of_memory,
    ];
    let alone = cases![[E]:
        only_a_live_raw_allocation_is_freed,
        a_logical_space_is_counted_apart,
        a_pool_reuses_blocks_but_not_unpooled_ones,
    ];
    cases.extend(alone.into_iter().map(Case::alone));
    cases
}

/// Returns a View of the first `length` bytes of a raw allocation.
///
/// # Safety
///
/// `pointer` must be a live allocation of at least `length` bytes in `E::Memory`, and the bytes
/// must not be read before they are written.
unsafe fn bytes_at<E: ExecutionSpace>(
    pointer: NonNull<u8>,
    length: usize,
) -> Result<Vector<u8, E>> {
    // SAFETY: the caller guarantees that the allocation covers the View. It stays valid because a
    // View keeps alive any allocation of Granum's that it points into.
    unsafe { View::builder("bytes", length).unmanaged(pointer) }
}

fn raw_memory_has_a_label_and_a_logical_size<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let allocator = Allocator::<E::Memory>::new;
    for (allocator, label, bytes) in [
        (allocator(), "[unlabeled]", 100),
        (allocator().label("raw").on(exec), "raw", 100),
        (allocator().label("padded").logical_bytes(72).unpooled(), "padded", 72),
    ] {
        let pointer = allocator.allocate(100)?;
        let found = allocation::find(pointer.as_ptr().wrapping_add(99)).expect("it is tracked");
        assert_eq!((found.label(), found.bytes(), found.space()), (label, bytes, E::Memory::NAME));
        assert_eq!((found.address(), found.address() % 64), (pointer.addr().get(), 0));
        // SAFETY: the memory is never accessed, before or after it is freed.
        unsafe { allocation::deallocate(pointer) }?;
    }
    Ok(())
}

fn reallocation_keeps_the_label_and_the_content<E: ExecutionSpace>(_: &E) -> Result<()> {
    let allocator = Allocator::<E::Memory>::new();
    let pointer = Allocator::<E::Memory>::new().label("growing").allocate(3)?;
    // SAFETY: each allocation has at least the bytes that are viewed, and they are written before
    // they are read. No pointer is used after a successful `reallocate` or `deallocate` of it.
    unsafe {
        deep_copy(&mut bytes_at::<E>(pointer, 3)?, &ConstView::borrowed("values", &[7, 8, 9])?)?;
        assert!(matches!(allocator.reallocate(pointer, 1 << 60), Err(Error::Allocation { .. })));
        let grown = allocator.reallocate(pointer, 5000)?;
        assert_eq!(bytes_at::<E>(grown, 3)?.to_vec()?, [7, 8, 9]);
        let shrunk = allocator.reallocate(grown, 2)?;
        assert_eq!(bytes_at::<E>(shrunk, 2)?.to_vec()?, [7, 8]);
        assert_eq!(
            allocation::find(shrunk.as_ptr()).expect("it is tracked").to_string(),
            format!("\"growing\", 2 bytes in {}", E::Memory::NAME)
        );
        allocation::deallocate(allocator.reallocate(shrunk, 0)?)
    }
}

fn a_pointer_into_a_view_finds_its_record<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let view = exec.new_view::<f64, 2>("grid", [4, 5])?;
    let corner = view.subview((3, 4))?;
    let found = allocation::find(corner.as_ptr()).expect("it is tracked");
    assert_eq!(
        (found.label(), found.bytes(), found.address()),
        ("grid", 160, view.as_ptr().addr())
    );
    assert_eq!((corner.label(), corner.use_count()), ("grid", 2));
    assert_eq!(allocation::find(&found), None);
    Ok(())
}

fn the_space_works_after_running_out_of_memory<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let error = exec.new_view::<u8, 1>("exabyte", 1 << 60).unwrap_err();
    let Error::Allocation { mechanism, cause, .. } = &error else { panic!("{error}") };
    let bytes = 1u64 << 60;
    let space = E::Memory::NAME;
    assert_eq!(
        error.to_string(),
        format!(
            "cannot allocate {bytes} bytes, aligned to 64, for \"exabyte\" in {space} with {mechanism}: {cause}"
        )
    );
    assert!(!mechanism.is_empty() && !cause.to_string().is_empty());
    assert_eq!(exec.view_from_slice("small", &[1u8, 2])?.to_vec()?, [1, 2]);
    Ok(())
}

fn only_a_live_raw_allocation_is_freed<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let pointer = Allocator::<E::Memory>::new().allocate(8)?;
    let view = exec.new_view::<u8, 1>("view", 8)?;
    // SAFETY: the raw allocation is never accessed. `deallocate` rejects every other pointer
    // without freeing anything.
    let free = |pointer: *const u8| unsafe {
        allocation::deallocate(NonNull::new(pointer.cast_mut()).unwrap())
    };
    assert!(matches!(free(pointer.as_ptr().wrapping_add(1)), Err(Error::UnknownPointer { .. })));
    assert!(matches!(free(view.as_ptr()), Err(Error::UnknownPointer { .. })));
    free(pointer.as_ptr())?;
    assert!(matches!(free(pointer.as_ptr()), Err(Error::UnknownPointer { .. })));
    assert_eq!(allocation::find(pointer.as_ptr()), None);
    Ok(())
}

fn a_logical_space_is_counted_apart<E: ExecutionSpace>(_: &E) -> Result<()> {
    enum Work {}

    impl SpaceName for Work {
        const NAME: &'static str = "Work";
    }

    type Space<E> = Logical<<E as ExecutionSpace>::Memory, Work>;

    let real = allocation::usage::<E::Memory>();
    let first = View::<u32, 1, Space<E>>::new("first", 10)?;
    let second = View::<u32, 1, Space<E>>::from_slice("second", &[5])?;
    let live: Vec<_> = allocation::live::<Space<E>>().iter().map(ToString::to_string).collect();
    assert_eq!(live, ["\"first\", 40 bytes in Work", "\"second\", 4 bytes in Work"]);
    assert_eq!(allocation::usage::<E::Memory>(), real);
    drop(first);
    let usage = allocation::usage::<Space<E>>();
    assert_eq!((usage.allocations, usage.bytes, usage.high_water_mark), (1, 4, 44));

    assert_eq!(
        SpaceAccess::between::<HostSpace, Space<E>>(),
        SpaceAccess::between::<HostSpace, E::Memory>()
    );
    assert_eq!(second.into_space::<E::Memory>().to_vec()?, [5]);
    Ok(())
}

fn a_pool_reuses_blocks_but_not_unpooled_ones<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let builder = || Vector::<u8, E>::builder("block", 77_777).on(exec);
    let address = builder().zeroed()?.as_ptr();
    let mut unpooled = builder().unpooled().zeroed()?;
    assert!(
        !compiles::<E>() || unpooled.as_ptr() != address && builder().zeroed()?.as_ptr() == address
    );
    allocation::release_pools()?;
    deep_copy(&mut unpooled, &builder().copied_from(&[3; 77_777])?)?;
    assert_eq!(unpooled.to_vec()?, [3; 77_777]);
    Ok(())
}
