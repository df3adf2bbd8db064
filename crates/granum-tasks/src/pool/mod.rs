//! Task pools: tasks that spawn tasks, and the order in which they run.
//!
//! Tasks run in *waves*, each of which is one launch. The pool's slots are used as a stack. The
//! children of a wave get the next free slots. All those children finish, which frees their slots,
//! before the wave's own tasks continue. So the tree of tasks is traversed depth first, one wave at
//! a time, and the number of slots in use grows with the depth of the tree and not with its size.

mod ledger;
mod task;
mod wave;

use std::fmt;

use space_core::{ConstView, Element, Error, ExecutionSpace, MemorySpace, Plain, Result, View};

use self::ledger::{Batch, Ledger};
pub use self::task::{Step, Task};
pub use self::wave::Wave;

/// The default ratio of a pool's capacity to its wave size. It is enough for a binary tree of any
/// size with up to 63 generations below its root, because `1 + 2 * 63 < 128`.
const SLOTS_PER_WAVE_TASK: usize = 128;

/// Runs tasks that spawn other tasks and later continue with their results (fork-join parallelism).
/// It is the counterpart of Kokkos's `TaskScheduler` and its memory pool.
///
/// A [`Task`] has a state of type `S`, and ends with a result of type `R`. It occupies one *slot*
/// of the pool. Tasks run in *waves*, each of which is one launch. Which tasks share a wave, and
/// whether the pool overflows, depends only on the tasks, the capacity and the
/// [wave size](Self::wave_size), and never on timing.
///
/// ```
/// # use {granum_tasks::*, space_core::*};
/// let exec = Threads::new()?;
/// let mut pool = TaskPool::<_, u32, u64>::new(&exec, "pool", 4096)?;
/// let fibonacci = pool.run(&exec, "fibonacci", 20, task!(|task| {
///     let n = task.state();
///     if n < 2 {
///         task.finish(u64::from(n))
///     } else if task.round() == 0 {
///         task.spawn(n - 1);
///         task.spawn(n - 2);
///         task.respawn(n)
///     } else {
///         task.finish(task.result(0) + task.result(1))
///     }
/// }))?;
/// assert_eq!(fibonacci, 6765);
/// # Ok::<(), Error>(())
/// ```
pub struct TaskPool<E: ExecutionSpace, S: Element, R: Element> {
    label: String,
    /// The state of the task in each slot.
    states: View<S, 1, E::Memory>,
    /// The result of each finished task, indexed by the task's place; see [`ledger`].
    results: View<R, 1, E::Memory>,
    ledger: Ledger<E>,
    strict: bool,
    most_used: usize,
}

impl<E: ExecutionSpace, S: Element + Plain, R: Element + Plain> TaskPool<E, S, R> {
    /// Creates a pool of `capacity` slots in the memory of `exec`.
    ///
    /// # Errors
    ///
    /// [`Error::Allocation`] or [`Error::TooLarge`] if the memory cannot be allocated.
    pub fn new(exec: &E, label: &str, capacity: usize) -> Result<Self> {
        Ok(Self {
            label: label.to_owned(),
            states: exec.new_view(&format!("{label}, states"), capacity)?,
            results: exec.new_view(&format!("{label}, results"), capacity)?,
            ledger: Ledger::new(exec, label, capacity, (capacity / SLOTS_PER_WAVE_TASK).max(1))?,
            strict: false,
            most_used: 0,
        })
    }

    /// Sets the most tasks in one wave. The default is 1/128 of the capacity, and at least one.
    ///
    /// Larger waves need fewer launches but more slots. Suppose that no task spawns more than `c`
    /// children in a round, and that there are `g` generations below the roots. Then
    /// `tasks * (1 + c * g)` slots are enough.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] unless `tasks` is between one and the capacity, and [`Error::Allocation`]
    /// if memory runs out.
    pub fn wave_size(mut self, tasks: usize) -> Result<Self> {
        let capacity = self.capacity();
        if !(1..=capacity).contains(&tasks) {
            let problem = format!("its wave size is {tasks}, but must be in 1..={capacity}");
            return Err(Error::shape(&self.label, problem));
        }
        self.ledger.outcomes.realloc(tasks)?;
        Ok(self)
    }

    /// Makes the launches of the tasks' code [strict](space_core::Policy::strict).
    #[must_use]
    pub fn strict(self) -> Self {
        Self { strict: true, ..self }
    }

