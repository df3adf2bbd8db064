//! Tests bounds checks and other kernel faults. A fault must become an error that names the kernel
//! and the View, must not touch other memory, and must not affect later work.

use granum::prelude::*;

use crate::harness::Case;
use crate::support::{failure, message, tabulate};

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    let mut cases = cases![[E]:
        an_out_of_bounds_read_is_an_error_and_the_next_kernel_runs,
        a_range_beyond_a_view_is_refused_before_anything_runs,
        a_conditional_access_is_checked_where_it_happens,
        wide_and_negative_indices_are_not_narrowed,
        each_dimension_is_checked,
        a_miss_ends_a_loop_that_would_not,
        bad_divisions_and_steps_are_errors,
        a_reduction_reports_its_own_miss,
        reading_the_result_reports_the_miss,
        work_that_depends_on_a_miss_reports_it,
        reused_memory_does_not_pass_a_miss_on,
        a_miss_keeps_its_labels_among_many_launches,
    ];
    let alone = cases![[E]: the_global_fence_reports_a_miss_of_a_dropped_instance];
    cases.extend(alone.into_iter().map(Case::alone));
    cases
}

/// Sets `y[i]` to `x[at]`.
fn gather<E: ExecutionSpace, I: Integer>(
    exec: &E,
    label: &str,
    y: &mut View<f64, 1, E::Memory>,
    x: &ConstView<f64, 1, E::Memory>,
    at: I,
) -> Result<()> {
    exec.parallel_for(label, 0..y.len(), kernel!(|i| y[i] = x[at]))
}

fn an_out_of_bounds_read_is_an_error_and_the_next_kernel_runs<E: ExecutionSpace>(
    exec: &E,
) -> Result<()> {
    let x = exec.view_from_slice("x", &[1.5; 4096])?;
    let mut y = exec.new_view("y", 10_000)?;
    for _ in 0..2 {
        let error = failure(exec, gather(exec, "spmv", &mut y, &x, 4096u32));
        assert_eq!(
            message::<E>(&error),
            r#"kernel "spmv" read "x" at index 4096, but its extent is 4096"#
        );
        gather(exec, "spmv", &mut y, &x, 4095u32)?;
        assert_eq!(y.to_vec()?, [1.5; 10_000]);
    }
    Ok(())
}

fn a_range_beyond_a_view_is_refused_before_anything_runs<E: ExecutionSpace>(
    exec: &E,
) -> Result<()> {
    let mut y = exec.new_view::<i32, 1>("y", 4)?;
    for (range, index) in [(0..5, 4), (-2..4, -2), (7..9, 7)] {
        let error = exec.parallel_for("fill", range, kernel!(|i| y[i] = 1)).unwrap_err();
        assert_eq!(
            message::<E>(&error),
            format!(r#"kernel "fill" wrote "y" at index {index}, but its extent is 4"#)
        );
    }
    assert_eq!(y.to_vec()?, [0; 4]);
    Ok(())
}

fn a_conditional_access_is_checked_where_it_happens<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut y = exec.new_view::<i32, 1>("y", 4)?;
    let mut set = |range, chosen: i32| {
        exec.parallel_for(
            "set",
            range,
            kernel!(|i| if i == chosen {
                y[i] = 1
            }),
        )
    };
    set(0..4, 3)?;
    set(-5..100, 0)?;
    let error = failure(exec, set(-5..100, 4));
    assert_eq!(message::<E>(&error), r#"kernel "set" wrote "y" at index 4, but its extent is 4"#);
    assert_eq!(y.to_vec()?, [1, 0, 0, 1]);
    Ok(())
}

fn wide_and_negative_indices_are_not_narrowed<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let x = exec.new_view("x", 300)?;
    let mut y = exec.new_view("y", 1)?;
    let missed = |launched| match failure(exec, launched) {
        Error::OutOfBounds { index, extent: 300, .. } => index,
        other => panic!("{other}"),
    };
    assert_eq!(missed(gather(exec, "wide", &mut y, &x, 1u64 << 32)), 1 << 32);
    assert_eq!(missed(gather(exec, "wide", &mut y, &x, u64::MAX)), u64::MAX.into());
    assert_eq!(missed(gather(exec, "wide", &mut y, &x, -1i64 << 32)), -1 << 32);
    assert_eq!(missed(gather(exec, "byte", &mut y, &x, -1i8)), -1);
    Ok(())
}

fn each_dimension_is_checked<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut a = exec.new_view::<i32, 2>("a", [3, 2])?;
    let expected = r#"kernel "row" wrote "a" at index 2 of dimension 1, but its extent is 2"#;
    let error = failure(exec, exec.parallel_for("row", 0..2, kernel!(|i| a[[i, 2]] = 1)));
    assert_eq!(message::<E>(&error), expected);
    let error = failure(exec, exec.parallel_for("row", 0..2, kernel!(|i| a.own(i)[2] = 1)));
    assert_eq!(message::<E>(&error), expected);
    let atomic = a.atomic();
    let error = failure(exec, exec.parallel_for("row", 0..2, kernel!(|i| atomic.add([i, 2], 1))));
    assert_eq!(message::<E>(&error), expected);
    assert_eq!(a.to_vec()?, [0; 6]);
    Ok(())
}

