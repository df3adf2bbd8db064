//! Sparse matrices and iterative solvers built on Granum, for any execution space, in `f32`, `f64`
//! or complex numbers. With the `mpi` feature, the same solvers run on a matrix that is distributed
//! among MPI ranks.
//!
//! ```
//! use granum::prelude::*;
//! use granum_solvers::{Jacobi, Options, Solver, poisson};
//!
//! let exec = Threads::new()?;
//! let matrix = poisson(&exec, 4)?;
//! let b = exec.view_from_slice("b", &[1.0; 64])?;
//! let mut x = exec.new_view("x", 64)?;
//!
//! let jacobi = Jacobi::new(&exec, &matrix)?;
//! let outcome = Solver::cg(&exec, &matrix, &jacobi)?.solve(&b, &mut x, &Options::default())?;
//! assert!(outcome.converged() && outcome.relative_residual <= 1e-8);
//! # Ok::<(), granum_solvers::Error>(())
//! ```

#![forbid(unsafe_code)]

mod assembled;
mod csr;
#[cfg(feature = "mpi")]
mod distributed;
mod error;
mod field;
mod host_csr;
mod host_memory;
pub mod matrix_market;
mod operator;
mod partition;
mod pattern;
mod poisson;
mod preconditioner;
mod product;
mod share;
mod solver;
mod sparse;
mod triplets;
pub mod vector;

pub use assembled::{
    AssembledMatrix, Assembler, AssemblerInKernel, Color, ColorInKernel, Coloring, Dirichlet,
};
pub use csr::CsrMatrix;
#[cfg(feature = "mpi")]
pub use distributed::DistributedMatrix;
pub use error::Error;
pub use field::Field;
pub use host_csr::HostCsr;
pub use operator::Operator;
pub use partition::Partition;
pub use pattern::SparsityPattern;
pub use poisson::{LARGEST_POISSON_SIDE, poisson, poisson_rows};
pub use preconditioner::{
    Chebyshev, CoarsestSolve, Ilu, IncompleteCholesky, Jacobi, LevelSize, Multigrid,
    MultigridOptions, Preconditioner, rigid_body_modes,
};
pub use product::SparseProduct;
pub use solver::{Options, Outcome, Progress, Solver, Status};
pub use sparse::{SparseMatrix, SparseOperator};
pub use triplets::Triplets;
