//! What the methods and the preconditioners compute, and how a solve ends.

mod support;

use granum::Complex;
use granum::prelude::*;
use granum_solvers::{
    Chebyshev, CsrMatrix, Error, Field, Jacobi, Operator, Options, Outcome, Preconditioner, Solver,
    Status, Triplets, poisson, vector,
};
use support::{METHODS, Method, assert_solved, options, system};

type Matrix<T = f64> = CsrMatrix<T, HostSpace>;

fn dense<const N: usize>(rows: &[[f64; N]]) -> Matrix {
    let mut triplets = Triplets::new(rows.len(), N).unwrap();
    for (at, &value) in rows.as_flattened().iter().enumerate().filter(|entry| *entry.1 != 0.0) {
        triplets.push(at / N, at % N, value).unwrap();
    }
    CsrMatrix::from_host(&Threads::new().unwrap(), &triplets.to_csr().unwrap()).unwrap()
}

fn solver<T: Field>(matrix: &Matrix<T>) -> Result<Solver<'static, T, Threads>, Error> {
    let exec = Threads::new()?;
    Solver::cg(&exec, matrix.clone(), Jacobi::new(&exec, matrix)?)
}

fn view<T: Field>(values: &[T]) -> View<T, 1, HostSpace> {
    View::from_slice("v", values).unwrap()
}

fn solve<T: Field>(matrix: &Matrix<T>, b: &[T], options: &Options) -> (Outcome, Vec<T>) {
    let mut x = View::new("x", b.len()).unwrap();
    let outcome = solver(matrix).unwrap().solve(&view(b), &mut x, options).unwrap();
    (outcome, x.to_vec().unwrap())
}

#[test]
fn two_unknowns_take_two_iterations_at_any_scale() {
    let scales = [(1.0, 1.0), (1e200, 1e200), (1e-200, 1e-200), (1.0, 1e-200), (1e-100, 1e200)];
    for (a, b) in scales {
        let matrix = dense(&[[4.0 * a, a], [a, 3.0 * a]]);
        let (outcome, x) = solve(&matrix, &[b, 2.0 * b], &Options::default());
        assert_eq!((outcome.status, outcome.iterations), (Status::Converged, 2), "{a:e} {b:e}");
        for (x, elevenths) in x.iter().zip([1.0, 7.0]) {
            assert!((x / (b / a) * 11.0 - elevenths).abs() < 1e-13, "{a:e} {b:e}: {x:e}");
        }
    }
}

#[test]
fn a_solution_out_of_range_is_not_converged() {
    let status =
        |a: f64, b: f64| solve(&dense(&[[a, 0.0], [0.0, a]]), &[b, b], &options(1e-8, 5)).0.status;
    assert_eq!(status(1e200, 1e-200), Status::IterationLimit);
    assert_eq!(status(1e-200, 1e200), Status::NotFinite);
    assert_eq!(status(1.0, f64::MAX), Status::NotFinite);
}

#[test]
fn jacobi_solves_a_diagonal_matrix_at_once_and_the_identity_takes_a_step_for_each_eigenvalue() {
    let matrix = dense(&[[1.0, 0.0, 0.0], [0.0, 2.0, 0.0], [0.0, 0.0, 4.0]]);
    let (outcome, x) = solve(&matrix, &[1.0; 3], &Options::default());
    assert_eq!((outcome.iterations, x), (1, vec![1.0, 0.5, 0.25]));

    let exec = Threads::new().unwrap();
    let mut plain = Solver::cg(&exec, &matrix, Jacobi::identity(&exec, 3).unwrap()).unwrap();
    let outcome = plain.solve(&view(&[1.0; 3]), &mut view(&[0.0; 3]), &Options::default());
    assert_eq!(outcome.unwrap().iterations, 3);
}

#[test]
fn f32_solves_the_smallest_cube() {
    // Each of the eight points has three neighbours, so a constant x gives (6 - 3) x.
    let matrix = poisson(&Threads::new().unwrap(), 2).unwrap();
    let (outcome, x) = solve(&matrix, &[6f32; 8], &options(1e-5, 10));
    assert!(outcome.converged() && x.iter().all(|x| (x - 2.0).abs() < 1e-5), "{x:?}");
}

#[test]
fn an_estimate_that_meets_the_tolerance_is_not_believed() {
    let matrix = poisson(&Threads::new().unwrap(), 4).unwrap();
    let b: Vec<_> = (1..=64).map(|index| f64::from(index).sqrt()).collect();
    let mut x = view(&[0.0; 64]);
    let mut seen = Vec::new();
    let mut cg = solver(&matrix).unwrap();
    let outcome = cg
        .solve_with_progress(&view(&b), &mut x, &options(1e-18, 60), |now| seen.push(now))
        .unwrap();
    assert!(seen.iter().map(|now| now.iterations).eq(1..=60));
    assert!(seen.iter().any(|now| now.relative_residual <= 1e-18));
    assert_eq!(outcome.status, Status::IterationLimit);
    assert!((1e-18..1e-14).contains(&outcome.relative_residual), "{outcome:?}");
}