fn a_miss_ends_a_loop_that_would_not<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let x = exec.new_view::<u8, 1>("x", 10)?;
    let search = exec.parallel_for(
        "search",
        0..64,
        kernel!(|_| {
            let mut k = 0usize;
            while x[k] != 1 {
                k += 1;
            }
        }),
    );
    assert!(matches!(failure(exec, search), Error::OutOfBounds { index: 10, .. }));
    Ok(())
}

fn bad_divisions_and_steps_are_errors<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut y = exec.new_view::<i32, 1>("y", 1)?;
    for (a, b, c, step, cause) in [
        (1, 0, 1, 1, "attempt to divide by zero"),
        (i32::MIN, -1, 1, 1, "attempt to divide with overflow"),
        (1, 1, 0, 1, "attempt to calculate the remainder with a divisor of zero"),
        (1, 1, 1, 0, "assertion failed: step != 0"),
    ] {
        let launched = exec.parallel_for(
            "divide",
            0..1,
            kernel!(|i| {
                for _ in (0..1).step_by(step) {
                    y[i] = a / b % c;
                }
            }),
        );
        assert_eq!(
            message::<E>(&failure(exec, launched)),
            format!(r#"kernel "divide" panicked: {cause}"#)
        );
    }
    assert_eq!(tabulate!(exec, 2, |i| 10 / (i + 1)), [10, 5]);
    Ok(())
}

fn a_reduction_reports_its_own_miss<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let x = exec.view_from_slice("x", &[1u32; 50_000])?;
    let sum = |shift: usize| exec.parallel_reduce("sum", 0..50_000, Sum, kernel!(|i| x[i + shift]));
    assert!(matches!(sum(1), Err(Error::OutOfBounds { index: 50_000, .. })));
    assert_eq!(sum(0)?, 50_000);
    Ok(())
}

fn reading_the_result_reports_the_miss<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let x = exec.new_view("x", 1)?;
    let mut y = exec.new_view("y", 1)?;
    let read = gather(exec, "gather", &mut y, &x, 1u32).and_then(|()| y.to_vec());
    assert!(matches!(read, Err(Error::OutOfBounds { .. })));
    Ok(())
}

fn work_that_depends_on_a_miss_reports_it<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let second = exec.new_instance()?;
    let third = exec.new_instance()?;
    let x = exec.new_view("x", 1)?;
    let mut y = exec.new_view("y", 1)?;
    let mut z = exec.new_view("z", 1)?;
    let sum = gather(exec, "first", &mut y, &x, 1u32)
        .and_then(|()| gather(&second, "second", &mut z, &y, 0u32))
        .and_then(|()| third.parallel_reduce("third", 0..1, Sum, kernel!(|i| z[i])));
    assert!(matches!(sum, Err(Error::OutOfBounds { kernel, .. }) if kernel == "first"));
    Ok(())
}

fn reused_memory_does_not_pass_a_miss_on<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let other = exec.new_instance()?;
    let x = exec.new_view("x", 1)?;
    let launched = gather(exec, "gather", &mut exec.new_view("dropped", 12_345)?, &x, 1u32);
    assert_eq!(other.new_view::<f64, 1>("reused", 12_345)?.to_vec()?, [0.0; 12_345]);
    assert!(matches!(failure(exec, launched), Error::OutOfBounds { .. }));
    Ok(())
}

fn a_miss_keeps_its_labels_among_many_launches<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut y = exec.new_view("y", 1)?;
    let launched = (0..4200u32).try_for_each(|round| {
        let x = exec.new_view(&format!("x {round}"), 1)?;
        gather(exec, &format!("round {round}"), &mut y, &x, u32::from(round == 7))
    });
    let expected = r#"kernel "round 7" read "x 7" at index 1, but its extent is 1"#;
    assert_eq!(message::<E>(&failure(exec, launched)), expected);
    Ok(())
}

fn the_global_fence_reports_a_miss_of_a_dropped_instance<E: ExecutionSpace>(
    exec: &E,
) -> Result<()> {
    let x = exec.new_view("x", 1)?;
    let mut y = exec.new_view("y", 1)?;
    let fenced = gather(&exec.new_instance()?, "orphan", &mut y, &x, 1u32)
        .and_then(|()| granum::fence("all"));
    assert!(matches!(fenced, Err(Error::OutOfBounds { kernel, .. }) if kernel == "orphan"));
    granum::fence("all")
}
