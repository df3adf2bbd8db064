//! Tests reshaping, transposing, printing and comparing Views.

use granum::Tolerance;
use granum::prelude::*;

use crate::harness::Case;
use crate::support::{increment, is_host, slow_fill};

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]:
        a_reshape_means_the_same_in_every_space,
        a_kernel_reads_a_transpose_unless_it_owns_those_elements,
        a_reshape_waits_for_the_work_on_its_elements,
        a_reshaped_side_of_a_dual_view_stays_current,
        a_view_prints_alike_in_every_space_and_layout,
        printing_leaves_a_fault_for_the_next_wait,
        a_view_is_compared_with_one_of_another_space_and_layout,
    ]
}

/// Returns a matrix whose elements count up from zero in row-major order.
fn counting<E: ExecutionSpace>(
    exec: &E,
    extents: [usize; 2],
    layout: Layout,
) -> Result<View<u64, 2, E::Memory>> {
    let values: Vec<_> = (0..(extents[0] * extents[1]) as u64).collect();
    View::builder("a", extents).layout(layout).on(exec).copied_from(&values)
}

fn a_reshape_means_the_same_in_every_space<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let flat = exec.view_from_slice("flat", &[0u64, 1, 2, 3, 4, 5])?;
    assert_eq!(flat.reshape([2, 3])?.subview((1, ..))?.to_vec()?, [3, 4, 5]);
    assert_eq!(flat.reshape_in_order([2, 3], Layout::Left)?.to_vec()?, [0, 2, 4, 1, 3, 5]);

    let left = counting(exec, [2, 3], Layout::Left)?;
    assert!(matches!(left.reshape(6), Err(Error::Shape { .. })));
    assert_eq!(left.reshape_in_order(6, Layout::Left)?.to_vec()?, [0, 3, 1, 4, 2, 5]);
    Ok(())
}

fn a_kernel_reads_a_transpose_unless_it_owns_those_elements<E: ExecutionSpace>(
    exec: &E,
) -> Result<()> {
    let assign = |to: &mut View<u64, 2, E::Memory>, from: &ConstView<u64, 2, E::Memory>| {
        let square = MdRange::new([0..2, 0..2]);
        exec.parallel_for("assign", square, kernel!(|[i, j]| to[[i, j]] = from[[i, j]]))
    };
    let mut a = counting(exec, [2, 2], Layout::Left)?;
    let transpose = a.transpose();
    assert!(matches!(assign(&mut a, &transpose), Err(Error::Overlap { .. })));
    assert!(matches!(exec.deep_copy(&mut a, &transpose), Err(Error::CopyOverlap { .. })));

    let mut b = counting(exec, [2, 2], Layout::Left)?;
    assign(&mut b, &transpose)?;
    assert_eq!(a.to_vec()?, [0, 1, 2, 3]);
    assert_eq!(b.to_vec()?, [0, 2, 1, 3]);
    Ok(())
}

fn a_reshape_waits_for_the_work_on_its_elements<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let a = counting(exec, [2, 3], Layout::Right)?;
    slow_fill(&exec.new_instance()?, &mut a.reshape(6)?, 7)?;
    increment(exec, &mut a.transpose().subview((.., 1))?)?;
    assert_eq!(a.to_vec()?, [7, 7, 7, 8, 8, 8]);
    Ok(())
}

fn a_reshaped_side_of_a_dual_view_stays_current<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let dual = DualView::<u64, 1, E::Memory>::new("dual", 4)?;
    let mut host = dual.clone().host_mut()?.reshape([2, 2])?.transpose();
    let mut last_row = dual.clone().device_mut()?.reshape([2, 2])?.subview((1, ..))?;
    // After this, only the reshaped Views keep the two sides paired.
    drop(dual);
    host.write()?[[0, 1]] = 10;
    increment(exec, &mut last_row)?;
    assert_eq!(host.to_string(), "[[0, 11],\n [0, 1]]");
    Ok(())
}

fn a_view_prints_alike_in_every_space_and_layout<E: ExecutionSpace>(exec: &E) -> Result<()> {
    for layout in [Layout::Left, Layout::Right] {
        assert_eq!(
            format!("{:4}", counting(exec, [2, 600], layout)?),
            "[[   0,    1,    2, ...,  597,  598,  599],\n [ 600,  601,  602, ..., 1197, 1198, 1199]]"
        );
    }
    Ok(())
}

fn printing_leaves_a_fault_for_the_next_wait<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut y = exec.new_view::<u64, 1>("y", 2)?;
    let launched = exec.parallel_for("divide", 0..2, kernel!(|i| y[i] = 1 / y[i]));
    if is_host::<E>() {
        assert!(matches!(launched, Err(Error::KernelPanic { .. })));
        return Ok(());
    }
    launched?;
    let text = y.to_string();
    let fault = exec.fence("after printing").expect_err("the fault should still be there");
    assert_eq!(text, format!(r#"<cannot read "y": {fault}>"#));
    Ok(())
}

fn a_view_is_compared_with_one_of_another_space_and_layout<E: ExecutionSpace>(
    exec: &E,
) -> Result<()> {
    let a = counting(exec, [2, 3], Layout::Left)?;
    let expected = View::builder("expected", [2, 3]).over(&[0, 2, 2, 6, 4, 5])?;
    let comparison = a.compare(&expected, Tolerance::absolute(1.0))?;
    assert_eq!(comparison.mismatches(), 1);
    assert_eq!(comparison.worst().map(|worst| (worst.index, worst.actual)), Some(([1, 0], 3)));
    assert!(a.compare(&expected, Tolerance::relative(0.5))?.is_close());
    Ok(())
}
