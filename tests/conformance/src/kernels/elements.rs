//! Tests access to a part of an element, a constant table or a captured array through a *path* such
//! as `cells[i].matrix[a][b]`. A kernel must follow the path without copying the whole value.

use bytemuck::{Pod, Zeroable};
use granum::prelude::*;

use crate::harness::Case;
use crate::support::{failure, message, tabulate};

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]:
        a_path_changes_only_what_it_ends_at,
        items_share_an_element_by_its_parts,
        each_step_of_a_path_is_checked,
        a_borrowed_part_is_a_copy,
        constants_statics_and_captured_arrays_are_indexed_at_run_time,
    ]
}

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable, Value)]
#[repr(C)]
struct Corner {
    tag: u16,
    weights: [u16; 3],
}

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable, Value)]
#[repr(C)]
struct Cell {
    volume: f64,
    matrix: [[f64; 5]; 4],
    corners: [Corner; 2],
}

fn a_path_changes_only_what_it_ends_at<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut cells = exec.new_view::<Cell, 1>("cells", 6)?;
    let change = kernel!(|i| {
        cells[i].volume = 0.5;
        cells[i].matrix[i % 4][i % 5] += cells[i].volume + i as f64;
        cells[i].corners[i % 2].weights[i % 3] = 7;
        cells[i].corners[1].tag += cells[i].corners[i % 2].weights[i % 3];
    });
    exec.parallel_for("change", 0..6usize, change)?;
    for (i, cell) in cells.to_vec()?.into_iter().enumerate() {
        let mut expected = Cell { volume: 0.5, ..Cell::zeroed() };
        expected.matrix[i % 4][i % 5] = 0.5 + i as f64;
        expected.corners[i % 2].weights[i % 3] = 7;
        expected.corners[1].tag = 7;
        assert_eq!(cell, expected);
    }
    Ok(())
}

fn items_share_an_element_by_its_parts<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut cells = exec.new_view::<Cell, 1>("cells", 1)?;
    let shared = cells.shared();
    let count = kernel!(|[a, b]| {
        for _ in 0..1000 {
            shared[0].matrix[a][b] += 1.0;
        }
    });
    exec.parallel_for("count", MdRange::new([0..4usize, 0..5]), count)?;
    assert_eq!(cells.to_vec()?, [Cell { matrix: [[1000.0; 5]; 4], ..Cell::zeroed() }]);
    Ok(())
}

fn each_step_of_a_path_is_checked<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut cells = exec.new_view::<Cell, 1>("cells", 2)?;
    let row = "panicked: an index lies outside an array: the index is 4, but the length is 4";
    let column = "panicked: an index lies outside an array: the index is -1, but the length is 5";
    for ([cell, a, b], read, written) in [
        ([0, 4, 0], row, row),
        ([0, 0, -1], column, column),
        (
            [2, 0, 0],
            r#"read "cells" at index 2, but its extent is 2"#,
            r#"wrote "cells" at index 2, but its extent is 2"#,
        ),
    ] {
        let sum = exec.parallel_reduce("path", 0..1, Sum, kernel!(|_| cells[cell].matrix[a][b]));
        assert_eq!(message::<E>(&sum.unwrap_err()), format!(r#"kernel "path" {read}"#));
        let shared = cells.shared();
        let launched =
            exec.parallel_for("path", 0..1, kernel!(|_| shared[cell].matrix[a][b] = 1.0));
        assert_eq!(message::<E>(&failure(exec, launched)), format!(r#"kernel "path" {written}"#));
    }
    assert_eq!(cells.to_vec()?, [Cell::zeroed(); 2]);
    Ok(())
}

#[device]
fn overwrite_then_read(row: &[f64; 5], own: Own<Cell, 0>) -> f64 {
    own[[]].matrix[1][2] = 9.0;
    row[2]
}

fn a_borrowed_part_is_a_copy<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut cells =
        exec.view_from_slice("cells", &[Cell { matrix: [[4.0; 5]; 4], ..Cell::zeroed() }])?;
    let read = kernel!(|i| overwrite_then_read(&cells[i].matrix[1], cells.own(i)));
    assert_eq!(exec.parallel_reduce("read", 0..1, Sum, read)?, 4.0);
    assert_eq!(cells.to_vec()?[0].matrix[1], [4.0, 4.0, 9.0, 4.0, 4.0]);
    Ok(())
}

const SQUARES: [u32; 4] = [0, 1, 4, 9];
const BORROWED: &[u32; 4] = &[0, 10, 20, 30];
static CUBES: [u32; 4] = [0, 100, 800, 2700];

#[expect(non_snake_case, reason = "a variable that is spelled as a constant is one of the cases")]
fn constants_statics_and_captured_arrays_are_indexed_at_run_time<E: ExecutionSpace>(
    exec: &E,
) -> Result<()> {
    for scale in [10_000, 20_000] {
        let plain = [0, scale, 0, 0];
        let CAPITAL = [0, 0, scale, 0];
        let sums =
            tabulate!(exec, 4, |i| SQUARES[i] + BORROWED[i] + CUBES[i] + plain[i] + CAPITAL[i]);
        assert_eq!(sums, [0, 111 + scale, 824 + scale, 2739]);
    }
    Ok(())
}
