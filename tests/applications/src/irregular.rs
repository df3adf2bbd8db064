//! Kernels whose memory accesses depend on their data.

use granum::prelude::*;

use crate::Row;
use crate::data::{check1, hash, random2, random3, uniform};
use crate::timing::median_us;

#[device]
fn lcg(state: &mut u64) -> f64 {
    *state = state.wrapping_mul(2806196910506780709).wrapping_add(1) & 0x7fff_ffff_ffff_ffff;
    *state as f64 / 9223372036854775808.0
}

/// Looks up cross sections as a Monte Carlo transport code does. Each lookup makes several binary
/// searches.
pub(crate) fn xs_lookup<E: ExecutionSpace>(exec: &E, small: bool) -> Row {
    let lookups: usize = if small { 8000 } else { 1_000_000 };
    let (nuclides, points, materials) = (68usize, 11303usize, 12usize);
    let mut energy = exec.new_view::<f64, 2>("energy", [nuclides, points])?;
    exec.parallel_for(
        "energy",
        MdRange::new([0..nuclides, 0..points]),
        kernel!(|[k, g]| {
            energy[[k, g]] =
                (g as f64 + uniform(k * points + g, 1, -0.4, 0.4)) / (points - 1) as f64;
        }),
    )?;
    let xs = random3::<E, f64>(exec, [nuclides, points, 5], 2, 0.0, 1.0)?;
    let density = random2(exec, [materials, 16], 3, 0.0, 1.0)?;
    let mut count = exec.new_view::<i32, 1>("count", materials)?;
    let mut member = exec.new_view::<i32, 2>("member", [materials, 16])?;
    exec.parallel_for(
        "materials",
        0..materials,
        kernel!(|m| {
            count[m] = 4 + m as i32;
            for j in 0..16 {
                member[[m, j]] = (hash(m * 16 + j, 4) % nuclides as u64) as i32;
            }
        }),
    )?;
    let mut total = 0.0;
    let us = median_us(exec, 2, || {
        total = exec.parallel_reduce(
            "lookup",
            0..lookups,
            Sum,
            kernel!(|i| {
                let mut state = hash(i, 5);
                let e = lcg(&mut state);
                let m = ((lcg(&mut state) * materials as f64) as usize).min(materials - 1);
                let mut sigma = [0.0f64; 5];
                for j in 0..count[m] as usize {
                    let k = member[[m, j]] as usize;
                    let (mut lo, mut hi) = (0, points - 1);
                    while hi - lo > 1 {
                        let mid = (lo + hi) / 2;
                        if energy[[k, mid]] > e { hi = mid } else { lo = mid }
                    }
                    let f = (e - energy[[k, lo]]) / (energy[[k, hi]] - energy[[k, lo]]);
                    for c in 0..5 {
                        sigma[c] += density[[m, j]]
                            * (xs[[k, lo, c]] + f * (xs[[k, hi, c]] - xs[[k, lo, c]]));
                    }
                }
                sigma[0] + 2.0 * sigma[1] + 3.0 * sigma[2] + 4.0 * sigma[3] + 5.0 * sigma[4]
            }),
        )?;
        Ok(())
    })?;
    Ok((us, total))
}

/// Propagates labels in a graph. Each vertex pushes its label to its neighbours, three quarters of
/// which have an index near its own.
#[allow(clippy::manual_is_multiple_of, reason = "the benchmark keeps its wording")]
pub(crate) fn label_propagation<E: ExecutionSpace>(exec: &E, small: bool) -> Row {
    let n: usize = if small { 100_000 } else { 5_000_000 };
    let mut starts = vec![0i32; n + 1];
    for v in 0..n {
        starts[v + 1] = starts[v] + 4 + (hash(v, 1) % 17) as i32;
    }
    let start = exec.view_from_slice("start", &starts)?;
    let mut target = exec.new_view::<i32, 1>("target", starts[n] as usize)?;
    let mut label = exec.new_view::<i32, 1>("label", n)?;
    let mut next = exec.new_view::<i32, 1>("next", n)?;
    let edges = target.shared();
    exec.parallel_for(
        "graph",
        0..n,
        kernel!(|v| {
            label[v] = (hash(v, 2) % n as u64) as i32;
            for k in start[v]..start[v + 1] {
                let h = hash(k as usize, 3) as usize;
                edges[k] =
                    (if h % 4 == 0 { (h >> 2) % n } else { (v + (h >> 2) % 1000) % n }) as i32;
            }
        }),
    )?;
    let us = median_us(exec, 2, || {
        exec.deep_copy(&mut next, &label)?;
        let least = next.atomic();
        exec.parallel_for(
            "sweep",
            0..n,
            kernel!(|v| {
                let mine = label[v];
                for k in start[v]..start[v + 1] {
                    least.fetch_min(target[k], mine);
                }
            }),
        )
    })?;
    Ok((us, check1(exec, &next)?))
}
