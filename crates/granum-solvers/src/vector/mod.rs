//! Level-1 BLAS operations on vectors, which are Views of rank 1.
//!
//! If the vectors differ in length, an operation returns [`Error::LengthMismatch`] and writes
//! nothing. Only the operations that return a number wait for the device. A dot product conjugates
//! its first vector. To copy or fill a vector, use [`ExecutionSpace::deep_copy`] or
//! [`ExecutionSpace::fill`].
//!
//! ```
//! use granum::prelude::*;
//! use granum_solvers::vector;
//!
//! let exec = Threads::new()?;
//! let x = exec.view_from_slice("x", &[1.0_f64, 2.0])?;
//! let mut y = exec.view_from_slice("y", &[1.0, 0.0])?;
//! vector::axpy(&exec, 2.0, &x, &mut y)?;
//! assert_eq!(vector::norm(&exec, &y)?, 5.0);
//! # Ok::<(), granum_solvers::Error>(())
//! ```

mod several;

use granum::prelude::*;
use granum::{Body, Kernel, RunsOn};

pub use self::several::{multi_axpy, multi_dot};
use crate::{Error, Field, Partition};

/// Returns the dot product `xᴴ y`.
///
/// # Errors
///
/// Returns [`Error::LengthMismatch`] if the vectors differ in length, or [`Error::Granum`] if a
/// kernel fails.
pub fn dot<E: ExecutionSpace, T: Field>(
    exec: &E,
    x: &ConstView<T, 1, E::Memory>,
    y: &ConstView<T, 1, E::Memory>,
) -> Result<T, Error> {
    check_length("dot", y, x.len())?;
    Ok(exec.parallel_reduce("dot", 0..x.len(), Sum, kernel!(|i| x[i].conjugate() * y[i]))?)
}

/// Computes `result = xᴴ y`, without waiting for the device.
///
/// # Errors
///
/// Returns [`Error::LengthMismatch`] if the vectors differ in length, or [`Error::Granum`] if a
/// kernel fails.
pub fn dot_into<E: ExecutionSpace, T: Field>(
    exec: &E,
    x: &ConstView<T, 1, E::Memory>,
    y: &ConstView<T, 1, E::Memory>,
    result: &mut View<T, 0, E::Memory>,
) -> Result<(), Error> {
    check_length("dot", y, x.len())?;
    let term = kernel!(|i| x[i].conjugate() * y[i]);
    Ok(exec.parallel_reduce_into("dot", 0..x.len(), Sum, result, term)?)
}

/// Computes `results = [xᴴ y, xᴴ x]` in one pass, without waiting for the device.
///
/// # Errors
///
/// Returns [`Error::LengthMismatch`] if the vectors differ in length, or [`Error::Granum`] if a
/// kernel fails.
pub fn dot_and_square_into<E: ExecutionSpace, T: Field>(
    exec: &E,
    x: &ConstView<T, 1, E::Memory>,
    y: &ConstView<T, 1, E::Memory>,
    results: &mut View<[T; 2], 0, E::Memory>,
) -> Result<(), Error> {
    check_length("dot", y, x.len())?;
    let terms = kernel!(|i| [x[i].conjugate() * y[i], T::from_real(x[i].squared_magnitude())]);
    Ok(exec.parallel_reduce_into("dot and square", 0..x.len(), Sum, results, terms)?)
}

/// Returns the 2-norm of `x`. The result is correct even if the squares of the elements would
/// overflow or underflow.
///
/// The norm is NaN if any element is NaN.
///
/// # Errors
///
/// Returns [`Error::Granum`] if a kernel fails.
pub fn norm<E: ExecutionSpace, T: Field>(
    exec: &E,
    x: &ConstView<T, 1, E::Memory>,
) -> Result<T::Real, Error> {
    Partition::whole(x.len()).norm(exec, x)
}

/// Computes `x = a x`.
///
/// # Errors
///
/// Returns [`Error::Granum`] if a kernel fails.
pub fn scale<E: ExecutionSpace, T: Field>(
    exec: &E,
    a: T,
    x: &mut View<T, 1, E::Memory>,
) -> Result<(), Error> {
    Ok(exec.parallel_for("scale", 0..x.len(), kernel!(|i| x[i] *= a))?)
}

/// Computes `y = a x + y`.
///
/// # Errors
///
/// Returns [`Error::LengthMismatch`] if the vectors differ in length, or [`Error::Granum`] if a
/// kernel fails.
pub fn axpy<E: ExecutionSpace, T: Field>(
    exec: &E,
    a: T,
    x: &ConstView<T, 1, E::Memory>,
    y: &mut View<T, 1, E::Memory>,
) -> Result<(), Error> {
    check_length("axpy", y, x.len())?;
    Ok(exec.parallel_for("axpy", 0..x.len(), kernel!(|i| y[i] += a * x[i]))?)
}

