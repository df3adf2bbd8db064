//! Stable binning: a radix sort of the items' indices by their bin numbers. It makes one pass for
//! each byte that the highest bin number needs. The host uses this method for every binning.

use std::mem::swap;

use space_core::{Body, ExecutionSpace, Integer, Kernel, Result, RunsOn, kernel};

use super::strays::admit;
use super::{Binning, Numbers};
use crate::permutation::count_up;
use crate::{lower_bound, sort};

impl<E: ExecutionSpace> Binning<E> {
    pub(super) fn bin_by_sorting<I: Integer>(
        &mut self,
        exec: &E,
        rule: Kernel<usize, I, impl Body<usize, I> + RunsOn<E>>,
        spare: [Numbers<E>; 3],
    ) -> Result<()> {
        let bin_count = self.bin_count() as u32;
        let note = self.stray.atomic();
        let bins = &mut self.bins;
        let length = bins.len();
        let classify = kernel!(|i| bins[i] = admit(note, i, rule.call(i), bin_count));
        exec.parallel_for("granum::Binning, classify", 0..length, classify)?;
        self.sort_bins(exec, spare)
    }

    /// Computes the permutation, the offsets and the counts from the bin of each item.
    fn sort_bins(&mut self, exec: &E, spare: [Numbers<E>; 3]) -> Result<()> {
        let bin_count = self.bin_count();
        let passes = if self.bins.is_empty() {
            0
        } else {
            bin_count.next_power_of_two().ilog2().div_ceil(sort::DIGIT_BITS)
        };
        let [mut next_keys, mut later_keys, mut next_indices] = spare;
        let mut keys = self.bins.clone();
        let mut indices = self.permutation.indices.clone();
        // The passes alternate between two arrays of indices, and the last pass must write to the
        // permutation's array.
        if passes % 2 == 1 {
            swap(&mut indices, &mut next_indices);
        }
        count_up(exec, &mut indices)?;
        for pass in 0..passes {
            let shift = sort::DIGIT_BITS * pass;
            let output = sort::Output::Initialized;
            sort::pass(exec, shift, output, &mut next_keys, &mut next_indices, &keys, &indices)?;
            keys = next_keys.clone();
            swap(&mut next_keys, &mut later_keys);
            swap(&mut indices, &mut next_indices);
        }

        let offsets = &mut self.offsets;
        let find = kernel!(|bin| offsets[bin] = lower_bound(keys, bin as u32) as u32);
        exec.parallel_for("granum::Binning, offsets", 0..bin_count + 1, find)?;
        let counts = &mut self.counts;
        let subtract = kernel!(|bin| counts[bin] = offsets[bin + 1] - offsets[bin]);
        exec.parallel_for("granum::Binning, counts", 0..bin_count, subtract)
    }
}
