//! Operations on vectors, which are Views of rank 1.
//!
//! Vectors of unequal length are an [`Error::LengthMismatch`], and nothing is written. Only the
//! operations that return a number wait for the device. A dot product conjugates its first vector.
//! To copy or fill a vector, use [`ExecutionSpace::deep_copy`] or [`ExecutionSpace::fill`].

mod several;

use granum::prelude::*;
use granum::{Body, Kernel, RunsOn};

pub use self::several::{multi_axpy, multi_dot};
use crate::{Error, Field, Partition};

/// `xᴴ y`.
pub fn dot<E: ExecutionSpace, T: Field>(
    exec: &E,
    x: &ConstView<T, 1, E::Memory>,
    y: &ConstView<T, 1, E::Memory>,
) -> Result<T, Error> {
    check_length("dot", y, x.len())?;
    Ok(exec.parallel_reduce("dot", 0..x.len(), Sum, kernel!(|i| x[i].conjugate() * y[i]))?)
}

/// `result = xᴴ y`.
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

/// `results = [xᴴ y, xᴴ x]`, in one pass.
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

/// The 2-norm of `x`, also where the squares of its elements overflow or underflow.
///
/// It is NaN if an element is.
pub fn norm<E: ExecutionSpace, T: Field>(
    exec: &E,
    x: &ConstView<T, 1, E::Memory>,
) -> Result<T::Real, Error> {
    Partition::whole(x.len()).norm(exec, x)
}

/// `x = a x`.
pub fn scale<E: ExecutionSpace, T: Field>(
    exec: &E,
    a: T,
    x: &mut View<T, 1, E::Memory>,
) -> Result<(), Error> {
    Ok(exec.parallel_for("scale", 0..x.len(), kernel!(|i| x[i] *= a))?)
}

/// `y = a x + y`.
pub fn axpy<E: ExecutionSpace, T: Field>(
    exec: &E,
    a: T,
    x: &ConstView<T, 1, E::Memory>,
    y: &mut View<T, 1, E::Memory>,
) -> Result<(), Error> {
    check_length("axpy", y, x.len())?;
    Ok(exec.parallel_for("axpy", 0..x.len(), kernel!(|i| y[i] += a * x[i]))?)
}

/// `y = a x + b y`. If `b` is zero, what `y` held does not matter, as in the BLAS.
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

/// `w = a x + b y`. `w` may be either of the others. If `b` is zero, `y` is not read.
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

/// `y = a x + y` and then `result = zᴴ y`, in one pass. `z` may be a clone of `y`.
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

/// `w = x y`, element by element. `w` may be either of the others.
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

/// The indices below `count` that pass `test`, in increasing order. The test runs several times.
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

/// Refuses to write a vector that is read at other indices, or later.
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
