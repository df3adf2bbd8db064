//! Turns a launch into what its driver is given: a grid, arguments, and room in the workspace.

use std::ptr::NonNull;

use granum_codegen::{Arguments, Geometry, Pattern};
use space_core::backend::{Launch, Output, Plan};

use crate::program::Program;
use crate::version::Compiled;
use crate::{Driver, Grid, MemoryKind, RuntimeError};

/// The counters at the start of a workspace.
pub(crate) const COUNTERS: usize = 64;
/// Fewer teams run at once, rather than have more scratch of level 1 than this between them.
const SCRATCH_BUDGET: usize = 512 << 20;

/// The size of a launch.
#[derive(Clone, Copy)]
pub(crate) struct Extent {
    pub(crate) grid: Grid,
    /// Where the second part of its workspace starts, and where it ends. Both are zero if it needs none.
    pub(crate) second_part: usize,
    pub(crate) workspace: usize,
}

impl Extent {
    /// That of a launch whose items have `count` numbers.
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
            (program.geometry.is_light && wanted >= 4 * program.resident_groups)
                .then(|| wanted.div_ceil(4)),
            // Fewer groups leave less to combine, so each takes several items.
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

/// The most words that [`pack_items`] adds for a first schedule.
pub(crate) fn most_item_words(launch: &Launch<'_>) -> usize {
    let traversal = launch.plan.variant.traversal;
    match usize::from(traversal.rank) {
        1 => 1 + usize::from(traversal.stepped),
        rank => tiled_item_words(rank),
    }
}

/// The words that it adds for tiles: a first index, an extent and two divisors for each dimension,
/// then the lead and the spacing.
pub(crate) fn tiled_item_words(rank: usize) -> usize {
    6 * rank + 2
}

/// Adds the last arguments, which lead from a thread's number to its items. Gives the count of those numbers.
pub(crate) fn pack_items(
    launch: &Launch<'_>,
    geometry: &Geometry,
    arguments: &mut Arguments,
) -> usize {
    let Plan { items, variant, .. } = launch.plan;
    let traversal = geometry.traversal;
    let rank = usize::from(traversal.rank);
    arguments.extend(items.firsts[..rank].iter().copied());
    if rank == 1 && !traversal.tiled {
        arguments.extend(traversal.stepped.then_some(items.step));
        return items.count;
    }
    arguments.extend(items.extents[..rank].iter().map(|extent| *extent as u64));
    let Some(tiling) = geometry.tiling() else {
        for (digit, dimension) in traversal.digits().enumerate() {
            // Without tiles, the order may be another than the plan's.
            arguments.push_divisor(if traversal.tiled {
                items.radices[digit]
            } else {
                items.extents[dimension]
            });
        }
        return items.count;
    };
    let tiles = tiling.cover(&items.firsts, &items.extents, variant.narrow);
    tiles.radices[..2 * rank].iter().for_each(|radix| arguments.push_divisor(*radix));
    arguments.extend([tiles.lead as u64, tiles.spacing as u64]);
    tiles.count
}

/// Adds what a kernel has captured to its arguments, in the order that the printer declares it.
pub(crate) fn pack_captures(launch: &Launch<'_>, arguments: &mut Arguments) {
    arguments.extend(launch.scalars.iter().copied());
    for (view, facts) in launch.views.iter().zip(&launch.plan.variant.views) {
        let data = view
            .local_offset()
            .filter(|_| facts.scratch.is_some())
            .unwrap_or_else(|| view.data().expose_provenance());
        arguments.extend([data as u64]);
        arguments.extend(view.extents().iter().map(|extent| *extent as u64));
        arguments.extend(view.strides().iter().map(|stride| *stride as u64));
        arguments.extend(view.origins().iter().map(|origin| *origin as u64));
        arguments.extend(view.local_offset().filter(|_| facts.private).map(|offset| offset as u64));
    }
}

/// Where the result of a launch goes on the device, or null.
pub(crate) fn result(launch: &Launch<'_>) -> *mut u8 {
    if let Output::Memory(element) = launch.output { element } else { std::ptr::null_mut() }
}

/// The device memory that a queue's kernels work in, one after another.
///
/// It only grows, at least twofold, and what it outgrows is kept: a graph may still name that.
#[derive(Default)]
pub(crate) struct Workspace {
    address: usize,
    bytes: usize,
}

impl Workspace {
    pub(crate) fn reserve<D: Driver>(
        &mut self,
        driver: &D,
        stream: &D::Stream,
        bytes: usize,
        allocate: impl FnOnce(MemoryKind, usize) -> Result<NonNull<u8>, RuntimeError>,
    ) -> Result<*mut u8, RuntimeError> {
        if bytes > self.bytes {
            let bytes = bytes.max(2 * self.bytes).max(64 << 10);
            let start = allocate(MemoryKind::Device, bytes)?.as_ptr();
            // SAFETY: the memory is new, large enough, and never freed.
            unsafe { driver.zero(stream, start, COUNTERS) }?;
            *self = Self { address: start.expose_provenance(), bytes };
        }
        Ok(std::ptr::with_exposed_provenance_mut(self.address))
    }
}
