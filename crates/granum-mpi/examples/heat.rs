//! Solves the heat equation in the unit cube on any number of ranks, and compares the result with
//! the exact solution.
//!
//! ```sh
//! cargo build --release --features runtime --example heat
//! mpirun -np 4 target/release/examples/heat [BACKEND [INTERVALS]]
//! ```
//!
//! The example solves on one grid, and then on grids that are two and four times as fine. The error
//! converges at second order.

use std::error::Error;
use std::f64::consts::PI;
use std::ops::Range;
use std::{env, mem};

use granum::prelude::*;
use granum::{BackendName, Settings, Visitor};
use granum_mpi::{Communicator, Decomposition, Halo, Stencil};

/// The time step divided by the square of the grid spacing. The explicit scheme is stable up to a
/// ratio of 1/6.
const RATIO: f64 = 1.0 / 8.0;

fn main() -> Result<(), Box<dyn Error>> {
    let world = Communicator::world()?;
    if let Err(error) = run(&world) {
        eprintln!("error on rank {}: {error}", world.rank());
        world.abort(1);
    }
    Ok(())
}

fn run(world: &Communicator) -> Result<(), Box<dyn Error>> {
    granum::initialize(Settings::new().num_threads(world.threads()))?;
    let mut arguments = env::args().skip(1);
    let backend =
        arguments.next().map_or(Ok(BackendName::best_available()), |name| name.parse())?;
    let intervals = arguments.next().map_or(Ok(16), |number| number.parse())?;
    let errors = backend.visit(Study { world, intervals })??;
    if world.rank() == 0 {
        println!("{} ranks on {backend}\nintervals  error       order", world.size());
        println!("{intervals:<11}{:.4e}", errors[0]);
        for (level, pair) in (1..).zip(errors.windows(2)) {
            println!(
                "{:<11}{:<12.4e}{:.3}",
                intervals << level,
                pair[1],
                (pair[0] / pair[1]).log2()
            );
        }
    }
    Ok(())
}

/// A convergence study, which returns the largest error on each of the three grids.
pub(crate) struct Study<'a> {
    pub(crate) world: &'a Communicator,
    pub(crate) intervals: usize,
}

impl Visitor for Study<'_> {
    type Output = Result<Vec<f64>, granum_mpi::Error>;

    fn visit<E: ExecutionSpace>(self, exec: E) -> Self::Output {
        let Self { world, intervals } = self;
        let steps = (intervals * intervals).div_ceil(4);
        (0..3).map(|level| error(&exec, world, intervals << level, steps << (2 * level))).collect()
    }
}

fn error<E: ExecutionSpace>(
    exec: &E,
    world: &Communicator,
    intervals: usize,
    steps: usize,
) -> Result<f64, granum_mpi::Error> {
    // The grid consists of the interior points. The ghost points on the walls stay at zero.
    let grid = Decomposition::new(world, [intervals.saturating_sub(1); 3])?;
    let mut halo = Halo::new(exec, &grid, 1, Stencil::Star)?;
    let mut u = halo.new_view("u")?;
    let mut next = halo.new_view("next")?;
    let h = 1.0 / intervals as f64;
    let start = kernel!(|[i, j, k]| u[[i, j, k]] = mode([i, j, k], h));
    exec.parallel_for("start", MdRange::new(grid.owned()), start)?;

    let interior = halo.interior();
    let rim = halo.rim();
    for _ in 0..steps {
        halo.exchange_during(&mut u, |own| step(exec, own, &mut next, interior.clone()))?;
        for points in &rim {
            step(exec, &u, &mut next, points.clone())?;
        }
        mem::swap(&mut u, &mut next);
    }

    let decay = (-3.0 * PI * PI * steps as f64 * RATIO * h * h).exp();
    let distance = kernel!(|[i, j, k]| (u[[i, j, k]] - decay * mode([i, j, k], h)).abs());
    let own = exec.parallel_reduce("error", MdRange::new(grid.owned()), Max, distance)?;
    world.all_reduce_value(own, Max)
}

fn step<E: ExecutionSpace>(
    exec: &E,
    u: &ConstOffsetView<f64, 3, E::Memory>,
    next: &mut OffsetView<f64, 3, E::Memory>,
    points: [Range<isize>; 3],
) -> Result<()> {
    let diffuse = kernel!(|[i, j, k]| {
        let around = u[[i - 1, j, k]] + u[[i + 1, j, k]] + u[[i, j - 1, k]] + u[[i, j + 1, k]];
        let around = around + u[[i, j, k - 1]] + u[[i, j, k + 1]];
        next[[i, j, k]] = u[[i, j, k]] + RATIO * (around - 6.0 * u[[i, j, k]]);
    });
    exec.parallel_for("diffuse", MdRange::new(points), diffuse)
}

/// The most slowly decaying eigenmode of the cube, which keeps its shape as it decays.
#[device]
fn mode(point: [isize; 3], h: f64) -> f64 {
    let wave = |index: isize| (PI * (index + 1) as f64 * h).sin();
    wave(point[0]) * wave(point[1]) * wave(point[2])
}
