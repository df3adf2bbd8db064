//! The kernels that fill Views and copy between layouts.
//!
//! They treat each element as a run of *words*, which are unsigned integers of 1, 2, 4 or 8 bytes.
//! Four instantiations of each kernel therefore serve every element type.

use std::marker::PhantomData;
use std::ptr::NonNull;
use std::sync::Arc;

use granum_ir::Access::{Read, Write};
use granum_ir::{Integer, Team};
use granum_macros::{Value, device};
use smallvec::SmallVec;

use super::MOST_DIMENSIONS;
use crate::array::{Layout, Mapping};
use crate::capture::Scratch;
use crate::dispatch::patterns;
use crate::error::Result;
use crate::instance::Instance;
use crate::kernel;
use crate::pairing::Role;
use crate::policy::TeamPolicy;
use crate::record::Part;
use crate::space::HostSpace;
use crate::view::{ConstView, View};

/// The side of the square tile that a team transposes, in words.
const TILE: usize = 32;
/// The number of words that a thread loads before it stores them in the tile.
const BATCH: usize = 8;
/// The number of threads that transpose a tile, each of which loads one batch.
const TEAM_SIZE: usize = TILE * TILE / BATCH;
/// A copy has an axis for each dimension of its Views, and one for the words of an element.
const MOST_AXES: usize = MOST_DIMENSIONS + 1;

/// One dimension of a copy, with the strides of the destination and the source in words.
#[derive(Clone, Copy, Value)]
#[granum(crate = crate)]
struct Axis {
    extent: usize,
    to: usize,
    from: usize,
}

/// The axes of a copy, fastest first. Only the first `rank` are used.
#[derive(Clone, Copy, Value)]
#[granum(crate = crate)]
struct Axes {
    axes: [Axis; MOST_AXES],
    rank: usize,
}

impl Axes {
    fn new(axes: &[Axis]) -> Self {
        let axis = |d| axes.get(d).copied().unwrap_or(Axis { extent: 1, to: 0, from: 0 });
        Self { axes: std::array::from_fn(axis), rank: axes.len() }
    }
}

#[device(crate = crate)]
impl Axes {
    /// Converts the linear index of a word into its offsets in the destination and in the source.
    fn offsets(self, mut number: usize) -> (usize, usize) {
        let mut to = 0;
        let mut from = 0;
        for d in 0..MOST_AXES {
            if d >= self.rank {
                break;
            }
            let axis = self.axes[d];
            let outer = if d + 1 < self.rank { number / axis.extent } else { 0 };
            let index = number - outer * axis.extent;
            to += index * axis.to;
            from += index * axis.from;
            number = outer;
        }
        (to, from)
    }
}

macro_rules! by_word_size {
    ($size:expr, $function:ident $arguments:tt) => {
        match $size {
            8 => $function::<u64> $arguments,
            4 => $function::<u32> $arguments,
            2 => $function::<u16> $arguments,
            _ => $function::<u8> $arguments,
        }
    };
}

