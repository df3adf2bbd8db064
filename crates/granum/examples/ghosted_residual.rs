//! The residual of a reaction-diffusion system on one patch of a 2-D structured grid. The patch has
//! a ring of ghost points, and `OffsetView`s let the kernel index it with global coordinates.

mod support;

use bytemuck::{Pod, Zeroable};
use granum::prelude::*;

#[derive(Clone, Copy, Pod, Zeroable, Value)]
#[repr(C)]
struct Species {
    u: f64,
    v: f64,
}

fn residual<E: ExecutionSpace>(
    exec: &E,
    h: f64,
    x: &ConstOffsetView<Species, 2, E::Memory>,
    f: &mut OffsetView<Species, 2, E::Memory>,
) -> Result<()> {
    let patch = MdRange::new(f.ranges());
    let point = kernel!(|[j, i]| {
        let here = x[[j, i]];
        let west = x[[j, i - 1]];
        let east = x[[j, i + 1]];
        let south = x[[j - 1, i]];
        let north = x[[j + 1, i]];
        let reaction = here.u * here.v * here.v;
        f[[j, i]].u = (west.u + east.u + south.u + north.u - 4.0 * here.u) / (h * h) - reaction;
        f[[j, i]].v = (west.v + east.v + south.v + north.v - 4.0 * here.v) / (h * h) + reaction;
    });
    exec.parallel_for("residual", patch, point)
}

pub(crate) fn run<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let h = 0.125;
    let mut x = OffsetView::new("x", [-1..21, 9..48])?;
    let mut f = OffsetView::new("f", [0..20, 10..47])?;
    let state = kernel!(|[j, i]| {
        let s = i as f64 * h;
        let t = j as f64 * h;
        x[[j, i]] = Species { u: s * s + t * t, v: s * t * t };
    });
    exec.parallel_for("state", MdRange::new([-1..21, 9..48]), state)?;
    residual(exec, h, &x, &mut f)?;

    // The second differences of these polynomials equal their Laplacians, and no operation here
    // rounds, so the comparison can be exact.
    let host = f.to_host()?;
    let host = host.read()?;
    for (j, i) in (0..20).flat_map(|j| (10..47).map(move |i| (j, i))) {
        let s = f64::from(i) * h;
        let t = f64::from(j) * h;
        let reaction = (s * s + t * t) * (s * t * t).powi(2);
        assert_eq!((host[[j, i]].u, host[[j, i]].v), (4.0 - reaction, 2.0 * s + reaction));
    }
    println!("the residual is exact at all 740 points");
    Ok(())
}

support::main!(run);
