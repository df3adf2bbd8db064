//! Sparse matrices in a memory space: their checks, their products and the Poisson matrix.

use granum::prelude::*;
use granum_solvers::{CsrMatrix, Error, Triplets, poisson, poisson_rows};

#[test]
fn spmv_multiplies_a_rectangular_matrix_with_an_empty_row() -> Result<(), Error> {
    let exec = Threads::new()?;
    let matrix = CsrMatrix::new(&exec, [3, 2], &[0, 2, 2, 3], &[0, 1, 1], &[1.0, 2.0, 3.0])?;
    let x = exec.view_from_slice("x", &[10.0, 100.0])?;
    let mut y = exec.view_from_slice("y", &[f64::NAN; 3])?;
    matrix.spmv(&exec, &x, &mut y)?;
    assert_eq!(y.to_vec()?, [210.0, 0.0, 300.0]);

    let error = matrix.spmv(&exec, &y.clone(), &mut y).unwrap_err();
    assert_eq!(error.to_string(), "SpMV needs 2 elements in \"y\", which has 3");
    let error = matrix.spmv(&exec, &*y.subview(1..)?, &mut y).unwrap_err();
    assert_eq!(error.to_string(), "\"y\" cannot be both the input and the output of SpMV");
    Ok(())
}

#[test]
fn spmv_dot_gives_the_product_and_the_quadratic_form() -> Result<(), Error> {
    let exec = Threads::new()?;
    let matrix = CsrMatrix::new(&exec, [2, 2], &[0, 2, 3], &[0, 1, 1], &[1.0, 2.0, 3.0])?;
    let x = exec.view_from_slice("x", &[1.0f32, 2.0])?;
    let mut y = exec.new_view("y", 2)?;
    let mut dot = exec.new_view("dot", [])?;
    matrix.spmv_dot(&exec, &x, &mut y, &mut dot)?;
    assert_eq!((y.to_vec()?, dot.value()?), (vec![5.0, 6.0], 17.0));
    Ok(())
}

#[test]
fn invalid_arrays_are_refused_with_the_cause() {
    let refused = |starts: &[u32], columns: &[u32], values: &[f64], cause: &str| {
        let result = CsrMatrix::new(&Serial::new().unwrap(), [2, 2], starts, columns, values);
        let message = result.unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    };
    refused(&[0, 1], &[0], &[1.0], "2 rows need 3 row starts, not 2");
    refused(&[0, 1, 1], &[0, 1], &[1.0], "2 column indices for 1 values");
    refused(&[0, 1, 2], &[0], &[1.0], "run from 0 to 2, not 0 to 1");
    refused(&[0, 9, 1], &[0], &[1.0], "row 1 ends before it starts");
    refused(&[0, 0, 2], &[1, 1], &[1.0; 2], "column 1 follows column 1 in row 1");
    refused(&[0, 1, 1], &[2], &[1.0], "entry (0, 2), counted from 0, is outside");
    refused(&[0, 1, 1], &[1], &[f64::NAN], "must be finite");
}

#[test]
fn the_poisson_matrix_couples_points_that_are_one_step_apart() -> Result<(), Error> {
    for side in 1..=4usize {
        let rows = side.pow(3);
        let mut expected = Triplets::new(rows, rows)?;
        for (row, column) in (0..rows * rows).map(|at| (at / rows, at % rows)) {
            let steps = |stride: usize| (row / stride % side).abs_diff(column / stride % side);
            match steps(1) + steps(side) + steps(side * side) {
                0 => expected.push(row, column, 6.0)?,
                1 => expected.push(row, column, -1.0)?,
                _ => {}
            }
        }
        let matrix = poisson::<_, f64>(&Threads::new()?, side)?;
        let expected = expected.to_csr()?;
        assert_eq!(matrix.row_starts().to_vec()?, expected.row_starts);
        assert_eq!(matrix.column_indices().to_vec()?, expected.column_indices);
        assert_eq!(matrix.values().to_vec()?, expected.values);
    }
    Ok(())
}

#[test]
fn a_poisson_grid_must_have_points_and_fit_32_bits() {
    for side in [0, 1626, usize::MAX] {
        let result = poisson::<_, f64>(&Serial::new().unwrap(), side);
        assert!(matches!(result, Err(Error::GridSize { .. })), "{side}");
    }
    let exec = Serial::new().unwrap();
    assert!(matches!(poisson::<_, f64>(&exec, 851), Err(Error::TooManyEntries { .. })));
    assert!(matches!(poisson_rows::<_, f64>(&exec, 2, 3..9), Err(Error::InvalidParameter { .. })));
}

#[test]
fn the_last_row_of_the_largest_grid_has_its_columns() -> Result<(), Error> {
    let last = 1625u32.pow(3) - 1;
    let matrix = poisson_rows::<_, f64>(&Serial::new()?, 1625, last as usize..last as usize + 1)?;
    assert_eq!(
        matrix.column_indices().to_vec()?,
        [last - 1625 * 1625, last - 1625, last - 1, last]
    );
    Ok(())
}
