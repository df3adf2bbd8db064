//! Finds the earlier steps of a graph that each step must follow.
//!
//! A step that follows a write also follows everything that the write follows. So only the last
//! write of some bytes and the reads since then are remembered, and the number of a graph's
//! dependencies grows in proportion to its steps.

use std::collections::HashMap;

use granum_ir::Access;
use smallvec::SmallVec;

use super::Steps;
use crate::array::{Footprint, UseMap};

/// The most conflicting uses that a claim may leave in place, where later claims would depend on
/// them again. Beyond this number, the claim's step becomes a barrier for the whole allocation. A
/// barrier can add dependencies, but never removes one.
const MOST_LEFT: usize = 32;

/// The uses of one allocation by the steps so far.
#[derive(Default)]
struct Uses {
    /// A step that follows all earlier uses of the allocation, and that all later uses follow.
    barrier: Option<usize>,
    /// The positions of the steps after the barrier, by the bytes that they use.
    steps: UseMap<SmallVec<[usize; 2]>>,
}

impl Steps {
    /// Sets [`after`](super::Node::after) in every node.
    pub(crate) fn find_dependencies(&mut self) {
        let mut allocations = HashMap::<usize, Uses>::new();
        let mut after = Vec::new();
        for (position, node) in self.nodes.iter_mut().enumerate() {
            after.clear();
            for claim in node.claims.iter().map(|number| self.claims[*number].as_claim()) {
                let uses = allocations.entry(claim.record.ledger_address()).or_default();
                uses.add(position, claim.access, &claim.footprint, &mut after);
            }
            after.retain(|earlier| *earlier != position);
            after.sort_unstable();
            after.dedup();
            node.after = after.as_slice().into();
        }
    }
}

impl Uses {
    /// Adds a claim of the step at `position`, and appends the steps that it must follow to
    /// `after`.
    fn add(&mut self, position: usize, access: Access, bytes: &Footprint, after: &mut Vec<usize>) {
        after.extend(self.barrier);
        let replaces = |used: &Footprint| access == Access::Write && bytes.covers(used);
        let mut left = 0;
        let crowded = self.steps.find_conflict(access, bytes, |_, used, steps| {
            left += if replaces(used) { 0 } else { steps.len() };
            (left > MOST_LEFT).then_some(())
        });
        if crowded.is_some() {
            self.steps.drain(|_, _, steps| after.extend(steps));
            self.barrier = Some(position);
            return;
        }
        self.steps.retain_conflicts(access, bytes, |_, used, steps| {
            after.extend(steps.iter().copied());
            !replaces(used)
        });
        self.steps.entry(access, bytes).push(position);
    }
}

#[cfg(test)]
mod tests {
    use std::ops::Range;

    use proptest::prelude::*;

    use super::*;
    use granum_ir::Access::{Read, Write};

    type Use = (Access, Range<usize>);

    /// Returns the steps that each step follows directly, if each makes one use of one allocation.
    fn dependencies(steps: &[Use]) -> Vec<Vec<usize>> {
        let mut uses = Uses::default();
        let add = |(position, (access, bytes)): (usize, &Use)| {
            let mut after = Vec::new();
            uses.add(position, *access, &Footprint::of_bytes(bytes.clone()), &mut after);
            after.sort_unstable();
            after
        };
        steps.iter().enumerate().map(add).collect()
    }

    #[test]
    fn reads_follow_the_last_write_and_a_write_follows_the_reads_since() {
        let steps = [Write, Write, Read, Read, Write, Read].map(|access| (access, 0..8));
        assert_eq!(dependencies(&steps), [&[][..], &[0], &[1], &[1], &[1, 2, 3], &[4]]);
    }

    #[test]
    fn reads_and_disjoint_writes_stay_independent() {
        let reads = (0..1000).map(|start| (Read, start..start + 1000));
        let writes = (2000..3000).map(|start| (Write, start..start + 1));
        assert!(dependencies(&Vec::from_iter(reads.chain(writes))).iter().all(Vec::is_empty));
    }

    #[test]
    fn dependencies_grow_in_proportion_to_the_steps() {
        const N: usize = 2000;
        let patterns: [fn(usize) -> Use; 5] = [
            |step| if step < N / 2 { (Write, step..step + 1) } else { (Read, 0..N) },
            |step| if step < N / 2 { (Read, 0..N) } else { (Write, step..step + 1) },
            |step| if step % 2 == 0 { (Read, 0..N) } else { (Write, step..step + 1) },
            |step| (Write, step..N),
            |step| (Write, step..step + N),
        ];
        for pattern in patterns {
            let count = dependencies(&Vec::from_iter((0..N).map(pattern))).concat().len();
            assert!(count <= (MOST_LEFT + 2) * N, "{count}");
        }
    }

    proptest! {
        #[test]
        fn every_step_follows_all_that_it_conflicts_with(
            steps in prop::collection::vec((0..8, 0..40usize, 0..40usize), 1..128)
        ) {
            // Long reads and short, rare writes make barriers.
            let step = |(kind, start, length)| match kind {
                0 => (Write, start..start + length % 4),
                _ => (Read, start..start + length),
            };
            let steps = Vec::from_iter(steps.into_iter().map(step));
            let mut ancestors = Vec::<u128>::new();
            for ((access, bytes), after) in steps.iter().zip(dependencies(&steps)) {
                let followed = after.iter().fold(0, |set, at| set | ancestors[*at] | 1 << at);
                for (at, (other, used)) in steps[..ancestors.len()].iter().enumerate() {
                    let overlap = bytes.start.max(used.start) < bytes.end.min(used.end);
                    let conflict = overlap && [access, other].contains(&&Write);
                    prop_assert!(!conflict || followed >> at & 1 == 1);
                }
                ancestors.push(followed);
            }
        }
    }
}
