//! Measures whether kernels on two instances (streams) run concurrently when they write parts of
//! one allocation.
//!
//! Two kernels on disjoint halves should take as long as one kernel. If the halves share an
//! element, the kernels must run in order, and should take twice as long.

mod support;

use std::time::Instant;

use granum::prelude::*;

/// Launches a long-running kernel that has too few work items to fill a GPU.
fn iterate<E: ExecutionSpace>(exec: &E, x: &mut View<f64, 1, E::Memory>) -> Result<()> {
    exec.parallel_for(
        "iterate",
        0..x.len(),
        kernel!(|i| {
            let mut value = x[i];
            for _ in 0..200_000 {
                value = value * value * 0.5 + 0.25;
            }
            x[i] = value;
        }),
    )
}

fn run<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let instances = [exec.new_instance()?, exec.new_instance()?];
    let x = exec.new_view("x", 512)?;
    let arrangements = [
        ("one kernel", vec![x.subview(..256)?]),
        ("disjoint halves", vec![x.subview(..256)?, x.subview(256..)?]),
        ("even and odd", vec![x.subview((0..512).step_by(2))?, x.subview((1..512).step_by(2))?]),
        ("one element shared", vec![x.subview(..256)?, x.subview(255..511)?]),
    ];
    for (name, mut parts) in arrangements {
        let mut times = Vec::new();
        for _ in 0..9 {
            let start = Instant::now();
            instances.iter().zip(&mut parts).try_for_each(|(exec, part)| iterate(exec, part))?;
            granum::fence("timing")?;
            times.push(start.elapsed());
        }
        times.sort();
        println!("{name}\t{} µs", times[4].as_micros());
    }
    Ok(())
}

support::main!(run);
