//! Small systems with known solutions, and a way to run a test on each backend.

#![allow(dead_code, unused_macros, unused_imports, reason = "each test binary uses a part")]

pub(crate) mod problems;

use granum::prelude::*;
use granum_solvers::{Error, Field, HostCsr, Operator, Options, Preconditioner, Solver, Triplets};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Method {
    Cg,
    SingleReductionCg,
    BiCgStab,
    Gmres(usize),
}

pub(crate) const METHODS: [Method; 4] =
    [Method::Cg, Method::SingleReductionCg, Method::BiCgStab, Method::Gmres(12)];

impl Method {
    pub(crate) fn solver<'a, T: Field, E: ExecutionSpace>(
        self,
        exec: &E,
        matrix: impl Operator<T, E> + 'a,
        preconditioner: impl Preconditioner<T, E> + 'a,
    ) -> Result<Solver<'a, T, E>, Error> {
        match self {
            Self::Cg => Solver::cg(exec, matrix, preconditioner),
            Self::SingleReductionCg => Solver::single_reduction_cg(exec, matrix, preconditioner),
            Self::BiCgStab => Solver::bicgstab(exec, matrix, preconditioner),
            Self::Gmres(restart) => Solver::gmres(exec, matrix, preconditioner, restart),
        }
    }
}

pub(crate) fn options(tolerance: f64, max_iterations: usize) -> Options {
    let mut options = Options::default();
    (options.tolerance, options.max_iterations) = (tolerance, max_iterations);
    options
}

pub(crate) fn number<T: Field>(real: f64, imaginary: f64) -> T {
    T::from_parts(real.cast(), imaginary.cast())
}

/// Returns a diagonally dominant matrix, and the right-hand side whose solution is [`solution`].
/// Each row is coupled to the next row and to a distant row. The matrix is Hermitian only if
/// `method` requires it.
pub(crate) fn system<T: Field>(rows: usize, method: Method) -> (HostCsr<T>, Vec<T>) {
    let mut matrix = Triplets::new(rows, rows).unwrap();
    let back = if matches!(method, Method::Cg | Method::SingleReductionCg) { 1.0 } else { 0.5 };
    for row in 0..rows {
        matrix.push(row, row, number(2.8 + 0.1 * (row % 7) as f64, 0.0)).unwrap();
        for (step, value) in [(1, number::<T>(-1.0, 0.25)), (rows / 3, number(-0.25, -0.125))] {
            matrix.push(row, (row + step) % rows, value).unwrap();
            matrix.push((row + step) % rows, row, value.conjugate().times(back.cast())).unwrap();
        }
    }
    let mut b = vec![T::zero(); rows];
    matrix.entries().for_each(|(row, column, value)| b[row] += value * solution(column));
    (matrix.to_csr().unwrap(), b)
}

pub(crate) fn solution<T: Field>(row: usize) -> T {
    number((row as f64).sin(), (0.3 * row as f64).cos())
}

#[track_caller]
pub(crate) fn assert_solved<T: Field>(x: &[T], within: f64) {
    for (row, value) in x.iter().enumerate() {
        assert!(
            (*value - solution(row)).magnitude().cast::<f64>() < within,
            "row {row}: {value:?}"
        );
    }
}

/// Solves from a zero guess to a tolerance of 1e-8, and checks the residual with an independent
/// matrix-vector product.
#[track_caller]
pub(crate) fn iterations<T: Field, E: ExecutionSpace>(
    exec: &E,
    method: Method,
    matrix: &impl Operator<T, E>,
    preconditioner: &impl Preconditioner<T, E>,
) -> Result<usize, Error> {
    let partition = matrix.partition();
    let noise = problems::noise(partition.total_rows());
    let b: Vec<T> = noise[partition.own_rows()].iter().map(|x| number(*x, 1.0 - x)).collect();
    let b = exec.view_from_slice("b", &b)?;
    let mut x = exec.new_view("x", b.len())?;
    let mut r = exec.new_view("r", b.len())?;
    let tolerance = 1e-8f64.max(1e3 * T::Real::EPSILON.cast::<f64>());
    let outcome =
        method.solver(exec, matrix, preconditioner)?.solve(&b, &mut x, &options(tolerance, 999))?;
    assert!(outcome.converged(), "{outcome:?}");
    matrix.apply(exec, &x, &mut r)?;
    granum_solvers::vector::axpy(exec, -T::one(), &b, &mut r)?;
    assert!(
        (partition.norm(exec, &r)? / partition.norm(exec, &b)?).cast::<f64>() <= 1.01 * tolerance
    );
    Ok(outcome.iterations)
}

/// Returns the matrix in which each entry is replaced by `change(row, column, value)`.
pub(crate) fn mapped<T: Field, U: Field>(
    matrix: &HostCsr<T>,
    change: impl Fn(usize, usize, T) -> U,
) -> HostCsr<U> {
    listed(
        [matrix.rows, matrix.columns],
        entries(matrix).map(|(i, j, value)| (i, j, change(i, j, value))),
    )
}

pub(crate) fn entries<T: Field>(matrix: &HostCsr<T>) -> impl Iterator<Item = (usize, usize, T)> {
    (0..matrix.rows).flat_map(move |row| {
        let entries = matrix.row_starts[row] as usize..matrix.row_starts[row + 1] as usize;
        entries.map(move |k| (row, matrix.column_indices[k] as usize, matrix.values[k]))
    })
}

/// Returns the matrix with these entries. Duplicates are summed.
pub(crate) fn listed<T: Field>(
    shape: [usize; 2],
    entries: impl IntoIterator<Item = (usize, usize, T)>,
) -> HostCsr<T> {
    let mut matrix = Triplets::new(shape[0], shape[1]).unwrap();
    for (row, column, value) in entries {
        matrix.push(row, column, value).unwrap();
    }
    matrix.to_csr().unwrap()
}

/// Defines a test for each listed function on each backend that is built. Each function takes an
/// execution space.
macro_rules! on_backends {
    ($(#[$attribute:meta])* $($test:ident),*) => {
        $crate::support::on_backends!(@each [$(#[$attribute])*] [$($test)*]
            [all()] serial Serial
            [all()] threads Threads
            [all()] checked Checked
            [feature = "cuda"] cuda Cuda
            [feature = "hip"] hip Hip
            [feature = "omptarget"] omptarget OpenMpTarget
            [feature = "sycl"] sycl Sycl
        );
    };
    (@each $attributes:tt $tests:tt $([$gate:meta] $module:ident $space:ident)*) => {$(
        #[cfg($gate)]
        mod $module {
            $crate::support::on_backends!(@tests $attributes $space $tests);
        }
    )*};
    (@tests $attributes:tt $space:ident [$($test:ident)*]) => {$(
        $crate::support::on_backends!(@test $attributes $space $test);
    )*};
    (@test [$($attribute:tt)*] $space:ident $test:ident) => {
        #[test]
        $($attribute)*
        fn $test() {
            use granum::ExecutionSpace;
            super::$test(&granum::$space::new().unwrap().new_instance().unwrap()).unwrap();
        }
    };
}
pub(crate) use on_backends;
