//! Molecular dynamics of screened charges in an open box, with cell lists. Particles that leave the
//! box are removed, and new particles enter through one face.

mod support;

use bytemuck::{Pod, Zeroable};
use granum::AppendList;
use granum::algorithms::{Binning, Grid, Random};
use granum::math::{SpecialFunctions, Vector};
use granum::prelude::*;

const SIDE: f64 = 8.0;
const CUTOFF: f64 = 2.0;
/// The inverse of the screening length.
const SCREENING: f64 = 1.5;
const STEP: f64 = 0.05;
const STEPS: u32 = 10;
/// The number of particles at the start.
const AT_FIRST: u32 = 216;
/// The number of particles that enter in each step.
const ARRIVALS: u32 = 4;

#[derive(Clone, Copy, Debug, Pod, Value, Zeroable)]
#[repr(C)]
struct Particle {
    position: Vector<f64, 3>,
    velocity: Vector<f64, 3>,
    charge: f64,
    id: u64,
}

#[device]
impl Particle {
    /// Creates a particle. The initial particles start near the points of a lattice, and those that
    /// arrive later start just inside one face of the box.
    fn new(id: u32) -> Self {
        let mut random = Random::new(7, u64::from(id));
        let jitter = Vector::<f64, 3>::from_fn(|_| random.uniform::<f64>() - 0.5);
        let site = Vector([id / 36, id / 6 % 6, id % 6].map(|k| (f64::from(k) + 0.5) * SIDE / 6.0));
        let mut position = site + 0.4 * jitter;
        let mut velocity = Vector::from_fn(|_| 6.0 * (random.uniform::<f64>() - 0.5));
        if id >= AT_FIRST {
            position[0] = 0.01;
            velocity[0] = 2.0;
        }
        Self {
            position,
            velocity,
            charge: if id.is_multiple_of(3) { -1.0 } else { 1.0 },
            id: u64::from(id),
        }
    }

    /// The force of the potential `q q' erfc(a r) / r`, which is the short-range part of an Ewald sum.
    fn force_from(self, other: Self) -> Vector<f64, 3> {
        let offset = self.position - other.position;
        let distance = offset.norm();
        if self.id == other.id || distance >= CUTOFF {
            return Vector::zeros();
        }
        let x = SCREENING * distance;
        let strength = x.erfc() + std::f64::consts::FRAC_2_SQRT_PI * x * (-x * x).exp();
        offset * (self.charge * other.charge * strength / distance.powi(3))
    }
}

/// Moves the particles by one step, and appends those that stay in the box to `next`.
fn advance<E: ExecutionSpace>(
    exec: &E,
    grid: Grid<f64, 3>,
    cells: &mut Binning<E>,
    particles: &ConstView<Particle, 1, E::Memory>,
    next: &mut AppendList<Particle, E::Memory>,
) -> Result<()> {
    cells.bin_by(exec, particles.len(), kernel!(|i| grid.bin(particles[i].position.0)))?;
    let starts = cells.offsets();
    let order = cells.permutation().indices();
    let survivors = next.appender();
    let push = kernel!(|place| {
        let mut particle: Particle = particles[order[place]];
        let [x, y, z] = grid.cell(particle.position.0);
        let force: Vector<f64, 3> = (0..27u32)
            .map(|k| [x + k / 9, y + k / 3 % 3, z + k % 3].map(|along| along.wrapping_sub(1)))
            .map(|cell| grid.bin_of_cell(cell))
            .filter(|&bin| bin != u32::MAX)
            .map(|bin| {
                let members = order.subview(starts[bin]..starts[bin + 1]);
                members.iter().map(|&j| particle.force_from(particles[j])).sum::<Vector<f64, 3>>()
            })
            .sum();
        particle.velocity += STEP * force;
        particle.position += STEP * particle.velocity;
        if grid.contains(particle.position.0) {
            survivors.push(particle);
        }
    });
    exec.parallel_for("push", 0..particles.len(), push)
}

fn inject<E: ExecutionSpace>(
    exec: &E,
    list: &mut AppendList<Particle, E::Memory>,
    ids: std::ops::Range<u32>,
) -> Result<()> {
    let list = list.appender();
    exec.parallel_for("inject", ids, kernel!(|id| _ = list.push(Particle::new(id))))
}

fn arrivals(step: u32) -> std::ops::Range<u32> {
    AT_FIRST + step * ARRIVALS..AT_FIRST + (step + 1) * ARRIVALS
}

pub(crate) fn run<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let grid = Grid::new([0.0; 3], [SIDE; 3], [(SIDE / CUTOFF) as u32; 3])?;
    let mut cells = Binning::new(exec, grid.bin_count())?;
    let capacity = arrivals(STEPS).start as usize;
    let mut present = AppendList::new(exec, "particles", capacity)?;
    let mut next = AppendList::new(exec, "particles", capacity)?;
    inject(exec, &mut present, 0..AT_FIRST)?;
    for step in 0..STEPS {
        next.clear(exec)?;
        let particles = present.view()?;
        advance(exec, grid, &mut cells, &particles, &mut next)?;
        inject(exec, &mut next, arrivals(step))?;
        std::mem::swap(&mut present, &mut next);
    }

    let mut found = present.view()?.to_vec()?;
    found.sort_by_key(|particle| particle.id);
    let expected = over_all_pairs();
    assert!(
        found.iter().map(|particle| particle.id).eq(expected.iter().map(|particle| particle.id))
    );
    for (found, expected) in found.iter().zip(&expected) {
        let error = (found.position - expected.position).norm()
            + (found.velocity - expected.velocity).norm();
        assert!(error < 1e-6, "{found:?}, not {expected:?}");
    }
    let departed = capacity - found.len();
    assert!(departed > 0 && found.iter().any(|particle| particle.id >= u64::from(AT_FIRST)));
    println!("{} particles entered and {departed} left", STEPS * ARRIVALS);
    Ok(())
}

/// Computes the reference result over all pairs, without cell lists. It evaluates `erfc` by
/// Simpson's rule, and differentiates the potential numerically.
fn over_all_pairs() -> Vec<Particle> {
    let potential = |r: f64| {
        let width = SCREENING * r / 200.0;
        let weight = |k: u32| if k == 0 || k == 200 { 1.0 } else { f64::from(2 + k % 2 * 2) };
        let area: f64 =
            (0..=200).map(|k| weight(k) * (-(f64::from(k) * width).powi(2)).exp()).sum();
        (1.0 - 2.0 / std::f64::consts::PI.sqrt() * area * width / 3.0) / r
    };
    let mut particles: Vec<_> = (0..AT_FIRST).map(Particle::new).collect();
    for step in 0..STEPS {
        let before = particles.clone();
        for particle in &mut particles {
            for other in before.iter().filter(|other| other.id != particle.id) {
                let offset = [0, 1, 2].map(|k| particle.position.0[k] - other.position.0[k]);
                let r = offset.iter().map(|part| part * part).sum::<f64>().sqrt();
                if r < CUTOFF {
                    let slope = (potential(r * 1.00001) - potential(r * 0.99999)) / (2e-5 * r);
                    let kick = -STEP * particle.charge * other.charge * slope / r;
                    (0..3).for_each(|k| particle.velocity.0[k] += kick * offset[k]);
                }
            }
            (0..3).for_each(|k| particle.position.0[k] += STEP * particle.velocity.0[k]);
        }
        particles.retain(|particle| particle.position.0.iter().all(|x| (0.0..=SIDE).contains(x)));
        particles.extend(arrivals(step).map(Particle::new));
    }
    particles
}

support::main!(run);