#[test]
fn the_tolerance_is_relative_to_b_and_not_to_the_first_guess() {
    let mut cg = solver(&dense(&[[4.0, 1.0], [1.0, 3.0]])).unwrap();
    let mut from = |guess: &[f64]| {
        cg.solve(&view(&[5.0, 4.0]), &mut view(guess), &Options::default()).unwrap()
    };
    assert_eq!(from(&[1.0 + 1e-12, 1.0]).iterations, 0);
    assert!(from(&[1e20, -3e19]).converged());
    assert_eq!(from(&[f64::NAN, 1.0]).status, Status::NotFinite);
    assert_eq!(from(&[0.0, 0.0]).iterations, 2);
}

#[test]
fn a_zero_right_hand_side_gives_zero_whatever_the_guess() {
    let mut cg = solver(&dense(&[[2.0]])).unwrap();
    let mut x = view(&[7.0]);
    let outcome = cg.solve(&view(&[0.0]), &mut x, &Options::default()).unwrap();
    assert!(outcome.converged());
    assert_eq!((outcome.status, x.to_vec().unwrap()), (Status::ZeroRightHandSide, vec![0.0]));
    assert!(solve(&dense::<0>(&[]), &[], &Options::default()).0.converged());
}

#[test]
fn nan_in_the_right_hand_side_stops_at_once() {
    let (outcome, _) = solve(&dense(&[[2.0]]), &[f64::NAN], &Options::default());
    assert_eq!((outcome.status, outcome.iterations), (Status::NotFinite, 0));
}

#[test]
fn a_breakdown_keeps_the_last_iterate() {
    // For b = (1, -1), the first matrix has p.Ap = 0, and the second has r.z = 0.
    for rows in [[[1.0, 1.0], [1.0, 1.0]], [[1.0, 2.0], [2.0, -1.0]]] {
        let (outcome, x) = solve(&dense(&rows), &[1.0, -1.0], &Options::default());
        assert_eq!((outcome.status, outcome.relative_residual), (Status::Breakdown, 1.0));
        assert_eq!(x, [0.0, 0.0]);
    }
}

#[test]
fn an_unsuitable_matrix_is_refused_with_the_place() {
    let error = |matrix| solver(&matrix).unwrap_err();
    assert!(matches!(error(dense(&[[1.0, 2.0]])), Error::NotSquare { rows: 1, columns: 2, .. }));
    assert!(matches!(
        error(dense(&[[1.0, 0.0, 0.0], [0.0, 0.0, 1.0], [0.0, 1.0, 0.0]])),
        Error::ZeroDiagonal { row: 1, count: 2, .. }
    ));
    assert!(matches!(error(dense(&[[1e-320]])), Error::TinyDiagonal { row: 0, .. }));
    for unit in [1.0, 1e-200, 1e200] {
        let matrix = dense(&[[unit, 0.0], [unit, unit]]);
        assert!(matches!(error(matrix), Error::NotSymmetric { row: 1, column: 0, .. }));
    }
}

#[test]
fn asymmetry_from_rounding_is_accepted() {
    assert!(solver(&dense(&[[1.0, 0.1 + 0.2], [0.3, 1.0]])).is_ok());
    assert!(solver(&dense(&[[1.0, 0.1 + 0.2 - 0.3], [0.0, 1.0]])).is_ok());
}

#[test]
fn bad_arguments_leave_the_guess_alone() {
    let mut cg = solver(&dense(&[[2.0]])).unwrap();
    let mut x = view(&[7.0]);
    let itself = x.clone();
    let mut error =
        |b: &View<f64, 1, _>, tolerance| cg.solve(b, &mut x, &options(tolerance, 1)).unwrap_err();
    assert!(matches!(error(&view(&[1.0; 2]), 1e-8), Error::LengthMismatch { .. }));
    assert!(matches!(error(&view(&[1.0]), f64::NAN), Error::InvalidTolerance { .. }));
    assert!(matches!(error(&itself, 1e-8), Error::SameVector { .. }));
    assert_eq!(x.to_vec().unwrap(), [7.0]);
}

