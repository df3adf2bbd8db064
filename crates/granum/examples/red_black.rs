//! Red-black Gauss-Seidel iteration for Poisson's equation. The grid is updated in place: each
//! launch writes the points of one colour and reads only those of the other, so there is no data
//! race.

mod support;

use granum::prelude::*;

fn sweep<E: ExecutionSpace>(exec: &E, u: &mut View<f64, 2, E::Memory>, source: f64) -> Result<()> {
    let [m, n] = u.extents();
    let u = u.shared();
    for colour in 0..2 {
        let relax = kernel!(|[i, j]| {
            if (i + j) % 2 == colour {
                u[[i, j]] =
                    (u[[i - 1, j]] + u[[i + 1, j]] + u[[i, j - 1]] + u[[i, j + 1]] + source) / 4.0;
            }
        });
        exec.parallel_for("relax", MdRange::new([1..m - 1, 1..n - 1]), relax)?;
    }
    Ok(())
}

pub(crate) fn run<E: ExecutionSpace>(exec: &E) -> Result<()> {
    // The boundary holds the exact solution (i² + j²) / 2, and the interior starts at zero. The
    // iteration must converge to the exact solution in the interior too.
    let exact = |i: usize, j: usize| (i * i + j * j) as f64 / 2.0;
    let edge = |(i, j)| if i % 8 == 0 || j % 10 == 0 { exact(i, j) } else { 0.0 };
    let points = || (0..9).flat_map(|i| (0..11).map(move |j| (i, j)));
    let start: Vec<_> = points().map(edge).collect();
    let mut u = View::builder("u", [9, 11]).on(exec).copied_from(&start)?;
    (0..250).try_for_each(|_| sweep(exec, &mut u, -2.0))?;
    let errors = u.to_vec()?.into_iter().zip(points()).map(|(u, (i, j))| (u - exact(i, j)).abs());
    let error: f64 = errors.sum();
    assert!(error < 1e-9, "the error is {error}");
    println!("after 250 sweeps the error is {error:.1e}");
    Ok(())
}

support::main!(run);
