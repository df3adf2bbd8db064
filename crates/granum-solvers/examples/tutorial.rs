//! The finished program of `docs/tutorial.md`: the steady temperature of a heated plate.
//!
//! ```sh
//! cargo run --release -p granum-solvers --example tutorial -- [BACKEND [POINTS [PICTURE.svg]]]
//! ```
//!
//! With the feature `mpi`, it runs on any number of ranks. The tutorial shows each item of this
//! file, and a test in `tests/manual` fails if the two differ.

#![cfg_attr(feature = "mpi", allow(dead_code, reason = "`DistributedPlate` replaces `Plate`"))]

use std::ops::Range;

use granum::prelude::*;
use granum::{BackendName, Visitor};
use granum_solvers::{CsrMatrix, Multigrid, Options, Solver, SparseOperator, Triplets};

/// The position and the power of each heater. A negative power makes a cooler.
const HEATERS: [([f64; 2], f64); 5] = [
    ([0.25, 0.30], 100.0),
    ([0.75, 0.70], 80.0),
    ([0.80, 0.20], 50.0),
    ([0.52, 0.45], -110.0),
    ([0.25, 0.75], -60.0),
];

/// The radius of the Gaussian over which a heater spreads its power.
const RADIUS: f64 = 0.06;

/// Whether a point is on an edge of the plate. The point `[i, j]` has the index `i * n + j`.
fn is_edge(n: usize, point: usize) -> bool {
    [point / n, point % n].iter().any(|&index| index == 0 || index == n - 1)
}

/// The heat that a point receives: the density of the sources times the area of a grid cell.
fn heat_at(n: usize, point: usize) -> f64 {
    if is_edge(n, point) {
        return 0.0;
    }
    let spacing = 1.0 / (n - 1) as f64;
    let x = (point % n) as f64 * spacing;
    let y = (point / n) as f64 * spacing;
    let densities = HEATERS.iter().map(|&(centre, power)| {
        let distance = f64::hypot(x - centre[0], y - centre[1]);
        power * (-(distance / RADIUS).powi(2)).exp() / (std::f64::consts::PI * RADIUS * RADIUS)
    });
    densities.sum::<f64>() * spacing * spacing
}

/// The heat that the plate receives minus the heat that its edges remove: zero in the steady state.
fn imbalance(n: usize, u: &[f64]) -> f64 {
    let received: f64 = (0..n * n).map(|point| heat_at(n, point)).sum();
    let to_edges = |k: usize| u[n + k] + u[(n - 2) * n + k] + u[k * n + 1] + u[k * n + n - 2];
    received - (1..n - 1).map(to_edges).sum::<f64>()
}

type AnyResult<T> = Result<T, Box<dyn std::error::Error>>;

// A matrix and a vector in the memory of the execution space `E`.
type Matrix<E> = CsrMatrix<f64, <E as ExecutionSpace>::Memory>;
type Vector<E> = View<f64, 1, <E as ExecutionSpace>::Memory>;

/// Builds the rows of the matrix and of the right-hand side that belong to `points`.
fn equations<E: ExecutionSpace>(
    exec: &E,
    n: usize,
    points: Range<usize>,
) -> AnyResult<(Matrix<E>, Vector<E>)> {
    let mut entries = Triplets::new(points.len(), n * n)?;
    for (row, point) in points.clone().enumerate() {
        // On an edge this entry is the whole equation, 4 u = 0.
        entries.push(row, point, 4.0)?;
        if !is_edge(n, point) {
            for neighbour in [point - n, point + n, point - 1, point + 1] {
                // A neighbour on an edge is zero. Leaving it out keeps the matrix symmetric.
                if !is_edge(n, neighbour) {
                    entries.push(row, neighbour, -1.0)?;
                }
            }
        }
    }
    let heat: Vec<f64> = points.map(|point| heat_at(n, point)).collect();
    Ok((CsrMatrix::from_host(exec, &entries.to_csr()?)?, exec.view_from_slice("heat", &heat)?))
}

/// Returns the temperatures and the number of iterations.
fn solve<E: ExecutionSpace>(
    exec: &E,
    matrix: &impl SparseOperator<f64, E>,
    heat: &Vector<E>,
) -> AnyResult<(Vector<E>, usize)> {
    let multigrid = Multigrid::new(exec, matrix)?;
    let mut options = Options::default();
    options.tolerance = 1e-9;
    let mut u = exec.new_view("u", heat.len())?;
    let outcome = Solver::cg(exec, matrix, &multigrid)?.solve(heat, &mut u, &options)?;
    if !outcome.converged() {
        return Err(format!("the solve failed: {}", outcome.status).into());
    }
    Ok((u, outcome.iterations))
}

