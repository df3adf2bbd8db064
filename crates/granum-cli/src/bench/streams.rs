//! The benchmarks on long vectors: streaming kernels, sorting, and copies to and from the host.

use std::mem::replace;

use anyhow::{Result, ensure};
use granum::algorithms;
use granum::prelude::*;

use super::check;
use super::random::{self, mix, uniform};
use super::timing::Timing;

const KERNEL: Timing = Timing { samples: 15, batch: 3 };
const SLOW: Timing = Timing { samples: 5, batch: 1 };

pub(super) fn triad<E: ExecutionSpace>(exec: &E, n: usize) -> Result<f64> {
    let mut a = exec.new_view::<f64, 1>("a", n)?;
    let b = random::vector(exec, "b", n, 1)?;
    let c = random::vector(exec, "c", n, 2)?;
    let time = KERNEL
        .median(|| exec.parallel_for("triad", 0..n, kernel!(|i| a[i] = b[i] + 0.4 * c[i])))?;
    drop((b, c));
    check::elements(&a, |i| uniform(1, n, i) + 0.4 * uniform(2, n, i))?;
    Ok(time)
}

pub(super) fn dot<E: ExecutionSpace>(exec: &E, n: usize) -> Result<f64> {
    let b = random::vector(exec, "b", n, 1)?;
    let c = random::vector(exec, "c", n, 2)?;
    let mut sum = 0.0;
    let time = KERNEL.median(|| {
        exec.parallel_reduce("dot", 0..n, Sum, kernel!(|i| b[i] * c[i])).map(|total| sum = total)
    })?;
    check::value(sum, (0..n).map(|i| uniform(1, n, i) * uniform(2, n, i)).sum())?;
    Ok(time)
}

pub(super) fn scan<E: ExecutionSpace>(exec: &E, n: usize) -> Result<f64> {
    let keys = keys(exec, n)?;
    let mut sums = exec.new_view::<i64, 1>("sums", n)?;
    let time = Timing { samples: 11, batch: 1 }.median(|| {
        let emit = kernel!(|i, before, _| sums[i] = before);
        exec.parallel_scan("scan", 0..n, Sum, kernel!(|i| keys[i]), emit).map(drop)
    })?;
    let expected = (0..n).scan(0, |sum, i| Some(replace(sum, *sum + key(i) as i64)));
    ensure!(sums.to_vec()?.into_iter().eq(expected), "the sums are not those of the keys");
    Ok(time)
}

/// Times a sort. Each sample must first regenerate the unsorted keys, so the time of that step is
/// measured separately and subtracted.
pub(super) fn sort<E: ExecutionSpace>(exec: &E, n: usize) -> Result<f64> {
    let mut keys = exec.new_view::<u32, 1>("keys", n)?;
    let timing = Timing { samples: 3, batch: 1 };
    let refill = |keys: &mut View<u32, 1, E::Memory>| {
        exec.parallel_for("keys", 0..n, kernel!(|i| keys[i] = mix(i as u64) as u32))
    };
    let making = timing.median(|| refill(&mut keys))?;
    let time =
        timing.median(|| refill(&mut keys).and_then(|()| algorithms::sort(exec, &mut keys)))?;
    let mut expected: Vec<_> = (0..n).map(|i| mix(i as u64) as u32).collect();
    expected.sort_unstable();
    ensure!(keys.to_vec()? == expected, "the keys are not in order");
    Ok(time - making)
}

pub(super) fn histogram<E: ExecutionSpace>(exec: &E, n: usize) -> Result<f64> {
    let keys = keys(exec, n)?;
    let mut bins = exec.new_view::<u32, 1>("bins", 256)?;
    let counts = bins.scatter();
    let time =
        SLOW.median(|| exec.parallel_for("histogram", 0..n, kernel!(|i| counts.add(keys[i], 1))))?;

    let mut expected = [0; 256];
    (0..n).for_each(|i| expected[key(i)] += SLOW.calls() as u32);
    ensure!(bins.to_vec()? == expected, "the bins do not hold the counts of the keys");
    Ok(time)
}

fn keys<E: ExecutionSpace>(exec: &E, n: usize) -> Result<View<i64, 1, E::Memory>> {
    let mut keys = exec.new_view("keys", n)?;
    exec.parallel_for("keys", 0..n, kernel!(|i| keys[i] = key(i) as i64))?;
    Ok(keys)
}

#[device]
fn key(index: usize) -> usize {
    (mix(index as u64) & 255) as usize
}

pub(super) fn upload<E: ExecutionSpace>(exec: &E, n: usize) -> Result<f64> {
    let mut a = exec.new_view::<f64, 1>("a", n)?;
    let host = View::<f64, 1, HostSpace>::from_slice("host", &random::values(n, 1))?;
    let time = SLOW.median(|| exec.deep_copy(&mut a, &host))?;
    drop(host);
    check::elements(&a, |i| uniform(1, n, i))?;
    Ok(time)
}

pub(super) fn download<E: ExecutionSpace>(exec: &E, n: usize) -> Result<f64> {
    let b = random::vector(exec, "b", n, 1)?;
    let mut host = b.mirror()?;
    let time = SLOW.median(|| exec.deep_copy(&mut host, &b))?;
    drop(b);
    check::elements(&host, |i| uniform(1, n, i))?;
    Ok(time)
}
