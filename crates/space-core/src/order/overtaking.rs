//! Rejects an operation that would run at once, and so *overtake* a recorded step that it must
//! follow.
//!
//! The rule applies only to the threads that *describe* a graph: the thread that started the
//! recording, and any thread that has added a step. The work of other threads has no place in the
//! order of the steps, so it may use the same Views meanwhile.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use granum_ir::Access;
use parking_lot::Mutex;
use smallvec::SmallVec;

use crate::array::UseMap;
use crate::error::{Error, Operation, Result};
use crate::pairing::Group;
use crate::record::{Claim, Record};

/// The number of recordings under way on all threads.
static OPEN: AtomicUsize = AtomicUsize::new(0);

/// The search for conflicts stops after this many uses. The error names the latest step among them.
const MOST_COMPARED: usize = 16;

thread_local! {
    /// The recordings that this thread has added a step to, or has started.
    static JOINED: RefCell<Vec<Weak<Outstanding>>> = const { RefCell::new(Vec::new()) };
}

/// The accesses that the steps of an unfinished recording will make. The steps keep the memory
/// alive.
pub(crate) struct Outstanding {
    graph: String,
    /// The accesses to each allocation, by the address of its ledger.
    uses: Mutex<HashMap<usize, UseMap<SmallVec<[Use; 1]>>>>,
}

struct Use {
    /// The name of the first step that makes this access.
    step: Box<str>,
    /// The position of that step.
    position: usize,
    is_synced: bool,
    /// Whether the memory already contains what the step will write.
    is_done: bool,
}

/// Returns whether any thread is recording. A relaxed load is enough, because a thread that is
/// recording sees its own recording in the count.
#[inline]
fn is_any_open() -> bool {
    OPEN.load(Relaxed) > 0
}

/// Returns whether this thread is describing a graph.
#[inline]
pub(crate) fn is_describing() -> bool {
    is_any_open() && !joined().is_empty()
}

/// Returns the recording that this thread is describing, if any. Its strong count drops to zero
/// when the recording ends.
pub(crate) fn current_recording() -> Option<Weak<dyn Send + Sync>> {
    joined().last().map(|recording| Arc::downgrade(recording) as _)
}

/// Rejects an operation that is about to run, if it conflicts with a step that this thread is
/// recording. `group` has the links that the claims touch, through which conflicts on the other
/// side of a `DualView` are found.
pub(crate) fn refuse_overtaking(
    operation: Operation<'_>,
    claims: &[Claim<'_>],
    group: &Group,
) -> Result<()> {
    for outstanding in joined() {
        for claim in claims {
            let across = |far: &Claim<'_>| outstanding.conflict(far, |used| used.is_synced);
            let conflict = outstanding
                .conflict(claim, |_| true)
                .or_else(|| claim.is_synced.then(|| group.find_across(claim, &across))?);
            if let Some((step, access)) = conflict {
                let view = &claim.record.label;
                let does = if claim.access == Access::Read { "reads" } else { "writes" };
                let step_does = if access == Access::Read { "read" } else { "written" };
                return Err(Error::Unrecordable {
                    operation: format!(
                        "{operation}, which {does} {view:?} after it is {step_does} by {step},"
                    ),
                    graph: outstanding.graph.clone(),
                    reason: "would run at once, ahead of that step: start it on the instance \
                             that `record` gives, or move it out of the recording",
                });
            }
        }
    }
    Ok(())
}

/// Returns the unfinished recordings that this thread is describing.
fn joined() -> Vec<Arc<Outstanding>> {
    if !is_any_open() {
        return Vec::new();
    }
    let open = JOINED.try_with(|joined| joined.borrow().iter().filter_map(Weak::upgrade).collect());
    open.unwrap_or_default()
}

impl Outstanding {
    /// Counts a new recording as under way, until the result is dropped.
    pub(crate) fn open(graph: &str) -> Arc<Self> {
        OPEN.fetch_add(1, Relaxed);
        let outstanding = Arc::new(Self { graph: graph.to_owned(), uses: Mutex::default() });
        outstanding.join();
        outstanding
    }

    /// Makes this thread one of those that describe the graph.
    pub(crate) fn join(self: &Arc<Self>) {
        // A thread whose thread-local variables are already destroyed is not checked.
        let _ = JOINED.try_with(|joined| {
            let mut joined = joined.borrow_mut();
            joined.retain(|other| other.strong_count() > 0 && other.as_ptr() != Arc::as_ptr(self));
            joined.push(Arc::downgrade(self));
        });
    }

    /// Notes a claim of the step at `position`.
    pub(crate) fn add(&self, position: usize, step: Operation<'_>, claim: &Claim<'_>) {
        let &Claim { record, access, ref footprint, is_synced } = claim;
        let mut uses = self.uses.lock();
        let uses = uses.entry(record.ledger_address()).or_default().entry(access, footprint);
        if !uses.iter().any(|used| !used.is_done && used.is_synced == is_synced) {
            uses.push(Use { step: step.to_string().into(), position, is_synced, is_done: false });
        }
    }

    /// Notes that a new allocation already contains what the steps so far will write to it, so that
    /// reading it is no conflict.
    pub(crate) fn allow_reads(&self, record: &Record) {
        if let Some(uses) = self.uses.lock().get_mut(&record.ledger_address()) {
            uses.retain_conflicts(Access::Write, &record.footprint(), |_, _, uses| {
                uses.iter_mut().for_each(|used| used.is_done = true);
                true
            });
        }
    }

    /// Returns the name and the access of a step that conflicts with a claim. Only the uses that
    /// `counts` accepts are considered.
    fn conflict(&self, claim: &Claim<'_>, counts: fn(&Use) -> bool) -> Option<(Box<str>, Access)> {
        let uses = self.uses.lock();
        let uses = uses.get(&claim.record.ledger_address())?;
        let conflicts =
            |used: &&Use| counts(used) && (!used.is_done || claim.access == Access::Write);
        let mut found = Vec::new();
        uses.find_conflict(claim.access, &claim.footprint, |access, _, uses| {
            let describe = |used: &Use| (used.position, used.step.clone(), access);
            found.extend(uses.iter().filter(conflicts).map(describe));
            (found.len() >= MOST_COMPARED).then_some(())
        });
        let (_, step, access) = found.into_iter().max_by_key(|(position, ..)| *position)?;
        Some((step, access))
    }
}

impl Drop for Outstanding {
    fn drop(&mut self) {
        OPEN.fetch_sub(1, Relaxed);
    }
}
