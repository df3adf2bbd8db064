//! Tests random programs with branches, loops and jumps, which the build script generates from a
//! fixed seed.

use granum::prelude::*;

use crate::harness::Case;
use crate::support::Vector;

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]: random_programs_agree]
}

/// The two forms of one program: the function that launches its kernel, and the plain Rust
/// function.
type Program<E> =
    (fn(&E, &Vector<[u64; 2], E>, &mut Vector<u64, E>) -> Result<()>, fn(u64, u64) -> u64);

#[allow(unused, unreachable_code, clippy::all, reason = "it is random")]
mod generated {
    use super::*;

    include!(concat!(env!("OUT_DIR"), "/programs.rs"));
}

#[derive(Clone, Copy, Value)]
struct Pair {
    count: i16,
    weights: [f32; 2],
}

/// Mixes a value into a program's hash, so that the result depends on every step that the program
/// takes.
#[device]
#[inline(never)]
fn mix(hash: &mut u64, value: u64) {
    *hash = (*hash ^ value ^ *hash >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(1);
}

/// Returns the bits of a float, except that all NaNs map to the same value.
#[device]
#[inline(never)]
fn bits(value: f64) -> u64 {
    if value.is_nan() { 1 } else { value.to_bits() }
}

fn random_programs_agree<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let edges = [0, 1, 2, 127, 128, 1 << 31, 1 << 63, u64::MAX >> 1, u64::MAX];
    let mut pairs: Vec<_> = edges.iter().flat_map(|a| edges.map(|b| [*a, b])).collect();
    let mut state = 0;
    pairs.extend((0..500).map(|round| {
        [(); 2].map(|()| {
            mix(&mut state, round);
            state >> (round % 8 * 8)
        })
    }));
    let inputs = exec.view_from_slice("inputs", &pairs)?;
    let mut hashes = exec.new_view("hashes", pairs.len())?;
    for (number, (launch, plain)) in generated::programs::<E>().into_iter().enumerate() {
        launch(exec, &inputs, &mut hashes)?;
        for (&[a, b], hash) in pairs.iter().zip(hashes.to_vec()?) {
            let source = concat!(env!("OUT_DIR"), "/programs.rs");
            assert_eq!(hash, plain(a, b), "program {number} of {source}, on {a:#x} and {b:#x}");
        }
    }
    Ok(())
}
