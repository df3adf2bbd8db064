//! Kernels whose native body (run by the host) differs from their tracing body (run by devices).

use granum::Checks;
use granum::prelude::*;

use crate::{checked, found};

/// Simulates code that the two bodies resolve differently: the host doubles `x`, and a device
/// returns it unchanged.
#[device]
fn doubled_on_the_host<T: Number>(x: T) -> T {
    __bodies!(x + x, x)
}

#[test]
fn an_element_differs() -> Result<()> {
    let exec = checked();
    let mut y = exec.new_view::<f64, 2>("y", [300, 2])?;
    let fill = kernel!(|i| {
        y[[i, 0]] = 1.0;
        y[[i, 1]] = doubled_on_the_host(if i == 200 { 1e-300 } else { 0.0 });
    });
    found(exec.parallel_for("fill", 0..300, fill), Checks::NATIVE)
        .at("y", &[200, 1])
        .by(&[(&[200], "y[[i, 1]] =")])
        .saying("ends as 1e-300 on a device, but as 2e-300 on the host");
    Ok(())
}

#[test]
fn contributions_differ_although_their_sum_does_not() {
    let odd = kernel!(|i: i32| doubled_on_the_host(i * 3));
    found(checked().parallel_reduce("odd", -2..3, Sum, odd), Checks::NATIVE)
        .by(&[(&[-2], "i * 3")])
        .saying("gives -6 on a device, but -12 on the host");
}

#[test]
fn only_the_host_misses_a_view() -> Result<()> {
    let exec = checked();
    let x = exec.new_view::<u8, 1>("x", 5)?;
    found(
        exec.parallel_reduce("far", 0..5, Sum, kernel!(|i| x[doubled_on_the_host(i)])),
        Checks::NATIVE,
    )
    .saying("item 3 fails only on the host");
    Ok(())
}

#[derive(Clone, Copy, Value)]
struct Skewed;

#[device]
impl Reducer<u32> for Skewed {
    fn identity(self) -> u32 {
        0
    }

    fn join(self, left: u32, right: u32) -> u32 {
        left + doubled_on_the_host(right)
    }
}

#[test]
fn a_reducer_differs() {
    found(checked().parallel_reduce("skewed", 0..9, Skewed, kernel!(|i| i)), Checks::NATIVE)
        .saying("the reducer");
}

#[test]
fn a_difference_is_found_among_teams_and_atomics() -> Result<()> {
    let exec = checked();
    let mut sums = exec.new_view::<f64, 1>("sums", 1)?;
    let out = sums.atomic();
    let add =
        kernel!(|team: Team| team
            .parallel_for(0..50, |k| out.add(0, doubled_on_the_host(f64::from(k)))));
    found(exec.parallel_for("add", TeamPolicy::new(2), add), Checks::NATIVE).at("sums", &[0]);
    Ok(())
}

#[test]
fn the_order_of_items_and_the_size_of_a_team_are_no_difference() -> Result<()> {
    let exec = checked();
    let mut length = exec.new_view::<u32, 0>("length", [])?;
    let mut list = exec.new_view::<u32, 1>("list", 600)?;
    let next = length.atomic();
    let out = list.shared();
    exec.parallel_for(
        "append",
        0..300,
        kernel!(|i| for _ in 0..2 {
            out[next.fetch_add([], 1)] = i
        }),
    )?;
    assert_eq!(list.to_vec()?[..3], [0, 1, 2]);

    let sizes = kernel!(|team: Team| team.size());
    assert_eq!(exec.parallel_reduce("sizes", TeamPolicy::new(2).team_size(4), Sum, sizes)?, 8);
    // The terms cancel, so the sum consists only of rounding errors, which depend on the order.
    let noise = kernel!(
        |team: Team| 1e6 * team.parallel_reduce(-500..501, Sum, |k| f64::from(k).powi(3) / 7.0)
    );
    assert!(exec.parallel_reduce("noise", TeamPolicy::new(1), Sum, noise)?.abs() < 100.0);
    // A single running `f32` sum of this many terms is accurate to only two digits.
    let long = kernel!(|team: Team| team.parallel_reduce(0..200_000, Sum, |_| 0.1f32));
    assert!((exec.parallel_reduce("long", TeamPolicy::new(1), Sum, long)? - 20_000.0).abs() < 1.0);
    Ok(())
}
