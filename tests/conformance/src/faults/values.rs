//! Tests that the message of a failed assertion or a panic shows its values, formatted as Rust
//! formats them.

use granum::prelude::*;

use crate::harness::Case;

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]: assertions_show_values]
}

#[derive(Clone, Copy, PartialEq, Value)]
enum NotDebug {
    One,
    Two,
}

#[device]
fn assert_same(left: &Option<i8>, right: &Option<i8>) {
    assert_eq!(*left, *right, "they differ");
}

#[device]
const fn halved(number: i32) -> i32 {
    assert_eq!(number % 2, 0);
    number.abs() / 2
}

fn assertions_show_values<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let x = exec.view_from_slice("x", &[0.5f32, -0.125])?;
    let calls = exec.new_view::<u32, 1>("calls", 1)?;
    let mut counted = calls.clone();
    let counter = counted.atomic();
    let width = 6usize;
    let run = |case: i32| {
        let kernel = kernel!(|i: usize| {
            let fails = |here: i32| case == here && i == 1;
            // The last argument would be out of bounds if it were evaluated.
            assert!(i < 2, "{} {}", counter.fetch_add(0, 100), x[i + 2]);
            assert!(!fails(0), "{i:width$} {:+.2e} {{{flag}}} {}", x[i], "text", flag = i > 0);
            assert_eq!(counter.fetch_add(0, 1) > 1000, fails(1));
            assert_ne!((i, case), (1, 2), "in case {case:#04x}");
            assert_same(&None, &fails(3).then_some(-8));
            assert_eq!(
                if fails(4) { NotDebug::Two } else { NotDebug::One },
                NotDebug::One,
                "not one"
            );
            assert_eq!([fails(5); 65], [false; 65], "too long");
            match case {
                6 if i == 1 => panic!("{:?}", [Some(x[0]), None]),
                7 if i == 1 => unreachable!("{}", -(i as i64)),
                _ => halved(if fails(8) { 1 } else { 2 }),
            }
        });
        exec.parallel_reduce("values", 0..2, Sum, kernel)
    };
    let messages = [
        "     1 -1.25e-1 {true} text",
        "assertion failed: (counter.fetch_add(0, 1) > 1000) == fails(1)\n  left: false\n right: true",
        "in case 0x02\n  left: (1, 2)\n right: (1, 2)",
        "they differ\n  left: None\n right: Some(-8)",
        "not one",
        "too long",
        "[Some(0.5), None]",
        "internal error: entered unreachable code: -1",
        "assertion failed: number % 2 == 0",
    ];
    for (case, expected) in (0..).zip(messages) {
        match run(case) {
            Err(Error::KernelPanic { message, .. }) => assert_eq!(message, expected),
            other => panic!("case {case} gave {other:?}"),
        }
    }
    // When one work item fails, the other need not run, so we count calls only in a launch that
    // succeeds.
    let before = calls.to_vec()?[0];
    assert_eq!(run(-1)?, 2);
    assert_eq!(calls.to_vec()?, [before + 2], "an operand is evaluated once, and a message never");
    Ok(())
}
