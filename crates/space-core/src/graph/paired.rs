//! The replay of a graph that uses a side of a `DualView`.

use super::Graph;
use crate::error::{Operation, Result};
use crate::instance::Executor;
use crate::ledger::Holder;
use crate::lifecycle;
use crate::order::{Hold, refuse_overtaking};
use crate::pairing::{Group, Turn};

impl Graph {
    /// Syncs the sides that the graph uses, and then replays it. `hold` has the claims of all
    /// steps, and is not yet taken.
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

    /// Runs each step as a separate operation, so that a sync can come between two steps.
    fn replay_by_steps(&self, operation: Operation<'_>, turn: &mut Turn<'_>) -> Result<()> {
        self.steps.nodes.iter().try_for_each(|node| {
            let claims = node.claims.iter().map(|number| self.steps.claims[*number].as_claim());
            let mut hold = Hold::<8>::new(Holder::Operation, claims);
            turn.prepare(operation, hold.claims())?;
            let outcome = match self.instance.executor() {
                Executor::Host(workers) => hold.take_on_host(operation).and_then(|()| {
                    // SAFETY: the step is this graph's, the instance is on the host, and the hold
                    // just taken has the step's claims.
                    unsafe { self.run(&node.step, workers) }
                }),
                Executor::Device(timeline) => {
                    // SAFETY: the step was recorded for this queue. `hold.submit` calls this
                    // closure while it holds the step's memory, after it has ordered the queue
                    // behind all conflicting work. The records keep the memory alive until the work
                    // has finished.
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