/// Solves for the whole plate in this process.
struct Plate {
    n: usize,
}

impl Visitor for Plate {
    type Output = AnyResult<Vec<f64>>;

    fn visit<E: ExecutionSpace>(self, exec: E) -> Self::Output {
        let (matrix, heat) = equations(&exec, self.n, 0..self.n * self.n)?;
        let (u, iterations) = solve(&exec, &matrix, &heat)?;
        println!("{iterations} iterations on {}", E::NAME);
        Ok(u.to_vec()?)
    }
}

/// Reads the backend and the number of points along an edge from the command line.
fn arguments() -> AnyResult<(BackendName, usize)> {
    let backend = std::env::args().nth(1).map_or(Ok(BackendName::Threads), |name| name.parse())?;
    let n = std::env::args().nth(2).map_or(Ok(128), |number| number.parse())?;
    if !(3..=4096).contains(&n) {
        return Err("an edge must have from 3 to 4096 points".into());
    }
    Ok((backend, n))
}

/// Solves for this rank's rows. Rank 0 gets all temperatures, and the other ranks get none.
#[cfg(feature = "mpi")]
struct DistributedPlate<'a> {
    world: &'a granum_mpi::Communicator,
    n: usize,
}

#[cfg(feature = "mpi")]
impl Visitor for DistributedPlate<'_> {
    type Output = AnyResult<Vec<f64>>;

    fn visit<E: ExecutionSpace>(self, exec: E) -> Self::Output {
        let Self { world, n } = self;
        let partition = granum_solvers::Partition::even(world, n * n);
        let (rows, heat) = equations(&exec, n, partition.own_rows())?;
        let matrix = granum_solvers::DistributedMatrix::new(&exec, world, rows)?;
        let (u, iterations) = solve(&exec, &matrix, &heat)?;
        if world.rank() == 0 {
            println!("{iterations} iterations on {}, ranks: {}", E::NAME, world.size());
        }
        Ok(partition.gather(&u)?)
    }
}

#[cfg(feature = "mpi")]
fn temperatures(backend: BackendName, n: usize) -> AnyResult<Vec<f64>> {
    let world = granum_mpi::Communicator::world()?;
    // The ranks on one machine divide its cores among them.
    granum::initialize(granum::Settings::new().num_threads(world.threads()))?;
    let result = backend.visit(DistributedPlate { world: &world, n });
    result.unwrap_or_else(|error| Err(error.into())).inspect_err(|error| {
        // If this rank only returned the error, the others could wait for it forever.
        eprintln!("error on rank {}: {error}", world.rank());
        world.abort(1)
    })
}

#[cfg(not(feature = "mpi"))]
fn temperatures(backend: BackendName, n: usize) -> AnyResult<Vec<f64>> {
    backend.visit(Plate { n })?
}

/// The number of bands of temperature on each side of zero.
const BANDS: i32 = 12;

/// Draws the plate: red where it is hotter than its edges, and blue where it is colder.
fn picture(n: usize, u: &[f64]) -> String {
    let extreme = u.iter().fold(0.0, |most, u| u.abs().max(most));
    let band_of = |u: &f64| (u / extreme * f64::from(BANDS)).round() as i32;
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='512' height='512' \
         viewBox='0 -0.5 {n} {n}' shape-rendering='crispEdges'>\n"
    );
    for band in -BANDS..=BANDS {
        let strength = f64::from(band.abs()) / f64::from(BANDS);
        let fading = if band < 0 { [2.2, 1.0, 0.35] } else { [0.25, 1.3, 2.6] };
        let [r, g, b] = fading.map(|rate: f64| (250.0 * (-1.5 * rate * strength).exp()) as u8);
        svg += &format!("<path stroke='#{r:02x}{g:02x}{b:02x}' d='");
        for (y, row) in u.chunks(n).enumerate() {
            // One horizontal line covers each run of points that are in this band or a hotter one.
            let mut x = 0;
            for run in row.chunk_by(|a, b| (band_of(a) >= band) == (band_of(b) >= band)) {
                if band_of(&run[0]) >= band {
                    svg += &format!("M{x} {y}h{}", run.len());
                }
                x += run.len();
            }
        }
        svg += "'/>\n";
    }
    svg + "</svg>\n"
}

fn main() -> AnyResult<()> {
    let (backend, n) = arguments()?;
    let u = temperatures(backend, n)?;
    if !u.is_empty() {
        assert!(imbalance(n, &u).abs() < 1e-5);
        println!("the hottest point has {:.4}", u.iter().copied().fold(0.0, f64::max));
        if let Some(path) = std::env::args().nth(3) {
            std::fs::write(path, picture(n, &u))?;
        }
    }
    Ok(())
}