fn each_method_solves<T: Field>(tolerance: f64) -> Result<(), Error> {
    let exec = Threads::new()?;
    for method in METHODS {
        let (host, b) = system::<T>(60, method);
        let matrix = CsrMatrix::from_host(&exec, &host)?;
        let b = view(&b);
        let iterations = |mut solver: Solver<'_, T, _>| {
            let mut x = exec.new_view("x", 60)?;
            let outcome = solver.solve(&b, &mut x, &options(tolerance, 60))?;
            assert_eq!(outcome.status, Status::Converged, "{method:?}");
            assert_solved(&x.to_vec()?, 100.0 * tolerance);
            Ok::<_, Error>(outcome.iterations)
        };
        let jacobi = iterations(method.solver(&exec, &matrix, Jacobi::new(&exec, &matrix)?)?)?;
        let chebyshev =
            iterations(method.solver(&exec, &matrix, Chebyshev::new(&exec, &matrix, 7)?)?)?;
        assert!(chebyshev < jacobi, "{method:?}: {chebyshev} and {jacobi}");
    }
    Ok(())
}

#[test]
fn each_method_solves_in_each_field() -> Result<(), Error> {
    each_method_solves::<f32>(1e-5)?;
    each_method_solves::<f64>(1e-12)?;
    each_method_solves::<Complex<f32>>(1e-5)?;
    each_method_solves::<Complex<f64>>(1e-12)
}

fn plain<T: Field>(method: Method, matrix: &Matrix<T>, b: &[T]) -> (Outcome, Vec<T>) {
    let exec = Threads::new().unwrap();
    let mut x = View::new("x", b.len()).unwrap();
    let solver = method.solver(&exec, matrix, Jacobi::identity(&exec, b.len()).unwrap());
    (solver.unwrap().solve(&view(b), &mut x, &options(1e-10, 50)).unwrap(), x.to_vec().unwrap())
}

#[test]
fn gmres_needs_a_whole_cycle_for_a_shift_and_bicgstab_breaks_down_on_it() {
    let shift = dense(&[[0.0, 0.0, 1.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]]);
    let b = [1.0, 0.0, 0.0];
    let (outcome, x) = plain(Method::Gmres(usize::MAX), &shift, &b);
    assert_eq!(
        (outcome.status, outcome.iterations, x),
        (Status::Converged, 3, vec![0.0, 0.0, 1.0])
    );
    assert_eq!(plain(Method::Gmres(2), &shift, &b).0.status, Status::IterationLimit);
    assert_eq!(plain(Method::BiCgStab, &shift, &b).0.status, Status::Breakdown);
}

#[test]
fn gmres_leaves_a_singular_system_its_least_residual() {
    let (outcome, _) = plain(Method::Gmres(5), &dense(&[[1.0, 0.0], [0.0, 0.0]]), &[4.0, 3.0]);
    assert_eq!(outcome.status, Status::Breakdown);
    assert!((outcome.relative_residual - 0.6).abs() < 1e-12, "{outcome:?}");
}

#[test]
fn a_step_that_solves_exactly_or_an_empty_system_divides_by_nothing() {
    for method in METHODS {
        let (outcome, x) = plain(method, &dense(&[[2.0, 0.0], [0.0, 2.0]]), &[2.0, 0.0]);
        assert_eq!((outcome.status, outcome.iterations, x), (Status::Converged, 1, vec![1.0, 0.0]));
        assert!(plain(method, &dense::<0>(&[]), &[]).0.converged());
    }
}

#[test]
fn cg_needs_a_complex_matrix_to_be_hermitian() {
    let exec = Threads::new().unwrap();
    let one = Complex::new(3e200, 0.0);
    let i = Complex::new(0.0, 1e200);
    let check = |values: [Complex<f64>; 4]| {
        let matrix = CsrMatrix::new(&exec, [2, 2], &[0, 2, 4], &[0, 1, 0, 1], &values)?;
        solver(&matrix).map(|_| solve(&matrix, &[one; 2], &Options::default()).0.iterations)
    };
    assert_eq!(check([one, i, -i, one]).unwrap(), 2);
    assert!(matches!(check([one, i, i, one]), Err(Error::NotHermitian { row: 0, column: 1, .. })));
    assert!(matches!(check([one, i, -i, i]), Err(Error::NotHermitian { row: 1, column: 1, .. })));
}

/// A matrix-free operator that multiplies by a scalar.
struct Multiple(f64);

impl Operator<f64, Threads> for Multiple {
    fn rows(&self) -> usize {
        2
    }

    fn apply(
        &self,
        exec: &Threads,
        x: &ConstView<f64, 1, HostSpace>,
        y: &mut View<f64, 1, HostSpace>,
    ) -> Result<(), Error> {
        // The operator is well behaved for a zero vector, so that its factor affects only the
        // iterations and not the initial residual.
        let factor = if vector::norm(exec, x)? == 0.0 { 0.0 } else { self.0 };
        vector::waxpby(exec, factor, x, 0.0, x, y)
    }
}

