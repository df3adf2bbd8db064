//! One step of a graph. The `Kept…` types are owned forms of the borrowed types that describe a
//! launch, so that a step can run again after the recording has ended.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use granum_ir::{Access, Mode, ScalarType};
use smallvec::SmallVec;

use crate::array::Footprint;
use crate::error::{Result, RuntimeError};
use crate::instance::Timeline;
use crate::kernel::{Code, Prepared};
use crate::launch::{Coverage, Plan, ViewArgument};
use crate::record::{Buffer, Claim, Part, Record};
use crate::runtime::{GraphStep, MemoryKind};

pub(crate) enum Step {
    Kernel(Box<KeptLaunch>),
    Copy { to: (*mut u8, MemoryKind), from: (*const u8, MemoryKind), bytes: usize },
    Zero { to: *mut u8, bytes: usize },
}

/// A [`Claim`] that keeps its allocation alive.
pub(crate) struct KeptClaim {
    record: Arc<Record>,
    access: Access,
    footprint: Footprint,
    is_synced: bool,
}

/// A [`Prepared`] launch that owns its arguments.
pub(crate) struct KeptLaunch {
    label: Box<str>,
    code: Code,
    plan: Arc<Plan>,
    scalars: Box<[u64]>,
    views: Box<[KeptView]>,
    result: *mut u8,
}

/// A [`ViewArgument`] that keeps its allocation alive.
struct KeptView {
    buffer: Buffer<2>,
    origins: Box<[isize]>,
    mode: Mode,
    only_at_item: bool,
    coverage: Coverage,
    scalar: ScalarType,
    scratch: Option<u8>,
    local: Option<usize>,
}

impl Step {
    /// Returns the Views of a kernel. Other steps have none.
    pub(crate) fn views(&self) -> SmallVec<[ViewArgument<'_>; 8]> {
        if let Self::Kernel(kernel) = self { kernel.views() } else { SmallVec::new() }
    }

    /// Returns the step in the form that a queue takes. `views` must be the result of
    /// [`views`](Self::views).
    pub(crate) fn for_device<'a>(
        &'a self,
        views: &'a [ViewArgument<'a>],
        stamp: u64,
    ) -> GraphStep<'a> {
        match *self {
            Self::Kernel(ref kernel) => GraphStep::Launch(
                kernel
                    .prepared(views)
                    .for_device(stamp, false)
                    .expect("an empty launch is not recorded"),
            ),
            Self::Copy { to, from, bytes } => GraphStep::Copy { to, from, bytes },
            Self::Zero { to, bytes } => GraphStep::Zero { to, bytes },
        }
    }

    /// Queues the step as a part of the operation with this stamp.
    ///
    /// # Safety
    ///
    /// The step must have been recorded for this queue. The caller must hold its claims, and must
    /// have ordered the queue after all conflicting work. The memory must stay valid until the step
    /// has finished.
    pub(crate) unsafe fn submit(
        &self,
        timeline: &Timeline,
        stamp: u64,
    ) -> Result<(), RuntimeError> {
        // SAFETY: the step's arguments were checked for this queue as it was recorded. The caller
        // guarantees that the memory stays valid and that conflicting work is ordered.
        unsafe { self.for_device(&self.views(), stamp).submit(&*timeline.queue) }
    }
}

impl KeptClaim {
    pub(crate) fn new(Claim { record, access, footprint, is_synced }: Claim<'_>) -> Self {
        Self { record: Arc::clone(record), access, footprint, is_synced }
    }

    pub(crate) fn as_claim(&self) -> Claim<'_> {
        Claim {
            record: &self.record,
            access: self.access,
            footprint: self.footprint.clone(),
            is_synced: self.is_synced,
        }
    }

    fn key(&self) -> impl Eq + Hash {
        (Arc::as_ptr(&self.record), self.access == Access::Write, &self.footprint, self.is_synced)
    }
}

impl PartialEq for KeptClaim {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Hash for KeptClaim {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.key().hash(hasher);
    }
}

impl KeptView {
    fn new((view, part): (&ViewArgument<'_>, &Part<'_>)) -> Self {
        let ViewArgument { origins, mode, only_at_item, coverage, scalar, scratch, local, .. } =
            *view;
        Self {
            buffer: Buffer::keeping(*part),
            origins: origins.into(),
            mode,
            only_at_item,
            coverage,
            scalar,
            scratch,
            local,
        }
    }
}

impl KeptLaunch {
    /// Copies a launch. `parts` has the part of each of its Views, and `plan` is equal to its plan.
    pub(crate) fn new(launch: Prepared<'_>, parts: &[Part<'_>], plan: Arc<Plan>) -> Self {
        Self {
            label: launch.label.into(),
            code: launch.code,
            plan,
            scalars: launch.scalars.into(),
            views: launch.views.iter().zip(parts).map(KeptView::new).collect(),
            result: launch.result,
        }
    }

    pub(crate) fn views(&self) -> SmallVec<[ViewArgument<'_>; 8]> {
        let views = self.views.iter().map(|view| {
            let KeptView {
                ref buffer,
                ref origins,
                mode,
                only_at_item,
                coverage,
                scalar,
                scratch,
                local,
            } = *view;
            ViewArgument {
                elements: buffer.part().elements(),
                origins,
                mode,
                only_at_item,
                coverage,
                scalar,
                scratch,
                local,
            }
        });
        views.collect()
    }

    pub(crate) fn prepared<'a>(&'a self, views: &'a [ViewArgument<'a>]) -> Prepared<'a> {
        Prepared {
            label: &self.label,
            code: self.code,
            plan: &self.plan,
            scalars: &self.scalars,
            views,
            result: self.result,
        }
    }
}
