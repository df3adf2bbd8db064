//! Kernels from a hydrodynamics code.

use granum::prelude::*;

use crate::Row;
use crate::data::{check1, random1, random3};
use crate::timing::median_us;

/// Evaluates an equation of state that has many branches.
pub(crate) fn eos_branchy<E: ExecutionSpace>(exec: &E, small: bool) -> Row {
    let n: usize = if small { 300_000 } else { 30_000_000 };
    let vol = random1::<E, f64>(exec, n, 1, 0.5, 1.5)?;
    let delv = random1::<E, f64>(exec, n, 2, -0.1, 0.1)?;
    let e_old = random1::<E, f64>(exec, n, 3, 0.0, 2.0)?;
    let p_old = random1::<E, f64>(exec, n, 4, 0.0, 1.0)?;
    let ql = random1::<E, f64>(exec, n, 5, 0.0, 0.1)?;
    let qq = random1::<E, f64>(exec, n, 6, 0.0, 0.1)?;
    let mut e_new = exec.new_view::<f64, 1>("e", n)?;
    let mut p_new = exec.new_view::<f64, 1>("p", n)?;
    let mut q_new = exec.new_view::<f64, 1>("q", n)?;
    let mut sound = exec.new_view::<f64, 1>("sound", n)?;
    let (e_min, p_cut, v_max, rho0) = (0.01f64, 0.02f64, 1.45f64, 1.1f64);
    let us = median_us(exec, 2, || {
        exec.parallel_for(
            "eos",
            0..n,
            kernel!(|i| {
                let (v, dv) = (vol[i], delv[i]);
                let bvc = 2.0 / 3.0 / v;
                let mut e = (e_old[i] - 0.5 * dv * p_old[i]).max(e_min);
                let mut p = bvc * e;
                if v < 0.8 {
                    let eta = (v / 0.8).cbrt();
                    p += 3.0 * (1.0 - eta) / (eta * eta) * (1.5 * (1.0 - eta)).exp();
                } else if v > 1.2 {
                    p *= (-5.0 * (v - 1.2) * (v - 1.2)).exp();
                }
                if p.abs() < p_cut || v >= v_max {
                    p = 0.0;
                }
                let c2 = (2.0 / 3.0 * e + v * v * bvc * p) / rho0;
                let c = if c2 <= 1e-2 { 0.1 } else { c2.sqrt() };
                let q = if dv > 0.0 { 0.0 } else { c * ql[i] + qq[i] };
                e -= 0.5 * dv * (p + q);
                if e < e_min {
                    e = e_min;
                }
                e_new[i] = e;
                p_new[i] = p;
                q_new[i] = q;
                sound[i] = c;
            }),
        )
    })?;
    Ok((
        us,
        check1(exec, &e_new)?
            + check1(exec, &p_new)?
            + check1(exec, &q_new)?
            + check1(exec, &sound)?,
    ))
}

/// Finds the cell with the smallest stable time step, which is the cell with the largest CFL
/// number.
pub(crate) fn reduce_3d_minloc<E: ExecutionSpace>(exec: &E, small: bool) -> Row {
    let n: usize = if small { 110 } else { 300 };
    let rho = random3::<E, f64>(exec, [n, n, n], 1, 0.5, 1.5)?;
    let p = random3::<E, f64>(exec, [n, n, n], 2, 0.5, 1.5)?;
    let u = random3::<E, f64>(exec, [n, n, n], 3, -1.0, 1.0)?;
    let v = random3::<E, f64>(exec, [n, n, n], 4, -1.0, 1.0)?;
    let w = random3::<E, f64>(exec, [n, n, n], 5, -1.0, 1.0)?;
    let (h, mut least) = (0.01f64, (0.0, 0));
    let us = median_us(exec, 2, || {
        least = exec.parallel_reduce(
            "cfl",
            MdRange::new([0..n, 0..n, 0..n]),
            MinLoc,
            kernel!(|[i, j, k]| {
                let c = (1.4 * p[[i, j, k]] / rho[[i, j, k]]).sqrt();
                let dt =
                    h / (u[[i, j, k]].abs() + v[[i, j, k]].abs() + w[[i, j, k]].abs() + 3.0 * c);
                (dt, (i * n + j) * n + k)
            }),
        )?;
        Ok(())
    })?;
    Ok((us, 1.0 / least.0 + (least.1 % 1009) as f64))
}

