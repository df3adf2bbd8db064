//! Adaptive Simpson quadrature with a `TaskPool`. Each task integrates one interval. If its error
//! estimate is too large, the task spawns a task for each half, and runs again later to add their
//! integrals.

mod support;

use granum::prelude::*;
use granum::tasks::{TaskPool, task};

/// Evaluates a spectrum of Lorentzian lines at `x`. Each line is given by its centre and its
/// half-width, and has unit area.
#[device]
fn spectrum(lines: Read<[f64; 2], 1>, x: f64) -> f64 {
    let mut sum = 0.0;
    for k in 0..lines.len() {
        let [centre, width] = lines[k];
        sum += width / ((x - centre) * (x - centre) + width * width);
    }
    sum / std::f64::consts::PI
}

#[device]
fn simpson(low: f64, high: f64, function: impl Fn(f64) -> f64) -> f64 {
    (high - low) / 6.0 * (function(low) + 4.0 * function(low.midpoint(high)) + function(high))
}

/// Integrates the spectrum over `interval`, with an error of about `tolerance` per unit of length.
fn integrate<E: ExecutionSpace>(
    exec: &E,
    pool: &mut TaskPool<E, [f64; 2], f64>,
    lines: &ConstView<[f64; 2], 1, E::Memory>,
    interval: [f64; 2],
    tolerance: f64,
) -> Result<f64> {
    pool.run(
        exec,
        "quadrature",
        interval,
        task!(|task| {
            // On its second run, the task adds the results of the two tasks that it spawned.
            if task.round() == 1 {
                return task.finish(task.result(0) + task.result(1));
            }
            let [low, high] = task.state();
            let middle = low.midpoint(high);
            let rule = |low: f64, high: f64| simpson(low, high, |x| spectrum(lines, x));
            let halves = rule(low, middle) + rule(middle, high);
            let error = (halves - rule(low, high)) / 15.0;
            if error.abs() <= tolerance * (high - low) {
                return task.finish(halves + error);
            }
            task.spawn([low, middle]);
            task.spawn([middle, high]);
            task.respawn([low, high])
        }),
    )
}

pub(crate) fn run<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let lines = [[0.2, 0.05], [0.55, 1e-3], [0.9, 1e-2]];
    let on_device = exec.view_from_slice("lines", &lines)?;
    let mut pool = TaskPool::new(exec, "intervals", 1 << 14)?;
    let found = integrate(exec, &mut pool, &on_device, [0.0, 1.0], 1e-8)?;

    // The exact integral is known, because the antiderivative of a line is an arctangent.
    let angle =
        |[centre, width]: [f64; 2]| ((1.0 - centre) / width).atan() + (centre / width).atan();
    let exact = lines.into_iter().map(angle).sum::<f64>() / std::f64::consts::PI;
    assert!((found - exact).abs() < 1e-8, "{found}, not {exact}");
    println!("the integral is {found:.9}, from at most {} intervals at once", pool.most_used());
    Ok(())
}

support::main!(run);
