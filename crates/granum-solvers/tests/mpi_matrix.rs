//! Tests the solvers on a matrix that is distributed among real MPI ranks.

#[path = "../../granum-mpi/tests/support/mod.rs"]
mod ranks;
mod support;

use std::ops::Range;

use granum::Complex;
use granum::prelude::*;
use granum_mpi::Communicator;
use granum_solvers::{
    Chebyshev, CsrMatrix, DistributedMatrix, Error, Field, HostCsr, Ilu, IncompleteCholesky,
    Jacobi, Multigrid, MultigridOptions, Operator, Outcome, Partition, Preconditioner, Solver,
    Triplets,
};
use ranks::on_ranks;
use support::problems::{diffusion, noise, rotated};
use support::{
    METHODS, Method, assert_solved, entries, iterations, listed, mapped, options, system,
};

const ROWS: usize = 61;

/// Returns this rank's rows of an uneven partition. With three ranks, the first rank owns no rows.
/// With four ranks, the third owns none.
fn own_rows(world: &Communicator) -> Range<usize> {
    let bounds: [&[usize]; 4] =
        [&[0, ROWS], &[0, 1, ROWS], &[0, 0, 45, ROWS], &[0, 7, 40, 40, ROWS]];
    let bounds = bounds[world.size() - 1];
    bounds[world.rank()]..bounds[world.rank() + 1]
}

fn share<E: ExecutionSpace, T: Field>(
    exec: &E,
    world: &Communicator,
    whole: &HostCsr<T>,
) -> Result<DistributedMatrix<T, E>, Error> {
    share_rows(exec, world, whole, own_rows(world))
}

fn share_rows<E: ExecutionSpace, T: Field>(
    exec: &E,
    world: &Communicator,
    whole: &HostCsr<T>,
    rows: Range<usize>,
) -> Result<DistributedMatrix<T, E>, Error> {
    let starts = &whole.row_starts[rows.start..=rows.end];
    let entries = starts[0] as usize..starts[rows.len()] as usize;
    let starts: Vec<_> = starts.iter().map(|start| start - starts[0]).collect();
    let columns = &whole.column_indices[entries.clone()];
    let values = &whole.values[entries];
    DistributedMatrix::new(
        exec,
        world,
        CsrMatrix::new(exec, [rows.len(), whole.columns], &starts, columns, values)?,
    )
}

fn solve<E: ExecutionSpace, T: Field>(
    exec: &E,
    matrix: &impl Operator<T, E>,
    b: &[T],
    (method, degree): (Method, usize),
) -> Result<(Outcome, Vec<T>), Error> {
    let partition = matrix.partition();
    let b = partition.scatter(exec, "b", b)?;
    let mut x = exec.new_view("x", matrix.rows())?;
    let mut solver = match degree {
        0 => method.solver(exec, matrix, Jacobi::new(exec, matrix)?)?,
        _ => method.solver(exec, matrix, Chebyshev::new(exec, matrix, degree)?)?,
    };
    Ok((solver.solve(&b, &mut x, &options(1e-9, 99))?, partition.gather(&x)?))
}

fn solutions_match<E: ExecutionSpace, T: Field>(
    world: &Communicator,
    cases: &[(Method, usize)],
) -> Result<(), Error> {
    let exec = world.device::<E>()?;
    let host = Threads::new()?;
    for &case in cases {
        let (whole, b) = system::<T>(ROWS, case.0);
        let matrix = share(&exec, world, &whole)?;
        assert_eq!(
            (matrix.partition().own_rows(), matrix.entry_count()),
            (own_rows(world), whole.values.len())
        );
        let (outcome, x) = solve(&exec, &matrix, &b, case)?;
        let (alone, expected) = solve(&host, &CsrMatrix::from_host(&host, &whole)?, &b, case)?;
        assert_eq!(
            (outcome.status, outcome.iterations),
            (alone.status, alone.iterations),
            "{case:?}"
        );
        assert_eq!(x.len(), if world.rank() == 0 { ROWS } else { 0 });
        assert_solved(&x, 1e-7);
        assert!(
            x.iter().zip(expected).all(|(a, b)| (*a - b).magnitude().cast::<f64>() < 1e-11),
            "{case:?}"
        );
    }
    Ok(())
}

#[test]
fn each_method_gives_the_solution_of_one_rank() {
    on_ranks(&[1, 2, 3, 4], &[], || {
        let world = Communicator::world().unwrap();
        let cases = [0, 3].map(|degree| METHODS.map(|method| (method, degree))).concat();
        solutions_match::<Threads, f64>(&world, &cases).unwrap();
        solutions_match::<Threads, Complex<f64>>(&world, &cases).unwrap();
    });
}

