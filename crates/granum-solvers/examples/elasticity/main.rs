//! Linear elasticity: a bar of two materials is pulled, while one material stiffens from step to
//! step.
//!
//! The sparsity pattern, the matrix and the multigrid hierarchy are created once. Each step
//! assembles new values, solves the system, and compares the result with the exact solution.

pub(crate) mod element;
pub(crate) mod mesh;

use std::process::ExitCode;

use granum::prelude::*;
use granum::{BackendName, Visitor};
use granum_solvers::{
    AssembledMatrix, Dirichlet, Error, Multigrid, MultigridOptions, Options, Solver,
    rigid_body_modes,
};

use self::mesh::Mesh;

/// Poisson's ratio divided by Young's modulus. The quotient is the same in both materials, so they
/// contract laterally by the same amount.
const NARROWING: f64 = 0.1;

/// Pulls a bar of `cells` unit cubes with a unit stress, and returns the number of iterations of
/// each step.
pub(crate) fn run<E: ExecutionSpace>(exec: &E, cells: [usize; 3]) -> Result<Vec<usize>, Error> {
    let mesh = Mesh::new(exec, cells)?;
    let pattern = mesh.pattern(exec)?;
    let mut matrix = AssembledMatrix::new(exec, &pattern)?;
    let modes = rigid_body_modes(exec, &mesh.coordinates)?;

    // The three faces through the origin have roller supports: they can slide only in their own
    // planes.
    let held = exec.view_from_slice("held rows", &mesh.rows(|point, axis| point[axis] == 0.0))?;
    let supports = Dirichlet::new(exec, &pattern, &held)?;
    let at_rest = exec.new_view("prescribed displacements", held.len())?;
    let load = exec.view_from_slice("load", &pull(&mesh.points, cells))?;

    let mut materials = exec.new_view::<[f64; 2], 1>("materials", mesh.elements.extent(0))?;
    let mut b = exec.new_view("b", load.len())?;
    let mut u = exec.new_view("u", load.len())?;
    let mut multigrid: Option<Multigrid<f64, E>> = None;
    let mut iterations = Vec::new();
    let length = cells[0];
    let half = cells[0] / 2;
    for stiffness in [1.0, 2.0, 3.0] {
        let elements = 0..materials.len();
        let choose = kernel!(|e| {
            let young = if e % length < half { 1.0 } else { stiffness };
            materials[e] = [young, NARROWING * young];
        });
        exec.parallel_for("materials", elements, choose)?;
        mesh.assemble(exec, &materials, &mut matrix)?;
        exec.deep_copy(&mut b, &load)?;
        supports.apply(exec, &at_rest, &mut matrix, &mut b)?;

        let multigrid = match &mut multigrid {
            Some(multigrid) => multigrid.update(exec, &matrix).map(|()| multigrid)?,
            None => {
                let options = MultigridOptions::default();
                multigrid.insert(Multigrid::with_near_null_space(exec, &matrix, &modes, &options)?)
            }
        };
        let outcome =
            Solver::cg(exec, &matrix, &*multigrid)?.solve(&b, &mut u, &Options::default())?;
        assert!(outcome.converged(), "{}", outcome.status);
        iterations.push(outcome.iterations);

        for (&[x, y, z], found) in mesh.points.iter().zip(u.to_vec()?.chunks(3)) {
            let in_first = x.min(half as f64);
            let exact = [in_first + (x - in_first) / stiffness, -NARROWING * y, -NARROWING * z];
            let is_close =
                exact.iter().zip(found).all(|(exact, found)| (exact - found).abs() < 1e-5);
            assert!(is_close, "at {:?}: {found:?}, not {exact:?}", [x, y, z]);
        }
    }
    Ok(iterations)
}

/// Returns the load vector. Each node at the far end of the bar carries a force equal to the area
/// around it.
fn pull(points: &[[f64; 3]], cells: [usize; 3]) -> Vec<f64> {
    let [length, width, height] = cells.map(|count| count as f64);
    let part = |at: f64, end: f64| if at == 0.0 || at == end { 0.5 } else { 1.0 };
    let force = |&[x, y, z]: &[f64; 3]| {
        [if x == length { part(y, width) * part(z, height) } else { 0.0 }, 0.0, 0.0]
    };
    points.iter().flat_map(force).collect()
}

struct Bar;

impl Visitor for Bar {
    type Output = Result<(), Error>;

    fn visit<E: ExecutionSpace>(self, exec: E) -> Self::Output {
        let iterations = run(&exec, [32, 8, 8])?;
        println!("on {}, the three steps took {iterations:?} iterations", E::NAME);
        Ok(())
    }
}

/// Runs on the backend that the first argument names, or else on the best available backend.
fn main() -> ExitCode {
    let run = || -> Result<(), Box<dyn std::error::Error>> {
        let named = std::env::args().nth(1).map(|name| name.parse()).transpose()?;
        Ok(named.unwrap_or_else(BackendName::best_available).visit(Bar)??)
    };
    run().map_err(|error| eprintln!("error: {error}")).map_or(2.into(), |()| ExitCode::SUCCESS)
}
