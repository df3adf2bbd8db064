//! Tests launches over multidimensional ranges, with the host's loops in mind. The host traverses a
//! range by planes and rows, and has a fast and a general form of each loop. With either form, each
//! work item must run once, read the right elements, and fail at the right index.

use granum::prelude::*;

use crate::harness::Case;
use crate::support::{failure, is_host, message};

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]:
        each_item_of_a_box_runs_once_for_any_shape_tile_and_order,
        a_miss_is_exact_at_either_end_of_a_row_and_across_rows,
        each_of_many_written_views_gets_its_own_values,
        a_view_that_is_read_and_written_at_the_item_sees_its_own_write,
        a_host_sum_has_the_same_bits_for_any_stride,
        a_box_over_one_component_gives_what_a_dense_one_gives,
    ]
}

fn each_item_of_a_box_runs_once_for_any_shape_tile_and_order<E: ExecutionSpace>(
    exec: &E,
) -> Result<()> {
    for extents in [[3, 3, 3, 3], [1, 5, 1, 7], [5, 1, 3, 1], [1, 1, 1, 9], [7, 3, 2, 5]] {
        let count: usize = extents.iter().product();
        for layout in [Layout::Right, Layout::Left] {
            for tile in [None, Some([2, 2, 2, 2]), Some([1, 9, 2, 3])] {
                let policy = MdRange::new(extents.map(|extent| 2..2 + extent)).order(layout);
                let policy = tile.into_iter().fold(policy, MdRange::tile);
                let mut visits = exec.new_view::<u32, 1>("visits", count)?;
                let counter = visits.atomic();
                let visit = kernel!(|[a, b, c, d]| {
                    let row = ((a - 2) * extents[1] + b - 2) * extents[2] + c - 2;
                    counter.add(row * extents[3] + d - 2, 1);
                });
                exec.parallel_for("visit", policy, visit)?;
                assert_eq!(visits.to_vec()?, vec![1; count], "{extents:?} {layout:?} {tile:?}");
            }
        }
    }
    Ok(())
}

fn a_miss_is_exact_at_either_end_of_a_row_and_across_rows<E: ExecutionSpace>(
    exec: &E,
) -> Result<()> {
    let u = exec.new_view::<f32, 2>("u", [4, 100])?;
    let mut v = exec.new_view::<f32, 2>("v", [4, 100])?;
    let mut shift = |down: i64, right: i64| {
        let policy = MdRange::new([0..4i64, 0..100]);
        exec.parallel_for("shift", policy, kernel!(|[i, j]| v[[i, j]] = u[[i + down, j + right]]))
    };
    for (down, right, place) in [
        (0, 1, "100 of dimension 1, but its extent is 100"),
        (0, -1, "-1 of dimension 1, but its extent is 100"),
        (1, 0, "4 of dimension 0, but its extent is 4"),
    ] {
        let error = failure(exec, shift(down, right));
        assert_eq!(message::<E>(&error), format!(r#"kernel "shift" read "u" at index {place}"#));
    }
    shift(0, 0)
}

fn each_of_many_written_views_gets_its_own_values<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut views = [(); 11].map(|()| exec.new_view::<usize, 1>("one of many", 50).unwrap());
    let fill = kernel!(|i| {
        for k in 0..11usize {
            views[k][i] = 100 * k + i;
        }
    });
    exec.parallel_for("fill", 0..50usize, fill)?;
    for (k, view) in views.iter().enumerate() {
        assert_eq!(view.to_vec()?, Vec::from_iter(100 * k..100 * k + 50));
    }
    Ok(())
}

fn a_view_that_is_read_and_written_at_the_item_sees_its_own_write<E: ExecutionSpace>(
    exec: &E,
) -> Result<()> {
    let mut y = exec.view_from_slice("y", &[1; 100])?;
    let same = y.clone();
    let twice = kernel!(|i| {
        y[i] = same[i] + 1;
        y[i] = same[i] * 10;
    });
    exec.parallel_for("twice", 0..100, twice)?;
    assert_eq!(y.to_vec()?, [20; 100]);
    Ok(())
}

fn a_host_sum_has_the_same_bits_for_any_stride<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let values: Vec<f32> = (1..=1001u16).map(|k| f32::from(k).recip()).collect();
    let spread: Vec<f32> = values.iter().flat_map(|value| [*value, 0.0]).collect();
    let dense = exec.view_from_slice("dense", &values)?;
    let strided = exec.view_from_slice("spread", &spread)?.subview((0..2002).step_by(2))?;
    let sum = |x: &ConstView<f32, 1, E::Memory>| {
        exec.parallel_reduce("sum", 0..1001, Sum, kernel!(|i| x[i]))
    };
    let sums = [sum(&dense)?, sum(&strided)?];
    // The exact sum is the 1001st harmonic number.
    assert!(sums.iter().all(|sum| (sum - 7.486_47).abs() < 1e-4), "{sums:?}");
    if is_host::<E>() {
        assert_eq!(sums[0].to_bits(), sums[1].to_bits());
    }
    Ok(())
}

fn a_box_over_one_component_gives_what_a_dense_one_gives<E: ExecutionSpace>(
    exec: &E,
) -> Result<()> {
    let value = |i: usize, j: usize| ((37 * i + j + 1) as f32).recip();
    let differences: Vec<_> = (0..3 * 37)
        .map(|k| if k % 37 < 36 { value(k / 37, k % 37) - value(k / 37, k % 37 + 1) } else { 0.0 })
        .collect();
    let mut sums = Vec::new();
    for components in [1, 3] {
        let spread: Vec<_> = (0..3 * 37 * components).map(|k| value(0, k / components)).collect();
        let builder = View::builder("state", [3, 37, components]).layout(Layout::Right);
        let state: View<f32, 3, E::Memory> = builder.on(exec).copied_from(&spread)?;
        let u = state.subview((.., .., components - 1))?;
        let mut y = exec.new_view::<f32, 2>("y", [3, 37])?;
        let inner = || MdRange::new([0..3, 0..36]);
        let difference = kernel!(|[i, j]| y[[i, j]] = u[[i, j]] - u[[i, j + 1]]);
        exec.parallel_for("difference", inner(), difference)?;
        assert_eq!(y.to_vec()?, differences);
        let sum = exec.parallel_reduce("sum", inner(), Sum, kernel!(|[i, j]| u[[i, j]]))?;
        let exact: f64 = (0..3 * 36).map(|k| f64::from(value(k / 36, k % 36))).sum();
        assert!((f64::from(sum) - exact).abs() < 1e-5, "{sum} against {exact}");
        sums.push(sum.to_bits());

        let beyond = kernel!(|[i, j]| y[[i, j]] = u[[i, j + 2]]);
        let error = failure(exec, exec.parallel_for("beyond", inner(), beyond));
        assert!(matches!(error, Error::OutOfBounds { index: 37, extent: 37, .. }), "{error}");
    }
    if is_host::<E>() {
        assert_eq!(sums[0], sums[1]);
    }
    Ok(())
}