/// Computes `y = a x + b y`. As in the BLAS, `y` is not read if `b` is zero.
///
/// # Errors
///
/// Returns [`Error::LengthMismatch`] if the vectors differ in length, or [`Error::Granum`] if a
/// kernel fails.
pub fn axpby<E: ExecutionSpace, T: Field>(
    exec: &E,
    a: T,
    x: &ConstView<T, 1, E::Memory>,
    b: T,
    y: &mut View<T, 1, E::Memory>,
) -> Result<(), Error> {
    check_length("axpby", y, x.len())?;
    if b.vanishes() {
        return scaled_copy(exec, a, x, y);
    }
    Ok(exec.parallel_for("axpby", 0..x.len(), kernel!(|i| y[i] = a * x[i] + b * y[i]))?)
}

fn scaled_copy<E: ExecutionSpace, T: Field>(
    exec: &E,
    a: T,
    x: &ConstView<T, 1, E::Memory>,
    y: &mut View<T, 1, E::Memory>,
) -> Result<(), Error> {
    Ok(exec.parallel_for("scaled copy", 0..x.len(), kernel!(|i| y[i] = a * x[i]))?)
}

/// Computes `w = a x + b y`. `w` may be a clone of `x` or of `y`. If `b` is zero, `y` is not read.
///
/// # Errors
///
/// Returns [`Error::LengthMismatch`] if the vectors differ in length, or [`Error::Granum`] if a
/// kernel fails.
pub fn waxpby<E: ExecutionSpace, T: Field>(
    exec: &E,
    a: T,
    x: &ConstView<T, 1, E::Memory>,
    b: T,
    y: &ConstView<T, 1, E::Memory>,
    w: &mut View<T, 1, E::Memory>,
) -> Result<(), Error> {
    check_length("waxpby", y, x.len())?;
    check_length("waxpby", w, x.len())?;
    if b.vanishes() {
        return scaled_copy(exec, a, x, w);
    }
    Ok(exec.parallel_for("waxpby", 0..x.len(), kernel!(|i| w[i] = a * x[i] + b * y[i]))?)
}

/// Computes `y = a x + y` and then `result = zᴴ y`, in one pass. `z` may be a clone of `y`.
///
/// # Errors
///
/// Returns [`Error::LengthMismatch`] if the vectors differ in length, or [`Error::Granum`] if a
/// kernel fails.
pub fn axpy_dot_into<E: ExecutionSpace, T: Field>(
    exec: &E,
    a: T,
    x: &ConstView<T, 1, E::Memory>,
    y: &mut View<T, 1, E::Memory>,
    z: &ConstView<T, 1, E::Memory>,
    result: &mut View<T, 0, E::Memory>,
) -> Result<(), Error> {
    check_length("axpy", y, x.len())?;
    check_length("dot", z, x.len())?;
    let term = kernel!(|i| {
        y[i] += a * x[i];
        z[i].conjugate() * y[i]
    });
    Ok(exec.parallel_reduce_into("axpy and dot", 0..x.len(), Sum, result, term)?)
}

/// Computes the elementwise product `w[i] = x[i] y[i]`. `w` may be a clone of `x` or of `y`.
///
/// # Errors
///
/// Returns [`Error::LengthMismatch`] if the vectors differ in length, or [`Error::Granum`] if a
/// kernel fails.
pub fn multiply<E: ExecutionSpace, T: Field>(
    exec: &E,
    x: &ConstView<T, 1, E::Memory>,
    y: &ConstView<T, 1, E::Memory>,
    w: &mut View<T, 1, E::Memory>,
) -> Result<(), Error> {
    check_length("multiply", y, x.len())?;
    check_length("multiply", w, x.len())?;
    Ok(exec.parallel_for("multiply", 0..x.len(), kernel!(|i| w[i] = x[i] * y[i]))?)
}

/// Returns the indices below `count` for which `test` is true, in increasing order (stream
/// compaction). `test` is evaluated several times for each index.
pub(crate) fn select<E: ExecutionSpace>(
    exec: &E,
    label: &str,
    count: usize,
    test: Kernel<usize, bool, impl Body<usize, bool> + RunsOn<E> + Copy>,
) -> Result<View<u32, 1, E::Memory>> {
    let passes = kernel!(|i: usize| usize::from(test.call(i)));
    let mut selected =
        exec.new_view(label, exec.parallel_reduce("count", 0..count, Sum, passes)?)?;
    let list = selected.shared();
    let passes = kernel!(|i: usize| usize::from(test.call(i)));
    let add = kernel!(|i, before, passes| {
        if passes == 1usize {
            list[before] = i as u32;
        }
    });
    exec.parallel_scan("select", 0..count, Sum, passes, add)?;
    Ok(selected)
}

pub(crate) fn check_length<T: Element>(
    operation: &'static str,
    vector: &ConstView<T, 1, impl MemorySpace>,
    expected: usize,
) -> Result<(), Error> {
    let found = vector.len();
    if found == expected {
        return Ok(());
    }
    Err(Error::LengthMismatch { operation, vector: vector.label().to_owned(), expected, found })
}

/// Returns an error if `output` overlaps `input`. An operation needs this check if it reads `input`
/// at other indices than it writes, or reads it after writing.
pub(crate) fn check_distinct<T: Element, M: MemorySpace>(
    operation: &'static str,
    input: &ConstView<T, 1, M>,
    output: &ConstView<T, 1, M>,
) -> Result<(), Error> {
    if output.overlaps(input) {
        return Err(Error::SameVector { operation, vector: output.label().to_owned() });
    }
    Ok(())
}
