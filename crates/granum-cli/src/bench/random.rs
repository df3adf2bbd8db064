//! Pseudo-random inputs. Each element is a function of its index, so the host can recompute it to
//! check a result.

use granum::prelude::*;

/// The output function of the SplitMix64 generator.
#[device]
pub(crate) fn mix(counter: u64) -> u64 {
    let mut bits = counter.wrapping_add(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}

/// Returns element `index` of the random array that has this `seed` and `length`. The elements are
/// uniform in `0.0..1.0`.
#[device]
pub(super) fn uniform(seed: usize, length: usize, index: usize) -> f64 {
    (mix((seed * length + index) as u64) >> 11) as f64 / (1u64 << 53) as f64
}

pub(super) fn randomize<E: ExecutionSpace>(
    exec: &E,
    vector: &mut View<f64, 1, E::Memory>,
    seed: usize,
) -> Result<()> {
    let length = vector.len();
    exec.parallel_for("randomize", 0..length, kernel!(|i| vector[i] = uniform(seed, length, i)))
}

pub(super) fn vector<E: ExecutionSpace>(
    exec: &E,
    label: &str,
    length: usize,
    seed: usize,
) -> Result<View<f64, 1, E::Memory>> {
    let mut vector = exec.new_view(label, length)?;
    randomize(exec, &mut vector, seed)?;
    Ok(vector)
}

/// Computes on the host the elements that [`vector`] has for the same length and seed.
pub(super) fn values(length: usize, seed: usize) -> Vec<f64> {
    (0..length).map(|index| uniform(seed, length, index)).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn mix_gives_the_first_output_of_splitmix64() {
        assert_eq!(super::mix(0), 0xe220_a839_7b1d_cdaf);
    }
}
