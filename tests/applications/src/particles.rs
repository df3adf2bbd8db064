//! Kernels of particle methods.

use bytemuck::{Pod, Zeroable};
use granum::prelude::*;

use crate::Row;
use crate::data::{check1, check2, random1, random2, uniform};
use crate::timing::median_us;

/// Computes the gravitational forces between all pairs of bodies.
pub(crate) fn nbody_f32<E: ExecutionSpace>(exec: &E, small: bool) -> Row {
    let n: usize = if small { 2500 } else { 40000 };
    let x = random1::<E, f32>(exec, n, 1, -1.0, 1.0)?;
    let y = random1::<E, f32>(exec, n, 2, -1.0, 1.0)?;
    let z = random1::<E, f32>(exec, n, 3, -1.0, 1.0)?;
    let mass = random1::<E, f32>(exec, n, 4, 0.5, 1.5)?;
    let mut ax = exec.new_view::<f32, 1>("ax", n)?;
    let mut ay = exec.new_view::<f32, 1>("ay", n)?;
    let mut az = exec.new_view::<f32, 1>("az", n)?;
    let us = median_us(exec, 2, || {
        exec.parallel_for(
            "nbody",
            0..n,
            kernel!(|i| {
                let (xi, yi, zi) = (x[i], y[i], z[i]);
                let (mut fx, mut fy, mut fz) = (0.0f32, 0.0f32, 0.0f32);
                for j in 0..n {
                    let (dx, dy, dz) = (x[j] - xi, y[j] - yi, z[j] - zi);
                    let inv = (dx * dx + dy * dy + dz * dz + 1e-3).rsqrt();
                    let s = mass[j] * inv * inv * inv;
                    fx += s * dx;
                    fy += s * dy;
                    fz += s * dz;
                }
                ax[i] = fx;
                ay[i] = fy;
                az[i] = fz;
            }),
        )
    })?;
    Ok((us, check1(exec, &ax)? + check1(exec, &ay)? + check1(exec, &az)?))
}

#[derive(Clone, Copy, Pod, Zeroable, Value)]
#[repr(C)]
struct Particle {
    x: f64,
    y: f64,
    vx: f64,
    vy: f64,
    vz: f64,
    w: f64,
}

#[device]
fn bilinear(f: Read<f64, 2>, i: usize, j: usize, s: f64, t: f64) -> f64 {
    (1.0 - s) * ((1.0 - t) * f[[i, j]] + t * f[[i, j + 1]])
        + s * ((1.0 - t) * f[[i + 1, j]] + t * f[[i + 1, j + 1]])
}

#[device]
fn periodic(mut x: f64, length: f64) -> f64 {
    if x < 0.0 {
        x += length;
    }
    if x >= length {
        x -= length;
    }
    x
}

/// Moves the particles of a particle-in-cell code with the Boris push, and deposits their charge on
/// the grid.
pub(crate) fn pic_push_deposit<E: ExecutionSpace>(exec: &E, small: bool) -> Row {
    let (n, g): (usize, usize) = if small { (150_000, 128) } else { (8_000_000, 512) };
    let (length, dt) = (g as f64, 0.1f64);
    let ex = random2(exec, [g + 1, g + 1], 1, -0.5, 0.5)?;
    let ey = random2(exec, [g + 1, g + 1], 2, -0.5, 0.5)?;
    let bz = random2(exec, [g + 1, g + 1], 3, 0.5, 1.5)?;
    let mut rho = exec.new_view::<f64, 2>("rho", [g + 1, g + 1])?;
    let mut particles = exec.new_view::<Particle, 1>("particles", n)?;
    exec.parallel_for(
        "load",
        0..n,
        kernel!(|k| {
            particles[k] = Particle {
                x: uniform(k, 4, 0.0, length),
                y: uniform(k, 5, 0.0, length),
                vx: uniform(k, 6, -1.0, 1.0),
                vy: uniform(k, 7, -1.0, 1.0),
                vz: uniform(k, 8, -1.0, 1.0),
                w: uniform(k, 9, 0.5, 1.5),
            };
        }),
    )?;
    let us = median_us(exec, 2, || {
        exec.fill(&mut rho, 0.0)?;
        let charge = rho.atomic();
        exec.parallel_for(
            "push",
            0..n,
            kernel!(|k| {
                let mut p = particles[k];
                let (i, j) = (p.x as usize, p.y as usize);
                let (s, t) = (p.x - i as f64, p.y - j as f64);
                let (hx, hy) =
                    (0.5 * dt * bilinear(ex, i, j, s, t), 0.5 * dt * bilinear(ey, i, j, s, t));
                let (tx, ty, tz) = (0.05 * dt, 0.1 * dt, 0.5 * dt * bilinear(bz, i, j, s, t));
                let f = 2.0 / (1.0 + tx * tx + ty * ty + tz * tz);
                let (mx, my, mz) = (p.vx + hx, p.vy + hy, p.vz);
                let (px, py, pz) =
                    (mx + my * tz - mz * ty, my + mz * tx - mx * tz, mz + mx * ty - my * tx);
                p.vx = mx + f * (py * tz - pz * ty) + hx;
                p.vy = my + f * (pz * tx - px * tz) + hy;
                p.vz = mz + f * (px * ty - py * tx);
                p.x = periodic(p.x + dt * p.vx, length);
                p.y = periodic(p.y + dt * p.vy, length);
                particles[k] = p;
                let (i, j) = (p.x as usize, p.y as usize);
                let (s, t) = (p.x - i as f64, p.y - j as f64);
                charge.add([i, j], p.w * (1.0 - s) * (1.0 - t));
                charge.add([i, j + 1], p.w * (1.0 - s) * t);
                charge.add([i + 1, j], p.w * s * (1.0 - t));
                charge.add([i + 1, j + 1], p.w * s * t);
            }),
        )
    })?;
    Ok((us, check2(exec, &rho)?))
}
