//! The measurements of `granum-solvers`. It prints `name<TAB>figure` for each, on `threads` or `cuda`,
//! as its first argument says. The second picks a part.

#![allow(dead_code, reason = "it uses a part of the example and of the tests' problems")]

#[path = "../../../../crates/granum-solvers/examples/elasticity/main.rs"]
mod elasticity;
mod multigrid;
#[path = "../../../../crates/granum-solvers/tests/support/problems.rs"]
mod problems;
mod product;
mod reassembly;
#[path = "../timing.rs"]
mod timing;

use granum::prelude::*;

type Failure = Box<dyn std::error::Error>;

fn measure<E: ExecutionSpace>(exec: &E, part: &str) -> Result<(), Failure> {
    match part {
        "iterations" => multigrid::iterations(exec),
        "elasticity" => multigrid::elasticity(exec),
        "times" => multigrid::times(exec),
        "big" => {
            use granum_solvers::*;
            let side: usize = std::env::var("SIDE")?.parse()?;
            let start = std::time::Instant::now();
            let a = poisson::<E, f64>(exec, side)?;
            let m = Multigrid::new(exec, &a)?;
            let mut cg = Solver::cg(exec, &a, &m)?;
            let mut x = exec.new_view("x", a.rows())?;
            let mut b = exec.new_view("b", a.rows())?;
            exec.fill(&mut x, 1.0)?;
            a.spmv(exec, &x, &mut b)?;
            exec.fill(&mut x, 0.0)?;
            exec.fence("setup")?;
            let setup = start.elapsed();
            let o = cg.solve(&b, &mut x, &Options::default())?;
            println!(
                "{setup:.3?} {:.3?} {} {} {:.2} {:?}",
                start.elapsed(),
                o.iterations,
                o.converged(),
                granum::allocation::usage::<E::Memory>().high_water_mark as f64
                    / (12.0 * a.entry_count() as f64 + 4.0 * a.rows() as f64),
                m.levels().iter().map(|l| (l.rows, l.entries / l.rows)).collect::<Vec<_>>()
            );
            Ok(())
        }
        "product" => product::run(exec),
        "reassembly" => reassembly::run(exec),
        _ => Err("the parts are iterations, elasticity, times, product and reassembly".into()),
    }
}

fn main() -> Result<(), Failure> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    match &arguments[..] {
        [backend, part] if backend == "threads" => measure(&Threads::new()?, part),
        #[cfg(feature = "cuda")]
        [backend, part] if backend == "cuda" => measure(&granum::Cuda::new()?, part),
        _ => Err("name a backend that is built, threads or cuda, and a part".into()),
    }
}
