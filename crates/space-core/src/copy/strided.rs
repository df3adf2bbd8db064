//! The kernels behind fills and changes of layout. They move words, so they serve every element.

use std::marker::PhantomData;
use std::ptr::NonNull;
use std::sync::Arc;

use granum_ir::Access::{Read, Write};
use granum_ir::{Integer, Team};
use granum_macros::{Value, device};
use smallvec::SmallVec;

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

/// The side of a tile that is transposed, and how many of its words a thread loads at once.
const TILE: usize = 32;
const BATCH: usize = 8;

/// One dimension of a copy, with its strides in words.
#[derive(Clone, Copy, Value)]
#[granum(crate = crate)]
struct Axis {
    extent: usize,
    to: usize,
    from: usize,
}

/// The first `rank` of some axes, fastest first.
#[derive(Clone, Copy, Value)]
#[granum(crate = crate)]
struct Axes {
    axes: [Axis; 9],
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
    /// Where the word of this number goes to and comes from.
    fn offsets(self, mut number: usize) -> (usize, usize) {
        let mut to = 0;
        let mut from = 0;
        for d in 0..9 {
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

/// The widest word that the elements of all these parts are made of.
pub(super) fn word_size(parts: &[Part<'_>]) -> usize {
    1 << parts
        .iter()
        .fold(8, |bits, part| bits | part.element_size | part.data.addr())
        .trailing_zeros()
}

/// Copies between distinct parts of equal extents and any strides, which `worker` reaches.
pub(super) fn copy(worker: &Instance, to: Part<'_>, from: Part<'_>) -> Result<()> {
    by_word_size!(word_size(&[to, from]), copy_as(worker, to, from))
}

/// Sets every element of a part without gaps that `worker` reaches to `value`, which is one word.
pub(super) fn fill_words(worker: &Instance, to: Part<'_>, value: &[u8]) -> Result<()> {
    by_word_size!(value.len(), fill_as(worker, to, value))
}

fn fill_as<W: Integer>(worker: &Instance, to: Part<'_>, value: &[u8]) -> Result<()> {
    let mut words = words::<W>(to)?;
    let word = bytemuck::pod_read_unaligned::<W>(value);
    let items = 0..words.len();
    // SAFETY: the worker reaches the part.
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
        // The stride of a single element may be any number, and is dropped below.
        to: to.strides[d].wrapping_mul(width),
        from: from.strides[d].wrapping_mul(width),
    };
    let mut axes: SmallVec<[Axis; 9]> = (0..to.extents.len()).map(axis).collect();
    axes.push(Axis { extent: width, to: 1, from: 1 });
    // Neighbouring items write neighbouring words.
    axes.retain(|axis| axis.extent > 1);
    axes.sort_unstable_by_key(|axis| axis.to);
    let mut destination = words::<W>(to)?;
    let source = words::<W>(from)?;
    let destination = destination.shared();
    // The words span the gaps too, which the copy does not touch.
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
        // SAFETY: the worker reaches both parts.
        return unsafe { patterns::each_anywhere(worker, "granum::copy", items, &claims, copy) };
    };

    // A team reads a tile along one axis, and writes it along the other.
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
    // SAFETY: the worker reaches both parts.
    unsafe {
        patterns::each_anywhere(
            worker,
            "granum::transpose",
            policy.team_size(128),
            &claims,
            transpose,
        )
    }
}

/// The span of a part as words. The space in its type is a placeholder: the record knows the real one.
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