#[test]
fn nan_from_an_operator_is_not_finite_and_spares_the_guess() -> Result<(), Error> {
    let exec = Threads::new()?;
    assert!(matches!(Jacobi::new(&exec, &Multiple(1.0)), Err(Error::NoDiagonal)));
    for method in METHODS {
        for (factor, status, expected) in
            [(4.0, Status::Converged, 0.5), (f64::NAN, Status::NotFinite, 0.0)]
        {
            let mut solver = method.solver(&exec, Multiple(factor), Jacobi::identity(&exec, 2)?)?;
            let mut x = view(&[0.0; 2]);
            assert_eq!(
                solver.solve(&view(&[2.0, 0.0]), &mut x, &Options::default())?.status,
                status
            );
            assert_eq!(x.to_vec()?, [expected, 0.0], "{method:?}");
        }
    }
    Ok(())
}

#[test]
fn chebyshev_leaves_the_residual_of_its_polynomial() -> Result<(), Error> {
    // The vector (1, 1) has the eigenvalue 1/2. Mapping the interval to [-1, 1] takes that
    // eigenvalue to 1/2, and zero to 1.5.
    let exec = Threads::new()?;
    let matrix = dense(&[[2.0, -1.0], [-1.0, 2.0]]);
    let third = |t: f64| 4.0 * t.powi(3) - 3.0 * t;
    let mut z = view(&[f64::NAN; 2]);
    Chebyshev::on_interval(&exec, &matrix, 3, 0.25..1.25)?.apply(
        &exec,
        &view(&[1.0; 2]),
        &mut z,
    )?;
    assert!((1.0 - z.to_vec()?[0] - third(0.5) / third(1.5)).abs() < 1e-15);
    assert!((Chebyshev::new(&exec, &matrix, 3)?.interval().end / 1.1 - 1.5).abs() < 1e-6);
    Ok(())
}

#[test]
fn unusable_parameters_are_named() -> Result<(), Error> {
    let exec = Threads::new()?;
    let matrix = dense(&[[2.0]]);
    let identity = |rows| Jacobi::identity(&exec, rows).unwrap();
    for (error, cause) in [
        (
            Solver::gmres(&exec, &matrix, identity(1), 0).err(),
            "the restart length must be at least 1",
        ),
        (Solver::bicgstab(&exec, &matrix, identity(2)).err(), "must be the matrix's, 1, not 2"),
        (Solver::bicgstab(&exec, dense(&[[1.0, 2.0]]), identity(1)).err(), "not square"),
        (Chebyshev::new(&exec, &matrix, 0).err(), "the Chebyshev degree must be at least 1"),
        (Chebyshev::on_interval(&exec, &matrix, 1, 0.0..1.0).err(), "not 0.0..1.0"),
    ] {
        assert!(error.is_some_and(|error| error.to_string().contains(cause)), "{cause}");
    }
    Ok(())
}

/// The second difference with free ends is singular, and `b` is not in its range.
#[test]
fn no_method_returns_a_larger_residual_than_the_first_guess_without_saying_so() {
    let exec = Threads::new().unwrap();
    for n in [4, 9, 40] {
        let springs = (1..n)
            .flat_map(|k| [(k, k, 1.0), (k - 1, k - 1, 1.0), (k, k - 1, -1.0), (k - 1, k, -1.0)]);
        let matrix = CsrMatrix::from_host(&exec, &support::listed([n; 2], springs)).unwrap();
        let b: Vec<_> = (0..n).map(|row| f64::from(row == 0)).collect();
        for method in METHODS.into_iter().chain([Method::Gmres(50)]) {
            for limit in [1, 3, 50, 500] {
                let mut solver =
                    method.solver(&exec, &matrix, Jacobi::new(&exec, &matrix).unwrap()).unwrap();
                let mut x = View::new("x", n).unwrap();
                let Outcome { status, relative_residual, .. } =
                    solver.solve(&view(&b), &mut x, &options(1e-8, limit)).unwrap();
                let case = format!("{n}, {method:?}, {limit}: {status:?} at {relative_residual}");
                let says_so = matches!(status, Status::ResidualGrew | Status::NotFinite);
                assert_eq!(relative_residual <= 1.0, !says_so, "{case}");
                if matches!(method, Method::Gmres(_)) {
                    assert!(relative_residual < 1.0, "{case}");
                }
            }
        }
    }
}

#[test]
fn a_residual_that_rises_on_the_way_has_its_own_status() {
    let matrix = poisson(&Threads::new().unwrap(), 12).unwrap();
    let (outcome, x) = solve(&matrix, &[1.0; 1728], &options(1e-8, 1));
    assert_eq!(outcome.status, Status::ResidualGrew);
    assert!(outcome.relative_residual > 1.0 && (x[0] - 2.0).abs() < 1e-12, "{outcome:?}");
}
