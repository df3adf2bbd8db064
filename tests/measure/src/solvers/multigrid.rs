//! Measures conjugate gradients (CG) with a multigrid preconditioner at its default settings. Each
//! solve stops at a relative residual of 1e-8.

use std::time::Instant;

use granum::prelude::*;
use granum_solvers::{
    AssembledMatrix, CsrMatrix, Dirichlet, HostCsr, Multigrid, MultigridOptions, Operator, Options,
    Solver, poisson, rigid_body_modes,
};

use crate::Failure;
use crate::elasticity::mesh::Mesh;
use crate::problems::{diffusion, jumps, noise, rotated, rotated_differences};

/// Prints the iteration count and the operator complexity for scalar problems with a random
/// right-hand side.
pub(crate) fn iterations<E: ExecutionSpace>(exec: &E) -> Result<(), Failure> {
    let plane = |degrees: f64| {
        let (sine, cosine) = degrees.to_radians().sin_cos();
        rotated([512, 512, 1], [cosine, sine, 0.0])
    };
    let problems: [(&str, &dyn Fn() -> HostCsr); _] = [
        ("poisson", &|| diffusion(64, [1.0; 3], |_| 1.0)),
        ("jumps_in_cubes", &|| jumps(64, 8)),
        ("jumps_in_cells", &|| jumps(64, 1)),
        ("strong_lines", &|| diffusion(64, [1.0, 1.0, 1000.0], |_| 1.0)),
        ("strong_planes", &|| diffusion(64, [1000.0, 1.0, 1000.0], |_| 1.0)),
        ("bilinear_0", &|| plane(0.0)),
        ("bilinear_10", &|| plane(10.0)),
        ("bilinear_22", &|| plane(22.5)),
        ("bilinear_30", &|| plane(30.0)),
        ("bilinear_45", &|| plane(45.0)),
        ("differences_30", &|| rotated_differences(512, 30.0)),
        ("differences_45", &|| rotated_differences(512, 45.0)),
        ("trilinear_rotated", &|| rotated([64; 3], [3.0, 2.0, 1.0])),
    ];
    for (name, problem) in problems {
        let matrix = CsrMatrix::from_host(exec, &problem())?;
        let b = exec.view_from_slice("b", &noise(matrix.rows()))?;
        solve(exec, name, &matrix, &b, &Multigrid::new(exec, &matrix)?)?;
    }
    Ok(())
}

/// Prints the iteration count and the operator complexity for elastic blocks that are clamped at
/// one end. `tests/peers/pyamg_elasticity.py` solves the same problems with PyAMG.
pub(crate) fn elasticity<E: ExecutionSpace>(exec: &E) -> Result<(), Failure> {
    for (name, cells, ratio, jump) in [
        ("cube", [24; 3], 0.3, 1.0),
        ("beam", [96, 8, 8], 0.3, 1.0),
        ("rubber", [16; 3], 0.49, 1.0),
        ("checkerboard", [16; 3], 0.3, 1e6),
    ] {
        let mesh = Mesh::new(exec, cells)?;
        let material = |e: usize| {
            let cubes =
                e % cells[0] / 4 + e / cells[0] % cells[1] / 4 + e / (cells[0] * cells[1]) / 4;
            [if cubes % 2 == 1 { jump } else { 1.0 }, ratio]
        };
        let materials: Vec<_> = (0..mesh.elements.extent(0)).map(material).collect();
        let mut matrix = AssembledMatrix::new(exec, &mesh.pattern(exec)?)?;
        mesh.assemble(exec, &*exec.view_from_slice("materials", &materials)?, &mut matrix)?;
        let held = exec.view_from_slice("held", &mesh.rows(|[x, ..], _| x == 0.0))?;
        let zeros = exec.new_view("zeros", held.len())?;
        let mut b = exec.view_from_slice("b", &noise(matrix.rows()))?;
        Dirichlet::new(exec, matrix.pattern(), &held)?.apply(exec, &zeros, &mut matrix, &mut b)?;
        let modes = rigid_body_modes(exec, &mesh.coordinates)?;
        let options = MultigridOptions::default();
        solve(
            exec,
            name,
            &matrix,
            &b,
            &Multigrid::with_near_null_space(exec, &matrix, &modes, &options)?,
        )?;
    }
    Ok(())
}

/// Prints the seconds that the setup, the solve and an update take, for the problems of
/// `tests/peers/petsc_amg.c`.
pub(crate) fn times<E: ExecutionSpace>(exec: &E) -> Result<(), Failure> {
    for name in ["poisson_128", "jumps_96"] {
        let matrix = match name {
            "poisson_128" => poisson(exec, 128)?,
            _ => CsrMatrix::from_host(exec, &jumps(96, 8))?,
        };
        let b = exec.view_from_slice("b", &noise(matrix.rows()))?;
        exec.fence("problem")?;
        let mut start = Instant::now();
        let mut lap = |phase: &str| {
            exec.fence(phase)?;
            println!("{name}/{phase}\t{:.3}", start.elapsed().as_secs_f64());
            start = Instant::now();
            Ok::<_, Error>(())
        };
        let mut multigrid = Multigrid::new(exec, &matrix)?;
        lap("setup")?;
        solve(exec, name, &matrix, &b, &multigrid)?;
        lap("solve")?;
        multigrid.update(exec, &matrix)?;
        lap("update")?;
    }
    Ok(())
}

fn solve<E: ExecutionSpace>(
    exec: &E,
    name: &str,
    matrix: &impl Operator<f64, E>,
    b: &ConstView<f64, 1, E::Memory>,
    multigrid: &Multigrid<f64, E>,
) -> Result<(), Failure> {
    let mut options = Options::default();
    options.max_iterations = 500;
    let mut x = exec.new_view("x", b.len())?;
    let outcome = Solver::cg(exec, matrix, multigrid)?.solve(b, &mut x, &options)?;
    if !outcome.converged() {
        return Err(format!("{name}: {}", outcome.status).into());
    }
    println!("{name}/iterations\t{}", outcome.iterations);
    println!("{name}/complexity\t{:.2}", multigrid.operator_complexity());
    Ok(())
}
