//! Tests what a profile reports about a kernel besides its time.

use std::time::Duration;

use space_core::*;

use crate::Timed;
use crate::driver::DEVICE;
use crate::run::profile;

const N: usize = 1_000_000;

#[test]
fn the_summary_gives_resources_checks_and_bandwidth() {
    let Some(report) = profile(|| {
        DEVICE.lock().kernel_time = Duration::from_micros(500);
        let exec = Timed::new()?;
        let x = exec.new_view::<f64, 1>("x", N)?;
        let mut y = exec.new_view::<f64, 1>("y", N)?;
        let places = exec.new_view::<usize, 1>("places", N)?;
        for _ in 0..2 {
            exec.parallel_for("axpy", 0..N, kernel!(|i| y[i] += 2.0 * x[i]))?;
        }
        exec.parallel_for("gather", 0..N, kernel!(|i| y[i] = x[places[i]]))
    }) else {
        return;
    };
    let axpy = report.lines("\"axpy\" on Timed");
    assert!(axpy[1].ends_with("; 40 registers, 16 bytes spilled or local; no checks remain"));
    assert_eq!(axpy[2].trim(), "24000000 bytes a call, 48.00 GB/s, 50% of the peak of 96 GB/s");
    assert!(report.lines("\"gather\" on Timed")[1].ends_with("; 1 check remains"));
    assert!(report.summary.contains("Bandwidths are estimates"));
}

#[test]
fn the_bytes_are_those_of_the_elements_that_the_items_can_reach() {
    let Some(report) = profile(|| {
        let exec = Timed::new()?;
        let x = exec.new_view::<f64, 1>("x", N)?;
        let mut y = exec.new_view::<f64, 1>("y", N)?;
        let a = exec.new_view::<f64, 2>("a", [1000, 1000])?;
        let mut b = exec.new_view::<f64, 2>("b", [1000, 1000])?;
        let starts = exec.new_view::<usize, 1>("starts", 1001)?;
        let mut sums = exec.new_view::<f64, 1>("sums", 1000)?;
        let mut bins = exec.new_view::<u32, 1>("bins", 16)?;
        exec.parallel_for("part", 0..100, kernel!(|i| y[i] = x[i]))?;
        exec.parallel_for("stencil", 1..101, kernel!(|i| y[i] = x[i - 1] + x[i] + x[i + 1]))?;
        exec.parallel_for("pairs", 0..100, kernel!(|i| y[i] = x[2 * i] + x[2 * i + 1] + x[0]))?;
        exec.parallel_for("halves", 0..100, kernel!(|i| y[i] = x[i] + x[i + 5000]))?;
        exec.parallel_for(
            "box",
            MdRange::new([0..10, 0..20]),
            kernel!(|[i, j]| b[[i, j]] = a[[j, i]] * x[j]),
        )?;
        for columns in [50, 500] {
            let rows = kernel!(|i| for j in 0..columns {
                sums[i] += a[[i, j]] * x[j];
            });
            exec.parallel_for("rows", 0..10, rows)?;
        }
        let sparse = kernel!(|i| for j in starts[i]..starts[i + 1] {
            sums[i] += x[j];
        });
        exec.parallel_for("sparse", 0..10, sparse)?;
        let bins = bins.atomic();
        exec.parallel_for("count", 0..100, kernel!(|i| bins.add(x[i] as usize, 1)))?;
        let y = y.shared();
        let team = kernel!(|team: Team| {
            let row = team.league_rank();
            team.parallel_for(0..300, |j| y[300 * row + j] = a[[row, j]]);
        });
        exec.parallel_for("teams", TeamPolicy::new(10), team)
    }) else {
        return;
    };
    for (name, elements) in [
        ("part", &[100 + 100][..]),
        ("stencil", &[100 + 102]),
        ("pairs", &[100 + 200 + 1]),
        ("halves", &[100 + 200]),
        ("box", &[200 + 200 + 20]),
        ("rows", &[2 * 10 + 500 + 50, 2 * 10 + 5000 + 500]),
        // A hundredth of the rows has a hundredth of the entries.
        ("sparse", &[2 * 10 + 11 + N / 100]),
        // The bins are read and written, and have half the size.
        ("count", &[100 + 16]),
        ("teams", &[3000 + 3000]),
    ] {
        let slices = report.slices(name);
        let found: Vec<_> = slices.iter().map(|slice| slice.details["bytes"].as_u64()).collect();
        let expected: Vec<_> = elements.iter().map(|count| Some(8 * *count as u64)).collect();
        assert_eq!(found, expected, "{name}");
    }
}
