//! Measures `granum-solvers`.
//!
//! `granum-measure-solvers BACKEND PART` prints `name<TAB>figure` for each measurement of one part.
//! The backend is `threads` or `cuda`.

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
