//! Collects the steps of a graph while it is being recorded.
//!
//! [`step`] defines a step, [`dependencies`] finds the order that the steps must keep, and
//! [`pairings`] notes the `DualView`s that they use. The module [`graph`](crate::graph) replays
//! them.

mod dependencies;
mod pairings;
mod step;

use std::any::Any;
use std::collections::{HashMap, HashSet};
use std::hash::BuildHasher;
use std::sync::Arc;

use parking_lot::Mutex;
use smallvec::SmallVec;

use self::pairings::Pairings;
use self::step::KeptLaunch;
pub(crate) use self::step::{KeptClaim, Step};
use crate::error::{Error, Operation, Result};
use crate::instance::{Instance, Recorder};
use crate::kernel::Prepared;
use crate::launch::Plan;
use crate::lifecycle;
use crate::order::Outstanding;
use crate::pairing::Group;
use crate::record::{Claim, Part, Record};

/// Receives the operations of a recording instance. Its draft is `None` once the recording has
/// ended.
pub(crate) struct Recording {
    label: String,
    draft: Mutex<Option<Draft>>,
}

/// What has been recorded so far.
struct Draft {
    steps: Steps,
    /// The position of each distinct claim of the steps, by its hash.
    claims: HashMap<u64, usize>,
    /// The distinct plans, which are large and so are shared.
    plans: HashSet<Arc<Plan>>,
    /// The sides of `DualView`s that must be up to date before the next step.
    syncs: Vec<KeptClaim>,
    outstanding: Arc<Outstanding>,
}

// SAFETY: only the raw pointers of the steps are not `Send`. They point into allocations that the
// steps' claims keep alive, and a recording never dereferences them.
unsafe impl Send for Recording {}
// SAFETY: the steps are behind a mutex, and a recording never dereferences their raw pointers.
unsafe impl Sync for Recording {}

/// What a graph keeps of its recording.
#[derive(Default)]
pub(crate) struct Steps {
    pub(crate) nodes: Vec<Node>,
    /// The distinct claims of all nodes.
    pub(crate) claims: Vec<KeptClaim>,
    /// This field is dropped last, so that a link which ends then does not count the steps' Views
    /// as users of its sides.
    pub(crate) pairings: Pairings,
}

/// A step, with its claims and its dependencies.
pub(crate) struct Node {
    pub(crate) step: Step,
    /// The positions of the step's claims in [`Steps::claims`].
    pub(crate) claims: Box<[usize]>,
    /// The positions of the earlier nodes that this node follows directly, in ascending order. They
    /// are computed only for a device.
    pub(crate) after: Box<[usize]>,
}

impl Recording {
    pub(crate) fn new(label: &str) -> Self {
        let draft = Draft {
            steps: Steps::default(),
            claims: HashMap::new(),
            plans: HashSet::new(),
            syncs: Vec::new(),
            outstanding: Outstanding::open(label),
        };
        Self { label: label.to_owned(), draft: Mutex::new(Some(draft)) }
    }

    /// Returns the recording that the operations of `instance` go into, if any.
    #[inline]
    pub(crate) fn of(instance: &Instance) -> Option<&Self> {
        let recorder: &dyn Any = instance.recorder()?;
        Some(recorder.downcast_ref().expect("only a recording is a recorder"))
    }

    /// Ends the recording, and returns its steps.
    pub(crate) fn finish(&self) -> Steps {
        let draft = self.draft.lock().take();
        let mut steps = draft.map(|draft| draft.steps).unwrap_or_default();
        steps.pairings.finish();
        steps
    }

    /// Makes each replay bring a side of a `DualView` up to date before the next step.
    pub(crate) fn add_sync(&self, side: Claim<'_>) {
        if let Some(draft) = self.draft.lock().as_mut().filter(|_| !side.record.is_borrowed()) {
            draft.syncs.push(KeptClaim::new(side));
        }
    }

    /// Notes that a new allocation already contains what the steps so far will write to it, so that
    /// it may be read during the recording.
    pub(crate) fn allow_reads(&self, record: &Record) {
        if let Some(draft) = self.draft.lock().as_ref() {
            draft.outstanding.allow_reads(record);
        }
    }

    /// Records a launch, unless it has neither items nor a result. `parts` has the part of each of
    /// the launch's Views, in the same order.
    pub(crate) fn add_kernel<'a>(
        &self,
        launch: Prepared<'_>,
        parts: &[Part<'_>],
        claims: impl IntoIterator<Item = Claim<'a>>,
    ) -> Result<()> {
        if launch.plan.items.count == 0 && launch.result.is_null() {
            return Ok(());
        }
        let step = |draft: &mut Draft| {
            Step::Kernel(Box::new(KeptLaunch::new(launch, parts, draft.shared_plan(launch.plan))))
        };
        self.add_with(Operation("kernel", launch.label), step, claims.into_iter().collect())
    }

    pub(crate) fn add<'a>(
        &self,
        operation: Operation<'_>,
        step: Step,
        claims: impl IntoIterator<Item = Claim<'a>>,
    ) -> Result<()> {
        self.add_with(operation, |_| step, claims.into_iter().collect())
    }

    fn add_with(
        &self,
        operation: Operation<'_>,
        step: impl FnOnce(&mut Draft) -> Step,
        claims: SmallVec<[Claim<'_>; 8]>,
    ) -> Result<()> {
        lifecycle::admit(operation)?;
        if claims.iter().any(|claim| claim.record.is_borrowed()) {
            return Err(
                self.refusal(operation, "uses borrowed memory, which a graph cannot keep alive")
            );
        }
        let mut guard = self.draft.lock();
        let draft = guard
            .as_mut()
            .ok_or_else(|| self.refusal(operation, "comes after the end of the recording"))?;
        let step = step(draft);
        draft.add(operation, step, &claims);
        Ok(())
    }
}

impl Recorder for Recording {
    fn refusal(&self, operation: Operation<'_>, reason: &'static str) -> Error {
        Error::Unrecordable { operation: operation.to_string(), graph: self.label.clone(), reason }
    }
}

impl Draft {
    fn add(&mut self, operation: Operation<'_>, step: Step, claims: &[Claim<'_>]) {
        let position = self.steps.nodes.len();
        let syncs = std::mem::take(&mut self.syncs);
        let claims: SmallVec<[Claim<'_>; 8]> =
            claims.iter().cloned().chain(syncs.iter().map(KeptClaim::as_claim)).collect();
        self.steps.pairings.add(&claims, &Group::of(&claims));
        self.outstanding.join();
        claims.iter().for_each(|claim| self.outstanding.add(position, operation, claim));
        let claims = claims.into_iter().map(|claim| self.position_of(claim)).collect();
        self.steps.nodes.push(Node { step, claims, after: Box::default() });
    }

    /// Returns the position of a claim among those of the earlier steps, and adds the claim if it
    /// is new. If two hashes collide, a claim may be listed twice, which does no harm.
    fn position_of(&mut self, claim: Claim<'_>) -> usize {
        let claim = KeptClaim::new(claim);
        let known = &mut self.steps.claims;
        let hash = self.claims.hasher().hash_one(&claim);
        let position = self.claims.entry(hash).or_insert(known.len());
        if known.get(*position) != Some(&claim) {
            *position = known.len();
            known.push(claim);
        }
        *position
    }

    fn shared_plan(&mut self, plan: &Plan) -> Arc<Plan> {
        self.plans.get(plan).cloned().unwrap_or_else(|| {
            let shared = Arc::new(plan.clone());
            self.plans.insert(Arc::clone(&shared));
            shared
        })
    }
}
