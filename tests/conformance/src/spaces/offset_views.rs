//! Tests `OffsetView`, whose indices need not start at zero.

use granum::prelude::*;

use crate::harness::Case;
use crate::support::{failure, message};

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]:
        offset_view_end_is_exclusive,
        kernels_and_guards_use_the_same_indices,
        offset_views_have_every_mode,
        the_same_elements_at_other_indices_are_an_overlap,
        reversed_and_overflowing_ranges_are_refused,
    ]
}

#[expect(clippy::single_range_in_vec_init, reason = "a View of rank 1 has one range")]
fn offset_view_end_is_exclusive<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let owned = OffsetView::<i32, 1, E::Memory>::new("x", [-2..3])?;
    let memory = exec.new_view::<i32, 1>("memory", 5)?;
    let data = std::ptr::NonNull::new(memory.as_ptr().cast_mut()).expect("a View has an address");
    // SAFETY: the five elements are initialised and belong to `memory`, which outlives the View and
    // is not otherwise used.
    let unmanaged = OffsetView::over(unsafe { View::builder("x", 5).unmanaged(data) }?, [-2])?;
    for mut x in [owned, unmanaged] {
        assert_eq!((x.extent(0), x.begin(0), x.end(0)), (5, -2, 3));
        exec.parallel_for("all", -2..3, kernel!(|i| x[i] = i))?;
        assert_eq!(x.view().to_vec()?, [-2, -1, 0, 1, 2]);

        let refused = exec.parallel_for("beyond", -2..4, kernel!(|i| x[i] = i)).unwrap_err();
        assert_eq!(
            message::<E>(&refused),
            r#"kernel "beyond" wrote "x" at index 3, but its range is -2..3"#
        );
        for index in [3, -3] {
            let error = failure(
                exec,
                exec.parallel_for(
                    "miss",
                    0..1,
                    kernel!(|_| {
                        let _ = x[index];
                    }),
                ),
            );
            assert_eq!(
                message::<E>(&error),
                format!(r#"kernel "miss" read "x" at index {index}, but its range is -2..3"#)
            );
        }
        let wraps = u64::MAX;
        assert!(matches!(
            failure(
                exec,
                exec.parallel_for(
                    "miss",
                    0..1,
                    kernel!(|_| {
                        let _ = x[wraps];
                    })
                )
            ),
            Error::OutOfBounds { .. }
        ));
    }
    Ok(())
}

#[device]
fn number_row(row: Own<'_, isize, 1>, i: isize) {
    for j in row.begin(0)..row.end(0) {
        row[j] = 100 * i + j;
    }
}

fn kernels_and_guards_use_the_same_indices<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut grid = OffsetView::<isize, 2, E::Memory>::new("grid", [-1..2, 7..10])?;
    let space = E::Memory::NAME;
    assert_eq!(
        format!("{grid:?}"),
        format!(
            r#"OffsetView {{ label: "grid", ranges: [-1..2, 7..10], layout: Right, space: "{space}" }}"#
        )
    );
    exec.parallel_for("number", -1..2isize, kernel!(|i| number_row(grid.own(i), i)))?;

    let mut host = grid.mirror()?;
    deep_copy(&mut host, &grid)?;
    assert_eq!((host.read()?[[-1, 7]], host.read()?[[1, 9]]), (-93, 109));
    host.write()?[[0, 8]] = 1000;
    exec.deep_copy(&mut grid, &host)?;

    let inner = ConstOffsetView::from(grid.subview([0..2, 8..10])?);
    assert_eq!(exec.parallel_reduce("column", 0..2, Sum, kernel!(|i| inner[[i, 8]]))?, 1108);
    assert_eq!(inner.to_host()?.read()?[[1, 9]], 109);
    assert!(grid.subview([0..2, 6..10]).is_err());
    Ok(())
}

fn offset_views_have_every_mode<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut x = OffsetView::over(exec.new_view::<i32, 1>("x", 3)?, [-1])?;
    let reversed = x.shared();
    exec.parallel_for("reverse", -1..2, kernel!(|i| reversed[-i] = 10 * i))?;
    let counts = x.atomic();
    exec.parallel_for("count", -2..4i32, kernel!(|i| counts.add(i.signum(), 1)))?;
    assert_eq!(x.view().to_vec()?, [12, 1, -7]);
    Ok(())
}

fn the_same_elements_at_other_indices_are_an_overlap<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let plain = exec.view_from_slice("x", &[1, 2, 3])?;
    let mut shifted = OffsetView::over(plain.clone(), [-1])?;
    assert!(matches!(
        exec.parallel_for("shift", 0..2, kernel!(|i| shifted[i] = plain[i])),
        Err(Error::Overlap { .. })
    ));
    Ok(())
}

fn reversed_and_overflowing_ranges_are_refused<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let start = 3;
    let end = -2;
    let error = OffsetView::<u8, 2, E::Memory>::new("x", [0..1, start..end]).unwrap_err();
    assert_eq!(
        error.to_string(),
        r#""x": the range 3..-2 is reversed or overflows, in dimension 1"#
    );
    assert!(OffsetView::over(exec.new_view::<u8, 1>("x", 2)?, [isize::MAX - 1]).is_err());
    Ok(())
}
