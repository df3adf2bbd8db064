//! The incomplete factorizations as preconditioners, and their pivots.

mod support;

use granum::Complex;
use granum::prelude::*;
use granum_solvers::{CsrMatrix, Error, Ilu, IncompleteCholesky, Jacobi};
use support::problems::diffusion;
use support::{Method, iterations, listed, system};

fn dense<const N: usize>(exec: &Serial, rows: [[f64; N]; N]) -> CsrMatrix<f64, HostSpace> {
    let entries = (0..N * N).map(|k| (k / N, k % N, rows[k / N][k % N]));
    CsrMatrix::from_host(exec, &listed([N; 2], entries.filter(|entry| entry.2 != 0.0))).unwrap()
}

#[test]
fn they_save_iterations_over_jacobi() -> Result<(), Error> {
    let exec = Threads::new()?;
    let matrix = CsrMatrix::from_host(&exec, &diffusion(12, [1.0; 3], |_| 1.0))?;
    let jacobi = iterations(&exec, Method::Cg, &matrix, &Jacobi::new(&exec, &matrix)?)?;
    assert!(
        2 * iterations(&exec, Method::Cg, &matrix, &IncompleteCholesky::new(&exec, &matrix)?)?
            < jacobi
    );

    let hermitian = CsrMatrix::from_host(&exec, &system::<Complex<f64>>(90, Method::Cg).0)?;
    let jacobi = iterations(&exec, Method::Cg, &hermitian, &Jacobi::new(&exec, &hermitian)?)?;
    assert!(
        2 * iterations(
            &exec,
            Method::Cg,
            &hermitian,
            &IncompleteCholesky::new(&exec, &hermitian)?
        )? < jacobi
    );
    Ok(())
}

/// An arrowhead matrix whose last row and column are dense has no fill-in, so the incomplete
/// factors are exact.
#[test]
fn a_full_row_and_column_are_factored_exactly() -> Result<(), Error> {
    const LAST: usize = 2000;
    let exec = Serial::new()?;
    let arrow =
        (0..LAST).flat_map(|k| [(k, k, 2.0), (k, LAST, 1.0), (LAST, k, -0.5), (LAST, LAST, 1.0)]);
    let matrix = CsrMatrix::from_host(&exec, &listed([LAST + 1; 2], arrow))?;
    assert_eq!(iterations(&exec, Method::Gmres(5), &matrix, &Ilu::new(&exec, &matrix)?)?, 1);
    Ok(())
}

#[test]
fn a_zero_pivot_is_named_and_keeps_the_old_factors() -> Result<(), Error> {
    let exec = Serial::new()?;
    for (matrix, expected) in [
        (dense(&exec, [[0.0, 1.0], [1.0, 1.0]]), 0),
        (dense(&exec, [[1.0, 2.0], [2.0, 4.0]]), 1),
        (dense(&exec, [[0.3, 0.1], [0.9, 0.3]]), 1),
        (dense(&exec, [[1e-200, 1e200], [1e200, 1.0]]), 1),
    ] {
        assert!(
            matches!(Ilu::new(&exec, &matrix), Err(Error::ZeroPivot { row, .. }) if row == expected)
        );
    }
    let good = dense(&exec, [[1.0, 2.0], [3.0, 4.0]]);
    let mut ilu = Ilu::new(&exec, &good)?;
    assert!(ilu.update(&exec, &dense(&exec, [[1.0; 2]; 2])).is_err());
    let other = ilu.update(&exec, &dense(&exec, [[1.0, 0.0], [1.0, 1.0]]));
    assert!(matches!(other, Err(Error::PatternMismatch { .. })));
    assert_eq!(iterations(&exec, Method::Gmres(5), &good, &ilu)?, 1);
    Ok(())
}

/// Kershaw's matrix is positive definite, but its last incomplete pivot is -5.
#[test]
fn incomplete_cholesky_shifts_past_a_negative_pivot() -> Result<(), Error> {
    let exec = Serial::new()?;
    let rows = [
        [3.0, -2.0, 0.0, 2.0],
        [-2.0, 3.0, -2.0, 0.0],
        [0.0, -2.0, 3.0, -2.0],
        [2.0, 0.0, -2.0, 3.0],
    ];
    let kershaw = dense(&exec, rows);
    let cholesky = IncompleteCholesky::new(&exec, &kershaw)?;
    assert_eq!(cholesky.shift(), 0.25);
    assert!(iterations(&exec, Method::Cg, &kershaw, &cholesky)? <= 4);

    let refusal = |rows| IncompleteCholesky::new(&exec, &dense(&exec, rows));
    assert!(matches!(
        refusal([[1.0, 0.0], [0.0, -1.0]]),
        Err(Error::NotPositiveDefinite { row: 1, .. })
    ));
    assert!(matches!(
        refusal([[1.0, 9.0], [9.0, 1.0]]),
        Err(Error::NotPositiveDefinite { row: 1, .. })
    ));
    assert!(matches!(refusal([[2.0, 1.0], [0.5, 2.0]]), Err(Error::NotSymmetric { .. })));
    Ok(())
}
