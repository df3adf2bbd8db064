//! Tests assertions, the other operations that panic in Rust, and `println!` in kernels.

use granum::Complex;
use granum::prelude::*;

use crate::harness::Case;
use crate::support::{failure, message};

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    let printing = cases![[E]: println_formats_as_rust_does];
    let mut cases = cases![[E]: what_panics_in_rust_is_an_error_with_its_message];
    cases.extend(printing.into_iter().map(|case| case.printing(&LINES)));
    cases
}

fn what_panics_in_rust_is_an_error_with_its_message<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let run = |case: usize, zero: i32| {
        let kernel = kernel!(|_| {
            assert!(case != 1);
            assert!(case != 2, "the mesh is {{tangled}}");
            assert_eq!(case == 3, zero > 0);
            assert_ne!(case, 4, "four");
            debug_assert_ne!(case, 13, "in a debug build");
            match case {
                5 => panic!("five"),
                6 => unreachable!(),
                7 => (zero > 0).then_some(1).unwrap(),
                8 => 1i32.checked_div(zero).expect("a divisor"),
                9 => [1, 2, 3][case],
                10 => zero.ilog2() as i32,
                11 => (zero - 1).isqrt(),
                12 => [0; 20][(zero - 1) as usize],
                _ => 7,
            }
        });
        exec.parallel_reduce("checks", 0..2, Sum, kernel)
    };
    let messages = [
        "assertion failed: case != 1",
        "the mesh is {tangled}",
        "assertion failed: (case == 3) == (zero > 0)\n  left: true\n right: false",
        "four\n  left: 4\n right: 4",
        "five",
        "internal error: entered unreachable code",
        "called `Option::unwrap()` on a `None` value",
        "a divisor",
        "an index lies outside an array: the index is 9, but the length is 3",
        "argument of integer logarithm must be positive",
        "argument of integer square root cannot be negative",
        "an index lies outside an array: the index is 18446744073709551615, but the length is 20",
    ];
    for (case, expected) in (1..).zip(messages) {
        let error = failure(exec, run(case, 0).map(drop));
        assert_eq!(message::<E>(&error), format!("kernel \"checks\" panicked: {expected}"));
    }
    assert_eq!(run(13, 0).is_err(), cfg!(debug_assertions));
    assert_eq!(run(0, 0)?, 14);
    Ok(())
}

const LINES: [&str; 3] = [
    "item 0: 2.5e-1 0xffffffffffffffff Face { side: Left, cells: [Some(-3), None] }",
    "item 1: -1.0e9 0xfffffffffffffffe Face { side: Right, cells: [Some(-3), None] }",
    "{1.5-2i}      1",
];

fn println_formats_as_rust_does<E: ExecutionSpace>(exec: &E) -> Result<()> {
    #[derive(Clone, Copy, Debug, Value)]
    enum Side {
        Left,
        Right,
    }

    #[derive(Clone, Copy, Debug, Value)]
    struct Face {
        side: Side,
        cells: [Option<i8>; 2],
    }

    let (x, width) = (exec.view_from_slice("x", &[0.25f32, -1e9])?, 6usize);
    let kernel = kernel!(|i| {
        let side = if i == 0 { Side::Left } else { Side::Right };
        let face = Face { side, cells: [Some(-3), None] };
        println!("item {i}: {:.1e} {mask:#x} {face:?}", x[i], mask = u64::MAX - i as u64);
        if i == 1 {
            println!("{{{}}} {i:width$}", Complex::new(1.5, -2.0));
        }
    });
    exec.parallel_for("print", 0..2, kernel)
}
