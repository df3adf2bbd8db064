//! Multigrid and the incomplete factorizations.

use granum::prelude::*;
use granum_solvers::{
    CsrMatrix, Error, HostCsr, Ilu, IncompleteCholesky, LevelSize, Multigrid, MultigridOptions,
    Preconditioner,
};

use crate::support::problems::{diffusion, noise, rotated};
use crate::support::{entries, mapped};

fn applied<E: ExecutionSpace>(
    exec: &E,
    preconditioner: &impl Preconditioner<f64, E>,
    r: &[f64],
) -> Result<Vec<f64>, Error> {
    let mut z = exec.view_from_slice("z", &vec![f64::NAN; r.len()])?;
    preconditioner.apply(exec, &*exec.view_from_slice("r", r)?, &mut z)?;
    Ok(z.to_vec()?)
}

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64]) {
    let size = expected.iter().fold(0.0, |size: f64, x| size.max(x.abs()));
    for (row, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!((found - expected).abs() <= 1e-10 * size, "row {row}: {found}, not {expected}");
    }
}

/// Returns the sizes of the levels, and the result of a cycle before and after an update that
/// multiplies the matrix by four.
fn cycles(
    exec: &impl ExecutionSpace,
    host: &HostCsr,
) -> Result<(Vec<LevelSize>, [Vec<f64>; 2]), Error> {
    let mut options = MultigridOptions::default();
    options.coarsest_rows = 8;
    let mut multigrid =
        Multigrid::with_options(exec, &CsrMatrix::from_host(exec, host)?, &options)?;
    let first = applied(exec, &multigrid, &noise(host.rows))?;
    multigrid
        .update(exec, &CsrMatrix::from_host(exec, &mapped(host, |_, _, value| 4.0 * value))?)?;
    Ok((multigrid.levels().to_vec(), [first, applied(exec, &multigrid, &noise(host.rows))?]))
}

/// The coefficients avoid ties, which a backend with fused multiply-add could break differently.
pub(crate) fn multigrid_is_that_of_one_thread(exec: &impl ExecutionSpace) -> Result<(), Error> {
    let varied = diffusion(7, [1.0; 3], |[x, y, z]| 2.0 + ((x + 7 * y + 49 * z) as f64).sin());
    let plane = mapped(&rotated([18, 18, 1], [2.0, 1.0, 0.0]), |i, j, value| {
        if i == j { value } else { value * (1.0 - 1e-4 * ((i * j) as f64).sin().abs()) }
    });
    for host in [varied, plane] {
        let (levels, [first, updated]) = cycles(exec, &host)?;
        let (expected_levels, [expected, _]) = cycles(&Serial::new()?, &host)?;
        assert!(levels.len() >= 3, "{levels:?}");
        assert_eq!(levels, expected_levels);
        assert_close(&first, &expected);
        assert_close(&updated.iter().map(|z| 4.0 * z).collect::<Vec<_>>(), &expected);
    }
    Ok(())
}

/// A reference ILU(0) solve, by dense Gaussian elimination that skips the entries outside the
/// pattern.
fn dense_ilu_solve(host: &HostCsr, mut x: Vec<f64>) -> Vec<f64> {
    let n = host.rows;
    let mut a = vec![vec![None; n]; n];
    entries(host).for_each(|(i, j, value)| a[i][j] = Some(value));
    for k in 0..n {
        for i in k + 1..n {
            let Some(factor) = a[i][k].map(|value| value / a[k][k].unwrap()) else { continue };
            a[i] = a[i]
                .iter()
                .zip(&a[k])
                .map(|(own, above)| Some((*own)? - factor * above.unwrap_or(0.0)))
                .collect();
            x[i] -= factor * x[k];
        }
        // The columns up to `k` have been eliminated from the later rows.
        a[k + 1..].iter_mut().for_each(|row| row[k] = None);
    }
    for i in (0..n).rev() {
        x[i] = (x[i] - (i + 1..n).map(|j| a[i][j].unwrap_or(0.0) * x[j]).sum::<f64>())
            / a[i][i].unwrap();
    }
    x
}

pub(crate) fn incomplete_factors_reproduce_the_matrix_on_its_pattern(
    exec: &impl ExecutionSpace,
) -> Result<(), Error> {
    let symmetric = rotated([5, 4, 3], [0.0, 0.0, 1.0]);
    let symmetric = mapped(&symmetric, |i, j, value| if i == j { 2.0 * value } else { value });
    let skewed = mapped(&symmetric, |i, j, value| if i < j { 0.5 * value } else { value });
    let r = noise(60);
    let matrix = CsrMatrix::from_host(exec, &symmetric)?;

    let cholesky = IncompleteCholesky::new(exec, &matrix)?;
    assert_eq!(cholesky.shift(), 0.0);
    assert_close(&applied(exec, &cholesky, &r)?, &dense_ilu_solve(&symmetric, r.clone()));
    let mut ilu = Ilu::new(exec, &matrix)?;
    ilu.update(exec, &CsrMatrix::from_host(exec, &skewed)?)?;
    assert_close(&applied(exec, &ilu, &r)?, &dense_ilu_solve(&skewed, r));
    Ok(())
}
