//! Tests iterators in kernels. The expected results come from the same source, compiled as plain
//! Rust with the standard library's iterators.

use granum::prelude::*;
use granum::{Complex, OffsetView};

use crate::harness::Case;
use crate::support::{failure, message, tabulate};

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]:
        chains_mean_what_the_standard_librarys_do,
        iter_mut_writes_back_however_a_round_ends,
        rows_and_elements_of_views_are_iterated,
        a_zip_of_an_array_and_a_view_ends_with_the_shorter,
        a_fault_in_a_closure_ends_the_item,
    ]
}

/// Defines each function twice: with `#[device]`, and as plain Rust in the module `plain`.
macro_rules! both {
    ($($function:item)*) => {
        $(#[device] #[allow(clippy::all, reason = "each method is to be tested")] $function)*

        #[allow(clippy::all, reason = "each method is to be tested")]
        mod plain {
            $($function)*
        }
    };
}

both! {
    pub(super) fn of_ranges(n: usize, m: i8) -> [i64; 15] {
        let mut calls = 0;
        let mut noted = |k: usize| {
            calls = calls * 3 + k as i64;
            k as i64
        };
        let span = 1..n;
        let with_effects = [
            (0..n).map(&mut noted).skip(2).step_by(2).sum::<i64>(),
            (0..n).map(&mut noted).filter(|k| k % 2 == 0).take(2).sum::<i64>(),
            (0..n).map(|k| noted(k)).rev().take_while(|&k| k > 2).count() as i64,
        ];
        let digits = |number: i64, digit: usize| number * 10 + digit as i64;
        [
            with_effects[0],
            with_effects[1],
            with_effects[2],
            calls,
            (i64::MIN..=i64::MAX).rev().skip(n).take(1).sum(),
            (1..=n as i64).product(),
            (0..n).skip(1).take(4).rev().fold(0, digits),
            (0..n + 1).step_by(2).step_by(2).rev().enumerate().fold(0, |sum, (at, k)| digits(sum, at + k)),
            (m..=i8::MAX).zip(1i64..).map(|(k, at)| i64::from(k) * at).sum(),
            (m..3).rev().zip(&[2, 3, 5]).map(|(k, weight)| i64::from(k) * weight).sum(),
            (0..).position(|k: usize| k * k >= n).map_or(-1, |at| at as i64),
            (0..n).filter(|k| k % 3 != 0).enumerate().skip_while(|pair| pair.0 < 1).fold(0, |sum, (at, k)| digits(sum, at * k)),
            span.into_iter().filter_map(|k| Some(k.checked_sub(3)? * 2)).last().map_or(-1, |k| k as i64),
            (0..n).map(|k| { if k == 2 { return 100; } k as i64 }).reduce(|a, b| 2 * a + b).unwrap_or(-1),
            (0..n).filter(|k| k % 2 == 1).zip([7, 8, 9].iter().rev()).fold(0, |sum, (k, weight)| digits(sum, k * weight)),
        ]
    }

    pub(super) fn of_arrays(a: &[f64; 5], n: usize) -> [f64; 10] {
        let b = [[1.0, 2.0], [3.0, -4.0], [0.5, 8.0]];
        let largest = a.iter().copied().enumerate().max_by(|x, y| x.1.abs().total_cmp(&y.1.abs()));
        let mut weighted = 0.0;
        a.iter().cloned().enumerate().for_each(|(k, x)| weighted += k as f64 * x);
        [
            a.iter().take(n).sum(),
            a.iter().zip(a.iter().skip(n)).map(|(x, y)| x * y).sum(),
            a.iter().map(|x| x.abs()).map(f64::sqrt).fold(0.0, f64::max),
            b.iter().map(|row| row.iter().product::<f64>()).sum::<f64>().abs(),
            b[n % 3].into_iter().zip(a).fold(0.0, |sum, (x, y)| sum - x * y),
            f64::from(a.iter().any(|&x| x > n as f64)) + 2.0 * f64::from(a.iter().all(|x| *x < 3.0)),
            a.iter().copied().find(|x| *x < 0.0).unwrap_or(9.0),
            largest.map_or(-1.0, |(at, _)| at as f64),
            a.iter().map(|x| *x as i32).min().unwrap() as f64,
            weighted,
        ]
    }

    pub(super) fn changed(a: &mut [[i32; 3]; 3], n: i32) -> i32 {
        'rows: for (k, row) in a.iter_mut().enumerate().rev() {
            for (x, step) in row.iter_mut().zip(1..) {
                *x += step;
                if *x == n {
                    continue;
                }
                *x *= 2;
                match *x - n {
                    3 => break,
                    5 => continue 'rows,
                    7 => break 'rows,
                    9 => return *x + k as i32,
                    _ => *x -= 1,
                }
            }
            row[0] += 100;
        }
        let mut picked = 1;
        for x in a[picked].iter_mut().filter(|x| **x > n) {
            picked = 2;
            *x = -*x;
        }
        picked as i32
    }
}

