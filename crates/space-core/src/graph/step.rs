//! One step of a graph, which owns all that it needs to run again.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use granum_ir::{Access, Mode, ScalarType};
use smallvec::SmallVec;

use crate::allocation::Record;
use crate::backend::{GraphStep, Timeline, ViewArgument};
use crate::capture::Coverage;
use crate::kernel::{Code, Plan, Prepared};
use crate::order::{Claim, Footprint};
use crate::view::Buffer;
use crate::{MemoryKind, RuntimeError};

pub(crate) enum Step {
    Kernel(Box<KeptLaunch>),
    Copy { to: (*mut u8, MemoryKind), from: (*const u8, MemoryKind), bytes: usize },
    Zero { to: *mut u8, bytes: usize },
}

pub(super) struct KeptClaim {
    record: Arc<Record>,
    access: Access,
    footprint: Footprint,
    is_synced: bool,
}

/// A [`Prepared`] launch that owns all its parts.
pub(crate) struct KeptLaunch {
    label: Box<str>,
    code: Code,
    plan: Arc<Plan>,
    scalars: Box<[u64]>,
    views: Box<[KeptView]>,
    result: *mut u8,
}

struct KeptView {
    buffer: Buffer<2>,
    origins: Box<[isize]>,
    facts: (Mode, bool, Coverage, ScalarType, Option<u8>, Option<usize>),
}

impl Step {
    /// The Views of a kernel. Other steps have none.
    pub(super) fn views(&self) -> SmallVec<[ViewArgument<'_>; 8]> {
        if let Self::Kernel(kernel) = self { kernel.views() } else { SmallVec::new() }
    }

    /// What a queue is given. `views` are its [own](Self::views).
    pub(super) fn for_device<'a>(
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

    /// Queues it as a part of the operation with this stamp.
    ///
    /// # Safety
    ///
    /// It was recorded for this queue, and its memory is held and stays valid until it is over.
    pub(super) unsafe fn submit(
        &self,
        timeline: &Timeline,
        stamp: u64,
    ) -> Result<(), RuntimeError> {
        // SAFETY: the caller's promise is passed on.
        unsafe { self.for_device(&self.views(), stamp).submit(&*timeline.queue) }
    }
}

impl KeptClaim {
    pub(super) fn new(Claim { record, access, footprint, is_synced }: Claim<'_>) -> Self {
        Self { record: Arc::clone(record), access, footprint, is_synced }
    }

    pub(super) fn as_claim(&self) -> Claim<'_> {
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
    fn new(view: &ViewArgument<'_>) -> Self {
        let ViewArgument { part, origins, mode, only_at_item, coverage, scalar, scratch, local } =
            *view;
        Self {
            buffer: Buffer::keeping(part),
            origins: origins.into(),
            facts: (mode, only_at_item, coverage, scalar, scratch, local),
        }
    }
}

impl KeptLaunch {
    /// `plan` is equal to that of the launch.
    pub(super) fn new(launch: Prepared<'_>, plan: Arc<Plan>) -> Self {
        Self {
            label: launch.label.into(),
            code: launch.code,
            plan,
            scalars: launch.scalars.into(),
            views: launch.views.iter().map(KeptView::new).collect(),
            result: launch.result,
        }
    }

    pub(super) fn views(&self) -> SmallVec<[ViewArgument<'_>; 8]> {
        let views = self.views.iter().map(|KeptView { buffer, origins, facts }| {
            let &(mode, only_at_item, coverage, scalar, scratch, local) = facts;
            ViewArgument {
                part: buffer.part(),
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

    pub(super) fn prepared<'a>(&'a self, views: &'a [ViewArgument<'a>]) -> Prepared<'a> {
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