/// Compares a distributed multigrid cycle with the cycle of a single process, before and after an
/// update.
fn cycles_match<E: ExecutionSpace>(
    world: &Communicator,
    whole: &HostCsr,
    block_size: usize,
) -> Result<(), Error> {
    let exec = world.device::<E>()?;
    let serial = Serial::new()?;
    let cut = |row: usize| row * (whole.rows / block_size) / ROWS * block_size;
    let rows = cut(own_rows(world).start)..cut(own_rows(world).end);
    let mut settings = MultigridOptions::default();
    (settings.block_size, settings.coarsest_rows) = (Some(block_size), 12);
    // With blocks, there is one more near-null vector than a node has unknowns, so the vectors are
    // linearly dependent on the smallest aggregates.
    let count = if block_size == 1 { 1 } else { block_size + 1 };
    let value = |k: usize| match (k / count, k % count) {
        (row, vector) if vector == block_size => (row / block_size) as f64,
        (row, vector) => f64::from(row % block_size == vector) * (1.0 + 0.01 * (row as f64).sin()),
    };
    let vectors: Vec<_> = (0..whole.rows * count).map(value).collect();
    let own = View::builder("vectors", [rows.len(), count])
        .on(&exec)
        .copied_from(&vectors[rows.start * count..rows.end * count])?;
    let all = serial.view_from_slice("vectors", &vectors)?.reshape([whole.rows, count])?;

    let matrix = share_rows(&exec, world, whole, rows.clone())?;
    let mut shared = Multigrid::with_near_null_space(&exec, &matrix, &own, &settings)?;
    let mut alone = Multigrid::with_near_null_space(
        &serial,
        &CsrMatrix::from_host(&serial, whole)?,
        &all,
        &settings,
    )?;
    assert!(shared.levels().len() >= 3);
    assert_eq!(shared.levels(), alone.levels());
    let r = noise(whole.rows);
    let changed = mapped(whole, |i, j, value| value * (2.0 + f64::from(i == j) * (i % 3) as f64));
    for _ in 0..2 {
        let mut z = exec.new_view("z", rows.len())?;
        let mut expected = serial.new_view("z", r.len())?;
        shared.apply(&exec, &*exec.view_from_slice("r", &r[rows.clone()])?, &mut z)?;
        alone.apply(&serial, &*serial.view_from_slice("r", &r)?, &mut expected)?;
        let comparison =
            z.compare(&*expected.subview(rows.clone())?, granum::Tolerance::relative(1e-8))?;
        assert!(comparison.is_close(), "{comparison}");
        shared.update(&exec, &share_rows(&exec, world, &changed, rows.clone())?)?;
        alone.update(&serial, &CsrMatrix::from_host(&serial, &changed)?)?;
    }
    Ok(())
}

/// Returns a matrix whose strong couplings all cross the boundaries between ranks.
fn strong_across_ranks() -> HostCsr {
    diffusion(8, [1.0, 1.0, 100.0], |[x, y, z]| 2.0 + ((x + 8 * y + 64 * z) as f64).sin())
}

#[test]
fn multigrid_does_not_depend_on_the_ranks() {
    on_ranks(&[2, 3, 4], &[], || {
        let world = Communicator::world().unwrap();
        cycles_match::<Threads>(&world, &strong_across_ranks(), 1).unwrap();
        cycles_match::<Threads>(&world, &rotated([24, 24, 1], [2.0, 1.0, 0.0]), 1).unwrap();
        cycles_match::<granum::Checked>(&world, &strong_across_ranks(), 1).unwrap();
        let scalar = strong_across_ranks();
        let block = |(i, j, value)| {
            (0..4).map(move |k| (2 * i + k / 2, 2 * j + k % 2, value * [2.0, 1.0, 1.0, 3.0][k]))
        };
        cycles_match::<Threads>(&world, &listed([1024; 2], entries(&scalar).flat_map(block)), 2)
            .unwrap();
    });
}

