//! The check that reports the first NaN or infinity that a kernel produces and stores.

use granum::prelude::*;
use granum::{Checked, Checks};

use crate::{checked, found};

fn watchful() -> Checked {
    checked().with_checks(Checks::DEFAULT | Checks::NON_FINITE)
}

#[device]
fn sound_speed(pressure: f64) -> f64 {
    (1.4 * pressure).sqrt()
}

#[test]
fn a_negative_pressure_is_traced_to_its_root() -> Result<()> {
    let run = |exec: Checked| {
        let p = exec.view_from_slice("p", &[1.0, 2.0, -0.1, 3.0])?;
        let mut flux = exec.new_view::<f64, 1>("flux", 4)?;
        let update = kernel!(|i| {
            let mut speeds = [0.0; 2];
            speeds[i % 2] = sound_speed(p[i]);
            flux[i] = 0.5 * (speeds[0] + speeds[1]);
        });
        exec.parallel_for("flux", 0..4, update)
    };
    found(run(watchful().new_instance()?), Checks::NON_FINITE)
        .at("flux", &[2])
        .by(&[(&[2], "(1.4 * pressure).sqrt()"), (&[2], "flux[i] =")])
        .saying("wrote NaN")
        .saying("`sqrt`");
    // The check is off by default.
    run(checked())
}

#[test]
fn a_particle_is_at_no_distance_from_itself() -> Result<()> {
    let exec = watchful();
    let mut energy = exec.new_view::<f32, 1>("energy", 3)?;
    let sums = energy.atomic();
    let pairs = kernel!(|[i, j]: [i32; 2]| {
        let potential = 1.0 / (i - j) as f32;
        sums.add(i, potential);
    });
    found(exec.parallel_for("pairs", MdRange::new([1..3, 0..2]), pairs), Checks::NON_FINITE)
        .at("energy", &[1])
        .by(&[(&[1, 1], "1.0 /"), (&[1, 1], "sums.add")])
        .saying("wrote inf");
    Ok(())
}

#[test]
fn a_reduction_gives_an_infinity() -> Result<()> {
    let exec = watchful();
    let growth = kernel!(|i| f64::from(i).exp());
    found(exec.parallel_reduce("growth", 0..800, Max, growth), Checks::NON_FINITE)
        .by(&[(&[710], "exp()")])
        .saying("gave inf as its result");
    // The minimum is finite, and the kernel stores nothing else.
    assert_eq!(exec.parallel_reduce("least", 0..800, Min, growth)?, 1.0);
    found(exec.parallel_reduce("sum", 0..3, Sum, kernel!(|_i| f64::MAX)), Checks::NON_FINITE)
        .saying("the reducer");
    Ok(())
}

#[test]
fn a_nan_passes_from_one_thread_to_its_team() -> Result<()> {
    let exec = watchful();
    let mut entropy = exec.new_view::<f64, 1>("entropy", 1)?;
    let out = entropy.shared();
    let sum = kernel!(|team: Team| {
        let total = team
            .parallel_reduce(0..9, Sum, |k| f64::from(k - 5).abs() * f64::from(k - 5).abs().ln());
        team.single(|| out[0] = total);
    });
    found(exec.parallel_for("entropy", TeamPolicy::new(1), sum), Checks::NON_FINITE)
        .by(&[(&[0], ".ln()"), (&[0], "out[0] = total")]);
    Ok(())
}

#[test]
fn an_infinity_that_was_given_or_is_dropped_is_no_finding() -> Result<()> {
    let exec = watchful();
    let mut x = exec.view_from_slice("x", &[f64::NAN, f64::INFINITY, 0.0, 1.0])?;
    let far = f64::INFINITY;
    exec.parallel_for("pass on", 0..3, kernel!(|i| x[i] = x[i] * 2.0 + (1.0 / x[i]).min(1.0)))?;
    exec.parallel_for("captured", 2..3, kernel!(|i| x[i] = far - x[i]))?;
    exec.parallel_for("literal", 3..4, kernel!(|i| x[i] = f64::INFINITY))?;
    assert_eq!(exec.parallel_reduce("none", 0..0, Min, kernel!(|i| x[i]))?, f64::INFINITY);
    assert_eq!(x.to_vec()?[1..], [f64::INFINITY; 3]);
    Ok(())
}
