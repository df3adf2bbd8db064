//! Tests the convergence of multigrid, and its behaviour on matrices that do not suit it.

mod support;

use granum::Complex;
use granum::prelude::*;
use granum_solvers::{
    AssembledMatrix, CoarsestSolve, CsrMatrix, Error, Field, HostCsr, Multigrid, MultigridOptions,
    Preconditioner, Solver, Status, vector,
};
use support::problems::{diffusion, hash, jumps, noise, rotated, rotated_differences, stencil};
use support::{Method, entries, iterations, listed, mapped, options};

fn poisson(side: usize) -> HostCsr {
    diffusion(side, [1.0; 3], |_| 1.0)
}

fn solved<T: Field>(
    host: &HostCsr<T>,
    method: Method,
) -> Result<(usize, Multigrid<T, Serial>), Error> {
    let exec = Serial::new()?;
    let matrix = CsrMatrix::from_host(&exec, host)?;
    let multigrid = Multigrid::new(&exec, &matrix)?;
    Ok((iterations(&exec, method, &matrix, &multigrid)?, multigrid))
}

#[test]
fn cg_takes_few_iterations_on_elliptic_problems() -> Result<(), Error> {
    for (name, host, most) in [
        ("Poisson", poisson(20), 12),
        ("jumps in cubes", jumps(16, 2), 18),
        ("jumps in cells", jumps(14, 1), 18),
        ("strong lines", diffusion(14, [1.0, 1000.0, 1.0], |_| 1.0), 14),
        ("strong planes", diffusion(14, [1000.0, 1.0, 1000.0], |_| 1.0), 14),
        ("rotated elements", rotated([48, 48, 1], [2.0, 1.0, 0.0]), 20),
        ("rotated differences", rotated_differences(48, 30.0), 24),
    ] {
        let (count, multigrid) = solved(&host, Method::Cg)?;
        assert!(
            count <= most && multigrid.operator_complexity() < 2.5,
            "{name}: {count}, {multigrid:?}"
        );
    }
    Ok(())
}

#[test]
fn the_sign_the_size_and_the_type_of_the_values_do_not_matter() -> Result<(), Error> {
    let host = poisson(10);
    let (expected, _) = solved(&host, Method::Cg)?;
    for factor in [-1.0, 2f64.powi(-600), 2f64.powi(600)] {
        assert_eq!(
            solved(&mapped(&host, |_, _, value| factor * value), Method::Cg)?.0,
            expected,
            "{factor}"
        );
    }
    assert!(solved(&mapped(&host, |_, _, value| value as f32), Method::Cg)?.0 < expected);
    assert!(
        solved(&mapped(&host, |_, _, value| Complex::from(value)), Method::Cg)?.0 <= expected + 1
    );
    Ok(())
}

#[test]
fn a_near_null_vector_undoes_a_scaling_of_the_unknowns() -> Result<(), Error> {
    let exec = Serial::new()?;
    let scale = |row: usize| Complex::from_polar(1.0 + (row % 5) as f64, row as f64);
    let host = mapped(&poisson(12), |i, j, value| scale(i).conj() * value * scale(j));
    let matrix = CsrMatrix::from_host(&exec, &host)?;
    let vector: Vec<_> = (0..host.rows).map(|row| scale(row).inv() * 1e200).collect();
    let vector = exec.view_from_slice("vector", &vector)?.reshape([host.rows, 1])?;
    let informed =
        Multigrid::with_near_null_space(&exec, &matrix, &vector, &MultigridOptions::default())?;
    let counts = [iterations(&exec, Method::Cg, &matrix, &informed)?, solved(&host, Method::Cg)?.0];
    assert!(counts[0] <= 10 && counts[0] < counts[1], "{counts:?}");
    assert_eq!(informed.coarsest_solve(), CoarsestSolve::Direct);
    Ok(())
}

#[test]
fn a_cycle_is_symmetric_and_positive() -> Result<(), Error> {
    let exec = Serial::new()?;
    let mut settings = MultigridOptions::default();
    (settings.coarsest_rows, settings.degree) = (5, 3);
    let multigrid =
        Multigrid::with_options(&exec, &CsrMatrix::from_host(&exec, &jumps(12, 3))?, &settings)?;
    assert!(multigrid.levels().len() >= 4);
    let both: Vec<_> = noise(2 * 1728).iter().map(|x| x - 0.5).collect();
    let (u, v) = exec.view_from_slice("both", &both)?.split_at(0, 1728)?;
    let form = |left: &View<f64, 1, HostSpace>, right: &View<f64, 1, HostSpace>| {
        let mut z = exec.new_view("z", 1728)?;
        multigrid.apply(&exec, right, &mut z)?;
        vector::dot(&exec, left, &z)
    };
    assert!(form(&u, &u)? > 0.0 && (form(&u, &v)? - form(&v, &u)?).abs() < 1e-9 * form(&u, &u)?);
    Ok(())
}

