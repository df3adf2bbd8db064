//! Lennard-Jones forces over half neighbour lists, with the energy and the virial computed in the
//! same pass. Each pair is visited once, so a work item also adds to its neighbours' forces,
//! through a scatter View.

mod support;

use granum::prelude::*;

/// The potential's coefficients for each pair of atom types.
#[derive(Capture)]
pub(crate) struct Model<T: Real, M: MemorySpace> {
    #[view]
    pub(crate) repulsion: View<T, 2, M>,
    #[view]
    pub(crate) attraction: View<T, 2, M>,
    pub(crate) cutoff_squared: T,
}

#[device]
impl<T: Real, M: MemorySpace> ModelInKernel<'_, T, M> {
    /// Returns the force divided by the distance, and the energy, of a pair of atoms whose squared
    /// distance is `squared`.
    fn pair(self, types: [u32; 2], squared: T) -> (T, T) {
        let sixth = (squared * squared * squared).recip();
        let push = self.repulsion[types] * sixth * sixth;
        let pull = self.attraction[types] * sixth;
        ((12.cast::<T>() * push - 6.cast::<T>() * pull) / squared, push - pull)
    }
}

#[derive(Capture)]
pub(crate) struct Atoms<T: Real, M: MemorySpace> {
    #[view]
    pub(crate) positions: View<[T; 3], 1, M>,
    #[view]
    pub(crate) types: View<u32, 1, M>,
    #[view]
    pub(crate) counts: View<u32, 1, M>,
    /// Row `i` holds the `counts[i]` neighbours of atom `i`. Each pair is listed only once.
    #[view]
    pub(crate) neighbours: View<u32, 2, M>,
}

#[derive(Clone, Copy, Value)]
pub(crate) struct Totals<T: Real> {
    pub(crate) energy: T,
    virial: [T; 6],
}

pub(crate) fn compute<E: ExecutionSpace, T: Real>(
    exec: &E,
    model: &Model<T, E::Memory>,
    atoms: &Atoms<T, E::Memory>,
    forces: &mut View<[T; 3], 1, E::Memory>,
) -> Result<Totals<T>> {
    let n = forces.len();
    let forces = forces.scatter();
    let atom = kernel!(|i| {
        let here = atoms.positions[i];
        let mut force = [T::ZERO; 3];
        let mut totals = Totals { energy: T::ZERO, virial: [T::ZERO; 6] };
        for k in 0..atoms.counts[i] as usize {
            let j = atoms.neighbours[[i, k]];
            let there = atoms.positions[j];
            let [x, y, z] = [here[0] - there[0], here[1] - there[1], here[2] - there[2]];
            let squared = x * x + y * y + z * z;
            if squared < model.cutoff_squared {
                let (f, energy) = model.pair([atoms.types[i], atoms.types[j]], squared);
                force = [force[0] + f * x, force[1] + f * y, force[2] + f * z];
                forces.add(j, [-f * x, -f * y, -f * z]);
                let virial = [x * x * f, y * y * f, z * z * f, x * y * f, x * z * f, y * z * f];
                totals = Sum.join(totals, Totals { energy, virial });
            }
        }
        forces.add(i, force);
        totals
    });
    exec.parallel_reduce("lennard-jones", 0..n, Sum, atom)
}

pub(crate) fn run<E: ExecutionSpace>(exec: &E) -> Result<()> {
    const N: usize = 216;
    let mut random = granum::algorithms::Random::new(1, 0);
    let site = |i: usize| [i % 6, i / 6 % 6, i / 36].map(|c| 1.1 * c as f64);
    let positions: Vec<_> =
        (0..N).map(|i| site(i).map(|c| c + 0.1 * random.uniform::<f64>())).collect();
    let types: Vec<_> = (0..N as u32).map(|i| i % 2).collect();
    let depths = [1.0, 1.5, 1.5, 0.5];
    let sizes = [1.0, 0.8, 0.8, 0.88f64];
    let offset = |i: usize, j: usize| [0, 1, 2].map(|c| positions[i][c] - positions[j][c]);
    let distance = |i, j| offset(i, j).iter().map(|c| c * c).sum::<f64>().sqrt();

    let mut counts = vec![0; N];
    let mut lists = vec![0; N * 64];
    for (i, j) in (0..N).flat_map(|i| (0..i).map(move |j| (i, j))) {
        if distance(i, j) < 2.8 {
            lists[64 * i + counts[i] as usize] = j as u32;
            counts[i] += 1;
        }
    }
    let table = |label, power| {
        let values = [0, 1, 2, 3].map(|pair| 4.0 * depths[pair] * sizes[pair].powi(power));
        View::builder(label, [2, 2]).on(exec).copied_from(&values)
    };
    let repulsion = table("repulsion", 12)?;
    let attraction = table("attraction", 6)?;
    let atoms = Atoms {
        positions: exec.view_from_slice("positions", &positions)?,
        types: exec.view_from_slice("types", &types)?,
        counts: exec.view_from_slice("counts", &counts)?,
        neighbours: View::builder("neighbours", [N, 64]).on(exec).copied_from(&lists)?,
    };
    let mut forces = exec.new_view("forces", N)?;
    let model = Model { repulsion, attraction, cutoff_squared: 6.25 };
    let totals = compute(exec, &model, &atoms, &mut forces)?;

    // The reference visits every pair twice, and differentiates the potential numerically.
    let mut energy = 0.0;
    let mut virial = [0.0; 6];
    let close =
        |found: f64, expected: f64| (found - expected).abs() < 1e-6 * expected.abs().max(1.0);
    for (i, found) in forces.to_vec()?.into_iter().enumerate() {
        let mut force = [0.0; 3];
        for j in (0..N).filter(|j| *j != i && distance(i, *j) < 2.5) {
            let pair = 2 * (i % 2) + j % 2;
            let r = distance(i, j);
            let d = offset(i, j);
            let potential = |r: f64| {
                4.0 * depths[pair] * ((sizes[pair] / r).powi(12) - (sizes[pair] / r).powi(6))
            };
            let slope = (potential(r + 1e-6) - potential(r - 1e-6)) / 2e-6;
            force = [0, 1, 2].map(|c| force[c] - slope * d[c] / r);
            energy += potential(r) / 2.0;
        }
        assert!((0..3).all(|c| close(found[c], force[c])), "atom {i}: {found:?}, not {force:?}");
        for (sum, (a, b)) in virial.iter_mut().zip([(0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2)])
        {
            *sum += positions[i][a] * force[b];
        }
    }
    assert!(close(totals.energy, energy) && (0..6).all(|c| close(totals.virial[c], virial[c])));
    println!("energy {:.6}, virial {:.3?}", totals.energy, totals.virial);
    Ok(())
}

support::main!(run);
