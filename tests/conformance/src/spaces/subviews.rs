//! Tests subviews, strided Views, resizing, and copies between such Views.

use granum::prelude::*;

use crate::harness::Case;
use crate::support::{is_host, slow_fill};

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]:
        subscripts_pick_by_index_range_and_step,
        subscripts_out_of_bounds_are_refused,
        empty_subview_copies,
        strided_device_row_reaches_host,
        a_strided_view_has_the_strides_it_asks_for,
        a_fill_or_a_copy_leaves_the_gaps_alone,
        a_partial_overlap_is_refused,
        one_kernel_writes_both_halves_of_a_split,
        a_guard_holds_only_its_own_elements,
        a_subview_waits_for_the_work_that_overlaps_it,
        resize_keeps_the_common_elements,
        mirror_view_is_the_view_itself_if_the_host_reaches_it,
        a_view_of_another_device_is_refused,
    ]
}

/// Returns a matrix with `a[[i, j]] = 10 * i + j`.
fn numbered<E: ExecutionSpace>(
    exec: &E,
    extents: [usize; 2],
    layout: Layout,
) -> Result<View<usize, 2, E::Memory>> {
    let values: Vec<_> =
        (0..extents[0]).flat_map(|i| (0..extents[1]).map(move |j| 10 * i + j)).collect();
    View::builder("a", extents).layout(layout).on(exec).copied_from(&values)
}

fn subscripts_pick_by_index_range_and_step<E: ExecutionSpace>(exec: &E) -> Result<()> {
    for layout in [Layout::Left, Layout::Right] {
        let a = numbered(exec, [4, 5], layout)?;
        assert_eq!(a.subview((2u8, 3i64))?.value()?, 23);
        assert_eq!(a.subview((1..=2, 3..))?.to_vec()?, [13, 14, 23, 24]);
        assert_eq!(a.subview((..2, (0..5).step_by(2)))?.subview((1, 1..))?.to_vec()?, [12, 14]);
        assert_eq!(a.subview([1..2, 0..2])?.extents(), [1, 2]);
        assert_eq!(
            (a.subview((.., ..))?.layout(), a.subview((1..3, 1..3))?.layout()),
            (layout, Layout::Strided)
        );
        assert_eq!(a.subview((1, ..))?.is_contiguous(), layout == Layout::Right);
    }
    Ok(())
}

fn subscripts_out_of_bounds_are_refused<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let a = numbered(exec, [4, 5], Layout::Left)?;
    assert_eq!(
        a.subview((4, ..)).unwrap_err().to_string(),
        r#""a": the index 4 does not lie within 0..4, in dimension 0"#
    );
    assert_eq!(
        a.subview((0, 2..6)).unwrap_err().to_string(),
        r#""a": the range 2..6 does not lie within 0..5, in dimension 1"#
    );
    assert!(
        a.subview((-1, ..)).is_err()
            && a.subview((5.., ..)).is_err()
            && a.subview((..=u64::MAX, ..)).is_err()
    );
    assert!(a.split_at(2, 0).is_err() && a.split_at(0, 5).is_err());
    Ok(())
}

fn empty_subview_copies<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut empty = numbered(exec, [4, 3], Layout::Left)?.subview((4..4, ..))?;
    assert_eq!((empty.span(), empty.extents()), (0, [0, 3]));
    let mut mirror = empty.mirror()?;
    deep_copy(&mut mirror, &empty)?;
    deep_copy(&mut empty, &mirror)
}

fn strided_device_row_reaches_host<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut host = View::<usize, 1, HostSpace>::new("row", 2)?;
    deep_copy(&mut host, &numbered(exec, [3, 2], Layout::Left)?.subview((1, ..))?)?;
    assert_eq!(*host.read()?, [10, 11]);
    Ok(())
}

fn a_strided_view_has_the_strides_it_asks_for<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let builder =
        |strides| View::<u16, 2, E::Memory>::builder("padded", [2, 3]).strides(strides).on(exec);
    let padded = builder([2, 8]).copied_from(&[1, 2, 3, 4, 5, 6])?;
    assert_eq!((padded.layout(), padded.strides(), padded.span()), (Layout::Strided, [2, 8], 19));
    assert_eq!(exec.parallel_reduce("row", 0..3, Sum, kernel!(|j| padded[[1, j]]))?, 15);
    assert_eq!(
        (padded.mirror()?.strides(), builder([3, 1]).zeroed()?.layout()),
        ([1, 2], Layout::Right)
    );
    let refusal =
        r#""padded": the strides [2, 1] may give two indices one address, with extents [2, 3]"#;
    assert_eq!(builder([2, 1]).zeroed().unwrap_err().to_string(), refusal);
    assert!(builder([0, 1]).zeroed().is_err() && builder([1, usize::MAX / 2]).zeroed().is_err());
    Ok(())
}

