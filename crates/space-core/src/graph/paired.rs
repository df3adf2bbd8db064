//! The replay of a graph that uses a side of a `DualView`.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Graph, refuse_overtaking};
use crate::backend::Executor;
use crate::error::Operation;
use crate::order::{Claim, Hold, Holder};
use crate::pairing::{Group, Link, Side, Tie, Turn};
use crate::{Access, Result, lifecycle};

/// What a graph knows of the links that its steps touched as they were recorded.
#[derive(Default)]
pub(super) struct Pairings {
    /// Keeps them in force. They are listed by the address of the link.
    ties: HashMap<usize, Arc<Tie>>,
    /// The sides that are replaced by the first step to touch their link.
    overwritten: Vec<(Arc<Link>, Side)>,
}

impl Pairings {
    /// Notes the claims of one step.
    pub(super) fn add(&mut self, claims: &[Claim<'_>], group: &Group) {
        let key = |link: &Arc<Link>| Arc::as_ptr(link).addr();
        for claim in claims.iter().filter(|claim| claim.access == Access::Write) {
            for end in group.ends_under(claim) {
                let uses = claims.iter().flat_map(|claim| group.ends_under(claim));
                let is_first_use = !self.ties.contains_key(&key(end.link))
                    && uses.filter(|other| Arc::ptr_eq(other.link, end.link)).count() == 1;
                if end.defer_write(claim) && is_first_use {
                    self.overwritten.push((Arc::clone(end.link), end.side));
                }
            }
        }
        for link in group.links() {
            if !self.ties.contains_key(&key(link)) {
                self.ties.extend(link.tie().map(|tie| (key(link), tie)));
            }
        }
    }

    /// Makes them ready for replays, once all steps are noted.
    pub(super) fn finish(&mut self) {
        self.overwritten.sort_unstable_by_key(|(link, side)| link.end(*side).key());
    }
}

impl Graph {
    /// Replays it with `hold`, which is not yet taken, after syncing the sides that it uses.
    #[cold]
    pub(super) fn replay_paired(
        &self,
        operation: Operation<'_>,
        hold: &Hold<'_, 16>,
    ) -> Result<()> {
        lifecycle::admit(operation)?;
        let claims = hold.claims();
        let group = Group::of(claims);
        refuse_overtaking(operation, claims, &group)?;
        let is_crossed = group.is_crossed_by(claims);
        group.in_turn(|turn| {
            let mut hold = Hold::new(Holder::Operation, claims.iter().cloned());
            if is_crossed {
                // A guard must stop the replay before its first step, and not halfway.
                turn.refuse_guards(operation, claims)?;
                hold.probe(operation)?;
                return self.replay_by_steps(operation, turn);
            }
            turn.overwrite(&self.steps.pairings.overwritten);
            turn.prepare(operation, claims)?;
            let replayed = self.replay(operation, &mut hold);
            if hold.has_begun() {
                turn.commit(claims);
            }
            replayed
        })
    }

    /// Runs each step as an operation of its own, so that a sync can come between two of them.
    fn replay_by_steps(&self, operation: Operation<'_>, turn: &mut Turn<'_>) -> Result<()> {
        self.steps.nodes.iter().try_for_each(|node| {
            let claims = node.claims.iter().map(|number| self.steps.claims[*number].as_claim());
            let mut hold = Hold::<8>::new(Holder::Operation, claims);
            turn.prepare(operation, hold.claims())?;
            let outcome = match self.instance.executor() {
                Executor::Host(workers) => hold.take_on_host(operation).and_then(|()| {
                    // SAFETY: the step is this graph's, and its memory is held.
                    unsafe { self.run(&node.step, workers) }
                }),
                Executor::Device(timeline) => {
                    // SAFETY: the step was checked as it was recorded, and its memory is held.
                    // The records keep that memory until the work is over.
                    let submit = || unsafe { node.step.submit(timeline, timeline.latest().count) };
                    hold.submit(operation, timeline, submit).map(drop)
                }
            };
            if hold.has_begun() {
                turn.commit(hold.claims());
            }
            outcome
        })
    }
}
