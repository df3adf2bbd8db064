//! The tests that each driver must pass: shuffles, barriers, atomics, parameters, adopted streams,
//! timestamps and compile errors.

use std::ptr;
use std::time::Duration;

use space_device::{Driver, MemoryKind};

use crate::bench::{Bench, GROUP_SIZE};

const GROUPS: usize = 3;
const THREADS: usize = GROUPS * GROUP_SIZE;

fn assert_each_thread_gives<D: Driver>(
    bench: &Bench<D>,
    kernel: &str,
    expected: impl Fn(usize) -> usize,
) {
    let expected: Vec<_> = (0..THREADS).map(|item| expected(item) as u32).collect();
    assert_eq!(bench.run::<u32>(kernel, GROUPS, &[0], THREADS), expected);
}

pub(crate) fn a_shuffle_reaches_every_lane_of_the_wavefront<D: Driver>(bench: &Bench<D>) {
    let lanes = bench.lanes();
    assert_each_thread_gives(bench, "rotate", |item| item - item % lanes + (item + 37) % lanes);
}

pub(crate) fn shuffles_and_barriers_sum_a_group<D: Driver>(bench: &Bench<D>) {
    let sum = |item: usize| (item - item % GROUP_SIZE..).take(GROUP_SIZE).sum();
    assert_each_thread_gives(bench, "sum_groups", sum);
}

pub(crate) fn one_wavefront_may_shuffle_while_the_others_end<D: Driver>(bench: &Bench<D>) {
    let lanes = bench.lanes();
    let sum = |item| if item % GROUP_SIZE / lanes == 1 { lanes } else { 1 };
    assert_each_thread_gives(bench, "sum_one_wavefront", sum);
}

pub(crate) fn atomics_lose_no_update<D: Driver>(bench: &Bench<D>) {
    let totals = bench.run::<u64>("add_up", GROUPS, &[0], 10);
    let n = THREADS as u64;
    assert_eq!(totals[..4], [3 * n, (3 * n) << 32, n, n << 32]);
    assert_eq!(totals[4..6], [(n as f32 / 2.0).to_bits().into(), (n as f64 / 4.0).to_bits()]);
    assert_eq!(totals[6..], [(0..n).sum(); 4], "an addition gives the value from before it");
}

pub(crate) fn the_largest_parameter_arrives_whole<D: Driver>(bench: &Bench<D>) {
    let words: Vec<_> = (1..D::PARAMETER_LIMIT as u64 / 8).map(|word| !word).collect();
    let groups = words.len().div_ceil(GROUP_SIZE);
    assert_eq!(bench.run::<u64>("echo", groups, &words, words.len()), words);
}

pub(crate) fn an_adopted_stream_shares_its_order<D: Driver>(bench: &Bench<D>) {
    let driver = &bench.driver;
    let ones = [1u8; 64];
    let native = driver.native_stream(&bench.stream);
    assert_ne!(native, ptr::null_mut());
    let memory = driver.allocate(MemoryKind::Device, ones.len()).unwrap();
    let to = (memory.as_ptr(), MemoryKind::Device);
    let from = (ones.as_ptr(), MemoryKind::Host);
    // SAFETY: `native` is this driver's own stream. `ones` and `memory` have 64 bytes each, and
    // stay valid until `take` has waited for that stream. The stream is destroyed only after that
    // wait, and is not used again.
    unsafe {
        let adopted = driver.adopt_stream(native).unwrap();
        assert_eq!(driver.native_stream(&adopted), native);
        driver.copy(&bench.stream, to, from, ones.len()).unwrap();
        driver.zero(&adopted, memory.as_ptr(), 32).unwrap();
        assert_eq!(bench.take::<u8>(memory, ones.len()), [[0; 32], [1; 32]].concat());
        driver.destroy_native_stream(native).unwrap();
    }
}

pub(crate) fn timestamps_of_two_streams_have_one_clock<D: Driver>(bench: &Bench<D>) {
    const BYTES: usize = 1 << 20;
    assert!(D::TIMESTAMPS);
    let driver = &bench.driver;
    let other = driver.new_stream().unwrap();
    let memory = driver.allocate(MemoryKind::Device, BYTES).unwrap();
    // SAFETY: `memory` has `BYTES` bytes. It is freed only after `other`, which waits for the first
    // stream, has been synchronised. Each timestamp comes from this driver, and is destroyed once,
    // after its last use.
    unsafe {
        let first = driver.timestamp(&bench.stream).unwrap();
        driver.zero(&bench.stream, memory.as_ptr(), BYTES).unwrap();
        let second = driver.timestamp(&bench.stream).unwrap();
        driver.destroy_timestamp(driver.timestamp(&bench.stream).unwrap()).unwrap();
        driver.wait_for(&other, &bench.stream).unwrap();
        driver.zero(&other, memory.as_ptr(), BYTES).unwrap();
        let third = driver.timestamp(&other).unwrap();
        let early = driver.elapsed(first, third).unwrap();
        if D::devices().unwrap()[0].name.ends_with("on the processor") {
            assert_eq!(early, None, "the lazy streams have not run");
        }
        driver.synchronize(&other).unwrap();
        let part = driver.elapsed(first, second).unwrap().unwrap();
        let whole = driver.elapsed(first, third).unwrap().unwrap();
        assert!(Duration::ZERO < part && part < whole, "{part:?} of {whole:?}");
        for timestamp in [first, second, third] {
            driver.destroy_timestamp(timestamp).unwrap();
        }
        driver.free(MemoryKind::Device, memory).unwrap();
    }
}

pub(crate) fn a_failed_compilation_gives_the_log<D: Driver>(bench: &Bench<D>) {
    let error = bench.driver.compile(&bench.source("no_such_kernel", 1)).unwrap_err().to_string();
    assert!(error.contains("_ERROR_COMPILATION") && error.contains("no_such_kernel"), "{error}");
}
