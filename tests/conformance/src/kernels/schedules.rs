//! Tests that every schedule of a kernel produces bitwise identical results and the same errors.
//!
//! Each test prints a hash of its results. The harness runs the test under several schedules, and
//! compares the output.

use std::fmt::Debug;
use std::hash::{DefaultHasher, Hash, Hasher};

use bytemuck::{Pod, Zeroable};
use granum::prelude::*;

use crate::harness::{Case, OUTCOME};
use crate::support::{failure, message};

pub(crate) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    let cases: Vec<_> = cases![[E]: boxes_agree, loops_agree, teams_agree];
    cases.into_iter().map(Case::under_schedules).collect()
}

/// Returns a View of numbers between 0.5 and 1.5 whose sums and products are inexact, so that a
/// change in the order of operations changes the result.
fn data<E: ExecutionSpace, T: granum::Element, const R: usize>(
    exec: &E,
    extents: [usize; R],
    number: fn(f64) -> T,
) -> Result<View<T, R, E::Memory>> {
    let fraction = |position: usize| (position as f64 * std::f64::consts::SQRT_2).fract();
    let numbers = (0..extents.iter().product()).map(|position| number(0.5 + fraction(position)));
    View::builder("data", extents).on(exec).copied_from(&numbers.collect::<Vec<_>>())
}

/// Prints a hash of the outcome's `Debug` text. That text distinguishes each float from every
/// other, so the hash is sensitive to the last bit.
fn print(name: &str, outcome: impl Debug) {
    let mut hasher = DefaultHasher::new();
    format!("{outcome:?}").hash(&mut hasher);
    println!("{OUTCOME} {name}: {:016x}", hasher.finish());
}

#[derive(Clone, Copy, Debug, Pod, Zeroable, Value)]
#[repr(C)]
struct Particle {
    position: [f32; 3],
    charge: f32,
}

fn boxes_agree<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let u = data(exec, [72, 13, 11], |number| number as f32)?;
    let mut v = data(exec, [72, 13, 11], |number| number as f32)?;
    let wave = kernel!(|[i, j, k]| {
        let mut sum = -6.1 * u[[i, j, k]];
        for r in 1..=2 {
            let along = u[[i - r, j, k]] + u[[i + r, j, k]];
            let across = u[[i, j - r, k]] + u[[i, j + r, k]] + u[[i, j, k - r]] + u[[i, j, k + r]];
            sum += (along + across) / r as f32;
        }
        v[[i, j, k]] = 0.3 * sum - v[[i, j, k]];
    });
    exec.parallel_for("wave", MdRange::new([2usize..70, 2..11, 2..9]), wave)?;
    print("wave", v.to_vec()?);

    let terms = 37;
    let a = data(exec, [40, terms], f64::from)?;
    let b = data(exec, [terms, 21], f64::from)?;
    let mut c = data(exec, [40, 21], f64::from)?;
    let product = kernel!(|[i, j]| {
        for k in 0..terms {
            c[[i, j]] += a[[i, k]] * b[[k, j]] * (0.1 * k as f64).cos();
        }
    });
    exec.parallel_for("product", MdRange::new([0..40, 0..21]), product)?;
    print("product", c.to_vec()?);
    Ok(())
}

fn loops_agree<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let n = 203;
    let particle = |number: f64| Particle {
        position: [number, number * number, 1.0 / number].map(|component| component as f32),
        charge: 1.0 - number as f32,
    };
    let particles = data(exec, [n], particle)?;
    let mut moved = data(exec, [n], particle)?;
    let pairs = kernel!(|i| {
        let mut own = moved[i];
        for j in (0..n).rev() {
            let distance = particles[j].position[0] - own.position[1];
            if j == i {
                continue;
            }
            own.charge += particles[j].charge * (distance * distance + 0.1).rsqrt();
        }
        moved[i] = own;
    });
    exec.parallel_for("pairs", 0..n, pairs)?;
    print("pairs", moved.to_vec()?);

    let starts: Vec<_> = (0..=n).map(|row| row * 11 + row * row % 7).collect();
    let mut columns: Vec<_> = (0..starts[n]).map(|entry| (entry * 31 % n) as u32).collect();
    let starts = exec.view_from_slice("starts", &starts)?;
    let values = data(exec, [columns.len()], f64::from)?;
    let x = data(exec, [n], f64::from)?;
    let mut y = exec.new_view::<f64, 1>("y", n)?;
    let mut multiply = |columns: &[u32]| {
        let columns = exec.view_from_slice("columns", columns)?;
        let row = kernel!(|row| {
            for entry in starts[row]..starts[row + 1] {
                y[row] += values[entry] * x[columns[entry]];
            }
            y[row] * x[row]
        });
        exec.parallel_reduce("rows", 0..n, Sum, row)
    };
    print("dot", multiply(&columns)?);
    // Row 100 starts at entry 1104, so it must fail after exactly five additions, even if its loop
    // is unrolled.
    columns[1109] = 500;
    let error = failure(exec, multiply(&columns).map(drop));
    assert_eq!(
        message::<E>(&error),
        "kernel \"rows\" read \"data\" at index 500, but its extent is 203"
    );
    print("the row that fails", y.to_vec()?[100]);
    Ok(())
}

fn teams_agree<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let points = 600;
    let u = data(exec, [3, points], f64::from)?;
    let mut v = exec.new_view::<f64, 2>("v", [3, points + 1])?;
    let out = v.shared();
    let line = Scratch::<f64, 1>::level_0("line", points)?;
    let smooth = kernel!(|team: Team| {
        let e = team.league_rank();
        team.parallel_for(0..points, |at| line[at] = u[[e, at]]);
        team.barrier();
        team.parallel_for(0..512, |at| {
            let mut sum = 0.0;
            for l in 0..8 {
                sum += line[at / 8 * 8 + l] * line[at % 8 + 64 * l];
            }
            out[[e, at]] = sum;
        });
        team.single(|| out[[e, points]] = line[1] * line[2]);
    });
    exec.parallel_for("smooth", TeamPolicy::new(3), smooth)?;
    print("smooth", v.to_vec()?);

    let out = v.shared();
    let norm = kernel!(|team: Team| {
        let e = team.league_rank();
        let sum = team.parallel_reduce(0..points, Sum, |at| u[[e, at]] * u[[e, at]]);
        team.single(|| out[[e, 0]] = sum);
    });
    exec.parallel_for("norm", TeamPolicy::new(3), norm)?;
    print("norm", v.to_vec()?);
    Ok(())
}
