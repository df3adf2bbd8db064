//! The checks before a launch, and the facts that they establish, which make up the launch's
//! `Plan`.
//!
//! *Local memory* here is the memory that belongs to one work-group on a device, or to one worker's
//! chunk on the host. It contains the scratch, and the private copies of Views in scatter mode.

use granum_ir::{Aliasing, Mode, SourceLine, TeamShape, Variant, ViewFacts};

use crate::array::{Elements, Layout};
use crate::capture::Arguments;
use crate::error::{Error, Operation, Origin, Result};
use crate::event::Activity;
use crate::instance::{Executor, Instance};
use crate::launch::{Coverage, LEAST_LOCAL_BYTES, LOCAL_BYTES, Plan, ViewArgument};
use crate::policy::{Domain, Items, LaunchOptions};
use crate::record::Part;
use crate::runtime::{Block, MemoryKind};

/// The largest number of threads in a work-group. It is the limit of a CUDA or HIP block.
const MOST_THREADS: usize = 1024;
/// The largest number of lanes in a team's thread. It is the width of an AMD wavefront.
const MOST_LANES: usize = 64;
/// The largest number of groups per multiprocessor that launch bounds can request.
const MOST_RESIDENT_GROUPS: usize = 32;
/// The number of groups that is assumed on a device when the cost of private copies is estimated.
/// The real number is not known until the device chooses a schedule.
const ASSUMED_GROUPS: usize = 16;
/// A team's level 1 scratch must be smaller than this size, which is 256 GiB.
const SCRATCH_BYTES_LIMIT: usize = 1 << 38;

impl Plan {
    /// Checks a launch, and rejects it if it would be unsound or is certain to fail. Also assigns
    /// an offset in local memory to each scratch array and private copy.
    #[inline(always)]
    pub(crate) fn new(
        instance: &Instance,
        label: &str,
        domain: &Domain,
        options: LaunchOptions,
        activity: Activity,
        Arguments { views, parts, tokens, files, .. }: &mut Arguments<'_>,
        result: Option<Part<'_>>,
    ) -> Result<Self> {
        let decided = order(domain, views);
        let order = decided.unwrap_or_else(|| usual_order(instance, domain.ranges.len()));
        let (items, mut traversal) = Items::new(label, domain, order)?;
        traversal.may_reorder = decided.is_none() && !traversal.tiled;
        let sizes = domain.team.iter().flat_map(|(threads, lanes)| [*threads, *lanes]);
        if sizes.chain(options.bounds.map(|(threads, _)| threads)).any(|size| size == 0) {
            return Err(Error::launch(label, "asks for no threads or no lanes"));
        }
        if tokens.is_some() && activity == Activity::ParallelScan {
            return Err(Error::launch(label, "is a scan, which cannot have a `UniqueToken`"));
        }
        let team = domain.team.map(|(threads, lanes)| TeamShape {
            size: threads.min(MOST_THREADS) as u16,
            lanes: 1 << lanes.min(MOST_LANES).ilog2(),
        });
        let (threads, groups) = options.bounds.unwrap_or((usize::MAX, 0));
        let threads = tokens.map_or(threads, |tokens| threads.min(1 << tokens.ilog2()));
        let bounds = (threads < MOST_THREADS || groups > 0 || tokens.is_some())
            .then_some((threads.min(MOST_THREADS) as u16, groups.min(MOST_RESIDENT_GROUPS) as u16));
        let variant = Variant {
            narrow: fits(items.count),
            traversal,
            team,
            bounds,
            strict: options.strict,
            ..Variant::default()
        };
        let mut plan = Self {
            items,
            variant,
            mechanisms: options.mechanisms,
            local_bytes: 0,
            scratch_bytes: 0,
            tokens: *tokens,
            checks: instance.checks(),
            allows_races: options.allows_races,
            allows_copies: false,
        };

        let operation = Operation("kernel", label);
        result.iter().try_for_each(|result| result.require_reach(instance, operation))?;
        for (position, (view, part)) in views.iter().zip(parts).enumerate() {
            if view.scratch.is_none() {
                part.require_reach(instance, operation)?;
            }
            if matches!(view.mode, Mode::Atomic | Mode::Scatter) {
                require_atomics(instance, label, part.home().kind)?;
            }
            let file = || files.iter().find(|(end, _)| position < *end).map(|(_, file)| *file);
            plan.add(view, covers(instance, label, domain, items.count, view, file)?);
        }
        plan.find_overlaps(label, views, result.map(|result| result.elements()))?;
        if views.iter().any(|view| view.scratch.is_some() || view.mode == Mode::Scatter) {
            plan.place(instance, label, views, activity)?;
        }
        Ok(plan)
    }

