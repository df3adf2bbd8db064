//! Tests SpMV, assembly from triplets, and iterations that are replayed as graphs.

use granum::Complex;
use granum::prelude::*;
use granum_solvers::{Chebyshev, CsrMatrix, Error, Field, Jacobi, Status, Triplets};

use crate::support::{METHODS, Method, assert_solved, options, system};

/// Returns a small integer, so that sums are exact in any order.
pub(crate) fn number<T: Field>(seed: usize) -> T {
    T::from_parts((seed as i32 % 7 - 3).cast(), (seed as i32 % 5 - 2).cast())
}

fn products_are_exact<T: Field>(exec: &impl ExecutionSpace, usual: usize) -> Result<(), Error> {
    let n = 9001;
    let length = |row: usize| match row {
        3 => n,
        700 => 4097,
        9000 => 1310,
        _ if row > 1000 => usual,
        _ => row % (2 * usual + 1),
    };
    let x: Vec<T> = (0..n).map(|i| number(3 * i)).collect();
    let mut starts = vec![0];
    let mut columns = vec![];
    let mut values = vec![];
    let mut expected = vec![];
    for row in 0..n {
        let first = row.min(n - length(row));
        let mut sum = T::zero();
        for (column, element) in x.iter().enumerate().skip(first).take(length(row)) {
            columns.push(column as u32);
            values.push(number::<T>(row + 2 * column));
            sum += number::<T>(row + 2 * column) * *element;
        }
        starts.push(columns.len() as u32);
        expected.push(sum);
    }
    let form = x.iter().zip(&expected).fold(T::zero(), |sum, (x, y)| sum + x.conjugate() * *y);

    let matrix = CsrMatrix::new(exec, [n, n], &starts, &columns, &values)?;
    let x = exec.view_from_slice("x", &x)?;
    let mut dot = exec.new_view("dot", [])?;
    let mut y = exec.view_from_slice("y", &vec![T::from_real(T::Real::NAN); n])?;
    matrix.spmv(exec, &x, &mut y)?;
    assert!(y.to_vec()? == expected, "rows of {usual}");
    exec.deep_copy(&mut y, &x)?;
    matrix.spmv_dot(exec, &x, &mut y, &mut dot)?;
    assert!(y.to_vec()? == expected, "rows of {usual}");
    assert_eq!(dot.value()?, form);
    Ok(())
}

pub(crate) fn products_suit_short_and_very_long_rows(
    exec: &impl ExecutionSpace,
) -> Result<(), Error> {
    products_are_exact::<f64>(exec, 2)?;
    products_are_exact::<f64>(exec, 27)?;
    products_are_exact::<Complex<f64>>(exec, 7)
}

pub(crate) fn assembly_has_the_bits_of_the_host(exec: &impl ExecutionSpace) -> Result<(), Error> {
    let assemble = |shape, entries: &[(u32, u32, f64)]| {
        let (rows, columns, values): (Vec<_>, Vec<_>, Vec<_>) = entries.iter().copied().collect();
        let rows = exec.view_from_slice("i", &rows)?;
        let columns = exec.view_from_slice("j", &columns)?;
        CsrMatrix::from_triplets(
            exec,
            shape,
            &rows,
            &columns,
            &*exec.view_from_slice("v", &values)?,
        )
    };
    // Most positions occur several times. The odd rows and the last rows are empty.
    let entries: Vec<_> =
        (0..3000u32).map(|k| (k * k % 19 * 2, k * 7 % 31, f64::from(k).sin())).collect();
    let mut expected = Triplets::new(40, 33)?;
    entries.iter().try_for_each(|&(row, column, value)| {
        expected.push(row as usize, column as usize, value)
    })?;
    let matrix = assemble([40, 33], &entries)?;
    let expected = expected.to_csr()?;
    assert_eq!(matrix.row_starts().to_vec()?, expected.row_starts);
    assert_eq!(matrix.column_indices().to_vec()?, expected.column_indices);
    assert_eq!(matrix.values().to_vec()?, expected.values);

    assert_eq!(assemble([2, 0], &[])?.row_starts().to_vec()?, [0; 3]);
    let outside = assemble([2, 3], &[(0, 0, 1.0), (1, 3, 1.0), (2, 0, 1.0)]);
    assert!(matches!(outside, Err(Error::EntryOutOfRange { row: 1, column: 3, .. })));
    let overflow = assemble([2, 3], &[(1, 2, f64::MAX), (0, 0, 1.0), (1, 2, f64::MAX)]);
    assert!(matches!(overflow, Err(Error::NonFiniteEntry { row: 1, column: 2, .. })));
    Ok(())
}

/// The status of a solve, the estimated residual of each iteration, and `x`.
type History = (Status, Vec<f64>, Vec<f64>);

fn histories<E: ExecutionSpace>(
    exec: &E,
    method: Method,
    degree: usize,
) -> Result<Vec<History>, Error> {
    let (host, b) = system::<f64>(90, method);
    let matrix = CsrMatrix::from_host(exec, &host)?;
    let b = exec.view_from_slice("b", &b)?;
    let mut solver = match degree {
        0 => method.solver(exec, &matrix, Jacobi::new(exec, &matrix)?)?,
        _ => method.solver(
            exec,
            &matrix,
            Chebyshev::on_interval(exec, &matrix, degree, 0.1..2.0)?,
        )?,
    };
    let solve = |(tolerance, limit)| {
        let mut x = exec.new_view("x", 90)?;
        let mut seen = Vec::new();
        let watch = |now: granum_solvers::Progress| seen.push(now.relative_residual);
        let outcome = solver.solve_with_progress(&b, &mut x, &options(tolerance, limit), watch)?;
        assert_eq!(outcome.iterations, seen.len());
        Ok((outcome.status, seen, x.to_vec()?))
    };
    [(1e-9, 99), (1e-3, 99), (1e-9, 11)].into_iter().map(solve).collect()
}

/// A device runs ahead of the host, and must stop iterating by itself in the middle of a graph.
pub(crate) fn iterations_are_those_of_one_thread(exec: &impl ExecutionSpace) -> Result<(), Error> {
    for (method, degree) in METHODS.map(|method| (method, 0)).into_iter().chain([(Method::Cg, 2)]) {
        let found = histories(exec, method, degree)?;
        let expected = histories(&Serial::new()?, method, degree)?;
        assert_solved(&found[0].2, 1e-7);
        for ((status, seen, x), expected) in found.iter().zip(&expected) {
            assert_eq!((*status, seen.len()), (expected.0, expected.1.len()), "{method:?}");
            assert!(
                seen.iter().zip(&expected.1).all(|(a, b)| (a / b - 1.0).abs() < 1e-3),
                "{method:?}"
            );
            assert!(x.iter().zip(&expected.2).all(|(a, b)| (a - b).abs() < 1e-11), "{method:?}");
        }
    }
    Ok(())
}

pub(crate) fn a_singular_matrix_is_a_breakdown(exec: &impl ExecutionSpace) -> Result<(), Error> {
    let matrix = CsrMatrix::new(exec, [2, 2], &[0, 2, 4], &[0, 1, 0, 1], &[1.0; 4])?;
    for method in METHODS {
        let b = exec.view_from_slice("b", &[1.0, -1.0])?;
        let mut x = exec.new_view("x", 2)?;
        let mut solver = method.solver(exec, &matrix, Jacobi::new(exec, &matrix)?)?;
        let outcome = solver.solve(&b, &mut x, &options(1e-8, 99))?;
        assert_eq!((outcome.status, x.to_vec()?), (Status::Breakdown, vec![0.0; 2]), "{method:?}");
    }
    Ok(())
}