#[test]
fn block_jacobi_factors_each_rank_s_block_and_cg_reduces_once_an_iteration() {
    on_ranks(&[4], &[], || {
        let world = Communicator::world().unwrap();
        let exec = Threads::new().unwrap();
        let (whole, _) = system::<f64>(ROWS, Method::Cg);
        let matrix = share(&exec, &world, &whole).unwrap();
        let cholesky = IncompleteCholesky::new(&exec, &matrix).unwrap();
        let jacobi = Jacobi::new(&exec, &matrix).unwrap();
        let with_jacobi = iterations(&exec, Method::Cg, &matrix, &jacobi).unwrap();
        assert!(iterations(&exec, Method::Cg, &matrix, &cholesky).unwrap() < with_jacobi);

        let b = exec.view_from_slice("b", &noise(matrix.rows())).unwrap();
        let mut cg = Solver::cg(&exec, &matrix, &jacobi).unwrap();
        let [few, more] = [2, 7].map(|limit| {
            let before = world.traffic().reductions;
            let _ = cg
                .solve(&b, &mut exec.new_view("x", b.len()).unwrap(), &options(1e-12, limit))
                .unwrap();
            world.traffic().reductions - before
        });
        assert_eq!(more - few, 5);

        let hollow = mapped(&whole, |i, j, value| if [i, j] == [40, 40] { 0.0 } else { value });
        let refused = Ilu::new(&exec, &share(&exec, &world, &hollow).unwrap());
        assert!(matches!(refused, Err(Error::ZeroPivot { row: 40, .. })));
        let mut settings = MultigridOptions::default();
        settings.block_size = Some(7);
        let refused = Multigrid::with_options(&exec, &matrix, &settings).unwrap_err();
        assert!(refused.to_string().contains("the block size must be a divisor"), "{refused}");
    });
}

macro_rules! on_devices {
    ($($feature:literal $module:ident $space:ident $ranks:expr;)*) => {$(
        #[cfg(feature = $feature)]
        mod $module {
            use super::*;

            #[test]
            fn each_method_gives_the_solution_of_one_rank() {
                on_ranks(&$ranks, &[], || {
                    let world = Communicator::world().unwrap();
                    let cases = METHODS.map(|method| (method, 0));
                    solutions_match::<granum::$space, f64>(&world, &cases).unwrap();
                });
            }
        }
    )*};
}

on_devices! {
    "cuda" cuda Cuda [2, 3];
    "sycl" sycl Sycl [3];
}

#[test]
fn a_fault_in_one_rank_s_rows_is_the_same_error_on_all() {
    on_ranks(&[4], &[], || {
        let world = Communicator::world().unwrap();
        let exec = Threads::new().unwrap();
        let error = |columns: usize, entries: &[(usize, usize, f64)]| {
            let mut whole = Triplets::new(ROWS, columns).unwrap();
            for (row, column, value) in
                (0..ROWS).map(|row| (row, row, 1.0)).chain(entries.iter().copied())
            {
                whole.push(row, column, value).unwrap();
            }
            let matrix = share(&exec, &world, &whole.to_csr().unwrap())?;
            Solver::cg(&exec, &matrix, Jacobi::new(&exec, &matrix)?).map(drop)
        };
        assert!(matches!(error(62, &[]), Err(Error::NotSquare { rows: 61, columns: 62, .. })));
        assert!(matches!(
            error(61, &[(50, 50, -1.0), (9, 9, -1.0)]),
            Err(Error::ZeroDiagonal { row: 9, count: 2, .. })
        ));
        assert!(matches!(
            error(61, &[(50, 45, 0.5)]),
            Err(Error::NotSymmetric { row: 50, column: 45, .. })
        ));
        assert!(matches!(
            error(61, &[(50, 2, 0.5)]),
            Err(Error::NotSymmetric { row: 50, column: 2, .. })
        ));
        assert!(matches!(
            error(61, &[(50, 2, 0.5), (2, 50, 0.4)]),
            Err(Error::NotSymmetric { row: 2, column: 50, .. })
        ));
        assert!(error(61, &[(50, 2, 0.1 + 0.2), (2, 50, 0.3)]).is_ok());

        let missing = DistributedMatrix::<f64, _>::scatter(&exec, &world, None).unwrap_err();
        assert!(
            missing.to_string().ends_with("the matrix on rank 0 must be given, not None"),
            "{missing}"
        );
        let partition = Partition::new(&world, world.rank()).unwrap();
        assert!(matches!(
            partition.scatter(&exec, "b", &[1.0; 5]),
            Err(Error::LengthMismatch { expected: 6, .. })
        ));
        let unit = 2f64.powi(900);
        let x =
            partition.scatter(&exec, "x", &[0.0, 3.0 * unit, 0.0, 0.0, 0.0, 4.0 * unit]).unwrap();
        assert_eq!(partition.norm(&exec, &x).unwrap(), 5.0 * unit);
        let counting = partition.scatter(&exec, "x", &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]).unwrap();
        assert_eq!(partition.dot(&exec, &counting, &counting).unwrap(), 91.0);
    });
}