    /// Adds the facts about one View to the variant.
    fn add(&mut self, view: &ViewArgument<'_>, covered: bool) {
        let Elements { extents, strides, .. } = view.elements;
        self.variant.narrow &=
            fits(view.elements.span()) && extents.iter().chain(strides).all(|size| fits(*size));
        // If a dimension has extent 1, two strides can be 1. The longer dimension gains more from a
        // stride that is known at compile time.
        let unit_stride = (0..strides.len())
            .filter(|d| strides[*d] == 1)
            .max_by_key(|d| extents[*d])
            .map(|dimension| dimension as u8);
        self.variant.views.push(ViewFacts {
            unit_stride,
            covered,
            aliasing: Aliasing::None,
            scratch: view.scratch,
            private: false,
        });
    }

    /// Notes how each View overlaps the others, and rejects overlaps that would be unsound.
    fn find_overlaps(
        &mut self,
        label: &str,
        views: &[ViewArgument<'_>],
        result: Option<Elements<'_>>,
    ) -> Result<()> {
        let refusal = |written: Elements<'_>, other: Elements<'_>| Error::Overlap {
            kernel: label.to_owned(),
            written: written.label.to_owned(),
            other: other.label.to_owned(),
        };
        for (position, view) in views.iter().enumerate().filter(|(_, view)| view.scratch.is_none())
        {
            if let Some(result) = result.filter(|result| result.overlaps(&view.elements)) {
                return Err(refusal(result, view.elements));
            }
            if view.mode == Mode::Read {
                continue;
            }
            for (other_position, other) in views.iter().enumerate() {
                if position != other_position && view.elements.overlaps(&other.elements) {
                    let aliasing = aliasing(view, other, self.variant.traversal.rank.into())
                        .ok_or_else(|| refusal(view.elements, other.elements))?;
                    self.variant.views[position].aliasing = aliasing;
                    self.variant.views[other_position].aliasing = aliasing;
                }
            }
        }
        Ok(())
    }

    /// Lays out the local memory: the scratch arrays, or the private copies that are worth their
    /// cost.
    fn place(
        &mut self,
        instance: &Instance,
        label: &str,
        views: &mut [ViewArgument<'_>],
        activity: Activity,
    ) -> Result<()> {
        let teams = self.variant.team.is_some();
        let (groups, room) = match instance.executor() {
            Executor::Host(workers) => (workers.shares(self.items.count, self.tokens), usize::MAX),
            Executor::Device(_) => (ASSUMED_GROUPS, LOCAL_BYTES),
        };
        self.allows_copies = !teams && activity != Activity::ParallelScan && groups > 1;
        for (view, facts) in views.iter_mut().zip(&mut self.variant.views) {
            let bytes = view.elements.bytes().next_multiple_of(Block::ALIGNMENT);
            if view.scratch.is_some() && !teams {
                return Err(Error::launch(
                    label,
                    format_args!(
                        "captures the scratch {:?}, but its policy is no `TeamPolicy`",
                        view.label()
                    ),
                ));
            }
            let may_copy = self.allows_copies && view.mode == Mode::Scatter;
            // Each group adds its whole copy to the View, so the items must outnumber those additions.
            let pays = view.elements.len().saturating_mul(groups) <= self.items.count
                && bytes <= room - self.local_bytes.min(room);
            facts.private = may_copy
                && pays
                && view.elements.is_contiguous()
                && facts.aliasing == Aliasing::None;
            let used = if view.scratch == Some(1) {
                &mut self.scratch_bytes
            } else {
                &mut self.local_bytes
            };
            if facts.private || view.scratch.is_some() {
                view.local = Some(*used);
                *used = used.saturating_add(bytes);
            }
        }
        if teams && self.local_bytes > LOCAL_BYTES {
            let bytes = self.local_bytes;
            return Err(Error::launch(
                label,
                format_args!(
                    "has {bytes} bytes of scratch of level 0, but {LOCAL_BYTES} is the most: use level 1"
                ),
            ));
        }
        if self.scratch_bytes >= SCRATCH_BYTES_LIMIT {
            return Err(Error::launch(label, "has 256 GiB or more of scratch for each team"));
        }
        if let Executor::Host(_) = instance.executor() {
            // On the host both levels share one block, in which level 1 follows level 0.
            views
                .iter_mut()
                .filter(|view| view.scratch == Some(1))
                .for_each(|view| view.local = view.local.map(|offset| offset + self.local_bytes));
        } else if views.iter().any(|view| view.local.is_some() && view.scratch != Some(1)) {
            self.variant.local_bytes = self.local_bytes.next_power_of_two().max(LEAST_LOCAL_BYTES);
        }
        Ok(())
    }
}

/// Rejects atomics on a kind of memory for which the instance's device does not support them.
fn require_atomics(instance: &Instance, label: &str, kind: MemoryKind) -> Result<()> {
    let device = instance.device_info();
    let memory = match kind {
        MemoryKind::Pinned if !device.pinned_atomics => "pinned",
        MemoryKind::Shared if !device.shared_atomics => "shared",
        _ => return Ok(()),
    };
    Err(Error::launch(label, format!("has atomics on {memory} memory, which its device lacks")))
}

/// Returns whether `size` allows 32-bit offsets.
fn fits(size: usize) -> bool {
    i32::try_from(size).is_ok()
}

/// Returns the dimensions in traversal order, fastest first.
///
/// The policy's `order` decides, if it has one. Otherwise the order follows the strides of a View
/// that is used at the item's index, preferably a View that the kernel writes. Returns `None` if
/// there is no such View.
fn order(domain: &Domain, views: &[ViewArgument<'_>]) -> Option<[u8; 6]> {
    let rank = domain.ranges.len();
    let mut order = [0, 1, 2, 3, 4, 5];
    match domain.order {
        _ if rank == 1 => {}
        Some(Layout::Left) => {}
        Some(_) => order[..rank].reverse(),
        None => {
            let candidates = views.iter().filter(|view| {
                view.elements.strides.len() >= rank && view.coverage != Coverage::Never
            });
            let model = candidates.min_by_key(|view| view.mode == Mode::Read)?;
            order[..rank].sort_by_key(|d| (model.elements.strides[usize::from(*d)], u8::MAX - d));
        }
    }
    Some(order)
}

/// Returns the traversal order that matches the default layout of the instance's Views.
fn usual_order(instance: &Instance, rank: usize) -> [u8; 6] {
    let mut order = [0, 1, 2, 3, 4, 5];
    if let Executor::Host(_) = instance.executor() {
        order[..rank].reverse();
    }
    order
}

/// Returns whether the View is used at the item's index, and every item's index is within its
/// bounds.
///
/// If an index is out of bounds and every item makes that access, the launch is certain to fail, so
/// this function returns the error. `file` supplies the kernel's source file for that error.
fn covers(
    instance: &Instance,
    label: &str,
    domain: &Domain,
    count: usize,
    view: &ViewArgument<'_>,
    file: impl Fn() -> Option<&'static str>,
) -> Result<bool> {
    if view.coverage == Coverage::Never || count == 0 {
        return Ok(view.coverage != Coverage::Never);
    }
    for (dimension, (range, &extent)) in domain.ranges.iter().zip(view.elements.extents).enumerate()
    {
        let begin = view.origins.get(dimension).copied().unwrap_or(0);
        let lowest = begin as i128;
        let beyond = begin as i128 + extent as i128;
        let step = i128::from(domain.step);
        if range.start >= lowest && range.end <= beyond {
            continue;
        }
        let Coverage::Always(line) = view.coverage else { return Ok(false) };
        let line = file().map(|file| SourceLine::new(file, line)).unwrap_or_default();
        let index = if range.start < lowest {
            range.start
        } else {
            range.start + ((beyond - range.start).max(0) + step - 1) / step * step
        };
        let mut item: Vec<_> = domain.ranges.iter().map(|range| range.start).collect();
        item[dimension] = index;
        return Err(Error::OutOfBounds {
            kernel: label.to_owned(),
            view: view.label().to_owned(),
            in_subview: false,
            access: view.access(),
            index,
            dimension: (view.elements.extents.len() > 1).then_some(dimension as u8),
            begin,
            extent,
            location: instance.location(),
            origin: Origin::new(line, item),
        });
    }
    Ok(true)
}

/// Classifies the overlap of a written View with another View. Returns `None` if the two cannot be
/// used in the same kernel.
fn aliasing(written: &ViewArgument<'_>, other: &ViewArgument<'_>, rank: usize) -> Option<Aliasing> {
    if written.mode != Mode::Own && other.mode != Mode::Own {
        return Some(Aliasing::Racing);
    }
    let same_start = (0..rank)
        .all(|d| written.origins.get(d).unwrap_or(&0) == other.origins.get(d).unwrap_or(&0));
    let pointwise = written.only_at_item
        && other.only_at_item
        && written.elements.is_identical_to(&other.elements)
        && same_start;
    pointwise.then_some(Aliasing::Pointwise)
}
