//! Tests random programs that have side effects in their indices and operands, and integers whose
//! types are inferred. The build script generates each program both inside Granum's macros and as
//! plain Rust.

use std::ops::AddAssign;

use granum::Complex;
use granum::prelude::*;

use crate::harness::Case;
use crate::support::Vector;

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]: random_effects_and_inferred_types_agree_with_plain_rust]
}

#[allow(unused, clippy::all, reason = "it is random, and may not use every helper")]
mod generated {
    use super::*;

    const PRIMES: [u64; 4] = [2, 3, 5, 7];

    #[derive(Clone, Copy, Value)]
    struct Total(u64);

    #[device]
    impl AddAssign for Total {
        fn add_assign(&mut self, other: Self) {
            self.0 = blend(self.0, other.0);
        }
    }

    #[derive(Clone, Copy, Value)]
    struct Cell {
        total: Total,
        bins: [u64; 4],
    }

    #[derive(Clone, Copy, Value)]
    struct Halves {
        high: u64,
        low: u64,
    }

    #[device]
    impl Halves {
        fn blended(self) -> u64 {
            blend(self.high, self.low)
        }
    }

    #[device]
    fn halves(value: u64) -> Halves {
        Halves { high: 0, low: value }
    }

    #[device]
    fn blend(first: u64, second: u64) -> u64 {
        first.wrapping_mul(31) ^ second
    }

    #[device]
    #[inline(never)]
    fn mix(hash: &mut u64, value: u64) {
        *hash = (*hash ^ value ^ *hash >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    }

    #[device]
    fn stir(value: &mut u64) -> u64 {
        *value = blend(*value, 11);
        *value
    }

    #[device]
    fn step(index: &mut usize) -> usize {
        *index = (*index + 1) % 4;
        *index
    }

    #[device]
    fn element<T: Plain>(array: &mut [T; 4], index: usize) -> &mut T {
        &mut array[index]
    }

    #[device]
    fn identity<T>(value: T) -> T {
        value
    }

    include!(concat!(env!("OUT_DIR"), "/effects.rs"));
}

fn random_effects_and_inferred_types_agree_with_plain_rust<E: ExecutionSpace>(
    exec: &E,
) -> Result<()> {
    let pairs: Vec<_> = (0..128).map(|item| [item / 16 * 0x0123_4567_89ab_cdef, item]).collect();
    let inputs = exec.view_from_slice("inputs", &pairs)?;
    let mut rows = exec.new_view("rows", [pairs.len(), 4])?;
    let mut hashes = exec.new_view("hashes", pairs.len())?;
    generated::launch(exec, &inputs, &mut rows, &mut hashes)?;
    let rows = rows.to_vec()?;
    for ((&[a, b], hash), row) in pairs.iter().zip(hashes.to_vec()?).zip(rows.chunks(4)) {
        let mut plain_row = [Complex::ZERO; 4];
        let plain_hash = generated::plain(a, b, &mut plain_row);
        let source = concat!(env!("OUT_DIR"), "/effects.rs");
        assert_eq!((hash, row), (plain_hash, &plain_row[..]), "{source}, on {a:#x} and {b:#x}");
    }
    Ok(())
}
