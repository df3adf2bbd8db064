//! Schedules: the choices about a kernel's generated code that affect its speed but not its
//! results.

use std::fmt;

use crate::Tiling;

/// One way to run a kernel: its group size, tiling, unrolling and other tunable choices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Schedule {
    /// The number of hardware threads in a group. For a team, this is the team size times the
    /// lanes.
    pub(crate) group_size: usize,
    /// How items are assigned to threads. With `None`, each thread takes one item in the policy's
    /// order.
    pub(crate) tiling: Option<Tiling>,
    /// The fewest threads that a multiprocessor must be able to hold, which limits the registers of
    /// each thread. Zero leaves the number of registers to the device compiler.
    pub(crate) occupancy: usize,
    /// The factor by which innermost loops are unrolled. Zero leaves unrolling to the device
    /// compiler.
    pub(crate) unrolling: usize,
    /// The most indices of a nested `parallel_for` that a team's thread runs together.
    pub(crate) team_coarsening: usize,
    /// Whether the extents, strides and scalars that stay the same between launches are compiled in
    /// as constants.
    pub is_specialised: bool,
    /// Whether adjacent loads or stores are merged into wide (vector) accesses. This requires
    /// `is_specialised`.
    pub(crate) is_wide: bool,
    /// Whether a load in a row of a sparse matrix also prefetches the following bytes into a cache.
    pub(crate) prefetches: bool,
}

impl Schedule {
    /// The schedule that transforms nothing.
    pub(crate) fn plain(group_size: usize) -> Self {
        Self {
            group_size,
            tiling: None,
            occupancy: 0,
            unrolling: 0,
            team_coarsening: 1,
            is_specialised: false,
            is_wide: false,
            prefetches: true,
        }
    }

    /// The most copies of one statement that coarsening and unrolling make together.
    pub(crate) fn copies(&self) -> usize {
        let items = self.tiling.map_or(1, |tiling| tiling.items.iter().product());
        items * self.team_coarsening * self.unrolling.max(1)
    }

    /// The fewest groups that a multiprocessor must be able to hold, or zero for no bound.
    pub(crate) fn least_groups(&self) -> usize {
        self.occupancy.div_ceil(self.group_size)
    }
}

impl fmt::Display for Schedule {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut parts = vec![format!("groups of {}", self.group_size)];
        if let Some(tiling) = &self.tiling {
            let rank = tiling.rank();
            let product = |sizes: &[usize; 6]| {
                sizes[..rank].iter().map(usize::to_string).collect::<Vec<_>>().join("×")
            };
            if rank > 1 && tiling.shape != [1; 6] {
                parts.push(format!("tiles of {}", product(&tiling.shape)));
            }
            if tiling.order != tiling.traversal.order {
                parts.push(format!("numbered along {:?}", &tiling.order[..rank]));
            }
            if tiling.items != [1; 6] {
                let spread = if tiling.is_spread { " spread" } else { "" };
                parts.push(format!("{}{spread} items a thread", product(&tiling.items)));
            }
        }
        let optional = [
            (self.team_coarsening > 1, format!("up to {} indices a thread", self.team_coarsening)),
            (self.unrolling > 0, format!("unrolled by {}", self.unrolling)),
            (self.occupancy > 0, format!("bounds ({}, {})", self.group_size, self.least_groups())),
            (self.is_specialised, "specialised".to_owned()),
            (self.is_wide, "wide".to_owned()),
            (!self.prefetches, "no prefetching".to_owned()),
        ];
        parts.extend(optional.into_iter().filter(|(applies, _)| *applies).map(|(_, part)| part));
        formatter.write_str(&parts.join(", "))
    }
}