fn a_fill_or_a_copy_leaves_the_gaps_alone<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let a = exec.view_from_slice("a", &[[9u8; 3]; 6])?;
    let every_third = |first| a.subview((first..6).step_by(3));
    exec.fill(&mut every_third(0)?, [0; 3])?;
    every_third(1)?.fill([1, 2, 3])?;
    assert_eq!(a.to_vec()?, [[0; 3], [1, 2, 3], [9; 3]].repeat(2));
    exec.deep_copy(&mut every_third(0)?, &every_third(2)?)?;
    assert_eq!(a.to_vec()?, [[9; 3], [1, 2, 3], [9; 3]].repeat(2));

    let host = View::from_vec("host", vec![[7u8; 3]; 4])?;
    deep_copy(&mut host.subview((1..4).step_by(2))?, &every_third(1)?)?;
    assert_eq!(*host.read()?, [[7; 3], [1, 2, 3]].repeat(2));
    Ok(())
}

fn a_partial_overlap_is_refused<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let a = exec.view_from_slice("a", &[1, 2, 3, 4])?;
    let mut to = a.subview(1..)?;
    let from = a.subview(..3)?;
    assert!(matches!(deep_copy(&mut to, &from), Err(Error::CopyOverlap { .. })));
    assert!(matches!(
        exec.parallel_for("shift", 0..3, kernel!(|i| to[i] = from[i])),
        Err(Error::Overlap { .. })
    ));
    assert_eq!(a.to_vec()?, [1, 2, 3, 4]);
    Ok(())
}

fn one_kernel_writes_both_halves_of_a_split<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let a = numbered(exec, [4, 2], Layout::Left)?;
    let (mut top, mut bottom) = a.split_at(0, 2)?;
    assert!(!top.overlaps(&bottom) && top.overlaps(&a));
    exec.parallel_for(
        "swap",
        0..2,
        kernel!(|i| for j in 0..2 {
            let upper = top[[i, j]];
            top[[i, j]] = bottom[[i, j]];
            bottom[[i, j]] = upper;
        }),
    )?;
    assert_eq!(a.to_vec()?, [20, 21, 30, 31, 0, 1, 10, 11]);
    Ok(())
}

fn a_guard_holds_only_its_own_elements<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let host = View::<u64, 1, HostSpace>::new("host", 4)?;
    let mut even = host.subview((0..4).step_by(2))?;
    let mut odd = host.subview((1..4).step_by(2))?;
    let mut guard = even.write()?;
    exec.deep_copy(&mut odd, &exec.view_from_slice("values", &[5, 6])?)?;
    guard[1] = 4;
    assert!(matches!(host.read(), Err(Error::Guarded { .. })));
    assert_eq!(guard.len(), 2);
    assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| guard.to_vec())).is_err());
    drop(guard);
    assert_eq!(*host.read()?, [0, 5, 4, 6]);
    Ok(())
}

fn a_subview_waits_for_the_work_that_overlaps_it<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let other = exec.new_instance()?;
    let a = exec.new_view::<u64, 1>("a", 9)?;
    slow_fill(exec, &mut a.subview(3..6)?, 1)?;
    slow_fill(&other, &mut a.subview(6..)?, 2)?;
    let mut middle = a.subview(2..7)?;
    exec.new_instance()?.parallel_for("add", 0..5, kernel!(|i| middle[i] += 10))?;
    assert_eq!(a.to_vec()?, [0, 0, 10, 11, 11, 11, 12, 2, 2]);
    Ok(())
}

fn resize_keeps_the_common_elements<E: ExecutionSpace>(exec: &E) -> Result<()> {
    for layout in [Layout::Left, Layout::Right] {
        let mut a = numbered(exec, [2, 3], layout)?;
        let old = a.clone();
        a.resize([2, 3])?;
        assert_eq!(a.as_ptr(), old.as_ptr());
        assert!(a.resize([1 << 40, 1 << 18]).is_err());
        a.resize([3, 2])?;
        assert_eq!((a.to_vec()?, a.label(), a.layout()), (vec![0, 1, 10, 11, 0, 0], "a", layout));
        a.realloc([1, 2])?;
        assert_eq!((a.to_vec()?, old.to_vec()?), (vec![0, 0], vec![0, 1, 2, 10, 11, 12]));
    }
    Ok(())
}

fn mirror_view_is_the_view_itself_if_the_host_reaches_it<E: ExecutionSpace>(
    exec: &E,
) -> Result<()> {
    let a = numbered(exec, [2, 2], Layout::Left)?;
    assert_eq!(a.mirror_view()?.as_ptr() == a.as_ptr(), is_host::<E>());
    let host = a.to_host()?;
    assert_eq!((host.as_ptr() == a.as_ptr(), host.read()?[[1, 0]]), (is_host::<E>(), 10));
    Ok(())
}

/// On a backend with only one device there is no other device, so the launch must succeed.
fn a_view_of_another_device_is_refused<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let last = E::on_device(E::devices()?.len() - 1)?;
    let there = numbered(&last, [2, 2], Layout::Right)?;
    match exec.parallel_reduce("far", 0..2, Sum, kernel!(|i| there[[i, 1]])) {
        Ok(sum) => assert_eq!((sum, last.device_id()), (12, exec.device_id())),
        Err(error) => assert!(
            matches!(error, Error::WrongDevice { .. }) && last.device_id() != exec.device_id(),
            "{error}"
        ),
    }
    let mut here = exec.new_view("here", [2, 2])?;
    exec.deep_copy(&mut here, &there)?;
    assert_eq!(here.to_vec()?, [0, 1, 10, 11]);
    Ok(())
}
