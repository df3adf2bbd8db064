//! Tests closures that a kernel calls or passes to device functions, and kernels that are written
//! inside `macro_rules!` macros.

use granum::prelude::*;
use granum_kernel_library::simpson;

use crate::harness::Case;
use crate::support::tabulate;

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]:
        closures_borrow_variables_and_views,
        closures_write_the_items_own_row,
        a_macro_keeps_the_precedence_of_its_arguments,
        names_that_are_spelled_alike_stay_apart,
    ]
}

#[device]
fn each_neighbour<F>(i: usize, count: usize, mut visit: F)
where
    F: FnMut(usize, usize),
{
    if i > 0 {
        visit(0, i - 1);
    }
    if i + 1 < count {
        visit(1, i + 1);
    }
}

fn closures_borrow_variables_and_views<E: ExecutionSpace>(exec: &E) -> Result<()> {
    #[device]
    fn twice(function: &impl Fn(f64) -> f64, x: f64) -> f64 {
        function(function(x))
    }

    let x = exec.view_from_slice("x", &[1.0, 2.0, 4.0])?;
    let results = tabulate!(exec, 3, |i| {
        let mut sum = 0.0;
        each_neighbour(i, x.len(), |_, j| sum += x[j]);
        let capped = |value: f64| -> f64 {
            if value > 5.0 {
                return 5.0;
            }
            value * x[i]
        };
        let mut calls = 0.0;
        let mut count = || calls += 1.0;
        for _ in 0..=i {
            count();
        }
        let volume = simpson(0.0, 6.0, |u| simpson(0.0, u, |v| x[i] * u * v));
        [sum, twice(&capped, 2.0), twice(&|value| value + sum, 0.0), calls, volume]
    });
    assert_eq!(results[0], [2.0, 2.0, 4.0, 1.0, 162.0]);
    assert_eq!(results[1], [5.0, 8.0, 10.0, 2.0, 324.0]);
    assert_eq!(results[2], [2.0, 5.0, 4.0, 3.0, 648.0]);
    Ok(())
}

fn closures_write_the_items_own_row<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let (mut sides, mut visits) = (exec.new_view("sides", [3, 2])?, exec.new_view("visits", 3)?);
    let atomic = visits.atomic();
    exec.parallel_for(
        "neighbours",
        0..3,
        kernel!(|i| each_neighbour(i, 3, |side, j| {
            sides[[i, side]] = 10 + j;
            atomic.add(j, 1u32);
        })),
    )?;
    assert_eq!((sides.to_vec()?, visits.to_vec()?), (vec![0, 11, 10, 12, 11, 0], vec![1, 2, 1]));
    Ok(())
}

fn names_that_are_spelled_alike_stay_apart<E: ExecutionSpace>(exec: &E) -> Result<()> {
    macro_rules! with_own_names {
        ($factor:expr, $index:expr, $label:lifetime, $($rest:expr),*) => {{
            let (a, x) = (2, exec.view_from_slice("x", &[10, 20, 30])?);
            tabulate!(exec, 2, |i| {
                let mut rounds = 0;
                $label: for _ in 0..3 {
                    'outer: for k in 0..3 {
                        rounds += 1;
                        if k == 0 {
                            continue 'outer;
                        }
                        break $label;
                    }
                }
                [a * $factor, x[i] + x[$index], rounds, 0 $(+ $rest)*]
            })
        }};
    }

    let (a, i, value, scope) = (5, 2, 700, 7);
    assert_eq!(with_own_names!(a, i, 'outer, value, scope), [[10, 40, 2, 707], [10, 50, 2, 707]]);
    assert_eq!(tabulate!(exec, 2, |k| a + value + k), [705, 706]);
    Ok(())
}

fn a_macro_keeps_the_precedence_of_its_arguments<E: ExecutionSpace>(exec: &E) -> Result<()> {
    macro_rules! doubled {
        ($i:ident, $sum:expr, $function:expr) => {
            tabulate!(exec, 2, |$i| [$sum * 2, $sum.pow(2), [$sum].map($function)[0]])
        };
    }

    assert_eq!(doubled!(i, i + 3, |sum| sum + 1), [[6, 9, 4], [8, 16, 5]]);
    Ok(())
}