fn chains_mean_what_the_standard_librarys_do<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let starts = [i8::MIN, -2, 0, 2, 3, 100, 126, 127, -1];
    let ranges = tabulate!(exec, starts.len(), |i| of_ranges(i, starts[i]));
    let data = [[1.0, -4.0, 0.25, 4.0, 2.0], [0.0, 1.0, 2.5, 2.5, 1.0]];
    let arrays = tabulate!(exec, 14, |i| of_arrays(&data[i % 2], i / 2));
    for (i, found) in ranges.into_iter().enumerate() {
        assert_eq!(found, plain::of_ranges(i, starts[i]));
        assert_eq!(found, of_ranges(i, starts[i]));
    }
    for (i, found) in arrays.into_iter().enumerate() {
        assert_eq!(
            found.map(f64::to_bits),
            plain::of_arrays(&data[i % 2], i / 2).map(f64::to_bits)
        );
    }
    Ok(())
}

fn iter_mut_writes_back_however_a_round_ends<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let start = [[0, 1, 2], [3, 4, 5], [2, 7, 1]];
    let results = tabulate!(exec, 20, |i| {
        let mut a = start;
        let result = changed(&mut a, i as i32);
        [a[0], a[1], a[2], [result; 3]]
    });
    for (n, found) in (0..).zip(results) {
        let mut a = start;
        let result = plain::changed(&mut a, n);
        assert_eq!(found, [a[0], a[1], a[2], [result; 3]], "for {n}");
    }
    Ok(())
}

#[expect(clippy::single_range_in_vec_init, reason = "the View has one dimension")]
fn rows_and_elements_of_views_are_iterated<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut a = exec.new_view::<f64, 2>("a", [2, 3])?;
    exec.parallel_for(
        "a",
        0..2,
        kernel!(|i| a.own(i).iter_mut().zip(3 * i..).for_each(|(x, k)| *x = k as f64)),
    )?;
    let mut weights = OffsetView::<f64, 1, E::Memory>::new("weights", [-1..2])?;
    exec.parallel_for("weights", -1..2, kernel!(|i| weights[i] = f64::from(i + 2)))?;
    let z = exec.view_from_slice("z", &[Complex::new(0.0, 1.0), Complex::new(2.0, 0.0)])?;
    let mut y = exec.view_from_slice("y", &[[1.0; 4], [2.0; 4]])?;
    exec.parallel_for(
        "rows",
        0..2,
        kernel!(|i| {
            let dot: f64 = a.row(i).iter().zip(weights).map(|(x, weight)| x * weight).sum();
            let column = a.subview((.., i)).iter().sum::<f64>();
            let squares = z.iter().map(|z| z * z).sum::<Complex<f64>>().re;
            let last = weights.iter().rev().position(|&weight| weight == 1.0).unwrap() as f64;
            assert!(weights.iter().all(|&weight| weight > 0.0));
            for (element, term) in y[i].iter_mut().zip([dot, column, squares, last]) {
                *element *= term;
            }
        }),
    )?;
    assert_eq!(y.to_vec()?, [[8.0, 3.0, 3.0, 2.0], [52.0, 10.0, 6.0, 4.0]]);
    Ok(())
}

fn a_zip_of_an_array_and_a_view_ends_with_the_shorter<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let digits = exec.view_from_slice("digits", &[1, 2, 3, 4, 5, 6])?;
    let numbers = tabulate!(exec, 7, |length| {
        let mut places = [1, 10, 100, 1000];
        places[length % 4] *= -1;
        digits
            .subview(0..length)
            .iter()
            .zip(places)
            .map(|(digit, place)| digit * place)
            .sum::<i32>()
    });
    assert_eq!(numbers, [0, 1, 21, 321, 4319, 4281, 3721]);
    Ok(())
}

fn a_fault_in_a_closure_ends_the_item<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let x = exec.view_from_slice("x", &[1, 2, 3])?;
    let mut y = exec.new_view::<i32, 1>("y", 1)?;
    let mut launch = |end: usize, step: usize| {
        let sum = kernel!(|i| y[i] = (0..end).map(|k| x[k]).step_by(step).sum());
        failure(exec, exec.parallel_for("sum", 0..1, sum))
    };
    assert_eq!(
        message::<E>(&launch(4, 2)),
        r#"kernel "sum" read "x" at index 3, but its extent is 3"#
    );
    assert!(message::<E>(&launch(3, 0)).contains("step != 0"));
    Ok(())
}
