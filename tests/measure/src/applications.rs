//! Times the kernels of the examples `lennard_jones` and `tiled_matmul` at full size.
//! `tests/peers/kokkos_examples.cpp` has their Kokkos counterparts, and prints the same checksums.
#![allow(clippy::duplicate_mod, dead_code, reason = "each is also a program, with its own `main`")]

#[path = "../../../crates/granum/examples/lennard_jones.rs"]
mod lennard_jones;
#[path = "../../../crates/granum/examples/tiled_matmul.rs"]
mod tiled_matmul;

use granum::prelude::*;

use self::lennard_jones::{Atoms, Model};
use crate::row;

const SIDE: i32 = 100;

pub(crate) fn run<E: ExecutionSpace>(exec: &E) -> Result<()> {
    forces(exec)?;
    let matrix = |label| {
        View::<f64, 2, E::Memory>::builder(label, [2048, 2048]).layout(Layout::Right).on(exec)
    };
    let values: Vec<_> = (0..2048 * 2048).map(|at| f64::from(at).sin()).collect();
    let a = matrix("a").copied_from(&values)?;
    let b = matrix("b").copied_from(&values)?;
    let mut c = matrix("c").zeroed()?;
    row("tiled_matmul", 1, || tiled_matmul::multiply(exec, &a, &b, &mut c))?;
    println!(
        "tiled_matmul_sum\t{:.4e}",
        c.to_vec()?.iter().map(|entry| entry * entry).sum::<f64>()
    );
    Ok(())
}

/// Times the forces on a million atoms near the sites of a lattice. An atom's neighbours are those
/// within 2.5 lattice spacings.
fn forces<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let n = SIDE.pow(3) as usize;
    let mut positions = exec.new_view("positions", n)?;
    let mut types = exec.new_view("types", n)?;
    let mut counts = exec.new_view("counts", n)?;
    let mut neighbours = exec.new_view("neighbours", [n, 40])?;
    let place = kernel!(|i: i32| {
        let [x, y, z] = [i % SIDE, i / SIDE % SIDE, i / SIDE / SIDE];
        let mut count = 0;
        let wobble = 0.05 * (i as f64).sin();
        positions[i] = [1.1 * x as f64 + wobble, 1.1 * y as f64 - wobble, 1.1 * z as f64 + wobble];
        types[i] = i as u32 % 2;
        for d in 0..62 {
            let [a, b, c] = [d % 5 - 2, d / 5 % 5 - 2, d / 25 - 2];
            if a * a + b * b + c * c <= 6
                && (x + a).min(y + b).min(z + c) >= 0
                && (x + a).max(y + b) < SIDE
            {
                neighbours[[i, count]] = (i + a + SIDE * (b + SIDE * c)) as u32;
                count += 1;
            }
        }
        counts[i] = count as u32;
    });
    exec.parallel_for("place", 0..SIDE.pow(3), place)?;
    let table = |label| View::builder(label, [2, 2]).on(exec).copied_from(&[4.0, 3.0, 3.0, 2.0]);
    let model = Model {
        repulsion: table("repulsion")?,
        attraction: table("attraction")?,
        cutoff_squared: 6.25,
    };
    let atoms = Atoms { positions, types, counts, neighbours };
    let mut forces = exec.new_view("forces", n)?;
    let mut energy = 0.0;
    row("lennard_jones", 1, || {
        lennard_jones::compute(exec, &model, &atoms, &mut forces)
            .map(|totals| energy = totals.energy)
    })?;
    println!("lennard_jones_sum\t{energy:.4e}");
    Ok(())
}