/// Runs a step of 1-D Lagrangian hydrodynamics as many small kernels. There are `n` cells between
/// `n + 1` nodes, and both ends are fixed.
pub(crate) fn small_steps<E: ExecutionSpace>(exec: &E, _small: bool) -> Row {
    let n: usize = 16384;
    let zeros = |label, n: usize| exec.new_view::<f64, 1>(label, n);
    let mass = random1::<E, f64>(exec, n, 1, 0.9, 1.1)?;
    let mut e = random1::<E, f64>(exec, n, 2, 2.0, 3.0)?;
    let (mut x, mut u, mut force, mut accel) =
        (zeros("x", n + 1)?, zeros("u", n + 1)?, zeros("force", n + 1)?, zeros("accel", n + 1)?);
    let (mut vol, mut rho, mut p, mut c) =
        (zeros("vol", n)?, zeros("rho", n)?, zeros("p", n)?, zeros("c", n)?);
    let (mut du, mut q, mut work) = (zeros("du", n)?, zeros("q", n)?, zeros("work", n)?);
    exec.parallel_for("nodes", 0..n + 1, kernel!(|i| x[i] = i as f64))?;
    let mut dt = 0.01f64;
    let us = median_us(exec, 20, || {
        exec.parallel_for("volume", 0..n, kernel!(|i| vol[i] = x[i + 1] - x[i]))?;
        exec.parallel_for("density", 0..n, kernel!(|i| rho[i] = mass[i] / vol[i]))?;
        exec.parallel_for("pressure", 0..n, kernel!(|i| p[i] = 0.4 * rho[i] * e[i]))?;
        exec.parallel_for("sound", 0..n, kernel!(|i| c[i] = (1.4 * p[i] / rho[i]).sqrt()))?;
        exec.parallel_for("strain", 0..n, kernel!(|i| du[i] = u[i + 1] - u[i]))?;
        exec.parallel_for(
            "viscosity",
            0..n,
            kernel!(
                |i| q[i] = if du[i] < 0.0 { rho[i] * du[i] * (du[i] - 0.5 * c[i]) } else { 0.0 }
            ),
        )?;
        exec.parallel_for(
            "force",
            1..n,
            kernel!(|i| force[i] = p[i - 1] + q[i - 1] - p[i] - q[i]),
        )?;
        exec.parallel_for(
            "accel",
            1..n,
            kernel!(|i| accel[i] = 2.0 * force[i] / (mass[i - 1] + mass[i])),
        )?;
        exec.parallel_for("velocity", 1..n, kernel!(|i| u[i] += dt * accel[i]))?;
        exec.parallel_for("position", 1..n, kernel!(|i| x[i] += dt * u[i]))?;
        exec.parallel_for("work", 0..n, kernel!(|i| work[i] = (p[i] + q[i]) * (u[i + 1] - u[i])))?;
        exec.parallel_for("energy", 0..n, kernel!(|i| e[i] -= dt * work[i] / mass[i]))?;
        dt = 0.2 * exec.parallel_reduce("dt", 0..n, Min, kernel!(|i| vol[i] / c[i]))?;
        Ok(())
    })?;
    Ok((us, check1(exec, &u)?))
}

/// Runs the kernels of [`small_steps`] as a graph. The time step is stored in a View.
pub(crate) fn small_steps_graph<E: ExecutionSpace>(exec: &E, _small: bool) -> Row {
    let n: usize = 16384;
    let zeros = |label, n: usize| exec.new_view::<f64, 1>(label, n);
    let mass = random1::<E, f64>(exec, n, 1, 0.9, 1.1)?;
    let mut e = random1::<E, f64>(exec, n, 2, 2.0, 3.0)?;
    let mut x = zeros("x", n + 1)?;
    let mut u = zeros("u", n + 1)?;
    let mut force = zeros("force", n + 1)?;
    let mut accel = zeros("accel", n + 1)?;
    let mut vol = zeros("vol", n)?;
    let mut rho = zeros("rho", n)?;
    let mut p = zeros("p", n)?;
    let mut c = zeros("c", n)?;
    let mut du = zeros("du", n)?;
    let mut q = zeros("q", n)?;
    let mut work = zeros("work", n)?;
    exec.parallel_for("nodes", 0..n + 1, kernel!(|i| x[i] = i as f64))?;
    let mut dt = exec.new_view::<f64, 0>("dt", [])?;
    dt.fill(0.01)?;
    let step = exec.record("step", |exec| {
        exec.parallel_for("volume", 0..n, kernel!(|i| vol[i] = x[i + 1] - x[i]))?;
        exec.parallel_for("density", 0..n, kernel!(|i| rho[i] = mass[i] / vol[i]))?;
        exec.parallel_for("pressure", 0..n, kernel!(|i| p[i] = 0.4 * rho[i] * e[i]))?;
        exec.parallel_for("sound", 0..n, kernel!(|i| c[i] = (1.4 * p[i] / rho[i]).sqrt()))?;
        exec.parallel_for("strain", 0..n, kernel!(|i| du[i] = u[i + 1] - u[i]))?;
        exec.parallel_for(
            "viscosity",
            0..n,
            kernel!(
                |i| q[i] = if du[i] < 0.0 { rho[i] * du[i] * (du[i] - 0.5 * c[i]) } else { 0.0 }
            ),
        )?;
        exec.parallel_for(
            "force",
            1..n,
            kernel!(|i| force[i] = p[i - 1] + q[i - 1] - p[i] - q[i]),
        )?;
        exec.parallel_for(
            "accel",
            1..n,
            kernel!(|i| accel[i] = 2.0 * force[i] / (mass[i - 1] + mass[i])),
        )?;
        exec.parallel_for("velocity", 1..n, kernel!(|i| u[i] += dt[[]] * accel[i]))?;
        exec.parallel_for("position", 1..n, kernel!(|i| x[i] += dt[[]] * u[i]))?;
        exec.parallel_for("work", 0..n, kernel!(|i| work[i] = (p[i] + q[i]) * (u[i + 1] - u[i])))?;
        exec.parallel_for("energy", 0..n, kernel!(|i| e[i] -= dt[[]] * work[i] / mass[i]))?;
        exec.parallel_reduce_into("dt", 0..n, Min, &mut dt, kernel!(|i| 0.2 * (vol[i] / c[i])))
    })?;
    let us = median_us(exec, 20, || step.launch())?;
    Ok((us, check1(exec, &u)?))
}
