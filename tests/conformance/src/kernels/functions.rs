//! Tests calls of `#[device]` functions, including generic functions, functions of another crate,
//! and functions that take Views.

use granum::prelude::*;
use granum_kernel_library::{curvature, gcd as divisor};

use crate::harness::Case;
use crate::support::tabulate;

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]:
        functions_of_another_crate_are_called_under_any_name,
        functions_nest_return_early_and_take_generics,
        functions_take_views_in_every_mode,
    ]
}

fn functions_of_another_crate_are_called_under_any_name<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let squares = exec.view_from_slice("squares", &[0.0f32, 1.0, 4.0, 9.0])?;
    assert_eq!(tabulate!(exec, 2, |i| curvature(squares, i + 1)), [2.0, 2.0]);
    let results =
        tabulate!(exec, 3, |i| divisor(12, 4 * i as u64) + 100 * granum_kernel_library::gcd(9, 6));
    assert_eq!(results, [312, 304, 304]);
    assert_eq!(divisor(35, 21), 7);
    Ok(())
}

fn functions_nest_return_early_and_take_generics<E: ExecutionSpace>(exec: &E) -> Result<()> {
    const LIMIT: i32 = 50;

    #[device]
    fn power<T: Number, const N: u32>(base: T) -> T {
        let mut product = T::ONE;
        for _ in 0..N {
            product *= base;
        }
        product
    }

    #[device]
    fn capped_cube(x: i32) -> i32 {
        if power::<_, 3>(x) > LIMIT {
            return LIMIT;
        }
        power::<i32, 3>(x)
    }

    assert_eq!(tabulate!(exec, 5, |i| capped_cube(i as i32) + capped_cube(1)), [1, 2, 9, 28, 51]);
    Ok(())
}

fn functions_take_views_in_every_mode<E: ExecutionSpace>(exec: &E) -> Result<()> {
    #[device]
    fn spread(
        x: Read<u32, 1>,
        i: usize,
        row: Own<u32, 1>,
        reversed: Shared<u32, 1>,
        total: Atomic<u32, 0>,
    ) {
        for k in 0..row.len() {
            row[k] = x[i] + k as u32;
        }
        reversed[x.len() - 1 - i] = x[i];
        total.add([], x[i]);
    }

    #[device]
    fn double(element: Own<u32, 0>) {
        element[[]] *= 2;
    }

    let x = exec.view_from_slice("x", &[10, 20])?;
    let mut y = exec.view_from_slice("y", &[1, 2])?;
    let mut rows = exec.new_view("rows", [2, 3])?;
    let mut reversed = exec.new_view("reversed", 2)?;
    let mut total = exec.new_view("total", [])?;
    let shared = reversed.shared();
    let atomic = total.atomic();
    exec.parallel_for(
        "modes",
        0..2,
        kernel!(|i| {
            spread(x, i, rows.own(i), shared, atomic);
            double(y.own(i));
        }),
    )?;
    assert_eq!(rows.to_vec()?, [10, 11, 12, 20, 21, 22]);
    assert_eq!((reversed.to_vec()?, total.value()?, y.to_vec()?), (vec![20, 10], 30, vec![2, 4]));
    Ok(())
}