#[test]
fn gmres_solves_convection_with_diffusion() -> Result<(), Error> {
    let upwind = |i: usize, j: usize, value: f64| value + f64::from(i == j) - f64::from(i == j + 1);
    assert!(solved(&mapped(&poisson(14), upwind), Method::Gmres(30))?.0 <= 15);
    Ok(())
}

#[test]
fn a_singular_system_is_solved_if_it_has_a_solution_and_else_says_so() -> Result<(), Error> {
    let exec = Serial::new()?;
    for side in [4, 10] {
        let couplings: Vec<_> = entries(&poisson(side)).filter(|(i, j, _)| i != j).collect();
        let both = couplings.iter().flat_map(|&(i, j, value)| [(i, j, value), (i, i, -value)]);
        let neumann = CsrMatrix::from_host(&exec, &listed([side.pow(3); 2], both))?;
        let mut cg = Solver::cg(&exec, &neumann, Multigrid::new(&exec, &neumann)?)?;
        let any = exec.view_from_slice("b", &noise(neumann.rows()))?;
        let mut in_range = exec.new_view("b", any.len())?;
        neumann.spmv(&exec, &any, &mut in_range)?;

        let outcome =
            cg.solve(&in_range, &mut exec.new_view("x", any.len())?, &options(1e-8, 15))?;
        assert_eq!(outcome.status, Status::Converged);
        let outcome = cg.solve(&any, &mut exec.new_view("x", any.len())?, &options(1e-8, 40))?;
        assert!(!outcome.converged());
        assert_eq!(outcome.relative_residual > 1.0, outcome.status == Status::ResidualGrew);
    }
    Ok(())
}

/// The zero pivot of the coarsest level accumulates the rounding errors of ten thousand rows.
#[test]
fn a_singular_system_converges_in_single_precision() -> Result<(), Error> {
    let exec = Serial::new()?;
    let edges = (0..100 * 99).flat_map(|k| [(k, k + 100), (k + k / 99, k + k / 99 + 1)]);
    let terms = edges.flat_map(|(i, j)| [(i, i, 1f32), (j, j, 1.0), (i, j, -1.0), (j, i, -1.0)]);
    let neumann = CsrMatrix::from_host(&exec, &listed([10_000; 2], terms))?;
    let any: Vec<_> = (0..10_000).map(|row| (hash(row) % 16) as f32).collect();
    let mut b = exec.new_view("b", any.len())?;
    neumann.spmv(&exec, &*exec.view_from_slice("x", &any)?, &mut b)?;
    let mut cg = Solver::cg(&exec, &neumann, Multigrid::new(&exec, &neumann)?)?;
    assert!(cg.solve(&b, &mut exec.new_view("x", any.len())?, &options(1e-5, 6))?.converged());
    Ok(())
}

#[test]
fn a_matrix_that_does_not_coarsen_is_smoothed_and_reported() -> Result<(), Error> {
    let mass = stencil([30, 30, 1], |_, [x, y, _]| 4f64.powi(2 - (x.abs() + y.abs()) as i32));
    let diagonal = listed([900; 2], (0..900).map(|i| (i, i, 1.0 + i as f64)));
    for host in [mass, diagonal] {
        let (count, multigrid) = solved(&host, Method::Cg)?;
        assert_eq!(
            (multigrid.levels().len(), multigrid.coarsest_solve()),
            (1, CoarsestSolve::Smoothed)
        );
        assert!(count <= 10);
    }
    Ok(())
}

