//! Tests that the operands of an assignment, and the base and index of an element, are evaluated in
//! the same order as in Rust.

use granum::Complex;
use granum::prelude::*;

use crate::harness::Case;
use crate::support::{failure, tabulate};

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]:
        the_left_side_comes_first_unless_both_are_primitive,
        a_base_comes_before_its_index_and_is_read_after_it,
        an_assignment_takes_nested_values_apart,
        a_jump_does_not_skip_the_check_of_an_earlier_index,
    ]
}

/// Defines functions that add `value` to `pair[k]`, where evaluating the right side changes `k`
/// from 0 to 1. The result shows which side was evaluated first.
macro_rules! add_while_moving {
    ($(fn $name:ident$(<$generic:ident>)?($element:ty, $value:ty);)*) => {$(
        #[device]
        #[allow(unused_assignments, reason = "only one order reads each value")]
        fn $name$(<$generic: Real>)?(mut pair: [$element; 2], value: $value) -> [$element; 2] {
            let mut k = 0;
            pair[k] += {
                k = 1;
                value
            };
            pair
        }
    )*};
}

add_while_moving! {
    fn primitive(f64, f64);
    fn borrowed(f64, &f64);
    fn generic<T>(T, T);
    fn complex(Complex<f64>, Complex<f64>);
}

fn the_left_side_comes_first_unless_both_are_primitive<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let pairs = tabulate!(exec, 1, |i| {
        let z = complex([Complex::new(0.0, 0.0); 2], Complex::new(1.0, 0.0));
        let zeros = [0.0; 2];
        [primitive(zeros, 1.0), borrowed(zeros, &1.0), generic(zeros, 1.0), [z[0].re, z[1].re]]
    });
    assert_eq!(pairs, [[[0.0, 1.0], [1.0, 0.0], [1.0, 0.0], [1.0, 0.0]]]);
    Ok(())
}

#[device]
fn next(counter: &mut usize) -> usize {
    *counter += 1;
    *counter - 1
}

#[derive(Clone, Copy, Value)]
struct Queue {
    items: [u32; 2],
    head: usize,
}

fn a_base_comes_before_its_index_and_is_read_after_it<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut matrix = exec.new_view("matrix", [2, 2])?;
    let out = matrix.shared();
    let assign = kernel!(|_| {
        let mut queue = Queue { items: [7, 8], head: 0 };
        let first = queue.items[next(&mut queue.head)];
        out.row(queue.head)[{
            queue.head = 0;
            queue.head
        }] = first;
    });
    exec.parallel_for("assign", 0..1, assign)?;
    assert_eq!(matrix.to_vec()?, [0, 0, 7, 0]);
    Ok(())
}

fn an_assignment_takes_nested_values_apart<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let results = tabulate!(exec, 1, |i| {
        let mut a = 1;
        let mut b = 2;
        let mut c = 3;
        ([a, b], (c, ..)) = ([b, c], (a, 9, 9));
        let rotated = [a, b, c];
        Queue { items: [_, a], .. } = Queue { items: [4, 5], head: i };
        [rotated, [a, b, c]]
    });
    assert_eq!(results, [[[2, 3, 1], [5, 3, 1]]]);
    Ok(())
}

fn a_jump_does_not_skip_the_check_of_an_earlier_index<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let jump = |case: u32| {
        let outside = kernel!(|k| {
            let mut reals = [[0.0; 2]; 2];
            let mut z = [Complex::new(0.0, 0.0); 2];
            match case {
                0 => reals[0][k] += if k == 2 { return } else { 1.0 },
                1 => z[k] += if k == 2 { return } else { Complex::new(1.0, 0.0) },
                _ => reals[k][if k == 2 { return } else { 0 }] = 1.0,
            }
        });
        exec.parallel_for("jump", 2..3usize, outside)
    };
    jump(0)?;
    exec.fence("after a value that comes first")?;
    for case in [1, 2] {
        let error = failure(exec, jump(case)).to_string();
        assert!(error.contains("array"), "{error}");
    }
    Ok(())
}
