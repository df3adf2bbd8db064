//! Generates the inputs and computes the checksums. Both depend only on logical indices, so they
//! are the same for every layout.

use granum::prelude::*;

pub(crate) type V<T, const R: usize, E> = View<T, R, <E as ExecutionSpace>::Memory>;

#[device]
pub(crate) fn hash(i: usize, seed: u64) -> u64 {
    let mut z = (i as u64 + (seed << 40)).wrapping_add(0x9e3779b97f4a7c15);
    z = (z ^ (z >> 30)).wrapping_mul(0xbf58476d1ce4e5b9);
    z = (z ^ (z >> 27)).wrapping_mul(0x94d049bb133111eb);
    z ^ (z >> 31)
}

#[device]
pub(crate) fn uniform(i: usize, seed: u64, lo: f64, hi: f64) -> f64 {
    lo + (hi - lo) * ((hash(i, seed) >> 11) as f64 / 9007199254740992.0)
}

#[device]
pub(crate) fn weigh(i: usize, x: f64) -> f64 {
    (1 + i % 13) as f64 * x.abs()
}

pub(crate) fn random1<E: ExecutionSpace, T: Real>(
    exec: &E,
    n: usize,
    seed: u64,
    lo: f64,
    hi: f64,
) -> Result<V<T, 1, E>> {
    let mut a = exec.new_view::<T, 1>("random1", n)?;
    exec.parallel_for("random1", 0..n, kernel!(|i| a[i] = uniform(i, seed, lo, hi).cast::<T>()))?;
    Ok(a)
}

pub(crate) fn fill2<E: ExecutionSpace>(
    exec: &E,
    mut a: V<f64, 2, E>,
    seed: u64,
    lo: f64,
    hi: f64,
) -> Result<V<f64, 2, E>> {
    let [n, m] = a.extents();
    exec.parallel_for(
        "fill2",
        MdRange::new([0..n, 0..m]),
        kernel!(|[i, j]| a[[i, j]] = uniform(i * m + j, seed, lo, hi)),
    )?;
    Ok(a)
}

pub(crate) fn random2<E: ExecutionSpace>(
    exec: &E,
    extents: [usize; 2],
    seed: u64,
    lo: f64,
    hi: f64,
) -> Result<V<f64, 2, E>> {
    fill2(exec, exec.new_view("random2", extents)?, seed, lo, hi)
}

pub(crate) fn random3<E: ExecutionSpace, T: Real>(
    exec: &E,
    [n, m, l]: [usize; 3],
    seed: u64,
    lo: f64,
    hi: f64,
) -> Result<V<T, 3, E>> {
    let mut a = exec.new_view::<T, 3>("random3", [n, m, l])?;
    exec.parallel_for(
        "random3",
        MdRange::new([0..n, 0..m, 0..l]),
        kernel!(|[i, j, k]| {
            a[[i, j, k]] = uniform((i * m + j) * l + k, seed, lo, hi).cast::<T>();
        }),
    )?;
    Ok(a)
}

pub(crate) fn check1<E: ExecutionSpace, T: Number>(exec: &E, a: &V<T, 1, E>) -> Result<f64> {
    exec.parallel_reduce("check1", 0..a.len(), Sum, kernel!(|i| weigh(i, a[i].cast::<f64>())))
}

pub(crate) fn check2<E: ExecutionSpace>(exec: &E, a: &V<f64, 2, E>) -> Result<f64> {
    let [n, m] = a.extents();
    exec.parallel_reduce(
        "check2",
        MdRange::new([0..n, 0..m]),
        Sum,
        kernel!(|[i, j]| weigh(i * m + j, a[[i, j]])),
    )
}

#[allow(unused_braces, reason = "the benchmark keeps its wording")]
pub(crate) fn check3<E: ExecutionSpace, T: Real>(exec: &E, a: &V<T, 3, E>) -> Result<f64> {
    let [n, m, l] = a.extents();
    exec.parallel_reduce(
        "check3",
        MdRange::new([0..n, 0..m, 0..l]),
        Sum,
        kernel!(|[i, j, k]| { weigh((i * m + j) * l + k, a[[i, j, k]].cast::<f64>()) }),
    )
}