/// Smoothing the prolongator in full would make the coarse matrices of these graphs dense.
#[test]
fn graphs_without_geometry_keep_a_sparse_hierarchy() -> Result<(), Error> {
    const NODES: usize = 4000;
    let laplacian = |edges: Vec<[usize; 2]>| {
        let edges = edges.into_iter().filter(|[i, j]| i != j);
        let terms = edges.flat_map(|[i, j]| [(i, i, 1.0), (j, j, 1.0), (i, j, -1.0), (j, i, -1.0)]);
        listed([NODES; 2], terms.chain([(1, 1, 1.0)]))
    };
    let random = (0..3 * NODES).map(|k| [k / 3, hash(k) as usize % NODES]).collect();
    let wheel = (1..NODES).flat_map(|k| [[k - 1, k], [0, k / 2 * 2]]).collect();
    for host in [laplacian(random), laplacian(wheel)] {
        let (count, multigrid) = solved(&host, Method::Cg)?;
        assert!(count <= 25 && multigrid.operator_complexity() < 4.0, "{count}, {multigrid:?}");
    }
    Ok(())
}

#[test]
fn a_reassembled_matrix_needs_an_update() -> Result<(), Error> {
    let exec = Serial::new()?;
    let source = CsrMatrix::from_host(&exec, &poisson(8))?;
    let mut matrix = AssembledMatrix::new(&exec, source.pattern())?;
    let set = |matrix: &mut AssembledMatrix<f64, HostSpace>, factor: f64| {
        let to = matrix.values_mut();
        let from = source.values();
        exec.parallel_for("set", 0..from.len(), kernel!(|k| to[k] = factor * from[k]))
    };
    set(&mut matrix, 1.0)?;
    let mut multigrid = Multigrid::new(&exec, &matrix)?;
    let lagging = Multigrid::new(&exec, &matrix.to_csr(&exec)?)?;
    let expected = iterations(&exec, Method::Cg, &matrix, &multigrid)?;

    set(&mut matrix, f64::NAN)?;
    assert!(matches!(
        multigrid.update(&exec, &matrix),
        Err(Error::NonFiniteEntry { row: 0, column: 0, .. })
    ));
    set(&mut matrix, 8.0)?;
    assert!(matches!(
        iterations(&exec, Method::Cg, &matrix, &multigrid),
        Err(Error::StaleHierarchy)
    ));
    assert_eq!(iterations(&exec, Method::Cg, &matrix, &lagging)?, expected);
    multigrid.update(&exec, &matrix)?;
    let other = CsrMatrix::from_host(&exec, &rotated([8; 3], [1.0; 3]))?;
    assert!(matches!(multigrid.update(&exec, &other), Err(Error::PatternMismatch { .. })));
    assert_eq!(iterations(&exec, Method::Cg, &matrix, &multigrid)?, expected);
    Ok(())
}

#[test]
fn unusable_input_is_refused_with_its_cause() -> Result<(), Error> {
    let exec = Serial::new()?;
    let matrix = CsrMatrix::from_host(&exec, &poisson(2))?;
    let refusal = |change: fn(&mut MultigridOptions), vectors: &[f64]| {
        let mut settings = MultigridOptions::default();
        change(&mut settings);
        let vectors =
            exec.view_from_slice("vectors", vectors).unwrap().reshape([vectors.len(), 1]).unwrap();
        Multigrid::with_near_null_space(&exec, &matrix, &vectors, &settings)
            .unwrap_err()
            .to_string()
    };
    for (found, expected) in [
        (
            refusal(|o| o.block_size = Some(3), &[1.0; 8]),
            "a divisor of the matrix's 8 rows in this process, not 3",
        ),
        (refusal(|o| o.block_size = Some(0), &[1.0; 8]), "the block size must be at least 1"),
        (refusal(|o| o.degree = 0, &[1.0; 8]), "degree must be at least 1"),
        (refusal(|o| o.coarsest_rows = 5000, &[1.0; 8]), "at most 4096, not 5000"),
        (refusal(|o| o.strength_threshold = Some(f64::NAN), &[1.0; 8]), "from 0 to 1, not NaN"),
        (refusal(|_| (), &[0.0; 8]), "not all zero"),
        (refusal(|_| (), &[1.0; 7]), "8 rows by at least 1 vector, not [7, 1]"),
        (refusal(|_| (), &[f64::NAN; 8]), "finite, not infinite or NaN in row 0"),
    ] {
        assert!(found.contains(expected), "{found}");
    }
    let hollow = CsrMatrix::new(&exec, [2, 2], &[0, 1, 2], &[0, 0], &[1.0; 2])?;
    assert!(matches!(Multigrid::new(&exec, &hollow), Err(Error::ZeroDiagonal { row: 1, .. })));
    let empty = CsrMatrix::<f64, _>::new(&exec, [0, 0], &[0], &[], &[])?;
    assert_eq!(Multigrid::new(&exec, &empty)?.operator_complexity(), 1.0);
    Ok(())
}