    /// The label that the pool was created with.
    pub fn label(&self) -> &str {
        &self.label
    }

    /// The number of slots.
    pub fn capacity(&self) -> usize {
        self.states.len()
    }

    /// The highest number of slots that were in use at the same time during the latest run.
    pub fn most_used(&self) -> usize {
        self.most_used
    }

    /// Runs a task with the state `root` and all its descendants, and returns the root's result.
    /// Every task runs the closure in the [`task!`](crate::task) that is passed as `code`. The host
    /// waits for each wave.
    ///
    /// # Errors
    ///
    /// [`Error::TaskPoolFull`] if the slots run out, a fault in a task, or any other error of a
    /// launch. The run then ends. Whatever its tasks wrote to Views stays written, and the pool can
    /// be run again.
    pub fn run(
        &mut self,
        exec: &E,
        label: &str,
        root: S,
        code: impl FnMut(Wave<'_, E, S, R>) -> Result<()>,
    ) -> Result<R> {
        let roots = exec.view_from_slice(&format!("{label}, root"), &[root])?;
        let mut results = exec.new_view(&format!("{label}, result"), 1)?;
        self.run_all(exec, label, &roots, &mut results, code)?;
        results.subview(0)?.value()
    }

    /// Like [`run`](Self::run), but for many roots. The result of `roots[i]` is written to
    /// `results[i]`. The roots share waves, and there may be more roots than slots.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if the two Views differ in length or share memory, and the errors of
    /// [`run`](Self::run). After an error of `run`, only some of the results may have been written.
    pub fn run_all(
        &mut self,
        exec: &E,
        label: &str,
        roots: &ConstView<S, 1, impl MemorySpace>,
        results: &mut View<R, 1, impl MemorySpace>,
        mut code: impl FnMut(Wave<'_, E, S, R>) -> Result<()>,
    ) -> Result<()> {
        if results.len() != roots.len() {
            let problem =
                format!("its length is {}, but there are {} roots", results.len(), roots.len());
            return Err(Error::shape(results.label(), problem));
        }
        if results.overlaps(roots) {
            let problem = format!("it must not share memory with {:?}", roots.label());
            return Err(Error::shape(results.label(), problem));
        }
        self.most_used = 0;
        for start in (0..roots.len()).step_by(self.ledger.wave_size()) {
            let count = self.ledger.wave_size().min(roots.len() - start);
            let these = start..start + count;
            self.require_slots(label, count)?;
            exec.deep_copy(&mut self.states.subview(..count)?, &roots.subview(these.clone())?)?;
            let batch = self.ledger.enter_roots(exec, count)?;
            self.finish(exec, label, batch, &mut code)?;
            exec.deep_copy(&mut results.subview(these)?, &self.results.subview(..count)?)?;
        }
        Ok(())
    }

    /// Runs the tasks of `roots` and all their descendants until they have finished.
    fn finish(
        &mut self,
        exec: &E,
        label: &str,
        roots: Batch,
        code: &mut impl FnMut(Wave<'_, E, S, R>) -> Result<()>,
    ) -> Result<()> {
        let mut pending = vec![roots];
        while let Some(batch) = pending.pop() {
            let (wave, rest) = batch.split(self.ledger.wave_size());
            self.ledger.clear_outcomes(exec, wave)?;
            code(Wave::new(exec, label, self, wave))?;
            let (continuations, children) = self.ledger.enter_outcomes(exec, wave)?;
            self.require_slots(label, children.top)?;
            // `pending` is a stack, so the children run first, then the respawned tasks, and then
            // the rest of the batch.
            let next = [rest, continuations, children];
            pending.extend(next.into_iter().filter(|batch| batch.len > 0));
        }
        Ok(())
    }

    fn require_slots(&mut self, kernel: &str, needed: usize) -> Result<()> {
        if needed > self.capacity() {
            return Err(Error::task_pool_full(&self.label, kernel, needed, self.capacity()));
        }
        self.most_used = self.most_used.max(needed);
        Ok(())
    }
}

impl<E: ExecutionSpace, S: Element, R: Element> fmt::Debug for TaskPool<E, S, R> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("TaskPool")
            .field("label", &self.label)
            .field("capacity", &self.states.len())
            .field("wave_size", &self.ledger.wave_size())
            .finish_non_exhaustive()
    }
}
