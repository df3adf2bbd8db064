//! Runs the examples of the `granum` crate as tests. Each example checks its own results.

#![allow(clippy::duplicate_mod, dead_code, reason = "each is also a program, with its own `main`")]

use granum::ExecutionSpace;

use crate::harness::Case;

macro_rules! examples {
    ($($name:ident = $path:literal,)*) => {
        $(#[path = $path] mod $name;)*

        pub(crate) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
            vec![$(Case::new(module_path!(), stringify!($name), $name::run::<E>)),*]
        }
    };
}

examples! {
    adaptive_quadrature = "../../../crates/granum/examples/adaptive_quadrature.rs",
    breadth_first_search = "../../../crates/granum/examples/breadth_first_search.rs",
    compaction = "../../../crates/granum/examples/compaction.rs",
    eight_dots = "../../../crates/granum/examples/eight_dots.rs",
    ghosted_residual = "../../../crates/granum/examples/ghosted_residual.rs",
    lennard_jones = "../../../crates/granum/examples/lennard_jones.rs",
    molecular_dynamics = "../../../crates/granum/examples/molecular_dynamics.rs",
    newton = "../../../crates/granum/examples/newton.rs",
    red_black = "../../../crates/granum/examples/red_black.rs",
    team_spmv = "../../../crates/granum/examples/team_spmv.rs",
    tiled_matmul = "../../../crates/granum/examples/tiled_matmul.rs",
    triangular_solve = "../../../crates/granum/examples/triangular_solve.rs",
    petsc_vector = "../../../crates/granum/examples/petsc_vector.rs",
}
