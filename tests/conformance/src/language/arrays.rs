//! Tests local arrays, and the ways in which a kernel can name a constant.

use std::{array, cmp, mem};

use granum::prelude::*;

use crate::harness::Case;
use crate::support::tabulate;

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]:
        local_arrays_are_indexed_at_run_time,
        arrays_are_values,
        constants_are_named_in_every_way,
    ]
}

fn local_arrays_are_indexed_at_run_time<E: ExecutionSpace>(exec: &E) -> Result<()> {
    #[device]
    fn sort<const N: usize>(keys: &mut [i32; N]) {
        for end in 1..N {
            let mut k = end;
            while k > 0 && keys[k - 1] > keys[k] {
                keys.swap(k - 1, k);
                k -= 1;
            }
        }
    }

    #[device]
    fn product<const N: usize>(a: &[[i32; N]; N], b: [[i32; N]; N]) -> [[i32; N]; N] {
        let mut c = [[0; N]; N];
        for row in 0..N {
            for column in 0..N {
                for k in 0..a.len() {
                    c[row][column] += a[row][k] * b[k][column];
                }
            }
        }
        c
    }

    let keys = exec.view_from_slice("keys", &[[5, -1, 9, 3, 3, 0, 12, -7, 8, 1]])?;
    let results = tabulate!(exec, 1, |i| {
        let mut sorted = keys[i];
        sort(&mut sorted);
        let mut residues = [(0, [0; 2]); 3];
        for key in sorted {
            let class = key.rem_euclid(3) as usize;
            residues[class].0 += 1;
            residues[class].1[(key & 1) as usize] += key;
        }
        let matrix = [[sorted[0], 2], [3, 4]];
        let [[a, b], [c, d]] = product(&matrix, matrix);
        let [(zeros, [even, odd]), (ones, _), (twos, [eight, rest])] = residues;
        [sorted, [a, b, c, d, zeros, even, odd, ones, twos, eight + rest]]
    });
    let sorted = [-7, -1, 0, 1, 3, 3, 5, 8, 9, 12];
    assert_eq!(results, [[sorted, [55, -6, -9, 22, 5, 12, 15, 1, 4, 5]]]);
    Ok(())
}

fn arrays_are_values<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let results = tabulate!(exec, 2, |i| {
        let mut squares: [usize; 4] = array::from_fn(|k| (k + i) * (k + i));
        let copy = squares;
        for square in &mut squares {
            *square += 1;
        }
        let mut sum = 0;
        for square in &squares {
            sum += square;
        }
        let mut doubled = copy.map(|square| 2 * square);
        mem::swap(&mut doubled, &mut squares);
        let last = mem::replace(&mut squares[3], 0);
        let [first, ..] = if i == 0 { doubled } else { squares };
        doubled.fill(7);
        let same = usize::from(copy == [0, 1, 4, 9]);
        [sum, last, first, cmp::min(doubled[i], copy[i + 2]), same, squares[3]]
    });
    assert_eq!(results, [[18, 18, 1, 4, 1, 0], [34, 32, 2, 7, 0, 0]]);
    Ok(())
}

fn constants_are_named_in_every_way<E: ExecutionSpace>(exec: &E) -> Result<()> {
    const STENCIL: [(i32, f64); 3] = [(-1, 1.0), (0, -2.0), (1, 1.0)];
    static PRIMES: [u16; 10] = [2, 3, 5, 7, 11, 13, 17, 19, 23, 29];

    #[device]
    fn circle(radius: f64) -> f64 {
        use std::f64::consts::PI;
        const TURN: f64 = 2.0 * PI;
        TURN * radius
    }

    fn run<E: ExecutionSpace, const N: usize>(exec: &E) -> Result<Vec<[f64; 5]>> {
        Ok(tabulate!(exec, 2, |i| {
            const BASE: i32 = 4;
            let mut curvature = 0.0;
            for (offset, weight) in STENCIL {
                curvature += weight * (BASE + offset + i as i32).pow(3) as f64;
            }
            let sizes = [N; N][i] + const { N } * size_of::<u32>();
            let table = granum_kernel_library::FACTORIALS[i + 3];
            [curvature, PRIMES[8 + i].into(), sizes as f64, table.into(), circle(0.5)]
        }))
    }

    let pi = std::f64::consts::PI;
    assert_eq!(run::<E, 3>(exec)?, [[24.0, 23.0, 15.0, 6.0, pi], [30.0, 29.0, 15.0, 24.0, pi]]);
    Ok(())
}
