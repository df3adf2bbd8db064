//! Refuses an operation that would run at once, ahead of a recorded step that it must follow.
//!
//! Only the threads that describe a graph are held to this. The work of any other thread has no
//! place in the order of the steps, and may use the same Views meanwhile.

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

/// An error names the latest step among at most so many uses that it conflicts with.
const MOST_COMPARED: usize = 16;

thread_local! {
    /// The recordings that this thread has added a step to, or has started.
    static JOINED: RefCell<Vec<Weak<Outstanding>>> = const { RefCell::new(Vec::new()) };
}

/// What the steps of a recording under way will do. The steps keep the memory alive.
pub(crate) struct Outstanding {
    graph: String,
    /// They are listed by the address of their ledger.
    uses: Mutex<HashMap<usize, UseMap<SmallVec<[Use; 1]>>>>,
}

struct Use {
    /// The first step that does it.
    step: Box<str>,
    /// The position of that step.
    position: usize,
    is_synced: bool,
    /// Whether the memory already has what the step will write.
    is_done: bool,
}

/// Whether any thread is recording. A thread that is sees its own recording counted.
#[inline]
fn is_any_open() -> bool {
    OPEN.load(Relaxed) > 0
}

/// Whether this thread is describing a graph.
#[inline]
pub(crate) fn is_describing() -> bool {
    is_any_open() && !joined().is_empty()
}

/// The recording that this thread is describing, if any. It has no strong count once it is over.
pub(crate) fn current_recording() -> Option<Weak<dyn Send + Sync>> {
    joined().last().map(|recording| Arc::downgrade(recording) as _)
}

/// Refuses an operation that is about to run, if it conflicts with a step that this thread is
/// recording. `group` has the links that its claims touch.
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

fn joined() -> Vec<Arc<Outstanding>> {
    if !is_any_open() {
        return Vec::new();
    }
    let open = JOINED.try_with(|joined| joined.borrow().iter().filter_map(Weak::upgrade).collect());
    open.unwrap_or_default()
}

impl Outstanding {
    /// Opens a recording, until the result is dropped.
    pub(crate) fn open(graph: &str) -> Arc<Self> {
        OPEN.fetch_add(1, Relaxed);
        let outstanding = Arc::new(Self { graph: graph.to_owned(), uses: Mutex::default() });
        outstanding.join();
        outstanding
    }

    /// Holds this thread to the order of the steps.
    pub(crate) fn join(self: &Arc<Self>) {
        // A thread whose locals are already destroyed goes unchecked.
        let _ = JOINED.try_with(|joined| {
            let mut joined = joined.borrow_mut();
            joined.retain(|other| other.strong_count() > 0 && other.as_ptr() != Arc::as_ptr(self));
            joined.push(Arc::downgrade(self));
        });
    }

    pub(crate) fn add(&self, position: usize, step: Operation<'_>, claim: &Claim<'_>) {
        let &Claim { record, access, ref footprint, is_synced } = claim;
        let mut uses = self.uses.lock();
        let uses = uses.entry(record.ledger_address()).or_default().entry(access, footprint);
        if !uses.iter().any(|used| !used.is_done && used.is_synced == is_synced) {
            uses.push(Use { step: step.to_string().into(), position, is_synced, is_done: false });
        }
    }

    /// Says that a new allocation already has what its steps so far will write, so it may be read.
    pub(crate) fn allow_reads(&self, record: &Record) {
        if let Some(uses) = self.uses.lock().get_mut(&record.ledger_address()) {
            uses.retain_conflicts(Access::Write, &record.footprint(), |_, _, uses| {
                uses.iter_mut().for_each(|used| used.is_done = true);
                true
            });
        }
    }

    /// A step that conflicts with a claim, and what that step does.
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
