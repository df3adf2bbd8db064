//! Computes what the driver needs for a launch: the grid, the arguments and the workspace.
//!
//! The *workspace* is device memory in which the groups of a launch keep partial results and
//! level-1 scratch. `granum-codegen` defines the layout of the arguments, and this module supplies
//! the values.

use std::ptr::NonNull;

use granum_codegen::{Arguments, Geometry, Pattern, RangeValues, ViewValues};
use space_core::backend::{Launch, Output, Plan};

use crate::program::Program;
use crate::version::Compiled;
use crate::{Driver, Grid, MemoryKind, RuntimeError};

/// The bytes of the counters at the start of a workspace.
pub(crate) const COUNTERS: usize = 64;
/// The most level-1 scratch that the teams of a launch have in total. A launch that would need more
/// runs fewer teams at once.
const SCRATCH_BUDGET: usize = 512 << 20;
/// The number of items that each thread runs in a large launch whose items move few bytes. One such
/// item per thread cannot saturate the memory bus.
const LIGHT_ITEMS_PER_THREAD: usize = 4;
/// The size in bytes of a queue's first workspace, unless a launch needs more.
const SMALLEST_WORKSPACE: usize = 64 << 10;

/// The grid of a launch, and the size of its workspace.
#[derive(Clone, Copy)]
pub(crate) struct Extent {
    pub(crate) grid: Grid,
    /// The byte offset of the workspace's second part, or zero if the launch needs no workspace.
    pub(crate) second_part: usize,
    /// The bytes of workspace that the launch needs.
    pub(crate) workspace: usize,
}

impl Extent {
    /// Computes the extent of a launch that has `count` linear indices.
    #[inline]
    pub(crate) fn of<D: Driver>(
        compiled: &Compiled<D>,
        program: &Program<D>,
        launch: &Launch<'_>,
        count: usize,
    ) -> Result<Self, RuntimeError> {
        let Geometry {
            pattern, group_size, lanes, result_size, tile, has_tokens, has_copies, ..
        } = program.geometry;
        let plan = launch.plan;
        let wanted = count.div_ceil(tile);
        let most = (1 << 31) / group_size.max(2);
        if pattern == Pattern::Scan && wanted > most {
            return Err(RuntimeError::new(format_args!(
                "the device scans at most {} such items",
                most * tile
            )));
        }
        let limits = [
            Some(most),
            (program.geometry.is_light
                && wanted >= LIGHT_ITEMS_PER_THREAD * program.resident_groups)
                .then(|| wanted.div_ceil(LIGHT_ITEMS_PER_THREAD)),
            // With fewer groups there are fewer partial results to combine, so each thread of a
            // reduction takes several items.
            (pattern != Pattern::Scan && result_size.is_some()).then_some(compiled.reducing_groups),
            (result_size.is_none() && (has_copies || plan.scratch_bytes > 0))
                .then_some(program.resident_groups),
            has_copies.then(|| plan.items.count / plan.local_bytes.max(1)),
            SCRATCH_BUDGET.checked_div(plan.scratch_bytes),
            plan.tokens.filter(|_| has_tokens).map(|tokens| tokens / (group_size / lanes)),
        ];
        let groups = limits.into_iter().flatten().fold(wanted, usize::min).max(1);
        let (first, second) = match (pattern, result_size) {
            (Pattern::Scan, Some(size)) => (2 * size, 0),
            (_, size) => (size.unwrap_or(0), plan.scratch_bytes),
        };
        let second_part =
            if first + second == 0 { 0 } else { COUNTERS + (groups * first).next_multiple_of(64) };
        Ok(Self {
            grid: Grid { groups, group_size, pattern, items: count },
            second_part,
            workspace: second_part + groups * second,
        })
    }
}

/// Appends the scalars and the Views that a kernel has captured to its arguments.
pub(crate) fn pack_captures(launch: &Launch<'_>, arguments: &mut Arguments) {
    let views = launch.views.iter().zip(&launch.plan.variant.views).map(|(view, facts)| {
        let scratch_offset = view.local_offset().filter(|_| facts.scratch.is_some());
        ViewValues {
            start: scratch_offset.unwrap_or_else(|| view.data().expose_provenance()),
            extents: view.extents(),
            strides: view.strides(),
            origins: view.origins(),
            copy: view.local_offset().filter(|_| facts.private),
        }
    });
    arguments.push_captures(launch.scalars, views);
}

/// Appends the arguments from which a thread computes the indices of its items. Returns the number of
/// linear indices in the launch.
pub(crate) fn pack_items(
    launch: &Launch<'_>,
    geometry: &Geometry,
    arguments: &mut Arguments,
) -> usize {
    let Plan { items, variant, .. } = launch.plan;
    let range = RangeValues {
        count: items.count,
        firsts: &items.firsts,
        extents: &items.extents,
        step: items.step,
        radices: &items.radices,
    };
    arguments.push_items(range, geometry, variant.narrow)
}

/// Returns the device address that the launch writes its result to, or null if there is none.
pub(crate) fn result(launch: &Launch<'_>) -> *mut u8 {
    if let Output::Memory(element) = launch.output { element } else { std::ptr::null_mut() }
}

/// The workspace that the kernels of one queue use, one after another.
///
/// It never shrinks, and at least doubles when it grows. The previous allocation is not freed,
/// because a graph may still refer to it.
#[derive(Default)]
pub(crate) struct Workspace {
    address: usize,
    bytes: usize,
}

impl Workspace {
    /// Returns the address of a workspace of at least `bytes` bytes.
    pub(crate) fn reserve<D: Driver>(
        &mut self,
        driver: &D,
        stream: &D::Stream,
        bytes: usize,
        allocate: impl FnOnce(MemoryKind, usize) -> Result<NonNull<u8>, RuntimeError>,
    ) -> Result<*mut u8, RuntimeError> {
        if bytes > self.bytes {
            let bytes = bytes.max(2 * self.bytes).max(SMALLEST_WORKSPACE);
            let start = allocate(MemoryKind::Device, bytes)?.as_ptr();
            // SAFETY: `start` is a new device allocation of more than `COUNTERS` bytes, which is
            // never freed.
            unsafe { driver.zero(stream, start, COUNTERS) }?;
            *self = Self { address: start.expose_provenance(), bytes };
        }
        Ok(std::ptr::with_exposed_provenance_mut(self.address))
    }
}
