//! Reads of memory that nothing has written.

use granum::prelude::*;
use granum::{Checked, CheckedSpace, Checks};

use crate::{checked, found};

fn blank<T: Element, const R: usize>(
    exec: &Checked,
    extents: [usize; R],
) -> Result<View<T, R, CheckedSpace>> {
    // SAFETY: the caller must not read an element before writing it. These tests do so on purpose,
    // which is sound on `Checked`: it stops at such a read, and its memory holds zeros until it is
    // written.
    unsafe { View::builder("blank", extents).on(exec).uninitialized() }
}

#[test]
fn a_sum_starts_from_what_was_there() -> Result<()> {
    let exec = checked();
    let mut y = blank::<f64, 1>(&exec, [5])?;
    found(exec.parallel_for("add", 0..5, kernel!(|i| y[i] += 1.0)), Checks::UNINITIALIZED)
        .at("blank", &[0])
        .by(&[(&[0], "y[i] += 1.0")]);
    exec.fill(&mut y, 1.0)?;
    exec.parallel_for("add", 0..5, kernel!(|i| y[i] += 1.0))
}

#[test]
fn a_stencil_reads_a_boundary_that_was_never_set() -> Result<()> {
    let exec = checked();
    let mut u = blank::<f32, 2>(&exec, [4, 4])?;
    exec.parallel_for(
        "all but one",
        MdRange::new([0..4, 0..4]),
        kernel!(|[i, j]| if i != 3 || j != 2 {
            u[[i, j]] = 1.0
        }),
    )?;
    let below = kernel!(|[i, j]| u[[i + 1, j]]);
    assert_eq!(exec.parallel_reduce("left", MdRange::new([0..3, 0..2]), Sum, below)?, 6.0);
    found(
        exec.parallel_reduce("all", MdRange::new([0..3, 0..4]), Sum, below),
        Checks::UNINITIALIZED,
    )
    .at("blank", &[3, 2])
    .by(&[(&[2, 2], "u[[i + 1, j]]")]);
    Ok(())
}

#[test]
fn one_field_of_an_element_is_left_out() -> Result<()> {
    let exec = checked();
    let mut x = blank::<[u16; 3], 1>(&exec, [2])?;
    exec.parallel_for(
        "two of three",
        0..2,
        kernel!(|i| for k in 0..2 {
            x[i][k] = 1
        }),
    )?;
    assert_eq!(exec.parallel_reduce("second", 0..2, Sum, kernel!(|i| x[i][1]))?, 2);
    found(exec.parallel_reduce("whole", 0..2, Sum, kernel!(|i| x[i])), Checks::UNINITIALIZED)
        .at("blank", &[0]);
    Ok(())
}

#[test]
fn a_histogram_is_not_cleared() -> Result<()> {
    let exec = checked();
    let mut bins = blank::<u32, 1>(&exec, [8])?;
    exec.fill(&mut bins.subview(0..7)?, 0)?;
    let counts = bins.scatter();
    found(
        exec.parallel_for("count", 0..8, kernel!(|i| counts.add(7 - i, 1))),
        Checks::UNINITIALIZED,
    )
    .at("blank", &[7]);
    Ok(())
}

#[test]
fn a_result_with_a_hole_is_copied_to_the_host() -> Result<()> {
    let exec = checked();
    let mut y = blank::<u64, 1>(&exec, [10])?;
    exec.parallel_for("one short", 0..9, kernel!(|i| y[i] = 1))?;
    found(y.to_vec(), Checks::UNINITIALIZED).at("blank", &[9]);
    exec.parallel_reduce_into("last", 0..3, Sum, &mut y.subview(9)?, kernel!(|i| i))?;
    assert_eq!(y.to_vec()?[8..], [1, 3]);
    Ok(())
}

#[test]
fn what_is_lent_for_writing_counts_as_written() -> Result<()> {
    let exec = checked();
    let mut y = blank::<u8, 1>(&exec, [1])?;
    let lease = exec.lease_mut(&mut y)?;
    // SAFETY: the pointer must be valid for a write. The lease gives exclusive access to the one
    // element, and the memory of `Checked` is in the host's address space.
    unsafe { lease.as_ptr().write(7) };
    drop(lease);
    assert_eq!(y.to_vec()?, [7]);
    Ok(())
}
