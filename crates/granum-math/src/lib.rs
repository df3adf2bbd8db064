//! Scalar types and small dense matrices that work both on the host and in kernels. Applications
//! use this crate as `granum::math`.
//!
//! [`RealField`] is the trait bound for code that accepts `f32`, `f64`, a [`Dual`] number (for
//! automatic differentiation) or a scalar type of your own. The sizes of [`Vector`] and [`Matrix`]
//! are fixed at compile time, so a kernel can keep them in registers.

mod cholesky;
mod dual;
mod dual_functions;
mod eigen;
mod elements;
mod field;
mod inverse;
mod lu;
mod matrix;
#[cfg(feature = "nalgebra")]
mod nalgebra;
mod operators;
mod vector;

pub use cholesky::Cholesky;
pub use dual::Dual;
pub use eigen::SymmetricEigen;
pub use field::RealField;
pub use granum_ir::{MaxByOrd, MinByOrd, One, ProductByMul, SpecialFunctions, SumByAdd, Zero};
pub use lu::Lu;
pub use matrix::Matrix;
pub use vector::Vector;
