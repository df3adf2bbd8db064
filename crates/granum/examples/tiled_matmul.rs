//! A tiled matrix product. Each team computes one tile of the result, and stages tiles of the
//! operands in its scratch memory (shared memory in CUDA's terms).

mod support;

use granum::prelude::*;

const TILE: usize = 32;

pub(crate) fn multiply<E: ExecutionSpace>(
    exec: &E,
    a: &ConstView<f64, 2, E::Memory>,
    b: &ConstView<f64, 2, E::Memory>,
    c: &mut View<f64, 2, E::Memory>,
) -> Result<()> {
    let [m, n] = c.extents();
    let inner = a.extent(1);
    let c = c.shared();
    let tile = |label| Scratch::<f64, 2>::level_0(label, [TILE, TILE]);
    let left = tile("left")?;
    let right = tile("right")?;
    let sums = tile("sums")?;
    let across = n.div_ceil(TILE);
    let product = kernel!(|team: Team| {
        let top = team.league_rank() / across * TILE;
        let side = team.league_rank() % across * TILE;
        for start in (0..inner).step_by(TILE) {
            team.parallel_for(0..TILE * TILE, |at| {
                let i = at / TILE;
                let j = at % TILE;
                let in_a = top + i < m && start + j < inner;
                let in_b = start + i < inner && side + j < n;
                left[[i, j]] = if in_a { a[[top + i, start + j]] } else { 0.0 };
                right[[i, j]] = if in_b { b[[start + i, side + j]] } else { 0.0 };
            });
            team.barrier();
            team.parallel_for(0..TILE * TILE, |at| {
                let i = at / TILE;
                let j = at % TILE;
                let mut sum = 0.0;
                for k in 0..TILE {
                    sum += left[[i, k]] * right[[k, j]];
                }
                sums[[i, j]] += sum;
            });
            team.barrier();
        }
        team.parallel_for(0..TILE * TILE, |at| {
            let i = at / TILE;
            let j = at % TILE;
            if top + i < m && side + j < n {
                c[[top + i, side + j]] = sums[[i, j]];
            }
        });
    });
    exec.parallel_for("matmul", TeamPolicy::new(m.div_ceil(TILE) * across), product)
}

pub(crate) fn run<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let m = 70;
    let inner = 45;
    let n = 33;
    let a: Vec<_> = (0..m * inner).map(|at| (at * 7 % 11) as f64 - 5.0).collect();
    let b: Vec<_> = (0..inner * n).map(|at| (at * 5 % 13) as f64 - 6.0).collect();
    let matrix = |label, extents| View::builder(label, extents).layout(Layout::Right).on(exec);
    let mut c = matrix("c", [m, n]).zeroed()?;
    multiply(
        exec,
        &matrix("a", [m, inner]).copied_from(&a)?.into(),
        &matrix("b", [inner, n]).copied_from(&b)?.into(),
        &mut c,
    )?;
    let entry =
        |at: usize| (0..inner).map(|k| a[at / n * inner + k] * b[k * n + at % n]).sum::<f64>();
    assert!(c.to_vec()?.into_iter().eq((0..m * n).map(entry)));
    println!("all {} entries are right", m * n);
    Ok(())
}

support::main!(run);
