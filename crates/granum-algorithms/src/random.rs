//! A counter-based random number generator: each number is a pure function of a seed, a stream and
//! a counter.

use space_core::{Number, Real, Value, device};

/// A stream of random numbers that is the same on every backend, and in ordinary host code.
///
/// Each work item creates its own generator, usually with its index as the stream. So no state is
/// stored in memory or shared between items, and there is no pool of generators as in Kokkos. The
/// algorithm is Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011). It is not suitable for
/// cryptography.
///
/// ```
/// # use {granum_algorithms::Random, space_core::*};
/// let inside = kernel!(|i| {
///     let mut random = Random::new(7, i);
///     (random.uniform::<f64>().hypot(random.uniform::<f64>()) < 1.0) as u32
/// });
/// let hits = Threads::new()?.parallel_reduce("darts", 0..100_000, Sum, inside)?;
/// assert!((hits as f64 / 25_000.0 - 3.14).abs() < 0.03);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, Value)]
#[granum(crate = space_core)]
pub struct Random {
    seed: u64,
    stream: u64,
    /// The number of 64-bit words returned so far. Each evaluation of Philox produces two words.
    drawn: u64,
    /// The second word of the latest evaluation.
    spare: u64,
}

#[device(crate = space_core)]
impl Random {
    /// Creates a generator at the start of a stream. Each seed has 2⁶⁴ independent streams.
    pub fn new(seed: u64, stream: u64) -> Self {
        Self { seed, stream, drawn: 0, spare: 0 }
    }

    /// Returns the next 64 random bits.
    pub fn bits(&mut self) -> u64 {
        let mut bits = self.spare;
        if self.drawn & 1 == 0 {
            let (first, second) = philox(self.seed, self.drawn >> 1, self.stream);
            bits = first;
            self.spare = second;
        }
        self.drawn = self.drawn.wrapping_add(1);
        bits
    }

    /// Returns a uniformly distributed integer in `0..bound`. A bound of zero panics, which in a
    /// kernel is a fault.
    pub fn below(&mut self, bound: u64) -> u64 {
        // Rejecting the lowest 2^64 mod `bound` values avoids modulo bias.
        let uneven = bound.wrapping_neg() % bound;
        loop {
            let bits = self.bits();
            if bits >= uneven {
                return bits % bound;
            }
        }
    }

    /// Returns a uniformly distributed number in `0.0..1.0`. It is a multiple of `T::EPSILON / 2`.
    pub fn uniform<T: Real>(&mut self) -> T {
        let digits = const { if size_of::<T>() == 4 { 24u32 } else { 53 } };
        (self.bits() >> (64 - digits)).cast::<T>() * (T::EPSILON / 2.0.cast::<T>())
    }

    /// Returns a normally distributed number with mean 0 and variance 1, by the Box-Muller
    /// transform. Its last bits may differ between backends, because their `ln` and `cos` do.
    pub fn normal<T: Real>(&mut self) -> T {
        let two = 2.0.cast::<T>();
        let radius = (-two * (T::ONE - self.uniform::<T>()).ln()).sqrt();
        radius * (two * T::PI * self.uniform::<T>()).cos()
    }
}

/// Evaluates Philox4x32-10 for the 128-bit counter whose halves are `low` and `high`. The
/// multipliers and the increments of the key are those of the published algorithm.
#[device(crate = space_core)]
fn philox(key: u64, low: u64, high: u64) -> (u64, u64) {
    let mut words = [low as u32, (low >> 32) as u32, high as u32, (high >> 32) as u32];
    let mut key = [key as u32, (key >> 32) as u32];
    for _ in 0..10 {
        let first = 0xd251_1f53 * words[0] as u64;
        let second = 0xcd9e_8d57 * words[2] as u64;
        words = [
            (second >> 32) as u32 ^ words[1] ^ key[0],
            second as u32,
            (first >> 32) as u32 ^ words[3] ^ key[1],
            first as u32,
        ];
        key = [key[0].wrapping_add(0x9e37_79b9), key[1].wrapping_add(0xbb67_ae85)];
    }
    (words[0] as u64 | (words[1] as u64) << 32, words[2] as u64 | (words[3] as u64) << 32)
}

#[cfg(test)]
mod tests {
    use super::philox;

    /// The expected values are the known-answer tests of the Random123 library.
    #[test]
    fn philox_gives_its_known_answers() {
        assert_eq!(philox(0, 0, 0), (0xe169_c58d_6627_e8d5, 0x9b00_dbd8_bc57_ac4c));
        assert_eq!(philox(!0, !0, !0), (0x41c8_3b0e_408f_276d, 0x6d54_51fd_a20b_c7c6));
    }
}