/// Returns the size of the widest word that divides the element sizes and the addresses of all the
/// parts.
pub(super) fn word_size(parts: &[Part<'_>]) -> usize {
    1 << parts
        .iter()
        .fold(size_of::<u64>(), |bits, part| bits | part.element_size | part.data.addr())
        .trailing_zeros()
}

/// Copies between two parts that have equal extents and any strides. They must not overlap, and
/// `worker` must be able to access both.
pub(super) fn copy(worker: &Instance, to: Part<'_>, from: Part<'_>) -> Result<()> {
    by_word_size!(word_size(&[to, from]), copy_as(worker, to, from))
}

/// Sets every element of a contiguous part to `value`, which is one word. `worker` must be able to
/// access the part.
pub(super) fn fill_words(worker: &Instance, to: Part<'_>, value: &[u8]) -> Result<()> {
    by_word_size!(value.len(), fill_as(worker, to, value))
}

fn fill_as<W: Integer>(worker: &Instance, to: Part<'_>, value: &[u8]) -> Result<()> {
    let mut words = words::<W>(to)?;
    let word = bytemuck::pod_read_unaligned::<W>(value);
    let items = 0..words.len();
    // SAFETY: `spread` passes a worker that can access the part. The part is contiguous, so the
    // claim covers every word that the kernel writes.
    unsafe {
        patterns::each_anywhere(
            worker,
            "granum::fill",
            items,
            &[to.claim(Write)],
            kernel!(|i| words[i] = word),
        )
    }
}

fn copy_as<W: Integer>(worker: &Instance, to: Part<'_>, from: Part<'_>) -> Result<()> {
    let width = to.element_size / size_of::<W>();
    let axis = |d: usize| Axis {
        extent: to.extents[d],
        // A dimension of extent 1 may have any stride, so this may wrap. Such axes are removed
        // below.
        to: to.strides[d].wrapping_mul(width),
        from: from.strides[d].wrapping_mul(width),
    };
    let mut axes: SmallVec<[Axis; MOST_AXES]> = (0..to.extents.len()).map(axis).collect();
    axes.push(Axis { extent: width, to: 1, from: 1 });
    // Sort by the destination's stride, so that neighbouring items write neighbouring words.
    axes.retain(|axis| axis.extent > 1);
    axes.sort_unstable_by_key(|axis| axis.to);
    let mut destination = words::<W>(to)?;
    let source = words::<W>(from)?;
    let destination = destination.shared();
    // The Views of words also span the gaps between elements. The copy does not touch the gaps, so
    // it claims only the parts themselves.
    let claims = [to.claim(Write), from.claim(Read)];

    let is_long = |axis: &Axis| axis.extent >= TILE / 2;
    let read = (0..axes.len()).min_by_key(|d| axes[*d].from).filter(|d| *d > 0);
    let Some(read) = read.filter(|d| is_long(&axes[*d]) && is_long(&axes[0])) else {
        let items = 0..to.len() * width;
        let axes = Axes::new(&axes);
        let copy = kernel!(|item| {
            let (to, from) = axes.offsets(item);
            destination[to] = source[from];
        });
        // SAFETY: the callers pass a worker that can access both parts. The offsets are those of
        // the parts' own words, so the claims cover all that the kernel reads and writes.
        return unsafe { patterns::each_anywhere(worker, "granum::copy", items, &claims, copy) };
    };

    // The source and the destination have different fastest axes. Each team reads a tile into
    // scratch along the source's axis, and writes it out along the destination's.
    let along = axes.remove(read);
    let across = axes.remove(0);
    let tiles = [across.extent.div_ceil(TILE), along.extent.div_ceil(TILE)];
    let policy = TeamPolicy::new(
        tiles[0] * tiles[1] * axes.iter().map(|axis| axis.extent).product::<usize>(),
    );
    let tile = Scratch::<W, 2>::level_0("tile", [TILE, TILE + 1])?;
    let rest = Axes::new(&axes);
    let transpose = kernel!(|team: Team| {
        let outer = team.league_rank() / tiles[0];
        let top = team.league_rank() % tiles[0] * TILE;
        let (to, from) = rest.offsets(outer / tiles[1]);
        let side = outer % tiles[1] * TILE;
        let to = to + top * across.to + side * along.to;
        let from = from + top * across.from + side * along.from;
        let rows = across.extent - top;
        let columns = along.extent - side;
        team.parallel_for(0..TILE * TILE / BATCH, |at| {
            let first = at / TILE * BATCH;
            let column = at % TILE;
            let mut batch = [W::ZERO; BATCH];
            for k in 0..BATCH {
                if first + k < rows && column < columns {
                    batch[k] = source[from + (first + k) * across.from + column * along.from];
                }
            }
            for k in 0..BATCH {
                tile[[first + k, column]] = batch[k];
            }
        });
        team.barrier();
        team.parallel_for(0..TILE * TILE, |at| {
            let column = at / TILE;
            let row = at % TILE;
            if row < rows && column < columns {
                destination[to + row * across.to + column * along.to] = tile[[row, column]];
            }
        });
    });
    // SAFETY: the callers pass a worker that can access both parts. The kernel skips the positions
    // of a tile that are beyond the extents, so the claims cover all that it reads and writes.
    unsafe {
        patterns::each_anywhere(
            worker,
            "granum::transpose",
            policy.team_size(TEAM_SIZE),
            &claims,
            transpose,
        )
    }
}

/// Returns a View of the words from the first element of a part to its last. The memory space in
/// the View's type is a placeholder, and its record has the real one.
fn words<W: Integer>(part: Part<'_>) -> Result<View<W, 1, HostSpace>> {
    let length = part.span() * part.element_size / size_of::<W>();
    Ok(View(ConstView {
        record: Arc::clone(part.record),
        data: NonNull::new(part.data.cast()).expect("a part has an address"),
        mapping: Mapping::new(part.label(), [length], Layout::Right, size_of::<W>())?,
        space: PhantomData,
        role: Role::Plain,
    }))
}
