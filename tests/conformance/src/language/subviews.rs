//! Tests rows and subviews that are taken inside a kernel.

use granum::prelude::*;

use crate::harness::Case;
use crate::support::{failure, message, tabulate};

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]:
        rows_and_subviews_are_read,
        rows_and_subviews_are_written_in_every_mode,
        a_subview_is_checked_against_its_own_extent,
    ]
}

#[device]
fn sum(x: Read<usize, 1>) -> usize {
    let mut sum = 0;
    for k in 0..x.len() {
        sum += x[k];
    }
    sum
}

fn rows_and_subviews_are_read<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut cube = exec.new_view("cube", [2, 3, 4])?;
    let digits = kernel!(|[i, j, k]| cube[[i, j, k]] = 100 * i + 10 * j + k);
    exec.parallel_for("digits", MdRange::new([0..2usize, 0..3, 0..4]), digits)?;
    let results = tabulate!(exec, 2, |i| {
        let plane = cube.row(i);
        let block = plane.subview((1..3, i..4));
        [
            sum(plane.row(2)),
            sum(cube.subview((.., 1, 3))),
            sum(block.subview((.., 1))),
            sum(block.row(1).subview(1..3)),
            sum(block.subview((0, 2..2))),
            10 * block.extent(0) + block.extent(1),
        ]
    });
    assert_eq!(results, [[86, 126, 32, 43, 0, 24], [486, 126, 234, 245, 0, 23]]);
    Ok(())
}

fn rows_and_subviews_are_written_in_every_mode<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let (mut own, mut columns) =
        (exec.new_view("own", [2, 2, 3])?, exec.new_view("columns", [2, 2])?);
    let mut counts = exec.new_view("counts", [2, 2])?;
    let (shared, atomic) = (columns.shared(), counts.atomic());
    exec.parallel_for(
        "parts",
        0..2,
        kernel!(|i| {
            let mine = own.own(i);
            let tail = mine.row(i).subview(1..3);
            let column = shared.subview((.., i));
            for k in 0..2 {
                tail[k] = 1 + k + 2 * i;
                column[k] = tail[k];
                atomic.row(1).add(k, tail[k]);
            }
        }),
    )?;
    assert_eq!(own.to_vec()?, [0, 1, 2, 0, 0, 0, 0, 0, 0, 0, 3, 4]);
    assert_eq!((columns.to_vec()?, counts.to_vec()?), (vec![1, 3, 2, 4], vec![0, 0, 4, 6]));
    Ok(())
}

fn a_subview_is_checked_against_its_own_extent<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let x = exec.view_from_slice("x", &[1, 2, 3, 4, 5])?;
    let read = |start: i32, end: i32, index: i32| {
        exec.parallel_reduce("part", 0..1, Sum, kernel!(|_| x.subview(start..end)[index]))
    };
    let error =
        |start, end, index| message::<E>(&failure(exec, read(start, end, index).map(|_: i32| ())));
    assert_eq!(read(1, 3, 1)?, 3);
    assert_eq!(
        error(1, 3, 2),
        r#"kernel "part" read its subview of "x" at index 2, but its extent is 2"#
    );
    for (start, end) in [(-1, 2), (3, 2), (4, 6)] {
        assert_eq!(
            error(start, end, 0),
            r#"kernel "part" panicked: the range of a subview does not lie within its View"#
        );
    }
    Ok(())
}
