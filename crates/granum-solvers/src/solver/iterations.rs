//! Runs the steps of a Krylov method, either one at a time or in batches that are replayed as
//! graphs.

use std::collections::HashMap;

use granum::prelude::*;
use granum::{BackendId, Graph};

use super::log::SLOTS;
use super::recurrence::{Recurrence, System};
use crate::{Error, Field, Status};

/// The most rows for which steps are batched. Above this size, the wasted steps at the end of the
/// last batch cost more than waiting after each step.
const MOST_BATCHED_ROWS: usize = 1 << 22;

pub(super) struct Iterations<'a, T: Field, E: ExecutionSpace> {
    pub(super) system: System<'a, T, E>,
    recurrence: Box<dyn Recurrence<T, E>>,
    /// The graph of each full batch that has run, keyed by the number of its first step. A batch is
    /// launched directly the first time (`None`), and is recorded the second time.
    graphs: HashMap<usize, Option<Graph>>,
}

impl<'a, T: Field, E: ExecutionSpace> Iterations<'a, T, E> {
    pub(super) fn new(recurrence: Box<dyn Recurrence<T, E>>, system: System<'a, T, E>) -> Self {
        Self { system, recurrence, graphs: HashMap::new() }
    }

    /// Starts the method, and iterates until the estimated residual norm is at most `target`,
    /// `allowed` steps have run, or a restart is due. If a step fails, returns the status of the
    /// failure.
    pub(super) fn run(
        &mut self,
        exec: &E,
        target: T::Real,
        allowed: usize,
        progress: &mut dyn FnMut(f64),
    ) -> Result<Option<Status>, Error> {
        self.system.log.open(exec, target)?;
        self.recurrence.start(exec, &mut self.system)?;
        let cycle = self.recurrence.cycle().unwrap_or(usize::MAX);
        let batch = self.batch();
        let mut steps = 0;
        let mut failure = None;
        'batches: while steps < allowed.min(cycle) {
            let whole = batch.min(cycle - steps);
            let count = whole.min(allowed - steps);
            if batch > 1 && count == whole {
                self.replay(exec, steps, count)?;
            } else {
                self.launch(exec, steps, count)?;
            }
            for entry in self.system.log.read(count)? {
                failure = entry.err();
                let Ok(estimate) = entry else { break 'batches };
                steps += 1;
                progress(estimate.cast());
                if estimate <= target {
                    break 'batches;
                }
            }
        }
        Ok(failure)
    }

    /// Completes the system's correction, using the first `steps` steps of the last run.
    pub(super) fn finish(&mut self, exec: &E, steps: usize) -> Result<(), Error> {
        self.recurrence.finish(exec, &mut self.system, steps)
    }

    pub(super) fn minimises_residual(&self) -> bool {
        self.recurrence.minimises_residual()
    }

    /// Returns the number of steps to launch between two waits for the device.
    fn batch(&self) -> usize {
        let System { matrix, preconditioner, partition, .. } = &self.system;
        let can =
            matrix.is_recordable() && preconditioner.is_recordable() && !partition.is_shared();
        let pays = E::BACKEND != BackendId::HOST && self.system.rows() <= MOST_BATCHED_ROWS;
        if can && pays && !self.recurrence.waits() { SLOTS } else { 1 }
    }

    fn launch(&mut self, exec: &E, first: usize, count: usize) -> Result<(), Error> {
        (0..count)
            .try_for_each(|slot| self.recurrence.step(exec, &mut self.system, first + slot, slot))
    }

    fn replay(&mut self, exec: &E, first: usize, count: usize) -> Result<(), Error> {
        let key = if self.recurrence.cycle().is_some() { first } else { 0 };
        match self.graphs.get(&key) {
            Some(Some(graph)) => Ok(graph.launch()?),
            Some(None) => {
                let mut recorded = Ok(());
                let graph = exec.record("iterations", |exec| {
                    recorded = self.launch(exec, first, count);
                    Ok(())
                });
                let graph = recorded.and(graph.map_err(Error::from))?;
                graph.launch()?;
                self.graphs.insert(key, Some(graph));
                Ok(())
            }
            None => {
                self.graphs.insert(key, None);
                self.launch(exec, first, count)
            }
        }
    }
}
